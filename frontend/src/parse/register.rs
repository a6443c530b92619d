//! `register(...)` and `packoffset(...)`.

use hlslc_common::{Diag, Name, Profile};
use hlslc_hir::Register;

use super::declaration::Subject;
use super::{Parsed, Parser};
use crate::check::Model;
use crate::limits;
use crate::token::{Kind, Token};

/// The components of one register.
const COMPONENTS: u32 = 4;

/// `name` or `name[offset]`.
#[derive(Clone, Copy)]
struct Subscripted {
    name: Token,
    offset: Option<i32>,
}

fn is_stage(name: &str) -> bool {
    matches!(name, "vs" | "ps" | "gs" | "hs" | "ds" | "cs" | "tx" | "lib")
}

fn number_or_zero(digits: &str) -> Option<u32> {
    if digits.is_empty() {
        Some(0)
    } else {
        digits.parse().ok()
    }
}

impl Parser<'_> {
    /// Reads `register([profile,] t0[[offset]] [, space1])`, and adds it to `registers`.
    pub(super) fn register(&mut self, registers: &mut Vec<Register>, subject: Subject) -> Parsed {
        let span = self.take().span;
        if registers.len() == limits::REGISTERS.max {
            return Err(self.builder().report.stop(span, limits::REGISTERS));
        }
        self.expect(Kind::OpenParen)?;
        // A space alone may follow a profile.
        let space_at = if self.ahead(1) == Kind::Comma && self.at_profile() {
            2
        } else {
            0
        };
        if self.is_dxc()
            && self.ahead(space_at + 1) == Kind::CloseParen
            && let Some(space) = self.space_ahead(space_at)
        {
            self.seek(self.at + space_at + 1);
            registers.push(Register::in_space(space, span));
            return self.expect(Kind::CloseParen);
        }
        let (profile, Subscripted { name, mut offset }) = self.profile_and_register()?;
        let mut space = None;
        if self.eat(Kind::Comma) {
            let Some(number) = self.space_ahead(0) else {
                return Err(self.unexpected("a register space"));
            };
            self.take();
            space = Some(number);
        }
        self.expect(Kind::CloseParen)?;

        if self.is_dxc() && offset.is_some_and(i32::is_negative) {
            let message = "the offset of a register cannot be negative";
            self.error(name.span, Diag::InvalidRegister, message);
        }
        // Only from model 5.1 on does FXC add the offset of `register(b5[2])` on a buffer. DXC
        // adds none.
        if self.is_dxc() || (subject == Subject::Buffer && self.options().model < Model::FiveOne) {
            offset = None;
        }
        let class = self.text(name).as_bytes()[0].to_ascii_lowercase();
        let number = self.register_number(name, class);
        let index = number.saturating_add_signed(offset.unwrap_or(0));
        let is_dxc = self.is_dxc();
        let contradicts = |old: &Register| {
            let is_for_all = old.profile.is_none() || profile.is_none();
            let meet = old.profile == profile || (is_dxc && is_for_all && class != b'c');
            meet && old.class == class && old.index != index
        };
        if registers.iter().any(contradicts) {
            let message = "two registers of one kind are given for one profile";
            self.error(span, Diag::RepeatedRegister, message);
        }
        let register = Register {
            profile,
            class,
            index,
            space,
            span,
        };
        // The first of the list that applies counts. For DXIL that is the last one written.
        if is_dxc && !self.options().is_for_spirv && class != b'c' {
            registers.insert(0, register);
        } else {
            registers.push(register);
        }
        Ok(())
    }

    /// Whether the next token names a stage or a profile.
    fn at_profile(&self) -> bool {
        self.kind() == Kind::Identifier && self.names_profile(self.text(self.peek()))
    }

    /// Whether a register can be given for `text` alone. DXC looks only at the stage, and FXC knows
    /// no profile of shader model 6.
    fn names_profile(&self, text: &str) -> bool {
        if self.is_dxc() {
            is_stage(text.split_once('_').map_or(text, |(stage, _)| stage))
        } else {
            is_stage(text) || Profile::parse(text).is_some_and(|it| !it.at_least(6, 0))
        }
    }

    /// `t0` or `ps_5_0, t0`.
    fn profile_and_register(&mut self) -> Parsed<(Option<Name>, Subscripted)> {
        let first = self.subscripted()?;
        if self.kind() != Kind::Comma {
            return Ok((None, first));
        }
        let text = self.text(first.name);
        let is_profile = first.offset.is_none() && self.names_profile(text);
        if !is_profile && self.space_ahead(1).is_some() {
            return Ok((None, first));
        }
        self.take();
        if first.offset.is_some() && !self.is_dxc() {
            // What has an offset is the register, and FXC ignores a second one.
            self.subscripted()?;
            return Ok((None, first));
        }
        if !is_profile {
            let message = format!("'{text}' is not a profile or a stage");
            self.error(first.name.span, Diag::UnknownRegisterProfile, message);
        }
        Ok((Some(text.into()), self.subscripted()?))
    }

    /// The number in a register's name, or `u32::MAX` if FXC reads none there.
    fn register_number(&mut self, name: Token, class: u8) -> u32 {
        let model = self.options().model;
        let text = self.text(name);
        let after_class = &text[1..];
        let letters = after_class.trim_start_matches(|next: char| next.is_ascii_digit());
        let digits = &after_class[..after_class.len() - letters.len()];
        let is_resource = matches!(class, b'b' | b's' | b't' | b'u');
        let is_checked = self.is_dxc() || (is_resource && !digits.is_empty());
        if model >= Model::FiveOne && is_checked && !letters.is_empty() {
            let message = format!("'{text}' is not a register");
            self.error(name.span, Diag::InvalidRegisterIn51, message);
        }
        if after_class.is_empty() {
            return 0;
        }
        // FXC ignores letters after a number, except from model 4 on after that of a constant
        // buffer. There it does not read the number of an upper-case `C` either.
        let is_unread = (class == b'b' && !letters.is_empty()) || text.starts_with('C');
        if is_unread && model >= Model::Four {
            return u32::MAX;
        }
        digits.parse().unwrap_or(u32::MAX)
    }

    fn subscripted(&mut self) -> Parsed<Subscripted> {
        let name = self.identifier()?;
        let mut offset = None;
        if self.kind() == Kind::OpenBracket {
            let expr = self.bracketed()?;
            offset = Some(self.builder().integer_value(expr).unwrap_or(0) as i32);
        }
        Ok(Subscripted { name, offset })
    }

    /// The `N` of the token `distance` further on, if that is `spaceN`.
    fn space_ahead(&self, distance: usize) -> Option<u32> {
        if self.ahead(distance) != Kind::Identifier {
            return None;
        }
        let text = self.text(self.tokens[self.at + distance]);
        let (word, number) = text.split_at_checked("space".len())?;
        let is_space = word == "space" || (word.eq_ignore_ascii_case("space") && !self.is_dxc());
        number_or_zero(number).filter(|_| is_space)
    }

    /// `packoffset(c2.y)`, in components.
    pub(super) fn pack_offset(&mut self) -> Parsed<u32> {
        self.take();
        self.expect(Kind::OpenParen)?;
        let Subscripted { name, offset } = self.subscripted()?;
        let mut letter = None;
        if self.eat(Kind::Dot) {
            letter = Some(self.identifier()?);
        }
        self.expect(Kind::CloseParen)?;

        let digits = self.text(name).strip_prefix(['c', 'C']);
        let row = match digits.and_then(number_or_zero) {
            Some(row) => row,
            None => self.refuse_in_pack_offset(name, Diag::InvalidPackoffsetRegister),
        };
        let component = letter.map_or(0, |letter| match self.text(letter) {
            "x" | "r" => 0,
            "y" | "g" => 1,
            "z" | "b" => 2,
            "w" | "a" => 3,
            _ => self.refuse_in_pack_offset(letter, Diag::InvalidRegister),
        });
        let row = row.saturating_add_signed(offset.unwrap_or(0));
        Ok(row.saturating_mul(COMPONENTS).saturating_add(component))
    }

    /// Reports `token`, and gives a number to go on with. Direct3D 9 ignores any `packoffset`.
    fn refuse_in_pack_offset(&mut self, token: Token, kind: Diag) -> u32 {
        if self.options().model != Model::Direct3d9 {
            let message = format!("'{}' does not belong in a packoffset", self.text(token));
            self.error(token.span, kind, message);
        }
        0
    }
}
