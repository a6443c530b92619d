//! Structured control flow: opening constructs, moving from arm to arm, and jumping.
//!
//! `slots.rs` describes the algorithm that this is a part of. Blocks are allocated in source order,
//! so a terminator is made before the blocks that it names. It holds [`PENDING`] for those until
//! they exist.

use rustc_hash::FxHashMap;

use super::slots::{Change, Mark};
use super::{Builder, Scope, Slot};
use crate::{Block, BlockId, Case, FunctionId, Hint, JumpKind, Terminator, Type, Value, Values};

/// Stands for a block that does not exist yet.
const PENDING: BlockId = BlockId::new(0);

/// An `if`, loop or switch that has begun and not ended.
pub(super) struct Construct {
    pub kind: Kind,
    /// The block whose terminator opens the construct.
    pub head: BlockId,
    /// The jumps to its merge block so far.
    pub exits: Vec<Edge>,
    /// The scope around it.
    outer_scope: Scope,
    mark: Mark,
}

pub(super) enum Kind {
    If(Arm),
    /// An `if` with a constant condition. It makes no blocks: the arm that runs is built in line.
    Constant {
        arm: Arm,
        taken: Arm,
        /// While the other arm is being skipped: where the code goes on afterwards.
        suspended: Option<BlockId>,
    },
    Loop(Box<Loop>),
    Switch {
        has_default: bool,
    },
    /// A construct in code that cannot run.
    Dead,
}

/// An arm of an `if`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arm {
    Then,
    Else,
}

pub(super) struct Loop {
    pub header: BlockId,
    /// The scope of the body, which the header's parameters belong to.
    scope: Scope,
    /// The header's parameters, in order.
    pub carried: Vec<Carried>,
    /// The same, by slot.
    params: FxHashMap<Slot, Value>,
    /// The back edges so far.
    pub continues: Vec<Edge>,
}

/// A slot whose value passes through a loop's header.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub slot: Slot,
    pub param: Value,
    /// What the slot held before the loop.
    pub initial: Value,
}

/// A jump that has neither its target nor its arguments yet.
pub(super) struct Edge {
    pub from: BlockId,
    /// Sorted by slot.
    pub changes: Vec<Change>,
}

impl Edge {
    /// What the path to this jump has written to `slot`, if anything.
    pub fn written(&self, slot: Slot) -> Option<Value> {
        let found = self.changes.binary_search_by_key(&slot, |it| it.slot);
        Some(self.changes[found.ok()?].value)
    }
}

impl Builder {
    /// Opens an `if`, in its first arm.
    pub fn begin_if(&mut self, condition: Value, hint: Hint) {
        let condition = self.given(condition);
        if let (Some(bits), Some(block)) = (self.function.constant(condition), self.current) {
            let taken = if bits == 0 { Arm::Else } else { Arm::Then };
            let suspended = self.current.take_if(|_| taken == Arm::Else);
            let kind = Kind::Constant {
                arm: Arm::Then,
                taken,
                suspended,
            };
            return self.push(kind, block);
        }
        let terminator = Terminator::If {
            condition,
            then: self.function.blocks.next_id(),
            otherwise: PENDING,
            merge: PENDING,
            hint,
        };
        if self.open(Kind::If(Arm::Then), terminator) {
            self.begin_arm();
        }
    }

    /// Goes on to the second arm of the innermost `if`.
    pub fn begin_else(&mut self) {
        let Some(construct) = self.constructs.last_mut() else {
            return;
        };
        let head = construct.head;
        match &mut construct.kind {
            Kind::If(arm) => {
                *arm = Arm::Else;
                self.end_arm(JumpKind::Merge);
                let block = self.begin_arm();
                if let Terminator::If { otherwise, .. } = &mut self.function[head].terminator {
                    *otherwise = block;
                }
            }
            Kind::Constant { arm, suspended, .. } => {
                // Skipping either starts or stops here.
                *arm = Arm::Else;
                std::mem::swap(&mut self.current, suspended);
            }
            _ => {}
        }
    }

    /// Closes the innermost `if`.
    pub fn end_if(&mut self) {
        if let Some(Kind::If(Arm::Then) | Kind::Constant { arm: Arm::Then, .. }) = self.innermost()
        {
            self.begin_else();
        }
        match self.innermost() {
            Some(Kind::If(_)) => return self.end_construct(JumpKind::Merge),
            Some(&Kind::Constant {
                taken: Arm::Then,
                suspended,
                ..
            }) => self.current = suspended,
            _ => {}
        }
        self.constructs.pop();
    }

    /// Closes an `if` that has no second arm, and replaces each of `values`, which are visible in
    /// the arm, by one that is visible afterwards. That one is undefined where the arm did not run.
    pub fn end_if_keeping(&mut self, values: &mut [Value]) {
        let has_blocks = matches!(self.innermost(), Some(Kind::If(_)));
        let end_of_arm = self.current.filter(|_| has_blocks);
        self.end_if();
        for value in values {
            if self.is_visible(*value) {
                continue;
            }
            let ty = self.function.ty(*value);
            let undefined = self.unread(ty);
            let (Some(end_of_arm), Some(merge)) = (end_of_arm, self.current) else {
                // The arm has jumped away, so no path brings the value here.
                *value = undefined;
                continue;
            };
            let empty_arm = BlockId::new(merge.index() - 1);
            self.add_arg(end_of_arm, *value);
            self.add_arg(empty_arm, undefined);
            *value = self.add_param(merge, ty, self.scope);
        }
    }

    /// Opens a loop, which repeats until [`Self::break_out`].
    pub fn begin_loop(&mut self, hint: Hint) {
        self.forget_memory();
        // `begin_arm` is about to make this block and this scope.
        let header = self.function.blocks.next_id();
        let scope = self.is_open.len() as Scope;
        let state = Loop {
            header,
            scope,
            carried: Vec::new(),
            params: FxHashMap::default(),
            continues: Vec::new(),
        };
        let terminator = Terminator::Loop {
            header,
            args: Values::new(),
            merge: PENDING,
            hint,
        };
        if self.open(Kind::Loop(Box::new(state)), terminator) {
            self.slots.open_loops.push(self.constructs.len() - 1);
            self.begin_arm();
        }
    }

    /// Closes the innermost loop. If its body can reach this point, it continues.
    pub fn end_loop(&mut self) {
        if let Some(Kind::Loop(_)) = self.innermost() {
            self.end_construct(JumpKind::Continue);
        } else {
            self.constructs.pop();
        }
    }

    /// Opens a switch on an integer. Nothing runs until its first case begins.
    pub fn begin_switch(&mut self, selector: Value, hint: Hint) {
        self.can_fold_more |= self.function.constant(selector).is_some();
        let terminator = Terminator::Switch {
            selector,
            cases: Vec::new(),
            merge: PENDING,
            hint,
        };
        self.open(Kind::Switch { has_default: false }, terminator);
    }

    /// Starts a case of the innermost switch. If the case before can reach this point, it breaks.
    pub fn begin_case(&mut self, labels: &[u32]) {
        self.add_case(Case {
            labels: labels.into(),
            is_default: false,
            block: PENDING,
        });
    }

    /// Starts the default case, which may have labels too.
    pub fn begin_default(&mut self, labels: &[u32]) {
        self.add_case(Case {
            labels: labels.into(),
            is_default: true,
            block: PENDING,
        });
    }

    fn add_case(&mut self, mut case: Case) {
        let Some(Construct {
            kind: Kind::Switch { has_default },
            head,
            ..
        }) = self.constructs.last_mut()
        else {
            return;
        };
        *has_default |= case.is_default;
        let head = *head;
        self.end_arm(JumpKind::Break);
        case.block = self.begin_arm();
        if let Terminator::Switch { cases, .. } = &mut self.function[head].terminator {
            cases.push(case);
        }
    }

    /// Closes the innermost switch.
    pub fn end_switch(&mut self) {
        if let Some(Kind::Switch { has_default: false }) = self.innermost() {
            self.begin_default(&[]);
        }
        if let Some(Kind::Switch { .. }) = self.innermost() {
            self.end_construct(JumpKind::Break);
        } else {
            self.constructs.pop();
        }
    }

    /// Leaves the innermost loop or switch.
    pub fn break_out(&mut self) {
        let is_breakable = |it: &Construct| matches!(it.kind, Kind::Loop(_) | Kind::Switch { .. });
        if let Some(position) = self.constructs.iter().rposition(is_breakable) {
            self.jump(position, JumpKind::Break);
        }
    }

    /// Goes back to the start of the innermost loop. A `for` loop's step has to be emitted first.
    pub fn continue_loop(&mut self) {
        if let Some(&position) = self.slots.open_loops.last() {
            self.jump(position, JumpKind::Continue);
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
        let terminator = Terminator::Call {
            function,
            args: args.into(),
            merge,
        };
        if self.end_block(terminator).is_none() {
            return results.iter().map(|&ty| self.undef(ty)).collect();
        }
        self.current = Some(self.function.blocks.alloc(Block::default()));
        results
            .iter()
            .map(|&ty| self.add_param(merge, ty, self.scope))
            .collect()
    }

    /// The parameter for `slot` in the header of the loop at `position`. If there is none yet, it
    /// is made, and `initial` will be its argument on entry.
    pub(super) fn header_param(&mut self, position: usize, slot: Slot, initial: Value) -> Value {
        let Kind::Loop(state) = &self.constructs[position].kind else {
            unreachable!("only loops are listed as open loops");
        };
        if let Some(&param) = state.params.get(&slot) {
            return param;
        }
        let header = state.header;
        let param = self.add_param(header, self.slots.ty(slot), state.scope);
        if let Some(part) = self.bindings.part_of(slot) {
            self.bind_in_header(header, part, param);
        }
        if let Kind::Loop(state) = &mut self.constructs[position].kind {
            state.params.insert(slot, param);
            state.carried.push(Carried {
                slot,
                param,
                initial,
            });
        }
        param
    }

    /// Adds an argument to the jump or loop that ends `block`.
    pub(super) fn add_arg(&mut self, block: BlockId, value: Value) {
        if let Some(args) = self.function[block].terminator.passed_values_mut() {
            args.push(value);
        }
    }

    pub(super) fn spend_arguments(&mut self, count: usize) {
        self.argument_budget = self.argument_budget.saturating_sub(count);
    }

    fn innermost(&self) -> Option<&Kind> {
        self.constructs.last().map(|construct| &construct.kind)
    }

    fn push(&mut self, kind: Kind, head: BlockId) {
        self.constructs.push(Construct {
            kind,
            head,
            exits: Vec::new(),
            outer_scope: self.scope,
            mark: self.slots.mark(),
        });
    }

    /// Ends the current block with the terminator that opens a construct. Returns whether the
    /// construct can run. One that cannot is pushed too, so that its end has something to pop.
    fn open(&mut self, kind: Kind, terminator: Terminator) -> bool {
        let head = self.end_block(terminator);
        match head {
            Some(head) => self.push(kind, head),
            None => self.push(Kind::Dead, PENDING),
        }
        head.is_some()
    }

    /// Starts an arm, case or loop body, in a new block and a new scope.
    fn begin_arm(&mut self) -> BlockId {
        self.scope = self.is_open.len() as Scope;
        self.is_open.push(true);
        let block = self.function.blocks.alloc(Block::default());
        self.current = Some(block);
        block
    }

    /// Ends the innermost construct's arm, with a jump of `kind` if control can get here. The slots
    /// are then as they were when the construct began.
    fn end_arm(&mut self, kind: JumpKind) {
        let position = self.constructs.len() - 1;
        self.jump(position, kind);
        let Construct {
            outer_scope, mark, ..
        } = self.constructs[position];
        // Before the first case of a switch there is no arm to end.
        if self.scope != outer_scope {
            self.is_open[self.scope as usize] = false;
        }
        self.scope = outer_scope;
        self.slots.undo(mark);
    }

    fn end_construct(&mut self, last_jump: JumpKind) {
        self.end_arm(last_jump);
        self.close();
    }

    /// Jumps to the merge block or the header of the construct at `position`, if code can run here.
    fn jump(&mut self, position: usize, kind: JumpKind) {
        let terminator = Terminator::Jump {
            kind,
            target: PENDING,
            args: Values::new(),
        };
        let Some(from) = self.end_block(terminator) else {
            return;
        };
        // The log since that construct's mark has the writes of the constructs in between too.
        let changes = if self.is_over_budget() {
            Vec::new()
        } else {
            self.changes_since(self.constructs[position].mark)
        };
        self.spend_arguments(changes.len());
        let edge = Edge { from, changes };
        let construct = &mut self.constructs[position];
        match &mut construct.kind {
            Kind::Loop(state) if kind == JumpKind::Continue => state.continues.push(edge),
            _ => construct.exits.push(edge),
        }
    }
}
