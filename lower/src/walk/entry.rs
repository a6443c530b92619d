//! The functions that the pipeline starts, whose parameters are inputs, outputs and uniforms.

use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{ExprId, FunctionId, Modifiers, Type, Variable, VariableId};
use hlslc_vsir::{self as vsir, PatchPhase, Program, Value};

use super::Lowerer;
use crate::context::{Context, Host};
use crate::place::{Place, Root};
use crate::types::{Holds, scalar_of};
use crate::uniforms::Uniforms;
use crate::varyings::{Attributes, ControlPointPhase, Phase, Received, Varyings, Wires};
use crate::{Lanes, Result};

/// Lowers the shader whose entry point is `id`. In an effect, `arguments` has the values of its
/// `uniform` parameters.
pub(crate) fn lower_shader<'a>(
    cx: &'a Context<'a>,
    id: FunctionId,
    arguments: &[ExprId],
) -> Result<Program> {
    let main = &cx.module[id];
    cx.report_deferred(main)?;
    let attributes = Attributes::read(cx, id)?;
    let parameters = uniform_parameters(cx, id, attributes.patch_function);
    let is_resource = |it: &&Variable| cx.types.holds(it.ty).contains(Holds::RESOURCES);
    if !cx.rules.has_resource_parameters()
        && let Some(resource) = parameters
            .iter()
            .map(|&id| &cx.module[id])
            .find(is_resource)
        && resource.semantic.is_none()
    {
        let name = &resource.name;
        let message = format!("at shader model 6 the resource '{name}' has to be a global");
        return cx.fail(resource.span, Diag::MissingInputSemantic, message);
    }
    let uniforms = Uniforms::declare(cx, parameters)?;
    let mut lowerer = Lowerer::new(cx, uniforms, Varyings::new(cx, attributes.stage));

    let mut entry = Some(lowerer.pipeline_function(id, Phase::Main, arguments)?);
    let mut patch_phases = Vec::new();
    if let Some(id) = attributes.patch_function {
        if lowerer.varyings.finish_control_points(main)? == ControlPointPhase::PassesThrough {
            entry = None;
        }
        patch_phases.push(lowerer.patch_phase(id)?);
    }
    match cx.rules.stage() {
        ShaderKind::Domain => lowerer.varyings.check_tessellation_factors(main)?,
        ShaderKind::Geometry => lowerer.varyings.check_primitive(main)?,
        ShaderKind::Mesh => lowerer.varyings.check_mesh(main)?,
        _ => {}
    }
    let mut program = lowerer.finish()?;
    program.entry = entry;
    program.patch_phases = patch_phases;
    if let Some(id) = attributes
        .patch_function
        .filter(|_| program.profile.at_least(6, 0))
    {
        program.attributes.symbol =
            crate::mangle::symbol(cx.module, &cx.module[id], &cx.module[id].name);
    }
    if let Some(text) = &cx.module.root_signature {
        program.attributes.root_signature = Some((text.clone(), main.span));
    }
    Ok(program)
}

/// Lowers the program that computes one expression of an effect.
pub(crate) fn lower_expression<'a>(cx: &'a Context<'a>, expression: ExprId) -> Result<Program> {
    let uniforms = Uniforms::declare(cx, Vec::new())?;
    let mut lowerer = Lowerer::new(cx, uniforms, Varyings::new(cx, Default::default()));
    let entry = lowerer.functions.declare();
    lowerer.initialise_globals()?;
    let lanes = lowerer.value(expression)?;
    let scalar = scalar_of(cx.module[expression].ty);
    lowerer
        .varyings
        .output_expression(&mut lowerer.code, &lanes, scalar);
    lowerer.finish_function(entry, "expression".into(), Vec::new());
    let mut program = lowerer.finish()?;
    program.entry = Some(entry);
    Ok(program)
}

/// Whether an effect gives a parameter its value when it compiles the shader.
fn is_given_by_effect(cx: &Context<'_>, parameter: &Variable) -> bool {
    cx.host == Host::Effect && parameter.modifiers.contains(Modifiers::UNIFORM)
}

/// Whether none of a parameter comes from the pipeline.
fn is_uniform(cx: &Context<'_>, parameter: &Variable) -> bool {
    let holds = cx.types.holds(parameter.ty);
    // To DXC the keyword means nothing here.
    (parameter.modifiers.contains(Modifiers::UNIFORM) && !cx.rules.has_declared_signatures())
        || (holds.contains(Holds::RESOURCES) && !holds.contains(Holds::NUMBERS))
        || matches!(cx.types.innermost(parameter.ty), Type::Interface(_))
}

/// The parameters that the application sets. That includes the objects in a varying struct.
fn uniform_parameters(
    cx: &Context<'_>,
    main: FunctionId,
    patch_function: Option<FunctionId>,
) -> Vec<VariableId> {
    let mut found = Vec::new();
    for function in std::iter::once(main).chain(patch_function) {
        for &id in &cx.module[function].parameters {
            let parameter = &cx.module[id];
            let has_objects = cx.types.holds(parameter.ty).contains(Holds::RESOURCES);
            if (has_objects || is_uniform(cx, parameter)) && !is_given_by_effect(cx, parameter) {
                found.push(id);
            }
        }
    }
    found
}

impl Lowerer<'_> {
    /// Lowers a hull shader's patch constant function, as one fork phase that runs once.
    fn patch_phase(&mut self, id: FunctionId) -> Result<PatchPhase> {
        self.cx.report_deferred(&self.module[id])?;
        let function = self.pipeline_function(id, Phase::PatchConstants, &[])?;
        self.varyings.finish_patch_constants(&self.module[id])?;
        Ok(PatchPhase {
            function,
            joins: false,
            instances: 1,
        })
    }

    fn pipeline_function(
        &mut self,
        id: FunctionId,
        phase: Phase,
        arguments: &[ExprId],
    ) -> Result<vsir::FunctionId> {
        let function = &self.module[id];
        let target = self.functions.declare();
        self.begin_function(id);
        self.initialise_globals()?;
        self.frame.may_get_constants = !arguments.is_empty();
        let mut arguments = arguments.iter();
        for &id in &function.parameters {
            let parameter = &self.module[id];
            self.code.span = parameter.span;
            if is_given_by_effect(self.cx, parameter)
                && let Some(&argument) = arguments.next()
            {
                self.declare(id, Some(argument))?;
            } else if is_uniform(self.cx, parameter) {
                self.bind_to_value_at(id, Place::new(Root::Uniform(id), parameter.ty))?;
            } else {
                self.bind_varying(id, phase)?;
            }
        }
        let parameters = &mut self.frame.output_parameters;
        let outputs = self.varyings.declare_outputs(function, phase, parameters)?;
        if let Some(debug) = &mut self.debug {
            debug.describe_result(&mut self.code, id, &outputs);
        }
        self.frame.pipeline_outputs = Some(outputs);
        self.body(id)?;
        self.finish_function(target, function.name.clone(), Vec::new());
        Ok(target)
    }

    fn bind_varying(&mut self, id: VariableId, phase: Phase) -> Result {
        let parameter = &self.module[id];
        match self.varyings.receive(parameter, phase)? {
            Received::Nothing => self.bind_to_lanes(id, parameter.ty, None),
            Received::Root(root) => self.bind_to_value_at(id, Place::new(root, parameter.ty)),
            Received::Wires(wires) => {
                let lanes = self.read_inputs(id, wires)?;
                self.bind_to_lanes(id, parameter.ty, Some(lanes))
            }
        }
    }

    /// The value of a varying parameter. Its numbers are inputs, and any objects are uniforms.
    fn read_inputs(&mut self, id: VariableId, wires: Wires) -> Result<Lanes> {
        let ty = self.module[id].ty;
        let mut objects = Lanes::new();
        if self.cx.types.holds(ty).contains(Holds::RESOURCES) {
            let uniform = Place::new(Root::Uniform(id), ty);
            self.storage().load_objects(&uniform, &mut objects)?;
        }
        let mut objects = objects.into_iter();
        let mut lanes = Lanes::new();
        for wire in wires {
            lanes.push(match wire {
                Some(wire) => self.varyings.read(&mut self.code, wire, Value::NONE),
                None => objects
                    .next()
                    .unwrap_or_else(|| self.code.undef(vsir::Type::Handle)),
            });
        }
        Ok(lanes)
    }
}
