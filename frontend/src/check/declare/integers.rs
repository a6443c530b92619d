//! Declares enumerations and bit fields.

use hlslc_common::{Diag, Span};
use hlslc_hir::{ExprId, Form, Scalar, StructId, TypeId};

use super::{Declarator, DeclaredType, Structs, structs};
use crate::check::expr::bit_field::BitField;
use crate::check::expr::convert;
use crate::check::types::{Scoping, TypeSpec};
use crate::check::{Binding, INVALID, Number, names};
use crate::token::Token;

/// An enumeration whose braces are open.
pub struct Enumeration {
    ty: TypeId,
    scoping: Scoping,
    /// The value of an enumerator that is given none.
    next: i64,
    /// Whether it is a plain `enum` with no stated type and, so far, no negative value.
    is_natural: bool,
    enumerators: Vec<(Token, ExprId)>,
}

/// The scalar type of `ty`, if it is one integer or `bool`.
fn integer(ty: TypeId) -> Option<Scalar> {
    let numeric = ty.numeric()?;
    (numeric.form == Form::Scalar && !numeric.scalar.is_float()).then_some(numeric.scalar)
}

impl Structs<'_, '_> {
    /// Declares an enumeration. Its enumerators must be added inside a block of their own.
    pub fn begin_enumeration(
        &mut self,
        name: Option<Token>,
        scoping: Scoping,
        stated: Option<TypeId>,
        span: Span,
    ) -> Enumeration {
        let mut underlying = stated.unwrap_or(TypeId::INT);
        if integer(underlying).is_none() || underlying.enumeration().is_some() {
            let message = "the type under an enumeration must be an integer";
            self.builder.error(span, Diag::IntegerNeeded, message);
            underlying = TypeId::INT;
        }
        let full_name =
            self.full_name(name.map_or(structs::UNNAMED, |name| self.scopes.text(name)));
        let ty = (self.builder.type_table)
            .add_enumeration(full_name, scoping, underlying)
            .unwrap_or_else(|limit| {
                self.builder.report.stop(span, limit);
                underlying
            });
        if let Some(name) = name {
            names::declare(
                self.builder,
                self.scopes,
                name,
                Binding::Type(TypeSpec::plain(ty)),
            );
        }
        Enumeration {
            ty,
            scoping,
            next: 0,
            is_natural: stated.is_none() && scoping == Scoping::Unscoped,
            enumerators: Vec::new(),
        }
    }

    /// Adds an enumerator. Up to the closing brace its name is a plain integer.
    pub fn add_enumerator(
        &mut self,
        enumeration: &mut Enumeration,
        name: Token,
        value: Option<ExprId>,
    ) {
        let builder = &mut *self.builder;
        let underlying = enumeration.ty.underlying();
        if let Some(value) = value.filter(|&value| value != INVALID) {
            match builder
                .values(value)
                .filter(|_| integer(builder.ty(value)).is_some())
            {
                Some(&[Number::Unsigned(bits)]) => enumeration.next = bits.cast_signed(),
                Some(&[number]) => enumeration.next = number.to_i64(),
                _ => {
                    let message = "the value of an enumerator must be a constant integer";
                    builder.error(name.span, Diag::NotConstant, message);
                }
            }
        }
        let number = match integer(underlying) {
            Some(Scalar::Bool) | None => Number::Bool(enumeration.next != 0),
            Some(scalar) => Number::wrapped(enumeration.next.cast_unsigned(), scalar),
        };
        enumeration.is_natural &= enumeration.next >= 0;
        enumeration.next = enumeration.next.wrapping_add(1);
        let plain = builder.constant(underlying, &[number], name.span);
        let own = convert::unchecked(builder, plain, enumeration.ty);
        names::declare(builder, self.scopes, name, Binding::Constant(plain));
        (self.scopes).bind_enumerator(enumeration.ty, name, Binding::Constant(own));
        enumeration.enumerators.push((name, own));
    }

    /// Completes an enumeration, after the block of its enumerators is closed.
    pub fn end_enumeration(&mut self, enumeration: Enumeration) -> TypeId {
        if enumeration.is_natural {
            self.builder.natural_enumerations.insert(enumeration.ty);
        }
        if enumeration.scoping == Scoping::Unscoped {
            for (name, value) in enumeration.enumerators {
                names::declare(self.builder, self.scopes, name, Binding::Constant(value));
            }
        }
        enumeration.ty
    }

    /// Adds a bit field to `id`. It joins the unit of the one before it if their types have one
    /// size and it fits there, as in Microsoft's C. A field without a name has a declarator whose
    /// name is no word.
    pub fn add_bit_field(&mut self, id: StructId, mut declarator: Declarator, width: ExprId) {
        let name = declarator.name;
        let ty = declarator.ty.known_part();
        if ty == TypeId::ERROR || width == INVALID {
            return;
        }
        let unit_type = BitField::unit_type(ty);
        let capacity = BitField::capacity(unit_type);
        let least = i64::from(name.kind.is_word());
        let width = (self.builder.integer_value(width))
            .filter(|_| integer(self.builder.ty(width)).is_some());
        let width = match width {
            _ if integer(ty).is_none() || declarator.ty.lacks_length() => {
                let message = "a bit field must be an integer";
                return self
                    .builder
                    .error(name.span, Diag::InvalidBitField, message);
            }
            Some(width) if (least..=capacity.into()).contains(&width) => width as u8,
            _ => {
                let message = format!(
                    "the width of this bit field must be a constant from {least} to {capacity}"
                );
                return self
                    .builder
                    .error(name.span, Diag::InvalidBitField, message);
            }
        };
        if width == 0 {
            return self.builder.type_table.close_unit(id);
        }
        let fields = &self.builder.module[id].fields;
        let last = self.builder.types().open_bit_field(id).filter(|last| {
            last.unit as usize + 1 == fields.len()
                && BitField::capacity(fields[last.unit as usize].ty) == capacity
                && last.offset + last.width + width <= capacity
        });
        let field = BitField {
            unit: last.map_or(fields.len() as u32, |last| last.unit),
            offset: last.map_or(0, |last| last.offset + last.width),
            width,
            ty,
        };
        if last.is_none() {
            // The unit is known by the name of its first field.
            declarator.ty = DeclaredType::Complete(unit_type);
            if !self.add_storage(id, declarator) {
                return;
            }
        }
        self.builder.type_table.add_bit_field(id, field);
        if name.kind.is_word() {
            let listed = hlslc_hir::BitField {
                owner: id,
                unit: field.unit,
                name: self.scopes.text(name).into(),
                ty: ty.underlying(),
                offset: field.offset,
                width,
            };
            self.builder.module.bit_fields.push(listed);
            structs::declare_member(
                self.builder,
                self.scopes,
                id,
                name,
                Binding::BitField(field),
            );
        }
    }
}
