//! The live ranges of each value: when it holds something that is still needed.
//!
//! Time is counted in *ticks*. It runs through the blocks in order, with [`tick::STEP`] ticks for
//! each instruction and for each terminator. A value is live along every path of the CFG from its
//! definition to a use. That is found value by value, walking back from each use until the
//! definition is reached, so a value has *holes* in the arms that do not need it.

use hlslc_vsir::{BlockId, Cfg, Function, Op, Terminator, Value};
use rustc_hash::FxHashMap;

use super::{FunctionAnalyses, Nesting, equal_but_for_padding};

/// The ticks from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LiveRange {
    pub start: u32,
    pub end: u32,
}

/// The ticks of one instruction or terminator, counted from its first.
///
/// An operand's range ends before a result's begins, so a result may overwrite an operand.
pub mod tick {
    /// The register allocator's copies of the operands are written.
    pub const COPY: u32 = 1;
    /// The operands have been read.
    pub const READ: u32 = 2;
    /// The results are written.
    pub const WRITE: u32 = 3;
    /// The next instruction starts.
    pub const STEP: u32 = 4;
}

/// The walks of one function visit this many blocks, and [`BUDGET_PER_USE`] more for each use
/// outside a value's own block. The values that are left then get no holes. Without a budget,
/// thousands of values across thousands of branches would take the product of the two.
const BUDGET: usize = 1 << 18;
const BUDGET_PER_USE: usize = 8;

/// The live ranges of the values of one function.
pub struct Liveness {
    /// By value: its range if it has exactly one. Otherwise the entry ends at 0.
    single: Vec<LiveRange>,
    with_holes: FxHashMap<Value, Vec<LiveRange>>,
}

impl PartialEq for Liveness {
    fn eq(&self, other: &Self) -> bool {
        equal_but_for_padding(&self.single, &other.single, &LiveRange::default())
            && self.with_holes == other.with_holes
    }
}

impl Liveness {
    pub(super) fn with_analyses(function: &Function, analyses: &FunctionAnalyses) -> Self {
        let leaf = Point {
            block: Function::ENTRY,
            tick: 0,
        };
        let mut finder = Finder {
            function,
            liveness: Self {
                single: vec![LiveRange::default(); function.value_count()],
                with_holes: FxHashMap::default(),
            },
            definitions: vec![leaf; function.insts.len()],
            extents: Vec::with_capacity(function.blocks.len()),
            distant_uses: Vec::new(),
        };
        finder.scan_blocks();
        if !finder.distant_uses.is_empty() {
            finder.follow_distant_uses(analyses);
        }
        finder.liveness
    }

    /// The ranges of a value with no modifiers, sorted and disjoint. A value that needs no register
    /// has none.
    #[inline]
    pub fn of(&self, value: Value) -> &[LiveRange] {
        match &self.single[value.index()] {
            LiveRange { end: 0, .. } if self.with_holes.is_empty() => &[],
            LiveRange { end: 0, .. } => self.with_holes.get(&value).map_or(&[], Vec::as_slice),
            single => std::slice::from_ref(single),
        }
    }

    /// Gives `value` the union of `pieces`.
    fn set(&mut self, value: Value, pieces: &mut Vec<LiveRange>) {
        pieces.sort_unstable();
        pieces.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
        if let [single] = **pieces {
            self.single[value.index()] = single;
        } else {
            self.single[value.index()] = LiveRange::default();
            self.with_holes.insert(value, pieces.clone());
        }
    }
}

/// A tick, and the block that it is in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    block: BlockId,
    tick: u32,
}

/// A use outside the block that defines the value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct DistantUse {
    value: Value,
    at: Point,
}

struct Finder<'a> {
    function: &'a Function,
    liveness: Liveness,
    /// By instruction. A leaf is never defined, and keeps tick 0.
    definitions: Vec<Point>,
    /// By block: its ticks.
    extents: Vec<LiveRange>,
    distant_uses: Vec<DistantUse>,
}

impl Finder<'_> {
    /// Numbers the ticks, and finds the ranges of the values that only their own block reads.
    fn scan_blocks(&mut self) {
        let function = self.function;
        let mut now = 0;
        for (block, contents) in function.blocks.iter() {
            let start = now;
            let at = |tick| Point { block, tick };
            for param in &contents.params {
                // Jumps write a parameter even if nothing reads it.
                self.definitions[param.index()] = at(start);
                let end = start + 1;
                self.liveness.single[param.lane(0).index()] = LiveRange { start, end };
            }
            for &inst in &contents.insts {
                let op = function[inst].op;
                self.definitions[inst.index()] = at(now + tick::WRITE);
                // The operand of a status only names its access, and is not read.
                if !op.is_machine_operand() && !matches!(op, Op::Residency) {
                    self.read(function.args(inst), at(now + tick::READ));
                }
                // Both halves of a double are written, even if only one is read.
                if matches!(op, Op::Double(_)) && function[inst].lanes() == 2 {
                    self.read(&inst.lanes()[..2], at(now + tick::STEP));
                }
                now += tick::STEP;
            }
            self.read(contents.terminator.args(), at(now + tick::READ));
            now += tick::STEP;
            self.extents.push(LiveRange { start, end: now });
        }
    }

    fn read(&mut self, operands: &[Value], at: Point) {
        for operand in operands.iter().filter(|operand| operand.is_some()) {
            let value = operand.plain();
            let definition = self.definitions[value.inst().index()];
            if self.function.op(value).is_machine_operand() {
                // It gives no code where it stands, so its indices are read here, by its user.
                if definition.tick != 0 {
                    self.read(self.function.args(value.inst()), at);
                }
            } else if definition.block == at.block {
                self.liveness.single[value.index()] = LiveRange {
                    start: definition.tick,
                    end: at.tick,
                };
            } else {
                self.distant_uses.push(DistantUse { value, at });
            }
        }
    }

    fn follow_distant_uses(&mut self, analyses: &FunctionAnalyses) {
        let mut distant_uses = std::mem::take(&mut self.distant_uses);
        distant_uses.sort_unstable();
        let mut budget = BUDGET + BUDGET_PER_USE * distant_uses.len();
        let mut walk = Walk {
            cfg: analyses.cfg(self.function),
            extents: &self.extents,
            live_in: vec![Value::NONE; self.extents.len()],
            worklist: Vec::new(),
            pieces: Vec::new(),
        };
        for uses in distant_uses.chunk_by(|a, b| a.value == b.value) {
            let last = uses[uses.len() - 1];
            let definition = self.definitions[last.value.inst().index()];
            if budget == 0 {
                let nesting = analyses.nesting(self.function);
                let range = self.range_without_holes(nesting, definition, last.at);
                self.liveness.single[last.value.index()] = range;
            } else {
                walk.find_pieces(definition, uses);
                budget = budget.saturating_sub(walk.pieces.len());
                self.liveness.set(last.value, &mut walk.pieces);
            }
        }
    }

    /// Blocks stand in source order, so only a loop can lead from after the last use back to a use.
    /// The range therefore goes on to the end of the outermost loop that holds the last use but not
    /// the definition.
    fn range_without_holes(&self, nesting: &Nesting, definition: Point, last: Point) -> LiveRange {
        let mut end = last.tick;
        let constructs = nesting.ancestors(last.block);
        for head in constructs.take_while(|&head| head >= definition.block) {
            if let Terminator::Loop { merge, .. } = self.function[head].terminator {
                end = self.extents[merge.index()].start;
            }
        }
        LiveRange {
            start: definition.tick,
            end,
        }
    }
}

/// The walk back from the uses of a value to its definition. Its buffers serve one value after
/// another.
struct Walk<'a> {
    cfg: &'a Cfg,
    extents: &'a [LiveRange],
    /// By block: the latest value that was found to be live on entry.
    live_in: Vec<Value>,
    worklist: Vec<BlockId>,
    pieces: Vec<LiveRange>,
}

impl Walk<'_> {
    fn find_pieces(&mut self, definition: Point, uses: &[DistantUse]) {
        let value = uses[0].value;
        self.pieces.clear();
        self.pieces.push(LiveRange {
            start: definition.tick,
            end: self.extents[definition.block.index()].end,
        });
        for DistantUse { at, .. } in uses {
            self.pieces.push(LiveRange {
                start: self.extents[at.block.index()].start,
                end: at.tick,
            });
            self.worklist.push(at.block);
        }
        // A value that is live on entry to a block is live through each of its predecessors. The
        // definition dominates every use, so each walk ends there.
        while let Some(block) = self.worklist.pop() {
            if self.live_in[block.index()] == value {
                continue;
            }
            self.live_in[block.index()] = value;
            for predecessor in self.cfg.predecessors(block) {
                if predecessor != definition.block {
                    self.pieces.push(self.extents[predecessor.index()]);
                    self.worklist.push(predecessor);
                }
            }
        }
    }
}
