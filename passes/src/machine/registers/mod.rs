//! What the register allocators of DXBC and Direct3D 9 share. Each adds its machine's [`Rules`] on components.

mod banks;
mod columns;
mod moves;

pub(crate) use self::banks::{Bank, BankId, Banks, Rules};
pub(crate) use self::columns::{Columns, Seating, overlap};
pub(crate) use self::moves::{MOST_SEARCHED, Reader, Turn, turns};
pub(crate) use crate::analysis::liveness::{Liveness, Range, tick};
