//! What a shader's code binds, in the terms and the order of vkd3d-shader's scans.

use hlslc_common::signature::{Element, Port, StageAttributes, SystemValue};
use hlslc_dxbc::signature;
use hlslc_vsir::Program;

use super::descriptors::{self, Descriptor, DescriptorFlags, Pair};
use super::{TargetType, legacy};
use crate::fixed_function::BUMP_REGISTER;
use crate::reflection::Bank;
use crate::spirv::{Binding, Slot, TextureUnit, Usage, Varying};
use crate::{Profile, ShaderKind, spirv};

#[derive(Debug)]
pub struct Scan {
    pub profile: Profile,
    pub descriptors: Vec<Descriptor>,
    pub pairs: Vec<Pair>,
    elements: Vec<Element>,
    pub attributes: StageAttributes,
}

impl Scan {
    /// `program` is as a reader of bytecode gave it.
    pub(super) fn of(program: &Program) -> Self {
        let (descriptors, pairs) = descriptors::find(program);
        let elements = if program.profile.is_d3d9() {
            legacy::signatures(program)
        } else {
            signatures(program)
        };
        Self {
            profile: program.profile,
            descriptors,
            pairs,
            elements,
            attributes: program.attributes.clone(),
        }
    }

    /// One signature, in order.
    pub fn elements_of(&self, port: Port) -> impl Iterator<Item = &Element> {
        self.elements.iter().filter(move |it| it.port == port)
    }

    /// Lists the varying that fog adds to a Direct3D 9 shader. Callers link stages by the scans.
    pub fn add_fog(&mut self) {
        let port = match self.profile.kind {
            ShaderKind::Pixel => Port::Input,
            _ => Port::Output,
        };
        if self.profile.is_d3d9() {
            legacy::add_fog(&mut self.elements, port);
        }
    }

    /// Leaves out the buffer of `ps_1_x`'s bump state, for a caller that builds that state in.
    pub fn remove_bump_buffer(&mut self) {
        if self.profile.is_early_pixel() {
            self.descriptors.retain(|it| {
                (it.register.bank, it.register.index) != (Bank::ConstantBuffer, BUMP_REGISTER)
            });
        }
    }

    /// Fills in what the caller left open. Descriptors take the bindings of set 0 in the order of
    /// the scan, and Direct3D 9's varyings take their registers as locations.
    pub fn supply_defaults(&self, target: TargetType, options: &mut spirv::Options) {
        if options.bindings.is_none() {
            let mut slots = Slots {
                next: 0,
                spreads_arrays: options.opengl.is_some() || target == TargetType::Msl,
            };
            let bindings = self.default_bindings(&mut slots);
            if let Some(opengl) = &mut options.opengl {
                opengl.units = self.further_units(&mut slots);
            }
            options.bindings = Some(bindings);
        }
        // A host of vkd3d-shader binds a plain texture there.
        let single_sampled = self.descriptors.iter().filter(|it| it.has_one_sample);
        options.single_sampled = single_sampled.map(|it| it.register).collect();
        if self.profile.is_d3d9() {
            options.input_locations = self.varyings(Port::Input);
            if self.profile.kind == ShaderKind::Vertex && options.next_stage.is_none() {
                options.next_stage = Some(self.outputs_with_fog());
            }
        }
    }

    /// A counter follows its UAV.
    fn default_bindings(&self, slots: &mut Slots) -> Vec<Binding> {
        let mut bindings = Vec::new();
        let mut bind = |descriptor: &Descriptor, usage| {
            let slot = slots.take(descriptor);
            let binding = bindings.push_mut(Binding::new(descriptor.register, slot));
            binding.count = descriptor.count;
            binding.usage = usage;
        };
        for descriptor in &self.descriptors {
            bind(descriptor, Usage::Resource);
            if descriptor.flags.contains(DescriptorFlags::COUNTER) {
                bind(descriptor, Usage::Counter);
            }
        }
        bindings
    }

    /// In OpenGL a texture's first pair takes its binding, and the others take further units. An
    /// array is paired as a whole.
    fn further_units(&self, slots: &mut Slots) -> Vec<TextureUnit> {
        let mut seen: Vec<Pair> = Vec::new();
        let mut units = Vec::new();
        for pair in &self.pairs {
            let Some(texture) = self.descriptors.iter().find(|it| it.holds(pair.view)) else {
                continue;
            };
            let view = texture.register;
            let whole = Pair { view, ..*pair };
            if !seen.contains(&whole) && seen.iter().any(|it| it.view == view) {
                units.push(TextureUnit::new(view, pair.sampler, slots.take(texture)));
            }
            seen.push(whole);
        }
        units
    }

    fn varyings(&self, port: Port) -> Vec<Varying> {
        self.elements_of(port)
            .filter(|it| it.system_value == SystemValue::None)
            .filter_map(|it| Some(Varying::new(&it.semantic, it.index, it.register?)))
            .collect()
    }

    /// The pixel shader may be given fog although this shader was not, and then reads its location.
    fn outputs_with_fog(&self) -> Vec<Varying> {
        let mut outputs = self.varyings(Port::Output);
        let is_fog = |it: &Varying| it.semantic == "FOG" || it.location == legacy::FOG_REGISTER;
        if !outputs.iter().any(is_fog) {
            outputs.push(Varying::new("FOG", 0, legacy::FOG_REGISTER));
        }
        outputs
    }
}

/// Gives out the bindings of set 0 in order.
struct Slots {
    next: u32,
    /// In OpenGL and Metal each element of an array has a binding. In Vulkan the array has one.
    spreads_arrays: bool,
}

impl Slots {
    fn take(&mut self, descriptor: &Descriptor) -> Slot {
        let binding = self.next;
        let is_spread = self.spreads_arrays && descriptor.count != u32::MAX;
        self.next = binding.saturating_add(if is_spread { descriptor.count } else { 1 });
        Slot { set: 0, binding }
    }
}

/// The elements of a DXBC shader's signatures, without those that its reader adds.
fn signatures(program: &Program) -> Vec<Element> {
    let is_listed = |it: &&Element| {
        it.system_value != SystemValue::Register && signature::lists(it, program.profile.kind)
    };
    let elements = program.elements.iter().map(|(_, element)| element);
    elements.filter(is_listed).cloned().collect()
}
