//! How often, and where, each value is read. A value's modifiers make no difference.

use hlslc_vsir::{BlockId, Function, InstId, Value};

use super::equal_but_for_padding;

/// The number of operands that read each value.
#[derive(Clone, Debug)]
pub struct Uses {
    /// By [`Value::index`].
    counts: Vec<u32>,
}

impl Uses {
    /// Counts the operands of the instructions in blocks, and of terminators.
    pub(super) fn new(function: &Function) -> Self {
        let mut uses = Self {
            counts: vec![0; function.value_count()],
        };
        for (_, block) in function.blocks.iter() {
            for &id in &block.insts {
                uses.add(function.args(id));
            }
            uses.add(block.terminator.args());
        }
        uses
    }

    /// Values made since the counting have no uses until [`Self::add`] gives them some.
    #[inline]
    pub fn of(&self, value: Value) -> u32 {
        self.counts.get(value.index()).copied().unwrap_or(0)
    }

    /// The lanes of an instruction that are read.
    #[inline]
    pub fn lanes(&self, id: InstId) -> impl Iterator<Item = Value> + '_ {
        id.lanes().into_iter().filter(|&value| self.of(value) > 0)
    }

    /// Counts one more use of each of `values` that is present.
    #[inline]
    pub fn add(&mut self, values: &[Value]) {
        for value in values.iter().filter(|value| value.is_some()) {
            if value.index() >= self.counts.len() {
                self.counts.resize(value.index() + 1, 0);
            }
            self.counts[value.index()] += 1;
        }
    }

    /// Counts one use less of `value`.
    #[inline]
    pub fn remove(&mut self, value: Value) {
        self.counts[value.index()] -= 1;
    }
}

impl PartialEq for Uses {
    fn eq(&self, other: &Self) -> bool {
        equal_but_for_padding(&self.counts, &other.counts, &0)
    }
}

/// One operand that reads a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The block that the reader is in.
    pub block: BlockId,
    /// The instruction that reads; `None` for the block's terminator.
    pub inst: Option<InstId>,
    /// The position among the reader's operands.
    pub operand: u32,
}

/// The operands that read each value. They are not updated by edits.
#[derive(Clone, Debug)]
pub struct UseLists {
    /// By [`Value::index`]: where the value's list ends in `uses`, and so where the next begins.
    ends: Vec<u32>,
    uses: Vec<Use>,
}

impl UseLists {
    /// A counting sort of all operands by the value that they read.
    pub(super) fn new(function: &Function) -> Self {
        // Each entry begins as the start of its list, and moves to the end as the list is filled.
        let mut ends = Uses::new(function).counts;
        let mut total = 0;
        for entry in &mut ends {
            total += std::mem::replace(entry, total);
        }
        let unfilled = Use {
            block: Function::ENTRY,
            inst: None,
            operand: 0,
        };
        let mut uses = vec![unfilled; total as usize];
        let mut record = |block, inst, operands: &[Value]| {
            for (operand, value) in (0..).zip(operands).filter(|(_, value)| value.is_some()) {
                let next = &mut ends[value.index()];
                uses[*next as usize] = Use {
                    block,
                    inst,
                    operand,
                };
                *next += 1;
            }
        };
        for (id, block) in function.blocks.iter() {
            for &inst in &block.insts {
                record(id, Some(inst), function.args(inst));
            }
            record(id, None, block.terminator.args());
        }
        Self { ends, uses }
    }

    /// The uses of `value`, in the order of the code.
    pub fn of(&self, value: Value) -> &[Use] {
        let Some(&end) = self.ends.get(value.index()) else {
            return &[];
        };
        let start = self.ends[..value.index()].last().copied().unwrap_or(0);
        &self.uses[start as usize..end as usize]
    }
}

impl PartialEq for UseLists {
    fn eq(&self, other: &Self) -> bool {
        let total = self.uses.len() as u32;
        self.uses == other.uses && equal_but_for_padding(&self.ends, &other.ends, &total)
    }
}
