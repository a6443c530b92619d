//! Names, fields, swizzles and indices.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{
    Access, ExprId, ExprKind, Form, Numeric, Object, Scalar, Storage, Type, TypeId, VariableId,
    View,
};

use super::constant::Sources;
use super::{Binding, Checker, INVALID};
use crate::token::Token;
use crate::words::Meaning;

/// A scalar for one component, else a vector.
pub(super) fn scalar_or_vector(scalar: Scalar, count: usize) -> TypeId {
    if count == 1 {
        TypeId::scalar(scalar)
    } else {
        TypeId::vector(scalar, count as u8)
    }
}

/// The components that a swizzle such as `xy` or `_m00_m11` names.
fn swizzle_components(text: &[u8], of: Numeric) -> Option<([u8; 4], usize)> {
    let (mut components, mut count) = ([0; 4], 0);
    if of.is_matrix() {
        let (length, first) = if text.starts_with(b"_m") {
            (4, b'0')
        } else {
            (3, b'1')
        };
        for part in text.chunks(length) {
            let ((3, &[b'_', row, column]) | (4, &[b'_', b'm', row, column])) = (length, part)
            else {
                return None;
            };
            let (row, column) = (row.wrapping_sub(first), column.wrapping_sub(first));
            *components.get_mut(count)? =
                (row < of.rows && column < of.columns).then(|| row * of.columns + column)?;
            count += 1;
        }
    } else {
        let letters = if text[0] >= b'w' { b"xyzw" } else { b"rgba" };
        for letter in text {
            *components.get_mut(count)? = letters[..usize::from(of.columns)]
                .iter()
                .position(|known| known == letter)? as u8;
            count += 1;
        }
    }
    Some((components, count))
}

impl Checker<'_> {
    /// The value that `name` stands for, or `None` if it names a type.
    #[inline]
    pub fn name(&mut self, name: Token) -> Option<ExprId> {
        match self.lookup(name) {
            Some(Binding::Variable(id)) => Some(self.variable(id, name.span)),
            binding => self.other_name(name, binding),
        }
    }

    fn other_name(&mut self, name: Token, binding: Option<Binding>) -> Option<ExprId> {
        Some(match (binding, self.symbols.meaning(name.symbol)) {
            (Some(Binding::Field(field)), _) => match self.this(name.span) {
                Some(this) if self.has_field(this, name, field) => {
                    self.field(this, field, name.span)
                }
                _ => self.error(
                    name.span,
                    Diag::InstanceNeeded,
                    format!("the field '{}' needs an instance", self.text(name)),
                ),
            },
            (Some(Binding::Type(_)), _) | (None, Meaning::Type(_)) => return None,
            _ if self.in_state => self.unresolved(name),
            (None, _) => (self.text(name) == "this")
                .then(|| self.this(name.span))
                .flatten()
                .unwrap_or_else(|| self.undeclared(name)),
            (Some(_), _) => self.error(
                name.span,
                Diag::WrongKindOfName,
                format!("'{}' is not a variable", self.text(name)),
            ),
        })
    }

    /// `Other::field` may name a field of a struct that has nothing to do with the instance.
    fn has_field(&self, this: ExprId, name: Token, field: u32) -> bool {
        let Type::Struct(id) = self.module.ty(self.ty(this)) else {
            return false;
        };
        self.split_member(name)
            .is_none_or(|(owner, _)| self.module.derives_from(id, owner))
            && (field as usize) < self.module[id].fields.len()
    }

    #[cold]
    pub(super) fn undeclared(&mut self, name: Token) -> ExprId {
        self.error(
            name.span,
            Diag::Undeclared,
            format!("'{}' is not declared", self.text(name)),
        )
    }

    /// A name in the value of a state that the effect writer has to look up.
    pub fn unresolved(&mut self, name: Token) -> ExprId {
        self.unresolved_text(self.text(name).into(), name.span)
    }

    pub fn unresolved_text(&mut self, name: String, span: Span) -> ExprId {
        let text = self.module.strings.alloc(name);
        self.leaf(ExprKind::Unresolved(text), TypeId::UINT, span)
    }

    pub(super) fn this(&mut self, span: Span) -> Option<ExprId> {
        let this = self.module[self.function?].this?;
        Some(self.variable(this, span))
    }

    #[inline]
    pub(super) fn variable(&mut self, id: VariableId, span: Span) -> ExprId {
        let ty = self.module[id].ty;
        if ty == TypeId::ERROR {
            return INVALID;
        }
        if self.initialising == Some(Storage::Static)
            && matches!(self.module[id].storage, Storage::Local | Storage::Parameter)
        {
            return self.error(
                span,
                Diag::StaticDependsOnLocal,
                "the value of a static variable cannot depend on a local one",
            );
        }
        let value = self.fixed_value(id).filter(|_| ty.numeric().is_some());
        self.leaf(
            value.map_or(ExprKind::Variable(id), ExprKind::Constant),
            ty,
            span,
        )
    }

    pub(super) fn field(&mut self, base: ExprId, field: u32, span: Span) -> ExprId {
        let Type::Struct(id) = self.module.ty(self.ty(base)) else {
            return INVALID;
        };
        let (ty, first) = (
            self.module[id].fields[field as usize].ty,
            self.module[id].fields[field as usize].first_component,
        );
        match self.constant_run(base) {
            Some(run) => self.leaf(
                ExprKind::Constant(run.part(first, self.module.components(ty))),
                ty,
                span,
            ),
            None => self.node(ExprKind::Field { base, field }, ty, span, &[base]),
        }
    }

    /// `base.name`
    pub fn member_access(&mut self, base: ExprId, name: Token) -> ExprId {
        match self.module.ty(self.ty(base)) {
            Type::Error => return INVALID,
            Type::Numeric(numeric) => {
                if let Some((components, count)) =
                    swizzle_components(self.text(name).as_bytes(), numeric)
                {
                    return self.swizzle(
                        base,
                        components,
                        scalar_or_vector(numeric.scalar, count),
                        name.span,
                    );
                }
            }
            Type::Struct(id) => {
                if let Some(Binding::Field(field)) = self.member(id, name.symbol) {
                    return self.field(base, field, name.span);
                }
            }
            Type::Array { length, .. }
            | Type::Object(
                Object::InputPatch { length, .. } | Object::OutputPatch { length, .. },
            ) if self.text(name) == "Length" => {
                return self.number(length.into(), Scalar::Uint, name.span);
            }
            Type::Object(Object::View(view))
                if is_indexable(view) && self.text(name) == "Length" =>
            {
                return self.view_length(base, view, name);
            }
            _ => {}
        }
        self.error(
            name.span,
            Diag::UnknownMember,
            format!(
                "'{}' has no part called '{}'",
                self.type_name(self.ty(base)),
                self.text(name)
            ),
        )
    }

    pub(super) fn swizzle(
        &mut self,
        base: ExprId,
        components: [u8; 4],
        ty: TypeId,
        span: Span,
    ) -> ExprId {
        let count = self.module.components(ty) as u8;
        if let (Some(run), Some(numeric)) = (self.constant_run(base), self.numeric(base)) {
            let source = |&index: &u8| (run.range().start + usize::from(index), numeric.scalar);
            let sources: Sources = components[..count.into()].iter().map(source).collect();
            return self.converted_constant(ty, &sources, span);
        }
        self.node(
            ExprKind::Swizzle {
                base,
                components,
                count,
            },
            ty,
            span,
            &[base],
        )
    }

    /// `base[index]`
    pub fn index(&mut self, base: ExprId, index: ExprId, span: Span) -> ExprId {
        if base == INVALID || index == INVALID {
            return INVALID;
        }
        let (ty, length) = match self.module.ty(self.ty(base)) {
            Type::Array { element, length }
            | Type::Object(
                Object::InputPatch { element, length } | Object::OutputPatch { element, length },
            ) => (element, length),
            Type::Numeric(numeric) if numeric.is_matrix() => (
                TypeId::vector(numeric.scalar, numeric.columns),
                numeric.rows.into(),
            ),
            Type::Numeric(numeric) if numeric.form == Form::Vector => {
                (TypeId::scalar(numeric.scalar), numeric.columns.into())
            }
            Type::Object(Object::View(view)) if is_indexable(view) => {
                return self.element(base, view, index, None, span);
            }
            _ => {
                return self.error(
                    span,
                    Diag::NotIndexable,
                    format!("'{}' cannot be indexed", self.type_name(self.ty(base))),
                );
            }
        };
        let Some(numeric) = self
            .numeric(index)
            .filter(|numeric| numeric.form == Form::Scalar)
        else {
            return self.error(
                self.span(index),
                Diag::InvalidIndex,
                "an index must be a scalar",
            );
        };
        let index = self.convert(index, self.index_type(numeric.scalar));
        match (self.integer_value(index), self.constant_run(base)) {
            (Some(at), Some(run)) if (0..length.into()).contains(&at) => {
                let size = self.module.components(ty);
                return self.leaf(
                    ExprKind::Constant(run.part(at as u32 * size, size)),
                    ty,
                    span,
                );
            }
            (Some(_), _) => {}
            (None, _) => {
                if let ExprKind::Variable(id) = self.module[self.root(base)].kind {
                    self.module[id].dynamically_indexed = true;
                }
            }
        }
        self.node(ExprKind::Index { base, index }, ty, span, &[base, index])
    }

    /// Whether `base.name` starts `mips[level][coordinates]` or `sample[index][coordinates]`.
    pub fn starts_level_access(&self, base: ExprId, name: Token) -> Option<View> {
        let Type::Object(Object::View(view)) = self.module.ty(self.ty(base)) else {
            return None;
        };
        let has_levels = is_indexable(view)
            && view.access == Access::Read
            && !matches!(view.shape, Shape::Buffer | Shape::Structured);
        (has_levels
            && self.text(name)
                == if view.shape.is_multisampled() {
                    "sample"
                } else {
                    "mips"
                })
        .then_some(view)
    }

    pub fn element(
        &mut self,
        base: ExprId,
        view: View,
        index: ExprId,
        level: Option<ExprId>,
        span: Span,
    ) -> ExprId {
        let coordinates = self.coordinates(index, view.shape.coordinates());
        let level = level.map(|level| self.coordinates(level, 1));
        if coordinates == INVALID || level == Some(INVALID) {
            return INVALID;
        }
        self.node(
            ExprKind::Element {
                view: base,
                coordinates,
                level,
            },
            view.element,
            span,
            &[base, coordinates, level.unwrap_or(base)],
        )
    }

    fn coordinates(&mut self, index: ExprId, count: usize) -> ExprId {
        match self.numeric(index) {
            Some(numeric) if numeric.id() == scalar_or_vector(numeric.scalar, count) => {
                self.convert(index, scalar_or_vector(Scalar::Uint, count))
            }
            None if index == INVALID => index,
            _ => self.error(
                self.span(index),
                Diag::InvalidIndex,
                format!("this index must have {count} components"),
            ),
        }
    }

    /// What is left of an expression without its fields, indices and swizzles.
    pub(super) fn root(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Field { base, .. }
        | ExprKind::Index { base, .. }
        | ExprKind::Swizzle { base, .. } = self.module[expr].kind
        {
            expr = base;
        }
        expr
    }
}

fn is_indexable(view: View) -> bool {
    !matches!(
        view.shape,
        Shape::None | Shape::Raw | Shape::Cube | Shape::CubeArray
    ) && !matches!(view.access, Access::Append | Access::Consume)
}
