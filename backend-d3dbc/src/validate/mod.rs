//! Whether a shader obeys the rules of its version, which Direct3D 9 checks before it creates one.
//!
//! The rules are those that Microsoft's assembler enforces. One sweep checks each instruction by
//! itself ([`operands`]), and against what came before it: [`declarations`], [`flow`] control,
//! the [`values`] that registers hold, and the fixed order of [`ps_1_x`](early). The first fault
//! ends the check of an instruction, so each part may rely on the parts that ran before it. The
//! sweep goes on after a faulty instruction that only computes, and takes its result for written.
//! Any other fault would make more in the code that follows, so it ends the sweep.

mod declarations;
mod early;
mod flow;
mod operands;
pub(crate) mod registers;
mod values;

use hlslc_common::Diag;

use self::declarations::Declarations;
use self::early::EarlyPixel;
use self::flow::Flow;
use self::registers::Model;
use self::values::Values;
use crate::instruction::{Instruction, Register, register_name};
use crate::opcode::Form;
use crate::{AssemblyError, Shader, Version};

const MOST_ERRORS: usize = 100;

/// The rule that an instruction breaks, as a sentence.
struct Broken(String);

type Verdict = Result<(), Broken>;

/// Ends the check with a message unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::validate::Broken(format!($($message)+)));
        }
    };
}
use require;

/// A register as the text spells it, without its index.
fn name(register: Register, version: Version) -> String {
    match register_name(register.file, register.number, version) {
        (prefix, true) => format!("{prefix}{}", register.number),
        (name, false) => name.to_owned(),
    }
}

impl Shader {
    /// Checks what [`assemble`](crate::assemble) gave. A fault of the whole shader, such as a
    /// missing output, is looked for only if there is no other, and has the line of the last
    /// instruction.
    pub fn validate(&self) -> Result<(), Vec<AssemblyError>> {
        let error = |line, kind, Broken(message)| AssemblyError {
            line,
            kind,
            message,
        };
        let mut validator = Validator::new(self.version);
        let mut errors = Vec::new();
        let mut line = 1;
        for instruction in &self.instructions {
            line = instruction.position;
            if let Err(broken) = validator.check(instruction) {
                errors.push(error(line, Diag::AssemblyRule, broken));
                if errors.len() == MOST_ERRORS || !validator.recover(instruction) {
                    break;
                }
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let verdict = validator.finish(self);
        verdict.map_err(|broken| vec![error(line, Diag::IncompleteAssembly, broken)])
    }
}

struct Validator {
    version: Version,
    declarations: Declarations,
    flow: Flow,
    values: Values,
    early: Option<EarlyPixel>,
    has_seen_code: bool,
}

impl Validator {
    fn new(version: Version) -> Self {
        Self {
            version,
            declarations: Declarations::new(version),
            flow: Flow::new(version),
            values: Values::new(version),
            early: Model::of(version)
                .is_pixel_1()
                .then(|| EarlyPixel::new(version)),
            has_seen_code: false,
        }
    }

    fn check(&mut self, instruction: &Instruction) -> Verdict {
        let form = instruction.opcode.row().form;
        if matches!(form, Form::Declaration | Form::Definition(_)) {
            require!(
                !self.has_seen_code,
                "declarations and definitions must come before the code"
            );
            return self.declarations.add(instruction);
        }
        self.has_seen_code = true;
        if let Some(early) = &mut self.early {
            return early.check(instruction);
        }
        operands::check(instruction, self.version)?;
        self.flow.check(instruction)?;
        self.values.check(instruction, &self.declarations)
    }

    /// Takes the result of a faulty instruction for written. Says whether the sweep can go on.
    fn recover(&mut self, instruction: &Instruction) -> bool {
        let Some(target) = instruction.destination else {
            return false;
        };
        match (instruction.opcode.row().form, &mut self.early) {
            (Form::Arithmetic, Some(early)) => early.assume_written(target),
            (Form::Arithmetic | Form::Texture, None) => self.values.assume_written(target),
            _ => return false,
        }
        true
    }

    fn finish(self, shader: &Shader) -> Verdict {
        if let Some(early) = self.early {
            return early.finish();
        }
        self.flow.finish()?;
        self.values.finish()?;
        check_slots(shader, self.version)
    }
}

fn check_slots(shader: &Shader, version: Version) -> Verdict {
    let (texture, arithmetic) = shader.slots();
    let most = match (Model::of(version), version.minor) {
        (_, Version::SOFTWARE) => return Ok(()),
        (Model::Pixel2, 0) => {
            require!(
                texture <= 32 && arithmetic <= 64,
                "the code takes {texture} texture and {arithmetic} arithmetic slots, \
                 but ps_2_0 has 32 and 64"
            );
            return Ok(());
        }
        (Model::Vertex1, _) => 128,
        (Model::Vertex2, _) => 256,
        (Model::Pixel2, _) => 512,
        _ => 32768,
    };
    let total = texture + arithmetic;
    require!(
        total <= most,
        "the code takes {total} slots, but {version} has {most}"
    );
    Ok(())
}
