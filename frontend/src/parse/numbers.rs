//! Number tokens, and the type argument of a raw buffer's `Load<T>` and `Store<T>`.

use hlslc_common::{Diag, HlslVersion};
use hlslc_hir::{ExprId, Scalar};

use super::{Parsed, Parser};
use crate::check::types::numbers;
use crate::check::{Arguments, Number, RawAccess, raw_access};
use crate::literal::{self, Literal};
use crate::token::{Kind, Token};

impl Parser<'_> {
    /// The next token, which is an integer or a float.
    #[inline(never)]
    pub(super) fn number(&mut self) -> Parsed<ExprId> {
        let text = self.text(self.peek());
        let (literal, expected) = match (self.kind(), self.options().dialect.is_dxc()) {
            (Kind::Float, false) => (literal::decimal_float(text).map(float), "a decimal number"),
            (Kind::Float, true) => (self.dxc_float(text), "a number"),
            (_, false) => (literal::integer(text).map(word), "an integer of 32 bits"),
            (_, true) => (self.dxc_integer(text).map(wide), "an integer of 64 bits"),
        };
        match literal {
            Some(Literal { value, scalar }) => Ok(self.literal(value, scalar)),
            None => Err(self.unexpected(expected)),
        }
    }

    /// Whether a literal has a concrete type from the start.
    fn has_conforming_literals(&self) -> bool {
        self.options().dialect.at_least(HlslVersion::V202x)
    }

    fn dxc_integer(&self, text: &str) -> Option<Literal<u64>> {
        if self.has_conforming_literals() {
            literal::conforming_integer(text)
        } else {
            literal::wide_integer(text)
        }
    }

    fn dxc_float(&self, text: &str) -> Option<Literal<Number>> {
        let mut literal = literal::decimal_float(text).or_else(|| literal::hex_float(text))?;
        literal.scalar = match (literal.scalar, self.has_conforming_literals()) {
            (Scalar::Half, _) if self.options().has_16_bit_types() => Scalar::Float16,
            (Scalar::Half, false) | (Scalar::LiteralFloat, true) => Scalar::Float,
            (scalar, _) => scalar,
        };
        // Of the forms that Microsoft's C library prints, DXC reads only infinity.
        (!literal.value.is_nan()).then(|| float(literal))
    }

    /// `<T>(arguments)`, after the `name` of a raw buffer's method.
    #[inline(never)]
    pub(super) fn typed_raw_access(
        &mut self,
        object: ExprId,
        name: Token,
        access: RawAccess,
    ) -> Parsed<ExprId> {
        self.expect(Kind::Less)?;
        let element = self.nested(Self::type_spec)?.ty;
        self.complete(element);
        let ty = self.dimensions(element)?;
        if ty.lacks_length() {
            let message = "the type of a raw access needs the length of its array";
            self.error(name.span, Diag::Syntax, message);
        }
        self.close_angle()?;
        let mut arguments = Arguments::new();
        self.arguments(&mut arguments)?;
        let ty = ty.known_part();
        Ok(raw_access(
            self.builder(),
            object,
            access,
            ty,
            &mut arguments,
            name.span,
        ))
    }

    /// What is wrong with the identifier `name` where a type should stand.
    #[cold]
    pub(super) fn not_a_type(&self, name: Token) -> String {
        let text = self.text(name);
        numbers::missing_type(self.options(), text)
            .unwrap_or_else(|| format!("'{text}' is not a type"))
    }
}

fn float(Literal { value, scalar }: Literal<f64>) -> Literal<Number> {
    let value = Number::Float(value);
    Literal { value, scalar }
}

fn word(Literal { value, scalar }: Literal<u32>) -> Literal<Number> {
    let value = Number::wrapped(value.into(), scalar);
    Literal { value, scalar }
}

/// In DXC's dialect an integer with no suffix keeps 64 bits, and is signed.
fn wide(Literal { value, scalar }: Literal<u64>) -> Literal<Number> {
    let value = match scalar {
        Scalar::LiteralInt => Number::Signed(value.cast_signed()),
        _ => Number::wrapped(value, scalar),
    };
    Literal { value, scalar }
}
