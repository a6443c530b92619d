//! What only libraries have: the shaders of ray tracing, exported functions, and calls of functions
//! that another library defines. The parameters of all these are in records.

use hlslc_common::Diag;
use hlslc_common::library::RayStage;
use hlslc_hir::{Function, FunctionId, Modifiers, Storage, TypeId, Variable, VariableId};
use hlslc_vsir::{Hint, Invocation, Op, Program, RecordRole};

use super::Lowerer;
use crate::context::Context;
use crate::data_type::data_type;
use crate::footprint::Call;
use crate::place::Place;
use crate::uniforms::Uniforms;
use crate::varyings::{Attributes, Outputs, Varyings};
use crate::{Lanes, Result};

/// Lowers a shader of a ray tracing stage, or else an exported function.
pub(crate) fn lower_library_function<'a>(cx: &'a Context<'a>, id: FunctionId) -> Result<Program> {
    let function = &cx.module[id];
    cx.report_deferred(function)?;
    if function.this.is_some() {
        let message = format!("the method '{}' cannot be exported", function.name);
        return cx.fail(function.span, Diag::Unsupported, message);
    }
    let attributes = Attributes::read(cx, id)?;
    let uniforms = Uniforms::declare(cx, Vec::new())?;
    let mut lowerer = Lowerer::new(cx, uniforms, Varyings::new(cx, attributes.stage));
    let entry = lowerer.functions.declare();
    lowerer.begin_function(id);
    lowerer.initialise_globals()?;
    let places = match cx.rules.ray_stage {
        RayStage::None => {
            let records = &mut lowerer.varyings.records;
            let passed = records.of_function(function, RecordRole::Parameters)?;
            lowerer.frame.result_place = passed.result;
            passed.parameters
        }
        stage => lowerer.ray_parameters(function, stage)?,
    };
    for (&parameter, place) in function.parameters.iter().zip(places) {
        if cx.module[parameter].modifiers.contains(Modifiers::OUT) {
            lowerer.scopes.bind_alias(parameter, place);
        } else {
            lowerer.bind_to_value_at(parameter, place)?;
        }
    }
    lowerer.frame.pipeline_outputs = Some(Outputs::none(function));
    lowerer.body(id)?;
    lowerer.finish_function(entry, function.name.clone(), Vec::new());
    let mut program = lowerer.finish()?;
    program.entry = Some(entry);
    Ok(program)
}

impl Lowerer<'_> {
    /// Whether a variable has to keep its value from one call of an exported function to the next.
    pub(super) fn is_shared_static(&self, id: VariableId) -> bool {
        let variable = &self.module[id];
        if !self.cx.rules.shares_statics || variable.storage != Storage::Static {
            return false;
        }
        let is_changed_static = |&id: &VariableId| {
            self.module[id].storage == Storage::Static && self.module[id].written
        };
        // Its initialiser might give another value once one of those has changed.
        let depends_on_others = || {
            self.initialiser_to_run(variable).is_some()
                && self.module.globals.iter().any(is_changed_static)
        };
        if self.holds_objects(variable) {
            return variable.written && self.cx.rules.is_export();
        }
        self.may_change(id) || depends_on_others()
    }

    fn holds_objects(&self, variable: &Variable) -> bool {
        data_type(self.module, variable.ty).is_none()
    }

    /// Runs the initialiser of such a variable, unless an earlier call has.
    pub(super) fn initialise_once(&mut self, id: VariableId) -> Result {
        let variable = &self.module[id];
        let Some(initialiser) = variable
            .initialiser
            .filter(|_| !self.holds_objects(variable))
        else {
            return Ok(());
        };
        let roots = self.varyings.records.of_static(id)?;
        let is_set = Place::new(roots.is_set, TypeId::UINT);
        let state = self.storage().load(&is_set)?;
        let is_first = self.code.is_at(state[0], 0);
        self.code.begin_if(is_first, Hint::None);
        let one = self.code.int(1);
        self.storage().store(&is_set, &[one])?;
        let lanes = self.value(initialiser)?;
        self.storage()
            .store(&Place::new(roots.value, variable.ty), &lanes)?;
        self.code.end_if();
        Ok(())
    }

    /// Where the parameters of a shader of `stage` are.
    fn ray_parameters(&mut self, function: &Function, stage: RayStage) -> Result<Vec<Place>> {
        use RecordRole::{IncomingCallableData, IncomingHitAttributes, IncomingRayPayload};
        let (roles, wanted): (&[RecordRole], _) = match stage {
            RayStage::AnyHit | RayStage::ClosestHit => (
                &[IncomingRayPayload, IncomingHitAttributes],
                "an inout payload and then attributes as an input",
            ),
            RayStage::Miss => (&[IncomingRayPayload], "an inout payload"),
            RayStage::Callable => (&[IncomingCallableData], "one inout parameter"),
            _ => (&[], "no parameters"),
        };
        let module = self.module;
        let parameters = || function.parameters.iter().map(|&id| &module[id]).zip(roles);
        let has_directions = parameters().all(|(parameter, role)| {
            parameter.modifiers.contains(Modifiers::IN)
                && parameter.modifiers.contains(Modifiers::OUT) == role.is_writable()
        });
        if function.parameters.len() != roles.len()
            || !has_directions
            || function.result != TypeId::VOID
        {
            let stage: &str = stage.into();
            let message = format!(
                "the {stage} shader '{}' has to take {wanted}, and return nothing",
                function.name
            );
            return self.cx.fail(function.span, Diag::InvalidSignature, message);
        }
        let mut places = Vec::new();
        for (parameter, &role) in parameters() {
            let root = self.varyings.records.of_variable(parameter, role)?;
            places.push(Place::new(root, parameter.ty));
        }
        Ok(places)
    }

    /// Calls a function that has no body here.
    #[inline(never)]
    pub(super) fn call_other_library(&mut self, call: Call<'_>) -> Result<Lanes> {
        let module = self.module;
        let function = &module[call.function];
        let span = self.code.span;
        let passed = self
            .varyings
            .records
            .of_function(function, RecordRole::Arguments)?;
        // An argument may call the same function, so nothing is stored before all are known.
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        let parameters = function.parameters.iter().zip(&passed.parameters);
        for ((&parameter, slot), &argument) in parameters.zip(call.arguments) {
            let modifiers = module[parameter].modifiers;
            let place = self.place(argument)?;
            let ty = module[argument].ty;
            if modifiers.contains(Modifiers::IN) {
                let lanes = self.storage().load(&place)?;
                inputs.push((slot, self.code.convert(lanes, ty, slot.ty)?));
            }
            if modifiers.contains(Modifiers::OUT) {
                outputs.push((slot, place, ty));
            }
        }
        self.code.span = span;
        for (slot, lanes) in inputs {
            self.storage().store(slot, &lanes)?;
        }
        self.code
            .effect(Op::Invoke(Invocation::Function, passed.record), &[]);
        for (slot, place, ty) in outputs {
            let lanes = self.storage().load(slot)?;
            let lanes = self.code.convert(lanes, slot.ty, ty)?;
            self.storage().store(&place, &lanes)?;
        }
        match &passed.result {
            Some(result) => self.storage().load(result),
            None => Ok(Lanes::new()),
        }
    }
}
