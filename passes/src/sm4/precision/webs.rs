//! Chooses the precision of each value.
//!
//! A register must be read at the precision that it was written with. So the values that meet in
//! one result, one operand or one block parameter form a *web*, which has one precision. A web is
//! narrow if all its members that compute want the same precision, its constants lose nothing by
//! that, and all its readers can take it. Otherwise it gets full precision, which is always
//! allowed.

use hlslc_common::arithmetic::Alu;
use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{Resource, TexelType};
use hlslc_common::signature::Precision;
use hlslc_vsir::{Allocation, Function, InstFlags, InstId, Op, OperandGroup, ResourceId, Value};
use petgraph::unionfind::UnionFind;

use super::rules::{Narrow, can_read, holds_exactly, wanted_precision};
use crate::machine::COMPONENTS;

type Resources = Arena<Resource, ResourceId>;

/// An operand that is in a temporary register.
struct Read {
    user: InstId,
    group: OperandGroup,
    /// Any of its lanes.
    value: Value,
}

/// Whether an instruction only puts constants into a register. The allocator makes one such of
/// unrelated constants, so its lanes are not a web.
pub(super) fn loads_constants(function: &Function, id: InstId) -> bool {
    let is_constant = |&arg: &Value| function.constant(arg).is_some();
    function[id].op == Op::Alu(Alu::Mov)
        && !function[id].flags.contains(InstFlags::SATURATE)
        && function.args(id).iter().all(is_constant)
}

/// By value.
pub(super) fn choose(function: &Function, resources: &Resources) -> Vec<Precision> {
    let (constant_loads, computations): (Vec<_>, Vec<_>) = function
        .placed()
        .partition(|&id| loads_constants(function, id));
    let (webs, reads) = find_webs(function, &computations);

    // By web. Parameters and constants compute nothing, and have no say.
    let mut wanted: Vec<Option<Precision>> = vec![None; webs.len()];
    for id in computations {
        let own = wanted_precision(function, id);
        let shared = wanted[webs[id.lane(0).index()]].get_or_insert(own);
        if *shared != own {
            *shared = Precision::Full;
        }
    }
    let mut chosen: Vec<Precision> = wanted.into_iter().map(Option::unwrap_or_default).collect();

    // Widening a web never makes another one illegal, so one round of each check is enough.
    for id in constant_loads {
        for (lane, &constant) in id.lanes().into_iter().zip(function.args(id)) {
            let precision = &mut chosen[webs[lane.index()]];
            if let Some(bits) = function.constant(constant)
                && !holds_exactly(*precision, bits)
            {
                *precision = Precision::Full;
            }
        }
    }
    for read in reads {
        let precision = &mut chosen[webs[read.value.index()]];
        if !allows(function, resources, &read, *precision) {
            *precision = Precision::Full;
        }
    }
    webs.iter().map(|&web| chosen[web]).collect()
}

/// Gives the web of each value, and the operands of `computations` that read temporaries.
fn find_webs(function: &Function, computations: &[InstId]) -> (Vec<usize>, Vec<Read>) {
    let is_in_temporary =
        |value: &Value| matches!(function.allocation(*value), Allocation::Temp { .. });
    let mut webs = UnionFind::<usize>::new(function.value_count());
    let mut reads = Vec::new();
    for &user in computations {
        for lane in user.lanes() {
            webs.union(user.lane(0).index(), lane.index());
        }
        for group in function.operand_groups(user) {
            let lanes = group.values(function.args(user));
            let mut lanes = lanes.into_iter().filter(is_in_temporary);
            let Some(value) = lanes.next() else { continue };
            for lane in lanes {
                webs.union(value.index(), lane.index());
            }
            reads.push(Read { user, group, value });
        }
    }
    for (_, block) in function.blocks.iter() {
        let Some(target) = block.terminator.receiver() else {
            continue;
        };
        for (param, arg) in function[target].params.iter().zip(block.terminator.args()) {
            if is_in_temporary(arg) {
                webs.union(param.lane(0).index(), arg.index());
            }
        }
    }
    (webs.into_labeling(), reads)
}

fn allows(function: &Function, resources: &Resources, read: &Read, precision: Precision) -> bool {
    let user = &function[read.user];
    match user.op {
        // A copy converts the number, which is not what a change of type means.
        Op::Alu(Alu::Mov | Alu::Select) if function.ty(read.value) != user.ty => false,
        // A store converts the texel to the view's format.
        Op::StoreTexel if read.group.positions().len() == COMPONENTS => {
            let view = function.args(read.user)[0];
            texel_numbers(function, resources, view).allows(precision)
        }
        op => can_read(op, precision),
    }
}

fn texel_numbers(function: &Function, resources: &Resources, view: Value) -> Narrow {
    let Op::Resource(view) = function.op(view) else {
        return Narrow::Never;
    };
    match resources[view].texel {
        TexelType::Float | TexelType::Unorm | TexelType::Snorm => Narrow::Floats,
        TexelType::Sint | TexelType::Uint => Narrow::Integers,
        _ => Narrow::Never,
    }
}
