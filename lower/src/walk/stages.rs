//! The built-in functions of mesh shaders and of ray tracing, and ray queries.

use hlslc_common::library::RayStage;
use hlslc_common::{Diag, ShaderKind, Span};
use hlslc_hir::{
    ExprId, ExprKind, Intrinsic, Object, QueryMethod, RayProperty, Type, TypeId, VariableId,
};
use hlslc_vsir::{
    self as vsir, Barrier, Invocation, MeshOp, Op, RayOp, RayValue, RecordId, RecordRole, Value,
};
use smallvec::smallvec;

use super::Lowerer;
use crate::emit::Emitter;
use crate::place::{Place, Root};
use crate::{Lanes, Result};

/// Emits what gives `property`. `op` says who is asked, and `args` are its operands.
fn ray_property(
    code: &mut Emitter<'_>,
    property: RayProperty,
    op: fn(RayValue) -> Op,
    args: &[Value],
) -> Lanes {
    use RayProperty as P;
    use RayValue as V;
    let values: &[RayValue] = match property {
        P::LaunchIndex => &[V::LaunchIndex],
        P::LaunchSize => &[V::LaunchSize],
        P::HitKind => &[V::HitKind],
        P::Flags => &[V::Flags],
        P::WorldOrigin => &[V::WorldOrigin],
        P::WorldDirection => &[V::WorldDirection],
        P::Start => &[V::Start],
        P::Distance => &[V::Distance],
        P::ObjectOrigin => &[V::ObjectOrigin],
        P::ObjectDirection => &[V::ObjectDirection],
        P::InstanceIndex => &[V::InstanceIndex],
        P::InstanceId => &[V::InstanceId],
        P::GeometryIndex => &[V::GeometryIndex],
        P::PrimitiveIndex => &[V::PrimitiveIndex],
        P::ObjectToWorld3x4 | P::ObjectToWorld4x3 => &V::OBJECT_TO_WORLD,
        P::WorldToObject3x4 | P::WorldToObject4x3 => &V::WORLD_TO_OBJECT,
        P::Status => &[V::Status],
        P::HitGroupOffset => &[V::HitGroupOffset],
        P::Barycentrics => &[V::Barycentrics],
        P::IsFrontFace => &[V::IsFrontFace],
        P::IsNonOpaque => &[V::IsNonOpaque],
    };
    let mut lanes = Lanes::new();
    for &value in values {
        let (ty, count) = value.lanes();
        lanes.extend_from_slice(&code.emit(op(value), ty, count, args)[..count]);
    }
    if !matches!(property, P::ObjectToWorld4x3 | P::WorldToObject4x3) {
        return lanes;
    }
    let columns = (0..4).flat_map(|column| [column, 4 + column, 8 + column]);
    columns.map(|position| lanes[position]).collect()
}

impl Lowerer<'_> {
    /// The lanes of all `arguments`, one after another.
    fn operands(&mut self, arguments: &[ExprId], span: Span) -> Result<Lanes> {
        Ok(self
            .inputs(arguments, span)?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Which stage may use which of these is checked after optimisation, as in DXC.
    #[inline(never)]
    pub(super) fn stage_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[ExprId],
        span: Span,
    ) -> Result<Lanes> {
        self.code.span = span;
        if let Some(property) = intrinsic.ray_property() {
            return Ok(ray_property(&mut self.code, property, Op::RayValue, &[]));
        }
        match intrinsic {
            Intrinsic::SetMeshOutputCounts => {
                let counts = self.operands(arguments, span)?;
                let is_mesh = self.cx.rules.stage() == ShaderKind::Mesh;
                self.code
                    .require(is_mesh, Diag::OperationNotInProfile, intrinsic.name())?;
                self.code.effect(Op::Mesh(MeshOp::SetCounts), &counts);
            }
            Intrinsic::DispatchMesh => self.dispatch_mesh(arguments, span)?,
            Intrinsic::TraceRay => self.send(
                Invocation::TraceRay,
                RecordRole::RayPayload,
                arguments,
                span,
            )?,
            Intrinsic::CallShader => self.send(
                Invocation::CallShader,
                RecordRole::CallableData,
                arguments,
                span,
            )?,
            Intrinsic::ReportHit => {
                let operands = self.operands(&arguments[..2], span)?;
                let attributes = self.place(arguments[2])?;
                let (record, _) = self.fill_record(&attributes, RecordRole::HitAttributes, span)?;
                let op = Op::Invoke(Invocation::ReportHit, record);
                return Ok(smallvec![self.code.emit_scalar(
                    op,
                    vsir::Type::Bool,
                    &operands
                )]);
            }
            Intrinsic::IgnoreHit => self.end_any_hit(RayOp::IgnoreHit),
            _ => self.end_any_hit(RayOp::AcceptHit),
        }
        Ok(Lanes::new())
    }

    fn end_any_hit(&mut self, op: RayOp) {
        self.code.effect(Op::Ray(op), &[]);
        // Nothing after it runs in any case. Where it is simple to say so, the code gets smaller.
        if self.frame.pipeline_outputs.is_some() && self.cx.rules.ray_stage == RayStage::AnyHit {
            self.code.return_values(&[]);
        }
    }

    /// Copies the struct at `source` into the record for its type, and gives the place of that.
    fn fill_record(
        &mut self,
        source: &Place,
        role: RecordRole,
        span: Span,
    ) -> Result<(RecordId, Place)> {
        self.code.span = span;
        let name = <&str>::from(role).into();
        let part = self.varyings.records.of_type(name, source.ty, role, span)?;
        let place = Place::new(Root::Record(part), source.ty);
        let lanes = self.storage().load(source)?;
        self.storage().store(&place, &lanes)?;
        Ok((part.record, place))
    }

    /// Hands the last argument to other shaders, and takes it back.
    fn send(
        &mut self,
        invocation: Invocation,
        role: RecordRole,
        arguments: &[ExprId],
        span: Span,
    ) -> Result {
        let (inputs, payload) = arguments.split_at(arguments.len() - 1);
        let operands = self.operands(inputs, span)?;
        let source = self.place(payload[0])?;
        let (record, copy) = self.fill_record(&source, role, span)?;
        self.code.effect(Op::Invoke(invocation, record), &operands);
        let lanes = self.storage().load(&copy)?;
        self.storage().store(&source, &lanes)
    }

    fn dispatch_mesh(&mut self, arguments: &[ExprId], span: Span) -> Result {
        let groups = self.operands(&arguments[..3], span)?;
        let payload = self.place(arguments[3])?;
        let record = match payload.root {
            Root::Record(part)
                if payload.path.is_empty()
                    && self.cx.rules.stage() == ShaderKind::Amplification =>
            {
                part.record
            }
            root => {
                // The call waits for the group, so the copy has to see what all threads wrote.
                if matches!(root, Root::Shared(_) | Root::Record(_)) {
                    let wait = Barrier::THREADS | Barrier::SHARED_MEMORY;
                    self.code.effect(Op::Barrier(wait), &[]);
                }
                self.fill_record(&payload, RecordRole::MeshPayload, span)?.0
            }
        };
        self.code.span = span;
        self.code
            .effect(Op::Invoke(Invocation::DispatchMesh, record), &groups);
        Ok(())
    }

    /// Whether a `groupshared` variable is the payload of an amplification shader.
    pub(super) fn is_mesh_payload(&self, variable: VariableId) -> bool {
        let module = self.module;
        let hands_it_over = |kind| match kind {
            ExprKind::Intrinsic(Intrinsic::DispatchMesh, arguments) => {
                module[module[arguments][3]].kind == ExprKind::Variable(variable)
            }
            _ => false,
        };
        self.cx.rules.stage() == ShaderKind::Amplification
            && module
                .exprs
                .iter()
                .any(|(_, expr)| hands_it_over(expr.kind))
    }

    /// What a variable of type `ty` starts as: its queries are new, and the rest is undefined.
    pub(super) fn new_queries(&mut self, ty: TypeId) -> Result<Lanes> {
        let mut lanes = self.code.undefined(ty)?;
        let mut position = 0;
        let module = self.module;
        self.cx.types.for_each_leaf(ty, &mut |leaf| {
            if let Type::Object(Object::RayQuery { flags }) = module.ty(leaf) {
                lanes[position] =
                    self.code
                        .emit_scalar(Op::NewQuery(flags), vsir::Type::Handle, &[]);
            }
            position += module.components(leaf) as usize;
        });
        Ok(lanes)
    }

    #[inline(never)]
    pub(super) fn query_method(
        &mut self,
        method: QueryMethod,
        query: Value,
        arguments: &[ExprId],
        span: Span,
    ) -> Result<Lanes> {
        let mut args = self.operands(arguments, span)?;
        // As for every operation on a resource, the structure comes first.
        args.insert(usize::from(method == QueryMethod::TraceRayInline), query);
        let code = &mut self.code;
        let op = match method {
            QueryMethod::Candidate(property) => {
                return Ok(ray_property(code, property, Op::Candidate, &args));
            }
            QueryMethod::Committed(property) => {
                return Ok(ray_property(code, property, Op::Committed, &args));
            }
            QueryMethod::Proceed => {
                return Ok(smallvec![code.emit_scalar(
                    Op::Ray(RayOp::Proceed),
                    vsir::Type::Bool,
                    &args
                )]);
            }
            QueryMethod::TraceRayInline => RayOp::StartQuery,
            QueryMethod::Abort => RayOp::AbortQuery,
            QueryMethod::CommitTriangle => RayOp::CommitTriangle,
            QueryMethod::CommitProcedural => RayOp::CommitProcedural,
        };
        code.effect(Op::Ray(op), &args);
        Ok(Lanes::new())
    }
}
