//! Counts instructions for the STAT chunk, as FXC counts them.

use hlslc_common::signature::{Interpolation, SystemValue};
use hlslc_dxbc::Statistics;

use crate::token::{Category, File, Instruction, Opcode, codes};

/// Adds one instruction or declaration to `statistics`.
pub(crate) fn count(instruction: &Instruction, statistics: &mut Statistics) {
    let touches = |file| {
        instruction
            .operands
            .iter()
            .any(|operand| operand.file == file)
    };
    let counter = match instruction.opcode.info().category {
        // FXC counts messages, but not this.
        _ if instruction.opcode == Opcode::Abort => return,
        Category::Marker if instruction.is_message() => None,
        Category::Port | Category::Declaration | Category::Marker => {
            return declare(instruction, statistics);
        }
        Category::Float => Some(&mut statistics.float_instructions),
        Category::Rounding => {
            statistics.conversions += 1;
            Some(&mut statistics.float_instructions)
        }
        Category::Int => Some(&mut statistics.int_instructions),
        Category::Uint => Some(&mut statistics.uint_instructions),
        Category::Conversion => Some(&mut statistics.conversions),
        Category::Move if touches(File::IndexableTemp) => Some(&mut statistics.array_instructions),
        Category::Move if statistics.max_output_vertices != 0 && touches(File::Output) => None,
        Category::Move if instruction.operands[1].negate || instruction.operands[1].absolute => {
            Some(&mut statistics.float_instructions)
        }
        Category::Move => Some(&mut statistics.moves),
        Category::Select => Some(&mut statistics.conditional_moves),
        Category::Static => Some(&mut statistics.static_flow),
        Category::Dynamic if touches(File::ConstantBuffer) => Some(&mut statistics.static_flow),
        Category::Dynamic => Some(&mut statistics.dynamic_flow),
        Category::Cut => Some(&mut statistics.cuts),
        Category::Emit => Some(&mut statistics.emits),
        Category::Sample => Some(&mut statistics.samples),
        Category::Load | Category::Store if touches(File::Shared) => None,
        Category::Load => Some(&mut statistics.loads),
        Category::Comparison => Some(&mut statistics.comparison_samples),
        Category::Bias => Some(&mut statistics.bias_samples),
        Category::Gradient => Some(&mut statistics.gradient_samples),
        Category::Gather => Some(&mut statistics.gathers),
        Category::Lod => Some(&mut statistics.lod_queries),
        Category::Store => Some(&mut statistics.stores),
        Category::Atomic => Some(&mut statistics.atomics),
        Category::Barrier => Some(&mut statistics.barriers),
        Category::Other => None,
    };
    if let Some(counter) = counter {
        *counter += 1;
    }
    statistics.instructions += 1;
}

fn declare(instruction: &Instruction, statistics: &mut Statistics) {
    let controls = instruction.controls;
    let words = &instruction.words;
    if instruction.opcode.info().category == Category::Port {
        statistics.declarations += 1;
    }
    match instruction.opcode {
        Opcode::CustomData if controls == codes::CUSTOM_IMMEDIATE_BUFFER => {
            statistics.definitions += words.len() as u32 / 4;
        }
        Opcode::DclTemps => statistics.temps = statistics.temps.max(words[0]),
        Opcode::DclIndexableTemp => statistics.temp_array_rows += words[1],
        Opcode::DclInputPrimitive => statistics.input_primitive = controls,
        Opcode::DclOutputTopology => statistics.output_topology = controls,
        Opcode::DclMaxOut => statistics.max_output_vertices = words[0],
        Opcode::DclGsInstances => statistics.geometry_instances = words[0],
        Opcode::DclInputControlPointCount => statistics.control_points = controls,
        // A hull shader declares its input first.
        Opcode::DclOutputControlPointCount => {
            statistics.input_primitive = codes::PATCH_PRIMITIVE_BASE + statistics.control_points;
            statistics.control_points = controls;
        }
        Opcode::DclTessellatorDomain => statistics.domain = controls,
        Opcode::DclTessellatorPartitioning => statistics.partitioning = controls,
        Opcode::DclTessellatorOutputPrimitive => statistics.tessellator_output = controls,
        Opcode::DclInputPs | Opcode::DclInputPsSiv | Opcode::DclInputPsSgv => {
            let at_sample = controls >= Interpolation::LinearSample as u32;
            if at_sample || words[..] == [SystemValue::SampleIndex as u32] {
                statistics.sample_frequency = 1;
            }
        }
        _ => {}
    }
}
