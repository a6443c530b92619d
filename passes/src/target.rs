//! The description of a target that generic passes ask, so that they import no target's code.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::{Profile, ShaderKind};
use hlslc_vsir::{BlockId, Function, Program, Value};

/// How deep control flow may nest from shader model 4 on.
const DEEPEST_NESTING: usize = 64;
/// The same in Direct3D 9.
const DEEPEST_LEGACY_NESTING: usize = 24;

/// The control flow and the indexing that a profile has. What it lacks must be unrolled or flattened.
#[derive(Clone, Copy)]
pub struct Target {
    /// `if` on a computed condition.
    pub branches: bool,
    /// `if` on a boolean uniform.
    pub static_branches: bool,
    /// Loops that end on a computed condition.
    pub loops: bool,
    /// Loops that count from zero up to an integer uniform, with no other exit.
    pub static_loops: bool,
    pub switches: bool,
    /// A return before the end of the entry point.
    pub early_returns: bool,
    /// Integers, with operations on their bits. Without them, integers are held in floats.
    pub integers: bool,
    /// Derivatives of computed values may be taken where the pixels of a quad have diverged.
    pub divergent_derivatives: bool,
    /// Writable arrays with a computed index.
    pub indexable_temps: bool,
    /// Constant arrays and uniforms with a computed index.
    pub indexable_constants: bool,
    /// Arrays of resources with a computed index.
    pub indexable_resources: bool,
    /// Code may choose among resources at run time, through the pass `resolve-handles`.
    pub computed_handles: bool,
    /// A gather's offsets need not be literals.
    pub computed_gather_offsets: bool,
    /// Nor need the sample index of a load.
    pub computed_sample_indices: bool,
    /// The source is held to FXC's rules on divergence. A barrier must not diverge, a derivative
    /// must not depend on a UAV, and one in a loop that diverges forces it to unroll.
    pub restricts_divergence: bool,
    /// Code is refused if the optimiser shows its behaviour to be undefined, or cannot follow its
    /// attributes. From shader model 6 on it is compiled as it stands, and attributes are hints.
    pub refuses_doubtful_code: bool,
    /// How deep control flow may nest.
    pub nesting: usize,
    /// Answers the questions that depend on the code of one branch or loop.
    pub flow: &'static dyn FlowRules,
}

impl Target {
    /// The abilities of `profile`. Those of a `level_9` profile are those of its Direct3D 9 half.
    pub fn of(profile: Profile) -> Self {
        if profile.major >= 4 && !profile.is_level9() {
            return Self {
                indexable_resources: profile.at_least(5, 1),
                computed_handles: profile.at_least(6, 0),
                computed_gather_offsets: profile.at_least(5, 0),
                computed_sample_indices: profile.at_least(4, 1),
                refuses_doubtful_code: !profile.at_least(6, 0),
                restricts_divergence: !profile.at_least(6, 0),
                ..Self::UNRESTRICTED
            };
        }
        let flow = match profile.kind {
            ShaderKind::Vertex | ShaderKind::Pixel => Abilities::of(profile).flow,
            _ => Flow::None,
        };
        Self {
            branches: flow == Flow::Dynamic,
            static_branches: flow >= Flow::Static,
            loops: flow == Flow::Dynamic,
            static_loops: flow >= Flow::Static,
            switches: false,
            early_returns: false,
            integers: false,
            divergent_derivatives: false,
            indexable_temps: false,
            indexable_constants: profile.kind == ShaderKind::Vertex,
            indexable_resources: false,
            computed_handles: false,
            computed_gather_offsets: false,
            computed_sample_indices: false,
            restricts_divergence: true,
            refuses_doubtful_code: true,
            nesting: DEEPEST_LEGACY_NESTING,
            flow: &crate::d3d9::LegacyFlow,
        }
    }

    const UNRESTRICTED: Self = Self {
        branches: true,
        static_branches: true,
        loops: true,
        static_loops: true,
        switches: true,
        early_returns: true,
        integers: true,
        divergent_derivatives: true,
        indexable_temps: true,
        indexable_constants: true,
        indexable_resources: true,
        computed_handles: true,
        computed_gather_offsets: true,
        computed_sample_indices: true,
        restricts_divergence: false,
        refuses_doubtful_code: true,
        nesting: DEEPEST_NESTING,
        flow: &AnyFlow,
    };
}

/// What a target with restricted loops makes of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopSupport {
    /// It cannot run the loop.
    Unsupported,
    /// It can, and the loop should stay unless it is small.
    PreferKept,
    /// It can, but the loop should be unrolled if its trip count is known, since FXC does so and
    /// the choice shows in the registers of uniforms.
    PreferUnrolled,
}

/// A target's rules on single branches and loops. The defaults are those of a target that runs any.
pub trait FlowRules: Sync {
    /// Whether `condition` tests a boolean uniform that the target has a special branch for.
    fn is_static_condition(&self, _: &Program, _: &Function, _condition: Value) -> bool {
        false
    }

    /// What the target makes of the loop that `head` opens. `None` if it treats all loops alike.
    fn loop_support(&self, _: &Program, _: &Function, _head: BlockId) -> Option<LoopSupport> {
        None
    }

    /// The most iterations that the target can run of one loop.
    fn most_iterations(&self) -> u32 {
        u32::MAX
    }

    /// The instructions that a function may grow to by following [`LoopSupport`]'s preferences.
    fn room_for_unrolling(&self) -> usize {
        usize::MAX
    }
}

struct AnyFlow;

impl FlowRules for AnyFlow {}
