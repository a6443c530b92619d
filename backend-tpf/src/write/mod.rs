//! Writes an allocated program as a whole container.
//!
//! The writer encodes and does not decide: each instruction of VSIR becomes one of the machine, and
//! each construct takes its shortest form. The code is written first, and [`usage`] records what it
//! touches. The declarations, the signatures' masks and the feature bits all follow from that
//! record.

mod arithmetic;
mod bindings;
mod classes;
mod code;
mod container;
mod debug;
mod features;
mod flow;
mod limits;
mod memory;
mod operands;
mod phase;
mod ports;
mod resources;
mod stage;
mod tables;
mod textures;
mod usage;

use std::ops::Range;

use hlslc_common::{Diag, Diagnostics, Flags, Reported, Span};
use hlslc_dxbc::Statistics;
use hlslc_dxbc::root_signature::RootSignature;
use hlslc_vsir::{Program, Stage};

use self::debug::Mark;
use self::usage::Usage;
use crate::token::Instruction;

/// The chunks that other crates make for a container.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions<'a> {
    /// The data of the Aon9 chunk, for a `level_9` profile.
    pub level9: Option<&'a [u8]>,
    /// The root signature to attach. It must bind all that the shader declares.
    pub root_signature: Option<&'a RootSignature>,
}

/// Tokens, and the counts of what they hold.
#[derive(Default)]
struct Stream {
    tokens: Vec<u32>,
    statistics: Statistics,
    /// Kept only for `/Zi`.
    marks: Vec<Mark>,
}

impl Stream {
    fn push(&mut self, instruction: &Instruction) {
        crate::statistics::count(instruction, &mut self.statistics);
        instruction.encode(&mut self.tokens);
    }

    /// Appends the `range` of `code`, after the declarations so far.
    fn append_code(&mut self, code: &[u32], range: Range<usize>) {
        for mark in &mut self.marks {
            if range.contains(&mark.tokens.start) {
                mark.shift = self.tokens.len() - range.start;
            }
        }
        self.tokens.extend_from_slice(&code[range]);
    }
}

/// Writes `program`, which is in the allocated stage, as a DXBC container.
///
/// What the profile lacks is reported with FXC's code.
pub fn write(
    program: &Program,
    options: &WriteOptions<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>, Reported> {
    if program.stage != Stage::Allocated {
        return Err(diagnostics.error(
            Span::default(),
            Diag::Internal,
            "the DXBC writer takes a program with allocated registers",
        ));
    }
    limits::check_resources(program, diagnostics);
    let mut usage = Usage::new(program);
    let mut stream = Stream::default();
    let phases = code::write_phases(program, &mut usage, &mut stream, diagnostics);
    if program.linkage.is_some() {
        usage.add_instances(program);
    }
    limits::check_code(program, &usage, &phases, diagnostics);
    ports::check(program, &usage, diagnostics);
    if let Some(signature) = options.root_signature {
        bindings::check_against(signature, program, &usage, diagnostics);
    }
    diagnostics.check()?;

    usage.features |= features::of_interface(program, &usage);
    let code = std::mem::take(&mut stream.tokens);
    stage::assemble(program, &usage, &phases, &code, &mut stream);
    let pdb = (program.flags.contains(Flags::DEBUG))
        .then(|| debug::describe(program, &phases, &stream.marks, stream.tokens.len()).to_bytes());
    Ok(container::write(
        program,
        options,
        &usage,
        &stream,
        pdb.as_deref(),
    ))
}
