//! Assignment of real registers: a first-fit linear scan (Poletto and Sarkar, 1999) that also fills
//! the holes in live ranges.
//!
//! Several virtual registers can be in one real register at once, in different components.

use hlslc_vsir::Allocation;

use super::constraints::{VirtualRegister, VirtualRegisters, fit};
use crate::machine::COMPONENTS;
use crate::machine::registers::{ComponentMap, IDENTITY, Occupancy, Sharing};

/// Only this many of the oldest registers and as many of the newest are tried, which keeps the time
/// linear.
const REGISTERS_SEARCHED: usize = 128;

/// Fills in `allocations`, a table by value, and returns the number of registers.
pub(super) fn assign(virtuals: &VirtualRegisters, allocations: &mut [Allocation]) -> u32 {
    let mut by_start: Vec<(u32, &VirtualRegister)> = virtuals
        .iter()
        .filter_map(|incoming| Some((incoming.occupancy.start()?, incoming)))
        .collect();
    by_start.sort_by_key(|&(start, _)| start);

    let mut registers: Vec<Occupancy> = Vec::new();
    for (start, incoming) in by_start {
        let (number, map) = first_fit(&registers, incoming).unwrap_or_else(|| {
            registers.push(Occupancy::default());
            (registers.len() - 1, IDENTITY)
        });
        // All that is still to come starts here or later, so what has ended cannot interfere.
        registers[number].forget_until(start);
        registers[number].merge(&incoming.occupancy, map);
        virtuals.write_allocations(incoming, number, map, allocations);
    }
    registers.len() as u32
}

/// The number of the first register that has room for `incoming`, and the components that it takes.
fn first_fit(registers: &[Occupancy], incoming: &VirtualRegister) -> Option<(usize, ComponentMap)> {
    let count = registers.len();
    let oldest = 0..count.min(REGISTERS_SEARCHED);
    let newest = count.saturating_sub(REGISTERS_SEARCHED).max(oldest.end)..count;
    oldest.chain(newest).find_map(|number| {
        let anywhere = [None; COMPONENTS];
        let map = fit(incoming, &registers[number], anywhere, Sharing::OverTime)?;
        Some((number, map))
    })
}
