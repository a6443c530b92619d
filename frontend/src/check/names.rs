//! Names in expressions and types: the step from what [`Scopes`] finds to a node or a type.

use hlslc_common::{Diag, Span};
use hlslc_hir::{ExprId, ExprKind, Type, TypeId};

use super::advice::{self, Wanted};
use super::expr::{access, bit_field, store};
use super::types::{self, TypeSpec, numbers};
use super::{Binding, Builder, INVALID, Scopes, heaps};
use crate::token::Token;
use crate::words::Meaning;

/// What becomes of a name that is not a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownNames {
    Report,
    /// In the value of an effect's state it may be a word such as `LINEAR`, which the writer of the
    /// effect looks up.
    Keep,
}

/// The type that an identifier names, if it names one.
#[inline]
pub fn type_named(builder: &mut Builder, scopes: &Scopes, name: Token) -> Option<TypeSpec> {
    let ty = match scopes.lookup(name) {
        Some(Binding::Type(spec)) => return Some(spec),
        Some(_) => return None,
        None => match scopes.meaning(name) {
            Meaning::Type(ty) => numbers::plain_type(builder.options, ty),
            Meaning::LegacyType(ty) if !builder.is_dxc() => ty,
            Meaning::SizedType(ty) if numbers::lacking(builder.options, ty).is_none() => ty,
            Meaning::Predefined(word) => word.ty(builder)?,
            // Of the spellings in another letter case, DXC has one.
            Meaning::Object(_) if builder.is_dxc() && scopes.text(name) != "Texture" => {
                return None;
            }
            Meaning::Object(word) if !builder.options.is_strict() => {
                types::build::plain_object(builder, word, scopes.text(name), name.span)
            }
            _ => return None,
        },
    };
    Some(TypeSpec::plain(ty))
}

/// The value that an identifier stands for, or `None` if it names a type.
#[inline]
pub fn value(
    builder: &mut Builder,
    scopes: &Scopes,
    name: Token,
    unknown: UnknownNames,
) -> Option<ExprId> {
    match scopes.lookup(name) {
        Some(Binding::Variable(id)) => Some(access::variable(builder, id, name.span)),
        binding => non_variable(builder, scopes, name, binding, unknown),
    }
}

/// The value of `name`, which refers to `binding`.
pub fn bound_value(
    builder: &mut Builder,
    scopes: &Scopes,
    name: Token,
    binding: Binding,
) -> ExprId {
    match binding {
        Binding::Variable(id) => access::variable(builder, id, name.span),
        _ => non_variable(builder, scopes, name, Some(binding), UnknownNames::Report)
            .unwrap_or_else(|| not_a_variable(builder, scopes, name)),
    }
}

#[cold]
fn not_a_variable(builder: &mut Builder, scopes: &Scopes, name: Token) -> ExprId {
    let message = format!("'{}' is not a variable", scopes.text(name));
    builder.invalid(name.span, Diag::WrongKindOfName, message)
}

/// `base.name`, where `name` refers to `binding` in the struct of `base`.
pub fn bound_member(
    builder: &mut Builder,
    scopes: &Scopes,
    base: ExprId,
    name: Token,
    binding: Binding,
) -> ExprId {
    match binding {
        Binding::Field(field) => access::field(builder, base, field, name.span),
        Binding::BitField(field) => bit_field::read(builder, base, field, name.span),
        _ => {
            let value = bound_value(builder, scopes, name, binding);
            after_object(builder, Some(base), value)
        }
    }
}

/// `value`, a static member, after any side effects of the `object` that it is reached through.
pub(super) fn after_object(builder: &mut Builder, object: Option<ExprId>, value: ExprId) -> ExprId {
    match object {
        Some(object) if value != INVALID && !store::is_pure(builder, object) => {
            builder.then(object, value, builder.span(value))
        }
        _ => value,
    }
}

fn non_variable(
    builder: &mut Builder,
    scopes: &Scopes,
    name: Token,
    binding: Option<Binding>,
    unknown: UnknownNames,
) -> Option<ExprId> {
    let text = scopes.text(name);
    Some(match (binding, scopes.meaning(name)) {
        (Some(member @ Binding::Field(field)), _) => {
            field_of_this(builder, scopes, name, field, member)
        }
        (Some(member @ Binding::BitField(field)), _) => {
            field_of_this(builder, scopes, name, field.unit, member)
        }
        (Some(Binding::Constant(value)), _) => {
            builder.leaf(builder.kind(value), builder.ty(value), name.span)
        }
        (Some(Binding::Type(_)), _) | (None, Meaning::Type(_)) => return None,
        (None, Meaning::SizedType(ty)) if numbers::lacking(builder.options, ty).is_none() => {
            return None;
        }
        _ if unknown == UnknownNames::Keep => unresolved(builder, text.into(), name.span),
        (None, Meaning::Predefined(word)) => word.value(builder, text, name.span)?,
        (None, _)
            if text == "this"
                && let Some(this) = access::this(builder, name.span) =>
        {
            this
        }
        (None, _) if let Some(heap) = heaps::named(builder, text, name.span) => heap,
        (None, _) => {
            undeclared(builder, text, name.span);
            advice::near_name(builder, scopes, name, Wanted::Value);
            INVALID
        }
        (Some(_), _) => not_a_variable(builder, scopes, name),
    })
}

/// A field that a method names without an object. `member` is stored at the position `field`.
fn field_of_this(
    builder: &mut Builder,
    scopes: &Scopes,
    name: Token,
    field: u32,
    member: Binding,
) -> ExprId {
    // `Other::field` may name a field of a struct that has nothing to do with `this`.
    if let Some(this) = access::this(builder, name.span)
        && let Type::Struct(id) = builder.module.ty(builder.ty(this))
        && (field as usize) < builder.module[id].fields.len()
        && scopes
            .member_name(name)
            .is_none_or(|named| builder.module.derives_from(id, named.owner))
// A struct inside another sees that one's fields too.
&& (!builder.is_dxc() || scopes.is_qualified(name) || scopes.member(id, name.symbol).is_some())
    {
        return bound_member(builder, scopes, this, name, member);
    }
    let message = format!("the field '{}' needs an instance", scopes.text(name));
    builder.invalid(name.span, Diag::InstanceNeeded, message)
}

/// `base.name`
#[inline]
pub fn member(builder: &mut Builder, scopes: &Scopes, base: ExprId, name: Token) -> ExprId {
    if builder.numeric(base).is_none()
        && let Type::Struct(id) = builder.module.ty(builder.ty(base))
        && let Some(Binding::Field(field)) = scopes.member(id, name.symbol)
    {
        return access::field(builder, base, field, name.span);
    }
    access::builtin_member(builder, base, scopes.text(name), name.span)
}

/// A word in the value of a state, which the writer of the effect has to look up.
pub fn unresolved(builder: &mut Builder, word: String, span: Span) -> ExprId {
    let word = builder.module.strings.alloc(word);
    builder.leaf(ExprKind::Unresolved(word), TypeId::UINT, span)
}

#[cold]
pub(super) fn undeclared(builder: &mut Builder, name: &str, span: Span) -> ExprId {
    let message = numbers::missing_type(builder.options, name)
        .unwrap_or_else(|| format!("'{name}' is not declared"));
    builder.invalid(span, Diag::Undeclared, message)
}

/// Binds `name` in the current scope, and reports it if that scope has it already.
pub fn declare(builder: &mut Builder, scopes: &mut Scopes, name: Token, binding: Binding) {
    let is_free = match (scopes.declared_here(name), binding) {
        (None, _) => true,
        // DXC lets a typedef be repeated.
        (Some(Binding::Type(earlier)), Binding::Type(new)) => {
            builder.is_dxc() && builder.types().same(earlier.ty, new.ty)
        }
        _ => false,
    };
    if !is_free {
        redefinition(builder, scopes, name);
    }
    scopes.bind(name, binding);
}

#[cold]
pub fn redefinition(builder: &mut Builder, scopes: &Scopes, name: Token) {
    let earlier = scopes.declared_here(name);
    let earlier = earlier.and_then(|it| advice::span_of(&builder.module, it));
    redefinition_of(builder, scopes, name, earlier);
}

/// `earlier` is where the name was defined before.
#[cold]
pub fn redefinition_of(builder: &mut Builder, scopes: &Scopes, name: Token, earlier: Option<Span>) {
    let message = format!("'{}' is already defined", scopes.text(name));
    builder.error(name.span, Diag::Redefinition, message);
    if let Some(earlier) = earlier.filter(|&it| it != name.span) {
        builder
            .report
            .note(earlier, "the earlier definition is here");
    }
}

/// Whether a variable or a function may take over the name of `earlier` in its own scope. As in
/// C++, DXC keeps the names of structs and enumerations apart.
pub(super) fn may_hide(builder: &Builder, earlier: Binding) -> bool {
    builder.is_dxc()
        && matches!(earlier, Binding::Type(spec) if spec.alias.is_none()
            && (spec.ty.enumeration().is_some() || matches!(builder.module.ty(spec.ty), Type::Struct(_))))
}
