//! The types of records, and of the functions that a library exports and imports.

use hlslc_common::data_type::{DataField, DataScalar, DataType, FieldAccess};
use hlslc_common::reflection::TypeClass;

use super::builder::Builder;
use crate::llvm::{Type, TypeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// With vectors, matrices and arrays of arrays. Only a library may have those.
    Declared,
    /// Each field is a scalar, a struct, or one array of either.
    Flat,
}

/// The type of a scalar that is passed by value.
pub(super) fn value_scalar(b: &Builder, scalar: DataScalar) -> TypeId {
    match scalar {
        DataScalar::Min16Float => b.types.f16,
        DataScalar::Min16Int | DataScalar::Min16Uint => b.types.i16,
        _ => b.types.of(scalar.into()),
    }
}

fn vector(b: &mut Builder, element: TypeId, length: u8) -> TypeId {
    b.module.intern_type(Type::Vector {
        length: length.into(),
        element,
    })
}

/// The type of a value in memory, where a boolean is a word.
pub(super) fn memory_type(b: &mut Builder, ty: &DataType, form: Form) -> TypeId {
    let scalar = if ty.scalar == DataScalar::Bool {
        b.types.i32
    } else {
        value_scalar(b, ty.scalar)
    };
    let element = match (ty.class, form) {
        (TypeClass::Struct, _) => {
            let fields = ty
                .fields
                .iter()
                .map(|field| memory_type(b, &field.ty, form))
                .collect();
            b.declared_struct(format!("struct.{}", ty.name), fields)
        }
        (TypeClass::Scalar, _) => scalar,
        (_, Form::Flat) => return b.module.array_type(scalar, ty.components()),
        (TypeClass::Vector, _) => vector(b, scalar, ty.columns),
        _ => {
            let row = vector(b, scalar, ty.columns);
            let rows = b.module.array_type(row, ty.rows.into());
            b.declared_struct(
                format!(
                    "class.matrix.{}.{}.{}",
                    <&str>::from(ty.scalar),
                    ty.rows,
                    ty.columns
                ),
                vec![rows],
            )
        }
    };
    match form {
        Form::Flat if !ty.dimensions.is_empty() => b.module.array_type(element, ty.elements()),
        _ => ty
            .dimensions
            .iter()
            .rfold(element, |inner, &length| b.module.array_type(inner, length)),
    }
}

/// How a parameter or a result is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    /// A scalar or a vector, by value.
    Components,
    /// A matrix, by value.
    Whole,
    Address,
}

impl Passing {
    pub fn of(field: &DataField) -> Self {
        let is_written =
            field.access.contains(FieldAccess::OUT) && !field.access.contains(FieldAccess::RESULT);
        if is_written || field.ty.is_struct() || !field.ty.dimensions.is_empty() {
            Self::Address
        } else if field.ty.is_matrix() {
            Self::Whole
        } else {
            Self::Components
        }
    }
}

/// The type of a function, whose parameters and result are the fields of a record.
pub(super) struct Prototype {
    /// The field of each parameter, and its type. A result that is passed by address is the first.
    pub parameters: Vec<(usize, TypeId)>,
    /// The field that is returned by value.
    pub result: Option<usize>,
    pub result_type: TypeId,
}

impl Prototype {
    pub fn new(b: &mut Builder, record: &DataType) -> Self {
        let mut prototype = Self {
            parameters: Vec::new(),
            result: None,
            result_type: b.types.void,
        };
        for (index, field) in record.fields.iter().enumerate() {
            let passing = Passing::of(field);
            let in_memory = memory_type(b, &field.ty, Form::Declared);
            let scalar = value_scalar(b, field.ty.scalar);
            let ty = match passing {
                Passing::Address => b.module.pointer_type(in_memory, 0),
                Passing::Whole => in_memory,
                Passing::Components if field.ty.class == TypeClass::Scalar => scalar,
                Passing::Components => vector(b, scalar, field.ty.columns),
            };
            match (field.access.contains(FieldAccess::RESULT), passing) {
                (false, _) => prototype.parameters.push((index, ty)),
                (true, Passing::Address) => prototype.parameters.insert(0, (index, ty)),
                (true, _) => (prototype.result, prototype.result_type) = (Some(index), ty),
            }
        }
        prototype
    }

    pub fn parameter_types(&self) -> Vec<TypeId> {
        self.parameters.iter().map(|&(_, ty)| ty).collect()
    }
}
