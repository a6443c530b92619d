//! Instruction selection after `fuse`: replaces the modifiers and operations that the profile
//! lacks, and gives every operand that the validator looks at a value. This comes after the generic
//! stage because the builder would fold the replacements back.
//!
//! Its optional work is four peephole rules, which [`Selector::improve`] and
//! [`Selector::select_block`] hold.

use hlslc_common::abilities::{Abilities, Can};
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::SystemValue;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{
    BlockId, Function, InstFlags, InstId, Op, Program, Stage, Terminator, TextureOperands, Value,
    Values,
};
use rustc_hash::FxHashSet;

use super::operands::{add_like, fixed_component, literal, operands};
use crate::analysis::{Preserved, Uses};
use crate::machine::is_defined;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "select-legacy-operations",
    "Expands saturation, magnitudes and fractions where the profile lacks them, and defines what is undefined.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.partly_required()
.preserves(Preserved::CFG);

const DOT2_ADD: Op = Op::Legacy(LegacyOp::Dot2Add);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let mut function = std::mem::take(&mut program.functions[entry]);
    let abilities = Abilities::of(program.profile);
    let has_dot2 = abilities.is_pixel && function.placed().any(|id| is_dot2(&function, id));
    let uses = has_dot2.then(|| context.analyses.of(entry).uses(&function));
    let zero = literal(&mut function, 0.0);
    let mut selector = Selector {
        program,
        function,
        abilities,
        only_required: context.only_required(),
        uses,
        zero,
        insts: Vec::new(),
    };
    for block in selector.function.block_ids() {
        selector.select_block(block);
        selector.select_terminator(block);
    }
    let mut function = selector.function;
    remove_dead_code(&mut function);
    program.functions[entry] = function;
    Ok(true)
}

/// Whether `id` is a dot product of two lanes.
fn is_dot2(function: &Function, id: InstId) -> bool {
    matches!(function[id].op, Op::Dot) && function.args(id).len() == 4
}

struct Selector<'a> {
    program: &'a Program,
    function: Function,
    abilities: Abilities,
    only_required: bool,
    /// From before the pass. They are counted only if there is a `dp2add` to make.
    uses: Option<&'a Uses>,
    zero: Value,
    /// The current block so far.
    insts: Vec<InstId>,
}

impl Selector<'_> {
    fn select_block(&mut self, block: BlockId) {
        /// Room for the instructions that expansions add.
        const SPARE: usize = 4;
        let insts = std::mem::take(&mut self.function[block].insts);
        self.insts.reserve(insts.len() + SPARE);
        let mut killed = FxHashSet::default();
        for id in insts {
            // A second test of the same values does nothing, and would count as a dependent read.
            if matches!(self.function[id].op, Op::Legacy(LegacyOp::Kill))
                && !self.only_required
                && !killed.insert(Values::from_slice(self.function.args(id)))
            {
                continue;
            }
            self.define_operands(id);
            self.legalise(id);
            if !self.only_required {
                self.improve(id);
            }
            self.insts.push(id);
        }
        self.function[block].insts = std::mem::take(&mut self.insts);
    }

    fn select_terminator(&mut self, block: BlockId) {
        let function = &mut self.function;
        for position in 0..function[block].terminator.args().len() {
            let arg = function[block].terminator.args()[position];
            let selected = match function[block].terminator {
                // The writer swaps the arms for a negated condition.
                Terminator::If { .. } => match operands(function, arg, Alu::Not) {
                    Some([inverse]) => inverse.negated(),
                    None => arg,
                },
                Terminator::Loop { .. } if function.op(arg) == Op::Undef => self.zero,
                _ => arg,
            };
            function[block].terminator.args_mut()[position] = selected;
        }
    }

    /// The validator refuses reads of what nothing has written, so undefined operands become zero.
    /// An output that is no system value may end early instead, but may have no gaps.
    fn define_operands(&mut self, id: InstId) {
        let function = &mut self.function;
        let is_undefined =
            |function: &Function, arg: Value| arg.is_some() && !is_defined(function, arg);
        if !function
            .args(id)
            .iter()
            .any(|&arg| is_undefined(function, arg))
        {
            return;
        }
        let mut needed = function.args(id).len();
        if let Op::Output(element) = function[id].op
            && self.program.elements[element].system_value == SystemValue::None
        {
            let last = function
                .args(id)
                .iter()
                .rposition(|&arg| is_defined(function, arg));
            needed = last.unwrap_or(0);
        }
        for position in 0..function.args(id).len() {
            if is_undefined(function, function.args(id)[position]) {
                let replacement = if position < needed {
                    self.zero
                } else {
                    Value::NONE
                };
                function.args_mut(id)[position] = replacement;
            }
        }
    }

    /// Adds a scalar operation before the instruction `like`.
    fn append(&mut self, like: InstId, op: Alu, args: &[Value]) -> Value {
        let id = add_like(&mut self.function, like, Op::Alu(op), 1, args);
        self.insts.push(id);
        id.lane(0)
    }

    fn legalise(&mut self, id: InstId) {
        let is_model_1 = !self.abilities.can(Can::MODEL_2_ARITHMETIC);
        let first = self.function.args(id).first().copied().unwrap_or_default();
        match self.function[id].op {
            // `fuse` has made it a modifier wherever the profile has one.
            Op::Alu(Alu::Saturate) => {
                let above_zero = self.append(id, Alu::FMax, &[first, self.zero]);
                let one = literal(&mut self.function, 1.0);
                self.function
                    .rewrite(id, Op::Alu(Alu::FMin), &[above_zero, one]);
            }
            Op::Alu(Alu::FAbs) if is_model_1 => {
                self.function
                    .rewrite(id, Op::Alu(Alu::FMax), &[first, first.negated()]);
            }
            Op::Alu(Alu::Frac) if is_model_1 => {
                self.function
                    .rewrite(id, Op::Legacy(LegacyOp::Fraction), &[first]);
            }
            // A texture of one dimension is sampled as one of two.
            Op::Texture(_) => {
                let args = self.function.args_mut(id);
                for x in [
                    TextureOperands::COORDINATES,
                    TextureOperands::DDX,
                    TextureOperands::DDY,
                ] {
                    if args[x + 1].is_none() {
                        args[x + 1] = args[x];
                    }
                }
            }
            // `dsx` and `dsy` take no modifiers.
            Op::Derivative(_) if first.has_modifiers() => {
                self.function.args_mut(id)[0] = self.append(id, Alu::Mov, &[first]);
            }
            // `texkill` tests a whole register.
            Op::Legacy(LegacyOp::Kill) => {
                for arg in self.function.args_mut(id) {
                    if arg.is_none() {
                        *arg = first;
                    }
                }
            }
            Op::Dot => self.select_dot2(id),
            _ => {}
        }
    }

    /// A dot product of two lanes is a `dp2add` if a swizzle reaches its operands in either order,
    /// and otherwise a `mul` and a `mad`.
    fn select_dot2(&mut self, id: InstId) {
        let &[a0, a1, b0, b1] = self.function.args(id) else {
            return;
        };
        let has_swizzle = |lanes: [Value; 2]| {
            let [x, y] = lanes.map(|lane| fixed_component(self.program, &self.function, lane));
            self.abilities.swizzle([x, y, None, None]).is_some()
        };
        if self.abilities.is_pixel {
            for [a0, a1, b0, b1] in [[a0, a1, b0, b1], [a1, a0, b1, b0]] {
                if has_swizzle([a0, a1]) && has_swizzle([b0, b1]) {
                    self.function
                        .rewrite(id, DOT2_ADD, &[a0, a1, b0, b1, self.zero]);
                    return;
                }
            }
        }
        let product = self.append(id, Alu::FMul, &[a0, b0]);
        self.function
            .rewrite(id, Op::Alu(Alu::FMad), &[a1, b1, product]);
    }

    fn improve(&mut self, id: InstId) {
        use LegacyOp::{AtLeast, Equal, Less, Unequal};
        match self.function[id].op {
            Op::Alu(Alu::Rsq | Alu::Log2) if !self.abilities.can(Can::ABS_MODIFIER) => {
                self.absorb_magnitude(id);
            }
            Op::Alu(Alu::FAdd) => self.absorb_dot2(id),
            Op::Legacy(Less | AtLeast | Equal | Unequal) => self.absorb_copies(id),
            _ => {}
        }
    }

    fn saturates(&self, value: Value) -> bool {
        self.function[value.inst()]
            .flags
            .contains(InstFlags::SATURATE)
    }

    /// `rsq` and `log` take the magnitude of their operand themselves. So the operand gets the
    /// modifier even though the profile has none, and the writer leaves it out.
    fn absorb_magnitude(&mut self, id: InstId) {
        let operand = self.function.args(id)[0];
        if operand.is_negated() || self.saturates(operand) {
            return;
        }
        let inner = match (
            self.function.op(operand),
            self.function.args(operand.inst()),
        ) {
            (Op::Alu(Alu::FAbs), &[inner]) => inner,
            (Op::Alu(Alu::FMax), &[inner, opposite]) if inner.negated() == opposite => inner,
            _ => return,
        };
        self.function.args_mut(id)[0] = inner.absolute();
    }

    /// Makes a sum one `dp2add` if a term is a `dp2add` of zero that nothing else reads.
    fn absorb_dot2(&mut self, id: InstId) {
        let (Some(uses), &[left, right]) = (self.uses, self.function.args(id)) else {
            return;
        };
        for (dot, addend) in [(left, right), (right, left)] {
            if self.function.op(dot) == DOT2_ADD
                && let &[a0, a1, b0, b1, added] = self.function.args(dot.inst())
                && added == self.zero
                && uses.of(dot) == 1
                && !dot.has_modifiers()
                && self.function[dot.inst()].flags.is_empty()
            {
                self.function
                    .rewrite(id, DOT2_ADD, &[a0, a1, b0, b1, addend]);
                return;
            }
        }
    }

    /// Lets the comparison of an `if` apply the modifiers that a `mov` applies for it.
    fn absorb_copies(&mut self, id: InstId) {
        for position in 0..self.function.args(id).len() {
            let side = self.function.args(id)[position];
            if let Some([source]) = operands(&self.function, side, Alu::Mov)
                && !self.saturates(side)
            {
                self.function.args_mut(id)[position] = source.modified_like(side);
            }
        }
    }
}
