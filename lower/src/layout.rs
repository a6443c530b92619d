//! Where the components of a type lie in memory. Offsets and sizes are in bytes.
//!
//! Objects take no room: they have registers of their own.

use hlslc_common::Profile;
use hlslc_hir::{
    Form, Module, Numeric, Object, Scalar, Storage, StructId, Type, TypeId, VariableId,
};

use super::registers;

/// The bytes of a register.
pub(super) const ROW: u32 = 16;

/// A set of layout rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// A `cbuffer` or `tbuffer`: vectors share a register but never straddle two, and aggregates start a new one.
    Constants,
    /// The same inside a variable that the source places, where precisions share a register.
    Placed,
    /// Direct3D 9 constants: every vector has a register to itself, and every scalar takes four bytes.
    Legacy,
    /// Structured buffers and `groupshared` memory: no padding but what aligns a `double`.
    Tight,
}

impl Packing {
    /// The bytes of one component.
    pub(super) fn scalar_size(self, scalar: Scalar) -> u32 {
        if scalar == Scalar::Double && self != Self::Legacy {
            8
        } else {
            4
        }
    }

    /// The distance between neighbours of `size` bytes in an array or matrix.
    fn stride_of(self, size: u32) -> u32 {
        if self == Self::Tight {
            size
        } else {
            round_up(size, ROW)
        }
    }

    /// The size of `count` neighbours of `size` bytes.
    fn repeated(self, size: u32, count: u32) -> u32 {
        let last = if self == Self::Legacy {
            self.stride_of(size)
        } else {
            size
        };
        if count == 0 {
            0
        } else {
            self.stride_of(size)
                .saturating_mul(count - 1)
                .saturating_add(last)
        }
    }

    /// The distances from one row of a numeric type to the next, and from one column to the next.
    pub(super) fn steps(self, numeric: Numeric) -> (u32, u32) {
        let scalar = self.scalar_size(numeric.scalar);
        let major = self.stride_of(scalar * vectors(numeric).1);
        if numeric.form == Form::Matrix {
            (scalar, major)
        } else {
            (major, scalar)
        }
    }
}

/// The contents of a type, a patch being an array of its control points.
#[inline]
pub(super) fn contents(module: &Module, ty: TypeId) -> Type {
    match module.ty(ty) {
        Type::Object(
            Object::InputPatch { element, length } | Object::OutputPatch { element, length },
        ) => Type::Array { element, length },
        other => other,
    }
}

/// How many vectors hold a numeric type, and how long each is.
pub(super) fn vectors(numeric: Numeric) -> (u32, u32) {
    let (rows, columns) = (numeric.rows.into(), numeric.columns.into());
    if numeric.form == Form::Matrix {
        (columns, rows)
    } else {
        (rows, columns)
    }
}

/// The lengths of an array's dimensions, outermost first.
pub(super) fn dimensions(module: &Module, mut ty: TypeId) -> Vec<u32> {
    let mut lengths = Vec::new();
    while let Type::Array { element, length } = module.ty(ty) {
        lengths.push(length);
        ty = element;
    }
    lengths
}

fn round_up(value: u32, multiple: u32) -> u32 {
    value
        .checked_next_multiple_of(multiple)
        .unwrap_or(u32::MAX / multiple * multiple)
}

/// The size of a type, without the padding after its last vector unless the packing is [`Packing::Legacy`].
pub fn size(module: &Module, ty: TypeId, packing: Packing) -> u32 {
    match contents(module, ty) {
        Type::Numeric(numeric) => {
            let (count, length) = vectors(numeric);
            packing.repeated(length * packing.scalar_size(numeric.scalar), count)
        }
        Type::Array { element, length } => packing.repeated(size(module, element, packing), length),
        Type::Struct(id) => {
            let mut cursor = Cursor::new(packing);
            for field in &module[id].fields {
                cursor.place(module, field.ty);
            }
            if packing == Packing::Tight {
                round_up(cursor.end, alignment(module, ty))
            } else {
                cursor.end
            }
        }
        _ => 0,
    }
}

/// The distance between the elements of an array of `element`.
pub(super) fn stride(module: &Module, element: TypeId, packing: Packing) -> u32 {
    packing.stride_of(size(module, element, packing))
}

fn alignment(module: &Module, ty: TypeId) -> u32 {
    match module.ty(module.innermost(ty).0) {
        Type::Numeric(numeric) => Packing::Tight.scalar_size(numeric.scalar),
        Type::Struct(id) => module[id]
            .fields
            .iter()
            .map(|field| alignment(module, field.ty))
            .max()
            .unwrap_or(4),
        _ => 4,
    }
}

/// The offset of each field of a struct.
pub fn field_offsets(module: &Module, id: StructId, packing: Packing) -> Vec<u32> {
    let mut cursor = Cursor::new(packing);
    module[id]
        .fields
        .iter()
        .map(|field| cursor.place(module, field.ty))
        .collect()
}

/// Says that a register takes nothing more. Among constants, an array or struct ends one even if it holds no numbers.
const CLOSED: u8 = 0;

/// Places one value after another.
struct Cursor {
    packing: Packing,
    end: u32,
    /// The least width of what the last register holds: a register never mixes precisions. Or [`CLOSED`].
    bits: u8,
}

impl Cursor {
    fn new(packing: Packing) -> Self {
        Self {
            packing,
            end: 0,
            bits: 32,
        }
    }

    fn place(&mut self, module: &Module, ty: TypeId) -> u32 {
        let size = size(module, ty, self.packing);
        let before = self.bits;
        self.bits = trailing_bits(module, ty).unwrap_or(before);
        if size == 0 {
            return if self.bits == CLOSED && self.packing != Packing::Tight {
                round_up(self.end, ROW)
            } else {
                self.end
            };
        }
        let start = match (self.packing, ty.numeric()) {
            (Packing::Tight, _) => round_up(self.end, alignment(module, ty)),
            (Packing::Constants | Packing::Placed, Some(numeric)) if vectors(numeric).0 == 1 => {
                let start = round_up(self.end, self.packing.scalar_size(numeric.scalar));
                let is_open =
                    self.bits == before || (self.packing == Packing::Placed && before != CLOSED);
                let fits = start % ROW + size <= ROW && is_open;
                if fits { start } else { round_up(self.end, ROW) }
            }
            _ => round_up(self.end, ROW),
        };
        self.end = start.saturating_add(size);
        start
    }
}

/// The least width at which a component may be computed.
pub(super) fn least_bits(scalar: Scalar) -> u8 {
    match scalar {
        Scalar::Min10Float => 10,
        Scalar::Min12Int => 12,
        Scalar::Min16Float | Scalar::Min16Int | Scalar::Min16Uint => 16,
        _ => 32,
    }
}

/// What [`Cursor::bits`] is after a value of type `ty`. `None` for a lone object, which leaves it as it was.
fn trailing_bits(module: &Module, ty: TypeId) -> Option<u8> {
    match module.ty(ty) {
        Type::Numeric(numeric) => Some(least_bits(numeric.scalar)),
        Type::Array { element, .. } => Some(trailing_bits(module, element).unwrap_or(CLOSED)),
        Type::Struct(id) => Some(
            module[id]
                .fields
                .iter()
                .rev()
                .find_map(|field| trailing_bits(module, field.ty))
                .unwrap_or(CLOSED),
        ),
        _ => None,
    }
}

/// Calls `visit` with each numeric or object type inside `ty` and its offset, counted from `start`.
pub(super) fn for_each_leaf(
    module: &Module,
    ty: TypeId,
    packing: Packing,
    start: u32,
    visit: &mut impl FnMut(TypeId, u32),
) {
    match contents(module, ty) {
        Type::Void => {}
        Type::Array { element, .. } if module.components(element) == 0 => {}
        Type::Array { element, length } => {
            let stride = stride(module, element, packing);
            for index in 0..length {
                for_each_leaf(
                    module,
                    element,
                    packing,
                    start.saturating_add(index.saturating_mul(stride)),
                    visit,
                );
            }
        }
        Type::Struct(id) => {
            let mut cursor = Cursor::new(packing);
            for field in &module[id].fields {
                for_each_leaf(
                    module,
                    field.ty,
                    packing,
                    start.saturating_add(cursor.place(module, field.ty)),
                    visit,
                );
            }
        }
        _ => visit(ty, start),
    }
}

/// The offset of each component of a numeric type, row by row.
pub(super) fn component_offsets(numeric: Numeric, packing: Packing) -> impl Iterator<Item = u32> {
    let ((row, column), columns) = (packing.steps(numeric), u32::from(numeric.columns));
    (0..numeric.components()).map(move |index| index / columns * row + index % columns * column)
}

/// The offset that the source gives a member of a buffer: `packoffset`, or in `$Globals` a `c` register. A `double`
/// moves on to the first place that suits it.
pub(super) fn requested_offset(
    module: &Module,
    member: VariableId,
    profile: Profile,
) -> Option<u32> {
    let variable = &module[member];
    if variable.buffer.is_some() || variable.storage != Storage::Uniform {
        let offset = variable.pack_offset?.min(u32::MAX / 4) * 4;
        return Some(match variable.ty.numeric() {
            Some(numeric) if numeric.scalar == Scalar::Double => {
                let aligned = round_up(offset, Packing::Constants.scalar_size(Scalar::Double));
                let fits =
                    (aligned % ROW).saturating_add(size(module, variable.ty, Packing::Constants))
                        <= ROW;
                if fits { aligned } else { round_up(offset, ROW) }
            }
            _ => offset,
        });
    }
    registers::find(&variable.registers, b'c', profile)
        .map(|register| register.index.saturating_mul(ROW))
}

/// The rules for the inside of a member of a buffer of constants.
pub(super) fn packing_of(module: &Module, member: VariableId, profile: Profile) -> Packing {
    let variable = &module[member];
    // Only inside a struct do the two differ, so only a struct is worth the search.
    let is_loose_struct = variable.buffer.is_none()
        && variable.storage == Storage::Uniform
        && matches!(module.ty(module.innermost(variable.ty).0), Type::Struct(_));
    let loose = module
        .globals
        .iter()
        .copied()
        .filter(|&id| module[id].buffer.is_none());
    let is_placed = requested_offset(module, member, profile).is_some()
        || (is_loose_struct && places_all(module, loose, profile));
    if is_placed {
        Packing::Placed
    } else {
        Packing::Constants
    }
}

/// In shader model 5.1, one placed member of a buffer makes all count as placed.
fn places_all(
    module: &Module,
    mut members: impl Iterator<Item = VariableId>,
    profile: Profile,
) -> bool {
    profile.at_least(5, 1)
        && members.any(|member| requested_offset(module, member, profile).is_some())
}

/// The positions in `members` in the order in which they are laid out: first those that the source gives a place or,
/// outside a `cbuffer`, a register.
pub(super) fn order(module: &Module, members: &[VariableId], profile: Profile) -> Vec<usize> {
    let is_bound = |&member: &VariableId| {
        let variable = &module[member];
        // A parameter's `c` register means nothing.
        let classes: &[u8] = if variable.storage == Storage::Uniform {
            b"cstu"
        } else {
            b"stu"
        };
        let has_register =
            registers::applying(&variable.registers, profile).any(|it| classes.contains(&it.class));
        requested_offset(module, member, profile).is_some()
            || variable.buffer.is_none() && has_register
    };
    let mut positions: Vec<usize> = (0..members.len()).collect();
    positions.sort_by_key(|&position| !is_bound(&members[position]));
    positions
}

/// The offset of each member of a buffer of constants. Those that the source does not place follow all that it does;
/// in shader model 5.1 they follow the last declared one, whatever lies beyond it.
pub fn place(module: &Module, members: &[VariableId], profile: Profile) -> Vec<u32> {
    let is_placed = places_all(module, members.iter().copied(), profile);
    let mut cursor = Cursor::new(if is_placed {
        Packing::Placed
    } else {
        Packing::Constants
    });
    let mut offsets = vec![0; members.len()];
    for position in order(module, members, profile) {
        let ty = module[members[position]].ty;
        let requested = requested_offset(module, members[position], profile);
        offsets[position] = match (
            requested,
            requested.map_or(0, |_| size(module, ty, Packing::Placed)),
        ) {
            (Some(offset), size @ 1..) => {
                let end = offset.saturating_add(size);
                cursor.end = if profile.at_least(5, 1) {
                    end
                } else {
                    cursor.end.max(end)
                };
                cursor.bits = trailing_bits(module, ty).unwrap_or(cursor.bits);
                offset
            }
            _ => cursor.place(module, ty),
        };
    }
    offsets
}
