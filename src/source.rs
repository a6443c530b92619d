//! Source text, and the way a compile asks for more of it.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::Arc;

use hlslc_common::text;
use hlslc_frontend as frontend;

use crate::files::name_of;

/// The main file of a compile.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub(crate) name: &'a str,
    bytes: &'a [u8],
}

impl<'a> Source<'a> {
    /// `name` is what diagnostics call the file, and where relative includes start. The bytes may
    /// be in any encoding that extends ASCII, and strings keep them. UTF-16 needs a byte order
    /// mark, and becomes UTF-8.
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self { name, bytes }
    }

    pub(crate) fn decode(self) -> SourceFile {
        SourceFile::new(self.name, self.bytes)
    }
}

/// A decoded file. One may serve many compiles, on any threads.
#[derive(Debug)]
pub struct SourceFile(pub(crate) Arc<frontend::Source>);

impl SourceFile {
    /// `name` is what diagnostics call the file; `#pragma once` takes equal names for one file.
    pub fn new(name: &str, bytes: &[u8]) -> Self {
        Self(Arc::new(frontend::Source::new(name, decode(bytes))))
    }

    /// A file of the disk. `#pragma once` knows it by its real path, since links, letter case and
    /// absolute paths give it other names.
    pub(crate) fn on_disk(name: &str, bytes: &[u8], path: &Path) -> Self {
        let text = decode(bytes);
        // Resolving a path takes a system call for each of its parts.
        let real = text.contains("once").then(|| path.canonicalize().ok());
        let identity = real.flatten().map(|real| name_of(real).into());
        Self(Arc::new(
            frontend::Source::new(name, text).with_identity(identity),
        ))
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The decoded text. See [`Self::text_of`] for bytes that are not UTF-8.
    pub fn text(&self) -> &str {
        self.0.text()
    }

    /// The text that stands for `bytes` in sources, macros, file names and diagnostics. UTF-8 is
    /// its own text, and each other byte is a private code point from U+10FF80 to U+10FFFF.
    pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
        text::from_bytes(bytes)
    }

    /// The inverse of [`Self::text_of`]: the bytes that an `#include` or a diagnostic has in the
    /// source.
    pub fn bytes_of(text: &str) -> Cow<'_, [u8]> {
        text::to_bytes(text)
    }
}

/// The text of a file, without its byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> String {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, mark_length)) if encoding == encoding_rs::UTF_8 => {
            text::from_bytes(&bytes[mark_length..]).into_owned()
        }
        Some((utf16, _)) => {
            let (text, ..) = utf16.decode(bytes);
            text.into_owned()
        }
        None => text::from_bytes(bytes).into_owned(),
    }
}

/// How an `#include` quotes its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IncludeKind {
    /// `"file"`
    Local,
    /// `<file>`
    System,
}

/// Finds the files that `#include` names.
pub trait Includes {
    /// `name` is as the directive has it, and `parent` is the name of the file that holds the
    /// directive.
    fn open(&mut self, name: &str, kind: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>>;

    /// [`open`](Self::open) for the C interfaces, which must know when a file has ended. `depth`
    /// counts the included files that are still being read, so it is 0 in the main file.
    #[doc(hidden)]
    fn open_nested(
        &mut self,
        name: &str,
        kind: IncludeKind,
        parent: &str,
        _depth: usize,
    ) -> io::Result<Arc<SourceFile>> {
        self.open(name, kind, parent)
    }
}

/// Refuses every `#include`.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoIncludes;

impl Includes for NoIncludes {
    fn open(&mut self, _: &str, _: IncludeKind, _: &str) -> io::Result<Arc<SourceFile>> {
        Err(io::Error::other(
            "this compile was given no way to open files",
        ))
    }
}

/// Presents [`Includes`] to the preprocessor.
pub(crate) struct Includer<'a>(pub &'a mut dyn Includes);

impl frontend::Includer for Includer<'_> {
    fn open(
        &mut self,
        kind: frontend::IncludeKind,
        path: &str,
        parents: &[&frontend::Source],
    ) -> io::Result<Arc<frontend::Source>> {
        let kind = if kind == frontend::IncludeKind::Local {
            IncludeKind::Local
        } else {
            IncludeKind::System
        };
        let parent = parents.last().map_or("", |parent| parent.name());
        let depth = parents.len().saturating_sub(1);
        Ok(self.0.open_nested(path, kind, parent, depth)?.0.clone())
    }
}
