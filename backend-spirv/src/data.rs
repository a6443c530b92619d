//! The SPIR-V types of values that shaders share, where no layout applies.
//!
//! They are DXC's, so that a module links with one of DXC's. A matrix has a column for each row of
//! the source. With one row or column it is a vector, and with integers an array of vectors.

use hlslc_common::data_type::{DataScalar, DataType};
use smallvec::SmallVec;
use spirv::Op;

use crate::encoder::{Encoder, Id, Scalar};

pub fn scalar_of(scalar: DataScalar) -> Scalar {
    use DataScalar::*;
    match scalar {
        Bool => Scalar::Bool,
        Int | Min16Int => Scalar::Sint,
        Uint | Min16Uint => Scalar::Uint,
        Float | Half | Min16Float => Scalar::Float,
        Double => Scalar::Double,
        Float16 => Scalar::Half,
        Int16 => Scalar::Sint16,
        Uint16 => Scalar::Uint16,
        Int64 => Scalar::Sint64,
        Uint64 => Scalar::Uint64,
    }
}

/// The vectors that a numeric type is made of, its arrays aside.
#[derive(Clone, Copy)]
pub struct Vectors {
    pub count: u32,
    pub components: usize,
}

impl Vectors {
    pub fn of(ty: &DataType) -> Self {
        let (count, components) = match (ty.rows, ty.columns) {
            (1, length) | (length, 1) => (1, length),
            sizes => sizes,
        };
        Self {
            count: count.into(),
            components: components.into(),
        }
    }

    /// The vector that holds a component of the source, unless there is only one, and the position
    /// in it.
    pub fn locate(self, row: u8, column: u8) -> (Option<u32>, usize) {
        match self.count {
            1 => (None, row.max(column).into()),
            _ => (Some(row.into()), column.into()),
        }
    }
}

/// The index in each of `dimensions` of the element that is at `position` when they are flattened.
pub fn indices_of(mut position: u32, dimensions: &[u32]) -> SmallVec<[u32; 4]> {
    let mut indices = SmallVec::new();
    for &length in dimensions.iter().rev() {
        indices.insert(0, position % length);
        position /= length;
    }
    indices
}

impl Encoder {
    /// The numeric type `ty` with components of `scalar`, and its arrays.
    pub fn numeric_type(&mut self, ty: &DataType, scalar: Scalar) -> Id {
        let Vectors { count, components } = Vectors::of(ty);
        let vector = self.vector(scalar, components);
        let element = match scalar {
            _ if count == 1 => vector,
            Scalar::Half | Scalar::Float | Scalar::Double => {
                self.shared_type(Op::TypeMatrix, &[vector, count])
            }
            _ => self.array(vector, count),
        };
        self.arrays(element, &ty.dimensions)
    }

    /// `element` in arrays of these lengths, the outermost first.
    pub fn arrays(&mut self, element: Id, dimensions: &[u32]) -> Id {
        let inner_first = dimensions.iter().rev();
        inner_first.fold(element, |ty, &length| self.array(ty, length))
    }
}
