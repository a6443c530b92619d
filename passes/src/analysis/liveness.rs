//! When each lane holds a value that is still needed.
//!
//! Time runs through the blocks in order, four ticks to an instruction. A lane is live along the paths of the CFG from
//! its definition to its uses, so it has gaps where an arm does not need it.

use hlslc_vsir::{BlockId, Function, Op, Terminator, Value};
use rustc_hash::FxHashMap;

use super::{FunctionAnalyses, Nesting, equal_but_for_padding};

/// Ticks from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Range {
    pub start: u32,
    pub end: u32,
}

/// The ticks of one instruction, or of a block's end, from the first of its four.
pub mod tick {
    /// Copies of operands are written.
    pub const COPY: u32 = 1;
    /// Operands have been read.
    pub const READ: u32 = 2;
    pub const WRITE: u32 = 3;
    pub const STEP: u32 = 4;
}

/// Gaps are looked for in this many blocks in all, and [`STEPS_A_USE`] more for each use outside a value's own block.
/// Values that come later get none. Otherwise thousands of values across thousands of branches would take their product.
const STEPS: usize = 1 << 18;
const STEPS_A_USE: usize = 8;

/// The ranges of the values of one function.
pub struct Liveness {
    /// By value: its range if it has just one. Otherwise it ends at 0.
    whole: Vec<Range>,
    gapped: FxHashMap<Value, Vec<Range>>,
}

impl PartialEq for Liveness {
    fn eq(&self, other: &Self) -> bool {
        equal_but_for_padding(&self.whole, &other.whole, &Range::default())
            && self.gapped == other.gapped
    }
}

impl Liveness {
    pub fn new(function: &Function) -> Self {
        Self::with_analyses(function, &FunctionAnalyses::default())
    }

    pub(super) fn with_analyses(function: &Function, analyses: &FunctionAnalyses) -> Self {
        let mut finder = Finder {
            function,
            found: Self {
                whole: vec![Range::default(); function.value_count()],
                gapped: FxHashMap::default(),
            },
            definitions: vec![(Function::ENTRY, 0); function.insts.len()],
            distant: Vec::new(),
        };
        let (mut now, mut extents) = (0, Vec::with_capacity(function.blocks.len()));
        for (id, block) in function.blocks.iter() {
            let start = now;
            for param in &block.params {
                finder.definitions[param.index()] = (id, start);
                finder.found.whole[param.lane(0).index()] = Range {
                    start,
                    end: start + 1,
                };
            }
            for &inst in &block.insts {
                let op = function[inst].op;
                finder.definitions[inst.index()] = (id, now + tick::WRITE);
                if !op.is_machine_operand() && !matches!(op, Op::Residency) {
                    finder.read(function.args(inst), id, now + tick::READ);
                }
                if let (Op::Double(_), 2) = (op, function[inst].lanes()) {
                    finder.read(&inst.lanes()[..2], id, now + tick::STEP);
                }
                now += tick::STEP;
            }
            finder.read(block.terminator.args(), id, now + tick::READ);
            now += tick::STEP;
            extents.push(Range { start, end: now });
        }
        if !finder.distant.is_empty() {
            finder.follow_paths(&extents, analyses);
        }
        finder.found
    }

    /// The ranges of a value with no modifiers, sorted and apart. One that needs no register has none.
    #[inline]
    pub fn of(&self, value: Value) -> &[Range] {
        match &self.whole[value.index()] {
            Range { end: 0, .. } if self.gapped.is_empty() => &[],
            Range { end: 0, .. } => self.gapped.get(&value).map_or(&[], Vec::as_slice),
            whole => std::slice::from_ref(whole),
        }
    }

    /// Gives `value` the union of `pieces`.
    fn set(&mut self, value: Value, pieces: &mut Vec<Range>) {
        pieces.sort_unstable();
        pieces.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches {
                last.end.max(next.end)
            } else {
                last.end
            };
            touches
        });
        self.whole[value.index()] = if let [whole] = **pieces {
            whole
        } else {
            self.gapped.insert(value, pieces.clone());
            Range::default()
        };
    }
}

struct Finder<'a> {
    function: &'a Function,
    found: Liveness,
    /// By instruction: the block and tick.
    definitions: Vec<(BlockId, u32)>,
    /// The uses outside a value's own block.
    distant: Vec<(Value, BlockId, u32)>,
}

impl Finder<'_> {
    fn read(&mut self, values: &[Value], block: BlockId, now: u32) {
        for value in values
            .iter()
            .filter(|value| value.is_some())
            .map(|value| value.plain())
        {
            let (home, start) = self.definitions[value.inst().index()];
            if self.function.op(value).is_machine_operand() {
                // Its indices are read by its user. A leaf, which is never defined, has none.
                if start != 0 {
                    self.read(self.function.args(value.inst()), block, now);
                }
            } else if home == block {
                self.found.whole[value.index()] = Range { start, end: now };
            } else {
                self.distant.push((value, block, now));
            }
        }
    }

    /// Walks back from each distant use to the definition.
    fn follow_paths(&mut self, extents: &[Range], analyses: &FunctionAnalyses) {
        let cfg = analyses.cfg(self.function);
        self.distant.sort_unstable();
        // By block: the last value found live on entry.
        let mut entered = vec![Value::NONE; extents.len()];
        let (mut work, mut pieces, mut steps) = (
            Vec::new(),
            Vec::new(),
            STEPS + STEPS_A_USE * self.distant.len(),
        );
        for uses in self.distant.chunk_by(|a, b| a.0 == b.0) {
            let (value, last_block, last_read) = uses[uses.len() - 1];
            let (home, start) = self.definitions[value.inst().index()];
            if steps == 0 {
                let nesting = analyses.nesting(self.function);
                let after = after_loops(self.function, nesting, home, last_block);
                let end = after.map_or(last_read, |merge| extents[merge.index()].start);
                self.found.whole[value.index()] = Range { start, end };
                continue;
            }
            pieces.clear();
            pieces.push(Range {
                start,
                end: extents[home.index()].end,
            });
            for &(_, block, now) in uses {
                pieces.push(Range {
                    start: extents[block.index()].start,
                    end: now,
                });
                work.push(block);
            }
            while let Some(block) = work.pop() {
                if std::mem::replace(&mut entered[block.index()], value) != value {
                    for before in cfg.predecessors(block).filter(|&before| before != home) {
                        pieces.push(extents[before.index()]);
                        work.push(before);
                    }
                }
            }
            steps = steps.saturating_sub(pieces.len());
            self.found.set(value, &mut pieces);
        }
    }
}

/// The block after the outermost loop that brings control back to `user` without passing `home` again.
fn after_loops(
    function: &Function,
    nesting: &Nesting,
    home: BlockId,
    user: BlockId,
) -> Option<BlockId> {
    let ends = nesting
        .ancestors(user)
        .take_while(|&head| head >= home)
        .map(|head| &function[head].terminator);
    ends.filter(|end| matches!(end, Terminator::Loop { .. }))
        .last()?
        .merge()
}
