//! Statements, and the state that lasts for one function.

use hlslc_common::arithmetic::Alu;
use hlslc_hir::{Block, Case, ExprId, FunctionId, Hints, Modifiers, Module, StatementKind, TypeId, VariableId};
use hlslc_vsir::{self as vsir, Builder, Hint, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::entry::Exit;
use super::lanes::Holds;
use super::place::Place;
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
    loops: Vec<Latch>,
    open_branches: u32,
    returns_in_loop: bool,
}

/// The end of a loop's iteration.
#[derive(Clone, Copy)]
struct Latch {
    step: Option<ExprId>,
    test: Option<ExprId>,
    /// Whether the loop has a condition at all.
    conditional: bool,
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
            return self.fail_at(function.span, 3510, format!("'{}' is declared but never defined", function.name));
        };
        self.frame.open_calls.push(id);
        self.block(body)?;
        self.frame.open_calls.pop();
        if !self.b.is_reachable() {
            return Ok(());
        }
        // FXC follows constants through calls and loops, and so sees that some such ends are never reached.
        let may_be_unreached =
            self.frame.returns_in_loop || (self.frame.has_known_arguments && returns(self.module, body));
        if function.result != TypeId::VOID && !may_be_unreached {
            return self.fail_at(function.span, 3507, format!("'{}' can end without returning a value", function.name));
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
            self.check_output(id, self.frame.given.get(lanes).is_none_or(|given| !given.contains(&false)))?;
        }
        Ok(())
    }

    /// Refuses an `out` parameter with a component that no path writes. Like FXC, it lets arrays pass.
    pub(super) fn check_output(&mut self, id: VariableId, is_written: bool) -> Result {
        let parameter = &self.module[id];
        if is_written || parameter.modifiers.contains(Modifiers::IN) || self.holds(parameter.ty).contains(Holds::ARRAYS)
        {
            return Ok(());
        }
        self.fail_at(parameter.span, 3508, format!("the output '{}' is not completely written", parameter.name))
    }

    /// Ends the current function and makes ready for the next.
    pub(super) fn finish_function(&mut self, name: &hlslc_common::Name, results: Vec<vsir::Type>) -> vsir::Function {
        self.unbind_locals(0);
        let frame = &mut self.frame;
        (frame.exit, frame.has_known_arguments, frame.returns_in_loop) = (None, false, false);
        frame.outputs.clear();
        frame.aliases.clear();
        frame.pool.clear();
        frame.given.clear();
        frame.boolean_words.clear();
        let capacity = if self.calls.is_done() { 0 } else { 64 };
        let mut next = Builder::new(name.clone(), capacity);
        (next.relaxed, next.allowance) = (self.b.relaxed, self.b.allowance);
        let mut function = std::mem::replace(&mut self.b, next).finish(results);
        function.name = name.clone();
        function
    }

    pub(super) fn block(&mut self, block: Block) -> Result {
        for statement in &self.module[block] {
            if !self.b.is_reachable() {
                break;
            }
            self.b.span = statement.span;
            match statement.kind {
                StatementKind::Expr(expr) => self.discard_value(expr)?,
                StatementKind::Declare(variable) => self.declare(variable, self.module[variable].initialiser)?,
                StatementKind::If { hints, condition, accept, reject } => {
                    self.branch(hints, condition, accept, reject)?
                }
                StatementKind::Loop { hints, unroll_limit, test_first, condition, step, body } => {
                    let hint = match hints {
                        _ if hints.contains(Hints::UNROLL) => Hint::Unroll(unroll_limit),
                        _ if hints.intersects(Hints::LOOP | Hints::FASTOPT) => Hint::Keep,
                        _ => Hint::None,
                    };
                    self.repeat(hint, test_first, condition, step, body)?;
                }
                StatementKind::Switch { hints, selector, cases } => {
                    self.switch(hints, selector, &self.module[cases])?
                }
                StatementKind::Break => self.b.break_out(),
                StatementKind::Continue => {
                    self.latch()?;
                    self.b.continue_loop();
                }
                StatementKind::Discard => {
                    let always = self.b.boolean(true);
                    self.b.effect(Op::Discard, &[always]);
                }
                StatementKind::Return(value) => self.return_statement(value)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn discard_value(&mut self, expr: ExprId) -> Result {
        self.value(expr).map(drop)
    }

    #[inline(never)]
    fn return_statement(&mut self, value: Option<ExprId>) -> Result {
        let span = self.b.span;
        let result = value.map_or(Ok(Lanes::new()), |value| self.value(value))?;
        self.b.span = span;
        self.frame.returns_in_loop |= self.frame.loops.iter().any(|latch| latch.conditional);
        self.leave(result)
    }

    /// Returns `lanes`, and the output parameters.
    fn leave(&mut self, mut lanes: Lanes) -> Result {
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

    fn branch(&mut self, hints: Hints, condition: ExprId, accept: Block, reject: Block) -> Result {
        let (span, condition) = (self.b.span, self.scalar(condition)?);
        let hint = match hints {
            _ if hints.contains(Hints::FLATTEN) => Hint::Flatten,
            _ if hints.contains(Hints::BRANCH) => Hint::Keep,
            _ => Hint::None,
        };
        self.b.span = span;
        self.b.begin_if(condition, hint);
        self.frame.open_branches += 1;
        self.block(accept)?;
        self.b.begin_else();
        self.block(reject)?;
        self.frame.open_branches -= 1;
        self.b.span = span;
        self.b.end_if();
        Ok(())
    }

    fn repeat(
        &mut self,
        hint: Hint,
        test_first: bool,
        test: Option<ExprId>,
        step: Option<ExprId>,
        body: Block,
    ) -> Result {
        let span = self.b.span;
        // Inside a switch, `continue` cannot run the test of a `do`, whose break would leave only the switch.
        let defers_test = !test_first && continues_from_switch(self.module, body, false);
        let repeated = defers_test.then(|| {
            let (slot, no) = (self.b.new_slot(vsir::Type::Bool), self.b.boolean(false));
            self.b.set(slot, no);
            slot
        });
        self.b.begin_loop(hint);
        if let Some(slot) = repeated {
            let (again, yes) = (self.b.get(slot), self.b.boolean(true));
            self.b.begin_if(again, Hint::None);
            self.break_unless(test)?;
            self.b.end_if();
            self.b.set(slot, yes);
        } else if test_first {
            self.break_unless(test)?;
        }
        let at_end = test.filter(|_| !test_first && !defers_test);
        self.frame.loops.push(Latch { step, test: at_end, conditional: test.is_some() });
        self.block(body)?;
        self.latch()?;
        self.frame.loops.pop();
        self.b.span = span;
        self.b.end_loop();
        Ok(())
    }

    fn latch(&mut self) -> Result {
        let Some(&Latch { step, test, .. }) = self.frame.loops.last().filter(|_| self.b.is_reachable()) else {
            return Ok(());
        };
        step.map_or(Ok(()), |step| self.discard_value(step))?;
        self.break_unless(test)
    }

    #[inline(never)]
    fn break_unless(&mut self, condition: Option<ExprId>) -> Result {
        let Some(condition) = condition else { return Ok(()) };
        let holds = self.scalar(condition)?;
        let fails = self.b.alu(Alu::Not, &[holds]);
        self.b.begin_if(fails, Hint::None);
        self.b.break_out();
        self.b.end_if();
        Ok(())
    }

    fn switch(&mut self, hints: Hints, selector: ExprId, cases: &[Case]) -> Result {
        let (span, selector) = (self.b.span, self.scalar(selector)?);
        let hint = match hints {
            _ if hints.contains(Hints::FLATTEN) => Hint::Flatten,
            _ if hints.contains(Hints::BRANCH) => Hint::Chain,
            _ if hints.intersects(Hints::FORCECASE | Hints::CALL) => Hint::Keep,
            _ => Hint::None,
        };
        self.b.span = span;
        self.b.begin_switch(selector, hint);
        self.frame.open_branches += 1;
        for group in cases.split_inclusive(|case| !case.body.is_empty()) {
            let labels: SmallVec<[u32; 4]> = group.iter().filter_map(|case| case.label).collect();
            self.b.begin_case(&labels, labels.len() < group.len());
            self.block(group[group.len() - 1].body)?;
        }
        self.frame.open_branches -= 1;
        self.b.span = span;
        self.b.end_switch();
        Ok(())
    }
}

/// Whether a loop's body has a `continue` of its own inside a switch.
fn continues_from_switch(module: &Module, block: Block, in_switch: bool) -> bool {
    module[block].iter().any(|statement| match statement.kind {
        StatementKind::Continue => in_switch,
        StatementKind::If { accept, reject, .. } => {
            continues_from_switch(module, accept, in_switch) || continues_from_switch(module, reject, in_switch)
        }
        StatementKind::Switch { cases, .. } => {
            module[cases].iter().any(|case| continues_from_switch(module, case.body, true))
        }
        _ => false,
    })
}

/// Whether a block has a `return` anywhere.
pub(super) fn returns(module: &Module, block: Block) -> bool {
    module[block].iter().any(|statement| match statement.kind {
        StatementKind::Return(_) => true,
        StatementKind::If { accept, reject, .. } => returns(module, accept) || returns(module, reject),
        StatementKind::Loop { body, .. } => returns(module, body),
        StatementKind::Switch { cases, .. } => module[cases].iter().any(|case| returns(module, case.body)),
        _ => false,
    })
}
