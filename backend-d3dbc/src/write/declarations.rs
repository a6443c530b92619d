//! The registers of inputs, outputs and samplers, and their declarations.

use std::collections::BTreeMap;

use hlslc_common::abilities::{USAGES, usage_of};
use hlslc_common::reflection::Shape;
use hlslc_common::signature::{Interpolation, Port, Precision, SystemValue};
use hlslc_vsir::{ElementId, Op, Value};

use super::{Fault, Writer};
use crate::instruction::{Destination, File, Instruction, Register, TEXTURE_KINDS};

/// What the code has used so far.
#[derive(Default)]
pub(super) struct Ports {
    /// The first element in each register, and the components in use.
    elements: BTreeMap<Register, (ElementId, u8)>,
    samplers: BTreeMap<u16, Shape>,
}

impl Writer<'_> {
    /// The Direct3D 9 semantic of an element. To a `level_9` shader, all are texture coordinates.
    fn usage(&self, id: ElementId) -> (&'static str, u32) {
        let element = &self.program.elements[id];
        match element.system_value {
            SystemValue::None if self.program.profile.is_level9() => {
                ("texcoord", element.register.unwrap_or(0))
            }
            _ => (
                usage_of(&element.semantic).map_or("", |usage| USAGES[usage]),
                element.index,
            ),
        }
    }

    /// Whether an output is written with a whole mask, though it has one lane.
    pub(super) fn is_scalar_output(&self, id: ElementId) -> bool {
        match self.usage(id).0 {
            "depth" => self.version.is_pixel,
            "fog" => self.version.major < 3,
            usage => usage == "psize",
        }
    }

    /// The register of an element, of which the components in `mask` are used.
    pub(super) fn port(&mut self, id: ElementId, mask: u8) -> Register {
        let element = &self.program.elements[id];
        let number = element.register.unwrap_or(0) as u16;
        let (file, number) = match (self.version.is_pixel, element.port, self.usage(id).0) {
            _ if element.system_value == SystemValue::LegacyPosition => (File::Miscellaneous, 0),
            _ if element.system_value == SystemValue::LegacyFace => (File::Miscellaneous, 1),
            (true, Port::Input, "texcoord") if self.version.major < 3 => (File::Texture, number),
            (_, Port::Input, _) => (File::Input, number),
            (true, _, "depth") => (File::Depth, 0),
            (true, ..) => (File::Colour, number),
            _ if self.version.major == 3 => (File::Output, number),
            (.., "position") => (File::Rasteriser, 0),
            (.., "fog") => (File::Rasteriser, 1),
            (.., "psize") => (File::Rasteriser, 2),
            (.., "color") => (File::Attribute, number),
            _ => (File::Output, number),
        };
        let register = Register::new(file, number);
        self.ports.elements.entry(register).or_insert((id, 0)).1 |= mask;
        register
    }

    pub(super) fn sampler(&mut self, handle: Value) -> Result<Register, Fault> {
        let Op::Resource(resource) = self.function.op(handle) else {
            return Err("a sampler is not known");
        };
        let resource = &self.program.resources[resource];
        let position = self
            .function
            .constant(self.function.args(handle.inst())[0])
            .unwrap_or(0);
        let number = (resource.register.ok_or("a sampler has no register")? + position) as u16;
        self.ports.samplers.insert(number, resource.shape);
        Ok(Register::new(File::Sampler, number))
    }

    pub(super) fn declare(&self, out: &mut Vec<Instruction>) {
        let (is_pixel, major) = (self.version.is_pixel, self.version.major);
        for (&register, &(id, used)) in &self.ports.elements {
            let (element, (usage, index)) = (&self.program.elements[id], self.usage(id));
            let from_x = u8::MAX >> used.leading_zeros();
            let (mask, has_usage) = match register.file {
                File::Input if !is_pixel => (15, true),
                File::Input | File::Texture => (from_x, major == 3),
                File::Miscellaneous => (if register.number == 0 { 3 } else { 15 }, false),
                File::Output if major == 3 => (
                    if self.is_scalar_output(id) {
                        15
                    } else {
                        from_x
                    },
                    true,
                ),
                _ => continue,
            };
            let is_centroid = matches!(
                element.interpolation,
                Interpolation::LinearCentroid | Interpolation::NoPerspectiveCentroid
            );
            let is_varying = is_pixel && register.file != File::Miscellaneous;
            let to = Destination {
                centroid: is_varying
                    && is_centroid
                    && (major == 3 || register.file == File::Texture),
                partial_precision: is_varying
                    && element.precision == Precision::Partial
                    && (major == 3 || register.file == File::Texture),
                ..Destination::new(register, mask)
            };
            let (usage, index) = if has_usage {
                (usage_of(usage).unwrap_or(0) as u32, index)
            } else {
                (0, 0)
            };
            out.push(Instruction::declare(to, usage, index));
        }
        for (&number, shape) in &self.ports.samplers {
            let name = match shape {
                Shape::Cube => "cube",
                Shape::Texture3D => "volume",
                _ => "2d",
            };
            let kind = TEXTURE_KINDS
                .iter()
                .position(|&kind| kind == name)
                .unwrap_or(0);
            out.push(Instruction::declare_sampler(number, kind as u32));
        }
    }
}
