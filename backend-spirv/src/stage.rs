//! What is particular to each stage: execution modes, the entry point's function, discards, barriers and streams.

use hlslc_common::reflection::ResourceFlags;
use hlslc_common::signature::{
    Domain, InputPrimitive, Partitioning, SystemValue, TessellatorOutput, Topology,
};
use hlslc_common::{Flags, ShaderKind};
use hlslc_vsir::{Barrier, FunctionId, Program, Value};
use spirv::{
    BuiltIn, Capability, ExecutionMode as Mode, ExecutionModel, MemorySemantics, Op, Scope,
    StorageClass,
};

use crate::Vulkan;
use crate::encoder::{Id, MAIN, Scalar};
use crate::writer::Writer;

pub fn model(program: &Program) -> Option<ExecutionModel> {
    Some(match program.profile.kind {
        ShaderKind::Vertex => ExecutionModel::Vertex,
        ShaderKind::Hull => ExecutionModel::TessellationControl,
        ShaderKind::Domain => ExecutionModel::TessellationEvaluation,
        ShaderKind::Geometry => ExecutionModel::Geometry,
        ShaderKind::Pixel => ExecutionModel::Fragment,
        ShaderKind::Compute => ExecutionModel::GLCompute,
        _ => return None,
    })
}

/// The most runs of one patch phase: there are 32 registers of four components to write.
const MOST_PHASE_INSTANCES: u32 = 128;

impl Writer<'_> {
    /// Writes the whole shader.
    pub fn stage(&mut self) {
        let (program, kind) = (self.program, self.program.profile.kind);
        self.out
            .name(MAIN, self.options.entry_point.as_deref().unwrap_or("main"));
        self.declare_outputs();
        self.declare_captures();
        self.float_modes();
        let mut is_ordered = false;
        match kind {
            ShaderKind::Pixel => is_ordered = self.pixel_modes(),
            ShaderKind::Geometry => self.geometry_modes(),
            ShaderKind::Hull | ShaderKind::Domain => self.tessellation_modes(),
            ShaderKind::Compute => self.out.mode(
                Mode::LocalSize,
                &program.attributes.thread_group.map(|it| it.max(1)),
            ),
            _ => {}
        }
        if kind == ShaderKind::Hull {
            return self.hull();
        }
        let Some(entry) = program.entry else {
            return self.refuse("the shader has no entry point");
        };
        if self.survey.needs_helpers && !self.demotes() {
            let (ty, no) = (
                self.out.scalar(Scalar::Bool),
                self.out.constant(Scalar::Bool, 0),
            );
            let flag = self.out.variable(StorageClass::Private, ty, Some(no));
            self.out.name(flag, "discarded");
            self.discarded = Some(flag);
        }
        if is_ordered || self.discarded.is_some() {
            return self.wrapped_pixel(entry, is_ordered);
        }
        self.out.begin_function(MAIN);
        if kind == ShaderKind::Vertex
            || (kind == ShaderKind::Domain && self.options.tessellation_and_geometry_point_size)
        {
            self.write_default_point_size();
        }
        if kind == ShaderKind::Vertex {
            self.write_default_outputs();
        }
        self.body(&program.functions[entry]);
    }

    /// Whether the shader asks for its arithmetic as it is written, by `/Gis` or `precise`.
    pub fn is_exact(&self) -> bool {
        self.survey.has_precise || self.program.flags.contains(Flags::IEEE_STRICT)
    }

    /// Without this mode a driver may assume that no value is NaN or infinite. Before Vulkan 1.2 it is an extension, which
    /// a host enables only if it knows of the need, so there it takes `/Gis` on a compile from source.
    fn float_modes(&mut self) {
        let is_wanted = match self.options.vulkan >= Vulkan::V1_2 {
            // Direct3D 9 promises nothing about NaN.
            true => self.is_exact() || !self.program.profile.is_d3d9(),
            false => self.program.flags.contains(Flags::IEEE_STRICT) && self.is_from_source(),
        };
        if is_wanted && !self.options.finite_math {
            self.out.extension(
                Capability::SignedZeroInfNanPreserve,
                "SPV_KHR_float_controls",
                Some(Vulkan::V1_2),
            );
            self.out.mode(Mode::SignedZeroInfNanPreserve, &[u32::BITS]);
            if self.survey.has_doubles {
                self.out.mode(Mode::SignedZeroInfNanPreserve, &[u64::BITS]);
            }
        }
    }

    fn subroutine(&mut self, function: FunctionId) -> Id {
        let (id, function) = (self.out.id(), &self.program.functions[function]);
        self.out.name(id, &function.name);
        self.out.begin_function(id);
        self.body(function);
        id
    }

    fn end_main(&mut self) {
        self.out.effect(Op::Return, &[]);
        self.out.effect(Op::FunctionEnd, &[]);
    }

    /// A pixel shader with something to do after every return.
    fn wrapped_pixel(&mut self, entry: FunctionId, is_ordered: bool) {
        let body = self.subroutine(entry);
        self.out.begin_function(MAIN);
        if is_ordered {
            self.out.effect(Op::BeginInvocationInterlockEXT, &[]);
        }
        self.out.call(body);
        if is_ordered {
            self.out.effect(Op::EndInvocationInterlockEXT, &[]);
        }
        if let Some(flag) = self.discarded {
            let is_discarded = self.out.op(Op::Load, Scalar::Bool, &[flag]);
            self.kill_if(is_discarded);
        }
        self.end_main();
    }

    /// Every invocation computes its control point; then the first one runs the patch phases.
    fn hull(&mut self) {
        let program = self.program;
        let control_point = program.entry.map(|entry| self.subroutine(entry));
        let phases: Vec<_> = program
            .patch_phases
            .iter()
            .map(|it| (self.subroutine(it.function), it.instances))
            .collect();
        self.out.begin_function(MAIN);
        match control_point {
            Some(function) => self.out.call(function),
            None => self.pass_control_point(),
        }
        let operands = [Scope::Workgroup as u32, Scope::Invocation as u32, 0]
            .map(|operand| self.out.uint(operand));
        self.out.effect(Op::ControlBarrier, &operands);
        let operands = [
            self.built_in_number(BuiltIn::InvocationId),
            self.out.uint(0),
        ];
        let is_first = self.out.op(Op::IEqual, Scalar::Bool, &operands);
        let after = self.out.begin_if(is_first);
        for (function, instances) in phases {
            if instances > MOST_PHASE_INSTANCES {
                return self.refuse(format!(
                    "a hull shader's phase runs at most {MOST_PHASE_INSTANCES} times"
                ));
            }
            for instance in 0..instances.max(1) {
                if let Some(variable) = self.ports.phase_instance {
                    let instance = self.out.uint(instance);
                    self.out.effect(Op::Store, &[variable, instance]);
                }
                self.reset_variables();
                self.out.call(function);
            }
        }
        self.out.end_if(after);
        self.end_main();
    }

    /// Gives whether the shader runs in the order of its primitives.
    fn pixel_modes(&mut self) -> bool {
        self.out.mode(Mode::OriginUpperLeft, &[]);
        if self.program.attributes.early_depth_stencil {
            self.out.mode(Mode::EarlyFragmentTests, &[]);
        }
        for (_, element) in self.program.elements.iter() {
            let modes: &[Mode] = match element.system_value {
                SystemValue::Depth => &[Mode::DepthReplacing],
                SystemValue::DepthGreaterEqual => &[Mode::DepthReplacing, Mode::DepthGreater],
                SystemValue::DepthLessEqual => &[Mode::DepthReplacing, Mode::DepthLess],
                SystemValue::StencilRef => &[Mode::StencilRefReplacingEXT],
                _ => &[],
            };
            modes.iter().for_each(|&mode| self.out.mode(mode, &[]));
        }
        let is_ordered = self.program.resources.iter().any(|(_, resource)| {
            let flags =
                resource.flags & (ResourceFlags::RASTERIZER_ORDERED | ResourceFlags::UNUSED);
            flags == ResourceFlags::RASTERIZER_ORDERED && resource.register.is_some()
        });
        if is_ordered {
            let (capability, mode) = match self.survey.runs_by_sample {
                true => (
                    Capability::FragmentShaderSampleInterlockEXT,
                    Mode::SampleInterlockOrderedEXT,
                ),
                false => (
                    Capability::FragmentShaderPixelInterlockEXT,
                    Mode::PixelInterlockOrderedEXT,
                ),
            };
            self.out
                .extension(capability, "SPV_EXT_fragment_shader_interlock", None);
            self.out.mode(mode, &[]);
        }
        is_ordered
    }

    fn geometry_modes(&mut self) {
        let attributes = &self.program.attributes;
        self.out.capability(Capability::Geometry);
        let input = match attributes.input_primitive {
            InputPrimitive::Point | InputPrimitive::None => Mode::InputPoints,
            InputPrimitive::Line => Mode::InputLines,
            InputPrimitive::Triangle => Mode::Triangles,
            InputPrimitive::LineAdjacent => Mode::InputLinesAdjacency,
            InputPrimitive::TriangleAdjacent => Mode::InputTrianglesAdjacency,
            InputPrimitive::Patch => {
                return self.refuse("Vulkan has no geometry shaders that take patches");
            }
        };
        let output = match attributes
            .topologies
            .iter()
            .find(|&&topology| topology != Topology::None)
        {
            Some(Topology::LineStrip) => Mode::OutputLineStrip,
            Some(Topology::TriangleStrip) => Mode::OutputTriangleStrip,
            _ => Mode::OutputPoints,
        };
        self.out.mode(input, &[]);
        self.out.mode(output, &[]);
        self.out
            .mode(Mode::OutputVertices, &[attributes.output_vertices.max(1)]);
        self.out.mode(
            Mode::Invocations,
            &[attributes.instances.unwrap_or(1).max(1)],
        );
    }

    fn tessellation_modes(&mut self) {
        let attributes = &self.program.attributes;
        self.out.capability(Capability::Tessellation);
        let (partitioning, output) = if self.program.profile.kind == ShaderKind::Hull {
            self.out
                .mode(Mode::OutputVertices, &[attributes.output_vertices.max(1)]);
            (attributes.partitioning, attributes.tessellator_output)
        } else {
            self.options.tessellator.unwrap_or_default()
        };
        let domain = match attributes.domain {
            Domain::None => None,
            Domain::Isoline => Some(Mode::Isolines),
            Domain::Triangle => Some(Mode::Triangles),
            Domain::Quad => Some(Mode::Quads),
        };
        let spacing = match partitioning {
            Partitioning::None => None,
            Partitioning::Integer | Partitioning::Pow2 => Some(Mode::SpacingEqual),
            Partitioning::FractionalOdd => Some(Mode::SpacingFractionalOdd),
            Partitioning::FractionalEven => Some(Mode::SpacingFractionalEven),
        };
        let primitive = match output {
            TessellatorOutput::None | TessellatorOutput::Line => None,
            TessellatorOutput::Point => Some(Mode::PointMode),
            TessellatorOutput::TriangleCw => Some(Mode::VertexOrderCw),
            TessellatorOutput::TriangleCcw => Some(Mode::VertexOrderCcw),
        };
        [domain, spacing, primitive]
            .into_iter()
            .flatten()
            .for_each(|mode| self.out.mode(mode, &[]));
    }

    fn demotes(&self) -> bool {
        self.options.demote || self.options.vulkan >= Vulkan::V1_3
    }

    fn kill_if(&mut self, condition: Id) {
        let after = self.out.begin_if(condition);
        self.out.effect(Op::Kill, &[]);
        self.out.begin_block(after);
    }

    pub fn discard(&mut self, condition: Value) {
        if self.program.profile.kind != ShaderKind::Pixel {
            return self.refuse("only a pixel shader can discard");
        }
        let condition = self.value_as(condition, Scalar::Bool);
        if let Some(flag) = self.discarded {
            let before = self.out.op(Op::Load, Scalar::Bool, &[flag]);
            let now = self
                .out
                .op(Op::LogicalOr, Scalar::Bool, &[before, condition]);
            self.out.effect(Op::Store, &[flag, now]);
        } else if self.demotes() {
            let extension = "SPV_EXT_demote_to_helper_invocation";
            self.out.extension(
                Capability::DemoteToHelperInvocation,
                extension,
                Some(Vulkan::V1_3),
            );
            let after = self.out.begin_if(condition);
            self.out.effect(Op::DemoteToHelperInvocation, &[]);
            self.out.end_if(after);
        } else {
            self.kill_if(condition);
        }
    }

    /// Starts code that a discarded pixel skips, where such pixels run on. Gives the block that follows it.
    fn begin_unless_discarded(&mut self) -> Option<Id> {
        let is_discarded = self.out.op(Op::Load, Scalar::Bool, &[self.discarded?]);
        let is_alive = self.out.op(Op::LogicalNot, Scalar::Bool, &[is_discarded]);
        Some(self.out.begin_if(is_alive))
    }

    pub fn write_unless_discarded(&mut self, op: Op, operands: &[u32]) {
        let after = self.begin_unless_discarded();
        self.out.effect(op, operands);
        if let Some(after) = after {
            self.out.end_if(after);
        }
    }

    /// An atomic operation, which gives zero in a discarded pixel.
    pub fn update_unless_discarded(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        let (before, after) = (self.out.label, self.begin_unless_discarded());
        let (result, inside) = (self.out.op(op, scalar, operands), self.out.label);
        let Some(after) = after else { return result };
        self.out.end_if(after);
        let zero = self.out.constant(scalar, 0);
        self.out
            .op(Op::Phi, scalar, &[result, inside, zero, before])
    }

    pub fn barrier(&mut self, kind: Barrier) {
        let in_group = self.program.profile.kind == ShaderKind::Compute;
        let mut semantics = MemorySemantics::empty();
        if kind.contains(Barrier::SHARED_MEMORY) && in_group {
            semantics |= MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        }
        if kind.intersects(Barrier::UAV_IN_GROUP | Barrier::UAV_GLOBAL) {
            semantics |= MemorySemantics::ACQUIRE_RELEASE
                | MemorySemantics::UNIFORM_MEMORY
                | MemorySemantics::IMAGE_MEMORY;
        }
        let scope = if in_group && !kind.contains(Barrier::UAV_GLOBAL) {
            Scope::Workgroup
        } else {
            Scope::Device
        };
        let operands = [Scope::Workgroup as u32, scope as u32, semantics.bits()]
            .map(|operand| self.out.uint(operand));
        if kind.contains(Barrier::THREADS) && in_group {
            self.out.effect(Op::ControlBarrier, &operands);
        } else if !semantics.is_empty() {
            self.out.effect(Op::MemoryBarrier, &operands[1..]);
        }
    }

    fn on_stream(&mut self, stream: u8, [plain, numbered]: [Op; 2]) {
        if self.program.profile.kind != ShaderKind::Geometry {
            self.refuse("only a geometry shader has streams");
        } else if stream == 0 && self.program.attributes.topologies[1..] == [Topology::None; 3] {
            self.out.effect(plain, &[]);
        } else {
            self.out.capability(Capability::GeometryStreams);
            let stream = self.out.uint(stream.into());
            self.out.effect(numbered, &[stream]);
        }
    }

    /// Direct3D ends an invocation that has emitted all the vertices that it declares. In Vulkan more are undefined.
    fn return_if_full(&mut self) {
        let out = &mut self.out;
        let counter = *self.emitted.get_or_insert_with(|| {
            let ty = out.scalar(Scalar::Uint);
            let zero = out.uint(0);
            let variable = out.variable(StorageClass::Private, ty, Some(zero));
            out.name(variable, "emitted");
            variable
        });
        let count = out.op(Op::Load, Scalar::Uint, &[counter]);
        let limit = out.uint(self.program.attributes.output_vertices);
        let is_full = out.op(Op::UGreaterThanEqual, Scalar::Bool, &[count, limit]);
        let after = out.begin_if(is_full);
        out.effect(Op::Return, &[]);
        out.begin_block(after);
        let next = out.offset(Some(count), 1);
        out.effect(Op::Store, &[counter, next]);
    }

    pub fn emit_vertex(&mut self, stream: u8) {
        if self.survey.may_emit_too_many {
            self.return_if_full();
        }
        if self.options.tessellation_and_geometry_point_size && stream == 0 {
            self.write_default_point_size();
        }
        self.on_stream(stream, [Op::EmitVertex, Op::EmitStreamVertex]);
    }

    pub fn end_primitive(&mut self, stream: u8) {
        self.on_stream(stream, [Op::EndPrimitive, Op::EndStreamPrimitive]);
    }
}
