//! Lays a function out as lines, choosing the shortest form for each `if`, loop and switch.

use hlslc_vsir::debug::Point;
use hlslc_vsir::{BlockId, Function, InstId, Step, Terminator, Value};

use crate::token::Opcode;

/// One machine instruction, or the gap where one was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Line {
    Inst(InstId),
    Plain(Opcode, Site),
    /// An instruction that takes a condition, or a switch with its selector. It ends the block.
    Test(Opcode, Value, BlockId),
    Case(u32, Site),
    Call(BlockId),
    Gone,
}

impl Line {
    pub fn is(&self, opcode: Opcode) -> bool {
        matches!(*self, Self::Plain(own, _) if own == opcode)
    }
}

/// What debug data says of a line that is no instruction of VSIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Site {
    /// The block whose terminator the line is a part of.
    pub block: BlockId,
    /// Its state holds on every path that runs the line.
    pub point: Point,
}

impl Site {
    pub fn end_of(block: BlockId) -> Self {
        let point = Point::End(block);
        Self { block, point }
    }

    /// The start of `target`, in the construct that `block` opens.
    fn start_of(block: BlockId, target: BlockId) -> Self {
        let point = Point::Start(target);
        Self { block, point }
    }

    /// The end of the block before `next`, in the construct that `block` opens.
    fn just_before(block: BlockId, next: BlockId) -> Self {
        let point = Point::End(BlockId::new(next.index() - 1));
        Self { block, point }
    }
}

/// A function's lines, and how deeply they nest.
pub(super) fn lay_out(function: &Function) -> (Vec<Line>, usize) {
    let steps = function.steps();
    let mut layout = Layout {
        lines: Vec::with_capacity(steps.len() + 1),
        open: Vec::new(),
    };
    let mut deepest = 0;
    for step in steps {
        layout.add(function, step);
        deepest = deepest.max(layout.open.len());
    }
    if !layout.lines.last().is_some_and(|line| line.is(Opcode::Ret)) {
        let last = BlockId::new(function.blocks.len().saturating_sub(1));
        layout.push(Opcode::Ret, Site::end_of(last));
    }
    (layout.lines, deepest)
}

/// An open construct: the positions of its first line, and of the line that starts its latest arm.
#[derive(Clone, Copy)]
struct Open {
    head: usize,
    arm: usize,
    /// The block that opens it, and its merge block.
    block: BlockId,
    merge: BlockId,
}

struct Layout {
    lines: Vec<Line>,
    open: Vec<Open>,
}

impl Layout {
    fn add(&mut self, function: &Function, step: Step) {
        match step {
            Step::Inst(id) if function[id].op.is_machine_operand() => {}
            Step::Inst(id) => self.lines.push(Line::Inst(id)),
            Step::If(block) | Step::Switch(block) => {
                let opcode = if matches!(step, Step::If(_)) {
                    Opcode::If
                } else {
                    Opcode::Switch
                };
                let condition = function[block].terminator.args()[0];
                self.begin(function, block, Line::Test(opcode, condition, block));
            }
            Step::Else => {
                if let Some(&Open { block, .. }) = self.open.last()
                    && let Terminator::If { otherwise, .. } = function[block].terminator
                {
                    let site = Site::just_before(block, otherwise);
                    self.begin_arm(Line::Plain(Opcode::Else, site));
                }
            }
            Step::EndIf => self.end_if(function),
            Step::Loop(block) => {
                let header = function[block].terminator.receiver().unwrap_or(block);
                let site = Site::start_of(block, header);
                self.begin(function, block, Line::Plain(Opcode::Loop, site));
            }
            Step::EndLoop => {
                // `endloop` continues by itself.
                self.lines.pop_if(|line| line.is(Opcode::Continue));
                if let Some(Open { block, merge, .. }) = self.open.pop() {
                    self.push(Opcode::EndLoop, Site::just_before(block, merge));
                }
            }
            Step::Case(block, position) => {
                let Terminator::Switch { cases, .. } = &function[block].terminator else {
                    return;
                };
                let case = &cases[position];
                self.end_case(case.block);
                let site = Site::start_of(block, case.block);
                if case.is_default {
                    self.begin_arm(Line::Plain(Opcode::Default, site));
                } else {
                    for &label in &case.labels {
                        self.begin_arm(Line::Case(label, site));
                    }
                }
            }
            Step::EndSwitch => {
                if let Some(&Open { block, merge, .. }) = self.open.last() {
                    self.end_case(merge);
                    self.open.pop();
                    self.push(Opcode::EndSwitch, Site::start_of(block, merge));
                }
            }
            Step::Call(block) => self.lines.push(Line::Call(block)),
            Step::Break(block) => self.push(Opcode::Break, Site::end_of(block)),
            Step::Continue(block) => self.push(Opcode::Continue, Site::end_of(block)),
            Step::Return(block) => self.push(Opcode::Ret, Site::end_of(block)),
        }
    }

    fn push(&mut self, opcode: Opcode, site: Site) {
        self.lines.push(Line::Plain(opcode, site));
    }

    fn begin(&mut self, function: &Function, block: BlockId, line: Line) {
        self.open.push(Open {
            head: self.lines.len(),
            arm: self.lines.len(),
            block,
            merge: function[block].terminator.merge().unwrap_or(block),
        });
        self.lines.push(line);
    }

    fn begin_arm(&mut self, line: Line) {
        if let Some(open) = self.open.last_mut() {
            open.arm = self.lines.len();
        }
        self.lines.push(line);
    }

    /// Drops a default that does nothing, and closes a case whose end cannot be reached, as the
    /// format asks. The block `next` follows the case.
    fn end_case(&mut self, next: BlockId) {
        let Some(&Open {
            head, arm, block, ..
        }) = self.open.last()
        else {
            return;
        };
        if arm > head + 1
            && matches!(
                self.lines[arm..],
                [
                    Line::Plain(Opcode::Default, _),
                    Line::Plain(Opcode::Break, _)
                ]
            )
        {
            self.lines.truncate(arm);
        } else if arm != head
            && self
                .lines
                .last()
                .copied()
                .and_then(conditional_jump)
                .is_none()
        {
            self.push(Opcode::Break, Site::just_before(block, next));
        }
    }

    /// Closes an `if` in its shortest form. Lines that go become gaps, so positions stay right.
    fn end_if(&mut self, function: &Function) {
        let Some(Open {
            head,
            arm,
            block,
            merge,
        }) = self.open.pop()
        else {
            return;
        };
        let Terminator::If {
            condition,
            otherwise: second_arm,
            ..
        } = function[block].terminator
        else {
            return;
        };
        let then = &self.lines[head + 1..arm];
        let otherwise = &self.lines[arm + 1..];
        let lone_jump = |lines: &[Line]| {
            if let [line] = lines {
                conditional_jump(*line)
            } else {
                None
            }
        };
        // Of two lone jumps, a `continue` is best left plain: at the end of its loop it costs
        // nothing.
        let first_jump = lone_jump(then)
            .filter(|&jump| jump != Opcode::Continuec || lone_jump(otherwise).is_none());

        if then.is_empty() && otherwise.is_empty() {
            // It does nothing.
            self.lines.truncate(head);
        } else if let Some(jump) = first_jump {
            // `if c; break; else; B; endif` becomes `breakc c; B`.
            self.lines[head..=arm].copy_from_slice(&[
                Line::Gone,
                Line::Gone,
                Line::Test(jump, condition, block),
            ]);
        } else if let Some(jump) = lone_jump(otherwise) {
            // `if c; A; else; break; endif` becomes `breakc !c; A`.
            self.lines[head] = Line::Test(jump, condition.negated(), block);
            self.lines.truncate(arm);
        } else if otherwise.is_empty() || then.last().copied().and_then(conditional_jump).is_some()
        {
            // The first arm never runs into the second, so that can follow the `endif`.
            let next = if otherwise.is_empty() {
                merge
            } else {
                second_arm
            };
            let site = Site::start_of(block, next);
            self.lines[arm] = Line::Plain(Opcode::EndIf, site);
        } else {
            if then.is_empty() {
                self.lines[head..=arm].copy_from_slice(&[
                    Line::Test(Opcode::If, condition.negated(), block),
                    Line::Gone,
                ]);
            }
            self.push(Opcode::EndIf, Site::start_of(block, merge));
        }
    }
}

/// The conditional form of `line`, if it is a jump.
fn conditional_jump(line: Line) -> Option<Opcode> {
    match line {
        Line::Plain(Opcode::Break, _) => Some(Opcode::Breakc),
        Line::Plain(Opcode::Continue, _) => Some(Opcode::Continuec),
        Line::Plain(Opcode::Ret, _) => Some(Opcode::Retc),
        _ => None,
    }
}
