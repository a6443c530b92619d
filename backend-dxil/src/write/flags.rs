//! The shader flags that code, signatures and resources call for, by the validator's rules.

use hlslc_common::Flags;
use hlslc_vsir::Program;

use super::code::Handles;
use crate::interface::{
    Binding, EntryPoint, INPUTS, OUTPUTS, PATCH, ResourceClass, ResourceKind, Semantic,
    ShaderFlags, Stage,
};
use crate::llvm::{BinaryOp, Body, CastOp, Instruction, Module, Operation, Type, Value};
use crate::operations::Opcode;

/// Those of the options.
pub(super) fn of_options(program: &Program) -> ShaderFlags {
    let mut flags = ShaderFlags::empty();
    flags.set(
        ShaderFlags::NO_OPTIMISATION,
        program.flags.contains(Flags::SKIP_OPTIMISATION),
    );
    flags.set(
        ShaderFlags::ALL_RESOURCES_BOUND,
        program.flags.contains(Flags::ALL_RESOURCES_BOUND),
    );
    flags.set(
        ShaderFlags::NATIVE_LOW_PRECISION,
        program.flags.contains(Flags::NATIVE_16_BIT_TYPES),
    );
    flags
}

pub(super) fn of_bindings(bindings: &[Binding], stage: Stage) -> ShaderFlags {
    const FEW_UAVS: u32 = 8;
    let mut flags = ShaderFlags::empty();
    let mut uavs = 0u32;
    for binding in bindings {
        if matches!(
            binding.ty.kind,
            ResourceKind::RawBuffer | ResourceKind::StructuredBuffer
        ) {
            flags |= ShaderFlags::RAW_BUFFERS;
        }
        if binding.ty.is_rasterizer_ordered {
            flags |= ShaderFlags::RASTERIZER_ORDERED_VIEWS;
        }
        if binding.ty.class == ResourceClass::Unordered {
            uavs = uavs.saturating_add(binding.count);
        }
    }
    flags.set(ShaderFlags::UAVS_64, uavs > FEW_UAVS);
    flags.set(
        ShaderFlags::UAVS_AT_EVERY_STAGE,
        uavs != 0
            && matches!(
                stage,
                Stage::Vertex | Stage::Hull | Stage::Domain | Stage::Geometry
            ),
    );
    flags
}

pub(super) fn of_signatures(entry: &EntryPoint) -> ShaderFlags {
    const INDICES: &[Semantic] = &[
        Semantic::RenderTargetArrayIndex,
        Semantic::ViewportArrayIndex,
    ];
    let has_anywhere = |semantic| {
        [INPUTS, OUTPUTS, PATCH]
            .iter()
            .any(|&it| entry.has(it, &[semantic]))
    };
    let takes_index = matches!(entry.stage, Stage::Geometry | Stage::Domain | Stage::Hull)
        && entry.has(INPUTS, INDICES);
    let gives_index = matches!(entry.stage, Stage::Vertex | Stage::Domain | Stage::Hull)
        && entry.has(OUTPUTS, INDICES);
    let mut flags = ShaderFlags::empty();
    flags.set(
        ShaderFlags::ARRAY_INDEX_FROM_ANY_STAGE,
        takes_index || gives_index,
    );
    flags.set(ShaderFlags::STENCIL_REF, has_anywhere(Semantic::StencilRef));
    flags.set(
        ShaderFlags::SHADING_RATE,
        entry.has(INPUTS, &[Semantic::ShadingRate]) || entry.has(OUTPUTS, &[Semantic::ShadingRate]),
    );
    flags.set(
        ShaderFlags::BARYCENTRICS,
        has_anywhere(Semantic::Barycentrics),
    );
    flags
}

/// Finds the flags of one function.
pub(super) struct Survey<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    pub handles: &'a Handles,
    pub program: &'a Program,
    /// Those with 64-bit atomics are marked.
    pub bindings: &'a mut [Binding],
}

impl Survey<'_> {
    pub fn flags(&mut self) -> ShaderFlags {
        let mut flags = ShaderFlags::empty();
        for (_, inst) in self.body.placed() {
            let call = Opcode::of(self.module, inst);
            let is_exempt = match inst.operation {
                Operation::Call(_) => call.is_none(),
                Operation::ExtractElement | Operation::InsertElement => true,
                _ => false,
            };
            if !is_exempt {
                let of_types = self.of_types(inst);
                flags |= of_types;
                flags |= call.map_or(ShaderFlags::empty(), |(opcode, args)| {
                    self.of_call(opcode, args, of_types)
                });
            }
        }
        let has_uav = self
            .handles
            .described
            .values()
            .any(|it| it.ty.class == ResourceClass::Unordered);
        if has_uav
            && self.program.profile.at_least(6, 7)
            && !self.program.flags.contains(Flags::RESOURCES_MAY_ALIAS)
        {
            flags |= ShaderFlags::RESOURCES_DO_NOT_ALIAS;
        }
        for handle in self.handles.described.values() {
            if handle.ty.class == ResourceClass::Unordered && handle.ty.kind.is_multisampled() {
                flags |= ShaderFlags::WRITABLE_MULTISAMPLED;
            }
        }
        flags
    }

    fn of_types(&self, inst: &Instruction) -> ShaderFlags {
        let operands = inst
            .operands
            .iter()
            .map(|&it| self.module.type_of(it, self.body));
        let of_type = |ty| match self.module[ty] {
            Type::Double => ShaderFlags::DOUBLES,
            Type::Half | Type::Int(16) => ShaderFlags::LOW_PRECISION,
            Type::Int(64) => ShaderFlags::INT64,
            _ => ShaderFlags::empty(),
        };
        let mut flags: ShaderFlags = operands.chain([inst.ty]).map(of_type).collect();
        match inst.operation {
            Operation::Binary {
                op: BinaryOp::SDiv, ..
            }
            | Operation::Cast(CastOp::UiToFp | CastOp::SiToFp | CastOp::FpToUi | CastOp::FpToSi)
                if flags.contains(ShaderFlags::DOUBLES) =>
            {
                flags |= ShaderFlags::DOUBLE_EXTENSIONS
            }
            Operation::Atomic(_) | Operation::CompareExchange
                if flags.contains(ShaderFlags::INT64) =>
            {
                flags |= ShaderFlags::SHARED_ATOMICS_64
            }
            _ => {}
        }
        flags
    }

    fn of_call(&mut self, opcode: Opcode, args: &[Value], of_types: ShaderFlags) -> ShaderFlags {
        use Opcode::*;
        let when = |holds: bool, flag| if holds { flag } else { ShaderFlags::empty() };
        let handle = args
            .first()
            .and_then(|it| self.handles.described.get(it))
            .copied();
        let is_computed =
            |offsets: &[Value]| offsets.iter().any(|it| !matches!(it, Value::Constant(_)));
        let mut flags = when(opcode.is_wave(), ShaderFlags::WAVES)
            | when(opcode.takes_derivatives(), ShaderFlags::DERIVATIVES);
        if matches!(
            opcode,
            Sample | SampleBias | SampleGrad | SampleCmp | SampleCmpBias | SampleCmpGrad
        ) {
            let clamp = args[args.len() - 1];
            flags |= when(
                !self.module.is_undef(clamp)
                    && self
                        .module
                        .number(clamp)
                        .is_none_or(|bits| f32::from_bits(bits as u32) != 0.0),
                ShaderFlags::TILED_RESOURCES,
            );
        }
        if opcode.class().name.starts_with("sample") && opcode != SampleIndex {
            flags |= when(is_computed(&args[6..9]), ShaderFlags::ADVANCED_TEXTURES);
        }
        flags
            | match opcode {
                CheckAccessFullyMapped => ShaderFlags::TILED_RESOURCES,
                Msad => ShaderFlags::MSAD,
                Fma => ShaderFlags::DOUBLE_EXTENSIONS,
                InnerCoverage => ShaderFlags::INNER_COVERAGE,
                ViewID => ShaderFlags::VIEW_ID,
                AttributeAtVertex => ShaderFlags::BARYCENTRICS,
                AllocateRayQuery | GeometryIndex => ShaderFlags::RAYTRACING_1_1,

                SampleCmpLevel | TextureGatherRaw => ShaderFlags::ADVANCED_TEXTURES,
                TextureStoreSample => {
                    ShaderFlags::ADVANCED_TEXTURES | ShaderFlags::WRITABLE_MULTISAMPLED
                }
                SampleCmpBias | SampleCmpGrad => ShaderFlags::COMPARE_WITH_GRADIENT_OR_BIAS,
                StartVertexLocation | StartInstanceLocation => ShaderFlags::START_LOCATIONS,
                CreateHandleFromHeap if self.module.number(args[1]) == Some(1) => {
                    ShaderFlags::SAMPLER_HEAP
                }
                CreateHandleFromHeap => ShaderFlags::RESOURCE_HEAP,
                Barrier => {
                    const UAV_GLOBAL_ALONE: u64 = 2;
                    when(
                        self.module.number(args[0]) != Some(UAV_GLOBAL_ALONE),
                        ShaderFlags::NEEDS_GROUP,
                    )
                }
                BufferLoad | TextureLoad => {
                    let is_wide_uav = handle.is_some_and(|it| {
                        it.ty.class == ResourceClass::Unordered && it.ty.channels > 1
                    });
                    when(is_wide_uav, ShaderFlags::TYPED_UAV_LOADS)
                        | when(
                            opcode == TextureLoad && is_computed(&args[5..]),
                            ShaderFlags::ADVANCED_TEXTURES,
                        )
                }
                AtomicBinOp | AtomicCompareExchange
                    if let Some(handle) = handle
                        && of_types.contains(ShaderFlags::INT64) =>
                {
                    handle
                        .binding
                        .into_iter()
                        .for_each(|it| self.bindings[it].has_atomics_64 = true);
                    when(handle.ty.kind.is_typed(), ShaderFlags::TYPED_ATOMICS_64)
                        | when(handle.binding.is_none(), ShaderFlags::HEAP_ATOMICS_64)
                }
                _ => ShaderFlags::empty(),
            }
    }
}
