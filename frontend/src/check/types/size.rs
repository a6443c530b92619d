//! `sizeof`: C's layout, in which a vector or a matrix is aligned as one of its components is.

use hlslc_hir::{Scalar, Type, TypeId};

use super::Types;

/// In bytes.
#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    alignment: u64,
}

impl Types<'_> {
    /// The bytes of `ty`, if it is complete and holds only numbers.
    pub fn size(self, ty: TypeId) -> Option<u64> {
        self.budget().spend(self.walk_cost(ty) as usize);
        Some(self.layout(ty)?.size)
    }

    fn layout(self, ty: TypeId) -> Option<Layout> {
        match self.module.ty(ty) {
            Type::Numeric(numeric) if !numeric.scalar.is_literal() => {
                let alignment = bytes(numeric.scalar);
                let size = alignment * u64::from(numeric.components());
                Some(Layout { size, alignment })
            }
            Type::Array { element, length } => {
                let Layout { size, alignment } = self.layout(element)?;
                let size = size * u64::from(length);
                Some(Layout { size, alignment })
            }
            Type::Struct(id) if self.is_complete(id) => {
                let mut size = 0u64;
                let mut alignment = 1;
                for field in &self.module[id].fields {
                    let own = self.layout(field.ty)?;
                    size = size.next_multiple_of(own.alignment) + own.size;
                    alignment = alignment.max(own.alignment);
                }
                let size = size.next_multiple_of(alignment);
                Some(Layout { size, alignment })
            }
            _ => None,
        }
    }
}

/// A type of minimum precision counts as two bytes here, though in memory it has four.
fn bytes(scalar: Scalar) -> u64 {
    if scalar.is_minimum_precision() {
        2
    } else {
        u64::from(scalar.width().bits() / u8::BITS)
    }
}
