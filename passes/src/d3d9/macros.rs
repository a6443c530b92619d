//! Finds `nrm`, `pow` and `lrp` in packed code. Their results cannot go everywhere, so each is used only where it
//! needs no copy that the longer form would not need.

use hlslc_common::abilities::{Abilities, Can};
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{BlockId, Function, InstFlags, InstId, Op, Program, Stage, Value};
use smallvec::SmallVec;

use super::operands::operands;
use crate::analysis::{Nesting, Uses};
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "use-macros",
    "Replaces the instructions that `nrm`, `pow` and `lrp` stand for.",
    run,
)
.stages(Stage::Legal, Stage::Legal);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let abilities = Abilities::of(program.profile);
    let Some(entry) = program
        .entry
        .filter(|_| abilities.can(Can::MODEL_2_ARITHMETIC))
    else {
        return Ok(false);
    };
    let function = &mut program.functions[entry];
    // Results that would otherwise be computed in an output, or in the place of one of their own operands.
    let mut is_bound = vec![false; function.insts.len()];
    let outputs = function
        .placed()
        .filter(|&id| matches!(function[id].op, Op::Output(_)) && !abilities.is_pixel);
    let jumps = function
        .blocks
        .iter()
        .flat_map(|(_, block)| block.terminator.args());
    for value in outputs
        .flat_map(|id| function.args(id))
        .chain(jumps)
        .filter(|value| value.is_some())
    {
        is_bound[value.inst().index()] = true;
    }
    let (uses, nesting) = (Uses::new(function), Nesting::new(function));
    let found: Vec<_> = function
        .placed()
        .filter(|&id| !is_bound[id.index()] && !function[id].flags.contains(InstFlags::PRECISE))
        .filter_map(|id| {
            let matcher = Matcher {
                function,
                uses: &uses,
                nesting: &nesting,
                block: nesting.block_of(id),
            };
            match function[id].op {
                Op::Alu(Alu::FMul) => matcher.normalise(id),
                Op::Alu(Alu::Exp2) => matcher.power(id),
                Op::Alu(Alu::FMad) => matcher.interpolation(id),
                _ => None,
            }
            .map(|replacement| (id, replacement))
        })
        .collect();
    for (id, (op, args)) in &found {
        function.rewrite(*id, *op, args);
    }
    Ok(!found.is_empty() && remove_dead_code(function))
}

type Replacement = (Op, SmallVec<[Value; 12]>);

struct Matcher<'a> {
    function: &'a Function,
    uses: &'a Uses,
    nesting: &'a Nesting,
    block: Option<BlockId>,
}

impl Matcher<'_> {
    /// Whether `value` is a plain step of the current block, with `uses` uses.
    fn is_step(&self, value: Value, uses: u32) -> bool {
        self.uses.of(value) == uses
            && !value.is_absolute()
            && self.function[value.inst()].flags.is_empty()
            && self.nesting.block_of(value.inst()) == self.block
    }

    fn normalise(&self, id: InstId) -> Option<Replacement> {
        let (left, right) = self
            .function
            .args(id)
            .split_at_checked(3)
            .filter(|sides| sides.1.len() == 3)?;
        let (vector, scale) = if right == [right[0]; 3] {
            (left, right)
        } else {
            (right, left)
        };
        let [square] = operands(self.function, scale[0], Alu::Rsq)
            .filter(|_| scale == [scale[0].plain(); 3])?;
        let sides = self.function.args(square.inst());
        let is_length = self.function.op(square) == Op::Dot
            && sides.len() == 6
            && sides[..3] == sides[3..]
            && sides
                .iter()
                .zip(vector)
                .all(|(a, b)| a.plain() == b.plain() && a.is_absolute() == b.is_absolute());
        (is_length
            && !square.is_negated()
            && self.is_step(scale[0], 3)
            && self.is_step(square.plain(), 1))
        .then(|| (Op::Legacy(LegacyOp::Normalise), vector.into()))
    }

    fn power(&self, id: InstId) -> Option<Replacement> {
        let &[product] = self.function.args(id) else {
            return None;
        };
        let [a, b] = operands(self.function, product, Alu::FMul)?;
        [(a, b), (b, a)]
            .into_iter()
            .find_map(|(logarithm, exponent)| {
                let [base] = operands(self.function, logarithm, Alu::Log2)?;
                let is_plain = |value: Value| !value.has_modifiers() && self.is_step(value, 1);
                (is_plain(product) && is_plain(logarithm))
                    .then(|| (Op::Alu(Alu::Pow), [base, exponent][..].into()))
            })
    }

    /// `weight * (end - start) + start`
    fn interpolation(&self, id: InstId) -> Option<Replacement> {
        let (lanes, args) = (self.function[id].lanes(), self.function.args(id));
        let (first, second, starts) = (&args[..lanes], &args[lanes..2 * lanes], &args[2 * lanes..]);
        [(first, second), (second, first)]
            .into_iter()
            .find_map(|(weights, distances)| {
                let sum = distances[0].inst();
                let is_whole = self.function[sum].op == Op::Alu(Alu::FAdd)
                    && self.function[sum].lanes() == lanes;
                let is_step = |&value: &Value| {
                    value.inst() == sum && !value.has_modifiers() && self.is_step(value, 1)
                };
                let terms =
                    (is_whole && distances.iter().all(is_step)).then(|| self.function.args(sum))?;
                let term = |side: usize| {
                    distances
                        .iter()
                        .map(move |distance| terms[side * lanes + distance.lane()])
                };
                let is_opposite =
                    |(term, &start): (Value, &Value)| match self.function.constant(start) {
                        Some(bits) => self.function.constant(term) == Some(bits ^ 1 << 31),
                        None => term == start.negated(),
                    };
                let side = (0..2).find(|&side| term(side).zip(starts).all(is_opposite))?;
                let args = weights
                    .iter()
                    .copied()
                    .chain(term(1 - side))
                    .chain(starts.iter().copied());
                Some((Op::Alu(Alu::Lrp), args.collect()))
            })
    }
}
