//! What all phases share, and the declarations that fill it.

use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::{
    Domain, InputPrimitive, Interpolation, Partitioning, TessellatorOutput, Topology,
};
use hlslc_common::{Flags, Name, ShaderKind};
use hlslc_dxbc::{Container, Damage, Tag, rdef};
use hlslc_vsir::{Program, ResourceId, Type, Variable, VariableId};
use rustc_hash::FxHashMap;

use super::bindings::Binding;
use super::ports::{Ports, REGISTERS};
use super::{Reader, Result};
use crate::token::codes::{self, GlobalFlags};
use crate::token::{Category, File, Instruction, Opcode};

const MOST_ROWS: u32 = 4096;
const MOST_VERTICES: u32 = 32;

/// The program so far, and how its registers map to resources and elements.
pub(super) struct Interface {
    pub program: Program,
    pub ports: Ports,
    /// By file and number, or in model 5.1 by file and range.
    pub bindings: FxHashMap<(File, u32), Binding>,
    /// Reflection's resources, sorted by bank, space and first register.
    pub reflected: Vec<((RegisterClass, u32, u32), ResourceId)>,
    pub immediate_buffer: Option<VariableId>,
    /// The bodies of each function table.
    pub function_tables: FxHashMap<u32, Vec<u32>>,
    /// The stream that the declarations of outputs are about.
    stream: usize,
}

impl Interface {
    pub fn new(container: &Container<'_>, mut program: Program) -> Result<Self> {
        let mut reflected = Vec::new();
        // A shader has one function as a rule, and as many elements again for its registers as in its signatures.
        (program.functions, program.elements) = (Arena::with_capacity(1), Arena::with_capacity(24));
        if let Some(reflection) = container.find(Tag::RDEF).map(rdef::read).transpose()? {
            program.flags = Flags::from_bits_truncate(reflection.flags.into()) & Flags::IEEE_STRICT;
            program.resources = Arena::with_capacity(reflection.resources.len());
            reflected.reserve(reflection.resources.len());
            for resource in reflection.resources {
                let place = resource
                    .register
                    .map(|register| (resource.class, resource.space, register));
                let id = program.resources.alloc(resource);
                reflected.extend(place.map(|place| (place, id)));
            }
            reflected.sort_unstable();
        }
        Ok(Self {
            ports: Ports::new(container, &mut program)?,
            program,
            bindings: FxHashMap::with_capacity_and_hasher(reflected.len(), Default::default()),
            reflected,
            immediate_buffer: None,
            function_tables: FxHashMap::default(),
            stream: 0,
        })
    }

    /// Checks that the stage has what it needs. `offset` is that of the code.
    pub fn finish(self, offset: usize) -> Result<Program> {
        let (program, attributes) = (&self.program, &self.program.attributes);
        let kind = program.profile.kind;
        let missing = match kind {
            _ if kind != ShaderKind::Hull && program.entry.is_none() => "code",
            _ if kind != ShaderKind::Hull && !program.patch_phases.is_empty() => {
                "use for its patch phases"
            }
            ShaderKind::Compute if attributes.thread_group.contains(&0) => "thread group",
            ShaderKind::Geometry if attributes.input_primitive == InputPrimitive::None => {
                "input primitive"
            }
            ShaderKind::Hull | ShaderKind::Domain if attributes.domain == Domain::None => "domain",
            _ => return Ok(self.program),
        };
        Err(Damage::new(offset, format!("the shader has no {missing}")))
    }
}

impl Reader<'_> {
    pub(super) fn declare(&mut self, instruction: &Instruction) -> Result {
        self.offset = instruction.offset;
        let (opcode, words) = (instruction.opcode, &instruction.words[..]);
        match opcode {
            Opcode::CustomData if instruction.controls == codes::CUSTOM_IMMEDIATE_BUFFER => {
                let initial = words.as_chunks::<4>().0.to_vec();
                let variable =
                    self.variable(Name::new_static("icb"), initial.len() as u32, initial)?;
                self.interface.immediate_buffer = Some(variable);
            }
            Opcode::DclTemps if words[0] > MOST_ROWS => {
                return Err(self.damage("too many temporaries"));
            }
            Opcode::DclTemps => {
                self.spend(words[0] as usize)?;
                self.declare_temporaries(words[0]);
            }
            Opcode::DclIndexableTemp => {
                let variable =
                    self.variable(format!("x{}", words[0]).into(), words[1], Vec::new())?;
                self.arrays.insert(words[0], variable);
            }
            Opcode::DclHsForkPhaseInstanceCount | Opcode::DclHsJoinPhaseInstanceCount => {
                self.instances =
                    self.in_range(words[0], 1..=4 * MOST_VERTICES, "instance count")?;
            }
            Opcode::DclFunctionTable => drop(
                self.interface
                    .function_tables
                    .insert(words[0], words[2..].to_vec()),
            ),
            Opcode::DclIndexRange => self
                .interface
                .ports
                .declare_range(&instruction.operands[0], words[0]),
            Opcode::DclStream => {
                self.interface.stream =
                    self.in_range(instruction.operands[0].values[0], 0..=3, "stream")? as usize;
            }
            Opcode::DclInputPs | Opcode::DclInputPsSgv | Opcode::DclInputPsSiv => {
                let interpolation = Interpolation::from_repr(instruction.controls as u8 & 0xf);
                let interpolation =
                    interpolation.ok_or_else(|| self.damage("unknown interpolation"))?;
                self.interpolate_as(&instruction.operands[0], interpolation);
            }
            _ if opcode.info().category == Category::Declaration
                && !instruction.operands.is_empty() =>
            {
                self.declare_binding(instruction)?;
            }
            _ => self.declare_attribute(instruction)?,
        }
        Ok(())
    }

    pub(super) fn declare_temporaries(&mut self, count: u32) {
        let is_geometry = self.interface.program.profile.kind == ShaderKind::Geometry;
        self.registers
            .declare(count, if is_geometry { REGISTERS } else { 0 });
    }

    fn variable(&mut self, name: Name, rows: u32, initial: Vec<[u32; 4]>) -> Result<VariableId> {
        let rows = self.in_range(rows, 1..=MOST_ROWS, "array size")?;
        self.spend(rows as usize)?;
        let variable = Variable {
            name,
            ty: Type::Int,
            rows,
            lanes: 4,
            initial,
            ..Variable::default()
        };
        Ok(self.interface.program.variables.alloc(variable))
    }

    pub(super) fn in_range(
        &self,
        number: u32,
        range: std::ops::RangeInclusive<u32>,
        what: &str,
    ) -> Result<u32> {
        if range.contains(&number) {
            Ok(number)
        } else {
            Err(self.damage(format!("{number} is not a valid {what}")))
        }
    }

    fn declare_attribute(&mut self, instruction: &Instruction) -> Result {
        let (controls, words) = (instruction.controls, &instruction.words[..]);
        let bad = || {
            Damage::new(
                instruction.offset,
                format!("invalid {}", instruction.opcode.info().name),
            )
        };
        let at_most = |number: u32, most: u32| (number <= most).then_some(number).ok_or_else(bad);
        let attributes = &mut self.interface.program.attributes;
        match instruction.opcode {
            Opcode::DclGlobalFlags => {
                attributes.early_depth_stencil =
                    instruction.has(GlobalFlags::EARLY_DEPTH_STENCIL.bits())
            }
            Opcode::DclThreadGroup => {
                attributes.thread_group = [words[0], words[1], words[2]];
                at_most(
                    words[0].saturating_mul(words[1]).saturating_mul(words[2]),
                    1024,
                )?;
            }
            Opcode::DclInputPrimitive => {
                (attributes.input_primitive, attributes.input_vertices) = match controls {
                    1 => (InputPrimitive::Point, 1),
                    2 => (InputPrimitive::Line, 2),
                    3 => (InputPrimitive::Triangle, 3),
                    6 => (InputPrimitive::LineAdjacent, 4),
                    7 => (InputPrimitive::TriangleAdjacent, 6),
                    _ => (
                        InputPrimitive::Patch,
                        at_most(
                            controls.wrapping_sub(codes::PATCH_PRIMITIVE_BASE),
                            MOST_VERTICES,
                        )?,
                    ),
                };
            }
            Opcode::DclOutputTopology => {
                attributes.topologies[self.interface.stream] =
                    Topology::from_repr(controls as u8).ok_or_else(bad)?;
            }
            Opcode::DclMaxOut => attributes.output_vertices = at_most(words[0], 1024)?,
            Opcode::DclGsInstances => attributes.instances = Some(at_most(words[0], 32)?),
            Opcode::DclInputControlPointCount => {
                attributes.input_vertices = at_most(controls, MOST_VERTICES)?
            }
            Opcode::DclOutputControlPointCount => {
                attributes.output_vertices = at_most(controls, MOST_VERTICES)?
            }
            Opcode::DclTessellatorDomain => {
                attributes.domain = Domain::from_repr(controls as u8).ok_or_else(bad)?
            }
            Opcode::DclTessellatorPartitioning => {
                attributes.partitioning =
                    Partitioning::from_repr(controls as u8).ok_or_else(bad)?;
            }
            Opcode::DclTessellatorOutputPrimitive => {
                attributes.tessellator_output =
                    TessellatorOutput::from_repr(controls as u8).ok_or_else(bad)?;
            }
            Opcode::DclHsMaxTessFactor => {
                attributes.max_tessellation_factor = Some(f32::from_bits(words[0]))
            }
            _ => {}
        }
        Ok(())
    }
}
