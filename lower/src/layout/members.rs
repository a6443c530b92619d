//! Lays out the variables of a buffer of constants, some of which the source may have placed.

use hlslc_common::Profile;
use hlslc_common::arithmetic::Width;
use hlslc_hir::{Module, Storage, Type, VariableId};

use super::{Cursor, LastRow, Packing, ROW, WORD, fit_in_row, size};
use crate::rules::Rules;

/// The offset that the source gives a member: by `packoffset`, or in `$Globals` by a `c` register.
pub(crate) fn requested_offset(module: &Module, member: VariableId, rules: Rules) -> Option<u32> {
    let variable = &module[member];
    let is_in_globals = variable.buffer.is_none() && variable.storage == Storage::Uniform;
    if is_in_globals {
        let register = rules.find_register(&variable.registers, b'c')?;
        return Some(register.index.saturating_mul(ROW));
    }
    let offset = variable.pack_offset?.min(u32::MAX / WORD) * WORD;
    match variable.ty.numeric() {
        // A number of 64 bits moves on to the first place that suits it.
        Some(numeric) if numeric.scalar.width() == Width::W64 => {
            let alignment = Width::W64.bytes();
            let size = size(module, variable.ty, Packing::Constants);
            Some(fit_in_row(offset, alignment, size))
        }
        _ => Some(offset),
    }
}

/// The rules for the inside of a member.
pub(crate) fn packing_of(module: &Module, member: VariableId, rules: Rules) -> Packing {
    if !rules.has_constant_buffers() {
        return Packing::Legacy;
    }
    if rules.is_for_dxil || requested_offset(module, member, rules).is_some() {
        return Packing::Placed;
    }
    // The two packings differ only inside a struct, so only a struct is worth the search.
    let variable = &module[member];
    let is_struct_in_globals = variable.buffer.is_none()
        && variable.storage == Storage::Uniform
        && matches!(module.ty(module.innermost(variable.ty).0), Type::Struct(_));
    if !is_struct_in_globals {
        return Packing::Constants;
    }
    let globals = module.globals.iter().copied();
    buffer_packing(
        module,
        globals.filter(|&id| module[id].buffer.is_none()),
        rules,
    )
}

/// In shader model 5.1, one placed member makes all of its buffer count as placed.
fn buffer_packing(
    module: &Module,
    mut members: impl Iterator<Item = VariableId>,
    rules: Rules,
) -> Packing {
    if rules.has_ranges() && members.any(|id| requested_offset(module, id, rules).is_some()) {
        Packing::Placed
    } else {
        Packing::Constants
    }
}

/// The positions in `members`, in the order in which they are laid out and listed. First come
/// those that the source gives an offset or, outside a `cbuffer`, a register.
pub(crate) fn order(module: &Module, members: &[VariableId], rules: Rules) -> Vec<usize> {
    let comes_first = |member: VariableId| {
        let variable = &module[member];
        let letters: &[u8] = match variable.storage {
            Storage::Uniform => b"cstu",
            // A parameter's `c` register means nothing.
            _ => b"stu",
        };
        let mut registers = rules.applicable_registers(&variable.registers);
        requested_offset(module, member, rules).is_some()
            || (variable.buffer.is_none() && registers.any(|it| letters.contains(&it.class)))
    };
    let mut positions: Vec<usize> = (0..members.len()).collect();
    positions.sort_by_key(|&position| !comes_first(members[position]));
    positions
}

/// The offset of each member of a buffer of constants.
///
/// Those that the source does not place follow the highest that it does. In shader model 5.1 they
/// follow the last declared one, whatever lies beyond it.
pub fn place(module: &Module, members: &[VariableId], profile: Profile) -> Vec<u32> {
    let rules = Rules::of(profile);
    let mut cursor = Cursor::new(buffer_packing(module, members.iter().copied(), rules));
    let mut offsets = vec![0; members.len()];
    let follows_last = rules.has_ranges() && !rules.is_at_least((6, 0));
    for position in order(module, members, rules) {
        let member = members[position];
        let ty = module[member].ty;
        let requested = requested_offset(module, member, rules);
        let extent = requested.map(|offset| (offset, size(module, ty, Packing::Placed)));
        offsets[position] = match extent {
            Some((offset, size @ 1..)) => {
                let end = offset.saturating_add(size);
                if follows_last || end > cursor.end {
                    cursor.end = end;
                }
                cursor.last_row = LastRow::after(module, ty).unwrap_or(cursor.last_row);
                offset
            }
            _ => cursor.place(module, ty),
        };
    }
    offsets
}

/// [`place`] for DXIL, where DXC has rules of its own.
///
/// Members that the source does not place follow the highest that it does. One without numbers
/// changes nothing. A new row starts between a number of any minimum precision and what is none,
/// which goes for every struct.
pub(crate) fn place_in_dxil(module: &Module, members: &[VariableId], rules: Rules) -> Vec<u32> {
    let mut cursor = Cursor::new(Packing::Placed);
    let mut offsets = vec![0; members.len()];
    let mut follows_minimum_precision = false;
    for position in order(module, members, rules) {
        let ty = module[members[position]].ty;
        let size = size(module, ty, Packing::Placed);
        offsets[position] = match requested_offset(module, members[position], rules) {
            Some(offset) => {
                cursor.end = cursor.end.max(offset.saturating_add(size));
                offset
            }
            None if size == 0 => cursor.end,
            None => {
                let numeric = module.innermost(ty).0.numeric();
                let is_minimum = numeric.is_some_and(|it| it.scalar.is_minimum_precision());
                if is_minimum != follows_minimum_precision {
                    cursor.last_row = LastRow::Closed;
                }
                follows_minimum_precision = is_minimum;
                cursor.place(module, ty)
            }
        };
    }
    offsets
}
