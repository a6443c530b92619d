//! The expression of an `#if`. As in FXC, its arithmetic is unsigned and has 32 bits.

use hlslc_common::Diag;

use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::token::{Kind, Token};
use crate::{limits, literal};

/// Evaluates the tokens at the end of the output, where they were expanded. Its `Err` means only
/// that the condition is malformed.
struct Evaluator<'a, 'b> {
    preprocessor: &'a mut Preprocessor<'b>,
    at: usize,
    depth: usize,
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
        };
        let value = evaluator.conditional();
        let next = evaluator.peek();
        // FXC reports what follows a whole expression, and still takes its value.
        if value.is_ok() && next.kind != Kind::End {
            self.unexpected(next);
        }
        self.output.truncate(start);
        Ok(value.is_ok_and(|value| value != 0))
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

    fn nested(&mut self, parse: fn(&mut Self) -> Outcome<u32>) -> Outcome<u32> {
        self.depth += 1;
        let span = self.peek().span;
        self.preprocessor
            .check_limit(self.depth, limits::CONDITION_DEPTH, span)?;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self) -> Outcome<u32> {
        let condition = self.binary(Kind::LOWEST_PRECEDENCE)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let accept = self.nested(Self::conditional)?;
        self.expect(Kind::Colon)?;
        let reject = self.nested(Self::conditional)?;
        Ok(if condition != 0 { accept } else { reject })
    }

    /// An expression whose binary operators have at least the precedence `lowest`.
    fn binary(&mut self, lowest: u8) -> Outcome<u32> {
        let mut left = self.unary()?;
        while self.peek().kind.precedence() >= lowest {
            let Token { kind, span, .. } = self.take();
            let right = self.binary(kind.precedence() + 1)?;
            let Some(value) = apply(kind, left, right) else {
                let message = "this condition divides by zero";
                return Err(self.preprocessor.error(
                    span,
                    Diag::DivisionByZeroInDirective,
                    message,
                ));
            };
            left = value;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Outcome<u32> {
        let token = self.take();
        let text = self.preprocessor.symbols.spelling(token);
        match token.kind {
            Kind::Plus => self.nested(Self::unary),
            Kind::Minus => self.nested(Self::unary).map(u32::wrapping_neg),
            Kind::Tilde => self.nested(Self::unary).map(|value| !value),
            Kind::Bang => self.nested(Self::unary).map(|value| u32::from(value == 0)),
            Kind::OpenParen => {
                let value = self.nested(Self::conditional)?;
                self.expect(Kind::CloseParen)?;
                Ok(value)
            }
            Kind::Integer => {
                literal::wrapped_integer(text).ok_or_else(|| self.preprocessor.unexpected(token))
            }
            Kind::Character => Ok(literal::character(text)),
            Kind::Identifier if text == "defined" => self.defined(),
            // A name that is no macro.
            kind if kind.is_word() => Ok(0),
            _ => Err(self.preprocessor.unexpected(token)),
        }
    }

    fn defined(&mut self) -> Outcome<u32> {
        let parenthesised = self.eat(Kind::OpenParen);
        let name = self.take();
        if !name.kind.is_word() {
            return Err(self.preprocessor.unexpected(name));
        }
        if parenthesised {
            self.expect(Kind::CloseParen)?;
        }
        Ok(self.preprocessor.macros.is_defined(name.symbol).into())
    }
}

/// `None` for a division by zero.
fn apply(operator: Kind, left: u32, right: u32) -> Option<u32> {
    Some(match operator {
        Kind::OrOr => (left != 0 || right != 0).into(),
        Kind::AndAnd => (left != 0 && right != 0).into(),
        Kind::Bar => left | right,
        Kind::Caret => left ^ right,
        Kind::Ampersand => left & right,
        Kind::EqualEqual => (left == right).into(),
        Kind::NotEqual => (left != right).into(),
        Kind::Less => (left < right).into(),
        Kind::LessEqual => (left <= right).into(),
        Kind::Greater => (left > right).into(),
        Kind::GreaterEqual => (left >= right).into(),
        Kind::ShiftLeft => left.wrapping_shl(right),
        Kind::ShiftRight => left.wrapping_shr(right),
        Kind::Plus => left.wrapping_add(right),
        Kind::Minus => left.wrapping_sub(right),
        Kind::Star => left.wrapping_mul(right),
        Kind::Slash => left.checked_div(right)?,
        Kind::Percent => left.checked_rem(right)?,
        _ => unreachable!("{operator:?} has no precedence"),
    })
}
