//! From allocated VSIR to instructions. The passes have met every rule on operands, so each VSIR instruction becomes
//! one here; what is added is the loading of `a0`, the literals' registers and the declarations.

mod code;
mod declarations;
mod early;
mod flow;
mod limits;
mod literals;
mod mappings;
mod operands;
mod table;

use std::ops::Range;

use hlslc_common::abilities::{Abilities, PRESET_CONSTANT};
use hlslc_common::reflection::{RegisterClass, ResourceFlags};
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::{Function, InstId, Program};

use crate::instruction::Instruction;
use crate::{Level9, Shader, Version};

/// Writes a program that the `d3d9` or `ps1` pipeline has finished, with its constant table.
pub fn write(program: &Program, diagnostics: &mut Diagnostics) -> Result<Shader, Reported> {
    let mut shader = code(program, diagnostics)?;
    shader.comments.push(table::comment(program, diagnostics)?);
    Ok(shader)
}

/// Writes a program that the `level9` pipeline has finished.
pub fn write_level9(program: &Program, diagnostics: &mut Diagnostics) -> Result<Level9, Reported> {
    Ok(Level9 {
        shader: code(program, diagnostics)?,
        mappings: mappings::of(program),
    })
}

/// A rule that the passes should have met.
type Fault = &'static str;

struct Writer<'a> {
    program: &'a Program,
    function: &'a Function,
    abilities: Abilities,
    version: Version,
    code: Vec<Instruction>,
    literals: literals::Literals,
    ports: declarations::Ports,
    /// The address in each component of `a0`.
    addresses: [Option<InstId>; 4],
    /// The current instruction, and those that follow it in its block.
    rest: &'a [InstId],
    /// The counts in the `i` registers that the code defines.
    counts: Vec<(u16, u32)>,
}

fn code(program: &Program, diagnostics: &mut Diagnostics) -> Result<Shader, Reported> {
    let fail = |diagnostics: &mut Diagnostics, fault: Fault| {
        diagnostics.error(
            Span::default(),
            Diag::Internal,
            format!("internal error: in the Direct3D 9 writer: {fault}"),
        )
    };
    let function = &program.functions[program
        .entry
        .ok_or_else(|| fail(diagnostics, "there is no entry point"))?];
    if program.profile.is_early_pixel() {
        return early::code(program, function, diagnostics);
    }
    limits::check_program(program, function, diagnostics)?;
    let mut writer = Writer {
        program,
        function,
        abilities: Abilities::of(program.profile),
        version: Version::of(program.profile),
        code: Vec::with_capacity(function.placed().count() + 8),
        literals: Default::default(),
        ports: Default::default(),
        addresses: [None; 4],
        rest: &[],
        counts: Vec::new(),
    };
    writer
        .region(Function::ENTRY)
        .map_err(|fault| fail(diagnostics, fault))?;
    let mut instructions = writer
        .define_literals()
        .map_err(|fault| fail(diagnostics, fault))?;
    instructions.extend(writer.define_counts());
    writer.declare(&mut instructions);
    instructions.append(&mut writer.code);
    let shader = Shader {
        version: writer.version,
        comments: Vec::new(),
        instructions,
    };
    limits::check_shader(program, &shader, diagnostics).map(|()| shader)
}

/// The registers of `bank` that uniforms have.
fn uniform_registers(program: &Program, bank: RegisterClass) -> impl Iterator<Item = Range<u32>> {
    let resources = program.resources.iter().map(|(_, resource)| resource);
    let used =
        resources.filter(move |it| it.class == bank && !it.flags.contains(ResourceFlags::UNUSED));
    used.filter_map(|it| Some(it.register?..it.register? + it.count))
}

/// The `c` registers that `#pragma def` fills, with their bits, in the order of the source.
fn preset_constants(program: &Program) -> impl Iterator<Item = (u32, [u32; 4])> {
    let presets = program
        .resources
        .iter()
        .filter(|(_, it)| it.name == PRESET_CONSTANT);
    presets.filter_map(|(_, preset)| {
        let words: [_; 4] = preset
            .constants
            .first()?
            .default
            .as_ref()?
            .as_chunks()
            .0
            .try_into()
            .ok()?;
        Some((
            preset.other_registers.first()?.1,
            words.map(u32::from_le_bytes),
        ))
    })
}

/// The `c` registers that the application fills, and that definitions must therefore leave alone.
fn filled_constants(program: &Program) -> impl Iterator<Item = Range<u32>> {
    let presets = preset_constants(program).map(|(number, _)| number..number.saturating_add(1));
    uniform_registers(program, RegisterClass::LegacyFloat).chain(presets)
}
