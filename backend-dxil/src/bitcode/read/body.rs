//! Decodes the code of a function.

use smallvec::smallvec;

use super::locations::DebugState;
use super::{Decoder, Result, alignment_of};
use crate::bitcode::codes::{self, block, function};
use crate::bitcode::stream::{Entry, Scope};
use crate::bitcode::unfold_sign;
use crate::llvm::{
    AtomicOp, BinaryOp, Block, BlockId, Body, CastOp, FunctionId, InstId, Instruction, MetadataId,
    Operands, Operation, Predicate, Type, TypeId, Value,
};

/// The reading of one instruction's record.
struct Cursor<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    body: &'d Body,
    block_count: u64,
    position: usize,
    operands: Operands,
    /// The operands that lie ahead: the position of each, and the number of its value.
    ahead: Vec<(usize, u64)>,
}

impl Decoder<'_> {
    pub(super) fn body(&mut self, id: FunctionId, mut scope: Scope) -> Result<()> {
        let mut body = Body::default();
        if let Type::Function { parameters, .. } = &self.module[self.module.functions[id].ty] {
            body.parameters.clone_from(parameters);
        }
        let global_count = self.values.len();
        self.values
            .extend((0..body.parameters.len() as u32).map(Value::Argument));
        let mut block_count = 0;
        let mut open = Block::default();
        let mut ahead = Vec::new();
        let mut debug = DebugState::new(
            *self
                .metadata_count
                .get_or_insert(self.module.metadata.len()),
        );
        while let Some(entry) = self.input.next(&mut scope)? {
            match entry {
                Entry::Block(inner) => match inner.id {
                    block::CONSTANTS => self.constants(inner)?,
                    block::METADATA => self.local_metadata(&mut debug, inner)?,
                    block::ATTACHMENTS => self.attachments(&mut body, inner)?,
                    _ => self.input.skip(&inner),
                },
                Entry::Record(function::BLOCK_COUNT) if body.insts.len() == 0 => {
                    [block_count] = self.fields()?
                }
                Entry::Record(code @ (function::LOCATION | function::SAME_LOCATION)) => {
                    self.location(code, &mut debug, &mut body)?;
                }
                Entry::Record(code) => {
                    let mut cursor = Cursor {
                        decoder: self,
                        body: &body,
                        block_count,
                        position: 0,
                        operands: smallvec![],
                        ahead: Vec::new(),
                    };
                    let (operation, ty) = cursor.instruction(code)?;
                    let Cursor {
                        operands,
                        ahead: own,
                        ..
                    } = cursor;
                    let ends_block = operation.successors().is_some();
                    let inst = body.insts.alloc(Instruction::new(operation, ty, operands));
                    ahead.extend(
                        own.into_iter()
                            .map(|(position, number)| (inst, position, number)),
                    );
                    if self.module[ty] != Type::Void {
                        self.values.push(Value::Inst(inst));
                    }
                    open.insts.push(inst);
                    if ends_block {
                        body.blocks.alloc(std::mem::take(&mut open));
                    }
                }
            }
        }
        if block_count == 0 || body.blocks.len() as u64 != block_count || !open.insts.is_empty() {
            return self.fail("a function does not have the blocks that it declares");
        }
        for (inst, position, number) in ahead {
            body.insts[inst].operands[position] = self.look_up(&self.values, number, "value")?;
        }
        self.resolve_metadata(&debug, &mut body)?;
        self.values.truncate(global_count);
        self.module.functions[id].body = Some(body);
        Ok(())
    }

    fn attachments(&mut self, body: &mut Body, mut scope: Scope) -> Result<()> {
        while self.input.next_record(&mut scope)?.is_some() {
            // A record of pairs alone is about the function.
            let (&[position], pairs) = self.input.fields.as_rchunks::<2>() else {
                continue;
            };
            for &[kind, node] in pairs {
                let is_valid =
                    position < body.insts.len() as u64 && node < self.module.metadata.len() as u64;
                let Some(&kind) = self.kinds.get(&kind).filter(|_| is_valid) else {
                    return self.fail("an attachment is malformed");
                };
                let inst = &mut body.insts[InstId::new(position as usize)];
                inst.attachments
                    .push((kind, MetadataId::new(node as usize)));
            }
        }
        Ok(())
    }
}

impl Cursor<'_, '_> {
    fn remaining(&self) -> usize {
        self.decoder.input.fields.len() - self.position
    }

    fn field(&mut self) -> Result<u64> {
        let Some(&field) = self.decoder.input.fields.get(self.position) else {
            return self.decoder.fail("an instruction is too short");
        };
        self.position += 1;
        Ok(field)
    }

    fn ty(&mut self) -> Result<TypeId> {
        let number = self.field()?;
        self.decoder.ty(number)
    }

    fn block(&mut self) -> Result<BlockId> {
        match self.field()? {
            number if number < self.block_count => Ok(BlockId::new(number as usize)),
            number => self
                .decoder
                .fail(format_args!("there is no block {number}")),
        }
    }

    fn mode<T>(&mut self, from_repr: fn(u8) -> Option<T>) -> Result<T> {
        let mode = u8::try_from(self.field()?).ok().and_then(from_repr);
        mode.map_or_else(
            || self.decoder.fail("an instruction has an unknown operator"),
            Ok,
        )
    }

    /// Flags are the last field, if there are any.
    fn flags(&mut self) -> u8 {
        self.field().map_or(0, |flags| flags as u8)
    }

    /// Adds the value with this number as an operand. Gives its type, unless it lies ahead.
    fn absolute(&mut self, number: u64) -> Option<TypeId> {
        let known = usize::try_from(number)
            .ok()
            .and_then(|it| self.decoder.values.get(it))
            .copied();
        if known.is_none() {
            self.ahead.push((self.operands.len(), number));
        }
        self.operands
            .push(known.unwrap_or(Value::Argument(u32::MAX)));
        known.map(|value| self.decoder.module.type_of(value, self.body))
    }

    /// Reads an operand whose type the record does not give.
    fn operand(&mut self) -> Result<Option<TypeId>> {
        let distance = self.field()? as u32;
        let number = (self.decoder.values.len() as u32).wrapping_sub(distance);
        Ok(self.absolute(number.into()))
    }

    /// Reads an operand, and gives its type.
    fn typed(&mut self) -> Result<TypeId> {
        self.operand()?.map_or_else(|| self.ty(), Ok)
    }

    /// Reads an operand with its type and one without. Gives the type.
    fn pair(&mut self) -> Result<TypeId> {
        let ty = self.typed()?;
        self.operand()?;
        Ok(ty)
    }

    fn member(&self, ty: TypeId, index: u64) -> Result<TypeId> {
        let member = self.decoder.module[ty].member(index);
        member.map_or_else(|| self.decoder.fail("an index is not of a member"), Ok)
    }

    /// The one index of `extractvalue` or `insertvalue`.
    fn index(&mut self) -> Result<u32> {
        match self.remaining() {
            1 => Ok(self.field()? as u32),
            _ => self
                .decoder
                .fail("a member of a member of a value is not supported"),
        }
    }

    fn intern(&mut self, ty: Type) -> TypeId {
        self.decoder.module.intern_type(ty)
    }

    /// A vector of `element` that is as long as `model`, or `element` itself for a scalar.
    fn shaped_like(&mut self, model: TypeId, element: TypeId) -> TypeId {
        match self.decoder.module[model] {
            Type::Vector { length, .. } => self.intern(Type::Vector { length, element }),
            _ => element,
        }
    }

    /// Reads the operands, and gives the operation and the type of its result.
    fn instruction(&mut self, code: u64) -> Result<(Operation, TypeId)> {
        Ok(match code {
            function::BINARY => {
                let ty = self.pair()?;
                let op = self.mode(BinaryOp::from_repr)?;
                (
                    Operation::Binary {
                        op,
                        flags: self.flags(),
                    },
                    ty,
                )
            }
            function::COMPARE => {
                let compared = self.pair()?;
                let predicate = self.mode(Predicate::from_repr)?;
                let boolean = self.intern(Type::Int(1));
                (
                    Operation::Compare {
                        predicate,
                        flags: self.flags(),
                    },
                    self.shaped_like(compared, boolean),
                )
            }
            function::CAST => {
                self.typed()?;
                let ty = self.ty()?;
                (Operation::Cast(self.mode(CastOp::from_repr)?), ty)
            }
            function::SELECT => {
                let ty = self.pair()?;
                self.typed()?;
                // The record has the condition last.
                self.operands.rotate_right(1);
                for (position, _) in &mut self.ahead {
                    *position = (*position + 1) % 3;
                }
                (Operation::Select, ty)
            }
            function::EXTRACT_VALUE => {
                let whole = self.typed()?;
                let index = self.index()?;
                (
                    Operation::ExtractValue(index),
                    self.member(whole, index.into())?,
                )
            }
            function::INSERT_VALUE => {
                let whole = self.typed()?;
                self.typed()?;
                (Operation::InsertValue(self.index()?), whole)
            }
            function::EXTRACT_ELEMENT => {
                let vector = self.typed()?;
                self.typed()?;
                (Operation::ExtractElement, self.member(vector, 0)?)
            }
            function::INSERT_ELEMENT => {
                let vector = self.pair()?;
                self.typed()?;
                (Operation::InsertElement, vector)
            }
            function::SHUFFLE_VECTOR => {
                let vector = self.pair()?;
                let mask = self.typed()?;
                let element = self.member(vector, 0)?;
                (Operation::ShuffleVector, self.shaped_like(mask, element))
            }
            function::ELEMENT_POINTER => self.element_pointer()?,
            function::ALLOCA => {
                let mut ty = self.ty()?;
                self.ty()?;
                let count = self.field()?;
                self.absolute(count);
                let flags = self.field()?;
                if flags & codes::ALLOCA_HAS_TYPE != 0 {
                    ty = self.decoder.module.pointer_type(ty, 0);
                }
                self.decoder.pointee(ty)?;
                (
                    Operation::Alloca {
                        alignment: alignment_of(flags),
                    },
                    ty,
                )
            }
            function::LOAD => {
                let pointer = self.typed()?;
                let ty = match self.remaining() {
                    3 => self.ty()?,
                    _ => self.decoder.pointee(pointer)?.0,
                };
                (
                    Operation::Load {
                        alignment: alignment_of(self.field()?),
                    },
                    ty,
                )
            }
            function::ATOMIC => {
                let pointer = self.pair()?;
                (
                    Operation::Atomic(self.mode(AtomicOp::from_repr)?),
                    self.decoder.pointee(pointer)?.0,
                )
            }
            function::COMPARE_EXCHANGE => {
                self.typed()?;
                let fields = vec![self.pair()?, self.intern(Type::Int(1))];
                (
                    Operation::CompareExchange,
                    self.intern(Type::Struct {
                        name: None,
                        fields,
                        is_packed: false,
                    }),
                )
            }
            function::CALL => self.call()?,
            function::PHI => {
                let ty = self.ty()?;
                let mut sources = Vec::new();
                while self.remaining() != 0 {
                    let distance = unfold_sign(self.field()?);
                    self.absolute((self.decoder.values.len() as u64).wrapping_sub_signed(distance));
                    sources.push(self.block()?);
                }
                (Operation::Phi(sources), ty)
            }
            _ => (self.statement(code)?, self.intern(Type::Void)),
        })
    }

    /// Reads an instruction that has no result.
    fn statement(&mut self, code: u64) -> Result<Operation> {
        Ok(match code {
            function::STORE => {
                self.typed()?;
                self.typed()?;
                Operation::Store {
                    alignment: alignment_of(self.field()?),
                }
            }
            function::BRANCH if self.remaining() == 1 => Operation::Jump(self.block()?),
            function::BRANCH => {
                let targets = [self.block()?, self.block()?];
                self.operand()?;
                Operation::Branch(targets)
            }
            function::SWITCH => {
                self.ty()?;
                self.operand()?;
                let mut targets = vec![self.block()?];
                while self.remaining() != 0 {
                    let label = self.field()?;
                    self.absolute(label);
                    targets.push(self.block()?);
                }
                Operation::Switch(targets)
            }
            function::RETURN => {
                if self.remaining() != 0 {
                    self.typed()?;
                }
                Operation::Return
            }
            function::UNREACHABLE => Operation::Unreachable,
            _ => {
                return self
                    .decoder
                    .fail(format_args!("an instruction of kind {code} is not DXIL's"));
            }
        })
    }

    fn element_pointer(&mut self) -> Result<(Operation, TypeId)> {
        let is_in_bounds = self.field()? != 0;
        self.ty()?;
        let pointer = self.typed()?;
        let (mut ty, space) = self.decoder.pointee(pointer)?;
        while self.remaining() != 0 {
            self.typed()?;
            // The first index steps over whole objects.
            if let [_, _, .., index] = self.operands[..] {
                ty = self.member(ty, self.decoder.module.number(index).unwrap_or(u64::MAX))?;
            }
        }
        Ok((
            Operation::ElementPointer { is_in_bounds },
            self.decoder.module.pointer_type(ty, space),
        ))
    }

    fn call(&mut self) -> Result<(Operation, TypeId)> {
        let attributes = self.field()?;
        let attributes = self.decoder.attributes(attributes)?;
        if self.field()? & codes::CALL_HAS_TYPE != 0 {
            self.ty()?;
        }
        self.typed()?;
        let module = &self.decoder.module;
        let Value::Function(callee) = self.operands[0] else {
            return self.decoder.fail("a call is not of a function");
        };
        let (result, count) = match &module[module.functions[callee].ty] {
            Type::Function { result, parameters } if parameters.len() == self.remaining() => {
                (*result, parameters.len())
            }
            _ => {
                return self
                    .decoder
                    .fail("a call has the wrong number of arguments");
            }
        };
        for position in 0..count {
            let module = &self.decoder.module;
            let takes_metadata = matches!(&module[module.functions[callee].ty],
                Type::Function { parameters, .. } if module[parameters[position]] == Type::Metadata);
            if takes_metadata {
                let distance = self.field()? as u32;
                let number = (self.decoder.values.len() as u32).wrapping_sub(distance);
                self.operands
                    .push(Value::Metadata(MetadataId::new(number as usize)));
            } else {
                self.operand()?;
            }
        }
        Ok((Operation::Call(attributes), result))
    }
}
