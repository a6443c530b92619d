//! Follows a handle back to its resource.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Resource, ResourceFlags};
use hlslc_vsir::{self as vsir, InstFlags, Op, ResourceId, Type};

use super::pointers::Root;
use super::{Lanes, Reader};
use crate::interface::{ResourceClass, ResourceType};
use crate::llvm::{Operation, Value};
use crate::operations::Opcode;
use crate::read::bindings::resource_of_type;
use crate::read::scopes::LONGEST_CHAIN;
use crate::read::{Fault, Result};

const UNDECLARED: Fault = Fault::Invalid("a handle names a resource that is not declared");

#[derive(Clone, Copy)]
pub(super) struct Handle {
    pub resource: ResourceId,
    /// From the start of its array. Absent if it is no array.
    pub index: vsir::Value,
    is_non_uniform: bool,
}

impl Reader<'_, '_> {
    pub(super) fn described(&self, handle: Handle) -> &Resource {
        &self.unit.program.resources[handle.resource]
    }

    pub(super) fn handle(&mut self, mut value: Value) -> Result<Handle> {
        // Only a heap needs the type that an annotation gives.
        let mut annotation = None;
        for _ in 0..LONGEST_CHAIN {
            let bindings = &self.unit.source.bindings;
            let Some((opcode, args)) = Opcode::behind(self.module, self.body, value) else {
                break;
            };
            let (resource, register, is_non_uniform) = match (opcode, args) {
                (Opcode::AnnotateHandle, &[inner, words]) => {
                    annotation = Some(self.words(words)?);
                    value = inner;
                    continue;
                }
                (Opcode::CreateHandle, &[class, id, register, is_non_uniform]) => {
                    let key = (class_of(self.literal(class)?)?, self.literal(id)?);
                    (bindings.by_id.get(&key), register, is_non_uniform)
                }
                (Opcode::CreateHandleFromBinding, &[range, register, is_non_uniform]) => {
                    let [first, _, space, class] = self.words(range)?;
                    (
                        bindings.by_place.get(&(class_of(class)?, space, first)),
                        register,
                        is_non_uniform,
                    )
                }
                (Opcode::CreateHandleFromHeap, &[index, _, is_non_uniform]) => {
                    return Ok(Handle {
                        resource: self.heap(annotation.ok_or(UNDECLARED)?)?,
                        index: self.word(index)?,
                        is_non_uniform: self.module.number(is_non_uniform) != Some(0),
                    });
                }
                (Opcode::CreateHandleForLib, &[object]) => return self.handle_of_object(object),
                _ => break,
            };
            let resource = *resource.ok_or(UNDECLARED)?;
            let first = self.unit.program.resources[resource].register.unwrap_or(0);
            let register = self.word(register)?;
            let index = self.with_constant(Alu::IAdd, register, first.wrapping_neg().into())?;
            return Ok(self.in_array(
                resource,
                index,
                self.module.number(is_non_uniform) != Some(0),
            ));
        }
        Err(Fault::unsupported(
            "a handle that is chosen, stored or passed",
        ))
    }

    fn in_array(&self, resource: ResourceId, index: vsir::Value, is_non_uniform: bool) -> Handle {
        let is_array = self.unit.program.resources[resource].count != 1;
        Handle {
            resource,
            index: if is_array { index } else { vsir::Value::NONE },
            is_non_uniform: is_array && is_non_uniform,
        }
    }

    /// The members of a constant struct.
    fn words<const N: usize>(&self, value: Value) -> Result<[u32; N]> {
        let mut words = [0; N];
        for (position, word) in words.iter_mut().enumerate() {
            *word = self
                .module
                .member_number(value, position)
                .ok_or(UNDECLARED)? as u32;
        }
        Ok(words)
    }

    /// In a library a resource is a global, or an element of one, and `object` loads it.
    fn handle_of_object(&mut self, object: Value) -> Result<Handle> {
        let address = match object {
            Value::Inst(id) if matches!(self.body.insts[id].operation, Operation::Load { .. }) => {
                *self.body.insts[id].operands.first().ok_or(UNDECLARED)?
            }
            _ => return Err(Fault::unsupported("a resource that is chosen or passed")),
        };
        let (Root::Global(global), index) = self.object_index(address, self.type_of(object))?
        else {
            return Err(Fault::unsupported("a resource in a variable"));
        };
        let resource = *self
            .unit
            .source
            .bindings
            .by_global
            .get(&global)
            .ok_or(UNDECLARED)?;
        let is_non_uniform = matches!(address, Value::Inst(id) if self.has_attachment(&self.body.insts[id], "dx.nonuniform"));
        Ok(self.in_array(resource, index, is_non_uniform))
    }

    /// A descriptor heap, as an unbounded array of the type that `words` describe.
    fn heap(&mut self, words: [u32; 2]) -> Result<ResourceId> {
        let ty = ResourceType::from_words(words).ok_or(UNDECLARED)?;
        let resources = &mut self.unit.program.resources;
        Ok(*self.unit.heaps.entry(words).or_insert_with(|| {
            let mut resource = resource_of_type(ty);
            resource.flags |= ResourceFlags::HEAP;
            resource.name = match ty.class {
                ResourceClass::Sampler => "SamplerDescriptorHeap".into(),
                _ => "ResourceDescriptorHeap".into(),
            };
            resources.alloc(resource)
        }))
    }

    /// Emits an instruction that takes the index of `handle`, and so says whether that is uniform.
    pub(super) fn emit_indexed(
        &mut self,
        handle: Handle,
        op: Op,
        ty: Type,
        lanes: usize,
        args: &[vsir::Value],
    ) -> Lanes {
        let outer = self.b.flags;
        self.b.flags = InstFlags::empty();
        self.b
            .flags
            .set(InstFlags::NON_UNIFORM, handle.is_non_uniform);
        let values = self.emit(op, ty, lanes, args);
        self.b.flags = outer;
        values
    }

    /// The handle as a value of VSIR, if its resource is one that `fits`.
    pub(super) fn handle_value(
        &mut self,
        handle: Handle,
        fits: impl Fn(&Resource) -> bool,
    ) -> Result<vsir::Value> {
        if !fits(self.described(handle)) {
            return Err(Fault::Invalid(
                "an operation cannot use its kind of resource",
            ));
        }
        Ok(self.emit_indexed(
            handle,
            Op::Resource(handle.resource),
            Type::Handle,
            1,
            &[handle.index],
        )[0])
    }
}

fn class_of(number: u32) -> Result<ResourceClass> {
    u8::try_from(number)
        .ok()
        .and_then(ResourceClass::from_repr)
        .ok_or(UNDECLARED)
}
