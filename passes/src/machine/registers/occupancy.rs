//! When each of the four components of a register is in use. All tests of interference are here.

use smallvec::SmallVec;

use super::LiveRange;
use crate::machine::COMPONENTS;

/// For each component of one register, the component of another that it moves to.
pub(crate) type ComponentMap = [u8; COMPONENTS];

/// The map that moves nothing.
pub(crate) const IDENTITY: ComponentMap = [0, 1, 2, 3];

/// Whether values that come together in one register may use the same component.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// No: what moves in takes only components that are never used.
    Never,
    /// Yes, if they do not interfere.
    OverTime,
}

/// By component: the live ranges of the values in it, which are sorted and disjoint.
#[derive(Default)]
pub(crate) struct Occupancy([SmallVec<[LiveRange; 2]>; COMPONENTS]);

/// Whether two sorted lists of disjoint ranges have a tick in common.
#[inline]
pub(crate) fn interfere(a: &[LiveRange], b: &[LiveRange]) -> bool {
    let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    if let ([a], [b]) = (few, many) {
        return a.start < b.end && b.start < a.end;
    }
    few.iter().any(|range| {
        // If any of `many` overlaps the range, so does the first that ends after its start.
        let first = many.partition_point(|other| other.end <= range.start);
        many.get(first).is_some_and(|other| other.start < range.end)
    })
}

impl Occupancy {
    #[inline]
    pub fn ranges(&self, component: u8) -> &[LiveRange] {
        &self.0[usize::from(component)]
    }

    #[inline]
    pub fn is_free(&self, component: u8, range: LiveRange) -> bool {
        !interfere(self.ranges(component), &[range])
    }

    /// The first tick at which any component is in use.
    pub fn start(&self) -> Option<u32> {
        let firsts = self.0.iter().filter_map(|ranges| ranges.first());
        firsts.map(|range| range.start).min()
    }

    /// The tick from which all components are free.
    pub fn end(&self) -> Option<u32> {
        self.0.iter().flatten().map(|range| range.end).max()
    }

    /// Marks `component` as in use during `ranges`. The caller has checked that it is free then.
    #[inline]
    pub fn occupy(&mut self, component: u8, ranges: &[LiveRange]) {
        let own = &mut self.0[usize::from(component)];
        for &range in ranges {
            if own.last().is_none_or(|last| last.start < range.start) {
                own.push(range);
            } else {
                let position = own.partition_point(|other| other.start < range.start);
                own.insert(position, range);
            }
        }
    }

    /// Adds all that `incoming` holds, in the components that `map` gives.
    pub fn merge(&mut self, incoming: &Self, map: ComponentMap) {
        for (ranges, component) in incoming.0.iter().zip(map) {
            self.occupy(component, ranges);
        }
    }

    /// Drops the ranges that are over by `now`, which keeps later searches short.
    pub fn forget_until(&mut self, now: u32) {
        for ranges in &mut self.0 {
            match ranges.iter().position(|range| range.end > now) {
                None => ranges.clear(),
                Some(0) => {}
                Some(expired) => drop(ranges.drain(..expired)),
            }
        }
    }

    /// For each component of `incoming`, the mask of the components here that could take it. The
    /// mask of an unused component is 0. Gives `None` if a used one has nowhere to go.
    ///
    /// A component that has an entry in `required` may only go there.
    pub fn candidates(
        &self,
        incoming: &Self,
        required: [Option<u8>; COMPONENTS],
        sharing: Sharing,
    ) -> Option<[u8; COMPONENTS]> {
        let own = self.0.each_ref().map(SmallVec::as_slice);
        let mut masks = [0; COMPONENTS];
        for from in 0..COMPONENTS {
            let ranges = incoming.0[from].as_slice();
            if ranges.is_empty() {
                continue;
            }
            for (to, taken) in (0..).zip(own) {
                if required[from].is_some_and(|only| only != to) {
                    continue;
                }
                if taken.is_empty() || (sharing == Sharing::OverTime && !interfere(ranges, taken)) {
                    masks[from] |= 1 << to;
                }
            }
            if masks[from] == 0 {
                return None;
            }
        }
        Some(masks)
    }
}
