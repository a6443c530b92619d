//! `#pragma`. A malformed one is no error. FXC expands no macros in one, and DXC only in those of
//! `pack_matrix` and `message`.

use std::fmt;

use hlslc_common::{Diag, Name, Span, WarningLevel, WarningPragma};

use super::{Outcome, Preprocessor};
use crate::check::types::Majority;
use crate::lexer::Lexer;
use crate::token::{Kind, Token};
use crate::{limits, literal};

/// A pragma, and the number of tokens before it.
#[derive(Clone, Debug, Hash)]
pub(crate) struct PragmaAt {
    pub position: usize,
    pub pragma: Pragma,
}

/// A pragma that changes how the tokens after it are checked. It prints as what follows `#pragma`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pragma {
    /// `None` goes back to what the switches say.
    PackMatrix(Option<Majority>),
    Warning(u16, WarningLevel),
    NamedWarning(WarningPragma),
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
                    WarningLevel::Off => "disable",
                    WarningLevel::Once => "once",
                    WarningLevel::Error => "error",
                    _ => "default",
                };
                write!(out, "warning({level}: {code})")
            }
            Self::NamedWarning(WarningPragma::Push) => write!(out, "dxc diagnostic push"),
            Self::NamedWarning(WarningPragma::Pop) => write!(out, "dxc diagnostic pop"),
            Self::NamedWarning(WarningPragma::Set(name, level)) => {
                let level = match level {
                    WarningLevel::Off => "ignored",
                    WarningLevel::Error => "error",
                    _ => "warning",
                };
                let switch = literal::quote(&format!("-W{name}"));
                write!(out, "dxc diagnostic {level} {switch}")
            }
            Self::Def(def) => {
                write!(out, "def({}, {}", def.target, def.register)?;
                for value in def.values.map(f32::from_bits) {
                    let sign = if value.is_sign_negative() { "-" } else { "" };
                    match value.abs() {
                        f32::INFINITY => write!(out, ", {sign}1.#INF")?,
                        magnitude if magnitude.is_nan() => write!(out, ", {sign}1.#QNAN")?,
                        magnitude => write!(out, ", {sign}{magnitude:?}")?,
                    }
                }
                write!(out, ")")
            }
        }
    }
}

/// The tokens between the parentheses, if those enclose the whole line.
fn enclosed(line: &[Token]) -> Option<&[Token]> {
    let [open, inner @ .., close] = line else {
        return None;
    };
    (open.kind == Kind::OpenParen && close.kind == Kind::CloseParen).then_some(inner)
}

impl Preprocessor<'_> {
    pub(super) fn pragma(&mut self, span: Span, lexer: &mut Lexer) -> Outcome {
        let name = lexer.raw_word();
        let mut line: Vec<Token> = std::iter::repeat_with(|| lexer.next(&mut self.symbols))
            .take_while(|token| token.kind != Kind::End)
            .take(limits::TOKENS.max)
            .collect();
        if let (true, "pack_matrix" | "message", Some(&first)) = (self.is_c(), name, line.first()) {
            line = self.expanded(line, first, lexer)?;
        }
        match name {
            "once" => {
                if let Some(file) = self.open_files.last() {
                    self.read_once.extend(file.aliases().cloned());
                }
            }
            "pack_matrix" => {
                if let Some(pragma) = self.pack_matrix(&line) {
                    self.keep_for_parser(pragma);
                } else if self.is_c() {
                    let message = "this 'pack_matrix' is malformed, and is ignored";
                    self.diagnostics.warning(span, Diag::UnknownPragma, message);
                }
            }
            "message" => {
                let text = self.join_strings(&line);
                self.diagnostics.message(span, text);
            }
            _ if self.is_c() => self.dxc_pragma(name, &line),
            "def" => {
                if let Some(def) = self.def(&line, span) {
                    self.keep_for_parser(Pragma::Def(Box::new(def)));
                }
            }
            "warning" => self.warning_pragma(&line),
            "" | "ruledisable" => {}
            _ => {
                let message = format!("the unknown pragma '{name}' is ignored");
                self.diagnostics.warning(span, Diag::UnknownPragma, message);
            }
        }
        Ok(())
    }

    /// Obeys a pragma that only DXC has. It passes over unknown ones in silence.
    fn dxc_pragma(&mut self, name: &str, line: &[Token]) {
        let text = self.join_strings(line);
        match name {
            "push_macro" => self.macros.save(self.symbols.intern(&text)),
            "pop_macro" => self.macros.restore(self.symbols.intern(&text)),
            "dxc" | "clang" | "GCC" => {
                if let Some(pragma) = self.diagnostic_pragma(line, &text) {
                    self.diagnostics.obey(&pragma);
                    self.keep_for_parser(Pragma::NamedWarning(pragma));
                }
            }
            _ => {}
        }
    }

    /// `diagnostic push`, or `diagnostic ignored "-Wconversion"`, where `switch` is the string.
    fn diagnostic_pragma(&self, line: &[Token], switch: &str) -> Option<WarningPragma> {
        let words = line.first_chunk()?.map(|word| self.symbols.spelling(word));
        let level = match words {
            ["diagnostic", "push"] => return Some(WarningPragma::Push),
            ["diagnostic", "pop"] => return Some(WarningPragma::Pop),
            ["diagnostic", "ignored"] => WarningLevel::Off,
            ["diagnostic", "warning"] => WarningLevel::Default,
            ["diagnostic", "error" | "fatal"] => WarningLevel::Error,
            _ => return None,
        };
        Some(WarningPragma::Set(switch.strip_prefix("-W")?.into(), level))
    }

    fn keep_for_parser(&mut self, pragma: Pragma) {
        let position = self.output.len();
        self.pragmas.push(PragmaAt { position, pragma });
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
    fn def(&self, line: &[Token], span: Span) -> Option<Def> {
        let parts: Vec<&[Token]> = enclosed(line)?
            .split(|token| token.kind == Kind::Comma)
            .collect();
        let [&[target], &[register], x, y, z, w] = parts[..] else {
            return None;
        };
        if !target.kind.is_word() || !register.kind.is_word() {
            return None;
        }
        let bits = |tokens| self.signed_number(tokens).map(f32::to_bits);
        Some(Def {
            target: self.symbols.text(target.symbol).into(),
            register: self.symbols.text(register.symbol).into(),
            values: [bits(x)?, bits(y)?, bits(z)?, bits(w)?],
            span,
        })
    }

    fn signed_number(&self, tokens: &[Token]) -> Option<f32> {
        let (sign, number) = match *tokens {
            [minus, number] if minus.kind == Kind::Minus => (-1.0, number),
            [number] => (1.0, number),
            _ => return None,
        };
        let magnitude = match number.kind {
            Kind::Float => literal::float(self.symbols.text(number.symbol)).value as f32,
            _ => self.integer_value(number)? as f32,
        };
        Some(magnitude.copysign(sign))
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
                    if let Some(level) = level
                        && let Some(Ok(code)) = self.integer_value(token).map(u16::try_from)
                    {
                        // It holds for the preprocessor's own warnings too.
                        self.diagnostics.set_warning_level(code, level);
                        self.keep_for_parser(Pragma::Warning(code, level));
                    }
                }
            }
        }
    }
}
