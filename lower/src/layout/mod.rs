//! Where the components of a type lie in memory. Offsets and sizes are in bytes, and saturate.
//!
//! Objects take no room, since they have registers of their own. `docs/binding.md` gives the rules
//! as a user sees them.

mod members;
pub(crate) mod planes;

use hlslc_hir::{Form, Module, Numeric, Object, Scalar, StructId, Type, TypeId};

pub use self::members::place;
pub(crate) use self::members::{order, packing_of, place_in_dxil, requested_offset};

/// The bytes of a row, which is one register of four words.
pub(crate) const ROW: u32 = 16;

/// The bytes of a word.
pub(crate) const WORD: u32 = 4;

/// A set of layout rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// A `cbuffer` or `tbuffer`. Vectors of one precision share a row but never straddle two, and
    /// an aggregate starts a new one.
    Constants,
    /// The same inside a variable that the source places, or any in DXIL, where precisions may share a row.
    Placed,
    /// Direct3D 9's constants. Every vector has a row to itself, and every scalar is one word.
    Legacy,
    /// Structured buffers and `groupshared` memory, with no padding but what aligns each number to
    /// its size.
    Tight,
}

/// The distances between the components of a vector or matrix.
#[derive(Clone, Copy)]
pub(crate) struct Strides {
    /// From one of its rows to the next.
    pub row: u32,
    pub column: u32,
    columns: u32,
}

impl Strides {
    /// The offset of a component. Components are counted row after row, whatever the majority.
    pub fn offset_of(self, component: u32) -> u32 {
        component / self.columns * self.row + component % self.columns * self.column
    }
}

impl Packing {
    pub(crate) const COUNT: usize = Self::Tight as usize + 1;

    /// The bytes of one component.
    pub(crate) fn scalar_size(self, scalar: Scalar) -> u32 {
        if self == Self::Legacy {
            WORD
        } else {
            scalar.width().bytes()
        }
    }

    /// The distance between neighbours of `size` bytes in an array or matrix.
    pub(crate) fn stride_of(self, size: u32) -> u32 {
        match self {
            Self::Tight => size,
            _ => round_up(size, ROW),
        }
    }

    /// The size of `count` neighbours of `size` bytes.
    pub(crate) fn size_of_run(self, size: u32, count: u32) -> u32 {
        let Some(before_last) = count.checked_sub(1) else {
            return 0;
        };
        let stride = self.stride_of(size);
        let last = if self == Self::Legacy { stride } else { size };
        stride.saturating_mul(before_last).saturating_add(last)
    }

    pub(crate) fn strides(self, numeric: Numeric) -> Strides {
        let within = self.scalar_size(numeric.scalar);
        let between = self.stride_of(within * Vectors::of(numeric).length);
        let (row, column) = match numeric.form {
            Form::Matrix => (within, between),
            _ => (between, within),
        };
        Strides {
            row,
            column,
            columns: numeric.columns.into(),
        }
    }
}

/// The vectors that hold a numeric type: the columns of a column-major matrix, and else the rows.
#[derive(Clone, Copy)]
pub(crate) struct Vectors {
    pub count: u32,
    pub length: u32,
}

impl Vectors {
    pub fn of(numeric: Numeric) -> Self {
        let (count, length) = match numeric.form {
            Form::Matrix => (numeric.columns, numeric.rows),
            _ => (numeric.rows, numeric.columns),
        };
        Self {
            count: count.into(),
            length: length.into(),
        }
    }
}

/// The contents of a type, where a patch is an array of its control points.
#[inline]
pub(crate) fn contents(module: &Module, ty: TypeId) -> Type {
    match module.ty(ty) {
        Type::Object(
            Object::InputPatch { element, length } | Object::OutputPatch { element, length },
        ) => Type::Array { element, length },
        other => other,
    }
}

/// The lengths of an array's dimensions, outermost first.
pub(crate) fn dimensions(module: &Module, mut ty: TypeId) -> Vec<u32> {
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

/// The size of a type. Only [`Packing::Legacy`] counts the padding after its last vector.
pub fn size(module: &Module, ty: TypeId, packing: Packing) -> u32 {
    match contents(module, ty) {
        Type::Numeric(numeric) => {
            let Vectors { count, length } = Vectors::of(numeric);
            let mut bytes = packing.scalar_size(numeric.scalar);
            // In a buffer of constants DXC leaves a word for each component of a matrix, though it
            // packs those of 16 bits closely within a vector.
            if numeric.is_matrix() && packing != Packing::Tight {
                bytes = bytes.max(WORD);
            }
            packing.size_of_run(length * bytes, count)
        }
        Type::Array { element, length } => {
            packing.size_of_run(size(module, element, packing), length)
        }
        Type::Struct(id) => lay_out_struct(module, id, packing, |_| {}),
        _ => 0,
    }
}

/// The offset of each field of a struct.
pub fn field_offsets(module: &Module, id: StructId, packing: Packing) -> Vec<u32> {
    let mut offsets = Vec::with_capacity(module[id].fields.len());
    lay_out_struct(module, id, packing, |offset| offsets.push(offset));
    offsets
}

/// Calls `visit` with the offset of each field, and returns the size of the struct.
pub(crate) fn lay_out_struct(
    module: &Module,
    id: StructId,
    packing: Packing,
    mut visit: impl FnMut(u32),
) -> u32 {
    let mut cursor = Cursor::new(packing);
    for field in &module[id].fields {
        visit(cursor.place(module, field.ty));
    }
    match packing {
        Packing::Tight => round_up(cursor.end, struct_alignment(module, id)),
        _ => cursor.end,
    }
}

/// The alignment of a type under [`Packing::Tight`].
fn alignment(module: &Module, ty: TypeId) -> u32 {
    match module.ty(module.innermost(ty).0) {
        Type::Numeric(numeric) => Packing::Tight.scalar_size(numeric.scalar),
        Type::Struct(id) => struct_alignment(module, id),
        _ => 1,
    }
}

fn struct_alignment(module: &Module, id: StructId) -> u32 {
    let fields = module[id].fields.iter();
    fields
        .map(|field| alignment(module, field.ty))
        .fold(1, u32::max)
}

/// The least width in bits at which a component may be computed.
pub(crate) fn least_bits(scalar: Scalar) -> u8 {
    match scalar {
        Scalar::Min10Float => 10,
        Scalar::Min12Int => 12,
        Scalar::Min16Float | Scalar::Min16Int | Scalar::Min16Uint => 16,
        _ => 32,
    }
}

/// What may still go into the last row of a buffer of constants.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LastRow {
    /// Numbers with these [`least_bits`].
    Open(u8),
    /// Nothing. An array or a struct ends a row even if it holds no numbers.
    Closed,
}

impl LastRow {
    /// The state after a value of type `ty`. A lone object leaves it as it was, and gives `None`.
    fn after(module: &Module, ty: TypeId) -> Option<Self> {
        let inner = match module.ty(ty) {
            Type::Numeric(numeric) => Some(Self::Open(least_bits(numeric.scalar))),
            Type::Array { element, .. } => Self::after(module, element),
            Type::Struct(id) => {
                let mut fields = module[id].fields.iter().rev();
                fields.find_map(|field| Self::after(module, field.ty))
            }
            _ => return None,
        };
        Some(inner.unwrap_or(Self::Closed))
    }
}

/// Places one value after another.
struct Cursor {
    packing: Packing,
    end: u32,
    last_row: LastRow,
}

impl Cursor {
    fn new(packing: Packing) -> Self {
        Self {
            packing,
            end: 0,
            last_row: LastRow::Open(least_bits(Scalar::Float)),
        }
    }

    /// The offset of the next value, which has the type `ty`.
    fn place(&mut self, module: &Module, ty: TypeId) -> u32 {
        let size = size(module, ty, self.packing);
        let before = self.last_row;
        self.last_row = LastRow::after(module, ty).unwrap_or(before);
        let next_row = round_up(self.end, ROW);
        if size == 0 {
            let ends_row = self.last_row == LastRow::Closed && self.packing != Packing::Tight;
            return if ends_row { next_row } else { self.end };
        }
        let may_share_row = match self.packing {
            Packing::Constants => before == self.last_row,
            Packing::Placed => before != LastRow::Closed,
            Packing::Legacy | Packing::Tight => false,
        };
        let start = match ty.numeric() {
            _ if self.packing == Packing::Tight => round_up(self.end, alignment(module, ty)),
            Some(numeric) if may_share_row && Vectors::of(numeric).count == 1 => {
                fit_in_row(self.end, self.packing.scalar_size(numeric.scalar), size)
            }
            _ => next_row,
        };
        self.end = start.saturating_add(size);
        start
    }
}

/// The first aligned offset from `from` on at which `size` bytes do not straddle two rows, or else
/// the start of the next row.
fn fit_in_row(from: u32, alignment: u32, size: u32) -> u32 {
    let aligned = round_up(from, alignment);
    if (aligned % ROW).saturating_add(size) <= ROW {
        aligned
    } else {
        round_up(from, ROW)
    }
}

/// Calls `visit` with each numeric or object type inside `ty` and its offset, counted from `start`.
pub(crate) fn for_each_leaf(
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
            let stride = packing.stride_of(size(module, element, packing));
            for index in 0..length {
                let offset = start.saturating_add(index.saturating_mul(stride));
                for_each_leaf(module, element, packing, offset, visit);
            }
        }
        Type::Struct(id) => {
            let mut cursor = Cursor::new(packing);
            for field in &module[id].fields {
                let offset = start.saturating_add(cursor.place(module, field.ty));
                for_each_leaf(module, field.ty, packing, offset, visit);
            }
        }
        _ => visit(ty, start),
    }
}

/// The offset of each component of a numeric type, row after row.
pub(crate) fn component_offsets(numeric: Numeric, packing: Packing) -> impl Iterator<Item = u32> {
    let strides = packing.strides(numeric);
    (0..numeric.components()).map(move |component| strides.offset_of(component))
}
