//! What reflection says of a variable: its type and its default value.

use hlslc_common::Name;
use hlslc_common::reflection::{BaseType, BitField, Member, TypeClass, TypeInfo};
use hlslc_hir::{Bits, Form, Module, Numeric, Object, Scalar, StringId, StructId, Type, TypeId};

use crate::layout::{self, Packing};

/// The bytes of a default value with these `components`.
pub(super) fn default_bytes(
    module: &Module,
    ty: TypeId,
    components: &[Bits],
    packing: Packing,
) -> Vec<u8> {
    let mut bytes = vec![0; layout::size(module, ty, packing) as usize];
    let mut components = components.iter().copied();
    layout::for_each_leaf(module, ty, packing, 0, &mut |leaf, start| {
        let Some(numeric) = leaf.numeric() else {
            components.next();
            return;
        };
        let strides = packing.strides(numeric);
        let rows = u32::from(numeric.rows);
        let size = packing.scalar_size(numeric.scalar) as usize;
        for (index, mut bits) in (0..numeric.components()).zip(&mut components) {
            let offset = if packing == Packing::Legacy {
                bits = as_float(numeric.scalar, bits).to_bits().into();
                strides.offset_of(index)
            } else {
                // FXC fills a matrix column by column, which transposes it. Applications have
                // adapted to that.
                index % rows * strides.row + index / rows * strides.column
            };
            bytes[(start + offset) as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    });
    bytes
}

/// A component as a Direct3D 9 register holds it.
fn as_float(scalar: Scalar, bits: Bits) -> f32 {
    match scalar {
        Scalar::Bool => f32::from(bits != 0),
        Scalar::Double => f64::from_bits(bits) as f32,
        _ if scalar.is_float() => f32::from_bits(bits as u32),
        _ if scalar.is_unsigned() => bits as u32 as f32,
        _ => bits as i32 as f32,
    }
}

/// The type of a declaration. It has the name of the typedef `alias`, if the source wrote one.
pub(super) fn declared_type(
    module: &Module,
    ty: TypeId,
    alias: Option<StringId>,
    packing: Packing,
) -> TypeInfo {
    let mut info = type_info(module, ty, packing);
    if let Some(alias) = alias
        && packing != Packing::Legacy
    {
        info.name = Name::new(&module[alias]);
    }
    info
}

/// What reflection says of a type. Members that are objects are left out.
pub(crate) fn type_info(module: &Module, ty: TypeId, packing: Packing) -> TypeInfo {
    let (element, count) = module.innermost(ty);
    let mut info = match module.ty(element) {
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
            ..TypeInfo::default()
        },
    };
    if element != ty {
        info.elements = count;
    }
    info
}

fn numeric_info(numeric: Numeric, packing: Packing) -> TypeInfo {
    let mut info = TypeInfo {
        class: match numeric.form {
            Form::Scalar => TypeClass::Scalar,
            Form::Vector => TypeClass::Vector,
            Form::Matrix => TypeClass::ColumnMajor,
            Form::RowMajorMatrix => TypeClass::RowMajor,
        },
        rows: numeric.rows.into(),
        columns: numeric.columns.into(),
        ..TypeInfo::default()
    };
    if packing == Packing::Legacy {
        info.base = legacy_base(numeric.scalar);
    } else {
        info.base = numeric_base(numeric.scalar);
        info.name = numeric_name(numeric);
    }
    info
}

pub(crate) fn numeric_base(scalar: Scalar) -> BaseType {
    match scalar {
        Scalar::Bool => BaseType::BOOL,
        Scalar::Int | Scalar::LiteralInt => BaseType::INT,
        Scalar::Uint | Scalar::Int8x4Packed | Scalar::Uint8x4Packed => BaseType::UINT,
        Scalar::Half | Scalar::Float | Scalar::LiteralFloat => BaseType::FLOAT,
        Scalar::Double => BaseType::DOUBLE,
        Scalar::Min16Float => BaseType::MIN16_FLOAT,
        Scalar::Min10Float => BaseType::MIN10_FLOAT,
        Scalar::Min16Int => BaseType::MIN16_INT,
        Scalar::Min12Int => BaseType::MIN12_INT,
        Scalar::Min16Uint => BaseType::MIN16_UINT,
        Scalar::Float16 => BaseType::FLOAT16,
        Scalar::Int16 => BaseType::INT16,
        Scalar::Uint16 => BaseType::UINT16,
        Scalar::Int64 => BaseType::INT64,
        Scalar::Uint64 => BaseType::UINT64,
    }
}

/// Direct3D 9 knows only three kinds of number.
fn legacy_base(scalar: Scalar) -> BaseType {
    match scalar {
        Scalar::Bool => BaseType::BOOL,
        _ if scalar.is_integer() => BaseType::INT,
        _ => BaseType::FLOAT,
    }
}

fn numeric_name(numeric: Numeric) -> Name {
    const DIGITS: [&str; 5] = ["0", "1", "2", "3", "4"];
    let scalar = numeric.scalar.name();
    let rows = DIGITS[usize::from(numeric.rows)];
    let columns = DIGITS[usize::from(numeric.columns)];
    let parts: &[&str] = match numeric.form {
        Form::Scalar if numeric.scalar == Scalar::Uint => &["dword"],
        Form::Scalar => &[scalar],
        Form::Vector => &[scalar, columns],
        Form::Matrix | Form::RowMajorMatrix => &[scalar, rows, "x", columns],
    };
    parts.iter().copied().collect()
}

fn struct_info(module: &Module, id: StructId, packing: Packing) -> TypeInfo {
    let declared = &module[id];
    let mut members = Vec::with_capacity(declared.fields.len());
    let mut supertypes = Vec::new();
    let mut inherited_fields = 0;
    if let Some(base) = declared.base {
        let ty = struct_info(module, base, packing);
        if packing != Packing::Legacy {
            supertypes.push(ty.clone());
        }
        members.push(Member {
            name: "$super".into(),
            offset: 0,
            ty,
        });
        inherited_fields = module[base].fields.len();
    }
    let interfaces = declared.interfaces.iter();
    supertypes.extend(interfaces.map(|&id| interface_info(module, id)));

    let offsets = layout::field_offsets(module, id, packing);
    let fields = (0..).zip(&declared.fields).zip(offsets);
    for ((position, field), offset) in fields.skip(inherited_fields) {
        let (element, _) = module.innermost(field.ty);
        if matches!(module.ty(element), Type::Numeric(_) | Type::Struct(_)) {
            members.push(Member {
                name: field.name.clone(),
                offset,
                ty: TypeInfo {
                    bit_fields: bit_fields(module, id, position),
                    ..declared_type(module, field.ty, field.type_alias, packing)
                },
            });
        }
    }
    TypeInfo {
        name: declared.name.clone(),
        class: TypeClass::Struct,
        base: BaseType::VOID,
        rows: 1,
        // An object counts as a component, although it is not listed.
        columns: declared.components as u16,
        elements: 0,
        members,
        supertypes,
        bit_fields: Vec::new(),
    }
}

/// The bit fields in one field of a struct.
fn bit_fields(module: &Module, owner: StructId, unit: u32) -> Vec<BitField> {
    let held = module
        .bit_fields
        .iter()
        .filter(|it| it.owner == owner && it.unit == unit);
    let described = held.map(|it| BitField {
        name: it.name.clone(),
        base: it
            .ty
            .numeric()
            .map_or(BaseType::UINT, |ty| numeric_base(ty.scalar)),
        offset: it.offset,
        width: it.width,
    });
    described.collect()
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
