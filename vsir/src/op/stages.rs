//! The modes of the operations of mesh shaders and of ray tracing.

use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::{RecordRole, Type};

/// What a mesh shader does besides writing elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum MeshOp {
    /// Says how many vertices and primitives the group makes.
    SetCounts,
    /// Writes those vertex indices of a primitive that are present.
    Indices,
}

/// A step of a ray's traversal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum RayOp {
    /// `TraceRayInline`. The query's own flags count too.
    StartQuery,
    /// Goes to the query's next candidate, and gives whether there is one.
    Proceed,
    AbortQuery,
    CommitTriangle,
    CommitProcedural,
    /// Ends the invocation of an any-hit shader, like the next. What follows does not run.
    IgnoreHit,
    /// `AcceptHitAndEndSearch`
    AcceptHit,
}

/// What [`Op::Invoke`](super::Op::Invoke) hands a record to. Each may read and write any UAV.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Invocation {
    TraceRay,
    CallShader,
    /// Gives whether the hit was accepted. It may end the invocation.
    ReportHit,
    /// The threads of the group wait for each other first.
    DispatchMesh,
    /// The function that the record is named after.
    Function,
}

impl Invocation {
    /// Whether it takes a record that has this role.
    pub fn takes(self, role: RecordRole) -> bool {
        match self {
            Self::TraceRay => role == RecordRole::RayPayload,
            Self::CallShader => role == RecordRole::CallableData,
            Self::ReportHit => role == RecordRole::HitAttributes,
            Self::DispatchMesh => {
                matches!(
                    role,
                    RecordRole::MeshPayload | RecordRole::SharedMeshPayload
                )
            }
            Self::Function => role == RecordRole::Arguments,
        }
    }
}

/// Something that is known of a ray or of its hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum RayValue {
    /// `DispatchRaysIndex`. Like the next two, no query has it.
    LaunchIndex,
    LaunchSize,
    HitKind,
    /// Of the ray, like the next three. A query gives these as committed values.
    Flags,
    WorldOrigin,
    WorldDirection,
    Start,
    /// `RayTCurrent`, or the distance to a query's hit.
    Distance,
    ObjectOrigin,
    ObjectDirection,
    InstanceIndex,
    InstanceId,
    GeometryIndex,
    PrimitiveIndex,
    /// A row of the matrix of three rows and four columns.
    ObjectToWorldX,
    ObjectToWorldY,
    ObjectToWorldZ,
    WorldToObjectX,
    WorldToObjectY,
    WorldToObjectZ,
    /// `CandidateType` or `CommittedStatus`. Only a query has this and the rest.
    Status,
    HitGroupOffset,
    Barycentrics,
    IsFrontFace,
    /// Of a candidate that is a procedural primitive.
    IsNonOpaque,
}

impl RayValue {
    pub const OBJECT_TO_WORLD: [Self; 3] = [
        Self::ObjectToWorldX,
        Self::ObjectToWorldY,
        Self::ObjectToWorldZ,
    ];
    pub const WORLD_TO_OBJECT: [Self; 3] = [
        Self::WorldToObjectX,
        Self::WorldToObjectY,
        Self::WorldToObjectZ,
    ];

    /// The type and the number of its lanes.
    pub fn lanes(self) -> (Type, usize) {
        use RayValue::*;
        match self {
            LaunchIndex | LaunchSize => (Type::Int, 3),
            HitKind | Flags | InstanceIndex | InstanceId | GeometryIndex | PrimitiveIndex
            | Status | HitGroupOffset => (Type::Int, 1),
            WorldOrigin | WorldDirection | ObjectOrigin | ObjectDirection => (Type::Float, 3),
            Start | Distance => (Type::Float, 1),
            Barycentrics => (Type::Float, 2),
            IsFrontFace | IsNonOpaque => (Type::Bool, 1),
            ObjectToWorldX | ObjectToWorldY | ObjectToWorldZ | WorldToObjectX | WorldToObjectY
            | WorldToObjectZ => (Type::Float, 4),
        }
    }

    /// Which row of its matrix it is, if it is one.
    pub fn row(self) -> Option<usize> {
        let among = |rows: [Self; 3]| rows.iter().position(|&row| row == self);
        among(Self::OBJECT_TO_WORLD).or(among(Self::WORLD_TO_OBJECT))
    }

    /// Whether the shaders of a ray tracing pipeline can ask for it.
    pub fn is_in_pipeline(self) -> bool {
        use RayValue::*;
        !matches!(
            self,
            Status | HitGroupOffset | Barycentrics | IsFrontFace | IsNonOpaque
        )
    }

    /// Whether a query has it for its committed hit.
    pub fn is_committed(self) -> bool {
        use RayValue::*;
        !matches!(self, LaunchIndex | LaunchSize | HitKind | IsNonOpaque)
    }

    /// Whether a query has it for its candidate.
    pub fn is_of_candidate(self) -> bool {
        use RayValue::*;
        let is_of_ray = matches!(self, Flags | WorldOrigin | WorldDirection | Start);
        self == IsNonOpaque || (self.is_committed() && !is_of_ray)
    }
}
