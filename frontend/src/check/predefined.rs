//! The types and constants that DXC declares for ray tracing, barriers and its newer textures. The
//! source may hide any of them.

use hlslc_common::library::SubobjectKind;
use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{
    Access, BarrierScopes, ExprId, MemoryKinds, Object, RAY_DESC, Scalar, StructKind, Type, TypeId,
    View,
};

use super::declare::Declarator;
use super::types::TypeSpec;
use super::{Binding, Builder, Checker, Number};
use crate::symbols::Symbols;
use crate::token::{Kind, Token};

/// What such a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predefined {
    /// A `uint`.
    Constant(u16),
    /// Another name for `uint`.
    Flags,
    AccelerationStructure,
    RayQuery,
    MultisampledUav(Shape),
    FeedbackTexture(Shape),
    /// One of [`STRUCTS`], which are declared as the source's own are.
    Struct,
    Subobject(SubobjectKind),
    /// A type of work graphs.
    Node,
}

const TRIANGLE_ATTRIBUTES: &str = "BuiltInTriangleIntersectionAttributes";

#[rustfmt::skip]
pub const NAMES: &[(&str, Predefined)] = {
    use Predefined::*;
    &[
        ("RaytracingAccelerationStructure", AccelerationStructure),
        ("RayQuery", RayQuery),
        (RAY_DESC, Struct),
        (TRIANGLE_ATTRIBUTES, Struct),

        ("RAY_FLAG", Flags),
        ("RAY_FLAG_NONE", Constant(0)),
        ("RAY_FLAG_FORCE_OPAQUE", Constant(0x1)),
        ("RAY_FLAG_FORCE_NON_OPAQUE", Constant(0x2)),
        ("RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH", Constant(0x4)),
        ("RAY_FLAG_SKIP_CLOSEST_HIT_SHADER", Constant(0x8)),
        ("RAY_FLAG_CULL_BACK_FACING_TRIANGLES", Constant(0x10)),
        ("RAY_FLAG_CULL_FRONT_FACING_TRIANGLES", Constant(0x20)),
        ("RAY_FLAG_CULL_OPAQUE", Constant(0x40)),
        ("RAY_FLAG_CULL_NON_OPAQUE", Constant(0x80)),
        ("RAY_FLAG_SKIP_TRIANGLES", Constant(0x100)),
        ("RAY_FLAG_SKIP_PROCEDURAL_PRIMITIVES", Constant(0x200)),
        ("RAY_FLAG_FORCE_OMM_2_STATE", Constant(0x400)),
        ("RAYQUERY_FLAG", Flags),
        ("RAYQUERY_FLAG_NONE", Constant(0)),
        ("RAYQUERY_FLAG_ALLOW_OPACITY_MICROMAPS", Constant(1)),
        ("COMMITTED_STATUS", Flags),
        ("COMMITTED_NOTHING", Constant(0)),
        ("COMMITTED_TRIANGLE_HIT", Constant(1)),
        ("COMMITTED_PROCEDURAL_PRIMITIVE_HIT", Constant(2)),
        ("CANDIDATE_TYPE", Flags),
        ("CANDIDATE_NON_OPAQUE_TRIANGLE", Constant(0)),
        ("CANDIDATE_PROCEDURAL_PRIMITIVE", Constant(1)),
        ("HIT_KIND_NONE", Constant(0)),
        ("HIT_KIND_TRIANGLE_FRONT_FACE", Constant(0xfe)),
        ("HIT_KIND_TRIANGLE_BACK_FACE", Constant(0xff)),
        // DXC spells it so.
        ("STATE_OBJECT_FLAGS_ALLOW_LOCAL_DEPENDENCIES_ON_EXTERNAL_DEFINITONS", Constant(1)),
        ("STATE_OBJECT_FLAGS_ALLOW_EXTERNAL_DEPENDENCIES_ON_LOCAL_DEFINITIONS", Constant(2)),
        ("STATE_OBJECT_FLAG_ALLOW_STATE_OBJECT_ADDITIONS", Constant(4)),
        ("RAYTRACING_PIPELINE_FLAG_NONE", Constant(0)),
        ("RAYTRACING_PIPELINE_FLAG_SKIP_TRIANGLES", Constant(0x100)),
        ("RAYTRACING_PIPELINE_FLAG_SKIP_PROCEDURAL_PRIMITIVES", Constant(0x200)),
        ("RAYTRACING_PIPELINE_FLAG_ALLOW_OPACITY_MICROMAPS", Constant(0x400)),

        ("RWTexture2DMS", MultisampledUav(Shape::Texture2DMs)),
        ("RWTexture2DMSArray", MultisampledUav(Shape::Texture2DMsArray)),
        ("FeedbackTexture2D", FeedbackTexture(Shape::Texture2D)),
        ("FeedbackTexture2DArray", FeedbackTexture(Shape::Texture2DArray)),
        ("SAMPLER_FEEDBACK_MIN_MIP", Constant(0)),
        ("SAMPLER_FEEDBACK_MIP_REGION_USED", Constant(1)),

        ("UAV_MEMORY", Constant(MemoryKinds::UAV_MEMORY.bits() as u16)),
        ("GROUP_SHARED_MEMORY", Constant(MemoryKinds::GROUP_SHARED_MEMORY.bits() as u16)),
        ("NODE_INPUT_MEMORY", Constant(MemoryKinds::NODE_INPUT_MEMORY.bits() as u16)),
        ("NODE_OUTPUT_MEMORY", Constant(MemoryKinds::NODE_OUTPUT_MEMORY.bits() as u16)),
        ("ALL_MEMORY", Constant(MemoryKinds::ALL_MEMORY.bits() as u16)),
        ("GROUP_SYNC", Constant(BarrierScopes::GROUP_SYNC.bits() as u16)),
        ("GROUP_SCOPE", Constant(BarrierScopes::GROUP_SCOPE.bits() as u16)),
        ("DEVICE_SCOPE", Constant(BarrierScopes::DEVICE_SCOPE.bits() as u16)),

        ("DispatchNodeInputRecord", Node), ("RWDispatchNodeInputRecord", Node),
        ("GroupNodeInputRecords", Node), ("RWGroupNodeInputRecords", Node),
        ("ThreadNodeInputRecord", Node), ("RWThreadNodeInputRecord", Node),
        ("EmptyNodeInput", Node), ("EmptyNodeOutput", Node), ("EmptyNodeOutputArray", Node),
        ("NodeOutput", Node), ("NodeOutputArray", Node),
        ("GroupNodeOutputRecords", Node), ("ThreadNodeOutputRecords", Node),
    ]
};

const STRUCTS: [(&str, &[(&str, TypeId)]); 2] = {
    const FLOAT3: TypeId = TypeId::vector(Scalar::Float, 3);
    [
        (
            RAY_DESC,
            &[
                ("Origin", FLOAT3),
                ("TMin", TypeId::FLOAT),
                ("Direction", FLOAT3),
                ("TMax", TypeId::FLOAT),
            ],
        ),
        (
            TRIANGLE_ATTRIBUTES,
            &[("barycentrics", TypeId::vector(Scalar::Float, 2))],
        ),
    ]
};

impl Predefined {
    /// The type that the name stands for without template arguments, if there is one.
    pub fn ty(self, builder: &mut Builder) -> Option<TypeId> {
        match self {
            _ if !builder.options.dialect.is_dxc() => None,
            Self::Flags => Some(TypeId::UINT),
            Self::AccelerationStructure => {
                let view = View {
                    shape: Shape::AccelerationStructure,
                    access: Access::Read,
                    element: TypeId::UINT,
                    norm: Default::default(),
                    samples: 0,
                };
                Some(builder.module.intern(Type::Object(Object::View(view))))
            }
            _ => None,
        }
    }

    /// The value that the name `text` stands for, or `None` if it names a type.
    pub fn value(self, builder: &mut Builder, text: &str, span: Span) -> Option<ExprId> {
        match self {
            _ if !builder.options.dialect.is_dxc() => {
                let message = format!("'{text}' is not declared before shader model 6");
                Some(builder.invalid(span, Diag::Undeclared, message))
            }
            Self::Constant(value) => {
                Some(builder.number(Number::Unsigned(value.into()), Scalar::Uint, span))
            }
            _ => None,
        }
    }
}

impl Checker<'_> {
    /// Declares those of the structs that the source names. It comes before any other declaration.
    pub fn declare_predefined_structs(&mut self, symbols: &Symbols) {
        let span = Span::default();
        let token = |text| {
            Some(Token {
                kind: Kind::Identifier,
                after_space: false,
                no_expand: false,
                symbol: symbols.get(text)?,
                span,
            })
        };
        for (text, fields) in STRUCTS {
            let Some(name) = token(text) else { continue };
            let id = self.structs().begin(Some(name), StructKind::Struct, span);
            for (position, &(text, ty)) in (0..).zip(fields) {
                // A field that the source never names has no symbol, and needs no binding.
                let declarator = Declarator::new(name, TypeSpec::plain(ty));
                self.structs().append_field(id, text, declarator);
                if let Some(field) = token(text) {
                    self.scopes
                        .bind_member(id, field.symbol, Binding::Field(position));
                }
            }
            self.structs().end(id);
        }
    }
}
