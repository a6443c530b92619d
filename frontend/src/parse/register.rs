//! `register(...)` and `packoffset(...)`.

use hlslc_common::{Diag, Profile};
use hlslc_hir::Register;

use super::declaration::Subject;
use super::{Parsed, Parser};
use crate::check::Model;
use crate::limits;
use crate::token::{Kind, Token};

/// Whether `register` can be limited to `name`.
fn is_target(name: &str) -> bool {
    matches!(name, "vs" | "ps" | "gs" | "hs" | "ds" | "cs" | "tx" | "lib")
        || Profile::parse(name).is_some()
}

impl Parser<'_> {
    /// `register([profile,] t0[[offset]] [, space1])`
    pub(super) fn register(&mut self, registers: &mut Vec<Register>, subject: Subject) -> Parsed {
        let span = self.take().span;
        if registers.len() == limits::REGISTERS {
            self.checker
                .past_limit(span, limits::REGISTERS as u64, "registers of one variable");
            return Err(self.stop());
        }
        self.expect(Kind::OpenParen)?;
        let start = self.at;
        let (mut name, mut offset) = self.subscripted()?;
        let mut profile = None;
        if self.at > start + 1 && self.kind() == Kind::Comma && self.space_at(self.at + 1).is_none()
        {
            // What has an offset is the register, and FXC ignores a second one.
            self.take();
            self.subscripted()?;
        } else if self.kind() == Kind::Comma
            && (is_target(self.text(name)) || self.space_at(self.at + 1).is_none())
        {
            if !is_target(self.text(name)) {
                self.checker.error(
                    name.span,
                    Diag::UnknownRegisterProfile,
                    format!("'{}' is not a profile or a stage", self.text(name)),
                );
            }
            self.take();
            profile = Some(self.text(name).into());
            (name, offset) = self.subscripted()?;
        }
        let mut space = None;
        if self.eat(Kind::Comma) {
            space = Some(
                self.space_at(self.at)
                    .ok_or_else(|| self.unexpected("a register space"))?,
            );
            self.take();
        }
        self.expect(Kind::CloseParen)?;
        let text = self.text(name);
        let class = text.as_bytes()[0].to_ascii_lowercase();
        let (digits, rest) =
            text[1..].split_at(text[1..].bytes().take_while(u8::is_ascii_digit).count());
        if self.checker.options.model == Model::FiveOne
            && !digits.is_empty()
            && !rest.is_empty()
            && b"bstu".contains(&class)
        {
            self.checker.error(
                name.span,
                Diag::InvalidRegisterIn51,
                format!("'{text}' is not a register"),
            );
        }
        let number = match text.len() {
            1 => 0,
            // Only after the number of a constant buffer does FXC mind letters.
            _ if class == b'b' && !rest.is_empty() && self.checker.options.model >= Model::Four => {
                u32::MAX
            }
            // From model 4 on, FXC does not read the number of an upper-case `C`.
            _ if text.starts_with('C') && self.checker.options.model >= Model::Four => u32::MAX,
            _ => digits.parse().unwrap_or(u32::MAX),
        };
        if subject == Subject::Buffer && self.checker.options.model != Model::FiveOne {
            // Only from model 5.1 on does FXC add the offset of `register(b5[2])` on a buffer.
            offset = 0;
        }
        let new = Register {
            profile,
            class,
            index: number.saturating_add_signed(offset),
            space,
            span,
        };
        if registers
            .iter()
            .any(|old| old.profile == new.profile && old.class == class && old.index != new.index)
        {
            self.checker.error(
                span,
                Diag::RepeatedRegister,
                "two registers of one kind are given for one profile",
            );
        }
        registers.push(new);
        Ok(())
    }

    /// A name, and the number of the `[offset]` that may follow.
    fn subscripted(&mut self) -> Parsed<(Token, i32)> {
        let name = self.expect(Kind::Identifier)?;
        if self.kind() != Kind::OpenBracket {
            return Ok((name, 0));
        }
        let offset = self.bracketed()?;
        Ok((name, self.checker.integer_value(offset).unwrap_or(0) as i32))
    }

    /// The number of the `spaceN` at `at`.
    fn space_at(&self, at: usize) -> Option<u32> {
        let token = Some(self.tokens[at]).filter(|token| token.kind == Kind::Identifier)?;
        let (word, number) = self.text(token).split_at_checked("space".len())?;
        word.eq_ignore_ascii_case("space")
            .then(|| number_or_zero(number))?
    }

    /// `packoffset(c2.y)`, in components.
    pub(super) fn pack_offset(&mut self) -> Parsed<u32> {
        self.take();
        self.expect(Kind::OpenParen)?;
        let (name, offset) = self.subscripted()?;
        let letter = if self.eat(Kind::Dot) {
            Some(self.expect(Kind::Identifier)?)
        } else {
            None
        };
        self.expect(Kind::CloseParen)?;
        let row = self
            .text(name)
            .strip_prefix(['c', 'C'])
            .and_then(number_or_zero);
        let row = row.unwrap_or_else(|| self.bad_offset(name, Diag::InvalidPackoffsetRegister));
        let component = letter.map_or(0, |letter| {
            let known = ["x", "y", "z", "w", "r", "g", "b", "a"]
                .iter()
                .position(|&known| known == self.text(letter));
            known.map_or_else(
                || self.bad_offset(letter, Diag::InvalidRegister),
                |index| index as u32 % 4,
            )
        });
        Ok(row
            .saturating_add_signed(offset)
            .saturating_mul(4)
            .saturating_add(component))
    }

    fn bad_offset(&mut self, token: Token, code: Diag) -> u32 {
        if self.checker.options.model != Model::Direct3d9 {
            self.checker.error(
                token.span,
                code,
                format!("'{}' does not belong in a packoffset", self.text(token)),
            );
        }
        0
    }
}

fn number_or_zero(digits: &str) -> Option<u32> {
    if digits.is_empty() {
        Some(0)
    } else {
        digits.parse().ok()
    }
}
