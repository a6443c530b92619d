//! The expression of an `#if`. FXC computes it without signs in 32 bits, and C with signs in 64.

use std::cmp::Ordering;

use hlslc_common::Diag;

use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::token::{Kind, Token};
use crate::{limits, literal};

/// A value of an expression.
#[derive(Clone, Copy)]
struct Number {
    bits: u64,
    is_signed: bool,
}

impl From<bool> for Number {
    fn from(truth: bool) -> Self {
        Self {
            bits: truth.into(),
            is_signed: true,
        }
    }
}

impl Number {
    fn map(self, change: impl FnOnce(u64) -> u64) -> Self {
        Self {
            bits: change(self.bits),
            ..self
        }
    }

    /// Reads an integer token by C's rules.
    fn parse(text: &str) -> Option<Self> {
        let number = text.trim_end_matches(['u', 'U', 'l', 'L']);
        let (radix, digits) = match number.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &number[2..]),
            [b'0', _, ..] => (8, number),
            _ => (10, number),
        };
        let bits = u64::from_str_radix(digits, radix).ok()?;
        let is_signed = !text.contains(['u', 'U']) && i64::try_from(bits).is_ok();
        Some(Self { bits, is_signed })
    }
}

/// Evaluates the tokens at the end of the output, where they were expanded. Its `Err` means only
/// that the condition is malformed.
struct Evaluator<'a, 'b> {
    preprocessor: &'a mut Preprocessor<'b>,
    at: usize,
    depth: usize,
    /// Inside an operand that C does not evaluate, such as the `b` of `0 && b`.
    is_unevaluated: bool,
}

impl Preprocessor<'_> {
    /// Evaluates the rest of the line. A malformed condition is reported, and false.
    pub(super) fn condition(&mut self, lexer: &mut Lexer) -> Outcome<bool> {
        let start = self.output.len();
        self.expand_condition(lexer)?;
        let mut evaluator = Evaluator {
            preprocessor: self,
            at: start,
            depth: 0,
            is_unevaluated: false,
        };
        let value = evaluator.conditional();
        let next = evaluator.peek();
        // FXC reports what follows a whole expression, and still takes its value.
        if value.is_ok() && next.kind != Kind::End {
            self.unexpected(next);
        }
        self.output.truncate(start);
        Ok(value.is_ok_and(|value| value.bits != 0))
    }

    /// Adds the rest of the line and its end to the output. Macros are expanded, but for the
    /// operands of `defined`.
    fn expand_condition(&mut self, lexer: &mut Lexer) -> Outcome {
        let mut after_defined = false;
        loop {
            let token = self.next(lexer)?;
            if self.macros.is_named_by(token) && !after_defined {
                self.expand(token, lexer)?;
                continue;
            }
            self.check_limit(self.output.len(), limits::TOKENS, token.span)?;
            self.output.push(token);
            match token.kind {
                Kind::End => return Ok(()),
                Kind::OpenParen => {}
                Kind::Identifier => after_defined = self.symbols.text(token.symbol) == "defined",
                _ => after_defined = false,
            }
        }
    }
}

impl Evaluator<'_, '_> {
    fn peek(&self) -> Token {
        self.preprocessor.output[self.at]
    }

    fn take(&mut self) -> Token {
        let token = self.peek();
        if token.kind != Kind::End {
            self.at += 1;
        }
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        if self.peek().kind != kind {
            return false;
        }
        self.at += 1;
        true
    }

    fn expect(&mut self, kind: Kind) -> Outcome {
        let token = self.take();
        if token.kind == kind {
            Ok(())
        } else {
            Err(self.preprocessor.unexpected(token))
        }
    }

    /// Cuts a result down to what the dialect computes with.
    fn fit(&self, number: Number) -> Number {
        if self.preprocessor.is_c() {
            return number;
        }
        Number {
            bits: number.bits & u64::from(u32::MAX),
            is_signed: false,
        }
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Outcome<Number>) -> Outcome<Number> {
        self.depth += 1;
        let span = self.peek().span;
        self.preprocessor
            .check_limit(self.depth, limits::CONDITION_DEPTH, span)?;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    /// Parses an operand whose value counts only if it `is_needed`.
    fn operand(
        &mut self,
        is_needed: bool,
        parse: impl FnOnce(&mut Self) -> Outcome<Number>,
    ) -> Outcome<Number> {
        let outer = self.is_unevaluated;
        self.is_unevaluated |= !is_needed && self.preprocessor.is_c();
        let value = parse(self);
        self.is_unevaluated = outer;
        value
    }

    fn conditional(&mut self) -> Outcome<Number> {
        let condition = self.binary(Kind::LOWEST_PRECEDENCE)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        let accept = self.operand(holds, |this| this.nested(Self::conditional))?;
        self.expect(Kind::Colon)?;
        let reject = self.operand(!holds, |this| this.nested(Self::conditional))?;
        Ok(Number {
            bits: if holds { accept.bits } else { reject.bits },
            is_signed: accept.is_signed && reject.is_signed,
        })
    }

    /// An expression whose binary operators have at least the precedence `lowest`.
    fn binary(&mut self, lowest: u8) -> Outcome<Number> {
        let mut left = self.unary()?;
        while self.peek().kind.precedence() >= lowest {
            let Token { kind, span, .. } = self.take();
            let is_decided = matches!((kind, left.bits), (Kind::AndAnd, 0) | (Kind::OrOr, 1..));
            let mut right = self.operand(!is_decided, |this| this.binary(kind.precedence() + 1))?;
            if matches!(kind, Kind::ShiftLeft | Kind::ShiftRight) && !self.preprocessor.is_c() {
                right.bits %= u64::from(u32::BITS);
            }
            left = match apply(kind, left, right) {
                Some(value) => self.fit(value),
                None if self.is_unevaluated => left,
                None => {
                    let kind = Diag::DivisionByZeroInDirective;
                    let message = "this condition divides by zero";
                    return Err(self.preprocessor.error(span, kind, message));
                }
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Outcome<Number> {
        let token = self.take();
        let is_c = self.preprocessor.is_c();
        let text = self.preprocessor.symbols.spelling(token);
        let signed = |bits: u32| Number::from(false).map(|_| bits.into());
        let value = match token.kind {
            Kind::Plus => self.nested(Self::unary)?,
            Kind::Minus => self.nested(Self::unary)?.map(u64::wrapping_neg),
            Kind::Tilde => self.nested(Self::unary)?.map(|bits| !bits),
            Kind::Bang => (self.nested(Self::unary)?.bits == 0).into(),
            Kind::OpenParen => {
                let value = self.nested(Self::conditional)?;
                self.expect(Kind::CloseParen)?;
                value
            }
            Kind::Integer => {
                let value = if is_c {
                    Number::parse(text)
                } else {
                    literal::wrapped_integer(text).map(signed)
                };
                value.ok_or_else(|| self.preprocessor.unexpected(token))?
            }
            Kind::Character => signed(literal::character(text)),
            Kind::Identifier if text == "defined" => self.defined()?.into(),
            Kind::True => is_c.into(),
            // A name that is no macro.
            kind if kind.is_word() => false.into(),
            _ => return Err(self.preprocessor.unexpected(token)),
        };
        Ok(self.fit(value))
    }

    fn defined(&mut self) -> Outcome<bool> {
        let parenthesised = self.eat(Kind::OpenParen);
        let name = self.take();
        if !name.kind.is_word() {
            return Err(self.preprocessor.unexpected(name));
        }
        if parenthesised {
            self.expect(Kind::CloseParen)?;
        }
        Ok(self.preprocessor.is_defined(name))
    }
}

/// `None` for a division by zero.
fn apply(operator: Kind, left: Number, right: Number) -> Option<Number> {
    // An operation is unsigned if either operand is. In 128 bits both kinds keep their values.
    let is_signed = left.is_signed && right.is_signed;
    let widen = |number: Number, is_signed: bool| match is_signed {
        true => i128::from(number.bits as i64),
        false => i128::from(number.bits),
    };
    let a = widen(left, is_signed);
    let b = widen(right, is_signed);
    let compare = |holds: fn(Ordering) -> bool| Some(holds(a.cmp(&b)).into());
    let count = right.bits.min(u64::BITS.into());
    let value = match operator {
        Kind::OrOr => return Some((a != 0 || b != 0).into()),
        Kind::AndAnd => return Some((a != 0 && b != 0).into()),
        Kind::EqualEqual => return compare(Ordering::is_eq),
        Kind::NotEqual => return compare(Ordering::is_ne),
        Kind::Less => return compare(Ordering::is_lt),
        Kind::LessEqual => return compare(Ordering::is_le),
        Kind::Greater => return compare(Ordering::is_gt),
        Kind::GreaterEqual => return compare(Ordering::is_ge),
        // A shift has the type of its left operand.
        Kind::ShiftLeft => return Some(left.map(|bits| (u128::from(bits) << count) as u64)),
        Kind::ShiftRight => {
            return Some(left.map(|_| (widen(left, left.is_signed) >> count) as u64));
        }
        Kind::Bar => a | b,
        Kind::Caret => a ^ b,
        Kind::Ampersand => a & b,
        Kind::Plus => a + b,
        Kind::Minus => a - b,
        Kind::Star => a.wrapping_mul(b),
        Kind::Slash => a.checked_div(b)?,
        Kind::Percent => a.checked_rem(b)?,
        _ => unreachable!("{operator:?} has no precedence"),
    };
    Some(Number {
        bits: value as u64,
        is_signed,
    })
}
