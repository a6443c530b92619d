//! Registers have no types. A block parameter that only ever receives floats, or only booleans,
//! gets that type, which saves the casts on both sides. Any other is an integer.

use hlslc_vsir::{Bits, Function, InstId, Op, Type, Value};
use petgraph::unionfind::UnionFind;

use super::definitions::Argument;

bitflags::bitflags! {
    /// What the values that reach a parameter say of its type.
    #[derive(Clone, Copy)]
    struct Evidence: u8 {
        const FLOAT = 1;
        const BOOL = 2;
        const NOT_FLOAT = 4;
        const NOT_BOOL = 8;
    }
}

/// Zero suits every type. A literal that is a normal float may be an integer as well.
fn evidence(function: &Function, value: Value) -> Evidence {
    match (function.op(value), function.ty(value)) {
        (Op::Undef | Op::Const(Bits::ZERO), _) => Evidence::empty(),
        (Op::Const(Bits::TRUE), _) | (_, Type::Bool) => Evidence::BOOL | Evidence::NOT_FLOAT,
        (Op::Const(bits), _) if f32::from_bits(bits.word()).is_normal() => Evidence::NOT_BOOL,
        (_, Type::Float) => Evidence::FLOAT | Evidence::NOT_BOOL,
        _ => Evidence::NOT_FLOAT | Evidence::NOT_BOOL,
    }
}

/// Types the parameters, which are the instructions from `first` on. Those that feed each other get
/// the same type.
pub(super) fn choose(function: &mut Function, first: usize, arguments: &[Argument]) {
    let count = function.insts.len() - first;
    let number = |value: Value| value.inst().index().checked_sub(first);
    let mut webs = UnionFind::<usize>::new(count);
    let mut found = vec![Evidence::empty(); count];
    for argument in arguments {
        let param = argument.param.index() - first;
        match number(argument.value) {
            Some(other) => {
                webs.union(param, other);
            }
            None => found[param] |= evidence(function, argument.value),
        }
    }
    for param in 0..count {
        let own = found[param];
        found[webs.find_mut(param)] |= own;
    }
    for param in 0..count {
        let found = found[webs.find_mut(param)];
        function[InstId::new(first + param)].ty = match found {
            _ if found.contains(Evidence::FLOAT) && !found.contains(Evidence::NOT_FLOAT) => {
                Type::Float
            }
            _ if found.contains(Evidence::BOOL) && !found.contains(Evidence::NOT_BOOL) => {
                Type::Bool
            }
            _ => Type::Int,
        };
    }
}
