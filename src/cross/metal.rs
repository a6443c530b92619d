//! The Metal Shading Language. Metal has no sets: a function has one table each of buffers,
//! textures and samplers, and every descriptor gets an index in one of them.

use std::num::NonZeroU32;
use std::ops::Range;

use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::Program;
use indexmap::IndexMap;
use spirv_cross2::compile::CompilableTarget;
use spirv_cross2::compile::msl::{BindTarget, MetalPlatform, MslVersion, ResourceBinding};
use spirv_cross2::spirv::Capability;
use spirv_cross2::{Compiler, Module, targets};

use super::write::Refusal;
use super::{Metal, keywords};
use crate::ShaderKind;
use crate::spirv::{self, Descriptor, DescriptorType, Interface, Slot};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Table {
    Buffers,
    Textures,
    Samplers,
}

impl Table {
    fn of(descriptor: &Descriptor) -> Self {
        match descriptor.ty {
            DescriptorType::UniformBuffer | DescriptorType::StorageBuffer => Self::Buffers,
            DescriptorType::Sampler => Self::Samplers,
            _ => Self::Textures,
        }
    }

    /// The registers that keep their numbers in this table.
    fn class(self) -> RegisterClass {
        match self {
            Self::Buffers => RegisterClass::ConstantBuffer,
            Self::Textures => RegisterClass::View,
            Self::Samplers => RegisterClass::Sampler,
        }
    }
}

/// The indices that have been given out, each with its owner's name.
#[derive(Default)]
struct Tables<'a>(Vec<(Table, Range<u32>, &'a str)>);

impl<'a> Tables<'a> {
    fn owner(&self, table: Table, first: u32, count: u32) -> Option<(&Range<u32>, &'a str)> {
        let end = first.saturating_add(count);
        let mut taken = self.0.iter();
        let found = taken.find(|(it, run, _)| *it == table && run.start < end && first < run.end);
        found.map(|(_, run, name)| (run, *name))
    }

    fn take(&mut self, table: Table, first: u32, count: u32, name: &'a str) -> u32 {
        self.0
            .push((table, first..first.saturating_add(count), name));
        first
    }

    fn take_lowest(&mut self, table: Table, count: u32, name: &'a str) -> u32 {
        let mut first = 0;
        while let Some((run, _)) = self.owner(table, first, count) {
            first = run.end;
        }
        self.take(table, first, count, name)
    }

    /// Takes each descriptor's binding as its index.
    fn take_bindings(&mut self, descriptors: &'a [Descriptor]) -> Result<Vec<u32>, Refusal> {
        let take = |it: &'a Descriptor| match self.owner(Table::of(it), it.slot.binding, it.count) {
            Some((_, owner)) => Err(Refusal::SameIndex(owner.into(), it.name.clone())),
            None => Ok(self.take(Table::of(it), it.slot.binding, it.count, &it.name)),
        };
        descriptors.iter().map(take).collect()
    }

    /// `b`, `t` and `s` registers of space 0 keep their numbers. The rest take the lowest free
    /// indices, in the order of their slots.
    fn take_registers(&mut self, program: &Program, descriptors: &'a [Descriptor]) -> Vec<u32> {
        // At shader model 6 a resource has only the register that the source names.
        let lacks_register = |it: &Descriptor| {
            let mut resources = program.resources.iter();
            resources.any(|(_, resource)| resource.name == it.name && resource.register.is_none())
        };
        let keeps_number = |it: &Descriptor| {
            (it.register.bank, it.register.space) == (Table::of(it).class(), 0)
                && !lacks_register(it)
        };
        let mut order: Vec<_> = descriptors.iter().enumerate().collect();
        order.sort_by_cached_key(|(_, it)| (!keeps_number(it), it.slot.set, it.slot.binding));
        let mut indices = vec![0; descriptors.len()];
        for (position, it) in order {
            let table = Table::of(it);
            let is_free = self.owner(table, it.register.index, it.count).is_none();
            indices[position] = if keeps_number(it) && is_free {
                self.take(table, it.register.index, it.count, &it.name)
            } else {
                self.take_lowest(table, it.count, &it.name)
            };
        }
        indices
    }
}

pub(super) fn write(
    program: &Program,
    options: &spirv::Options,
    metal: Metal,
    words: &[u32],
    interface: &mut Interface,
) -> Result<String, Refusal> {
    let words = keywords::avoid(words);
    let mut compiler = Compiler::<targets::Msl>::new(Module::from_words(&words))?;
    if program.profile.kind == ShaderKind::Geometry {
        return Err(Refusal::Lacks("geometry shaders"));
    }
    if compiler
        .declared_capabilities()?
        .contains(&Capability::Float64)
    {
        return Err(Refusal::Lacks("doubles"));
    }
    if interface.descriptors.iter().any(|it| it.count == 0) {
        return Err(Refusal::Lacks(
            "unbounded arrays among a function's arguments",
        ));
    }
    bind(&mut compiler, program, options, interface)?;

    let mut settings = targets::Msl::options();
    settings.version = MslVersion::new(metal.version.0, metal.version.1, 0);
    if metal.ios {
        settings.platform = MetalPlatform::iOS;
        settings.ios_support_base_vertex_instance = true;
        settings.ios_use_simdgroup_functions = true;
    }
    settings.texture_buffer_native = true;
    settings.common.emit_line_directives = options.source_lines;
    Ok(compiler.compile(&settings)?.to_string())
}

/// Gives every descriptor its index, and puts that in the interface as its binding.
fn bind(
    compiler: &mut Compiler<targets::Msl>,
    program: &Program,
    options: &spirv::Options,
    interface: &mut Interface,
) -> Result<(), Refusal> {
    let descriptors = &interface.descriptors;
    let mut tables = Tables::default();
    let indices = if options.bindings.is_some() || !options.shifts.is_empty() {
        tables.take_bindings(descriptors)?
    } else {
        tables.take_registers(program, descriptors)
    };
    let at_buffer = |buffer| BindTarget {
        buffer,
        texture: 0,
        sampler: 0,
        count: None,
    };
    let stage = compiler.execution_model()?;
    let pushed = at_buffer(tables.take_lowest(Table::Buffers, 1, "push constants"));
    compiler.add_resource_binding(stage, ResourceBinding::PushConstantBuffer, &pushed)?;

    // A texture and a sampler may share a slot, and SPIRV-Cross takes one target for both.
    let mut targets: IndexMap<Slot, BindTarget> = IndexMap::new();
    for (descriptor, &index) in descriptors.iter().zip(&indices) {
        let target = targets.entry(descriptor.slot).or_insert(at_buffer(0));
        target.count = NonZeroU32::new(descriptor.count);
        match Table::of(descriptor) {
            Table::Buffers => target.buffer = index,
            Table::Textures => target.texture = index,
            Table::Samplers => target.sampler = index,
        }
        // Before Metal 3.1, atomics on a texture go through a buffer over the same memory.
        if matches!(
            descriptor.ty,
            DescriptorType::StorageImage | DescriptorType::StorageTexelBuffer
        ) {
            target.buffer = tables.take_lowest(Table::Buffers, descriptor.count, &descriptor.name);
        }
    }
    for (slot, target) in &targets {
        let binding = ResourceBinding::from_qualified(slot.set, slot.binding);
        compiler.add_resource_binding(stage, binding, target)?;
    }
    for (descriptor, binding) in interface.descriptors.iter_mut().zip(indices) {
        descriptor.slot = Slot { set: 0, binding };
    }
    Ok(())
}
