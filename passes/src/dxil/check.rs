//! Refuses what Microsoft's validator would. The writer signs its output, so a device takes it on
//! trust. The front end accepts much of this, because SPIR-V can express it.

use std::fmt::Display;

use hlslc_common::arithmetic::{Alu, Width};
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::signature::{Port, SystemValue};
use hlslc_common::{Diag, Diagnostics, Flags, ShaderKind, Span};
use hlslc_vsir::{
    Barrier, BlockId, Function, InstId, InterpolateAt, Kind, Op, Program, RayValue, Role,
    Terminator, TextureOp, TextureOperands, Traits, WaveOp,
};

use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "check-dxil",
    "Refuses what the profile's model or stage lacks, and what passes a limit of Direct3D 12.",
    run,
)
.required()
.after(&["bind-spaces"]);

const MOST_SHARED_BYTES: u32 = 32 * 1024;
const MOST_MESH_SHARED_BYTES: u32 = 28 * 1024;
const MOST_CONSTANT_BYTES: u32 = 64 * 1024;
const MOST_STRIDE: u32 = 2048;
const LONGEST_SEMANTIC: usize = 64;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut checker = Checker {
        program,
        diagnostics: context.diagnostics,
    };
    checker.declarations();
    for function in program.roots().map(|id| &program.functions[id]) {
        function
            .placed()
            .for_each(|id| checker.instruction(function, id));
        checker.loops(function);
    }
    context.diagnostics.check().map(|()| false)
}

/// The first minor version of model 6 that has an operation.
fn first_model(op: Op) -> u8 {
    match op {
        Op::Interpolate(_, InterpolateAt::Vertex) => 1,
        Op::Alu(Alu::IDot4Add | Alu::UDot4Add) => 4,
        Op::Wave(op) if op == WaveOp::Match || op.is_multi_prefix() => 5,
        Op::Feedback(_) | Op::NewQuery(_) | Op::RayValue(RayValue::GeometryIndex) => 5,
        Op::Wave(WaveOp::QuadAny | WaveOp::QuadAll)
        | Op::LoadTexelSample
        | Op::StoreTexelSample => 7,
        Op::Texture(TextureOp::SampleCompareLevel | TextureOp::GatherRaw) => 7,
        Op::Texture(TextureOp::SampleCompareBias | TextureOp::SampleCompareGrad) => 8,
        _ => 0,
    }
}

struct Checker<'a> {
    program: &'a Program,
    diagnostics: &'a mut Diagnostics,
}

impl Checker<'_> {
    fn require_model(&mut self, minor: u8, span: Span, what: impl Display) {
        if !self.program.profile.at_least(6, minor) {
            self.diagnostics.error(
                span,
                Diag::OperationNotInProfile,
                format!("{what} needs shader model 6.{minor}"),
            );
        }
    }

    fn declarations(&mut self) {
        let program = self.program;
        if program
            .flags
            .intersects(Flags::FLUSH_DENORMALS | Flags::KEEP_DENORMALS)
        {
            self.require_model(2, Span::default(), "-denorm");
        }
        let inputs = || {
            program
                .elements
                .iter()
                .map(|(_, it)| it)
                .filter(|it| it.port == Port::Input)
        };
        if let Some(inner) = inputs().find(|it| it.system_value == SystemValue::InnerCoverage)
            && inputs().any(|it| it.system_value == SystemValue::Coverage)
        {
            self.diagnostics.error(
                inner.span,
                Diag::ConflictingCoverage,
                "a shader takes SV_Coverage or SV_InnerCoverage, not both",
            );
        }
        for (_, element) in program.elements.iter() {
            let minor = match element.system_value {
                SystemValue::ViewId | SystemValue::Barycentrics => 1,
                SystemValue::ShadingRate => 4,
                SystemValue::StartVertexLocation | SystemValue::StartInstanceLocation => 8,
                _ => 0,
            };
            self.require_model(minor, element.span, format_args!("'{}'", element.semantic));
            if element.semantic.len() > LONGEST_SEMANTIC {
                self.diagnostics.error(
                    element.span,
                    Diag::CannotExpress,
                    format!("a semantic has at most {LONGEST_SEMANTIC} characters"),
                );
            }
        }
        let most_shared = if program.profile.kind == ShaderKind::Mesh {
            MOST_MESH_SHARED_BYTES
        } else {
            MOST_SHARED_BYTES
        };
        let mut shared = 0u32;
        for (_, resource) in program
            .resources
            .iter()
            .filter(|(_, it)| !it.flags.contains(ResourceFlags::UNUSED))
        {
            let Resource { name, span, .. } = resource;
            if resource.flags.contains(ResourceFlags::HEAP) {
                self.require_model(6, *span, "a descriptor heap");
            }
            let (fault, what, size, most) = match (resource.class, resource.shape) {
                (RegisterClass::Shared, _) => {
                    shared = shared.saturating_add(resource.size);
                    (
                        Diag::TooMuchSharedMemory,
                        "shared memory, with",
                        shared,
                        most_shared,
                    )
                }
                (RegisterClass::ConstantBuffer, _) => (
                    Diag::TooManyConstants,
                    "the buffer",
                    resource.size,
                    MOST_CONSTANT_BYTES,
                ),
                (_, Shape::Structured) => (
                    Diag::CannotExpress,
                    "an element of",
                    resource.stride,
                    MOST_STRIDE,
                ),
                _ => continue,
            };
            if size > most {
                self.diagnostics.error(
                    *span,
                    fault,
                    format!("{what} '{name}' takes {size} bytes, and the limit is {most}"),
                );
                if fault == Diag::TooMuchSharedMemory {
                    let all = program.resources.iter().map(|(_, it)| it);
                    let takers = all
                        .filter(|it| it.class == resource.class)
                        .filter(|it| !it.flags.contains(ResourceFlags::UNUSED));
                    self.diagnostics
                        .note_largest("bytes", takers.map(|it| it.taking(it.size)));
                    return;
                }
            }
        }
    }

    fn loops(&mut self, function: &Function) {
        for (_, block) in function.blocks.iter() {
            let Terminator::Loop { header, merge, .. } = block.terminator else {
                continue;
            };
            let mut ends =
                (header.index()..merge.index()).map(|it| &function[BlockId::new(it)].terminator);
            let leaves = |end: &Terminator| {
                matches!(end, Terminator::Return(_))
                    || end.receiver().is_some_and(|it| it >= merge || it < header)
            };
            if !ends.any(leaves) {
                self.diagnostics.error(
                    block.span,
                    Diag::CannotExpress,
                    "DXIL cannot have a loop that never ends",
                );
            }
        }
    }

    fn instruction(&mut self, function: &Function, id: InstId) {
        let inst = &function[id];
        let args = function.args(id);
        let kind = self.program.profile.kind;
        let name = std::fmt::from_fn(|out| {
            write!(
                out,
                "the operation '{}'",
                inst.op.mode().unwrap_or(inst.op.name())
            )
        });
        self.require_model(first_model(inst.op), inst.span, &name);

        // An exported function may be linked into any stage.
        let is_exported =
            kind == ShaderKind::Library && self.program.attributes.ray_stage == Default::default();
        let has_groups = is_exported
            || matches!(
                kind,
                ShaderKind::Compute | ShaderKind::Mesh | ShaderKind::Amplification
            );
        let has_pixels = is_exported || kind == ShaderKind::Pixel;
        let is_in_stage = match inst.op {
            op if op.has(Traits::DERIVES) => {
                if !has_pixels && has_groups {
                    self.require_model(6, inst.span, "a derivative outside a pixel shader");
                }
                has_pixels || has_groups
            }
            Op::Wave(op) if op.is_in_quad() => has_pixels || has_groups,
            Op::Barrier(barrier) => has_groups || barrier == Barrier::UAV_GLOBAL,
            Op::Discard => kind == ShaderKind::Pixel,
            Op::SampleCount | Op::SamplePosition => kind == ShaderKind::Pixel || args[0].is_some(),
            _ => true,
        };
        if !is_in_stage {
            self.diagnostics.error(
                inst.span,
                Diag::OperationNotInProfile,
                format!("{} does not have {name}", self.program.profile),
            );
        }

        for &handle in args[inst.op.positions(Role::Handle)]
            .iter()
            .filter(|it| it.is_some())
        {
            if let Op::Resource(resource) = function.op(handle)
                && self.program.resources[resource].class == RegisterClass::Shared
                && !has_groups
            {
                self.diagnostics.error(
                    inst.span,
                    Diag::MisplacedGroupshared,
                    format!("{} has no shared memory", self.program.profile),
                );
            }
        }
        match inst.op {
            Op::Atomic(_) if function.moved_width(id) == Width::W64 => {
                self.require_model(6, inst.span, "an atomic of 64 bits")
            }
            Op::Texture(op) => self.texture(function, op, id),
            Op::Interpolate(_, InterpolateAt::Vertex)
                if function.constant(args[0]).is_none_or(|vertex| vertex > 2) =>
            {
                self.diagnostics.error(
                    inst.span,
                    Diag::CannotExpress,
                    "the vertex has to be the literal 0, 1 or 2",
                );
            }
            Op::IncrementCounter | Op::DecrementCounter
                if matches!(function.op(args[0]), Op::Resource(buffer)
                    if self.program.resources[buffer].flags.contains(ResourceFlags::GLOBALLY_COHERENT)) =>
            {
                self.diagnostics.error(
                    inst.span,
                    Diag::CannotExpress,
                    "a buffer whose counter is used cannot be globallycoherent",
                );
            }
            Op::IncrementCounter => {
                let buffer = function.op(args[0]);
                let is_opposite = |other: InstId| {
                    function[other].op == Op::DecrementCounter
                        && function.op(function.args(other)[0]) == buffer
                };
                // The elements of an array count as one buffer, and a heap is not checked.
                let is_bound = |id| {
                    !self.program.resources[id]
                        .flags
                        .contains(ResourceFlags::HEAP)
                };
                if matches!(buffer, Op::Resource(id) if is_bound(id))
                    && function.placed().any(is_opposite)
                {
                    self.diagnostics.error(
                        inst.span,
                        Diag::CannotExpress,
                        "a shader may increase a counter or decrease it, but not both",
                    );
                }
            }
            _ => {}
        }
    }

    fn texture(&mut self, function: &Function, op: TextureOp, id: InstId) {
        let span = function[id].span;
        let operands = TextureOperands::from_args(function.args(id));
        if let TextureOp::LodClamped | TextureOp::LodUnclamped = op
            && let Op::Resource(sampler) = function.op(operands.sampler)
            && self.program.resources[sampler]
                .flags
                .contains(ResourceFlags::COMPARISON)
        {
            self.require_model(8, span, "a level of detail for a comparison sampler");
        }
        if op.gathered().is_some() {
            return;
        }
        if !op.is_fetch() && function[id].ty.kind() != Kind::Float {
            self.require_model(7, span, "sampling a texture of integers");
        }
        for offset in operands.offset.into_iter().filter(|it| it.is_some()) {
            match function.constant(offset).map(u32::cast_signed) {
                Some(-8..=7) => {}
                Some(_) => {
                    _ = self.diagnostics.error(
                        span,
                        Diag::OffsetNotLiteral,
                        "a texture offset must be from -8 to 7",
                    )
                }
                None => self.require_model(7, span, "a texture offset that is not a literal"),
            }
        }
    }
}
