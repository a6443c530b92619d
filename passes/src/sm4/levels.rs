//! The literal operands that steer a sample's level of detail.

use hlslc_common::{Diag, Diagnostics};
use hlslc_vsir::{Function, Op, TextureOp, TextureOperands, Type, Value};

/// Outside of these a bias gives undefined results (section 22.4.16 of the specification).
const LEAST_BIAS: f32 = -16.0;
const GREATEST_BIAS: f32 = 15.99;

/// Brings biases into their range, and drops a least level of zero, which changes nothing but would
/// ask for tiled resources. Returns whether anything changed.
pub(super) fn legalise(function: &mut Function, diagnostics: &mut Diagnostics) -> bool {
    let mut changed = false;
    for block in function.block_ids() {
        for position in 0..function[block].insts.len() {
            let id = function[block].insts[position];
            let Op::Texture(op) = function[id].op else {
                continue;
            };
            let literal = |operand: usize| {
                function
                    .constant(function.args(id)[operand])
                    .map(f32::from_bits)
            };
            let bias = literal(TextureOperands::LEVEL).filter(|_| op == TextureOp::SampleBias);
            if literal(TextureOperands::CLAMP) == Some(0.0) {
                function.args_mut(id)[TextureOperands::CLAMP] = Value::NONE;
                changed = true;
            }
            if let Some(bias) = bias
                && !bias.is_nan()
                && !(LEAST_BIAS..=GREATEST_BIAS).contains(&bias)
            {
                let clamped = bias.clamp(LEAST_BIAS, GREATEST_BIAS);
                let message = format!(
                    "a bias lies between {LEAST_BIAS} and {GREATEST_BIAS}, \
                     so {bias} becomes {clamped}"
                );
                diagnostics.warning(function[id].span, Diag::BiasClamped, message);
                function.args_mut(id)[TextureOperands::LEVEL] =
                    function.add_constant(Type::Float, clamped.to_bits());
                changed = true;
            }
        }
    }
    changed
}
