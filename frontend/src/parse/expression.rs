//! Expressions. Binary operators are read by precedence climbing.
//!
//! The functions that recurse are on the stack once for each level of nesting. What they seldom
//! need is kept out of line, so that their frames stay small.

use hlslc_common::{Diag, Span};
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Modifiers, Scalar, TypeId, UnaryOp};
use smallvec::SmallVec;

use super::{Parsed, Parser};
use crate::check::expr::assign::{self, Yields};
use crate::check::expr::{access, convert, logic, operator};
use crate::check::names::{self, UnknownNames};
use crate::check::{Arguments, Number, RawAccess};
use crate::literal;
use crate::token::{Kind, Token};

/// The operation of a binary operator, a compound assignment, `++` or `--`.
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
        NotEqual => BinaryOp::NotEqual,
        _ => unreachable!("{kind:?} is no operator"),
    }
}

/// The `condition ? accept :` of a chain.
struct SelectArm {
    condition: ExprId,
    accept: ExprId,
    span: Span,
}

impl Parser<'_> {
    #[inline]
    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let mut expr = self.assignment()?;
        while self.kind() == Kind::Comma {
            let span = self.take().span;
            let next = self.assignment()?;
            expr = match self.overloaded(expr, ",", &[next], span) {
                Some(call) => call,
                None => operator::comma(self.builder(), expr, next, span),
            };
        }
        Ok(expr)
    }

    /// An expression with no comma outside brackets.
    pub(super) fn assignment(&mut self) -> Parsed<ExprId> {
        self.nested(|parser| {
            let left = parser.binary(Kind::LOWEST_PRECEDENCE)?;
            match parser.kind() {
                Kind::Question => parser.select_chain(left),
                kind if kind.is_assignment() => parser.assignment_to(left),
                _ => Ok(left),
            }
        })
    }

    /// The operator and the value that follow `target`.
    fn assignment_to(&mut self, target: ExprId) -> Parsed<ExprId> {
        let Token { kind, span, .. } = self.take();
        let value = self.assignment()?;
        let builder = self.builder();
        Ok(match kind {
            Kind::Assign => assign::simple(builder, target, value, span),
            _ => assign::compound(builder, operation(kind), [target, value], Yields::New, span),
        })
    }

    /// `? a : b ? c : d`, after the first condition. It is read in a loop, so that a long chain
    /// does not count as nesting.
    #[inline(never)]
    fn select_chain(&mut self, first: ExprId) -> Parsed<ExprId> {
        let mut arms = SmallVec::<[SelectArm; 4]>::new();
        let mut last = first;
        while self.kind() == Kind::Question {
            let span = self.take().span;
            let accept = self.expression()?;
            self.expect(Kind::Colon)?;
            arms.push(SelectArm {
                condition: last,
                accept,
                span,
            });
            last = self.nested(|parser| parser.binary(Kind::LOWEST_PRECEDENCE))?;
        }
        if self.kind().is_assignment() {
            last = self.assignment_to(last)?;
        }
        for arm in arms.iter().rev() {
            last = logic::conditional(self.builder(), [arm.condition, arm.accept, last], arm.span);
        }
        Ok(last)
    }

    /// An expression that a `>` ends.
    pub(super) fn angled_expression(&mut self) -> Parsed<ExprId> {
        if self.is_dxc() {
            return self.nested(Self::template_value);
        }
        self.nested(|parser| parser.binary(Kind::Greater.precedence() + 1))
    }

    /// An expression that a `>`, a `>>` or a comma ends, unless that is inside brackets.
    fn template_value(&mut self) -> Parsed<ExprId> {
        let condition = self.template_operators(Kind::LOWEST_PRECEDENCE)?;
        let span = self.span();
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let accept = self.expression()?;
        self.expect(Kind::Colon)?;
        let reject = self.nested(Self::template_value)?;
        Ok(logic::conditional(
            self.builder(),
            [condition, accept, reject],
            span,
        ))
    }

    fn template_operators(&mut self, lowest: u8) -> Parsed<ExprId> {
        let mut left = self.unary()?;
        while self.kind().precedence() >= lowest
            && !matches!(self.kind(), Kind::Greater | Kind::ShiftRight)
        {
            let token = self.take();
            let right =
                self.nested(|parser| parser.template_operators(token.kind.precedence() + 1))?;
            left = self.apply_operator(token, left, right);
        }
        Ok(left)
    }

    /// `left token right`
    #[inline]
    fn apply_operator(
        &mut self,
        Token { kind, span, .. }: Token,
        left: ExprId,
        right: ExprId,
    ) -> ExprId {
        let op = operation(kind);
        if !self.is_dxc() {
            return operator::binary(self.builder(), op, left, right, span);
        }
        match self.overloaded(left, op.symbol(), &[right], span) {
            Some(call) => call,
            None => logic::binary(self.builder(), op, left, right, span),
        }
    }

    /// An expression whose binary operators have at least the precedence `lowest`.
    #[inline]
    fn binary(&mut self, lowest: u8) -> Parsed<ExprId> {
        let left = self.unary()?;
        if self.kind().precedence() >= lowest {
            self.binary_operators(left, lowest)
        } else {
            Ok(left)
        }
    }

    fn binary_operators(&mut self, mut left: ExprId, lowest: u8) -> Parsed<ExprId> {
        while self.kind().precedence() >= lowest {
            let token = self.take();
            let right = self.nested(|parser| parser.binary(token.kind.precedence() + 1))?;
            left = self.apply_operator(token, left, right);
        }
        Ok(left)
    }

    /// An operand with its prefix and postfix operators.
    pub(super) fn unary(&mut self) -> Parsed<ExprId> {
        let extended = if self.at_vulkan_expression() {
            Some(self.vulkan_expression()?)
        } else if self.is_dxc() && self.at_name() {
            self.extended_operand()?
        } else {
            None
        };
        let token = self.peek();
        let mut expr = match token.kind {
            _ if let Some(operand) = extended => operand,
            Kind::Sizeof => return self.size_of(),
            Kind::Identifier if self.ahead(1) != Kind::OpenParen => self.name()?,
            Kind::Identifier => self.call_or_constructor()?,
            Kind::Plus
            | Kind::Minus
            | Kind::Bang
            | Kind::Tilde
            | Kind::Increment
            | Kind::Decrement => return self.prefix_operator(),
            Kind::OpenParen => {
                self.take();
                if self.at_type() {
                    return self.cast(token.span);
                }
                let expr = self.expression()?;
                self.expect(Kind::CloseParen)?;
                expr
            }
            Kind::Integer | Kind::Float => self.number()?,
            _ => self.other_primary()?,
        };
        loop {
            expr = match self.kind() {
                Kind::Dot => self.member_access(expr)?,
                Kind::OpenBracket => self.subscript(expr)?,
                Kind::OpenParen if self.is_dxc() => self.call_of_object(expr)?,
                Kind::Increment | Kind::Decrement => {
                    let Token { kind, span, .. } = self.take();
                    assign::increment(self.builder(), operation(kind), expr, Yields::Old, span)
                }
                _ => return Ok(expr),
            };
        }
    }

    /// The `[index]` after `base`.
    fn subscript(&mut self, base: ExprId) -> Parsed<ExprId> {
        let span = self.span();
        let index = self.bracketed()?;
        if let Some(call) = self.overloaded(base, "[]", &[index], span) {
            return Ok(call);
        }
        let element = access::index(self.builder(), base, index, span);
        if self.is_dxc() && !matches!(self.kind(), Kind::Dot | Kind::OpenBracket) {
            access::check_whole_element(self.builder(), element);
        }
        Ok(element)
    }

    #[inline]
    pub(super) fn name(&mut self) -> Parsed<ExprId> {
        let name = self.take();
        let checker = &mut self.checker;
        let value = names::value(
            &mut checker.builder,
            &checker.scopes,
            name,
            self.unknown_names,
        );
        // A type can only start a constructor.
        value.ok_or_else(|| self.missing(Kind::OpenParen))
    }

    #[inline(never)]
    fn call_or_constructor(&mut self) -> Parsed<ExprId> {
        let name = self.take();
        if let Some(spec) = self.type_named(name) {
            return self.constructor(spec.ty, name.span);
        }
        let mut arguments = Arguments::new();
        self.arguments(&mut arguments)?;
        if self.is_dxc() {
            return Ok(self.call_by_name(name, None, &mut arguments));
        }
        Ok(self.checker.calls().function(name, &mut arguments))
    }

    /// The arguments of a constructor, whose type has been read.
    pub(super) fn constructor(&mut self, ty: TypeId, span: Span) -> Parsed<ExprId> {
        self.complete(ty);
        let mut arguments = Arguments::new();
        self.arguments(&mut arguments)?;
        Ok(convert::construct(self.builder(), ty, &mut arguments, span))
    }

    #[inline(never)]
    fn prefix_operator(&mut self) -> Parsed<ExprId> {
        let Token { kind, span, .. } = self.take();
        let operand = self.nested(Self::unary)?;
        let builder = self.builder();
        Ok(match kind {
            Kind::Plus => operator::plus(builder, operand),
            Kind::Minus => logic::unary(builder, UnaryOp::Negate, operand, span),
            Kind::Bang => logic::unary(builder, UnaryOp::Not, operand, span),
            Kind::Tilde => logic::unary(builder, UnaryOp::Complement, operand, span),
            _ => assign::increment(builder, operation(kind), operand, Yields::New, span),
        })
    }

    /// A cast, after its opening parenthesis at `span`.
    #[inline(never)]
    fn cast(&mut self, span: Span) -> Parsed<ExprId> {
        // In a state, words such as `texture` are values.
        if self.unknown_names == UnknownNames::Keep && self.kind() == Kind::ObjectType {
            return Err(self.unexpected("a value"));
        }
        let spec = self.type_spec()?;
        self.complete(spec.ty);
        if !(Modifiers::CONST | Modifiers::PRECISE | Modifiers::VOLATILE).contains(spec.modifiers) {
            let message = "syntax error: a cast cannot have this modifier";
            self.error(span, Diag::Syntax, message);
        }
        let ty = self.dimensions(spec.ty)?;
        if ty.lacks_length() {
            let message = "syntax error: the type of a cast needs the length of its array";
            self.error(span, Diag::Syntax, message);
        }
        self.expect(Kind::CloseParen)?;
        let operand = self.nested(Self::unary)?;
        Ok(convert::cast(
            self.builder(),
            operand,
            ty.known_part(),
            span,
        ))
    }

    /// `[expression]`
    pub(super) fn bracketed(&mut self) -> Parsed<ExprId> {
        self.expect(Kind::OpenBracket)?;
        let expr = self.expression()?;
        self.expect(Kind::CloseBracket)?;
        Ok(expr)
    }

    /// The dot after `base`, and the member or the call that follows.
    #[inline(never)]
    fn member_access(&mut self, base: ExprId) -> Parsed<ExprId> {
        self.take();
        if self.is_dxc()
            && let Some(member) = self.struct_member(base)?
        {
            return Ok(member);
        }
        let name = self.identifier()?;
        if self.kind() == Kind::Less
            && let Some(access) = RawAccess::of(&self.checker.builder, base, self.text(name))
        {
            return self.typed_raw_access(base, name, access);
        }
        if self.kind() == Kind::OpenParen {
            let mut arguments = Arguments::new();
            self.arguments(&mut arguments)?;
            return Ok(self.checker.calls().method(base, name, &mut arguments));
        }
        if self.kind() == Kind::OpenBracket
            && let Some(view) =
                access::view_with_levels(&self.checker.builder, base, self.text(name))
        {
            let level = Some(self.bracketed()?);
            let index = self.bracketed()?;
            return Ok(access::view_element(
                self.builder(),
                base,
                view,
                index,
                level,
                name.span,
            ));
        }
        let checker = &mut self.checker;
        Ok(names::member(
            &mut checker.builder,
            &checker.scopes,
            base,
            name,
        ))
    }

    /// Reads `(a, b)` into `arguments`.
    pub(super) fn arguments(&mut self, arguments: &mut Arguments) -> Parsed {
        self.expect(Kind::OpenParen)?;
        if self.eat(Kind::CloseParen) {
            return Ok(());
        }
        loop {
            arguments.push(self.assignment()?);
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::CloseParen);
            }
        }
    }

    /// Takes the next token, which stands for `value`.
    #[inline]
    pub(super) fn literal(&mut self, value: Number, scalar: Scalar) -> ExprId {
        let span = self.take().span;
        self.builder().number(value, scalar, span)
    }

    #[inline(never)]
    fn other_primary(&mut self) -> Parsed<ExprId> {
        let token = self.peek();
        Ok(match token.kind {
            Kind::Vector | Kind::Matrix | Kind::Typename => {
                let ty = self.base_type()?.ty;
                self.constructor(ty, token.span)?
            }
            Kind::True => self.literal(Number::Bool(true), Scalar::Bool),
            Kind::False => self.literal(Number::Bool(false), Scalar::Bool),
            Kind::Character => {
                let value = literal::character(self.text(token));
                self.literal(Number::Unsigned(value.into()), Scalar::Uint)
            }
            Kind::String => self.string(),
            Kind::Null if !self.is_dxc() => {
                self.take();
                self.builder()
                    .leaf(ExprKind::Null, TypeId::NULL, token.span)
            }
            _ => self.effect_primary()?,
        })
    }

    /// Adjacent strings are one.
    pub(super) fn string(&mut self) -> ExprId {
        let span = self.span();
        let mut text = String::new();
        while self.kind() == Kind::String {
            let token = self.take();
            if self.is_dxc() && literal::has_bad_escape(self.text(token)) {
                let message = "an escape in this string is not one byte";
                self.error(token.span, Diag::Syntax, message);
            }
            text += &literal::unquote(self.text(token));
        }
        let builder = self.builder();
        let id = builder.module.strings.alloc(text);
        builder.leaf(ExprKind::String(id), TypeId::STRING, span)
    }
}
