//! Source text, and the way to ask for more of it.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use hlslc_common::{Dialect, Name};

use crate::recording::Recording;

/// The text of one file. A batch may share one among its jobs, which then share its tokens too.
#[derive(Debug)]
pub struct Source {
    name: Name,
    /// What all names of the file have in common, if that is known.
    identity: Option<Name>,
    text: String,
    was_read: AtomicBool,
    /// In FXC's dialect, and in DXC's.
    recordings: [OnceLock<Arc<Recording>>; 2],
}

impl Source {
    /// `name` is what diagnostics and `__FILE__` call the file.
    pub fn new(name: impl Into<Name>, mut text: String) -> Self {
        // A carriage return is blank space, as in FXC, unless nothing else ends the lines.
        if !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        Self {
            name: name.into(),
            identity: None,
            text,
            was_read: AtomicBool::new(false),
            recordings: Default::default(),
        }
    }

    /// Tells which file this is, whatever its name.
    #[must_use]
    pub fn with_identity(mut self, identity: Option<Name>) -> Self {
        self.identity = identity;
        self
    }

    /// The name, and the identity if there is one. `#pragma once` takes two sources that share
    /// either for one file.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = &Name> {
        std::iter::once(&self.name).chain(&self.identity)
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the text starts as UTF-16 does when it is read as bytes: every other one is zero.
    pub(crate) fn lacks_utf16_mark(&self) -> bool {
        let is_zero = self
            .text
            .as_bytes()
            .first_chunk::<4>()
            .map(|start| start.map(|it| it == 0));
        matches!(
            is_zero,
            Some([false, true, false, true] | [true, false, true, false])
        )
    }

    /// The file's tokens, or `None` the first time. Recording them pays only if the file is read
    /// again, which a single compile never does.
    pub(crate) fn recording(&self, dialect: Dialect) -> Option<Arc<Recording>> {
        if !self.was_read.swap(true, Ordering::Relaxed) {
            return None;
        }
        let record = || Arc::new(Recording::new(&self.text, dialect));
        let recording = &self.recordings[usize::from(dialect.is_dxc())];
        Some(recording.get_or_init(record).clone())
    }
}

/// How an `#include` quotes its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IncludeKind {
    /// `"file"`
    Local,
    /// `<file>`
    System,
}

/// Finds the files that `#include` names.
pub trait Includer {
    /// Opens the file that the directive calls `path`. `parents` are the files being read, from the
    /// main one to the one with the directive.
    fn open(
        &mut self,
        kind: IncludeKind,
        path: &str,
        parents: &[&Source],
    ) -> io::Result<Arc<Source>>;
}
