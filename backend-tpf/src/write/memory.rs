//! Loads, stores and atomics of arrays, buffers, UAVs and shared memory, and barriers.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Resource, TexelType};
use hlslc_common::signature::SystemValue;
use hlslc_common::{Diag, Flags, ShaderKind};
use hlslc_dxbc::Features;
use hlslc_vsir::{AtomicOp, Barrier, InstId, Op, Value, VariableId};

use super::code::Emitter;
use super::operands::swizzle;
use super::textures::permutation;
use crate::operations::ATOMICS;
use crate::token::{File, Instruction, Opcode, Operand, Selection};

impl Emitter<'_> {
    pub fn load_array(&mut self, id: InstId, variable: VariableId, row: u32) -> Instruction {
        let (destination, placement) = self.destination(id);
        let mut lanes = placement.into_iter().flatten();
        let selection = match (lanes.next(), lanes.next()) {
            (Some(lane), None) => Selection::Select(lane),
            _ => swizzle(placement),
        };
        let source = self.array_row(variable, row, self.function.args(id)[0], selection);
        Instruction::new(Opcode::Mov)
            .operand(destination)
            .operand(source)
    }

    pub fn store_array(&mut self, id: InstId, variable: VariableId, row: u32) -> Instruction {
        let args = self.function.args(id);
        let placement = std::array::from_fn(|lane| args[1 + lane].is_some().then_some(lane as u8));
        let target = match mask(&args[1..]) {
            0 => Operand::null(),
            mask => self.array_row(variable, row, args[0], Selection::Mask(mask)),
        };
        Instruction::new(Opcode::Mov)
            .operand(target)
            .operand(self.placed(&args[1..], placement))
    }

    /// The operands are the handle, the element if the buffer is structured, and the byte offset.
    pub fn load_buffer(&mut self, id: InstId, status: Option<InstId>) -> Instruction {
        let args = self.function.args(id);
        let (destination, placement) = self.destination(id);
        let (mut buffer, resource) = self.handle(args[0]);
        buffer.selection = swizzle(placement);
        self.usage.features |= self.features_of_words(
            resource,
            self.function.constant(args[2]),
            placement.into_iter().flatten(),
        );
        let opcode = if args[1].is_some() {
            Opcode::LdStructured
        } else {
            Opcode::LdRaw
        };
        let mut instruction = Instruction::new(opcode).operand(destination);
        self.add_address(&mut instruction, args);
        if buffer.file != File::Shared {
            instruction.resource_type = self.resource_type(resource);
        }
        self.add_status(instruction.operand(buffer), status, Value::NONE)
    }

    /// The operands are those of a load, and then the words.
    pub fn store_buffer(&mut self, id: InstId) -> Instruction {
        let args = self.function.args(id);
        let (mut buffer, resource) = self.handle(args[0]);
        let offset = self.function.constant(args[2]);
        for (word, &value) in (0..).zip(&args[3..]).filter(|(_, value)| value.is_some()) {
            let of_type = self.features_of_words(resource, offset, [word]);
            self.usage.features |= of_type & self.features_kept_by_store(value);
        }
        if buffer.file == File::Shared && self.program.profile.major < 5 {
            self.check_model_4_shared_store(args[1], args[2]);
        }
        buffer.selection = Selection::Mask(mask(&args[3..]));
        let opcode = if args[1].is_some() {
            Opcode::StoreStructured
        } else {
            Opcode::StoreRaw
        };
        let mut instruction = Instruction::new(opcode).operand(buffer);
        self.add_address(&mut instruction, args);
        instruction.operand(self.source(&args[3..]))
    }

    /// The features of a word's type that FXC asks for when `value` is stored to it. Its optimiser
    /// drops a cast to a narrow type but not a narrow literal, and splits a double literal into
    /// words.
    fn features_kept_by_store(&self, value: Value) -> Features {
        if self.program.flags.contains(Flags::SKIP_OPTIMISATION) {
            return Features::all();
        }
        // The allocator copies a literal that is stored beside computed words.
        let source = match self.function.op(value) {
            Op::Alu(Alu::Mov) => self.function.args(value.inst())[value.lane()],
            _ => value,
        };
        if self.function.constant(source).is_some() {
            Features::MINIMUM_PRECISION
        } else {
            Features::DOUBLES
        }
    }

    /// Adds the element, if there is one, and the byte offset.
    fn add_address(&mut self, instruction: &mut Instruction, args: &[Value]) {
        for &part in args[1..3].iter().filter(|part| part.is_some()) {
            instruction.operands.push(self.scalar(part));
        }
    }

    /// Before shader model 5, each thread writes only to its own element.
    fn check_model_4_shared_store(&mut self, element: Value, offset: Value) {
        let is_own = |input| self.program.elements[input].system_value == SystemValue::GroupIndex;
        let profile = self.program.profile;
        if element.is_some()
            && !matches!(self.function.op(element), Op::Input(input) if is_own(input))
        {
            self.error(
                Diag::SharedStoreIndex,
                format!(
                    "in {profile} a store to shared memory must be indexed by SV_GroupIndex alone"
                ),
            );
        } else if element.is_some() && self.function.constant(offset).is_none() {
            self.error(
                Diag::IndexNotLiteral,
                format!(
                    "in {profile} an index within an element of shared memory must be a literal"
                ),
            );
        }
    }

    pub fn load_texel(&mut self, id: InstId, status: Option<InstId>) -> Instruction {
        let args = self.function.args(id);
        let (destination, placement) = self.destination(id);
        let (mut view, resource) = self.handle(args[0]);
        view.selection = permutation(placement);
        self.usage.features |=
            self.features_of_words(resource, None, placement.into_iter().flatten());
        let is_one_word = |view: &Resource| view.components <= 1 && view.texel != TexelType::Double;
        if resource.is_some_and(|resource| !is_one_word(&self.program.resources[resource])) {
            self.usage.features |= Features::TYPED_UAV_LOAD_FORMATS;
        }
        let address = self.vector([args[1], args[2], args[3], Value::NONE]);
        let mut instruction = Instruction::new(Opcode::LdUavTyped)
            .operand(destination)
            .operand(address)
            .operand(view);
        instruction.resource_type = self.resource_type(resource);
        self.add_status(instruction, status, Value::NONE)
    }

    pub fn store_texel(&mut self, id: InstId) -> Instruction {
        let args = self.function.args(id);
        let view = Operand {
            selection: Selection::Mask(0xf),
            ..self.handle(args[0]).0
        };
        let address = self.vector([args[1], args[2], args[3], Value::NONE]);
        let texel = self.vector([args[4], args[5], args[6], args[7]]);
        Instruction::new(Opcode::StoreUavTyped)
            .operand(view)
            .operand(address)
            .operand(texel)
    }

    /// The operands are the handle, three lanes of address, the value, and what to compare with.
    pub fn atomic(&mut self, id: InstId, op: AtomicOp) -> Instruction {
        self.require_atomics();
        let args = self.function.args(id);
        let (destination, _) = self.destination(id);
        let mut instruction = match ATOMICS[op as usize] {
            (_, _, Some(opcode)) if destination.file == File::Null => Instruction::new(opcode),
            (_, opcode, _) => Instruction::new(opcode).operand(destination),
        };
        instruction
            .operands
            .extend([self.handle(args[0]).0, self.source(&args[1..4])]);
        if op == AtomicOp::CompareExchange {
            instruction.operands.push(self.scalar(args[5]));
        }
        instruction.operand(self.scalar(args[4]))
    }

    pub fn counter(&mut self, id: InstId) -> Instruction {
        self.require_atomics();
        let increments = self.function[id].op == Op::IncrementCounter;
        let (view, resource) = self.counter_handle(self.function.args(id)[0]);
        if let Some(resource) = resource {
            let used = &mut self.usage.resources[resource.index()];
            used.increments |= increments;
            used.decrements |= !increments;
            if used.increments && used.decrements {
                self.error(
                    Diag::CounterInBothDirections,
                    "a shader may increment a buffer's counter or decrement it, but not both",
                );
            }
        }
        let opcode = if increments {
            Opcode::ImmAtomicAlloc
        } else {
            Opcode::ImmAtomicConsume
        };
        let (destination, _) = self.destination(id);
        Instruction::new(opcode).operand(destination).operand(view)
    }

    fn require_atomics(&mut self) {
        if self.program.profile.major < 5 {
            self.error(
                Diag::InterlockedNotInProfile,
                format!("{} has no interlocked operations", self.program.profile),
            );
        }
    }

    pub fn barrier(&mut self, barrier: Barrier) -> Instruction {
        let profile = self.program.profile;
        if profile.kind != ShaderKind::Compute
            && (profile.major < 5 || barrier != Barrier::UAV_GLOBAL)
        {
            self.error(
                Diag::BarrierNotInProfile,
                format!("{profile} cannot synchronise threads"),
            );
        }
        Instruction::new(Opcode::Sync).controls(barrier.bits().into())
    }
}

/// One bit for each value that is present.
fn mask(values: &[Value]) -> u8 {
    values.iter().enumerate().fold(0, |mask, (lane, value)| {
        mask | u8::from(value.is_some()) << lane
    })
}
