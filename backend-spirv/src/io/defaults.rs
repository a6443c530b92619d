//! The outputs that Vulkan or the next stage needs, and that the shader may not write.

use hlslc_common::signature::{Port, SystemValue};
use spirv::{BuiltIn, Op, StorageClass};

use super::Form;
use super::built_ins::BuiltInPart;
use crate::Varying;
use crate::encoder::Id;
use crate::encoder::Scalar::Float;
use crate::writer::Writer;

impl Writer<'_> {
    /// Direct3D's points are one pixel wide unless the shader says otherwise. Vulkan's have no size
    /// of their own.
    pub fn write_default_point_size(&mut self) {
        let mut elements = self.program.elements.iter();
        if elements
            .any(|(_, it)| it.port == Port::Output && it.system_value == SystemValue::PointSize)
        {
            return;
        }
        let part = BuiltInPart::vector(BuiltIn::PointSize, Float, 1);
        let variable = self.built_in_variable(part, StorageClass::Output, None, None);
        self.fill(variable, 1, 1.0);
    }

    /// Gives Direct3D 9's varyings the values that they have where the shader does not write them.
    pub fn write_default_outputs(&mut self) {
        if self.program.profile.is_d3d9() {
            // The shader may write only some components of a vector.
            for (id, element) in self.program.elements.iter() {
                if element.port == Port::Output
                    && let Some(storage) = self.storage(id)
                    && let Form::Vector(components @ 2..) = storage.form
                {
                    self.fill(storage.variable, components, 0.0);
                }
            }
        }
        for wanted in self.options.next_stage.iter().flatten() {
            let is_wanted =
                |it: &Varying| it.location == wanted.location && it.component == wanted.component;
            if !self.interface.outputs.iter().any(is_wanted) {
                self.supply(wanted);
            }
        }
    }

    /// Adds an output for the next stage to read: zeros, but before model 3 white for `COLOR0`.
    fn supply(&mut self, wanted: &Varying) {
        let mut wanted = wanted.clone();
        if self.options.for_source {
            // There the whole register is one variable.
            if (self.interface.outputs.iter()).any(|it| it.location == wanted.location) {
                return;
            }
            wanted.component = 0;
            wanted.components = 4;
        }
        let is_diffuse = wanted.index == 0 && wanted.semantic.eq_ignore_ascii_case("color");
        let is_white = is_diffuse && self.program.profile.major < 3;
        let components = usize::from(wanted.components).clamp(1, 4);
        let form = Form::Vector(components);
        let variable = self.interface_variable(StorageClass::Output, Float, form, None);
        self.add_varying(variable, StorageClass::Output, wanted);
        self.fill(variable, components, if is_white { 1.0 } else { 0.0 });
    }

    fn fill(&mut self, variable: Id, components: usize, value: f32) {
        let bits = [value.to_bits(); 4];
        let vector = self.out.constant_vector(Float, &bits[..components]);
        self.out.effect(Op::Store, &[variable, vector]);
    }
}
