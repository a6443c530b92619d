//! The format of an entry's file, in version 2 of the cache.
//!
//! The file is a row of records, the oldest first. New ones are appended, which is several times as
//! quick as replacing the file. Each has its own checksum, so a torn one spoils no earlier one.
//!
//! | Bytes | What |
//! |---|---|
//! | 4 | The size of the body, little-endian |
//! | | The body: a [`Record`] in postcard's encoding |
//! | 16 | The start of the body's BLAKE3 hash, keyed with the entry's name |
//!
//! Only the build that wrote a body ever decodes it, so bodies may change within this version.

use hlslc_common::{Diagnostics, Span};
use serde::{Deserialize, Serialize};

use crate::batch::includes::Lookup;
use crate::digest::Digest;
use crate::{Diagnostic, IncludeKind, Severity, spirv};

/// A record's checksum, by which other records refer to it.
pub(super) type Checksum = [u8; 16];

#[derive(Serialize, Deserialize)]
pub(super) enum Record<'a> {
    #[serde(borrow)]
    Result(StoredResult<'a>),
    #[serde(borrow)]
    State(State<'a>),
}

/// What a compile gave.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredResult<'a> {
    #[serde(serialize_with = "as_bytes")]
    pub bytes: &'a [u8],
    pub spirv_interface: Option<spirv::Interface>,
    /// The hash of the tokens without their positions. None if positions count.
    pub tokens: Option<Digest>,
    /// For a hit by the tokens: the warnings that came after the preprocessor's, with their
    /// anchors.
    #[serde(borrow)]
    pub anchored_warnings: Vec<(Warning<'a>, Option<usize>)>,
}

/// serde would take the bytes one at a time.
fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// One state of a job's sources, and the result that it leads to.
#[derive(Serialize, Deserialize)]
pub(super) struct State<'a> {
    /// The hash of the main file.
    pub input: Digest,
    #[serde(borrow)]
    pub includes: Vec<Include<'a>>,
    pub result: Checksum,
    /// With the positions that they have in these sources.
    #[serde(borrow)]
    pub warnings: Vec<Warning<'a>>,
}

/// A [`Lookup`] as it is stored.
#[derive(Serialize, Deserialize)]
pub(super) struct Include<'a> {
    pub name: &'a str,
    is_system: bool,
    pub parent: &'a str,
    pub found: Option<Digest>,
}

impl<'a> Include<'a> {
    pub fn of(lookup: &'a Lookup) -> Self {
        Self {
            name: &lookup.name,
            is_system: lookup.kind == IncludeKind::System,
            parent: &lookup.parent,
            found: lookup.digest(),
        }
    }

    pub fn kind(&self) -> IncludeKind {
        if self.is_system {
            IncludeKind::System
        } else {
            IncludeKind::Local
        }
    }
}

/// A [`Diagnostic`] of a compile that succeeded: a warning or a message.
#[derive(Serialize, Deserialize)]
pub(super) struct Warning<'a> {
    kind: WarningKind,
    has_dxc_form: bool,
    code: u16,
    file: &'a str,
    line: u32,
    column: u16,
    text: &'a str,
    #[serde(borrow)]
    notes: Vec<Warning<'a>>,
}

#[derive(Serialize, Deserialize)]
enum WarningKind {
    Warning,
    Message,
    Note,
}

impl<'a> Warning<'a> {
    pub fn of(diagnostic: &'a Diagnostic) -> Self {
        Self {
            kind: match diagnostic.severity {
                Severity::Message => WarningKind::Message,
                Severity::Note => WarningKind::Note,
                _ => WarningKind::Warning,
            },
            has_dxc_form: diagnostic.has_dxc_form,
            notes: diagnostic.notes.iter().map(Self::of).collect(),
            code: diagnostic.code,
            file: &diagnostic.file,
            line: diagnostic.line,
            column: diagnostic.column,
            text: &diagnostic.message,
        }
    }

    pub fn to_diagnostic(&self) -> Diagnostic {
        // Only `Diagnostics` can make one.
        let mut diagnostics = Diagnostics::new(self.file);
        diagnostics.message(Span::default(), self.text.into());
        let mut diagnostic = diagnostics.into_items().remove(0);
        diagnostic.severity = match self.kind {
            WarningKind::Warning => Severity::Warning,
            WarningKind::Message => Severity::Message,
            WarningKind::Note => Severity::Note,
        };
        diagnostic.has_dxc_form = self.has_dxc_form;
        diagnostic.notes = self.notes.iter().map(Self::to_diagnostic).collect();
        diagnostic.code = self.code;
        diagnostic.line = self.line;
        diagnostic.column = self.column;
        diagnostic
    }
}

/// A record whose checksum is right, and which has not been decoded.
#[derive(Clone, Copy)]
pub(super) struct Framed<'a> {
    body: &'a [u8],
    pub checksum: Checksum,
}

impl<'a> Framed<'a> {
    pub fn new(key: &Digest, body: &'a [u8]) -> Self {
        let hash = blake3::keyed_hash(key, body);
        let checksum = *hash.as_bytes().first_chunk().expect("a hash has 32 bytes");
        Self { body, checksum }
    }

    /// Takes a record from the front of `bytes`, without a look at its checksum.
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (size, rest) = bytes.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
        let (checksum, rest) = rest.split_first_chunk()?;
        *bytes = rest;
        Some(Self {
            body,
            checksum: *checksum,
        })
    }

    pub fn decode(self) -> Option<Record<'a>> {
        postcard::from_bytes(self.body).ok()
    }

    pub fn write(self, out: &mut Vec<u8>) {
        out.extend((self.body.len() as u32).to_le_bytes());
        out.extend_from_slice(self.body);
        out.extend(self.checksum);
    }
}

impl Record<'_> {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("every sequence in a record has a known length")
    }
}

/// How many bytes at the start of a file are whole records with the right checksums.
pub(super) fn sound_length(key: &Digest, file: &[u8]) -> usize {
    let mut rest = file;
    let mut length = 0;
    while let Some(record) = Framed::take(&mut rest)
        && Framed::new(key, record.body).checksum == record.checksum
    {
        length = file.len() - rest.len();
    }
    length
}

/// The records in bytes that are sound.
pub(super) fn split(mut bytes: &[u8]) -> impl Iterator<Item = Framed<'_>> {
    std::iter::from_fn(move || Framed::take(&mut bytes))
}
