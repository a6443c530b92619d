//! The entry point, and what is particular to each stage.

mod exports;
mod geometry;
mod hull;
mod mesh;
mod modes;
mod pixel;
mod rays;
mod records;

use hlslc_common::library::RayStage;
use hlslc_common::{Flags, ShaderKind};
use hlslc_vsir::{Barrier, FunctionId, Program};
use spirv::{BuiltIn, Decoration, ExecutionModel, MemorySemantics, Op, Scope, StorageClass};

pub use self::records::Records;
use crate::encoder::{Id, Scalar};
use crate::writer::Writer;

/// Whose extension serves, where there are two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    Khronos,
    Nvidia,
}

/// Whether the program has code, and is a shader of a pipeline stage or an exported function.
pub fn is_known(program: &Program) -> bool {
    use ShaderKind::{Effect, RootSignature, Texture};
    program.roots().next().is_some()
        && !matches!(program.profile.kind, Effect | Texture | RootSignature)
}

/// The variables that only some shaders of one stage need.
#[derive(Default)]
pub struct StageVariables {
    /// Whether this pixel is discarded, where such pixels run on to the end.
    discarded: Option<Id>,
    /// The number of a geometry shader's vertices so far, where it has to be limited.
    emitted: Option<Id>,
    dispatch: Option<mesh::Dispatch>,
    result: Option<exports::ResultVariable>,
    /// The built-in variables of meshes and rays, which stand for no element.
    built_ins: Vec<(BuiltIn, Id)>,
}

impl StageVariables {
    fn has(&self, built_in: BuiltIn) -> bool {
        self.built_ins.iter().any(|&(other, _)| other == built_in)
    }
}

impl Writer<'_> {
    /// `None` for an exported function.
    fn model(&self) -> Option<ExecutionModel> {
        use ExecutionModel as Model;
        let is_nvidia = self.mesh_vendor() == Vendor::Nvidia;
        Some(match (self.kind(), self.program.attributes.ray_stage) {
            (ShaderKind::Vertex, _) => Model::Vertex,
            (ShaderKind::Hull, _) => Model::TessellationControl,
            (ShaderKind::Domain, _) => Model::TessellationEvaluation,
            (ShaderKind::Geometry, _) => Model::Geometry,
            (ShaderKind::Pixel, _) => Model::Fragment,
            (ShaderKind::Compute, _) => Model::GLCompute,
            (ShaderKind::Mesh, _) if is_nvidia => Model::MeshNV,
            (ShaderKind::Mesh, _) => Model::MeshEXT,
            (ShaderKind::Amplification, _) if is_nvidia => Model::TaskNV,
            (ShaderKind::Amplification, _) => Model::TaskEXT,
            (_, RayStage::RayGeneration) => Model::RayGenerationKHR,
            (_, RayStage::Intersection) => Model::IntersectionKHR,
            (_, RayStage::AnyHit) => Model::AnyHitKHR,
            (_, RayStage::ClosestHit) => Model::ClosestHitKHR,
            (_, RayStage::Miss) => Model::MissKHR,
            (_, RayStage::Callable) => Model::CallableKHR,
            (_, RayStage::None) => return None,
        })
    }

    /// Writes the present shader or exported function, with all that it needs.
    pub fn write_entry_point(&mut self) {
        self.out.name(self.out.main(), self.entry_point());
        let model = self.model();
        match (model, self.program.entry) {
            (Some(_), _) => self.write_shader(),
            (None, Some(function)) => self.write_export(function),
            (None, None) => self.refuse("the library has no entry point"),
        }
        self.finish_resources();
        if let Some(model) = model {
            self.out.declare_entry_point(model, self.entry_point());
        }
    }

    fn write_shader(&mut self) {
        self.declare_interface();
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
        if kind == ShaderKind::Amplification {
            return self.write_amplification_shader(entry);
        }
        self.out.begin_main();
        if kind == ShaderKind::Vertex {
            // As in DXC, a shader of model 6 that makes points says their size itself.
            if !self.is_model_6() {
                self.write_default_point_size();
            }
            self.write_default_outputs();
        } else if kind == ShaderKind::Domain && self.options.tessellation_and_geometry_point_size {
            self.write_default_point_size();
        }
        self.body(&self.program.functions[entry]);
    }

    /// The variable of a built-in of type `ty`, which is declared at its first use.
    fn stage_built_in(&mut self, built_in: BuiltIn, class: StorageClass, ty: Id) -> Id {
        let mut declared = self.stage_variables.built_ins.iter();
        if let Some(&(_, known)) = declared.find(|(other, _)| *other == built_in) {
            return known;
        }
        let variable = self.out.variable(class, ty, None);
        self.out
            .decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        self.stage_variables.built_ins.push((built_in, variable));
        variable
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
        // In source only the entry point may be called `main`.
        let is_reserved = self.options.for_source && function.name == "main";
        self.out.name(
            id,
            if is_reserved {
                "main_body"
            } else {
                &function.name
            },
        );
        self.out.begin_function(id);
        self.body(function);
        id
    }

    fn end_main(&mut self) {
        self.out.effect(Op::Return, &[]);
        self.out.effect(Op::FunctionEnd, &[]);
    }

    pub fn barrier(&mut self, kind: Barrier) {
        let in_group = matches!(
            self.kind(),
            ShaderKind::Compute | ShaderKind::Mesh | ShaderKind::Amplification
        ) || self.model().is_none();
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
