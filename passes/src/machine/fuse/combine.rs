//! A peephole pass that joins an instruction with those that feed it, where the machine has one
//! instruction for both.
//!
//! A pattern rewrites the last instruction in place, and dead code removal takes the others. It
//! applies only if they do go, so the use counts are kept up to date. They must also be in the same
//! block, or work would move into a loop.

use hlslc_common::arithmetic::Alu;
use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{Resource, Shape};
use hlslc_common::signature::Precision;
use hlslc_vsir::{BlockId, Function, InstFlags, InstId, Op, ResourceId, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Log;
use crate::analysis::{FunctionAnalyses, Nesting, Uses};
use crate::machine::{Machine, substitute};

type Resources = Arena<Resource, ResourceId>;

/// No register file has more rows.
const MOST_ROWS: u32 = 4096;
const SIGN_BIT: u32 = 1 << 31;

pub(super) fn combine(
    function: &mut Function,
    resources: &Resources,
    machine: Machine,
    analyses: &mut FunctionAnalyses,
    log: Log<'_>,
) {
    let uses = analyses.take_uses(function);
    let mut combiner = Combiner {
        survey: Survey::new(function, resources, &uses),
        nesting: analyses.nesting(function),
        function,
        machine,
        uses,
        log,
        block: Function::ENTRY,
        renamed: Vec::new(),
    };
    for block in combiner.function.block_ids() {
        combiner.block = block;
        for position in 0..combiner.function[block].insts.len() {
            combiner.visit(combiner.function[block].insts[position]);
        }
    }
    let renamed = combiner.renamed;
    if !renamed.is_empty() {
        // An instruction that has taken over the work of its user no longer gives its own result.
        function.unbind(renamed.iter().map(|value| value.inst()));
        substitute(function, &renamed);
    }
}

/// What has to be known of all the users of a value before one of them is rewritten.
struct Survey {
    /// By instruction: how many of its uses are in a sum that could become a multiply-add with it.
    fusable_uses: Vec<u32>,
    /// The queries of sizes whose results are only converted to floats, with the number of those
    /// conversions.
    float_queries: FxHashMap<InstId, u32>,
}

impl Survey {
    fn new(function: &Function, resources: &Resources, uses: &Uses) -> Self {
        let mut survey = Self {
            fusable_uses: vec![0; function.insts.len()],
            float_queries: FxHashMap::default(),
        };
        for (_, block) in function.blocks.iter() {
            for &id in &block.insts {
                match (function[id].op, function.args(id)) {
                    (Op::Alu(Alu::FAdd | Alu::IAdd), &[a, b]) => {
                        survey.count_term(function, uses, a, b);
                        survey.count_term(function, uses, b, a);
                    }
                    (Op::Alu(Alu::IToF | Alu::UToF), &[size])
                        if could_be_float(function, resources, size) =>
                    {
                        *survey.float_queries.entry(size.inst()).or_default() += 1;
                    }
                    _ => {}
                }
            }
        }
        survey.float_queries.retain(|query, &mut conversions| {
            conversions == query.lanes().iter().map(|&lane| uses.of(lane)).sum::<u32>()
        });
        survey
    }

    fn count_term(&mut self, function: &Function, uses: &Uses, term: Value, other: Value) {
        // A sum takes in one product, so a shared one cannot count on a sum that has another.
        let has_rival =
            uses.of(term) > 1 && matches!(function.op(other), Op::Alu(Alu::FMul | Alu::IMul));
        if !has_rival && !term.is_absolute() && term.plain() != other.plain() {
            self.fusable_uses[term.inst().index()] += 1;
        }
    }
}

/// Whether `size` is an integer from a query that could give it as a float. The machine gives the
/// number of cubes in an array only as an integer.
fn could_be_float(function: &Function, resources: &Resources, size: Value) -> bool {
    const LAYERS: usize = 2;
    let is_cube_array = |handle| match function.op(handle) {
        Op::Resource(id) => resources[id].shape == Shape::CubeArray,
        _ => false,
    };
    let has_float_form = match function.op(size) {
        Op::Size => size.lane() != LAYERS || !is_cube_array(function.args(size.inst())[0]),
        Op::SampleCount => true,
        _ => false,
    };
    has_float_form && function.ty(size) == Type::Int && !size.has_modifiers()
}

/// The instruction that a pattern selects.
pub(super) struct Selected {
    pub op: Alu,
    pub args: SmallVec<[Value; 4]>,
}

impl Selected {
    pub(super) fn new(op: Alu, args: &[Value]) -> Self {
        let args = SmallVec::from_slice(args);
        Self { op, args }
    }
}

pub(super) struct Combiner<'a> {
    pub function: &'a mut Function,
    pub machine: Machine,
    pub uses: Uses,
    nesting: &'a Nesting,
    survey: Survey,
    log: Log<'a>,
    block: BlockId,
    /// By value: what its users are to read instead. Empty until there is an entry.
    renamed: Vec<Value>,
}

impl Combiner<'_> {
    fn visit(&mut self, id: InstId) {
        let inst = &self.function[id];
        match inst.op {
            Op::Alu(Alu::FAdd) if !inst.flags.contains(InstFlags::PRECISE) => self.multiply_add(id),
            Op::Alu(Alu::Saturate) if self.machine.has_saturate => self.saturate(id),
            // The other patterns are for integers.
            _ if !self.machine.has_integers => {}
            Op::Alu(op @ (Alu::IAdd | Alu::Or | Alu::And | Alu::Shl)) => {
                let is_field = self.bit_field(id);
                if !is_field && op == Alu::IAdd {
                    self.multiply_add(id);
                }
            }
            Op::Alu(op @ (Alu::UDiv | Alu::URem)) => self.divide_by_power_of_two(id, op),
            Op::Alu(Alu::IToF | Alu::UToF) => self.query_as_float(id),
            Op::Alu(Alu::Not) => self.invert_comparison(id),
            Op::Alu(Alu::Select) => self.select_as_mask(id),
            Op::Uniform { .. } | Op::Table { .. } | Op::Load { .. } | Op::Store { .. } => {
                self.fold_row_offset(id);
            }
            _ => {}
        }
    }

    /// Rewrites `id`. The counts lose its old operands, and the operands of those that die.
    fn replace(&mut self, id: InstId, op: Alu, args: &[Value]) {
        self.uses.add(args);
        for &old in self.function.args(id) {
            self.uses.remove(old);
            if self.uses.of(old) == 0 && matches!(self.function.op(old), Op::Alu(_)) {
                for &operand in self.function.args(old.inst()) {
                    self.uses.remove(operand);
                }
            }
        }
        self.function.rewrite(id, Op::Alu(op), args);
    }

    /// Makes the users of the scalar `id` read `value`, or what has taken the place of that.
    fn forward(&mut self, id: InstId, value: Value) {
        self.renamed
            .resize(self.function.value_count(), Value::NONE);
        let earlier = self.renamed[value.index()];
        self.renamed[id.lane(0).index()] = if earlier.is_some() { earlier } else { value };
    }

    pub(super) fn int(&mut self, bits: u32) -> Value {
        self.function.add_constant(Type::Int, bits)
    }

    /// The operation that makes `value`, if it is arithmetic in this block that does not saturate.
    pub(super) fn local_op(&self, value: Value) -> Option<Alu> {
        let inst = &self.function[value.inst()];
        let Op::Alu(op) = inst.op else {
            return None;
        };
        let is_here = self.nesting.block_of(value.inst()) == Some(self.block);
        (is_here && !inst.flags.contains(InstFlags::SATURATE)).then_some(op)
    }

    /// Returns whether `id` became an instruction on a field of bits.
    fn bit_field(&mut self, id: InstId) -> bool {
        if !self.machine.has_bit_fields {
            return false;
        }
        let Some(selected) = self.match_bit_field(id) else {
            return false;
        };
        self.replace(id, selected.op, &selected.args);
        self.log.count("bit-fields", 1);
        true
    }

    fn multiply_add(&mut self, sum: InstId) {
        let &[a, b] = self.function.args(sum) else {
            return;
        };
        let (product, addend) = if self.can_fuse(b, sum) {
            (b, a)
        } else if self.can_fuse(a, sum) {
            (a, b)
        } else {
            return;
        };
        let &[mut x, mut y] = self.function.args(product.inst()) else {
            return;
        };
        if self.function.op(product) == Op::Alu(Alu::Shl)
            && let Some(count) = self.function.constant(y)
        {
            y = self.int(1u32.wrapping_shl(count));
        }
        let is_float = self.function[sum].op == Op::Alu(Alu::FAdd);
        if product.is_negated() {
            match self.function.constant(y) {
                Some(bits) if is_float => {
                    y = self.function.add_constant(Type::Float, bits ^ SIGN_BIT)
                }
                Some(bits) => y = self.int(bits.wrapping_neg()),
                None => x = x.negated(),
            }
        }
        let op = if is_float { Alu::FMad } else { Alu::IMad };
        self.replace(sum, op, &[x, y, addend]);
        self.log.count("multiply-adds", 1);
    }

    /// Whether `term` is a product that `sum` can take in, and that all its other users will take
    /// in too.
    fn can_fuse(&self, term: Value, sum: InstId) -> bool {
        let function = &*self.function;
        let product = &function[term.inst()];
        let is_float = function[sum].op == Op::Alu(Alu::FAdd);
        let is_product = match self.local_op(term) {
            Some(Alu::FMul) => is_float && !product.flags.contains(InstFlags::PRECISE),
            Some(Alu::IMul) => !is_float,
            Some(Alu::Shl) => {
                !is_float && function.constant(function.args(term.inst())[1]).is_some()
            }
            _ => false,
        };
        is_product
            && !term.is_absolute()
            && product.precision == function[sum].precision
            && self.survey.fusable_uses[term.inst().index()] >= self.uses.of(term)
    }

    /// The instruction before saturates its own result if it can. Otherwise a copy does.
    fn saturate(&mut self, id: InstId) {
        let operand = self.function.args(id)[0];
        let source = &self.function[operand.inst()];
        let can_saturate = match source.op {
            Op::Alu(Alu::IToF | Alu::UToF | Alu::F16ToF32) => false,
            Op::Alu(Alu::Sin | Alu::Cos | Alu::Frac) => self.machine.saturates_periodic_functions,
            Op::Alu(_) | Op::Dot => source.ty == Type::Float,
            _ => false,
        };
        let folds = can_saturate
            && self.uses.of(operand) == 1
            && !operand.has_modifiers()
            && source.precision == self.function[id].precision;
        self.function[id].flags |= InstFlags::SATURATE;
        if folds {
            self.function[operand.inst()].flags |= InstFlags::SATURATE;
            self.forward(id, operand);
            self.log.count("saturations-folded", 1);
        } else {
            self.replace(id, Alu::Mov, &[operand]);
        }
    }

    fn divide_by_power_of_two(&mut self, id: InstId, op: Alu) {
        let args = self.function.args(id);
        let dividend = args[0];
        let divisor = self.function.constant(args[1]);
        let Some(divisor) = divisor.filter(|divisor| divisor.is_power_of_two()) else {
            return;
        };
        if op == Alu::UDiv {
            let count = self.int(divisor.trailing_zeros());
            self.replace(id, Alu::UShr, &[dividend, count]);
        } else {
            let mask = self.int(divisor - 1);
            self.replace(id, Alu::And, &[dividend, mask]);
            self.bit_field(id);
        }
    }

    /// A query of a size can give floats itself, if that is all that is wanted of it.
    fn query_as_float(&mut self, conversion: InstId) {
        let size = self.function.args(conversion)[0];
        if self.survey.float_queries.contains_key(&size.inst()) {
            self.function[size.inst()].ty = Type::Float;
            self.forward(conversion, size);
        }
    }

    /// `not` of a comparison. The inverse of an ordering of floats differs for NaN, so that stays.
    fn invert_comparison(&mut self, id: InstId) {
        let test = self.function.args(id)[0];
        let inverse = match self.local_op(test) {
            Some(Alu::IEq) => Alu::INe,
            Some(Alu::INe) => Alu::IEq,
            Some(Alu::FEq) => Alu::FNe,
            Some(Alu::FNe) => Alu::FEq,
            Some(Alu::ILt) => Alu::IGe,
            Some(Alu::IGe) => Alu::ILt,
            Some(Alu::ULt) => Alu::UGe,
            Some(Alu::UGe) => Alu::ULt,
            _ => return,
        };
        if self.uses.of(test) == 1
            && let &[a, b] = self.function.args(test.inst())
        {
            self.function[id].precision = self.function[test.inst()].precision;
            self.replace(id, inverse, &[a, b]);
        }
    }

    /// True is all ones, so `c ? k : 0` is `c & k`.
    fn select_as_mask(&mut self, id: InstId) {
        let function = &mut *self.function;
        if let &[condition, then, otherwise] = function.args(id)
            && function.ty(condition) == Type::Bool
            && function[id].precision == Precision::Full
            && function.constant(then).is_some()
            && function.constant(otherwise) == Some(0)
        {
            function[id].ty = Type::Int;
            self.replace(id, Alu::And, &[condition, then]);
        }
    }

    /// Moves a constant that is added to an index into the row, as in `cb0[r0.x + 3]`.
    fn fold_row_offset(&mut self, id: InstId) {
        let function = &mut *self.function;
        let index = function.args(id)[0];
        if index.is_some()
            && function.op(index) == Op::Alu(Alu::IAdd)
            && let &[base, offset] = function.args(index.inst())
            && let Some(offset) = function.constant(offset)
            && !base.has_modifiers()
            && let Op::Uniform { row, .. }
            | Op::Table { row, .. }
            | Op::Load { row, .. }
            | Op::Store { row, .. } = &mut function[id].op
            && row.wrapping_add(offset) < MOST_ROWS
        {
            *row = row.wrapping_add(offset);
            function.args_mut(id)[0] = base;
            self.uses.add(&[base]);
        }
    }
}
