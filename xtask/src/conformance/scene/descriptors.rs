//! Finds what the file has put in each register that a shader uses.
//!
//! Direct3D reads zeros from a register that nothing is bound to. Vulkan needs every descriptor
//! filled, so such a register gets a stand-in that holds zeros.

use std::rc::Rc;

use anyhow::{Result, ensure};
use hlslc::reflection::Bank;
use hlslc::spirv::{DescriptorType, Register};

use super::{Scene, UNIFORM_BYTES};
use crate::conformance::script::{BindPoint, Format, Layout, Resource, Role};
use crate::conformance::shaders::Descriptor;
use crate::conformance::vulkan::{Bound, Objects, SetBinding};

/// How many elements an unbounded array of descriptors gets.
const UNBOUNDED_LENGTH: u32 = 16;

fn is_image(descriptor: &Descriptor) -> bool {
    matches!(
        descriptor.ty,
        DescriptorType::SampledImage | DescriptorType::StorageImage
    )
}

/// Whether `resource` is of the kind that `descriptor` takes.
fn suits(resource: &Resource, descriptor: &Descriptor) -> bool {
    if descriptor.counter && resource.layout != Layout::Counter {
        return false;
    }
    resource.is_buffer() != is_image(descriptor)
}

impl Scene<'_> {
    /// The bindings for `wanted`, each once though several stages may want it. `scratch` owns the
    /// stand-ins.
    pub(super) fn descriptors<'b>(
        &mut self,
        wanted: impl Iterator<Item = &'b Descriptor>,
        scratch: &Objects,
    ) -> Result<Vec<SetBinding>> {
        let mut bindings: Vec<SetBinding> = Vec::new();
        for descriptor in wanted {
            let Register { space, index, .. } = descriptor.register;
            ensure!(space == 0, "a test has no way to fill space {space}");
            if bindings
                .iter()
                .any(|binding| binding.number == descriptor.binding)
            {
                continue;
            }
            let length = match descriptor.count {
                0 => UNBOUNDED_LENGTH,
                count => count,
            };
            let mut elements = Vec::new();
            for offset in 0..length {
                elements.push(self.bound(descriptor, index + offset, scratch)?);
            }
            bindings.push(SetBinding {
                number: descriptor.binding,
                ty: descriptor.ty,
                elements,
            });
        }
        Ok(bindings)
    }

    /// What the file has put in a register, or a stand-in.
    fn bound(&mut self, descriptor: &Descriptor, slot: u32, scratch: &Objects) -> Result<Bound> {
        let role = match descriptor.register.bank {
            Bank::Sampler => {
                let sampler = self.samplers.get(&slot).copied().unwrap_or_default();
                return Ok(Bound::Sampler(sampler));
            }
            Bank::ConstantBuffer => Role::Constants,
            Bank::Unordered => Role::Unordered,
            _ => Role::View,
        };
        let bind_point = BindPoint::new(role, slot);
        if let Some(declared) = self.resources.get(&bind_point)
            && suits(&declared.description, descriptor)
        {
            return Ok(Bound::Resource(self.stored(bind_point)?));
        }
        let stand_in = if bind_point == BindPoint::UNIFORMS {
            Resource::buffer(self.uniforms.clone())
        } else if is_image(descriptor) {
            Resource::new(Layout::Texture2d)
        } else {
            Resource {
                format: Format::WORD,
                ..Resource::buffer(vec![0; UNIFORM_BYTES])
            }
        };
        Ok(Bound::Resource(Rc::new(scratch.store(role, &stand_in)?)))
    }
}
