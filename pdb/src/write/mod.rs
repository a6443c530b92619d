//! Writes the streams of a PDB, in the order in which FXC numbers them.

mod lines;
mod module;
mod tables;
mod types;

use indexmap::IndexMap;

use self::module::Module;
use self::tables::{Strings, append_map, hash_bytes, hash_name};
use crate::bytes::{Append, name_bytes};
use crate::codeview::*;
use crate::{Pdb, msf};

/// The one section, which is the code chunk.
const SECTION: u16 = 1;
/// It holds code, and can be read and run.
const SECTION_FLAGS: u32 = 0x6000_0020;
/// How often the PDB has been written.
const AGE: u32 = 1;
const NO_STREAM: u16 = u16::MAX;

// The streams after those with fixed numbers. The sources follow them.
const FUNCTION_STREAM: usize = 4;
const LINK_INFO: usize = 5;
const NAMES: usize = 6;
const SOURCE_HEADERS: usize = 7;
const MODULE: usize = 8;
const TYPE_HASHES: usize = 9;
const FUNCTION_HASHES: usize = 10;
const SECTION_HEADERS: usize = 11;
const GLOBALS: usize = 12;
const PUBLICS: usize = 13;
const GLOBAL_SYMBOLS: usize = 14;
const FIRST_SOURCE: usize = 15;

impl Pdb {
    /// The whole file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut streams = vec![Vec::new(); FIRST_SOURCE];
        let mut strings = Strings::new();
        let module = module::write(self, &mut strings);
        let mut named = vec![
            (b"/LinkInfo".to_vec(), LINK_INFO),
            (NAMES_STREAM.into(), NAMES),
            (b"/src/headerblock".to_vec(), SOURCE_HEADERS),
        ];
        streams[SOURCE_HEADERS] = self.add_sources(&mut streams, &mut named, &mut strings);
        streams[NAMES] = strings.to_bytes();
        [streams[TYPE_STREAM], streams[TYPE_HASHES]] = module.types.to_streams(TYPE_HASHES);
        [streams[FUNCTION_STREAM], streams[FUNCTION_HASHES]] =
            module.functions.to_streams(FUNCTION_HASHES);
        streams[DBI_STREAM] = self.debug_information(&module);
        streams[SECTION_HEADERS] = self.section_header();

        let entry = self.scopes.first();
        let name = entry.map(|scope| &self.functions[scope.function].name);
        if let Some(name) = name {
            module::append_symbol(&mut streams[GLOBAL_SYMBOLS], S_PROCREF, |out| {
                out.words(&[0, module.procedure]).half(1).name(name);
            });
        }
        streams[GLOBALS] = tables::symbol_table(name.map(|it| name_bytes(it)).as_deref());
        // There are no public symbols, so no map of their addresses and no thunks.
        let publics = tables::symbol_table(None);
        streams[PUBLICS].words(&[publics.len() as u32, 0, 0, 0, 0, 0, 0]);
        streams[PUBLICS].extend(publics);
        streams[MODULE] = module.bytes;

        let mut identifier = md5::Context::new();
        streams.iter().for_each(|stream| identifier.consume(stream));
        streams[INFO_STREAM] = info_stream(identifier.finalize().0, &named);
        // It has a stream of functions.
        const VC140: u32 = 20_140_508;
        streams[INFO_STREAM].word(VC140);
        msf::write(&streams)
    }

    /// Adds a named stream for each source, and gives the stream that lists them.
    fn add_sources(
        &self,
        streams: &mut Vec<Vec<u8>>,
        named: &mut Vec<(Vec<u8>, usize)>,
        strings: &mut Strings,
    ) -> Vec<u8> {
        const VERSION: u32 = 19_980_827;
        const HEADER_WORDS: usize = 16;
        const ENTRY_BYTES: u32 = 40;
        // Names that differ only in case are one file, as on Windows.
        let mut sources = IndexMap::new();
        for file in &self.files {
            if let Some(text) = &file.text {
                let name = name_bytes(&file.name);
                (sources.entry(name.to_ascii_lowercase())).or_insert((name, text));
            }
        }
        let object = strings.add(Vec::new());
        let mut entries = Vec::new();
        for (key, (name, text)) in sources {
            named.push((
                [SOURCE_STREAM_PREFIX.as_bytes(), &key].concat(),
                streams.len(),
            ));
            streams.push(text.clone());
            let [name, key] = [name, key].map(|it| strings.add(it));
            let mut entry = Vec::new();
            entry.words(&[
                key,
                ENTRY_BYTES,
                VERSION,
                hash_bytes(text),
                text.len() as u32,
            ]);
            // The text is not compressed.
            entry.words(&[name, object, key, 0, 0, 0]);
            entries.push((key, entry));
        }
        let mut out = Vec::new();
        out.words(&[0; HEADER_WORDS]);
        append_map(&mut out, entries);
        let size = out.len() as u32;
        // The time comes between the size and the age.
        for (index, word) in [VERSION, size, 0, 0, AGE].into_iter().enumerate() {
            out.set_word(4 * index, word);
        }
        out
    }

    /// The DBI stream, which lists the module, the section and the files.
    fn debug_information(&self, module: &Module) -> Vec<u8> {
        const VERSION: u32 = 19_990_903;
        /// 14.20, in the new form.
        const BUILD: u16 = 0x8e14;
        const CONTRIBUTIONS_VERSION: u32 = 0xeffe_0000 + 19_970_605;
        const OPTIONAL_STREAMS: usize = 11;
        const SECTION_HEADER_POSITION: usize = 5;
        let files = &self.files[..self.files.len().min(u16::MAX.into())];
        let file_count = files.len() as u16;

        // The module makes the whole section.
        let mut contribution = Vec::new();
        contribution.words(&[SECTION.into(), 0, self.code.end, SECTION_FLAGS, 0, 0, 0]);

        let mut modules = Vec::new();
        modules.word(0).extend_from_slice(&contribution);
        modules.halves(&[0, MODULE as u16]);
        modules.words(&[module.symbol_bytes, 0, module.line_bytes]);
        modules.words(&[file_count.into(), 0, 0, 0]);
        modules.name(&self.entry).name("none").align();

        let mut contributions = Vec::new();
        contributions
            .word(CONTRIBUTIONS_VERSION)
            .extend(contribution);

        // The section, which can be read, written and run, and then one for absolute addresses.
        let mut sections = Vec::new();
        sections.halves(&[2, 2]);
        for (flags, frame, size) in [(0x0007, SECTION, self.code.end), (0x0208, 0, u32::MAX)] {
            sections.halves(&[flags, 0, 0, frame, u16::MAX, u16::MAX]);
            sections.words(&[0, size]);
        }

        let mut file_list = Vec::new();
        file_list.halves(&[1, file_count, 0, file_count]);
        let mut names = Vec::new();
        for file in files {
            file_list.word(names.len() as u32);
            names.name(&file.name);
        }
        file_list.extend(names);
        file_list.align();

        let edit_names = Strings::new().to_bytes();
        let mut optional = [NO_STREAM; OPTIONAL_STREAMS];
        optional[SECTION_HEADER_POSITION] = SECTION_HEADERS as u16;

        let mut out = Vec::new();
        out.words(&[u32::MAX, VERSION, AGE]);
        out.halves(&[GLOBALS as u16, BUILD, PUBLICS as u16, 0]);
        out.halves(&[GLOBAL_SYMBOLS as u16, 0]);
        let parts = [modules, contributions, sections, file_list];
        out.words(&parts.each_ref().map(|part| part.len() as u32));
        // There is no type server. The flags and the machine are zero.
        out.words(&[
            0,
            0,
            2 * OPTIONAL_STREAMS as u32,
            edit_names.len() as u32,
            0,
            0,
        ]);
        out.extend(parts.into_iter().flatten().chain(edit_names));
        out.halves(&optional);
        out
    }

    fn section_header(&self) -> Vec<u8> {
        let mut out = b"D3DSHDR\0".to_vec();
        out.words(&[self.code.end, 0, 0, 0, 0, 0, 0, SECTION_FLAGS]);
        out
    }
}

/// Stream 1 of a PDB that has `identifier` and no named streams, as DXC's has.
pub fn identity_stream(identifier: [u8; 16]) -> Vec<u8> {
    info_stream(identifier, &[])
}

/// The stream that identifies the PDB, and finds the streams that have names.
fn info_stream(identifier: [u8; 16], named: &[(Vec<u8>, usize)]) -> Vec<u8> {
    const VERSION: u32 = 20_000_404;
    let mut names = Vec::new();
    let mut entries = Vec::new();
    for (name, stream) in named {
        let mut entry = Vec::new();
        entry.words(&[names.len() as u32, *stream as u32]);
        entries.push((hash_name(name) & u32::from(u16::MAX), entry));
        names.extend_from_slice(name);
        names.push(0);
    }
    let mut out = Vec::new();
    // The signature would be the time.
    out.words(&[VERSION, 0, AGE]).extend(identifier);
    out.word(names.len() as u32).extend(names);
    append_map(&mut out, entries);
    out.word(0);
    out
}
