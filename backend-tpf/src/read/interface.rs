//! What all phases share, and the declarations that fill it.

use std::ops::RangeInclusive;

use hlslc_common::id_arena::Arena;
use hlslc_common::signature::{
    Domain, InputPrimitive, Interpolation, Partitioning, TessellatorOutput, Topology,
};
use hlslc_common::{Flags, Name, ShaderKind};
use hlslc_dxbc::{Container, Damage, Tag, rdef};
use hlslc_vsir::{Program, ResourceId, Type, Variable, VariableId};
use rustc_hash::FxHashMap;

use super::bindings::{Binding, Slot};
use super::ports::{Ports, REGISTERS};
use super::{Reader, Result};
use crate::limits::MOST_ROWS;
use crate::token::codes::{self, GlobalFlags};
use crate::token::{Category, File, Instruction, Opcode};

const MOST_VERTICES: u32 = 32;
const MOST_THREADS: u32 = 1024;
const MOST_EMITTED_VERTICES: u32 = 1024;
const MOST_GEOMETRY_INSTANCES: u32 = 32;
/// The numbers of a geometry shader's streams.
pub(super) const STREAMS: RangeInclusive<u32> = 0..=3;

/// The program so far, and how its registers map to resources and elements.
pub(super) struct Interface {
    pub program: Program,
    pub ports: Ports,
    /// By file and number, or in model 5.1 by file and range.
    pub bindings: FxHashMap<(File, u32), Binding>,
    /// Reflection's resources, sorted by class, space and first register.
    pub reflected: Vec<(Slot, ResourceId)>,
    pub immediate_buffer: Option<VariableId>,
    /// The bodies of each function table.
    pub function_tables: FxHashMap<u32, Vec<u32>>,
    /// The stream that the declarations of outputs are about.
    stream: usize,
}

impl Interface {
    pub fn new(container: &Container<'_>, mut program: Program) -> Result<Self> {
        let mut reflected = Vec::new();
        // A shader has one function as a rule, and as many elements again for its registers as in
        // its signatures.
        program.functions = Arena::with_capacity(1);
        program.elements = Arena::with_capacity(24);
        if let Some(reflection) = container.find(Tag::RDEF).map(rdef::read).transpose()? {
            program.flags = Flags::from_bits_truncate(reflection.flags.into()) & Flags::IEEE_STRICT;
            program.resources = Arena::with_capacity(reflection.resources.len());
            reflected.reserve(reflection.resources.len());
            for resource in reflection.resources {
                let slot = Slot::of(&resource);
                let id = program.resources.alloc(resource);
                reflected.extend(slot.map(|slot| (slot, id)));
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
        let program = &self.program;
        let attributes = &self.program.attributes;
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
        let opcode = instruction.opcode;
        let words = &instruction.words[..];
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
            Opcode::DclFunctionTable => {
                let bodies = words[2..].to_vec();
                self.interface.function_tables.insert(words[0], bodies);
            }
            Opcode::DclIndexRange => self
                .interface
                .ports
                .declare_range(&instruction.operands[0], words[0]),
            Opcode::DclStream => {
                self.interface.stream =
                    self.in_range(instruction.operands[0].values[0], STREAMS, "stream")? as usize;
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
        range: RangeInclusive<u32>,
        what: &str,
    ) -> Result<u32> {
        if range.contains(&number) {
            Ok(number)
        } else {
            Err(self.damage(format!("{number} is not a valid {what}")))
        }
    }

    fn declare_attribute(&mut self, instruction: &Instruction) -> Result {
        let controls = instruction.controls;
        let words = &instruction.words[..];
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
                    MOST_THREADS,
                )?;
            }
            Opcode::DclInputPrimitive => {
                let (primitive, vertices) = input_primitive(controls);
                attributes.input_primitive = primitive;
                attributes.input_vertices = at_most(vertices, MOST_VERTICES)?;
            }
            Opcode::DclOutputTopology => {
                attributes.topologies[self.interface.stream] =
                    Topology::from_repr(controls as u8).ok_or_else(bad)?;
            }
            Opcode::DclMaxOut => {
                attributes.output_vertices = at_most(words[0], MOST_EMITTED_VERTICES)?
            }
            Opcode::DclGsInstances => {
                attributes.instances = Some(at_most(words[0], MOST_GEOMETRY_INSTANCES)?)
            }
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

/// The primitive that `dcl_inputprimitive` names, and its number of vertices.
fn input_primitive(controls: u32) -> (InputPrimitive, u32) {
    const FIXED: [(InputPrimitive, u32); 5] = [
        (InputPrimitive::Point, 1),
        (InputPrimitive::Line, 2),
        (InputPrimitive::Triangle, 3),
        (InputPrimitive::LineAdjacent, 4),
        (InputPrimitive::TriangleAdjacent, 6),
    ];
    let fixed = FIXED
        .into_iter()
        .find(|&(primitive, _)| primitive as u32 == controls);
    fixed.unwrap_or((
        InputPrimitive::Patch,
        controls.wrapping_sub(codes::PATCH_PRIMITIVE_BASE),
    ))
}
