//! The attribute `WaveSize`: the one size of wave that a shader needs, or a range of them.

use std::ops::RangeInclusive;

use hlslc_common::{Diag, ShaderKind, Span};

use crate::Result;
use crate::context::Context;

const SIZES: RangeInclusive<u32> = 4..=128;

/// Checks the attribute's arguments, and gives them as in
/// [`StageAttributes::wave_size`](hlslc_common::signature::StageAttributes::wave_size).
pub(super) fn check(cx: &Context<'_>, arguments: &[u32], span: Span) -> Result<[u32; 3]> {
    let is_size = |size: &u32| SIZES.contains(size) && size.is_power_of_two();
    let fault = match *arguments {
        _ if cx.rules.stage() != ShaderKind::Compute => "only a compute shader has a 'WaveSize'",
        _ if !cx.rules.is_at_least((6, 6)) => "'WaveSize' needs shader model 6.6",
        [] | [_, _, _, _, ..] => "'WaveSize' takes one to three constant integers",
        _ if !arguments.iter().all(is_size) => "the size of a wave is a power of 2 from 4 to 128",
        [only] => return Ok([only, 0, 0]),
        _ if !cx.rules.is_at_least((6, 8)) => "a range of wave sizes needs shader model 6.8",
        [least, most, ..] if least >= most => "the least wave size must be below the greatest",
        [least, most] => return Ok([least, most, 0]),
        [least, most, best] if (least..=most).contains(&best) => return Ok([least, most, best]),
        _ => "the preferred wave size must be within the range",
    };
    cx.fail(span, Diag::InvalidAttribute, fault)
}
