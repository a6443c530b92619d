//! What the source can ask about rays, and the other built-in functions that only some stages have.

use crate::{Intrinsic, Scalar, TypeId};

/// The name of the built-in struct that describes a ray. It has eight floats: the origin, the start,
/// the direction and the end.
pub const RAY_DESC: &str = "RayDesc";

/// Something that is known of a ray or of its hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RayProperty {
    LaunchIndex,
    LaunchSize,
    HitKind,
    Flags,
    WorldOrigin,
    WorldDirection,
    Start,
    Distance,
    ObjectOrigin,
    ObjectDirection,
    InstanceIndex,
    InstanceId,
    GeometryIndex,
    PrimitiveIndex,
    ObjectToWorld3x4,
    ObjectToWorld4x3,
    WorldToObject3x4,
    WorldToObject4x3,
    Status,
    HitGroupOffset,
    Barycentrics,
    IsFrontFace,
    IsNonOpaque,
}

impl RayProperty {
    pub fn ty(self) -> TypeId {
        use RayProperty::*;
        match self {
            LaunchIndex | LaunchSize => TypeId::vector(Scalar::Uint, 3),
            HitKind | Flags | InstanceIndex | InstanceId | GeometryIndex | PrimitiveIndex
            | Status | HitGroupOffset => TypeId::UINT,
            WorldOrigin | WorldDirection | ObjectOrigin | ObjectDirection => {
                TypeId::vector(Scalar::Float, 3)
            }
            Start | Distance => TypeId::FLOAT,
            ObjectToWorld3x4 | WorldToObject3x4 => TypeId::matrix(Scalar::Float, 3, 4),
            ObjectToWorld4x3 | WorldToObject4x3 => TypeId::matrix(Scalar::Float, 4, 3),
            Barycentrics => TypeId::vector(Scalar::Float, 2),
            IsFrontFace | IsNonOpaque => TypeId::BOOL,
        }
    }
}

/// A method of a `RayQuery`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QueryMethod {
    /// An acceleration structure, `uint` flags, a `uint` mask and a ray.
    TraceRayInline,
    Proceed,
    Abort,
    CommitTriangle,
    /// A `float` distance.
    CommitProcedural,
    Candidate(RayProperty),
    /// The properties of the ray itself count among these.
    Committed(RayProperty),
}

impl Intrinsic {
    /// What it gives, if it is one of the system values of ray tracing.
    pub fn ray_property(self) -> Option<RayProperty> {
        use Intrinsic as I;
        use RayProperty::*;
        Some(match self {
            I::DispatchRaysIndex => LaunchIndex,
            I::DispatchRaysDimensions => LaunchSize,
            I::HitKind => HitKind,
            I::RayFlags => Flags,
            I::WorldRayOrigin => WorldOrigin,
            I::WorldRayDirection => WorldDirection,
            I::RayTMin => Start,
            I::RayTCurrent => Distance,
            I::ObjectRayOrigin => ObjectOrigin,
            I::ObjectRayDirection => ObjectDirection,
            I::InstanceIndex => InstanceIndex,
            I::InstanceId => InstanceId,
            I::GeometryIndex => GeometryIndex,
            I::PrimitiveIndex => PrimitiveIndex,
            I::ObjectToWorld | I::ObjectToWorld3x4 => ObjectToWorld3x4,
            I::ObjectToWorld4x3 => ObjectToWorld4x3,
            I::WorldToObject | I::WorldToObject3x4 => WorldToObject3x4,
            I::WorldToObject4x3 => WorldToObject4x3,
            _ => return None,
        })
    }

    /// Whether only mesh, amplification or ray tracing shaders have it.
    pub fn is_of_stage(self) -> bool {
        use Intrinsic::*;
        let acts = matches!(
            self,
            SetMeshOutputCounts
                | DispatchMesh
                | TraceRay
                | CallShader
                | ReportHit
                | IgnoreHit
                | AcceptHitAndEndSearch
        );
        acts || self.ray_property().is_some()
    }
}
