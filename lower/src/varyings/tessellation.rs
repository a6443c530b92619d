//! The patches of hull and domain shaders, and their tessellation factors.

use hlslc_common::signature::{Domain, InputPrimitive, Port, SystemValue};
use hlslc_common::{Diag, ShaderKind, Span};
use hlslc_hir::{Function, TypeId, Variable};

use super::geometry::Primitive;
use super::signature::Site;
use super::{Phase, Varyings, Wires, split};
use crate::Result;
use crate::context::Context;

const MOST_CONTROL_POINTS: u32 = 32;

/// The type of an `InputPatch` or an `OutputPatch`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Patch {
    pub element: TypeId,
    pub length: u32,
}

/// The control points of a hull shader, which both its functions have to agree on.
#[derive(Default)]
pub(super) struct ControlPoints {
    input: Option<InputPatch>,
    /// The type and the wires of one output.
    pub output: Option<(TypeId, Wires)>,
}

struct InputPatch {
    patch: Patch,
    /// The last function that took it.
    phase: Phase,
    wires: Wires,
}

/// What becomes of a hull shader's main function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ControlPointPhase {
    Runs,
    /// The pipeline copies the input control points itself.
    PassesThrough,
}

pub(super) fn check_control_point_count(cx: &Context<'_>, count: u32, span: Span) -> Result {
    let least = cx.rules.fewest_control_points();
    if (least..=MOST_CONTROL_POINTS).contains(&count) {
        return Ok(());
    }
    let message = format!("a patch has from {least} to {MOST_CONTROL_POINTS} control points");
    cx.fail(span, Diag::TooManyControlPoints, message)
}

impl Varyings<'_> {
    /// Declares the inputs of an `InputPatch`, and returns those of one control point.
    pub(super) fn receive_input_patch(
        &mut self,
        parameter: &Variable,
        patch: Patch,
        phase: Phase,
    ) -> Result<Wires> {
        let cx = self.cx;
        let span = parameter.span;
        // DXC matches the two by their semantics.
        let agrees = |earlier: Patch| {
            earlier == patch
                || (earlier.length == patch.length && cx.rules.has_declared_signatures())
        };
        match (cx.rules.stage(), &self.control_points.input) {
            (ShaderKind::Hull, Some(earlier)) if earlier.phase == phase => {
                return cx.fail(
                    span,
                    Diag::MisplacedPatch,
                    "a function takes one InputPatch",
                );
            }
            (ShaderKind::Hull, Some(earlier)) if !agrees(earlier.patch) => {
                let message = "both functions of a hull shader have to take the same InputPatch";
                return cx.fail(span, Diag::PatchMismatch, message);
            }
            (ShaderKind::Hull, _) => self.attributes.input_vertices = patch.length,
            (ShaderKind::Geometry, _) if cx.rules.has_patches() => {
                let primitive = Primitive {
                    kind: InputPrimitive::Patch,
                    vertices: patch.length,
                };
                self.set_primitive(primitive, span)?;
            }
            _ => {
                let message = format!("{} does not take an InputPatch", cx.rules);
                return cx.fail(span, Diag::MisplacedPatch, message);
            }
        }
        check_control_point_count(cx, patch.length, span)?;
        let signature = &mut self.signature;
        let wires = split::declare_control_point(signature, parameter, patch.element, phase)?;
        self.control_points.input = Some(InputPatch {
            patch,
            phase,
            wires: wires.clone(),
        });
        Ok(wires)
    }

    /// The same for an `OutputPatch`. To a domain shader it is an input. A patch constant function
    /// reads back what the main function has written.
    pub(super) fn receive_output_patch(
        &mut self,
        parameter: &Variable,
        patch: Patch,
        phase: Phase,
    ) -> Result<Wires> {
        let cx = self.cx;
        let span = parameter.span;
        if cx.rules.stage() == ShaderKind::Domain {
            if self.attributes.input_vertices != 0 {
                let message = "a function takes one OutputPatch";
                return cx.fail(span, Diag::MisplacedPatch, message);
            }
            check_control_point_count(cx, patch.length, span)?;
            self.attributes.input_vertices = patch.length;
            let signature = &mut self.signature;
            return split::declare_control_point(signature, parameter, patch.element, phase);
        }
        if phase != Phase::PatchConstants {
            let message = "only a domain shader or a patch constant function takes an OutputPatch";
            return cx.fail(span, Diag::MisplacedPatch, message);
        }
        let wires = match &self.control_points.output {
            _ if self.attributes.output_vertices != patch.length => None,
            Some((element, wires)) if *element == patch.element => Some(wires.clone()),
            _ if cx.rules.has_declared_signatures() => self.find_outputs(parameter, patch)?,
            _ => None,
        };
        let message =
            "the OutputPatch has to have the type and number of the control points that are made";
        wires.map_or_else(|| cx.fail(span, Diag::PatchMismatch, message), Ok)
    }

    /// The outputs that have the semantics of one of the control points of `patch`, if all exist.
    fn find_outputs(&mut self, parameter: &Variable, patch: Patch) -> Result<Option<Wires>> {
        let declared = self.signature.elements().count();
        let point = split::element_of(self.cx, parameter, patch.element);
        let site = Site {
            phase: Phase::PatchConstants,
            ..Site::of(Port::Output)
        };
        let mut wires = Wires::new();
        split::declare(&mut self.signature, point, site, &mut wires)?;
        Ok((self.signature.elements().count() == declared).then_some(wires))
    }

    /// Settles the output control points, once the hull shader's `main` has been lowered. One that
    /// returns nothing passes on its input, unless it asks for no control points.
    pub fn finish_control_points(&mut self, main: &Function) -> Result<ControlPointPhase> {
        if main.result != TypeId::VOID || self.cx.rules.has_declared_signatures() {
            return Ok(ControlPointPhase::Runs);
        }
        let wanted = self.attributes.output_vertices;
        let input = self.control_points.input.as_ref();
        let Some(input) = input.filter(|it| wanted == 0 || wanted == it.patch.length) else {
            let message = format!(
                "'{}' returns nothing, so it needs an InputPatch of the control points to pass on",
                main.name
            );
            return self
                .cx
                .fail(main.span, Diag::InvalidPassThroughHull, message);
        };
        self.attributes.output_vertices = input.patch.length;
        if wanted == 0 {
            return Ok(ControlPointPhase::Runs);
        }
        self.control_points.output = Some((input.patch.element, input.wires.clone()));
        self.signature.copy_inputs_to_outputs();
        Ok(ControlPointPhase::PassesThrough)
    }

    /// Ends a hull shader, once its patch constant `function` has been lowered.
    pub fn finish_patch_constants(&mut self, function: &Function) -> Result {
        // Even a shader that takes no patch has to declare one control point.
        self.attributes.input_vertices = self.attributes.input_vertices.max(1);
        self.check_tessellation_factors(function)?;
        for name in ["SV_TessFactor", "SV_InsideTessFactor"] {
            let factors = self.signature.elements().filter(|element| {
                element.port == Port::PatchConstant && element.semantic.eq_ignore_ascii_case(name)
            });
            if !factors.is_sorted_by_key(|element| element.index) {
                let message = format!("the elements of '{name}' have to be declared in order");
                return self
                    .cx
                    .fail(function.span, Diag::SemanticOutOfOrder, message);
            }
        }
        Ok(())
    }

    /// Fails unless the patch constants of `function` hold every factor of the domain.
    pub fn check_tessellation_factors(&self, function: &Function) -> Result {
        use SystemValue::*;
        // DXC asks for them only of DXIL.
        if self.cx.rules.has_declared_signatures() {
            return Ok(());
        }
        let wanted = match self.attributes.domain {
            Domain::Quad => [(QuadEdgeFactor, 4), (QuadInsideFactor, 2)],
            Domain::Triangle => [(TriangleEdgeFactor, 3), (TriangleInsideFactor, 1)],
            _ => [(LineDensityFactor, 1), (LineDetailFactor, 1)],
        };
        for (value, count) in wanted {
            let elements = self.signature.elements();
            if elements.filter(|it| it.system_value == value).count() != count {
                let message = "the patch constants lack some of the domain's tessellation factors";
                return self
                    .cx
                    .fail(function.span, Diag::MissingInputSemantic, message);
            }
        }
        Ok(())
    }
}
