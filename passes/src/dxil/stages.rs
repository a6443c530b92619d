//! The validator's rules on a shader as a whole: what it has to write, the sizes of its outputs,
//! and the calls that a mesh or amplification shader has to make.

use hlslc_common::arithmetic::Width;
use hlslc_common::library::RayStage;
use hlslc_common::reflection::ResourceFlags;
use hlslc_common::signature::{Domain, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Diag, ShaderKind, Span};
use hlslc_vsir::{
    BlockId, Function, InstId, Invocation, MeshOp, Op, Program, Role, Terminator, Traits,
};

use crate::analysis::Dominators;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "check-dxil-stage",
    "Refuses a shader that breaks a rule of its stage in Direct3D 12.",
    run,
)
.required()
.after(&["pack-signatures", "bind-spaces"]);

/// In components.
const MOST_GEOMETRY_OUTPUT: u32 = 1024;
/// The registers of a signature. The two of a mesh shader share them.
const MOST_ROWS: u32 = 32;
const MOST_MESH_BYTES: u32 = 32 * 1024;
const MOST_MESH_AND_PAYLOAD_BYTES: u32 = 47 * 1024;
/// A mesh takes memory for a multiple of this many vertices, and of this many primitives.
const MESH_GRANULE: u32 = 32;

/// A broken rule.
type Fault = (Span, Diag, String);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut faults: Vec<Fault> = Vec::new();
    faults.extend(unwritten_output(program));
    faults.extend(oversized_output(program));
    faults.extend(oversized_mesh(program));
    faults.extend(empty_patch_or_payload(program));
    faults.extend(depth_without_centroid(program));
    faults.extend(flat_barycentrics(program));
    faults.extend(no_room_for_view(program));
    faults.extend(missing_vertex(program));
    faults.extend(misplaced_resource(program));
    if let Some(id) = program.entry {
        let function = &program.functions[id];
        faults.extend(missing_quads(program, function));
        faults.extend(missing_coordinate(program, function));
        if matches!(
            program.profile.kind,
            ShaderKind::Mesh | ShaderKind::Amplification
        ) {
            faults.extend(misplaced_call(
                program,
                function,
                context.analyses.of(id).dominators(function),
            ));
        }
    }
    for (span, kind, message) in faults {
        context.diagnostics.error(span, kind, message);
    }
    context.diagnostics.check().map(|()| false)
}

fn elements(program: &Program, port: Port) -> impl Iterator<Item = &Element> {
    program
        .elements
        .iter()
        .map(|(_, it)| it)
        .filter(move |it| it.port == port)
}

fn unwritten_output(program: &Program) -> Option<Fault> {
    let mut written = vec![0u8; program.elements.len()];
    for function in program.roots().map(|id| &program.functions[id]) {
        for id in function.placed() {
            if let op @ (Op::Output(element) | Op::MeshOutput(element)) = function[id].op {
                let lanes = function.args(id)[op.positions(Role::Data)]
                    .iter()
                    .enumerate();
                lanes.for_each(|(lane, value)| {
                    written[element.index()] |= u8::from(value.is_some()) << lane
                });
            }
        }
    }
    let is_required = |it: &Element| {
        it.port == Port::Output
            && !matches!(it.system_value, SystemValue::None | SystemValue::Target)
    };
    let mut outputs = program
        .elements
        .iter()
        .filter(|(_, it)| is_required(it) && program.entry.is_some());
    let (_, output) =
        outputs.find(|(id, it)| written[id.index()].trailing_ones() < it.lanes.into())?;
    let message = format!(
        "the pipeline reads '{}', so all of '{}' has to be written",
        output.semantic, output.name
    );
    Some((output.span, Diag::SystemValuePartlyWritten, message))
}

fn oversized_output(program: &Program) -> Option<Fault> {
    let most = (program.profile.kind == ShaderKind::Geometry).then_some(MOST_GEOMETRY_OUTPUT)?;
    let of_vertex: u32 = elements(program, Port::Output)
        .map(|it| u32::from(it.lanes))
        .sum();
    let all = of_vertex.saturating_mul(program.attributes.output_vertices);
    let message =
        || format!("the shader's vertices have {all} components together, and the limit is {most}");
    (all > most).then(|| (Span::default(), Diag::TooManyOutputs, message()))
}

fn oversized_mesh(program: &Program) -> Option<Fault> {
    if program.profile.kind != ShaderKind::Mesh {
        return None;
    }
    let attributes = &program.attributes;
    let signatures = [
        (Port::Output, attributes.output_vertices),
        (Port::PatchConstant, attributes.output_primitives),
    ];
    let mut rows = 0;
    let mut bytes = 0;
    for (port, count) in signatures {
        let registers = elements(program, port).filter_map(|it| it.register);
        rows += registers.max().map_or(0, |last| last + 1);
        let words: u32 = elements(program, port).map(|it| u32::from(it.lanes)).sum();
        bytes += words * Width::W32.bytes() * count.next_multiple_of(MESH_GRANULE);
    }
    let payload = program.records.iter().map(|(_, it)| it.ty.packed_size());
    let with_payload = bytes.saturating_add(payload.max().unwrap_or(0));
    let limits = [
        (rows, MOST_ROWS, "vertices and primitives", "registers"),
        (bytes, MOST_MESH_BYTES, "outputs", "bytes"),
        (
            with_payload,
            MOST_MESH_AND_PAYLOAD_BYTES,
            "outputs and payload",
            "bytes",
        ),
    ];
    let (size, most, what, unit) = limits.into_iter().find(|(size, most, ..)| size > most)?;
    let message = format!("the {what} of the mesh take {size} {unit}, and the limit is {most}");
    Some((Span::default(), Diag::TooManyOutputs, message))
}

fn empty_patch_or_payload(program: &Program) -> Option<Fault> {
    let mut records = program.records.iter();
    let message = match program.profile.kind {
        ShaderKind::Hull if program.attributes.output_vertices == 0 => {
            "a hull shader gives at least one control point"
        }
        ShaderKind::Amplification if records.any(|(_, it)| it.ty.components() == 0) => {
            "the payload of a mesh cannot be empty"
        }
        _ => return None,
    };
    Some((Span::default(), Diag::CannotExpress, message.into()))
}

fn flat_barycentrics(program: &Program) -> Option<Fault> {
    let flat = elements(program, Port::Input).find(|it| {
        (it.system_value, it.interpolation) == (SystemValue::Barycentrics, Interpolation::Constant)
    })?;
    let message = "SV_Barycentrics cannot be 'nointerpolation'";
    Some((flat.span, Diag::InterpolationNotInProfile, message.into()))
}

/// A driver may pass `SV_ViewID` to a pixel shader as one more input that is not interpolated.
fn no_room_for_view(program: &Program) -> Option<Fault> {
    let inputs = || elements(program, Port::Input);
    let view = inputs().find(|it| it.system_value == SystemValue::ViewId)?;
    let has_room = |row| {
        let mut in_row = inputs().filter(|it| it.register == Some(row));
        in_row.all(|it| {
            it.interpolation == Interpolation::Constant && it.first_component + it.lanes < 4
        })
    };
    let message = "the inputs leave no component free for SV_ViewID";
    (program.profile.kind == ShaderKind::Pixel && !(0..MOST_ROWS).any(has_room))
        .then(|| (view.span, Diag::TooManyInputs, message.into()))
}

/// A constant index past the end of a primitive or a patch.
fn missing_vertex(program: &Program) -> Option<Fault> {
    let count = program.attributes.input_vertices;
    let mut functions = program.roots().map(|id| &program.functions[id]);
    functions.find_map(|function| {
        function.uses().find_map(|value| {
            let Op::Input(id) = function.op(value) else {
                return None;
            };
            let element = &program.elements[id];
            let vertex = function.constant(function.args(value.inst())[0])?;
            (element.port == Port::Input && count != 0 && vertex >= count).then(|| {
                let message = format!("vertex {vertex} is read, and there are only {count}");
                (element.span, Diag::CannotExpress, message)
            })
        })
    })
}

/// A bound on the depth holds only against a position that lies inside the primitive.
fn depth_without_centroid(program: &Program) -> Option<Fault> {
    elements(program, Port::Output).find(|it| {
        matches!(
            it.system_value,
            SystemValue::DepthGreaterEqual | SystemValue::DepthLessEqual
        )
    })?;
    let position =
        elements(program, Port::Input).find(|it| it.system_value == SystemValue::Position)?;
    let is_inside = position.interpolation == Interpolation::NoPerspectiveCentroid
        || elements(program, Port::Input).any(Element::is_per_sample);
    let message = "with a conservative depth, the position has to be centroid or sample";
    (!is_inside).then(|| {
        (
            position.span,
            Diag::InterpolationNotInProfile,
            message.into(),
        )
    })
}

fn misplaced_resource(program: &Program) -> Option<Fault> {
    let kind = program.profile.kind;
    if kind == ShaderKind::Pixel
        || (kind == ShaderKind::Library && program.attributes.ray_stage == RayStage::None)
    {
        return None;
    }
    let mut used = program
        .resources
        .iter()
        .map(|(_, it)| it)
        .filter(|it| !it.flags.contains(ResourceFlags::UNUSED));
    let ordered = used.find(|it| it.flags.contains(ResourceFlags::RASTERIZER_ORDERED))?;
    let message = format!(
        "'{}' is ordered by the rasteriser, so only a pixel shader can use it",
        ordered.name
    );
    Some((ordered.span, Diag::OperationNotInProfile, message))
}

fn missing_quads(program: &Program, function: &Function) -> Option<Fault> {
    let has_quads = match program.attributes.thread_group {
        [width, 1, 1] => width % 4 == 0,
        [width, height, _] => width % 2 == 0 && height % 2 == 0,
    };
    let derivative = function
        .placed()
        .find(|&id| !has_quads && function[id].op.has(Traits::DERIVES))?;
    let message = "a derivative needs a thread group that is a row of a multiple of 4, or has an even width and height";
    Some((
        function[derivative].span,
        Diag::InvalidThreadGroup,
        message.into(),
    ))
}

fn missing_coordinate(program: &Program, function: &Function) -> Option<Fault> {
    if !matches!(program.attributes.domain, Domain::Quad | Domain::Isoline) {
        return None;
    }
    function.uses().find_map(|value| match function.op(value) {
        Op::Input(id)
            if value.lane() > 1
                && program.elements[id].system_value == SystemValue::DomainLocation =>
        {
            Some((
                program.elements[id].span,
                Diag::InvalidTypeForUse,
                "this domain has two coordinates".into(),
            ))
        }
        _ => None,
    })
}

/// `SetMeshOutputCounts` has to come before every output on all paths, and `DispatchMesh` before
/// every return. Each may stand in the code once.
fn misplaced_call(
    program: &Program,
    function: &Function,
    dominators: &Dominators,
) -> Option<Fault> {
    let places = |is_wanted: fn(Op) -> bool| {
        let blocks = function.blocks.iter();
        let all = blocks.flat_map(|(block, it)| {
            it.insts
                .iter()
                .enumerate()
                .map(move |(position, &id)| (block, position, id))
        });
        all.filter(|&(_, _, id)| is_wanted(function[id].op))
            .collect::<Vec<(BlockId, usize, InstId)>>()
    };
    let (name, calls, later): (_, _, Vec<(BlockId, usize, Span)>) =
        if program.profile.kind == ShaderKind::Mesh {
            let outputs = places(|op| matches!(op, Op::MeshOutput(_) | Op::Mesh(MeshOp::Indices)))
                .into_iter();
            let outputs = outputs.map(|(block, position, id)| (block, position, function[id].span));
            (
                "SetMeshOutputCounts",
                places(|op| op == Op::Mesh(MeshOp::SetCounts)),
                outputs.collect(),
            )
        } else {
            let returns = function
                .blocks
                .iter()
                .filter(|(_, it)| matches!(it.terminator, Terminator::Return(_)));
            let returns = returns.map(|(block, it)| (block, usize::MAX, it.span));
            (
                "DispatchMesh",
                places(|op| matches!(op, Op::Invoke(Invocation::DispatchMesh, _))),
                returns.collect(),
            )
        };
    if let [_, (_, _, second), ..] = calls[..] {
        return Some((
            function[second].span,
            Diag::CannotExpress,
            format!("a shader calls {name} in one place only"),
        ));
    }
    let is_behind_call = |&(block, position, _): &(BlockId, usize, Span)| {
        calls.iter().any(|&(own, at, _)| {
            if own == block {
                at < position
            } else {
                dominators.dominates(own, block)
            }
        })
    };
    let &(_, _, span) = later.iter().find(|it| !is_behind_call(it))?;
    Some((
        span,
        Diag::CannotExpress,
        format!("every path to here has to call {name}"),
    ))
}
