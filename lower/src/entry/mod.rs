//! The functions that the pipeline starts: their parameters become inputs, outputs and uniforms.

mod attributes;
mod expression;
mod geometry;
mod packing;
mod semantics;
mod signature;
mod system_values;
mod tessellation;
mod varyings;

use hlslc_common::signature::Port;
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{
    ExprId, Function, FunctionId, Modifiers, Module, Object, Type, TypeId, VariableId,
};
use hlslc_vsir::{self as vsir, Value};

use self::signature::{Site, Source};
pub(super) use self::varyings::{Exit, Varyings};
use super::lanes::Holds;
use super::place::{Place, Root};
use super::{Lanes, Lowerer, Result};

const PRIMITIVES: Modifiers = Modifiers::POINT
    .union(Modifiers::LINE)
    .union(Modifiers::TRIANGLE)
    .union(Modifiers::LINEADJ)
    .union(Modifiers::TRIANGLEADJ);

/// Of several overloads, the pipeline calls the last that has a body and is not static.
pub(super) fn last_definition(module: &Module, name: &str) -> Option<FunctionId> {
    module
        .functions_named(name)
        .filter(|&id| {
            module[id].body.is_some() && !module[id].modifiers.contains(Modifiers::STATIC)
        })
        .last()
}

/// Which of a shader's functions is being lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Main,
    PatchConstants,
}

impl Lowerer<'_> {
    /// Lowers the shader whose entry point is `id`. In an effect, `arguments` gives its uniform parameters.
    pub(super) fn entry_point(&mut self, id: FunctionId, arguments: Option<&[ExprId]>) -> Result {
        let function = &self.module[id];
        self.b.span = function.span;
        function.report_deferred(self.diagnostics)?;
        let patch_function = self.read_attributes(function)?;
        if patch_function == Some(id) {
            return self.fail(
                Diag::InvalidObjectUse,
                format!(
                    "'{}' cannot be its own patch constant function",
                    function.name
                ),
            );
        }
        let mut patch_parameters = patch_function
            .iter()
            .flat_map(|&id| &self.module[id].parameters)
            .map(|&id| &self.module[id]);
        if let Some(uniform) = patch_parameters.find(|it| it.modifiers.contains(Modifiers::UNIFORM))
        {
            return self.fail_at(
                uniform.span,
                Diag::InvalidObjectUse,
                "a patch constant function cannot have a uniform parameter",
            );
        }

        let is_given = |&id: &VariableId| {
            arguments.is_some() && self.module[id].modifiers.contains(Modifiers::UNIFORM)
        };
        let own = function
            .parameters
            .iter()
            .copied()
            .filter(|id| !is_given(id));
        let mut parameters: Vec<_> = own
            .chain(
                patch_function
                    .iter()
                    .flat_map(|&id| &self.module[id].parameters)
                    .copied(),
            )
            .collect();
        parameters.retain(|&id| {
            self.is_uniform(id) || self.holds(self.module[id].ty).contains(Holds::RESOURCES)
        });
        self.is_in_effect = arguments.is_some();
        self.declare_uniforms(parameters)?;

        self.program.entry = Some(self.root(id, Phase::Main, arguments)?);
        match (self.profile.kind, patch_function) {
            (_, Some(patch_function)) => self.patch_phase(function, patch_function),
            (ShaderKind::Domain, _) => self.check_tessellation_factors(function.span),
            (ShaderKind::Geometry, _) => self.check_primitive(function),
            _ => Ok(()),
        }
    }

    /// Whether the application sets a parameter of the entry point.
    fn is_uniform(&mut self, id: VariableId) -> bool {
        let (parameter, holds) = (&self.module[id], self.holds(self.module[id].ty));
        parameter.modifiers.contains(Modifiers::UNIFORM)
            || (holds.contains(Holds::RESOURCES) && !holds.contains(Holds::NUMBERS))
            || matches!(
                self.module.ty(self.module.innermost(parameter.ty).0),
                Type::Interface(_)
            )
    }

    fn root(
        &mut self,
        id: FunctionId,
        phase: Phase,
        arguments: Option<&[ExprId]>,
    ) -> Result<vsir::FunctionId> {
        let function = &self.module[id];
        let target = self.program.functions.alloc(vsir::Function::default());
        self.initialise_globals()?;
        self.frame.has_known_arguments = arguments.is_some_and(|arguments| !arguments.is_empty());
        let mut arguments = arguments.unwrap_or_default().iter();
        for &id in &function.parameters {
            let parameter = &self.module[id];
            self.b.span = parameter.span;
            match parameter
                .modifiers
                .contains(Modifiers::UNIFORM)
                .then(|| arguments.next())
                .flatten()
            {
                Some(&argument) => self.declare(id, Some(argument))?,
                None if self.is_uniform(id) => {
                    self.bind_place(id, Place::new(Root::Uniform(id), parameter.ty))?
                }
                None => self.receive(id, phase)?,
            }
        }
        let mut exit = self.declare_outputs(function, phase)?;
        self.declare_clip_planes(function, &mut exit)?;
        if self.profile.kind == ShaderKind::Hull && phase == Phase::Main {
            self.varyings
                .control_points
                .set_output(function.result, &exit.wires);
        }
        self.frame.exit = Some(exit);
        self.body(id)?;
        self.program.functions[target] = self.finish_function(&function.name, Vec::new());
        Ok(target)
    }

    /// Declares the result, then the output parameters.
    fn declare_outputs(&mut self, function: &Function, phase: Phase) -> Result<Exit> {
        let port = if phase == Phase::Main {
            Port::Output
        } else {
            Port::PatchConstant
        };
        let mut exit = Exit::default();
        let result = Source {
            name: &function.name,
            ty: function.result,
            semantic: function.semantic.as_ref(),
            modifiers: function.modifiers,
            span: function.span,
        };
        for &id in &function.parameters {
            let parameter = &self.module[id];
            if parameter.modifiers.contains(Modifiers::OUT)
                && !self.holds(parameter.ty).contains(Holds::STREAMS)
            {
                if self.profile.kind == ShaderKind::Hull && phase == Phase::Main {
                    return self.fail_at(
                        parameter.span,
                        Diag::InvalidObjectUse,
                        "a hull shader gives its control point as its result",
                    );
                }
                if self.holds(parameter.ty) == Holds::RESOURCES {
                    return self.fail_at(
                        parameter.span,
                        Diag::OutputNotWritten,
                        format!("the object '{}' cannot be an output", parameter.name),
                    );
                }
                self.frame.outputs.push(id);
            }
        }
        let parameters: Vec<_> = self
            .frame
            .outputs
            .iter()
            .map(|&id| Source::of(&self.module[id]))
            .collect();
        for source in std::iter::once(result)
            .filter(|result| result.ty != TypeId::VOID)
            .chain(parameters)
        {
            if matches!(
                self.profile.kind,
                ShaderKind::Compute | ShaderKind::Geometry
            ) {
                let message = format!(
                    "'{}' is an output, and {} has only UAVs and streams",
                    source.name, self.profile
                );
                return self.fail_at(source.span, Diag::MissingReturn, message);
            }
            if self.holds(source.ty).contains(Holds::RESOURCES) {
                return self.fail_at(
                    source.span,
                    Diag::OutputNotWritten,
                    format!(
                        "'{}' holds an object, which no shader can output",
                        source.name
                    ),
                );
            }
            self.declare_varying(source, Site::of(port), &mut exit.wires)?;
        }
        exit.precise_result = function.modifiers.contains(Modifiers::PRECISE);
        exit.result = Some(function.result);
        Ok(exit)
    }

    /// Binds a parameter that is not uniform.
    fn receive(&mut self, id: VariableId, phase: Phase) -> Result {
        let (parameter, kind) = (&self.module[id], self.profile.kind);
        let has_primitive = parameter.modifiers.intersects(PRIMITIVES);
        if self.holds(parameter.ty).contains(Holds::STREAMS) {
            return self.receive_stream(id);
        }
        match self.module.ty(parameter.ty) {
            _ if has_primitive => self.receive_primitive(id),
            Type::Object(Object::InputPatch { element, length }) => {
                self.receive_input_patch(id, element, length, phase)
            }
            Type::Object(Object::OutputPatch { element, length }) => {
                self.receive_output_patch(id, element, length, phase)
            }
            _ if !parameter.modifiers.contains(Modifiers::IN) => {
                self.bind_lanes(id, parameter.ty, None)
            }
            _ => {
                let port = if kind == ShaderKind::Domain {
                    Port::PatchConstant
                } else {
                    Port::Input
                };
                let mut wires = Vec::new();
                self.declare_varying(
                    Source::of(parameter),
                    Site {
                        phase,
                        ..Site::of(port)
                    },
                    &mut wires,
                )?;
                let mut objects = Lanes::new();
                if self.homes[id.index()].objects.is_some() {
                    self.load_objects(&Place::new(Root::Uniform(id), parameter.ty), &mut objects)?;
                }
                let mut objects = objects.into_iter();
                let mut read = |wire: Option<_>| {
                    let object = if wire.is_none() { objects.next() } else { None };
                    object.unwrap_or_else(|| self.read_wire(wire, Value::NONE))
                };
                let lanes = wires.into_iter().map(&mut read).collect();
                self.bind_lanes(id, parameter.ty, Some(lanes))
            }
        }
    }
}
