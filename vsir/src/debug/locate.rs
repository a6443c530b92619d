//! Finds the registers that hold the source's variables, in the allocated stage.
//!
//! # Algorithm
//! It is a forward dataflow analysis, like LLVM's `LiveDebugValues`, over two maps: what each
//! register holds, and what each part of a variable holds. A part is wherever its value is. So a
//! variable follows copies, and stays readable after its last use until its register is written.
//!
//! Both maps say what *must* hold, so where paths meet only what they agree on is kept. One pass in
//! source order is enough. Every forward edge into a block has been seen by then, and a loop's header
//! forgets every register and part that the loop writes, which is all that a back edge could change.
//! The header's parameters and their bindings then bring back what the loop carries.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hlslc_common::InlinedAt;
use hlslc_common::arithmetic::{Alu, Width};

use super::{Binding, DebugInfo, Held, Part, Piece};
use crate::{Allocation, BlockId, ElementId, Function, InstFlags, InstId, Op, Terminator, Value};

/// The most entries that are copied from block to block. Later blocks start with none.
const MOST_WORK: usize = 1 << 24;

/// Where a machine instruction stands in its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// Where paths have met and nothing of the block has happened.
    Start(BlockId),
    Before(InstId),
    /// At the terminator.
    End(BlockId),
}

/// One component of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    Temp {
        register: u32,
        component: u8,
    },
    Output {
        element: ElementId,
        lane: u8,
    },
    Input {
        element: ElementId,
        vertex: Option<u32>,
        lane: u8,
    },
}

/// One copy of a part: see [`DebugInfo::owner_of`].
type Key = (InlinedAt, Part);

/// A part of a variable is in `location` just before each of some instructions runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Residence {
    pub owner: InlinedAt,
    /// A 64-bit number is never whole here.
    pub part: Part,
    pub location: Location,
    /// Positions among the points that were asked about.
    pub instructions: Range<usize>,
}

#[derive(Clone, Default)]
struct State {
    registers: BTreeMap<Location, Held>,
    parts: BTreeMap<Key, Held>,
}

impl State {
    fn meet(&mut self, other: &Self) {
        let registers = &mut self.registers;
        registers.retain(|location, held| other.registers.get(location) == Some(held));
        let parts = &mut self.parts;
        parts.retain(|key, held| other.parts.get(key) == Some(held));
    }
}

struct Locator<'a> {
    debug: &'a DebugInfo,
    function: &'a Function,
    /// Whether the code declares an input or an output.
    is_declared: &'a dyn Fn(Location) -> bool,
    state: State,
    /// The two maps of the state, by what is held.
    copies: BTreeSet<(Held, Location)>,
    holders: BTreeSet<(Held, Key)>,
    /// What the result of each plain copy is a copy of.
    originals: BTreeMap<Value, Held>,
    /// Points are numbered as the walk meets them. This is the number of the next.
    time: usize,
    /// Where each part is, and since when.
    open: BTreeMap<Key, (Location, usize)>,
    /// Their ranges are of times.
    closed: Vec<Residence>,
}

/// Where the variables are at each of `points`, which are those of the machine's instructions in
/// their order. The result is sorted by owner, part and position.
pub fn locate(
    debug: &DebugInfo,
    function: &Function,
    points: &[Point],
    is_declared: &dyn Fn(Location) -> bool,
) -> Vec<Residence> {
    let mut locator = Locator {
        debug,
        function,
        is_declared,
        state: State::default(),
        copies: BTreeSet::new(),
        holders: BTreeSet::new(),
        originals: BTreeMap::new(),
        time: 0,
        open: BTreeMap::new(),
        closed: Vec::new(),
    };
    locator.walk();

    // The instructions follow the walk, but for function bodies that a writer has moved.
    let times = times_of(function, points);
    let mut residences = Vec::new();
    let mut first = 0;
    for run in times.chunk_by(|a, b| a <= b) {
        for residence in &locator.closed {
            let Range { start, end } = residence.instructions;
            let [start, end] = [start, end].map(|at| first + run.partition_point(|&it| it < at));
            if start < end {
                let instructions = start..end;
                residences.push(Residence {
                    instructions,
                    ..*residence
                });
            }
        }
        first += run.len();
    }
    residences.sort_by_key(|it| (it.owner, it.part, it.instructions.start));
    residences.dedup_by(|next, last| {
        let continues = (last.owner, last.part, last.location, last.instructions.end)
            == (
                next.owner,
                next.part,
                next.location,
                next.instructions.start,
            );
        if continues {
            last.instructions.end = next.instructions.end;
        }
        continues
    });
    residences
}

/// The number that the walk gives each point.
fn times_of(function: &Function, points: &[Point]) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut of_insts = vec![0; function.insts.len()];
    let mut time = 0;
    for (_, block) in function.blocks.iter() {
        starts.push(time);
        for (position, id) in block.insts.iter().enumerate() {
            of_insts[id.index()] = time + 1 + position;
        }
        time += block.insts.len() + 2;
    }
    let time_of = |point: &Point| match *point {
        Point::Start(block) => starts[block.index()],
        Point::Before(id) => of_insts[id.index()],
        Point::End(block) => starts[block.index()] + function[block].insts.len() + 1,
    };
    points.iter().map(time_of).collect()
}

fn location_of(function: &Function, value: Value) -> Option<Location> {
    match function.allocation(value) {
        Allocation::None => None,
        Allocation::Temp {
            register,
            component,
        } => Some(Location::Temp {
            register,
            component,
        }),
        Allocation::Output { element, lane } => Some(Location::Output { element, lane }),
    }
}

/// The lanes of `id` that are written to registers.
fn writes_of(function: &Function, id: InstId) -> impl Iterator<Item = (Value, Location)> {
    let lanes = id.lanes().into_iter().take(function[id].lanes());
    lanes.filter_map(|value| Some((value, location_of(function, value)?)))
}

/// The entries of an index that are about `held`.
fn entries_of<T: Ord + Copy>(
    index: &BTreeSet<(Held, T)>,
    held: Held,
    least: T,
) -> impl Iterator<Item = T> {
    let entries = index.range((held, least)..);
    entries.map_while(move |&(other, item)| (other == held).then_some(item))
}

impl Locator<'_> {
    fn walk(&mut self) {
        let function = self.function;
        let last_blocks = self.last_blocks_of_calls();
        let mut entries: Vec<Option<State>> = vec![None; function.blocks.len()];
        let mut work = 0;
        for (id, block) in function.blocks.iter() {
            let mut state = entries[id.index()].take().unwrap_or_default();
            // No code can show the variables of a call that has ended for good.
            state.parts.retain(|(owner, _), _| {
                *owner == InlinedAt::NONE || last_blocks.get(owner) >= Some(&id)
            });
            self.enter(state, &block.params);
            self.block(id);

            for next in block.terminator.successors() {
                work += self.state.registers.len() + self.state.parts.len();
                if next <= id {
                    continue;
                }
                match &mut entries[next.index()] {
                    entry if work > MOST_WORK => *entry = Some(State::default()),
                    Some(known) => known.meet(&self.state),
                    entry => *entry = Some(self.state.clone()),
                }
            }
            if let Terminator::Loop { header, merge, .. } = block.terminator
                && let Some(state) = &mut entries[header.index()]
            {
                self.forget_writes(state, header.index()..merge.index());
            }
        }
        self.enter(State::default(), &[]);
    }

    /// For each inlined call that has code, the last block with some.
    fn last_blocks_of_calls(&self) -> BTreeMap<InlinedAt, BlockId> {
        let mut last_blocks = BTreeMap::new();
        for (id, block) in self.function.blocks.iter().rev() {
            let spans = block.insts.iter().map(|&inst| self.function[inst].span);
            for span in spans.chain([block.span]) {
                for (call, _) in self.debug.calls(span) {
                    if last_blocks.contains_key(&call) {
                        break;
                    }
                    last_blocks.insert(call, id);
                }
            }
        }
        last_blocks
    }

    fn forget_writes(&self, state: &mut State, blocks: Range<usize>) {
        let function = self.function;
        for block in blocks.map(|index| &function[BlockId::new(index)]) {
            for &id in block.params.iter().chain(&block.insts) {
                for (_, location) in writes_of(function, id) {
                    state.registers.remove(&location);
                }
                if matches!(function[id].op, Op::Emit(_)) {
                    (state.registers).retain(|it, _| matches!(it, Location::Temp { .. }));
                }
            }
            for (key, held) in block.bindings.iter().flat_map(|it| self.words_of(it)) {
                if state.parts.get(&key) != Some(&held) {
                    state.parts.remove(&key);
                }
            }
        }
    }

    /// Starts a block in `state`.
    fn enter(&mut self, mut state: State, params: &[InstId]) {
        for (value, location) in params.iter().flat_map(|&id| writes_of(self.function, id)) {
            state.registers.insert(location, Held::Value(value));
        }
        self.copies = state.registers.iter().map(|(&at, &it)| (it, at)).collect();
        self.holders = state.parts.iter().map(|(&key, &it)| (it, key)).collect();
        self.state = state;
        let keys = self.open.keys().chain(self.state.parts.keys());
        for key in keys.copied().collect::<Vec<_>>() {
            self.update(key, None);
        }
    }

    fn block(&mut self, block: BlockId) {
        let function = self.function;
        let mut bindings = function.bindings_in(block).into_iter().peekable();
        while let Some((_, binding)) = bindings.next_if(|&(at, it)| at == 0 && it.is_merge) {
            self.bind(&binding);
        }
        self.time += 1;
        for position in 0..=function[block].insts.len() {
            while let Some((_, binding)) = bindings.next_if(|&(at, _)| at == position) {
                self.bind(&binding);
            }
            self.time += 1;
            if let Some(&id) = function[block].insts.get(position) {
                self.run(id);
            }
        }
    }

    fn bind(&mut self, binding: &Binding) {
        for (key, held) in self.words_of(binding) {
            // Of several registers with the value, that of the instruction itself is the likeliest
            // to keep it.
            let own = match binding.held {
                Held::Value(value) if !binding.is_merge => location_of(self.function, value),
                _ => None,
            };
            self.assign(key, held, own);
        }
    }

    /// What a binding assigns, with a 64-bit number as two words.
    fn words_of(&self, binding: &Binding) -> Vec<(Key, Held)> {
        let owner = self.debug.owner_of(binding);
        let part = binding.part;
        let path = self.debug.variables[part.variable]
            .ty
            .locate(part.component);
        let is_wide = path.is_some_and(|path| path.leaf.scalar.width() == Width::W64);
        if !is_wide || part.piece != Piece::Whole {
            return vec![((owner, part), self.original(binding.held))];
        }
        let word = |piece, shift: u32| {
            let held = match binding.held {
                Held::Constant(bits) => Held::Constant(u64::from((bits >> shift) as u32)),
                _ => Held::Nothing,
            };
            ((owner, Part { piece, ..part }), held)
        };
        vec![word(Piece::Low, 0), word(Piece::High, u32::BITS)]
    }

    fn original(&self, held: Held) -> Held {
        match held {
            Held::Value(value) => (self.originals.get(&value).copied())
                .unwrap_or_else(|| Held::of(self.function, value)),
            other => other,
        }
    }

    fn assign(&mut self, key: Key, held: Held, preferred: Option<Location>) {
        if let Some(old) = self.state.parts.remove(&key) {
            self.holders.remove(&(old, key));
        }
        if held != Held::Nothing {
            self.state.parts.insert(key, held);
            self.holders.insert((held, key));
        }
        self.update(key, preferred);
    }

    /// What the lane `value` is a plain copy of, if it is one.
    fn copied_by(&self, value: Value) -> Option<Held> {
        let inst = &self.function[value.inst()];
        if inst.op != Op::Alu(Alu::Mov) || !(inst.flags - InstFlags::PRECISE).is_empty() {
            return None;
        }
        let source = *self.function.args(value.inst()).get(value.lane())?;
        let held = self.original(Held::of(self.function, source));
        (held != Held::Nothing && self.function[source.inst()].precision == inst.precision)
            .then_some(held)
    }

    fn run(&mut self, id: InstId) {
        let mut changed = Vec::new();
        for (value, location) in writes_of(self.function, id) {
            let held = self.copied_by(value).unwrap_or(Held::Value(value));
            self.originals.insert(value, held);
            changed.extend(self.clear(location));
            self.state.registers.insert(location, held);
            self.copies.insert((held, location));
            changed.push(held);
        }
        // A vertex takes the outputs with it.
        if matches!(self.function[id].op, Op::Emit(_)) {
            let locations = self.state.registers.keys().copied();
            let outputs = locations.filter(|it| matches!(it, Location::Output { .. }));
            for location in outputs.collect::<Vec<_>>() {
                changed.extend(self.clear(location));
            }
        }
        for held in changed {
            let keys = entries_of(&self.holders, held, (InlinedAt::NONE, Part::FIRST));
            for key in keys.collect::<Vec<_>>() {
                self.update(key, None);
                // Only in a loop is a value made again, and the header has forgotten it by then.
                if matches!(held, Held::Value(_)) && !self.open.contains_key(&key) {
                    self.assign(key, Held::Nothing, None);
                }
            }
        }
    }

    /// Empties a register, and gives what it held.
    fn clear(&mut self, location: Location) -> Option<Held> {
        let old = self.state.registers.remove(&location)?;
        self.copies.remove(&(old, location));
        Some(old)
    }

    /// Where `held` can be read. It stays at `present` if it can, so that ranges are long.
    fn find(&self, held: Held, present: Option<Location>) -> Option<Location> {
        let fixed = match held {
            Held::Input {
                element,
                vertex,
                lane,
            } => Some(Location::Input {
                element,
                vertex,
                lane,
            }),
            Held::Output { element, lane } => Some(Location::Output { element, lane }),
            _ => None,
        };
        let first_register = Location::Temp {
            register: 0,
            component: 0,
        };
        (fixed.filter(|&location| (self.is_declared)(location)))
            .or(present.filter(|&location| self.copies.contains(&(held, location))))
            .or_else(|| entries_of(&self.copies, held, first_register).next())
    }

    /// Ends or starts the range of `key`, if its place has changed.
    fn update(&mut self, key: Key, preferred: Option<Location>) {
        let present = self.open.get(&key).map(|&(location, _)| location);
        let held = self.state.parts.get(&key);
        let location = held.and_then(|&held| self.find(held, preferred.or(present)));
        if location == present {
            return;
        }
        if let Some((location, since)) = self.open.remove(&key)
            && since < self.time
        {
            self.closed.push(Residence {
                owner: key.0,
                part: key.1,
                location,
                instructions: since..self.time,
            });
        }
        if let Some(location) = location {
            self.open.insert(key, (location, self.time));
        }
    }
}
