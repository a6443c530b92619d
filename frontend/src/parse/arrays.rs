//! The dimensions of arrays.

use hlslc_common::Diag;
use hlslc_hir::{ExprId, Type, TypeId};
use smallvec::SmallVec;

use super::{Parsed, Parser};
use crate::check::declare::DeclaredType;
use crate::check::types::build;
use crate::token::Kind;

impl Parser<'_> {
    /// `element` with the dimensions that follow: any number of `[length]`.
    #[inline]
    pub(super) fn dimensions(&mut self, element: TypeId) -> Parsed<DeclaredType> {
        if self.kind() == Kind::OpenBracket && !self.at_double_brackets() {
            self.array_type(element)
        } else if let Type::Array { element, length: 0 } = self.builder().module.ty(element)
            && self.is_dxc()
        {
            Ok(DeclaredType::ArrayOf(element))
        } else {
            Ok(DeclaredType::Complete(element))
        }
    }

    fn array_type(&mut self, element: TypeId) -> Parsed<DeclaredType> {
        self.complete(element);
        let span = self.span();
        let mut lacks_length = false;
        let mut lengths = SmallVec::<[u32; 4]>::new();
        while !self.at_double_brackets() && self.eat(Kind::OpenBracket) {
            let is_first = !lacks_length && lengths.is_empty();
            if self.kind() != Kind::CloseBracket {
                let expr = self.assignment()?;
                let is_float = self
                    .builder()
                    .numeric(expr)
                    .is_some_and(|ty| ty.scalar.is_float());
                let length = self
                    .builder()
                    .integer_value(expr)
                    .filter(|_| !(is_float && self.is_dxc()));
                match length {
                    Some(length @ 1..) => lengths.push(length.try_into().unwrap_or(u32::MAX)),
                    // For a range of descriptors, `[0]` means `[]`.
                    Some(0) if is_first && self.builder().types().is_descriptor(element) => {
                        lacks_length = true;
                    }
                    _ => self.refuse_length(expr, length),
                }
            } else if is_first {
                lacks_length = true;
            } else {
                let message = "only the first dimension of an array can be left out";
                self.error(self.span(), Diag::MissingInnerArrayLength, message);
            }
            self.expect(Kind::CloseBracket)?;
        }
        let mut ty = element;
        for &length in lengths.iter().rev() {
            ty = build::array(self.builder(), ty, length, span);
        }
        Ok(if lacks_length {
            DeclaredType::ArrayOf(ty)
        } else if lengths.is_empty() {
            DeclaredType::Complete(TypeId::ERROR)
        } else {
            DeclaredType::Complete(ty)
        })
    }

    /// Reports the length `expr`, whose value is `length` if it is a constant.
    fn refuse_length(&mut self, expr: ExprId, length: Option<i64>) {
        let span = self.builder().span(expr);
        let (kind, message) = match length {
            Some(_) => (
                Diag::ArrayLengthOutOfRange,
                "an array needs at least one element",
            ),
            None => (
                Diag::ArrayLengthNotConstant,
                "the length of an array must be a constant scalar",
            ),
        };
        self.refuse(expr, span, kind, message);
    }
}
