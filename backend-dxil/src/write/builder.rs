//! Appends instructions to the function that is being written.

use hlslc_vsir as vsir;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::declared_types::DeclaredTypes;
use super::graph::{Graph, NodeId};
use super::record_types::Prototype;
use crate::llvm::{
    BinaryOp, CastOp, ConstantKind, FunctionId, Instruction, Module, Operands, Operation,
    Predicate, Type, TypeId, Value,
};
use crate::operations::Opcode;

/// The scalar types of a module.
#[derive(Clone, Copy)]
pub(super) struct Types {
    pub void: TypeId,
    pub i1: TypeId,
    pub i16: TypeId,
    pub i32: TypeId,
    pub i64: TypeId,
    pub f16: TypeId,
    pub f32: TypeId,
    pub f64: TypeId,
}

impl Types {
    pub fn new(module: &mut Module) -> Self {
        let mut intern = |ty| module.intern_type(ty);
        Self {
            i32: intern(Type::Int(32)),
            f32: intern(Type::Float),
            void: intern(Type::Void),
            i1: intern(Type::Int(1)),
            i16: intern(Type::Int(16)),
            i64: intern(Type::Int(64)),
            f16: intern(Type::Half),
            f64: intern(Type::Double),
        }
    }

    /// A handle of VSIR is only held in a variable or passed on if it is a ray query's, which is an
    /// integer.
    pub fn of(&self, ty: vsir::Type) -> TypeId {
        match ty {
            vsir::Type::Bool => self.i1,
            vsir::Type::Int | vsir::Type::Handle => self.i32,
            vsir::Type::Float => self.f32,
            vsir::Type::Int16 => self.i16,
            vsir::Type::Int64 => self.i64,
            vsir::Type::Half => self.f16,
            vsir::Type::Double => self.f64,
        }
    }
}

/// How an integer is widened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Signed,
    Unsigned,
}

pub(super) struct Builder {
    pub module: Module,
    pub types: Types,
    pub graph: Graph,
    /// Where instructions go.
    pub node: NodeId,
    pub declared_types: DeclaredTypes,
    /// The structs of records, by the name that each asked for and its fields.
    structs: FxHashMap<(String, Vec<TypeId>), TypeId>,
    /// The function of each class of operations, by its name and overload.
    declared: FxHashMap<(&'static str, TypeId), FunctionId>,
    /// What [`Self::emit_once`] has emitted into the present function.
    known: FxHashMap<(NodeId, Operation, TypeId, Operands), Value>,
}

impl Builder {
    pub fn new(mut module: Module) -> Self {
        Self {
            types: Types::new(&mut module),
            module,
            graph: Graph::default(),
            node: 0,
            declared_types: DeclaredTypes::default(),
            structs: FxHashMap::default(),
            declared: FxHashMap::default(),
            known: FxHashMap::default(),
        }
    }

    pub fn begin_function(&mut self, parameters: Vec<TypeId>) {
        self.graph = Graph::default();
        self.graph.body.parameters = parameters;
        self.node = self.graph.add_node();
        self.known.clear();
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(value, &self.graph.body)
    }

    /// The width of a scalar type.
    pub fn bits(&self, ty: TypeId) -> u32 {
        self.module[ty].bits().unwrap_or(u32::BITS)
    }

    /// A scalar constant, from the low bits of `bits`.
    pub fn number(&mut self, ty: TypeId, bits: u64) -> Value {
        let mask = u64::MAX >> (u64::BITS - self.bits(ty));
        self.module.constant(ty, ConstantKind::Number(bits & mask))
    }

    pub fn word(&mut self, value: u32) -> Value {
        self.number(self.types.i32, value.into())
    }

    pub fn undef(&mut self, ty: TypeId) -> Value {
        self.module.constant(ty, ConstantKind::Undef)
    }

    pub fn emit(&mut self, operation: Operation, ty: TypeId, operands: Operands) -> Value {
        Value::Inst(
            self.graph
                .append(self.node, Instruction::new(operation, ty, operands)),
        )
    }

    /// Emits a pure instruction, unless the present block has its equal. VSIR is numbered already,
    /// so this is for what several of its instructions share, such as parts of addresses.
    pub fn emit_once(&mut self, operation: Operation, ty: TypeId, operands: Operands) -> Value {
        let key = (self.node, operation, ty, operands);
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let value = self.emit(key.1.clone(), ty, key.3.clone());
        self.known.insert(key, value);
        value
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.emit_once(
            Operation::Binary { op, flags: 0 },
            self.type_of(left),
            smallvec![left, right],
        )
    }

    /// An operation on an integer and a constant.
    pub fn with_constant(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let right = self.number(self.type_of(left), right);
        self.binary(op, left, right)
    }

    /// The sum of two words of an address.
    pub fn add(&mut self, left: Value, right: Value) -> Value {
        match (self.module.number(left), self.module.number(right)) {
            (Some(left), Some(right)) => self.word((left + right) as u32),
            (Some(0), _) => right,
            (_, Some(0)) => left,
            _ => self.binary(BinaryOp::Add, left, right),
        }
    }

    pub fn offset(&mut self, base: Value, amount: u32) -> Value {
        let amount = self.word(amount);
        self.add(base, amount)
    }

    pub fn scale(&mut self, value: Value, factor: u32) -> Value {
        match self.module.number(value) {
            Some(number) => self.word((number as u32).wrapping_mul(factor)),
            None if factor == 1 => value,
            None => self.with_constant(BinaryOp::Mul, value, factor.into()),
        }
    }

    pub fn cast(&mut self, op: CastOp, value: Value, ty: TypeId) -> Value {
        self.emit(Operation::Cast(op), ty, smallvec![value])
    }

    /// The same bits as a scalar of another type. A boolean and a number convert as 0 and 1.
    pub fn reinterpret(&mut self, value: Value, ty: TypeId) -> Value {
        let from = self.type_of(value);
        match self.module.number(value) {
            _ if from == ty => value,
            Some(bits) if ty == self.types.i1 => self.number(ty, (bits != 0).into()),
            Some(bits) => self.number(ty, bits),
            None if from == self.types.i1 => self.cast(CastOp::ZExt, value, ty),
            None if ty == self.types.i1 => {
                let zero = self.number(from, 0);
                self.emit(
                    Operation::Compare {
                        predicate: Predicate::Ne,
                        flags: 0,
                    },
                    ty,
                    smallvec![value, zero],
                )
            }
            None => self.cast(CastOp::Bitcast, value, ty),
        }
    }

    /// The integer that `value` is the low bits of, if a truncation makes it.
    fn truncated(&self, value: Value) -> Option<Value> {
        let Value::Inst(id) = value else {
            return None;
        };
        let inst = &self.graph.body.insts[id];
        (inst.operation == Operation::Cast(CastOp::Trunc)).then(|| inst.operands[0])
    }

    /// The same number as a scalar of its own kind and any width, or else the same bits.
    pub fn resize(&mut self, value: Value, ty: TypeId, sign: Sign) -> Value {
        let from = self.type_of(value);
        if let Some(source) = self.truncated(value).filter(|&it| self.type_of(it) == ty) {
            // Cutting an integer and widening it again needs no narrow type of the device.
            let spare = u64::from(self.bits(ty) - self.bits(from));
            if sign == Sign::Unsigned {
                return self.with_constant(BinaryOp::And, source, (1 << self.bits(from)) - 1);
            }
            let raised = self.with_constant(BinaryOp::Shl, source, spare);
            return self.with_constant(BinaryOp::AShr, raised, spare);
        }
        // Widening loses nothing, so narrowing the result again gives the original.
        if let Value::Inst(id) = value
            && let Instruction {
                operation: Operation::Cast(CastOp::FpExt | CastOp::SExt | CastOp::ZExt),
                operands,
                ..
            } = &self.graph.body.insts[id]
            && self.type_of(operands[0]) == ty
        {
            return operands[0];
        }
        let [old, new] = [from, ty].map(|ty| self.bits(ty));
        let op = match (self.module[ty].is_float(), new > old) {
            _ if old == new || old == 1 || new == 1 => return self.reinterpret(value, ty),
            (true, true) => CastOp::FpExt,
            (true, false) => CastOp::FpTrunc,
            (false, true) if sign == Sign::Signed => CastOp::SExt,
            (false, true) => CastOp::ZExt,
            (false, false) => CastOp::Trunc,
        };
        self.cast(op, value, ty)
    }

    /// A field of a struct that an operation has given.
    pub fn extract(&mut self, whole: Value, index: usize) -> Value {
        let ty = self.module[self.type_of(whole)].member(index as u64);
        self.emit(
            Operation::ExtractValue(index as u32),
            ty.unwrap_or(self.types.i32),
            smallvec![whole],
        )
    }

    /// What a pointer points to, and its address space.
    pub fn pointee(&self, pointer: Value) -> (TypeId, u32) {
        match self.module[self.type_of(pointer)] {
            Type::Pointer { to, space } => (to, space),
            _ => (self.types.void, 0),
        }
    }

    /// The address of a part of what `base` points to.
    pub fn element_pointer(&mut self, base: Value, indices: &[Value]) -> Value {
        if indices.is_empty() {
            return base;
        }
        let (mut ty, space) = self.pointee(base);
        for &index in indices {
            ty = self.module[ty]
                .member(self.module.number(index).unwrap_or(0))
                .unwrap_or(ty);
        }
        let mut operands = smallvec![base, self.word(0)];
        Operands::extend_from_slice(&mut operands, indices);
        let pointer = self.module.pointer_type(ty, space);
        self.emit(
            Operation::ElementPointer {
                is_in_bounds: false,
            },
            pointer,
            operands,
        )
    }

    /// The alignment of a scalar, and of anything else that of a word.
    pub fn alignment(&self, ty: TypeId) -> u32 {
        self.bits(ty) / u8::BITS
    }

    pub fn load(&mut self, pointer: Value) -> Value {
        let (ty, _) = self.pointee(pointer);
        self.emit(
            Operation::Load {
                alignment: self.alignment(ty),
            },
            ty,
            smallvec![pointer],
        )
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        let alignment = self.alignment(self.type_of(value));
        self.emit(
            Operation::Store { alignment },
            self.types.void,
            smallvec![pointer, value],
        );
    }

    /// Memory of the invocation's own.
    pub fn allocate(&mut self, ty: TypeId, alignment: u32) -> Value {
        let pointer = self.module.pointer_type(ty, 0);
        let inst = Instruction::new(
            Operation::Alloca { alignment },
            pointer,
            smallvec![self.word(1)],
        );
        Value::Inst(self.graph.append(Graph::ENTRY, inst))
    }

    /// The function that `opcode` is a call of.
    pub fn function_of(&mut self, opcode: Opcode, overload: TypeId) -> FunctionId {
        let class = opcode.class();
        let overload = if class.is_overloaded() {
            overload
        } else {
            self.types.void
        };
        let entry = self.declared.entry((class.name, overload));
        *entry.or_insert_with(|| class.declare(&mut self.module, overload))
    }

    /// The function of another library, or of this one, that has this name.
    pub fn import(&mut self, name: &str, prototype: &Prototype) -> FunctionId {
        let known = self
            .module
            .functions
            .iter()
            .find(|(_, it)| it.name == name)
            .map(|(id, _)| id);
        known.unwrap_or_else(|| {
            self.module.declare(
                name.into(),
                prototype.result_type,
                prototype.parameter_types(),
            )
        })
    }

    /// The struct of a record, or of a part of one.
    pub fn declared_struct(&mut self, name: String, fields: Vec<TypeId>) -> TypeId {
        let entry = self.structs.entry((name, fields));
        *entry.or_insert_with_key(|(name, fields)| {
            self.declared_types
                .named_struct(&mut self.module, name, fields.clone())
        })
    }

    /// The result and the parameters of a function.
    pub fn signature(&self, function: FunctionId) -> (TypeId, &[TypeId]) {
        match &self.module[self.module.functions[function].ty] {
            Type::Function { result, parameters } => (*result, parameters),
            _ => (self.types.void, &[]),
        }
    }

    /// Gives the module, without the declarations whose calls were all swept away. The validator
    /// refuses those. They come after every function that metadata will name.
    pub fn finish(mut self, first_operation: usize) -> Module {
        let functions = std::mem::take(&mut self.module.functions);
        let mut is_called = vec![false; functions.len()];
        let bodies = functions.iter().filter_map(|(_, it)| it.body.as_ref());
        for (_, inst) in bodies.flat_map(|body| body.placed()) {
            if let Some(Value::Function(callee)) = inst.operands.first() {
                is_called[callee.index()] = true;
            }
        }
        let mut new_ids = Vec::new();
        for (id, function) in functions {
            new_ids.push(self.module.functions.next_id());
            if id.index() < first_operation || is_called[id.index()] {
                self.module.functions.alloc(function);
            }
        }
        let bodies = self
            .module
            .functions
            .iter_mut()
            .filter_map(|(_, it)| it.body.as_mut());
        for (_, inst) in bodies.flat_map(|body| body.insts.iter_mut()) {
            if let Some(Value::Function(callee)) = inst.operands.first_mut() {
                *callee = new_ids[callee.index()];
            }
        }
        self.module
    }
}
