//! One entry point, or one function that a library exports: its code and its description.

use hlslc_common::library::RayStage;
use hlslc_common::signature::{InputPrimitive, Topology};
use hlslc_common::{Diagnostics, Flags, ShaderKind};
use hlslc_vsir::{self as vsir, Program, RecordRole};
use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::code::{self, Context};
use super::debug::Traced;
use super::flags::{self, Survey};
use super::record_types::{Form, Prototype, memory_type};
use super::resources::Resources;
use super::signatures::{self, Ports};
use crate::interface::{EntryPoint, ShaderFlags, Stage};
use crate::llvm::{Attribute, AttributeGroup, AttributesId, FunctionId, TypeId};

/// A function that has been written.
pub(super) struct Written {
    pub id: FunctionId,
    pub flags: ShaderFlags,
    /// The positions of the bindings that it uses, in order.
    pub bindings: Vec<usize>,
}

fn stage_of(program: &Program) -> Stage {
    match program.attributes.ray_stage {
        RayStage::None => Stage::of(program.profile.kind).unwrap_or(Stage::Library),
        RayStage::RayGeneration => Stage::RayGeneration,
        RayStage::Intersection => Stage::Intersection,
        RayStage::AnyHit => Stage::AnyHit,
        RayStage::ClosestHit => Stage::ClosestHit,
        RayStage::Miss => Stage::Miss,
        RayStage::Callable => Stage::Callable,
    }
}

/// The result and the parameters of a program's entry function.
fn prototype(b: &mut Builder, program: &Program) -> (TypeId, Vec<TypeId>) {
    use RecordRole::*;
    let with_role = |role| {
        program
            .records
            .iter()
            .map(|(_, it)| it)
            .find(|it| it.role == role)
    };
    if let Some(record) = with_role(Parameters) {
        let prototype = Prototype::new(b, &record.ty);
        return (prototype.result_type, prototype.parameter_types());
    }
    let incoming = [
        IncomingRayPayload,
        IncomingCallableData,
        IncomingHitAttributes,
    ]
    .into_iter()
    .filter_map(with_role);
    let parameters = incoming.map(|record| {
        let ty = memory_type(b, &record.ty, Form::Declared);
        b.module.pointer_type(ty, 0)
    });
    let parameters = parameters.collect();
    (b.types.void, parameters)
}

/// Declares the functions of a program, and describes it but for what only its code shows.
pub(super) fn declare(b: &mut Builder, program: &Program, name: &str) -> EntryPoint {
    use RecordRole::*;
    const DEFAULT_FACTOR: f32 = 64.0;
    let attributes = &program.attributes;
    let size_with = |roles: &[RecordRole]| {
        let records = program
            .records
            .iter()
            .filter(|(_, it)| roles.contains(&it.role));
        records
            .map(|(_, it)| it.ty.packed_size())
            .max()
            .unwrap_or(0)
    };
    let (result, parameters) = prototype(b, program);
    let function = b.module.declare(name.into(), result, parameters);
    let mut entry = EntryPoint {
        function: Some(function),
        name: name.into(),
        stage: stage_of(program),
        threads: attributes.thread_group,
        wave_sizes: attributes.wave_size,
        input_vertices: attributes.input_vertices,
        output_vertices: attributes.output_vertices,
        output_primitives: attributes.output_primitives,
        domain: attributes.domain as u32,
        partitioning: attributes.partitioning as u32,
        max_tessellation_factor: attributes.max_tessellation_factor.unwrap_or(DEFAULT_FACTOR),
        payload_bytes: size_with(&[
            IncomingRayPayload,
            IncomingCallableData,
            IncomingMeshPayload,
            MeshPayload,
            SharedMeshPayload,
        ]),
        attribute_bytes: size_with(&[IncomingHitAttributes]),
        ..EntryPoint::default()
    };
    match program.profile.kind {
        ShaderKind::Geometry => {
            entry.input_primitive = match attributes.input_primitive {
                InputPrimitive::Patch => {
                    InputPrimitive::TriangleAdjacent as u32 + attributes.input_vertices
                }
                primitive => primitive as u32,
            };
            for (stream, topology) in (0..)
                .zip(attributes.topologies)
                .filter(|&(_, it)| it != Topology::None)
            {
                entry.streams |= 1 << stream;
                entry.topology = topology as u32;
            }
            entry.instances = attributes.instances.unwrap_or(1);
        }
        ShaderKind::Hull => {
            entry.topology = attributes.tessellator_output as u32;
            // Several hull shaders of a library may share a source function, and each has its copy.
            let symbol = &attributes.symbol;
            let is_taken =
                symbol.is_empty() || b.module.functions.iter().any(|(_, it)| it.name == *symbol);
            let name = if is_taken {
                format!("{symbol}.{name}").into()
            } else {
                symbol.clone()
            };
            entry.patch_function = Some(b.module.declare(name, b.types.void, Vec::new()));
        }
        ShaderKind::Mesh => entry.topology = attributes.mesh_primitive as u32,
        _ => {}
    }
    let list = function_attributes(b, program);
    for id in entry.function.into_iter().chain(entry.patch_function) {
        b.module.functions[id].attributes = list;
    }
    entry
}

fn function_attributes(b: &mut Builder, program: &Program) -> Option<AttributesId> {
    let all = [
        (
            program.flags.contains(Flags::FLUSH_DENORMALS),
            "fp32-denorm-mode",
            "ftz",
        ),
        (
            program.flags.contains(Flags::KEEP_DENORMALS),
            "fp32-denorm-mode",
            "preserve",
        ),
        (
            program.attributes.waves_include_helpers,
            "waveops-include-helper-lanes",
            "",
        ),
    ];
    let present = all.into_iter().filter(|&(is_present, ..)| is_present);
    let attributes: Vec<_> = present
        .map(|(_, key, value)| Attribute::Text(key.into(), value.into()))
        .collect();
    let group = (!attributes.is_empty()).then_some(AttributeGroup {
        place: AttributeGroup::FUNCTION,
        attributes,
    })?;
    Some(b.module.intern_attributes(vec![group]))
}

/// Writes the code of the functions that [`declare`] has added, and completes `entry`. Those that
/// have debug data are added to `traced`.
pub(super) fn define<'p>(
    b: &mut Builder,
    program: &'p Program,
    traced: &mut Vec<Traced<'p>>,
    entry: &mut EntryPoint,
    resources: &mut Resources,
    diagnostics: &mut Diagnostics,
) -> Vec<Written> {
    let ports = Ports::new(program);
    entry.signatures.clone_from(&ports.signatures);
    // A hull shader that passes its control points through has no code for them.
    let mut empty = vsir::Function::default();
    empty.blocks.alloc(vsir::Block {
        terminator: vsir::Terminator::Return(vsir::Values::new()),
        ..vsir::Block::default()
    });
    let sources = [
        program.entry,
        program.patch_phases.first().map(|it| it.function),
    ];
    let mut written = Vec::new();
    for (id, source) in entry
        .function
        .into_iter()
        .chain(entry.patch_function)
        .zip(sources)
    {
        b.begin_function(b.signature(id).1.to_vec());
        let cx = Context {
            program,
            ports: &ports,
            resources,
            records: &mut FxHashMap::default(),
            diagnostics,
        };
        let (body, handles, trace) =
            code::write(b, cx, source.map_or(&empty, |it| &program.functions[it]));
        traced.extend(source.zip(trace).map(|(source, trace)| Traced {
            id,
            program,
            source,
            trace,
        }));
        signatures::mark_used(&b.module, &body, entry);
        let mut survey = Survey {
            module: &b.module,
            body: &body,
            handles: &handles,
            program,
            bindings: &mut resources.bindings,
        };
        let mut flags = survey.flags();
        if written.is_empty() {
            flags |= flags::of_signatures(entry);
        }
        if matches!(entry.stage, Stage::Mesh | Stage::Amplification)
            && flags.contains(ShaderFlags::DERIVATIVES)
        {
            flags |= ShaderFlags::MESH_DERIVATIVES;
        }
        let mut bindings: Vec<_> = handles
            .described
            .values()
            .filter_map(|it| it.binding)
            .collect();
        bindings.sort_unstable();
        bindings.dedup();
        written.push(Written {
            id,
            flags,
            bindings,
        });
        b.module.functions[id].body = Some(body);
    }
    entry.flags.set(
        ShaderFlags::EARLY_DEPTH_STENCIL,
        entry.stage == Stage::Pixel && program.attributes.early_depth_stencil,
    );
    written
}
