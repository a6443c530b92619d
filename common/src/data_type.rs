//! The types of values that a shader shares with other shaders, as the source declares them.
//!
//! Code sees such a value as a flat list of *components*: arrays element by element, structs field
//! by field, and matrices row by row whatever their majority. A target that passes it with its
//! structure finds a component again with [`DataType::locate`].

use strum::{EnumString, IntoStaticStr};

use crate::Name;
use crate::arithmetic::Width;
use crate::reflection::TypeClass;

/// The type of one component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum DataScalar {
    Bool,
    Int,
    Uint,
    #[default]
    Float,
    Double,
    /// `half` without 16-bit types. Like the minimum precisions, it has 32 bits in VSIR.
    Half,
    Min16Float,
    Min16Int,
    Min16Uint,
    Float16,
    Int16,
    Uint16,
    Int64,
    Uint64,
}

impl DataScalar {
    pub fn width(self) -> Width {
        match self {
            Self::Float16 | Self::Int16 | Self::Uint16 => Width::W16,
            Self::Double | Self::Int64 | Self::Uint64 => Width::W64,
            _ => Width::W32,
        }
    }

    pub fn is_float(self) -> bool {
        use DataScalar::*;
        matches!(self, Float | Double | Half | Min16Float | Float16)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int | Self::Min16Int | Self::Int16 | Self::Int64)
    }
}

bitflags::bitflags! {
    /// Who may read and write a field.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FieldAccess: u16 {
        // The qualifiers of a ray's payload.
        const CALLER_READS = 1 << 0;
        const CALLER_WRITES = 1 << 1;
        const CLOSEST_HIT_READS = 1 << 2;
        const CLOSEST_HIT_WRITES = 1 << 3;
        const MISS_READS = 1 << 4;
        const MISS_WRITES = 1 << 5;
        const ANY_HIT_READS = 1 << 6;
        const ANY_HIT_WRITES = 1 << 7;
        // A field that stands for a parameter of a function, or for its result.
        const IN = 1 << 8;
        const OUT = 1 << 9;
        const RESULT = 1 << 10;
    }
}

/// A scalar, vector, matrix or struct, or an array of one of those.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DataType {
    /// That of a struct, with its namespaces.
    pub name: Name,
    pub class: TypeClass,
    /// A struct has no scalar type, rows or columns.
    pub scalar: DataScalar,
    pub rows: u8,
    pub columns: u8,
    /// Outermost first. Empty if it is no array.
    pub dimensions: Vec<u32>,
    pub fields: Vec<DataField>,
}

/// A member of a struct.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DataField {
    pub name: Name,
    pub ty: DataType,
    pub access: FieldAccess,
}

/// One step from a value towards a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataStep {
    Field(u32),
    Element { index: u32, length: u32 },
}

/// Where a component is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataPath<'t> {
    /// They lead to a scalar, a vector or a matrix.
    pub steps: Vec<DataStep>,
    /// The type of that, but for its dimensions, which the steps have passed.
    pub leaf: &'t DataType,
    pub row: u8,
    pub column: u8,
}

impl DataType {
    pub fn is_struct(&self) -> bool {
        self.class == TypeClass::Struct
    }

    pub fn is_matrix(&self) -> bool {
        matches!(self.class, TypeClass::RowMajor | TypeClass::ColumnMajor)
    }

    /// The product of the dimensions: 1 if there is none.
    pub fn elements(&self) -> u32 {
        self.dimensions.iter().copied().fold(1, u32::saturating_mul)
    }

    /// The bytes of its widest number.
    pub fn packed_alignment(&self) -> u32 {
        let fields = self.fields.iter().map(|field| field.ty.packed_alignment());
        fields.max().unwrap_or(self.scalar.width().bytes())
    }

    /// The bytes of a value if each number is aligned to its own size, and vectors need no more.
    pub fn packed_size(&self) -> u32 {
        if !self.is_struct() {
            return self
                .components()
                .saturating_mul(self.scalar.width().bytes());
        }
        let aligned = |size: u32, ty: &Self| {
            let size = size.checked_next_multiple_of(ty.packed_alignment());
            size.unwrap_or(u32::MAX)
        };
        let end = self.fields.iter().fold(0, |end, field| {
            aligned(end, &field.ty).saturating_add(field.ty.packed_size())
        });
        aligned(end, self).saturating_mul(self.elements())
    }

    /// The number of components of the whole value.
    pub fn components(&self) -> u32 {
        self.element_components().saturating_mul(self.elements())
    }

    fn element_components(&self) -> u32 {
        if self.is_struct() {
            let of_fields = self.fields.iter().map(|field| field.ty.components());
            of_fields.fold(0, u32::saturating_add)
        } else {
            u32::from(self.rows) * u32::from(self.columns)
        }
    }

    /// Whether every scalar, vector and matrix in it has a size that HLSL allows, and no array is
    /// empty.
    pub fn is_well_formed(&self) -> bool {
        let has_elements = !self.dimensions.contains(&0);
        if self.is_struct() {
            return has_elements && self.fields.iter().all(|field| field.ty.is_well_formed());
        }
        let most_rows = if self.is_matrix() { 4 } else { 1 };
        has_elements && (1..=most_rows).contains(&self.rows) && (1..=4).contains(&self.columns)
    }

    /// The way to a component, unless the value has too few.
    pub fn locate(&self, mut component: u32) -> Option<DataPath<'_>> {
        let mut steps = Vec::new();
        let mut ty = self;
        loop {
            let mut stride = ty.components();
            if component >= stride {
                return None;
            }
            for &length in &ty.dimensions {
                stride = (stride / length).max(1);
                let index = component / stride;
                steps.push(DataStep::Element { index, length });
                component %= stride;
            }
            if !ty.is_struct() {
                let columns = u32::from(ty.columns);
                return Some(DataPath {
                    steps,
                    leaf: ty,
                    row: (component / columns) as u8,
                    column: (component % columns) as u8,
                });
            }
            let mut fields = (0..).zip(&ty.fields);
            let (position, field) = fields.find(|(_, field)| {
                let rest = component.checked_sub(field.ty.components());
                component = rest.unwrap_or(component);
                rest.is_none()
            })?;
            steps.push(DataStep::Field(position));
            ty = &field.ty;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_component_is_found_through_fields_elements_and_rows() {
        let field = |class, rows, columns, dimensions: &[u32]| DataField {
            ty: DataType {
                class,
                rows,
                columns,
                dimensions: dimensions.into(),
                ..DataType::default()
            },
            ..DataField::default()
        };
        // `struct { float3 a; float2x2 b[2][3]; }`
        let ty = DataType {
            class: TypeClass::Struct,
            fields: vec![
                field(TypeClass::Vector, 1, 3, &[]),
                field(TypeClass::ColumnMajor, 2, 2, &[2, 3]),
            ],
            ..DataType::default()
        };
        let path = ty.locate(3 + 4 * 4 + 2).unwrap();
        let element = |index, length| DataStep::Element { index, length };
        assert_eq!(
            path.steps,
            [DataStep::Field(1), element(1, 2), element(1, 3)]
        );
        assert_eq!((path.row, path.column), (1, 0));
        assert_eq!(ty.locate(27), None);
    }
}
