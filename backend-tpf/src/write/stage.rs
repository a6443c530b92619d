//! Puts the whole token stream together: the declarations of each stage, in FXC's order, around the
//! code.

use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::{InputPrimitive, Topology};
use hlslc_common::{Flags, ShaderKind};
use hlslc_vsir::{ElementId, Program};

use super::phase::Phase;
use super::usage::Usage;
use super::{Stream, bindings, classes, ports};
use crate::token::codes::{self, GlobalFlags};
use crate::token::{File, Instruction, Opcode, Operand, Selection, version_token};

/// Fills `stream` with the program. `code` holds the tokens of all phases, then those of the
/// function bodies.
pub(super) fn assemble(
    program: &Program,
    usage: &Usage,
    phases: &[Phase],
    code: &[u32],
    stream: &mut Stream,
) {
    stream
        .tokens
        .reserve(code.len() + 4 * usage.tables.rows.len() + 128);
    stream.tokens.extend([version_token(program.profile), 0]);
    tessellation(program, stream);
    global_flags(program, usage, stream);
    if !usage.tables.rows.is_empty() {
        let data = Instruction::new(Opcode::CustomData).controls(codes::CUSTOM_IMMEDIATE_BUFFER);
        stream.push(&data.words(usage.tables.rows.as_flattened()));
    }
    bindings::declare(program, usage, &bindings::BOUND, stream);
    if let Some(linkage) = &program.linkage {
        classes::declare(linkage, &usage.calls, usage.function_bodies, stream);
    }
    for phase in phases {
        declare_phase(program, usage, phase, stream);
        stream.append_code(code, phase.tokens.clone());
    }
    let bodies = phases.last().map_or(0, |last| last.tokens.end)..code.len();
    stream.append_code(code, bodies);
    // The second token is the length of the program.
    stream.tokens[1] = stream.tokens.len() as u32;
}

fn tessellation(program: &Program, stream: &mut Stream) {
    let attributes = &program.attributes;
    let mut declare =
        |opcode, controls: u32| stream.push(&Instruction::new(opcode).controls(controls));
    match program.profile.kind {
        ShaderKind::Hull => {
            declare(Opcode::HsDecls, 0);
            declare(Opcode::DclInputControlPointCount, attributes.input_vertices);
            declare(
                Opcode::DclOutputControlPointCount,
                attributes.output_vertices,
            );
            declare(Opcode::DclTessellatorDomain, attributes.domain as u32);
            declare(
                Opcode::DclTessellatorPartitioning,
                attributes.partitioning as u32,
            );
            declare(
                Opcode::DclTessellatorOutputPrimitive,
                attributes.tessellator_output as u32,
            );
            if let Some(factor) = attributes.max_tessellation_factor {
                stream
                    .push(&Instruction::new(Opcode::DclHsMaxTessFactor).words(&[factor.to_bits()]));
            }
        }
        ShaderKind::Domain => {
            declare(Opcode::DclInputControlPointCount, attributes.input_vertices);
            declare(Opcode::DclTessellatorDomain, attributes.domain as u32);
        }
        _ => {}
    }
}

fn global_flags(program: &Program, usage: &Usage, stream: &mut Stream) {
    let profile = program.profile;
    let mut flags = GlobalFlags::of(usage.features);
    flags.set(
        GlobalFlags::EARLY_DEPTH_STENCIL,
        program.attributes.early_depth_stencil && profile.major >= 5,
    );
    if profile.at_least(5, 1) {
        flags.set(
            GlobalFlags::ALL_RESOURCES_BOUND,
            program.flags.contains(Flags::ALL_RESOURCES_BOUND),
        );
    }
    if profile.at_least(4, 1) || profile.kind == ShaderKind::Compute || !flags.is_empty() {
        // Model 4 cannot mark single instructions, so one that is precise holds the whole shader
        // back.
        let is_strict =
            profile.major < 5 && (usage.has_precise || program.flags.contains(Flags::IEEE_STRICT));
        flags.set(GlobalFlags::REFACTORING_ALLOWED, !is_strict);
        flags.set(
            GlobalFlags::SKIP_OPTIMISATION,
            program.flags.contains(Flags::SKIP_OPTIMISATION),
        );
        stream.push(&Instruction::new(Opcode::DclGlobalFlags).controls(flags.bits()));
    }
}

fn declare_phase(program: &Program, usage: &Usage, phase: &Phase, stream: &mut Stream) {
    let kind = program.profile.kind;
    if let Some(patch) = phase.patch {
        let (start, count) = match patch.joins {
            true => (Opcode::HsJoinPhase, Opcode::DclHsJoinPhaseInstanceCount),
            false => (Opcode::HsForkPhase, Opcode::DclHsForkPhaseInstanceCount),
        };
        stream.push(&Instruction::new(start));
        if patch.instances > 1 {
            stream.push(&Instruction::new(count).words(&[patch.instances]));
        }
    } else if kind == ShaderKind::Hull {
        stream.push(&Instruction::new(Opcode::HsControlPointPhase));
    }

    ports::declare_inputs(program, phase, stream);
    if kind != ShaderKind::Geometry {
        ports::declare_outputs(program, phase, 0, stream);
    }
    if phase.temps != 0 {
        stream.push(&Instruction::new(Opcode::DclTemps).words(&[phase.temps]));
    }
    for (number, &variable) in phase.arrays.iter().enumerate() {
        let words = [number as u32, program.variables[variable].rows, 4];
        stream.push(&Instruction::new(Opcode::DclIndexableTemp).words(&words));
    }
    for run in &phase.indexed {
        let first = &program.elements[ElementId::new(run.start)];
        let mask = Selection::Mask(phase.read[run.start] << first.first_component);
        let register = Operand::new(File::Input, first.register.as_slice(), mask);
        stream.push(
            &Instruction::new(Opcode::DclIndexRange)
                .operand(register)
                .words(&[run.len() as u32]),
        );
    }
    match kind {
        ShaderKind::Geometry => geometry(program, phase, stream),
        ShaderKind::Compute => {
            bindings::declare(program, usage, &[RegisterClass::Shared], stream);
            stream.push(
                &Instruction::new(Opcode::DclThreadGroup).words(&program.attributes.thread_group),
            );
        }
        _ => {}
    }
}

fn geometry(program: &Program, phase: &Phase, stream: &mut Stream) {
    let attributes = &program.attributes;
    let has_streams = program.profile.major >= 5;
    if let Some(instances) = attributes.instances.filter(|_| has_streams) {
        stream.push(&Instruction::new(Opcode::DclGsInstances).words(&[instances]));
    }
    let primitive = match attributes.input_primitive {
        InputPrimitive::Patch => codes::PATCH_PRIMITIVE_BASE + attributes.input_vertices,
        primitive => primitive as u32,
    };
    stream.push(&Instruction::new(Opcode::DclInputPrimitive).controls(primitive));
    for (number, &topology) in attributes
        .topologies
        .iter()
        .enumerate()
        .filter(|(_, found)| **found != Topology::None)
    {
        if has_streams {
            let operand = Operand::new(File::Stream, &[number as u32], Selection::None);
            stream.push(&Instruction::new(Opcode::DclStream).operand(operand));
        }
        stream.push(&Instruction::new(Opcode::DclOutputTopology).controls(topology as u32));
        ports::declare_outputs(program, phase, number as u8, stream);
    }
    stream.push(&Instruction::new(Opcode::DclMaxOut).words(&[attributes.output_vertices]));
}
