//! DXC's *prefix-stable* packing of one signature. Stages are linked by these places.
//!
//! Each element is a rectangle of rows and columns, and goes into the first place that holds it:
//! the lowest row, and there the lowest column. It never moves later, so a stage that declares only
//! the first few elements of another finds them in the same places. Elements share a row only if:
//!
//! - they are interpolated alike and are equally wide;
//! - from left to right come the source's own values, then system values, then those that the
//!   rasteriser generates;
//! - a system value is not beside an element of several rows, since indexing could reach it. A
//!   tessellation factor may be, if its own rows cover the other's.

use std::cmp::Reverse;

use hlslc_common::signature::Interpolation;

pub(super) const ROWS: usize = 32;
const COLUMNS: usize = 4;
/// The rows that clip and cull distances may take.
const DISTANCE_ROWS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Plain,
    System,
    Factor,
    Distance,
    Generated,
}

impl Class {
    /// No element may stand to the left of one with a lower rank.
    fn rank(self) -> u8 {
        match self {
            Self::Plain => 0,
            Self::System | Self::Factor | Self::Distance => 1,
            Self::Generated => 2,
        }
    }

    fn forbids_indexing(self) -> bool {
        matches!(self, Self::System | Self::Generated)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Rectangle {
    pub rows: usize,
    pub columns: usize,
    pub class: Class,
    pub interpolation: Interpolation,
    /// Whether its numbers have 16 bits.
    pub is_narrow: bool,
}

/// A row and a column.
pub(super) type Position = (usize, usize);

bitflags::bitflags! {
    /// The neighbouring rows that an element in a row reaches too.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Reach: u8 {
        const UP = 1;
        const DOWN = 2;
    }
}

#[derive(Clone, Copy, Default)]
struct Row {
    classes: [Option<Class>; COLUMNS],
    /// That of its elements, if it has any.
    format: Option<(Interpolation, bool)>,
    reach: Reach,
    /// It holds a system value, so no element may reach further.
    is_reach_fixed: bool,
}

impl Rectangle {
    fn reach(&self, row: usize) -> Reach {
        let mut reach = Reach::empty();
        reach.set(Reach::UP, row > 0);
        reach.set(Reach::DOWN, row + 1 < self.rows);
        reach
    }

    fn fits(&self, rows: &[Row], (first, column): Position) -> bool {
        let Some(rows) = rows.get(first..first + self.rows) else {
            return false;
        };
        rows.iter().enumerate().all(|(own_row, row)| {
            let reach = self.reach(own_row);
            let reaches_agree = (row.reach.is_empty() || !self.class.forbids_indexing())
                && (!row.is_reach_fixed || row.reach.contains(reach))
                && (self.class != Class::Factor || reach.contains(row.reach));
            let is_in_order = row
                .classes
                .iter()
                .enumerate()
                .all(|(at, other)| match other {
                    None => true,
                    Some(other) if at < column => other.rank() <= self.class.rank(),
                    Some(other) => at >= column + self.columns && other.rank() >= self.class.rank(),
                });
            reaches_agree
                && is_in_order
                && row
                    .format
                    .is_none_or(|it| it == (self.interpolation, self.is_narrow))
        })
    }

    fn put(&self, rows: &mut [Row], (first, column): Position) {
        for (own_row, row) in rows[first..first + self.rows].iter_mut().enumerate() {
            row.classes[column..column + self.columns].fill(Some(self.class));
            row.format = Some((self.interpolation, self.is_narrow));
            row.reach |= self.reach(own_row);
            row.is_reach_fixed |= self.class.forbids_indexing() || self.class == Class::Factor;
        }
    }

    /// Takes the first place that holds it, from `least_column` on in each row.
    fn first_fit(&self, rows: &mut [Row], least_column: usize) -> Option<Position> {
        let columns = least_column..=COLUMNS - self.columns;
        let mut places =
            (0..rows.len()).flat_map(|row| columns.clone().map(move |column| (row, column)));
        let found = places.find(|&place| self.fits(rows, place))?;
        self.put(rows, found);
        Some(found)
    }
}

#[derive(Default)]
pub(super) struct Packer {
    rows: [Row; ROWS],
    /// Distances are packed among themselves. Each of these rows then takes a whole one of `rows`.
    distances: [Row; DISTANCE_ROWS],
    distance_rows: Vec<usize>,
}

impl Packer {
    /// `None` if there is no room.
    pub fn place(&mut self, element: Rectangle) -> Option<Position> {
        match element.class {
            Class::Distance => self.place_distance(element),
            // An array of factors keeps to the last column, which leaves the others free.
            Class::Factor if element.rows > 1 => {
                element.first_fit(&mut self.rows, COLUMNS - element.columns)
            }
            _ => element.first_fit(&mut self.rows, 0),
        }
    }

    /// DXC's *optimised* packing, which sees all elements at once. Whole rows go first, and then the
    /// classes from left to right. Within each the tallest and widest go first.
    pub fn place_all(mut self, elements: &[Rectangle]) -> Vec<Option<Position>> {
        let turn = |it: &Rectangle| match it.class {
            Class::Plain | Class::System if it.columns == COLUMNS => 0,
            Class::Factor if it.rows > 1 => 1,
            Class::Plain => 2,
            Class::System | Class::Factor => 3,
            Class::Distance => 4,
            Class::Generated => 5,
        };
        let mut order: Vec<_> = elements.iter().enumerate().collect();
        order.sort_by_key(|(_, it)| {
            (
                turn(it),
                it.interpolation as u8,
                Reverse((it.rows, it.columns)),
            )
        });
        let mut positions = vec![None; elements.len()];
        for group in order.chunk_by(|(_, a), (_, b)| turn(a) == turn(b)) {
            if group[0].1.class == Class::Distance {
                self.place_distances(group, &mut positions);
                continue;
            }
            group
                .iter()
                .for_each(|&(index, &element)| positions[index] = self.place(element));
        }
        positions
    }

    /// Here distances may share rows with other elements, but still take two rows at most.
    fn place_distances(
        &mut self,
        group: &[(usize, &Rectangle)],
        positions: &mut [Option<Position>],
    ) {
        // An array makes the two rows neighbours. The first pair that holds all is taken.
        if group.iter().any(|(_, it)| it.rows > 1) {
            for top in 0..=ROWS - DISTANCE_ROWS {
                let mut rows = self.rows;
                let pair = &mut rows[top..top + DISTANCE_ROWS];
                let places = group
                    .iter()
                    .map(|&(index, it)| Some((index, it.first_fit(pair, 0)?)));
                if let Some(places) = places.collect::<Option<Vec<_>>>() {
                    places.into_iter().for_each(|(index, (row, column))| {
                        positions[index] = Some((top + row, column))
                    });
                    self.rows = rows;
                    return;
                }
            }
            return;
        }
        // Otherwise they are packed among themselves, and each of their rows is placed as a whole.
        let own: Vec<_> = group
            .iter()
            .filter_map(|&(index, it)| Some((index, it, it.first_fit(&mut self.distances, 0)?)))
            .collect();
        for own_row in 0..DISTANCE_ROWS {
            let members = own.iter().filter(|(_, _, (row, _))| *row == own_row);
            let ends = members.clone().map(|&(_, it, (_, column))| Rectangle {
                columns: column + it.columns,
                ..*it
            });
            let start = ends
                .max_by_key(|it| it.columns)
                .and_then(|it| it.first_fit(&mut self.rows, 0));
            for &(index, _, (_, column)) in members {
                positions[index] = start.map(|(row, left)| (row, left + column));
            }
        }
    }

    fn place_distance(&mut self, element: Rectangle) -> Option<Position> {
        let (own_row, column) = element.first_fit(&mut self.distances, 0)?;
        let missing = (own_row + element.rows).saturating_sub(self.distance_rows.len());
        let whole = Rectangle {
            rows: missing,
            columns: COLUMNS,
            ..element
        };
        match self.distance_rows[..] {
            _ if missing == 0 => {}
            // An array needs its second row directly after the first.
            [first] if element.rows > 1 => {
                whole
                    .fits(&self.rows, (first + 1, 0))
                    .then(|| whole.put(&mut self.rows, (first + 1, 0)))?;
                self.distance_rows.push(first + 1);
            }
            _ => {
                let (first, _) = whole.first_fit(&mut self.rows, 0)?;
                self.distance_rows.extend(first..first + missing);
            }
        }
        let first = self.distance_rows[own_row];
        (self.distance_rows[own_row + element.rows - 1] == first + element.rows - 1)
            .then_some((first, column))
    }
}
