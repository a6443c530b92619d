//! Handles of resources, and reads of constant buffers.
//!
//! A handle at a fixed index is made once, in the entry block. From model 6.6 on each is annotated
//! with its resource's type.

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags};
use hlslc_vsir::{self as vsir, InstFlags, InstId, Op, ResourceId};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{Arg, Emitter, Lanes, args};
use crate::interface::{ResourceClass, ResourceType};
use crate::llvm::{CastOp, ConstantKind, Operation, TypeId, Value};
use crate::operations::{Opcode, Slot};
use crate::write::graph::Graph;
use crate::write::resources::type_of;

/// What a handle names.
#[derive(Clone, Copy)]
pub(in crate::write) struct Handle {
    pub ty: ResourceType,
    /// Its position among the bindings; `None` if it comes from a heap.
    pub binding: Option<usize>,
}

/// The handles of one function.
#[derive(Default)]
pub(in crate::write) struct Handles {
    fixed: FxHashMap<(ResourceId, u64), Value>,
    pub described: FxHashMap<Value, Handle>,
}

impl<'c> Emitter<'_, 'c> {
    /// The resource that a handle comes from. `None` after an error.
    pub(super) fn resource_of(
        &mut self,
        handle: vsir::Value,
    ) -> Option<(ResourceId, &'c Resource)> {
        if let Op::Resource(id) = self.function.op(handle) {
            return Some((id, &self.cx.program.resources[id]));
        }
        self.refuse("a resource that is not one global or an element of one array");
        None
    }

    /// Shared memory has no handle.
    pub(super) fn resource(
        &mut self,
        id: ResourceId,
        index: vsir::Value,
        flags: InstFlags,
    ) -> Lanes {
        match self.cx.program.resources[id].class {
            RegisterClass::Shared => Lanes::new(),
            _ => smallvec![self.handle(id, index, flags)],
        }
    }

    fn handle(&mut self, id: ResourceId, index: vsir::Value, flags: InstFlags) -> Value {
        let index = self.indexed(0, index);
        let Some(position) = self.b.module.number(index) else {
            return self.new_handle(id, index, flags);
        };
        if let Some(&known) = self.handles.fixed.get(&(id, position)) {
            return known;
        }
        let handle = self.in_node(Graph::ENTRY, |this| {
            this.new_handle(id, index, InstFlags::empty())
        });
        self.handles.fixed.insert((id, position), handle);
        handle
    }

    fn new_handle(&mut self, id: ResourceId, index: Value, flags: InstFlags) -> Value {
        let resource = &self.cx.program.resources[id];
        let is_annotated = self.cx.program.profile.at_least(6, 6);
        let is_non_uniform = u32::from(flags.contains(InstFlags::NON_UNIFORM));
        let position = self
            .cx
            .resources
            .position_of(id)
            .filter(|_| !resource.flags.contains(ResourceFlags::HEAP));
        let ty = position.map_or_else(|| type_of(resource), |it| self.cx.resources.bindings[it].ty);
        let mut handle = match position {
            None => {
                let is_sampler = u32::from(ty.class == ResourceClass::Sampler);
                self.call_plain(
                    Opcode::CreateHandleFromHeap,
                    &args![index, is_sampler, is_non_uniform],
                )
            }
            Some(position) if self.cx.resources.are_symbols => {
                self.handle_of_symbol(position, index, flags)
            }
            Some(position) => {
                let binding = &self.cx.resources.bindings[position];
                let range = [
                    binding.first,
                    binding.last(),
                    binding.space,
                    ty.class as u32,
                ];
                let register = self.b.offset(index, binding.first);
                if is_annotated {
                    let range = self.record(Slot::Binding, &range);
                    self.call_plain(
                        Opcode::CreateHandleFromBinding,
                        &args![range, register, is_non_uniform],
                    )
                } else {
                    let id = self.cx.resources.id_at(position);
                    self.call_plain(
                        Opcode::CreateHandle,
                        &args![ty.class as u32, id, register, is_non_uniform],
                    )
                }
            }
        };
        if is_annotated {
            let properties = self.record(Slot::Properties, &ty.to_words());
            handle = self.call_plain(Opcode::AnnotateHandle, &args![handle, properties]);
        }
        self.handles.described.insert(
            handle,
            Handle {
                ty,
                binding: position,
            },
        );
        handle
    }

    /// In a library a resource is a global, which the linker may give other registers.
    fn handle_of_symbol(&mut self, position: usize, index: Value, flags: InstFlags) -> Value {
        let mut pointer = self.cx.resources.bindings[position].symbol;
        if let Value::Constant(id) = pointer
            && let ConstantKind::Expression(Operation::Cast(CastOp::Bitcast), global) =
                &self.b.module[id].kind
        {
            pointer = global[0];
        }
        let (ty, space) = self.b.pointee(pointer);
        if let crate::llvm::Type::Array { element, .. } = self.b.module[ty] {
            // An unbounded array has length 0, and the validator holds instructions to that.
            pointer = if self.b.module.number(index).is_some() {
                let address = ConstantKind::Expression(
                    Operation::ElementPointer {
                        is_in_bounds: false,
                    },
                    vec![pointer, self.b.word(0), index],
                );
                let ty = self.b.module.pointer_type(element, space);
                self.b.module.constant(ty, address)
            } else {
                self.b.element_pointer(pointer, &[index])
            };
            if let Value::Inst(id) = pointer
                && flags.contains(InstFlags::NON_UNIFORM)
            {
                let node = crate::interface::Nodes(&mut self.b.module).words(&[1]);
                let attachment = node.map(|node| self.attachment("dx.nonuniform", node));
                self.b.graph.body.insts[id].attachments.extend(attachment);
            }
        }
        let object = self.b.load(pointer);
        self.call(
            Opcode::CreateHandleForLib,
            self.b.type_of(object),
            &args![object],
        )
    }

    /// A constant of one of DXIL's structs of integers.
    fn record(&mut self, slot: Slot, words: &[u32]) -> Value {
        let ty = slot.ty(&mut self.b.module, self.b.types.void);
        let fields = (0..).zip(words).map(|(index, &word)| {
            let field = self.b.module[ty].member(index).unwrap_or(self.b.types.i32);
            self.b.number(field, word.into())
        });
        let fields = fields.collect();
        self.b.module.constant(ty, ConstantKind::Aggregate(fields))
    }

    pub(super) fn uniform(&mut self, resource: ResourceId, row: u32, id: InstId) -> Lanes {
        let inst = self.function[id];
        let args = self.function.args(id);
        let handle = self.handle(resource, args[1], inst.flags);
        let row = self.indexed(row, args[0]);
        let ty = self.b.types.of(inst.ty);
        let whole = if self.cx.program.resources[resource].class == RegisterClass::View {
            self.call(
                Opcode::BufferLoad,
                self.b.types.i32,
                &args![handle, row, Arg::UNDEF],
            )
        } else {
            self.rows.insert(id, (self.b.node, handle, row));
            let overload = if inst.ty == vsir::Type::Bool {
                self.b.types.i32
            } else {
                ty
            };
            self.call(Opcode::CBufferLoadLegacy, overload, &args![handle, row])
        };
        let words = self.fields(whole, inst.lanes());
        words
            .into_iter()
            .map(|word| self.b.reinterpret(word, ty))
            .collect()
    }

    /// If `id` reads a row of a constant buffer: the value at `position` when that row is divided
    /// into values of type `ty`.
    pub(super) fn uniform_part(
        &mut self,
        id: InstId,
        ty: TypeId,
        position: usize,
    ) -> Option<Value> {
        self.value(id.lane(0));
        let &(node, handle, row) = self.rows.get(&id)?;
        let (operands, result) =
            self.call_operands(Opcode::CBufferLoadLegacy, ty, &args![handle, row]);
        let whole = self.in_node(node, |this| {
            this.b.emit_once(Operation::Call(None), result, operands)
        });
        Some(self.b.extract(whole, position))
    }
}
