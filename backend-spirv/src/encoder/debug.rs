//! Debug data: the names of ids and of source files.

use spirv::{Capability, Op};

use super::{Encoder, Id, put, put_with_text};
use crate::Vulkan;

impl Encoder {
    /// Names the source files, and returns the id of the first; the others follow it.
    pub fn source_files<'a>(&mut self, version: u32, files: impl Iterator<Item = &'a str>) -> Id {
        let first = self.next_id;
        for file in files {
            let id = self.id();
            put_with_text(&mut self.sources, Op::String, &[id], file, &[]);
        }
        put(
            &mut self.sources,
            Op::Source,
            &[spirv::SourceLanguage::HLSL as u32, version, first],
            &[],
        );
        first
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
