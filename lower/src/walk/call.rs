//! Calls of the source's own functions.
//!
//! A callee whose only `return` is its last statement is inlined as it is lowered, which saves
//! making it and then copying it. Any other becomes a VSIR call, for the pass `inline`. That pass
//! also takes over when a shader grows, since copying code is cheaper than lowering it again.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Span};
use hlslc_hir::{Block, ExprId, FunctionId, StatementKind, Type, TypeId};
use hlslc_vsir::{self as vsir, Op, Value};

use super::Lowerer;
use super::arguments::Arguments;
use super::statement::has_return;
use crate::context::{DECLARATION_WORK, Host};
use crate::footprint::Call;
use crate::functions::{Fact, Specialisation};
use crate::{Lanes, Result};

/// How deep inlined calls may nest. Each may use as much stack as a whole function.
const DEEPEST_INLINING: usize = 8;

/// The work after which no more calls are inlined.
const MOST_WORK_WITH_INLINING: usize = 1 << 16;

/// How many instructions [`may_become_constant`] looks back.
const CONSTANT_SEARCH_DEPTH: u8 = 4;

/// The body of a function that returns only at its end.
#[derive(Clone, Copy)]
struct StraightBody {
    statements: Block,
    result: Option<ExprId>,
}

/// Whether inlining and unrolling may make a constant of `value`. In doubt, they may.
fn may_become_constant(function: &vsir::Function, value: Value, depth: u8) -> bool {
    match function.op(value) {
        Op::Input(_) | Op::Uniform { .. } | Op::Texture(_) | Op::Resource(_) => false,
        // One constant operand can decide these.
        Op::Alu(Alu::Select | Alu::And | Alu::Or) => true,
        Op::Alu(_) | Op::Dot if depth > 0 => {
            let mut args = function.args(value.inst()).iter();
            args.all(|&arg| may_become_constant(function, arg, depth - 1))
        }
        _ => true,
    }
}

impl Lowerer<'_> {
    #[inline(never)]
    pub(super) fn call(&mut self, mut call: Call<'_>, span: Span) -> Result<Lanes> {
        let object = call.this.map(|this| self.place(this)).transpose()?;
        if let Some(object) = &object {
            if self.cx.types.is_interface(object.ty) {
                return self.call_through_interface(call, object, span);
            }
            call.function = self.implementation(call.function, object.ty);
        }
        let function = &self.module[call.function];
        if function.body.is_none() && function.this.is_none() && self.cx.host == Host::Library {
            self.code.span = span;
            return self.call_other_library(call);
        }
        let mut arguments = self.pass_arguments(call)?;
        if let Some(object) = object {
            self.code.span = span;
            self.pass_object(call.function, object, &mut arguments)?;
        }
        self.invoke(call.function, arguments, span)
    }

    /// The method that runs when `method`, which may be an interface's, is called on a `ty`.
    fn implementation(&self, method: FunctionId, ty: TypeId) -> FunctionId {
        match self.module.ty(ty) {
            Type::Struct(class) if self.module[method].body.is_none() => {
                self.module.implementation(class, method).unwrap_or(method)
            }
            _ => method,
        }
    }

    /// Calls a function whose arguments have been evaluated, and stores its outputs.
    pub(super) fn invoke(
        &mut self,
        id: FunctionId,
        mut arguments: Arguments,
        span: Span,
    ) -> Result<Lanes> {
        let function = &self.module[id];
        self.code.span = span;
        if function.body.is_none() {
            let message = format!("'{}' is declared but never defined", function.name);
            return self.code.fail(Diag::UndefinedFunction, message);
        }
        let mut lanes = match self.body_to_inline(id) {
            Some(body) => {
                let count = self.cx.diagnostic_count();
                let inlined = self.inline(id, body, &arguments);
                inlined.inspect_err(|_| self.cx.note_call_since(count, span, id))?
            }
            None => self.emit_call(id, &mut arguments)?,
        };
        let result_lanes = self.cx.types.lane_count(function.result);
        self.store_outputs(arguments.outputs, &lanes[result_lanes..])?;
        lanes.truncate(result_lanes);
        self.code
            .apply_precise(function.result, function.modifiers, &mut lanes);
        Ok(lanes)
    }

    fn may_pass_constant(&self, arguments: &Arguments) -> bool {
        let function = self.code.function();
        let mut lanes = arguments.lanes.iter();
        lanes.any(|&value| may_become_constant(function, value, CONSTANT_SEARCH_DEPTH))
    }

    /// Emits a VSIR call. It gives the lanes of the result, then those of the output parameters.
    #[inline(never)]
    fn emit_call(&mut self, function: FunctionId, arguments: &mut Arguments) -> Result<Lanes> {
        let may_pass_constant = self.may_pass_constant(arguments);
        if self.cx.tracks_inputs() {
            self.note_passed_inputs(function, arguments);
        }
        self.memory.forget_contents();
        let code = &mut self.code;
        let facts = std::mem::take(&mut arguments.facts);
        let callee = self
            .functions
            .call(Specialisation { function, facts }, || {
                let mut results = Vec::new();
                code.push_lane_types(self.module[function].result, &mut results)?;
                for output in &arguments.outputs {
                    code.push_lane_types(output.parameter_ty, &mut results)?;
                }
                code.spend(DECLARATION_WORK)?;
                Ok(results)
            })?;
        callee.may_get_constants |= may_pass_constant;
        callee.first_call.get_or_insert(code.span);
        Ok(code.call(callee.id, &arguments.lanes, &callee.results)[..].into())
    }

    /// Tells a callee which of its arguments are copies of the shader's inputs.
    fn note_passed_inputs(&mut self, callee: FunctionId, arguments: &mut Arguments) {
        let footprint = self.footprints.of_function(callee);
        let may_evaluate = footprint.is_none_or(|footprint| footprint.evaluates_inputs());
        for (lane, &value) in arguments.lanes.iter().enumerate() {
            // Asking about a variable forbids changing it later, so that is only done for a callee
            // that needs the answer.
            let is_input = matches!(self.code.function().op(value), Op::Input(_));
            if (may_evaluate || is_input)
                && let Some(input) = self.storage().input_behind(value)
            {
                arguments.facts.push(Fact::Input { lane, input });
            }
        }
    }

    fn body_to_inline(&self, id: FunctionId) -> Option<StraightBody> {
        let open_calls = &self.frame.open_calls;
        if !self.cx.settings.inlines_calls
            || open_calls.len() >= DEEPEST_INLINING
            || self.cx.work_done() >= MOST_WORK_WITH_INLINING
            // The queue of callees reports recursion.
            || open_calls.contains(&id)
        {
            return None;
        }
        let function = &self.module[id];
        let mut statements = function.body?;
        let mut result = None;
        if let Some(last) = self.module[statements].last()
            && let StatementKind::Return(value) = last.kind
        {
            statements = statements.part(0, statements.len() as u32 - 1);
            result = value;
        }
        let lacks_result = result.is_none() && function.result != TypeId::VOID;
        if lacks_result || has_return(self.module, statements) {
            return None;
        }
        Some(StraightBody { statements, result })
    }

    /// Lowers the callee here, and gives the same lanes as [`Self::emit_call`].
    #[inline(never)]
    fn inline(
        &mut self,
        id: FunctionId,
        body: StraightBody,
        arguments: &Arguments,
    ) -> Result<Lanes> {
        let function = &self.module[id];
        let span = self.code.span;
        let mark = self.scopes.mark();
        let first_output = self.frame.output_parameters.len();
        let caller_may_get_constants = self.frame.may_get_constants;
        self.frame.may_get_constants |= self.may_pass_constant(arguments);
        self.frame.open_calls.push(id);
        if let Some(debug) = &mut self.debug {
            debug.begin_call(&self.code, id);
        }

        self.cx.report_deferred(function)?;
        self.bind_parameters(id, &arguments.facts, Some(&arguments.lanes))?;
        self.block(body.statements)?;
        let mut lanes = match body.result {
            Some(result) if self.code.is_reachable() => self.value(result)?,
            _ => self.code.undefined(function.result)?,
        };
        for position in first_output..self.frame.output_parameters.len() {
            let parameter = self.frame.output_parameters[position];
            let output = self.read_variable(parameter)?;
            if self.code.is_reachable() && output.iter().any(|&it| self.code.is_undefined(it)) {
                self.check_may_stay_unwritten(parameter)?;
            }
            lanes.extend_from_slice(&output);
        }

        if let Some(debug) = &mut self.debug {
            debug.end_call(&mut self.code);
        }
        self.frame.open_calls.pop();
        self.frame.may_get_constants = caller_may_get_constants;
        self.frame.output_parameters.truncate(first_output);
        self.scopes.unbind_since(mark);
        self.code.span = span;
        Ok(lanes)
    }
}
