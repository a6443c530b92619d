//! Types. They are interned, so equal types have equal ids. A numeric type is encoded in its id,
//! and needs no table.

use hlslc_common::data_type::FieldAccess;
use hlslc_common::reflection::Shape;
use hlslc_common::{Name, Span};

use crate::{FunctionId, Modifiers, Scalar, Semantic, StringId, StructId, VulkanId};

/// How a numeric type arranges its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Scalar,
    /// One row.
    Vector,
    /// Column-major in memory.
    Matrix,
    RowMajorMatrix,
}

impl Form {
    /// In declaration order.
    const ALL: [Self; 4] = [
        Self::Scalar,
        Self::Vector,
        Self::Matrix,
        Self::RowMajorMatrix,
    ];
}

// The id of a numeric type has two bits each for the columns less one, the rows less one and the
// form, from the lowest up. The scalar type is above those.
const FIELD_MASK: u32 = 0b11;
const ROWS_SHIFT: u32 = 2;
const FORM_SHIFT: u32 = 4;
const SCALAR_SHIFT: u32 = 6;
// The id of an enumeration is that of its underlying type, with its number and a flag above that.
// The flag is the sign bit, so one signed comparison tells the numeric types from the rest.
const ENUMERATION_SHIFT: u32 = 12;
const NUMERIC_MASK: u32 = (1 << ENUMERATION_SHIFT) - 1;
const ENUMERATION_FLAG: u32 = 1 << 31;

/// A scalar, vector or matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Numeric {
    pub scalar: Scalar,
    pub form: Form,
    pub rows: u8,
    pub columns: u8,
}

impl Numeric {
    /// The number of components.
    #[inline]
    pub const fn components(self) -> u32 {
        self.rows as u32 * self.columns as u32
    }

    /// Of either majority.
    #[inline]
    pub const fn is_matrix(self) -> bool {
        matches!(self.form, Form::Matrix | Form::RowMajorMatrix)
    }

    /// The id of this type.
    #[inline]
    pub const fn id(self) -> TypeId {
        TypeId(
            (self.scalar as u32) << SCALAR_SHIFT
                | (self.form as u32) << FORM_SHIFT
                | (self.rows as u32 - 1) << ROWS_SHIFT
                | (self.columns as u32 - 1),
        )
    }
}

/// A type. [`Module::ty`](crate::Module::ty) gives its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub(crate) u32);

impl TypeId {
    pub const BOOL: Self = Self::scalar(Scalar::Bool);
    pub const INT: Self = Self::scalar(Scalar::Int);
    pub const UINT: Self = Self::scalar(Scalar::Uint);
    pub const FLOAT: Self = Self::scalar(Scalar::Float);
    /// The first id after those of the numeric types.
    pub const VOID: Self = Self((Scalar::ALL.len() as u32) << SCALAR_SHIFT);
    pub const STRING: Self = Self(Self::VOID.0 + 1);
    /// The type of `NULL`.
    pub const NULL: Self = Self(Self::VOID.0 + 2);
    /// The type of an expression or a declaration that has an error.
    pub const ERROR: Self = Self(Self::VOID.0 + 3);
    pub(crate) const FIRST_INTERNED: u32 = Self::VOID.0 + 4;

    /// A scalar type.
    #[inline]
    pub const fn scalar(scalar: Scalar) -> Self {
        Numeric {
            scalar,
            form: Form::Scalar,
            rows: 1,
            columns: 1,
        }
        .id()
    }

    /// A vector of 1 to 4 components.
    #[inline]
    pub const fn vector(scalar: Scalar, columns: u8) -> Self {
        Numeric {
            scalar,
            form: Form::Vector,
            rows: 1,
            columns,
        }
        .id()
    }

    /// A column-major matrix.
    #[inline]
    pub const fn matrix(scalar: Scalar, rows: u8, columns: u8) -> Self {
        Numeric {
            scalar,
            form: Form::Matrix,
            rows,
            columns,
        }
        .id()
    }

    /// The contents, if this is a scalar, vector or matrix.
    #[inline]
    pub const fn numeric(self) -> Option<Numeric> {
        if !self.is_numeric() {
            return None;
        }
        Some(Numeric {
            scalar: Scalar::ALL[((self.0 & NUMERIC_MASK) >> SCALAR_SHIFT) as usize],
            form: Form::ALL[(self.0 >> FORM_SHIFT & FIELD_MASK) as usize],
            rows: (self.0 >> ROWS_SHIFT & FIELD_MASK) as u8 + 1,
            columns: (self.0 & FIELD_MASK) as u8 + 1,
        })
    }

    /// This numeric type with another scalar type. Any other type is returned as it is.
    #[inline]
    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        if self.is_numeric() {
            let shape = self.0 & ((1 << SCALAR_SHIFT) - 1);
            Self((scalar as u32) << SCALAR_SHIFT | shape)
        } else {
            self
        }
    }

    #[inline]
    const fn is_numeric(self) -> bool {
        self.0.cast_signed() < Self::VOID.0.cast_signed()
    }

    /// How many enumerations ids can tell apart.
    pub const ENUMERATIONS: usize = (ENUMERATION_FLAG >> ENUMERATION_SHIFT) as usize;

    /// The enumeration with this number, over this scalar type. Only its id differs from that type.
    /// In a checked module one remains at most as the element of an array or an object.
    pub const fn as_enumeration(self, number: usize) -> Self {
        Self(ENUMERATION_FLAG | (number as u32) << ENUMERATION_SHIFT | self.0)
    }

    /// The number of this type, if it is an enumeration.
    #[inline]
    pub const fn enumeration(self) -> Option<usize> {
        if self.0 & ENUMERATION_FLAG == 0 {
            return None;
        }
        Some(((self.0 & !ENUMERATION_FLAG) >> ENUMERATION_SHIFT) as usize)
    }

    /// The scalar type under an enumeration. Any other type is returned as it is.
    #[inline]
    pub const fn underlying(self) -> Self {
        match self.enumeration() {
            Some(_) => Self(self.0 & NUMERIC_MASK),
            None => self,
        }
    }
}

/// The contents of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Numeric(Numeric),
    /// `length` is 0 for an unbounded array of resources.
    Array {
        element: TypeId,
        length: u32,
    },
    /// A struct or a class.
    Struct(StructId),
    /// One component: a pointer to an instance of a class.
    Interface(StructId),
    Object(Object),
    String,
    Null,
    Error,
}

/// `unorm` or `snorm` on a resource's element type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Norm {
    #[default]
    None,
    Unorm,
    Snorm,
}

/// What a shader may do with a texture or buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    ReadWrite,
    RasterizerOrdered,
    Append,
    Consume,
    /// A feedback texture of the kind `SAMPLER_FEEDBACK_MIN_MIP`.
    MinMipFeedback,
    /// One of the kind `SAMPLER_FEEDBACK_MIP_REGION_USED`.
    MipRegionFeedback,
}

impl Access {
    pub const fn is_feedback(self) -> bool {
        matches!(self, Self::MinMipFeedback | Self::MipRegionFeedback)
    }
}

/// A texture, buffer or UAV.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// [`Shape::None`] for Direct3D 9's untyped `texture`.
    pub shape: Shape,
    pub access: Access,
    /// `float4` where the source names none; `uint` for a raw buffer.
    pub element: TypeId,
    pub norm: Norm,
    /// The declared sample count; 0 if there is none.
    pub samples: u32,
}

/// The primitive that a stream emits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StreamKind {
    Point,
    Line,
    Triangle,
}

/// A type whose values are not numbers. Each is one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    View(View),
    /// `sampler` and `SamplerState` have [`Shape::None`]; `sampler2D` and the like have their
    /// shape.
    Sampler {
        shape: Shape,
        comparison: bool,
    },
    /// Reading a control point is an [`ExprKind::Index`](crate::ExprKind::Index).
    InputPatch {
        element: TypeId,
        length: u32,
    },
    OutputPatch {
        element: TypeId,
        length: u32,
    },
    Stream {
        kind: StreamKind,
        element: TypeId,
    },
    /// A variable of this type starts as a new query, and a copy is the same query.
    RayQuery {
        flags: u32,
    },
    Effect(EffectObject),
    /// An element of a heap, until it is converted to a resource. Only the checker has these.
    Descriptor(Heap),
}

/// The descriptors that shader model 6.6 can reach without declaring them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Heap {
    Resources,
    Samplers,
}

impl Heap {
    /// The name in HLSL.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Resources => "ResourceDescriptorHeap",
            Self::Samplers => "SamplerDescriptorHeap",
        }
    }
}

/// A `vk::BufferPointer<T>`, which is a struct whose one field is a `uint64_t` address.
#[derive(Clone, Copy, Debug)]
pub struct BufferPointer {
    pub id: StructId,
    pub pointee: TypeId,
    /// `None` for that of the pointee's type.
    pub alignment: Option<u32>,
}

/// An object that only an effect can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EffectObject {
    VertexShader,
    PixelShader,
    GeometryShader,
    HullShader,
    DomainShader,
    ComputeShader,
    VertexFragment,
    PixelFragment,
    BlendState,
    DepthStencilState,
    RasterizerState,
    RenderTargetView,
    DepthStencilView,
    StateBlock,
}

/// The keyword that declared a [`Struct`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StructKind {
    Struct,
    Class,
    Interface,
}

/// A struct, class or interface.
#[derive(Clone, Debug)]
pub struct Struct {
    /// With its namespaces, as in `Lights::Point`, or `Lights::<unnamed>` if it has none.
    pub name: Name,
    pub kind: StructKind,
    /// Those of the base come first. Static members are global variables instead.
    pub fields: Vec<Field>,
    pub base: Option<StructId>,
    /// Those that it names itself; the base may have more.
    pub interfaces: Vec<StructId>,
    /// Its own methods, in order.
    pub methods: Vec<FunctionId>,
    pub components: u32,
    pub span: Span,
}

/// A member of a struct.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: Name,
    pub ty: TypeId,
    /// See [`Variable::type_alias`](crate::Variable::type_alias).
    pub type_alias: Option<StringId>,
    /// The number of components before this field.
    pub first_component: u32,
    pub modifiers: Modifiers,
    pub semantic: Option<Semantic>,
    /// The qualifiers of a payload's field.
    pub access: FieldAccess,
    /// See [`Module::vulkan`](crate::Module::vulkan).
    pub vulkan: Option<VulkanId>,
    pub span: Span,
}
