//! Shared memory whose numbers have several widths, from shader model 6 on.
//!
//! Neither DXIL nor SPIR-V can read an array at another width than it has. No application sees
//! shared memory, so its layout is free. Such a variable is split into *planes*, one for each width.
//! A plane is laid out as the variable would be if it had only the numbers of that width.

use hlslc_common::arithmetic::Width;
use hlslc_hir::{Field, Module, Scalar, Type, TypeId};
use smallvec::SmallVec;

/// For each width in `ty`, narrowest first: the type of its first number.
pub(crate) fn planes(module: &Module, ty: TypeId) -> SmallVec<[Scalar; 3]> {
    let widths = Width::ALL.into_iter();
    widths
        .filter_map(|width| first_number(module, ty, width))
        .collect()
}

fn first_number(module: &Module, ty: TypeId, width: Width) -> Option<Scalar> {
    match module.ty(module.innermost(ty).0) {
        Type::Numeric(numeric) => (numeric.scalar.width() == width).then_some(numeric.scalar),
        Type::Struct(id) => {
            let mut fields = module[id].fields.iter();
            fields.find_map(|field| first_number(module, field.ty, width))
        }
        _ => None,
    }
}

/// The bytes that a value of type `ty` takes in the plane of `width`.
pub(crate) fn size(module: &Module, ty: TypeId, width: Width) -> u32 {
    match module.ty(ty) {
        Type::Numeric(numeric) if numeric.scalar.width() == width => {
            numeric.components() * width.bytes()
        }
        Type::Array { element, length } => size(module, element, width).saturating_mul(length),
        Type::Struct(id) => size_of_fields(module, &module[id].fields, width),
        _ => 0,
    }
}

/// The same for some fields of a struct.
pub(crate) fn size_of_fields(module: &Module, fields: &[Field], width: Width) -> u32 {
    let sizes = fields.iter().map(|field| size(module, field.ty, width));
    sizes.fold(0, u32::saturating_add)
}
