//! The body of a function: its parameters, its returns and its end.
//!
//! A function returns the lanes of its result, followed by those of its output parameters. One that
//! the pipeline calls writes them to the shader's outputs instead.

use std::ops::Range;

use hlslc_common::{Diag, Name};
use hlslc_hir::{FunctionId, Modifiers, Type, TypeId, Variable, VariableId};
use hlslc_vsir::{self as vsir, Value};
use smallvec::SmallVec;

use super::Lowerer;
use super::scopes::Mark;
use super::statement::{Latch, has_return};
use crate::functions::{Callee, Fact, Specialisation};
use crate::place::Place;
use crate::types::Holds;
use crate::varyings::Outputs;
use crate::{Lanes, Result};

/// The instructions that a callee is given room for.
const CALLEE_CAPACITY: usize = 64;

/// What the walk knows of the function that it is in.
#[derive(Default)]
pub(super) struct Frame<'a> {
    /// The function itself, then the calls that are being inlined.
    pub open_calls: SmallVec<[FunctionId; 8]>,
    /// Those of the function, then those of the calls that are being inlined.
    pub output_parameters: Vec<VariableId>,
    /// By lane of the function's output parameters: whether it has a value at some return.
    is_written: Vec<bool>,
    /// Present if the pipeline calls the function.
    pub pipeline_outputs: Option<Outputs<'a>>,
    /// Where an exported function leaves its result.
    pub result_place: Option<Place>,
    /// Whether arguments may be constants, and so decide branches once the call is inlined.
    pub may_get_constants: bool,
    /// One for each open loop.
    pub latches: Vec<Latch>,
    /// Whether a `return` stands in a loop that has a condition.
    pub returns_in_loop: bool,
    /// How many static objects are being looked through, each to find the next.
    pub object_alias_depth: u32,
}

/// How a callee gets one of its parameters.
enum Passing {
    /// It is only an output.
    Uninitialised(TypeId),
    /// As these of the call's lanes.
    Copy(TypeId, Range<usize>),
}

impl Lowerer<'_> {
    /// Lowers every function that has been called, and those that they call.
    pub(super) fn lower_callees(&mut self) -> Result {
        while let Some((specialisation, callee)) = self.functions.start_callee() {
            let count = self.cx.diagnostic_count();
            self.lower_callee(&specialisation, callee)
                .inspect_err(|_| {
                    for (call, called) in self.functions.calls_to_present() {
                        self.cx.note_call_since(count, call, called);
                    }
                })?;
        }
        Ok(())
    }

    fn lower_callee(&mut self, specialisation: &Specialisation, callee: Callee) -> Result {
        let id = specialisation.function;
        let function = &self.module[id];
        self.frame.may_get_constants = callee.may_get_constants;
        self.begin_function(id);
        self.cx.report_deferred(function)?;
        self.bind_parameters(id, &specialisation.facts, None)?;
        self.body(id)?;
        self.check_output_parameters()?;
        self.finish_function(callee.id, function.name.clone(), callee.results);
        Ok(())
    }

    /// Starts to emit the function `id`.
    pub(super) fn begin_function(&mut self, id: FunctionId) {
        self.code.span = self.module[id].span;
        if let Some(debug) = &mut self.debug {
            debug.begin_function(id);
        }
    }

    /// Binds the parameters of the function `id` to the lanes that an inlined call has `passed`, or
    /// else to new parameters of the function that is being built.
    pub(super) fn bind_parameters(
        &mut self,
        id: FunctionId,
        facts: &[Fact],
        passed: Option<&[Value]>,
    ) -> Result {
        let function = &self.module[id];
        let mut types = Vec::new();
        let mut references = Vec::new();
        let mut copies = SmallVec::<[_; 8]>::new();
        let parameters = function.this.iter().chain(&function.parameters);
        for (position, &parameter) in parameters.enumerate() {
            let variable = &self.module[parameter];
            let first_lane = types.len();
            let ty = match facts.iter().find(|fact| fact.is_about(position)) {
                Some(Fact::Reference { place, .. }) => {
                    let mut place = Place::clone(place);
                    place.for_each_operand(|_, ty| types.push(ty));
                    references.push((parameter, place, first_lane));
                    continue;
                }
                Some(&Fact::Type { ty, .. }) => ty,
                _ => variable.ty,
            };
            let is_this = function.this == Some(parameter);
            if (is_this && variable.written)
                || (!is_this && variable.modifiers.contains(Modifiers::OUT))
            {
                self.frame.output_parameters.push(parameter);
            }
            if is_this || self.is_copied_in(variable) {
                self.code.push_lane_types(ty, &mut types)?;
                copies.push((parameter, Passing::Copy(ty, first_lane..types.len())));
            } else {
                copies.push((parameter, Passing::Uninitialised(ty)));
            }
        }

        let lanes = self.receive_lanes(&types, facts, passed);
        for (parameter, mut place, mut next_lane) in references {
            place.for_each_operand(|operand, _| {
                *operand = lanes[next_lane];
                next_lane += 1;
            });
            self.scopes.bind_alias(parameter, place);
        }
        for (parameter, passing) in copies {
            match passing {
                Passing::Uninitialised(ty) => self.bind_to_lanes(parameter, ty, None)?,
                Passing::Copy(ty, own) => {
                    self.bind_to_lanes(parameter, ty, Some(lanes[own].into()))?;
                }
            }
        }
        Ok(())
    }

    /// Whether a parameter starts with the value of its argument.
    pub(super) fn is_copied_in(&self, parameter: &Variable) -> bool {
        parameter.modifiers.contains(Modifiers::IN) || self.cx.rules.outputs_keep_values()
    }

    /// The values of all that a call passes, which have these `types`.
    fn receive_lanes(
        &mut self,
        types: &[vsir::Type],
        facts: &[Fact],
        passed: Option<&[Value]>,
    ) -> Lanes {
        let mut lanes = match passed {
            Some(passed) => Lanes::from_slice(passed),
            None => types.iter().map(|&ty| self.code.parameter(ty)).collect(),
        };
        for fact in facts {
            if let Fact::Input { lane, input } = *fact {
                lanes[lane] = self.varyings.read_again(&mut self.code, input, types[lane]);
            }
        }
        lanes
    }

    /// Lowers the body of a function whose parameters are bound.
    pub(super) fn body(&mut self, id: FunctionId) -> Result {
        let function = &self.module[id];
        let name = &function.name;
        let Some(body) = function.body else {
            let message = format!("'{name}' is declared but never defined");
            return self
                .cx
                .fail(function.span, Diag::UndefinedFunction, message);
        };
        self.frame.open_calls.push(id);
        self.block(body)?;
        self.frame.open_calls.pop();
        if !self.code.is_reachable() {
            return Ok(());
        }
        // FXC follows constants through calls and loops, and so sees that some such ends are never
        // reached. In doubt, the function passes.
        let may_be_unreached = self.frame.returns_in_loop
            || self.cx.rules.allows_undefined_values()
            || (self.frame.may_get_constants && has_return(self.module, body));
        if function.result != TypeId::VOID && !may_be_unreached {
            let message = format!("'{name}' can end without returning a value");
            return self.cx.fail(function.span, Diag::MissingReturn, message);
        }
        let result = self.code.undefined(function.result)?;
        self.leave(result)
    }

    /// Returns from the function, whose result has these lanes.
    pub(super) fn leave(&mut self, mut lanes: Lanes) -> Result {
        let result_lanes = lanes.len();
        for position in 0..self.frame.output_parameters.len() {
            let parameter = self.frame.output_parameters[position];
            let value = self.read_variable(parameter)?;
            if self.frame.pipeline_outputs.is_some() {
                self.check_output_array(parameter, &value)?;
            }
            lanes.extend_from_slice(&value);
        }
        if let Some(outputs) = self.frame.pipeline_outputs.take() {
            self.write_pipeline_outputs(&outputs, &mut lanes)?;
            self.frame.pipeline_outputs = Some(outputs);
            self.code.return_values(&[]);
            return Ok(());
        }
        let parameter_lanes = &lanes[result_lanes..];
        self.frame.is_written.resize(parameter_lanes.len(), false);
        for (is_written, &lane) in self.frame.is_written.iter_mut().zip(parameter_lanes) {
            *is_written |= !self.code.is_undefined(lane);
        }
        self.code.return_values(&lanes);
        Ok(())
    }

    /// Refuses an entry point's output array whose `value` is undefined in some lane.
    fn check_output_array(&self, id: VariableId, value: &[Value]) -> Result {
        let cx = self.cx;
        let parameter = &self.module[id];
        if matches!(self.module.ty(parameter.ty), Type::Array { .. })
            && cx.rules.requires_whole_output_arrays(cx.settings.flags)
            && value.iter().any(|&lane| self.code.is_undefined(lane))
        {
            let message = format!("the array '{}' is not completely written", parameter.name);
            return cx.fail(parameter.span, Diag::Uninitialised, message);
        }
        Ok(())
    }

    fn write_pipeline_outputs(&mut self, outputs: &Outputs<'_>, lanes: &mut [Value]) -> Result {
        self.varyings.write_outputs(&mut self.code, outputs, lanes);
        if let Some(place) = self.frame.result_place.clone() {
            self.storage().store(&place, lanes)?;
        }
        if outputs.planes.is_empty() {
            return Ok(());
        }
        let position = self.varyings.position_among(&self.code, outputs, lanes)?;
        let mut distances = Lanes::new();
        for &plane in outputs.planes {
            let plane = self.value(plane)?;
            distances.push(self.code.dot(&position, &plane));
        }
        self.varyings
            .write_clip_distances(&mut self.code, outputs, &distances);
        Ok(())
    }

    /// Checks that each lane of a callee's output parameters is written on some path.
    fn check_output_parameters(&mut self) -> Result {
        let mut start = 0;
        for position in 0..self.frame.output_parameters.len() {
            let id = self.frame.output_parameters[position];
            let ty = self.variable(id)?.ty;
            let end = start + self.cx.types.lane_count(ty);
            // There are no entries if the function never returns.
            if let Some(is_written) = self.frame.is_written.get(start..end)
                && is_written.contains(&false)
            {
                self.check_may_stay_unwritten(id)?;
            }
            start = end;
        }
        Ok(())
    }

    /// Refuses an `out` parameter with a component that no path writes. Like FXC, it lets arrays
    /// pass.
    pub(super) fn check_may_stay_unwritten(&self, id: VariableId) -> Result {
        let parameter = &self.module[id];
        if self.is_copied_in(parameter) || self.cx.types.holds(parameter.ty).contains(Holds::ARRAYS)
        {
            return Ok(());
        }
        let message = format!("the output '{}' is not completely written", parameter.name);
        self.cx
            .fail(parameter.span, Diag::OutputNotWritten, message)
    }

    /// Makes what has been emitted the body of `target`, and gets ready for the next function.
    pub(super) fn finish_function(
        &mut self,
        target: vsir::FunctionId,
        name: Name,
        results: Vec<vsir::Type>,
    ) {
        self.scopes.unbind_since(Mark::default());
        self.frame = Frame::default();
        self.memory.forget_contents();
        let next_capacity = if self.functions.has_waiting_callee() {
            CALLEE_CAPACITY
        } else {
            0
        };
        let mut function = self.code.finish_function(name, results, next_capacity);
        function.source = self.debug.as_mut().and_then(|it| it.end_function());
        self.functions.define(target, function);
    }
}
