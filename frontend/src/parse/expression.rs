//! Expressions.

use hlslc_common::Diag;
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Modifiers, Scalar, TypeId, UnaryOp};
use smallvec::SmallVec;

use super::{Parsed, Parser};
use crate::check::{Arguments, TypeSpec};
use crate::literal;
use crate::token::{Kind, Token};

/// The operation of a binary operator or a compound assignment.
fn operation(kind: Kind) -> BinaryOp {
    use Kind::*;
    match kind {
        Plus | PlusAssign | Increment => BinaryOp::Add,
        Minus | MinusAssign | Decrement => BinaryOp::Subtract,
        Star | StarAssign => BinaryOp::Multiply,
        Slash | SlashAssign => BinaryOp::Divide,
        Percent | PercentAssign => BinaryOp::Remainder,
        ShiftLeft | ShiftLeftAssign => BinaryOp::ShiftLeft,
        ShiftRight | ShiftRightAssign => BinaryOp::ShiftRight,
        Ampersand | AmpersandAssign => BinaryOp::BitAnd,
        Bar | BarAssign => BinaryOp::BitOr,
        Caret | CaretAssign => BinaryOp::BitXor,
        AndAnd => BinaryOp::And,
        OrOr => BinaryOp::Or,
        Less => BinaryOp::Less,
        LessEqual => BinaryOp::LessEqual,
        Greater => BinaryOp::Greater,
        GreaterEqual => BinaryOp::GreaterEqual,
        EqualEqual => BinaryOp::Equal,
        _ => BinaryOp::NotEqual,
    }
}

impl Parser<'_> {
    #[inline]
    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let mut expr = self.assignment()?;
        while self.kind() == Kind::Comma {
            let span = self.take().span;
            let next = self.assignment()?;
            expr = self.checker.comma(expr, next, span);
        }
        Ok(expr)
    }

    /// An expression with no comma outside brackets.
    pub(super) fn assignment(&mut self) -> Parsed<ExprId> {
        self.nested(|parser| {
            let left = parser.binary(1)?;
            if parser.kind() == Kind::Question || parser.kind().is_assignment() {
                parser.assignment_tail(left)
            } else {
                Ok(left)
            }
        })
    }

    fn assignment_tail(&mut self, left: ExprId) -> Parsed<ExprId> {
        if self.kind() == Kind::Question {
            return self.selection(left);
        }
        let Token { kind, span, .. } = self.take();
        let value = self.assignment()?;
        Ok(match kind {
            Kind::Assign => self.checker.assign(left, value, span),
            _ => self
                .checker
                .update(operation(kind), left, value, false, span),
        })
    }

    /// `? a : b ? c : d`, after the first condition. A chain is read in a loop, so that it does not count as nesting.
    fn selection(&mut self, first: ExprId) -> Parsed<ExprId> {
        let mut arms = SmallVec::<[_; 4]>::new();
        let mut last = first;
        while self.kind() == Kind::Question {
            let span = self.take().span;
            let accept = self.expression()?;
            self.expect(Kind::Colon)?;
            arms.push((last, accept, span));
            last = self.nested(|parser| parser.binary(1))?;
        }
        if self.kind().is_assignment() {
            last = self.assignment_tail(last)?;
        }
        for (condition, accept, span) in arms.into_iter().rev() {
            last = self.checker.select(condition, accept, last, span);
        }
        Ok(last)
    }

    /// An expression that a `>` ends.
    pub(super) fn angled_expression(&mut self) -> Parsed<ExprId> {
        self.nested(|parser| parser.binary(Kind::Greater.precedence() + 1))
    }

    #[inline]
    fn binary(&mut self, least: u8) -> Parsed<ExprId> {
        let left = self.unary()?;
        if self.kind().precedence() >= least {
            self.binary_tail(left, least)
        } else {
            Ok(left)
        }
    }

    fn binary_tail(&mut self, mut left: ExprId, least: u8) -> Parsed<ExprId> {
        while self.kind().precedence() >= least {
            let Token { kind, span, .. } = self.take();
            let right = self.nested(|parser| parser.binary(kind.precedence() + 1))?;
            left = self.checker.binary(operation(kind), left, right, span);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<ExprId> {
        let token = self.peek();
        let mut expr = match token.kind {
            Kind::Identifier if self.ahead(1) != Kind::OpenParen => {
                self.take();
                self.name(token)?
            }
            Kind::Plus
            | Kind::Minus
            | Kind::Bang
            | Kind::Tilde
            | Kind::Increment
            | Kind::Decrement => {
                return self.prefixed();
            }
            Kind::OpenParen => {
                self.take();
                if self.at_type() {
                    return self.cast(token);
                }
                let expr = self.expression()?;
                self.expect(Kind::CloseParen)?;
                expr
            }
            Kind::Integer | Kind::Float => self.number()?,
            _ => self.primary()?,
        };
        loop {
            expr = match self.kind() {
                Kind::Dot => self.member_suffix(expr)?,
                Kind::OpenBracket => {
                    let span = self.span();
                    let index = self.bracketed()?;
                    self.checker.index(expr, index, span)
                }
                Kind::Increment | Kind::Decrement => {
                    let Token { kind, span, .. } = self.take();
                    self.checker.step(operation(kind), expr, true, span)
                }
                _ => return Ok(expr),
            };
        }
    }

    #[inline]
    fn name(&mut self, token: Token) -> Parsed<ExprId> {
        // A type alone is no expression.
        self.checker
            .name(token)
            .ok_or_else(|| self.missing(Kind::OpenParen))
    }

    #[inline(never)]
    fn prefixed(&mut self) -> Parsed<ExprId> {
        let Token { kind, span, .. } = self.take();
        let operand = self.nested(Self::unary)?;
        let op = match kind {
            Kind::Plus => None,
            Kind::Minus => Some(UnaryOp::Negate),
            Kind::Bang => Some(UnaryOp::Not),
            Kind::Tilde => Some(UnaryOp::Complement),
            _ => return Ok(self.checker.step(operation(kind), operand, false, span)),
        };
        Ok(self.checker.unary(op, operand, span))
    }

    #[inline(never)]
    fn cast(&mut self, open: Token) -> Parsed<ExprId> {
        if self.checker.in_state && self.kind() == Kind::ObjectType {
            return Err(self.unexpected("a value"));
        }
        let TypeSpec {
            ty: element,
            modifiers,
            ..
        } = self.type_spec()?;
        if !(Modifiers::CONST | Modifiers::PRECISE | Modifiers::VOLATILE).contains(modifiers) {
            self.checker.error(
                open.span,
                Diag::Syntax,
                "syntax error: a cast cannot have this modifier",
            );
        }
        let (ty, implicit_length) = self.dimensions(element)?;
        if implicit_length {
            self.checker.error(
                open.span,
                Diag::Syntax,
                "syntax error: the type of a cast needs the length of its array",
            );
        }
        self.expect(Kind::CloseParen)?;
        let operand = self.nested(Self::unary)?;
        Ok(self.checker.cast(operand, ty, open.span))
    }

    pub(super) fn bracketed(&mut self) -> Parsed<ExprId> {
        self.expect(Kind::OpenBracket)?;
        let expr = self.expression()?;
        self.expect(Kind::CloseBracket).map(|_| expr)
    }

    #[inline(never)]
    fn member_suffix(&mut self, base: ExprId) -> Parsed<ExprId> {
        self.take();
        let name = self.expect(Kind::Identifier)?;
        if self.kind() == Kind::OpenParen {
            let arguments = self.arguments()?;
            return Ok(self.checker.method_call(base, name, arguments));
        }
        if self.kind() == Kind::OpenBracket
            && let Some(view) = self.checker.starts_level_access(base, name)
        {
            let (level, coordinates) = (self.bracketed()?, self.bracketed()?);
            return Ok(self
                .checker
                .element(base, view, coordinates, Some(level), name.span));
        }
        Ok(self.checker.member_access(base, name))
    }

    /// `(a, b)`
    pub(super) fn arguments(&mut self) -> Parsed<Arguments> {
        self.expect(Kind::OpenParen)?;
        let mut arguments = Arguments::new();
        if self.eat(Kind::CloseParen) {
            return Ok(arguments);
        }
        loop {
            arguments.push(self.assignment()?);
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::CloseParen).map(|_| arguments);
            }
        }
    }

    #[inline(never)]
    pub(super) fn number(&mut self) -> Parsed<ExprId> {
        let token = self.peek();
        let (value, scalar) = match token.kind {
            Kind::Float => literal::float(self.text(token)),
            _ => match literal::integer(self.text(token)) {
                Some((value, Scalar::Uint)) => (value.into(), Scalar::Uint),
                Some((value, scalar)) => ((value as i32).into(), scalar),
                None => return Err(self.unexpected("an integer of 32 bits")),
            },
        };
        self.take();
        Ok(self.checker.number(value, scalar, token.span))
    }

    #[inline(never)]
    fn primary(&mut self) -> Parsed<ExprId> {
        let token = self.peek();
        let (value, scalar) = match token.kind {
            Kind::Identifier => {
                self.take();
                let ty = self.checker.type_named(token).map(|spec| spec.ty);
                let arguments = self.arguments()?;
                return Ok(match ty {
                    Some(ty) => self.checker.construct(ty, arguments, token.span),
                    None => self.checker.call(token, arguments),
                });
            }
            Kind::Vector | Kind::Matrix => {
                let ty = self.base_type()?.ty;
                let arguments = self.arguments()?;
                return Ok(self.checker.construct(ty, arguments, token.span));
            }
            Kind::True | Kind::False => ((token.kind == Kind::True).into(), Scalar::Bool),
            Kind::Character => (literal::character(self.text(token)).into(), Scalar::Uint),
            Kind::String => return Ok(self.string()),
            Kind::Null => {
                self.take();
                return Ok(self.checker.leaf(ExprKind::Null, TypeId::NULL, token.span));
            }
            _ => return self.effect_primary(),
        };
        self.take();
        Ok(self.checker.number(value, scalar, token.span))
    }

    /// Adjacent strings are one.
    fn string(&mut self) -> ExprId {
        let (span, mut text) = (self.span(), String::new());
        while self.kind() == Kind::String {
            let token = self.take();
            text += &literal::unquote(self.text(token));
        }
        let id = self.checker.module.strings.alloc(text);
        self.checker
            .leaf(ExprKind::String(id), TypeId::STRING, span)
    }
}
