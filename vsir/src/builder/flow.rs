//! Structured control flow: opens and closes constructs, and turns changed slots into block parameters.

use hlslc_common::arithmetic::Alu;
use rustc_hash::FxHashMap;

use super::slots::{Changes, Mark};
use super::{Builder, Scope, Slot};
use crate::{
    Block, BlockId, Case, FunctionId, Hint, InstFlags, JumpKind, Op, Terminator, Type, Value,
    Values,
};

/// A jump whose target does not have its parameters yet.
struct Edge {
    from: BlockId,
    changes: Changes,
}

impl Edge {
    fn value_of(&self, slot: Slot) -> Option<Value> {
        self.changes
            .binary_search_by_key(&slot, |change| change.0)
            .ok()
            .map(|found| self.changes[found].1)
    }
}

pub(super) struct Loop {
    header: BlockId,
    scope: Scope,
    /// The slots that the header has parameters for, in order, each with its value on entry.
    carried: Vec<(Slot, Value)>,
    params: FxHashMap<Slot, Value>,
    continues: Vec<Edge>,
}

pub(super) enum Kind {
    If {
        in_else: bool,
    },
    /// An `if` with a constant condition. The block is where code goes on after the arm that does not run.
    Decided {
        resume: Option<BlockId>,
        skipping: bool,
        in_else: bool,
    },
    Loop(Box<Loop>),
    Switch {
        has_default: bool,
    },
    /// A construct in code that cannot run.
    Dead,
}

pub(super) struct Construct {
    pub(super) kind: Kind,
    /// The block whose end opens the construct.
    pub(super) head: BlockId,
    outer_scope: Scope,
    mark: Mark,
    exits: Vec<Edge>,
}

const UNKNOWN: BlockId = BlockId::new(0);

impl Builder {
    /// Opens an `if`, in its first arm.
    pub fn begin_if(&mut self, condition: Value, hint: Hint) {
        let condition = self.given(condition);
        if let (Some(bits), Some(block)) = (self.function.constant(condition), self.current) {
            let skipping = bits == 0;
            self.push(
                Kind::Decided {
                    resume: Some(block),
                    skipping,
                    in_else: false,
                },
                block,
            );
            self.current = self.current.filter(|_| !skipping);
            return;
        }
        let then = self.function.blocks.next_id();
        if self.open(
            Kind::If { in_else: false },
            Terminator::If {
                condition,
                then,
                otherwise: UNKNOWN,
                merge: UNKNOWN,
                hint,
            },
        ) {
            self.begin_arm();
        }
    }

    /// Goes on to the second arm of the innermost `if`.
    pub fn begin_else(&mut self) {
        let top = self.constructs.len() - 1;
        match &mut self.constructs[top].kind {
            Kind::If { in_else } => {
                *in_else = true;
                self.end_arm(JumpKind::Merge);
                let (block, head) = (self.begin_arm(), self.constructs[top].head);
                if let Terminator::If { otherwise, .. } = &mut self.function[head].terminator {
                    *otherwise = block;
                }
            }
            Kind::Decided {
                resume,
                skipping,
                in_else,
            } => {
                self.current = if *skipping {
                    *resume
                } else {
                    *resume = self.current;
                    None
                };
                (*skipping, *in_else) = (!*skipping, true);
            }
            _ => {}
        }
    }

    /// Closes the innermost `if`.
    pub fn end_if(&mut self) {
        if let Some(Kind::If { in_else: false } | Kind::Decided { in_else: false, .. }) =
            self.top_kind()
        {
            self.begin_else();
        }
        match self.top_kind() {
            Some(Kind::If { .. }) => {
                self.end_arm(JumpKind::Merge);
                self.close();
            }
            Some(&Kind::Decided {
                resume,
                skipping: true,
                ..
            }) => {
                self.current = resume;
                self.constructs.pop();
            }
            _ => drop(self.constructs.pop()),
        }
    }

    /// Closes an `if` that has no second arm, and replaces each of `values`, which are visible in the arm, by one that
    /// is visible afterwards. That one is undefined where the arm did not run.
    pub fn end_if_keeping(&mut self, values: &mut [Value]) {
        let last = self
            .current
            .filter(|_| matches!(self.top_kind(), Some(Kind::If { .. })));
        self.end_if();
        for value in values {
            if self.is_visible(*value) {
                continue;
            }
            let ty = self.function.ty(*value);
            let undefined = self.unread(ty);
            let (Some(last), Some(merge)) = (last, self.current) else {
                *value = undefined;
                continue;
            };
            self.add_arg(last, *value);
            self.add_arg(BlockId::new(merge.index() - 1), undefined);
            *value = self.add_param(merge, ty, self.scope);
        }
    }

    /// Opens a loop, which repeats until [`Self::break_out`].
    pub fn begin_loop(&mut self, hint: Hint) {
        self.forget_memory();
        let (header, scope) = (self.function.blocks.next_id(), self.open.len() as Scope);
        let state = Loop {
            header,
            scope,
            carried: Vec::new(),
            params: FxHashMap::default(),
            continues: Vec::new(),
        };
        if self.open(
            Kind::Loop(Box::new(state)),
            Terminator::Loop {
                header,
                args: Values::new(),
                merge: UNKNOWN,
                hint,
            },
        ) {
            self.slots.loops.push(self.constructs.len() - 1);
            self.begin_arm();
        }
    }

    /// Closes the innermost loop.
    pub fn end_loop(&mut self) {
        if let Some(Kind::Loop(_)) = self.top_kind() {
            self.end_arm(JumpKind::Continue);
            self.close();
        } else {
            self.constructs.pop();
        }
    }

    /// Opens a switch on an integer. Nothing runs until the first [`Self::begin_case`].
    pub fn begin_switch(&mut self, selector: Value, hint: Hint) {
        self.can_fold_more |= self.function.constant(selector).is_some();
        self.open(
            Kind::Switch { has_default: false },
            Terminator::Switch {
                selector,
                cases: Vec::new(),
                merge: UNKNOWN,
                hint,
            },
        );
    }

    /// Starts a case of the innermost switch. If the case before can reach this point, it breaks.
    pub fn begin_case(&mut self, labels: &[u32]) {
        self.add_case(labels, false);
    }

    /// Starts the default case, which may have labels too.
    pub fn begin_default(&mut self, labels: &[u32]) {
        self.add_case(labels, true);
    }

    fn add_case(&mut self, labels: &[u32], is_default: bool) {
        let Some(Construct {
            kind: Kind::Switch { has_default },
            head,
            ..
        }) = self.constructs.last_mut()
        else {
            return;
        };
        *has_default |= is_default;
        let head = *head;
        self.end_arm(JumpKind::Break);
        let block = self.begin_arm();
        if let Terminator::Switch { cases, .. } = &mut self.function[head].terminator {
            cases.push(Case {
                labels: labels.into(),
                is_default,
                block,
            });
        }
    }

    /// Closes the innermost switch.
    pub fn end_switch(&mut self) {
        if let Some(Kind::Switch { has_default: false }) = self.top_kind() {
            self.begin_default(&[]);
        }
        if let Some(Kind::Switch { .. }) = self.top_kind() {
            self.end_arm(JumpKind::Break);
            self.close();
        } else {
            self.constructs.pop();
        }
    }

    /// Leaves the innermost loop or switch.
    pub fn break_out(&mut self) {
        let breakable =
            |construct: &Construct| matches!(construct.kind, Kind::Loop(_) | Kind::Switch { .. });
        if let Some(target) = self.constructs.iter().rposition(breakable) {
            self.jump(target, JumpKind::Break);
        }
    }

    /// Goes back to the start of the innermost loop. A `for` loop's step has to be emitted first.
    pub fn continue_loop(&mut self) {
        if let Some(&target) = self.slots.loops.last() {
            self.jump(target, JumpKind::Continue);
        }
    }

    /// Returns from the function.
    pub fn return_values(&mut self, values: &[Value]) {
        self.end_block(Terminator::Return(values.into()));
    }

    /// Calls a function whose results have the types `results`.
    pub fn call(&mut self, function: FunctionId, args: &[Value], results: &[Type]) -> Values {
        self.forget_memory();
        let merge = self.function.blocks.next_id();
        if self
            .end_block(Terminator::Call {
                function,
                args: args.into(),
                merge,
            })
            .is_none()
        {
            return results.iter().map(|&ty| self.undef(ty)).collect();
        }
        self.current = Some(self.function.blocks.alloc(Block::default()));
        results
            .iter()
            .map(|&ty| self.add_param(merge, ty, self.scope))
            .collect()
    }

    /// The header's parameter for `slot` in the loop at `position`, which `initial` enters.
    pub(super) fn carried(&mut self, position: usize, slot: Slot, initial: Value) -> Value {
        let Kind::Loop(state) = &self.constructs[position].kind else {
            return initial;
        };
        if let Some(&param) = state.params.get(&slot) {
            return param;
        }
        let param = self.add_param(state.header, self.slots.ty(slot), state.scope);
        if let Kind::Loop(state) = &mut self.constructs[position].kind {
            state.params.insert(slot, param);
            state.carried.push((slot, initial));
        }
        param
    }

    /// Keeps earlier loads from standing for later ones, where code that has not been seen may write in between.
    fn forget_memory(&mut self) {
        self.unwritten_since = [self.function.insts.next_id(); 2];
    }

    fn top_kind(&self) -> Option<&Kind> {
        self.constructs.last().map(|construct| &construct.kind)
    }

    fn push(&mut self, kind: Kind, head: BlockId) {
        self.constructs.push(Construct {
            kind,
            head,
            outer_scope: self.scope,
            mark: self.slots.mark(),
            exits: Vec::new(),
        });
    }

    /// Ends the current block with `end`. Returns whether the construct can run.
    fn open(&mut self, kind: Kind, end: Terminator) -> bool {
        let head = self.end_block(end);
        self.push(
            if head.is_some() { kind } else { Kind::Dead },
            head.unwrap_or(UNKNOWN),
        );
        head.is_some()
    }

    fn begin_arm(&mut self) -> BlockId {
        self.scope = self.open.len() as Scope;
        self.open.push(true);
        *self
            .current
            .insert(self.function.blocks.alloc(Block::default()))
    }

    fn end_arm(&mut self, kind: JumpKind) {
        let top = self.constructs.len() - 1;
        self.jump(top, kind);
        let Construct {
            outer_scope, mark, ..
        } = self.constructs[top];
        if self.scope != outer_scope {
            self.open[self.scope as usize] = false;
        }
        self.scope = outer_scope;
        self.slots.undo(mark);
    }

    fn jump(&mut self, position: usize, kind: JumpKind) {
        let Some(from) = self.end_block(Terminator::Jump {
            kind,
            target: UNKNOWN,
            args: Values::new(),
        }) else {
            return;
        };
        let changes = if self.is_over_budget() {
            Changes::new()
        } else {
            self.changes_since(self.constructs[position].mark)
        };
        self.argument_budget = self.argument_budget.saturating_sub(changes.len());
        let edge = Edge { from, changes };
        match &mut self.constructs[position] {
            Construct {
                kind: Kind::Loop(state),
                ..
            } if kind == JumpKind::Continue => state.continues.push(edge),
            construct => construct.exits.push(edge),
        }
    }

    /// Makes the merge block of the innermost construct, whose last arm has ended.
    fn close(&mut self) {
        let top = self.constructs.len() - 1;
        let (head, exits) = (
            self.constructs[top].head,
            std::mem::take(&mut self.constructs[top].exits),
        );
        let continues = match &mut self.constructs[top].kind {
            Kind::Loop(state) => std::mem::take(&mut state.continues),
            _ => Vec::new(),
        };
        let merge = self.function.blocks.alloc(Block::default());
        let mut changed: Vec<Slot> = exits
            .iter()
            .chain(&continues)
            .flat_map(|edge| &edge.changes)
            .map(|change| change.0)
            .collect();
        changed.sort_unstable();
        changed.dedup();
        let carried = if let Kind::Loop(state) = &self.constructs[top].kind {
            state.carried.len()
        } else {
            0
        };
        self.argument_budget = self
            .argument_budget
            .saturating_sub(changed.len().saturating_mul(exits.len()));
        self.argument_budget = self
            .argument_budget
            .saturating_sub(carried.saturating_mul(continues.len()));
        if exits.is_empty() || self.is_over_budget() {
            changed.clear();
        }

        let mut merged = Changes::with_capacity(changed.len());
        let mut incoming = Values::new();
        for slot in changed {
            incoming.clear();
            for edge in &exits {
                incoming.push(edge.value_of(slot).unwrap_or_else(|| self.get(slot)));
            }
            let value = self.without_param(head, &incoming).unwrap_or_else(|| {
                for (edge, &value) in exits.iter().zip(&incoming) {
                    self.add_arg(edge.from, value);
                }
                self.add_param(merge, self.slots.ty(slot), self.scope)
            });
            merged.push((slot, value));
        }
        self.aim(&exits, merge);
        if let Terminator::If { merge: field, .. }
        | Terminator::Loop { merge: field, .. }
        | Terminator::Switch { merge: field, .. } = &mut self.function[head].terminator
        {
            *field = merge;
        }
        self.can_fold_more |= self.function.conditional_break(head).is_some();
        if let Some(Construct {
            kind: Kind::Loop(state),
            ..
        }) = self.constructs.pop()
        {
            self.slots.loops.pop();
            self.aim(&continues, state.header);
            let carried = if self.is_over_budget() {
                &[][..]
            } else {
                &state.carried
            };
            for &(slot, initial) in carried {
                self.add_arg(head, initial);
                let (param, mut varies) = (state.params[&slot], false);
                for edge in &continues {
                    let next = edge.value_of(slot).unwrap_or(param);
                    varies |= next != param && next != initial;
                    self.add_arg(edge.from, next);
                }
                self.can_fold_more |= !varies;
            }
        }
        self.current = (!exits.is_empty()).then_some(merge);
        for (slot, mut value) in merged {
            if value.is_negated() {
                value = self.alu(Alu::Not, &[value.plain()]);
            }
            self.set(slot, value);
        }
    }

    /// A value from before the construct that can stand for `incoming`. A negated one stands for its logical inverse.
    fn without_param(&self, head: BlockId, incoming: &[Value]) -> Option<Value> {
        // What leaves a loop uninitialised is to become zero, if the loop stays.
        let is_loop = matches!(self.function[head].terminator, Terminator::Loop { .. });
        let mut defined = incoming
            .iter()
            .copied()
            .filter(|&value| is_loop || self.function.op(value) != Op::Undef);
        let is_from_source = |value: &Value| {
            !self.function[value.inst()]
                .flags
                .contains(InstFlags::UNREAD)
        };
        let first = defined
            .next()
            .or_else(|| incoming.iter().copied().find(is_from_source))
            .unwrap_or(incoming[0]);
        if defined.all(|value| value == first) {
            return Some(first).filter(|&value| self.is_visible(value));
        }
        let (&Terminator::If { condition, .. }, &[then, otherwise]) =
            (&self.function[head].terminator, incoming)
        else {
            return None;
        };
        let (then_bits, _) = (
            self.function.constant(then)?,
            self.function.constant(otherwise)?,
        );
        (self.function.ty(then) == Type::Bool).then_some(if then_bits != 0 {
            condition
        } else {
            condition.negated()
        })
    }

    fn add_arg(&mut self, block: BlockId, value: Value) {
        if let Terminator::Jump { args, .. } | Terminator::Loop { args, .. } =
            &mut self.function[block].terminator
        {
            args.push(value);
        }
    }

    fn aim(&mut self, edges: &[Edge], block: BlockId) {
        for edge in edges {
            if let Terminator::Jump { target, .. } = &mut self.function[edge.from].terminator {
                *target = block;
            }
        }
    }
}
