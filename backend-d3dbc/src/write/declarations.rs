//! The registers of inputs, outputs and samplers, and their declarations.

use std::collections::BTreeMap;

use hlslc_common::abilities::{USAGES, usage_of};
use hlslc_common::reflection::Shape;
use hlslc_common::signature::{Interpolation, Port, Precision, SystemValue};
use hlslc_vsir::{ElementId, Op, Value};

use super::{Fault, Writer};
use crate::instruction::{
    Destination, File, Instruction, MASK_XY, MASK_XYZW, Register, TEXTURE_KINDS,
};

/// What the code has used so far.
#[derive(Default)]
pub(super) struct Declared {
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

    /// Notes that the code uses the components in `mask` of an element, and gives its register.
    pub(super) fn use_element(&mut self, id: ElementId, mask: u8) -> Register {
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
        let (_, used) = self.declared.elements.entry(register).or_insert((id, 0));
        *used |= mask;
        register
    }

    pub(super) fn sampler(&mut self, handle: Value) -> Result<Register, Fault> {
        let Op::Resource(resource) = self.function.op(handle) else {
            return Err(Fault::NoRegister);
        };
        let resource = &self.program.resources[resource];
        let position = self
            .function
            .constant(self.function.args(handle.inst())[0])
            .unwrap_or(0);
        let number = (resource.register.ok_or(Fault::NoRegister)? + position) as u16;
        self.declared.samplers.insert(number, resource.shape);
        Ok(Register::new(File::Sampler, number))
    }

    /// Gives `None` for a register that needs no declaration.
    fn declare_element(&self, register: Register, id: ElementId, used: u8) -> Option<Instruction> {
        let is_pixel = self.version.is_pixel;
        let is_model_3 = self.version.major == 3;
        let x_to_last_used = u8::MAX >> used.leading_zeros();
        let mask = match register.file {
            File::Input | File::Texture if is_pixel => x_to_last_used,
            File::Miscellaneous if register == Register::PIXEL_POSITION => MASK_XY,
            File::Input | File::Miscellaneous => MASK_XYZW,
            File::Output if is_model_3 && self.is_scalar_output(id) => MASK_XYZW,
            File::Output if is_model_3 => x_to_last_used,
            _ => return None,
        };
        let mut to = Destination::new(register, mask);
        let is_model_3_varying = is_model_3 && register.file == File::Input;
        if is_pixel && (is_model_3_varying || register.file == File::Texture) {
            let element = &self.program.elements[id];
            to.partial_precision = element.precision == Precision::Partial;
            to.centroid = matches!(
                element.interpolation,
                Interpolation::LinearCentroid | Interpolation::NoPerspectiveCentroid
            );
        }
        // A pixel shader's other registers always have the same meaning.
        if is_pixel && !is_model_3_varying {
            return Some(Instruction::declare(to, 0, 0));
        }
        let (usage, index) = self.usage(id);
        Some(Instruction::declare(
            to,
            usage_of(usage).unwrap_or(0) as u32,
            index,
        ))
    }

    pub(super) fn declare(&mut self, out: &mut Vec<Instruction>) {
        for (&register, &(id, used)) in &self.declared.elements {
            if let Some(declaration) = self.declare_element(register, id, used) {
                if self.origins.is_wanted() {
                    self.origins.declarations.push((id, out.len()));
                }
                out.push(declaration);
            }
        }
        for (&number, shape) in &self.declared.samplers {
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
