//! Mesh and amplification shaders, by `SPV_EXT_mesh_shader` or by `SPV_NV_mesh_shader`.
//!
//! In Direct3D code may follow `DispatchMesh`, while `OpEmitMeshTasksEXT` ends the invocation. So
//! the shader only notes the numbers of groups, and the entry point emits them after it.

use hlslc_common::data_type::DataType;
use hlslc_common::signature::MeshPrimitive;
use hlslc_vsir::{Barrier, FunctionId, MeshOp, Record, RecordId, Value};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode as Mode, Op, StorageClass};

use super::Vendor;
use super::records::{Booleans, Declared, Variables};
use crate::Vulkan;
use crate::data::Vectors;
use crate::encoder::Id;
use crate::encoder::Scalar::Uint;
use crate::writer::Writer;

const EXT: &str = "SPV_EXT_mesh_shader";
const NV: &str = "SPV_NV_mesh_shader";

/// What `DispatchMesh` leaves for the entry point.
#[derive(Clone, Copy)]
pub(super) struct Dispatch {
    groups: Id,
    payload: Id,
}

/// The alignment and the size in bytes of a value, by the rules of `std430`.
fn measure(ty: &DataType) -> (u32, u32) {
    let (alignment, size) = if ty.is_struct() {
        let fields = ty.fields.iter().map(|field| measure(&field.ty));
        fields.fold((1, 0), |(most, end): (u32, u32), (alignment, size)| {
            let start = end.checked_next_multiple_of(alignment).unwrap_or(end);
            (most.max(alignment), start.saturating_add(size))
        })
    } else {
        let Vectors { count, components } = Vectors::of(ty);
        let bytes = ty.scalar.width().bits() / 8;
        let alignment = bytes * components.next_power_of_two() as u32;
        match count {
            1 => (alignment, bytes * components as u32),
            _ => (alignment, alignment * count),
        }
    };
    if !ty.is_struct() && ty.dimensions.is_empty() {
        return (alignment, size);
    }
    let stride = size.checked_next_multiple_of(alignment).unwrap_or(size);
    (alignment, stride.saturating_mul(ty.elements()))
}

impl Writer<'_> {
    /// As in DXC, NVIDIA's extension serves where the other cannot or may not.
    pub fn mesh_vendor(&self) -> Vendor {
        if self.options.allows_extension(EXT) && self.options.vulkan >= Vulkan::V1_1Spirv1_4 {
            Vendor::Khronos
        } else {
            Vendor::Nvidia
        }
    }

    pub fn allow_meshes(&mut self) {
        match self.mesh_vendor() {
            Vendor::Khronos => self.out.extension(Capability::MeshShadingEXT, EXT, None),
            Vendor::Nvidia => self.out.extension(Capability::MeshShadingNV, NV, None),
        }
    }

    pub(super) fn mesh_modes(&mut self) {
        let attributes = &self.program.attributes;
        let primitive = match attributes.mesh_primitive {
            MeshPrimitive::Point | MeshPrimitive::None => Mode::OutputPoints,
            MeshPrimitive::Line => Mode::OutputLinesEXT,
            MeshPrimitive::Triangle => Mode::OutputTrianglesEXT,
        };
        self.out.mode(primitive, &[]);
        self.out
            .mode(Mode::OutputVertices, &[attributes.output_vertices.max(1)]);
        self.out.mode(
            Mode::OutputPrimitivesEXT,
            &[attributes.output_primitives.max(1)],
        );
    }

    pub fn mesh(&mut self, op: MeshOp, args: &[Value]) {
        match (op, self.mesh_vendor()) {
            (MeshOp::SetCounts, Vendor::Khronos) => {
                let counts = [args[0], args[1]].map(|count| self.value_as(count, Uint));
                self.out.effect(Op::SetMeshOutputsEXT, &counts);
            }
            (MeshOp::SetCounts, Vendor::Nvidia) => {
                let count = self.value_as(args[1], Uint);
                self.write_count(BuiltIn::PrimitiveCountNV, count);
            }
            (MeshOp::Indices, vendor) => self.write_indices(vendor, args[0], &args[1..]),
        }
    }

    fn write_count(&mut self, built_in: BuiltIn, count: Id) {
        let ty = self.out.scalar(Uint);
        let variable = self.stage_built_in(built_in, StorageClass::Output, ty);
        self.out.effect(Op::Store, &[variable, count]);
    }

    fn write_indices(&mut self, vendor: Vendor, primitive: Value, vertices: &[Value]) {
        let class = StorageClass::Output;
        let attributes = &self.program.attributes;
        let corners = attributes.mesh_primitive.vertices();
        let vertices = &vertices[..corners.into()];
        let count = attributes.output_primitives.max(1);
        let primitive = self.vertex_index(primitive, count);
        if vendor == Vendor::Khronos {
            let built_in = match attributes.mesh_primitive {
                MeshPrimitive::Point | MeshPrimitive::None => BuiltIn::PrimitivePointIndicesEXT,
                MeshPrimitive::Line => BuiltIn::PrimitiveLineIndicesEXT,
                MeshPrimitive::Triangle => BuiltIn::PrimitiveTriangleIndicesEXT,
            };
            let element = self.out.vector(Uint, vertices.len());
            let ty = self.out.array(element, count);
            let variable = self.stage_built_in(built_in, class, ty);
            return self.store_lanes(class, &[variable, primitive], Uint, vertices);
        }
        // NVIDIA's indices are one flat array.
        let word = self.out.scalar(Uint);
        let ty = self.out.array(word, count.saturating_mul(corners.into()));
        let variable = self.stage_built_in(BuiltIn::PrimitiveIndicesNV, class, ty);
        let first = self.out.with_constant(Op::IMul, primitive, corners.into());
        for (corner, &vertex) in (0..).zip(vertices).filter(|(_, it)| it.is_some()) {
            let index = self.out.offset(Some(first), corner);
            self.store_lanes(class, &[variable, index], Uint, &[vertex]);
        }
    }

    /// NVIDIA's payload: a variable for each field, at an offset.
    pub(super) fn declare_per_task(&mut self, record: &Record, class: StorageClass) -> Declared {
        let booleans = Booleans::AsWords;
        let mut variables = Vec::new();
        let mut end = 0u32;
        for field in &record.ty.fields {
            let (alignment, size) = measure(&field.ty);
            let offset = end.checked_next_multiple_of(alignment).unwrap_or(end);
            end = offset.saturating_add(size);
            let ty = self.data_type(&field.ty, booleans);
            let variable = self.out.variable(class, ty, None);
            self.out.name(variable, &field.name);
            self.out.decorate(variable, Decoration::PerTaskNV, &[]);
            self.out.decorate(variable, Decoration::Offset, &[offset]);
            variables.push(variable);
        }
        Declared {
            variables: Variables::Fields(variables),
            class,
            booleans,
            location: 0,
        }
    }

    pub(super) fn dispatch_mesh(&mut self, record: RecordId, groups: &[Value]) {
        self.barrier(Barrier::THREADS | Barrier::SHARED_MEMORY);
        let declared = self.record(record);
        let Variables::Whole(payload) = declared.variables else {
            return;
        };
        if self.mesh_vendor() == Vendor::Khronos {
            let dispatch = self.stage_variables.dispatch.unwrap_or_else(|| {
                let ty = self.out.vector(Uint, 3);
                let none = self.out.constant_vector(Uint, &[0; 3]);
                let groups = self.out.variable(StorageClass::Private, ty, Some(none));
                self.out.name(groups, "groups");
                Dispatch { groups, payload }
            });
            self.stage_variables.dispatch = Some(dispatch);
            return self.store_lanes(StorageClass::Private, &[dispatch.groups], Uint, groups);
        }
        // NVIDIA's groups are in one dimension.
        let [x, y, z] = [0, 1, 2].map(|axis| self.value_as(groups[axis], Uint));
        let layer = self.out.op(Op::IMul, Uint, &[x, y]);
        let count = self.out.op(Op::IMul, Uint, &[layer, z]);
        self.write_count(BuiltIn::TaskCountNV, count);

        let record = &self.program.records[record];
        let outputs = self.declare_per_task(record, StorageClass::Output);
        let Variables::Fields(outputs) = outputs.variables else {
            return;
        };
        for ((position, field), output) in (0..).zip(&record.ty.fields).zip(outputs) {
            let ty = self.data_type(&field.ty, declared.booleans);
            let path = [payload, self.out.uint(position)];
            let value = self.out.load(declared.class, ty, &path);
            self.out.effect(Op::Store, &[output, value]);
        }
    }

    pub(super) fn write_amplification_shader(&mut self, entry: FunctionId) {
        let body = self.subroutine(entry);
        self.out.begin_main();
        self.out.call(body);
        if self.mesh_vendor() == Vendor::Nvidia {
            return self.end_main();
        }
        let mut operands = vec![self.out.uint(0); 3];
        if let Some(Dispatch { groups, payload }) = self.stage_variables.dispatch {
            let ty = self.out.vector(Uint, 3);
            let groups = self.out.typed(Op::Load, ty, &[groups]);
            for (axis, operand) in operands.iter_mut().enumerate() {
                *operand = self.out.extract(Uint, groups, 3, axis);
            }
            operands.push(payload);
        }
        self.out.effect(Op::EmitMeshTasksEXT, &operands);
        self.out.effect(Op::FunctionEnd, &[]);
    }
}
