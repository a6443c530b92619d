//! The built-in functions of mesh shaders and of ray tracing, and the methods of `RayQuery`.

use hlslc_common::Diag;
use hlslc_common::reflection::Shape;
use hlslc_hir::{ExprId, Intrinsic, Object, QueryMethod, RAY_DESC, RayProperty, Type, TypeId};

use super::{Call, Parameter};
use crate::check::expr::store::Usage;

const UINT: Parameter = Parameter::In(TypeId::UINT);
const FLOAT: Parameter = Parameter::In(TypeId::FLOAT);

impl Call<'_, '_> {
    fn type_at(&self, position: usize) -> Option<Type> {
        let argument = *self.arguments.get(position)?;
        Some(self.builder.module.ty(self.builder.ty(argument)))
    }

    /// Converts the arguments from `first` on that `parameters` are for. Others may follow.
    fn bind_numbers(&mut self, first: usize, parameters: &[Parameter]) -> Option<()> {
        let arguments: &mut [ExprId] = self.arguments.get_mut(first..first + parameters.len())?;
        let mut part = Call::new(self.builder, arguments, self.span);
        part.bind_all(parameters, TypeId::VOID).map(drop)
    }

    /// Checks an acceleration structure, so many `uint`s, and a ray.
    fn bind_ray(&mut self, numbers: usize) -> Option<()> {
        let has_structure = matches!(self.type_at(0)?,
            Type::Object(Object::View(view)) if view.shape == Shape::AccelerationStructure);
        let has_ray = matches!(self.type_at(1 + numbers)?,
            Type::Struct(id) if self.builder.module[id].name == RAY_DESC && self.builder.module[id].span.line == 0);
        (has_structure && has_ray).then_some(())?;
        self.bind_numbers(1, &[UINT; 5][..numbers])
    }

    /// Checks the last argument, which other shaders get. They may change it if there is a `usage`.
    fn bind_record(&mut self, usage: Option<Usage>) -> Option<()> {
        let argument = self.arguments.last_mut()?;
        let ty = self.builder.ty(*argument);
        if !matches!(self.builder.module.ty(ty), Type::Struct(_))
            || self.builder.types().has_objects(ty)
        {
            let name = self.builder.types().name(ty);
            let message =
                format!("only a struct of numbers can pass between shaders, not '{name}'");
            *argument = self
                .builder
                .invalid(self.span, Diag::NonNumericType, message);
        } else if let Some(usage) = usage {
            *argument = self.stores.target(self.builder, *argument, usage);
        }
        Some(())
    }
}

/// Converts the arguments, and gives the type of the result if they fit.
pub fn bind(call: &mut Call, intrinsic: Intrinsic) -> Option<TypeId> {
    use Intrinsic::*;
    match (intrinsic, call.arguments.len()) {
        (IgnoreHit | AcceptHitAndEndSearch, 0) => {}
        (_, 0) => return intrinsic.ray_property().map(RayProperty::ty),
        (SetMeshOutputCounts, 2) => call.bind_numbers(0, &[UINT; 2])?,
        (DispatchMesh, 4) => {
            call.bind_numbers(0, &[UINT; 3])?;
            call.bind_record(None)?;
        }
        (TraceRay, 8) => {
            call.bind_ray(5)?;
            call.bind_record(Some(Usage::ReadWrite))?;
        }
        (CallShader, 2) => {
            call.bind_numbers(0, &[UINT])?;
            call.bind_record(Some(Usage::ReadWrite))?;
        }
        (ReportHit, 3) => {
            call.bind_numbers(0, &[FLOAT, UINT])?;
            call.bind_record(None)?;
            return Some(TypeId::BOOL);
        }
        _ => return None,
    }
    Some(TypeId::VOID)
}

/// The method of a `RayQuery` that is called `name`.
pub fn query_method(name: &str) -> Option<QueryMethod> {
    use QueryMethod::*;
    use RayProperty::*;
    Some(match name {
        "TraceRayInline" => TraceRayInline,
        "Proceed" => Proceed,
        "Abort" => Abort,
        "CommitNonOpaqueTriangleHit" => CommitTriangle,
        "CommitProceduralPrimitiveHit" => CommitProcedural,
        "RayFlags" => Committed(Flags),
        "WorldRayOrigin" => Committed(WorldOrigin),
        "WorldRayDirection" => Committed(WorldDirection),
        "RayTMin" => Committed(Start),
        "CommittedStatus" => Committed(Status),
        "CommittedRayT" => Committed(Distance),
        "CandidateType" => Candidate(Status),
        "CandidateTriangleRayT" => Candidate(Distance),
        "CandidateProceduralPrimitiveNonOpaque" => Candidate(IsNonOpaque),
        _ => match name.strip_prefix("Candidate") {
            Some(rest) => Candidate(hit_property(rest)?),
            None => Committed(hit_property(name.strip_prefix("Committed")?)?),
        },
    })
}

/// What both the candidate and the committed hit have.
fn hit_property(name: &str) -> Option<RayProperty> {
    use RayProperty::*;
    Some(match name {
        "ObjectRayOrigin" => ObjectOrigin,
        "ObjectRayDirection" => ObjectDirection,
        "InstanceIndex" => InstanceIndex,
        "InstanceID" => InstanceId,
        "InstanceContributionToHitGroupIndex" => HitGroupOffset,
        "GeometryIndex" => GeometryIndex,
        "PrimitiveIndex" => PrimitiveIndex,
        "ObjectToWorld3x4" => ObjectToWorld3x4,
        "ObjectToWorld4x3" => ObjectToWorld4x3,
        "WorldToObject3x4" => WorldToObject3x4,
        "WorldToObject4x3" => WorldToObject4x3,
        "TriangleBarycentrics" => Barycentrics,
        "TriangleFrontFace" => IsFrontFace,
        _ => return None,
    })
}

/// Converts the arguments, and gives the type of the result if they fit.
pub fn bind_query_method(call: &mut Call, method: QueryMethod) -> Option<TypeId> {
    use QueryMethod::*;
    match (method, call.arguments.len()) {
        (TraceRayInline, 4) => call.bind_ray(2).and(Some(TypeId::VOID)),
        (CommitProcedural, 1) => call.bind_all(&[FLOAT], TypeId::VOID),
        (Proceed, 0) => Some(TypeId::BOOL),
        (Abort | CommitTriangle, 0) => Some(TypeId::VOID),
        (Candidate(property) | Committed(property), 0) => Some(property.ty()),
        _ => None,
    }
}
