//! Constant, raw and structured buffers; atomics, counters and barriers.

use hlslc_common::arithmetic::{Alu, Width};
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_vsir::{self as vsir, AtomicOp, Barrier, Kind, Op, Type};
use strum::VariantArray;

use super::calls::Call;
use super::handles::Handle;
use super::{Lanes, Reader, Sign, WRONG_TYPE};
use crate::operations::Opcode;
use crate::operations::meaning::BARRIER_MODES;
use crate::read::bindings::widen_texels;
use crate::read::{Fault, Result};

/// The lane of what a read gives that holds its status.
const STATUS: usize = 4;

// The bits of the two operands of model 6.8's barrier.
const UAV_MEMORY: u32 = 1;
const SHARED_MEMORY: u32 = 2;
const GROUP_SYNC: u32 = 1;
const GROUP_SCOPE: u32 = 2;
const DEVICE_SCOPE: u32 = 4;

pub(super) fn is_writable(resource: &Resource) -> bool {
    resource.class == RegisterClass::Unordered
}

fn is_untyped(resource: &Resource) -> bool {
    resource.shape == Shape::Raw || (resource.shape == Shape::Structured && resource.stride > 0)
}

impl Reader<'_, '_> {
    /// One row of sixteen bytes, divided into values of the result's type.
    pub(super) fn load_constants(&mut self, call: Call<'_>) -> Result<Lanes> {
        let handle = self.handle(call.args[0])?;
        let ty = call.ty()?;
        let width = self.stored_type(ty).width();
        let row = [self.word(call.args[1])?, handle.index];
        let op = Op::Uniform {
            resource: handle.resource,
            row: 0,
        };
        let word_type = if ty == Type::Float { ty } else { Type::Int };
        let words = self.emit_indexed(handle, op, word_type, 4, &row);
        let word = |position: usize| words.get(position).copied().ok_or(WRONG_TYPE);
        let lanes = (0..call.types.len()).map(|lane| match width {
            _ if !self.is_used(call, lane) => Ok(self.b.unread(ty)),
            Width::W32 => self.resize(word(lane)?, ty, Sign::Unsigned),
            Width::W64 => self.alu_as(Alu::Pack, ty, &[word(2 * lane)?, word(2 * lane + 1)?]),
            Width::W16 => {
                let half = [Alu::LowHalf, Alu::HighHalf][lane % 2];
                let bits = self.alu_as(half, Type::Int16, &[word(lane / 2)?])?;
                self.reinterpret(bits, ty)
            }
        });
        lanes.collect()
    }

    pub(super) fn is_used(&self, call: Call<'_>, lane: usize) -> bool {
        self.used_lanes[call.id.index()] >> lane & 1 != 0
    }

    /// What a read gives: `values` as the call's type, undefined lanes up to four, and the status.
    pub(super) fn with_status(&mut self, call: Call<'_>, values: &[vsir::Value]) -> Result<Lanes> {
        let ty = call.ty()?;
        let lanes =
            (0..STATUS).map(
                |lane| match values.get(lane).filter(|_| self.is_used(call, lane)) {
                    Some(&value) => self.resize(value, ty, Sign::Unsigned),
                    None => Ok(self.b.unread(ty)),
                },
            );
        let mut lanes = lanes.collect::<Result<Lanes>>()?;
        if self.is_used(call, STATUS) {
            lanes.extend(self.emit(Op::Residency, Type::Int, 1, &values[..1]));
        } else {
            lanes.push(self.b.unread(Type::Int));
        }
        Ok(lanes)
    }

    /// The handle, the element and the byte offset of an access to a raw or structured buffer.
    fn buffer_place(&mut self, handle: Handle, call: Call<'_>) -> Result<Lanes> {
        let resource = self.handle_value(handle, is_untyped)?;
        let first = self.word(call.args[1])?;
        Ok(match self.described(handle).shape {
            Shape::Structured => [resource, first, self.word(call.args[2])?],
            _ => [resource, vsir::Value::NONE, first],
        }[..]
            .into())
    }

    pub(super) fn load_buffer(&mut self, call: Call<'_>) -> Result<Lanes> {
        let handle = self.handle(call.args[0])?;
        if self.described(handle).shape == Shape::Buffer {
            return self.load_typed_buffer(handle, call);
        }
        let place = self.buffer_place(handle, call)?;
        let count = (0..STATUS)
            .rfind(|&lane| self.is_used(call, lane))
            .unwrap_or(0)
            + 1;
        let writable = is_writable(self.described(handle));
        let values = self.emit(
            Op::LoadBuffer { writable },
            self.stored_type(call.ty()?),
            count,
            &place,
        );
        self.with_status(call, &values)
    }

    pub(super) fn store_buffer(&mut self, call: Call<'_>) -> Result<Lanes> {
        let handle = self.handle(call.args[0])?;
        if self.described(handle).shape == Shape::Buffer {
            return self.store_texel(handle, &call.args[1..2], &call.args[3..7], None);
        }
        if !is_writable(self.described(handle)) {
            return Err(Fault::Invalid("a buffer that is not a UAV is written"));
        }
        let mut args = self.buffer_place(handle, call)?;
        // The validator lets the mask have no gaps.
        let count = self.literal(call.args[7])?.trailing_ones().clamp(1, 4);
        for value in self.scalars(&call.args[3..3 + count as usize])? {
            args.push(self.resize(value, self.stored_type(self.ty(value)), Sign::Unsigned)?);
        }
        Ok(self.effect(Op::StoreBuffer, &args))
    }

    pub(super) fn resource_atomic(&mut self, call: Call<'_>) -> Result<Lanes> {
        let handle = self.handle(call.args[0])?;
        let (op, address, data) = match call.opcode {
            // DXIL numbers the operations as VSIR does.
            Opcode::AtomicBinOp => {
                let op = AtomicOp::VARIANTS.get(self.literal(call.args[1])? as usize);
                let op = *op
                    .filter(|&&it| it != AtomicOp::CompareExchange)
                    .ok_or(WRONG_TYPE)?;
                (op, &call.args[2..5], self.scalars(&call.args[5..])?)
            }
            _ => (
                AtomicOp::CompareExchange,
                &call.args[1..4],
                self.scalars(&[call.args[5], call.args[4]])?,
            ),
        };
        let ty = call.ty()?;
        let resource = &mut self.unit.program.resources[handle.resource];
        if ty == Type::Int64 {
            widen_texels(resource);
        }
        let count = match resource.shape {
            Shape::Structured => 2,
            shape => shape.coordinates().min(address.len()),
        };
        let mut args = self.scalars(&address[..count])?;
        args.resize(address.len(), vsir::Value::NONE);
        args.insert(0, self.handle_value(handle, is_writable)?);
        args.extend(data);
        if ty.kind() != Kind::Int {
            return Err(WRONG_TYPE);
        }
        Ok(self.emit(Op::Atomic(op), ty, 1, &args))
    }

    pub(super) fn update_counter(&mut self, call: Call<'_>) -> Result<Lanes> {
        let handle = self.handle(call.args[0])?;
        let resource = self.handle_value(handle, is_writable)?;
        self.unit.program.resources[handle.resource].flags |= ResourceFlags::COUNTER;
        let op = match self.literal(call.args[1])? {
            1 => Op::IncrementCounter,
            _ => Op::DecrementCounter,
        };
        Ok(self.emit(op, Type::Int, 1, &[resource]))
    }

    pub(super) fn barrier(&mut self, call: Call<'_>) -> Result<Lanes> {
        let mut barrier = Barrier::empty();
        let mode = self.literal(call.args[call.args.len() - 1])?;
        if call.opcode == Opcode::Barrier {
            for (flag, bit) in BARRIER_MODES {
                barrier.set(flag, mode & bit != 0);
            }
        } else {
            let memory = match call.opcode {
                Opcode::BarrierByMemoryType => self.literal(call.args[0])?,
                _ => UAV_MEMORY,
            };
            let has = |kind: u32, scopes: u32| memory & kind != 0 && mode & scopes != 0;
            barrier.set(Barrier::THREADS, mode & GROUP_SYNC != 0);
            barrier.set(
                Barrier::SHARED_MEMORY,
                has(SHARED_MEMORY, GROUP_SCOPE | DEVICE_SCOPE),
            );
            barrier.set(Barrier::UAV_GLOBAL, has(UAV_MEMORY, DEVICE_SCOPE));
            barrier.set(
                Barrier::UAV_IN_GROUP,
                has(UAV_MEMORY, GROUP_SCOPE) && mode & DEVICE_SCOPE == 0,
            );
        }
        if barrier.is_empty() {
            return Ok(Lanes::new());
        }
        Ok(self.effect(Op::Barrier(barrier), &[]))
    }
}
