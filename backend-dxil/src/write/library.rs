//! A library: the functions of all its units in one module, and what the runtime links them by.

use hlslc_common::data_type::{DataField, DataScalar, DataType, FieldAccess};
use hlslc_common::library::SubobjectKind;
use hlslc_common::{Diagnostics, Name, Reported};
use hlslc_dxbc::Tag;
use hlslc_dxbc::root_signature::{RootSignature, Version};
use hlslc_vsir::{Program, Record, RecordRole};

use super::builder::Builder;
use super::debug::Traced;
use super::declared_types::tag;
use super::entry::{self, Written};
use super::record_types::{Form, Passing, Prototype, memory_type};
use super::resources::Resources;
use super::{Parts, flags, part};
use crate::interface::{
    Component, EntryPoint, Interface, Node, Nodes, ShaderFlags, Stage, unmangled,
};
use crate::llvm::{Body, FunctionId, Module, Operation, Value};
use crate::operations::Opcode;
use crate::parts::{self, runtime_data};

/// Gives the module of a library, without most of its metadata, and the parts that describe it.
pub(super) fn library<'p>(
    program: &'p Program,
    traced: &mut Vec<Traced<'p>>,
    mut builder: Builder,
    mut resources: Resources,
    interface: &mut Interface,
    diagnostics: &mut Diagnostics,
) -> Result<(Module, Parts), Reported> {
    let name_of = |unit: &Program| {
        unit.entry
            .map(|id| unit.functions[id].name.clone())
            .unwrap_or_default()
    };
    let mut entries = Vec::new();
    for unit in &program.units {
        let symbol = Some(unit.attributes.symbol.clone())
            .filter(|it| !it.is_empty() && unit.patch_phases.is_empty());
        entries.push(entry::declare(
            &mut builder,
            unit,
            &symbol.unwrap_or_else(|| name_of(unit)),
        ));
    }
    let own_functions = builder.module.functions.len();
    annotate_functions(&mut builder, program, &entries);
    annotate_payloads(&mut builder, program);

    let mut defined = Vec::new();
    for (unit, entry) in program.units.iter().zip(&mut entries) {
        resources.begin_unit();
        let written = entry::define(
            &mut builder,
            unit,
            traced,
            entry,
            &mut resources,
            diagnostics,
        );
        defined.push((written, resources.shared_bytes));
    }
    diagnostics.check()?;
    let module = builder.finish(own_functions);

    let mut functions = Vec::new();
    for ((unit, entry), (written, shared_bytes)) in program.units.iter().zip(&entries).zip(defined)
    {
        for each in written {
            let is_main = Some(each.id) == entry.function;

            let entry = Some(entry).filter(|it| is_main && it.stage != Stage::Library);
            functions.push(describe(&module, unit, each, entry, shared_bytes));
        }
    }
    let of_code: ShaderFlags = functions.iter().map(|it| it.flags).collect();
    let whole = EntryPoint {
        stage: Stage::Library,
        flags: (of_code - ShaderFlags::DERIVATIVES - ShaderFlags::NEEDS_GROUP)
            | flags::of_options(program)
            | flags::of_bindings(&resources.bindings, Stage::Library),
        binding_space: program.attributes.binding_space,
        ..EntryPoint::default()
    };
    interface.bindings = resources.bindings;
    let subobjects = subobjects(program, diagnostics)?;
    let parts = vec![
        (Tag::SFI0, whole.flags.features().to_le_bytes().to_vec()),
        (
            parts::RDAT,
            part(|out| runtime_data::write(interface, &functions, &subobjects, out)),
        ),
    ];
    interface.entries.push(whole);
    interface
        .entries
        .extend(entries.into_iter().filter(|it| it.stage != Stage::Library));
    Ok((module, parts))
}

fn subobjects<'a>(
    program: &'a Program,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<runtime_data::Subobject<'a>>, Reported> {
    const IS_LOCAL: u32 = 0x80;
    let mut subobjects = Vec::new();
    for source in &program.subobjects {
        let mut root_signature = Vec::new();
        if let (SubobjectKind::GlobalRootSignature | SubobjectKind::LocalRootSignature, [text]) =
            (source.kind, &source.strings[..])
        {
            let parsed = RootSignature::parse_for_model_6(text, Version::V1_1);
            let mut parsed = parsed
                .map_err(|refusal| diagnostics.error(source.span, refusal.kind, refusal.message))?;
            if source.kind == SubobjectKind::LocalRootSignature {
                parsed.flags |= IS_LOCAL;
            }
            parsed.write(&mut root_signature);
        }
        subobjects.push(runtime_data::Subobject {
            source,
            root_signature,
        });
    }
    Ok(subobjects)
}

/// Adds the directions and the signedness of parameters, without which the linker refuses a function.
fn annotate_functions(builder: &mut Builder, program: &Program, entries: &[EntryPoint]) {
    const OF_FUNCTIONS: u32 = 1;
    let mut operands = vec![Nodes(&mut builder.module).word(OF_FUNCTIONS)];
    for (unit, entry) in program.units.iter().zip(entries) {
        let record = unit
            .records
            .iter()
            .map(|(_, it)| it)
            .find(|it| it.role == RecordRole::Parameters);
        let prototype = record.map(|it| (Prototype::new(builder, &it.ty), &it.ty.fields));
        for function in entry.function.into_iter().chain(entry.patch_function) {
            let count = builder.signature(function).1.len();
            let mut nodes = Nodes(&mut builder.module);
            let annotations: Vec<Node> = match &prototype {
                Some((prototype, fields)) => {
                    let order = [prototype.result]
                        .into_iter()
                        .chain(prototype.parameters.iter().map(|&(field, _)| Some(field)));
                    order
                        .map(|field| parameter(&mut nodes, field.map(|it| &fields[it])))
                        .collect()
                }
                // A payload comes first, and attributes second.
                None => [Direction::Out, Direction::Both, Direction::In][..=count]
                    .iter()
                    .map(|&it| annotation(&mut nodes, it, Vec::new()))
                    .collect(),
            };
            operands.extend([
                nodes.value(Value::Function(function)),
                nodes.node(annotations),
            ]);
        }
    }
    if operands.len() > 1 {
        let mut nodes = Nodes(&mut builder.module);
        let all = nodes.node(operands);
        nodes.name("dx.typeAnnotations", &[all]);
    }
}

/// Adds which stages read and write each field of the payloads that say so.
fn annotate_payloads(builder: &mut Builder, program: &Program) {
    /// The tag before the list of structs, and the one before the bits of a field.
    const TAG: u32 = 0;
    const STAGES: u32 = 4;
    let qualifiers = |field: &DataField| u32::from(field.access.bits()) & ((1 << (2 * STAGES)) - 1);
    let is_qualified = |ty: &DataType| ty.fields.iter().any(|it| qualifiers(it) != 0);
    let is_payload = |it: &&Record| {
        matches!(
            it.role,
            RecordRole::RayPayload | RecordRole::IncomingRayPayload
        )
    };
    let records = program
        .units
        .iter()
        .flat_map(|unit| unit.records.iter().map(|(_, it)| it));
    let mut pending: Vec<DataType> = records.filter(is_payload).map(|it| it.ty.clone()).collect();
    let mut seen = Vec::new();
    let mut operands = vec![Nodes(&mut builder.module).word(TAG)];
    while let Some(ty) = pending.pop() {
        let id = memory_type(builder, &ty, Form::Declared);
        if seen.contains(&id) || !program.profile.at_least(6, 6) {
            continue;
        }
        seen.push(id);
        let inner = ty.fields.iter().filter(|it| is_qualified(&it.ty));
        let inner: Vec<_> = inner
            .map(|it| DataType {
                dimensions: Vec::new(),
                ..it.ty.clone()
            })
            .collect();
        if is_qualified(&ty) || !inner.is_empty() {
            let instance = builder.undef(id);
            let mut nodes = Nodes(&mut builder.module);
            // Each stage has two bits in VSIR, and four here.
            let spread = |field| {
                (0..STAGES)
                    .map(|stage| (qualifiers(field) >> (2 * stage) & 3) << (4 * stage))
                    .sum()
            };
            let fields: Vec<_> = ty
                .fields
                .iter()
                .map(|field| nodes.words(&[TAG, spread(field)]))
                .collect();
            operands.extend([nodes.value(instance), nodes.node(fields)]);
        }
        pending.extend(inner);
    }
    if operands.len() > 1 {
        let mut nodes = Nodes(&mut builder.module);
        let all = nodes.node(operands);
        nodes.name("dx.dxrPayloadAnnotations", &[all]);
    }
}

#[derive(Clone, Copy)]
enum Direction {
    In,
    Out,
    Both,
}

fn annotation(nodes: &mut Nodes<'_>, direction: Direction, properties: Vec<Node>) -> Node {
    let semantic_indices = nodes.node([]);
    let fields = [
        nodes.word(direction as u32),
        nodes.node(properties),
        semantic_indices,
    ];
    nodes.node(fields)
}

/// `field` is absent for a result of nothing.
fn parameter(nodes: &mut Nodes<'_>, field: Option<&DataField>) -> Node {
    use DataScalar::*;
    let Some(field) = field else {
        return annotation(nodes, Direction::Out, Vec::new());
    };
    let direction = match field.access.contains(FieldAccess::IN) {
        true if field.access.contains(FieldAccess::OUT)
            && Passing::of(field) == Passing::Address =>
        {
            Direction::Both
        }
        true => Direction::In,
        false => Direction::Out,
    };
    let ty = &field.ty;
    let component = match ty.scalar {
        Bool => Component::I1,
        Int => Component::I32,
        Uint => Component::U32,
        Float | Half => Component::F32,
        Double => Component::F64,
        Min16Float | Float16 => Component::F16,
        Min16Int | Int16 => Component::I16,
        Min16Uint | Uint16 => Component::U16,
        Int64 => Component::I64,
        Uint64 => Component::U64,
    };
    let mut properties = Vec::new();
    if ty.is_matrix() {
        let shape =
            super::declared_types::matrix_shape(ty.class, ty.rows.into(), ty.columns.into());
        properties.extend([nodes.word(tag::MATRIX), nodes.words(&shape)]);
    }
    if !ty.is_struct() {
        properties.extend([nodes.word(tag::COMPONENT), nodes.word(component as u32)]);
    }
    annotation(nodes, direction, properties)
}

/// The functions outside the library that `body` calls, in the order of the module.
fn imports(module: &Module, body: &Body) -> Vec<Name> {
    let calls = body.placed().map(|(_, inst)| inst).filter(|inst| {
        matches!(inst.operation, Operation::Call(_)) && Opcode::of(module, inst).is_none()
    });
    let callees = calls.filter_map(|inst| match inst.operands[0] {
        Value::Function(id) if module.functions[id].body.is_none() => Some(id),
        _ => None,
    });
    let callees: std::collections::BTreeSet<FunctionId> = callees.collect();
    callees
        .into_iter()
        .map(|id| module.functions[id].name.clone())
        .collect()
}

fn describe<'a>(
    module: &Module,
    unit: &Program,
    written: Written,
    entry: Option<&'a EntryPoint>,
    shared_bytes: u32,
) -> runtime_data::Function<'a> {
    let function = &module.functions[written.id];
    let empty = Body::default();
    let body = function.body.as_ref().unwrap_or(&empty);
    let mut flags = written.flags | flags::of_options(unit);
    if shared_bytes != 0 {
        flags |= ShaderFlags::NEEDS_GROUP;
    }
    let mut stages = entry.map_or(u32::from(u16::MAX), |it| 1 << it.stage as u32);
    if entry.is_none() && !unit.patch_phases.is_empty() {
        stages = 1 << Stage::Hull as u32;
    }
    let mut minor = minor_for(flags, entry);
    for (opcode, args) in body
        .placed()
        .filter_map(|(_, inst)| Opcode::of(module, inst))
    {
        stages &= stages_of(opcode, flags);
        let is_wide = args
            .last()
            .is_some_and(|&it| module[module.type_of(it, body)].bits() == Some(64));
        minor = minor.max(minor_of(opcode, is_wide));
    }
    if unit.attributes.waves_include_helpers {
        minor = minor.max(7);
    }
    runtime_data::Function {
        symbol: function.name.clone(),
        name: unmangled(&function.name).into(),
        entry,
        bindings: written.bindings,
        imports: imports(module, body),
        flags,
        stages,
        minor,
        shared_bytes,
    }
}

/// The least minor version of model 6 for a function with these flags.
fn minor_for(flags: ShaderFlags, entry: Option<&EntryPoint>) -> u32 {
    use ShaderFlags as F;
    let of_entry = entry.map_or(0, |entry| match (entry.stage, entry.wave_sizes) {
        (_, [_, (1..), _]) => 8,
        (_, [(1..), _, _]) => 6,
        (stage, _) if stage.has_groups() && flags.contains(F::DERIVATIVES) => 6,
        (Stage::Mesh | Stage::Amplification, _) => 5,
        (stage, _) if stage.kind() == hlslc_common::ShaderKind::Library => 3,
        _ => 0,
    });
    let versions = [
        (8, F::COMPARE_WITH_GRADIENT_OR_BIAS | F::START_LOCATIONS),
        (7, F::ADVANCED_TEXTURES | F::WRITABLE_MULTISAMPLED),
        (
            6,
            F::TYPED_ATOMICS_64
                | F::SHARED_ATOMICS_64
                | F::HEAP_ATOMICS_64
                | F::RESOURCE_HEAP
                | F::SAMPLER_HEAP,
        ),
        (5, F::RAYTRACING_1_1 | F::SAMPLER_FEEDBACK),
        (4, F::SHADING_RATE),
        (1, F::VIEW_ID | F::BARYCENTRICS),
    ];
    let of_flags = versions
        .iter()
        .find(|(_, any)| flags.intersects(*any))
        .map_or(0, |it| it.0);
    let of_native = if flags.contains(F::LOW_PRECISION | F::NATIVE_LOW_PRECISION) {
        2
    } else {
        0
    };
    of_entry.max(of_flags).max(of_native)
}

/// The same for an operation, after the linker has rewritten those that it can. `is_wide` says that
/// its last argument has 64 bits.
fn minor_of(opcode: Opcode, is_wide: bool) -> u32 {
    use Opcode::*;
    // Opcodes were given out model by model.
    const FIRST: [(Opcode, u32); 8] = [
        (AttributeAtVertex, 1),
        (RawBufferLoad, 2),
        (InstanceID, 3),
        (Dot2AddHalf, 4),
        (WaveMatch, 5),
        (AnnotateHandle, 6),
        (QuadVote, 7),
        (BarrierByMemoryType, 8),
    ];
    match opcode {
        RawBufferLoad
        | RawBufferStore
        | CreateHandleForLib
        | AnnotateHandle
        | CreateHandleFromBinding
        | QuadVote => 0,
        AtomicBinOp | AtomicCompareExchange if is_wide => 6,
        _ => FIRST
            .iter()
            .rfind(|(first, _)| *first as u32 <= opcode as u32)
            .map_or(0, |it| it.1),
    }
}

/// The stages that have an operation, as far as a function that is no shader can hold it.
fn stages_of(opcode: Opcode, flags: ShaderFlags) -> u32 {
    use Opcode::*;
    use Stage::*;
    let stages: &[Stage] = match opcode {
        _ if opcode.takes_derivatives() => &[Library, Pixel, Compute, Amplification, Mesh, Node],
        QuadOp | QuadReadLaneAt | QuadVote => &[Library, Pixel, Compute, Amplification, Mesh, Node],
        Barrier if flags.contains(ShaderFlags::NEEDS_GROUP) => {
            &[Library, Compute, Amplification, Mesh, Node]
        }
        Discard | RenderTargetGetSampleCount | RenderTargetGetSamplePosition => &[Pixel],
        WriteSamplerFeedback | WriteSamplerFeedbackBias => &[Library, Pixel],
        InstanceID | InstanceIndex | HitKind | ObjectRayOrigin | ObjectRayDirection
        | ObjectToWorld | WorldToObject | PrimitiveIndex | GeometryIndex => {
            &[Library, Intersection, AnyHit, ClosestHit]
        }
        RayFlags | WorldRayOrigin | WorldRayDirection | RayTMin | RayTCurrent => {
            &[Library, Intersection, AnyHit, ClosestHit, Miss]
        }
        DispatchRaysIndex | DispatchRaysDimensions => &[
            Library,
            RayGeneration,
            Intersection,
            AnyHit,
            ClosestHit,
            Miss,
            Callable,
        ],
        IgnoreHit | AcceptHitAndEndSearch => &[AnyHit],
        TraceRay => &[Library, RayGeneration, ClosestHit, Miss],
        ReportHit => &[Library, Intersection],
        CallShader => &[Library, RayGeneration, ClosestHit, Miss, Callable],
        _ => return u32::MAX,
    };
    stages.iter().map(|&stage| 1 << stage as u32).sum()
}
