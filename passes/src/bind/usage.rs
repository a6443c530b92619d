//! Finds the resources and the constants that the code uses.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Constant, RegisterClass, ResourceFlags, TypeClass};
use hlslc_vsir::{Function, Op, Program, Value};
use smallvec::SmallVec;

use crate::analysis::split_offset;

/// The elements of a resource that the code names, in order: just 0 if it is not an array. A computed index
/// counts as the first that it can reach.
pub(super) type Usage = SmallVec<[u32; 4]>;

/// The usage of each resource. It also marks the constants that are read, the buffers whose counter is used, and those
/// that only a hull shader's patch phases read.
pub(super) fn survey(program: &mut Program) -> Vec<Usage> {
    let mut usages = vec![Usage::new(); program.resources.len()];
    let roots: SmallVec<[_; 2]> = program.roots().collect();
    // By resource: whether the entry point uses it, as against a hull shader's patch phases.
    let mut in_entry = vec![false; usages.len()];
    for (root, function) in roots.into_iter().map(|id| (id, &program.functions[id])) {
        // By instruction: the lanes that are read.
        let mut read = vec![0u8; function.insts.len()];
        function
            .uses()
            .for_each(|value| read[value.inst().index()] |= 1 << value.lane());
        for ((id, inst), lanes) in function
            .insts
            .iter()
            .zip(read)
            .filter(|&(_, lanes)| lanes != 0)
        {
            let (Op::Resource(resource) | Op::Uniform { resource, .. }) = inst.op else {
                continue;
            };
            let element = function
                .args(id)
                .last()
                .map_or(0, |&index| first_element(function, index));
            in_entry[resource.index()] |= program.entry == Some(root);
            let usage = &mut usages[resource.index()];
            if let Err(position) = usage.binary_search(&element) {
                usage.insert(position, element);
            }
            if let Op::Uniform { row, .. } = inst.op {
                let constants = &mut program.resources[resource].constants;
                match function.args(id).first() {
                    Some(index) if index.is_some() && function.constant(*index).is_none() => {
                        mark_indexed(constants, row)
                    }
                    _ => mark_constants(constants, row, lanes),
                }
            }
        }
        for id in function
            .placed()
            .filter(|&id| matches!(function[id].op, Op::IncrementCounter | Op::DecrementCounter))
        {
            if let Op::Resource(resource) = function.op(function.args(id)[0]) {
                let flags = &mut program.resources[resource].flags;
                flags.set(
                    ResourceFlags::COUNTER,
                    !flags.intersects(ResourceFlags::APPEND | ResourceFlags::CONSUME),
                );
            }
        }
    }
    if program.profile.kind == ShaderKind::Hull && !program.profile.at_least(5, 1) {
        for ((_, resource), in_entry) in program.resources.iter_mut().zip(in_entry) {
            if resource.class == RegisterClass::ConstantBuffer
                && resource.register.is_none()
                && !in_entry
            {
                resource.flags |= ResourceFlags::PATCH_ONLY;
            }
        }
    }
    // FXC does not list the counters of a range whose first element is in use.
    for ((_, resource), usage) in program.resources.iter_mut().zip(&usages) {
        if program.profile.at_least(5, 1)
            && !resource.dimensions.is_empty()
            && usage.first() == Some(&0)
        {
            resource.flags.remove(ResourceFlags::COUNTER);
        }
    }
    usages
}

/// The first element of an array of resources that `index` can name, as far as its last operations show.
fn first_element(function: &Function, index: Value) -> u32 {
    if index.is_none() {
        return 0;
    }
    let (base, offset) = split_offset(function, index);
    let offset = u32::try_from(offset).unwrap_or(0);
    let operand = function
        .args(base.inst())
        .get(1)
        .and_then(|&operand| function.constant(operand));
    match (function.op(base), operand) {
        (Op::Const(element), _) => element.word().wrapping_add(offset),
        (Op::Alu(Alu::And | Alu::URem | Alu::UMin), Some(_)) => offset,
        // A `clamp`.
        (Op::Alu(Alu::IMin), Some(_))
            if function.op(function.args(base.inst())[0]) == Op::Alu(Alu::IMax) =>
        {
            offset
        }
        (Op::Alu(Alu::IMul), Some(stride)) => offset.checked_rem(stride).unwrap_or(0),
        _ => 0,
    }
}

/// Whether a constant has more than one row, or could have.
fn is_aggregate(constant: &Constant) -> bool {
    constant.ty.elements != 0 || !matches!(constant.ty.class, TypeClass::Scalar | TypeClass::Vector)
}

/// Marks what a computed index counts from `row` in. Where constants alias, it may be any of several.
fn mark_indexed(constants: &mut [Constant], row: u32) {
    let rows = |it: &Constant| it.offset / 16..it.offset.saturating_add(it.size).div_ceil(16);
    constants
        .iter_mut()
        .filter(|it| is_aggregate(it) && rows(it).contains(&row))
        .for_each(|it| it.used = true);
}

fn mark_constants(constants: &mut [Constant], row: u32, lanes: u8) {
    let start = row.saturating_mul(16);
    let in_row = |it: &&mut Constant| {
        it.offset < start.saturating_add(16) && start < it.offset.saturating_add(it.size)
    };
    let mut near: SmallVec<[&mut Constant; 4]> = constants.iter_mut().filter(in_row).collect();
    // With `packoffset` a scalar or vector may lie in the gaps of an array, and then it is the one that is meant.
    near.sort_by_key(|it| is_aggregate(it));
    for offset in (0..4)
        .filter(|lane| lanes >> lane & 1 != 0)
        .map(|lane| start | (4 * lane))
    {
        if let Some(constant) = near
            .iter_mut()
            .find(|it| offset.wrapping_sub(it.offset) < it.size)
        {
            constant.used = true;
        }
    }
}
