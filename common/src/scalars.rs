//! Finds the scalar, and the arrays, at a position among constants.
//!
//! Each array element, and each vector of a matrix, starts a row of sixteen bytes.

use crate::reflection::{BaseType, Constant, Resource, TypeClass, TypeInfo};

/// The bytes of a row.
const ROW: u32 = 16;

/// One scalar of a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub base: BaseType,
    /// How many scalars of the constant lie before it.
    pub position: u32,
    /// The same, but counting every matrix row by row, whatever its majority.
    pub number: u32,
}

/// One dimension of an array, or the rows of a row-major matrix, as seen from one of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    /// In rows.
    pub stride: u32,
    /// How many elements follow this one.
    pub later_elements: u32,
}

impl Scalar {
    /// The same scalar, with `count` more before it.
    fn after(self, count: u32) -> Self {
        Self {
            base: self.base,
            position: self.position.saturating_add(count),
            number: self.number.saturating_add(count),
        }
    }

    /// Whether it is an integer of any kind.
    pub fn is_integer(self) -> bool {
        matches!(
            self.base,
            BaseType::INT | BaseType::MIN12_INT | BaseType::MIN16_INT
        ) || self.is_unsigned()
    }

    /// Whether it is an unsigned integer.
    pub fn is_unsigned(self) -> bool {
        matches!(self.base, BaseType::UINT | BaseType::MIN16_UINT)
    }
}

impl Resource {
    /// The constant that holds the byte at `offset`.
    pub fn constant_at(&self, offset: u32) -> Option<&Constant> {
        let holds = |it: &&Constant| offset >= it.offset && offset - it.offset < it.size;
        self.constants.iter().find(holds)
    }

    /// The scalar in a lane of a row; `None` for padding.
    pub fn scalar_at(&self, row: u32, lane: usize) -> Option<Scalar> {
        let offset = row.checked_mul(ROW)? + 4 * lane as u32;
        let constant = self.constant_at(offset)?;
        constant.ty.scalar_at(offset - constant.offset)
    }

    /// The arrays that hold a row of a Direct3D 9 uniform, outermost first. A member's dimensions
    /// count as one.
    pub fn arrays_around(&self, row: u32) -> Vec<Array> {
        let mut arrays = Vec::new();
        if let Some(constant) = self.constants.first() {
            constant.ty.push_arrays(&self.dimensions, row, &mut arrays);
        }
        arrays
    }
}

impl TypeInfo {
    /// How many vectors hold one numeric value, and how long each is.
    fn vectors(&self) -> (u32, u32) {
        let (rows, columns) = (self.rows.into(), self.columns.into());
        if self.class == TypeClass::ColumnMajor {
            (columns, rows)
        } else {
            (rows, columns)
        }
    }

    /// The bytes from one array element to the next.
    fn stride(&self) -> u32 {
        let Some(last) = self.members.last() else {
            return self.vectors().0 * ROW;
        };
        let extent = last.ty.stride().saturating_mul(last.ty.elements.max(1));
        (last.offset / ROW * ROW).saturating_add(extent)
    }

    /// The scalars of one array element. The type of a struct counts them as its columns.
    fn scalars(&self) -> u32 {
        u32::from(self.rows) * u32::from(self.columns)
    }

    /// The scalars of all array elements.
    fn all_scalars(&self) -> u32 {
        self.scalars().saturating_mul(self.elements.max(1))
    }

    /// Appends the arrays around `row`, counted from the start of a value of this type.
    /// `dimensions` divides the type's elements, unless it is empty.
    fn push_arrays(&self, dimensions: &[u32], mut row: u32, arrays: &mut Vec<Array>) {
        // Goes into the element that holds the row.
        let mut enter = |length: u32, stride: u32| {
            let stride = stride.max(1);
            if length > 1 {
                arrays.push(Array {
                    stride,
                    later_elements: (length - 1).saturating_sub(row / stride),
                });
            }
            row %= stride;
        };
        let dimensions = match dimensions {
            [] => std::slice::from_ref(&self.elements),
            _ => dimensions,
        };
        let mut rows = (self.stride() / ROW).saturating_mul(self.elements.max(1));
        for &length in dimensions {
            rows /= length.max(1);
            enter(length, rows);
        }
        if self.class == TypeClass::RowMajor {
            enter(self.rows.into(), 1);
        }
        if let Some(member) = self.members.iter().rfind(|it| it.offset / ROW <= row) {
            member
                .ty
                .push_arrays(&[], row - member.offset / ROW, arrays);
        }
    }

    /// The scalar `offset` bytes into a value of this type.
    fn scalar_at(&self, offset: u32) -> Option<Scalar> {
        let element = offset.checked_div(self.stride())?;
        if element >= self.elements.max(1) {
            return None;
        }
        let scalar = if self.members.is_empty() {
            self.component_at(offset % self.stride())?
        } else {
            self.member_scalar_at(offset % self.stride())?
        };
        Some(scalar.after(element.saturating_mul(self.scalars())))
    }

    /// The scalar `offset` bytes into one scalar, vector or matrix.
    fn component_at(&self, offset: u32) -> Option<Scalar> {
        let (_, length) = self.vectors();
        let vector = offset / ROW;
        let component = offset % ROW / 4;
        let position = vector * length + component;
        let number = match self.class {
            TypeClass::ColumnMajor => component * u32::from(self.columns) + vector,
            _ => position,
        };
        (component < length).then_some(Scalar {
            base: self.base,
            position,
            number,
        })
    }

    /// The scalar `offset` bytes into one struct.
    fn member_scalar_at(&self, offset: u32) -> Option<Scalar> {
        let started = self.members.partition_point(|it| it.offset <= offset);
        let (member, earlier) = self.members[..started].split_last()?;
        let sizes = earlier.iter().map(|it| it.ty.all_scalars());
        let scalar = member.ty.scalar_at(offset - member.offset)?;
        Some(scalar.after(sizes.fold(0, u32::saturating_add)))
    }
}
