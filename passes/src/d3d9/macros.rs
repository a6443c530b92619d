//! Finds `nrm`, `pow` and `lrp` in packed code.
//!
//! These macro instructions cannot write a vertex shader's outputs, nor the register of some of
//! their operands. So each is used only where it needs no copy that the longer form would not need.

use hlslc_common::abilities::{Abilities, Can};
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Program, Stage, Value};
use smallvec::SmallVec;

use super::operands::{number, operands};
use crate::analysis::{Nesting, Preserved, Uses};
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "use-macros",
    "Replaces the instructions that `nrm`, `pow` and `lrp` stand for.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let abilities = Abilities::of(program.profile);
    let (Some(entry), true) = (program.entry, abilities.can(Can::MODEL_2_ARITHMETIC)) else {
        return Ok(false);
    };
    let function = &mut program.functions[entry];
    let analyses = context.analyses.of(entry);
    let has_destination = find_tied_results(function, &abilities);
    let mut found = Vec::new();
    for root in function.placed() {
        let find = match function[root].op {
            Op::Alu(Alu::FMul) => Matcher::normalisation,
            Op::Alu(Alu::Exp2) => Matcher::power,
            Op::Alu(Alu::FMad) => Matcher::interpolation,
            _ => continue,
        };
        if has_destination[root.index()] || function[root].flags.contains(InstFlags::PRECISE) {
            continue;
        }
        let matcher = Matcher {
            function,
            uses: analyses.uses(function),
            nesting: analyses.nesting(function),
            root,
        };
        found.extend(find(&matcher));
    }
    if found.is_empty() {
        return Ok(false);
    }
    context.count("macros-used", found.len());
    for Macro { root, op, args } in found {
        function.rewrite(root, op, &args);
    }
    remove_dead_code(function);
    Ok(true)
}

/// By instruction: whether it would best write an output of a vertex shader, or the register of a
/// block's parameter, which may be one of its own operands.
fn find_tied_results(function: &Function, abilities: &Abilities) -> Vec<bool> {
    let mut is_tied = vec![false; function.insts.len()];
    let mut tie = |values: &[Value]| {
        for value in values.iter().filter(|value| value.is_some()) {
            is_tied[value.inst().index()] = true;
        }
    };
    for (_, block) in function.blocks.iter() {
        tie(block.terminator.args());
        if !abilities.is_pixel {
            for &id in &block.insts {
                if let Op::Output(_) = function[id].op {
                    tie(function.args(id));
                }
            }
        }
    }
    is_tied
}

/// What replaces the last instruction of a pattern.
struct Macro {
    root: InstId,
    op: Op,
    args: SmallVec<[Value; 12]>,
}

/// Matches patterns that end in the instruction `root`.
struct Matcher<'a> {
    function: &'a Function,
    uses: &'a Uses,
    nesting: &'a Nesting,
    root: InstId,
}

impl Matcher<'_> {
    fn replacement(&self, op: Op, args: &[Value]) -> Macro {
        Macro {
            root: self.root,
            op,
            args: args.into(),
        }
    }

    /// Whether the macro can absorb `value`, which the pattern reads `reads` times: nothing else
    /// reads it, it is in the root's block, and it is neither saturated nor precise.
    fn can_absorb(&self, value: Value, reads: u32) -> bool {
        self.uses.of(value) == reads
            && self.function[value.inst()].flags.is_empty()
            && self.nesting.block_of(value.inst()) == self.nesting.block_of(self.root)
    }

    /// The same for a value that the pattern reads once, and which must have no modifiers.
    fn can_absorb_plain(&self, value: Value) -> bool {
        !value.has_modifiers() && self.can_absorb(value, 1)
    }

    /// `vector * rsq(dot(vector, vector))`, with three lanes.
    fn normalisation(&self) -> Option<Macro> {
        let ([left, right], []) = self.function.args(self.root).as_chunks::<3>() else {
            return None;
        };
        let (vector, scales) = if *right == [right[0]; 3] {
            (left, right)
        } else {
            (right, left)
        };
        let scale = scales[0].plain();
        let [square] = operands(self.function, scale, Alu::Rsq)?;
        let (Op::Dot, ([first, second], [])) = (
            self.function.op(square),
            self.function.args(square.inst()).as_chunks::<3>(),
        ) else {
            return None;
        };
        // Signs make no difference to a length.
        let is_same_but_for_sign = |(&a, &b): (&Value, &Value)| a == b || a == b.negated();
        let matches = *scales == [scale; 3]
            && first == second
            && first.iter().zip(vector).all(is_same_but_for_sign)
            && !square.is_negated()
            && self.can_absorb(scale, 3)
            && self.can_absorb(square, 1);
        matches.then(|| self.replacement(Op::Legacy(LegacyOp::Normalise), vector))
    }

    /// `exp2(log2(base) * exponent)`
    fn power(&self) -> Option<Macro> {
        let &[product] = self.function.args(self.root) else {
            return None;
        };
        let [left, right] = operands(self.function, product, Alu::FMul)?;
        for (logarithm, exponent) in [(left, right), (right, left)] {
            if let Some([base]) = operands(self.function, logarithm, Alu::Log2)
                && self.can_absorb_plain(product)
                && self.can_absorb_plain(logarithm)
            {
                return Some(self.replacement(Op::Alu(Alu::Pow), &[base, exponent]));
            }
        }
        None
    }

    /// `weight * (end - start) + start`
    fn interpolation(&self) -> Option<Macro> {
        let lanes = self.function[self.root].lanes();
        let (left, rest) = self.function.args(self.root).split_at(lanes);
        let (right, starts) = rest.split_at(lanes);
        for (weights, distances) in [(left, right), (right, left)] {
            if let Some(ends) = self.minuends(distances, starts) {
                let mut lrp = self.replacement(Op::Alu(Alu::Lrp), weights);
                lrp.args.extend(ends);
                lrp.args.extend_from_slice(starts);
                return Some(lrp);
            }
        }
        None
    }

    /// If `distances` are all the lanes of one sum that subtracts `starts`: what it subtracts them
    /// from.
    fn minuends(&self, distances: &[Value], starts: &[Value]) -> Option<SmallVec<[Value; 4]>> {
        let function = self.function;
        let lanes = distances.len();
        let sum = distances[0].inst();
        let is_absorbed_lane = |&lane: &Value| lane.inst() == sum && self.can_absorb_plain(lane);
        if function[sum].op != Op::Alu(Alu::FAdd)
            || function[sum].lanes() != lanes
            || !distances.iter().all(is_absorbed_lane)
        {
            return None;
        }
        let terms = |side: usize| {
            let operand = &function.args(sum)[side * lanes..];
            distances
                .iter()
                .map(move |distance| operand[distance.lane()])
        };
        // A constant has no modifiers, so its opposite is another constant.
        let is_opposite = |(term, &start): (Value, &Value)| match number(function, start) {
            Some(start) => function.constant(term) == Some((-start).to_bits()),
            None => term == start.negated(),
        };
        let subtracted = (0..2).find(|&side| terms(side).zip(starts).all(is_opposite))?;
        Some(terms(1 - subtracted).collect())
    }
}
