//! Declares enumerations and bit fields.

use hlslc_common::{Diag, Span};
use hlslc_hir::{ExprId, Form, Scalar, StructId, TypeId};

use super::{Declarator, DeclaredType, Structs, structs};
use crate::check::expr::bit_field::BitField;
use crate::check::expr::convert;
use crate::check::types::{Scoping, TypeSpec, numbers};
use crate::check::{Binding, INVALID, Number, names};
use crate::token::Token;

/// An enumeration whose braces are open.
pub struct Enumeration {
    ty: TypeId,
    scoping: Scoping,
    name: Option<Token>,
    /// Whether it is a plain `enum` with no stated type, so that its values choose one.
    is_inferred: bool,
    enumerators: Vec<(Token, i64)>,
}

impl Enumeration {
    /// The scalar type that holds `values`.
    fn scalar(&self, values: impl Iterator<Item = i64>) -> Scalar {
        match integer(self.ty) {
            Some(stated) if !self.is_inferred => stated,
            _ => numbers::narrowest_integer(values),
        }
    }
}

fn number(value: i64, scalar: Scalar) -> Number {
    match scalar {
        Scalar::Bool => Number::Bool(value != 0),
        _ => Number::wrapped(value.cast_unsigned(), scalar),
    }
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
        Enumeration {
            ty,
            scoping,
            name,
            is_inferred: stated.is_none() && scoping == Scoping::Unscoped,
            enumerators: Vec::new(),
        }
    }

    /// Declares the name of an enumeration: once for its enumerators, and once its type is final.
    pub fn name_enumeration(&mut self, enumeration: &Enumeration) {
        if let Some(name) = enumeration.name {
            let binding = Binding::Type(TypeSpec::plain(enumeration.ty));
            names::declare(self.builder, self.scopes, name, binding);
        }
    }

    /// Adds an enumerator. Up to the closing brace its name is a plain integer.
    pub fn add_enumerator(
        &mut self,
        enumeration: &mut Enumeration,
        name: Token,
        given: Option<ExprId>,
    ) {
        let builder = &mut *self.builder;
        let mut value = (enumeration.enumerators.last()).map_or(0, |last| last.1.wrapping_add(1));
        if let Some(given) = given.filter(|&given| given != INVALID) {
            match builder
                .values(given)
                .filter(|_| integer(builder.ty(given)).is_some())
            {
                Some(&[Number::Unsigned(bits)]) => value = bits.cast_signed(),
                Some(&[number]) => value = number.to_i64(),
                _ => {
                    let message = "the value of an enumerator must be a constant integer";
                    builder.error(name.span, Diag::NotConstant, message);
                }
            }
        }
        let scalar = enumeration.scalar(std::iter::once(value));
        let plain = builder.number(number(value, scalar), scalar, name.span);
        names::declare(builder, self.scopes, name, Binding::Constant(plain));
        (self.scopes).bind_enumerator(enumeration.ty, name, Binding::Constant(plain));
        enumeration.enumerators.push((name, value));
    }

    /// Completes an enumeration, after the block of its enumerators is closed.
    pub fn end_enumeration(&mut self, mut enumeration: Enumeration) -> TypeId {
        let values = || enumeration.enumerators.iter().map(|&(_, value)| value);
        let mut scalar = enumeration.scalar(values());
        let fits_int = scalar == Scalar::Int;
        let is_natural = enumeration.is_inferred && values().all(|value| value >= 0);
        if is_natural {
            scalar = Scalar::unsigned(scalar.width());
        }
        if let Some(number) = enumeration.ty.enumeration() {
            enumeration.ty = TypeId::scalar(scalar).as_enumeration(number);
        }
        if is_natural && fits_int {
            self.builder.promoted_enumerations.insert(enumeration.ty);
        }
        self.name_enumeration(&enumeration);
        for (name, value) in enumeration.enumerators {
            let plain = self
                .builder
                .number(number(value, scalar), scalar, name.span);
            let own = Binding::Constant(convert::unchecked(self.builder, plain, enumeration.ty));
            self.scopes.bind_enumerator(enumeration.ty, name, own);
            if enumeration.scoping == Scoping::Unscoped {
                names::declare(self.builder, self.scopes, name, own);
            }
        }
        enumeration.ty
    }

    /// Adds a bit field to `id`. It joins the unit of the one before it if their types have one
    /// size and it fits there, as in Microsoft's C. For SPIR-V the types must be equal. A field without a name has a declarator whose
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
                && (last.ty == ty || !self.builder.options.is_for_spirv)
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
