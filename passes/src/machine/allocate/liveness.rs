//! When each lane holds a value that is still needed.
//!
//! Time runs through the blocks in order, four ticks to an instruction. A lane is live along the paths of the CFG from
//! its definition to its uses, so it has gaps where an arm does not need it.

use hlslc_vsir::{BlockId, Cfg, Function, Op, Value};
use smallvec::SmallVec;

/// Ticks from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Range {
    pub start: u32,
    pub end: u32,
}

/// Sorted and apart.
pub(crate) type Ranges = SmallVec<[Range; 2]>;

/// The ticks of one instruction, or of a block's end, from the first of its four.
pub(crate) mod tick {
    /// Copies of operands are written.
    pub const COPY: u32 = 1;
    /// Operands have been read.
    pub const READ: u32 = 2;
    pub const WRITE: u32 = 3;
    pub const STEP: u32 = 4;
}

/// The ranges of each value, by [`Value::index`]. A value that needs no register has none.
pub(crate) fn ranges(function: &Function) -> Vec<Ranges> {
    let mut finder = Finder {
        function,
        ranges: vec![Ranges::new(); function.value_count()],
        definitions: vec![(Function::ENTRY, 0); function.insts.len()],
        distant: Vec::new(),
    };
    let (mut now, mut extents) = (0, Vec::with_capacity(function.blocks.len()));
    for (id, block) in function.blocks.iter() {
        let start = now;
        for param in &block.params {
            finder.definitions[param.index()] = (id, start);
            finder.ranges[param.lane(0).index()].push(Range { start, end: start + 1 });
        }
        for &inst in &block.insts {
            finder.definitions[inst.index()] = (id, now + tick::WRITE);
            if !function[inst].op.is_operand() && function[inst].op != Op::Residency {
                finder.read(function.args(inst), id, now + tick::READ);
            }
            if let (Op::Double(_), 2) = (function[inst].op, function[inst].lanes()) {
                finder.read(&inst.lanes()[..2], id, now + tick::STEP);
            }
            now += tick::STEP;
        }
        finder.read(block.end.args(), id, now + tick::READ);
        now += tick::STEP;
        extents.push(Range { start, end: now });
    }
    if !finder.distant.is_empty() {
        finder.follow_paths(&extents);
    }
    finder.ranges
}

struct Finder<'a> {
    function: &'a Function,
    ranges: Vec<Ranges>,
    /// By instruction: the block and tick.
    definitions: Vec<(BlockId, u32)>,
    /// The uses outside a value's own block.
    distant: Vec<(Value, BlockId, u32)>,
}

impl Finder<'_> {
    fn read(&mut self, values: &[Value], block: BlockId, now: u32) {
        for value in values.iter().filter(|value| value.is_some()).map(|value| value.plain()) {
            let (home, start) = self.definitions[value.inst().index()];
            if self.function.op(value).is_operand() {
                // Its indices are read by its user.
                self.read(self.function.args(value.inst()), block, now);
            } else if home == block {
                let ranges = &mut self.ranges[value.index()];
                ranges.clear();
                ranges.push(Range { start, end: now });
            } else {
                self.distant.push((value, block, now));
            }
        }
    }

    /// Walks back from each distant use to the definition.
    fn follow_paths(&mut self, extents: &[Range]) {
        let cfg = Cfg::new(self.function);
        self.distant.sort_unstable_by_key(|&(value, ..)| value);
        // By block: the last value found live on entry.
        let mut entered = vec![Value::NONE; extents.len()];
        let (mut work, mut pieces) = (Vec::new(), Vec::new());
        for uses in self.distant.chunk_by(|a, b| a.0 == b.0) {
            let value = uses[0].0;
            let (home, start) = self.definitions[value.inst().index()];
            pieces.clear();
            pieces.push(Range { start, end: extents[home.index()].end });
            for &(_, block, now) in uses {
                pieces.push(Range { start: extents[block.index()].start, end: now });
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
            pieces.sort_unstable();
            let ranges = &mut self.ranges[value.index()];
            ranges.clear();
            for &piece in &pieces {
                match ranges.last_mut() {
                    Some(last) if piece.start <= last.end => last.end = last.end.max(piece.end),
                    _ => ranges.push(piece),
                }
            }
        }
    }
}
