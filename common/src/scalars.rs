//! Finding the scalar, and the arrays, that lie at a byte offset among constants, whose arrays and matrices have rows of 16 bytes.

use crate::reflection::{BaseType, Constant, Resource, TypeClass, TypeInfo};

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
        self.constants.iter().find(|it| {
            offset
                .checked_sub(it.offset)
                .is_some_and(|within| within < it.size)
        })
    }

    /// The scalar in a lane of a row; `None` for padding.
    pub fn scalar_at(&self, row: u32, lane: usize) -> Option<Scalar> {
        let offset = row.checked_mul(ROW)? + 4 * lane as u32;
        self.constant_at(offset)
            .and_then(|constant| constant.ty.scalar_at(offset - constant.offset))
    }

    /// The arrays that hold a row of a Direct3D 9 uniform, outermost first. A member's dimensions count as one.
    pub fn arrays_around(&self, mut row: u32) -> Vec<Array> {
        let mut arrays = Vec::new();
        let mut next = self
            .constants
            .first()
            .map(|constant| (&constant.ty, &self.dimensions[..]));
        while let Some((ty, dimensions)) = next {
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
            let mut rows = (ty.stride() / ROW).saturating_mul(ty.elements.max(1));
            for &length in if dimensions.is_empty() {
                std::slice::from_ref(&ty.elements)
            } else {
                dimensions
            } {
                rows /= length.max(1);
                enter(length, rows);
            }
            if ty.class == TypeClass::RowMajor {
                enter(ty.rows.into(), 1);
            }
            let member = ty.members.iter().rfind(|member| member.offset / ROW <= row);
            row -= member.map_or(0, |member| member.offset / ROW);
            next = member.map(|member| (&member.ty, &[][..]));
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

    fn scalar_at(&self, offset: u32) -> Option<Scalar> {
        let (element, offset) = (offset.checked_div(self.stride())?, offset % self.stride());
        let before = element.saturating_mul(self.scalars());
        if element >= self.elements.max(1) {
            return None;
        }
        if self.members.is_empty() {
            let (length, component) = (self.vectors().1, offset % ROW / 4);
            let position = before.saturating_add(offset / ROW * length + component);
            let number = match self.class {
                TypeClass::ColumnMajor => {
                    before.saturating_add(component * u32::from(self.columns) + offset / ROW)
                }
                _ => position,
            };
            return (component < length).then_some(Scalar {
                base: self.base,
                position,
                number,
            });
        }
        let (last, earlier) =
            self.members[..self.members.partition_point(|it| it.offset <= offset)].split_last()?;
        let sizes = earlier.iter().map(|member| {
            member
                .ty
                .scalars()
                .saturating_mul(member.ty.elements.max(1))
        });
        let inner = last.ty.scalar_at(offset - last.offset)?;
        let first = sizes.fold(before, u32::saturating_add);
        let [position, number] = [inner.position, inner.number].map(|it| first.saturating_add(it));
        Some(Scalar {
            position,
            number,
            ..inner
        })
    }
}
