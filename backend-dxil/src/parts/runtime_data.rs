//! The part RDAT: what the runtime needs to link a library without reading the module.
//!
//! It is a list of tables whose records refer to three pools: of strings, of lists of indices, and
//! of bytes. A pool holds each item once, in the order of first use.

use std::collections::BTreeMap;

use hlslc_common::Name;
use hlslc_common::library::SubobjectKind;
use rustc_hash::FxHashMap;

use super::pipeline_state::{runs_per_sample, writes_depth};
use super::{pad, push_words};
use crate::interface::{
    Binding, EntryPoint, INPUTS, Interface, OUTPUTS, PATCH, Semantic, ShaderFlags,
    SignatureElement, Stage,
};

const VERSION: u32 = 0x10;
/// A reference to nothing.
const NULL: u32 = u32::MAX;
/// The offset and the size of no bytes. A library has no tables of dependences.
const NO_BYTES: [u32; 2] = [0; 2];

/// The sections, in the order in which they are written, with their numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Strings,
    Resources,
    Functions,
    Indices,
    Bytes,
    Subobjects,
    Elements,
    Vertex,
    Pixel,
    Hull,
    Domain,
    Geometry,
    Compute,
    Mesh,
    Amplification,
}

impl Section {
    fn number(self) -> u32 {
        match self {
            Self::Strings => 1,
            Self::Indices => 2,
            Self::Resources => 3,
            Self::Functions => 4,
            Self::Bytes => 5,
            Self::Subobjects => 6,
            later => 13 + (later as u32 - Self::Elements as u32),
        }
    }
}

/// A function that a library defines.
pub(crate) struct Function<'a> {
    pub symbol: Name,
    pub name: Name,
    /// Absent unless it is a shader.
    pub entry: Option<&'a EntryPoint>,
    /// The positions of its bindings, and the symbols of the functions that it imports.
    pub bindings: Vec<usize>,
    pub imports: Vec<Name>,
    pub flags: ShaderFlags,
    /// A bit for each stage that can run it.
    pub stages: u32,
    /// The least minor version of model 6 that can.
    pub minor: u32,
    pub shared_bytes: u32,
}

/// A part of a state object.
pub(crate) struct Subobject<'a> {
    pub source: &'a hlslc_common::library::Subobject,
    /// The data of the RTS0 part that it would be, if it is a root signature.
    pub root_signature: Vec<u8>,
}

#[derive(Default)]
struct Pool {
    bytes: Vec<u8>,
    offsets: FxHashMap<Vec<u8>, u32>,
}

#[derive(Default)]
struct Writer {
    pools: BTreeMap<Section, Pool>,
    tables: BTreeMap<Section, Vec<Vec<u32>>>,
}

pub(crate) fn write(
    interface: &Interface,
    functions: &[Function<'_>],
    subobjects: &[Subobject<'_>],
    out: &mut Vec<u8>,
) {
    let mut writer = Writer::default();
    writer.string("");
    // By binding, the position of its record.
    let mut records = vec![0; interface.bindings.len()];
    for (id, binding) in interface.listed_bindings() {
        let position = interface
            .bindings
            .iter()
            .position(|it| std::ptr::eq(it, binding));
        records[position.unwrap_or_default()] = writer.resource(id, binding);
    }
    let mut imports: Vec<_> = functions.iter().flat_map(|it| &it.imports).collect();
    imports.dedup();
    imports.into_iter().for_each(|name| _ = writer.string(name));
    functions
        .iter()
        .for_each(|it| writer.function(it, &records));
    subobjects.iter().for_each(|it| writer.subobject(it));

    let mut sections = BTreeMap::new();
    for (section, Pool { mut bytes, .. }) in writer.pools {
        pad(&mut bytes);
        sections.insert(section, bytes);
    }
    for (section, records) in writer.tables {
        let bytes = sections.entry(section).or_default();
        push_words(bytes, &[records.len() as u32, 4 * records[0].len() as u32]);
        records.iter().for_each(|record| push_words(bytes, record));
    }
    push_words(out, &[VERSION, sections.len() as u32]);
    let mut offset = 4 * (2 + sections.len());
    for bytes in sections.values() {
        push_words(out, &[offset as u32]);
        offset += 8 + bytes.len();
    }
    for (section, bytes) in sections {
        push_words(out, &[section.number(), bytes.len() as u32]);
        out.extend(bytes);
    }
}

fn word_of(bytes: [u32; 4]) -> u32 {
    u32::from_le_bytes(bytes.map(|byte| byte as u8))
}

impl Writer {
    /// Gives the offset in bytes.
    fn pooled(&mut self, section: Section, item: Vec<u8>) -> u32 {
        let pool = self.pools.entry(section).or_default();
        *pool.offsets.entry(item).or_insert_with_key(|item| {
            pool.bytes.extend(item);
            (pool.bytes.len() - item.len()) as u32
        })
    }

    fn string(&mut self, text: &str) -> u32 {
        self.pooled(Section::Strings, text.bytes().chain([0]).collect())
    }

    /// A list starts with its length, and is named by its position in words.
    fn list(&mut self, items: &[u32]) -> u32 {
        let words = [items.len() as u32]
            .into_iter()
            .chain(items.iter().copied());
        self.pooled(Section::Indices, words.flat_map(u32::to_le_bytes).collect()) / 4
    }

    fn list_or_null(&mut self, items: &[u32]) -> u32 {
        if items.is_empty() {
            NULL
        } else {
            self.list(items)
        }
    }

    /// Gives the record's position in its table, which holds equal records once.
    fn record(&mut self, section: Section, words: Vec<u32>) -> u32 {
        let table = self.tables.entry(section).or_default();
        let known = table.iter().position(|record| *record == words);
        known.unwrap_or_else(|| {
            table.push(words);
            table.len() - 1
        }) as u32
    }

    fn resource(&mut self, id: u32, binding: &Binding) -> u32 {
        let ty = binding.ty;
        let is_indexed = false;
        let flags = [
            ty.is_coherent,
            ty.has_counter,
            ty.is_rasterizer_ordered,
            is_indexed,
            binding.has_atomics_64,
        ];
        let flags = (0..)
            .zip(flags)
            .map(|(bit, is_set)| u32::from(is_set) << bit)
            .sum();
        let words = vec![
            ty.class as u32,
            ty.kind as u32,
            id,
            binding.space,
            binding.first,
            binding.last(),
            self.string(&binding.name),
            flags,
        ];
        self.record(Section::Resources, words)
    }

    fn function(&mut self, function: &Function<'_>, resource_records: &[u32]) {
        let [symbol, name] = [&function.symbol, &function.name].map(|it| self.string(it));
        let mut resources: Vec<_> = function
            .bindings
            .iter()
            .map(|&it| resource_records[it])
            .collect();
        resources.sort_unstable();
        let resources = self.list_or_null(&resources);
        let imports: Vec<_> = function.imports.iter().map(|it| self.string(it)).collect();
        let imports = self.list_or_null(&imports);

        let plain = EntryPoint {
            stage: Stage::Library,
            ..EntryPoint::default()
        };
        let entry = function.entry.unwrap_or(&plain);
        let features = function.flags.features();
        let is_pixel = entry.stage == Stage::Pixel;
        let facts = [
            entry.has(OUTPUTS, &[Semantic::Position]) && !matches!(entry.stage, Stage::Hull),
            is_pixel && writes_depth(entry),
            is_pixel && runs_per_sample(entry),
            function.entry.is_some() && function.flags.contains(ShaderFlags::VIEW_ID),
        ];
        let facts = (1..)
            .zip(facts)
            .map(|(bit, is_set)| u32::from(is_set) << bit)
            .sum();
        let [least, greatest, _] = entry.wave_sizes;
        let words = vec![
            symbol,
            name,
            resources,
            imports,
            entry.stage as u32,
            if entry.stage.has_groups() {
                0
            } else {
                entry.payload_bytes
            },
            entry.attribute_bytes,
            features as u32,
            (features >> u32::BITS) as u32,
            function.stages,
            (entry.stage as u32) << 16 | 6 << 4 | function.minor,
            word_of([least, greatest.max(least), facts, 0]),
            self.stage_record(entry, function.shared_bytes),
        ];
        self.record(Section::Functions, words);
    }

    fn element(&mut self, element: &SignatureElement) -> u32 {
        // An element with no place has all ones in both fields.
        let (row, column) = element.start.unwrap_or((u32::MAX, 3));
        let shape = (element.columns - 1) | column << 2 | element.stream << 4;
        let words = vec![
            self.string(&element.name),
            self.list(&element.indices),
            word_of([
                element.semantic as u32,
                element.component as u32,
                element.interpolation as u32,
                row,
            ]),
            u32::from_le_bytes([shape, element.used | element.indexed << 4, 0, 0]),
        ];
        self.record(Section::Elements, words)
    }

    /// The record that a shader has in the table of its stage.
    fn stage_record(&mut self, entry: &EntryPoint, shared_bytes: u32) -> u32 {
        let (section, signatures, tables): (_, &[usize], _) = match entry.stage {
            Stage::Vertex => (Section::Vertex, &[INPUTS, OUTPUTS], 1),
            Stage::Pixel => (Section::Pixel, &[INPUTS, OUTPUTS], 0),
            Stage::Hull => (Section::Hull, &[INPUTS, OUTPUTS, PATCH], 4),
            Stage::Domain => (Section::Domain, &[INPUTS, OUTPUTS, PATCH], 3),
            Stage::Geometry => (Section::Geometry, &[INPUTS, OUTPUTS], 2),
            Stage::Mesh => (Section::Mesh, &[OUTPUTS, PATCH], 2),
            Stage::Compute => (Section::Compute, &[], 0),
            Stage::Amplification => (Section::Amplification, &[], 0),
            _ => return NULL,
        };
        let mut words = Vec::new();
        for &signature in signatures {
            let elements: Vec<_> = entry.signatures[signature]
                .iter()
                .map(|it| self.element(it))
                .collect();
            words.push(self.list(&elements));
        }
        words.extend(NO_BYTES.repeat(tables));
        if entry.stage.has_groups() {
            words.extend([self.list(&entry.threads), shared_bytes]);
        }
        match entry.stage {
            Stage::Hull => words.push(word_of([
                entry.input_vertices,
                entry.output_vertices,
                entry.domain,
                entry.topology,
            ])),
            Stage::Domain => words.push(word_of([entry.input_vertices, entry.domain, 0, 0])),
            Stage::Geometry => words.push(word_of([
                entry.input_primitive,
                entry.topology,
                entry.output_vertices,
                entry.streams,
            ])),
            Stage::Mesh => words.extend([
                0,
                entry.payload_bytes,
                entry.output_vertices | entry.output_primitives << 16,
                entry.topology,
            ]),
            Stage::Amplification => words.push(entry.payload_bytes),
            _ => {}
        }
        self.record(section, words)
    }

    fn subobject(
        &mut self,
        Subobject {
            source,
            root_signature,
        }: &Subobject<'_>,
    ) {
        use SubobjectKind::*;
        const RECORD_WORDS: usize = 6;
        let kind = match source.kind {
            StateObjectConfig => 0,
            GlobalRootSignature => 1,
            LocalRootSignature => 2,
            SubobjectToExportsAssociation => 8,
            RaytracingShaderConfig => 9,
            RaytracingPipelineConfig => 10,
            TriangleHitGroup | ProceduralPrimitiveHitGroup => 11,
            RaytracingPipelineConfig1 => 12,
        };
        let mut words = vec![kind, self.string(&source.name)];
        match (source.kind, &source.strings[..]) {
            (GlobalRootSignature | LocalRootSignature, _) => words.extend([
                self.pooled(Section::Bytes, root_signature.clone()),
                root_signature.len() as u32,
            ]),
            (SubobjectToExportsAssociation, [subobject, exports]) => {
                words.push(self.string(subobject));
                let exports = exports.split(';').filter(|it| !it.is_empty());
                let exports: Vec<_> = exports.map(|it| self.string(it)).collect();
                words.push(self.list(&exports));
            }
            (TriangleHitGroup | ProceduralPrimitiveHitGroup, shaders) => {
                words.push((source.kind == ProceduralPrimitiveHitGroup).into());
                words.extend(shaders.iter().map(|it| self.string(it)));
            }
            _ => words.extend(&source.numbers),
        }
        words.resize(RECORD_WORDS, 0);
        self.record(Section::Subobjects, words);
    }
}
