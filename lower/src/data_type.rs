//! HIR's types as other shaders see them.

use hlslc_common::data_type::{DataField, DataScalar, DataType};
use hlslc_common::reflection::TypeClass;
use hlslc_hir::{Form, Module, Scalar, Type, TypeId};

use crate::context::Context;
use crate::layout;
use crate::types::Holds;

fn data_scalar(scalar: Scalar) -> DataScalar {
    match scalar {
        Scalar::Bool => DataScalar::Bool,
        Scalar::Int | Scalar::LiteralInt => DataScalar::Int,
        Scalar::Uint | Scalar::Int8x4Packed | Scalar::Uint8x4Packed => DataScalar::Uint,
        Scalar::Half => DataScalar::Half,
        Scalar::Float | Scalar::LiteralFloat => DataScalar::Float,
        Scalar::Double => DataScalar::Double,
        Scalar::Min16Float | Scalar::Min10Float => DataScalar::Min16Float,
        Scalar::Min16Int | Scalar::Min12Int => DataScalar::Min16Int,
        Scalar::Min16Uint => DataScalar::Min16Uint,
        Scalar::Float16 => DataScalar::Float16,
        Scalar::Int16 => DataScalar::Int16,
        Scalar::Uint16 => DataScalar::Uint16,
        Scalar::Int64 => DataScalar::Int64,
        Scalar::Uint64 => DataScalar::Uint64,
    }
}

/// `None` if the type holds anything but numbers.
pub(crate) fn data_type(module: &Module, ty: TypeId) -> Option<DataType> {
    let dimensions = layout::dimensions(module, ty);
    match module.ty(module.innermost(ty).0) {
        Type::Numeric(numeric) => Some(DataType {
            class: match numeric.form {
                Form::Scalar => TypeClass::Scalar,
                Form::Vector => TypeClass::Vector,
                Form::Matrix => TypeClass::ColumnMajor,
                Form::RowMajorMatrix => TypeClass::RowMajor,
            },
            scalar: data_scalar(numeric.scalar),
            rows: numeric.rows,
            columns: numeric.columns,
            dimensions,
            ..DataType::default()
        }),
        Type::Struct(id) => {
            let fields = module[id].fields.iter().map(|field| {
                Some(DataField {
                    name: field.name.clone(),
                    ty: data_type(module, field.ty)?,
                    access: field.access,
                })
            });
            Some(DataType {
                name: module[id].name.clone(),
                class: TypeClass::Struct,
                dimensions,
                fields: fields.collect::<Option<_>>()?,
                ..DataType::default()
            })
        }
        _ => None,
    }
}

/// The numbers in a value of the type, with their structure. `None` if it holds none.
pub(crate) fn numbers_of(cx: &Context<'_>, ty: TypeId) -> Option<DataType> {
    if !cx.types.holds(ty).contains(Holds::NUMBERS) || cx.types.lane_count(ty) == 0 {
        return None;
    }
    match layout::contents(cx.module, ty) {
        Type::Array { element, length } => {
            let mut array = numbers_of(cx, element)?;
            array.dimensions.insert(0, length);
            Some(array)
        }
        Type::Struct(id) => {
            let fields = cx.module[id].fields.iter().filter_map(|field| {
                Some(DataField {
                    name: field.name.clone(),
                    ty: numbers_of(cx, field.ty)?,
                    access: field.access,
                })
            });
            Some(DataType {
                name: cx.module[id].name.clone(),
                class: TypeClass::Struct,
                fields: fields.collect(),
                ..DataType::default()
            })
        }
        _ => data_type(cx.module, ty),
    }
}
