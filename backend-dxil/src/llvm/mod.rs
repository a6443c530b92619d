//! A module of LLVM 3.7 in memory, as far as DXIL uses it.
//!
//! Types and constants are interned, so they compare by id, and each comes after those that it is
//! made of. No type is recursive. Nothing here knows DXIL's operations or the meaning of metadata,
//! and nothing checks that an instruction's operands have the types that it needs.

pub mod debug;
mod instruction;

use hlslc_common::id_arena::Arena;
use hlslc_common::{Name, arena_id};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use self::instruction::{
    AtomicOp, BinaryOp, Block, BlockId, Body, CastOp, FAST_MATH, InstId, Instruction, Operands,
    Operation, Predicate,
};

arena_id! {
    /// A type of a module.
    pub struct TypeId;
}
arena_id! {
    /// A constant of a module.
    pub struct ConstantId;
}
arena_id! {
    /// A global variable of a module.
    pub struct GlobalId;
}
arena_id! {
    /// A function of a module.
    pub struct FunctionId;
}
arena_id! {
    /// A list of attributes of a module.
    pub struct AttributesId;
}
arena_id! {
    /// A piece of a module's metadata.
    pub struct MetadataId;
}

/// The address space of `groupshared` memory.
pub const SHARED_SPACE: u32 = 3;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Label,
    Metadata,
    /// With its number of bits, which is 64 at most.
    Int(u32),
    Half,
    Float,
    Double,
    Pointer {
        to: TypeId,
        space: u32,
    },
    Array {
        length: u64,
        element: TypeId,
    },
    Vector {
        length: u64,
        element: TypeId,
    },
    Struct {
        name: Option<Name>,
        fields: Vec<TypeId>,
        is_packed: bool,
    },
    /// A struct whose fields are not known.
    Opaque(Name),
    Function {
        result: TypeId,
        parameters: Vec<TypeId>,
    },
}

impl Type {
    pub fn is_float(&self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    /// The width of an integer or a float.
    pub fn bits(&self) -> Option<u32> {
        match *self {
            Self::Int(bits) => Some(bits),
            Self::Half => Some(16),
            Self::Float => Some(32),
            Self::Double => Some(64),
            _ => None,
        }
    }

    /// The type of a field of a struct, or of any element of an array or a vector.
    pub fn member(&self, index: u64) -> Option<TypeId> {
        match self {
            Self::Array { element, .. } | Self::Vector { element, .. } => Some(*element),
            Self::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }
}

/// What an operand names. A global or a function stands for its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Constant(ConstantId),
    Global(GlobalId),
    Function(FunctionId),
    /// A parameter of the function that the operand is in.
    Argument(u32),
    Inst(InstId),
    /// Only the calls of `llvm.dbg` take metadata.
    Metadata(MetadataId),
    /// The result of an instruction as metadata, which is no use of it.
    Described(InstId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: TypeId,
    pub kind: ConstantKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstantKind {
    Undef,
    /// A null pointer, or an aggregate of zeros. A scalar zero is a [`Self::Number`].
    Null,
    /// The bits of an integer or a float, with zeros above its width.
    Number(u64),
    /// The members of an array, a vector or a struct.
    Aggregate(Vec<Value>),
    /// A cast, a binary operation or an element pointer, with its operands.
    Expression(Operation, Vec<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    Internal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub name: Name,
    /// The type of what it holds.
    pub ty: TypeId,
    /// The type of its address, which gives the address space.
    pub pointer: TypeId,
    pub is_constant: bool,
    pub linkage: Linkage,
    pub initialiser: Option<Value>,
    /// In bytes; 0 if none is stated.
    pub alignment: u32,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    /// A [`Type::Function`].
    pub ty: TypeId,
    /// The type of its address.
    pub pointer: TypeId,
    pub linkage: Linkage,
    pub attributes: Option<AttributesId>,
    /// Absent from a declaration.
    pub body: Option<Body>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    /// One that LLVM knows, by its number in bitcode, with its value if it has one.
    Known(u32, Option<u64>),
    /// A key and its value, which may be empty.
    Text(Name, Name),
}

impl Attribute {
    pub const NO_ALIAS: Self = Self::Known(9, None);
    pub const NO_DUPLICATE: Self = Self::Known(12, None);
    pub const NO_RETURN: Self = Self::Known(17, None);
    pub const NO_UNWIND: Self = Self::Known(18, None);
    pub const READ_NONE: Self = Self::Known(20, None);
    pub const READ_ONLY: Self = Self::Known(21, None);
}

/// The attributes of one parameter, of a result, or of a function or call as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AttributeGroup {
    /// 0 for the result, 1 for the first parameter, or [`Self::FUNCTION`].
    pub place: u32,
    pub attributes: Vec<Attribute>,
}

impl AttributeGroup {
    pub const FUNCTION: u32 = u32::MAX;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Metadata {
    String(Name),
    /// A constant, a global or a function.
    Value(Value),
    Node(Vec<Option<MetadataId>>),
    /// A node that is not merged with its equals. It may name itself.
    Distinct(Vec<Option<MetadataId>>),
    Debug(debug::DebugNode),
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub triple: Name,
    pub data_layout: Name,
    types: IndexSet<Type, FxBuildHasher>,
    constants: IndexSet<Constant, FxBuildHasher>,
    attributes: IndexSet<Vec<AttributeGroup>, FxBuildHasher>,
    pub globals: Arena<Global, GlobalId>,
    pub functions: Arena<Function, FunctionId>,
    pub metadata: Arena<Metadata, MetadataId>,
    /// What [`Self::intern_metadata`] has added.
    interned_metadata: FxHashMap<Metadata, MetadataId>,
    pub named_metadata: Vec<(Name, Vec<MetadataId>)>,
    /// The names of the kinds of attachments. An instruction gives a position here.
    pub attachment_kinds: IndexSet<Name, FxBuildHasher>,
}

macro_rules! index_by {
    ($($id:ty => $item:ty, $field:ident;)*) => {$(
        impl std::ops::Index<$id> for Module {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }
    )*};
}

index_by! {
    TypeId => Type, types;
    ConstantId => Constant, constants;
    AttributesId => Vec<AttributeGroup>, attributes;
}

impl Module {
    pub fn intern_type(&mut self, ty: Type) -> TypeId {
        TypeId::new(self.types.insert_full(ty).0)
    }

    pub fn pointer_type(&mut self, to: TypeId, space: u32) -> TypeId {
        self.intern_type(Type::Pointer { to, space })
    }

    pub fn array_type(&mut self, element: TypeId, length: u32) -> TypeId {
        self.intern_type(Type::Array {
            length: length.into(),
            element,
        })
    }

    pub fn struct_type(&mut self, name: impl Into<Name>, fields: Vec<TypeId>) -> TypeId {
        self.intern_type(Type::Struct {
            name: Some(name.into()),
            fields,
            is_packed: false,
        })
    }

    /// All types, in the order of their ids.
    pub fn types(&self) -> impl ExactSizeIterator<Item = (TypeId, &Type)> {
        self.types
            .iter()
            .enumerate()
            .map(|(index, ty)| (TypeId::new(index), ty))
    }

    pub fn constant_count(&self) -> usize {
        self.constants.len()
    }

    pub fn constant(&mut self, ty: TypeId, kind: ConstantKind) -> Value {
        Value::Constant(ConstantId::new(
            self.constants.insert_full(Constant { ty, kind }).0,
        ))
    }

    /// An integer that is `bits` wide.
    pub fn int(&mut self, bits: u32, value: u64) -> Value {
        let ty = self.intern_type(Type::Int(bits));
        self.constant(
            ty,
            ConstantKind::Number(value & (u64::MAX >> (u64::BITS - bits))),
        )
    }

    /// The zero of any type.
    pub fn zero(&mut self, ty: TypeId) -> Value {
        let kind = match self[ty].bits() {
            Some(_) => ConstantKind::Number(0),
            None => ConstantKind::Null,
        };
        self.constant(ty, kind)
    }

    /// The bits of `value`, if it is a constant integer or float.
    pub fn number(&self, value: Value) -> Option<u64> {
        match value {
            Value::Constant(id) => match self[id].kind {
                ConstantKind::Number(bits) => Some(bits),
                _ => None,
            },
            _ => None,
        }
    }

    /// The bits of a member of `value`, if that is a constant aggregate of numbers.
    pub fn member_number(&self, value: Value, index: usize) -> Option<u64> {
        let Value::Constant(id) = value else {
            return None;
        };
        match &self[id].kind {
            ConstantKind::Null => Some(0),
            ConstantKind::Aggregate(members) => self.number(*members.get(index)?),
            _ => None,
        }
    }

    /// Whether a global is in `groupshared` memory.
    pub fn is_shared(&self, global: GlobalId) -> bool {
        let pointer = &self[self.globals[global].pointer];
        matches!(pointer, Type::Pointer { space, .. } if *space == SHARED_SPACE)
    }

    pub fn is_undef(&self, value: Value) -> bool {
        matches!(value, Value::Constant(id) if self[id].kind == ConstantKind::Undef)
    }

    /// The type of a value. `body` is that of the function in which it is an operand.
    pub fn type_of(&self, value: Value, body: &Body) -> TypeId {
        match value {
            Value::Constant(id) => self[id].ty,
            Value::Global(id) => self.globals[id].pointer,
            Value::Function(id) => self.functions[id].pointer,
            Value::Argument(index) => body.parameters[index as usize],
            Value::Inst(id) => body.insts[id].ty,
            // Whatever makes such a value has added the type.
            Value::Metadata(_) | Value::Described(_) => {
                TypeId::new(self.types.get_index_of(&Type::Metadata).unwrap_or(0))
            }
        }
    }

    pub fn intern_attributes(&mut self, groups: Vec<AttributeGroup>) -> AttributesId {
        AttributesId::new(self.attributes.insert_full(groups).0)
    }

    /// All lists of attributes, in the order of their ids.
    pub fn attribute_lists(&self) -> impl ExactSizeIterator<Item = &Vec<AttributeGroup>> {
        self.attributes.iter()
    }

    /// Adds an external function with no body.
    pub fn declare(&mut self, name: Name, result: TypeId, parameters: Vec<TypeId>) -> FunctionId {
        let ty = self.intern_type(Type::Function { result, parameters });
        let pointer = self.pointer_type(ty, 0);
        self.functions.alloc(Function {
            name,
            ty,
            pointer,
            linkage: Linkage::External,
            attributes: None,
            body: None,
        })
    }

    /// Adds metadata, unless this method has added its equal.
    pub fn intern_metadata(&mut self, metadata: Metadata) -> MetadataId {
        let entry = self.interned_metadata.entry(metadata);
        *entry.or_insert_with_key(|metadata| self.metadata.alloc(metadata.clone()))
    }

    /// The nodes that are listed under `name`.
    pub fn named(&self, name: &str) -> &[MetadataId] {
        let found = self.named_metadata.iter().find(|(own, _)| own == name);
        found.map_or(&[], |(_, nodes)| nodes)
    }

    /// The operands of a node. Other metadata, and the null node, have none.
    pub fn node(&self, id: Option<MetadataId>) -> &[Option<MetadataId>] {
        match id.map(|id| &self.metadata[id]) {
            Some(Metadata::Node(operands) | Metadata::Distinct(operands)) => operands,
            _ => &[],
        }
    }

    /// The value that metadata wraps.
    pub fn metadata_value(&self, id: Option<MetadataId>) -> Option<Value> {
        match self.metadata[id?] {
            Metadata::Value(value) => Some(value),
            _ => None,
        }
    }

    /// The text of a metadata string.
    pub fn metadata_string(&self, id: Option<MetadataId>) -> Option<&Name> {
        match &self.metadata[id?] {
            Metadata::String(text) => Some(text),
            _ => None,
        }
    }
}
