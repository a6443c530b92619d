//! A function as the flat list of nested statements that the register machines have.

use crate::{BlockId, Function, InstId, JumpKind, Terminator};

/// One line of a function. A block id is that of the block whose [`Terminator`] the line comes
/// from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Inst(InstId),
    If(BlockId),
    /// Always there, though nothing may stand between it and [`Step::EndIf`].
    Else,
    EndIf,
    Loop(BlockId),
    EndLoop,
    Switch(BlockId),
    /// The switch's block, and the position among its cases.
    Case(BlockId, usize),
    EndSwitch,
    Call(BlockId),
    Break(BlockId),
    /// Also at the very end of a loop's body, where a machine needs none.
    Continue(BlockId),
    Return(BlockId),
}

impl Function {
    /// The function's lines, in order.
    pub fn steps(&self) -> Vec<Step> {
        // By block: the line that comes before its instructions.
        let mut before = vec![None; self.blocks.len()];
        let mut steps = Vec::with_capacity(self.insts.len());
        for (id, block) in self.blocks.iter() {
            steps.extend(before[id.index()]);
            steps.extend(block.insts.iter().map(|&inst| Step::Inst(inst)));
            match &block.terminator {
                Terminator::If {
                    otherwise, merge, ..
                } => {
                    steps.push(Step::If(id));
                    before[otherwise.index()] = Some(Step::Else);
                    before[merge.index()] = Some(Step::EndIf);
                }
                Terminator::Loop { merge, .. } => {
                    steps.push(Step::Loop(id));
                    before[merge.index()] = Some(Step::EndLoop);
                }
                Terminator::Switch { cases, merge, .. } => {
                    steps.push(Step::Switch(id));
                    for (position, case) in cases.iter().enumerate() {
                        before[case.block.index()] = Some(Step::Case(id, position));
                    }
                    before[merge.index()] = Some(Step::EndSwitch);
                }
                Terminator::Call { .. } => steps.push(Step::Call(id)),
                Terminator::Jump { kind, .. } => match kind {
                    JumpKind::Break => steps.push(Step::Break(id)),
                    JumpKind::Continue => steps.push(Step::Continue(id)),
                    JumpKind::Merge => {}
                },
                Terminator::Return(_) => steps.push(Step::Return(id)),
                Terminator::Unreachable => {}
            }
        }
        steps
    }
}
