//! What a shader's code binds, in the terms and the order of vkd3d-shader's scans.

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape, TexelType};
use hlslc_common::signature::{Element, Port, StageAttributes, SystemValue};
use hlslc_dxbc::{Container, signature};
use hlslc_vsir::{Function, Op, Program, ResourceId, Value};

use crate::outcome::guarded;
use crate::spirv::{Binding, Register, Slot, Usage, Varying};
use crate::{Error, Options, Profile, ShaderKind, bytecode, compile, spirv};

bitflags::bitflags! {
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
}

/// A view, and the sampler that the code uses it with.
pub type Pair = (Register, Option<Register>);

#[derive(Debug)]
pub struct Scan {
    pub profile: Profile,
    pub descriptors: Vec<Descriptor>,
    pub pairs: Vec<Pair>,
    pub elements: Vec<Element>,
    pub attributes: StageAttributes,
}

/// The first register that no Direct3D 9 varying has.
const FIRST_SPARE_REGISTER: u32 = 13;

impl Scan {
    /// Gives the program too, so that a translation need not read it again.
    pub(super) fn of(
        name: &str,
        bytes: &[u8],
        options: &Options,
    ) -> Result<(Self, Program), Error> {
        let scan = guarded(name, |diagnostics| {
            let program = compile::decode(bytes, options, diagnostics)?;
            let elements = if program.profile.is_d3d9() {
                legacy_signatures(&program)
            } else {
                signatures(&program)
            };
            let (profile, attributes) = (program.profile, program.attributes.clone());
            let mut scan = Self {
                profile,
                descriptors: Vec::new(),
                pairs: Vec::new(),
                elements,
                attributes,
            };
            scan.declare(&program);
            program
                .functions
                .iter()
                .for_each(|(_, function)| scan.follow(&program, function));
            Ok((scan, program))
        });
        scan.map(|(scan, _)| scan)
    }

    fn declare(&mut self, program: &Program) {
        let is_listed = |it: &&Resource| {
            !it.flags.contains(ResourceFlags::UNUSED) && it.class < RegisterClass::Shared
        };
        for resource in program
            .resources
            .iter()
            .map(|(_, resource)| resource)
            .filter(is_listed)
        {
            let Some(first) = resource.register else {
                continue;
            };
            let (registers, count) = match resource.count {
                count if !self.profile.at_least(5, 1) => (count, 1),
                0 => (1, u32::MAX),
                count => (1, count),
            };
            let mut flags = DescriptorFlags::empty();
            flags.set(
                DescriptorFlags::COMPARISON,
                resource.flags.contains(ResourceFlags::COMPARISON),
            );
            flags.set(DescriptorFlags::RAW, resource.shape == Shape::Raw);
            let texel = match (resource.class, resource.shape) {
                (RegisterClass::View, Shape::Constants) => TexelType::Float,
                (_, Shape::None | Shape::Constants | Shape::Raw | Shape::Structured) => {
                    TexelType::Uint
                }
                _ => resource.texel,
            };
            for index in first..first.saturating_add(registers) {
                let register = Register {
                    bank: resource.class,
                    space: resource.space,
                    index,
                };
                let mut descriptor = Descriptor {
                    register,
                    count,
                    shape: resource.shape,
                    texel,
                    flags,
                };
                if self.profile.is_d3d9() && resource.class == RegisterClass::Sampler {
                    let register = Register {
                        bank: RegisterClass::View,
                        ..register
                    };
                    let shape = if resource.shape == Shape::None {
                        Shape::Texture2D
                    } else {
                        resource.shape
                    };
                    self.descriptors.push(Descriptor {
                        register,
                        shape,
                        texel: TexelType::Float,
                        ..descriptor
                    });
                    (descriptor.shape, descriptor.texel) = (Shape::None, TexelType::Uint);
                }
                self.descriptors.push(descriptor);
            }
        }
        let order = [
            RegisterClass::ConstantBuffer,
            RegisterClass::Sampler,
            RegisterClass::View,
            RegisterClass::Unordered,
        ];
        let rank = |bank| {
            order
                .iter()
                .position(|&known| known == bank)
                .filter(|_| !self.profile.is_d3d9())
        };
        self.descriptors
            .sort_by_key(|it| (rank(it.register.bank), it.register.space, it.register.index));
    }

    /// Notes what the code does with each descriptor.
    fn follow(&mut self, program: &Program, function: &Function) {
        // The register, and whether it is the very one: a computed index gives the first of its range.
        let place = |id: ResourceId, index: Value| {
            let resource = &program.resources[id];
            let fixed = if index.is_none() {
                Some(0)
            } else {
                function.constant(index)
            };
            let index = resource.register?.wrapping_add(fixed.unwrap_or(0));
            Some((
                Register {
                    bank: resource.class,
                    space: resource.space,
                    index,
                },
                fixed.is_some(),
            ))
        };
        let handle = |value: Value| match value.is_some().then(|| function.op(value)) {
            Some(Op::Resource(id)) => place(
                id,
                function
                    .args(value.inst())
                    .first()
                    .copied()
                    .unwrap_or_default(),
            ),
            _ => None,
        };
        // Uniforms are operands, which no block lists. Those of plain constant buffers tell nothing new.
        let is_telling = |it: &Resource| {
            it.shape == Shape::Constants && it.class != RegisterClass::ConstantBuffer
        };
        let uses = program
            .resources
            .iter()
            .any(|(_, it)| is_telling(it))
            .then(|| function.uses());
        let uniforms = uses
            .into_iter()
            .flatten()
            .filter(|it| matches!(function.op(*it), Op::Uniform { .. }));
        for id in uniforms.map(Value::inst).chain(function.placed()) {
            let operand =
                |position: usize| function.args(id).get(position).copied().and_then(handle);
            let (target, sampler, flags) = match function[id].op {
                Op::Uniform { resource, .. } => {
                    self.note_legacy_constants(program.resources[resource].class);
                    (
                        place(resource, function.args(id)[1]),
                        None,
                        DescriptorFlags::empty(),
                    )
                }
                Op::Texture(_) => {
                    let combined = operand(1).map(|(register, fixed)| {
                        (
                            Register {
                                bank: RegisterClass::View,
                                ..register
                            },
                            fixed,
                        )
                    });
                    (
                        operand(0).or(combined),
                        operand(1),
                        DescriptorFlags::empty(),
                    )
                }
                Op::LoadBuffer { .. } | Op::LoadTexel => (operand(0), None, DescriptorFlags::READ),
                Op::Atomic(_) => (
                    operand(0),
                    None,
                    DescriptorFlags::READ | DescriptorFlags::ATOMICS,
                ),
                Op::IncrementCounter | Op::DecrementCounter => (
                    operand(0),
                    None,
                    DescriptorFlags::READ | DescriptorFlags::COUNTER,
                ),
                Op::Size | Op::BufferSize | Op::SampleCount | Op::SamplePosition => {
                    (operand(0), None, DescriptorFlags::empty())
                }
                _ => continue,
            };
            match target {
                Some((
                    view @ Register {
                        bank: RegisterClass::View,
                        ..
                    },
                    true,
                )) if sampler.is_none_or(|(_, fixed)| fixed) => {
                    let pair = (view, sampler.map(|(register, _)| register));
                    if !self.pairs.contains(&pair) {
                        self.pairs.push(pair);
                    }
                }
                Some((
                    uav @ Register {
                        bank: RegisterClass::Unordered,
                        ..
                    },
                    _,
                )) => {
                    self.descriptors
                        .iter_mut()
                        .filter(|it| it.holds(uav))
                        .for_each(|it| it.flags |= flags);
                }
                _ => {}
            }
        }
    }

    fn note_legacy_constants(&mut self, bank: RegisterClass) {
        let banks = [
            RegisterClass::LegacyFloat,
            RegisterClass::LegacyInt,
            RegisterClass::LegacyBool,
        ];
        let Some(index) = banks.iter().position(|&known| known == bank) else {
            return;
        };
        let register = Register {
            bank: RegisterClass::ConstantBuffer,
            space: 0,
            index: index as u32,
        };
        if !self.descriptors.iter().any(|it| it.register == register) {
            let flags = DescriptorFlags::empty();
            self.descriptors.push(Descriptor {
                register,
                count: 1,
                shape: Shape::Constants,
                texel: TexelType::Uint,
                flags,
            });
        }
    }

    /// Fills in what the caller left open: bindings of set 0 in the order of the scan, and Direct3D 9's varyings at
    /// the locations that the scan gives as their registers.
    pub fn supply_defaults(&self, options: &mut spirv::Options) {
        if options.bindings.is_none() {
            let counters = self
                .descriptors
                .iter()
                .filter(|it| it.flags.contains(DescriptorFlags::COUNTER));
            let all = self
                .descriptors
                .iter()
                .map(|it| (it, Usage::Resource))
                .chain(counters.map(|it| (it, Usage::Counter)));
            let bind = |((descriptor, usage), binding): ((&Descriptor, Usage), u32)| {
                let mut row = Binding::new(descriptor.register, Slot { set: 0, binding });
                (row.count, row.usage) = (descriptor.count, usage);
                row
            };
            options.bindings = Some(all.zip(0..).map(bind).collect());
        }
        if self.profile.is_d3d9() {
            let varyings = |port| {
                let plain = self
                    .elements
                    .iter()
                    .filter(move |it| it.port == port && it.system_value == SystemValue::None);
                plain
                    .filter_map(|it| Some(Varying::new(&it.semantic, it.index, it.register?)))
                    .collect::<Vec<_>>()
            };
            options.input_locations = varyings(Port::Input);
            if self.profile.kind == ShaderKind::Vertex && options.next_stage.is_none() {
                let mut outputs = varyings(Port::Output);
                // Fog and the like may be added to the shader later.
                if !outputs
                    .iter()
                    .any(|it| it.semantic == "FOG" || it.location == FOG_REGISTER)
                {
                    outputs.push(Varying::new("FOG", 0, FOG_REGISTER));
                }
                options.next_stage = Some(outputs);
            }
            if self.profile.kind == ShaderKind::Pixel {
                options
                    .input_locations
                    .push(Varying::new("FOG", 0, FOG_REGISTER));
            }
        }
    }
}

impl Descriptor {
    fn holds(&self, register: Register) -> bool {
        let first = self.register;
        (first.bank, first.space) == (register.bank, register.space)
            && register
                .index
                .checked_sub(first.index)
                .is_some_and(|position| position < self.count)
    }
}

/// One signature of a container; empty if it has none.
pub fn signature_of(bytes: &[u8], port: Port, kind: ShaderKind) -> Result<Vec<Element>, String> {
    let container = Container::parse(bytes).map_err(bytecode::text)?;
    Ok(signature::read(&container, port, kind)
        .map_err(bytecode::text)?
        .unwrap_or_default())
}

/// The elements of a DXBC shader's signatures, without those that its reader adds.
fn signatures(program: &Program) -> Vec<Element> {
    let is_listed = |it: &&Element| {
        it.system_value != SystemValue::Register && signature::lists(it, program.profile.kind)
    };
    let mut elements = Vec::with_capacity(program.elements.len());
    elements.extend(
        program
            .elements
            .iter()
            .map(|(_, element)| element)
            .filter(is_listed)
            .cloned(),
    );
    elements
}

const FOG_REGISTER: u32 = 11;

/// Direct3D 9's elements, each with a register. Before shader model 3 the semantic decides it.
fn legacy_signatures(program: &Program) -> Vec<Element> {
    let mut elements: Vec<Element> = Vec::new();
    let mut spare = FIRST_SPARE_REGISTER..;
    for (id, element) in program.elements.iter() {
        let register =
            element
                .register
                .unwrap_or(match (element.system_value, element.semantic.as_str()) {
                    (SystemValue::Position, _) => 10,
                    (SystemValue::PointSize, _) => 12,
                    (SystemValue::LegacyFace, _) => 1,
                    (SystemValue::None, "COLOR") => 8 + element.index,
                    (SystemValue::None, "FOG") => FOG_REGISTER,
                    _ => element.index,
                });
        // Shader model 3 may pack several varyings into a register, but each takes a whole location here.
        let is_plain =
            |it: &Element| it.system_value == SystemValue::None && it.port == element.port;
        let is_taken = is_plain(element)
            && elements
                .iter()
                .any(|it| is_plain(it) && it.register == Some(register));
        let mut used = 0;
        for function in program.functions.iter().map(|(_, function)| function) {
            for stored in function
                .placed()
                .filter(|&inst| function[inst].op == Op::Output(id))
            {
                used |= function
                    .args(stored)
                    .iter()
                    .enumerate()
                    .fold(0, |mask, (lane, it)| mask | u8::from(it.is_some()) << lane);
            }
            used |= function
                .uses()
                .filter(|it| function.op(*it) == Op::Input(id))
                .fold(0, |mask, it| mask | 1 << it.lane());
        }
        let register = if is_taken {
            spare.next()
        } else {
            Some(register)
        };
        elements.push(Element {
            register,
            used,
            ..element.clone()
        });
    }
    elements
}
