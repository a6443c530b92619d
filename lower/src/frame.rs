//! The function that is being lowered: its state, its returns and its end.

use hlslc_common::{Diag, Name};
use hlslc_hir::{ExprId, FunctionId, Modifiers, TypeId, VariableId};
use hlslc_vsir::{self as vsir, Op, Value};
use rustc_hash::FxHashMap;

use super::entry::Exit;
use super::lanes::Holds;
use super::place::Place;
use super::statement::returns;
use super::{Lanes, Lowerer, Result};

/// The state of the function that is being lowered.
#[derive(Default)]
pub(super) struct Frame {
    /// The parameters whose values follow the result when it returns.
    pub outputs: Vec<VariableId>,
    /// Where those go if the pipeline calls the function.
    pub exit: Option<Exit>,
    pub locals: Vec<VariableId>,
    /// The function itself, then the calls that are being lowered in place.
    pub open_calls: Vec<FunctionId>,
    pub aliases: Vec<Place>,
    pub alias_depth: u32,
    /// Whether a caller's arguments may decide its branches.
    pub has_known_arguments: bool,
    /// The word that each boolean from a buffer was read from. A copy keeps the bits that the application used for true.
    pub boolean_words: FxHashMap<Value, Value>,
    /// By lane of the outputs: whether it has a value at some return.
    given: Vec<bool>,
    /// The lanes that places refer to.
    pool: Vec<Value>,
    /// What `continue` has to do before it jumps, for each open loop.
    pub loops: Vec<Latch>,
    pub open_branches: u32,
    pub returns_in_loop: bool,
}

/// The end of a loop's iteration.
#[derive(Clone, Copy)]
pub(super) struct Latch {
    pub step: Option<ExprId>,
    pub test: Option<ExprId>,
    /// Whether the loop has a condition at all.
    pub conditional: bool,
}

impl Frame {
    /// Adds lanes to the pool, and returns where they start.
    pub(super) fn keep(&mut self, lanes: &[Value]) -> u32 {
        self.pool.extend_from_slice(lanes);
        (self.pool.len() - lanes.len()) as u32
    }

    pub(super) fn kept(&self, start: u32) -> &[Value] {
        &self.pool[start as usize..]
    }

    /// Whether inlining may yet show that the current statement never runs.
    pub(super) fn may_be_dead(&self) -> bool {
        self.has_known_arguments && self.open_branches > 0
    }
}

impl Lowerer<'_> {
    /// Lowers the body of a function whose parameters are bound.
    pub(super) fn body(&mut self, id: FunctionId) -> Result {
        let function = &self.module[id];
        let Some(body) = function.body else {
            return self.fail_at(
                function.span,
                Diag::UndefinedFunction,
                format!("'{}' is declared but never defined", function.name),
            );
        };
        self.frame.open_calls.push(id);
        self.block(body)?;
        self.frame.open_calls.pop();
        if !self.b.is_reachable() {
            return Ok(());
        }
        // FXC follows constants through calls and loops, and so sees that some such ends are never reached.
        let may_be_unreached = self.frame.returns_in_loop
            || (self.frame.has_known_arguments && returns(self.module, body));
        if function.result != TypeId::VOID && !may_be_unreached {
            return self.fail_at(
                function.span,
                Diag::MissingReturn,
                format!("'{}' can end without returning a value", function.name),
            );
        }
        let result = self.undefined(function.result)?;
        self.leave(result)
    }

    /// Checks the output parameters of a function whose body has been lowered.
    pub(super) fn check_outputs(&mut self) -> Result {
        let mut start = 0;
        for index in 0..self.frame.outputs.len() {
            let id = self.frame.outputs[index];
            let ty = self.variable(id)?.ty;
            let lanes = start..start + self.lane_count(ty);
            start = lanes.end;
            self.check_output(
                id,
                self.frame
                    .given
                    .get(lanes)
                    .is_none_or(|given| !given.contains(&false)),
            )?;
        }
        Ok(())
    }

    /// Refuses an `out` parameter with a component that no path writes. Like FXC, it lets arrays pass.
    pub(super) fn check_output(&mut self, id: VariableId, is_written: bool) -> Result {
        let parameter = &self.module[id];
        if is_written
            || parameter.modifiers.contains(Modifiers::IN)
            || self.holds(parameter.ty).contains(Holds::ARRAYS)
        {
            return Ok(());
        }
        self.fail_at(
            parameter.span,
            Diag::OutputNotWritten,
            format!("the output '{}' is not completely written", parameter.name),
        )
    }

    /// Ends the current function and makes ready for the next.
    pub(super) fn finish_function(
        &mut self,
        name: &Name,
        results: Vec<vsir::Type>,
    ) -> vsir::Function {
        self.unbind_locals(0);
        let frame = &mut self.frame;
        (frame.exit, frame.has_known_arguments, frame.returns_in_loop) = (None, false, false);
        frame.outputs.clear();
        frame.aliases.clear();
        frame.pool.clear();
        frame.given.clear();
        frame.boolean_words.clear();
        let capacity = if self.calls.is_done() { 0 } else { 64 };
        let next = self.b.for_next_function(name.clone(), capacity);
        let mut function = std::mem::replace(&mut self.b, next).finish(results);
        function.name = name.clone();
        function
    }

    /// Returns `lanes`, and the output parameters.
    pub(super) fn leave(&mut self, mut lanes: Lanes) -> Result {
        let result = lanes.len();
        for index in 0..self.frame.outputs.len() {
            self.read_variable(self.frame.outputs[index], &mut lanes)?;
        }
        self.frame.given.resize(lanes.len() - result, false);
        for (given, &lane) in self.frame.given.iter_mut().zip(&lanes[result..]) {
            *given |= self.b.function().op(lane) != Op::Undef;
        }
        if let Some(exit) = self.frame.exit.take() {
            self.write_outputs(&exit, &mut lanes)?;
            self.frame.exit = Some(exit);
            lanes.clear();
        }
        self.b.return_values(&lanes);
        Ok(())
    }
}
