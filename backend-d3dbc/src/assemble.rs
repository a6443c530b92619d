//! From text to instructions: the language of `asm { }` blocks and of listings.

use hlslc_common::abilities::USAGES;
use hlslc_common::{Diag, Profile, ShaderKind};

use crate::instruction::{
    Destination, File, Index, Instruction, Modifier, REGISTERS_IN_FILE, Register, Source, Swizzle,
    TEXTURE_KINDS, register_name,
};
use crate::opcode::{BIAS, Comparison, Form, Opcode, PROJECT};
use crate::{Shader, Version};

/// Why assembly was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct AssemblyError {
    /// From 1.
    pub line: u32,
    pub code: Diag,
    pub message: String,
}

/// Assembles a shader. Line ends only end comments (`//` and `;`): one line may hold several instructions.
pub fn assemble(text: &str) -> Result<Shader, AssemblyError> {
    let text = text.to_ascii_lowercase();
    let mut parser = Parser {
        rest: &text,
        line: 1,
        version: Version {
            is_pixel: false,
            major: 1,
            minor: 1,
        },
    };
    parser.version = parser.version()?;
    let mut instructions = Vec::new();
    while !parser.at_end() {
        instructions.push(parser.instruction()?);
    }
    Ok(Shader {
        version: parser.version,
        comments: Vec::new(),
        instructions,
    })
}

struct Parser<'a> {
    rest: &'a str,
    line: u32,
    version: Version,
}

impl<'a> Parser<'a> {
    fn error(&self, code: Diag, message: impl Into<String>) -> AssemblyError {
        AssemblyError {
            line: self.line,
            code,
            message: message.into(),
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b';', ..] | [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => self.rest[2..]
                    .find("*/")
                    .map_or(self.rest.len(), |end| end + 4),
                [blank, ..] if blank.is_ascii_whitespace() => 1,
                _ => return,
            };
            self.line += self.rest[..length].matches('\n').count() as u32;
            self.rest = &self.rest[length..];
        }
    }

    fn at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
    }

    fn eat(&mut self, text: &str) -> bool {
        self.skip_blanks();
        self.rest
            .strip_prefix(text)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn expect(&mut self, text: &str) -> Result<(), AssemblyError> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.error(Diag::AssemblySyntax, format!("expected '{text}'")))
        }
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.skip_blanks();
        let (taken, rest) = self
            .rest
            .split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn word(&mut self) -> &'a str {
        self.take(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    fn version(&mut self) -> Result<Version, AssemblyError> {
        let name = self.take(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
        let profile = Profile::parse(&name.replace("_x", "_a").replace(".x", ".a"))
            .filter(|it| it.is_d3d9() && matches!(it.kind, ShaderKind::Vertex | ShaderKind::Pixel));
        profile.map(Version::of).ok_or_else(|| {
            self.error(
                Diag::UnknownAssemblyVersion,
                format!("'{name}' is no shader version"),
            )
        })
    }

    fn instruction(&mut self) -> Result<Instruction, AssemblyError> {
        let (position, coissue) = (self.line, self.eat("+"));
        let mut predicate = None;
        if self.eat("(") {
            predicate = Some(self.source()?);
            self.expect(")")?;
        }
        let word = self.word();
        let unknown = self.error(Diag::AssemblySyntax, format!("'{word}' is no instruction"));
        let (mut instruction, modifiers) = mnemonic(word, self.version).ok_or(unknown)?;
        (
            instruction.position,
            instruction.coissue,
            instruction.predicate,
        ) = (position, coissue, predicate);
        if instruction.opcode.has_destination() {
            let (register, "") = self.register()? else {
                return Err(self.error(
                    Diag::AssemblySyntax,
                    "a destination takes no source modifier",
                ));
            };
            let mask = self
                .components()?
                .iter()
                .fold(0, |mask, component| mask | 1 << component);
            instruction.destination = Some(Destination {
                register,
                mask: if mask == 0 { 15 } else { mask },
                ..modifiers
            });
        }
        if instruction.opcode == Opcode::Break && self.names_predicate() {
            instruction.opcode = Opcode::BreakP;
        }
        let opcode = instruction.opcode;
        if !opcode.exists_in(self.version) {
            return Err(self.error(
                Diag::InstructionNotInVersion,
                format!("{} has no instruction '{word}'", self.version),
            ));
        }
        for index in 0..opcode.sources(self.version) {
            if index > 0 || opcode.has_destination() {
                self.expect(",")?;
            }
            instruction.sources.push(self.source()?);
        }
        if let Form::Definition(words) = opcode.row().form {
            for word in &mut instruction.literal[..words] {
                self.expect(",")?;
                *word = self.literal(opcode)?;
            }
        }
        // Only `ps_1_x` has a `sub` of its own.
        if opcode == Opcode::Sub
            && !(self.version.is_pixel && self.version.major == 1)
            && let Some(negated) = instruction.sources[1].modifier.negated()
        {
            (instruction.opcode, instruction.sources[1].modifier) = (Opcode::Add, negated);
        }
        Ok(instruction)
    }

    fn names_predicate(&mut self) -> bool {
        self.skip_blanks();
        self.rest.starts_with("p0") || self.rest.starts_with('!')
    }

    fn literal(&mut self, opcode: Opcode) -> Result<u32, AssemblyError> {
        let negative = self.eat("-");
        self.eat("+");
        let mut text = self
            .take(|c| c.is_ascii_alphanumeric() || c == '.' || c == '#')
            .to_owned();
        if text.ends_with('e') && opcode == Opcode::Def {
            text.push(if self.eat("-") { '-' } else { '+' });
            self.eat("+");
            text.push_str(self.word());
        }
        let value = match (opcode, text.as_str()) {
            (Opcode::DefB, text) => text.parse::<bool>().ok().map(u32::from),
            (Opcode::DefI, text) => text
                .parse::<u32>()
                .ok()
                .map(|it| if negative { it.wrapping_neg() } else { it }),
            (_, text) => {
                let magnitude = match text {
                    "1.#inf" => Some(f32::INFINITY),
                    "1.#qnan" | "1.#ind" => Some(f32::NAN),
                    _ => text.trim_end_matches('f').parse().ok(),
                };
                magnitude.map(|it| it.to_bits() | u32::from(negative) << 31)
            }
        };
        value.ok_or_else(|| {
            self.error(
                Diag::AssemblySyntax,
                format!("'{text}' is no value for {}", opcode.row().name),
            )
        })
    }

    fn source(&mut self) -> Result<Source, AssemblyError> {
        let prefix = if self.eat("1") {
            self.expect("-")?;
            "1-"
        } else {
            ["-", "!"]
                .into_iter()
                .find(|prefix| self.eat(prefix))
                .unwrap_or_default()
        };
        let (register, mut suffix) = self.register()?;
        let mut components = self.components()?;
        if suffix.is_empty() && self.rest.starts_with('_') {
            suffix = self.word();
        }
        let suffix = match suffix {
            "_db" => "_dz",
            "_da" => "_dw",
            other => other,
        };
        let modifier = Modifier::SPELLINGS
            .iter()
            .position(|&spelling| spelling == (prefix, suffix));
        let modifier = modifier.and_then(|number| Modifier::from_repr(number as u8));
        let modifier = modifier.ok_or_else(|| {
            self.error(
                Diag::AssemblySyntax,
                format!("'{prefix}' and '{suffix}' make no modifier"),
            )
        })?;
        if let Some(&last) = components.last() {
            components.resize(4, last);
        }
        let swizzle = components
            .try_into()
            .map_or(Swizzle::IDENTITY, Swizzle::new);
        Ok(Source {
            register,
            swizzle,
            modifier,
            precision: 0,
        })
    }

    fn components(&mut self) -> Result<Vec<u8>, AssemblyError> {
        if !self.eat(".") {
            return Ok(Vec::new());
        }
        let letters = self.take(|c| c.is_ascii_alphabetic());
        let components: Option<Vec<_>> = letters
            .chars()
            .map(|c| "xyzwrgba".find(c).map(|at| at as u8 % 4))
            .collect();
        let components = components.filter(|components| (1..=4).contains(&components.len()));
        components.ok_or_else(|| {
            self.error(
                Diag::AssemblySyntax,
                format!("'{letters}' names no components"),
            )
        })
    }

    /// A register with its index, and the modifier that follows its name.
    fn register(&mut self) -> Result<(Register, &'a str), AssemblyError> {
        let word = self.word();
        let (name, suffix) = word.split_at(word.find('_').unwrap_or(word.len()));
        let letters = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &name[letters.len()..];
        let unknown = self.error(
            Diag::InvalidAssemblyRegister,
            format!("'{word}' is no register of {}", self.version),
        );
        let files = (0..=File::Predicate as u8).filter_map(File::from_repr);
        let found = files
            .flat_map(|file| (0..3).map(move |number| Register::new(file, number)))
            .find(|it| {
                let (spelling, numbered) = register_name(it.file, it.number, self.version);
                spelling.eq_ignore_ascii_case(letters)
                    && numbered == (!digits.is_empty() || self.rest.trim_start().starts_with('['))
            });
        let Some(mut register) = found else {
            return Err(unknown);
        };
        let mut terms = vec![digits];
        if self.eat("[") {
            loop {
                match self.word() {
                    "al" if register.index.is_none() => register.index = Some(Index::LoopCounter),
                    "a0" if register.index.is_none() => {
                        register.index = Some(Index::Address(
                            self.components()?.first().copied().unwrap_or(0),
                        ));
                    }
                    "" => return Err(unknown),
                    number => terms.push(number),
                }
                if !self.eat("+") {
                    break;
                }
            }
            self.expect("]")?;
        }
        let limit = if register.file == File::Constant {
            4 * REGISTERS_IN_FILE
        } else {
            REGISTERS_IN_FILE
        };
        let mut terms = terms.into_iter().filter(|term| !term.is_empty());
        let number = terms.try_fold(register.number, |sum, term| {
            sum.checked_add(term.parse().ok()?)
        });
        register.number = number.filter(|&number| number < limit).ok_or(unknown)?;
        Ok((register, suffix))
    }
}

/// The instruction that `word` names, and a destination with the modifiers that it spells.
fn mnemonic(word: &str, version: Version) -> Option<(Instruction, Destination)> {
    let mut parts = word.split('_');
    let (name, control) = match parts.next()? {
        "texldp" => ("texld", PROJECT),
        "texldb" => ("texld", BIAS),
        name => (name, 0),
    };
    let mut instruction = Instruction {
        control,
        literal: [1 << 31, 0, 0, 0],
        ..Instruction::new(Opcode::Nop, None, &[])
    };
    let mut modifiers = Destination::new(Register::new(File::Temp, 0), 15);
    let mut comparison = None;
    for part in parts {
        match part {
            "sat" => modifiers.saturate = true,
            "pp" => modifiers.partial_precision = true,
            "centroid" => modifiers.centroid = true,
            _ if name == "dcl" => instruction.literal[0] |= usage_bits(part)?,
            _ => match ["d8", "d4", "d2", "", "x2", "x4", "x8"]
                .iter()
                .position(|&scale| scale == part)
            {
                Some(position) => modifiers.shift = position as i8 - 3,
                None => comparison = Some(part.parse::<Comparison>().ok()?),
            },
        }
    }
    let named =
        |opcode: &Opcode| opcode.name(version) == name && opcode.compares() == comparison.is_some();
    instruction.opcode = Opcode::ALL.iter().copied().find(named)?;
    instruction.control |= comparison.map_or(0, |comparison| comparison as u8);
    Some((instruction, modifiers))
}

fn usage_bits(text: &str) -> Option<u32> {
    if let Some(kind) = TEXTURE_KINDS.iter().position(|&kind| kind == text) {
        return Some((kind as u32) << 27);
    }
    let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let index = if name == text {
        0
    } else {
        text[name.len()..]
            .parse()
            .ok()
            .filter(|&index: &u32| index < 16)?
    };
    Some(index << 16 | USAGES.iter().position(|&usage| usage == name)? as u32)
}
