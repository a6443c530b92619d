//! The descriptors that a shader declares, and what its code does with them.

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape, TexelType};
use hlslc_vsir::{Function, InstId, Op, Program, ResourceId, Value};

use crate::spirv::Register;

bitflags::bitflags! {
    /// `enum vkd3d_shader_descriptor_info_flag`
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct DescriptorFlags: u32 {
        const COUNTER = 1;
        const READ = 2;
        const COMPARISON = 4;
        const ATOMICS = 8;
        const RAW = 16;
    }
}

/// One register or, from shader model 5.1 on, one range.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub register: Register,
    /// `u32::MAX` if unbounded.
    pub count: u32,
    pub shape: Shape,
    pub texel: TexelType,
    pub flags: DescriptorFlags,
    /// It is a multisampled texture that is declared with one sample.
    pub has_one_sample: bool,
}

impl Descriptor {
    pub(super) fn holds(&self, register: Register) -> bool {
        let first = self.register;
        let position = register.index.checked_sub(first.index);
        first.bank == register.bank
            && first.space == register.space
            && position.is_some_and(|position| position < self.count)
    }
}

/// A view, and the sampler that the code uses it with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub view: Register,
    pub sampler: Option<Register>,
}

/// The order in which a scan of DXBC lists descriptors.
const DXBC_ORDER: [RegisterClass; 4] = [
    RegisterClass::ConstantBuffer,
    RegisterClass::Sampler,
    RegisterClass::View,
    RegisterClass::Unordered,
];

/// Direct3D 9's constants, by the number of the constant buffer that stands for each class.
const LEGACY_CONSTANTS: [RegisterClass; 3] = [
    RegisterClass::LegacyFloat,
    RegisterClass::LegacyInt,
    RegisterClass::LegacyBool,
];

pub(super) fn find(program: &Program) -> (Vec<Descriptor>, Vec<Pair>) {
    let mut finder = Finder {
        program,
        descriptors: Vec::new(),
        pairs: Vec::new(),
    };
    for (_, resource) in program.resources.iter() {
        finder.declare(resource);
    }
    finder.sort();
    for (_, function) in program.functions.iter() {
        finder.note_uniforms(function);
        for inst in function.placed() {
            finder.note_instruction(function, inst);
        }
    }
    (finder.descriptors, finder.pairs)
}

/// The register that an operand names.
#[derive(Clone, Copy)]
struct Access {
    register: Register,
    /// If the index is computed, `register` is only the first of its range.
    is_exact: bool,
}

struct Finder<'a> {
    program: &'a Program,
    descriptors: Vec<Descriptor>,
    pairs: Vec<Pair>,
}

impl Finder<'_> {
    fn declare(&mut self, resource: &Resource) {
        let is_listed =
            DXBC_ORDER.contains(&resource.class) && !resource.flags.contains(ResourceFlags::UNUSED);
        let Some(first) = resource.register.filter(|_| is_listed) else {
            return;
        };
        let profile = self.program.profile;
        // Before shader model 5.1, each element of an array is a descriptor of its own.
        let (descriptors, count) = match resource.count {
            length if !profile.at_least(5, 1) => (length, 1),
            0 => (1, u32::MAX),
            length => (1, length),
        };
        let mut flags = DescriptorFlags::empty();
        let compares = resource.flags.contains(ResourceFlags::COMPARISON);
        flags.set(DescriptorFlags::COMPARISON, compares);
        flags.set(DescriptorFlags::RAW, resource.shape == Shape::Raw);
        let texel = match (resource.class, resource.shape) {
            (RegisterClass::View, Shape::Constants) => TexelType::Float,
            (_, Shape::None | Shape::Constants | Shape::Raw | Shape::Structured) => TexelType::Uint,
            _ => resource.texel,
        };
        for index in first..first.saturating_add(descriptors) {
            let descriptor = Descriptor {
                register: register_of(resource, index),
                count,
                shape: resource.shape,
                texel,
                flags,
                has_one_sample: resource.shape.is_multisampled() && resource.samples == 1,
            };
            if profile.is_d3d9() && resource.class == RegisterClass::Sampler {
                self.declare_legacy_sampler(descriptor);
            } else {
                self.descriptors.push(descriptor);
            }
        }
    }

    /// A Direct3D 9 sampler is a texture and a sampler with one number.
    fn declare_legacy_sampler(&mut self, sampler: Descriptor) {
        self.descriptors.push(Descriptor {
            register: as_view(sampler.register),
            // Only the constant table knows of 1D textures. The code samples them as 2D.
            shape: match sampler.shape {
                Shape::None | Shape::Texture1D => Shape::Texture2D,
                shape => shape,
            },
            texel: TexelType::Float,
            ..sampler
        });
        self.descriptors.push(Descriptor {
            shape: Shape::None,
            texel: TexelType::Uint,
            ..sampler
        });
    }

    /// In Direct3D 9 each texture stays beside its sampler.
    fn sort(&mut self) {
        let is_d3d9 = self.program.profile.is_d3d9();
        self.descriptors.sort_by_key(|descriptor| {
            let Register { bank, space, index } = descriptor.register;
            let rank = DXBC_ORDER.iter().position(|&known| known == bank);
            (rank.filter(|_| !is_d3d9), space, index)
        });
    }

    /// `index` is the position in an array, or none.
    fn access(&self, function: &Function, resource: ResourceId, index: Value) -> Option<Access> {
        let resource = &self.program.resources[resource];
        let position = if index.is_none() {
            Some(0)
        } else {
            function.constant(index)
        };
        let index = resource.register?.wrapping_add(position.unwrap_or(0));
        Some(Access {
            register: register_of(resource, index),
            is_exact: position.is_some(),
        })
    }

    /// The resource that an instruction's operand is a handle to.
    fn handle(&self, function: &Function, inst: InstId, operand: usize) -> Option<Access> {
        let value = *function.args(inst).get(operand).filter(|it| it.is_some())?;
        let Op::Resource(resource) = function.op(value) else {
            return None;
        };
        let index = function.args(value.inst()).first();
        self.access(function, resource, index.copied().unwrap_or_default())
    }

    /// Uniforms are operands, which no block lists.
    fn note_uniforms(&mut self, function: &Function) {
        // Those of plain constant buffers tell nothing new, and most shaders have no others.
        let is_telling = |(_, it): (_, &Resource)| {
            it.shape == Shape::Constants && it.class != RegisterClass::ConstantBuffer
        };
        if !self.program.resources.iter().any(is_telling) {
            return;
        }
        for value in function.uses() {
            if let Op::Uniform { resource, .. } = function.op(value) {
                self.note_legacy_constants(self.program.resources[resource].class);
                let element = function.args(value.inst())[1];
                self.note_pair(self.access(function, resource, element), None);
            }
        }
    }

    fn note_instruction(&mut self, function: &Function, inst: InstId) {
        let flags = match function[inst].op {
            Op::Texture(_) => {
                let sampler = self.handle(function, inst, 1);
                // Direct3D 9 names only the sampler.
                let implied_view = sampler.map(|sampler| Access {
                    register: as_view(sampler.register),
                    ..sampler
                });
                let view = self.handle(function, inst, 0).or(implied_view);
                return self.note_pair(view, sampler);
            }
            Op::LoadBuffer { .. } | Op::LoadTexel => DescriptorFlags::READ,
            Op::Atomic(_) => DescriptorFlags::READ | DescriptorFlags::ATOMICS,
            Op::IncrementCounter | Op::DecrementCounter => {
                DescriptorFlags::READ | DescriptorFlags::COUNTER
            }
            Op::Size | Op::BufferSize | Op::SampleCount | Op::SamplePosition => {
                DescriptorFlags::empty()
            }
            _ => return,
        };
        match self.handle(function, inst, 0) {
            Some(Access { register, .. }) if register.bank == RegisterClass::Unordered => {
                for descriptor in self.descriptors.iter_mut().filter(|it| it.holds(register)) {
                    descriptor.flags |= flags;
                }
            }
            other => self.note_pair(other, None),
        }
    }

    /// Only registers that are known exactly make a pair.
    fn note_pair(&mut self, view: Option<Access>, sampler: Option<Access>) {
        let Some(view) = view.filter(|it| it.register.bank == RegisterClass::View) else {
            return;
        };
        let pair = Pair {
            view: view.register,
            sampler: sampler.map(|it| it.register),
        };
        if view.is_exact && sampler.is_none_or(|it| it.is_exact) && !self.pairs.contains(&pair) {
            self.pairs.push(pair);
        }
    }

    fn note_legacy_constants(&mut self, class: RegisterClass) {
        let Some(index) = LEGACY_CONSTANTS.iter().position(|&known| known == class) else {
            return;
        };
        let register = Register {
            bank: RegisterClass::ConstantBuffer,
            space: 0,
            index: index as u32,
        };
        if !self.descriptors.iter().any(|it| it.register == register) {
            self.descriptors.push(Descriptor {
                register,
                count: 1,
                shape: Shape::Constants,
                texel: TexelType::Uint,
                flags: DescriptorFlags::empty(),
                has_one_sample: false,
            });
        }
    }
}

fn register_of(resource: &Resource, index: u32) -> Register {
    Register {
        bank: resource.class,
        space: resource.space,
        index,
    }
}

fn as_view(sampler: Register) -> Register {
    Register {
        bank: RegisterClass::View,
        ..sampler
    }
}
