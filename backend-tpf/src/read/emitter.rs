//! Appends instructions to a function as the code has them.
//!
//! The code has been optimised already, so unlike VSIR's builder this neither folds nor numbers
//! values. It only shares the leaves that cost a load.

use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_common::signature::Precision;
use hlslc_common::{Name, Span};
use hlslc_vsir::{Function, Inst, InstFlags, InstId, Op, TextureOp, TextureOperands, Type, Value};
use rustc_hash::FxHashMap;

use super::blocks::Blocks;

/// A function that is being built.
pub(super) struct Emitter {
    pub function: Function,
    pub blocks: Blocks,
    /// Given to the instructions that follow, as are the flags and the precision.
    pub span: Span,
    pub flags: InstFlags,
    pub precision: Precision,
    /// By the kind, the id, the type and the constant indices of a leaf, packed for a quick hash.
    leaves: FxHashMap<[u64; 2], InstId>,
}

impl Emitter {
    /// Starts a function, with room for about `capacity` instructions.
    pub fn new(name: Name, capacity: usize) -> Self {
        Self {
            function: Function::with_capacity(name, capacity),
            blocks: Blocks::new(capacity),
            span: Span::default(),
            flags: InstFlags::empty(),
            precision: Precision::Full,
            leaves: FxHashMap::with_capacity_and_hasher(28, Default::default()),
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u32) -> Value {
        self.function
            .add(Inst::new(Op::Const(bits.into()), ty, 1, self.span), &[])
            .lane(0)
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.constant(Type::Float, value.to_bits())
    }

    pub fn int(&mut self, value: u32) -> Value {
        self.constant(Type::Int, value)
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, if value { TRUE } else { 0 })
    }

    /// Adds an instruction that is no leaf to the current block.
    #[inline(always)]
    pub fn place(&mut self, op: Op, ty: Type, lanes: usize, args: &[Value]) -> InstId {
        let mut inst = Inst::new(op, ty, lanes, self.span);
        (inst.flags, inst.precision) = (self.flags, self.precision);
        self.place_exactly(inst, args)
    }

    /// Adds an instruction without the current flags and precision.
    #[inline(always)]
    pub fn place_exactly(&mut self, inst: Inst, args: &[Value]) -> InstId {
        let id = self.function.add(inst, args);
        self.blocks.insts.push(id);
        id
    }

    /// One lane of arithmetic.
    #[inline]
    pub fn alu(&mut self, op: Alu, args: &[Value]) -> Value {
        let ty = Type::of_result(op, self.function.ty(args[args.len() - 1]));
        self.alu_as(op, ty, args)
    }

    /// One lane of arithmetic whose result has the type `ty`.
    #[inline]
    pub fn alu_as(&mut self, op: Alu, ty: Type, args: &[Value]) -> Value {
        self.place(Op::Alu(op), ty, 1, args).lane(0)
    }

    /// The double with these words, the low one first.
    pub fn pack(&mut self, [low, high]: [Value; 2]) -> Value {
        let whole = self.function.whole_of(low, high);
        whole.unwrap_or_else(|| self.alu_as(Alu::Pack, Type::Double, &[low, high]))
    }

    /// The low and the high word of a double.
    pub fn words_of(&mut self, double: Value) -> [Value; 2] {
        match self.function.alu_args(double, Alu::Pack) {
            Some(&[low, high]) => [low, high],
            _ => [Alu::LowHalf, Alu::HighHalf].map(|half| self.alu(half, &[double])),
        }
    }

    pub fn texture(&mut self, op: TextureOp, ty: Type, access: &TextureOperands) -> [Value; 4] {
        self.place(Op::Texture(op), ty, op.lanes(), &access.to_args())
            .lanes()
    }

    /// An instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, Type::Int, 0, args);
    }

    /// Any instruction. The values past `lanes` are meaningless.
    pub fn emit(&mut self, op: Op, ty: Type, lanes: usize, args: &[Value]) -> [Value; 4] {
        let (kind, id, row) = match op {
            Op::Input(element) => (0, element.index(), 0),
            Op::Resource(resource) => (1, resource.index(), 0),
            Op::Uniform { resource, row } => (2, resource.index(), row),
            Op::Table { variable, row } => (3, variable.index(), row),
            _ => return self.place(op, ty, lanes, args).lanes(),
        };
        let fixed = |arg: Value| {
            if arg.is_none() {
                Some(0)
            } else {
                self.function.constant(arg)
            }
        };
        let (Some(first), Some(second)) = (
            fixed(args[0]),
            args.get(1).map_or(Some(0), |&arg| fixed(arg)),
        ) else {
            return self.place(op, ty, lanes, args).lanes();
        };
        let key = [
            (id as u64) << 32 | kind << 8 | ty as u64,
            u64::from(second) << 32 | u64::from(row.wrapping_add(first)),
        ];
        let add = || self.function.add(Inst::new(op, ty, lanes, self.span), args);
        let leaf = *self.leaves.entry(key).or_insert_with(add);
        let inst = &mut self.function[leaf];
        inst.set_lanes(lanes.max(inst.lanes()));
        leaf.lanes()
    }

    /// The value that `value` is a recast of, or else `value`.
    #[inline]
    pub fn original(&self, value: Value) -> Value {
        if self.function.op(value) == Op::Alu(Alu::Mov) {
            self.function.args(value.inst())[0]
        } else {
            value
        }
    }

    /// The bits of `value` as a `ty`. Towards a boolean, any set bit is true.
    #[inline]
    pub fn recast(&mut self, value: Value, ty: Type) -> Value {
        if self.function.ty(value) == ty {
            value
        } else {
            self.change_type(value, ty)
        }
    }

    #[inline(never)]
    fn change_type(&mut self, value: Value, ty: Type) -> Value {
        let value = self.original(value);
        match self.function.constant(value) {
            _ if self.function.ty(value) == ty => value,
            Some(bits) if ty == Type::Bool => self.boolean(bits != 0),
            Some(bits) => self.constant(ty, bits),
            None if ty == Type::Bool => {
                let args = [self.recast(value, Type::Int), self.int(0)];
                self.place_exactly(Inst::new(Op::Alu(Alu::INe), ty, 1, self.span), &args)
                    .lane(0)
            }
            None => self
                .place_exactly(Inst::new(Op::Alu(Alu::Mov), ty, 1, self.span), &[value])
                .lane(0),
        }
    }
}
