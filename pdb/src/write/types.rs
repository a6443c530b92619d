//! The streams of types and of functions, and where a type has its components.

use hlslc_common::data_type::{DataScalar, DataStep, DataType};
use hlslc_common::reflection::TypeClass;
use indexmap::IndexMap;

use super::tables::{hash_bytes, hash_name};
use crate::Function;
use crate::bytes::{Append, name_bytes};
use crate::codeview::*;

/// The most bytes of a record, without its length.
pub const LONGEST_RECORD: usize = 0xff00;

/// How the vectors of a value lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// With no gaps.
    Packed,
    /// As in an indexable temporary: each starts a register, and a matrix goes row by row.
    Registers,
}

pub fn scalar_bytes(scalar: DataScalar) -> u32 {
    use DataScalar::*;
    match scalar {
        Float16 | Int16 | Uint16 => 2,
        Double | Int64 | Uint64 => 8,
        _ => 4,
    }
}

impl Layout {
    fn stride(self, size: u32) -> u32 {
        match self {
            Self::Packed => size,
            Self::Registers => size.next_multiple_of(REGISTER_BYTES),
        }
    }

    fn size_of_run(self, size: u32, count: u32) -> u32 {
        self.stride(size) * count.saturating_sub(1) + size
    }

    fn is_row_major(self, ty: &DataType) -> bool {
        self == Self::Registers || ty.class != TypeClass::ColumnMajor
    }

    /// How many vectors a scalar, vector or matrix has, and the bytes of each.
    fn vectors(self, ty: &DataType) -> (u32, u32) {
        let [count, length] = match self.is_row_major(ty) {
            true => [ty.rows, ty.columns],
            false => [ty.columns, ty.rows],
        };
        (count.into(), u32::from(length) * scalar_bytes(ty.scalar))
    }

    /// The offset of each field, then the size of the struct.
    fn offsets(self, ty: &DataType) -> Vec<u32> {
        let mut offsets = Vec::new();
        let mut end = 0;
        for field in &ty.fields {
            offsets.push(self.stride(end));
            end = self.stride(end) + self.size(&field.ty);
        }
        offsets.push(end);
        offsets
    }

    /// The size of `ty` if it had only the dimensions from `depth` on.
    fn size_within(self, ty: &DataType, depth: usize) -> u32 {
        let element = if ty.is_struct() {
            self.offsets(ty)[ty.fields.len()]
        } else {
            let (count, size) = self.vectors(ty);
            self.size_of_run(size, count)
        };
        let lengths = ty.dimensions[depth..].iter().rev();
        lengths.fold(element, |size, &length| self.size_of_run(size, length))
    }

    pub fn size(self, ty: &DataType) -> u32 {
        self.size_within(ty, 0)
    }

    /// The offset and the size of a component.
    pub fn locate(self, mut ty: &DataType, component: u32) -> Option<(u32, u32)> {
        let path = ty.locate(component)?;
        let mut offset = 0;
        let mut depth = 0;
        for step in path.steps {
            match step {
                DataStep::Element { index, .. } => {
                    depth += 1;
                    offset += index * self.stride(self.size_within(ty, depth));
                }
                DataStep::Field(field) => {
                    offset += self.offsets(ty)[field as usize];
                    ty = &ty.fields[field as usize].ty;
                    depth = 0;
                }
            }
        }
        let [major, minor] = match self.is_row_major(ty) {
            true => [path.row, path.column],
            false => [path.column, path.row],
        };
        let size = scalar_bytes(ty.scalar);
        offset += u32::from(major) * self.stride(self.vectors(ty).1) + u32::from(minor) * size;
        Some((offset, size))
    }
}

/// The records of one stream, each once, with their hashes.
#[derive(Default)]
pub struct Records(IndexMap<Vec<u8>, u32>);

fn pad(record: &mut Vec<u8>) {
    let count = record.len().next_multiple_of(4) - record.len();
    record.extend((1..=count as u8).rev().map(|left| LF_PAD0 + left));
}

impl Records {
    /// The index of a record. `None` if it is too long.
    fn add(&mut self, kind: u16, fill: impl FnOnce(&mut Vec<u8>)) -> Option<u32> {
        let mut record = Vec::new();
        record.halves(&[0, kind]);
        fill(&mut record);
        pad(&mut record);
        let length = Some(record.len() - 2).filter(|&it| it <= LONGEST_RECORD)? as u16;
        record[..2].copy_from_slice(&length.to_le_bytes());
        let hash = hash_bytes(&record);
        let entry = self.0.entry(record);
        let index = entry.index() as u32;
        entry.or_insert(hash);
        Some(FIRST_TYPE + index)
    }

    /// The index of a type. `None` if it is too large: RenderDoc reads only sizes of 15 bits.
    pub fn add_type(&mut self, ty: &DataType, layout: Layout) -> Option<u32> {
        if layout.size(ty) >= u32::from(LF_NUMERIC) {
            return None;
        }
        let mut index = if ty.is_struct() {
            self.add_struct(ty, layout)?
        } else {
            self.add_numeric(ty, layout)?
        };
        for depth in (0..ty.dimensions.len()).rev() {
            let stride = layout.stride(layout.size_within(ty, depth + 1));
            index = self.add(LF_STRIDED_ARRAY, |out| {
                out.words(&[index, T_ULONG, stride]);
                out.half(layout.size_within(ty, depth) as u16).name("");
            })?;
        }
        Some(index)
    }

    fn add_scalar(&mut self, scalar: DataScalar) -> Option<u32> {
        use DataScalar::*;
        let mut built_in = |kind| {
            self.add(LF_HLSL, |out| {
                out.word(0).halves(&[kind, 0, COMPONENT_BYTES as u16]);
            })
        };
        Some(match scalar {
            Bool => T_BOOL32FF,
            Int => T_INT4,
            Uint => T_UINT4,
            Float => T_REAL32,
            Double => T_REAL64,
            Half => T_REAL32PP,
            Min16Float => built_in(CV_BI_HLSL_MIN16FLOAT)?,
            Min16Int => built_in(CV_BI_HLSL_MIN16INT)?,
            Min16Uint => built_in(CV_BI_HLSL_MIN16UINT)?,
            Float16 => T_REAL16,
            Int16 => T_INT2,
            Uint16 => T_UINT2,
            Int64 => T_INT8,
            Uint64 => T_UINT8,
        })
    }

    fn add_numeric(&mut self, ty: &DataType, layout: Layout) -> Option<u32> {
        let scalar = self.add_scalar(ty.scalar)?;
        let size = layout.size_within(ty, ty.dimensions.len()) as u16;
        let base: &str = ty.scalar.into();
        let [rows, columns] = [ty.rows, ty.columns].map(u32::from);
        if ty.is_matrix() {
            self.add(LF_MATRIX, |out| {
                out.words(&[scalar, rows, columns, layout.stride(layout.vectors(ty).1)]);
                out.push(layout.is_row_major(ty).into());
                out.half(size).name(&format!("{base}{rows}x{columns}"));
            })
        } else if ty.class == TypeClass::Vector {
            self.add(LF_VECTOR, |out| {
                out.words(&[scalar, columns]);
                out.half(size).name(&format!("{base}{columns}"));
            })
        } else {
            Some(scalar)
        }
    }

    fn add_struct(&mut self, ty: &DataType, layout: Layout) -> Option<u32> {
        const PUBLIC: u16 = 3;
        let offsets = layout.offsets(ty);
        let mut members = Vec::new();
        for (field, &offset) in ty.fields.iter().zip(&offsets) {
            let index = self.add_type(&field.ty, layout)?;
            members.halves(&[LF_MEMBER, PUBLIC]).word(index);
            members.half(offset as u16).name(&field.name);
            pad(&mut members);
        }
        let list = self.add(LF_FIELDLIST, |out| out.extend(members))?;
        let index = self.add(LF_STRUCTURE, |out| {
            // It has no properties, no derived classes and no table of methods.
            out.halves(&[ty.fields.len() as u16, 0])
                .words(&[list, 0, 0]);
            out.half(offsets[ty.fields.len()] as u16).name(&ty.name);
        })?;
        // A struct is found by its name.
        self.0[(index - FIRST_TYPE) as usize] = hash_name(&name_bytes(&ty.name));
        Some(index)
    }

    /// The index of a function's type, or 0, which stands for none.
    pub fn add_signature(&mut self, function: &Function) -> u32 {
        const CV_CALL_INLINE: u16 = 0x17;
        let mut index_of = |ty| self.add_type(ty, Layout::Packed);
        let result = function.result.as_ref().and_then(&mut index_of);
        let parameters: Vec<u32> = function.parameters.iter().filter_map(index_of).collect();
        let list = self.add(LF_ARGLIST, |out| {
            out.word(parameters.len() as u32).words(&parameters);
        });
        let signature = list.and_then(|list| {
            self.add(LF_PROCEDURE, |out| {
                out.word(result.unwrap_or(T_VOID));
                out.halves(&[CV_CALL_INLINE, parameters.len() as u16]);
                out.word(list);
            })
        });
        signature.unwrap_or(0)
    }

    /// The index of a function. Two of the same name and type would have one record, though they
    /// stand on different lines, so the second gets a number before its name.
    pub fn add_function(&mut self, name: &str, signature: u32) -> u32 {
        let fresh = FIRST_TYPE + self.0.len() as u32;
        let mut add = |name: &str| {
            self.add(LF_FUNC_ID, |out| {
                out.words(&[0, signature]).name(name);
            })
        };
        if add(name) != Some(fresh) {
            add(&format!("{}:{name}", fresh - FIRST_TYPE));
        }
        fresh
    }

    /// The stream of the records, and that of their hashes, which has the number `hash_stream`.
    pub fn to_streams(&self, hash_stream: usize) -> [Vec<u8>; 2] {
        const VERSION: u32 = 20_040_203;
        const HEADER_BYTES: u32 = 56;
        const BUCKETS: u32 = 0x3ffff;
        /// A reader finds a record from the nearest earlier one whose offset is listed.
        const OFFSET_INTERVAL: usize = 8192;
        let mut records = Vec::new();
        let mut hashes = Vec::new();
        let mut offsets = Vec::new();
        let mut next_listed = 0;
        for ((record, hash), index) in self.0.iter().zip(FIRST_TYPE..) {
            if records.len() >= next_listed {
                offsets.words(&[index, records.len() as u32]);
                next_listed = records.len() + OFFSET_INTERVAL;
            }
            records.extend_from_slice(record);
            hashes.word(hash % BUCKETS);
        }
        let end = FIRST_TYPE + self.0.len() as u32;
        let [hash_bytes, offset_bytes] = [hashes.len(), offsets.len()].map(|it| it as u32);
        let mut out = Vec::new();
        out.words(&[VERSION, HEADER_BYTES, FIRST_TYPE, end, records.len() as u32]);
        out.halves(&[hash_stream as u16, u16::MAX]);
        out.words(&[4, BUCKETS, 0, hash_bytes, hash_bytes, offset_bytes]);
        out.words(&[hash_bytes + offset_bytes, 0]);
        out.extend(records);
        hashes.extend(offsets);
        [out, hashes]
    }
}
