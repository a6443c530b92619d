//! Follows an address back to its variable, and says which of that variable's numbers it names.
//!
//! A variable is taken as the flat list of its numbers, the *components*. A cast of an address
//! changes no position in that list, which is right for all casts that DXC makes: they keep the
//! width of the numbers.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{self as vsir, Type};
use smallvec::SmallVec;

use super::{Reader, Sign, WRONG_TYPE};
use crate::llvm::{self, CastOp, ConstantKind, GlobalId, InstId, Module, Operation, TypeId, Value};
use crate::operations::Opcode;
use crate::read::scopes::LONGEST_CHAIN;
use crate::read::{Fault, Result};

/// The most numbers in one variable.
pub const MOST_COMPONENTS: u32 = 1 << 20;
/// The most arrays and structs that the type of one variable is made of, counting each use.
const MOST_PARTS: u32 = 1 << 12;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Root {
    Global(GlobalId),
    Allocation(InstId),
    /// A payload or attributes that a ray tracing shader is given.
    Parameter(u32),
    MeshPayload,
}

impl Root {
    pub fn is_global(self) -> bool {
        matches!(self, Self::Global(_))
    }
}

/// A step into an array or a vector.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// Absent if it is a constant, which is then part of [`Pointer::component`].
    pub index: vsir::Value,
    /// The components of one element.
    pub stride: u32,
    pub is_in_vector: bool,
}

#[derive(Clone)]
pub(super) struct Pointer {
    pub root: Root,
    /// The type of all that the root holds.
    pub root_type: TypeId,
    /// Where it points if each computed index is zero.
    pub component: u32,
    pub steps: SmallVec<[Step; 4]>,
}

/// How many components a type has. An `object` counts as one.
pub(super) fn components(module: &Module, ty: TypeId, object: Option<TypeId>) -> Result<u32> {
    fn count(module: &Module, ty: TypeId, object: Option<TypeId>, parts: &mut u32) -> Option<u32> {
        *parts = parts.checked_sub(1)?;
        match &module[ty] {
            _ if Some(ty) == object => Some(1),
            llvm::Type::Array { length, element } | llvm::Type::Vector { length, element } => {
                count(module, *element, object, parts)?.checked_mul((*length).try_into().ok()?)
            }
            llvm::Type::Struct { fields, .. } => fields.iter().try_fold(0u32, |sum, &field| {
                sum.checked_add(count(module, field, object, parts)?)
            }),
            _ => Some(1),
        }
    }
    let count = count(module, ty, object, &mut { MOST_PARTS });
    count
        .filter(|&it| it <= MOST_COMPONENTS)
        .ok_or(Fault::TooLarge("a variable has too many parts"))
}

impl Reader<'_, '_> {
    pub(super) fn pointee(&self, address: Value) -> Result<TypeId> {
        match self.module[self.type_of(address)] {
            llvm::Type::Pointer { to, .. } => Ok(to),
            _ => Err(WRONG_TYPE),
        }
    }

    pub(super) fn pointer(&mut self, address: Value) -> Result<Pointer> {
        self.follow(address, None, LONGEST_CHAIN)
    }

    /// For the address of an `object` in a global array of them: its position there.
    pub(super) fn object_index(
        &mut self,
        address: Value,
        object: TypeId,
    ) -> Result<(Root, vsir::Value)> {
        let pointer = self.follow(address, Some(object), LONGEST_CHAIN)?;
        Ok((pointer.root, self.position(&pointer, 1)?))
    }

    /// The component that `pointer` names, times `scale`.
    pub(super) fn position(&mut self, pointer: &Pointer, scale: u32) -> Result<vsir::Value> {
        let mut sum = self.b.int(pointer.component.wrapping_mul(scale));
        for step in pointer.steps.iter().filter(|step| step.index.is_some()) {
            let part = self.with_constant(
                Alu::IMul,
                step.index,
                u64::from(step.stride) * u64::from(scale),
            )?;
            sum = self.alu(Alu::IAdd, &[part, sum])?;
        }
        Ok(sum)
    }

    fn follow(&mut self, address: Value, object: Option<TypeId>, chain: usize) -> Result<Pointer> {
        let root_type = self.pointee(address)?;
        let at_start = |root| Pointer {
            root,
            root_type,
            component: 0,
            steps: SmallVec::new(),
        };
        let unknown = || Fault::unsupported("an address that is chosen or stored");
        let (operation, operands) = match address {
            Value::Global(id) => return Ok(at_start(Root::Global(id))),
            Value::Argument(position) => return Ok(at_start(Root::Parameter(position))),
            Value::Inst(id) => match &self.body.insts[id] {
                inst if matches!(inst.operation, Operation::Alloca { .. }) => {
                    return Ok(at_start(Root::Allocation(id)));
                }
                inst if matches!(
                    Opcode::of(self.module, inst),
                    Some((Opcode::GetMeshPayload, _))
                ) =>
                {
                    return Ok(at_start(Root::MeshPayload));
                }
                inst => (&inst.operation, &inst.operands[..]),
            },
            Value::Constant(id)
                if let ConstantKind::Expression(operation, operands) = &self.module[id].kind =>
            {
                (operation, &operands[..])
            }
            _ => return Err(unknown()),
        };
        let chain = chain.checked_sub(1).ok_or_else(unknown)?;
        match (operation, operands) {
            (Operation::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast), &[inner]) => {
                self.follow(inner, object, chain)
            }
            (Operation::ElementPointer { .. }, [inner, indices @ ..])
                if indices.len() <= LONGEST_CHAIN =>
            {
                let mut pointer = self.follow(*inner, object, chain)?;
                self.add_steps(&mut pointer, self.pointee(*inner)?, indices, object)?;
                Ok(pointer)
            }
            _ => Err(unknown()),
        }
    }

    /// The first index counts whole values of type `ty`, and each further one goes into that.
    fn add_steps(
        &mut self,
        pointer: &mut Pointer,
        mut ty: TypeId,
        indices: &[Value],
        object: Option<TypeId>,
    ) -> Result {
        let module = self.module;
        for (depth, &index) in indices.iter().enumerate() {
            let constant = module.number(index).map(|it| it as u32);
            let is_in_vector = depth > 0 && matches!(module[ty], llvm::Type::Vector { .. });
            match &module[ty] {
                _ if depth == 0 && constant == Some(0) => continue,
                _ if depth == 0 => {}
                llvm::Type::Struct { fields, .. } => {
                    let field = constant.ok_or(WRONG_TYPE)? as usize;
                    ty = *fields.get(field).ok_or(WRONG_TYPE)?;
                    for &earlier in &fields[..field] {
                        pointer.component = pointer
                            .component
                            .wrapping_add(components(module, earlier, object)?);
                    }
                    continue;
                }
                other => ty = other.member(0).ok_or(WRONG_TYPE)?,
            }
            let stride = components(module, ty, object)?;
            pointer.component = pointer
                .component
                .wrapping_add(constant.unwrap_or(0).wrapping_mul(stride));
            let index = match constant {
                Some(_) => vsir::Value::NONE,
                None => {
                    let index = self.scalar(index)?;
                    self.resize(index, Type::Int, Sign::Signed)?
                }
            };
            pointer.steps.push(Step {
                index,
                stride,
                is_in_vector,
            });
        }
        Ok(())
    }
}
