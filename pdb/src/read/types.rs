//! Reads the stream of types, as far as is needed to name the component at an offset.

use std::fmt::Write;

use crate::Malformed;
use crate::bytes::Cursor;
use crate::codeview::*;

/// How many arrays, structs and aliases a name may lead through.
const DEEPEST_TYPE: usize = 64;

enum Type {
    Vector {
        scalar_bytes: u32,
        length: u32,
    },
    Matrix {
        scalar_bytes: u32,
        stride: u32,
        is_row_major: bool,
    },
    Array {
        element: u32,
        stride: u32,
    },
    Fields(Vec<Field>),
    /// A struct, by its list of fields, or another name for a type.
    Alias(u32),
    Other,
}

struct Field {
    name: String,
    offset: u32,
    ty: u32,
}

/// By index, from [`FIRST_TYPE`], each with its size.
pub struct Types(Vec<(Type, u32)>);

fn numeric(record: &mut Cursor<'_>) -> Result<u32, Malformed> {
    match record.half()? {
        LF_USHORT => record.half().map(u32::from),
        LF_ULONG => record.word(),
        small => Ok(small.into()),
    }
}

/// The members that a list starts with. Any other entry has no length, and so ends the list.
fn fields(mut record: Cursor<'_>) -> Result<Vec<Field>, Malformed> {
    let mut fields = Vec::new();
    while record.half() == Ok(LF_MEMBER) {
        record.half()?;
        let ty = record.word()?;
        let offset = numeric(&mut record)?;
        let name = record.name()?;
        fields.push(Field { name, offset, ty });
        while record.0.first().is_some_and(|&byte| byte > LF_PAD0) {
            record.byte()?;
        }
    }
    fields.sort_by_key(|field| field.offset);
    Ok(fields)
}

impl Types {
    pub fn read(stream: &[u8]) -> Result<Self, Malformed> {
        let [_, header_bytes] = Cursor(stream).words()?;
        let mut records = Cursor(stream);
        records.take(header_bytes as usize)?;
        let mut types = Self(Vec::new());
        while !records.is_empty() {
            let (kind, record) = records.record()?;
            types.0.push(types.parse(kind, record)?);
        }
        Ok(types)
    }

    fn parse(&self, kind: u16, mut record: Cursor<'_>) -> Result<(Type, u32), Malformed> {
        let ty = match kind {
            LF_VECTOR => {
                let [scalar, length] = record.words()?;
                let scalar_bytes = self.size(scalar).max(1);
                Type::Vector {
                    scalar_bytes,
                    length,
                }
            }
            LF_MATRIX => {
                let [scalar, _, _, stride] = record.words()?;
                Type::Matrix {
                    scalar_bytes: self.size(scalar).max(1),
                    stride: stride.max(1),
                    is_row_major: record.byte()? & 1 != 0,
                }
            }
            LF_STRIDED_ARRAY => {
                let [element, _, stride] = record.words()?;
                let stride = stride.max(1);
                Type::Array { element, stride }
            }
            LF_STRUCTURE | LF_CLASS => Type::Alias(record.words::<4>()?[1]),
            LF_FIELDLIST => return Ok((Type::Fields(fields(record)?), 0)),
            LF_MODIFIER_EX | LF_ALIAS => {
                let inner = record.word()?;
                return Ok((Type::Alias(inner), self.size(inner)));
            }
            _ => return Ok((Type::Other, COMPONENT_BYTES)),
        };
        Ok((ty, numeric(&mut record)?))
    }

    fn get(&self, index: u32) -> Option<&(Type, u32)> {
        self.0.get(index.checked_sub(FIRST_TYPE)? as usize)
    }

    pub fn size(&self, index: u32) -> u32 {
        match (self.get(index), index) {
            (Some(&(_, size)), _) => size,
            (None, T_REAL64 | T_INT8 | T_UINT8) => 2 * COMPONENT_BYTES,
            (None, _) => COMPONENT_BYTES,
        }
    }

    /// Appends to `name` the way to the component at `offset` in a value of the type `index`.
    pub fn append_path(&self, name: &mut String, mut index: u32, mut offset: u32) {
        for _ in 0..DEEPEST_TYPE {
            match self.get(index).map(|(ty, _)| ty) {
                Some(&Type::Alias(inner)) => index = inner,
                Some(&Type::Array { element, stride }) => {
                    let _ = write!(name, "[{}]", offset / stride);
                    offset %= stride;
                    index = element;
                }
                Some(Type::Fields(fields)) => {
                    let before = fields.partition_point(|field| field.offset <= offset);
                    let Some(field) = fields[..before].last() else {
                        return;
                    };
                    let _ = write!(name, ".{}", field.name);
                    offset -= field.offset;
                    index = field.ty;
                }
                Some(&Type::Vector {
                    scalar_bytes,
                    length: 2..,
                }) => {
                    name.push('.');
                    return name.extend("xyzw".chars().nth((offset / scalar_bytes) as usize));
                }
                Some(&Type::Matrix {
                    scalar_bytes,
                    stride,
                    is_row_major,
                }) => {
                    let mut at = [offset / stride, offset % stride / scalar_bytes];
                    if !is_row_major {
                        at.reverse();
                    }
                    let _ = write!(name, "._m{}{}", at[0], at[1]);
                    return;
                }
                _ => return,
            }
        }
    }
}
