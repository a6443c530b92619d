//! The warning that `pow` may be given a negative base, for which it gives NaN.
//!
//! FXC gives it unless its ranges rule that out. So that `/WX` stops no build that FXC finishes,
//! this gives it only where no analysis could: where the base is free, by a short chain of sums and
//! products from what the application supplies, or is a dot product of directions made from that.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{self as hir, Module, Norm, Object};
use hlslc_vsir::{Function, Op, Type, Value};

use super::components::is_cheaper_as_product;
use crate::Lanes;
use crate::emit::Emitter;

const LONGEST_CHAIN: u32 = 4;
/// Enough for the dot product of a normal with a half vector.
const LONGEST_SIGNED_CHAIN: u32 = 6;

/// `slots` is that of [`power`](super::components::power).
pub(super) fn check_power(code: &Emitter<'_>, bases: &Lanes, exponents: &Lanes, slots: usize) {
    let profile = code.cx.settings.profile;
    let function = code.function();
    let is_free_leaf = |value| match function.op(value) {
        Op::Uniform { .. } => true,
        // Before `ps_3_0` a colour lies between 0 and 1, and before `ps_2_0` a texel does.
        Op::Input(_) => {
            profile.kind != ShaderKind::Pixel || (profile.major >= 3 && !profile.is_level9())
        }
        Op::Texture(op) => {
            op.lanes() > 1 && !profile.is_early_pixel() && !has_unorm_texture(code.cx.module)
        }
        _ => false,
    };
    let is_free = |value| is_free(function, value, &is_free_leaf, LONGEST_CHAIN);
    let is_signed = |value| has_either_sign(function, value, &is_free, LONGEST_SIGNED_CHAIN);
    let number = |value| function.constant(value).map(f32::from_bits);
    let may_fail = |(&base, &exponent): (&Value, &Value)| {
        // FXC makes products of a small whole exponent, and a root of one half.
        let takes_logarithm = |it: f32| match it.fract() {
            0.0 => !is_cheaper_as_product(it.abs() as u32, slots),
            _ => it.abs() != 0.5,
        };
        function.ty(base) == Type::Float
            && number(base).map_or_else(|| is_signed(base), |it| it < 0.0)
            && number(exponent).map_or_else(|| is_free(exponent), takes_logarithm)
    };
    if code.is_reachable() && bases.iter().zip(exponents).any(may_fail) {
        let message = "'pow' gives NaN for a negative base; use 'abs', 'max' or 'saturate' on it";
        code.cx.warn(code.span, Diag::PowerOfNegative, message);
    }
}

fn has_unorm_texture(module: &Module) -> bool {
    module.variables.iter().any(|(_, variable)| {
        let mut ty = module.ty(variable.ty);
        while let hir::Type::Array { element, .. } = ty {
            ty = module.ty(element);
        }
        matches!(ty, hir::Type::Object(Object::View(view)) if view.norm == Norm::Unorm)
    })
}

/// Whether `value` can be any number.
fn is_free(
    function: &Function,
    value: Value,
    is_free_leaf: &impl Fn(Value) -> bool,
    chain: u32,
) -> bool {
    let Some(chain) = chain.checked_sub(1) else {
        return false;
    };
    let free = |value| is_free(function, value, is_free_leaf, chain);
    let is_scale = |value| {
        function
            .constant(value)
            .is_some_and(|bits| f32::from_bits(bits).is_normal())
    };
    let is_leaf = |value: Value| function.is_leaf(value.inst());
    match (function.op(value), function.args(value.inst())) {
        (Op::Alu(Alu::FNeg), &[a]) => free(a),
        // Two operands that are computed may be the same in other words, as in a square.
        (Op::Alu(Alu::FAdd | Alu::FMul), &[a, b]) if a != b && (is_leaf(a) || is_leaf(b)) => {
            (free(a) && (is_scale(b) || (is_leaf(a) && is_leaf(b) && free(b))))
                || (is_scale(a) && free(b))
        }
        _ => is_free_leaf(value),
    }
}

/// Whether interval arithmetic must give `value` a range on both sides of zero. Negations, sums and
/// products of such ranges are such ranges, squares aside, and normalising keeps a sign.
fn has_either_sign(
    function: &Function,
    value: Value,
    is_free: &impl Fn(Value) -> bool,
    chain: u32,
) -> bool {
    if is_free(value) {
        return true;
    }
    let Some(chain) = chain.checked_sub(1) else {
        return false;
    };
    let signed = |value| has_either_sign(function, value, is_free, chain);
    match (function.op(value), function.args(value.inst())) {
        (Op::Alu(Alu::FNeg), &[a]) => signed(a),
        (Op::Alu(Alu::FMul), &[a, b] | &[b, a]) if function.op(b) == Op::Alu(Alu::Rsq) => signed(a),
        (Op::Alu(Alu::FAdd), &[a, b]) => signed(a) && signed(b),
        (Op::Dot, args) => {
            let [a, b] = [args[0], args[args.len() / 2]];
            a != b && signed(a) && signed(b)
        }
        _ => false,
    }
}
