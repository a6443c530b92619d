//! Where constructs start and end.
//!
//! A [`Span`](crate::Span) names one token of a construct, such as the operator of a sum. Only
//! debug data and printed diagnostics want the rest, so the front end finds it on demand.

/// A place in a file. Lines and columns count from 1, and a column is a byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: u32,
    pub column: u16,
}

/// The first and the last byte of a construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extent {
    pub first: Position,
    pub last: Position,
}

/// The constructs that one token stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extents {
    pub expression: Extent,
    /// Of an `if`, a loop or a switch, only the head counts.
    pub statement: Extent,
}

impl Extents {
    /// Those of a token of which only the start is known.
    pub fn at(line: u32, column: u16) -> Self {
        let first = Position { line, column };
        let extent = Extent { first, last: first };
        Self {
            expression: extent,
            statement: extent,
        }
    }
}
