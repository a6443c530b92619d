//! Replaces the modifiers and operations that `fuse` leaves and the profile lacks. This comes after the generic stage
//! because the builder would fold the replacements back.

use hlslc_common::abilities::{Abilities, Can};
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::SystemValue;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{
    Function, InstFlags, InstId, Op, Program, Stage, Terminator, TextureOperands, Value, Values,
};
use rustc_hash::FxHashSet;

use super::operands::{add_like, fixed_component, literal, operands};
use crate::analysis::Uses;
use crate::machine::block_ids;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "select-legacy-operations",
    "Expands saturation, magnitudes and fractions where the profile lacks them, and defines what is undefined.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let mut function = std::mem::take(&mut program.functions[entry]);
    let abilities = Abilities::of(program.profile);
    let has_short_dots =
        abilities.is_pixel && function.placed().any(|id| is_short_dot(&function, id));
    let uses = has_short_dots.then(|| Uses::new(&function));
    let zero = literal(&mut function, 0.0);
    let mut selector = Selector {
        program,
        function,
        abilities,
        uses,
        zero,
        insts: Vec::new(),
    };
    for block in block_ids(&selector.function) {
        selector
            .insts
            .reserve(selector.function[block].insts.len() + 4);
        let mut killed = FxHashSet::default();
        for id in std::mem::take(&mut selector.function[block].insts) {
            // A second test of the same values does nothing, and would count as a dependent read.
            let args = selector.function.args(id);
            if selector.function[id].op == Op::Legacy(LegacyOp::Kill)
                && !killed.insert(Values::from_slice(args))
            {
                continue;
            }
            selector.define_operands(id);
            selector.select(id);
            selector.insts.push(id);
        }
        let function = &mut selector.function;
        function[block].insts = std::mem::take(&mut selector.insts);
        for position in 0..function[block].terminator.args().len() {
            let arg = function[block].terminator.args()[position];
            function[block].terminator.args_mut()[position] = match (
                &function[block].terminator,
                operands(function, arg, Alu::Not),
            ) {
                (Terminator::If { .. }, Some([inverse])) => inverse.negated(),
                (Terminator::Loop { .. }, _) if function.op(arg) == Op::Undef => zero,
                _ => arg,
            };
        }
    }
    let mut function = selector.function;
    remove_dead_code(&mut function);
    program.functions[entry] = function;
    Ok(true)
}

fn is_short_dot(function: &Function, id: InstId) -> bool {
    matches!(function[id].op, Op::Dot) && function.args(id).len() == 4
}

struct Selector<'a> {
    program: &'a Program,
    function: Function,
    abilities: Abilities,
    /// Only counted if there is a `dp2add` to make.
    uses: Option<Uses>,
    zero: Value,
    /// The current block so far.
    insts: Vec<InstId>,
}

impl Selector<'_> {
    /// The validator refuses reads of what nothing has written, and gaps in some outputs.
    fn define_operands(&mut self, id: InstId) {
        let function = &mut self.function;
        let is_undefined = |function: &Function, value: Value| {
            value.is_some() && matches!(function.op(value), Op::Undef)
        };
        if !function
            .args(id)
            .iter()
            .any(|&arg| is_undefined(function, arg))
        {
            return;
        }
        let needed = match function[id].op {
            Op::Output(element)
                if self.program.elements[element].system_value == SystemValue::None =>
            {
                let is_defined = |&arg: &Value| arg.is_some() && !is_undefined(function, arg);
                function.args(id).iter().rposition(is_defined).unwrap_or(0)
            }
            _ => usize::MAX,
        };
        for position in 0..function.args(id).len() {
            if is_undefined(function, function.args(id)[position]) {
                function.args_mut(id)[position] = if position < needed {
                    self.zero
                } else {
                    Value::NONE
                };
            }
        }
    }

    fn append(&mut self, like: InstId, op: Alu, args: &[Value]) -> Value {
        let id = add_like(&mut self.function, like, Op::Alu(op), 1, args);
        self.insts.push(id);
        id.lane(0)
    }

    /// What `value` copies, with its modifiers.
    fn through_copy(&self, value: Value) -> Value {
        let is_exact = !self.function[value.inst()]
            .flags
            .contains(InstFlags::SATURATE);
        let source = operands(&self.function, value, Alu::Mov).filter(|_| is_exact);
        source.map_or(value, |[source]| source.modified_like(value))
    }

    fn select(&mut self, id: InstId) {
        let (function, is_first_model) = (
            &mut self.function,
            !self.abilities.can(Can::MODEL_2_ARITHMETIC),
        );
        let first = function.args(id).first().copied().unwrap_or_default();
        match function[id].op {
            Op::Alu(Alu::Saturate) => {
                let args = [
                    self.append(id, Alu::FMax, &[first, self.zero]),
                    literal(&mut self.function, 1.0),
                ];
                self.function.rewrite(id, Op::Alu(Alu::FMin), &args);
            }
            Op::Alu(Alu::FAbs) if is_first_model => {
                function.rewrite(id, Op::Alu(Alu::FMax), &[first, first.negated()])
            }
            Op::Alu(Alu::Frac) if is_first_model => {
                function.rewrite(id, Op::Legacy(LegacyOp::Fraction), &[first])
            }
            // These take the magnitude themselves.
            Op::Alu(Alu::Rsq | Alu::Log2)
                if !first.is_negated() && !self.abilities.can(Can::ABS_MODIFIER) =>
            {
                let magnitude = operands(function, first, Alu::FAbs).map(|[inner]| inner);
                let expanded =
                    operands(function, first, Alu::FMax).filter(|&[a, b]| a.negated() == b);
                let is_exact = !function[first.inst()].flags.contains(InstFlags::SATURATE);
                if let Some(inner) = magnitude
                    .or(expanded.map(|[inner, _]| inner))
                    .filter(|_| is_exact)
                {
                    function.args_mut(id)[0] = inner.absolute();
                }
            }
            // There are only textures of two dimensions, and `texkill` tests a whole register.
            Op::Texture(_) => {
                let args = function.args_mut(id);
                for first in [
                    TextureOperands::COORDINATES,
                    TextureOperands::DDX,
                    TextureOperands::DDY,
                ] {
                    args[first + 1] = if args[first + 1].is_none() {
                        args[first]
                    } else {
                        args[first + 1]
                    };
                }
            }
            // `dsx` and `dsy` take no modifiers.
            Op::Derivative(_) if first.has_modifiers() => {
                self.function.args_mut(id)[0] = self.append(id, Alu::Mov, &[first]);
            }
            Op::Legacy(LegacyOp::Kill) => {
                function
                    .args_mut(id)
                    .iter_mut()
                    .filter(|arg| arg.is_none())
                    .for_each(|arg| *arg = first);
            }
            Op::Dot if is_short_dot(function, id) => self.short_dot(id),
            Op::Alu(Alu::FAdd) => self.add_to_short_dot(id),
            Op::Legacy(
                LegacyOp::Less | LegacyOp::AtLeast | LegacyOp::Equal | LegacyOp::Unequal,
            ) => {
                for position in 0..2 {
                    self.function.args_mut(id)[position] =
                        self.through_copy(self.function.args(id)[position]);
                }
            }
            _ => {}
        }
    }

    fn short_dot(&mut self, id: InstId) {
        let &[a0, a1, b0, b1] = self.function.args(id) else {
            return;
        };
        let component = |value| fixed_component(self.program, &self.function, value);
        let is_readable = |x, y| {
            self.abilities
                .swizzle([component(x), component(y), None, None])
                .is_some()
        };
        let mut orders = [[a0, a1, b0, b1, self.zero], [a1, a0, b1, b0, self.zero]].into_iter();
        match orders.find(|it| {
            self.abilities.is_pixel && is_readable(it[0], it[1]) && is_readable(it[2], it[3])
        }) {
            Some(args) => self
                .function
                .rewrite(id, Op::Legacy(LegacyOp::Dot2Add), &args),
            None => {
                let product = self.append(id, Alu::FMul, &[a0, b0]);
                self.function
                    .rewrite(id, Op::Alu(Alu::FMad), &[a1, b1, product]);
            }
        }
    }

    fn add_to_short_dot(&mut self, id: InstId) {
        let (Some(uses), &[a, b]) = (&self.uses, self.function.args(id)) else {
            return;
        };
        for (dot, addend) in [(a, b), (b, a)] {
            if let (Op::Legacy(LegacyOp::Dot2Add), &[a0, a1, b0, b1, zero]) =
                (self.function.op(dot), self.function.args(dot.inst()))
                && (zero, uses.of(dot), dot.has_modifiers()) == (self.zero, 1, false)
                && self.function[dot.inst()].flags.is_empty()
            {
                return self.function.rewrite(
                    id,
                    Op::Legacy(LegacyOp::Dot2Add),
                    &[a0, a1, b0, b1, addend],
                );
            }
        }
    }
}
