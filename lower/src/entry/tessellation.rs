//! Patches, and the patch constants of hull and domain shaders.
//!
//! The patch constant function becomes one fork phase, which runs once.

use hlslc_common::signature::{Domain, Element, InputPrimitive, Port, SystemValue};
use hlslc_common::{Diag, ShaderKind, Span};
use hlslc_hir::{Function, FunctionId, TypeId, VariableId};
use hlslc_vsir::PatchPhase;

use super::Phase;
use super::varyings::Wire;
use crate::{Lowerer, Result};

const MOST_CONTROL_POINTS: u32 = 32;

/// The types of a hull shader's control points, which both its functions have to agree on.
#[derive(Default)]
pub(super) struct ControlPoints {
    input: Option<(TypeId, u32, Phase)>,
    input_wires: Vec<Option<Wire>>,
    output: Option<TypeId>,
    output_wires: Vec<Option<Wire>>,
}

impl ControlPoints {
    pub(super) fn set_output(&mut self, ty: TypeId, wires: &[Option<Wire>]) {
        self.output = Some(ty);
        self.output_wires = wires.to_vec();
    }
}

impl Lowerer<'_> {
    pub(super) fn check_control_points(&mut self, count: u32, span: Span) -> Result {
        if count > MOST_CONTROL_POINTS {
            return self.fail_at(
                span,
                Diag::TooManyControlPoints,
                format!("a patch has at most {MOST_CONTROL_POINTS} control points"),
            );
        }
        Ok(())
    }

    pub(super) fn receive_input_patch(
        &mut self,
        id: VariableId,
        point: TypeId,
        length: u32,
        phase: Phase,
    ) -> Result {
        match (self.profile.kind, self.varyings.control_points.input) {
            (ShaderKind::Hull, Some((.., earlier))) if earlier == phase => {
                return self.fail(Diag::MisplacedPatch, "a function takes one InputPatch");
            }
            (ShaderKind::Hull, Some((ty, count, _))) if (ty, count) != (point, length) => {
                return self.fail(
                    Diag::PatchMismatch,
                    "both functions of a hull shader have to take the same InputPatch",
                );
            }
            (ShaderKind::Hull, _) => self.program.attributes.input_vertices = length,
            (ShaderKind::Geometry, _) if self.profile.major >= 5 => {
                self.set_primitive(InputPrimitive::Patch, length)?
            }
            _ => {
                return self.fail(
                    Diag::MisplacedPatch,
                    format!("{} does not take an InputPatch", self.profile),
                );
            }
        }
        self.check_control_points(length, self.b.span)?;
        self.varyings.control_points.input = Some((point, length, phase));
        let wires = self.declare_vertices(id, point)?;
        self.varyings.control_points.input_wires.clone_from(&wires);
        self.bind_vertices(id, wires)
    }

    pub(super) fn receive_output_patch(
        &mut self,
        id: VariableId,
        point: TypeId,
        length: u32,
        phase: Phase,
    ) -> Result {
        if self.profile.kind == ShaderKind::Domain {
            if self.program.attributes.input_vertices != 0 {
                return self.fail(Diag::MisplacedPatch, "a function takes one OutputPatch");
            }
            self.check_control_points(length, self.b.span)?;
            self.program.attributes.input_vertices = length;
            let wires = self.declare_vertices(id, point)?;
            return self.bind_vertices(id, wires);
        }
        if phase != Phase::PatchConstants {
            return self.fail(
                Diag::MisplacedPatch,
                "only a domain shader or a patch constant function takes an OutputPatch",
            );
        }
        if (Some(point), length)
            != (
                self.varyings.control_points.output,
                self.program.attributes.output_vertices,
            )
        {
            return self
                .fail(Diag::PatchMismatch, "the OutputPatch has to have the type and number of the control points that are made");
        }
        self.bind_vertices(id, self.varyings.control_points.output_wires.clone())
    }

    /// Lowers the patch constant function of the hull shader `main`, which has been lowered.
    pub(super) fn patch_phase(&mut self, main: &Function, id: FunctionId) -> Result {
        if main.result == TypeId::VOID {
            self.pass_control_points(main)?;
        }
        self.module[id].report_deferred(self.diagnostics)?;
        let function = self.root(id, Phase::PatchConstants, None)?;
        self.program.patch_phases.push(PatchPhase {
            function,
            joins: false,
            instances: 1,
        });
        self.program.attributes.input_vertices = self.program.attributes.input_vertices.max(1);
        self.check_tessellation_factors(self.module[id].span)
    }

    /// A hull shader that returns nothing hands on its input, unless it asks for no control points.
    fn pass_control_points(&mut self, main: &Function) -> Result {
        let wanted = self.program.attributes.output_vertices;
        let Some((point, count, _)) = self
            .varyings
            .control_points
            .input
            .filter(|input| wanted == 0 || wanted == input.1)
        else {
            let message = format!(
                "'{}' returns nothing, so it needs an InputPatch of the control points to pass on",
                main.name
            );
            return self.fail_at(main.span, Diag::InvalidPassThroughHull, message);
        };
        self.program.attributes.output_vertices = count;
        if wanted == 0 {
            return Ok(());
        }
        self.program.entry = None;
        let points = &mut self.varyings.control_points;
        points.output = Some(point);
        points.output_wires = std::mem::take(&mut points.input_wires);
        let inputs = self
            .program
            .elements
            .iter()
            .filter(|(_, input)| input.port == Port::Input && input.register.is_some());
        let outputs: Vec<_> = inputs
            .map(|(_, input)| Element {
                port: Port::Output,
                ..input.clone()
            })
            .collect();
        outputs
            .into_iter()
            .for_each(|output| _ = self.program.elements.alloc(output));
        Ok(())
    }

    /// The patch constants have to hold every factor of the domain, and a hull shader gives them in order.
    pub(super) fn check_tessellation_factors(&mut self, span: Span) -> Result {
        use SystemValue::*;
        let wanted = match self.program.attributes.domain {
            Domain::Quad => [(QuadEdgeFactor, 4), (QuadInsideFactor, 2)],
            Domain::Triangle => [(TriangleEdgeFactor, 3), (TriangleInsideFactor, 1)],
            _ => [(LineDensityFactor, 1), (LineDetailFactor, 1)],
        };
        let given = |value| {
            self.program
                .elements
                .iter()
                .filter(|(_, element)| element.system_value == value)
                .count()
        };
        if wanted
            .into_iter()
            .any(|(value, count)| given(value) != count)
        {
            return self.fail_at(
                span,
                Diag::MissingInputSemantic,
                "the patch constants lack some of the domain's tessellation factors",
            );
        }
        let elements = || {
            self.program
                .elements
                .iter()
                .map(|(_, element)| element)
                .filter(|it| it.port == Port::PatchConstant)
        };
        for name in ["SV_TessFactor", "SV_InsideTessFactor"] {
            let indices = elements()
                .filter(|it| it.semantic.eq_ignore_ascii_case(name))
                .map(|it| it.index);
            if self.profile.kind == ShaderKind::Hull && !indices.is_sorted() {
                return self.fail_at(
                    span,
                    Diag::SemanticOutOfOrder,
                    format!("the elements of '{name}' have to be declared in order"),
                );
            }
        }
        Ok(())
    }
}
