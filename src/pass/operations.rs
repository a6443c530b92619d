//! Operations and block ends by their names in VSIR text. If the IR renames one, the old name stays here.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{JumpKind, Op, Terminator};

/// The word after the operation's name, for those that have one.
pub(super) fn mode(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Double(mode) => mode.into(),
        Op::Derivative(mode) => mode.into(),
        Op::Texture(mode) => mode.into(),
        Op::Atomic(mode) => mode.into(),
        Op::Interpolate(_, mode) => mode.into(),
        _ => return None,
    })
}

/// An operation that a pass may make: one that names no declaration.
pub(super) fn named(text: &str) -> Option<Op> {
    use Op::*;
    const PLAIN: &[Op] = &[
        Dot,
        Discard,
        Size,
        BufferSize,
        SampleCount,
        SamplePosition,
        LoadTexel,
        StoreTexel,
    ];
    match text.split_once(' ') {
        Some(("double", mode)) => mode.parse().ok().map(Double),
        Some(("derivative", mode)) => mode.parse().ok().map(Derivative),
        Some(("texture", mode)) => mode.parse().ok().map(Texture),
        Some(("atomic", mode)) => mode.parse().ok().map(Atomic),
        Some(_) => None,
        None => self::Alu::named(text)
            .map(Op::Alu)
            .or_else(|| PLAIN.iter().copied().find(|op| op.name() == text)),
    }
}

pub(super) fn end_name(end: &Terminator) -> &'static str {
    match end {
        Terminator::If { .. } => "if",
        Terminator::Loop { .. } => "loop",
        Terminator::Switch { .. } => "switch",
        Terminator::Call { .. } => "call",
        Terminator::Jump {
            kind: JumpKind::Merge,
            ..
        } => "jump",
        Terminator::Jump {
            kind: JumpKind::Break,
            ..
        } => "break",
        Terminator::Jump {
            kind: JumpKind::Continue,
            ..
        } => "continue",
        Terminator::Return(_) => "return",
        Terminator::Unreachable => "unreachable",
    }
}
