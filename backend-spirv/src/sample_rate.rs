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
        || matches!(
            element.interpolation,
            Interpolation::LinearSample | Interpolation::NoPerspectiveSample
        )
}

impl Writer<'_> {
    /// A lane of the position, with x and y at the pixel's centre. Drivers differ in where they take z and w, and nothing
    /// tells which they do, so those stay.
    pub fn centred_position(&mut self, element: &Element, lane: usize, read: Id) -> Id {
        if !self.is_off_centre(element)
            || element.system_value != SystemValue::Position
            || lane >= 2
        {
            return read;
        }
        let corner = self.out.glsl(GlslStd450Op::Floor, Float, &[read]);
        let half = self.out.float(0.5);
        self.out.op(Op::FAdd, Float, &[corner, half])
    }

    fn is_off_centre(&self, element: &Element) -> bool {
        self.survey.runs_by_sample && !is_by_sample(element)
    }

    /// The whole value of a plain input at the pixel's centre, where a load might give it at the sample.
    pub fn centred_input(&mut self, element: &Element, holder: Holder) -> Option<Id> {
        if !self.is_off_centre(element) {
            return None;
        }
        let is_plain = matches!(
            element.interpolation,
            Interpolation::Linear | Interpolation::NoPerspective
        );
        let is_varying = crate::locations::built_in(self.program, element).is_none();
        let (true, Float, Form::Vector(components)) =
            (is_plain && is_varying, holder.scalar, holder.form)
        else {
            return None;
        };
        self.out.capability(Capability::InterpolationFunction);
        let ty = self.out.vector(Float, components);
        let no_offset = self.out.constant_vector(Float, &[0, 0]);
        Some(self.out.glsl_typed(
            GlslStd450Op::InterpolateAtOffset,
            ty,
            &[holder.variable, no_offset],
        ))
    }
}
