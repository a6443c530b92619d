//! The entry point, and what is particular to each stage.

mod geometry;
mod hull;
mod modes;
mod pixel;

use hlslc_common::{Flags, ShaderKind};
use hlslc_vsir::{Barrier, FunctionId, Program};
use spirv::{ExecutionModel, MemorySemantics, Op, Scope, StorageClass};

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

/// The variables that only some shaders of one stage need.
#[derive(Default)]
pub struct StageVariables {
    /// Whether this pixel is discarded, where such pixels run on to the end.
    discarded: Option<Id>,
    /// The number of a geometry shader's vertices so far, where it has to be limited.
    emitted: Option<Id>,
}

impl Writer<'_> {
    /// Writes all declarations and functions.
    pub fn write_shader(&mut self) {
        self.out.name(MAIN, self.entry_point());
        self.declare_outputs();
        self.declare_captures();
        self.declare_modes();
        let kind = self.kind();
        if kind == ShaderKind::Hull {
            return self.write_hull_shader();
        }
        let Some(entry) = self.program.entry else {
            return self.refuse("the shader has no entry point");
        };
        if kind == ShaderKind::Pixel {
            return self.write_pixel_shader(entry);
        }
        self.out.begin_function(MAIN);
        if kind == ShaderKind::Vertex {
            self.write_default_point_size();
            self.write_default_outputs();
        } else if kind == ShaderKind::Domain && self.options.tessellation_and_geometry_point_size {
            self.write_default_point_size();
        }
        self.body(&self.program.functions[entry]);
    }

    /// Declares a variable of the invocation that starts as zero.
    fn declare_private(&mut self, scalar: Scalar, name: &str) -> Id {
        let ty = self.out.scalar(scalar);
        let zero = self.out.constant(scalar, 0);
        let variable = self.out.variable(StorageClass::Private, ty, Some(zero));
        self.out.name(variable, name);
        variable
    }

    /// Whether the shader asks for its arithmetic as it is written, by `/Gis` or `precise`.
    pub fn is_exact(&self) -> bool {
        self.survey.has_precise || self.program.flags.contains(Flags::IEEE_STRICT)
    }

    /// Writes a function for the entry point to call, and returns its id.
    fn subroutine(&mut self, function: FunctionId) -> Id {
        let id = self.out.id();
        let function = &self.program.functions[function];
        self.out.name(id, &function.name);
        self.out.begin_function(id);
        self.body(function);
        id
    }

    fn end_main(&mut self) {
        self.out.effect(Op::Return, &[]);
        self.out.effect(Op::FunctionEnd, &[]);
    }

    pub fn barrier(&mut self, kind: Barrier) {
        let in_group = self.kind() == ShaderKind::Compute;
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
}
