//! Joins an instruction with those that feed it, where the machine has one for both.

use hlslc_common::arithmetic::Alu;
use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{Resource, Shape};
use hlslc_vsir::{BlockId, Function, InstFlags, InstId, Op, ResourceId, Type, Value};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Machine;
use crate::analysis::Uses;
use crate::machine::{block_ids, constant, substitute};

/// Whether a result of a query is the number of cubes in an array, which the machine gives only as an integer.
fn counts_cubes(function: &Function, resources: &Arena<Resource, ResourceId>, size: Value) -> bool {
    let is_cube_array = |handle| matches!(function.op(handle), Op::Resource(id) if resources[id].shape == Shape::CubeArray);
    function.op(size) == Op::Size
        && size.lane() == 2
        && is_cube_array(function.args(size.inst())[0])
}

pub(super) fn combine(
    function: &mut Function,
    resources: &Arena<Resource, ResourceId>,
    machine: Machine,
) {
    let uses = Uses::new(function);
    let (mut blocks, mut added) = (
        vec![None; function.insts.len()],
        vec![0; function.insts.len()],
    );
    let mut conversions = FxHashMap::<InstId, u32>::default();
    let placed = function
        .blocks
        .iter()
        .flat_map(|(at, block)| block.insts.iter().map(move |&id| (at, id)));
    placed.for_each(|(block, id)| {
        blocks[id.index()] = Some(block);
        if let (Op::Alu(Alu::IToF | Alu::UToF), &[size]) = (function[id].op, function.args(id))
            && matches!(function.op(size), Op::Size | Op::SampleCount)
            && function.ty(size) == Type::Int
            && !size.has_modifiers()
            && !counts_cubes(function, resources, size)
        {
            *conversions.entry(size.inst()).or_default() += 1;
        }
        if let (Op::Alu(Alu::FAdd | Alu::IAdd), &[a, b]) = (function[id].op, function.args(id)) {
            // A sum takes in one product, so a shared one cannot count on a sum that has another.
            let is_product = |value| matches!(function.op(value), Op::Alu(Alu::FMul | Alu::IMul));
            for (operand, other) in [(a, b), (b, a)] {
                let has_rival = uses.of(operand) > 1 && is_product(other);
                added[operand.inst().index()] +=
                    u32::from(!operand.is_absolute() && a.plain() != b.plain() && !has_rival);
            }
        }
    });
    let is_only_converted = |&(query, count): &(InstId, u32)| {
        count == query.lanes().iter().map(|&lane| uses.of(lane)).sum()
    };
    let float_queries = conversions
        .into_iter()
        .filter(is_only_converted)
        .map(|entry| entry.0)
        .collect();
    let mut combiner = Combiner {
        function,
        machine,
        uses,
        blocks,
        added,
        float_queries,
        block: Function::ENTRY,
        replaced: Vec::new(),
    };
    for block in block_ids(combiner.function) {
        combiner.block = block;
        for position in 0..combiner.function[block].insts.len() {
            combiner.visit(combiner.function[block].insts[position]);
        }
    }
    let replaced = combiner.replaced;
    if !replaced.is_empty() {
        substitute(function, &replaced);
    }
}

pub(super) struct Combiner<'a> {
    pub function: &'a mut Function,
    pub machine: Machine,
    pub uses: Uses,
    /// By instruction.
    blocks: Vec<Option<BlockId>>,
    /// By instruction: how many of its uses are as a term of a sum.
    added: Vec<u32>,
    /// The queries of sizes whose results are only ever converted to floats.
    float_queries: FxHashSet<InstId>,
    block: BlockId,
    /// By value; empty until there is one.
    replaced: Vec<Value>,
}

impl Combiner<'_> {
    fn visit(&mut self, id: InstId) {
        let integers = !self.machine.is_d3d9;
        let [a, b, c] = [0, 1, 2].map(|position| {
            self.function
                .args(id)
                .get(position)
                .copied()
                .unwrap_or_default()
        });
        match self.function[id].op {
            Op::Alu(Alu::FAdd) if !self.function[id].flags.contains(InstFlags::PRECISE) => {
                self.multiply_add(id, a, b)
            }
            Op::Alu(Alu::Saturate) if self.machine.has_saturate => self.saturate(id, a),
            Op::Alu(Alu::IAdd) if integers => self
                .insert_field(id, a, b)
                .or_else(|| self.multiply_add(id, a, b)),
            Op::Alu(Alu::Or) if integers => self.insert_field(id, a, b),
            Op::Alu(Alu::And) if integers => self.extract_field(id, a, b),
            Op::Alu(Alu::Shl) if integers => self.shift_field(id, a, b),
            Op::Alu(op @ (Alu::UDiv | Alu::URem)) if integers => self.divide_by_power(id, op, a, b),
            Op::Alu(Alu::IToF | Alu::UToF) if integers => self.size_as_float(id, a),
            Op::Alu(Alu::Not) if integers => self.invert(id, a),
            Op::Alu(Alu::Select) if integers => self.mask(id, a, b, c),
            Op::Uniform { .. } | Op::Table { .. } | Op::Load { .. } | Op::Store { .. }
                if integers =>
            {
                self.offset(id, a)
            }
            _ => None,
        };
    }

    pub(super) fn set(&mut self, id: InstId, op: Alu, args: &[Value]) -> Option<()> {
        self.uses.add(args);
        for position in 0..self.function.args(id).len() {
            let old = self.function.args(id)[position];
            self.uses.remove(old);
            if self.uses.of(old) == 0 && matches!(self.function.op(old), Op::Alu(_)) {
                self.function
                    .args(old.inst())
                    .iter()
                    .for_each(|&operand| self.uses.remove(operand));
            }
        }
        self.function.rewrite(id, Op::Alu(op), args);
        Some(())
    }

    pub(super) fn int(&mut self, bits: u32) -> Value {
        constant(self.function, Type::Int, bits)
    }

    /// The operation and first two operands of `value`, if it is arithmetic that can be redone in the current block.
    pub(super) fn local(&self, value: Value) -> Option<(Alu, Value, Value)> {
        let (inst, args) = (
            &self.function[value.inst()],
            self.function.args(value.inst()),
        );
        let Op::Alu(op) = inst.op else { return None };
        let is_here = self.blocks.get(value.inst().index()) == Some(&Some(self.block));
        (is_here && !inst.flags.contains(InstFlags::SATURATE))
            .then(|| (op, args[0], args.get(1).copied().unwrap_or_default()))
    }

    /// The operand and constant of `value`, if it is `op` of those and has no other use.
    pub(super) fn sole(&self, value: Value, op: Alu) -> Option<(Value, u32)> {
        let (found, operand, bits) = self
            .local(value)
            .filter(|_| self.uses.of(value) == 1 && !value.has_modifiers())?;
        (found == op).then_some((operand, self.function.constant(bits)?))
    }

    fn multiply_add(&mut self, id: InstId, a: Value, b: Value) -> Option<()> {
        let is_float = self.function[id].op == Op::Alu(Alu::FAdd);
        let (product, addend, (op, x, mut y)) =
            [(b, a), (a, b)].into_iter().find_map(|(product, addend)| {
                let (parts, inst) = (self.local(product)?, &self.function[product.inst()]);
                let fits = match parts.0 {
                    Alu::FMul => is_float && !inst.flags.contains(InstFlags::PRECISE),
                    Alu::IMul => !is_float,
                    Alu::Shl => !is_float && self.function.constant(parts.2).is_some(),
                    _ => false,
                };
                let disappears = self.added[product.inst().index()] >= self.uses.of(product)
                    && !product.is_absolute();
                (fits && disappears && inst.precision == self.function[id].precision)
                    .then_some((product, addend, parts))
            })?;
        if op == Alu::Shl {
            y = self.int(1u32.wrapping_shl(self.function.constant(y)?));
        }
        let (x, y) = match self.function.constant(y) {
            _ if !product.is_negated() => (x, y),
            Some(bits) if is_float => (x, constant(self.function, Type::Float, bits ^ 1 << 31)),
            Some(bits) => (x, self.int(bits.wrapping_neg())),
            None => (x.negated(), y),
        };
        self.set(
            id,
            if is_float { Alu::FMad } else { Alu::IMad },
            &[x, y, addend],
        )
    }

    fn saturate(&mut self, id: InstId, operand: Value) -> Option<()> {
        let inst = self.function[operand.inst()];
        let clamps = match inst.op {
            Op::Alu(Alu::IToF | Alu::UToF | Alu::F16ToF32) => false,
            Op::Alu(Alu::Sin | Alu::Cos | Alu::Frac) => !self.machine.is_d3d9,
            Op::Alu(_) | Op::Dot => inst.ty == Type::Float,
            _ => false,
        };
        if clamps
            && self.uses.of(operand) == 1
            && !operand.has_modifiers()
            && inst.precision == self.function[id].precision
        {
            self.function[operand.inst()].flags |= InstFlags::SATURATE;
            self.replaced
                .resize(self.function.value_count(), Value::NONE);
            let earlier = self.replaced[operand.index()];
            self.replaced[id.lane(0).index()] = if earlier.is_some() { earlier } else { operand };
            self.function[id].flags |= InstFlags::SATURATE;
            return Some(());
        }
        self.function[id].flags |= InstFlags::SATURATE;
        self.set(id, Alu::Mov, &[operand])
    }

    fn divide_by_power(
        &mut self,
        id: InstId,
        op: Alu,
        dividend: Value,
        divisor: Value,
    ) -> Option<()> {
        let divisor = self
            .function
            .constant(divisor)
            .filter(|bits| bits.is_power_of_two())?;
        if op == Alu::UDiv {
            let count = self.int(divisor.trailing_zeros());
            return self.set(id, Alu::UShr, &[dividend, count]);
        }
        let mask = self.int(divisor - 1);
        self.set(id, Alu::And, &[dividend, mask]);
        self.extract_field(id, dividend, mask)
    }

    /// A query of a size can give floats itself, if that is all that is wanted of it.
    fn size_as_float(&mut self, id: InstId, size: Value) -> Option<()> {
        let query = size.inst();
        self.float_queries.contains(&query).then_some(())?;
        self.function[query].ty = Type::Float;
        self.replaced
            .resize(self.function.value_count(), Value::NONE);
        self.replaced[id.lane(0).index()] = size;
        Some(())
    }

    /// `not` of a comparison. The inverse of a float ordering differs for NaN, so that stays.
    fn invert(&mut self, id: InstId, test: Value) -> Option<()> {
        let (op, a, b) = self.local(test).filter(|_| self.uses.of(test) == 1)?;
        let pairs = [
            (Alu::IEq, Alu::INe),
            (Alu::FEq, Alu::FNe),
            (Alu::ILt, Alu::IGe),
            (Alu::ULt, Alu::UGe),
        ];
        let inverse = pairs.into_iter().find_map(|(one, other)| {
            if op == one {
                Some(other)
            } else {
                (op == other).then_some(one)
            }
        })?;
        self.function[id].precision = self.function[test.inst()].precision;
        self.set(id, inverse, &[a, b])
    }

    /// A boolean is a mask, so `c ? x : 0` is an `and`.
    fn mask(&mut self, id: InstId, condition: Value, then: Value, otherwise: Value) -> Option<()> {
        let is_plain = self.function.ty(condition) == Type::Bool
            && self.function[id].precision == Default::default();
        self.function
            .constant(then)
            .filter(|_| is_plain && self.function.constant(otherwise) == Some(0))?;
        self.function[id].ty = Type::Int;
        self.set(id, Alu::And, &[condition, then])
    }

    /// Moves a constant that is added to an index into the row.
    fn offset(&mut self, id: InstId, index: Value) -> Option<()> {
        let &[base, offset] = self.function.args(index.is_some().then(|| index.inst())?) else {
            return None;
        };
        let offset = self
            .function
            .constant(offset)
            .filter(|_| self.function.op(index) == Op::Alu(Alu::IAdd) && !base.has_modifiers())?;
        let (Op::Uniform { row, .. }
        | Op::Table { row, .. }
        | Op::Load { row, .. }
        | Op::Store { row, .. }) = &mut self.function[id].op
        else {
            return None;
        };
        *row = Some(row.wrapping_add(offset)).filter(|&sum| sum < 4096)?;
        self.function.args_mut(id)[0] = base;
        self.uses.add(&[base]);
        Some(())
    }
}
