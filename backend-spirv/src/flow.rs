//! Blocks and their ends. A block's parameters become phis, and each loop gains a header and a continue block.

use hlslc_common::Span;
use hlslc_vsir::{Block, BlockId, Case, Function, Hint, JumpKind, Terminator, Value};
use smallvec::SmallVec;
use spirv::{LoopControl, Op, SelectionControl};

use crate::encoder::{Id, Scalar};
use crate::writer::{Writer, scalar_of};

/// The most cases, and the most edges into one block, that an instruction has room for.
const MOST_EDGES: usize = 16383;

/// What is known about a block before it is written.
#[derive(Clone, Default)]
struct Plan {
    /// For each jump to it: the label that it leaves, then its arguments.
    edges: Vec<Id>,
    /// How many loaded leaves are still visible in it.
    visible_leaves: usize,
    /// If it follows a loop: that loop's first block.
    after_loop: Option<BlockId>,
    /// If it starts a loop: the continue block's label, which the ids of that block's phis follow.
    continuing: Id,
    /// If it starts a loop: the header's label.
    header: Id,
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
        self.enter(function);
        let count = function.blocks.len();
        let mut plans = Plans {
            first_label: self.out.ids(count),
            blocks: vec![Plan::default(); count],
        };
        for (id, block) in function.blocks.iter() {
            if id != Function::ENTRY {
                self.begin(id, &plans);
            }
            self.span = Span::default();
            for &inst in &block.insts {
                if !self.is_needless(inst) {
                    self.locate(function[inst].span);
                    self.instruction(inst);
                }
            }
            self.locate(block.span);
            self.end(block, &mut plans);
        }
        self.out.effect(Op::FunctionEnd, &[]);
    }

    fn begin(&mut self, id: BlockId, plans: &Plans) {
        let plan = &plans.blocks[id.index()];
        for leaf in self.loaded_leaves.drain(plan.visible_leaves..) {
            self.ids[leaf.lane(0).index()..][..4].fill(0);
        }
        if let Some(first) = plan.after_loop {
            let repeated = &plans.blocks[first.index()];
            self.out.begin_block(repeated.continuing);
            self.phis(first, &repeated.edges, repeated.continuing + 1);
            self.out.effect(Op::Branch, &[repeated.header]);
        }
        self.out.begin_block(plans.label(id));
        if plan.header == 0 {
            let first = self.name_parameters(id);
            self.phis(id, &plan.edges, first);
        }
    }

    /// Gives consecutive ids to the parameters of a block, and returns the first.
    fn name_parameters(&mut self, block: BlockId) -> Id {
        let parameters = &self.function[block].params;
        let first = self.out.ids(parameters.len());
        for (id, parameter) in (first..).zip(parameters) {
            self.ids[parameter.lane(0).index()] = id;
        }
        first
    }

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

    /// Numbers a construct among those of its kind, and notes what its blocks can see.
    fn open(&mut self, kind: usize, end: &Terminator, plans: &mut Plans) -> u32 {
        for block in end.successors().into_iter().chain(end.merge()) {
            plans.blocks[block.index()].visible_leaves = self.loaded_leaves.len();
        }
        self.constructs[kind] += 1;
        self.constructs[kind] - 1
    }

    fn end(&mut self, block: &Block, plans: &mut Plans) {
        match block.terminator {
            Terminator::If {
                condition,
                then,
                otherwise,
                merge,
                hint,
            } => {
                let condition = self.value_as(condition, Scalar::Bool);
                let number = self.open(0, &block.terminator, plans);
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
                let number = self.open(1, &block.terminator, plans);
                self.begin_loop(number, [header, merge], &initial, hint, plans);
            }
            Terminator::Switch {
                selector,
                ref cases,
                merge,
                hint,
            } => {
                let selector = self.value_as(selector, Scalar::Uint);
                let number = self.open(2, &block.terminator, plans);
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
                let (args, label) = (self.arguments(target, args), plans.label(target));
                let plan = &mut plans.blocks[target.index()];
                if !args.is_empty() {
                    plan.edges.push(self.out.label);
                    plan.edges.extend_from_slice(&args);
                }
                self.out.effect(
                    Op::Branch,
                    &[if kind == JumpKind::Continue {
                        plan.continuing
                    } else {
                        label
                    }],
                );
            }
            Terminator::Return(_) => self.out.effect(Op::Return, &[]),
            Terminator::Unreachable => self.out.effect(Op::Unreachable, &[]),
            _ => self.refuse("calls must be inlined for SPIR-V"),
        }
    }

    fn begin_loop(
        &mut self,
        number: u32,
        [first, after]: [BlockId; 2],
        initial: &[Id],
        hint: Hint,
        plans: &mut Plans,
    ) {
        let (before, header, continuing) = (
            self.out.label,
            self.out.id(),
            self.out.ids(1 + initial.len()),
        );
        let (body, merge) = (plans.label(first), plans.label(after));
        for (label, part) in [
            (header, "_header"),
            (body, "_body"),
            (continuing, "_continue"),
            (merge, "_merge"),
        ] {
            self.out.name_numbered(label, "loop", number, part);
        }
        let plan = &mut plans.blocks[first.index()];
        (plan.header, plan.continuing) = (header, continuing);
        plans.blocks[after.index()].after_loop = Some(first);

        self.out.effect(Op::Branch, &[header]);
        self.out.begin_block(header);
        let repeated = continuing..=continuing + initial.len() as u32;
        let edges: SmallVec<[Id; 16]> = [before]
            .into_iter()
            .chain(initial.iter().copied())
            .chain(repeated)
            .collect();
        let first_id = self.name_parameters(first);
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
