//! What reflection says of a variable: its type and its default value.

use hlslc_common::Name;
use hlslc_common::reflection::{BaseType, Member, TypeClass, TypeInfo};
use hlslc_hir::{Field, Form, Module, Numeric, Object, Scalar, StringId, StructId, Type, TypeId};

use super::layout::{Packing, field_offsets, for_each_leaf, size};

/// The bytes of a default value with these `components`.
///
/// Direct3D 9 holds every number as a float. Later models fill a matrix column by column whatever its majority,
/// which transposes it: FXC does so, and applications have adapted.
pub(super) fn default_bytes(
    module: &Module,
    ty: TypeId,
    components: &[u64],
    packing: Packing,
) -> Vec<u8> {
    let mut bytes = vec![0; size(module, ty, packing) as usize];
    let mut components = components.iter().copied();
    for_each_leaf(module, ty, packing, 0, &mut |leaf, start| {
        let Some(numeric) = leaf.numeric() else {
            components.next();
            return;
        };
        let (row_step, column_step) = packing.steps(numeric);
        let (rows, columns) = (u32::from(numeric.rows), u32::from(numeric.columns));
        let width = packing.scalar_size(numeric.scalar) as usize;
        for (index, bits) in (0..numeric.components()).zip(&mut components) {
            let (row, column, bits) = match packing {
                Packing::Legacy => (
                    index / columns,
                    index % columns,
                    as_float(numeric.scalar, bits).to_bits().into(),
                ),
                _ => (index % rows, index / rows, bits),
            };
            let at = (start + row * row_step + column * column_step) as usize;
            bytes[at..at + width].copy_from_slice(&u64::to_le_bytes(bits)[..width]);
        }
    });
    bytes
}

fn as_float(scalar: Scalar, bits: u64) -> f32 {
    match scalar {
        Scalar::Bool => f32::from(bits != 0),
        Scalar::Double => f64::from_bits(bits) as f32,
        _ if scalar.is_float() => f32::from_bits(bits as u32),
        _ if scalar.is_unsigned() => bits as u32 as f32,
        _ => bits as i32 as f32,
    }
}

/// What reflection says of the type of a declaration. It has the name of the typedef that was written, if there is one.
pub(super) fn declared_type(
    module: &Module,
    ty: TypeId,
    alias: Option<StringId>,
    packing: Packing,
) -> TypeInfo {
    let info = type_info(module, ty, packing);
    match alias {
        Some(alias) if packing != Packing::Legacy => TypeInfo {
            name: Name::new(&module[alias]),
            ..info
        },
        _ => info,
    }
}

/// What reflection says of a type. Members that are objects are left out.
pub(super) fn type_info(module: &Module, ty: TypeId, packing: Packing) -> TypeInfo {
    let (inner, count) = module.innermost(ty);
    let elements = if inner == ty { 0 } else { count };
    let info = match module.ty(inner) {
        Type::Numeric(numeric) => numeric_info(numeric, packing),
        Type::Struct(id) => struct_info(module, id, packing),
        Type::Interface(id) => TypeInfo {
            class: TypeClass::InterfacePointer,
            base: BaseType::INTERFACE_POINTER,
            columns: 4,
            supertypes: vec![interface_info(module, id)],
            ..interface_info(module, id)
        },
        other => TypeInfo {
            class: TypeClass::Object,
            base: object_base(other),
            rows: 1,
            columns: 1,
            ..Default::default()
        },
    };
    TypeInfo { elements, ..info }
}

fn numeric_info(numeric: Numeric, packing: Packing) -> TypeInfo {
    let legacy = packing == Packing::Legacy;
    let base = match numeric.scalar {
        Scalar::Bool => BaseType::BOOL,
        scalar if legacy && scalar.is_integer() => BaseType::INT,
        _ if legacy => BaseType::FLOAT,
        Scalar::Int | Scalar::LiteralInt => BaseType::INT,
        Scalar::Uint => BaseType::UINT,
        Scalar::Half | Scalar::Float | Scalar::LiteralFloat => BaseType::FLOAT,
        Scalar::Double => BaseType::DOUBLE,
        Scalar::Min16Float => BaseType::MIN16_FLOAT,
        Scalar::Min10Float => BaseType::MIN10_FLOAT,
        Scalar::Min16Int => BaseType::MIN16_INT,
        Scalar::Min12Int => BaseType::MIN12_INT,
        Scalar::Min16Uint => BaseType::MIN16_UINT,
    };
    let digit = |count: u8| &"01234"[usize::from(count)..][..1];
    let (scalar, rows, columns) = (
        numeric.scalar.name(),
        digit(numeric.rows),
        digit(numeric.columns),
    );
    let (class, name): (_, &[&str]) = match numeric.form {
        Form::Scalar if numeric.scalar == Scalar::Uint => (TypeClass::Scalar, &["dword"]),
        Form::Scalar => (TypeClass::Scalar, &[scalar]),
        Form::Vector => (TypeClass::Vector, &[scalar, columns]),
        Form::Matrix => (TypeClass::ColumnMajor, &[scalar, rows, "x", columns]),
        Form::RowMajorMatrix => (TypeClass::RowMajor, &[scalar, rows, "x", columns]),
    };
    let name = if legacy {
        Name::default()
    } else {
        name.iter().copied().collect()
    };
    TypeInfo {
        name,
        class,
        base,
        rows: numeric.rows.into(),
        columns: numeric.columns.into(),
        ..Default::default()
    }
}

fn struct_info(module: &Module, id: StructId, packing: Packing) -> TypeInfo {
    let declared = &module[id];
    let mut members = Vec::with_capacity(declared.fields.len());
    let mut inherited = 0;
    if let Some(base) = declared.base {
        inherited = module[base].fields.len();
        members.push(Member {
            name: "$super".into(),
            offset: 0,
            ty: struct_info(module, base, packing),
        });
    }
    let is_listed = |(field, _): &(&Field, u32)| {
        matches!(
            module.ty(module.innermost(field.ty).0),
            Type::Numeric(_) | Type::Struct(_)
        )
    };
    for (field, offset) in declared
        .fields
        .iter()
        .zip(field_offsets(module, id, packing))
        .skip(inherited)
        .filter(is_listed)
    {
        members.push(Member {
            name: field.name.clone(),
            offset,
            ty: declared_type(module, field.ty, field.type_alias, packing),
        });
    }
    // An object counts as a component, though it is not listed.
    let columns = declared.fields.iter().fold(0u32, |sum, field| {
        sum.saturating_add(module.components(field.ty))
    }) as u16;
    let name = declared.name.clone();
    let base = declared
        .base
        .filter(|_| packing != Packing::Legacy)
        .map(|base| struct_info(module, base, packing));
    let supertypes = base
        .into_iter()
        .chain(
            declared
                .interfaces
                .iter()
                .map(|&id| interface_info(module, id)),
        )
        .collect();
    TypeInfo {
        name,
        class: TypeClass::Struct,
        base: BaseType::VOID,
        rows: 1,
        columns,
        elements: 0,
        members,
        supertypes,
    }
}

fn interface_info(module: &Module, id: StructId) -> TypeInfo {
    TypeInfo {
        name: module[id].name.clone(),
        class: TypeClass::InterfaceClass,
        rows: 1,
        ..TypeInfo::default()
    }
}

fn object_base(ty: Type) -> BaseType {
    match ty {
        Type::Object(Object::Sampler { shape, .. }) => BaseType::legacy_sampler(shape),
        Type::Object(Object::View(view)) => BaseType::legacy_texture(view.shape),
        Type::String => BaseType::STRING,
        _ => BaseType::VOID,
    }
}
