//! Ties the declarations of resources to reflection, and operands to handles.

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape, TexelType};
use hlslc_vsir::{InstFlags, Op, ResourceId, Type, Value};

use super::{Reader, Result};
use crate::limits::{MOST_ROWS, ROW_BYTES};
use crate::token::{File, Instruction, Opcode, Operand, codes};

const MOST_SHARED_BYTES: u32 = 32 << 10;

/// A declared register or range: its resource, and that resource's first register.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub resource: ResourceId,
    first: u32,
}

/// Where a resource starts. The fields are in the order in which slots are sorted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot {
    class: RegisterClass,
    space: u32,
    register: u32,
}

impl Slot {
    pub fn of(resource: &Resource) -> Option<Self> {
        Some(Self {
            class: resource.class,
            space: resource.space,
            register: resource.register?,
        })
    }
}

impl Reader<'_> {
    pub(super) fn declare_binding(&mut self, instruction: &Instruction) -> Result {
        let declared = self.declared(instruction)?;
        let reflected = self.find_reflected(&declared);
        let resources = &mut self.interface.program.resources;
        let binding = if let Some(binding) = reflected {
            let resource = &mut resources[binding.resource];
            resource.flags |= declared.flags;
            resource.size = resource.size.max(declared.size);
            binding
        } else {
            Binding {
                first: declared.register.unwrap_or(0),
                resource: resources.alloc(declared),
            }
        };
        let operand = &instruction.operands[0];
        let key = (operand.file, operand.values[0]);
        self.interface.bindings.insert(key, binding);
        Ok(())
    }

    /// Reflection's resource for a declaration, which may be of one element of an array.
    fn find_reflected(&self, declared: &Resource) -> Option<Binding> {
        let slot = Slot::of(declared)?;
        let reflected = &self.interface.reflected;
        let after = reflected.partition_point(|&(start, _)| start <= slot);
        let &(start, id) = reflected[..after].last()?;
        let resource = &self.interface.program.resources[id];
        let is_inside = start.class == slot.class
            && start.space == slot.space
            && (resource.count == 0 || slot.register - start.register < resource.count);
        (is_inside && agrees(resource, declared)).then_some(Binding {
            resource: id,
            first: start.register,
        })
    }

    /// All that the declaration alone says of a resource.
    fn declared(&self, instruction: &Instruction) -> Result<Resource> {
        use Opcode::*;
        let operand = &instruction.operands[0];
        let words = &instruction.words[..];
        let (file, class) = match instruction.opcode {
            DclSampler => (File::Sampler, RegisterClass::Sampler),
            DclConstantBuffer => (File::ConstantBuffer, RegisterClass::ConstantBuffer),
            DclUavTyped | DclUavRaw | DclUavStructured => {
                (File::Unordered, RegisterClass::Unordered)
            }
            DclTgsmRaw | DclTgsmStructured => (File::Shared, RegisterClass::Shared),
            _ => (File::Resource, RegisterClass::View),
        };
        let is_range = self.has_ranges(file);
        // A range has its number and its two ends, and its space in a further word.
        let (dimensions, space_words) = match file {
            _ if is_range => (3, 1),
            File::ConstantBuffer => (2, 0),
            _ => (1, 0),
        };
        let needed_words = usize::from(instruction.opcode.info().words) + space_words;
        if operand.file != file || operand.dimensions != dimensions || words.len() < needed_words {
            return Err(self.damage(format!("invalid {}", instruction.opcode.info().name)));
        }

        let mut resource = Resource {
            class,
            count: 1,
            register: Some(operand.values[0]),
            ..Resource::default()
        };
        if is_range {
            let [range_id, first, last, _] = operand.values;
            let count = if last == u32::MAX {
                0
            } else {
                self.in_range(last, first..=u32::MAX, "end of a range")? - first + 1
            };
            resource = Resource {
                range_id,
                register: Some(first),
                count,
                space: words[words.len() - 1],
                ..resource
            };
        }
        match instruction.opcode {
            DclSampler => resource.flags.set(
                ResourceFlags::COMPARISON,
                instruction.controls == codes::SAMPLER_COMPARISON,
            ),
            DclConstantBuffer => {
                let rows = if is_range {
                    words[0]
                } else {
                    operand.values[1]
                };
                resource.shape = Shape::Constants;
                // No rows stand for as many as there can be.
                let rows = if rows == 0 { MOST_ROWS } else { rows };
                resource.size = ROW_BYTES * self.in_range(rows, 1..=MOST_ROWS, "buffer size")?;
            }
            DclResourceRaw | DclUavRaw | DclTgsmRaw => resource.shape = Shape::Raw,
            DclResourceStructured | DclUavStructured | DclTgsmStructured => {
                resource.shape = Shape::Structured;
                resource.stride = self.in_range(words[0], 1..=MOST_SHARED_BYTES, "stride")?;
            }
            _ => self.typed(instruction, &mut resource)?,
        }
        if class == RegisterClass::Shared {
            let count = if resource.shape == Shape::Raw {
                1
            } else {
                words[1]
            };
            resource.size = self.in_range(
                words[0].saturating_mul(count),
                1..=MOST_SHARED_BYTES,
                "size of shared memory",
            )?;
        } else if class == RegisterClass::Unordered {
            for (flag, bit) in codes::UAV_FLAGS {
                resource.flags.set(flag, instruction.has(bit));
            }
        }
        Ok(resource)
    }

    fn typed(&self, instruction: &Instruction, resource: &mut Resource) -> Result {
        const TYPED_DIMENSIONS: std::ops::RangeInclusive<u32> = 1..=10;
        let dimension = self.in_range(
            instruction.controls & codes::DIMENSION_MASK,
            TYPED_DIMENSIONS,
            "dimension",
        )?;
        resource.shape = codes::DIMENSIONS[dimension as usize].0;
        let texel = TexelType::from_repr(instruction.words[0] as u8 & 0xf)
            .filter(|&texel| texel != TexelType::None);
        resource.texel = texel.ok_or_else(|| self.damage("unknown return type"))?;
        resource.components = if resource.texel == TexelType::Double {
            2
        } else {
            4
        };
        if resource.shape.is_multisampled() {
            resource.samples =
                instruction.controls >> codes::SAMPLE_COUNT_SHIFT & codes::SAMPLE_COUNT_MASK;
        }
        Ok(())
    }

    pub(super) fn has_ranges(&self, file: File) -> bool {
        self.interface.program.profile.at_least(5, 1) && file != File::Shared
    }

    /// The resource that an operand names, and the index into it if it is an array.
    pub(super) fn resource(&mut self, operand: &Operand) -> Result<(ResourceId, Value)> {
        let number = if operand.relative(0).is_none() {
            operand.indices().first().copied()
        } else {
            let computed = self.index(operand, 0)?;
            self.out.function.constant(computed)
        };
        let binding =
            number.and_then(|number| self.interface.bindings.get(&(operand.file, number)));
        let &Binding { resource, first } = binding.ok_or_else(|| {
            self.damage(format!(
                "an undeclared {} register is used",
                operand.file.name()
            ))
        })?;
        let index = match number {
            _ if self.interface.program.resources[resource].count == 1 => Value::NONE,
            Some(number) if !self.has_ranges(operand.file) => self.out.int(number - first),
            _ => self.index_from(operand, 1, first)?,
        };
        Ok((resource, index))
    }

    /// Emits an instruction that takes the array index of `operand`, and so says whether that is
    /// uniform.
    pub(super) fn emit_indexed(
        &mut self,
        operand: &Operand,
        op: Op,
        ty: Type,
        lanes: usize,
        args: &[Value],
    ) -> [Value; 4] {
        let flags = if operand.non_uniform {
            InstFlags::NON_UNIFORM
        } else {
            InstFlags::empty()
        };
        let outer = std::mem::replace(&mut self.out.flags, flags);
        let values = self.out.emit(op, ty, lanes, args);
        self.out.flags = outer;
        values
    }

    /// The handle that an operand names, whose resource must be one that `fits`.
    pub(super) fn handle(
        &mut self,
        operand: &Operand,
        fits: impl Fn(RegisterClass, Shape) -> bool,
    ) -> Result<(Value, ResourceId)> {
        let (id, index) = self.resource(operand)?;
        let resource = &self.interface.program.resources[id];
        if !fits(resource.class, resource.shape) {
            return Err(self.damage("the instruction cannot use this kind of resource"));
        }
        Ok((
            self.emit_indexed(operand, Op::Resource(id), Type::Handle, 1, &[index])[0],
            id,
        ))
    }
}

/// Whether reflection describes what the code declares. If not, the code is believed.
fn agrees(reflected: &Resource, declared: &Resource) -> bool {
    let is_texture_buffer = (reflected.shape, declared.shape) == (Shape::Constants, Shape::Buffer);
    let form = |resource: &Resource| (resource.shape, resource.texel, resource.stride);
    is_texture_buffer || form(reflected) == form(declared)
}
