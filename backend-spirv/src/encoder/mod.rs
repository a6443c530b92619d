//! The words of a module: its sections, ids, types and constants. Nothing here knows about VSIR.
//!
//! SPIR-V fixes the order of its sections, so each grows in a vector of its own, and
//! [`Encoder::finish`] joins them. A type, a constant or a capability can therefore be asked for in
//! the middle of a function.

mod code;
mod debug;
mod entry;
mod layout;
mod types;

use std::ffi::CStr;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, ExecutionMode, Op};

pub use self::debug::pieces_of_text;
pub use self::types::{BufferArray, Scalar};
use crate::{Options, Vulkan};

/// A result id; 0 is none.
pub type Id = u32;

/// A variable, and then the indices that lead to a part of it.
pub type Path = SmallVec<[Id; 4]>;

/// The imported GLSL instructions.
const GLSL: Id = 1;
/// The first entry point's function.
const MAIN: Id = 2;

/// The unsigned constants below this, which most are, are found without hashing.
const SMALL_NUMBERS: usize = 64;

/// A module that is being written.
pub struct Encoder {
    vulkan: Vulkan,
    keeps_names: bool,
    next_id: Id,
    capabilities: SmallVec<[Capability; 8]>,
    extensions: SmallVec<[&'static str; 4]>,
    /// The sets of instructions that are imported besides GLSL's.
    imports: Vec<(Id, &'static str)>,
    /// The variables that entry points list, in ascending order.
    interface: Vec<Id>,
    /// The function of the present entry point, and where its variables and its code start.
    main: Id,
    own_interface: usize,
    own_code: usize,

    // The sections, in their order.
    entry_points: Vec<u32>,
    modes: Vec<u32>,
    sources: Vec<u32>,
    names: Vec<u32>,
    processes: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    code: Vec<u32>,

    /// Kept between names, to save allocating.
    name_buffer: String,
    /// By scalar, then by the number of components less one.
    vectors: [[Id; 4]; Scalar::COUNT],
    /// By value.
    small_numbers: [Id; SMALL_NUMBERS],
    /// By type in the high word, and bits in the low one.
    constants: FxHashMap<u64, Id>,
    /// By storage class in the high word, and the type pointed to in the low one.
    pointers: FxHashMap<u64, Id>,
    /// All other shared types, by opcode and operands.
    interned: FxHashMap<SmallVec<[u32; 8]>, Id>,
    /// The function and the block that code is being added to.
    pub function: Id,
    pub label: Id,
}

/// Appends an instruction whose operands are `head` and then `tail`.
#[inline]
fn put(section: &mut Vec<u32>, op: Op, head: &[u32], tail: &[u32]) {
    let first = ((1 + head.len() + tail.len()) as u32) << 16 | op as u32;
    // A chain of slices knows its length, so there is one check of the capacity.
    section.extend(std::iter::once(&first).chain(head).chain(tail).copied());
}

/// Appends an instruction with a string between its other operands. A long one is cut.
fn put_with_text(section: &mut Vec<u32>, op: Op, head: &[u32], text: &str, tail: &[u32]) {
    const LONGEST: usize = 4096;
    let text = &text[..text.floor_char_boundary(LONGEST)];
    put_with_long_text(section, op, head, text, tail);
}

/// The same for a string that is known to fit.
fn put_with_long_text(section: &mut Vec<u32>, op: Op, head: &[u32], text: &str, tail: &[u32]) {
    let bytes = text.as_bytes();
    let bytes = CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes);
    let (whole_words, rest) = bytes.as_chunks();
    // At most three bytes are left, so this word also holds the NUL that ends the string.
    let last_word = rest
        .iter()
        .rfold(0, |word, &byte| word << 8 | u32::from(byte));
    let length = 1 + head.len() + whole_words.len() + 1 + tail.len();
    section.push((length as u32) << 16 | op as u32);
    section.extend_from_slice(head);
    section.extend(whole_words.iter().copied().map(u32::from_le_bytes));
    section.push(last_word);
    section.extend_from_slice(tail);
}

impl Encoder {
    /// Has room for a typical shader of about `instructions` VSIR instructions.
    pub fn new(options: &Options, instructions: usize) -> Self {
        let keeps_names = !options.strip_debug;
        Self {
            vulkan: options.vulkan,
            keeps_names,
            next_id: MAIN + 1,
            capabilities: smallvec::smallvec![Capability::Shader],
            extensions: SmallVec::new(),
            imports: Vec::new(),
            interface: Vec::with_capacity(16),
            main: MAIN,
            own_interface: 0,
            own_code: 0,
            entry_points: Vec::new(),
            modes: Vec::new(),
            sources: Vec::new(),
            names: Vec::with_capacity(if keeps_names { 240 } else { 0 }),
            processes: Vec::new(),
            name_buffer: String::with_capacity(32),
            decorations: Vec::with_capacity(128),
            globals: Vec::with_capacity(240),
            code: Vec::with_capacity(64 + 10 * instructions),
            vectors: Default::default(),
            small_numbers: [0; SMALL_NUMBERS],
            constants: FxHashMap::with_capacity_and_hasher(24, Default::default()),
            pointers: FxHashMap::with_capacity_and_hasher(12, Default::default()),
            interned: FxHashMap::with_capacity_and_hasher(6, Default::default()),
            function: 0,
            label: 0,
        }
    }

    /// The words of the whole module.
    pub fn finish(self) -> Vec<u32> {
        let minor_version = self.vulkan.spirv_minor_version();
        let sections = [
            &self.entry_points,
            &self.modes,
            &self.sources,
            &self.names,
            &self.processes,
            &self.decorations,
            &self.globals,
            &self.code,
        ];
        let mut words =
            Vec::with_capacity(128 + sections.iter().map(|section| section.len()).sum::<usize>());
        let version = 1 << 16 | minor_version << 8;
        // The two zeros are the generator's number and a reserved word.
        words.extend([spirv::MAGIC_NUMBER, version, 0, self.next_id, 0]);
        for &capability in &self.capabilities {
            put(&mut words, Op::Capability, &[capability as u32], &[]);
        }
        for extension in &self.extensions {
            put_with_text(&mut words, Op::Extension, &[], extension, &[]);
        }
        put_with_text(&mut words, Op::ExtInstImport, &[GLSL], "GLSL.std.450", &[]);
        for &(id, name) in &self.imports {
            put_with_text(&mut words, Op::ExtInstImport, &[id], name, &[]);
        }
        let addressing = match self
            .capabilities
            .contains(&Capability::PhysicalStorageBufferAddresses)
        {
            true => spirv::AddressingModel::PhysicalStorageBuffer64,
            false => spirv::AddressingModel::Logical,
        };
        let memory_model = [addressing as u32, spirv::MemoryModel::GLSL450 as u32];
        put(&mut words, Op::MemoryModel, &memory_model, &[]);
        for section in sections {
            words.extend_from_slice(section);
        }
        words
    }

    #[inline]
    pub fn id(&mut self) -> Id {
        self.ids(1)
    }

    /// The first of `count` consecutive ids.
    #[inline]
    pub fn ids(&mut self, count: usize) -> Id {
        self.next_id += count as u32;
        self.next_id - count as u32
    }

    pub fn capability(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// Asks for a capability of an extension, which is part of Vulkan from `core_since` on.
    pub fn extension(
        &mut self,
        capability: Capability,
        name: &'static str,
        core_since: Option<Vulkan>,
    ) {
        self.capability(capability);
        if core_since.is_none_or(|since| self.vulkan < since) && !self.extensions.contains(&name) {
            self.extensions.push(name);
        }
    }

    pub fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        put(
            &mut self.modes,
            Op::ExecutionMode,
            &[self.main, mode as u32],
            operands,
        );
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        put(
            &mut self.decorations,
            Op::Decorate,
            &[id, decoration as u32],
            operands,
        );
    }
}
