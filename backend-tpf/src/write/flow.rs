//! Lays a function out as lines, choosing the shortest form for each `if`, loop and switch.

use hlslc_common::Span;
use hlslc_vsir::{Function, InstId, Step, Terminator, Value};

use crate::token::Opcode;

/// One machine instruction, or the gap where one was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Line {
    Inst(InstId),
    Plain(Opcode),
    /// An instruction that takes a condition, or a switch with its selector.
    Test(Opcode, Value, Span),
    Case(u32),
    Call(Span),
    Gone,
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
    if layout.lines.last() != Some(&Line::Plain(Opcode::Ret)) {
        layout.lines.push(Line::Plain(Opcode::Ret));
    }
    (layout.lines, deepest)
}

/// An open construct: the positions of its first line, and of the line that starts its latest arm.
#[derive(Clone, Copy)]
struct Open {
    head: usize,
    arm: usize,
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
                self.begin(Line::Test(
                    opcode,
                    function[block].terminator.args()[0],
                    function[block].span,
                ));
            }
            Step::Else => self.begin_arm(Line::Plain(Opcode::Else)),
            Step::EndIf => self.end_if(),
            Step::Loop(_) => self.begin(Line::Plain(Opcode::Loop)),
            Step::EndLoop => {
                // `endloop` continues by itself.
                self.lines
                    .pop_if(|line| *line == Line::Plain(Opcode::Continue));
                self.open.pop();
                self.lines.push(Line::Plain(Opcode::EndLoop));
            }
            Step::Case(block, position) => {
                let Terminator::Switch { cases, .. } = &function[block].terminator else {
                    return;
                };
                self.end_case();
                if cases[position].is_default {
                    self.begin_arm(Line::Plain(Opcode::Default));
                } else {
                    for &label in &cases[position].labels {
                        self.begin_arm(Line::Case(label));
                    }
                }
            }
            Step::EndSwitch => {
                self.end_case();
                self.open.pop();
                self.lines.push(Line::Plain(Opcode::EndSwitch));
            }
            Step::Call(block) => self.lines.push(Line::Call(function[block].span)),
            Step::Break(_) => self.lines.push(Line::Plain(Opcode::Break)),
            Step::Continue(_) => self.lines.push(Line::Plain(Opcode::Continue)),
            Step::Return(_) => self.lines.push(Line::Plain(Opcode::Ret)),
        }
    }

    fn begin(&mut self, line: Line) {
        self.open.push(Open {
            head: self.lines.len(),
            arm: self.lines.len(),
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
    /// format asks.
    fn end_case(&mut self) {
        let Some(&Open { head, arm }) = self.open.last() else {
            return;
        };
        if arm > head + 1
            && self.lines[arm..] == [Line::Plain(Opcode::Default), Line::Plain(Opcode::Break)]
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
            self.lines.push(Line::Plain(Opcode::Break));
        }
    }

    /// Closes an `if` in its shortest form. Lines that go become gaps, so positions stay right.
    fn end_if(&mut self) {
        let Some(Open { head, arm }) = self.open.pop() else {
            return;
        };
        let Line::Test(_, condition, span) = self.lines[head] else {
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
                Line::Test(jump, condition, span),
            ]);
        } else if let Some(jump) = lone_jump(otherwise) {
            // `if c; A; else; break; endif` becomes `breakc !c; A`.
            self.lines[head] = Line::Test(jump, condition.negated(), span);
            self.lines.truncate(arm);
        } else if otherwise.is_empty() || then.last().copied().and_then(conditional_jump).is_some()
        {
            // The first arm never runs into the second, so that can follow the `endif`.
            self.lines[arm] = Line::Plain(Opcode::EndIf);
        } else {
            if then.is_empty() {
                self.lines[head..=arm].copy_from_slice(&[
                    Line::Test(Opcode::If, condition.negated(), span),
                    Line::Gone,
                ]);
            }
            self.lines.push(Line::Plain(Opcode::EndIf));
        }
    }
}

/// The conditional form of `line`, if it is a jump.
fn conditional_jump(line: Line) -> Option<Opcode> {
    match line {
        Line::Plain(Opcode::Break) => Some(Opcode::Breakc),
        Line::Plain(Opcode::Continue) => Some(Opcode::Continuec),
        Line::Plain(Opcode::Ret) => Some(Opcode::Retc),
        _ => None,
    }
}
