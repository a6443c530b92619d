//! The outputs of a function that the pipeline calls: its result, its `out` parameters, and the
//! distances that the attribute `clipplanes` asks for.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{Attribute, ExprId, Function, Modifiers, Scalar, Semantic, TypeId, VariableId};
use hlslc_vsir::{ElementId, Op, Value};

use super::mesh::MESH_OUTPUTS;
use super::signature::Site;
use super::split::{self, Varying};
use super::{Phase, Varyings, Wires};
use crate::emit::Emitter;
use crate::types::{Holds, padded};
use crate::{Lanes, Result};

const MOST_CLIP_PLANES: usize = 6;

/// Where the values go when a function returns to the pipeline.
pub(crate) struct Outputs<'a> {
    function: &'a Function,
    /// For the lanes of the result, then for those of the output parameters.
    wires: Wires,
    /// The planes of `clipplanes`.
    pub planes: &'a [ExprId],
    /// For the distance from each of those.
    plane_wires: Wires,
}

impl<'a> Outputs<'a> {
    /// Those of a function that has no signature.
    pub fn none(function: &'a Function) -> Self {
        Self {
            function,
            wires: Wires::new(),
            planes: &[],
            plane_wires: Wires::new(),
        }
    }

    /// The lane of an output that each lane of the result goes to, then those of the parameters.
    pub fn lanes(&self) -> impl Iterator<Item = Option<(ElementId, u8)>> {
        let wires = self.wires.iter();
        wires.map(|wire| wire.map(|wire| (wire.element, wire.lane)))
    }
}

impl<'a> Varyings<'a> {
    /// Declares the outputs of `function`, and appends its output parameters to `parameters`.
    pub fn declare_outputs(
        &mut self,
        function: &'a Function,
        phase: Phase,
        parameters: &mut Vec<VariableId>,
    ) -> Result<Outputs<'a>> {
        let cx = self.cx;
        for &id in &function.parameters {
            if self.is_output_parameter(id, phase)? {
                parameters.push(id);
            }
        }
        let mut outputs = Outputs::none(function);
        if function.result != TypeId::VOID {
            self.declare_output(
                Varying::result_of(cx.module, function),
                phase,
                &mut outputs.wires,
            )?;
        }
        for &id in &*parameters {
            self.declare_output(
                Varying::of(cx.module, &cx.module[id]),
                phase,
                &mut outputs.wires,
            )?;
        }
        if cx.rules.has_clip_planes()
            && let Some(attribute) = function.attribute("clipplanes")
        {
            outputs.planes = &attribute.arguments;
            outputs.plane_wires = self.declare_clip_distances(attribute)?;
        }
        if self.makes_control_point(phase) && parameters.is_empty() {
            self.control_points.output = Some((function.result, outputs.wires.clone()));
        }
        Ok(outputs)
    }

    fn makes_control_point(&self, phase: Phase) -> bool {
        self.cx.rules.stage() == ShaderKind::Hull && phase == Phase::Main
    }

    /// Whether a parameter is an output. It is an error if it is one that cannot be.
    fn is_output_parameter(&self, id: VariableId, phase: Phase) -> Result<bool> {
        let cx = self.cx;
        let parameter = &cx.module[id];
        let holds = cx.types.holds(parameter.ty);
        if !parameter.modifiers.contains(Modifiers::OUT)
            || holds.contains(Holds::STREAMS)
            || parameter.modifiers.intersects(MESH_OUTPUTS)
        {
            return Ok(false);
        }
        if self.makes_control_point(phase) && !cx.rules.has_declared_signatures() {
            let message = "a hull shader gives its control point as its result";
            return cx.fail(parameter.span, Diag::InvalidObjectUse, message);
        }
        if holds == Holds::RESOURCES {
            let message = format!("the object '{}' cannot be an output", parameter.name);
            return cx.fail(parameter.span, Diag::OutputNotWritten, message);
        }
        Ok(true)
    }

    fn declare_output(&mut self, output: Varying<'_>, phase: Phase, wires: &mut Wires) -> Result {
        let cx = self.cx;
        let rules = cx.rules;
        let name = output.name;
        if rules.has_thread_groups() || rules.stage() == ShaderKind::Geometry {
            let others = if rules.stage() == ShaderKind::Mesh {
                "its mesh"
            } else {
                "streams"
            };
            let message = format!("'{name}' is an output, and {rules} has only UAVs and {others}");
            return cx.fail(output.span, Diag::MissingReturn, message);
        }
        if cx.types.holds(output.ty).contains(Holds::RESOURCES) {
            let message = format!("'{name}' holds an object, which no shader can output");
            return cx.fail(output.span, Diag::OutputNotWritten, message);
        }
        let port = match phase {
            Phase::Main => Port::Output,
            Phase::PatchConstants => Port::PatchConstant,
        };
        split::declare(&mut self.signature, output, Site::of(port), wires)
    }

    fn declare_clip_distances(&mut self, attribute: &Attribute) -> Result<Wires> {
        let cx = self.cx;
        let planes = &attribute.arguments;
        let span = attribute.span;
        let is_plane = |&plane: &ExprId| {
            let numeric = cx.module[plane].ty.numeric();
            numeric.is_some_and(|it| it.scalar == Scalar::Float && it.components() == 4)
                && cx.module.constant(plane).is_none()
        };
        if planes.len() > MOST_CLIP_PLANES || !planes.iter().all(is_plane) {
            let message = format!("'clipplanes' takes up to {MOST_CLIP_PLANES} float4 uniforms");
            return cx.fail(span, Diag::InvalidAttribute, message);
        }
        let is_distance =
            |it: &Element| it.port == Port::Output && it.system_value == SystemValue::ClipDistance;
        if !planes.is_empty() && self.signature.elements().any(is_distance) {
            let message = "a shader has 'clipplanes' or SV_ClipDistance outputs, not both";
            return cx.fail(span, Diag::ConflictingSemantics, message);
        }
        let mut wires = Wires::new();
        for (index, in_one_register) in planes.chunks(4).enumerate() {
            let text = format!("SV_ClipDistance{index}").into();
            let distances = Varying {
                name: &attribute.name,
                ty: TypeId::vector(Scalar::Float, in_one_register.len() as u8),
                semantic: Some(&Semantic { text, span }),
                modifiers: Modifiers::empty(),
                vulkan: cx.module.vulkan(None),
                span,
                is_parameter: false,
            };
            let site = Site::of(Port::Output);
            split::declare(&mut self.signature, distances, site, &mut wires)?;
        }
        Ok(wires)
    }

    /// Writes the result and the output parameters, whose values are `lanes`.
    pub fn write_outputs(
        &self,
        code: &mut Emitter<'_>,
        outputs: &Outputs<'_>,
        lanes: &mut [Value],
    ) {
        let Function {
            result, modifiers, ..
        } = *outputs.function;
        let count = self.cx.types.lane_count(result);
        code.apply_precise(result, modifiers, &mut lanes[..count]);
        self.write(code, &outputs.wires, lanes);
    }

    /// Those of the same `lanes` that are the position, from which clip distances are measured.
    pub fn position_among(
        &self,
        code: &Emitter<'_>,
        outputs: &Outputs<'_>,
        lanes: &[Value],
    ) -> Result<Lanes> {
        let mut position = Lanes::new();
        for (wire, &lane) in outputs.wires.iter().zip(lanes) {
            if let Some(wire) = wire
                && self.signature[wire.element].system_value == SystemValue::Position
            {
                position.push(lane);
            }
        }
        if position.len() != 4 {
            let message = "clip planes need an SV_Position output";
            return code.fail(Diag::InvalidAttribute, message);
        }
        Ok(position)
    }

    /// Writes the distance from each of [`Outputs::planes`].
    pub fn write_clip_distances(
        &self,
        code: &mut Emitter<'_>,
        outputs: &Outputs<'_>,
        distances: &[Value],
    ) {
        self.write(code, &outputs.plane_wires, distances);
    }

    /// Declares and writes the outputs of an effect's expression, four lanes to an element. There a
    /// double is a float, and true is 1.
    pub fn output_expression(&mut self, code: &mut Emitter<'_>, lanes: &[Value], scalar: Scalar) {
        let stored = match scalar {
            Scalar::Double => Scalar::Float,
            _ => scalar,
        };
        let lanes = code.convert_each(lanes, scalar, stored);
        for (index, lanes) in (0..).zip(lanes.chunks(4)) {
            let element = self
                .signature
                .add_unnamed_output(index, stored, lanes.len());
            let mut args: [Value; 4] = padded(lanes);
            for arg in &mut args[..lanes.len()] {
                let as_number = [*arg, code.int(1), code.int(0)];
                if scalar == Scalar::Bool {
                    *arg = code.alu(Alu::Select, &as_number);
                }
            }
            code.effect(Op::Output(element), &args);
        }
    }
}
