//! The stream of the one module: its symbols, then its files and lines.

use std::ops::Range;

use hlslc_common::text;
use indexmap::IndexMap;

use super::tables::Strings;
use super::types::{LONGEST_RECORD, Layout, Records};
use super::{SECTION, lines};
use crate::bytes::{Append, name_bytes};
use crate::codeview::*;
use crate::{Pdb, Register, Role, Scope, Storage, Variable};

/// The stream, and what other streams say about it.
pub struct Module {
    pub bytes: Vec<u8>,
    pub symbol_bytes: u32,
    pub line_bytes: u32,
    /// Where the symbol of the entry point is.
    pub procedure: u32,
    pub types: Records,
    pub functions: Records,
}

/// Appends a symbol, and gives its offset.
pub fn append_symbol(out: &mut Vec<u8>, kind: u16, fill: impl FnOnce(&mut Vec<u8>)) -> u32 {
    let start = out.len();
    out.halves(&[0, kind]);
    fill(out);
    let length = (out.align().len() - start - 2) as u16;
    out[start..start + 2].copy_from_slice(&length.to_le_bytes());
    start as u32
}

struct Writer<'a> {
    pdb: &'a Pdb,
    out: Vec<u8>,
    types: Records,
    functions: Records,
    /// By file: the offset of its checksum, which is how lines name it.
    files: Vec<u32>,
    /// The record of each function that is inlined, by its index in the PDB.
    inlinees: IndexMap<usize, u32>,
}

pub fn write(pdb: &Pdb, strings: &mut Strings) -> Module {
    const CV_SIGNATURE_C13: u32 = 4;
    let (checksums, files) = checksums(pdb, strings);
    let mut writer = Writer {
        pdb,
        out: Vec::new(),
        types: Records::default(),
        functions: Records::default(),
        files,
        inlinees: IndexMap::new(),
    };
    writer.out.word(CV_SIGNATURE_C13);
    writer.compiler();
    writer.environment();
    let procedure = writer.out.len() as u32;
    writer.scopes();
    let symbol_bytes = writer.out.len() as u32;

    writer.subsection(DEBUG_S_FILECHKSMS, &checksums);
    let entry_lines = pdb.scopes.first().map_or(&[][..], |scope| &scope.lines);
    writer.subsection(
        DEBUG_S_LINES,
        &lines::table(pdb, entry_lines, &writer.files),
    );
    writer.inlinee_lines();
    let line_bytes = writer.out.len() as u32 - symbol_bytes;
    // It refers to no global symbols.
    writer.out.word(0);
    Module {
        bytes: writer.out,
        symbol_bytes,
        line_bytes,
        procedure,
        types: writer.types,
        functions: writer.functions,
    }
}

/// The subsection that lists the files, and the offset of each in it.
fn checksums(pdb: &Pdb, strings: &mut Strings) -> (Vec<u8>, Vec<u32>) {
    const NO_CHECKSUM: [u8; 2] = [0, 0];
    /// The length of a checksum, and its kind.
    const MD5: [u8; 2] = [16, 1];
    let mut out = Vec::new();
    let mut offsets = Vec::new();
    for file in &pdb.files {
        offsets.push(out.len() as u32);
        out.word(strings.add(name_bytes(&file.name)));
        match &file.text {
            Some(text) => out.extend(MD5.into_iter().chain(md5::compute(text).0)),
            None => out.extend(NO_CHECKSUM),
        }
        out.align();
    }
    (out, offsets)
}

impl Writer<'_> {
    fn compiler(&mut self) {
        const CV_CFL_HLSL: u32 = 0x10;
        const CV_CFL_D3D11_SHADER: u16 = 0x100;
        /// The release of FXC whose records these are, as the front end's and as the back end's.
        const VERSION: [u16; 4] = [10, 1, 0, 0];
        append_symbol(&mut self.out, S_COMPILE3, |out| {
            out.word(CV_CFL_HLSL).half(CV_CFL_D3D11_SHADER);
            out.halves(&VERSION).halves(&VERSION);
            out.name(&self.pdb.compiler);
        });
    }

    /// The options, by which a debugger compiles the shader again.
    fn environment(&mut self) {
        const REVISION: u8 = 1;
        let pdb = self.pdb;
        append_symbol(&mut self.out, S_ENVBLOCK, |out| {
            let limit = out.len() + LONGEST_RECORD - 8;
            out.push(REVISION);
            out.name("hlslFlags").name(&format!("{:#x}", pdb.flags));
            out.name("hlslTarget").name(&pdb.profile);
            out.name("hlslEntry").name(&pdb.entry);
            if !pdb.defines.is_empty() {
                out.name("hlslDefines");
                for (name, value) in &pdb.defines {
                    let define = format!(" /D{name}={value}").replace('\0', " ");
                    if out.len() + define.len() <= limit {
                        out.extend_from_slice(&text::to_bytes(&define));
                    }
                }
                out.push(0);
            }
            out.name("").name("");
        });
    }

    /// Writes the scopes as nested symbols. It keeps its own stack, since calls may nest deeply.
    fn scopes(&mut self) {
        /// The symbol of a scope says here where its end is.
        const END_FIELD: usize = 8;
        let scopes = &self.pdb.scopes;
        let mut children = vec![Vec::new(); scopes.len()];
        for (index, scope) in scopes.iter().enumerate().skip(1) {
            children[scope.parent].push(index);
        }
        let Some(entry) = scopes.first() else {
            return;
        };
        let mut open = vec![(self.procedure(entry), children[0].iter())];
        while let Some((symbol, rest)) = open.last_mut() {
            let symbol = *symbol;
            if let Some(&child) = rest.next() {
                let site = self.inline_site(&scopes[child], symbol);
                open.push((site, children[child].iter()));
                continue;
            }
            open.pop();
            let kind = match open.is_empty() {
                true => S_END,
                false => S_INLINESITE_END,
            };
            let end = append_symbol(&mut self.out, kind, |_| {});
            self.out.set_word(symbol as usize + END_FIELD, end);
        }
    }

    fn procedure(&mut self, scope: &Scope) -> u32 {
        /// It is never reached by a call, and its variables have ranges.
        const FLAGS: u8 = 0xa0;
        let function = &self.pdb.functions[scope.function];
        let signature = self.types.add_signature(function);
        let code = &self.pdb.code;
        let length = code.end - code.start;
        let symbol = append_symbol(&mut self.out, S_GPROC32, |out| {
            // The parent, the end and the next symbol; then the length, all of which is the body.
            out.words(&[0, 0, 0, length, 0, length, signature, code.start]);
            out.half(SECTION).push(FLAGS);
            out.name(&function.name);
        });
        self.variables(scope);
        symbol
    }

    fn inline_site(&mut self, scope: &Scope, parent: u32) -> u32 {
        let function = &self.pdb.functions[scope.function];
        let inlinee = *self.inlinees.entry(scope.function).or_insert_with(|| {
            let signature = self.types.add_signature(function);
            self.functions.add_function(&function.name, signature)
        });
        let symbol = append_symbol(&mut self.out, S_INLINESITE, |out| {
            out.words(&[parent, 0, inlinee]);
            out.extend(lines::annotations(function, &scope.lines, &self.files));
        });
        self.variables(scope);
        symbol
    }

    fn variables(&mut self, scope: &Scope) {
        for variable in &scope.variables {
            self.variable(variable);
        }
    }

    fn variable(&mut self, variable: &Variable) {
        const IS_PARAMETER: u16 = 0x01;
        const IS_AGGREGATE: u16 = 0x08;
        const IS_RESULT: u16 = 0x80;
        let ty = &variable.ty;
        let layout = match variable.storage {
            Storage::Components(_) => Layout::Packed,
            Storage::Array { .. } => Layout::Registers,
        };
        let Some(index) = self.types.add_type(ty, layout) else {
            return;
        };
        let is_aggregate = ty.components() > 1;
        let mut flags = match variable.role {
            Role::Local => 0,
            Role::Parameter => IS_PARAMETER,
            Role::Result => IS_RESULT,
        };
        if is_aggregate {
            flags |= IS_AGGREGATE;
        }
        append_symbol(&mut self.out, S_LOCAL, |out| {
            out.word(index).half(flags).name(&variable.name);
        });
        match &variable.storage {
            Storage::Components(places) => {
                let whole = layout.size(ty);
                for place in places {
                    if let Some((offset, size)) = layout.locate(ty, place.component) {
                        let bytes = offset..offset + size;
                        let (file, indices) = address(place.register);
                        self.range(&place.code, bytes, whole, file, &indices);
                    }
                }
            }
            Storage::Array {
                code,
                number,
                lanes,
            } => {
                // As in FXC, one range goes from the first byte that is stored to the last, and it
                // counts as the whole array if it starts where that does.
                let size = layout.size(ty);
                let last_register = size.saturating_sub(1) / REGISTER_BYTES * REGISTER_BYTES;
                let end = size.min(last_register + lanes.end * COMPONENT_BYTES);
                let start = end.min(lanes.start * COMPONENT_BYTES);
                for code in code {
                    self.range(code, start..end, end, INDEXABLE_TEMP, &[*number]);
                }
            }
        }
    }

    /// Says where the `bytes` of a variable of `whole` bytes are while `code` runs.
    fn range(&mut self, code: &Range<u32>, bytes: Range<u32>, whole: u32, file: u16, at: &[u32]) {
        const IS_MEMBER: u16 = 1 << 2;
        /// A length has 16 bits.
        const LONGEST: u32 = 0xff00;
        let size = bytes.end - bytes.start;
        let flags = at.len() as u16 | if size < whole { IS_MEMBER } else { 0 };
        for start in code.clone().step_by(LONGEST as usize) {
            let length = LONGEST.min(code.end - start) as u16;
            append_symbol(&mut self.out, S_DEFRANGE_HLSL, |out| {
                out.halves(&[file, flags, bytes.start as u16, size as u16]);
                out.word(start).halves(&[SECTION, length]).words(at);
            });
        }
    }

    fn subsection(&mut self, kind: u32, data: &[u8]) {
        self.out.words(&[kind, data.len() as u32]);
        self.out.extend_from_slice(data);
    }

    /// The file and the line of each function that is inlined.
    fn inlinee_lines(&mut self) {
        const PLAIN_ENTRIES: u32 = 0;
        if self.inlinees.is_empty() {
            return;
        }
        let mut data = Vec::new();
        data.word(PLAIN_ENTRIES);
        for (&index, &inlinee) in &self.inlinees {
            let function = &self.pdb.functions[index];
            let file = self.files[function.file];
            data.words(&[inlinee, file, lines::base_line(function)]);
        }
        self.subsection(DEBUG_S_INLINEELINES, &data);
    }
}

/// A register's file, and its indices: a byte offset in that file, then any vertex.
fn address(register: Register) -> (u16, Vec<u32>) {
    // FXC gives a register with no number a negative one, which readers ignore.
    let number = register.number.unwrap_or(u32::MAX);
    let offset = (number.wrapping_mul(REGISTER_BYTES))
        .wrapping_add(u32::from(register.component) * COMPONENT_BYTES);
    let indices = std::iter::once(offset).chain(register.vertex);
    (register.file, indices.collect())
}
