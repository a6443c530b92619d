//! Loads `a0` for the operands that it indexes.
//!
//! In VSIR an address is part of its operand, and the float that it is made of stays live until the
//! last such operand. So `a0` is only a cache of four addresses, and can be loaded again at any
//! time. On a miss, one `mova` also loads the addresses that are needed next, if it can reach them.

use hlslc_common::abilities::Can;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Allocation, InstId, Op, Value};
use smallvec::{SmallVec, smallvec};

use super::operands::Swizzling;
use super::{Fault, Writer};
use crate::instruction::{Destination, File, Instruction, Register};
use crate::opcode::Opcode;

/// How many instructions are searched for addresses that one `mova` can load too.
const LOOKAHEAD: usize = 64;

/// What one load of `a0` does.
struct Load {
    /// The addresses to load, the one that has missed first.
    addresses: SmallVec<[InstId; 4]>,
    /// The mask of the components whose addresses are needed soon.
    kept: u8,
}

impl Writer<'_> {
    /// The component of `a0` that holds `address`, which is loaded if need be.
    pub(super) fn address(&mut self, address: InstId) -> Result<u8, Fault> {
        if let Some(component) = self.component_holding(address) {
            return Ok(component as u8);
        }
        let mut load = Load {
            addresses: smallvec![address],
            kept: 0,
        };
        // `vs_1_1` has only `a0.x`, which a plain `mov` loads.
        let has_mova = self.abilities.can(Can::MODEL_2_ARITHMETIC);
        if has_mova {
            self.look_ahead(&mut load);
        }
        let free = (0..4).filter(|component| load.kept >> component & 1 == 0);
        let mut loaded = [None; 4];
        let mut mask = 0u8;
        for (component, address) in free.zip(load.addresses) {
            loaded[component] = Some(address);
            mask |= 1 << component;
        }
        // An index may itself be read through `a0`, so the cache changes only after the source.
        let indices =
            loaded.map(|it| it.map_or(Value::NONE, |address| self.function.args(address)[0]));
        let sources = self.sources([indices], Swizzling::Allowed)?;
        for (held, new) in self.addresses.iter_mut().zip(loaded) {
            *held = new.or(*held);
        }
        let opcode = if has_mova { Opcode::MovA } else { Opcode::Mov };
        let to = Destination::new(Register::new(File::ADDRESS, 0), mask);
        self.code.push(Instruction::new(opcode, Some(to), &sources));
        Ok(mask.trailing_zeros() as u8)
    }

    fn component_holding(&self, address: InstId) -> Option<usize> {
        self.addresses
            .iter()
            .position(|&held| held == Some(address))
    }

    /// Keeps or adds the addresses that the next instructions read, until `a0` is full.
    fn look_ahead(&self, load: &mut Load) {
        let function = self.function;
        let upcoming = self.rest_of_block.iter().take(LOOKAHEAD);
        for &operand in upcoming.flat_map(|&id| function.args(id)) {
            if load.addresses.len() + load.kept.count_ones() as usize == 4 {
                break;
            }
            let Some(next) = self.address_in(operand) else {
                continue;
            };
            if let Some(component) = self.component_holding(next) {
                load.kept |= 1 << component;
            } else if !load.addresses.contains(&next)
                && self.can_load_together(load.addresses[0], next)
            {
                load.addresses.push(next);
            }
        }
    }

    /// The address that `operand` is read through.
    fn address_in(&self, operand: Value) -> Option<InstId> {
        let function = self.function;
        if operand.is_none()
            || !matches!(function.op(operand), Op::Uniform { .. } | Op::Table { .. })
        {
            return None;
        }
        let index = function.args(operand.inst())[0];
        (index.is_some() && function.op(index) == Op::Legacy(LegacyOp::Address))
            .then(|| index.inst())
    }

    /// Whether the float of the `later` address is computed by now, and in the register of the
    /// `first` one's.
    fn can_load_together(&self, first: InstId, later: InstId) -> bool {
        let [first, later] = [first, later].map(|address| self.function.args(address)[0]);
        match [first, later].map(|index| self.function.allocation(index)) {
            [
                Allocation::Temp { register: a, .. },
                Allocation::Temp { register: b, .. },
            ] => a == b && !self.rest_of_block.contains(&later.inst()),
            _ => self.function.are_in_one_row(first, later),
        }
    }
}
