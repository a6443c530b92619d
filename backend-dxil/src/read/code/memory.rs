//! Loads, stores and atomics on variables and `groupshared` memory.
//!
//! VSIR's variables and shared resources hold numbers of one width. So a global or an allocation
//! becomes one of them for each width that code moves, with a place for every component in each.

use hlslc_common::arithmetic::{Alu, Width};
use hlslc_common::reflection::{BaseType, RegisterClass, Resource, Shape};
use hlslc_vsir::{self as vsir, AtomicOp, Op, ResourceId, Type, Variable, VariableId};
use smallvec::smallvec;

use super::pointers::{Pointer, Root, components};
use super::{Lanes, Reader, Sign, WRONG_TYPE};
use crate::llvm::{self, ConstantKind, Value};
use crate::read::{Fault, Result};

const NONE: vsir::Value = vsir::Value::NONE;

#[derive(Clone, Copy)]
pub(super) enum Storage {
    /// A 64-bit number takes two lanes.
    Variable {
        id: VariableId,
        is_constant: bool,
    },
    Shared(ResourceId),
}

/// What is done to one component.
#[derive(Clone, Copy)]
pub(super) enum Access {
    Load(Type),
    Store(vsir::Value),
    /// With the value, and what to compare with.
    Atomic(AtomicOp, [vsir::Value; 2]),
}

impl Reader<'_, '_> {
    pub(super) fn load(&mut self, address: Value, types: &[Type]) -> Result<Lanes> {
        let pointer = self.pointer(address)?;
        let mut lanes = Lanes::new();
        for (lane, &ty) in (0..).zip(types) {
            lanes.extend(self.access(&pointer, lane, Access::Load(ty))?);
        }
        Ok(lanes)
    }

    pub(super) fn store(&mut self, address: Value, value: Value) -> Result<Lanes> {
        // DXC stores an undefined value to a whole variable where its lifetime starts.
        if self.module.is_undef(value) {
            return Ok(Lanes::new());
        }
        let pointer = self.pointer(address)?;
        for (lane, value) in (0..).zip(self.lanes(value)?) {
            self.access(&pointer, lane, Access::Store(value))?;
        }
        Ok(Lanes::new())
    }

    pub(super) fn atomic_update(
        &mut self,
        op: llvm::AtomicOp,
        address: Value,
        value: Value,
    ) -> Result<Lanes> {
        let mut value = self.scalar(value)?;
        let op = match op {
            llvm::AtomicOp::Xchg => AtomicOp::Exchange,
            llvm::AtomicOp::Add => AtomicOp::Add,
            llvm::AtomicOp::And => AtomicOp::And,
            llvm::AtomicOp::Or => AtomicOp::Or,
            llvm::AtomicOp::Xor => AtomicOp::Xor,
            llvm::AtomicOp::Max => AtomicOp::IMax,
            llvm::AtomicOp::Min => AtomicOp::IMin,
            llvm::AtomicOp::UMax => AtomicOp::UMax,
            llvm::AtomicOp::UMin => AtomicOp::UMin,
            llvm::AtomicOp::Nand => return Err(Fault::unsupported("an atomic nand")),
            llvm::AtomicOp::Sub => {
                value = self.alu(Alu::INeg, &[value])?;
                AtomicOp::Add
            }
        };
        let pointer = self.pointer(address)?;
        self.access(&pointer, 0, Access::Atomic(op, [value, NONE]))
    }

    pub(super) fn compare_exchange(
        &mut self,
        address: Value,
        expected: Value,
        value: Value,
    ) -> Result<Lanes> {
        let data = [self.scalar(value)?, self.scalar(expected)?];
        let pointer = self.pointer(address)?;
        let old = self.access(&pointer, 0, Access::Atomic(AtomicOp::CompareExchange, data))?[0];
        Ok(smallvec![old, self.alu(Alu::IEq, &[old, data[1]])?])
    }

    /// Accesses the component that is `lane` places after `pointer`.
    pub(super) fn access(&mut self, pointer: &Pointer, lane: u32, access: Access) -> Result<Lanes> {
        let mut pointer = pointer.clone();
        pointer.component = pointer.component.wrapping_add(lane);
        let ty = match access {
            Access::Load(ty) => ty,
            Access::Store(value) | Access::Atomic(_, [value, _]) => self.ty(value),
        };
        // Memory holds a boolean as an integer.
        match access {
            Access::Load(Type::Bool) => {
                let number = self.access(&pointer, 0, Access::Load(Type::Int))?[0];
                return Ok(smallvec![self.resize(number, ty, Sign::Unsigned)?]);
            }
            Access::Store(value) if ty == Type::Bool => {
                let number = self.resize(value, Type::Int, Sign::Unsigned)?;
                return self.access(&pointer, 0, Access::Store(number));
            }
            _ => {}
        }
        if let Some((record, first)) = self.record_at(&pointer)? {
            pointer.component = pointer.component.wrapping_add(first);
            return self.access_record(record, &pointer, access);
        }
        match self.storage(&pointer, ty)? {
            Storage::Shared(id) => self.access_shared(id, &pointer, ty, access),
            Storage::Variable { id, is_constant } => {
                let row = self.position(&pointer, 1)?;
                let op = match (access, is_constant) {
                    (Access::Load(_), true) => Op::Table {
                        variable: id,
                        row: 0,
                    },
                    (Access::Load(_), false) => Op::Load {
                        variable: id,
                        row: 0,
                    },
                    (Access::Store(_), false) => Op::Store {
                        variable: id,
                        row: 0,
                    },
                    _ => return Err(Fault::Invalid("a variable is written that cannot be")),
                };
                self.access_variable(op, id, row, access)
            }
        }
    }

    fn access_shared(
        &mut self,
        id: ResourceId,
        pointer: &Pointer,
        ty: Type,
        access: Access,
    ) -> Result<Lanes> {
        let resource = self.emit(Op::Resource(id), Type::Handle, 1, &[])[0];
        let offset = self.position(pointer, ty.width().bytes())?;
        Ok(match access {
            Access::Load(_) => self.emit(
                Op::LoadBuffer { writable: true },
                ty,
                1,
                &[resource, NONE, offset],
            ),
            Access::Store(value) => self.effect(Op::StoreBuffer, &[resource, NONE, offset, value]),
            Access::Atomic(op, [value, compare]) => self.emit(
                Op::Atomic(op),
                ty,
                1,
                &[resource, offset, NONE, NONE, value, compare],
            ),
        })
    }

    fn access_variable(
        &mut self,
        op: Op,
        id: VariableId,
        row: vsir::Value,
        access: Access,
    ) -> Result<Lanes> {
        let rows = self.unit.program.variables[id].rows;
        let is_outside = self.b.function().constant(row).is_some_and(|it| it >= rows);
        Ok(match access {
            Access::Load(ty) if is_outside => smallvec![self.number(ty, 0)],
            Access::Load(ty) if ty.width() == Width::W64 => {
                let words = self.emit(op, Type::Int, 2, &[row]);
                smallvec![self.alu_as(Alu::Pack, ty, &words)?]
            }
            Access::Load(ty) => {
                // DXC keeps a `break` inside its loop by a test of a constant array.
                let fixed = self
                    .b
                    .function()
                    .constant(row)
                    .filter(|_| matches!(op, Op::Table { .. }));
                match fixed.and_then(|it| self.unit.program.variables[id].initial.get(it as usize))
                {
                    Some(&[bits, ..]) => smallvec![self.number(ty, bits.into())],
                    None => self.emit(op, ty, 1, &[row]),
                }
            }
            Access::Store(value) if !is_outside && self.ty(value).width() == Width::W64 => {
                let [low, high] = self.b.words_of(value);
                self.effect(op, &[row, low, high])
            }
            Access::Store(value) if !is_outside => self.effect(op, &[row, value]),
            _ => Lanes::new(),
        })
    }

    fn storage(&mut self, pointer: &Pointer, ty: Type) -> Result<Storage> {
        let key = (pointer.root, ty.width());
        if let Some(&known) = self.unit.storage.get(&key) {
            return Ok(known);
        }
        let rows = components(self.module, pointer.root_type, None)?.max(1);
        self.spend(rows)?;
        let global = match pointer.root {
            Root::Global(id) => Some(&self.module.globals[id]),
            _ => None,
        };
        let name = global.map(|it| it.name.clone()).unwrap_or_default();
        let is_shared = matches!(pointer.root, Root::Global(id) if self.module.is_shared(id));
        let storage = if is_shared {
            Storage::Shared(self.unit.program.resources.alloc(Resource {
                name,
                class: RegisterClass::Shared,
                shape: Shape::Raw,
                scalar: match ty.width() {
                    Width::W16 => BaseType::UINT16,
                    Width::W32 => BaseType::UINT,
                    Width::W64 => BaseType::UINT64,
                },
                size: rows * ty.width().bytes(),
                count: 1,
                register: Some(self.unit.storage.len() as u32),
                ..Resource::default()
            }))
        } else {
            let mut initial = Vec::new();
            if let Some(value) = global
                .and_then(|it| it.initialiser)
                .filter(|&it| !self.module.is_undef(it))
            {
                self.add_initial(value, &mut initial)?;
                initial.resize(rows as usize, [0; 4]);
            }
            let is_wide = ty.width() == Width::W64;
            let is_constant = global.is_some_and(|it| it.is_constant) && !initial.is_empty();
            let id = self.unit.program.variables.alloc(Variable {
                name,
                ty: if is_wide { Type::Int } else { ty },
                rows,
                lanes: 1 + u8::from(is_wide),
                initial,
                ..Variable::default()
            });
            Storage::Variable { id, is_constant }
        };
        self.unit.storage.insert(key, storage);
        Ok(storage)
    }

    /// Adds a row for each component of a constant.
    fn add_initial(&self, value: Value, rows: &mut Vec<[u32; 4]>) -> Result {
        let Value::Constant(id) = value else {
            return Err(Fault::unsupported("an address in a constant"));
        };
        self.add_numbers(&self.module[id], rows)
    }

    pub(super) fn add_numbers(
        &self,
        constant: &llvm::Constant,
        rows: &mut Vec<[u32; 4]>,
    ) -> Result {
        match &constant.kind {
            &ConstantKind::Number(bits) => {
                let bits = self.stored_bits(constant.ty, bits);
                rows.push([bits as u32, (bits >> u32::BITS) as u32, 0, 0]);
            }
            // The types bound the depth, so the members must have those that the whole says.
            ConstantKind::Aggregate(members) => {
                for (position, &member) in (0..).zip(members) {
                    let fits =
                        self.module[constant.ty].member(position) == Some(self.type_of(member));
                    if !fits || rows.len() > super::pointers::MOST_COMPONENTS as usize {
                        return Err(WRONG_TYPE);
                    }
                    self.add_initial(member, rows)?;
                }
            }
            _ => rows.extend((0..components(self.module, constant.ty, None)?).map(|_| [0; 4])),
        }
        Ok(())
    }
}
