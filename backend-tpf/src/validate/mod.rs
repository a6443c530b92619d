//! Checks a container against the Direct3D 11.3 functional specification, whose sections the rules
//! cite.
//!
//! A disassembler lists much that Direct3D refuses or misruns. The validator finds that:
//!
//! | Module | Checks |
//! |---|---|
//! | [`declarations`], [`bindings`], [`ports`] | The declarations, and the limits |
//! | [`table`], [`instructions`] | The stages and operands of each instruction |
//! | [`registers`] | That each register in use is declared, and fits its declaration |
//! | [`structure`] | Phases, subroutines and control flow |
//! | [`temporaries`] | That a read finds a write of its precision |
//!
//! It shares only the decoder and [`crate::limits`] with the writer, and takes any bytes. The
//! specification ends at shader model 5.0; for the ranges of 5.1 the rules follow FXC's output.

mod bindings;
mod declarations;
mod instructions;
mod ports;
mod registers;
mod rule;
mod structure;
mod table;
mod temporaries;
#[cfg(test)]
mod tests;

use hlslc_common::Profile;
use hlslc_dxbc::{Container, Damage, Features, Tag};

use self::declarations::{Globals, Locals};
pub use self::rule::{Rule, Violation};
use self::structure::Layout;
use crate::token::{Instruction, Message};

type Checked<T = ()> = Result<T, Rule>;

/// Fails with `rule` unless `holds`.
fn require(holds: bool, rule: Rule) -> Checked {
    if holds { Ok(()) } else { Err(rule) }
}

/// The violations so far.
#[derive(Default)]
struct Findings(Vec<Violation>);

impl Findings {
    fn note(&mut self, instruction: &Instruction, checked: Checked) {
        if let Err(rule) = checked {
            self.0.push(Violation {
                offset: instruction.offset,
                opcode: instruction.opcode.info().name,
                rule,
            });
        }
    }
}

/// What an instruction is checked against.
#[derive(Clone, Copy)]
struct Scope<'a> {
    profile: Profile,
    globals: &'a Globals,
    locals: &'a Locals,
}

/// The rules that the shader in the container `bytes` breaks, in the order of its code, and one at
/// most for each check of an instruction. It is valid if there are none.
pub fn validate(bytes: &[u8]) -> Result<Vec<Violation>, Damage> {
    let container = Container::parse(bytes)?;
    let mut code = crate::decode_container(&container)?;
    for instruction in code
        .instructions
        .iter_mut()
        .filter(|instruction| instruction.is_message())
    {
        instruction.operands = Message::decode(instruction)?.arguments.into();
    }
    let Some(last) = code.instructions.last() else {
        return Err(Damage::new(0, "the program is empty"));
    };
    let features = container.read_or_default(Tag::SFI0, Features::read)?;
    let signatures = ports::Signatures::read(&container, code.profile.kind)?;
    let profile = code.profile;

    let mut findings = Findings::default();
    let layout = Layout::new(profile, &code.instructions, &mut findings);
    let mut globals = Globals::new(profile, features);
    let mut phases = Vec::new();
    for &phase in &layout.phases {
        let mut locals = Locals::new(phase);
        for declaration in phase.iter().filter(|instruction| !instruction.runs()) {
            findings.note(
                declaration,
                instructions::check_profile(profile, declaration),
            );
            findings.note(
                declaration,
                globals.declare(declaration, &mut locals, &signatures),
            );
        }
        phases.push(locals);
    }
    findings.note(last, globals.check_whole(&phases, &layout));

    for (&phase, locals) in layout.phases.iter().zip(&phases) {
        let scope = Scope {
            profile,
            globals: &globals,
            locals,
        };
        let subroutines = layout.called_from(phase, &globals, &mut findings);
        for routine in std::iter::once(phase).chain(subroutines) {
            check_routine(scope, routine, &mut findings);
        }
    }
    let mut violations = findings.0;
    violations.sort_by_key(|violation| violation.offset);
    violations.dedup();
    Ok(violations)
}

/// Checks the code of a phase or a subroutine.
fn check_routine(scope: Scope<'_>, routine: &[Instruction], findings: &mut Findings) {
    let before = findings.0.len();
    structure::check_flow(routine, findings);
    for instruction in routine.iter().filter(|instruction| instruction.runs()) {
        findings.note(instruction, scope.check_instruction(instruction));
    }
    // The analysis relies on sound control flow and on declared registers.
    if findings.0.len() == before {
        temporaries::check(scope, routine, findings);
    }
}
