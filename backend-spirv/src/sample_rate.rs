//! Pixel shaders that run once for each sample.
//!
//! In Direct3D only the inputs that say `sample` move to the sample's place then, and the others stay at the centre of
//! the pixel. In Vulkan `FragCoord` moves, and so may every plain input. This module takes them back to the centre.

use hlslc_common::signature::{Element, Interpolation, SystemValue};
use spirv::{Capability, GlslStd450Op, Op};

use crate::encoder::Id;
use crate::encoder::Scalar::Float;
use crate::interface::Holder;
use crate::locations::Form;
use crate::writer::Writer;

/// Whether reading the element makes the shader run for each sample.
pub fn is_by_sample(element: &Element) -> bool {
    element.system_value == SystemValue::SampleIndex
        || matches!(element.interpolation, Interpolation::LinearSample | Interpolation::NoPerspectiveSample)
}

impl Writer<'_> {
    /// Computes `FragCoord` at the pixel's centre, if the shader needs that. It takes derivatives, so it must come before
    /// any control flow.
    pub fn centre_position(&mut self) {
        let element = self.survey.pixel_position.filter(|_| self.survey.runs_by_sample);
        let Some(holder) = element.and_then(|element| self.holder(element)) else { return };
        let out = &mut self.out;
        let vector = out.vector(Float, 4);
        let at_sample = out.load(holder.class, vector, &[holder.variable]);
        let [x, y, depth, inverse_w] = [0, 1, 2, 3].map(|lane| out.extract(Float, at_sample, 4, lane));
        let half = out.float(0.5);
        let [centre_x, centre_y] = [x, y].map(|coordinate| {
            let corner = out.glsl(GlslStd450Op::Floor, Float, &[coordinate]);
            out.op(Op::FAdd, Float, &[corner, half])
        });
        let step_x = out.op(Op::FSub, Float, &[centre_x, x]);
        let step_y = out.op(Op::FSub, Float, &[centre_y, y]);
        // Depth and 1/w are linear on the screen, so their slopes lead to the centre exactly.
        let [depth, inverse_w] = [depth, inverse_w].map(|value| {
            [(Op::DPdx, step_x), (Op::DPdy, step_y)].into_iter().fold(value, |sum, (derivative, step)| {
                let slope = out.op(derivative, Float, &[value]);
                out.glsl(GlslStd450Op::Fma, Float, &[slope, step, sum])
            })
        });
        self.ports.centred_position = Some(out.construct(Float, &[centre_x, centre_y, depth, inverse_w]));
    }

    /// The whole value of an input at the pixel's centre, where a plain load might give it at the sample.
    pub fn centred_input(&mut self, element: &Element, holder: Holder) -> Option<Id> {
        if !self.survey.runs_by_sample || is_by_sample(element) {
            return None;
        }
        if element.system_value == SystemValue::Position {
            return self.ports.centred_position;
        }
        let is_plain = matches!(element.interpolation, Interpolation::Linear | Interpolation::NoPerspective);
        let is_varying = crate::locations::built_in(self.program, element).is_none();
        let (true, Float, Form::Vector(components)) = (is_plain && is_varying, holder.scalar, holder.form) else {
            return None;
        };
        self.out.capability(Capability::InterpolationFunction);
        let ty = self.out.vector(Float, components);
        let no_offset = self.out.constant_vector(Float, &[0, 0]);
        Some(self.out.glsl_typed(GlslStd450Op::InterpolateAtOffset, ty, &[holder.variable, no_offset]))
    }
}
