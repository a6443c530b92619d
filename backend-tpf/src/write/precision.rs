//! The precision with which each register is written and read.
//!
//! A register of minimum precision holds a number, not bits: hardware converts it on every read and write. Masks,
//! recast values and anything that goes to untyped memory must therefore be at full precision, which is always allowed.

use hlslc_common::arithmetic::{Alu, Class};
use hlslc_common::reflection::TexelType;
use hlslc_common::signature::Precision;
use hlslc_vsir::{Function, Home, Inst, InstId, Op, Program, TextureOp, Type, Value};

pub(super) fn is_minimum(precision: Precision) -> bool {
    !matches!(precision, Precision::Full | Precision::Partial)
}

/// What a register of a minimum precision holds.
fn class_of(precision: Precision) -> Class {
    if matches!(precision, Precision::Min16Float | Precision::Min10Float) { Class::Float } else { Class::Int }
}

/// What `op` takes and gives, if it can have narrow operands. `Any` is for an operation that only moves numbers, and a
/// result of `Bool` is one that needs all its bits.
fn narrow_classes(op: Op) -> Option<[Class; 2]> {
    use Alu::*;
    Some(match op {
        Op::Alu(F32ToF16) => [Class::Float, Class::Bool],
        Op::Alu(IMulHigh | UMulHigh | Shl | IShr | UShr | F16ToF32 | Msad | ReverseBits | CountBits)
        | Op::Alu(FirstBitHigh | FirstBitSigned | FirstBitLow | UBitExtract | IBitExtract | BitInsert) => {
            [Class::Int, Class::Bool]
        }
        Op::Alu(Mov | Select) | Op::Param => [Class::Any; 2],
        Op::Alu(And | Or | Xor | Not) => [Class::Int; 2],
        Op::Alu(op) => [op.info().operands[0], op.info().result],
        Op::Texture(TextureOp::Fetch | TextureOp::FetchSample) => [Class::Int, Class::Any],
        Op::Texture(_) => [Class::Float, Class::Any],
        Op::Dot | Op::SinCos | Op::Derivative(_) => [Class::Float; 2],
        _ => return None,
    })
}

/// Whether `op` can read a register of `precision`.
pub(super) fn can_read(op: Op, precision: Precision) -> bool {
    let fits = |[takes, _]: [Class; 2]| takes == Class::Any || takes == class_of(precision);
    !is_minimum(precision) || matches!(op, Op::Interpolate(..)) || narrow_classes(op).is_some_and(fits)
}

/// Whether `op` can write a register of `precision`, given that its result is that kind of number.
pub(super) fn can_write(op: Op, precision: Precision) -> bool {
    let fits = |[_, gives]: [Class; 2]| gives == Class::Any || gives == class_of(precision);
    !is_minimum(precision) || narrow_classes(op).is_some_and(fits)
}

fn stated(inst: &Inst) -> Precision {
    let is_kept = is_minimum(inst.precision)
        && Type::of(class_of(inst.precision)) == Some(inst.ty)
        && can_write(inst.op, inst.precision);
    if is_kept { inst.precision } else { Precision::Full }
}

/// What a store to a typed UAV converts to the view's format.
fn texel_class(program: &Program, function: &Function, store: InstId) -> Option<Class> {
    let Op::Resource(view) = function.op(function.args(store)[0]) else { return None };
    match program.resources[view].texel {
        TexelType::Float | TexelType::Unorm | TexelType::Snorm => Some(Class::Float),
        TexelType::Sint | TexelType::Uint => Some(Class::Int),
        _ => None,
    }
}

/// By instruction; empty if all is at full precision.
///
/// A register must be read at the precision it was written with. Values that meet in one operand or one block
/// parameter therefore share a precision, and where they disagree, all get the full one.
pub(super) fn of_temporaries(program: &Program, function: &Function) -> Vec<Precision> {
    if !function.insts.iter().any(|(_, inst)| is_minimum(inst.precision)) {
        return Vec::new();
    }
    let precisions = function.insts.iter().map(|(_, inst)| stated(inst)).collect();
    let mut classes = Classes { parents: (0..function.insts.len()).collect(), precisions };

    let in_temporary = |value: &Value| value.is_some() && matches!(function.home(*value), Home::Temp { .. });
    for id in function.placed() {
        let reader = &function[id];
        for group in function.operand_groups(id) {
            let mut lanes = group.values(function.args(id)).into_iter().filter(in_temporary);
            let Some(first) = lanes.next() else { continue };
            lanes.for_each(|lane| classes.join(first.inst(), lane.inst()));
            // A copy converts the number, which is not what a change of type means.
            let recasts = matches!(reader.op, Op::Alu(Alu::Mov | Alu::Select)) && function.ty(first) != reader.ty;
            let precision = function[first.inst()].precision;
            let is_texel = reader.op == Op::StoreTexel && group.positions().len() == 4;
            let fits = can_read(reader.op, precision)
                || is_texel && texel_class(program, function, id) == Some(class_of(precision));
            if recasts || !fits {
                classes.widen(first.inst());
            }
        }
    }
    for (_, block) in function.blocks.iter() {
        let params = block.end.receiver().map_or(&[][..], |receiver| &function[receiver].params);
        for (position, arg) in block.end.args().iter().enumerate().filter(|(_, arg)| in_temporary(arg)) {
            match params.get(position) {
                Some(&param) => classes.join(param, arg.inst()),
                None => classes.widen(arg.inst()),
            }
        }
    }
    let roots: Vec<_> = (0..function.insts.len()).map(|index| classes.root(index)).collect();
    roots.into_iter().map(|root| classes.precisions[root]).collect()
}

struct Classes {
    parents: Vec<usize>,
    precisions: Vec<Precision>,
}

impl Classes {
    fn root(&mut self, mut index: usize) -> usize {
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }

    fn widen(&mut self, id: InstId) {
        let root = self.root(id.index());
        self.precisions[root] = Precision::Full;
    }

    fn join(&mut self, a: InstId, b: InstId) {
        let (a, b) = (self.root(a.index()), self.root(b.index()));
        self.parents[b] = a;
        if self.precisions[a] != self.precisions[b] {
            self.precisions[a] = Precision::Full;
        }
    }
}
