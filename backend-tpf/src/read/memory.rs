//! Instructions that touch resources or the pipeline.

use hlslc_common::ShaderKind;
use hlslc_common::reflection::{RegisterClass, ResourceFlags, Shape};
use hlslc_vsir::{AtomicOp, Barrier, Message, Op, Type, Value};

use super::interface::STREAMS;
use super::operands::{components, low_mask, written};
use super::textures::{is_typed, texel_type};
use super::{Reader, Result};
use crate::operations::ATOMICS;
use crate::token::{self, File, Instruction, Opcode, Operand, Selection};

fn is_writable(class: RegisterClass) -> bool {
    matches!(class, RegisterClass::Unordered | RegisterClass::Shared)
}

/// Whether a UAV of this shape has texels.
fn has_texels(class: RegisterClass, shape: Shape) -> bool {
    class == RegisterClass::Unordered
        && is_typed(shape)
        && !shape.is_multisampled()
        && !matches!(shape, Shape::Cube | Shape::CubeArray)
}

impl Reader<'_> {
    pub(super) fn memory(&mut self, instruction: &Instruction) -> Result {
        use Opcode::*;
        let opcode = instruction
            .opcode
            .without_status()
            .unwrap_or(instruction.opcode);
        match opcode {
            Sample | SampleB | SampleL | SampleD | SampleC | SampleCLz | Lod => {
                self.sample(instruction, opcode)
            }
            Gather4 | Gather4C | Gather4Po | Gather4PoC => self.sample(instruction, opcode),
            Ld | LdMs => self.fetch(instruction, opcode),
            ResInfo | BufInfo | SampleInfo | SamplePos => self.query(instruction),
            LdRaw | LdStructured => self.load_buffer(instruction),
            StoreRaw | StoreStructured => self.store_buffer(instruction),
            LdUavTyped => self.load_texel(instruction),
            StoreUavTyped => self.store_texel(instruction),
            ImmAtomicAlloc | ImmAtomicConsume => self.counter(instruction),
            Emit | Cut | EmitThenCut | EmitStream | CutStream | EmitThenCutStream => {
                self.stream(instruction)
            }
            Sync => {
                let barrier = Barrier::from_bits_truncate(instruction.controls as u8);
                if barrier.intersects(Barrier::THREADS | Barrier::SHARED_MEMORY) {
                    self.require(ShaderKind::Compute, instruction)?;
                }
                self.out.effect(Op::Barrier(barrier), &[]);
                Ok(())
            }
            Discard => {
                self.require(ShaderKind::Pixel, instruction)?;
                let condition = self.condition(instruction)?;
                self.out.effect(Op::Discard, &[condition]);
                Ok(())
            }
            Abort => {
                self.out.effect(Op::Abort, &[]);
                Ok(())
            }
            Nop | DebugBreak => Ok(()),
            _ => match ATOMICS
                .iter()
                .find(|row| row.1 == opcode || row.2 == Some(opcode))
            {
                Some(&(op, ..)) => self.atomic(instruction, op),
                None => Err(self.damage(format!("{} cannot stand here", opcode.info().name))),
            },
        }
    }

    /// A `printf` or an `errorf`. Only a double is given as a vector.
    pub(super) fn message(&mut self, instruction: &Instruction) -> Result {
        let token::Message {
            is_error,
            format,
            arguments,
        } = token::Message::decode(instruction)?;
        if arguments.len() > Message::MOST_VALUES {
            return Err(self.damage(format!(
                "a message has more than {} values",
                Message::MOST_VALUES
            )));
        }
        let mut values = [[Value::NONE; 2]; Message::MOST_VALUES];
        for (lanes, argument) in values.iter_mut().zip(&arguments) {
            let is_double = argument.file == File::Immediate64
                || matches!(argument.selection, Selection::Swizzle(_));
            let words = self.untyped(argument, if is_double { 0b11 } else { 0b1 })?;
            for (lane, word) in lanes
                .iter_mut()
                .zip(words)
                .filter(|(_, word)| word.is_some())
            {
                *lane = if self.out.function.ty(word) == Type::Bool {
                    self.out.recast(word, Type::Int)
                } else {
                    word
                };
            }
        }
        let message = self
            .interface
            .program
            .messages
            .alloc(Message { is_error, format });
        self.out.effect(Op::Message(message), values.as_flattened());
        Ok(())
    }

    /// The handle, the element and the byte offset, and the class of the buffer. `address` has an
    /// element if the buffer is structured.
    fn buffer_address(
        &mut self,
        buffer: &Operand,
        address: &[Operand],
        allows_class: fn(RegisterClass) -> bool,
    ) -> Result<([Value; 3], RegisterClass)> {
        let is_structured = address.len() == 2;
        let wanted = if is_structured {
            Shape::Structured
        } else {
            Shape::Raw
        };
        let (handle, id) = self.handle(buffer, |class, shape| {
            shape == wanted && allows_class(class)
        })?;
        let mut element = Value::NONE;
        if is_structured {
            element = self.scalar(&address[0], Type::Int)?;
        }
        let offset = self.scalar(&address[address.len() - 1], Type::Int)?;
        let class = self.interface.program.resources[id].class;
        Ok(([handle, element, offset], class))
    }

    fn load_buffer(&mut self, instruction: &Instruction) -> Result {
        let (address, buffer) = instruction
            .sources()
            .split_at(instruction.sources().len() - 1);
        let (args, class) = self.buffer_address(&buffer[0], address, |_| true)?;
        let last = components(written(&instruction.operands[0]))
            .map(|at| buffer[0].selection.component(at))
            .max();
        let op = Op::LoadBuffer {
            writable: is_writable(class),
        };
        let lanes = self
            .out
            .emit(op, Type::Int, usize::from(last.unwrap_or(0)) + 1, &args);
        self.write_loaded(instruction, &buffer[0], lanes)
    }

    fn store_buffer(&mut self, instruction: &Instruction) -> Result {
        let (address, value) = instruction
            .sources()
            .split_at(instruction.sources().len() - 1);
        let ([handle, element, offset], _) =
            self.buffer_address(&instruction.operands[0], address, is_writable)?;
        let mask = written(&instruction.operands[0]);
        if mask == 0 || mask != low_mask(mask.count_ones() as usize) {
            return Err(self.damage("a store must write consecutive components from x"));
        }
        let [x, y, z, w] = self.source(&value[0], mask, Type::Int)?;
        self.out
            .effect(Op::StoreBuffer, &[handle, element, offset, x, y, z, w]);
        Ok(())
    }

    /// The handle and the coordinates, and the type of a texel.
    fn texel_address(&mut self, view: &Operand, address: &Operand) -> Result<([Value; 4], Type)> {
        let (handle, id) = self.handle(view, has_texels)?;
        let resource = &self.interface.program.resources[id];
        let count = resource.shape.coordinates();
        let ty = texel_type(resource);
        let [x, y, z, _] = self.source(address, low_mask(count), Type::Int)?;
        Ok(([handle, x, y, z], ty))
    }

    fn load_texel(&mut self, instruction: &Instruction) -> Result {
        let sources = instruction.sources();
        let (args, ty) = self.texel_address(&sources[1], &sources[0])?;
        let lanes = self.out.emit(Op::LoadTexel, ty, 4, &args);
        self.write_loaded(instruction, &sources[1], lanes)
    }

    fn store_texel(&mut self, instruction: &Instruction) -> Result {
        let operands = &instruction.operands;
        let (address, ty) = self.texel_address(&operands[0], &operands[1])?;
        let texel = self.source(&operands[2], 0xf, ty)?;
        self.out
            .effect(Op::StoreTexel, [address, texel].as_flattened());
        Ok(())
    }

    /// The last destination is the resource. A form that gives the old value has another before it.
    fn atomic(&mut self, instruction: &Instruction, op: AtomicOp) -> Result {
        let sources = instruction.sources();
        let target = usize::from(instruction.opcode.info().destinations) - 1;
        let fits =
            |class, shape| has_texels(class, shape) || (is_writable(class) && !is_typed(shape));
        let (handle, id) = self.handle(&instruction.operands[target], fits)?;
        let shape = self.interface.program.resources[id].shape;
        let count = if shape == Shape::Structured {
            2
        } else {
            shape.coordinates()
        };
        let [x, y, z, _] = self.source(&sources[0], low_mask(count), Type::Int)?;
        let value = self.scalar(&sources[sources.len() - 1], Type::Int)?;
        let compare = if op == AtomicOp::CompareExchange {
            self.scalar(&sources[1], Type::Int)?
        } else {
            Value::NONE
        };
        let old = self.out.emit(
            Op::Atomic(op),
            Type::Int,
            1,
            &[handle, x, y, z, value, compare],
        )[0];
        if target == 1 {
            self.store(&instruction.operands[0], [old; 4])
        } else {
            Ok(())
        }
    }

    fn counter(&mut self, instruction: &Instruction) -> Result {
        let fits = |class, shape| (class, shape) == (RegisterClass::Unordered, Shape::Structured);
        let (handle, id) = self.handle(&instruction.operands[1], fits)?;
        let flags = &mut self.interface.program.resources[id].flags;
        if !flags.intersects(ResourceFlags::APPEND | ResourceFlags::CONSUME) {
            *flags |= ResourceFlags::COUNTER;
        }
        let op = if instruction.opcode == Opcode::ImmAtomicAlloc {
            Op::IncrementCounter
        } else {
            Op::DecrementCounter
        };
        let count = self.out.emit(op, Type::Int, 1, &[handle])[0];
        self.store(&instruction.operands[0], [count; 4])
    }

    fn stream(&mut self, instruction: &Instruction) -> Result {
        self.require(ShaderKind::Geometry, instruction)?;
        let stream = instruction
            .operands
            .first()
            .map_or(0, |operand| operand.values[0]);
        let stream = self.in_range(stream, STREAMS, "stream")? as u8;
        if !matches!(instruction.opcode, Opcode::Cut | Opcode::CutStream) {
            self.emit_vertex(stream)?;
        }
        if !matches!(instruction.opcode, Opcode::Emit | Opcode::EmitStream) {
            self.out.effect(Op::Cut(stream), &[]);
        }
        Ok(())
    }
}
