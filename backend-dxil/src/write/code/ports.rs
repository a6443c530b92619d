//! Inputs and outputs. An element of a signature is read and written one component at a time, and
//! some system values have operations of their own.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Port, SystemValue};
use hlslc_vsir::{self as vsir, ElementId, InstId, InterpolateAt, MeshOp, Op};
use smallvec::smallvec;

use super::{Arg, Args, Emitter, Lanes, args};
use crate::llvm::{TypeId, Value};
use crate::operations::Opcode;
use crate::write::signatures::{Place, operation_of};

impl Emitter<'_, '_> {
    /// The type that an element is moved as.
    fn element_type(&self, place: Place) -> TypeId {
        place.scalar(&self.b.types)
    }

    /// Reads each lane of `id` with `opcode`, whose last operands are `rest`.
    fn read_element(&mut self, opcode: Opcode, place: Place, rest: &[Arg], id: InstId) -> Lanes {
        let inst = self.function[id];
        let ty = self.b.types.of(inst.ty);
        let lanes = (0..inst.lanes() as u32).map(|lane| {
            if lane >= place.columns.into() {
                return self.b.number(ty, 0);
            }
            let value = self.call(
                opcode,
                self.element_type(place),
                &args![place.element, place.row, lane, ..rest],
            );
            self.b.resize(value, ty, place.sign())
        });
        lanes.collect()
    }

    pub(super) fn input(&mut self, element_id: ElementId, id: InstId) -> Lanes {
        let inst = self.function[id];
        let program = self.cx.program;
        let element = &program.elements[element_id];
        let vertex = self.function.args(id)[0];
        if let Some(opcode) = operation_of(element, program.profile.kind) {
            let ty = self.b.types.of(inst.ty);
            let overload = if opcode == Opcode::DomainLocation {
                self.b.types.f32
            } else {
                self.b.types.i32
            };
            let lanes = (0..inst.lanes() as u32).map(|lane| {
                let value = self.call(
                    opcode,
                    overload,
                    &args![lane][..opcode.class().parameters.len()],
                );
                self.b
                    .resize(value, ty, crate::write::builder::Sign::Unsigned)
            });
            return lanes.collect();
        }
        let Some(place) = self.cx.ports.place(element_id) else {
            // A primitive that has pixels was not culled.
            return match element.system_value {
                SystemValue::CullPrimitive => Lanes::new(),
                _ => self.refuse(format_args!("the input '{}'", element.semantic)),
            };
        };
        match element.port {
            Port::Input => self.read_element(Opcode::LoadInput, place, &args![vertex], id),
            Port::Output => {
                self.read_element(Opcode::LoadOutputControlPoint, place, &args![vertex], id)
            }
            Port::PatchConstant => self.read_element(Opcode::LoadPatchConstant, place, &[], id),
        }
    }

    pub(super) fn interpolate(
        &mut self,
        element: ElementId,
        at: InterpolateAt,
        id: InstId,
    ) -> Lanes {
        let Some(place) = self.cx.ports.place(element) else {
            return self.refuse("a system value elsewhere in the pixel");
        };
        let opcode = match at {
            InterpolateAt::Centroid => Opcode::EvalCentroid,
            InterpolateAt::Sample => Opcode::EvalSampleIndex,
            InterpolateAt::Snapped => Opcode::EvalSnapped,
            InterpolateAt::Vertex => Opcode::AttributeAtVertex,
        };
        let position = &self.function.args(id)[..opcode.class().parameters.len() - 3];
        let rest: Args = match at {
            InterpolateAt::Vertex => match self.function.constant(position[0]) {
                Some(vertex) => args![vertex],
                None => {
                    let (vertex, byte) = (
                        self.value(position[0]),
                        self.b.module.intern_type(crate::llvm::Type::Int(8)),
                    );
                    args![self.b.cast(crate::llvm::CastOp::Trunc, vertex, byte)]
                }
            },
            _ => args![..position],
        };
        self.read_element(opcode, place, &rest, id)
    }

    /// `index` is that of a mesh's vertex or primitive, and is absent in other stages.
    pub(super) fn output(
        &mut self,
        id: ElementId,
        index: vsir::Value,
        values: &[vsir::Value],
    ) -> Lanes {
        let element = &self.cx.program.elements[id];
        let Some(place) = self.cx.ports.place(id) else {
            return self.refuse(format_args!("the output '{}'", element.semantic));
        };
        let opcode = match (element.port, self.cx.program.profile.kind) {
            (Port::PatchConstant, ShaderKind::Mesh) => Opcode::StorePrimitiveOutput,
            (_, ShaderKind::Mesh) => Opcode::StoreVertexOutput,
            (Port::PatchConstant, _) => Opcode::StorePatchConstant,
            _ => Opcode::StoreOutput,
        };
        let ty = self.element_type(place);
        // The validator wants every component of most system values written.
        let may_stay_unwritten = matches!(
            element.system_value,
            SystemValue::None | SystemValue::Target
        );
        for (lane, &value) in (0..).zip(values) {
            if value.is_none() || (may_stay_unwritten && self.function.op(value) == Op::Undef) {
                continue;
            }
            let value: Value = self.value(value);
            let value = self.b.resize(value, ty, place.sign());
            let args = args![place.element, place.row, lane, value, index];
            self.call(opcode, ty, &args[..opcode.class().parameters.len()]);
        }
        Lanes::new()
    }

    pub(super) fn mesh(&mut self, op: MeshOp, args: &[vsir::Value]) -> Lanes {
        let corners = usize::from(self.cx.program.attributes.mesh_primitive.vertices());
        smallvec![match op {
            MeshOp::SetCounts => self.call_plain(Opcode::SetMeshOutputCounts, &args![..args]),
            MeshOp::Indices if args[1..=corners].iter().any(|it| it.is_none()) =>
                return self.refuse("a write of only some indices of a primitive"),
            MeshOp::Indices => self.call_plain(
                Opcode::EmitIndices,
                &args![..args[..3], Arg::or_zero(args[3])]
            ),
        }]
    }
}
