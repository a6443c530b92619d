//! Brings a program that was read from an earlier version of the text up to date.
//!
//! In version 1 a double is two integers in every stage, and its arithmetic is [`Op::Double`]. From
//! version 2 on that is so only after `split-doubles`.

use hlslc_common::arithmetic::Alu;
use rustc_hash::FxHashMap;

use crate::{
    Bits, BlockId, DoubleOp, Function, Inst, InstId, Op, Program, Stage, Type, Value, Values,
};

/// `program` has been verified.
pub(super) fn migrate(program: &mut Program, version: u32) {
    if version == 1 && program.stage == Stage::Generic {
        for (_, function) in program.functions.iter_mut() {
            join_doubles(function);
        }
    }
}

/// Replaces each `double` instruction by arithmetic on whole doubles, which are packed from its
/// operands and taken apart for its users.
fn join_doubles(function: &mut Function) {
    let mut joiner = Joiner {
        function,
        replacements: FxHashMap::default(),
        insts: Vec::new(),
    };
    // In source order every value is replaced before its uses are met.
    for block in (0..joiner.function.blocks.len()).map(BlockId::new) {
        for id in std::mem::take(&mut joiner.function[block].insts) {
            replace(joiner.function.args_mut(id), &joiner.replacements);
            match joiner.function[id].op {
                Op::Double(op) => joiner.join(id, op),
                _ => joiner.insts.push(id),
            }
        }
        let block = &mut joiner.function[block];
        block.insts = std::mem::take(&mut joiner.insts);
        replace(block.terminator.args_mut(), &joiner.replacements);
    }
}

fn replace(values: &mut [Value], replacements: &FxHashMap<Value, Value>) {
    for value in values {
        *value = replacements.get(value).copied().unwrap_or(*value);
    }
}

struct Joiner<'a> {
    function: &'a mut Function,
    replacements: FxHashMap<Value, Value>,
    /// The new instructions of the current block.
    insts: Vec<InstId>,
}

impl Joiner<'_> {
    fn join(&mut self, id: InstId, op: DoubleOp) {
        let old = self.function[id];
        let words = Values::from_slice(self.function.args(id));
        let operands: Values = match op.operand_type() {
            Type::Double => words.chunks(2).map(|pair| self.pack(&old, pair)).collect(),
            _ => words,
        };
        let result = self.add(&old, op.alu(), op.result_type(), &operands);
        if op.result_type() != Type::Double {
            self.replacements.insert(id.lane(0), result);
            return;
        }
        for (lane, half) in [Alu::LowHalf, Alu::HighHalf].into_iter().enumerate() {
            let word = self.add(&old, half, Type::Int, &[result]);
            self.replacements.insert(id.lane(lane), word);
        }
    }

    fn pack(&mut self, old: &Inst, pair: &[Value]) -> Value {
        let [low, high] = [pair[0], pair[1]];
        if let [Some(low), Some(high)] = [low, high].map(|word| self.function.constant_bits(word)) {
            return self
                .function
                .add_constant(Type::Double, Bits::new(high << 32 | low));
        }
        match self.function.whole_of(low, high) {
            Some(whole) if self.function.ty(whole) == Type::Double => whole,
            _ => self.add(old, Alu::Pack, Type::Double, pair),
        }
    }

    /// Appends arithmetic with the position and the flags of `old`.
    fn add(&mut self, old: &Inst, op: Alu, ty: Type, args: &[Value]) -> Value {
        let mut inst = Inst::new(Op::Alu(op), ty, 1, old.span);
        inst.flags = old.flags;
        let id = self.function.add(inst, args);
        self.insts.push(id);
        id.lane(0)
    }
}
