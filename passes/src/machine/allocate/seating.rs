//! DXBC's rules for banks: a lane may take any component, but the halves of a double stay side by side.

use hlslc_vsir::{Allocation, Function, Op, Value};

use crate::machine::registers::{self, BankId, Columns, Liveness, Rules, Seating};

/// Whether a bank holds doubles, so that `xy` and `zw` only move as wholes.
#[derive(Default)]
pub(super) struct Pairs(bool);

type Bank = registers::Bank<Pairs>;
pub(super) type Banks = registers::Banks<Pairs>;

/// Finds columns of `host` for those of `guest`, as [`Columns::choices`] allows.
fn seat(host: &Columns, guest: &Bank, fixed: [Option<u8>; 4], reuses: bool) -> Option<Seating> {
    let choices = host.choices(&guest.columns, fixed, reuses)?;
    if guest.rules.0 {
        let fits = |order: &Seating| {
            choices
                .iter()
                .zip(order)
                .all(|(&mask, to)| mask == 0 || mask >> to & 1 != 0)
        };
        return [[0, 1, 2, 3], [2, 3, 0, 1]].into_iter().find(fits);
    }
    let mut seating = [0; 4];
    choose(&choices, 0, &mut seating).then_some(seating)
}

/// Gives each column the first of its `choices` that is not `taken` and leaves room for the rest.
fn choose(choices: &[u8], taken: u8, seating: &mut [u8]) -> bool {
    let Some(from) = choices.iter().position(|&mask| mask != 0) else {
        return true;
    };
    (0..4)
        .filter(|to| choices[from] & !taken & 1 << to != 0)
        .any(|to| {
            seating[from] = to;
            choose(
                &choices[from + 1..],
                taken | 1 << to,
                &mut seating[from + 1..],
            )
        })
}

impl Rules for Pairs {
    fn join(
        banks: &mut Banks,
        a: BankId,
        b: BankId,
        same: &[(Value, Value)],
        reuses: bool,
    ) -> bool {
        let weight = |bank: BankId| (banks[bank].rules.0, banks[bank].members.len());
        let is_turned = weight(b) > weight(a);
        let (host, guest) = if is_turned { (b, a) } else { (a, b) };
        let mut fixed = [None; 4];
        for &(of_a, of_b) in same {
            let (of_host, of_guest) = if is_turned {
                (of_b, of_a)
            } else {
                (of_a, of_b)
            };
            let (Some((_, to)), Some((_, from))) =
                (banks.seat_of(of_host), banks.seat_of(of_guest))
            else {
                continue;
            };
            if !fixed.contains(&Some(to)) {
                fixed[usize::from(from)].get_or_insert(to);
            }
        }
        let seating = seat(&banks[host].columns, &banks[guest], fixed, reuses);
        seating
            .map(|seating| banks.transfer(guest, host, seating))
            .is_some()
    }
}

/// One bank for each instruction that needs a register.
pub(super) fn first_banks(function: &Function) -> Banks {
    let (liveness, mut banks, mut doubles) = (
        Liveness::new(function),
        Banks::with_room_for(function),
        Vec::new(),
    );
    for (_, block) in function.blocks.iter() {
        for &id in block.params.iter().chain(&block.insts) {
            let mut bank = None;
            for value in id
                .lanes()
                .into_iter()
                .filter(|&value| !liveness.of(value).is_empty())
            {
                let bank = *bank.get_or_insert_with(|| banks.add_empty());
                banks.put(value, bank, value.lane() as u8, liveness.of(value));
            }
            if let Op::Double(_) = function[id].op {
                doubles.push(id);
            }
        }
    }
    for id in doubles {
        let results = &id.lanes()[..function[id].lanes()];
        for pair in function
            .args(id)
            .chunks_exact(2)
            .chain(results.chunks_exact(2))
        {
            if let Some(bank) = banks.bank(pair[0]) {
                banks[bank].rules = Pairs(true);
            }
        }
    }
    banks
}

/// Puts each bank into the first register that has room, writes the homes, and returns the number of registers.
pub(super) fn assign(banks: &Banks, homes: &mut [Allocation]) -> u32 {
    /// Only so many of the oldest registers and of the newest are tried, which keeps the search linear.
    const MOST_TRIED: usize = 128;
    let mut order: Vec<(u32, &Bank)> = banks
        .iter()
        .filter_map(|bank| Some((bank.columns.start()?, bank)))
        .collect();
    order.sort_by_key(|entry| entry.0);
    let mut registers: Vec<Columns> = Vec::new();
    for (now, bank) in order {
        let oldest = registers.len().min(MOST_TRIED);
        let mut tried = (0..oldest)
            .chain(registers.len().saturating_sub(MOST_TRIED).max(oldest)..registers.len());
        let found = tried.find_map(|register| {
            Some((register, seat(&registers[register], bank, [None; 4], true)?))
        });
        let (register, seating) = found.unwrap_or_else(|| {
            registers.push(Columns::default());
            (registers.len() - 1, [0, 1, 2, 3])
        });
        registers[register].forget_until(now);
        registers[register].absorb(&bank.columns, seating);
        banks.settle(bank, register, seating, homes);
    }
    registers.len() as u32
}
