//! Operands: a register, with its modifier, its index and its swizzle or mask.

use hlslc_common::Diag;
use smallvec::SmallVec;

use super::mnemonic::Mnemonic;
use super::{AssemblyError, Parser, Result};
use crate::instruction::REGISTERS_IN_FILE;
use crate::instruction::{
    Destination, File, Index, Modifier, Register, Source, Swizzle, register_name,
};
use crate::validate::registers::{self, ALL_COMPONENTS, Model};

/// The most registers of one file that have names of their own, as `oPos`, `oFog` and `oPts` do.
const NAMED_REGISTERS: u16 = 3;

impl<'a> Parser<'a> {
    pub(super) fn destination(&mut self, mnemonic: &Mnemonic) -> Result<Destination> {
        let (register, suffix) = self.register()?;
        if !suffix.is_empty() {
            return Err(self.syntax_error("a destination takes no source modifier"));
        }
        if register.index.is_some() && self.model() != Model::Vertex3 {
            return Err(self.lacks("relative addressing of destinations"));
        }
        let components = self.components(register)?;
        if !components.is_sorted_by(|earlier, later| earlier < later) {
            return Err(self.syntax_error("a mask names each component once, in order"));
        }
        let mask = match components.iter().map(|component| 1 << component).sum() {
            0 => ALL_COMPONENTS,
            mask => mask,
        };
        Ok(mnemonic.destination(register, mask))
    }

    /// What stands in the parentheses before an instruction.
    pub(super) fn predicate(&mut self) -> Result<Source> {
        let source = self.source()?;
        let is_plain = matches!(source.modifier, Modifier::None | Modifier::Not);
        if !is_plain || source.register.index.is_some() {
            return Err(self.syntax_error("a predicate takes no index, and no modifier but '!'"));
        }
        Ok(source)
    }

    pub(super) fn source(&mut self) -> Result<Source> {
        let prefix = self.prefix()?;
        let (register, suffix) = self.register()?;
        let modifier = self.modifier(prefix, suffix)?;
        let swizzle = self.swizzle(register)?;
        Ok(Source {
            swizzle,
            modifier,
            ..register.into()
        })
    }

    /// A short swizzle repeats its last component.
    fn swizzle(&mut self, register: Register) -> Result<Swizzle> {
        let components = self.components(register)?;
        Ok(match components.last() {
            None => Swizzle::IDENTITY,
            Some(last) => Swizzle::new(std::array::from_fn(|place| {
                *components.get(place).unwrap_or(last)
            })),
        })
    }

    /// The part of a modifier that stands before the register.
    fn prefix(&mut self) -> Result<&'static str> {
        if self.scanner.eat("1") {
            self.scanner.expect("-")?;
            return Ok("1-");
        }
        let found = ["-", "!"].into_iter().find(|sign| self.scanner.eat(sign));
        Ok(found.unwrap_or_default())
    }

    fn modifier(&self, prefix: &str, suffix: &str) -> Result<Modifier> {
        let suffix = match suffix {
            "_db" => "_dz",
            "_da" => "_dw",
            other => other,
        };
        let exists = |modifier: &Modifier| match modifier {
            Modifier::None | Modifier::Negate | Modifier::Not => true,
            Modifier::Abs | Modifier::NegateAbs => self.version.major >= 3,
            _ => self.model().is_pixel_1(),
        };
        Modifier::SPELLINGS
            .iter()
            .position(|&spelling| spelling == (prefix, suffix))
            .and_then(|number| Modifier::from_repr(number as u8))
            .filter(exists)
            .ok_or_else(|| self.lacks(&format!("modifier '{prefix}r{suffix}'")))
    }

    /// The components that follow a dot; none if there is no dot.
    fn components(&mut self, register: Register) -> Result<SmallVec<[u8; 4]>> {
        if !self.scanner.eat(".") {
            return Ok(SmallVec::new());
        }
        if registers::is_scalar(register) {
            return Err(self.syntax_error("a scalar register takes no swizzle or mask"));
        }
        let letters = self.scanner.word();
        let component = |letter| "xyzwrgba".find(letter).map(|found| found as u8 % 4);
        let components: Option<SmallVec<_>> = letters.chars().map(component).collect();
        components
            .filter(|components| (1..=4).contains(&components.len()))
            .ok_or_else(|| self.syntax_error(format!("'{letters}' is not a list of components")))
    }

    fn unknown_register(&self, word: &str) -> AssemblyError {
        let message = format!("'{word}' is not a register of {}", self.version);
        self.scanner.error(Diag::InvalidAssemblyRegister, message)
    }

    /// A register with its index, and the suffix of the modifier that follows its name.
    fn register(&mut self) -> Result<(Register, &'a str)> {
        let word = self.scanner.word();
        let (name, suffix) = word.split_at(word.find('_').unwrap_or(word.len()));
        let mut register = self
            .register_named(name)
            .ok_or_else(|| self.unknown_register(word))?;
        if self.scanner.eat("[") {
            self.subscript(&mut register)?;
        }
        // An index may be negative, so the number beside it only has to fit in the token.
        let count = match registers::count(register.file, self.version) {
            count @ 1.. if register.index.is_some() => count.max(REGISTERS_IN_FILE),
            count => count,
        };
        if register.number >= count {
            return Err(self.unknown_register(word));
        }
        Ok((register, suffix))
    }

    fn register_named(&self, name: &str) -> Option<Register> {
        let letters = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &name[letters.len()..];
        let has_number = !digits.is_empty() || self.scanner.is_at("[");
        let is_meant = |register: &Register| {
            let (spelling, is_numbered) =
                register_name(register.file, register.number, self.version);
            spelling.eq_ignore_ascii_case(letters) && is_numbered == has_number
        };
        let mut register = (0..=File::Predicate as u8)
            .filter_map(File::from_repr)
            .flat_map(|file| (0..NAMED_REGISTERS).map(move |number| Register::new(file, number)))
            .find(is_meant)?;
        if !digits.is_empty() {
            register.number = digits.parse().ok()?;
        }
        Some(register)
    }

    /// Reads a sum of numbers and at most one address register, and the closing bracket.
    fn subscript(&mut self, register: &mut Register) -> Result<()> {
        let can_be_indexed = match register.file {
            File::Constant => !self.version.is_pixel,
            File::Input | File::Output => self.version.major >= 3,
            _ => false,
        };
        if !can_be_indexed {
            return Err(self.lacks("index for this register"));
        }
        loop {
            let term = self.scanner.word();
            if let Ok(offset) = term.parse() {
                register.number = register.number.saturating_add(offset);
            } else if register.index.is_none() {
                register.index = Some(self.index(term)?);
            } else {
                return Err(self.syntax_error("an index has one register at most"));
            }
            if !self.scanner.eat("+") {
                return self.scanner.expect("]");
            }
        }
    }

    fn index(&mut self, name: &str) -> Result<Index> {
        if name == "al" && self.version.major >= 2 {
            return Ok(Index::LoopCounter);
        }
        if name != "a0" || self.version.is_pixel {
            return Err(self.unknown_register(name));
        }
        let swizzle = self.swizzle(Register::new(File::ADDRESS, 0))?;
        if self.version.major < 2 && swizzle != Swizzle::replicate(0) {
            return Err(self.lacks("index but a0.x"));
        }
        Ok(Index::Address(swizzle))
    }
}
