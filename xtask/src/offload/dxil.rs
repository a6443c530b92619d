//! Makes a module for Vulkan from a test's DXIL, with hlslc's reader.

use anyhow::{Context, Result};
use hlslc::reflection::Bank;
use hlslc::spirv::{self, Binding, Register, Slot, Usage, Vulkan};

use super::pipeline::{Pipeline, ResourceKind};

fn bank_of(kind: ResourceKind) -> Bank {
    use ResourceKind::*;
    match kind {
        ConstantBuffer => Bank::ConstantBuffer,
        Sampler => Bank::Sampler,
        RWBuffer | RWStructuredBuffer | RWByteAddressBuffer | RWTexture2D => Bank::Unordered,
        _ => Bank::View,
    }
}

/// Each resource goes from its registers to the binding that the pipeline has for it in Vulkan.
pub fn translate(dxil: &[u8], entry: &str, pipeline: &Pipeline) -> Result<Vec<u8>> {
    let declared = hlslc::reflect(dxil)?.resources;
    let mut bindings = Vec::new();
    for (set, descriptors) in (0..).zip(pipeline.descriptor_sets.iter().flatten()) {
        for resource in &descriptors.resources {
            let both = resource.directx_binding.zip(resource.vulkan_binding);
            let (direct3d, vulkan) =
                both.with_context(|| format!("'{}' lacks a binding", resource.name))?;
            let first = Register {
                bank: bank_of(resource.kind),
                space: direct3d.space,
                index: direct3d.register,
            };
            let is_it = |it: &&hlslc::reflection::Resource| {
                (it.bank, it.space, it.register) == (first.bank, first.space, Some(first.index))
            };
            let count = declared.iter().find(is_it).map_or(1, |it| it.count);
            let slots = [
                (Usage::Resource, Some(vulkan.binding)),
                (Usage::Counter, vulkan.counter_binding),
            ];
            for (usage, binding) in slots {
                bindings.extend(binding.map(|binding| {
                    let mut row = Binding::new(first, Slot { set, binding });
                    row.count = if count == 0 { u32::MAX } else { count };
                    row.usage = usage;
                    row
                }));
            }
        }
    }
    let mut options = spirv::Options::default();
    options.vulkan = Vulkan::V1_3;
    options.bindings = Some(bindings);
    options.entry_point = Some(entry.into());
    Ok(hlslc::translate(dxil, &hlslc::Options::for_bytecode().spirv(options))?.bytes)
}
