//! The parts that the register allocators of DXBC and Direct3D 9 share.
//!
//! A value is one lane, but an operand of the machine reads all its lanes from one register. So
//! both allocators work on *virtual registers*: sets of values that will share a real register,
//! each value in one of four components.
//!
//! - [`Occupancy`] says when each component of a register, virtual or real, is in use.
//! - [`VirtualRegisters`] holds the sets and coalesces them, under a machine's [`Constraints`].
//! - [`sequence_moves`] orders the copies that are left, which must act as if they ran at once.
//!
//! The head of `machine/allocate/mod.rs` shows how they make up an allocator.

mod moves;
mod occupancy;
mod virtuals;

pub(crate) use self::moves::{MOVES_SEARCHED, MoveStep, Reader, sequence_moves};
pub(crate) use self::occupancy::{ComponentMap, IDENTITY, Occupancy, Sharing, interfere};
pub(crate) use self::virtuals::{Constraints, VirtualId, VirtualRegister, VirtualRegisters};
pub(crate) use crate::analysis::liveness::{LiveRange, Liveness, tick};
