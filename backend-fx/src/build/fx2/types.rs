//! The types of an `fx_2_0` effect's parameters.

use hlslc_common::reflection::{BaseType, Shape, TypeClass};
use hlslc_common::{Name, Reported, Span};
use hlslc_hir::{self as hir, Access, EffectObject, Form, Object, StructId, TypeId};

use crate::build::Builder;
use crate::build::values::{element_type, semantic_text};
use crate::fx2::{PIXEL_SHADER, Type, VERTEX_SHADER};
use crate::number::Scalar;

/// The shapes of textures and of samplers, in the order of their base types.
const SHAPES: [Shape; 5] = [
    Shape::None,
    Shape::Texture1D,
    Shape::Texture2D,
    Shape::Texture3D,
    Shape::Cube,
];

/// The base type of an object that Direct3D 9 knows.
pub(super) fn object_base(ty: hir::Type) -> Option<BaseType> {
    let shaped = |first: BaseType, shape| {
        let position = SHAPES.iter().position(|&known| known == shape)?;
        Some(BaseType(first.0 + position as u16))
    };
    match ty {
        hir::Type::String => Some(BaseType::STRING),
        hir::Type::Object(Object::View(view)) if view.access == Access::Read => {
            shaped(BaseType::TEXTURE, view.shape)
        }
        hir::Type::Object(Object::Sampler {
            shape,
            comparison: false,
        }) => shaped(BaseType::SAMPLER, shape),
        hir::Type::Object(Object::Effect(EffectObject::PixelShader)) => Some(PIXEL_SHADER),
        hir::Type::Object(Object::Effect(EffectObject::VertexShader)) => Some(VERTEX_SHADER),
        _ => None,
    }
}

/// Whether variables of the type are silently left out. Direct3D 10's objects are, so that one
/// source can serve both. Those of Direct3D 11 are errors.
pub(super) fn is_left_out(ty: hir::Type) -> bool {
    use EffectObject::{ComputeShader, DomainShader, HullShader};
    let hir::Type::Object(object) = ty else {
        return false;
    };
    let is_of_direct3d_11 = match object {
        Object::View(view) => {
            view.access != Access::Read || matches!(view.shape, Shape::Raw | Shape::Structured)
        }
        Object::Effect(HullShader | DomainShader | ComputeShader) => true,
        _ => false,
    };
    object_base(ty).is_none() && !is_of_direct3d_11
}

pub(super) fn number_base(scalar: Scalar) -> BaseType {
    match scalar {
        Scalar::Float => BaseType::FLOAT,
        Scalar::Bool => BaseType::BOOL,
        Scalar::Int | Scalar::Uint => BaseType::INT,
    }
}

/// See [`Type::extent`].
pub(super) fn extent(numeric: hir::Numeric) -> [u32; 2] {
    if numeric.is_matrix() {
        [numeric.rows.into(), numeric.columns.into()]
    } else {
        [numeric.columns.into(), 1]
    }
}

impl Builder<'_> {
    /// The type of the parameter, annotation or member called `name`.
    pub(super) fn legacy_type(
        &mut self,
        name: &Name,
        id: TypeId,
        semantic: Option<&hir::Semantic>,
        span: Span,
    ) -> Result<Type, Reported> {
        let (element, elements) = element_type(self.module, id);
        let mut ty = Type {
            name: name.clone(),
            semantic: semantic_text(semantic),
            elements,
            ..Type::default()
        };
        match self.module.ty(element) {
            hir::Type::Numeric(numeric) => {
                ty.class = match numeric.form {
                    Form::Scalar => TypeClass::Scalar,
                    Form::Vector => TypeClass::Vector,
                    Form::Matrix | Form::RowMajorMatrix => TypeClass::RowMajor,
                };
                ty.base = number_base(self.scalar(numeric.scalar, span)?);
                ty.extent = extent(numeric);
            }
            hir::Type::Struct(id) => {
                ty.class = TypeClass::Struct;
                ty.members = self.legacy_members(name, id, span)?;
            }
            object => {
                let Some(base) = object_base(object) else {
                    let message = format!("fx_2_0 does not have the type of '{name}'");
                    return Err(self.error(span, message));
                };
                if elements != 0 && matches!(object, hir::Type::Object(Object::View(_))) {
                    let message =
                        format!("'{name}' is an array of textures, which fx_2_0 does not have");
                    return Err(self.error(span, message));
                }
                ty.class = TypeClass::Object;
                ty.base = base;
            }
        }
        Ok(ty)
    }

    fn legacy_members(
        &mut self,
        name: &str,
        id: StructId,
        span: Span,
    ) -> Result<Vec<Type>, Reported> {
        let fields = &self.module[id].fields;
        self.count_parts(fields.len(), span)?;
        let mut members = Vec::with_capacity(fields.len());
        for field in fields {
            members.push(self.legacy_type(&field.name, field.ty, field.semantic.as_ref(), span)?);
        }
        if members.is_empty() || members.iter().any(|it| it.class == TypeClass::Object) {
            let message = format!("the struct '{name}' must have members, and only numbers");
            return Err(self.error(span, message));
        }
        Ok(members)
    }
}
