//! Constants, and the arithmetic of operators on them.
//!
//! As in FXC, a floating-point constant keeps double precision whatever its type, and is rounded once, for the
//! module. Integers compute through [`Alu`]. An `f64` holds any component exactly.
//!
//! So each component has an exact value, with which further folding computes, and the bits that code gets. A `float`
//! or an unsuffixed number that is only converted to `double` has the bits of the nearest `float`.

use hlslc_common::arithmetic::{Alu, NAN, TRUE};
use hlslc_common::{Diag, Severity, Span};
use hlslc_hir::{
    BinaryOp, Bits, Expr, ExprId, ExprKind, Modifiers, Run, Scalar, Storage, TypeId, UnaryOp,
    VariableId,
};
use smallvec::SmallVec;

use super::Checker;
use crate::limits;

pub(super) type Values = SmallVec<[f64; 16]>;
/// See [`Checker::converted_constant`].
pub(super) type Sources = SmallVec<[(usize, Scalar); 16]>;
pub(super) type Scalars = SmallVec<[Scalar; 16]>;

/// The word of an integer.
pub(super) fn word(value: f64) -> u32 {
    value as i64 as u32
}

/// The integer of type `scalar` that has this word.
pub(super) fn from_word(word: u32, scalar: Scalar) -> f64 {
    if scalar.is_unsigned() {
        word.into()
    } else {
        (word as i32).into()
    }
}

#[inline]
pub(super) fn bits(value: f64, scalar: Scalar) -> Bits {
    match scalar {
        Scalar::Bool => Bits::from(if value != 0.0 { TRUE } else { 0 }),
        Scalar::Double => if value.is_nan() { f64::NAN } else { value }.to_bits(),
        _ if scalar.is_float() => Bits::from(if value.is_nan() {
            NAN
        } else {
            (value as f32).to_bits()
        }),
        _ => word(value).into(),
    }
}

#[inline]
pub(super) fn cast(value: f64, from: Scalar, to: Scalar) -> f64 {
    match to {
        _ if to.is_float() => value,
        // The number is rounded to its type first, so `(int)(0.29 * 100)` is 29.
        _ if from.is_float() && from != Scalar::Double => {
            cast((value as f32).into(), Scalar::Double, to)
        }
        Scalar::Bool => f64::from(value != 0.0),
        _ if !from.is_float() => from_word(word(value), to),
        _ if to.is_unsigned() => (value as u32).into(),
        _ => (value as i32).into(),
    }
}

pub(super) fn unary(op: UnaryOp, value: f64, scalar: Scalar) -> f64 {
    match op {
        UnaryOp::Not => f64::from(value == 0.0),
        UnaryOp::Negate if scalar.is_float() => -value,
        UnaryOp::Negate => from_word(Alu::INeg.evaluate(&[word(value)]), scalar),
        UnaryOp::Complement => from_word(!word(value), scalar),
    }
}

/// Untyped integers do not wrap: in FXC whatever overflows becomes the least `int`.
fn untyped(exact: f64) -> f64 {
    i32::try_from(exact as i64).unwrap_or(i32::MIN).into()
}

/// `scalar` is the type of the operands.
pub(super) fn binary(op: BinaryOp, left: f64, right: f64, scalar: Scalar) -> f64 {
    use BinaryOp::*;
    let integer = |signed: Alu, unsigned: Alu| {
        from_word(
            if scalar.is_unsigned() {
                unsigned
            } else {
                signed
            }
            .evaluate(&[word(left), word(right)]),
            scalar,
        )
    };
    match op {
        Less => f64::from(left < right),
        LessEqual => f64::from(left <= right),
        Greater => f64::from(left > right),
        GreaterEqual => f64::from(left >= right),
        Equal => f64::from(left == right),
        NotEqual => f64::from(left != right),
        And => f64::from(left != 0.0 && right != 0.0),
        Or => f64::from(left != 0.0 || right != 0.0),
        Add if scalar.is_float() => left + right,
        Subtract if scalar.is_float() => left - right,
        Multiply if scalar.is_float() => left * right,
        Divide if scalar.is_float() => left / right,
        Remainder if scalar.is_float() => libm::fmod(left, right),
        Add if scalar == Scalar::LiteralInt => untyped(left + right),
        Subtract if scalar == Scalar::LiteralInt => untyped(left - right),
        Multiply if scalar == Scalar::LiteralInt => untyped(left * right),
        Add => from_word(word(left + right), scalar),
        Subtract => from_word(word(left - right), scalar),
        Multiply => integer(Alu::IMul, Alu::IMul),
        Divide => integer(Alu::IDiv, Alu::UDiv),
        Remainder => integer(Alu::IRem, Alu::URem),
        ShiftLeft => integer(Alu::Shl, Alu::Shl),
        ShiftRight => integer(Alu::IShr, Alu::UShr),
        BitAnd => integer(Alu::And, Alu::And),
        BitOr => integer(Alu::Or, Alu::Or),
        BitXor => integer(Alu::Xor, Alu::Xor),
    }
}

impl Checker<'_> {
    /// The components of a constant, or of a `const` array or struct that has a constant value.
    #[inline]
    pub(super) fn constant_run(&self, expr: ExprId) -> Option<Run<Bits>> {
        match self.module[expr] {
            Expr {
                kind: ExprKind::Constant(run),
                ..
            } => Some(run),
            Expr {
                kind: ExprKind::Variable(id),
                ty,
                ..
            } if ty.numeric().is_none() => self.fixed_value(id),
            _ => None,
        }
    }

    /// The components of a variable that is `const` and has a constant value.
    #[inline]
    pub(super) fn fixed_value(&self, id: VariableId) -> Option<Run<Bits>> {
        let variable = &self.module[id];
        if !variable.modifiers.contains(Modifiers::CONST)
            || !matches!(variable.storage, Storage::Static | Storage::Local)
        {
            return None;
        }
        if let ExprKind::Constant(run) = self.module[variable.initialiser?].kind {
            Some(run)
        } else {
            None
        }
    }

    #[inline]
    pub(super) fn values(&self, expr: ExprId) -> Option<&[f64]> {
        self.constant_run(expr).map(|run| &self.values[run.range()])
    }

    /// The value of a constant scalar as an integer.
    pub fn integer_value(&self, expr: ExprId) -> Option<i64> {
        match (self.numeric(expr), self.values(expr)) {
            (Some(_), Some(&[value])) => Some(value as i64),
            _ => None,
        }
    }

    /// A constant scalar.
    #[inline]
    pub fn number(&mut self, value: f64, scalar: Scalar, span: Span) -> ExprId {
        self.values.push(value);
        let run = Run::append(&mut self.module.constants, [bits(value, scalar)]);
        self.leaf(ExprKind::Constant(run), TypeId::scalar(scalar), span)
    }

    /// A constant of any type that has only numbers.
    pub(super) fn constant(&mut self, ty: TypeId, values: &[f64], span: Span) -> ExprId {
        if self.values.len() + values.len() > limits::CONSTANT_COMPONENTS {
            return self.past_limit(
                span,
                limits::CONSTANT_COMPONENTS as u64,
                "components in constants",
            );
        }
        self.values.extend_from_slice(values);
        let run = match ty.numeric() {
            Some(numeric) => Run::append(
                &mut self.module.constants,
                values.iter().map(|&value| bits(value, numeric.scalar)),
            ),
            None => {
                let scalars = self.scalars(ty);
                Run::append(
                    &mut self.module.constants,
                    values
                        .iter()
                        .zip(scalars)
                        .map(|(&value, scalar)| bits(value, scalar)),
                )
            }
        };
        self.leaf(ExprKind::Constant(run), ty, span)
    }

    /// A constant of type `ty` that copies other components and converts them. Each of `sources` is a position in the
    /// pool of constants, and the type of the component there.
    pub(super) fn converted_constant(
        &mut self,
        ty: TypeId,
        sources: &[(usize, Scalar)],
        span: Span,
    ) -> ExprId {
        if self.values.len() + sources.len() > limits::CONSTANT_COMPONENTS {
            return self.past_limit(
                span,
                limits::CONSTANT_COMPONENTS as u64,
                "components in constants",
            );
        }
        let targets = match ty.numeric() {
            Some(numeric) => Scalars::from_elem(numeric.scalar, sources.len()),
            None => self.scalars(ty),
        };
        let mut converted = SmallVec::<[Bits; 16]>::new();
        for (&(at, from), to) in sources.iter().zip(targets) {
            let value = cast(self.values[at], from, to);
            self.values.push(value);
            converted.push(match (from, to) {
                _ if from == to => self.module.constants[at],
                (_, Scalar::Double) if from.is_float() => bits((value as f32).into(), to),
                _ => bits(value, to),
            });
        }
        let run = Run::append(&mut self.module.constants, converted);
        self.leaf(ExprKind::Constant(run), ty, span)
    }

    /// `value` with the bits of its exact values, if it is a constant with doubles. A uniform's default value is stored so.
    pub(super) fn exact(&mut self, value: ExprId) -> ExprId {
        let has_doubles = |_: &&[f64]| self.scalars(self.ty(value)).contains(&Scalar::Double);
        let Some(values) = self
            .values(value)
            .filter(has_doubles)
            .map(Values::from_slice)
        else {
            return value;
        };
        self.constant(self.ty(value), &values, self.span(value))
    }

    /// The type of each numeric component.
    pub(super) fn scalars(&self, ty: TypeId) -> Scalars {
        self.spend(self.weight(ty) as usize);
        let mut scalars = Scalars::new();
        self.module.for_each_leaf(ty, &mut |leaf| {
            if let Some(numeric) = leaf.numeric() {
                scalars.extend(std::iter::repeat_n(
                    numeric.scalar,
                    numeric.components() as usize,
                ));
            }
        });
        scalars
    }

    /// The constant of type `ty` that holds the components of `parts` in order, if all of those are constants.
    pub(super) fn fold_list(&mut self, parts: &[ExprId], ty: TypeId, span: Span) -> Option<ExprId> {
        if parts.iter().any(|&part| self.constant_run(part).is_none()) || self.has_objects(ty) {
            return None;
        }
        let mut sources = Sources::new();
        for &part in parts {
            let positions = self.constant_run(part)?.range();
            match self.numeric(part) {
                Some(numeric) => sources.extend(positions.map(|at| (at, numeric.scalar))),
                None => sources.extend(positions.zip(self.scalars(self.ty(part)))),
            }
        }
        sources.truncate(self.module.components(ty) as usize);
        Some(self.converted_constant(ty, &sources, span))
    }

    /// Folds an operator whose operands have one type. A division by zero is left for the optimiser, which knows
    /// whether it runs, unless it is of floats and outside a function.
    pub(super) fn fold_binary(
        &mut self,
        op: BinaryOp,
        operands: [ExprId; 2],
        ty: TypeId,
        span: Span,
    ) -> Option<ExprId> {
        let (left, right) = (self.values(operands[0])?, self.values(operands[1])?);
        let scalar = self.numeric(operands[0])?.scalar;
        let by_zero = matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && right.contains(&0.0);
        if by_zero && (!scalar.is_float() || self.function.is_some()) {
            return None;
        }
        let values: Values = left
            .iter()
            .zip(right)
            .map(|(&left, &right)| binary(op, left, right, scalar))
            .collect();
        if by_zero {
            self.diagnostics.warning(
                span,
                Diag::FloatDivisionByZero,
                "a floating-point number is divided by zero",
            );
        }
        Some(self.constant(ty, &values, span))
    }

    /// The `N` of `[unroll(N)]`, if it is a constant integer.
    pub fn unroll_count(&mut self, expr: ExprId) -> Option<u32> {
        let scalar = self
            .numeric(expr)
            .map(|numeric| numeric.scalar)
            .filter(|scalar| !scalar.is_float())?;
        let count = u32::try_from(self.integer_value(expr)?)
            .ok()
            .filter(|_| scalar != Scalar::Bool);
        if count.is_none() {
            self.note(
                Severity::Error,
                self.span(expr),
                Diag::InvalidAttribute,
                "the count of 'unroll' must be an unsigned integer",
            );
        }
        count
    }
}
