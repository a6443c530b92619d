//! The size of a job's output, read from the binary so that it is the figure that a listing gives.

use hlslc_backend_d3dbc::Shader;
use hlslc_backend_dxil::parts;
use hlslc_backend_fx::{Effect, fx2, fx4};
use hlslc_dxbc::{Container, Statistics, Tag};
use spirv::Op;

/// The words of a SPIR-V module's header.
const SPIRV_HEADER: usize = 5;

#[derive(Clone, Copy)]
struct Code {
    instructions: u32,
    /// None in DXIL and SPIR-V, which have no registers.
    registers: Option<u32>,
}

/// Tells the profiler, if there is one, that the current job has made `binary`.
pub fn record_size(binary: &[u8]) {
    let span = tracing::info_span!("measure-size");
    if span.is_disabled() {
        return;
    }
    let code = span.in_scope(|| code_of_effect(binary).or_else(|| code_of_shader(binary)));
    tracing::info!(
        name: "output",
        instructions = code.map(|code| code.instructions),
        registers = code.and_then(|code| code.registers),
        bytes = binary.len(),
    );
}

/// An effect has the sums of its shaders.
fn code_of_effect(binary: &[u8]) -> Option<Code> {
    if !Effect::is_effect(binary) {
        return None;
    }
    let (Effect::Direct3d9(fx2::Effect { shaders, .. })
    | Effect::Direct3d10(fx4::Effect { shaders, .. })) = Effect::read(binary).ok()?;
    let codes: Vec<Code> = shaders.iter().filter_map(|it| code_of_shader(it)).collect();
    Some(Code {
        instructions: codes.iter().map(|code| code.instructions).sum(),
        registers: codes.iter().map(|code| code.registers).sum(),
    })
}

/// None for what holds no code, such as a root signature or text, and for DXBC without statistics.
fn code_of_shader(binary: &[u8]) -> Option<Code> {
    if Container::is_container(binary) {
        let container = Container::parse_unchecked(binary).ok()?;
        // In DXIL the part for statistics holds reflection instead.
        if let Some(program) = container.find(parts::DXIL) {
            let (module, _) = parts::read_program(program).ok()?;
            let bodies = module
                .functions
                .iter()
                .filter_map(|(_, it)| it.body.as_ref());
            return Some(Code {
                instructions: bodies.map(|body| body.insts.len() as u32).sum(),
                registers: None,
            });
        }
        let statistics = Statistics::read(container.find(Tag::STAT)?).ok()?;
        Some(Code {
            instructions: statistics.instructions,
            registers: Some(statistics.temps),
        })
    } else if binary.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes()) {
        Some(Code {
            instructions: spirv_instructions(binary),
            registers: None,
        })
    } else {
        let shader = Shader::decode(binary).ok()?;
        let (texture, arithmetic) = shader.slots();
        Some(Code {
            instructions: texture + arithmetic,
            registers: Some(shader.temporaries()),
        })
    }
}

/// The instructions in the module's functions, without those that only declare or mark something.
fn spirv_instructions(module: &[u8]) -> u32 {
    let (words, _) = module.as_chunks::<4>();
    let mut position = SPIRV_HEADER;
    let mut is_in_function = false;
    let mut count = 0;
    while let Some(&word) = words.get(position) {
        let word = u32::from_le_bytes(word);
        match Op::from_u32(word & 0xffff) {
            Some(Op::Function) => is_in_function = true,
            Some(Op::FunctionEnd | Op::FunctionParameter | Op::Variable | Op::Label) => {}
            Some(Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge) => {}
            _ => count += u32::from(is_in_function),
        }
        position += (word as usize >> 16).max(1);
    }
    count
}
