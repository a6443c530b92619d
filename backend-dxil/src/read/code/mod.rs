//! Reads the code of a function. This file has the state, and the way from an operand to its lanes.
//!
//! A result is a list of lanes: one for a scalar, and one for each member of a vector or a struct.
//! An address or a handle has none. It is *deferred*: each access follows the instructions that make
//! it back to a variable or a resource, which VSIR's accesses name directly.

mod arithmetic;
mod buffers;
mod calls;
mod flow;
mod functions;
mod handles;
mod memory;
mod pointers;
mod ports;
mod records;
mod stages;
mod textures;

use hlslc_common::Flags;
use hlslc_common::arithmetic::{Alu, OperandType, Width, WidthRule};
use hlslc_vsir::{
    self as vsir, Builder, Kind, Op, Program, RecordId, RecordRole, ResourceId, Slot, Type,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::functions::Prototype;
use self::memory::Storage;
use self::pointers::Root;
use super::entry::Ports;
use super::structure::Destination;
use super::{Fault, Result, Source};
use crate::interface::EntryPoint;
use crate::llvm::{self, Body, ConstantKind, InstId, Module, Operation, TypeId, Value};

/// The most members of a vector or of a struct that is a value.
const MOST_LANES: usize = 16;

const WRONG_TYPE: Fault = Fault::Invalid("an operand has the wrong type");

type Lanes = SmallVec<[vsir::Value; 5]>;

/// One shader, while its functions are being read.
pub struct Unit<'a> {
    source: &'a Source<'a>,
    entry: &'a EntryPoint,
    ports: Ports,
    pub program: Program,
    /// The resource that stands for a descriptor heap as each type, by the type's two words.
    heaps: FxHashMap<[u32; 2], ResourceId>,
    /// What holds the numbers of each width that are in a global or an allocation.
    storage: FxHashMap<(Root, Width), Storage>,
    records: FxHashMap<(RecordRole, TypeId), RecordId>,
    /// The records of static variables, and of the functions that are exported or imported.
    statics: FxHashMap<llvm::GlobalId, RecordId>,
    prototypes: FxHashMap<(llvm::FunctionId, RecordRole), Prototype>,
}

impl<'a> Unit<'a> {
    pub(in crate::read) fn new(
        source: &'a Source<'a>,
        entry: &'a EntryPoint,
        ports: Ports,
        program: Program,
    ) -> Self {
        Self {
            source,
            entry,
            ports,
            program,
            heaps: FxHashMap::default(),
            storage: FxHashMap::default(),
            records: FxHashMap::default(),
            statics: FxHashMap::default(),
            prototypes: FxHashMap::default(),
        }
    }
}

struct Reader<'u, 'a> {
    unit: &'u mut Unit<'a>,
    module: &'a Module,
    body: &'u Body,
    b: Builder,
    /// By instruction, once it has been read.
    results: Vec<Lanes>,
    /// By instruction: the slot of its first lane, if it is used outside its construct.
    slots: Vec<Option<Slot>>,
    /// The slot of the first lane that edges pass to each phi.
    phis: FxHashMap<InstId, Slot>,
    flags: FxHashMap<Destination, Slot>,
    /// By instruction: a bit for each lane of its result that is used.
    used_lanes: Vec<u16>,
    /// The handle of each ray query, by the call that allocates it.
    queries: FxHashMap<InstId, vsir::Value>,
    /// The `groupshared` global that an amplification shader passes on.
    shared_payload: Option<llvm::GlobalId>,
    /// If the function is exported: its record, and the parameters that come by value.
    exported: Option<Prototype>,
    arguments: Vec<Lanes>,
    /// The most instructions that the function may become.
    budget: usize,
}

/// How an integer gets more bits.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Signed,
    Unsigned,
}

impl Reader<'_, '_> {
    fn has_16_bit_types(&self) -> bool {
        self.unit.program.flags.contains(Flags::NATIVE_16_BIT_TYPES)
    }

    fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(value, self.body)
    }

    fn ty(&self, value: vsir::Value) -> Type {
        self.b.function().ty(value)
    }

    /// Without native 16-bit types `half` only allows less precision, so it is read as a float. An
    /// integer of a width that VSIR lacks is held in the next larger one, with zeros above it.
    fn scalar_type(&self, ty: TypeId) -> Result<Type> {
        Ok(match self.module[ty] {
            llvm::Type::Int(1) => Type::Bool,
            llvm::Type::Int(16) => Type::Int16,
            llvm::Type::Int(..=32) => Type::Int,
            llvm::Type::Int(_) => Type::Int64,
            llvm::Type::Half if self.has_16_bit_types() => Type::Half,
            llvm::Type::Half | llvm::Type::Float => Type::Float,
            llvm::Type::Double => Type::Double,
            _ => {
                return Err(Fault::unsupported(
                    "an address, a handle or an array as a value",
                ));
            }
        })
    }

    /// What a buffer or a signature holds for a value of type `ty`.
    fn stored_type(&self, ty: Type) -> Type {
        match ty {
            Type::Bool => Type::Int,
            Type::Int16 if !self.has_16_bit_types() => Type::Int,
            _ => ty,
        }
    }

    /// The number and the type of the components, if `ty` is a matrix. That is a struct around an
    /// array of vectors, and only the functions of a library pass it as a value.
    fn matrix(&self, ty: TypeId) -> Option<(usize, TypeId)> {
        use llvm::Type::{Array, Struct, Vector};
        if let Struct {
            name: Some(name),
            fields,
            ..
        } = &self.module[ty]
            && name.starts_with("class.matrix.")
            && let [vectors] = fields[..]
            && let Array {
                length: rows @ 1..=4,
                element: row,
            } = self.module[vectors]
            && let Vector {
                length: columns @ 1..=4,
                element,
            } = self.module[row]
        {
            return Some(((rows * columns) as usize, element));
        }
        None
    }

    fn lane_types(&self, ty: TypeId) -> Result<SmallVec<[Type; 5]>> {
        match &self.module[ty] {
            llvm::Type::Void => Ok(SmallVec::new()),
            &llvm::Type::Vector { length, element } if length <= MOST_LANES as u64 => {
                Ok(smallvec![self.scalar_type(element)?; length as usize])
            }
            _ if let Some((count, element)) = self.matrix(ty) => {
                Ok(smallvec![self.scalar_type(element)?; count])
            }
            llvm::Type::Struct { fields, .. } if fields.len() <= MOST_LANES => fields
                .iter()
                .map(|&field| self.scalar_type(field))
                .collect(),
            _ => Ok(smallvec![self.scalar_type(ty)?]),
        }
    }

    /// Whether the instruction gives an address, a handle, or the object that a library makes a
    /// handle from.
    fn is_deferred(&self, id: InstId) -> bool {
        let inst = &self.body.insts[id];
        match &self.module[inst.ty] {
            llvm::Type::Pointer { .. } => true,
            _ if self.matrix(inst.ty).is_some() => false,
            llvm::Type::Struct { name, .. } => {
                matches!(inst.operation, Operation::Load { .. })
                    || name.as_deref() == Some("dx.types.Handle")
            }
            _ => false,
        }
    }

    fn lanes(&mut self, value: Value) -> Result<Lanes> {
        let id = match value {
            Value::Inst(id) => id,
            Value::Constant(id) => return self.constant(&self.module[id]),
            Value::Argument(position)
                if let Some(lanes) = self.arguments.get(position as usize)
                    && !lanes.is_empty() =>
            {
                return Ok(lanes.clone());
            }
            _ => return Err(Fault::unsupported("an address or a parameter as a value")),
        };
        let lanes = &self.results[id.index()];
        if !lanes.is_empty() && lanes.iter().all(|&lane| self.b.is_visible(lane)) {
            return Ok(lanes.clone());
        }
        let count = self.lane_types(self.body.insts[id].ty)?.len();
        match self.slots[id.index()] {
            Some(first) => Ok((0..count)
                .map(|lane| self.b.get(first.offset(lane)))
                .collect()),
            None => Err(Fault::Invalid("a value is used where it is not defined")),
        }
    }

    fn constant(&mut self, constant: &llvm::Constant) -> Result<Lanes> {
        let types = self.lane_types(constant.ty)?;
        match &constant.kind {
            ConstantKind::Undef => Ok(types.iter().map(|&ty| self.b.unread(ty)).collect()),
            ConstantKind::Null => Ok(types.iter().map(|&ty| self.number(ty, 0)).collect()),
            &ConstantKind::Number(bits) if let [ty] = types[..] => Ok(smallvec![
                self.number(ty, self.stored_bits(constant.ty, bits))
            ]),
            ConstantKind::Aggregate(_) if self.matrix(constant.ty).is_some() => {
                let mut rows = Vec::new();
                self.add_numbers(constant, &mut rows)?;
                let bits =
                    |[low, high, ..]: [u32; 4]| u64::from(low) | u64::from(high) << u32::BITS;
                let typed = types.into_iter().zip(rows);
                Ok(typed.map(|(ty, row)| self.number(ty, bits(row))).collect())
            }
            // The members are scalars, so this goes no deeper.
            ConstantKind::Aggregate(members) if members.len() == types.len() => {
                let typed = members.iter().zip(types);
                typed.map(|(&member, ty)| self.typed(member, ty)).collect()
            }
            _ => Err(Fault::unsupported("arithmetic in a constant")),
        }
    }

    /// The bits of a constant as a value of [`Self::scalar_type`].
    fn stored_bits(&self, ty: TypeId, bits: u64) -> u64 {
        match self.module[ty] {
            llvm::Type::Half if !self.has_16_bit_types() => {
                Width::W32.float_bits(Width::W16.to_float(bits))
            }
            _ => bits,
        }
    }

    fn number(&mut self, ty: Type, bits: u64) -> vsir::Value {
        match ty {
            Type::Bool => self.b.boolean(bits != 0),
            _ => self.b.constant_bits(ty, bits & ty.width().mask()),
        }
    }

    fn scalar(&mut self, value: Value) -> Result<vsir::Value> {
        match self.lanes(value)?[..] {
            [lane] => Ok(lane),
            _ => Err(WRONG_TYPE),
        }
    }

    fn typed(&mut self, value: Value, ty: Type) -> Result<vsir::Value> {
        if self.scalar_type(self.type_of(value))? != ty {
            return Err(WRONG_TYPE);
        }
        self.scalar(value)
    }

    fn word(&mut self, value: Value) -> Result<vsir::Value> {
        self.typed(value, Type::Int)
    }

    /// Absent if the operand is undefined.
    fn optional(&mut self, value: Value) -> Result<vsir::Value> {
        if self.module.is_undef(value) {
            return Ok(vsir::Value::NONE);
        }
        self.scalar(value)
    }

    fn scalars(&mut self, values: &[Value]) -> Result<SmallVec<[vsir::Value; 16]>> {
        values.iter().map(|&value| self.scalar(value)).collect()
    }

    /// An operand that must be a constant.
    fn literal(&self, value: Value) -> Result<u32> {
        let number = self.module.number(value).and_then(|it| it.try_into().ok());
        number.ok_or(Fault::Invalid("an operand is not a constant"))
    }

    /// Arithmetic whose result has the type that its row gives.
    fn alu(&mut self, op: Alu, args: &[vsir::Value]) -> Result<vsir::Value> {
        let last = self.ty(*args.last().ok_or(WRONG_TYPE)?);
        self.alu_as(op, Type::of_result(op, last), args)
    }

    /// The folder takes the types of operands for granted, so they are checked here.
    fn alu_as(&mut self, op: Alu, ty: Type, args: &[vsir::Value]) -> Result<vsir::Value> {
        let info = op.info();
        let last = self.ty(*args.last().ok_or(WRONG_TYPE)?);
        let fits = |(&arg, &wanted): (&vsir::Value, &OperandType)| {
            self.ty(arg) == Type::of_width(wanted, last.width()).unwrap_or(last)
        };
        let is_valid = args.len() == op.arity()
            && args.iter().zip(info.operands).all(fits)
            && (info.widths != WidthRule::Only32 || last.is_word())
            && Type::of_width(info.result, ty.width()).is_none_or(|it| it == ty)
            && !(matches!(op, Alu::And | Alu::Or | Alu::Xor | Alu::Not)
                && last.kind() == Kind::Float);
        if !is_valid {
            return Err(WRONG_TYPE);
        }
        Ok(self.b.alu_as(op, ty, args))
    }

    /// `op` of a value and a constant of its type.
    fn with_constant(&mut self, op: Alu, value: vsir::Value, bits: u64) -> Result<vsir::Value> {
        let constant = self.number(self.ty(value), bits);
        self.alu(op, &[value, constant])
    }

    /// The same number with another width, or a boolean as 1 or 0, or the reverse.
    fn resize(&mut self, value: vsir::Value, ty: Type, sign: Sign) -> Result<vsir::Value> {
        let from = self.ty(value);
        match (from.kind(), ty.kind(), sign) {
            _ if from == ty => Ok(value),
            (Kind::Bool, Kind::Int, _) => {
                let one = self.number(ty, if sign == Sign::Signed { u64::MAX } else { 1 });
                let zero = self.number(ty, 0);
                self.alu(Alu::Select, &[value, one, zero])
            }
            (Kind::Int, Kind::Bool, _) => self.with_constant(Alu::INe, value, 0),
            (Kind::Float, Kind::Float, _) => self.alu_as(Alu::FToF, ty, &[value]),
            (Kind::Int, Kind::Int, Sign::Signed) => self.alu_as(Alu::IToI, ty, &[value]),
            (Kind::Int, Kind::Int, Sign::Unsigned) => self.alu_as(Alu::UToU, ty, &[value]),
            _ => Err(WRONG_TYPE),
        }
    }

    /// The same bits as another type of number.
    fn reinterpret(&mut self, value: vsir::Value, ty: Type) -> Result<vsir::Value> {
        let from = self.ty(value);
        if from != ty && (from.width() != ty.width() || from == Type::Bool || ty == Type::Bool) {
            return Err(WRONG_TYPE);
        }
        Ok(self.b.bitcast(value, ty))
    }

    /// Emits an instruction, with absent operands after `args` for all others that its row has.
    fn emit(&mut self, op: Op, ty: Type, lanes: usize, args: &[vsir::Value]) -> Lanes {
        let count = op.info().operands.fixed().iter().map(|it| it.lanes).sum();
        let mut args = SmallVec::<[vsir::Value; 18]>::from_slice(args);
        args.resize(count, vsir::Value::NONE);
        self.b.emit(op, ty, lanes, &args)[..lanes].into()
    }

    fn effect(&mut self, op: Op, args: &[vsir::Value]) -> Lanes {
        self.emit(op, Type::Int, 0, args)
    }

    /// The member of `lanes` at an index that may be computed.
    fn choose(&mut self, lanes: &[vsir::Value], index: vsir::Value) -> Result<vsir::Value> {
        let mut chosen = *lanes.first().ok_or(WRONG_TYPE)?;
        for (position, &lane) in (0..).zip(lanes).skip(1) {
            let is_it = self.with_constant(Alu::IEq, index, position)?;
            chosen = self.alu(Alu::Select, &[is_it, lane, chosen])?;
        }
        Ok(chosen)
    }
}
