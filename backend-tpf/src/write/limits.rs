//! Checks the limits of each profile that depend on the finished code.

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::signature::Port;
use hlslc_common::{Diag, Diagnostics, ShaderKind, Span};
use hlslc_dxbc::signature;
use hlslc_vsir::Program;
use rustc_hash::FxHashMap;

use super::bindings::declared_rows;
use super::phase::Phase;
use super::usage::Usage;
use crate::limits::{
    self, DEEPEST_NESTING, LARGEST_STRIDE, MOST_CALL_SITES, MOST_GEOMETRY_OUTPUT, MOST_HULL_OUTPUT,
    MOST_ROWS,
};

const MOST_SAMPLES: u32 = 32;

type Refusal = (Diag, String);

fn report(diagnostics: &mut Diagnostics, span: Span, refusal: Option<Refusal>) {
    if let Some((kind, message)) = refusal {
        diagnostics.error(span, kind, message);
    }
}

/// A resource that the profile lacks is reported before the instructions that use it, as in FXC.
pub(super) fn check_resources(program: &Program, diagnostics: &mut Diagnostics) {
    let mut shared_bytes = 0;
    let mut shared_items = 0;
    for (_, resource) in program
        .resources
        .iter()
        .filter(|(_, resource)| resource.register.is_some())
    {
        report(
            diagnostics,
            resource.span,
            resource_limit(program, resource),
        );
        if resource.class == RegisterClass::Shared {
            shared_bytes += u64::from(resource.size);
            shared_items += 1;
            let refusal = shared_limit(program, resource, shared_bytes, shared_items);
            let is_full = matches!(refusal, Some((Diag::TooMuchSharedMemory, _)));
            report(diagnostics, resource.span, refusal);
            if is_full {
                let all = program.resources.iter().map(|(_, it)| it);
                let shared = all.filter(|it| it.class == resource.class && it.register.is_some());
                diagnostics.note_largest("bytes", shared.map(|it| it.taking(it.size)));
                return;
            }
        }
    }
}

pub(super) fn check_code(
    program: &Program,
    usage: &Usage,
    phases: &[Phase],
    diagnostics: &mut Diagnostics,
) {
    for phase in phases {
        let refusal = phase_limit(program, phase);
        let is_full = matches!(refusal, Some((Diag::TooManyTemporaries, _)));
        report(diagnostics, Span::default(), refusal);
        if is_full {
            let arrays = phase.arrays.iter().map(|&id| &program.variables[id]);
            note_largest_arrays(arrays, diagnostics);
        }
    }
    let rows = usage.tables.rows.len();
    if rows > MOST_ROWS as usize {
        diagnostics.error(
            Span::default(),
            Diag::ConstantArraysTooLarge,
            format!("constant arrays take {rows} rows; the limit is {MOST_ROWS}"),
        );
        let variables = program.variables.iter().map(|(_, it)| it);
        note_largest_arrays(variables.filter(|it| !it.initial.is_empty()), diagnostics);
    }
    for ((_, resource), used) in program.resources.iter().zip(&usage.resources) {
        let is_declared =
            resource.class == RegisterClass::ConstantBuffer && !used.elements.is_empty();
        let rows = declared_rows(resource, used);
        if is_declared && rows > MOST_ROWS {
            diagnostics.error(
                resource.span,
                Diag::FailsValidation,
                format!(
                    "'{}' takes {rows} rows; the limit is {MOST_ROWS}",
                    resource.name
                ),
            );
        }
    }
    if program.profile.kind == ShaderKind::Geometry {
        report(diagnostics, Span::default(), geometry_limit(program));
    }
    if program.profile.kind == ShaderKind::Hull {
        report(diagnostics, Span::default(), hull_limit(program));
    }
    if usage.call_sites > MOST_CALL_SITES {
        let message = format!(
            "calls through interfaces count as {} sites; the limit is {MOST_CALL_SITES}",
            usage.call_sites
        );
        diagnostics.error(Span::default(), Diag::FailsValidation, message);
    }
}

fn note_largest_arrays<'a>(
    arrays: impl Iterator<Item = &'a hlslc_vsir::Variable>,
    diagnostics: &mut Diagnostics,
) {
    let takers = arrays.map(|it| (it.span, format!("'{}'", it.name), it.rows));
    diagnostics.note_largest("registers", takers);
}

fn hull_limit(program: &Program) -> Option<Refusal> {
    let points = u64::from(program.attributes.output_vertices);
    let outputs = program
        .elements
        .iter()
        .filter(|(_, element)| element.port == Port::Output);
    let components: u64 = outputs.map(|(_, element)| u64::from(element.lanes)).sum();
    // Control points that pass through are not written.
    if program.entry.is_none() || points * components <= MOST_HULL_OUTPUT {
        return None;
    }
    let message = format!(
        "{points} control points of {components} components are more than the limit of \
         {MOST_HULL_OUTPUT} components"
    );
    Some((Diag::FailsValidation, message))
}

fn phase_limit(program: &Program, phase: &Phase) -> Option<Refusal> {
    let arrays: u64 = phase
        .arrays
        .iter()
        .map(|&variable| u64::from(program.variables[variable].rows))
        .sum();
    let registers = arrays + u64::from(phase.temps);
    if registers > MOST_ROWS.into() {
        Some((
            Diag::TooManyTemporaries,
            format!("temporaries and arrays take {registers} registers; the limit is {MOST_ROWS}"),
        ))
    } else if phase.nesting > DEEPEST_NESTING {
        Some((
            Diag::CannotBranch,
            format!(
                "control flow nests {} deep; the limit is {DEEPEST_NESTING}",
                phase.nesting
            ),
        ))
    } else {
        None
    }
}

fn resource_limit(program: &Program, resource: &Resource) -> Option<Refusal> {
    let profile = program.profile;
    let name = &resource.name;
    let is_untyped = matches!(resource.shape, Shape::Raw | Shape::Structured);
    Some(match resource.class {
        RegisterClass::Unordered if profile.major < 5 && profile.kind != ShaderKind::Compute => (
            if resource.flags.contains(ResourceFlags::USER_BOUND) {
                Diag::RegisterOutOfRange
            } else {
                Diag::TooManyUavs
            },
            format!("'{name}' is a UAV, and {profile} has none"),
        ),
        RegisterClass::Unordered if profile.major < 5 && !is_untyped => (
            Diag::TypedUavNotInProfile,
            format!("'{name}' is a typed UAV, and {profile} has none"),
        ),
        RegisterClass::Shared if profile.kind != ShaderKind::Compute => (
            Diag::FailsValidation,
            format!("'{name}' is shared memory, and {profile} has none"),
        ),
        RegisterClass::Shared => return None,
        _ if resource.flags.contains(ResourceFlags::RASTERIZER_ORDERED)
            && profile.kind != ShaderKind::Pixel =>
        {
            (
                Diag::MisplacedRasterizerOrdered,
                format!("'{name}' is rasterizer ordered, which needs a pixel shader"),
            )
        }
        _ if resource.shape == Shape::Structured && resource.stride > LARGEST_STRIDE => (
            Diag::StructuredElementTooLarge,
            format!(
                "an element of '{name}' takes {} bytes; the limit is {LARGEST_STRIDE}",
                resource.stride
            ),
        ),
        _ if resource.samples > MOST_SAMPLES => (
            Diag::InvalidTextureKind,
            format!(
                "'{name}' has {} samples; the limit is {MOST_SAMPLES}",
                resource.samples
            ),
        ),
        _ if profile.at_least(4, 1) => return None,
        _ if resource.shape.is_multisampled() && profile.kind != ShaderKind::Pixel => (
            Diag::CannotExpress,
            format!(
                "in model 4.0 only a pixel shader can use a multisampled texture, such as '{name}'"
            ),
        ),
        _ if resource.shape == Shape::CubeArray => (
            Diag::InvalidTextureKind,
            format!("'{name}' is a cube array, and {profile} has none"),
        ),
        _ if resource.shape.is_multisampled() && resource.samples == 0 => (
            Diag::InvalidTextureKind,
            format!("in {profile} the type of '{name}' must give its number of samples"),
        ),
        _ => return None,
    })
}

/// `bytes` and `items` count the shared memory so far, `resource` included.
fn shared_limit(program: &Program, resource: &Resource, bytes: u64, items: u32) -> Option<Refusal> {
    let profile = program.profile;
    let name = &resource.name;
    let limit = limits::shared_bytes(profile);
    let threads: u64 = program
        .attributes
        .thread_group
        .iter()
        .map(|&extent| u64::from(extent))
        .product();
    let elements = u64::from(resource.size / resource.stride.max(1));
    let most_owned = limits::shared_bytes_per_thread(threads);
    Some(match resource.shape {
        Shape::Structured if profile.major < 5 && elements != threads => (
            Diag::SharedArrayLength,
            format!(
                "in {profile} '{name}' must have one element for each of {threads} threads, \
                 not {elements}"
            ),
        ),
        Shape::Structured if profile.major < 5 && u64::from(resource.stride) > most_owned => (
            Diag::SharedElementTooLarge,
            format!(
                "an element of '{name}' takes {} bytes; \
                 with {threads} threads the limit of {profile} is {most_owned}",
                resource.stride
            ),
        ),
        _ if bytes > limit => (
            Diag::TooMuchSharedMemory,
            format!("shared memory takes {bytes} bytes; the limit of {profile} is {limit}"),
        ),
        _ if profile.major >= 5 => return None,
        _ if items > 1 => (
            Diag::SeveralSharedVariables,
            format!("{profile} allows one shared variable, and '{name}' is another"),
        ),
        Shape::Structured => return None,
        _ => (
            Diag::SharedNotArray,
            format!("in {profile} the shared variable '{name}' must be an array"),
        ),
    })
}

fn geometry_limit(program: &Program) -> Option<Refusal> {
    let vertices = u64::from(program.attributes.output_vertices);
    // The streams share the output registers, and each component that any of them uses counts.
    let mut masks = FxHashMap::<Option<u32>, u8>::default();
    for (_, element) in program
        .elements
        .iter()
        .filter(|(_, element)| element.port == Port::Output)
    {
        *masks.entry(element.register).or_default() |= signature::mask(element);
    }
    let components = masks
        .values()
        .map(|mask| u64::from(mask.count_ones()))
        .sum::<u64>()
        .max(1);
    if vertices * components <= MOST_GEOMETRY_OUTPUT {
        return None;
    }
    let message = format!(
        "{vertices} vertices of {components} components are more than the limit of \
         {MOST_GEOMETRY_OUTPUT} components"
    );
    Some((Diag::FailsValidation, message))
}
