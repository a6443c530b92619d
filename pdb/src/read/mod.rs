//! Reads what a PDB says about each instruction: its line, and the variables in registers.

mod lines;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use self::lines::Position;
use self::types::Types;
use crate::bytes::Cursor;
use crate::codeview::*;
use crate::{File, Malformed, Register, msf};

/// What reading may make for each byte of the PDB, counted in bytes of names and in lines set.
const WORK_PER_BYTE: usize = 256;

/// Where an instruction comes from. For inlined code that is in the callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// An index into [`Annotations::files`].
    pub file: usize,
    pub line: u32,
    /// How many calls it was inlined through.
    pub depth: u32,
}

/// A variable, or a part of one, that is in a register while some code runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub code: Range<u32>,
    /// Of an indexable temporary only the file and the number count.
    pub register: Register,
    /// As in `light.colour.x`.
    pub name: String,
    /// Its inlined call starts where it does, so it is not in scope at the instruction before.
    pub opens_scope: bool,
}

/// What [`read`] finds.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    pub files: Vec<File>,
    /// The options, such as `hlslEntry`.
    pub environment: Vec<(String, String)>,
    /// By offset in the code chunk. Each holds up to the next.
    pub lines: BTreeMap<u32, SourceLine>,
    /// In the order of the symbols.
    pub variables: Vec<Located>,
}

/// An inlined call.
struct Site<'a> {
    function: u32,
    depth: u32,
    annotations: Cursor<'a>,
    /// Its own among [`Annotations::variables`].
    variables: Range<usize>,
}

struct Reader<'a> {
    types: Types,
    found: Annotations,
    sites: Vec<Site<'a>>,
    /// Where the entry point starts.
    first_offset: u32,
    work_left: usize,
}

/// Reads the PDB of a shader.
pub fn read(bytes: &[u8]) -> Result<Annotations, Malformed> {
    let streams = msf::read(bytes)?;
    let stream = |number: usize| {
        streams
            .get(number)
            .map(|it| &it[..])
            .ok_or(Malformed::Missing)
    };
    let mut reader = Reader {
        types: Types::read(stream(TYPE_STREAM)?)?,
        found: Annotations::default(),
        sites: Vec::new(),
        first_offset: 0,
        work_left: bytes.len().saturating_mul(WORK_PER_BYTE),
    };
    let mut named = BTreeMap::new();
    for (name, number) in named_streams(stream(INFO_STREAM)?, &mut reader)? {
        named.insert(name, stream(number)?);
    }

    // A shader has one module. These bytes precede the number of its stream.
    const HEADER_AND_CONTRIBUTION: usize = 64 + 34;
    let mut modules = Cursor(stream(DBI_STREAM)?);
    modules.take(HEADER_AND_CONTRIBUTION)?;
    let mut module = Cursor(stream(modules.half()?.into())?);
    let [symbol_bytes, old_line_bytes, line_bytes] = modules.words()?.map(|it| it as usize);
    let mut symbols = Cursor(module.take(symbol_bytes)?);
    symbols.word()?;
    reader.symbols(symbols)?;
    module.take(old_line_bytes)?;
    reader.subsections(Cursor(module.take(line_bytes)?), &named)?;
    Ok(reader.found)
}

fn name_at(names: &[u8], offset: u32) -> Result<String, Malformed> {
    Cursor(names.get(offset as usize..).ok_or(Malformed::Truncated)?).name()
}

fn named_streams(info: &[u8], reader: &mut Reader<'_>) -> Result<Vec<(String, usize)>, Malformed> {
    const HEADER_BYTES: usize = 28;
    let mut info = Cursor(info);
    info.take(HEADER_BYTES)?;
    let names = info.sized()?;
    let [count, _] = info.words()?;
    // The buckets that are taken, and those that are deleted.
    for _ in 0..2 {
        let words = info.word()? as usize;
        info.take(words.saturating_mul(4))?;
    }
    let entry = |_| {
        let [name, stream] = info.words()?;
        let name = name_at(names, name)?;
        reader.spend(name.len())?;
        Ok((name, stream as usize))
    };
    (0..count).map(entry).collect()
}

impl<'a> Reader<'a> {
    fn spend(&mut self, work: usize) -> Result<(), Malformed> {
        self.work_left = (self.work_left.checked_sub(work)).ok_or(Malformed::TooLarge)?;
        Ok(())
    }

    fn symbols(&mut self, mut symbols: Cursor<'a>) -> Result<(), Malformed> {
        let mut depth = 0u32;
        let mut local = (String::new(), T_VOID);
        while !symbols.is_empty() {
            let (kind, mut record) = symbols.record()?;
            match kind {
                S_ENVBLOCK => self.environment(record)?,
                S_GPROC32 => self.first_offset = record.words::<8>()?[7],
                S_INLINESITE => {
                    depth += 1;
                    self.sites.push(Site {
                        function: record.words::<3>()?[2],
                        depth,
                        annotations: record,
                        variables: self.found.variables.len()..self.found.variables.len(),
                    });
                }
                S_INLINESITE_END => depth = depth.saturating_sub(1),
                S_LOCAL => {
                    let ty = record.word()?;
                    record.half()?;
                    local = (record.name()?, ty);
                }
                S_DEFRANGE_HLSL => {
                    self.range(record, &local.0, local.1)?;
                    if let Some(site) = self.sites.last_mut().filter(|it| it.depth == depth) {
                        site.variables.end = self.found.variables.len();
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn environment(&mut self, mut record: Cursor<'_>) -> Result<(), Malformed> {
        record.byte()?;
        let strings = record.0.split(|&byte| byte == 0);
        let mut strings = strings.map(|it| hlslc_common::text::from_bytes(it).into_owned());
        while let (Some(key), Some(value)) = (strings.next(), strings.next())
            && !key.is_empty()
        {
            self.found.environment.push((key, value));
        }
        Ok(())
    }

    fn range(&mut self, mut record: Cursor<'_>, variable: &str, ty: u32) -> Result<(), Malformed> {
        let file = record.half()?;
        let index_count = usize::from(record.half()? & 3);
        let [offset, size] = [record.half()?, record.half()?].map(u32::from);
        let start = record.word()?;
        record.half()?;
        let end = start.saturating_add(record.half()?.into());
        let mut gaps = Cursor(record.take(record.0.len().saturating_sub(4 * index_count))?);
        let Ok(index) = record.word() else {
            return Ok(());
        };
        let mut register = Register {
            file,
            number: (index.cast_signed() >= 0).then_some(index / REGISTER_BYTES),
            component: (index % REGISTER_BYTES / COMPONENT_BYTES) as u8,
            vertex: record.word().ok(),
        };
        let mut name = variable.to_owned();
        if file == INDEXABLE_TEMP {
            register.number = Some(index);
        }
        // An array's range leaves out the components at its end that nothing stores to.
        let is_whole_array = file == INDEXABLE_TEMP && offset == 0;
        if size < self.types.size(ty) && !is_whole_array {
            self.types.append_path(&mut name, ty, offset);
        }
        let mut from = start;
        loop {
            let gap = gaps.word().ok().map(|gap| {
                let gap_start = start.saturating_add(gap & u32::from(u16::MAX));
                gap_start..gap_start.saturating_add(gap >> u16::BITS)
            });
            self.spend(name.len())?;
            self.found.variables.push(Located {
                code: from..gap.as_ref().map_or(end, |gap| gap.start),
                register,
                name: name.clone(),
                opens_scope: false,
            });
            match gap {
                Some(gap) => from = gap.end,
                None => return Ok(()),
            }
        }
    }

    fn subsections(
        &mut self,
        mut subsections: Cursor<'_>,
        named: &BTreeMap<String, &[u8]>,
    ) -> Result<(), Malformed> {
        let mut files = BTreeMap::new();
        let mut table = BTreeMap::new();
        let mut inlinees = BTreeMap::new();
        while !subsections.is_empty() {
            let kind = subsections.word()?;
            let mut data = Cursor(subsections.sized()?);
            match kind {
                DEBUG_S_FILECHKSMS => files = self.files(data, named)?,
                DEBUG_S_LINES => lines::read_table(data, &mut table)?,
                DEBUG_S_INLINEELINES => {
                    let lists_more_files = data.word()? != 0;
                    while !data.is_empty() {
                        let [function, file, line] = data.words()?;
                        inlinees.insert(function, Position { file, line });
                        let more = if lists_more_files { data.word()? } else { 0 };
                        data.take((more as usize).saturating_mul(4))?;
                    }
                }
                _ => {}
            }
        }
        let line_of = |Position { file, line }, depth| {
            let file = *files.get(&file).ok_or(Malformed::Missing)?;
            Ok(SourceLine { file, line, depth })
        };
        for (offset, position) in table {
            self.found.lines.insert(offset, line_of(position, 0)?);
        }
        // An inner call comes after the one around it, and so has the last word.
        for site in std::mem::take(&mut self.sites) {
            let start = *inlinees.get(&site.function).ok_or(Malformed::Missing)?;
            let ranges = lines::run_annotations(site.annotations, self.first_offset, start)?;
            let starts: BTreeSet<u32> = ranges.iter().map(|(code, _)| code.start).collect();
            let ends: BTreeSet<u32> = ranges.iter().map(|(code, _)| code.end).collect();
            for variable in &mut self.found.variables[site.variables] {
                let start = variable.code.start;
                variable.opens_scope = starts.contains(&start) && !ends.contains(&start);
            }
            for (code, position) in ranges.into_iter().filter(|(code, _)| !code.is_empty()) {
                let line = line_of(position, site.depth)?;
                let covered = self.found.lines.range_mut(code);
                let count = covered.map(|(_, known)| *known = line).count();
                self.spend(count)?;
            }
        }
        Ok(())
    }

    /// Adds the files, and gives the index of each by the offset of its checksum.
    fn files(
        &mut self,
        mut checksums: Cursor<'_>,
        named: &BTreeMap<String, &[u8]>,
    ) -> Result<BTreeMap<u32, usize>, Malformed> {
        let mut names = Cursor(named.get(NAMES_STREAM).ok_or(Malformed::Missing)?);
        names.words::<2>()?;
        let names = names.sized()?;
        let size = checksums.0.len();
        let mut indices = BTreeMap::new();
        while !checksums.is_empty() {
            indices.insert((size - checksums.0.len()) as u32, self.found.files.len());
            let name = name_at(names, checksums.word()?)?;
            let length = usize::from(checksums.byte()?);
            // The kind and the checksum, and padding up to a word.
            checksums.take((length + 2).next_multiple_of(4) - 1)?;
            let stream = format!("{SOURCE_STREAM_PREFIX}{}", name.to_ascii_lowercase());
            let text = named.get(&stream).map(|text| text.to_vec());
            self.spend(name.len() + text.as_ref().map_or(0, Vec::len))?;
            let name = name.into();
            self.found.files.push(File { name, text });
        }
        Ok(indices)
    }
}
