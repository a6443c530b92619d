//! Calls through interfaces, and the registers that `this` names.
//!
//! VSIR has no function pointers. The application's choice of an object for each interface slot
//! becomes a uniform: row `n` of the constant buffer [`Resource::INTERFACES`] starts with a number
//! that, modulo the count of objects that fit slot `n`, picks one of them in the order of their
//! names. A call is a switch on it, with one method called in each case.

use hlslc_common::Name;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{
    BaseType, Constant, RegisterClass, Resource, Shape, TypeClass, TypeInfo,
};
use hlslc_vsir::{Op, ResourceId, Type, Value};

use super::operands::Lanes;
use super::{Reader, Result};
use crate::limits::ROW_BYTES;
use crate::token::{File, Instruction, Operand, codes};

/// The first register that Direct3D does not give to constant buffers.
const SELECTION_REGISTER: u32 = 15;
const MOST_SLOTS: u32 = 253;

/// The object that a method is called on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct This {
    slot: u32,
    /// What the `this` register holds: its constant buffer, row, first texture and first sampler.
    origin: [u32; 4],
}

/// Something that can be bound to a slot.
struct Object {
    name: Name,
    table: u32,
    origin: [u32; 4],
}

impl Reader<'_> {
    /// The `this` register. FXC also reads it outside any method, if only one class fits the slot.
    pub(super) fn this(&mut self, operand: &Operand) -> Result<Lanes> {
        let slot = self.index(operand, 0)?;
        if let Some(this) = self
            .frame
            .this
            .filter(|this| Some(this.slot) == self.out.function.constant(slot))
        {
            return Ok(this.origin.map(|number| self.out.int(number)));
        }
        let (objects, choice) = self.choice(operand.values[0], slot)?;
        let mut lanes = objects[0].origin.map(|number| self.out.int(number));
        for (number, object) in (0..).zip(&objects).skip(1) {
            let is_chosen = self.equals(choice, number);
            lanes = self.per_component(0xf, |this, at| {
                let register = this.out.int(object.origin[at]);
                this.select(is_chosen, register, lanes[at])
            });
        }
        Ok(lanes)
    }

    pub(super) fn call_method(&mut self, instruction: &Instruction) -> Result {
        let pointer = &instruction.operands[0];
        let site = instruction.words[0] as usize;
        let slot = self.index_from(pointer, 1, pointer.values[0].wrapping_neg())?;
        let (objects, choice) = self.choice(pointer.values[0], slot)?;
        self.flush();
        self.out.begin_switch(choice);
        for (number, object) in objects.iter().enumerate() {
            if number + 1 < objects.len() {
                self.out.begin_case(&[number as u32]);
            } else {
                self.out.begin_default(&[]);
            }
            let body = self
                .interface
                .function_tables
                .get(&object.table)
                .and_then(|bodies| bodies.get(site));
            let body = *body.ok_or_else(|| self.damage("a function table lacks this call"))?;
            let this = self.out.function.constant(slot).map(|slot| This {
                slot,
                origin: object.origin,
            });
            self.call(File::FunctionBody, body, this)?;
        }
        self.out.end_switch();
        Ok(())
    }

    /// The objects that fit the variable which has the slot `within`, and which of them is in
    /// `slot`.
    fn choice(&mut self, within: u32, slot: Value) -> Result<(Vec<Object>, Value)> {
        let objects = self.objects(within)?;
        let row = Op::Uniform {
            resource: self.selection()?,
            row: 0,
        };
        let number = self.out.emit(row, Type::Int, 4, &[slot, Value::NONE])[0];
        let count = self.out.int(objects.len() as u32);
        Ok((objects, self.out.alu(Alu::URem, &[number, count])))
    }

    /// The instances of the classes that fit a slot, and one object at the start of all registers
    /// for each class that has none. There is at least one.
    fn objects(&mut self, slot: u32) -> Result<Vec<Object>> {
        let classes = &self.source.classes;
        let mut next = 0u32;
        let range = classes.slots.iter().find(|range| {
            next = next.saturating_add(range.count);
            slot < next
        });
        let mut objects = Vec::new();
        for &(type_id, table) in range.map_or(&[][..], |range| &range.tables) {
            let Some(ty) = classes.types.get(usize::from(type_id)) else {
                continue;
            };
            self.spend(1 + classes.instances.len())?;
            let before = objects.len();
            for instance in classes
                .instances
                .iter()
                .filter(|instance| instance.type_id == type_id)
            {
                let texture = instance.first_texture.unwrap_or(0);
                let sampler = instance.first_sampler.unwrap_or(0);
                let (buffer, row) = instance.constants.unwrap_or_default();
                let origin = [buffer, row, texture, sampler].map(u32::from);
                objects.push(Object {
                    name: instance.name.clone(),
                    table,
                    origin,
                });
            }
            if objects.len() == before {
                objects.push(Object {
                    name: ty.name.clone(),
                    table,
                    origin: [0; 4],
                });
            }
        }
        objects.sort_by(|a, b| a.name.cmp(&b.name));
        if objects.is_empty() {
            Err(self.damage("no class is listed for this interface"))
        } else {
            Ok(objects)
        }
    }

    /// The buffer that holds each slot's choice. It takes the place of reflection's list of
    /// interfaces.
    fn selection(&mut self) -> Result<ResourceId> {
        let slots = self
            .source
            .classes
            .slots
            .iter()
            .fold(0u32, |sum, range| sum.saturating_add(range.count));
        let slots = self.in_range(slots, 1..=MOST_SLOTS, "number of interface slots")?;
        let resources = &mut self.interface.program.resources;
        let listed = resources
            .iter()
            .find(|(_, resource)| resource.name == Resource::INTERFACES)
            .map(|(id, _)| id);
        let id = listed.unwrap_or_else(|| resources.alloc(Resource::default()));
        let resource = &mut resources[id];
        if resource.register.is_none() {
            let is_in_use = |variable: &&Constant| {
                variable.offset < slots && (1..=slots).contains(&variable.size)
            };
            *resource = Resource {
                name: Resource::INTERFACES.into(),
                class: RegisterClass::ConstantBuffer,
                shape: Shape::Constants,
                size: slots * ROW_BYTES,
                count: 1,
                register: Some(SELECTION_REGISTER),
                constants: resource
                    .constants
                    .iter()
                    .filter(is_in_use)
                    .map(as_choice)
                    .collect(),
                ..Resource::default()
            };
        }
        Ok(id)
    }

    /// Reads an instruction. If `this` chooses one of its registers, it is read once for each that
    /// is declared and fits, and gives zero for any other.
    pub(super) fn operation_with_classes(&mut self, instruction: &Instruction) -> Result {
        let is_chosen = |operand: &Operand| {
            matches!(
                operand.file,
                File::ConstantBuffer | File::Resource | File::Sampler
            ) && operand.relative(0).is_some()
        };
        if !self.source.classes.slots.is_empty()
            && let Some(position) = instruction.operands.iter().position(is_chosen)
        {
            return self.switch_on_register(instruction, position);
        }
        self.operation(instruction)
    }

    /// Reads an instruction whose operand at `position` has a computed register.
    fn switch_on_register(&mut self, instruction: &Instruction, position: usize) -> Result {
        let operand = &instruction.operands[position];
        let number = self.index(operand, 0)?;
        let known = self.out.function.constant(number);
        let dimension = instruction
            .resource_type
            .dimension
            .filter(|_| operand.file == File::Resource);
        let fits = |register, shape| {
            known.is_none_or(|known| known == register)
                && dimension.is_none_or(|it| it == codes::dimension(shape))
        };
        let mut registers = Vec::new();
        for (&(file, register), binding) in &self.interface.bindings {
            let shape = self.interface.program.resources[binding.resource].shape;
            if file == operand.file && fits(register, shape) {
                registers.push(register);
            }
        }
        registers.sort_unstable();
        self.spend(self.interface.bindings.len())?;

        let mut fixed = instruction.clone();
        fixed.operands[position]
            .relative
            .retain(|(dimension, _)| *dimension != 0);
        if known.is_some() && !registers.is_empty() {
            fixed.operands[position].values[0] = registers[0];
            return self.operation_with_classes(&fixed);
        }
        self.flush();
        self.out.begin_switch(number);
        for register in registers {
            self.out.begin_case(&[register]);
            fixed.operands[position].values[0] = register;
            self.operation_with_classes(&fixed)?;
            self.flush();
        }
        self.out.begin_default(&[]);
        if operand.file == File::ConstantBuffer {
            fixed.operands[position] = Operand::vector([0; 4]);
            self.operation_with_classes(&fixed)?;
        } else {
            let zero = self.out.int(0);
            self.store(&instruction.operands[0], [zero; 4])?;
        }
        self.flush();
        self.out.end_switch();
        Ok(())
    }
}

/// An interface variable as an integer, or an array of them.
fn as_choice(variable: &Constant) -> Constant {
    let class = TypeClass::Scalar;
    let base = BaseType::UINT;
    let elements = variable.ty.elements.min(variable.size);
    Constant {
        name: variable.name.clone(),
        offset: variable.offset * ROW_BYTES,
        // The last element takes one word of its row.
        size: (variable.size - 1) * ROW_BYTES + 4,
        ty: TypeInfo {
            class,
            base,
            rows: 1,
            columns: 1,
            elements,
            ..TypeInfo::default()
        },
        used: true,
        ..Constant::default()
    }
}
