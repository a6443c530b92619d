//! `#pragma`. Macros are not expanded in one, and as in FXC a malformed one is no error.

use std::fmt;

use hlslc_common::{Diag, Name, Span, WarningLevel};

use super::Preprocessor;
use crate::check::Majority;
use crate::lexer::Lexer;
use crate::token::{Kind, Token};
use crate::{limits, literal};

/// A pragma that changes how the tokens after it are checked. It prints as what follows `#pragma`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pragma {
    /// `None` goes back to what the switches say.
    PackMatrix(Option<Majority>),
    Warning(u16, WarningLevel),
    Def(Box<Def>),
}

/// `#pragma def (vs, c0, 0, 1, 2, 0.5)`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Def {
    pub target: Name,
    pub register: Name,
    /// The bits of four floats.
    pub values: [u32; 4],
    pub span: Span,
}

impl fmt::Display for Pragma {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PackMatrix(None) => write!(out, "pack_matrix()"),
            Self::PackMatrix(Some(Majority::Row)) => write!(out, "pack_matrix(row_major)"),
            Self::PackMatrix(Some(Majority::Column)) => write!(out, "pack_matrix(column_major)"),
            Self::Warning(code, level) => {
                let level = match level {
                    WarningLevel::Default => "default",
                    WarningLevel::Off => "disable",
                    WarningLevel::Once => "once",
                    WarningLevel::Error => "error",
                };
                write!(out, "warning({level}: {code})")
            }
            Self::Def(def) => {
                write!(out, "def({}, {}", def.target, def.register)?;
                for value in def.values.map(f32::from_bits) {
                    let sign = if value.is_sign_negative() { "-" } else { "" };
                    match value.abs() {
                        f32::INFINITY => write!(out, ", {sign}1.#INF")?,
                        size if size.is_nan() => write!(out, ", {sign}1.#QNAN")?,
                        size => write!(out, ", {sign}{size:?}")?,
                    }
                }
                write!(out, ")")
            }
        }
    }
}

/// The tokens between the parentheses, if those enclose the whole line.
fn enclosed(line: &[Token]) -> Option<&[Token]> {
    match line {
        [
            Token {
                kind: Kind::OpenParen,
                ..
            },
            inner @ ..,
            Token {
                kind: Kind::CloseParen,
                ..
            },
        ] => Some(inner),
        _ => None,
    }
}

impl Preprocessor<'_> {
    pub(super) fn pragma(&mut self, span: Span, lexer: &mut Lexer) {
        let name = lexer.raw_word();
        let line = std::iter::repeat_with(|| lexer.next(&mut self.symbols))
            .take_while(|token| token.kind != Kind::End);
        let line: Vec<Token> = line.take(limits::TOKENS).collect();
        let at = self.output.len();
        match name {
            "once" => self
                .read_once
                .extend(self.open_files.last().map(|file| file.name().into())),
            "pack_matrix" => self
                .pragmas
                .extend(self.pack_matrix(&line).map(|pragma| (at, pragma))),
            "def" => self
                .pragmas
                .extend(self.def(&line, span).map(|pragma| (at, pragma))),
            "message" => {
                let strings = line.iter().filter(|token| token.kind == Kind::String);
                let text: String = strings
                    .map(|token| literal::unquote(self.symbols.text(token.symbol)))
                    .collect();
                self.diagnostics.message(span, text);
            }
            "warning" => self.warning_pragma(&line),
            "" | "ruledisable" => {}
            _ => self.diagnostics.warning(
                span,
                Diag::UnknownPragma,
                format!("the unknown pragma '{name}' is ignored"),
            ),
        }
    }

    /// `(row_major)`, `(column_major)` or `()`
    fn pack_matrix(&self, line: &[Token]) -> Option<Pragma> {
        let majority = match *enclosed(line)? {
            [] => None,
            [word] if self.symbols.spelling(word) == "row_major" => Some(Majority::Row),
            [word] if self.symbols.spelling(word) == "column_major" => Some(Majority::Column),
            _ => return None,
        };
        Some(Pragma::PackMatrix(majority))
    }

    /// `(vs, c0, 0, 1, -2, 0.5)`
    fn def(&self, line: &[Token], span: Span) -> Option<Pragma> {
        let parts: Vec<&[Token]> = enclosed(line)?
            .split(|token| token.kind == Kind::Comma)
            .collect();
        let [&[target], &[register], x, y, z, w] = parts[..] else {
            return None;
        };
        let name = |token: Token| {
            token
                .kind
                .is_word()
                .then(|| Name::from(self.symbols.text(token.symbol)))
        };
        let [x, y, z, w] = [x, y, z, w].map(|tokens| self.signed_number(tokens).map(f32::to_bits));
        let def = Def {
            target: name(target)?,
            register: name(register)?,
            values: [x?, y?, z?, w?],
            span,
        };
        Some(Pragma::Def(Box::new(def)))
    }

    fn signed_number(&self, tokens: &[Token]) -> Option<f32> {
        let (sign, number) = match *tokens {
            [
                Token {
                    kind: Kind::Minus, ..
                },
                number,
            ] => (-1.0, number),
            [number] => (1.0, number),
            _ => return None,
        };
        let size = match number.kind {
            Kind::Float => literal::float(self.symbols.text(number.symbol)).0 as f32,
            _ => self.small_integer(number)? as f32,
        };
        Some(size.copysign(sign))
    }

    /// `(disable: 3206 3205; error: 3571)`
    fn warning_pragma(&mut self, line: &[Token]) {
        let mut level = None;
        for &token in line {
            match self.symbols.spelling(token) {
                "disable" => level = Some(WarningLevel::Off),
                "error" => level = Some(WarningLevel::Error),
                "once" => level = Some(WarningLevel::Once),
                "default" => level = Some(WarningLevel::Default),
                ";" => level = None,
                _ => {
                    let code = self
                        .small_integer(token)
                        .and_then(|code| u16::try_from(code).ok());
                    if let (Some(level), Some(code)) = (level, code) {
                        self.diagnostics.set_warning_level(code, level);
                        self.pragmas
                            .push((self.output.len(), Pragma::Warning(code, level)));
                    }
                }
            }
        }
    }
}
