//! The validator's rules on a shader as a whole: what it has to write, the sizes of its outputs,
//! and the calls that a mesh or amplification shader has to make.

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

/// A broken rule.
type Fault = (Span, Diag, String);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut faults: Vec<Fault> = Vec::new();
    faults.extend(unwritten_output(program));
    faults.extend(oversized_output(program));
    faults.extend(depth_without_centroid(program));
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
