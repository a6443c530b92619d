//! How often each value is read.

use hlslc_vsir::{Function, InstId, Value};

/// The number of operands that read each value, modifiers aside.
pub struct Uses(Vec<u32>);

impl Uses {
    pub fn new(function: &Function) -> Self {
        let mut uses = Self(vec![0; function.value_count()]);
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
        self.0.get(value.index()).copied().unwrap_or(0)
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
            if value.index() >= self.0.len() {
                self.0.resize(value.index() + 16, 0);
            }
            self.0[value.index()] += 1;
        }
    }

    /// Counts one use less of `value`.
    #[inline]
    pub fn remove(&mut self, value: Value) {
        self.0[value.index()] -= 1;
    }
}
