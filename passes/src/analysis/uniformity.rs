//! Which values and control flow may differ between the invocations of a quad or thread group.

use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::{Element, Interpolation, SystemValue};
use hlslc_vsir::{
    BlockId, Cfg, Effect, Function, InstId, JumpKind, Op, Program, Terminator, Traits, Value,
};

use super::{Nesting, equal_but_for_padding};

/// The invocations that are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Among {
    /// The pixels of a quad. They belong to one primitive, so an input that is not interpolated is the same in all.
    Quad,
    /// The threads of a group. They are taken to read the same from one address of shared memory, since a barrier
    /// can see to that, but not from a UAV, which other groups write too.
    ThreadGroup,
    /// Any that a draw or dispatch may run together.
    Any,
}

impl Among {
    pub(super) const ALL: [Self; 3] = [Self::Quad, Self::ThreadGroup, Self::Any];
}

/// What varies in one function that has no calls.
pub struct Uniformity {
    /// By instruction.
    values: Vec<bool>,
    /// By head: invocations may take different arms, or leave the loop at different times.
    constructs: Vec<bool>,
    /// Direct3D 9 has no `continue`: it becomes selects, so the pixels of a quad stay together.
    flattens_continues: bool,
}

impl PartialEq for Uniformity {
    fn eq(&self, other: &Self) -> bool {
        equal_but_for_padding(&self.values, &other.values, &false)
            && self.constructs == other.constructs
    }
}

impl Uniformity {
    /// Finds what varies, by spreading it from its sources until nothing more is marked.
    pub fn new(program: &Program, function: &Function, nesting: &Nesting, among: Among) -> Self {
        Self::find(program, function, &Cfg::new(function), nesting, among)
    }

    pub(super) fn find(
        program: &Program,
        function: &Function,
        cfg: &Cfg,
        nesting: &Nesting,
        among: Among,
    ) -> Self {
        let has_flat_inputs =
            among == Among::Quad && !program.profile.is_d3d9() && !program.profile.is_level9();
        let is_same = |element: &Element| match element.system_value {
            SystemValue::None => {
                has_flat_inputs && element.interpolation == Interpolation::Constant
            }
            other => other == SystemValue::GroupId,
        };
        let is_shared = |handle: Value| matches!(function.op(handle), Op::Resource(id) if program.resources[id].class == RegisterClass::Shared);
        let is_source = |id: InstId| match function[id].op {
            Op::Input(element) => !is_same(&program.elements[element]),
            op if op.has(Traits::DIVERGENT) => true,
            Op::Load { .. } => false,
            Op::LoadBuffer { .. }
                if among == Among::ThreadGroup && is_shared(function.args(id)[0]) =>
            {
                false
            }
            op => op.effect() == Effect::Reads,
        };
        let values = function.insts.iter().map(|(id, _)| is_source(id)).collect();
        let flattens_continues = among == Among::Quad && program.profile.is_d3d9();
        let mut found = Self {
            values,
            constructs: vec![false; function.blocks.len()],
            flattens_continues,
        };
        let mut variables = vec![false; program.variables.len()];
        while function.blocks.iter().fold(false, |grew, (id, _)| {
            found.visit(function, nesting, cfg, &mut variables, id) | grew
        }) {}
        found
    }

    /// Whether a value may differ between invocations.
    pub fn varies(&self, value: Value) -> bool {
        value.is_some() && self.values.get(value.inst().index()) == Some(&true)
    }

    /// Whether invocations may part in the construct that `head` opens.
    pub fn diverges(&self, head: BlockId) -> bool {
        self.constructs[head.index()]
    }

    /// Returns whether anything was newly found to vary.
    fn visit(
        &mut self,
        function: &Function,
        nesting: &Nesting,
        cfg: &Cfg,
        variables: &mut [bool],
        id: BlockId,
    ) -> bool {
        let (block, mut grew) = (&function[id], false);
        let mut mark =
            |flag: &mut bool, holds: bool| grew |= holds && !std::mem::replace(flag, true);
        let joins_paths = nesting.owner(id).is_some_and(|head| {
            self.diverges(head) && function[head].terminator.merge() == Some(id)
        });
        for (position, param) in block.params.iter().enumerate() {
            let passed = |from: BlockId| {
                function[from]
                    .terminator
                    .args()
                    .get(position)
                    .is_some_and(|&arg| self.varies(arg))
            };
            let varies = joins_paths || cfg.predecessors(id).any(passed);
            mark(&mut self.values[param.index()], varies);
        }
        for &inst in &block.insts {
            let mut varies = self.has_varying_operand(function, inst);
            match function[inst].op {
                Op::Load { variable, .. } => varies |= variables[variable.index()],
                Op::Store { variable, .. } => {
                    mark(
                        &mut variables[variable.index()],
                        varies || nesting.ancestors(id).any(|head| self.diverges(head)),
                    );
                }
                _ => {}
            }
            mark(&mut self.values[inst.index()], varies);
        }
        match block.terminator {
            Terminator::If {
                condition: value, ..
            }
            | Terminator::Switch {
                selector: value, ..
            } => {
                let varies = self.varies(value);
                mark(&mut self.constructs[id.index()], varies);
            }
            Terminator::Jump {
                kind: JumpKind::Merge,
                ..
            }
            | Terminator::Loop { .. }
            | Terminator::Call { .. }
            | Terminator::Unreachable => {}
            Terminator::Jump {
                kind: JumpKind::Continue,
                ..
            } if self.flattens_continues => {}
            Terminator::Jump { .. } | Terminator::Return(_) => {
                let (left, mut parted) = (
                    block
                        .terminator
                        .receiver()
                        .and_then(|target| nesting.owner(target)),
                    false,
                );
                for head in nesting.ancestors(id) {
                    mark(
                        &mut self.constructs[head.index()],
                        parted && (Some(head) == left || left.is_none()),
                    );
                    if Some(head) == left {
                        break;
                    }
                    parted |= self.diverges(head);
                }
            }
        }
        grew
    }

    fn has_varying_operand(&self, function: &Function, inst: InstId) -> bool {
        function.args(inst).iter().any(|&arg| self.varies(arg))
    }
}
