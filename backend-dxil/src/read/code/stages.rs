//! Waves, streams, meshes and rays.

use hlslc_common::reflection::Shape;
use hlslc_vsir::{
    self as vsir, Barrier, Invocation, Kind, MeshOp, Op, RayOp, RayValue, RecordRole, Type, WaveOp,
};
use smallvec::smallvec;
use strum::VariantArray;

use super::calls::Call;
use super::pointers::{Root, components};
use super::{Lanes, Reader, WRONG_TYPE};
use crate::llvm::{GlobalId, Value};
use crate::operations::Opcode;
use crate::operations::meaning::{ray_opcodes, wave_call};
use crate::read::{Fault, Result};

impl Reader<'_, '_> {
    /// `None` if the operation is not one of a wave.
    pub(super) fn wave(&mut self, call: Call<'_>) -> Result<Option<Lanes>> {
        let mut rows = WaveOp::VARIANTS
            .iter()
            .filter(|&&op| wave_call(op).0 == call.opcode)
            .peekable();
        let Some(mode_count) = rows.peek().map(|&&op| wave_call(op).1.len()) else {
            return Ok(None);
        };
        let (operands, modes) = call.args.split_at(call.args.len() - mode_count);
        let args = self.scalars(operands)?;
        let modes = modes
            .iter()
            .map(|&it| self.literal(it))
            .collect::<Result<Vec<u32>>>()?;
        // The second mode is the sign, on which only the least and the greatest of integers depend.
        let is_integer = args
            .first()
            .is_some_and(|&it| self.ty(it).kind() == Kind::Int);
        let exact = rows
            .clone()
            .find(|&&op| is_integer && wave_call(op).1 == modes);
        let op = exact.or_else(|| rows.find(|&&op| wave_call(op).1.first() == modes.first()));
        let op = Op::Wave(*op.ok_or(WRONG_TYPE)?);
        if call.types.len() > 4 {
            return Err(WRONG_TYPE);
        }
        Ok(Some(self.emit(op, call.ty()?, call.types.len(), &args)))
    }

    /// `None` if the operation does not ask about a ray.
    pub(super) fn ray_value(&mut self, call: Call<'_>) -> Result<Option<Lanes>> {
        const SOURCES: [fn(RayValue) -> Op; 3] = [Op::RayValue, Op::Candidate, Op::Committed];
        let source_of = |value| {
            ray_opcodes(value)
                .iter()
                .position(|&it| it == Some(call.opcode))
        };
        // A matrix has a value for each row, and they stand together.
        let mut values = RayValue::VARIANTS
            .iter()
            .filter_map(|&it| Some((it, source_of(it)?)))
            .peekable();
        let Some(&(first, source)) = values.peek() else {
            return Ok(None);
        };
        let (query, mut indices) = call.args.split_at(usize::from(source > 0));
        let query = query
            .iter()
            .map(|&it| self.ray_query(it))
            .collect::<Result<Lanes>>()?;
        let (ty, count) = first.lanes();
        let mut rows = Lanes::new();
        let lane = match indices.split_off_last() {
            Some(&lane) => self.word(lane)?,
            None => self.b.int(0),
        };
        let row = match *indices {
            [row] => self.word(row)?,
            _ => self.b.int(0),
        };
        let fixed_row = self.b.function().constant(row);
        for (position, (value, _)) in (0..).zip(values) {
            if fixed_row.is_some_and(|it| it != position) {
                rows.push(self.b.unread(ty));
                continue;
            }
            let lanes = self.emit(SOURCES[source](value), ty, count, &query);
            rows.push(self.choose(&lanes, lane)?);
        }
        Ok(Some(smallvec![self.choose(&rows, row)?]))
    }

    /// A query's handle is an integer in DXIL. Here it must come straight from its allocation.
    fn ray_query(&mut self, value: Value) -> Result<vsir::Value> {
        let handle = match value {
            Value::Inst(id) => self.queries.get(&id).copied(),
            _ => None,
        };
        handle.ok_or_else(|| Fault::unsupported("a ray query that is chosen or stored"))
    }

    /// Makes every ray query at the start of the function, where all code can see it.
    pub(super) fn allocate_queries(&mut self) -> Result {
        for (id, inst) in self.body.placed() {
            if let Some((Opcode::AllocateRayQuery, &[flags])) = Opcode::of(self.module, inst) {
                let query = self.emit(Op::NewQuery(self.literal(flags)?), Type::Handle, 1, &[])[0];
                self.queries.insert(id, query);
            }
        }
        Ok(())
    }

    fn acceleration_structure(&mut self, value: Value) -> Result<vsir::Value> {
        let handle = self.handle(value)?;
        self.handle_value(handle, |it| it.shape == Shape::AccelerationStructure)
    }

    /// The operations that tell the pipeline something.
    pub(super) fn drive_stage(&mut self, call: Call<'_>) -> Result<Lanes> {
        let op = match call.opcode {
            Opcode::Discard => Op::Discard,
            Opcode::SetMeshOutputCounts => Op::Mesh(MeshOp::SetCounts),
            Opcode::IgnoreHit => Op::Ray(RayOp::IgnoreHit),
            Opcode::AcceptHitAndEndSearch => Op::Ray(RayOp::AcceptHit),
            Opcode::EmitStream | Opcode::CutStream | Opcode::EmitThenCutStream => {
                let stream = self.literal(call.args[0])? as u8;
                if call.opcode != Opcode::CutStream {
                    self.effect(Op::Emit(stream), &[]);
                }
                if call.opcode != Opcode::EmitStream {
                    self.effect(Op::Cut(stream), &[]);
                }
                return Ok(Lanes::new());
            }
            Opcode::EmitIndices => {
                let corners = self.unit.program.attributes.mesh_primitive.vertices();
                let args = self.scalars(&call.args[..=corners.into()])?;
                return Ok(self.effect(Op::Mesh(MeshOp::Indices), &args));
            }
            Opcode::TraceRay => {
                return self.invoke(call, Invocation::TraceRay, RecordRole::RayPayload);
            }
            Opcode::CallShader => {
                return self.invoke(call, Invocation::CallShader, RecordRole::CallableData);
            }
            Opcode::ReportHit => {
                return self.invoke(call, Invocation::ReportHit, RecordRole::HitAttributes);
            }
            Opcode::DispatchMesh => {
                return self.invoke(call, Invocation::DispatchMesh, RecordRole::MeshPayload);
            }
            _ => return self.drive_query(call),
        };
        let args = self.scalars(call.args)?;
        Ok(self.effect(op, &args))
    }

    fn drive_query(&mut self, call: Call<'_>) -> Result<Lanes> {
        let op = match call.opcode {
            Opcode::AllocateRayQuery => return Ok(smallvec![self.b.unread(Type::Int)]),
            Opcode::RayQueryTraceRayInline => RayOp::StartQuery,
            Opcode::RayQueryProceed => RayOp::Proceed,
            Opcode::RayQueryAbort => RayOp::AbortQuery,
            Opcode::RayQueryCommitNonOpaqueTriangleHit => RayOp::CommitTriangle,
            Opcode::RayQueryCommitProceduralPrimitiveHit => RayOp::CommitProcedural,
            _ => return Err(call.unsupported()),
        };
        let mut args = vec![self.ray_query(call.args[0])?];
        let mut rest = &call.args[1..];
        if op == RayOp::StartQuery {
            args.insert(0, self.acceleration_structure(rest[0])?);
            rest = &rest[1..];
        }
        args.extend(self.scalars(rest)?);
        Ok(self.emit(
            Op::Ray(op),
            Type::Bool,
            (op == RayOp::Proceed).into(),
            &args,
        ))
    }

    /// Hands what the last operand points to to other shaders. That may be any variable, so it is
    /// copied into a record, and back if they can change it.
    fn invoke(
        &mut self,
        call: Call<'_>,
        invocation: Invocation,
        role: RecordRole,
    ) -> Result<Lanes> {
        let (&address, mut operands) = call.args.split_last().ok_or(WRONG_TYPE)?;
        let mut args = Vec::new();
        if invocation == Invocation::TraceRay {
            args.push(self.acceleration_structure(operands[0])?);
            operands = &operands[1..];
        }
        args.extend(self.scalars(operands)?);
        let pointer = self.pointer(address)?;
        let ty = self.pointee(address)?;
        if self
            .shared_payload
            .is_some_and(|it| address == Value::Global(it))
        {
            let record = self.record(RecordRole::SharedMeshPayload, ty)?;
            return Ok(self.effect(Op::Invoke(invocation, record), &args));
        }

        // The call waits for the group before it reads the payload, and so must the copy.
        if matches!(pointer.root, Root::Global(id) if self.module.is_shared(id)) {
            let barrier = Barrier::THREADS | Barrier::SHARED_MEMORY;
            self.effect(Op::Barrier(barrier), &[]);
        }
        let record = self.record(role, ty)?;
        let count = components(self.module, ty, None)?;
        self.copy_in(&pointer, count, record, 0)?;
        let lanes = (invocation == Invocation::ReportHit).into();
        let result = self.emit(Op::Invoke(invocation, record), Type::Bool, lanes, &args);
        if matches!(invocation, Invocation::TraceRay | Invocation::CallShader) {
            self.copy_out(&pointer, count, record, 0)?;
        }
        Ok(result)
    }

    /// The `groupshared` global that the function passes to `DispatchMesh`, if it passes a whole one.
    pub(super) fn find_shared_payload(&self) -> Option<GlobalId> {
        self.body.placed().find_map(|(_, inst)| {
            let (Opcode::DispatchMesh, &[.., Value::Global(id)]) = Opcode::of(self.module, inst)?
            else {
                return None;
            };
            self.module.is_shared(id).then_some(id)
        })
    }
}
