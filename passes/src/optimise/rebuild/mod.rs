//! Copies a function through a [`Builder`], so that everything is folded and numbered again.
//!
//! This is how passes restructure code. They never edit the CFG: a [`Rewrite`] may replace any
//! instruction, and chooses a [`Plan`] for each `if`, loop, switch and call. Inlining, unrolling
//! and if-conversion are all such plans.
//!
//! # Algorithm
//! One recursive walk of the source's tree of constructs, in source order, emits the copy.
//!
//! - **Values.** A table maps each value of the source to its latest copy. A region that is copied
//!   again, as in an unrolled loop, overwrites its entries.
//! - **Block parameters** become slots of the builder. A jump writes its arguments to the slots of
//!   its target, and the target reads them. The builder then places the parameters that the new
//!   control flow needs, so no plan repairs SSA.
//! - **Jumps** out of a construct that the copy no longer has become flags: see `exits.rs`.
//! - **Flattened arms** run on every path, so their writes are put under a predicate.
//!
//! # Invariants
//! 1. A value of the source is visible only inside the construct that makes it. So when the walk
//!    meets a use, the table's entry is from this very copy of the definition.
//! 2. The walk sets the landing of a block before it copies any jump to that block.
//! 3. Each region's copy closes every construct of the builder that it opens.

mod branches;
mod copier;
mod debug;
mod exits;
mod loops;
mod plans;
mod variants;

use hlslc_vsir::debug::DebugInfo;
use hlslc_vsir::{BlockId, Builder, Function, Inst, InstId, Value};

use self::copier::Copier;
pub(crate) use self::plans::Plans;
pub(crate) use self::variants::Variants;
use crate::Context;
use crate::analysis::Exit;

/// Which of the builder's algebraic rules apply to a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folding {
    /// Those that keep every bit of every result.
    Exact,
    /// Also those that may round differently or assume finite floats, except on precise values.
    Relaxed,
}

impl Folding {
    /// Legal code never depends on a relaxed rule, so they are among a pass's optional work.
    pub(crate) fn of(context: &Context<'_>) -> Self {
        if context.only_required() {
            Self::Exact
        } else {
            Self::Relaxed
        }
    }
}

/// What becomes of a construct.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Plan<'a> {
    /// It stays what it is.
    Copy,
    /// An `if` stays, even where the one around it is flattened.
    Stay,
    /// It is left out. Its results become undefined.
    Remove,
    /// Both arms of an `if` run, and selects choose the results. No jump may leave the arms, and
    /// they may write only by discards and by stores to variables.
    Flatten,
    /// An `if` loses one level of nesting. The given arm, if any, runs on every path as for
    /// [`Self::Flatten`], but may hold `if`s with this plan. The other arms follow it, each under
    /// an `if` of its own.
    Unnest(Option<BlockId>),
    /// A switch becomes a chain of `if`s.
    Chain,
    /// A loop becomes copies of its body.
    Unroll(Unrolling),
    /// A loop continues only at the end of its body.
    SingleContinue,
    /// A loop in a flattened arm goes under an `if`, so that it runs only where the arm would have.
    Guarded,
    /// A call becomes a copy of this callee.
    Inline(&'a Function),
}

/// How a loop is unrolled. Whoever plans it vouches that the last copy never continues.
#[derive(Clone, Copy)]
pub struct Unrolling {
    /// How often the body is copied. A loop that tests first needs one copy more than its trip
    /// count, for the test that ends it.
    pub copies: u32,
    /// An exit that the last copy takes whatever its condition is, and that the first
    /// [`Exit::passed`] copies do not take.
    pub forced_exit: Option<Exit>,
}

/// A construct that is about to be copied.
pub struct Site<'a> {
    pub source: &'a Function,
    /// The block whose terminator opens it.
    pub head: BlockId,
    pub builder: &'a Builder,
    copies: &'a [Value],
}

impl Site<'_> {
    /// The bits of a value from before the construct, if its copy is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        let of_copy = || {
            self.builder
                .function()
                .constant_bits(self.copies[value.index()])
        };
        self.source.constant_bits(value).or_else(of_copy)
    }
}

/// The choices of one pass. The defaults copy everything, and `()` has just those.
pub trait Rewrite<'a> {
    /// Runs before anything is copied.
    fn begin(&mut self, _builder: &mut Builder) {}

    /// Names the instruction of the source that [`Self::inst`] gets next.
    fn enter(&mut self, _id: InstId) {}

    /// Emits the replacement of an instruction, or returns `None` to copy it. The operands are
    /// copies already, and the builder has the instruction's span, flags and precision.
    fn inst(
        &mut self,
        _builder: &mut Builder,
        _inst: &Inst,
        _args: &[Value],
    ) -> Option<[Value; 4]> {
        None
    }

    /// Chooses what becomes of a construct. It is asked once for each copy of the construct.
    fn plan(&mut self, _site: &Site<'_>) -> Plan<'a> {
        Plan::Copy
    }

    /// Whether all returns should become one, at the end.
    fn merges_returns(&self) -> bool {
        false
    }

    /// Runs before the single return of [`Self::merges_returns`].
    fn end(&mut self, _builder: &mut Builder) {}

    /// Where the calls that [`Plan::Inline`] replaces are recorded, if anywhere.
    fn debug_info(&mut self) -> Option<&mut DebugInfo> {
        None
    }
}

impl Rewrite<'_> for () {}

/// Copies `source`, a function in the generic stage, as `rewrite` chooses.
pub fn rebuild<'a>(
    source: &'a Function,
    folding: Folding,
    rewrite: &mut dyn Rewrite<'a>,
) -> Function {
    let mut builder = Builder::new(source.name.clone(), source.insts.len());
    builder.relaxed = folding == Folding::Relaxed;
    rewrite.begin(&mut builder);
    Copier::new(builder, rewrite).copy_function(source)
}
