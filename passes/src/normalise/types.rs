//! Registers have no types, so the reader passes all that crosses control flow as integers. A block parameter that only
//! ever receives recast floats or booleans gets that type, which removes the casts on both sides.

use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_vsir::{BlockId, Function, Inst, InstFlags, InstId, Op, Program, Type, Value};
use petgraph::unionfind::UnionFind;

use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("recover-types", "Gives block parameters the types of the values that registers carried to them.", run);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let types = choose(function);
        if types.iter().any(|&ty| ty != Type::Int) {
            retype(function, &types);
            skip_round_trips(function);
            remove_dead_code(function);
            changed = true;
        }
    }
    Ok(changed)
}

bitflags::bitflags! {
    /// What the values that reach a parameter say of its type.
    #[derive(Clone, Copy, Default)]
    struct Evidence: u8 {
        const FLOAT = 1;
        const BOOL = 2;
        const NOT_FLOAT = 4;
        const NOT_BOOL = 8;
    }
}

/// The float or boolean whose bits `value` holds.
fn recast_from(function: &Function, value: Value) -> Option<Value> {
    let inst = &function[value.inst()];
    let is_recast = inst.op == Op::Alu(Alu::Mov) && !inst.flags.contains(InstFlags::PRECISE);
    is_recast.then(|| function.args(value.inst())[0])
}

fn evidence(function: &Function, value: Value) -> Evidence {
    match (function.op(value), recast_from(function, value).map(|source| function.ty(source))) {
        (_, Some(Type::Float)) => Evidence::FLOAT | Evidence::NOT_BOOL,
        (_, Some(Type::Bool)) => Evidence::BOOL | Evidence::NOT_FLOAT,
        (Op::Undef | Op::Const(0), _) => Evidence::empty(),
        (Op::Const(TRUE), _) => Evidence::BOOL | Evidence::NOT_FLOAT,
        (Op::Const(bits), _) if f32::from_bits(bits).is_normal() => Evidence::NOT_BOOL,
        _ => Evidence::NOT_FLOAT | Evidence::NOT_BOOL,
    }
}

/// By instruction: the new type of an integer parameter. Parameters that feed each other get the same. Empty if no
/// jump has arguments.
fn choose(function: &Function) -> Vec<Type> {
    let passed = function.blocks.iter().flat_map(|(_, block)| {
        let params = block.end.receiver().map_or(&[][..], |receiver| &function[receiver].params);
        params.iter().copied().zip(block.end.args().iter().copied())
    });
    let passed: Vec<(InstId, Value)> = passed.filter(|&(param, _)| function[param].ty == Type::Int).collect();
    if passed.is_empty() {
        return Vec::new();
    }
    let mut receives = vec![false; function.insts.len()];
    passed.iter().for_each(|(param, _)| receives[param.index()] = true);
    let mut webs = UnionFind::<usize>::new(function.insts.len());
    for (param, arg) in passed.iter().filter(|(_, arg)| receives[arg.inst().index()]) {
        webs.union(param.index(), arg.inst().index());
    }
    let mut found = vec![Evidence::empty(); function.insts.len()];
    for &(param, arg) in passed.iter().filter(|(_, arg)| !receives[arg.inst().index()]) {
        found[webs.find_mut(param.index())] |= evidence(function, arg);
    }
    let type_of = |found: Evidence| match found {
        _ if found.contains(Evidence::FLOAT) && !found.contains(Evidence::NOT_FLOAT) => Type::Float,
        _ if found.contains(Evidence::BOOL) && !found.contains(Evidence::NOT_BOOL) => Type::Bool,
        _ => Type::Int,
    };
    (0..function.insts.len()).map(|index| type_of(found[webs.find_mut(index)])).collect()
}

/// Puts a parameter of the new type in place of each old one, which becomes a cast of it.
fn retype(function: &mut Function, types: &[Type]) {
    let blocks = || (0..).map(BlockId::new);
    for block in blocks().take(function.blocks.len()) {
        let mut casts = Vec::new();
        for position in 0..function[block].params.len() {
            let old = function[block].params[position];
            if types[old.index()] != Type::Int {
                let new = function.add(Inst::new(Op::Param, types[old.index()], 1, function[old].span), &[]);
                function.rewrite(old, Op::Alu(Alu::Mov), &[new.lane(0)]);
                function[block].params[position] = new;
                casts.push(old);
            }
        }
        function[block].insts.splice(..0, casts);
    }
    for block in blocks().take(function.blocks.len()) {
        let Some(receiver) = function[block].end.receiver() else { continue };
        for position in 0..function[receiver].params.len() {
            let (ty, arg) = (function[function[receiver].params[position]].ty, function[block].end.args()[position]);
            if function.ty(arg) != ty {
                let Inst { op, span, .. } = function[arg.inst()];
                let typed = recast_from(function, arg);
                let typed = typed.unwrap_or_else(|| function.add(Inst::new(op, ty, 1, span), &[]).lane(0));
                function[block].end.args_mut()[position] = typed;
            }
        }
    }
}

/// Makes what reads a cast of a cast read the value itself, where that has the right type.
fn skip_round_trips(function: &mut Function) {
    let mut originals = vec![Value::NONE; function.insts.len()];
    for id in function.placed() {
        let cast = match (function[id].op, function.args(id)) {
            (Op::Alu(Alu::INe), &[bits, zero]) if function.constant(zero) == Some(0) => Some(bits),
            _ => recast_from(function, id.lane(0)),
        };
        let original = cast.and_then(|cast| recast_from(function, cast));
        originals[id.index()] = original.filter(|&it| function.ty(it) == function[id].ty).unwrap_or_default();
    }
    let replace = |args: &mut [Value]| {
        for arg in args.iter_mut().filter(|arg| arg.is_some() && originals[arg.inst().index()].is_some()) {
            *arg = originals[arg.inst().index()];
        }
    };
    for block in (0..function.blocks.len()).map(BlockId::new) {
        for position in 0..function[block].insts.len() {
            replace(function.args_mut(function[block].insts[position]));
        }
        replace(function[block].end.args_mut());
    }
}
