//! The PDB of a shader. It is Microsoft's container of streams only in form: one stream has the
//! shader's hash, and another a DXBC container with all the debug data.

use hlslc_dxbc::{Container, ContainerWriter, Damage, Tag};
use hlslc_pdb::msf;

use crate::llvm::Module;
use crate::parts::{self, pad, push_string, push_words};

// The named metadata with the name and text of each source, and with the command line.
pub(crate) const CONTENTS: &str = "dx.source.contents";
pub(crate) const ARGUMENTS: &str = "dx.source.args";

const IDENTITY_STREAM: usize = 1;
const DATA_STREAM: usize = 5;
/// The sources and the command line, without the code.
const SRCI: Tag = Tag(*b"SRCI");

/// What a PDB holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contents {
    /// The code with its lines and variables, and the sources.
    #[default]
    Full,
    /// The sources and the options, from which a debugger compiles the shader again.
    Sources,
}

/// The PDB of a container, unless that has no debug data.
pub fn write(bytes: &[u8], contents: Contents) -> Result<Option<Vec<u8>>, Damage> {
    let shader = Container::parse_unchecked(bytes)?;
    let (Some(module), Some(hash)) = (shader.find(Tag::ILDB), shader.find(parts::HASH)) else {
        return Ok(None);
    };
    let (copied, sources) = match contents {
        Contents::Full => (Tag::ILDB, None),
        Contents::Sources => (Tag::STAT, Some(sources(&parts::read_program(module)?.0))),
    };
    let copied = [Tag::ILDN, parts::HASH, copied].into_iter();
    let mut all: Vec<_> = copied
        .filter_map(|tag| Some((tag, shader.find(tag)?.data)))
        .collect();
    all.extend(sources.as_deref().map(|data| (SRCI, data)));
    let mut container = ContainerWriter::new(all.len());
    for (tag, data) in all {
        container.add(tag, data);
    }

    let mut digest = [0; 16];
    digest.copy_from_slice(hash.bytes(4, 16)?);
    let mut streams = vec![Vec::new(); DATA_STREAM + 1];
    streams[IDENTITY_STREAM] = hlslc_pdb::identity_stream(digest);
    streams[DATA_STREAM] = container.finish();
    Ok(Some(msf::write(&streams)))
}

/// The container in a PDB, if `bytes` are such a PDB.
pub fn container(bytes: &[u8]) -> Option<Vec<u8>> {
    let data = msf::read(bytes).ok()?.into_iter().nth(DATA_STREAM)?;
    Container::is_container(&data).then_some(data)
}

/// Appends a record that starts with its own size, and is padded to whole words.
fn push_sized(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    push_words(out, &[0]);
    write(out);
    pad(out);
    let size = (out.len() - start) as u32;
    out[start..start + 4].copy_from_slice(&size.to_le_bytes());
}

/// The data of [`SRCI`], from the metadata of a debug module.
fn sources(module: &Module) -> Vec<u8> {
    // The kinds of sections. Each stands in the upper half of a word.
    const TEXTS: u32 = 0;
    const NAMES: u32 = 1;
    const WORDS: u32 = 2;
    const SECTIONS: u32 = 3;
    const NO_FLAGS: u32 = 0;
    let strings = |&node| {
        let operands = module.node(Some(node)).iter();
        let texts = operands.filter_map(|&it| module.metadata_string(it));
        texts.map(|it| it.as_str()).collect::<Vec<_>>()
    };
    let mut names = Vec::new();
    let mut texts = Vec::new();
    let mut count = 0;
    for file in module.named(CONTENTS).iter().map(strings) {
        let [name, text] = file[..] else { continue };
        let [name_size, text_size] = [name, text].map(|it| it.len() as u32 + 1);
        push_sized(&mut names, |out| {
            push_words(out, &[NO_FLAGS, name_size, text_size]);
            push_string(out, name);
        });
        push_sized(&mut texts, |out| {
            push_words(out, &[NO_FLAGS, text_size]);
            push_string(out, text);
        });
        count += 1;
    }

    // Each option is a pair: its name without the dash, and its value, which may be empty.
    let words: Vec<_> = module.named(ARGUMENTS).iter().flat_map(strings).collect();
    let mut words = words.into_iter().peekable();
    let mut pairs = Vec::new();
    let mut pair_count = 0;
    while let Some(word) = words.next() {
        let value = words.next_if(|it| !it.starts_with('-'));
        push_string(&mut pairs, word.trim_start_matches('-'));
        push_string(&mut pairs, value.unwrap_or_default());
        pair_count += 1;
    }

    let mut out = Vec::new();
    push_sized(&mut out, |out| {
        push_words(out, &[SECTIONS << u16::BITS]);
        push_sized(out, |out| {
            push_words(out, &[NAMES << u16::BITS, NO_FLAGS, count]);
            out.extend((names.len() as u16).to_le_bytes());
            out.extend(&names);
        });
        push_sized(out, |out| {
            push_words(out, &[TEXTS << u16::BITS]);
            push_sized(out, |out| {
                // They are not compressed, so both sizes are the same.
                push_words(
                    out,
                    &[NO_FLAGS, texts.len() as u32, texts.len() as u32, count],
                );
                out.extend(&texts);
            });
        });
        push_sized(out, |out| {
            push_words(
                out,
                &[WORDS << u16::BITS, NO_FLAGS, pairs.len() as u32, pair_count],
            );
            out.extend(&pairs);
        });
    });
    out
}
