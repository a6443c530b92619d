//! The interface of a shader as text: for people to read, and as JSON.

pub mod json;
#[cfg(feature = "cli")]
pub mod table;

use crate::reflection::{Bank, BaseType, Element, Port, Resource, Shape, TypeClass, TypeInfo};

/// Each signature, with its key in the JSON.
const PORTS: [(Port, &str); 3] = [
    (Port::Input, "inputs"),
    (Port::Output, "outputs"),
    (Port::PatchConstant, "patch_constants"),
];

const ALL_LANES: u8 = 0b1111;

/// The name of a variant of one of reflection's enums.
fn name_of(variant: impl Into<&'static str>) -> &'static str {
    variant.into()
}

/// As HLSL spells it, without any array size.
fn type_name(ty: &TypeInfo) -> String {
    let base = match ty.base {
        _ if ty.class == TypeClass::Struct && ty.name.is_empty() => return "struct".into(),
        BaseType::BOOL => "bool",
        BaseType::INT => "int",
        BaseType::UINT => "uint",
        BaseType::FLOAT => "float",
        BaseType::DOUBLE => "double",
        BaseType::FLOAT16 => "float16_t",
        BaseType::INT16 => "int16_t",
        BaseType::UINT16 => "uint16_t",
        BaseType::INT64 => "int64_t",
        BaseType::UINT64 => "uint64_t",
        BaseType::SAMPLER_1D => "sampler1D",
        BaseType::SAMPLER_2D => "sampler2D",
        BaseType::SAMPLER_3D => "sampler3D",
        BaseType::SAMPLER_CUBE => "samplerCUBE",
        BaseType::SAMPLER => "sampler",
        _ if ty.name.is_empty() => return "object".into(),
        _ => return ty.name.clone(),
    };
    match ty.class {
        TypeClass::Vector => format!("{base}{}", ty.columns),
        TypeClass::RowMajor | TypeClass::ColumnMajor => format!("{base}{}x{}", ty.rows, ty.columns),
        _ => base.into(),
    }
}

fn kind(resource: &Resource) -> &'static str {
    match resource.shape {
        Shape::None => "sampler",
        shape => name_of(shape),
    }
}

/// The letter of `register(...)`.
fn bank_letter(resource: &Resource) -> &'static str {
    match resource.bank {
        Bank::ConstantBuffer => "b",
        bank => name_of(bank),
    }
}

/// The bytes of a buffer of constants, or of one element of a structured buffer.
fn buffer_size(resource: &Resource) -> u32 {
    resource.size.max(resource.stride)
}

/// The letters of an element's components. `lanes` has a bit for each to name, the first in bit 0.
fn components(element: &Element, lanes: u8) -> String {
    let letters = "xyzw".chars().skip(element.first_component.into());
    let own = letters.zip(0..element.lanes);
    own.filter(|(_, lane)| lanes & (1 << lane) != 0)
        .map(|(letter, _)| letter)
        .collect()
}
