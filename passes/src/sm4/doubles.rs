//! Splits each double into the two words that DXBC's registers hold it in.
//!
//! Arithmetic becomes [`Op::Double`], which reads and writes pairs of integers. What only moves a
//! double (a constant, a parameter, a copy or a selection) is done once for each word.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Diagnostics};
use hlslc_vsir::{
    Bits, BlockId, DoubleOp, Function, Inst, InstFlags, InstId, Op, Program, Targets, Type,
    TypeSet, Value, Values,
};

use crate::optimise::rebuild::{Folding, rebuild};
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "split-doubles",
    "Splits each double into two words, and refuses the types and operations that DXBC lacks.",
    run,
)
.required()
.implied_before("bind-resources");

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let types = TypeSet::WORDS.with(Type::Double);
    program.require_support(Targets::DXBC, types, &program.profile, context.diagnostics)?;
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        if function.insts.iter().any(|(_, it)| it.ty == Type::Double) {
            Splitter::new(function).split(context.diagnostics);
            context.diagnostics.check()?;
            // The copy is without the moves that splitting leaves.
            *function = rebuild(function, Folding::Relaxed, &mut ());
            remove_dead_code(function);
            changed = true;
        }
    }
    Ok(changed)
}

struct Splitter<'a> {
    function: &'a mut Function,
    /// By instruction: the low and the high word of the double that it gave.
    words: Vec<Option<[Value; 2]>>,
}

impl<'a> Splitter<'a> {
    /// Makes each instruction that gives a double give its low word, and adds one for the high
    /// word. They get their operands later.
    fn new(function: &'a mut Function) -> Self {
        let ids = (0..function.insts.len()).map(InstId::new);
        let words = ids.map(|id| add_words(function, id)).collect();
        Self { function, words }
    }

    fn split(mut self, diagnostics: &mut Diagnostics) {
        let results = self.function.results.iter().flat_map(|&ty| match ty {
            Type::Double => std::iter::repeat_n(Type::Int, 2),
            _ => std::iter::repeat_n(ty, 1),
        });
        self.function.results = results.collect();
        self.function
            .split_bindings(|value| self.words[value.inst().index()]);
        for block in (0..self.function.blocks.len()).map(BlockId::new) {
            let params: Values = self.function[block]
                .params
                .iter()
                .map(|it| it.lane(0))
                .collect();
            self.function[block].params = self.expand(&params).iter().map(|it| it.inst()).collect();
            for id in std::mem::take(&mut self.function[block].insts) {
                let high = self.split_instruction(id, diagnostics);
                self.function[block].insts.push(id);
                self.function[block].insts.extend(high);
            }
            let args = self.expand(self.function[block].terminator.args());
            if let Some(passed) = self.function[block].terminator.passed_values_mut() {
                *passed = args.into_iter().collect();
            }
        }
    }

    /// Gives `id` words for operands. Returns the instruction for the high word, if there is one.
    fn split_instruction(&mut self, id: InstId, diagnostics: &mut Diagnostics) -> Option<InstId> {
        let Op::Alu(op) = self.function[id].op else {
            return None;
        };
        let args = Values::from_slice(self.function.args(id));
        let last = args[args.len() - 1];
        let operand_type = self.original_type(last);
        let result_type = self.original_type(id.lane(0));
        if operand_type != Type::Double && result_type != Type::Double {
            return None;
        }
        let words = self.expand(&args);
        let high = self.words[id.index()].map(|[_, high]| high.inst());
        match (op, &words[..], high) {
            (Alu::LowHalf, &[low, _], _) => self.make_move(id, low),
            (Alu::HighHalf, &[_, high], _) => self.make_move(id, high),
            (Alu::Mov | Alu::Pack, &[low_word, high_word], Some(high)) => {
                self.make_move(id, low_word);
                self.make_move(high, high_word);
            }
            (Alu::Select, &[condition, a_low, a_high, b_low, b_high], Some(high)) => {
                self.function
                    .rewrite(id, Op::Alu(op), &[condition, a_low, b_low]);
                self.function
                    .rewrite(high, Op::Alu(op), &[condition, a_high, b_high]);
            }
            _ => match DoubleOp::for_alu(op, operand_type, result_type) {
                Some(op) => self.function.rewrite(id, Op::Double(op), &words),
                None => {
                    let message = format!("DXBC has no '{}' of doubles", op.info().name);
                    diagnostics.error(self.function[id].span, Diag::CannotExpress, message);
                }
            },
        }
        high.filter(|&high| high != id)
    }

    /// Makes `id` a move that the builder will remove.
    fn make_move(&mut self, id: InstId, word: Value) {
        self.function.rewrite(id, Op::Alu(Alu::Mov), &[word]);
        self.function[id].flags = InstFlags::empty();
    }

    fn original_type(&self, value: Value) -> Type {
        match self.words[value.inst().index()] {
            Some(_) => Type::Double,
            None => self.function.ty(value),
        }
    }

    /// `values`, with two words in place of each double.
    fn expand(&self, values: &[Value]) -> Values {
        let mut expanded = Values::new();
        for &value in values {
            match self.words[value.inst().index()] {
                Some(words) => expanded.extend(words),
                None => expanded.push(value),
            }
        }
        expanded
    }
}

/// The words that take the place of the result of `id`, if it is a double.
fn add_words(function: &mut Function, id: InstId) -> Option<[Value; 2]> {
    let inst = &mut function[id];
    if inst.ty != Type::Double {
        return None;
    }
    inst.ty = Type::Int;
    let mut high: Inst = *inst;
    match inst.op {
        Op::Const(bits) => {
            inst.op = Op::Const(bits.word().into());
            high.op = Op::Const(Bits::new(bits.get() >> u32::BITS));
        }
        Op::Undef | Op::Param | Op::Alu(Alu::Mov | Alu::Select | Alu::Pack) => {}
        _ => {
            inst.set_lanes(2);
            return Some([id.lane(0), id.lane(1)]);
        }
    }
    Some([id.lane(0), function.add(high, &[]).lane(0)])
}
