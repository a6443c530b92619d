//! Building types, and questions about them.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{
    Access, Form, Modifiers, Norm, Numeric, Object, Scalar, StringId, Type, TypeId, View,
};

use super::{Binding, Checker, Model};
use crate::limits;
use crate::token::Token;
use crate::words::{Meaning, ObjectWord};

/// A type as a declaration names it.
#[derive(Clone, Copy, Debug)]
pub struct TypeSpec {
    pub ty: TypeId,
    pub modifiers: Modifiers,
    pub norm: Norm,
    /// A keyword, a pragma or a switch has chosen the majority.
    pub majority_fixed: bool,
    /// See [`hlslc_hir::Variable::type_alias`].
    pub alias: Option<StringId>,
}

impl TypeSpec {
    pub const fn plain(ty: TypeId) -> Self {
        Self {
            ty,
            modifiers: Modifiers::empty(),
            norm: Norm::None,
            majority_fixed: false,
            alias: None,
        }
    }

    /// Gives a matrix `majority` unless it has one. As in FXC, an array of matrices is left alone.
    #[inline]
    pub fn or_majority(self, majority: Option<Majority>) -> Self {
        match majority
            .filter(|_| !self.majority_fixed)
            .and_then(|majority| majority.apply(self.ty))
        {
            Some(ty) => Self {
                ty,
                majority_fixed: true,
                ..self
            },
            None => self,
        }
    }
}

/// Whether the rows or the columns of a matrix lie together in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Majority {
    Row,
    Column,
}

impl Majority {
    /// The matrix `ty` with this majority, or `None` if `ty` is no matrix.
    pub fn apply(self, ty: TypeId) -> Option<TypeId> {
        let form = if self == Self::Row {
            Form::RowMajorMatrix
        } else {
            Form::Matrix
        };
        ty.numeric()
            .filter(|numeric| numeric.is_matrix())
            .map(|numeric| Numeric { form, ..numeric }.id())
    }
}

impl Checker<'_> {
    /// The type that an identifier names, if it does.
    #[inline]
    pub fn type_named(&mut self, name: Token) -> Option<TypeSpec> {
        match (self.lookup(name), self.symbols.meaning(name.symbol)) {
            (Some(Binding::Type(spec)), _) => Some(spec),
            (None, Meaning::Type(ty) | Meaning::LegacyType(ty)) => Some(TypeSpec::plain(ty)),
            (None, Meaning::Object(word)) if !self.options.strict() => {
                Some(TypeSpec::plain(self.plain_object(word, name)))
            }
            _ => None,
        }
    }

    /// The object type that `word` names with no template arguments.
    pub fn plain_object(&mut self, word: ObjectWord, name: Token) -> TypeId {
        let legacy = matches!(word, ObjectWord::LegacyTexture(_))
            || matches!(self.text(name), "pixelshader" | "vertexshader")
            || matches!(word, ObjectWord::Sampler(shape) if shape != Shape::None);
        if legacy && self.options.strict() {
            self.error(
                name.span,
                Diag::LegacySyntaxInStrictMode,
                format!(
                    "strict mode does not allow Direct3D 9's '{}'",
                    self.text(name)
                ),
            );
        }
        let element = if matches!(word, ObjectWord::View(Shape::Raw, _)) {
            TypeId::UINT
        } else {
            TypeId::vector(Scalar::Float, 4)
        };
        self.object_type(word, TypeSpec::plain(element), 0, name.span)
    }

    /// `count` is the number of samples or control points.
    pub fn object_type(
        &mut self,
        word: ObjectWord,
        element: TypeSpec,
        count: u32,
        span: Span,
    ) -> TypeId {
        let (norm, element) = (element.norm, element.ty);
        if element == TypeId::ERROR {
            return element;
        }
        if self.type_depth(element) >= limits::TYPE_DEPTH {
            self.past_limit(span, limits::TYPE_DEPTH.into(), "nested types");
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
            ObjectWord::View(shape, access) => {
                self.check_element(element, shape != Shape::Structured, span);
                view(shape, access)
            }
            ObjectWord::LegacyTexture(shape) => {
                self.check_element(element, true, span);
                view(shape, Access::Read)
            }
            ObjectWord::Sampler(shape) => Object::Sampler {
                shape,
                comparison: false,
            },
            ObjectWord::ComparisonSampler => Object::Sampler {
                shape: Shape::None,
                comparison: true,
            },
            ObjectWord::InputPatch | ObjectWord::OutputPatch => {
                self.check_element(element, false, span);
                if count == 0 {
                    self.error(
                        span,
                        Diag::TypeMismatch,
                        "a patch needs at least one control point",
                    );
                }
                match word {
                    ObjectWord::InputPatch => Object::InputPatch {
                        element,
                        length: count,
                    },
                    _ => Object::OutputPatch {
                        element,
                        length: count,
                    },
                }
            }
            ObjectWord::Stream(kind) => {
                self.check_element(element, false, span);
                Object::Stream { kind, element }
            }
            ObjectWord::Effect(object) => Object::Effect(object),
        };
        self.module.intern(Type::Object(object))
    }

    fn check_element(&mut self, element: TypeId, typed: bool, span: Span) {
        let (code, message) = match self.module.ty(element) {
            Type::Object(_) | Type::String | Type::Interface(_) | Type::Void => {
                (Diag::ObjectElement, "an element cannot be an object")
            }
            Type::Array { .. } if typed => (
                Diag::NonNumericType,
                "the element of a typed resource cannot be an array",
            ),
            _ if self.has_objects(element) => (
                Diag::NestedResource,
                "a resource cannot hold other resources",
            ),
            _ if self.module.components(element) == 0 => (
                Diag::NonNumericType,
                "an element needs at least one component",
            ),
            _ if !typed => return,
            _ => {
                let scalars = if self.module.components(element) <= 4 {
                    self.scalars(element)
                } else {
                    Default::default()
                };
                let words: usize = scalars
                    .iter()
                    .map(|&scalar| 1 + usize::from(scalar == Scalar::Double))
                    .sum();
                if !(1..=4).contains(&words) {
                    (
                        Diag::NonNumericType,
                        "the element of a typed resource must be one to four 32-bit words",
                    )
                } else if scalars.iter().any(|&scalar| scalar != scalars[0]) {
                    (
                        Diag::TypeMismatch,
                        "the components of a typed resource's element must have one type",
                    )
                } else {
                    return;
                }
            }
        };
        self.error(span, code, message);
    }

    /// `length` is 0 for an unbounded array.
    pub fn array_type(&mut self, element: TypeId, length: u32, span: Span) -> TypeId {
        if element == TypeId::ERROR {
            return element;
        }
        if self.type_depth(element) >= limits::TYPE_DEPTH {
            self.past_limit(span, limits::TYPE_DEPTH.into(), "nested types");
            return TypeId::ERROR;
        }
        let (inner, count) = self.module.innermost(element);
        if u64::from(count) * u64::from(length) > limits::ARRAY_ELEMENTS
            && !self.is_descriptor(inner)
        {
            self.error(
                span,
                Diag::ArrayLengthOutOfRange,
                format!(
                    "the limit of {} elements in an array is exceeded",
                    limits::ARRAY_ELEMENTS
                ),
            );
            return TypeId::ERROR;
        }
        if self.weight(element) * u64::from(length) > limits::TYPE_COMPONENTS {
            self.past_limit(span, limits::TYPE_COMPONENTS, "components in one type");
            return TypeId::ERROR;
        }
        self.module.intern(Type::Array { element, length })
    }

    /// Whether an array of `ty` is a range of descriptors, as in shader model 5.1, which may be unbounded.
    pub fn is_descriptor(&self, ty: TypeId) -> bool {
        self.options.model == Model::FiveOne
            && matches!(
                self.module.ty(self.module.innermost(ty).0),
                Type::Object(Object::View(_) | Object::Sampler { .. })
            )
    }

    /// The components of a type, where even an empty struct counts as one: what a walk over it costs.
    pub(super) fn weight(&self, ty: TypeId) -> u64 {
        match self.module.ty(ty) {
            Type::Array { element, length } => self.weight(element) * u64::from(length.max(1)),
            Type::Struct(id) => self.struct_facts[id.index()].weight.max(1),
            Type::Numeric(numeric) => numeric.components().into(),
            _ => 1,
        }
    }

    /// Whether `ty` is an interface, or an array of them.
    #[inline]
    pub(super) fn is_interface(&self, ty: TypeId) -> bool {
        ty.numeric().is_none()
            && matches!(
                self.module.ty(self.module.innermost(ty).0),
                Type::Interface(_)
            )
    }

    /// Whether `ty` is a UAV, or an array of them.
    pub(super) fn is_uav(&self, ty: TypeId) -> bool {
        matches!(self.module.ty(self.module.innermost(ty).0), Type::Object(Object::View(view)) if view.access != Access::Read)
    }

    pub(super) fn holds_stream(&self, ty: TypeId) -> bool {
        match self.module.ty(self.module.innermost(ty).0) {
            Type::Struct(id) => self.struct_facts[id.index()].has_stream,
            other => matches!(other, Type::Object(Object::Stream { .. })),
        }
    }

    /// In shader model 5.1 an array of resources is one range of registers, which no list can fill.
    pub(super) fn has_descriptor_array(&self, ty: TypeId) -> bool {
        match self.module.ty(ty) {
            Type::Array { element, .. } => {
                self.is_descriptor(element) || self.has_descriptor_array(element)
            }
            Type::Struct(id) => self.struct_facts[id.index()].has_descriptor_array,
            _ => false,
        }
    }

    pub(super) fn type_depth(&self, ty: TypeId) -> u32 {
        match self.module.ty(ty) {
            Type::Array { element, .. }
            | Type::Object(
                Object::View(View { element, .. })
                | Object::InputPatch { element, .. }
                | Object::OutputPatch { element, .. }
                | Object::Stream { element, .. },
            ) => self.type_depth(element) + 1,
            Type::Struct(id) => self.struct_facts[id.index()].depth + 1,
            _ => 0,
        }
    }

    /// Whether any component is not a number.
    pub fn has_objects(&self, ty: TypeId) -> bool {
        match self.module.ty(ty) {
            Type::Numeric(_) | Type::Void | Type::Error => false,
            Type::Array { element, .. } => self.has_objects(element),
            Type::Struct(id) => self.struct_facts[id.index()].has_objects,
            _ => true,
        }
    }

    /// Whether the types are equal but for the majority of matrices.
    #[inline]
    pub fn same_type(&self, left: TypeId, right: TypeId) -> bool {
        left == right
            || match (self.module.ty(left), self.module.ty(right)) {
                (Type::Numeric(left), Type::Numeric(right)) => {
                    left.is_matrix()
                        && right.is_matrix()
                        && Numeric {
                            form: right.form,
                            ..left
                        } == right
                }
                (
                    Type::Array {
                        element: left,
                        length,
                    },
                    Type::Array {
                        element: right,
                        length: other,
                    },
                ) => length == other && self.same_type(left, right),
                _ => false,
            }
    }

    /// How a message names a type.
    pub fn type_name(&self, ty: TypeId) -> String {
        self.module.type_name(super::concrete(ty))
    }
}
