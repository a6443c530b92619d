//! Direct3D 9's answers to what the generic passes ask of a target.

use hlslc_common::abilities::Abilities;
use hlslc_vsir::{BlockId, Function, Program, Value};

use super::{Fate, fate, tested_boolean};
use crate::target::{FlowRules, LoopSupport, Target};

/// The rules of shader models 1 to 3 and of the `level_9` profiles.
pub(crate) struct LegacyFlow;

impl FlowRules for LegacyFlow {
    fn is_static_condition(
        &self,
        program: &Program,
        function: &Function,
        condition: Value,
    ) -> bool {
        Target::of(program.profile).static_branches
            && tested_boolean(program, function, condition).is_some()
    }

    fn loop_support(
        &self,
        program: &Program,
        function: &Function,
        head: BlockId,
    ) -> Option<LoopSupport> {
        Some(match fate(program, function, head)? {
            Fate::Unrolled => LoopSupport::Unsupported,
            Fate::Kept => LoopSupport::PreferKept,
            Fate::Arithmetic => LoopSupport::PreferUnrolled,
        })
    }

    fn most_iterations(&self) -> u32 {
        Abilities::ITERATIONS
    }

    fn room_for_unrolling(&self) -> usize {
        Fate::ROOM
    }
}
