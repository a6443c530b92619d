//! Makes array and object types, and checks their elements. A type with an error is
//! [`TypeId::ERROR`].

use hlslc_common::arithmetic::Width;
use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{Access, Object, Scalar, Type, TypeId, View};

use super::{TypeSpec, Types};
use crate::check::Builder;
use crate::limits;
use crate::words::ObjectWord;

/// The 32-bit words that fit into an element of a typed resource.
const TEXEL_WORDS: usize = 4;

const EMPTY_ELEMENT: &str = "an element needs at least one component";

/// Whether another type can be wrapped around `element`.
fn can_nest(builder: &mut Builder, element: TypeId, span: Span) -> bool {
    if builder.types().depth(element) >= limits::TYPE_DEPTH.max {
        builder.report.stop(span, limits::TYPE_DEPTH);
        return false;
    }
    element != TypeId::ERROR
}

/// `length` is 0 for an unbounded array.
pub fn array(builder: &mut Builder, element: TypeId, length: u32, span: Span) -> TypeId {
    if !can_nest(builder, element, span) {
        return TypeId::ERROR;
    }
    let types = builder.types();
    let elements = u64::from(builder.module.innermost(element).1) * u64::from(length);
    if elements > limits::ARRAY_ELEMENTS.max as u64
        && !types.is_descriptor(element)
        && !builder.is_dxc()
    {
        let message = limits::ARRAY_ELEMENTS.to_string();
        builder.error(span, Diag::ArrayLengthOutOfRange, message);
        return TypeId::ERROR;
    }
    if types.walk_cost(element) * u64::from(length) > limits::TYPE_COMPONENTS.max as u64 {
        builder.report.stop(span, limits::TYPE_COMPONENTS);
        return TypeId::ERROR;
    }
    builder.module.intern(Type::Array { element, length })
}

/// The object type that `word`, which is spelt `text`, names without template arguments.
pub fn plain_object(builder: &mut Builder, word: ObjectWord, text: &str, span: Span) -> TypeId {
    let is_direct3d9 = match word {
        ObjectWord::LegacyTexture(_) => true,
        ObjectWord::Sampler(shape) => shape != Shape::None,
        _ => matches!(text, "pixelshader" | "vertexshader"),
    };

    let is_unknown = matches!(word, ObjectWord::LegacyTexture(shape) | ObjectWord::Sampler(shape) if shape != Shape::None);
    if is_unknown && builder.is_dxc() {
        builder.error(
            span,
            Diag::LegacyFeature,
            format!("shader model 6 has no '{text}'"),
        );
    } else if is_direct3d9 && builder.options.is_strict() && !builder.is_dxc() {
        let message = format!("strict mode does not allow Direct3D 9's '{text}'");
        builder.error(span, Diag::LegacySyntaxInStrictMode, message);
    }
    let element = match word {
        ObjectWord::View(Shape::Raw, _) => TypeId::UINT,
        _ => TypeId::vector(Scalar::Float, 4),
    };
    object(builder, word, TypeSpec::plain(element), 0, span)
}

/// `word<element, count>`. `count` is the number of samples or control points, or 0.
pub fn object(
    builder: &mut Builder,
    word: ObjectWord,
    element: TypeSpec,
    count: u32,
    span: Span,
) -> TypeId {
    let TypeSpec {
        ty: element, norm, ..
    } = element;
    if !can_nest(builder, element, span) {
        return TypeId::ERROR;
    }
    let view = |shape, access| {
        Object::View(View {
            shape,
            access,
            element,
            norm,
            samples: count,
        })
    };
    let object = match word {
        ObjectWord::View(shape, access) => view(shape, access),
        ObjectWord::LegacyTexture(shape) => view(shape, Access::Read),
        ObjectWord::Sampler(shape) => Object::Sampler {
            shape,
            comparison: false,
        },
        ObjectWord::ComparisonSampler => Object::Sampler {
            shape: Shape::None,
            comparison: true,
        },
        ObjectWord::InputPatch => Object::InputPatch {
            element,
            length: count,
        },
        ObjectWord::OutputPatch => Object::OutputPatch {
            element,
            length: count,
        },
        ObjectWord::Stream(kind) => Object::Stream { kind, element },
        ObjectWord::Effect(object) => Object::Effect(object),
    };
    let fault = match object {
        Object::Sampler { .. } | Object::Effect(_) => None,
        Object::View(view)
            if view.shape != Shape::Structured
                && builder.options.dialect.is_dxc()
                && element != TypeId::ERROR
                && element.numeric().is_none_or(|it| it.is_matrix()) =>
        {
            let message = "the element of a typed resource must be a scalar or a vector";
            Some((Diag::InvalidElement, message))
        }
        Object::View(view) if view.shape != Shape::Structured => {
            texel_fault(builder.types(), element)
        }
        _ => element_fault(builder.types(), element),
    };
    if let Some((kind, message)) = fault {
        builder.error(span, kind, message);
    }
    builder.module.intern(Type::Object(object))
}

/// Checks the element of a `ConstantBuffer` or a `TextureBuffer`. `keyword` is one of those words.
pub fn check_buffer_element(builder: &mut Builder, keyword: &str, element: TypeId, span: Span) {
    if !matches!(builder.module.ty(element), Type::Struct(_) | Type::Error) {
        let message = format!("the element of a '{keyword}' must be a struct");
        builder.error(span, Diag::ElementNotStruct, message);
    } else if builder.module.components(element) == 0 && !builder.is_dxc() {
        builder.error(span, Diag::InvalidElement, EMPTY_ELEMENT);
    }
}

/// Why `element` cannot be the element of any resource, patch or stream.
fn element_fault(types: Types, element: TypeId) -> Option<(Diag, &'static str)> {
    Some(match types.module.ty(element) {
        Type::Object(_) | Type::String | Type::Interface(_) | Type::Void => {
            (Diag::ObjectElement, "an element cannot be an object")
        }
        _ if types.has_objects(element) => (
            Diag::NestedResource,
            "a resource cannot hold other resources",
        ),
        Type::Struct(id) if types.table.dialect.is_dxc() && types.is_complete(id) => return None,
        _ if types.module.components(element) == 0 => (Diag::InvalidElement, EMPTY_ELEMENT),
        _ => return None,
    })
}

/// Why `element` cannot be the element of a texture or a typed buffer.
fn texel_fault(types: Types, element: TypeId) -> Option<(Diag, &'static str)> {
    const TOO_LARGE: (Diag, &str) = (
        Diag::InvalidElement,
        "the element of a typed resource must be one to four 32-bit words",
    );
    if let Type::Array { .. } = types.module.ty(element) {
        let message = "the element of a typed resource cannot be an array";
        return Some((Diag::InvalidElement, message));
    }
    if let Some(fault) = element_fault(types, element) {
        return Some(fault);
    }
    if types.module.components(element) as usize > TEXEL_WORDS {
        return Some(TOO_LARGE);
    }
    let scalars = types.scalars(element);
    let wide = scalars.iter().filter(|scalar| scalar.width() == Width::W64);
    if scalars.len() + wide.count() > TEXEL_WORDS {
        return Some(TOO_LARGE);
    }
    if scalars.iter().any(|&scalar| scalar != scalars[0]) {
        let message = "the components of a typed resource's element must have one type";
        return Some((Diag::MixedElement, message));
    }
    None
}
