//! Debug data: the names of ids, strings and source files.

use spirv::{Capability, Op};

use super::{Encoder, Id, put, put_with_long_text, put_with_text};
use crate::Vulkan;

/// The bytes of text that fit into one instruction beside its other operands.
const LONGEST_PIECE: usize = (u16::MAX as usize - 8) * 4;

/// `text` in pieces that each fit into an instruction. An empty text has none.
pub fn pieces_of_text(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(text.floor_char_boundary(LONGEST_PIECE));
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

impl Encoder {
    /// Declares strings, and returns the id of the first; the others follow it.
    pub fn strings<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> Id {
        let first = self.next_id;
        texts.for_each(|text| _ = self.string(text));
        first
    }

    /// Says that the file whose name is the string `file` is HLSL, and embeds any text.
    pub fn source(&mut self, version: u32, file: Id, text: Option<&str>) {
        let head = [spirv::SourceLanguage::HLSL as u32, version, file];
        let mut pieces = pieces_of_text(text.unwrap_or_default());
        match pieces.next() {
            Some(first) => put_with_long_text(&mut self.sources, Op::Source, &head, first, &[]),
            None => put(&mut self.sources, Op::Source, &head, &[]),
        }
        for piece in pieces {
            put_with_long_text(&mut self.sources, Op::SourceContinued, &[], piece, &[]);
        }
    }

    /// Says how the module was made. SPIR-V 1.0 has no instruction for that.
    pub fn note_process(&mut self, text: &str) {
        if self.vulkan >= Vulkan::V1_1 {
            put_with_text(&mut self.processes, Op::ModuleProcessed, &[], text, &[]);
        }
    }

    /// Declares one of [`pieces_of_text`].
    pub fn long_string(&mut self, piece: &str) -> Id {
        let id = self.id();
        put_with_long_text(&mut self.sources, Op::String, &[id], piece, &[]);
        id
    }

    pub fn string(&mut self, text: &str) -> Id {
        let id = self.id();
        put_with_text(&mut self.sources, Op::String, &[id], text, &[]);
        id
    }

    /// Imports a set of instructions that a driver may ignore.
    pub fn non_semantic_set(&mut self, name: &'static str) -> Id {
        if let Some(&(id, _)) = self.imports.iter().find(|(_, other)| *other == name) {
            return id;
        }
        let extension = "SPV_KHR_non_semantic_info";
        self.extension(Capability::Shader, extension, Some(Vulkan::V1_3));
        let id = self.id();
        self.imports.push((id, name));
        id
    }

    pub fn name(&mut self, id: Id, name: &str) {
        if self.keeps_names && !name.is_empty() {
            put_with_text(&mut self.names, Op::Name, &[id], name, &[]);
        }
    }

    /// Gives several ids one name, which is encoded once and then copied.
    pub fn name_all(&mut self, ids: &[Id], name: &str) {
        let Some((&first, others)) = ids.split_first() else {
            return;
        };
        let start = self.names.len();
        self.name(first, name);
        let instruction = start..self.names.len();
        if instruction.is_empty() {
            return;
        }
        for &id in others {
            let copy = self.names.len();
            self.names.extend_from_within(instruction.clone());
            self.names[copy + 1] = id;
        }
    }

    /// Names `id` with a number between two texts. There are many such names, and `format!` is
    /// slow.
    pub fn name_numbered(&mut self, id: Id, before: &str, number: u32, after: &str) {
        if !self.keeps_names {
            return;
        }
        let mut name = std::mem::take(&mut self.name_buffer);
        name.clear();
        name.push_str(before);
        for power in (0..=number.checked_ilog10().unwrap_or(0)).rev() {
            let digit = number / 10u32.pow(power) % 10;
            name.push(char::from(b'0' + digit as u8));
        }
        name.push_str(after);
        self.name(id, &name);
        self.name_buffer = name;
    }
}
