//! The cache of analyses. Each is computed when a pass first asks for it, and kept until a pass
//! changes the program without declaring that it [preserves](crate::Pass::preserves) it.
//!
//! What the cache hands out borrows the cache and not the function, so a pass can hold it while it
//! edits. It then describes the function as it was. A pass that edits and asks again must call
//! [`Analyses::invalidate`] in between.

use std::cell::OnceCell;

use hlslc_vsir::{Cfg, Function, FunctionId, Program};

use super::liveness::Liveness;
use super::ranges::{Assume, RangeTable};
use super::{Among, Dominators, Nesting, Ranges, Uniformity, UseLists, Uses};

bitflags::bitflags! {
    /// A set of analyses that stay true across a change.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Preserved: u8 {
        /// The CFG and the dominators: the blocks and their edges stay.
        const CFG = 1 << 0;
        /// The constructs stay, and every instruction stays in its block. Leaves may be added.
        const NESTING = 1 << 1;
        /// The use counts and the use lists: no operand changes.
        const USES = 1 << 2;
        const LIVENESS = 1 << 3;
        const UNIFORMITY = 1 << 4;
        const RANGES = 1 << 5;
    }
}

/// The analyses of each function of one program.
#[derive(Default)]
pub struct Analyses {
    functions: Vec<FunctionAnalyses>,
}

impl Analyses {
    /// An empty cache for `program`.
    pub fn new(program: &Program) -> Self {
        let mut analyses = Self::default();
        analyses.invalidate_all(program, Preserved::empty());
        analyses
    }

    /// The analyses of one function. A pass that adds a function calls [`Self::invalidate_all`]
    /// before it asks about it.
    #[inline]
    pub fn of(&self, function: FunctionId) -> &FunctionAnalyses {
        &self.functions[function.index()]
    }

    /// The same, for [`FunctionAnalyses::invalidate`] and [`FunctionAnalyses::take_uses`].
    #[inline]
    pub fn of_mut(&mut self, function: FunctionId) -> &mut FunctionAnalyses {
        &mut self.functions[function.index()]
    }

    /// Forgets the analyses of a function that has changed, except the `preserved` ones.
    pub fn invalidate(&mut self, function: FunctionId, preserved: Preserved) {
        self.of_mut(function).invalidate(preserved);
    }

    /// Does so for every function, and follows a change in their number.
    pub fn invalidate_all(&mut self, program: &Program, preserved: Preserved) {
        for function in &mut self.functions {
            function.invalidate(preserved);
        }
        self.fit(program);
    }

    pub(crate) fn fit(&mut self, program: &Program) {
        self.functions
            .resize_with(program.functions.len(), Default::default);
    }

    /// The name of a kept analysis that differs from a fresh one.
    pub(crate) fn find_stale(&self, program: &Program) -> Option<&'static str> {
        let mut pairs = self.functions.iter().zip(program.functions.iter());
        pairs.find_map(|(kept, (_, function))| kept.find_stale(program, function))
    }
}

/// The analyses of one function, which every method must be given. The default is an empty cache,
/// which serves a function that is not in the program yet.
#[derive(Default)]
pub struct FunctionAnalyses {
    cfg: OnceCell<Cfg>,
    dominators: OnceCell<Dominators>,
    nesting: OnceCell<Nesting>,
    uses: OnceCell<Uses>,
    use_lists: OnceCell<UseLists>,
    liveness: OnceCell<Liveness>,
    /// By [`Among`].
    uniformity: [OnceCell<Uniformity>; Among::ALL.len()],
    ranges: OnceCell<RangeTable>,
    ranges_with_floats: OnceCell<RangeTable>,
}

/// Gives what `cell` holds, first filling it under a tracing span if it is empty.
#[inline]
fn cached<'a, T>(cell: &'a OnceCell<T>, name: &'static str, compute: impl FnOnce() -> T) -> &'a T {
    cell.get_or_init(|| tracing::info_span!("analysis", name).in_scope(compute))
}

impl FunctionAnalyses {
    /// The control flow graph.
    pub fn cfg(&self, function: &Function) -> &Cfg {
        cached(&self.cfg, "cfg", || Cfg::new(function))
    }

    /// The dominator tree.
    pub fn dominators(&self, function: &Function) -> &Dominators {
        cached(&self.dominators, "dominators", || {
            Dominators::new(self.cfg(function))
        })
    }

    /// The tree of constructs, and the block of each instruction.
    pub fn nesting(&self, function: &Function) -> &Nesting {
        cached(&self.nesting, "nesting", || Nesting::new(function))
    }

    /// How often each value is read.
    pub fn uses(&self, function: &Function) -> &Uses {
        cached(&self.uses, "uses", || Uses::new(function))
    }

    /// Takes the use counts out of the cache, for a pass that updates them as it edits.
    pub fn take_uses(&mut self, function: &Function) -> Uses {
        self.uses(function);
        self.uses.take().expect("they have just been computed")
    }

    /// Where each value is read.
    pub fn use_lists(&self, function: &Function) -> &UseLists {
        cached(&self.use_lists, "use-lists", || UseLists::new(function))
    }

    /// The live range of each value.
    pub fn liveness(&self, function: &Function) -> &Liveness {
        cached(&self.liveness, "liveness", || {
            Liveness::with_analyses(function, self)
        })
    }

    /// What may differ `among` invocations.
    pub fn uniformity(&self, program: &Program, function: &Function, among: Among) -> &Uniformity {
        cached(&self.uniformity[among as usize], "uniformity", || {
            let cfg = self.cfg(function);
            Uniformity::find(program, function, cfg, self.nesting(function), among)
        })
    }

    /// The ranges that follow from integers alone. They hold for every input, so code may be
    /// simplified by them.
    pub fn ranges<'a>(&'a self, program: &'a Program, function: &'a Function) -> Ranges<'a> {
        let table = cached(&self.ranges, "ranges", || {
            RangeTable::find(program, function, self, Assume::Nothing)
        });
        Ranges::of_table(program, function, table)
    }

    /// The ranges that FXC bounds loops and indices by: also those that follow from floats, which
    /// are assumed not to be NaN, from tables, and from the trip counts of loops.
    pub fn ranges_with_floats<'a>(
        &'a self,
        program: &'a Program,
        function: &'a Function,
    ) -> Ranges<'a> {
        let table = cached(&self.ranges_with_floats, "ranges", || {
            RangeTable::find(program, function, self, Assume::AsFxc)
        });
        Ranges::of_table(program, function, table)
    }

    /// Forgets all but the `preserved` analyses.
    pub fn invalidate(&mut self, preserved: Preserved) {
        if !preserved.contains(Preserved::CFG) {
            self.cfg.take();
            self.dominators.take();
        }
        if !preserved.contains(Preserved::NESTING) {
            self.nesting.take();
        }
        if !preserved.contains(Preserved::USES) {
            self.uses.take();
            self.use_lists.take();
        }
        if !preserved.contains(Preserved::LIVENESS) {
            self.liveness.take();
        }
        if !preserved.contains(Preserved::UNIFORMITY) {
            self.uniformity = Default::default();
        }
        if !preserved.contains(Preserved::RANGES) {
            self.ranges.take();
            self.ranges_with_floats.take();
        }
    }

    fn find_stale(&self, program: &Program, function: &Function) -> Option<&'static str> {
        let fresh = Self::default();
        if let Some(kept) = self.cfg.get()
            && !has_same_edges(kept, fresh.cfg(function), function)
        {
            return Some("CFG");
        }
        if differs(&self.dominators, || fresh.dominators(function)) {
            return Some("dominators");
        }
        if differs(&self.nesting, || fresh.nesting(function)) {
            return Some("nesting");
        }
        if differs(&self.uses, || fresh.uses(function))
            || differs(&self.use_lists, || fresh.use_lists(function))
        {
            return Some("uses");
        }
        if differs(&self.liveness, || fresh.liveness(function)) {
            return Some("liveness");
        }
        for among in Among::ALL {
            let kept = &self.uniformity[among as usize];
            if differs(kept, || fresh.uniformity(program, function, among)) {
                return Some("uniformity");
            }
        }
        let tables = [
            (&self.ranges, Assume::Nothing),
            (&self.ranges_with_floats, Assume::AsFxc),
        ];
        for (table, assume) in tables {
            if let Some(kept) = table.get()
                && *kept != RangeTable::find(program, function, &fresh, assume)
            {
                return Some("ranges");
            }
        }
        None
    }
}

fn differs<'a, T: PartialEq + 'a>(kept: &OnceCell<T>, fresh: impl FnOnce() -> &'a T) -> bool {
    kept.get().is_some_and(|kept| kept != fresh())
}

fn has_same_edges(kept: &Cfg, fresh: &Cfg, function: &Function) -> bool {
    function.blocks.iter().all(|(block, _)| {
        kept.successors(block).eq(fresh.successors(block))
            && kept.predecessors(block).eq(fresh.predecessors(block))
    })
}
