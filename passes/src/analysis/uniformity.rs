//! Divergence analysis: which values and control flow may differ between invocations (after
//! Coutinho and others, "Divergence Analysis and Optimizations", 2011).
//!
//! Everything starts uniform but the sources, such as interpolated inputs. Sweeps over the blocks
//! then mark what depends on something marked, through operands, variables or control flow. Marks
//! are only ever added, so the sweeps end, and what is left unmarked is surely uniform.

use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::{Element, Interpolation, SystemValue};
use hlslc_vsir::{
    BlockId, Cfg, Effect, Function, InstId, JumpKind, Op, Program, Terminator, Traits, Value,
};

use super::{FunctionAnalyses, Nesting, equal_but_for_padding};

/// The invocations that are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Among {
    /// The pixels of a quad. They belong to one primitive, so an input that is not interpolated is
    /// the same in all.
    Quad,
    /// The threads of a group. They are taken to read the same from one address of shared memory,
    /// since a barrier can see to that, but not from a UAV, which other groups write too.
    ThreadGroup,
    /// Any that a draw or dispatch may run together.
    Any,
}

impl Among {
    pub(super) const ALL: [Self; 3] = [Self::Quad, Self::ThreadGroup, Self::Any];
}

/// Whether what is stored to a variable marks the loads from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrays {
    Follow,
    Stop,
}

/// What varies in one function that has no calls.
pub struct Uniformity {
    /// By instruction.
    values: Vec<bool>,
    /// By head: invocations may take different arms, or leave the loop at different times.
    constructs: Vec<bool>,
}

impl Uniformity {
    pub(super) fn find(
        program: &Program,
        function: &Function,
        cfg: &Cfg,
        nesting: &Nesting,
        among: Among,
    ) -> Self {
        let is_source = |id| is_source(program, function, id, among);
        let mut sweep = Sweep::new(program, function, cfg, nesting, is_source);
        sweep.continues_stay_together = among == Among::Quad && program.profile.is_d3d9();
        sweep.run()
    }

    /// What depends on the instructions that are `is_source`, through data or control flow.
    pub fn spread(
        program: &Program,
        function: &Function,
        analyses: &FunctionAnalyses,
        is_source: &dyn Fn(InstId) -> bool,
        arrays: Arrays,
    ) -> Self {
        let cfg = analyses.cfg(function);
        let mut sweep = Sweep::new(
            program,
            function,
            cfg,
            analyses.nesting(function),
            is_source,
        );
        sweep.arrays = arrays;
        sweep.run()
    }

    /// Whether a value may differ between invocations.
    pub fn varies(&self, value: Value) -> bool {
        value.is_some() && self.values.get(value.inst().index()) == Some(&true)
    }

    /// Whether invocations may part in the construct that `head` opens.
    pub fn diverges(&self, head: BlockId) -> bool {
        self.constructs[head.index()]
    }
}

impl PartialEq for Uniformity {
    fn eq(&self, other: &Self) -> bool {
        equal_but_for_padding(&self.values, &other.values, &false)
            && self.constructs == other.constructs
    }
}

/// Whether an instruction's results may vary even if its operands do not.
fn is_source(program: &Program, function: &Function, id: InstId, among: Among) -> bool {
    let is_shared = |handle: Value| match function.op(handle) {
        Op::Resource(resource) => program.resources[resource].class == RegisterClass::Shared,
        _ => false,
    };
    match function[id].op {
        Op::Input(element) => !is_uniform_input(program, &program.elements[element], among),
        op if op.has(Traits::DIVERGENT) => true,
        // It varies if the stores to its variable do.
        Op::Load { .. } => false,
        Op::LoadBuffer { .. } if among == Among::ThreadGroup && is_shared(function.args(id)[0]) => {
            false
        }
        op => op.effect() == Effect::Reads,
    }
}

fn is_uniform_input(program: &Program, element: &Element, among: Among) -> bool {
    let has_flat_inputs = !program.profile.is_d3d9() && !program.profile.is_level9();
    match element.system_value {
        SystemValue::GroupId => true,
        SystemValue::None => {
            among == Among::Quad
                && has_flat_inputs
                && element.interpolation == Interpolation::Constant
        }
        _ => false,
    }
}

struct Sweep<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    nesting: &'a Nesting,
    /// Direct3D 9 has no `continue`: it becomes selects, so the pixels of a quad do not part there.
    continues_stay_together: bool,
    arrays: Arrays,
    found: Uniformity,
    /// By variable: what it holds may vary.
    variables: Vec<bool>,
    /// This sweep has added a mark, so another has to follow.
    has_marked: bool,
}

/// Sets `flag`, and says whether it was not set before.
fn mark(flag: &mut bool) -> bool {
    !std::mem::replace(flag, true)
}

impl<'a> Sweep<'a> {
    fn new(
        program: &Program,
        function: &'a Function,
        cfg: &'a Cfg,
        nesting: &'a Nesting,
        is_source: impl Fn(InstId) -> bool,
    ) -> Self {
        Self {
            function,
            cfg,
            nesting,
            continues_stay_together: false,
            arrays: Arrays::Follow,
            found: Uniformity {
                values: function.insts.iter().map(|(id, _)| is_source(id)).collect(),
                constructs: vec![false; function.blocks.len()],
            },
            variables: vec![false; program.variables.len()],
            has_marked: true,
        }
    }

    fn run(mut self) -> Uniformity {
        while std::mem::take(&mut self.has_marked) {
            for block in self.function.block_ids() {
                self.visit_params(block);
                self.visit_instructions(block);
                self.visit_terminator(block);
            }
        }
        self.found
    }

    fn visit_params(&mut self, block: BlockId) {
        let function = self.function;
        // Invocations that have parted come with the arguments of different jumps, so a parameter
        // varies even if each argument is uniform.
        let joins_paths = self.nesting.owner(block).is_some_and(|head| {
            self.found.diverges(head) && function[head].terminator.merge() == Some(block)
        });
        for (position, param) in function[block].params.iter().enumerate() {
            let passes_varying = |from: BlockId| {
                let argument = function[from].terminator.args().get(position);
                argument.is_some_and(|&argument| self.found.varies(argument))
            };
            if joins_paths || self.cfg.predecessors(block).any(passes_varying) {
                self.has_marked |= mark(&mut self.found.values[param.index()]);
            }
        }
    }

    fn visit_instructions(&mut self, block: BlockId) {
        let function = self.function;
        for &id in &function[block].insts {
            let mut varies = function.args(id).iter().any(|&arg| self.found.varies(arg));
            match function[id].op {
                Op::Load { variable, .. } if self.arrays == Arrays::Follow => {
                    varies |= self.variables[variable.index()]
                }
                // A store that only some invocations run makes the variable vary too.
                Op::Store { variable, .. } if varies || self.is_in_divergent_flow(block) => {
                    self.has_marked |= mark(&mut self.variables[variable.index()]);
                }
                _ => {}
            }
            if varies {
                self.has_marked |= mark(&mut self.found.values[id.index()]);
            }
        }
    }

    fn is_in_divergent_flow(&self, block: BlockId) -> bool {
        let mut around = self.nesting.ancestors(block);
        around.any(|head| self.found.diverges(head))
    }

    fn visit_terminator(&mut self, block: BlockId) {
        match self.function[block].terminator {
            Terminator::If {
                condition: value, ..
            }
            | Terminator::Switch {
                selector: value, ..
            } => {
                if self.found.varies(value) {
                    self.has_marked |= mark(&mut self.found.constructs[block.index()]);
                }
            }
            Terminator::Jump { kind, target, .. } => match kind {
                JumpKind::Merge => {}
                JumpKind::Continue if self.continues_stay_together => {}
                JumpKind::Break | JumpKind::Continue => {
                    self.visit_early_exit(block, self.nesting.owner(target));
                }
            },
            Terminator::Return(_) => self.visit_early_exit(block, None),
            Terminator::Loop { .. } | Terminator::Call { .. } | Terminator::Unreachable => {}
        }
    }

    /// `block` breaks from or continues the construct `target`, or with `None` returns. If only some
    /// invocations get to it, they part from the others for the rest of what it leaves.
    fn visit_early_exit(&mut self, block: BlockId, target: Option<BlockId>) {
        let mut is_partial = false;
        for head in self.nesting.ancestors(block) {
            if is_partial && target.is_none_or(|target| target == head) {
                self.has_marked |= mark(&mut self.found.constructs[head.index()]);
            }
            if target == Some(head) {
                break;
            }
            is_partial |= self.found.diverges(head);
        }
    }
}
