//! Banks: sets of lanes that share a register, each in the column that it has for now.

use hlslc_vsir::{Allocation, Function, JumpKind, Terminator, Value};
use smallvec::SmallVec;

use super::{Columns, Range, Seating};

pub(crate) type BankId = u32;

/// What one machine has to remember of a bank, and how that limits joining.
pub(crate) trait Rules: Default {
    /// Joins two different banks if they fit. [`Banks::join`] explains the rest.
    fn join(
        banks: &mut Banks<Self>,
        a: BankId,
        b: BankId,
        same: &[(Value, Value)],
        reuses: bool,
    ) -> bool;
}

#[derive(Default)]
pub(crate) struct Bank<R> {
    pub columns: Columns,
    pub members: SmallVec<[Value; 4]>,
    pub rules: R,
}

pub(crate) struct Banks<R> {
    banks: Vec<Bank<R>>,
    /// By value: the bank and column.
    seats: Vec<Option<(BankId, u8)>>,
}

impl<R> std::ops::Index<BankId> for Banks<R> {
    type Output = Bank<R>;

    fn index(&self, id: BankId) -> &Bank<R> {
        &self.banks[id as usize]
    }
}

impl<R> std::ops::IndexMut<BankId> for Banks<R> {
    fn index_mut(&mut self, id: BankId) -> &mut Bank<R> {
        &mut self.banks[id as usize]
    }
}

impl<R: Rules> Banks<R> {
    /// No banks yet, but room for those of `function` and of a few copies.
    pub fn with_room_for(function: &Function) -> Self {
        let made: usize = function
            .blocks
            .iter()
            .map(|(_, block)| block.params.len() + block.insts.len())
            .sum();
        Self {
            banks: Vec::with_capacity(made + 8),
            seats: vec![None; function.value_count() + 64],
        }
    }

    /// Every bank. One that has joined another is empty.
    pub fn iter(&self) -> impl Iterator<Item = &Bank<R>> {
        self.banks.iter()
    }

    pub fn add_empty(&mut self) -> BankId {
        self.banks.push(Bank::default());
        self.banks.len() as BankId - 1
    }

    /// Makes `value` a member of `bank`.
    pub fn put(&mut self, value: Value, bank: BankId, column: u8, ranges: &[Range]) {
        if value.index() >= self.seats.len() {
            self.seats.resize(value.index() + 16, None);
        }
        self.seats[value.index()] = Some((bank, column));
        self[bank].members.push(value);
        self[bank].columns.take(column, ranges);
    }

    #[inline]
    pub fn seat_of(&self, value: Value) -> Option<(BankId, u8)> {
        *self.seats.get(value.index())?
    }

    #[inline]
    pub fn bank(&self, value: Value) -> Option<BankId> {
        self.seat_of(value).map(|seat| seat.0)
    }

    /// Keeps the column of `value` taken for `range` as well.
    pub fn extend(&mut self, value: Value, range: Range) {
        if let Some((bank, column)) = self.seat_of(value) {
            self[bank].columns.take(column, &[range]);
        }
    }

    /// Moves all of `guest` into `host`, which may be the same bank, and returns the guest's rules.
    pub fn transfer(&mut self, guest: BankId, host: BankId, seating: Seating) -> R {
        let guest = std::mem::take(&mut self[guest]);
        for member in &guest.members {
            let seat = &mut self.seats[member.index()];
            *seat = seat.map(|(_, from)| (host, seating[usize::from(from)]));
        }
        self[host].columns.absorb(&guest.columns, seating);
        self[host].members.extend_from_slice(&guest.members);
        guest.rules
    }

    /// Whether `a` and `b` are in one bank, after joining theirs if those fit. Each pair in `same`, of `a`'s bank and of
    /// `b`'s, should get one column. Unless `reuses`, lanes never share a column, even at different times.
    #[inline]
    pub fn join(&mut self, a: Value, b: Value, same: &[(Value, Value)], reuses: bool) -> bool {
        let (Some(a), Some(b)) = (self.bank(a), self.bank(b)) else {
            return false;
        };
        a == b || R::join(self, a, b, same, reuses)
    }

    /// Brings as many of an operand's lanes together as fit.
    pub fn join_lanes(&mut self, values: [Value; 4], reuses: bool) {
        for later in 1..4 {
            if self.bank(values[later]).is_some() {
                (0..later).any(|earlier| self.join(values[earlier], values[later], &[], reuses));
            }
        }
    }

    /// Tries to have each jump's arguments computed in their parameters' places, those that run most often first.
    pub fn join_params(&mut self, function: &Function) {
        /// How far along a jump's arguments the lanes of one bank are looked for.
        const NEAR: usize = 32;
        let ends = function
            .blocks
            .iter()
            .map(|(_, block)| &block.terminator)
            .filter(|end| !end.args().is_empty());
        let mut senders: Vec<_> = ends
            .filter_map(|end| Some((end, end.receiver()?)))
            .collect();
        senders.sort_by_key(|(end, _)| {
            (
                matches!(end, Terminator::Loop { .. }),
                !matches!(
                    end,
                    Terminator::Jump {
                        kind: JumpKind::Continue,
                        ..
                    }
                ),
            )
        });
        for (end, target) in senders {
            let (params, args) = (&function[target].params, end.args());
            let pair = |position: usize| (params[position].lane(0), args[position]);
            for position in 0..args.len() {
                let banks_of = |(param, arg)| (self.bank(param), self.bank(arg));
                let own @ (Some(a), Some(b)) = banks_of(pair(position)) else {
                    continue;
                };
                if a != b {
                    let near = (position..args.len()).take(NEAR).map(pair);
                    let same: SmallVec<[_; 4]> =
                        near.filter(|&other| banks_of(other) == own).collect();
                    R::join(self, a, b, &same, true);
                }
            }
        }
    }

    /// Writes the homes of the members of `bank`, which is seated so in `register`.
    pub fn settle(
        &self,
        bank: &Bank<R>,
        register: usize,
        seating: Seating,
        homes: &mut [Allocation],
    ) {
        for &member in &bank.members {
            let component = self
                .seat_of(member)
                .map_or(0, |(_, column)| seating[usize::from(column)]);
            homes[member.index()] = Allocation::Temp {
                register: register as u32,
                component,
            };
        }
    }
}
