//! The constant table (`CTAB`): where an application finds each uniform.

use hlslc_common::Name;
use hlslc_common::reflection::{BaseType, Member, TypeClass, TypeInfo};

use crate::decode::{halves_at, word_at};
use crate::{Comment, Damage, Shader, token};

/// `D3DXREGISTER_SET`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::FromRepr)]
#[repr(u16)]
pub enum RegisterSet {
    Bool,
    Int,
    Float,
    Sampler,
}

impl RegisterSet {
    /// The bytes of a default value for one register.
    pub fn register_size(self) -> usize {
        match self {
            Self::Bool => 4,
            Self::Int | Self::Float => 16,
            Self::Sampler => 0,
        }
    }

    /// The registers that a whole value of type `ty` takes. Saturates.
    pub fn registers(self, ty: &TypeInfo) -> u32 {
        let rows = u32::from(ty.rows);
        let columns = u32::from(ty.columns);
        let each = match (ty.class, self) {
            (TypeClass::Struct, _) => ty.members.iter().fold(0, |sum: u32, member| {
                sum.saturating_add(self.registers(&member.ty))
            }),
            (TypeClass::Object, _) => u32::from(self == Self::Sampler),
            (_, Self::Sampler) => 0,
            (_, Self::Bool) => rows * columns,
            (TypeClass::ColumnMajor, _) => columns,
            _ => rows,
        };
        each.saturating_mul(ty.elements.max(1))
    }
}

/// One uniform in one register set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableEntry {
    pub name: Name,
    pub set: RegisterSet,
    pub register: u16,
    /// The registers that the shader needs, which may be fewer than the type has.
    pub count: u16,
    /// The format has no type names or member offsets, and no unsigned type.
    pub ty: TypeInfo,
    /// The value of every register of the type, as the register set holds it.
    pub default: Option<Vec<u8>>,
}

/// A constant table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstantTable {
    pub creator: Name,
    /// The profile's name.
    pub target: Name,
    /// The shader's version token.
    pub version: u32,
    /// The compile's `D3DCOMPILE_*` flags.
    pub flags: u32,
    /// Sorted by name, since D3DX searches them by halving.
    pub entries: Vec<TableEntry>,
}

const HEADER_SIZE: usize = 28;
const ENTRY_SIZE: usize = 20;
const TYPE_SIZE: usize = 16;
const MEMBER_SIZE: usize = 8;

/// The offsets of the words of the header, after its size.
mod header {
    pub const CREATOR: usize = 4;
    pub const VERSION: usize = 8;
    pub const ENTRY_COUNT: usize = 12;
    pub const ENTRIES: usize = 16;
    pub const FLAGS: usize = 20;
    pub const TARGET: usize = 24;
}

/// The offsets within an entry, after its name.
mod entry {
    pub const REGISTERS: usize = 4;
    pub const TYPE: usize = 12;
    pub const DEFAULT: usize = 16;
}

impl ConstantTable {
    /// The tag of its comment block.
    pub const TAG: [u8; 4] = *b"CTAB";
    /// The creator that hlslc's own tables name.
    pub const CREATOR: Name = Name::new_static(concat!("hlslc ", env!("CARGO_PKG_VERSION")));

    /// The comment block. Its size is for the caller to check against [`Comment::CAPACITY`].
    pub fn encode(&self) -> Comment {
        let mut data = Vec::with_capacity(96 + self.entries.len() * 64);
        data.resize(HEADER_SIZE + self.entries.len() * ENTRY_SIZE, 0);
        let mut writer = Writer { data };
        for (index, entry) in self.entries.iter().enumerate() {
            let name = writer.text(&entry.name);
            let ty = writer.ty(&entry.ty);
            let default = entry
                .default
                .as_ref()
                .map_or(0, |bytes| writer.aligned(bytes.iter().copied()));
            let set_and_register = entry.set as u32 | u32::from(entry.register) << 16;
            writer.fill(
                HEADER_SIZE + index * ENTRY_SIZE,
                &[name, set_and_register, entry.count.into(), ty, default],
            );
        }
        let target = writer.text(&self.target);
        let creator = writer.text(&self.creator);
        let header = HEADER_SIZE as u32;
        let count = self.entries.len() as u32;
        writer.fill(
            0,
            &[
                header,
                creator,
                self.version,
                count,
                if count == 0 { 0 } else { header },
                self.flags,
                target,
            ],
        );
        Comment {
            tag: Self::TAG,
            data: writer.data,
        }
    }

    /// Reads the data of a comment block. Offsets in errors count from its start.
    pub fn decode(data: &[u8]) -> Result<Self, Damage> {
        let mut reader = Reader {
            data,
            budget: MOST_BYTES_READ,
        };
        let first = word_at(data, header::ENTRIES)? as usize;
        let entries = (0..word_at(data, header::ENTRY_COUNT)? as usize)
            .map(|index| reader.entry(first.saturating_add(index * ENTRY_SIZE)));
        Ok(Self {
            entries: entries.collect::<Result<_, _>>()?,
            creator: reader.text(header::CREATOR)?,
            version: word_at(data, header::VERSION)?,
            flags: word_at(data, header::FLAGS)?,
            target: reader.text(header::TARGET)?,
        })
    }
}

impl Shader {
    /// The constant table, unless it was stripped or the shader was assembled.
    pub fn constant_table(&self) -> Result<Option<ConstantTable>, Damage> {
        let table = self
            .comment(&ConstantTable::TAG)
            .map(ConstantTable::decode)
            .transpose();
        table.map_err(|error| {
            Damage::new(
                error.offset,
                format!("in the constant table, {}", error.message),
            )
        })
    }
}

/// Appends to the table. Each method returns the offset of what it has written.
pub(crate) struct Writer {
    pub data: Vec<u8>,
}

impl Writer {
    pub fn fill(&mut self, offset: usize, words: &[u32]) {
        for (slot, word) in self.data[offset..].chunks_exact_mut(4).zip(words) {
            slot.copy_from_slice(&word.to_le_bytes());
        }
    }

    pub fn text(&mut self, text: &str) -> u32 {
        let offset = self.data.len();
        self.data.extend_from_slice(text.as_bytes());
        self.data.push(0);
        offset as u32
    }

    pub fn aligned(&mut self, bytes: impl IntoIterator<Item = u8>) -> u32 {
        let offset = self.data.len().next_multiple_of(4);
        self.data.resize(offset, token::PADDING);
        self.data.extend(bytes);
        offset as u32
    }

    pub fn ty(&mut self, ty: &TypeInfo) -> u32 {
        let members: Vec<_> = ty
            .members
            .iter()
            .flat_map(|member| [self.text(&member.name), self.ty(&member.ty)])
            .collect();
        let list = if members.is_empty() {
            0
        } else {
            self.aligned(members.into_iter().flat_map(u32::to_le_bytes))
        };
        let base = match ty.base {
            BaseType::UINT | BaseType::MIN12_INT | BaseType::MIN16_INT | BaseType::MIN16_UINT => {
                BaseType::INT
            }
            BaseType::DOUBLE | BaseType::MIN10_FLOAT | BaseType::MIN16_FLOAT => BaseType::FLOAT,
            other => other,
        };
        let halves = [
            ty.class as u16,
            base.0,
            ty.rows,
            ty.columns,
            ty.elements.max(1) as u16,
            ty.members.len() as u16,
        ];
        self.aligned(
            halves
                .into_iter()
                .flat_map(u16::to_le_bytes)
                .chain(list.to_le_bytes()),
        )
    }
}

/// Records may be shared, so a small table could describe a huge tree.
const MOST_BYTES_READ: usize = 1 << 22;
const DEEPEST_STRUCT: usize = 64;

struct Reader<'a> {
    data: &'a [u8],
    /// What is left of [`MOST_BYTES_READ`].
    budget: usize,
}

impl Reader<'_> {
    fn spend(&mut self, offset: usize, bytes: usize) -> Result<(), Damage> {
        self.budget = self
            .budget
            .checked_sub(bytes)
            .ok_or_else(|| Damage::new(offset, "there is too much data"))?;
        Ok(())
    }

    /// The text that the word at `pointer` points to.
    fn text(&mut self, pointer: usize) -> Result<Name, Damage> {
        let rest = self
            .data
            .get(word_at(self.data, pointer)? as usize..)
            .unwrap_or_default();
        let text = std::ffi::CStr::from_bytes_until_nul(rest)
            .map_err(|_| Damage::new(pointer, "a name has no end"))?;
        self.spend(pointer, text.count_bytes())?;
        Ok(text.to_string_lossy().into())
    }

    fn entry(&mut self, offset: usize) -> Result<TableEntry, Damage> {
        let name = self.text(offset)?;
        let [set, register, count] = halves_at(self.data, offset + entry::REGISTERS)?;
        let set = RegisterSet::from_repr(set)
            .ok_or_else(|| Damage::new(offset + entry::REGISTERS, "a register set is unknown"))?;
        let ty = self.ty(offset + entry::TYPE, 0)?;
        let default = match word_at(self.data, offset + entry::DEFAULT)? as usize {
            0 => None,
            start => {
                let rest = self
                    .data
                    .get(start..)
                    .ok_or_else(|| Damage::new(offset + entry::DEFAULT, "a default is missing"))?;
                let size = (set.registers(&ty) as usize)
                    .saturating_mul(set.register_size())
                    .min(rest.len());
                self.spend(offset + entry::DEFAULT, size)?;
                Some(rest[..size].to_vec())
            }
        };
        Ok(TableEntry {
            name,
            set,
            register,
            count,
            ty,
            default,
        })
    }

    /// The type that the word at `pointer` points to.
    fn ty(&mut self, pointer: usize, depth: usize) -> Result<TypeInfo, Damage> {
        self.spend(pointer, TYPE_SIZE)?;
        if depth > DEEPEST_STRUCT {
            return Err(Damage::new(pointer, "structs nest too deeply"));
        }
        let offset = word_at(self.data, pointer)? as usize;
        let [class, base, rows, columns, elements, count] = halves_at(self.data, offset)?;
        let class = TypeClass::from_repr(class)
            .ok_or_else(|| Damage::new(offset, "a type's class is unknown"))?;
        // The pointer to the members is the last word.
        let list = word_at(self.data, offset + TYPE_SIZE - 4)? as usize;
        let mut members = Vec::new();
        let mut next = 0u32;
        for record in (0..usize::from(count)).map(|index| list.saturating_add(index * MEMBER_SIZE))
        {
            let member = Member {
                name: self.text(record)?,
                offset: next,
                ty: self.ty(record + 4, depth + 1)?,
            };
            next = next.saturating_add(RegisterSet::Float.registers(&member.ty).saturating_mul(16));
            members.push(member);
        }
        let elements = if elements > 1 { elements.into() } else { 0 };
        Ok(TypeInfo {
            class,
            base: BaseType(base),
            rows,
            columns,
            elements,
            members,
            ..TypeInfo::default()
        })
    }
}
