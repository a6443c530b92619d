//! When each of the four components of a register is taken.

use smallvec::SmallVec;

use super::Range;

/// For each column that moves, the one that it takes.
pub(crate) type Seating = [u8; 4];

/// The ranges of a column are sorted and apart.
#[derive(Default)]
pub(crate) struct Columns([SmallVec<[Range; 2]>; 4]);

/// Whether two sorted lists of ranges have a tick in common.
#[inline]
pub(crate) fn overlap(a: &[Range], b: &[Range]) -> bool {
    let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    if let ([a], [b]) = (few, many) {
        return a.start < b.end && b.start < a.end;
    }
    few.iter().any(|range| {
        many.get(many.partition_point(|other| other.end <= range.start))
            .is_some_and(|other| other.start < range.end)
    })
}

impl Columns {
    #[inline]
    pub fn get(&self, column: u8) -> &[Range] {
        &self.0[usize::from(column)]
    }

    #[inline]
    pub fn is_free(&self, column: u8, range: Range) -> bool {
        !overlap(self.get(column), &[range])
    }

    /// The first tick at which any column is taken.
    pub fn start(&self) -> Option<u32> {
        self.0
            .iter()
            .filter_map(|column| column.first())
            .map(|range| range.start)
            .min()
    }

    /// The tick from which all columns are free.
    pub fn end(&self) -> Option<u32> {
        self.0.iter().flatten().map(|range| range.end).max()
    }

    #[inline]
    pub fn take(&mut self, column: u8, ranges: &[Range]) {
        let column = &mut self.0[usize::from(column)];
        for &range in ranges {
            if column.last().is_none_or(|last| last.start < range.start) {
                column.push(range);
            } else {
                column.insert(
                    column.partition_point(|other| other.start < range.start),
                    range,
                );
            }
        }
    }

    pub fn absorb(&mut self, guest: &Self, seating: Seating) {
        for (column, to) in guest.0.iter().zip(seating) {
            self.take(to, column);
        }
    }

    /// Drops the ranges that are over by `now`, which keeps later searches short.
    pub fn forget_until(&mut self, now: u32) {
        for column in &mut self.0 {
            match column.iter().position(|range| range.end > now) {
                None => column.clear(),
                Some(0) => {}
                Some(over) => drop(column.drain(..over)),
            }
        }
    }

    /// For each column of `guest`, the mask of those here that could hold it; 0 if it is empty, and `None` if some
    /// column has no place. `fixed` holds the choices that are made, and unless `reuses`, only columns that were never
    /// taken count as free.
    pub fn choices(&self, guest: &Self, fixed: [Option<u8>; 4], reuses: bool) -> Option<[u8; 4]> {
        let (hosts, mut choices) = (self.0.each_ref().map(SmallVec::as_slice), [0; 4]);
        for ((column, fixed), choice) in guest
            .0
            .iter()
            .map(SmallVec::as_slice)
            .zip(fixed)
            .zip(&mut choices)
        {
            if column.is_empty() {
                continue;
            }
            for (to, host) in (0..).zip(hosts) {
                if fixed.is_none_or(|only| only == to)
                    && (host.is_empty() || (reuses && !overlap(column, host)))
                {
                    *choice |= 1 << to;
                }
            }
            if *choice == 0 {
                return None;
            }
        }
        Some(choices)
    }
}
