//! From text to instructions: the language of `asm { }` blocks, `D3DAssemble` and listings.
//!
//! The assembler refuses what a version cannot spell: an instruction, register or modifier that it
//! does not have. Whether the instructions make a legal shader is for [`Shader::validate`]. That
//! is where Microsoft's assembler draws the line when it is told to skip validation.
//!
//! The text has been through the preprocessor, so blanks may stand between any two tokens. The
//! grammar does not nest, and takes time in proportion to the text.

mod mnemonic;
mod operands;
mod scanner;

use hlslc_common::Diag;

use self::mnemonic::Mnemonic;
use self::scanner::Scanner;
use crate::instruction::{Instruction, Swizzle};
use crate::opcode::{Form, Opcode};
use crate::validate::registers::{ALL_COMPONENTS, Model, W};
use crate::{Shader, Version};

/// Why assembly was refused, or a warning on it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct AssemblyError {
    /// From 1.
    pub line: u32,
    pub kind: Diag,
    pub message: String,
}

type Result<T> = std::result::Result<T, AssemblyError>;

/// Assembles a shader, without validating it. Letter case does not matter, and a line may hold
/// several instructions.
pub fn assemble(text: &str) -> Result<Shader> {
    let text = text.to_ascii_lowercase();
    let mut scanner = Scanner::new(&text);
    let version = version(&mut scanner)?;
    let mut parser = Parser { scanner, version };
    let mut instructions = Vec::new();
    while !parser.scanner.at_end() {
        instructions.push(parser.instruction()?);
    }
    Ok(Shader {
        version,
        comments: Vec::new(),
        debug: None,
        instructions,
    })
}

/// The only warning on assembly: that its version, 1.0, is taken for 1.1.
pub fn assembly_warning(text: &str) -> Option<AssemblyError> {
    let mut scanner = Scanner::new(text);
    let name = version_name(&mut scanner).to_ascii_lowercase();
    let stage = name.strip_suffix("_1_0")?;
    let message = format!("{name} is obsolete, and is assembled as {stage}_1_1");
    Some(scanner.error(Diag::ObsoleteAssemblyVersion, message))
}

/// Reads `vs_1_1`, or the older `vs.1.1`, and gives the first spelling.
fn version_name(scanner: &mut Scanner<'_>) -> String {
    let mut name = scanner.word().to_owned();
    while scanner.eat(".") {
        name.push('_');
        name.push_str(scanner.word());
    }
    name
}

fn version(scanner: &mut Scanner<'_>) -> Result<Version> {
    let name = version_name(scanner);
    let (stage, number) = name.split_once('_').unwrap_or_default();
    let is_pixel = stage == "ps";
    let numbers = match number {
        _ if stage != "vs" && !is_pixel => None,
        "1_0" | "1_1" => Some((1, 1)),
        "1_2" if is_pixel => Some((1, 2)),
        "1_3" if is_pixel => Some((1, 3)),
        "1_4" if is_pixel => Some((1, 4)),
        "2_0" => Some((2, 0)),
        "2_x" => Some((2, 1)),
        "2_sw" => Some((2, Version::SOFTWARE)),
        "3_0" => Some((3, 0)),
        "3_sw" => Some((3, Version::SOFTWARE)),
        _ => None,
    };
    let Some((major, minor)) = numbers else {
        let message = format!("'{name}' is not a shader version");
        return Err(scanner.error(Diag::UnknownAssemblyVersion, message));
    };
    Ok(Version {
        is_pixel,
        major,
        minor,
    })
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    version: Version,
}

impl Parser<'_> {
    fn model(&self) -> Model {
        Model::of(self.version)
    }

    fn syntax_error(&self, message: impl Into<String>) -> AssemblyError {
        self.scanner.error(Diag::AssemblySyntax, message)
    }

    /// An error that says that the version has no `what`.
    fn lacks(&self, what: &str) -> AssemblyError {
        self.syntax_error(format!("{} has no {what}", self.version))
    }

    fn instruction(&mut self) -> Result<Instruction> {
        let mut instruction = Instruction::new(Opcode::Nop, None, &[]);
        instruction.position = self.scanner.line();
        instruction.coissue = self.scanner.eat("+");
        if instruction.coissue && !self.model().is_pixel_1() {
            return Err(self.lacks("co-issue"));
        }
        if self.scanner.eat("(") {
            if !Opcode::SetP.exists_in(self.version) {
                return Err(self.lacks("predicates"));
            }
            instruction.predicate = Some(self.predicate()?);
            self.scanner.expect(")")?;
        }

        let mnemonic = self.mnemonic()?;
        let opcode = mnemonic.opcode;
        instruction.opcode = opcode;
        instruction.control = mnemonic.control;
        if opcode == Opcode::Dcl {
            instruction.literal[0] = mnemonic.usage_token();
        }
        if opcode.has_destination() {
            instruction.destination = Some(self.destination(&mnemonic)?);
        }
        for index in 0..opcode.sources(self.version) {
            if index > 0 || opcode.has_destination() {
                self.scanner.expect(",")?;
            }
            instruction.sources.push(self.source()?);
        }
        if let Form::Definition(words) = opcode.row().form {
            for word in &mut instruction.literal[..words] {
                self.scanner.expect(",")?;
                *word = self.literal(opcode)?;
            }
        }
        self.expand_shorthands(&mut instruction)?;
        Ok(instruction)
    }

    fn mnemonic(&mut self) -> Result<Mnemonic> {
        let word = self.scanner.word();
        let Some(mnemonic) = Mnemonic::parse(word, self.version) else {
            return Err(self.syntax_error(format!("'{word}' is not an instruction")));
        };
        if !mnemonic.opcode.exists_in(self.version) {
            let message = format!("{} has no instruction '{word}'", self.version);
            return Err(self.scanner.error(Diag::InstructionNotInVersion, message));
        }
        if !mnemonic.has_suffixes_of(self.version) {
            return Err(self.lacks(&format!("instruction '{word}'")));
        }
        Ok(mnemonic)
    }

    /// Rewrites what the text may say but the tokens may not.
    fn expand_shorthands(&self, instruction: &mut Instruction) -> Result<()> {
        use Opcode::*;
        match instruction.opcode {
            // Only `ps_1_x` has a `sub` of its own.
            Sub if !self.model().is_pixel_1() => {
                let subtrahend = &mut instruction.sources[1];
                let Some(negated) = subtrahend.modifier.negated() else {
                    return Err(self.syntax_error("'sub' cannot negate this source"));
                };
                subtrahend.modifier = negated;
                instruction.opcode = Add;
            }
            // In `vs_1_1`, a scalar instruction with no swizzle reads `w`.
            Rcp | Rsq | Exp | Log | ExpP | LogP if self.model() == Model::Vertex1 => {
                let source = &mut instruction.sources[0];
                if source.swizzle == Swizzle::IDENTITY {
                    source.swizzle = Swizzle::replicate(W);
                }
            }
            _ => {}
        }
        // In `vs_1_1`, a matrix instruction with no mask writes a component for each row.
        if let Some((_, rows)) = instruction.opcode.matrix()
            && let Some(destination) = &mut instruction.destination
            && destination.mask == ALL_COMPONENTS
            && self.model() == Model::Vertex1
        {
            destination.mask = (1 << rows) - 1;
        }
        Ok(())
    }

    /// One value of `def`, `defi` or `defb`, as its bits.
    fn literal(&mut self, opcode: Opcode) -> Result<u32> {
        let is_negative = self.scanner.eat("-");
        self.scanner.eat("+");
        let text = self.scanner.number();
        let bits = match opcode {
            Opcode::DefB => text.parse::<bool>().ok().map(u32::from),
            Opcode::DefI if is_negative => integer(text).map(u32::wrapping_neg),
            Opcode::DefI => integer(text),
            _ if is_negative => float(text).map(|value| (-value).to_bits()),
            _ => float(text).map(f32::to_bits),
        };
        bits.ok_or_else(|| {
            self.syntax_error(format!("'{text}' is not a value for {}", opcode.row().name))
        })
    }
}

fn integer(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn float(text: &str) -> Option<f32> {
    match text {
        "1.#inf" => Some(f32::INFINITY),
        "1.#qnan" | "1.#ind" => Some(f32::NAN),
        _ if text.starts_with("0x") => integer(text).map(|value| value as f32),
        _ => text.trim_end_matches('f').parse().ok(),
    }
}
