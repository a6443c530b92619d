//! Direct3D 9's answers to what the generic passes ask of a target.

use hlslc_common::abilities::Abilities;
use hlslc_vsir::{BlockId, Function, Program, Value};

use super::loops::loop_support;
use super::uniforms::tested_boolean;
use crate::target::{FlowRules, LoopSupport, Target};

/// The lanes of arithmetic that a shader may grow to by unrolling what FXC unrolls. FXC itself has
/// no limit.
const ROOM_FOR_UNROLLING: usize = 1280;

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
        loop_support(program, function, head)
    }

    fn most_iterations(&self) -> u32 {
        Abilities::ITERATIONS
    }

    fn room_for_unrolling(&self) -> usize {
        ROOM_FOR_UNROLLING
    }
}
