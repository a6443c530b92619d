//! DXIL's operations, for the writer, the reader and the listing.
//!
//! An operation is a call of an external function `dx.op.CLASS.OVERLOAD`, whose first argument is
//! the [`Opcode`]. Operations with one signature share a [`Class`], and so a function.

pub(crate) mod meaning;
mod table;

use hlslc_common::Name;

pub use self::table::Opcode;
use crate::llvm::{
    Attribute, AttributeGroup, Body, FunctionId, Instruction, Module, Operation, Type, TypeId,
    Value,
};

const PREFIX: &str = "dx.op.";

/// What the operations of one function have in common.
#[derive(Debug)]
pub struct Class {
    pub name: &'static str,
    pub effect: Effect,
    /// Those after the opcode.
    pub parameters: &'static [Slot],
    pub result: Slot,
}

/// What LLVM is told of a function, by its attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Pure,
    Reads,
    /// Anything, which includes depending on the active lanes of a wave.
    Writes,
    /// It must not be duplicated.
    Barrier,
    /// It does not return.
    Exits,
}

/// The type of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Void,
    I1,
    I8,
    I16,
    I32,
    I64,
    Half,
    Float,
    Double,
    /// The type that the function is overloaded for.
    Overload,
    Handle,
    /// Four values of the overload, and a status.
    Texel,
    /// Sixteen bytes of a constant buffer, as values of the overload.
    Row,
    FourOverloads,
    TwoWords,
    WordAndCarry,
    FourWords,
    Dimensions,
    SamplePosition,
    SplitDouble,
    /// The two words that describe a resource's type.
    Properties,
    /// The first and last register, the space and the class of a range.
    Binding,
}

/// What stands for a type in the name of a function or of a struct.
fn suffix(module: &Module, ty: TypeId) -> Name {
    match &module[ty] {
        Type::Int(bits) => format!("i{bits}").into(),
        Type::Half => Name::new_static("f16"),
        Type::Float => Name::new_static("f32"),
        Type::Double => Name::new_static("f64"),
        Type::Pointer { to, .. } => suffix(module, *to),
        Type::Struct {
            name: Some(name), ..
        } => name.clone(),
        _ => Name::default(),
    }
}

impl Slot {
    /// The type in a function for `overload`. 16-bit types are taken to be native.
    pub fn ty(self, module: &mut Module, overload: TypeId) -> TypeId {
        let mut scalar = |ty| module.intern_type(ty);
        let word = scalar(Type::Int(32));
        let (name, fields) = match self {
            Self::Overload => return overload,
            Self::Void => return scalar(Type::Void),
            Self::I1 => return scalar(Type::Int(1)),
            Self::I8 => return scalar(Type::Int(8)),
            Self::I16 => return scalar(Type::Int(16)),
            Self::I32 => return word,
            Self::I64 => return scalar(Type::Int(64)),
            Self::Half => return scalar(Type::Half),
            Self::Float => return scalar(Type::Float),
            Self::Double => return scalar(Type::Double),
            Self::TwoWords => ("twoi32".into(), vec![word; 2]),
            Self::WordAndCarry => ("i32c".into(), vec![word, scalar(Type::Int(1))]),
            Self::FourWords => ("fouri32".into(), vec![word; 4]),
            Self::Dimensions => ("Dimensions".into(), vec![word; 4]),
            Self::SamplePosition => ("SamplePos".into(), vec![scalar(Type::Float); 2]),
            Self::SplitDouble => ("splitdouble".into(), vec![word; 2]),
            Self::Properties => ("ResourceProperties".into(), vec![word; 2]),
            Self::Binding => (
                "ResBind".into(),
                vec![word, word, word, scalar(Type::Int(8))],
            ),
            Self::Handle => {
                let byte = scalar(Type::Int(8));
                ("Handle".into(), vec![module.pointer_type(byte, 0)])
            }
            Self::Texel => (
                format!("ResRet.{}", suffix(module, overload)),
                vec![overload, overload, overload, overload, word],
            ),
            Self::FourOverloads => (
                format!("four{}", suffix(module, overload)),
                vec![overload; 4],
            ),
            Self::Row => {
                const ROW_BITS: u32 = 128;
                let count = ROW_BITS / module[overload].bits().unwrap_or(32);
                let native = if count == 8 { ".8" } else { "" };
                (
                    format!("CBufRet.{}{native}", suffix(module, overload)),
                    vec![overload; count as usize],
                )
            }
        };
        module.struct_type(format!("dx.types.{name}"), fields)
    }
}

impl Class {
    pub fn is_overloaded(&self) -> bool {
        self.name.ends_with('.')
    }

    /// Adds the class's function for `overload`, which is ignored if it has only one.
    pub fn declare(&self, module: &mut Module, overload: TypeId) -> FunctionId {
        let mut name = format!("{PREFIX}{}", self.name);
        if self.is_overloaded() {
            name += &suffix(module, overload);
        }
        let slots = [Slot::I32].iter().chain(self.parameters);
        let parameters = slots.map(|slot| slot.ty(module, overload)).collect();
        let result = self.result.ty(module, overload);
        let id = module.declare(name.into(), result, parameters);
        let attributes = match self.effect {
            Effect::Pure => vec![Attribute::NO_UNWIND, Attribute::READ_NONE],
            Effect::Reads => vec![Attribute::NO_UNWIND, Attribute::READ_ONLY],
            Effect::Writes => vec![Attribute::NO_UNWIND],
            Effect::Barrier => vec![Attribute::NO_DUPLICATE, Attribute::NO_UNWIND],
            Effect::Exits => vec![Attribute::NO_RETURN, Attribute::NO_UNWIND],
        };
        let group = AttributeGroup {
            place: AttributeGroup::FUNCTION,
            attributes,
        };
        module.functions[id].attributes = Some(module.intern_attributes(vec![group]));
        id
    }
}

impl Opcode {
    /// The operation that `inst` calls, with as many arguments after the opcode as its class has
    /// parameters. `None` for any other instruction, and for a call that fits no row.
    pub fn of<'a>(module: &Module, inst: &'a Instruction) -> Option<(Self, &'a [Value])> {
        let (Operation::Call(_), [Value::Function(callee), code, arguments @ ..]) =
            (&inst.operation, &inst.operands[..])
        else {
            return None;
        };
        let opcode = Self::from_repr(module.number(*code)? as u32)?;
        let fits = module.functions[*callee].name.starts_with(PREFIX)
            && arguments.len() == opcode.class().parameters.len();
        fits.then_some((opcode, arguments))
    }

    /// The same for the instruction that makes `value`.
    pub fn behind<'a>(
        module: &Module,
        body: &'a Body,
        value: Value,
    ) -> Option<(Self, &'a [Value])> {
        match value {
            Value::Inst(id) => Self::of(module, &body.insts[id]),
            _ => None,
        }
    }

    /// Whether it takes the differences between the pixels of a quad.
    pub fn takes_derivatives(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            Sample
                | SampleBias
                | SampleCmp
                | SampleCmpBias
                | CalculateLOD
                | DerivCoarseX
                | DerivCoarseY
                | DerivFineX
                | DerivFineY
        )
    }

    /// Whether it works across a wave or a quad.
    pub fn is_wave(self) -> bool {
        self.class().name.starts_with("wave") || self.class().name.starts_with("quad")
    }
}
