//! The methods of feedback textures, which record what a sample of another texture would read.

use hlslc_hir::FeedbackLevel;
use hlslc_vsir::{FeedbackOp, Op, Value};

use super::Receiver;
use crate::Lanes;
use crate::emit::Emitter;
use crate::types::padded;

impl Receiver {
    /// `inputs` are the texture, the sampler, the coordinates, what gives the level, and any clamp.
    pub(super) fn write_feedback(
        self,
        code: &mut Emitter<'_>,
        from: FeedbackLevel,
        inputs: &[Lanes],
    ) {
        let none = [Value::NONE; 2];
        let (op, level, gradients, rest) = match (from, &inputs[3..]) {
            (FeedbackLevel::Bias, [bias, rest @ ..]) => {
                (FeedbackOp::SampleBias, bias[0], [none; 2], rest)
            }
            (FeedbackLevel::Given, [level, rest @ ..]) => {
                (FeedbackOp::SampleLevel, level[0], [none; 2], rest)
            }
            (FeedbackLevel::Gradients, [ddx, ddy, rest @ ..]) => {
                let gradients = [padded(ddx), padded(ddy)];
                (FeedbackOp::SampleGrad, Value::NONE, gradients, rest)
            }
            (_, rest) => (FeedbackOp::Sample, Value::NONE, [none; 2], rest),
        };
        let mut args = Lanes::from_slice(&[self.handle, inputs[0][0], inputs[1][0]]);
        args.extend(padded::<3>(&inputs[2]));
        args.extend([level, rest.first().map_or(Value::NONE, |clamp| clamp[0])]);
        args.extend_from_slice(gradients.as_flattened());
        code.effect(Op::Feedback(op), &args);
    }
}
