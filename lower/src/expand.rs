//! Lowers a call in place, which saves making the callee and then copying it.
//!
//! That needs a callee whose only `return` is its last statement. The `inline` pass takes the rest, and takes over when
//! a shader grows, since copying code is cheaper than lowering it again.

use hlslc_hir::{Block, ExprId, FunctionId, StatementKind, TypeId};
use hlslc_vsir::Op;

use super::arguments::Arguments;
use super::statement::returns;
use super::{BUDGET, Lanes, Lowerer, Result};

/// How deep calls in place may nest. Each may use as much stack as a whole function.
const DEEPEST: usize = 8;

/// The work after which no more calls are lowered in place.
const MOST_WORK: usize = 1 << 16;

impl Lowerer<'_> {
    /// The statements and the result of a function that can be lowered in place.
    pub(super) fn expandable(&self, id: FunctionId) -> Option<(Block, Option<ExprId>)> {
        let (function, open) = (&self.module[id], &self.frame.open_calls);
        let has_room = open.len() < DEEPEST && BUDGET - self.budget < MOST_WORK;
        let body = function.body.filter(|_| has_room && !open.contains(&id))?;
        let (statements, result) = match self.module[body].last().map(|statement| statement.kind) {
            Some(StatementKind::Return(result)) => (body.part(0, body.len() as u32 - 1), result),
            _ => (body, None),
        };
        let is_whole = result.is_some() || function.result == TypeId::VOID;
        (is_whole && !returns(self.module, statements)).then_some((statements, result))
    }

    /// Gives the lanes of the result, then those of the outputs.
    #[inline(never)]
    pub(super) fn expand(
        &mut self,
        id: FunctionId,
        (statements, result): (Block, Option<ExprId>),
        arguments: &Arguments,
    ) -> Result<Lanes> {
        let (span, locals, outputs) = (
            self.b.span,
            self.frame.locals.len(),
            self.frame.outputs.len(),
        );
        let had_known_arguments = self.frame.has_known_arguments;
        self.frame.has_known_arguments |= self.may_be_known(&arguments.lanes);
        self.frame.open_calls.push(id);
        self.module[id].report_deferred(self.diagnostics)?;
        self.bind_parameters(id, &arguments.facts, Some(&arguments.lanes))?;
        self.block(statements)?;
        let mut lanes = match result {
            Some(result) if self.b.is_reachable() => self.value(result)?,
            _ => self.undefined(self.module[id].result)?,
        };
        for index in outputs..self.frame.outputs.len() {
            let (parameter, start) = (self.frame.outputs[index], lanes.len());
            self.read_variable(parameter, &mut lanes)?;
            let is_written = lanes[start..]
                .iter()
                .all(|&lane| self.b.function().op(lane) != Op::Undef);
            self.check_output(parameter, is_written || !self.b.is_reachable())?;
        }
        self.frame.outputs.truncate(outputs);
        self.frame.open_calls.pop();
        self.unbind_locals(locals);
        (self.b.span, self.frame.has_known_arguments) = (span, had_known_arguments);
        Ok(lanes)
    }
}
