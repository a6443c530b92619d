//! Lists arrays of resources as each shader model does, once they have registers. Model 5.1 lists
//! an array as it is declared.

use std::fmt::Write;

use hlslc_common::reflection::{Resource, Shape};
use hlslc_vsir::{InstId, Op, Program, ResourceId, Value};

use super::unbind;
use super::usage::Usages;

/// Model 4 lists an array up to the last element in use.
pub(super) fn trim(program: &mut Program, usages: &Usages) {
    for (id, elements) in usages.iter() {
        let (Some(&first), Some(&last)) = (elements.first(), elements.last()) else {
            continue;
        };
        // An array of structured buffers is described by its first element in use. That gets a
        // resource without a register, which only reflection reads.
        let array = &program.resources[id];
        if array.shape == Shape::Structured && !array.dimensions.is_empty() {
            let mut element = element_of(array, first);
            unbind(&mut element);
            program.resources.alloc(element);
        }
        program.resources[id].count = last + 1;
    }
}

/// Model 5.0 lists each element in use as a resource of its own.
pub(super) fn split(program: &mut Program, usages: &Usages) {
    // Each array, in order, with the index of the resource of its first element in use.
    let mut arrays: Vec<(ResourceId, usize)> = Vec::new();
    for (id, elements) in usages.iter() {
        if elements.is_empty() || program.resources[id].dimensions.is_empty() {
            continue;
        }
        arrays.push((id, program.resources.len()));
        let array = program.resources[id].clone();
        for &position in elements {
            program.resources.alloc(element_of(&array, position));
        }
        unbind(&mut program.resources[id]);
    }
    if arrays.is_empty() {
        return;
    }

    let resource_of = |array: ResourceId, position: u32| {
        let (_, first) = arrays[arrays.binary_search_by_key(&array, |it| it.0).ok()?];
        let rank = usages[array].binary_search(&position).ok()?;
        Some(ResourceId::new(first + rank))
    };
    for (_, function) in program.functions.iter_mut() {
        for id in (0..function.insts.len()).map(InstId::new) {
            if let Op::Resource(array) = function[id].op
                && let Some(position) = function.constant(function.args(id)[0])
                && let Some(element) = resource_of(array, position)
            {
                function.rewrite(id, Op::Resource(element), &[Value::NONE]);
            }
        }
    }
}

/// The element at `position`, counted across all dimensions.
fn element_of(array: &Resource, position: u32) -> Resource {
    let mut name = array.name.to_string();
    let mut stride = array.count;
    for &length in &array.dimensions {
        // VSIR text can give any lengths.
        let length = length.max(1);
        stride = (stride / length).max(1);
        write!(name, "[{}]", position / stride % length).expect("a string takes any text");
    }
    let mut declaration = array.declaration.clone();
    if let Some(attributes) = declaration.as_mut().map(|it| &mut it.attributes) {
        for binding in [&mut attributes.binding, &mut attributes.counter_binding] {
            *binding = binding.map(|first| first.saturating_add(position));
        }
    }
    Resource {
        declaration,
        name: name.into(),
        count: 1,
        dimensions: Vec::new(),
        register: array.register.map(|first| first + position),
        ..array.clone()
    }
}
