//! Finds the resources and the constants that the code uses.

use std::ops::{Index, IndexMut};

use hlslc_common::ShaderKind;
use hlslc_common::reflection::{Constant, RegisterClass, ResourceFlags, Shape, TypeClass};
use hlslc_vsir::{Function, FunctionId, InstId, Op, Program, ResourceId, Value};
use smallvec::SmallVec;

use crate::analysis::{Analyses, split_offset};
use crate::optimise::knowledge::{Effort, Knowledge, Known};
use crate::optimise::{ROW_BYTES, WORD_BYTES};

/// The elements of a resource that the code names, in order: just 0 if it is no array. A computed
/// index counts as the first element that it can reach.
pub(super) type Elements = SmallVec<[u32; 4]>;

/// The [`Elements`] in use of each resource.
pub(super) struct Usages(Vec<Elements>);

impl Usages {
    pub fn iter(&self) -> impl Iterator<Item = (ResourceId, &Elements)> {
        (0..).map(ResourceId::new).zip(&self.0)
    }

    pub fn is_used(&self, id: ResourceId) -> bool {
        !self[id].is_empty()
    }
}

impl Index<ResourceId> for Usages {
    type Output = Elements;

    fn index(&self, id: ResourceId) -> &Elements {
        &self.0[id.index()]
    }
}

impl IndexMut<ResourceId> for Usages {
    fn index_mut(&mut self, id: ResourceId) -> &mut Elements {
        &mut self.0[id.index()]
    }
}

/// Also marks the constants that are read, the buffers whose counter is used, and those that only a
/// hull shader's patch phases read.
pub(super) fn find_usages(program: &mut Program, analyses: &Analyses) -> Usages {
    let mut usages = Usages(vec![Elements::new(); program.resources.len()]);
    if let Some(entry) = program.entry {
        visit_function(program, entry, analyses, &mut usages);
    }
    if program.profile.kind == ShaderKind::Hull && !program.profile.at_least(5, 1) {
        for (id, resource) in program.resources.iter_mut() {
            let goes_last = match resource.class {
                RegisterClass::ConstantBuffer => resource.register.is_none(),
                _ => resource.shape == Shape::Constants,
            };
            if goes_last && !usages.is_used(id) {
                resource.flags |= ResourceFlags::PATCH_ONLY;
            }
        }
    }
    for position in 0..program.patch_phases.len() {
        let phase = program.patch_phases[position].function;
        visit_function(program, phase, analyses, &mut usages);
    }

    // FXC does not list the counters of a range whose first element is in use.
    if program.profile.at_least(5, 1) {
        for (id, resource) in program.resources.iter_mut() {
            if !resource.dimensions.is_empty() && usages[id].first() == Some(&0) {
                resource.flags.remove(ResourceFlags::COUNTER);
            }
        }
    }
    usages
}

fn visit_function(program: &mut Program, id: FunctionId, analyses: &Analyses, usages: &mut Usages) {
    let function = &program.functions[id];
    let uses = analyses.of(id).uses(function);
    let mut knowledge = None;
    let mut uniform_reads = SmallVec::<[InstId; 16]>::new();
    for (inst_id, inst) in function.insts.iter() {
        let (Op::Resource(resource) | Op::Uniform { resource, .. }) = inst.op else {
            continue;
        };
        if uses.lanes(inst_id).next().is_none() {
            continue;
        }
        let args = function.args(inst_id);
        let index = args[args.len() - 1];
        let element = match function.constant(index) {
            _ if index.is_none() => 0,
            Some(element) => element,
            None => {
                let new = || Knowledge::new(program, function, analyses.of(id), Effort::Optimised);
                first_element(function, knowledge.get_or_insert_with(new), index, inst_id)
            }
        };
        if let Err(position) = usages[resource].binary_search(&element) {
            usages[resource].insert(position, element);
        }
        if let Op::Uniform { .. } = inst.op {
            uniform_reads.push(inst_id);
        }
    }
    drop(knowledge);

    for read in uniform_reads {
        let Op::Uniform { resource, row } = function[read].op else {
            continue;
        };
        let constants = &mut program.resources[resource].constants;
        let index = function.args(read)[0];
        if index.is_some() && function.constant(index).is_none() {
            mark_indexed(constants, row);
        } else {
            mark_words(constants, row, uses.lanes(read));
        }
    }
    for resource in function
        .placed()
        .filter_map(|it| counted_buffer(function, it))
    {
        // An append or consume buffer has its counter by its type, and is not listed with one.
        let flags = &mut program.resources[resource].flags;
        let is_implied = flags.intersects(ResourceFlags::APPEND | ResourceFlags::CONSUME);
        flags.set(ResourceFlags::COUNTER, !is_implied);
    }
}

/// The buffer whose hidden counter an instruction changes.
fn counted_buffer(function: &Function, id: InstId) -> Option<ResourceId> {
    if let Op::IncrementCounter | Op::DecrementCounter = function[id].op
        && let Op::Resource(resource) = function.op(function.args(id)[0])
    {
        return Some(resource);
    }
    None
}

/// The first element that an index can name, as far as FXC knows.
fn first_element(
    function: &Function,
    knowledge: &Knowledge<'_>,
    index: Value,
    user: InstId,
) -> u32 {
    let known = knowledge.at_user(index, user);
    let least = |known: Known| u32::try_from(known.interval.integers().low).ok();
    // Ranges are signed, so they lose a sum that may only wrap as a signed number.
    let of_sum = || {
        let (base, offset) = split_offset(function, index);
        Some(least(knowledge.at_user(base, user))? + u32::try_from(offset).ok()?)
    };
    let first = least(known).or_else(of_sum).unwrap_or(0);
    // The range may start at an element that the index's known bits rule out.
    if known.admits(first) {
        first
    } else {
        first + 1
    }
}

/// Whether a constant has more than one row, or could have.
fn is_aggregate(constant: &Constant) -> bool {
    constant.ty.elements != 0 || !matches!(constant.ty.class, TypeClass::Scalar | TypeClass::Vector)
}

/// Marks the constant in which a computed index counts from `row`. Where constants overlap, it may
/// be any of several.
fn mark_indexed(constants: &mut [Constant], row: u32) {
    for constant in constants {
        let end = constant.offset.saturating_add(constant.size);
        let rows = constant.offset / ROW_BYTES..end.div_ceil(ROW_BYTES);
        constant.used |= is_aggregate(constant) && rows.contains(&row);
    }
}

/// Marks the constants that hold the `lanes` of a row.
fn mark_words(constants: &mut [Constant], row: u32, lanes: impl Iterator<Item = Value>) {
    let start = row.saturating_mul(ROW_BYTES);
    let touches_row = |it: &&mut Constant| {
        it.offset < start.saturating_add(ROW_BYTES) && start < it.offset.saturating_add(it.size)
    };
    let mut in_row: SmallVec<[_; 4]> = constants.iter_mut().filter(touches_row).collect();
    // With `packoffset` a scalar or a vector may lie in the gaps of an array, and then it is the one
    // that is meant.
    in_row.sort_by_key(|it| is_aggregate(it));
    for lane in lanes {
        let offset = start | (WORD_BYTES * lane.lane() as u32);
        let holds_word = |it: &&mut &mut Constant| offset.wrapping_sub(it.offset) < it.size;
        if let Some(constant) = in_row.iter_mut().find(holds_word) {
            constant.used = true;
        }
    }
}
