//! Finding the scalar that lies at a byte offset among constants, whose arrays and matrices have rows of 16 bytes.

use crate::reflection::{BaseType, Constant, Resource, TypeClass, TypeInfo};

const ROW: u32 = 16;

/// One scalar of a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub base: BaseType,
    /// How many scalars of the constant lie before it.
    pub position: u32,
}

impl Scalar {
    /// Whether it is an integer of any kind.
    pub fn is_integer(self) -> bool {
        matches!(self.base, BaseType::INT | BaseType::MIN12_INT | BaseType::MIN16_INT) || self.is_unsigned()
    }

    /// Whether it is an unsigned integer.
    pub fn is_unsigned(self) -> bool {
        matches!(self.base, BaseType::UINT | BaseType::MIN16_UINT)
    }
}

impl Resource {
    /// The constant that holds the byte at `offset`.
    pub fn constant_at(&self, offset: u32) -> Option<&Constant> {
        self.constants.iter().find(|it| offset.checked_sub(it.offset).is_some_and(|within| within < it.size))
    }

    /// The scalar in a lane of a row; `None` for padding.
    pub fn scalar_at(&self, row: u32, lane: usize) -> Option<Scalar> {
        let offset = row.checked_mul(ROW)? + 4 * lane as u32;
        self.constant_at(offset).and_then(|constant| constant.ty.scalar_at(offset - constant.offset))
    }
}

impl TypeInfo {
    /// How many vectors hold one numeric value, and how long each is.
    fn vectors(&self) -> (u32, u32) {
        let (rows, columns) = (self.rows.into(), self.columns.into());
        if self.class == TypeClass::ColumnMajor { (columns, rows) } else { (rows, columns) }
    }

    /// The bytes from one array element to the next.
    fn stride(&self) -> u32 {
        let Some(last) = self.members.last() else { return self.vectors().0 * ROW };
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
            return (component < length).then_some(Scalar { base: self.base, position });
        }
        let (last, earlier) = self.members[..self.members.partition_point(|it| it.offset <= offset)].split_last()?;
        let sizes = earlier.iter().map(|member| member.ty.scalars().saturating_mul(member.ty.elements.max(1)));
        let inner = last.ty.scalar_at(offset - last.offset)?;
        Some(Scalar { position: sizes.fold(before, u32::saturating_add).saturating_add(inner.position), ..inner })
    }
}
