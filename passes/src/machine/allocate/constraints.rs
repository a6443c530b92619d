//! DXBC's virtual registers: how they start, and when two fit together.
//!
//! A value may take any component. The one exception is that the halves of a double stay side by
//! side, in `xy` or `zw`.

use hlslc_vsir::{Function, Op, Value};

use crate::machine::COMPONENTS;
use crate::machine::registers::{
    self, ComponentMap, Constraints, IDENTITY, Liveness, Occupancy, Sharing, VirtualId,
};

#[derive(Default)]
pub(super) struct Alignment {
    /// `xy` and `zw` may only move as wholes.
    holds_doubles: bool,
}

pub(super) type VirtualRegister = registers::VirtualRegister<Alignment>;
pub(super) type VirtualRegisters = registers::VirtualRegisters<Alignment>;

/// Makes a virtual register for each instruction or parameter that has a live lane.
pub(super) fn one_per_result(function: &Function, liveness: &Liveness) -> VirtualRegisters {
    let mut virtuals = VirtualRegisters::with_room_for(function);
    let mut doubles = Vec::new();
    for (_, block) in function.blocks.iter() {
        for &id in block.params.iter().chain(&block.insts) {
            let mut own = None;
            for value in id.lanes() {
                let ranges = liveness.of(value);
                if !ranges.is_empty() {
                    let register = *own.get_or_insert_with(|| virtuals.add_empty());
                    virtuals.insert(value, register, value.lane() as u8, ranges);
                }
            }
            if let Op::Double(_) = function[id].op {
                doubles.push(id);
            }
        }
    }
    // After `prepare`, each double is lanes 0 and 1, or 2 and 3, of one result. So it is aligned.
    for id in doubles {
        let operands = function.args(id).chunks_exact(2);
        let results = id.lanes();
        for halves in operands.chain(results[..function[id].lanes()].chunks_exact(2)) {
            if let Some(register) = virtuals.containing(halves[0]) {
                virtuals[register].constraints.holds_doubles = true;
            }
        }
    }
    virtuals
}

impl Constraints for Alignment {
    fn coalesce(
        virtuals: &mut VirtualRegisters,
        a: VirtualId,
        b: VirtualId,
        aligned: &[(Value, Value)],
        sharing: Sharing,
    ) -> bool {
        // The smaller one moves, which is less work. One with doubles outweighs any without, so the
        // register that remains already says whether it holds any.
        let weight = |id: VirtualId| {
            let register = &virtuals[id];
            (register.constraints.holds_doubles, register.members.len())
        };
        let a_moves = weight(b) > weight(a);
        let (from, into) = if a_moves { (a, b) } else { (b, a) };

        let mut required = [None; COMPONENTS];
        for &(of_a, of_b) in aligned {
            let (moving, staying) = if a_moves { (of_a, of_b) } else { (of_b, of_a) };
            // Of pairs that contradict each other the first wins. The others are left to a copy.
            if let Some(moving) = virtuals.location(moving)
                && let Some(staying) = virtuals.location(staying)
                && !required.contains(&Some(staying.component))
            {
                required[usize::from(moving.component)].get_or_insert(staying.component);
            }
        }
        let occupancy = &virtuals[into].occupancy;
        let Some(map) = fit(&virtuals[from], occupancy, required, sharing) else {
            return false;
        };
        virtuals.merge(from, into, map);
        true
    }
}

/// Finds a different component of `register` for each used component of `incoming`, such that
/// nothing interferes. [`Occupancy::candidates`] explains the last two arguments.
pub(super) fn fit(
    incoming: &VirtualRegister,
    register: &Occupancy,
    required: [Option<u8>; COMPONENTS],
    sharing: Sharing,
) -> Option<ComponentMap> {
    const SWAPPED_HALVES: ComponentMap = [2, 3, 0, 1];
    let candidates = register.candidates(&incoming.occupancy, required, sharing)?;
    if incoming.constraints.holds_doubles {
        let is_allowed = |map: &ComponentMap| {
            let mut choices = candidates.iter().zip(map);
            choices.all(|(&mask, to)| mask == 0 || mask & 1 << to != 0)
        };
        return [IDENTITY, SWAPPED_HALVES].into_iter().find(is_allowed);
    }
    let mut map = [0; COMPONENTS];
    match_components(&candidates, 0, &mut map).then_some(map)
}

/// Bipartite matching by backtracking, since there are only four on each side. Gives each component
/// the first of its `candidates` that is not in the mask `taken` and leaves room for the rest.
fn match_components(candidates: &[u8], taken: u8, map: &mut [u8]) -> bool {
    let Some(from) = candidates.iter().position(|&mask| mask != 0) else {
        return true;
    };
    let available = candidates[from] & !taken;
    let rest = from + 1;
    for to in 0..COMPONENTS as u8 {
        if available & 1 << to != 0 {
            map[from] = to;
            if match_components(&candidates[rest..], taken | 1 << to, &mut map[rest..]) {
                return true;
            }
        }
    }
    false
}
