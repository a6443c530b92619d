//! Finds how often a loop runs, by computing only what its exits depend on.

use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_vsir::{BlockId, End, Function, InstId, JumpKind, Op, Program, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Nesting;

/// What is known of a loop's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trips {
    /// The body is entered at most this often; the last entry surely leaves.
    Known(u32),
    /// After this many whole iterations, the next would index outside an array.
    Bounded(u32),
    Unknown,
}

/// How deep a chain of operations a counter or condition may be.
const DEEPEST: u32 = 48;

/// Counts the iterations, up to `most`, of the loop that `head` opens. `outside` gives the bits of those values from
/// before the loop that are known. Array bounds are considered only if `use_bounds`. Each value that is computed
/// takes one of `steps`, and the count is unknown once those run out.
pub fn count_trips(
    program: &Program,
    function: &Function,
    nesting: &Nesting,
    head: BlockId,
    (most, use_bounds): (u32, bool),
    outside: &dyn Fn(Value) -> Option<u32>,
    steps: &mut usize,
) -> Trips {
    let End::Loop { header, ref args, merge, .. } = function[head].end else { return Trips::Unknown };
    let exits = exits(function, header, merge);
    let indices = if use_bounds { indices(program, function, head) } else { Vec::new() };
    let mut run = Simulation {
        program,
        function,
        nesting,
        head,
        outside,
        incoming: FxHashMap::default(),
        known: FxHashMap::default(),
    };
    for block in Nesting::blocks_inside(function, head) {
        if let End::Jump { target, ref args, .. } = function[block].end {
            run.incoming.entry(target).or_default().push(args);
        }
    }
    let params = &function[header].params;
    let mut counters: Vec<(usize, u32)> =
        args.iter().enumerate().filter_map(|(position, &arg)| Some((position, outside(arg)?))).collect();
    let mut bound = None;
    for done in 0..=most {
        *steps = steps.saturating_sub(1 + run.known.len());
        if *steps == 0 {
            return Trips::Unknown;
        }
        run.known.clear();
        run.known.extend(counters.iter().map(|&(position, bits)| (params[position].lane(0), Some(bits))));
        if exits
            .iter()
            .any(|&(condition, leaves_on)| run.value(condition, 0).is_some_and(|bits| (bits != 0) == leaves_on))
        {
            return Trips::Known(done + 1);
        }
        if bound.is_none()
            && indices.iter().any(|&(index, room)| run.value(index, 0).is_some_and(|index| index >= room))
        {
            bound = Some(done).filter(|&done| done > 0);
        }
        let before = counters.clone();
        counters.retain_mut(|(position, bits)| run.agreed(header, *position, 0).map(|next| *bits = next).is_some());
        let is_decidable = exits.iter().any(|&(condition, _)| run.is_partly_known(condition));
        if counters == before || (!is_decidable && (bound.is_some() || indices.is_empty())) {
            break;
        }
    }
    bound.map_or(Trips::Unknown, Trips::Bounded)
}

/// The conditions, tested on every iteration that gets that far, that surely leave the loop, each with the truth on
/// which it does. An exit after a `continue` may be skipped, so it does not count.
fn exits(function: &Function, header: BlockId, merge: BlockId) -> SmallVec<[(Value, bool); 2]> {
    let leaves = |mut block: BlockId| {
        while let Some(next) = function[block].end.merge() {
            block = next;
        }
        matches!(function[block].end, End::Return(_)) || function[block].end.receiver() == Some(merge)
    };
    let (mut found, mut block) = (SmallVec::new(), header);
    loop {
        let end = &function[block].end;
        if Nesting::blocks_inside(function, block).any(|inner| {
            matches!(function[inner].end, End::Jump { kind: JumpKind::Continue, target, .. } if target == header)
        }) {
            return found;
        }
        if let End::If { condition, then, otherwise, .. } = *end {
            found.extend(
                [(then, true), (otherwise, false)]
                    .into_iter()
                    .filter(|arm| leaves(arm.0))
                    .map(|arm| (condition, arm.1)),
            );
        }
        let Some(next) = end.merge() else { return found };
        block = next;
    }
}

/// The computed indices in the loop, each with the number of rows that it may reach.
fn indices(program: &Program, function: &Function, head: BlockId) -> Vec<(Value, u32)> {
    let room = |id: InstId| match function[id].op {
        Op::Load { variable, row } | Op::Store { variable, row } | Op::Table { variable, row } => {
            program.variables[variable].rows.checked_sub(row)
        }
        Op::Uniform { resource, row } => {
            let ends = program.resources[resource]
                .constants
                .iter()
                .map(|constant| (constant.offset + constant.size).div_ceil(16));
            ends.filter(|&end| end > row).min().map(|end| end - row)
        }
        Op::Resource(resource) => Some(program.resources[resource].count).filter(|&count| count > 0),
        _ => None,
    };
    let insts = Nesting::blocks_inside(function, head).flat_map(|block| &function[block].insts);
    insts.filter_map(|&id| Some((*function.args(id).first().filter(|index| index.is_some())?, room(id)?))).collect()
}

struct Simulation<'a> {
    program: &'a Program,
    function: &'a Function,
    nesting: &'a Nesting,
    head: BlockId,
    outside: &'a dyn Fn(Value) -> Option<u32>,
    /// The arguments of the loop's jumps, by target.
    incoming: FxHashMap<BlockId, SmallVec<[&'a [Value]; 2]>>,
    /// The values of this iteration.
    known: FxHashMap<Value, Option<u32>>,
}

impl Simulation<'_> {
    fn value(&mut self, value: Value, depth: u32) -> Option<u32> {
        let block = self.nesting.block_of(value.inst());
        let Some(block) = block.filter(|block| Nesting::inside(self.function, self.head).contains(&block.index()))
        else {
            return (self.outside)(value);
        };
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let bits = if depth < DEEPEST { self.compute(value, block, depth + 1) } else { None };
        self.known.insert(value, bits);
        bits
    }

    fn compute(&mut self, value: Value, block: BlockId, depth: u32) -> Option<u32> {
        let (function, id) = (self.function, value.inst());
        let args = function.args(id);
        match function[id].op {
            Op::Param => {
                let owner = self.nesting.owner(block)?;
                let position = function[block].params.iter().position(|&param| param == id)?;
                // A header's parameter that is not yet known is not a counter, and an inner loop's results may vary.
                matches!(function[owner].end, End::If { .. } | End::Switch { .. })
                    .then(|| self.agreed(block, position, depth))?
            }
            Op::Alu(Alu::Select) => {
                let chosen = if self.value(args[0], depth)? != 0 { args[1] } else { args[2] };
                self.value(chosen, depth)
            }
            Op::Alu(op @ (Alu::And | Alu::Or)) => match [self.value(args[0], depth), self.value(args[1], depth)] {
                [Some(a), Some(b)] => Some(op.evaluate(&[a, b])),
                [a, b] => a.or(b).filter(|&bits| bits == if op == Alu::And { 0 } else { TRUE }),
            },
            Op::Table { variable, row } => {
                let index = if args[0].is_some() { self.value(args[0], depth)? } else { 0 };
                Some(self.program.variables[variable].initial.get(row.wrapping_add(index) as usize)?[value.lane()])
            }
            op @ (Op::Alu(_) | Op::Dot | Op::Double(_)) => {
                let bits: SmallVec<[u32; 8]> = args.iter().map(|&arg| self.value(arg, depth)).collect::<Option<_>>()?;
                Some(op.evaluate(function[id].lanes(), &bits)?[value.lane()])
            }
            _ => None,
        }
    }

    /// The value that every jump from inside the loop gives to one parameter of `block`.
    fn agreed(&mut self, block: BlockId, position: usize, depth: u32) -> Option<u32> {
        let mut agreed = None;
        for edge in 0..self.incoming.get(&block)?.len() {
            let arg = self.incoming[&block][edge][position];
            if self.function.op(arg) != Op::Undef {
                let bits = self.value(arg, depth)?;
                agreed.replace(bits).is_none_or(|earlier| earlier == bits).then_some(())?;
            }
        }
        agreed
    }

    /// Whether a condition, or a side of its `and` or `or`, is known in this iteration.
    fn is_partly_known(&mut self, condition: Value) -> bool {
        let mut parts: SmallVec<[Value; 8]> = smallvec::smallvec![condition];
        for _ in 0..DEEPEST {
            let Some(part) = parts.pop() else { break };
            if self.value(part, 0).is_some() {
                return true;
            }
            if let Op::Alu(Alu::And | Alu::Or | Alu::Not) = self.function.op(part) {
                parts.extend_from_slice(self.function.args(part.inst()));
            }
        }
        false
    }
}
