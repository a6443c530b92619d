//! Completes a shader's interface, once optimisation has shown what it uses. Direct3D 9 takes only `legacy_textures`.

mod classes;
mod control_points;
pub(crate) mod legacy_textures;
mod numbers;
mod range_order;
mod signatures;
mod usage;

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_vsir::{Op, Program, ResourceId, Value};
use rustc_hash::FxHashMap;

use self::usage::Usage;
use crate::{Context, Outcome, Pass};

/// The passes of this folder.
pub const PASSES: &[Pass] = &[legacy_textures::PASS, PASS];

const PASS: Pass = Pass::new(
    "bind-resources",
    "Gives the resources in use their registers, and takes the others' away.",
    run,
)
.required()
.keeps_cfg();

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    signatures::check_inputs(program, context.diagnostics)?;
    signatures::check_outputs(program, context.diagnostics)?;
    signatures::drop_idle_streams(program);
    control_points::pass_through(program);
    let mut usages = usage::survey(program);
    classes::reach(program, &mut usages, context.diagnostics)?;
    numbers::assign(program, &usages, context.diagnostics)?;
    classes::place_instances(program);
    locate_members(program, &usages);
    if program.profile.major < 5 {
        describe_elements(program, &usages);
    }
    for ((_, resource), usage) in program.resources.iter_mut().zip(&usages) {
        match usage.last() {
            None => forget(resource),
            // Shader model 4 lists an array up to the last element in use.
            Some(&last) if program.profile.major < 5 => resource.count = last + 1,
            Some(_) => {}
        }
    }
    if (program.profile.major, program.profile.minor) == (5, 0) {
        split_arrays(program, &usages);
    }
    Ok(true)
}

/// Tells each struct in a buffer where its textures and samplers are, up to the last one in use.
fn locate_members(program: &mut Program, usages: &[Usage]) {
    // The first register of the latest run of each bank, and of comparison samplers.
    let mut starts = FxHashMap::default();
    for (id, usage) in (0..).map(ResourceId::new).zip(usages) {
        let Resource {
            ref name,
            class: bank,
            flags,
            register,
            ..
        } = program.resources[id];
        let Some(register) = register.filter(|_| name.contains('.')) else {
            continue;
        };
        let start = starts
            .entry((bank, flags.contains(ResourceFlags::COMPARISON)))
            .or_insert(register);
        if !flags.contains(ResourceFlags::FOLLOWS) {
            *start = register;
        }
        let Some(&last) = usage.last() else { continue };
        let (start, end) = (*start, register.saturating_add(last).saturating_add(1));
        let name = name.clone();
        let owner = name.trim_start_matches('$').split(['.', '[']).next();
        let constants = program
            .resources
            .iter_mut()
            .flat_map(|(_, buffer)| &mut buffer.constants);
        for constant in constants.filter(|constant| Some(&*constant.name) == owner) {
            match bank {
                RegisterClass::View => constant.textures = Some((start, end.saturating_sub(start))),
                RegisterClass::Sampler => {
                    constant.samplers = Some((start, end.saturating_sub(start)))
                }
                _ => {}
            }
        }
    }
}

/// Shader model 4 binds an array of structured buffers as a whole, and describes it by its first element in use. That
/// gets a resource without a register, which only reflection reads.
fn describe_elements(program: &mut Program, usages: &[Usage]) {
    for (id, usage) in (0..).map(ResourceId::new).zip(usages) {
        let array = &program.resources[id];
        if let Some(&first) = usage
            .first()
            .filter(|_| array.shape == Shape::Structured && !array.dimensions.is_empty())
        {
            let mut element = element_of(array, first);
            forget(&mut element);
            program.resources.alloc(element);
        }
    }
}

fn forget(resource: &mut Resource) {
    resource.register = None;
    resource.flags |= ResourceFlags::UNUSED;
}

/// Shader model 5.0 lists each element in use as a resource of its own.
fn split_arrays(program: &mut Program, usages: &[Usage]) {
    // By resource: that of its first element in use.
    let mut firsts = Vec::new();
    for (id, usage) in (0..).map(ResourceId::new).zip(usages) {
        if usage.is_empty() || program.resources[id].dimensions.is_empty() {
            continue;
        }
        firsts.resize(usages.len(), None);
        firsts[id.index()] = Some(program.resources.len());
        let array = program.resources[id].clone();
        for &position in usage {
            program.resources.alloc(element_of(&array, position));
        }
        forget(&mut program.resources[id]);
    }
    for (_, function) in program.functions.iter_mut().filter(|_| !firsts.is_empty()) {
        for id in (0..function.insts.len()).map(hlslc_vsir::InstId::new) {
            let Op::Resource(array) = function[id].op else {
                continue;
            };
            let position = function
                .constant(function.args(id)[0])
                .and_then(|at| usages[array.index()].binary_search(&at).ok());
            if let (Some(first), Some(position)) = (firsts[array.index()], position) {
                function.rewrite(
                    id,
                    Op::Resource(ResourceId::new(first + position)),
                    &[Value::NONE],
                );
            }
        }
    }
}

fn element_of(array: &Resource, position: u32) -> Resource {
    let (mut name, mut size) = (array.name.to_string(), array.count);
    // VSIR text can give any lengths.
    for length in array.dimensions.iter().map(|&length| length.max(1)) {
        size = (size / length).max(1);
        name += &format!("[{}]", position / size % length);
    }
    let register = array.register.map(|first| first + position);
    Resource {
        name: name.into(),
        count: 1,
        dimensions: Vec::new(),
        register,
        ..array.clone()
    }
}
