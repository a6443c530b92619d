//! Statements: each becomes the builder's structured control flow.

use hlslc_common::arithmetic::Alu;
use hlslc_hir::{Block, Case, ExprId, Hints, Module, StatementKind};
use hlslc_vsir::{self as vsir, Hint, Op};
use smallvec::SmallVec;

use super::frame::Latch;
use super::{Lanes, Lowerer, Result};

impl Lowerer<'_> {
    pub(super) fn block(&mut self, block: Block) -> Result {
        for statement in &self.module[block] {
            if !self.b.is_reachable() {
                break;
            }
            self.b.span = statement.span;
            match statement.kind {
                StatementKind::Expr(expr) => self.discard_value(expr)?,
                StatementKind::Declare(variable) => {
                    self.declare(variable, self.module[variable].initialiser)?
                }
                StatementKind::If {
                    hints,
                    condition,
                    accept,
                    reject,
                } => self.branch(hints, condition, accept, reject)?,
                StatementKind::Loop {
                    hints,
                    unroll_limit,
                    test_first,
                    condition,
                    step,
                    body,
                } => {
                    let hint = match hints {
                        _ if hints.contains(Hints::UNROLL) => Hint::Unroll(unroll_limit),
                        _ if hints.contains(Hints::LOOP) => Hint::Keep,
                        // This one gives way where Direct3D 9 cannot run the loop.
                        _ if hints.contains(Hints::FASTOPT) && !self.profile.is_d3d9() => {
                            Hint::Keep
                        }
                        _ => Hint::None,
                    };
                    self.repeat(hint, test_first, condition, step, body)?;
                }
                StatementKind::Switch {
                    hints,
                    selector,
                    cases,
                } => self.switch(hints, selector, &self.module[cases])?,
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
        self.frame.loops.push(Latch {
            step,
            test: at_end,
            conditional: test.is_some(),
        });
        self.block(body)?;
        self.latch()?;
        self.frame.loops.pop();
        self.b.span = span;
        self.b.end_loop();
        Ok(())
    }

    fn latch(&mut self) -> Result {
        let Some(&Latch { step, test, .. }) =
            self.frame.loops.last().filter(|_| self.b.is_reachable())
        else {
            return Ok(());
        };
        step.map_or(Ok(()), |step| self.discard_value(step))?;
        self.break_unless(test)
    }

    #[inline(never)]
    fn break_unless(&mut self, condition: Option<ExprId>) -> Result {
        let Some(condition) = condition else {
            return Ok(());
        };
        let holds = self.scalar(condition)?;
        for test in self.loop_tests(holds) {
            let fails = self.b.alu(Alu::Not, &[test]);
            self.b.begin_if(fails, Hint::None);
            self.b.break_out();
            self.b.end_if();
        }
        Ok(())
    }

    fn switch(&mut self, hints: Hints, selector: ExprId, cases: &[Case]) -> Result {
        let (span, selector) = (self.b.span, self.scalar(selector)?);
        let hint = match hints {
            _ if hints.contains(Hints::FLATTEN) => Hint::Flatten,
            _ if hints.contains(Hints::BRANCH) => Hint::IfChain,
            _ if hints.intersects(Hints::FORCECASE | Hints::CALL) => Hint::Keep,
            _ => Hint::None,
        };
        self.b.span = span;
        self.b.begin_switch(selector, hint);
        self.frame.open_branches += 1;
        for group in cases.split_inclusive(|case| !case.body.is_empty()) {
            let labels: SmallVec<[u32; 4]> = group.iter().filter_map(|case| case.label).collect();
            if labels.len() < group.len() {
                self.b.begin_default(&labels);
            } else {
                self.b.begin_case(&labels);
            }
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
            continues_from_switch(module, accept, in_switch)
                || continues_from_switch(module, reject, in_switch)
        }
        StatementKind::Switch { cases, .. } => module[cases]
            .iter()
            .any(|case| continues_from_switch(module, case.body, true)),
        _ => false,
    })
}

/// Whether a block has a `return` anywhere.
pub(super) fn returns(module: &Module, block: Block) -> bool {
    module[block].iter().any(|statement| match statement.kind {
        StatementKind::Return(_) => true,
        StatementKind::If { accept, reject, .. } => {
            returns(module, accept) || returns(module, reject)
        }
        StatementKind::Loop { body, .. } => returns(module, body),
        StatementKind::Switch { cases, .. } => {
            module[cases].iter().any(|case| returns(module, case.body))
        }
        _ => false,
    })
}
