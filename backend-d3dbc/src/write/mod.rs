//! From allocated VSIR to instructions.
//!
//! The passes have met every rule on operands, so each VSIR instruction becomes one here. The
//! writer adds what VSIR leaves implicit in an operand: the declarations, the `def`s that hold
//! literals (`literals.rs`), and the loads of `a0` (`address.rs`). Last it checks the limits of the
//! profile, which only the finished code can be measured against.

mod address;
mod code;
mod debug;
mod declarations;
mod flow;
mod limits;
mod literals;
mod mappings;
mod operands;
mod ps1;
mod table;

use std::ops::Range;

use hlslc_common::abilities::{Abilities, PRESET_CONSTANT};
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags};
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::{Function, InstId, Program};

use self::debug::Origins;
use crate::instruction::Instruction;
use crate::{Level9, Shader, Version};

/// Writes a program that the `d3d9` or `ps1` pipeline has finished, with its constant table.
pub fn write(program: &Program, diagnostics: &mut Diagnostics) -> Result<Shader, Reported> {
    let mut shader = write_code(program, diagnostics)?;
    shader.comments.push(table::comment(program, diagnostics)?);
    Ok(shader)
}

/// Writes a program that the `level9` pipeline has finished.
pub fn write_level9(program: &Program, diagnostics: &mut Diagnostics) -> Result<Level9, Reported> {
    Ok(Level9 {
        shader: write_code(program, diagnostics)?,
        mappings: mappings::of(program),
    })
}

/// A rule that the passes should have met.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("there is no entry point")]
    NoEntry,
    #[error("no instruction does this '{0}'")]
    NoInstruction(&'static str),
    #[error("control flow is left that has no instruction")]
    ControlFlow,
    #[error("an operand is in no register that it can be in")]
    NoRegister,
    #[error("an operand needs a swizzle that it cannot have")]
    NoSwizzle,
    #[error("an operand needs a modifier that it cannot have")]
    NoModifier,
    #[error("the literals of an instruction do not fit one register")]
    TooManyLiterals,
}

impl Fault {
    fn report(self, diagnostics: &mut Diagnostics) -> Reported {
        let message = format!("internal error: in the Direct3D 9 writer: {self}");
        diagnostics.error(Span::default(), Diag::Internal, message)
    }
}

fn write_code(program: &Program, diagnostics: &mut Diagnostics) -> Result<Shader, Reported> {
    let entry = program
        .entry
        .ok_or_else(|| Fault::NoEntry.report(diagnostics))?;
    let function = &program.functions[entry];
    let mut origins = Origins::new(program);
    let instructions = if program.profile.is_early_pixel() {
        ps1::instructions(program, function, &mut origins)
    } else {
        limits::check_temporaries(program, function, diagnostics)?;
        Writer::new(program, function, &mut origins).instructions()
    };
    let instructions = instructions.map_err(|fault| fault.report(diagnostics))?;
    let table = || Box::new(origins.table(program, function, instructions.len()));
    let shader = Shader {
        version: Version::of(program.profile),
        comments: Vec::new(),
        debug: origins.is_wanted().then(table),
        instructions,
    };
    limits::check_shader(program, &shader, diagnostics)?;
    Ok(shader)
}

/// The writer for every profile but `ps_1_x`.
struct Writer<'a> {
    program: &'a Program,
    function: &'a Function,
    abilities: Abilities,
    version: Version,
    code: Vec<Instruction>,
    literals: literals::Literals,
    declared: declarations::Declared,
    /// The address in each component of `a0`.
    addresses: [Option<InstId>; 4],
    /// The current instruction, and those that follow it in its block.
    rest_of_block: &'a [InstId],
    counts: Vec<flow::FixedCount>,
    origins: &'a mut Origins,
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program, function: &'a Function, origins: &'a mut Origins) -> Self {
        /// Room for control flow and loads of `a0`.
        const SPARE: usize = 8;
        Self {
            program,
            function,
            abilities: Abilities::of(program.profile),
            version: Version::of(program.profile),
            code: Vec::with_capacity(function.placed().count() + SPARE),
            literals: literals::Literals::default(),
            declared: declarations::Declared::default(),
            addresses: [None; 4],
            rest_of_block: &[],
            counts: Vec::new(),
            origins,
        }
    }

    /// The code is written first, since it decides what has to be defined and declared before it.
    fn instructions(mut self) -> Result<Vec<Instruction>, Fault> {
        self.region(Function::ENTRY)?;
        let mut instructions = self.define_literals()?;
        instructions.extend(self.counts.iter().map(flow::FixedCount::definition));
        self.declare(&mut instructions);
        self.origins.prologue = instructions.len();
        instructions.append(&mut self.code);
        Ok(instructions)
    }
}

/// The registers of `class` that uniforms have.
fn uniform_registers(program: &Program, class: RegisterClass) -> impl Iterator<Item = Range<u32>> {
    program.resources.iter().filter_map(move |(_, resource)| {
        let is_used = resource.class == class && !resource.flags.contains(ResourceFlags::UNUSED);
        let first = resource.register.filter(|_| is_used)?;
        Some(first..first + resource.count)
    })
}

/// A `c` register whose numbers `#pragma def` promises.
struct Preset {
    register: u32,
    words: [u32; 4],
}

impl Preset {
    fn of(resource: &Resource) -> Option<Self> {
        if resource.name != PRESET_CONSTANT {
            return None;
        }
        let &(_, register) = resource.other_registers.first()?;
        let bytes = resource.constants.first()?.default.as_ref()?;
        let words: [[u8; 4]; 4] = bytes.as_chunks().0.try_into().ok()?;
        Some(Self {
            register,
            words: words.map(u32::from_le_bytes),
        })
    }

    /// In the order of the source.
    fn all(program: &Program) -> impl Iterator<Item = Self> {
        program
            .resources
            .iter()
            .filter_map(|(_, resource)| Self::of(resource))
    }
}

/// The `c` registers that the application fills, and that definitions must therefore leave alone.
fn filled_constants(program: &Program) -> impl Iterator<Item = Range<u32>> {
    let presets = Preset::all(program).map(|it| it.register..it.register.saturating_add(1));
    uniform_registers(program, RegisterClass::LegacyFloat).chain(presets)
}
