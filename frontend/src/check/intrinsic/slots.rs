//! Parameters that have one type each, and how arguments are bound to them.

use hlslc_common::Diag;
use hlslc_common::reflection::Shape;
use hlslc_hir::{ExprId, Form, Object, Scalar, Type, TypeId};

use crate::check::Checker;
use crate::check::access::scalar_or_vector;
use crate::check::place::Use;

/// A parameter of a built-in function or method that has one type.
#[derive(Clone, Copy)]
pub(in crate::check) enum Slot {
    In(TypeId),
    /// Unlike `In`, it does not take the first component of a vector.
    Scalar(Scalar),
    Out(TypeId),
    /// A place that must be a `uint`.
    OutUint,
    /// The shape that a Direct3D 9 sampler may have.
    Sampler(Shape),
    ComparisonSampler,
}

impl Slot {
    pub const UINT: Self = Self::Scalar(Scalar::Uint);

    pub fn floats(count: usize) -> Self {
        Self::In(scalar_or_vector(Scalar::Float, count))
    }

    pub fn ints(count: usize) -> Self {
        Self::In(scalar_or_vector(Scalar::Int, count))
    }

    pub fn uints(count: usize) -> Self {
        Self::In(scalar_or_vector(Scalar::Uint, count))
    }
}

impl Checker<'_> {
    fn fits(&self, argument: ExprId, slot: Slot) -> bool {
        let ty = self.ty(argument);
        match (slot, self.module.ty(ty)) {
            (Slot::Scalar(_), Type::Numeric(given)) => given.form == Form::Scalar,
            (Slot::OutUint, _) => ty == TypeId::UINT || ty == TypeId::scalar(Scalar::LiteralInt),
            (Slot::Out(wanted), Type::Numeric(given))
                if wanted
                    .numeric()
                    .is_some_and(|wanted| wanted.form == Form::Scalar) =>
            {
                given.form == Form::Scalar
            }
            (Slot::In(wanted) | Slot::Out(wanted), Type::Numeric(given)) => {
                wanted.numeric().is_some_and(|wanted| {
                    given.form == Form::Scalar
                        || (given.is_matrix() == wanted.is_matrix()
                            && given.rows >= wanted.rows
                            && given.columns >= wanted.columns)
                })
            }
            (
                Slot::Sampler(wanted),
                Type::Object(Object::Sampler {
                    shape,
                    comparison: false,
                }),
            ) => shape == Shape::None || shape == wanted,
            (Slot::ComparisonSampler, Type::Object(Object::Sampler { comparison, .. })) => {
                comparison
            }
            _ => false,
        }
    }

    /// Converts the arguments if they fit the first `required` or more of `slots`.
    pub(in crate::check) fn bind_slots(
        &mut self,
        arguments: &mut [ExprId],
        slots: &[Slot],
        required: usize,
    ) -> bool {
        if !(required..=slots.len()).contains(&arguments.len())
            || !arguments
                .iter()
                .zip(slots)
                .all(|(&argument, &slot)| self.fits(argument, slot))
        {
            return false;
        }
        for (argument, &slot) in arguments.iter_mut().zip(slots) {
            match slot {
                Slot::In(ty) => *argument = self.coerce(*argument, ty),
                Slot::Scalar(scalar) => *argument = self.coerce(*argument, TypeId::scalar(scalar)),
                Slot::Out(ty)
                    if self.module.components(ty) != self.module.components(self.ty(*argument)) =>
                {
                    let message = format!(
                        "this output must have the components of '{}'",
                        self.type_name(ty)
                    );
                    *argument = self.error(self.span(*argument), Diag::InvalidConversion, message);
                }
                Slot::Out(_) | Slot::OutUint => *argument = self.output(*argument, Use::Write),
                _ => {}
            }
        }
        true
    }

    pub(super) fn bind_all(
        &mut self,
        arguments: &mut [ExprId],
        slots: &[Slot],
        result: TypeId,
    ) -> Option<TypeId> {
        self.bind_slots(arguments, slots, slots.len())
            .then_some(result)
    }
}
