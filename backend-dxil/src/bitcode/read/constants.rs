//! Decodes a block of constants. One may be made of later ones, so the block is read whole first.

use super::{DEEPEST_NESTING, Decoder, Result};
use crate::bitcode::codes::constant;
use crate::bitcode::stream::Scope;
use crate::bitcode::unfold_sign;
use crate::llvm::{BinaryOp, Body, CastOp, ConstantKind, Operation, Type, TypeId, Value};

enum Pending {
    Record {
        ty: TypeId,
        code: u64,
        fields: Vec<u64>,
    },
    /// Its parts are being decoded.
    Open,
    Done(Value),
}

impl Decoder<'_> {
    pub(super) fn constants(&mut self, mut scope: Scope) -> Result<()> {
        let mut ty = self.module.intern_type(Type::Int(32));
        let mut pending = Vec::new();
        while let Some(code) = self.input.next_record(&mut scope)? {
            if code == constant::SET_TYPE {
                let [number] = self.fields()?;
                ty = self.ty(number)?;
            } else {
                let fields = self.input.fields.clone();
                pending.push(Pending::Record { ty, code, fields });
            }
        }
        let numbers = (self.values.len() as u64..).take(pending.len());
        let values = numbers.map(|number| self.resolve(number, &mut pending, 0));
        let values = values.collect::<Result<Vec<_>>>()?;
        self.values.extend(values);
        Ok(())
    }

    /// The value with this number, which may be one of `pending`. `depth` counts the constants
    /// that wait for it.
    fn resolve(&mut self, number: u64, pending: &mut [Pending], depth: u32) -> Result<Value> {
        let Some(position) = number.checked_sub(self.values.len() as u64) else {
            return match self.values[number as usize] {
                Value::Argument(_) | Value::Inst(_) => {
                    self.fail("a constant is made of a variable")
                }
                value => Ok(value),
            };
        };
        let Some(slot) = usize::try_from(position)
            .ok()
            .and_then(|it| pending.get_mut(it))
        else {
            return self.fail(format_args!("there is no constant {number}"));
        };
        let value = match std::mem::replace(slot, Pending::Open) {
            Pending::Done(value) => value,
            Pending::Record { ty, code, fields } if depth < DEEPEST_NESTING => {
                let kind = self.constant(ty, code, &fields, &mut |decoder, part| {
                    decoder.resolve(part, pending, depth + 1)
                })?;
                self.intern(ty, kind)?
            }
            _ => return self.fail("constants nest too deeply"),
        };
        pending[position as usize] = Pending::Done(value);
        Ok(value)
    }

    fn intern(&mut self, ty: TypeId, kind: ConstantKind) -> Result<Value> {
        let depth_of = |part: &Value| match part {
            Value::Constant(id) => self.constant_depths.get(id.index()).copied().unwrap_or(0),
            _ => 0,
        };
        let depth = match &kind {
            ConstantKind::Aggregate(parts) | ConstantKind::Expression(_, parts) => {
                parts.iter().map(depth_of).max().unwrap_or(0) + 1
            }
            _ => 0,
        };
        if depth > DEEPEST_NESTING {
            return self.fail("constants nest too deeply");
        }
        let value = self.module.constant(ty, kind);
        self.constant_depths
            .resize(self.module.constant_count(), depth);
        Ok(value)
    }

    /// A number of type `ty`, from the low bits of `bits`.
    fn number(&self, ty: TypeId, bits: u64) -> Result<ConstantKind> {
        match self.module[ty].bits() {
            Some(width) => Ok(ConstantKind::Number(
                bits & (u64::MAX >> (u64::BITS - width)),
            )),
            None => self.fail("a number has the type of something else"),
        }
    }

    fn constant(
        &mut self,
        ty: TypeId,
        code: u64,
        fields: &[u64],
        part: &mut dyn FnMut(&mut Self, u64) -> Result<Value>,
    ) -> Result<ConstantKind> {
        let mut parts = |decoder: &mut Self, numbers: &[u64], step: usize| {
            let numbers = numbers.iter().step_by(step);
            numbers
                .map(|&it| part(decoder, it))
                .collect::<Result<Vec<_>>>()
        };
        let malformed = |decoder: &Self| {
            decoder.fail(format_args!(
                "a constant of kind {code} is malformed or not DXIL's"
            ))
        };
        Ok(match (code, fields) {
            (constant::UNDEF, _) => ConstantKind::Undef,
            (constant::NULL, _) if self.module[ty].bits().is_some() => ConstantKind::Number(0),
            (constant::NULL, _) => ConstantKind::Null,
            (constant::INT, &[folded]) => self.number(ty, unfold_sign(folded).cast_unsigned())?,
            (constant::FLOAT, &[bits]) => self.number(ty, bits)?,
            (constant::AGGREGATE, _) => ConstantKind::Aggregate(parts(self, fields, 1)?),
            (constant::DATA | constant::STRING | constant::C_STRING, _) => {
                let Some(element) = self.module[ty].member(0) else {
                    return malformed(self);
                };
                let terminator = (code == constant::C_STRING).then_some(0);
                let numbers = fields.iter().copied().chain(terminator);
                let members = numbers.map(|bits| self.intern(element, self.number(element, bits)?));
                ConstantKind::Aggregate(members.collect::<Result<_>>()?)
            }
            (constant::CAST, &[op, _, value]) => match CastOp::from_repr(op as u8) {
                Some(op) => {
                    ConstantKind::Expression(Operation::Cast(op), parts(self, &[value], 1)?)
                }
                None => return malformed(self),
            },
            (constant::BINARY, &[op, left, right, ..]) => match BinaryOp::from_repr(op as u8) {
                Some(op) => ConstantKind::Expression(
                    Operation::Binary { op, flags: 0 },
                    parts(self, &[left, right], 1)?,
                ),
                None => return malformed(self),
            },
            (constant::ELEMENT_POINTER | constant::ELEMENT_POINTER_IN_BOUNDS, [_, _, ..]) => {
                // Each operand follows its type. An odd field at the start is the pointee's type.
                let operands = parts(self, &fields[fields.len() % 2 + 1..], 2)?;
                self.pointee(self.module.type_of(operands[0], &Body::default()))?;
                let is_in_bounds = code == constant::ELEMENT_POINTER_IN_BOUNDS;
                ConstantKind::Expression(Operation::ElementPointer { is_in_bounds }, operands)
            }
            _ => return malformed(self),
        })
    }
}
