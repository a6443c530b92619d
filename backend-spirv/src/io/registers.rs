//! Varyings as whole registers, for a module that becomes GLSL or Metal.
//!
//! Direct3D links two stages by register, and lets them differ in the types and the number of the
//! components that they declare. Those languages want one type at a location. So each register is a
//! vector of four in every stage. It holds integers if its first element does, which both stages
//! declare, and else floats. Other elements cross as their bits, which a flat varying keeps.

use hlslc_common::ShaderKind::{Pixel, Vertex};
use hlslc_common::signature::{ComponentType, Element, Port};
use spirv::StorageClass;

use super::{Form, Storage};
use crate::Varying;
use crate::encoder::Scalar::{self, Float, Uint};
use crate::writer::Writer;

impl Writer<'_> {
    /// Whether `element` is a part of such a register. Shader model 6 has no registers.
    pub(super) fn is_in_whole_register(&self, element: &Element) -> bool {
        let is_between_stages = !matches!(
            (self.kind(), element.port),
            (Vertex, Port::Input) | (Pixel, Port::Output)
        );
        self.options.for_source && is_between_stages && !self.program.profile.at_least(6, 0)
    }

    /// The part of its register that `element` has at `varying`. `scalar` is its own type.
    pub(super) fn part_of_register(
        &mut self,
        element: &Element,
        varying: Varying,
        scalar: Scalar,
        class: StorageClass,
        vertices: Option<u32>,
    ) -> Storage {
        let mut elements = self.program.elements.iter().map(|(_, it)| it);
        let leader = elements.find(|it| {
            (it.port, it.stream, it.register, it.first_component)
                == (element.port, element.stream, element.register, 0)
        });
        let is_integer = matches!(
            leader.unwrap_or(element).component_type,
            ComponentType::Uint | ComponentType::Sint
        );
        let stored = if is_integer && !self.program.profile.is_d3d9() {
            Uint
        } else {
            Float
        };
        let form = Form::Vector(4);
        let key = (element.port, varying.location);
        let first = varying.component.into();
        let known = self.io.registers.iter().find(|(it, _)| *it == key);
        let variable = match known {
            Some(&(_, variable)) => variable,
            None => {
                let variable = self.interface_variable(class, stored, form, vertices);
                self.describe_varying(
                    variable,
                    element,
                    if stored == Float { scalar } else { stored },
                );
                self.out
                    .decorate(variable, spirv::Decoration::Location, &[varying.location]);
                self.io.registers.push((key, variable));
                variable
            }
        };
        match class {
            StorageClass::Output => self.interface.outputs.push(varying),
            _ => self.interface.inputs.push(varying),
        }
        Storage {
            variable,
            class,
            scalar: stored,
            form,
            first,
            vertices,
        }
    }
}
