//! Which scalar of which variable lies at an offset in a buffer.

use std::ops::Range;

use hlslc_common::reflection::{
    BaseType, Member, RegisterClass, Resource, Shape, TypeClass, TypeInfo,
};

pub(super) const ROW_BYTES: u32 = 16;

/// A scalar within a uniform or a structured element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// As in `lights[1].colour[2]` or `world[3][0]`, a matrix's row first. It is the same for every
    /// layout, and a subscript of zero at the end is left out.
    pub path: String,
    pub base: BaseType,
    /// The offset within the scalar, which is 4 for the high word of a double. In Direct3D 9's `i`
    /// registers it is that within the register.
    pub byte: u32,
}

/// How a kind of buffer packs its variables.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    /// Structured buffers.
    Tight,
    /// Array elements and a matrix's vectors start a row of sixteen bytes.
    Rows,
    /// Direct3D 9's `i` and `b` registers.
    RowPerScalar,
}

/// The scalar that `resource`'s reflection has at `offset`; `None` in padding.
pub fn scalar_at(resource: &Resource, offset: u32) -> Option<Scalar> {
    let packing = match (resource.class, resource.shape) {
        (RegisterClass::LegacyInt | RegisterClass::LegacyBool, _) => Packing::RowPerScalar,
        (_, Shape::Constants) => Packing::Rows,
        _ => Packing::Tight,
    };
    let mut scalar = resource.constants.iter().rev().find_map(|constant| {
        // Direct3D 9 marks an entry point's uniform parameters with a dollar sign.
        let path = constant.name.trim_start_matches('$');
        within(
            &constant.ty,
            packing,
            offset.checked_sub(constant.offset)?,
            path,
        )
    })?;
    scalar.path = scalar.path.trim_end_matches("[0]").to_owned();
    Some(scalar)
}

fn scalar_size(ty: &TypeInfo, packing: Packing) -> u32 {
    match packing {
        Packing::RowPerScalar => ROW_BYTES,
        _ => ty.base.bytes(),
    }
}

/// `size`, with the padding before the next array element or vector.
fn padded(size: u32, packing: Packing) -> u32 {
    if packing == Packing::Tight {
        size
    } else {
        size.saturating_add(ROW_BYTES - 1) / ROW_BYTES * ROW_BYTES
    }
}

/// The vectors that hold one numeric value: the rows or the columns of a matrix, or only one.
struct Vectors {
    count: u32,
    length: u32,
    /// The bytes from one to the next.
    stride: u32,
}

fn vectors(ty: &TypeInfo, packing: Packing) -> Vectors {
    let [count, length] = match ty.class {
        TypeClass::ColumnMajor => [ty.columns, ty.rows].map(u32::from),
        _ => [ty.rows, ty.columns].map(u32::from),
    };
    Vectors {
        count,
        length,
        stride: padded(length * scalar_size(ty, packing), packing),
    }
}

/// The members of a struct, with the bytes that each takes. Reflection's offsets are not those of
/// `i` and `b` registers.
fn members(ty: &TypeInfo, packing: Packing) -> impl Iterator<Item = (&Member, Range<u32>)> {
    ty.members.iter().scan(0, move |end: &mut u32, member| {
        let start = if packing == Packing::RowPerScalar {
            *end
        } else {
            member.offset
        };
        let size = element_size(&member.ty, packing);
        let before_last =
            padded(size, packing).saturating_mul(member.ty.elements.saturating_sub(1));
        *end = start.saturating_add(before_last).saturating_add(size);
        Some((member, start..*end))
    })
}

/// The bytes of one element, without padding after it.
fn element_size(ty: &TypeInfo, packing: Packing) -> u32 {
    let ends = members(ty, packing).map(|(_, extent)| extent.end);
    ends.max().unwrap_or_else(|| {
        let vectors = vectors(ty, packing);
        let last = vectors
            .stride
            .saturating_mul(vectors.count.saturating_sub(1));
        last.saturating_add(vectors.length * scalar_size(ty, packing))
    })
}

/// The scalar `offset` bytes into a variable or member of type `ty`, whose own path is `path`.
fn within(ty: &TypeInfo, packing: Packing, offset: u32, path: &str) -> Option<Scalar> {
    let stride = padded(element_size(ty, packing), packing);
    let element = offset.checked_div(stride)?;
    let offset = offset % stride;
    if element >= ty.elements.max(1) || ty.class == TypeClass::Object {
        return None;
    }
    // Direct3D 9's reflection does not tell an array of one from its element.
    let path = if ty.elements > 1 {
        format!("{path}[{element}]")
    } else {
        path.to_owned()
    };
    if !ty.members.is_empty() {
        let (member, extent) = members(ty, packing).find(|(_, extent)| extent.contains(&offset))?;
        let path = format!("{path}.{}", member.name);
        return within(&member.ty, packing, offset - extent.start, &path);
    }
    let vectors = vectors(ty, packing);
    let size = scalar_size(ty, packing);
    let vector = offset / vectors.stride;
    let lane = offset % vectors.stride / size;
    let path = match ty.class {
        TypeClass::RowMajor => format!("{path}[{vector}][{lane}]"),
        TypeClass::ColumnMajor => format!("{path}[{lane}][{vector}]"),
        _ => format!("{path}[{lane}]"),
    };
    (lane < vectors.length).then_some(Scalar {
        path,
        base: ty.base,
        byte: offset % size,
    })
}
