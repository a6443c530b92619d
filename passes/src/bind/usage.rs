//! Finds the resources and the constants that the code uses.

use hlslc_common::reflection::{Resource, ResourceFlags, TypeClass};
use hlslc_vsir::{Function, Op, Program, Value};
use smallvec::SmallVec;

/// The elements of a resource that the code names, in order: just 0 if it is not an array. A computed index counts as 0.
pub(super) type Usage = SmallVec<[u32; 4]>;

/// The usage of each resource. It also marks the constants that are read, and the buffers whose counter is used.
pub(super) fn survey(program: &mut Program) -> Vec<Usage> {
    let mut usages = vec![Usage::new(); program.resources.len()];
    let roots: SmallVec<[_; 2]> = program.roots().collect();
    for function in roots.into_iter().map(|id| &program.functions[id]) {
        let mut seen = vec![0u8; function.insts.len()];
        for value in function.uses() {
            let (id, bit) = (value.inst(), 1 << value.lane());
            let (Op::Resource(resource) | Op::Uniform { resource, .. }) = function[id].op else { continue };
            if seen[id.index()] & bit != 0 {
                continue;
            }
            seen[id.index()] |= bit;
            let element = function.args(id).last().and_then(|&index| function.constant(index)).unwrap_or(0);
            let usage = &mut usages[resource.index()];
            if let Err(position) = usage.binary_search(&element) {
                usage.insert(position, element);
            }
            mark_constant(&mut program.resources[resource], function, value);
        }
        for id in function.placed().filter(|&id| matches!(function[id].op, Op::IncrementCounter | Op::DecrementCounter))
        {
            if let Op::Resource(resource) = function.op(function.args(id)[0]) {
                let flags = &mut program.resources[resource].flags;
                flags.set(ResourceFlags::COUNTER, !flags.intersects(ResourceFlags::APPEND | ResourceFlags::CONSUME));
            }
        }
    }
    usages
}

fn mark_constant(buffer: &mut Resource, function: &Function, value: Value) {
    let Op::Uniform { row, .. } = function.op(value) else { return };
    let offset = row.wrapping_mul(16).wrapping_add(4 * value.lane() as u32);
    // With `packoffset` a scalar or vector may lie in the gaps of an array, and then it is the one that is meant.
    let around = buffer.constants.iter_mut().filter(|constant| offset.wrapping_sub(constant.offset) < constant.size);
    let has_gaps = |ty: &hlslc_common::reflection::TypeInfo| {
        ty.elements != 0 || !matches!(ty.class, TypeClass::Scalar | TypeClass::Vector)
    };
    if let Some(constant) = around.min_by_key(|constant| has_gaps(&constant.ty)) {
        constant.used = true;
    }
}
