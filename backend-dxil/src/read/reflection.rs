//! All that `ID3D12ShaderReflection` and `ID3D12LibraryReflection` say, without reading any code.
//!
//! The module in STAT has everything about a shader. What each function of a library uses is in RDAT.

use hlslc_common::reflection::Resource;
use hlslc_common::signature::{ComponentType, Precision};
use hlslc_common::{Flags, Name};
use hlslc_dxbc::{Chunk, Container, Damage, Tag};
use rustc_hash::FxHashMap;

use super::annotations;
use super::bindings::resource_of_binding;
use crate::interface::{EntryPoint, INPUTS, Interface, OUTPUTS, PATCH, Semantic, ShaderFlags};
use crate::parts::signature::{minimum_precision, register_type, system_value};
use crate::parts::{self, DXIL, RDAT};

/// The most bindings, and bytes of symbols, of all functions together. They may all name one long
/// list, or one long string.
const MOST_ITEMS: usize = 1 << 22;
/// A part starts with its tag and its size, and a section of RDAT with its number and its size.
const HEADER_BYTES: usize = 8;

// Sections of RDAT.
const STRINGS: u32 = 1;
const INDICES: u32 = 2;
const RESOURCES: u32 = 3;
const FUNCTIONS: u32 = 4;

pub struct Reflection {
    pub interface: Interface,
    /// One for each of [`Interface::listed_bindings`].
    pub resources: Vec<Resource>,
    /// The compiler that wrote it.
    pub creator: Name,
    /// DXC's counts of instructions, by their names in `dx.counters`.
    pub counters: FxHashMap<Name, u32>,
    /// Of a library, in the order of their symbols.
    pub functions: Vec<LibraryFunction>,
}

pub struct LibraryFunction {
    pub symbol: Name,
    /// The number of a [`Stage`](crate::interface::Stage).
    pub stage: u32,
    /// The bits of the SFI0 part.
    pub features: u64,
    /// Positions in [`Reflection::resources`].
    pub resources: Vec<usize>,
}

/// One register of an element of a signature, with Direct3D's numbers.
pub struct SignatureRow {
    pub semantic: Name,
    pub index: u32,
    pub register: Option<u32>,
    pub system_value: u32,
    pub component_type: ComponentType,
    pub precision: Precision,
    pub mask: u8,
    /// What an input always reads, or what any other element never writes.
    pub access_mask: u8,
    pub stream: u8,
}

/// Reads a container, or the parts STAT and RDAT alone, as DXC's `-Fre` writes them.
pub fn reflect(bytes: &[u8]) -> Result<Reflection, Damage> {
    let container = if Container::is_container(bytes) {
        Container::parse_unchecked(bytes)?
    } else {
        loose_parts(bytes)?
    };
    let part = container.find(Tag::STAT).or(container.find(DXIL));
    let part = part.ok_or_else(|| Damage::new(0, "there is no DXIL"))?;
    let (module, interface) = parts::read_program(part)?;

    let has_16_bit_types = interface.entries[0]
        .flags
        .contains(ShaderFlags::NATIVE_LOW_PRECISION);
    let mut flags = Flags::empty();
    flags.set(Flags::NATIVE_16_BIT_TYPES, has_16_bit_types);
    let annotations = annotations::Annotations::new(&module, flags);
    let resources = interface
        .listed_bindings()
        .map(|(range_id, binding)| Resource {
            range_id,
            constants: annotations.variables(binding).unwrap_or_default(),
            ..resource_of_binding(binding)
        });

    let first_of = |name| module.node(module.named(name).first().copied());
    let creator = first_of("llvm.ident")
        .first()
        .and_then(|&it| module.metadata_string(it));
    let counters = first_of("dx.counters")
        .as_chunks()
        .0
        .iter()
        .filter_map(|&[name, count]| {
            let count = module.number(module.metadata_value(count)?)?;
            Some((module.metadata_string(name)?.clone(), count as u32))
        });
    let functions = container.find(RDAT).map(|part| functions(part, &interface));
    Ok(Reflection {
        resources: resources.collect(),
        creator: creator.cloned().unwrap_or_default(),
        counters: counters.collect(),
        functions: functions.transpose()?.unwrap_or_default(),
        interface,
    })
}

/// What starts at `at` with a word and its size: that word, and the bytes after the two.
fn sized<'a>(whole: Chunk<'a>, at: usize) -> Result<(u32, Chunk<'a>), Damage> {
    let [first, size] = whole.words(at)?;
    let start = at + HEADER_BYTES;
    let inner = Chunk {
        offset: whole.offset + start,
        data: whole.bytes(start, size as usize)?,
        ..whole
    };
    Ok((first, inner))
}

fn loose_parts(data: &[u8]) -> Result<Container<'_>, Damage> {
    let whole = Chunk {
        tag: Tag::STAT,
        offset: 0,
        data,
    };
    let mut container = Container::default();
    let mut at = 0;
    while at < data.len() {
        let (tag, mut part) = sized(whole, at)?;
        part.tag = Tag(tag.to_le_bytes());
        at = part.offset + part.data.len();
        container.chunks.push(part);
    }
    Ok(container)
}

/// The first `N` words of each record of a table, which starts with their number and their size.
fn records<const N: usize>(table: Chunk<'_>) -> Result<Vec<[u32; N]>, Damage> {
    if table.data.is_empty() {
        return Ok(Vec::new());
    }
    let [count, size] = table.words(0)?;
    let size = size as usize;
    if size < size_of::<[u32; N]>() {
        return Err(table.damage(0, "the records of a table are too short"));
    }
    let positions = table.records(HEADER_BYTES as u32, count, size)?;
    positions.map(|at| table.words(at)).collect()
}

fn functions(part: Chunk<'_>, interface: &Interface) -> Result<Vec<LibraryFunction>, Damage> {
    let [_version, count] = part.words(0)?;
    let mut sections = FxHashMap::default();
    for index in 0..count as usize {
        let (number, section) = sized(part, part.word(HEADER_BYTES + 4 * index)? as usize)?;
        sections.insert(number, section);
    }
    let section = |number| {
        sections
            .get(&number)
            .copied()
            .unwrap_or(Chunk { data: &[], ..part })
    };

    let listed = interface.listed_bindings().enumerate();
    let positions: FxHashMap<_, _> = listed
        .map(|(position, (id, binding))| ([binding.ty.class as u32, id], position))
        .collect();
    let resources = records::<3>(section(RESOURCES))?;
    let position_of = |record: u32| {
        let found = resources.get(record as usize);
        let found = found.and_then(|&[class, _kind, id]| positions.get(&[class, id]));
        found
            .copied()
            .ok_or_else(|| part.damage(0, "a function uses a resource that is not declared"))
    };

    let mut functions = Vec::new();
    let mut items = 0usize;
    let mut count = |more: usize| {
        items = items.saturating_add(more);
        let too_many = || part.damage(0, "the functions pass the limit on names and bindings");
        (items <= MOST_ITEMS).then_some(()).ok_or_else(too_many)
    };
    for [symbol, _, list, _, stage, _, _, low, high] in records(section(FUNCTIONS))? {
        let symbol = section(STRINGS).string(symbol)?;
        count(symbol.len())?;
        let mut resources = Vec::new();
        if list != u32::MAX {
            // A list is named by its position in words, and starts with its length.
            let start = (list as usize).saturating_mul(4);
            let length = section(INDICES).word(start)? as usize;
            count(length)?;
            for index in 1..=length {
                resources.push(position_of(section(INDICES).word(start + 4 * index)?)?);
            }
        }
        functions.push(LibraryFunction {
            symbol,
            stage,
            features: u64::from(high) << 32 | u64::from(low),
            resources,
        });
    }
    functions.sort_by(|first, second| first.symbol.cmp(&second.symbol));
    Ok(functions)
}

impl Reflection {
    /// The inputs, the outputs, and the patch constants or what a mesh gives for each primitive.
    pub fn signatures(&self) -> [Vec<SignatureRow>; 3] {
        [INPUTS, OUTPUTS, PATCH].map(|signature| rows(&self.interface.entries[0], signature))
    }
}

fn rows(entry: &EntryPoint, signature: usize) -> Vec<SignatureRow> {
    let is_native = entry.flags.contains(ShaderFlags::NATIVE_LOW_PRECISION);
    let mut rows = Vec::new();
    for element in &entry.signatures[signature] {
        let (first, column) = element.start.unzip();
        let shifted = |columns: u8| columns << column.unwrap_or(0).min(3) & 0xf;
        let used = shifted(element.used);
        let precision = if is_native {
            Precision::Full
        } else {
            minimum_precision(element.component)
        };
        // An element of minimum precision has the type of its 32-bit register.
        let component_type = match precision {
            Precision::Min16Float => ComponentType::Float,
            Precision::Min16Int => ComponentType::Sint,
            Precision::Min16Uint => ComponentType::Uint,
            _ => register_type(element.component),
        };
        for (row, &index) in (0..).zip(&element.indices) {
            rows.push(SignatureRow {
                semantic: match element.semantic {
                    Semantic::Arbitrary => element.name.clone(),
                    _ => element.name.to_ascii_uppercase().into(),
                },
                index,
                register: first.map(|first: u32| first.saturating_add(row)),
                system_value: system_value(element.semantic, index, entry.domain),
                component_type,
                precision,
                mask: shifted((1 << element.columns.min(4)) - 1),
                access_mask: if signature == INPUTS {
                    used
                } else {
                    !used & 0xf
                },
                stream: element.stream,
            });
        }
    }
    rows
}
