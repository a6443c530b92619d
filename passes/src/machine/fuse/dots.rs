//! Chooses between a dot product and a chain of multiply-adds.
//!
//! A dot product needs each side in one register. That suits `mul(v, m)` if the columns of `m` are
//! in registers. If its rows are, each side of a dot product runs across four registers. Then
//! chains are better, because those of neighbouring columns pack into vector instructions.
//!
//! A `precise` product makes the same choice, as in FXC, and its chain rounds each product and each
//! sum.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Value};
use smallvec::SmallVec;

use crate::machine::{COMPONENTS, have_same_origin, insert_before};

type Lanes = SmallVec<[Value; COMPONENTS]>;

/// The dot products in a product of two matrices of four by four.
const LARGEST_PRODUCT: usize = COMPONENTS * COMPONENTS;
/// How many dot products away those of the same row or column of a product can be.
const SIBLING_DISTANCE: usize = COMPONENTS;
/// How many operations back two lanes are followed to see whether they are of one vector.
const DEEPEST_SEARCH: u32 = 8;

/// Returns the number of dot products that became chains.
pub(super) fn expand(function: &mut Function) -> usize {
    let mut chains = ChainWriter::default();
    let mut dots = Vec::<InstId>::new();
    let mut expanded = 0;
    for block in function.block_ids() {
        let insts = function[block].insts.iter();
        dots.clear();
        dots.extend(insts.filter(|&&id| matches!(function[id].op, Op::Dot)));
        // All dot products of one `mul` decide before any is rewritten, so that each sees its
        // siblings. The next `mul` then sees how their results lie.
        let mut first = 0;
        while first < dots.len() {
            let is_of_first = |&&other: &&InstId| have_same_origin(function, other, dots[first]);
            let following = dots[first..].iter().take(LARGEST_PRODUCT);
            let end = first + following.take_while(is_of_first).count();
            let chosen: SmallVec<[usize; LARGEST_PRODUCT]> = (first..end)
                .filter(|&position| prefers_chain(function, &dots, position))
                .collect();
            expanded += chosen.len();
            for position in chosen {
                chains.write(function, dots[position]);
            }
            first = end;
        }
    }
    insert_before(function, chains.additions);
    expanded
}

/// The two vectors of a dot product, or the two factors of a product.
pub(super) fn sides(function: &Function, dot: InstId) -> [&[Value]; 2] {
    let args = function.args(dot);
    args.split_at(args.len() / 2).into()
}

/// The dot products near one that differ from it only in one side, as those of a `mul` do.
#[derive(Clone, Copy)]
struct Siblings<'a> {
    function: &'a Function,
    nearby: &'a [InstId],
    dot: InstId,
    /// The side that differs.
    side: usize,
}

impl Siblings<'_> {
    fn iter(self) -> impl Iterator<Item = InstId> {
        let function = self.function;
        let shared = 1 - self.side;
        self.nearby.iter().copied().filter(move |&other| {
            other != self.dot
                && function[other].op == Op::Dot
                && sides(function, other)[shared] == sides(function, self.dot)[shared]
        })
    }

    /// Whether they look like the rest of one matrix product. Separate dot products of a few
    /// vectors with the rows of one matrix have siblings by both sides, and only the larger family
    /// counts.
    fn are_one_product(self) -> bool {
        let by_other_side = Self {
            side: 1 - self.side,
            ..self
        };
        let is_of_same_call = |other| have_same_origin(self.function, other, self.dot);
        self.iter().next().is_some()
            && (self.iter().any(is_of_same_call)
                || self.iter().count() >= by_other_side.iter().count())
    }

    /// Whether the side that differs runs across the registers of the matrix. The shared side does
    /// not matter, since it is gathered once for all.
    fn run_across_registers(self) -> bool {
        let function = self.function;
        let own = sides(function, self.dot)[self.side];
        // Then lane `n` of this side is in the same vector as lane `n` of a sibling's, mostly.
        let is_beside = |sibling: InstId| {
            let pairs = own.iter().zip(sides(function, sibling)[self.side]);
            let together = pairs
                .filter(|&(&a, &b)| function.constant(a).is_some() || is_vector(function, &[a, b]));
            2 * together.count() > own.len()
        };
        copies_to_gather(function, own) > 1
            || (!are_together(function, own, DEEPEST_SEARCH) && self.iter().any(is_beside))
    }
}

fn prefers_chain(function: &Function, dots: &[InstId], position: usize) -> bool {
    let dot = dots[position];
    let [left, right] = sides(function, dot);
    let is_precise = function[dot].flags.contains(InstFlags::PRECISE);
    // Two shaders must round one precise product alike, even if one of them reads a single lane of
    // it and so has no siblings.
    if is_precise && (is_uniform_column(function, left) || is_uniform_column(function, right)) {
        return true;
    }

    let start = position.saturating_sub(SIBLING_DISTANCE);
    let end = dots.len().min(position + SIBLING_DISTANCE + 1);
    let mut is_in_product = false;
    for side in [0, 1] {
        let siblings = Siblings {
            function,
            nearby: &dots[start..end],
            dot,
            side,
        };
        if siblings.are_one_product() {
            if siblings.run_across_registers() {
                return true;
            }
            is_in_product = true;
        }
    }
    if is_in_product || is_precise {
        return false;
    }

    // A lone dot product takes the form with fewer instructions.
    let copies = copies_to_gather(function, left) + copies_to_gather(function, right);
    let dot_length = copies + 1;
    let chain_length = left.len();
    let chain_wins_ties = chain_length <= 2 && copies > 0;
    dot_length > chain_length || (dot_length == chain_length && chain_wins_ties)
}

/// Whether `lanes` are the same component of different rows of uniforms.
fn is_uniform_column(function: &Function, lanes: &[Value]) -> bool {
    let is_uniform = |&lane: &Value| matches!(function.op(lane), Op::Uniform { .. });
    let is_below = |[a, b]: &[Value; 2]| a.lane() == b.lane() && a.inst() != b.inst();
    lanes.iter().all(is_uniform) && lanes.array_windows().all(is_below)
}

fn are_of_one_result(lanes: &[Value]) -> bool {
    lanes.iter().all(|lane| lane.inst() == lanes[0].inst())
}

/// The copies that it takes to bring `lanes` into one register. Arithmetic can write anywhere, so
/// only machine operands count: one copy for each row that they are in.
fn copies_to_gather(function: &Function, lanes: &[Value]) -> usize {
    if are_of_one_result(lanes) {
        return 0;
    }
    let is_fixed = |&lane: &Value| function.op(lane).is_machine_operand();
    let are_one_operand = |a: Value, b: Value| {
        function.are_in_one_row(a, b)
            || (function.constant(a).is_some() && function.constant(b).is_some())
    };
    let mut rows = 0;
    for (position, lane) in lanes.iter().enumerate() {
        let mut earlier = lanes[..position].iter();
        if is_fixed(lane) && !earlier.any(|&earlier| are_one_operand(earlier, *lane)) {
            rows += 1;
        }
    }
    if rows == 1 && lanes.iter().all(is_fixed) {
        return 0;
    }
    rows
}

/// Whether `lanes` are constants, or different components of one vector of the source.
pub(super) fn is_vector(function: &Function, lanes: &[Value]) -> bool {
    (function.constant(lanes[0]).is_some() || lanes[0] != lanes[1])
        && are_together(function, lanes, DEEPEST_SEARCH)
}

/// Whether `lanes` look like components of one vector of the source, so that packing will put them
/// into one register.
fn are_together(function: &Function, lanes: &[Value], depth: u32) -> bool {
    if are_of_one_result(lanes) {
        return true;
    }
    let first = lanes[0].inst();
    let is_alike = |lane: &Value| {
        function.op(*lane) == function[first].op && have_same_origin(function, lane.inst(), first)
    };
    match function[first].op {
        Op::Const(_) => lanes.iter().all(|&lane| function.constant(lane).is_some()),
        Op::Alu(op) if lanes.iter().all(is_alike) => {
            depth == 0 || have_operands_together(function, lanes, op.arity(), depth - 1)
        }
        Op::Dot | Op::Param | Op::Derivative(_) => lanes.iter().all(is_alike),
        _ => lanes
            .iter()
            .all(|&lane| lane.inst() == first || function.are_in_one_row(lane, lanes[0])),
    }
}

/// Following one operand that differs between the lanes is evidence enough. So the operand after
/// such a one is skipped, which keeps the search from branching at every step.
fn have_operands_together(function: &Function, lanes: &[Value], arity: usize, depth: u32) -> bool {
    let mut previous_differs = false;
    for position in 0..arity {
        let operand_of = |lane: &Value| function.args(lane.inst())[position];
        let operands: Lanes = lanes.iter().map(operand_of).collect();
        if !previous_differs && !are_together(function, &operands, depth) {
            return false;
        }
        previous_differs = operands.iter().any(|&operand| operand != operands[0]);
    }
    true
}

/// Makes a dot product the last step of its chain, so that its users stay as they are.
#[derive(Default)]
struct ChainWriter {
    /// The earlier steps, for [`insert_before`].
    additions: Vec<(InstId, InstId)>,
}

impl ChainWriter {
    fn write(&mut self, function: &mut Function, dot: InstId) {
        let [left, right] = sides(function, dot);
        let terms = left.iter().zip(right).map(|(&a, &b)| [a, b]).collect();
        if function[dot].flags.contains(InstFlags::PRECISE) {
            self.write_unfused(function, dot, terms);
        } else {
            self.write_fused(function, dot, terms);
        }
    }

    /// A multiplication, and a multiply-add for each further term.
    fn write_fused(&mut self, function: &mut Function, dot: InstId, mut terms: Terms) {
        for term in &mut terms {
            if function.constant(term[0]).is_some() {
                term.swap(0, 1);
            }
        }
        // A term that needs no multiplication comes first, as the addend of the first multiply-add.
        let is_unit = |&[_, factor]: &[Value; 2]| function.constant(factor) == Some(1f32.to_bits());
        let unit = terms.iter().position(is_unit);
        let mut sum = unit.map(|position| terms.remove(position)[0]);
        for (position, &[a, b]) in terms.iter().enumerate() {
            let (op, args): (_, &[Value]) = match sum {
                Some(sum) => (Alu::FMad, &[a, b, sum]),
                None => (Alu::FMul, &[a, b]),
            };
            if position + 1 < terms.len() {
                sum = Some(self.add_step(function, dot, op, args));
            } else {
                function.rewrite(dot, Op::Alu(op), args);
            }
        }
    }

    /// A multiplication and an addition for each term, from first to last.
    fn write_unfused(&mut self, function: &mut Function, dot: InstId, terms: Terms) {
        let mut sum = self.add_step(function, dot, Alu::FMul, &terms[0]);
        for (position, factors) in terms.iter().enumerate().skip(1) {
            let product = self.add_step(function, dot, Alu::FMul, factors);
            if position + 1 < terms.len() {
                sum = self.add_step(function, dot, Alu::FAdd, &[sum, product]);
            } else {
                function.rewrite(dot, Op::Alu(Alu::FAdd), &[sum, product]);
            }
        }
    }

    /// Makes an instruction to go before `dot`, with its flags and precision.
    fn add_step(&mut self, function: &mut Function, dot: InstId, op: Alu, args: &[Value]) -> Value {
        let mut step = function[dot];
        step.op = Op::Alu(op);
        let id = function.add(step, args);
        self.additions.push((dot, id));
        id.lane(0)
    }
}

/// The two factors of each term of a dot product.
type Terms = SmallVec<[[Value; 2]; COMPONENTS]>;
