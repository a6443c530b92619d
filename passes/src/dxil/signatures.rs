//! Gives the inputs and outputs of shader model 6 their registers, and refuses the signatures that
//! Direct3D cannot have. The elements of one declaration are packed together.

use hlslc_common::signature::{
    ComponentType, Domain, Element, Interpolation, Partitioning, Port, SystemValue,
    TessellatorOutput,
};
use hlslc_common::{Diag, Diagnostics, Flags, Reported, ShaderKind, Span};
use hlslc_vsir::{ElementId, Program};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::packing::{Class, Packer, ROWS, Rectangle};
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "pack-signatures",
    "Packs the inputs and outputs of shader model 6 into registers, as DXC does.",
    run,
)
.required()
.preserves(Preserved::all());

/// How an element gets its register.
enum Rule {
    /// It has none, or one of its own.
    Apart,
    /// It has the one that its index names.
    ByIndex,
    /// It starts a row, as the input assembler needs.
    Alone,
    Packed(Class),
}

fn rule_of(element: &Element, kind: ShaderKind) -> Rule {
    use SystemValue::*;
    let is_vertex_input = kind == ShaderKind::Vertex && element.port == Port::Input;
    let is_rasterised =
        kind == ShaderKind::Pixel || (kind == ShaderKind::Geometry && element.port == Port::Output);
    Rule::Packed(match element.system_value {
        Target => return Rule::ByIndex,
        None | VertexId | InstanceId if is_vertex_input => return Rule::Alone,
        None => Class::Plain,
        Position | RenderTargetArrayIndex | ViewportArrayIndex | ShadingRate => Class::System,
        PrimitiveId if kind == ShaderKind::Mesh => Class::System,
        PrimitiveId | IsFrontFace if is_rasterised => Class::Generated,
        ClipDistance | CullDistance => Class::Distance,
        QuadEdgeFactor | QuadInsideFactor | TriangleEdgeFactor | TriangleInsideFactor
        | LineDetailFactor | LineDensityFactor => Class::Factor,
        _ => return Rule::Apart,
    })
}

/// Every signature that carries vertices says how a pixel shader would interpolate them.
fn interpolation_of(element: &Element, kind: ShaderKind) -> Interpolation {
    use Interpolation::*;
    let is_carried = match (kind, element.port) {
        (ShaderKind::Mesh, Port::PatchConstant) => return Constant,
        (ShaderKind::Vertex, Port::Input)
        | (ShaderKind::Pixel, Port::Output)
        | (_, Port::PatchConstant) => false,
        (ShaderKind::Geometry, Port::Input) => element.system_value != SystemValue::PrimitiveId,
        _ => true,
    };
    match (element.interpolation, element.system_value) {
        _ if !is_carried => None,
        (None | Linear, SystemValue::Position) => NoPerspective,
        (LinearCentroid, SystemValue::Position) => NoPerspectiveCentroid,
        (LinearSample, SystemValue::Position) => NoPerspectiveSample,
        (None, _) if element.component_type.is_float() => Linear,
        (None, _) => Constant,
        (stated, _) => stated,
    }
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let kind = program.profile.kind;
    let mut declarations: IndexMap<_, Vec<ElementId>, FxBuildHasher> = IndexMap::default();
    for (id, element) in program.elements.iter_mut() {
        element.interpolation = interpolation_of(element, kind);
        declarations
            .entry((element.port, element.declaration.ok_or(id)))
            .or_default()
            .push(id);
    }
    let mut signatures: IndexMap<_, Vec<&[ElementId]>, FxBuildHasher> = IndexMap::default();
    for rows in declarations.values() {
        let first = &program.elements[rows[0]];
        check_type(first, context.diagnostics)?;
        signatures
            .entry((first.port, first.stream))
            .or_default()
            .push(rows);
    }
    for signature in signatures.values() {
        place(program, signature, context.diagnostics)?;
    }
    check_repeats(program, context.diagnostics)?;
    check_tessellator(program, context.diagnostics)?;
    check_factors(program, context.diagnostics)?;
    Ok(!declarations.is_empty())
}

/// Places the declarations of one signature, each of which is a list of rows.
fn place(
    program: &mut Program,
    signature: &[&[ElementId]],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let kind = program.profile.kind;
    let rectangles = signature.iter().filter_map(|rows| {
        let first = &program.elements[rows[0]];
        let Rule::Packed(class) = rule_of(first, kind) else {
            return None;
        };
        Some(Rectangle {
            rows: rows.len(),
            columns: first.lanes.into(),
            class,
            interpolation: first.interpolation,
            is_narrow: matches!(
                first.component_type,
                ComponentType::Float16 | ComponentType::Sint16 | ComponentType::Uint16
            ),
        })
    });
    let mut packer = Packer::default();
    let packed = if program.flags.contains(Flags::PACK_TIGHTLY) {
        packer.place_all(&rectangles.collect::<Vec<_>>())
    } else {
        rectangles.map(|it| packer.place(it)).collect()
    };
    let mut packed = packed.into_iter();
    let mut next_alone = 0;
    for rows in signature {
        let first = &program.elements[rows[0]];
        let rule = rule_of(first, kind);
        let position = match rule {
            Rule::Apart => None,
            Rule::ByIndex => Some((first.index as usize, 0)),
            Rule::Alone => {
                next_alone += rows.len();
                Some((next_alone - rows.len(), 0))
            }
            Rule::Packed(_) => packed.next().flatten(),
        };
        let position = position.filter(|&(row, _)| row.saturating_add(rows.len()) <= ROWS);
        if position.is_none() && !matches!(rule, Rule::Apart) {
            let fault = if first.port == Port::Input {
                Diag::TooManyInputs
            } else {
                Diag::TooManyOutputs
            };
            let message = format!(
                "there is no room for '{}' in the registers of its signature",
                first.semantic
            );
            return Err(diagnostics.error(first.span, fault, message));
        }
        for (offset, &id) in rows.iter().enumerate() {
            let element = &mut program.elements[id];
            element.register = position.map(|(row, _)| (row + offset) as u32);
            element.first_component = position.map_or(0, |(_, column)| column as u8);
        }
    }
    Ok(())
}

fn check_type(element: &Element, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    if matches!(
        element.component_type,
        ComponentType::Float64 | ComponentType::Sint64 | ComponentType::Uint64
    ) {
        let message = format!("'{}' has 64 bits: pass its halves as uints", element.name);
        return Err(diagnostics.error(element.span, Diag::DoubleInSignature, message));
    }
    Ok(())
}

/// Two elements in registers must not have one semantic and one index.
fn check_repeats(program: &Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let placed = || {
        program
            .elements
            .iter()
            .map(|(_, it)| it)
            .filter(|it| it.register.is_some())
    };
    for (position, element) in placed().enumerate() {
        let is_same = |other: &Element| {
            (other.port, other.stream, other.index) == (element.port, element.stream, element.index)
                && other.semantic.eq_ignore_ascii_case(&element.semantic)
        };
        if placed().take(position).any(is_same) {
            let message = format!(
                "the semantic '{}{}' is used twice",
                element.semantic, element.index
            );
            return Err(diagnostics.error(element.span, Diag::ConflictingSemantics, message));
        }
    }
    Ok(())
}

fn check_tessellator(program: &Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let attributes = &program.attributes;
    let is_isoline = attributes.domain == Domain::Isoline;
    let suits_domain = match attributes.tessellator_output {
        TessellatorOutput::Point => true,
        output => is_isoline == (output == TessellatorOutput::Line),
    };
    let message = match program.profile.kind {
        ShaderKind::Hull | ShaderKind::Domain if attributes.domain == Domain::None => {
            "the shader needs the attribute 'domain'"
        }
        ShaderKind::Hull if attributes.partitioning == Partitioning::None => {
            "the shader needs the attribute 'partitioning'"
        }
        ShaderKind::Hull if !suits_domain => {
            "an isoline domain makes lines, and the others make triangles"
        }
        _ => return Ok(()),
    };
    Err(diagnostics.error(Span::default(), Diag::InvalidTessellationAttribute, message))
}

fn check_factors(program: &Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    use SystemValue::*;
    let wanted = match program.attributes.domain {
        _ if !matches!(program.profile.kind, ShaderKind::Hull | ShaderKind::Domain) => {
            return Ok(());
        }
        Domain::Quad => [(QuadEdgeFactor, 4), (QuadInsideFactor, 2)],
        Domain::Triangle => [(TriangleEdgeFactor, 3), (TriangleInsideFactor, 1)],
        _ => [(LineDensityFactor, 1), (LineDetailFactor, 1)],
    };
    let count = |value| {
        program
            .elements
            .iter()
            .filter(|(_, it)| it.system_value == value)
            .count()
    };
    // A domain shader need not declare them.
    let is_right = |(value, needed)| {
        count(value) == needed || (count(value) == 0 && program.profile.kind == ShaderKind::Domain)
    };
    let is_foreign = |value| count(value) != 0 && wanted.iter().all(|&(own, _)| own != value);
    if wanted.into_iter().all(is_right)
        && ![QuadEdgeFactor, QuadInsideFactor]
            .into_iter()
            .any(is_foreign)
    {
        return Ok(());
    }
    let message = "the tessellation factors of the patch constants are not those of the domain";
    Err(diagnostics.error(Span::default(), Diag::MissingInputSemantic, message))
}
