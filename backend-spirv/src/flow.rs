//! Blocks and their terminators.
//!
//! Blocks are written in source order, and their parameters become phis. All jumps to a merge block
//! come before it, so its phis are complete when it is written. A loop's back edges come too late
//! for that. So each loop gains a *header*, whose phis have just two edges: one from before the
//! loop, and one from a *continue block*. The ids of that block and of its own phis are reserved
//! when the loop begins, and it is written after the body, when all `continue`s are known.

use hlslc_common::Span;
use hlslc_vsir::{Block, BlockId, Case, Function, Hint, JumpKind, Terminator, Value};
use smallvec::SmallVec;
use spirv::{LoopControl, Op, SelectionControl};

use crate::encoder::{Id, Scalar};
use crate::values::{Values, scalar_of};
use crate::writer::Writer;

/// The most cases, and the most edges into one block, that an instruction has room for.
const MOST_EDGES: usize = 16383;

/// How many constructs of each kind have been written. Their blocks are named by these numbers.
#[derive(Default)]
pub struct ConstructCounts {
    branches: u32,
    loops: u32,
    switches: u32,
}

/// Counts one more, and returns its number.
fn next_number(count: &mut u32) -> u32 {
    *count += 1;
    *count - 1
}

/// The labels of the two blocks that a loop gains.
#[derive(Clone, Copy)]
struct LoopLabels {
    header: Id,
    /// The ids of this block's phis follow its label.
    continuing: Id,
}

/// What is known about a block before it is written.
#[derive(Clone, Default)]
struct Plan {
    /// For each jump to it: the label that it leaves, then its arguments.
    edges: Vec<Id>,
    /// How many loaded leaves are still visible in it.
    visible_leaves: usize,
    /// If it follows a loop: that loop's first block.
    after_loop: Option<BlockId>,
    /// Present if it is the first block of a loop.
    starts_loop: Option<LoopLabels>,
}

struct Plans {
    first_label: Id,
    blocks: Vec<Plan>,
}

impl Plans {
    fn label(&self, block: BlockId) -> Id {
        self.first_label + block.index() as u32
    }
}

fn selection_control(hint: Hint) -> u32 {
    match hint {
        Hint::Keep => SelectionControl::DONT_FLATTEN.bits(),
        Hint::Flatten => SelectionControl::FLATTEN.bits(),
        _ => 0,
    }
}

impl<'a> Writer<'a> {
    /// Writes the code of `function` into the function that has been begun, and ends it.
    pub fn body(&mut self, function: &'a Function) {
        self.function = function;
        self.values = Values::of(function);
        self.describe_function();
        let count = function.blocks.len();
        let mut plans = Plans {
            first_label: self.out.ids(count),
            blocks: vec![Plan::default(); count],
        };
        for (id, block) in function.blocks.iter() {
            if id != Function::ENTRY {
                self.begin_block(id, &plans);
            }
            self.span = Span::default();
            let mut bindings = self.described_bindings(id).into_iter().peekable();
            for (position, &inst) in block.insts.iter().enumerate() {
                while let Some((_, binding)) = bindings.next_if(|&(at, _)| at == position) {
                    self.describe_binding(&binding);
                }
                if !self.is_dead(inst) {
                    self.locate(function[inst].span);
                    self.instruction(inst);
                }
            }
            bindings.for_each(|(_, binding)| self.describe_binding(&binding));
            self.locate(block.span);
            self.terminator(block, &mut plans);
        }
        self.out.effect(Op::FunctionEnd, &[]);
    }

    fn begin_block(&mut self, id: BlockId, plans: &Plans) {
        let plan = &plans.blocks[id.index()];
        self.values.forget_leaves_after(plan.visible_leaves);
        if let Some(first) = plan.after_loop
            && let Plan {
                edges,
                starts_loop: Some(labels),
                ..
            } = &plans.blocks[first.index()]
        {
            self.out.begin_block(labels.continuing);
            self.phis(first, edges, labels.continuing + 1);
            self.out.effect(Op::Branch, &[labels.header]);
        }
        self.out.begin_block(plans.label(id));
        // The parameters of a loop's first block are the phis of its header.
        if plan.starts_loop.is_none() {
            let first = self.number_parameters(id);
            self.phis(id, &plan.edges, first);
        }
    }

    /// Gives consecutive ids to the parameters of a block, and returns the first.
    fn number_parameters(&mut self, block: BlockId) -> Id {
        let parameters = &self.function[block].params;
        let first = self.out.ids(parameters.len());
        for (id, parameter) in (first..).zip(parameters) {
            self.values.define(parameter.lane(0), id);
        }
        first
    }

    /// Writes a phi for each parameter of `block`, with ids from `first` on. `edges` is as in
    /// [`Plan`].
    fn phis(&mut self, block: BlockId, edges: &[Id], first: Id) {
        let parameters = &self.function[block].params;
        let edges = edges.chunks(1 + parameters.len());
        if edges.len() > MOST_EDGES {
            return self.refuse(format!(
                "SPIR-V allows at most {MOST_EDGES} ways into one block"
            ));
        }
        for (position, &parameter) in parameters.iter().enumerate() {
            let ty = self.out.scalar(scalar_of(self.function[parameter].ty));
            let operands: SmallVec<[Id; 8]> = edges
                .clone()
                .flat_map(|edge| [edge[1 + position], edge[0]])
                .collect();
            let op = if operands.is_empty() {
                Op::Undef
            } else {
                Op::Phi
            };
            self.out.define(first + position as u32, op, ty, &operands);
        }
    }

    fn arguments(&mut self, target: BlockId, args: &[Value]) -> SmallVec<[Id; 8]> {
        let function = self.function;
        let typed = args.iter().zip(&function[target].params);
        typed
            .map(|(&arg, &parameter)| self.value_as(arg, scalar_of(function[parameter].ty)))
            .collect()
    }

    /// Notes that the leaves which are loaded now stay visible throughout a construct and after it.
    fn open_construct(&self, terminator: &Terminator, plans: &mut Plans) {
        for block in terminator
            .successors()
            .into_iter()
            .chain(terminator.merge())
        {
            plans.blocks[block.index()].visible_leaves = self.values.visible_leaves();
        }
    }

    fn terminator(&mut self, block: &Block, plans: &mut Plans) {
        match block.terminator {
            Terminator::If {
                condition,
                then,
                otherwise,
                merge,
                hint,
            } => {
                let condition = self.value_as(condition, Scalar::Bool);
                self.open_construct(&block.terminator, plans);
                let number = next_number(&mut self.constructs.branches);
                let [then, otherwise, merge] =
                    [then, otherwise, merge].map(|block| plans.label(block));
                for (label, part) in [(then, "_true"), (otherwise, "_false"), (merge, "_merge")] {
                    self.out.name_numbered(label, "branch", number, part);
                }
                self.out
                    .effect(Op::SelectionMerge, &[merge, selection_control(hint)]);
                self.out
                    .effect(Op::BranchConditional, &[condition, then, otherwise]);
            }
            Terminator::Loop {
                header,
                ref args,
                merge,
                hint,
            } => {
                let initial = self.arguments(header, args);
                self.open_construct(&block.terminator, plans);
                self.begin_loop([header, merge], &initial, hint, plans);
            }
            Terminator::Switch {
                selector,
                ref cases,
                merge,
                hint,
            } => {
                let selector = self.value_as(selector, Scalar::Uint);
                self.open_construct(&block.terminator, plans);
                let number = next_number(&mut self.constructs.switches);
                self.out
                    .name_numbered(plans.label(merge), "switch", number, "_merge");
                self.out.effect(
                    Op::SelectionMerge,
                    &[plans.label(merge), selection_control(hint)],
                );
                self.switch(number, selector, cases, plans);
            }
            Terminator::Jump {
                kind,
                target,
                ref args,
            } => {
                let args = self.arguments(target, args);
                let label = match plans.blocks[target.index()].starts_loop {
                    Some(labels) if kind == JumpKind::Continue => labels.continuing,
                    _ => plans.label(target),
                };
                let plan = &mut plans.blocks[target.index()];
                if !args.is_empty() {
                    plan.edges.push(self.out.label);
                    plan.edges.extend_from_slice(&args);
                }
                self.out.effect(Op::Branch, &[label]);
            }
            Terminator::Return(_) => self.leave(),
            Terminator::Unreachable => self.out.effect(Op::Unreachable, &[]),
            Terminator::Call { .. } => self.refuse("calls must be inlined for SPIR-V"),
        }
    }

    fn begin_loop(
        &mut self,
        [first, after]: [BlockId; 2],
        initial: &[Id],
        hint: Hint,
        plans: &mut Plans,
    ) {
        let number = next_number(&mut self.constructs.loops);
        let before = self.out.label;
        let header = self.out.id();
        let continuing = self.out.ids(1 + initial.len());
        let body = plans.label(first);
        let merge = plans.label(after);
        for (label, part) in [
            (header, "_header"),
            (body, "_body"),
            (continuing, "_continue"),
            (merge, "_merge"),
        ] {
            self.out.name_numbered(label, "loop", number, part);
        }
        plans.blocks[first.index()].starts_loop = Some(LoopLabels { header, continuing });
        plans.blocks[after.index()].after_loop = Some(first);

        self.out.effect(Op::Branch, &[header]);
        self.out.begin_block(header);
        let mut edges = SmallVec::<[Id; 16]>::from_slice(&[before]);
        edges.extend_from_slice(initial);
        edges.extend(continuing..=continuing + initial.len() as u32);
        let first_id = self.number_parameters(first);
        self.phis(first, &edges, first_id);
        let control = match hint {
            Hint::Keep => LoopControl::DONT_UNROLL,
            Hint::Unroll(_) => LoopControl::UNROLL,
            _ => LoopControl::NONE,
        };
        self.out
            .effect(Op::LoopMerge, &[merge, continuing, control.bits()]);
        self.out.effect(Op::Branch, &[body]);
    }

    fn switch(&mut self, number: u32, selector: Id, cases: &[Case], plans: &Plans) {
        // The second operand becomes the default's label. Pairs of a value and a label follow.
        let mut operands = vec![selector, 0];
        for case in cases {
            let label = plans.label(case.block);
            if case.is_default {
                operands[1] = label;
                self.out.name_numbered(label, "switch", number, "_default");
            } else if let Some(value) = case.labels.first() {
                self.out
                    .name_numbered(label, "switch", number, &format!("_case{value}"));
                operands.extend(case.labels.iter().flat_map(|&value| [value, label]));
            }
        }
        if operands.len() / 2 - 1 > MOST_EDGES {
            return self.refuse(format!(
                "SPIR-V allows at most {MOST_EDGES} cases in a switch"
            ));
        }
        self.out.effect(Op::Switch, &operands);
    }
}
