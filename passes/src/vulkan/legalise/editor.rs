//! Replaces instructions by straight-line code, in place.
//!
//! These passes change few instructions and no control flow. Copying the function through a builder
//! would cost far more, and its algebraic rules would take some guards for redundant.

use hlslc_common::Span;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Bits, Function, Inst, InstFlags, InstId, Op, SpirvOp, Type, Value};

/// Emits code at one point of a function. Nothing is folded or numbered.
pub(super) struct Editor<'a> {
    pub function: &'a mut Function,
    /// The block that is being edited, up to the present point.
    code: Vec<InstId>,
    /// By [`Value::index`]: what replaces the value, if anything does.
    replacements: Vec<Value>,
    /// Those of the instruction that is being replaced. New code inherits them.
    span: Span,
    flags: InstFlags,
}

impl<'a> Editor<'a> {
    /// Until [`Self::run`], code goes to the start of the function.
    pub fn new(function: &'a mut Function) -> Self {
        Self {
            replacements: vec![Value::NONE; function.value_count()],
            function,
            code: Vec::new(),
            span: Span::default(),
            flags: InstFlags::empty(),
        }
    }

    /// Calls `edit` for each instruction in a block, in order. It must [`keep`](Self::keep) the
    /// instruction, or [`replace`](Self::replace) every lane that is read.
    pub fn run(mut self, mut edit: impl FnMut(&mut Self, InstId)) {
        // Blocks are in source order, so a value is replaced before the walk meets any use of it.
        for block in self.function.block_ids() {
            let mut old_code = std::mem::take(&mut self.function[block].insts);
            self.code.reserve(old_code.len());
            for id in old_code.drain(..) {
                substitute(self.function.args_mut(id), &self.replacements);
                self.span = self.function[id].span;
                self.flags = self.function[id].flags;
                edit(&mut self, id);
            }
            let block = &mut self.function[block];
            substitute(block.terminator.args_mut(), &self.replacements);
            block.insts = std::mem::replace(&mut self.code, old_code);
        }
    }

    /// Puts an instruction at the present point.
    pub fn keep(&mut self, id: InstId) {
        self.code.push(id);
    }

    /// Makes the code that is still to come read `new` in place of `old`.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.replacements[old.index()] = new;
    }

    /// Adds an instruction. A leaf goes into no block.
    pub fn emit(&mut self, op: Op, ty: Type, lanes: usize, args: &[Value]) -> InstId {
        let mut inst = Inst::new(op, ty, lanes, self.span);
        inst.flags = self.flags;
        let id = self.function.add(inst, args);
        if !self.function.is_leaf(id) {
            self.keep(id);
        }
        id
    }

    /// One lane of common arithmetic. With [`Self::float`] and [`Self::int`] it serves
    /// [`hlslc_vsir::formula`].
    pub fn alu(&mut self, op: Alu, args: &[Value]) -> Value {
        let ty = Type::of_result(op, self.function.ty(args[args.len() - 1]));
        self.emit(Op::Alu(op), ty, 1, args).lane(0)
    }

    /// One lane of arithmetic whose result has the type `ty`: a conversion, or a `pack`.
    pub fn alu_as(&mut self, op: Alu, ty: Type, args: &[Value]) -> Value {
        self.emit(Op::Alu(op), ty, 1, args).lane(0)
    }

    /// One of SPIR-V's own operations, other than a conversion to an integer.
    pub fn spirv(&mut self, op: SpirvOp, args: &[Value]) -> Value {
        let ty = match op {
            SpirvOp::FSub | SpirvOp::FClamp | SpirvOp::Pow => Type::Float,
            SpirvOp::IsNan => Type::Bool,
            SpirvOp::PackHalf => Type::Int,
            _ => self.function.ty(args[0]),
        };
        self.emit(Op::Spirv(op), ty, 1, args).lane(0)
    }

    /// The same bits as another type of number.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.function.ty(value) == ty {
            return value;
        }
        self.emit(Op::Alu(Alu::Mov), ty, 1, &[value]).lane(0)
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.function.add_constant(Type::Float, value.to_bits())
    }

    pub fn int(&mut self, value: u32) -> Value {
        self.function.add_constant(Type::Int, value)
    }

    /// A constant of the type of `model`, with the low ones of `bits`.
    pub fn constant_like(&mut self, model: Value, bits: u64) -> Value {
        let ty = self.function.ty(model);
        self.function
            .add_constant(ty, Bits::new(bits & ty.width().mask()))
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.function.add_constant(ty, Bits::ZERO)
    }
}

fn substitute(operands: &mut [Value], replacements: &[Value]) {
    for operand in operands {
        // An absent operand is past the end of the table.
        if let Some(&new) = replacements.get(operand.index())
            && new.is_some()
        {
            *operand = new;
        }
    }
}
