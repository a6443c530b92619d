//! The expression of an `#if`. As in FXC, its arithmetic is unsigned and has 32 bits.

use hlslc_common::{Diag, Reported};

use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::token::{Kind, Token};
use crate::{limits, literal};

/// Evaluates the tokens at the end of the output, where they were expanded.
struct Evaluator<'a, 'b> {
    preprocessor: &'a mut Preprocessor<'b>,
    at: usize,
    depth: u32,
}

impl Preprocessor<'_> {
    /// Evaluates the rest of the line. A malformed condition is reported, and false.
    pub(super) fn condition(&mut self, lexer: &mut Lexer) -> Outcome<bool> {
        let start = self.output.len();
        let mut after_defined = false;
        loop {
            let token = self.next(lexer)?;
            if self.names_macro(token) && !after_defined {
                self.expand(token, lexer)?;
                continue;
            }
            if self.output.len() > limits::TOKENS {
                return Err(self.past_limit(token.span, limits::TOKENS, "tokens"));
            }
            self.output.push(token);
            match token.kind {
                Kind::End => break,
                Kind::OpenParen => {}
                _ => {
                    after_defined = token.kind == Kind::Identifier
                        && self.symbols.text(token.symbol) == "defined"
                }
            }
        }
        let mut evaluator = Evaluator {
            preprocessor: self,
            at: start,
            depth: 0,
        };
        let value = evaluator.conditional();
        if value.is_ok() {
            // FXC reports what follows a whole expression, and still takes its value.
            evaluator.expect(Kind::End).ok();
        }
        self.output.truncate(start);
        Ok(value.is_ok_and(|value| value != 0))
    }
}

impl Evaluator<'_, '_> {
    fn peek(&self) -> Token {
        self.preprocessor.output[self.at]
    }

    fn take(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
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
        if self.depth > limits::MACRO_DEPTH {
            let span = self.peek().span;
            return Err(self.preprocessor.past_limit(
                span,
                limits::MACRO_DEPTH as usize,
                "levels in a condition",
            ));
        }
        let value = parse(self);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self) -> Outcome<u32> {
        let condition = self.binary(1)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let accept = self.nested(Self::conditional)?;
        self.expect(Kind::Colon)?;
        let reject = self.nested(Self::conditional)?;
        Ok(if condition != 0 { accept } else { reject })
    }

    fn binary(&mut self, least: u8) -> Outcome<u32> {
        let mut left = self.unary()?;
        while self.peek().kind.precedence() >= least {
            let operator = self.take();
            let right = self.binary(operator.kind.precedence() + 1)?;
            left =
                apply(operator.kind, left, right).ok_or_else(|| self.divided_by_zero(operator))?;
        }
        Ok(left)
    }

    fn divided_by_zero(&mut self, operator: Token) -> Reported {
        self.preprocessor.diagnostics.error(
            operator.span,
            Diag::DivisionByZeroInDirective,
            "this condition divides by zero",
        )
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
                self.expect(Kind::CloseParen).map(|()| value)
            }
            Kind::Integer => {
                literal::wrapped_integer(text).ok_or_else(|| self.preprocessor.unexpected(token))
            }
            Kind::Character => Ok(literal::character(text)),
            Kind::Identifier if text == "defined" => self.defined(),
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
        Ok(self.preprocessor.has_definition(name.symbol).into())
    }
}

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
        _ => left.checked_rem(right)?,
    })
}
