//! The numbers and bit fields that the reader and the writer of the format share.

use strum::FromRepr;

use super::Layout;

/// Stands for a register or an element that is not given.
pub(super) const ABSENT: u32 = u32::MAX;

/// The flag of a buffer that is a `tbuffer`.
pub(super) const TEXTURE_BUFFER: u32 = 1;
/// The flag of a buffer that is declared `single`.
pub(super) const SINGLE_BUFFER: u32 = 2;
/// The flag of a constant whose offset the source gives.
pub(super) const USER_PACKED: u32 = 4;

/// Which [`Kind`](super::Kind) a type's record holds.
#[derive(Clone, Copy, FromRepr)]
#[repr(u32)]
pub(super) enum TypeCode {
    Numeric = 1,
    Object,
    Struct,
    Interface,
}

/// Which [`Source`](super::Source) a state's record points to.
#[derive(Clone, Copy, FromRepr)]
#[repr(u32)]
pub(super) enum SourceCode {
    Constant = 1,
    Variable,
    Element,
    ElementByVariable,
    ElementByExpression,
    Expression,
    StreamingShader,
    FullShader,
}

/// The fields of the word that describes a numeric type.
pub(super) struct NumericWord {
    pub layout: Layout,
    /// The discriminant of a [`Scalar`](super::Scalar), unless the file is damaged.
    pub scalar: u32,
    pub rows: u8,
    pub columns: u8,
}

impl NumericWord {
    const SCALAR_SHIFT: u32 = 3;
    const ROWS_SHIFT: u32 = 8;
    const COLUMNS_SHIFT: u32 = 11;
    const COLUMN_MAJOR: u32 = 1 << 14;

    pub fn encode(&self) -> u32 {
        let layout = match self.layout {
            Layout::Scalar => 1,
            Layout::Vector => 2,
            Layout::RowMajor => 3,
            Layout::ColumnMajor => 3 | Self::COLUMN_MAJOR,
        };
        layout
            | self.scalar << Self::SCALAR_SHIFT
            | u32::from(self.rows) << Self::ROWS_SHIFT
            | u32::from(self.columns) << Self::COLUMNS_SHIFT
    }

    pub fn decode(word: u32) -> Self {
        let layout = match word & 7 {
            1 => Layout::Scalar,
            2 => Layout::Vector,
            _ if word & Self::COLUMN_MAJOR == 0 => Layout::RowMajor,
            _ => Layout::ColumnMajor,
        };
        Self {
            layout,
            scalar: word >> Self::SCALAR_SHIFT & 31,
            rows: (word >> Self::ROWS_SHIFT & 7) as u8,
            columns: (word >> Self::COLUMNS_SHIFT & 7) as u8,
        }
    }
}
