//! Calls through interfaces.
//!
//! VSIR has no function pointers. The application's choice of an object for each interface slot becomes a uniform: row
//! `n` of the constant buffer [`rdef::INTERFACES`] starts with a number that, modulo the count of objects that fit slot
//! `n`, picks one of them in the order of their names. A call is a switch on it, with one method inlined in each case.

use hlslc_common::Name;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Bank, BaseType, Constant, Resource, Shape, TypeClass, TypeInfo};
use hlslc_dxbc::classes::SlotRange;
use hlslc_dxbc::rdef;
use hlslc_vsir::{Hint, Op, ResourceId, Type, Value};

use super::operands::Lanes;
use super::{Reader, Result};
use crate::token::{File, Instruction};

/// The first register that Direct3D does not give to constant buffers.
const SELECTION_REGISTER: u32 = 15;
const MOST_SLOTS: u32 = 253;

/// Something that can be bound to a slot.
struct Object {
    name: Name,
    table: u32,
    this: [u32; 4],
}

impl Reader<'_> {
    pub(super) fn this(&mut self) -> Result<Lanes> {
        let this = self.frame.this.ok_or_else(|| self.damage("'this' is used outside a method"))?;
        Ok(this.map(|number| self.builder.int(number)))
    }

    pub(super) fn call_method(&mut self, instruction: &Instruction) -> Result {
        let (pointer, site) = (&instruction.operands[0], instruction.words[0] as usize);
        let first_slot = pointer.values[0];
        let mut next = 0u32;
        let range = self.source.classes.slots.iter().find(|range| {
            next = next.saturating_add(range.count);
            first_slot < next
        });
        let objects = range.map_or_else(Vec::new, |range| self.objects(range));
        if objects.is_empty() {
            return Err(self.damage("no class is listed for this interface"));
        }
        self.spend(objects.len())?;

        let (resource, element) = (self.selection()?, self.index(pointer, 1)?);
        let row = Op::Uniform { resource, row: first_slot };
        let args =
            [self.builder.emit(row, Type::Int, 4, &[element, Value::NONE])[0], self.builder.int(objects.len() as u32)];
        let choice = self.builder.alu(Alu::URem, &args);
        self.registers.flush(&mut self.builder);
        self.builder.begin_switch(choice, Hint::Keep);
        for (number, object) in objects.iter().enumerate() {
            let is_last = number + 1 == objects.len();
            self.builder.begin_case(&[number as u32][..usize::from(!is_last)], is_last);
            let body = self.interface.function_tables.get(&object.table).and_then(|bodies| bodies.get(site));
            let body = *body.ok_or_else(|| self.damage("a function table lacks this call"))?;
            self.call(File::FunctionBody, body, Some(object.this))?;
        }
        self.builder.end_switch();
        Ok(())
    }

    /// The instances of the classes that fit `range`, and those classes that have no data and so need none.
    fn objects(&self, range: &SlotRange) -> Vec<Object> {
        let classes = self.source.classes;
        let mut objects = Vec::new();
        for &(type_id, table) in &range.tables {
            let Some(ty) = classes.types.get(usize::from(type_id)) else { continue };
            if (ty.stride, ty.textures, ty.samplers) == (0, 0, 0) {
                objects.push(Object { name: ty.name.clone(), table, this: [0; 4] });
                continue;
            }
            for instance in classes.instances.iter().filter(|instance| instance.type_id == type_id) {
                let (texture, sampler) = (instance.first_texture.unwrap_or(0), instance.first_sampler.unwrap_or(0));
                let (buffer, row) = instance.constants.unwrap_or_default();
                let this = [buffer, row, texture, sampler].map(u32::from);
                objects.push(Object { name: instance.name.clone(), table, this });
            }
            if objects.len() > usize::from(u16::MAX) {
                break;
            }
        }
        objects.sort_by(|a, b| a.name.cmp(&b.name));
        objects
    }

    /// The buffer that holds each slot's choice. It takes the place of reflection's list of interfaces.
    fn selection(&mut self) -> Result<ResourceId> {
        let slots = self.source.classes.slots.iter().fold(0u32, |sum, range| sum.saturating_add(range.count));
        let slots = self.in_range(slots, 1..=MOST_SLOTS, "number of interface slots")?;
        let resources = &mut self.interface.program.resources;
        let listed = resources.iter().find(|(_, resource)| resource.name == rdef::INTERFACES).map(|(id, _)| id);
        let id = listed
            .unwrap_or_else(|| resources.alloc(Resource { name: rdef::INTERFACES.into(), ..Resource::default() }));
        let resource = &mut resources[id];
        if resource.register.is_none() {
            let in_use = resource
                .constants
                .iter()
                .filter(|variable| variable.offset < slots && (1..=slots).contains(&variable.size));
            *resource = Resource {
                name: rdef::INTERFACES.into(),
                bank: Bank::ConstantBuffer,
                shape: Shape::Constants,
                size: slots * 16,
                count: 1,
                register: Some(SELECTION_REGISTER),
                constants: in_use.map(as_choice).collect(),
                ..Resource::default()
            };
        }
        Ok(id)
    }
}

/// An interface variable as an integer, or an array of them.
fn as_choice(variable: &Constant) -> Constant {
    let (class, base, elements) = (TypeClass::Scalar, BaseType::UINT, variable.ty.elements.min(variable.size));
    Constant {
        name: variable.name.clone(),
        offset: variable.offset * 16,
        size: variable.size * 16 - 12,
        ty: TypeInfo { class, base, rows: 1, columns: 1, elements, ..TypeInfo::default() },
        used: true,
        ..Constant::default()
    }
}
