//! Statements, which become the builder's structured control flow.
//!
//! VSIR has one kind of loop, which runs until a `break`. A test is an `if` that breaks. The step
//! of a `for` and the test of a `do` are lowered again at each `continue`.
//! Where they have wave operations they start the next iteration instead, since the invocations
//! that continue must first meet those that do not.

use hlslc_common::arithmetic::Alu;
use hlslc_hir::{Block, Case, Expr, ExprId, Hints, Module, Statement, StatementKind};
use hlslc_vsir::{self as vsir, Function, Hint, Op, Value};
use smallvec::{SmallVec, smallvec};

use super::Lowerer;
use crate::{Lanes, Result};

/// What ends each iteration of a loop.
#[derive(Clone, Copy)]
pub(super) struct Latch {
    step: Option<ExprId>,
    test: Option<ExprId>,
    /// Whether the loop has a condition, here or at its start.
    is_conditional: bool,
}

/// When a loop tests its condition.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TestPoint {
    Start,
    End,
    /// At the start of every iteration but the first. A `continue` inside a switch cannot run the
    /// test of a `do` itself, since the test's `break` would leave only the switch.
    NextStart,
    /// At the start of every iteration, and in all but the first the step comes before it.
    AfterLateStep,
}

struct Loop {
    hint: Hint,
    test_point: TestPoint,
    condition: Option<ExprId>,
    step: Option<ExprId>,
    body: Block,
}

impl<'a> Lowerer<'a> {
    pub(super) fn block(&mut self, block: Block) -> Result {
        self.statements(&self.module[block])
    }

    fn statements(&mut self, statements: &'a [Statement]) -> Result {
        let keeps_early_returns = self.cx.rules.keeps_early_returns(self.cx.settings.flags);
        for (position, statement) in statements.iter().enumerate() {
            if !self.code.is_reachable() {
                break;
            }
            self.code.span = statement.span;
            // Both of its paths return, so nothing is left of the block.
            if keeps_early_returns && self.early_return(statement, &statements[position + 1..])? {
                break;
            }
            match statement.kind {
                StatementKind::Expr(expr) => self.evaluate_for_effects(expr)?,
                StatementKind::Declare(id) => self.declare(id, self.module[id].initialiser)?,
                StatementKind::If {
                    hints,
                    condition,
                    accept,
                    reject,
                } => self.if_statement(if_hint(hints), condition, accept, reject)?,
                StatementKind::Loop {
                    hints,
                    unroll_limit,
                    test_first,
                    condition,
                    step,
                    body,
                } => {
                    let hint = if hints.contains(Hints::UNROLL) {
                        Hint::Unroll(
                            unroll_limit.filter(|_| self.cx.rules.unroll_count_ends_loop()),
                        )
                    } else {
                        self.hint_to_keep_loop(hints)
                    };
                    let latch = if test_first { step } else { condition };
                    let must_meet = self.has_waves(latch) && has_continue(self.module, body);
                    let test_point = if test_first && must_meet {
                        TestPoint::AfterLateStep
                    } else if test_first {
                        TestPoint::Start
                    } else if must_meet || continues_from_switch(self.module, body) {
                        TestPoint::NextStart
                    } else {
                        TestPoint::End
                    };
                    self.loop_statement(Loop {
                        hint,
                        test_point,
                        condition,
                        step,
                        body,
                    })?;
                }
                StatementKind::Switch {
                    hints,
                    selector,
                    cases,
                } => self.switch_statement(switch_hint(hints), selector, &self.module[cases])?,
                StatementKind::Break => self.code.break_out(),
                StatementKind::Continue => {
                    self.latch()?;
                    self.code.continue_loop();
                }
                StatementKind::Discard => {
                    let always = self.code.boolean(true);
                    self.code.effect(Op::Discard, &[always]);
                }
                StatementKind::Return(value) => self.return_statement(value)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn evaluate_for_effects(&mut self, expr: ExprId) -> Result {
        self.value(expr)?;
        Ok(())
    }

    #[inline(never)]
    fn return_statement(&mut self, value: Option<ExprId>) -> Result {
        let span = self.code.span;
        let result = match value {
            Some(value) => self.value(value)?,
            None => Lanes::new(),
        };
        self.code.span = span;
        self.frame.returns_in_loop |= self.frame.latches.iter().any(|it| it.is_conditional);
        self.leave(result)
    }

    fn if_statement(
        &mut self,
        hint: Hint,
        condition: ExprId,
        accept: Block,
        reject: Block,
    ) -> Result {
        let span = self.code.span;
        let condition = self.scalar(condition)?;
        self.code.span = span;
        self.code.begin_if(condition, hint);
        self.arm(&self.module[accept])?;
        self.code.begin_else();
        self.arm(&self.module[reject])?;
        self.code.span = span;
        self.code.end_if();
        Ok(())
    }

    /// `expr`, which is the one of `operands` that `condition` chooses. The other is not evaluated.
    #[inline(never)]
    pub(super) fn conditional(
        &mut self,
        condition: ExprId,
        operands: [ExprId; 2],
        expr: &Expr,
    ) -> Result<Lanes> {
        let condition = self.scalar(condition)?;
        if let Some(known) = self.code.function().constant(condition) {
            return self.value(operands[usize::from(known == 0)]);
        }
        let mut types = Vec::new();
        self.code.push_lane_types(expr.ty, &mut types)?;
        let slots: Vec<_> = types.into_iter().map(|ty| self.code.new_slot(ty)).collect();
        self.code.span = expr.span;
        self.code.begin_if(condition, Hint::None);
        for (index, operand) in operands.into_iter().enumerate() {
            if index > 0 {
                self.code.begin_else();
            }
            self.code.open_branches += 1;
            let lanes = self.value(operand)?;
            for (&slot, &lane) in slots.iter().zip(&lanes) {
                self.code.set(slot, lane);
            }
            self.code.open_branches -= 1;
            self.memory.leave_arm(self.code.open_branches);
        }
        self.code.span = expr.span;
        self.code.end_if();
        Ok(slots.into_iter().map(|slot| self.code.get(slot)).collect())
    }

    /// An arm of an `if`, or a case of a switch.
    pub(super) fn arm(&mut self, statements: &'a [Statement]) -> Result {
        self.code.open_branches += 1;
        self.statements(statements)?;
        self.code.open_branches -= 1;
        self.memory.leave_arm(self.code.open_branches);
        Ok(())
    }

    fn switch_statement(&mut self, hint: Hint, selector: ExprId, cases: &[Case]) -> Result {
        let span = self.code.span;
        let selector = self.scalar(selector)?;
        self.code.span = span;
        self.code.begin_switch(selector, hint);
        // Only an empty case falls through, so each group of labels has one body.
        for group in cases.split_inclusive(|case| !case.body.is_empty()) {
            let labels: SmallVec<[u32; 4]> = group.iter().filter_map(|case| case.label).collect();
            if labels.len() < group.len() {
                self.code.begin_default(&labels);
            } else {
                self.code.begin_case(&labels);
            }
            self.arm(&self.module[group[group.len() - 1].body])?;
        }
        self.code.span = span;
        self.code.end_switch();
        Ok(())
    }

    fn hint_to_keep_loop(&self, hints: Hints) -> Hint {
        if hints.contains(Hints::LOOP)
            || (hints.contains(Hints::FASTOPT) && self.cx.rules.fastopt_keeps_loops())
        {
            Hint::Keep
        } else {
            Hint::None
        }
    }

    fn loop_statement(&mut self, statement: Loop) -> Result {
        let span = self.code.span;
        let Loop {
            hint, condition, ..
        } = statement;
        let mut latch = Latch {
            step: statement.step,
            test: None,
            is_conditional: condition.is_some(),
        };
        self.zero_what_dead_code_carries(statement.body)?;
        self.memory.forget_contents();
        match statement.test_point {
            TestPoint::Start => {
                self.code.begin_loop(hint);
                self.break_unless(condition)?;
            }
            TestPoint::End => {
                self.code.begin_loop(hint);
                latch.test = condition;
            }
            TestPoint::NextStart => self.begin_loop_with_late_latch(hint, None, condition)?,
            TestPoint::AfterLateStep => {
                self.begin_loop_with_late_latch(hint, latch.step.take(), None)?;
                self.break_unless(condition)?;
            }
        }
        self.frame.latches.push(latch);
        self.code.open_loops += 1;
        self.block(statement.body)?;
        self.latch()?;
        self.code.open_loops -= 1;
        self.memory.forget_contents();
        self.frame.latches.pop();
        self.code.span = span;
        self.code.end_loop();
        Ok(())
    }

    fn has_waves(&mut self, expr: Option<ExprId>) -> bool {
        self.cx.rules.is_at_least((6, 0))
            && expr.is_some_and(|expr| self.footprints.of_value(expr).has_waves())
    }

    /// Opens a loop that runs `step` and tests `condition` at the start of every iteration but the
    /// first.
    fn begin_loop_with_late_latch(
        &mut self,
        hint: Hint,
        step: Option<ExprId>,
        condition: Option<ExprId>,
    ) -> Result {
        let has_run = self.code.new_slot(vsir::Type::Bool);
        let no = self.code.boolean(false);
        self.code.set(has_run, no);
        self.code.begin_loop(hint);
        let is_later_iteration = self.code.get(has_run);
        let yes = self.code.boolean(true);
        self.code.begin_if(is_later_iteration, Hint::None);
        if let Some(step) = step {
            self.evaluate_for_effects(step)?;
        }
        self.break_unless(condition)?;
        self.code.end_if();
        self.code.set(has_run, yes);
        Ok(())
    }

    /// Ends an iteration of the innermost loop, short of jumping back.
    fn latch(&mut self) -> Result {
        if self.code.is_reachable()
            && let Some(&latch) = self.frame.latches.last()
        {
            if let Some(step) = latch.step {
                self.evaluate_for_effects(step)?;
            }
            self.break_unless(latch.test)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn break_unless(&mut self, condition: Option<ExprId>) -> Result {
        let Some(condition) = condition else {
            return Ok(());
        };
        let condition = self.scalar(condition)?;
        for test in self.loop_tests(condition) {
            let fails = self.code.alu(Alu::Not, &[test]);
            self.code.begin_if(fails, Hint::None);
            self.code.break_out();
            self.code.end_if();
        }
        Ok(())
    }

    /// The tests that make up a loop's condition, in order. In `i < n && rest` the first part is a
    /// test of its own if a counted loop takes its place. Where the profile has other loops, FXC does
    /// that only if `rest` compares a counter with a constant.
    fn loop_tests(&self, condition: Value) -> SmallVec<[Value; 2]> {
        let function = self.code.function();
        if let Some(&[a, b]) = function.alu_args(condition, Alu::And)
            && self.cx.rules.has_counted_loops()
        {
            let may_follow =
                |rest| !self.cx.rules.has_dynamic_loops() || counts_to_constant(function, rest);
            if counts_up_to_uniform(function, a) && may_follow(b) {
                return smallvec![a, b];
            }
            if counts_up_to_uniform(function, b) && may_follow(a) {
                return smallvec![b, a];
            }
        }
        smallvec![condition]
    }
}

/// Whether `test` compares an integer that a loop carries with a constant.
fn counts_to_constant(function: &Function, test: Value) -> bool {
    let &[a, b] = function.args(test.inst()) else {
        return false;
    };
    let compares = |counter, limit| {
        function.op(counter) == Op::Param
            && function.ty(counter) == vsir::Type::Int
            && function.constant(limit).is_some()
    };
    matches!(function.op(test), Op::Alu(_)) && (compares(a, b) || compares(b, a))
}

/// Whether `test` is `i < n`, where a loop carries `i` and `n` is an integer uniform of Direct3D 9.
fn counts_up_to_uniform(function: &Function, test: Value) -> bool {
    let (Op::Alu(Alu::ILt | Alu::ULt), &[counter, limit]) =
        (function.op(test), function.args(test.inst()))
    else {
        return false;
    };
    function.op(counter) == Op::Param
        && matches!(function.op(limit), Op::Alu(Alu::FToI | Alu::FToU))
        && matches!(
            function.op(function.args(limit.inst())[0]),
            Op::Uniform { .. }
        )
}

fn if_hint(hints: Hints) -> Hint {
    if hints.contains(Hints::FLATTEN) {
        Hint::Flatten
    } else if hints.contains(Hints::BRANCH) {
        Hint::Keep
    } else {
        Hint::None
    }
}

fn switch_hint(hints: Hints) -> Hint {
    if hints.contains(Hints::FLATTEN) {
        Hint::Flatten
    } else if hints.contains(Hints::BRANCH) {
        Hint::IfChain
    } else if hints.intersects(Hints::FORCECASE | Hints::CALL) {
        Hint::Keep
    } else {
        Hint::None
    }
}

/// Whether a loop's body has a `continue` of its own inside a switch.
fn continues_from_switch(module: &Module, body: Block) -> bool {
    module[body].iter().any(|statement| match statement.kind {
        StatementKind::If { accept, reject, .. } => {
            continues_from_switch(module, accept) || continues_from_switch(module, reject)
        }
        StatementKind::Switch { cases, .. } => {
            module[cases].iter().any(|it| has_continue(module, it.body))
        }
        _ => false,
    })
}

/// Whether a block has a `continue` outside its own loops.
fn has_continue(module: &Module, block: Block) -> bool {
    module[block].iter().any(|statement| match statement.kind {
        StatementKind::Continue => true,
        StatementKind::If { accept, reject, .. } => {
            has_continue(module, accept) || has_continue(module, reject)
        }
        StatementKind::Switch { cases, .. } => {
            module[cases].iter().any(|it| has_continue(module, it.body))
        }
        _ => false,
    })
}

/// Whether a block has a `return` anywhere.
pub(super) fn has_return(module: &Module, block: Block) -> bool {
    module[block].iter().any(|statement| match statement.kind {
        StatementKind::Return(_) => true,
        StatementKind::If { accept, reject, .. } => {
            has_return(module, accept) || has_return(module, reject)
        }
        StatementKind::Loop { body, .. } => has_return(module, body),
        StatementKind::Switch { cases, .. } => {
            module[cases].iter().any(|it| has_return(module, it.body))
        }
        _ => false,
    })
}
