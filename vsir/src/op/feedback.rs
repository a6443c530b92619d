//! Sampler feedback: recording which texels a sample would read.

use strum::{EnumString, IntoStaticStr, VariantArray};

/// The sample that [`Op::Feedback`](super::Op::Feedback) records. Each takes its level of detail as
/// the [`TextureOp`](super::TextureOp) of the same name does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum FeedbackOp {
    Sample,
    SampleBias,
    SampleLevel,
    SampleGrad,
}
