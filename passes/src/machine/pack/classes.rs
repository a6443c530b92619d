//! The sets of instructions whose results are meant to share a register.
//!
//! A result that is made as one of its operands dies can take that operand's component. Such a chain of lanes is a
//! *line*, and a class has room for four lines.

use hlslc_vsir::{Function, InstId, Value};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::Uses;
use crate::machine::is_temporary;

type Params = SmallVec<[InstId; 4]>;

/// The first lane of each line; [`Value::NONE`] after the last.
#[derive(Clone, Copy, Default)]
struct Lines([Value; 4]);

impl Lines {
    fn len(self) -> usize {
        self.0.iter().take_while(|line| line.is_some()).count()
    }

    /// The lines of both, if there is room for them.
    fn with(mut self, other: Self) -> Option<Self> {
        for line in other.0.into_iter().take_while(|line| line.is_some()) {
            *self
                .0
                .iter_mut()
                .find(|own| own.is_none() || **own == line)? = line;
        }
        Some(self)
    }
}

pub(super) struct Classes {
    sets: UnionFind<u32>,
    /// By representative.
    lines: Vec<Lines>,
    /// By representative: the block parameters among the members, if there are any.
    params: FxHashMap<InstId, Params>,
}

/// The operand of `id` that nothing can read after it, preferably one that descends from a vector.
fn dying_operand(
    function: &Function,
    uses: &Uses,
    id: InstId,
    line_of: impl Fn(Value) -> Value,
) -> Option<Value> {
    let args = function.args(id);
    let reads = |user: InstId, value: Value| {
        function
            .args(user)
            .iter()
            .filter(|arg| arg.plain() == value)
            .count() as u32
    };
    let dies = |&value: &Value| {
        let is_new = |&(at, arg): &(usize, &Value)| {
            !args[..at]
                .iter()
                .any(|earlier| earlier.inst() == arg.inst())
        };
        let feeders = args
            .iter()
            .enumerate()
            .filter(is_new)
            .filter(|(_, arg)| is_temporary(function, **arg));
        uses.of(value) == 1
            || uses.of(value)
                == reads(id, value)
                    + feeders
                        .map(|(_, arg)| reads(arg.inst(), value))
                        .sum::<u32>()
    };
    let dying = args
        .iter()
        .map(|arg| arg.plain())
        .filter(|&arg| is_temporary(function, arg))
        .filter(dies);
    dying.min_by_key(|&value| function[line_of(value).inst()].lanes() == 1)
}

impl Classes {
    pub(super) fn new(function: &Function, uses: &Uses) -> Self {
        let mut lines = vec![Lines::default(); function.insts.len()];
        for (_, block) in function.blocks.iter() {
            for &id in block.params.iter().chain(&block.insts) {
                let mut own = Lines::default();
                let line_of = |value: Value| {
                    if function[value.inst()].lanes() == 1 {
                        lines[value.inst().index()].0[0]
                    } else {
                        value
                    }
                };
                if function[id].op.is_lanewise() && function[id].lanes() == 1 {
                    own.0[0] =
                        dying_operand(function, uses, id, line_of).map_or(id.lane(0), line_of);
                } else {
                    own.0
                        .iter_mut()
                        .zip(uses.lanes(id))
                        .for_each(|(line, lane)| *line = lane);
                }
                lines[id.index()] = own;
            }
        }
        let params = function.blocks.iter().flat_map(|(_, block)| &block.params);
        let params = params
            .map(|&param| (param, smallvec::smallvec![param]))
            .collect();
        Self {
            sets: UnionFind::new(function.insts.len()),
            lines,
            params,
        }
    }

    /// Makes room for a leaf that has just been added to the function.
    pub(super) fn grow(&mut self) {
        self.sets.new_set();
        self.lines.push(Lines::default());
    }

    #[inline]
    pub(super) fn find(&mut self, id: InstId) -> InstId {
        InstId::new(self.sets.find_mut(id.index() as u32) as usize)
    }

    pub(super) fn size(&mut self, id: InstId) -> usize {
        let class = self.find(id);
        self.lines[class.index()].len()
    }

    /// Whether `a` and `b` are in one class, or could be.
    #[inline]
    pub(super) fn fit(&mut self, a: InstId, b: InstId) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        a == b || self.lines[a.index()].with(self.lines[b.index()]).is_some()
    }

    /// Joins two different classes if they fit, and returns the parameters that this brings together.
    pub(super) fn unite(&mut self, a: InstId, b: InstId) -> Option<Params> {
        let (a, b) = (self.find(a), self.find(b));
        let lines = self.lines[a.index()].with(self.lines[b.index()])?;
        self.sets.union(a.index() as u32, b.index() as u32);
        let class = self.find(a);
        self.lines[class.index()] = lines;
        if self.params.is_empty() {
            return Some(Params::new());
        }
        let (joined, is_new) = match (self.params.remove(&a), self.params.remove(&b)) {
            (Some(mut first), Some(second)) => {
                first.extend(second);
                (first, true)
            }
            (Some(only), None) | (None, Some(only)) => (only, false),
            (None, None) => return Some(Params::new()),
        };
        let brought = if is_new {
            joined.clone()
        } else {
            Params::new()
        };
        self.params.insert(class, joined);
        Some(brought)
    }
}
