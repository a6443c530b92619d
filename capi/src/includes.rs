//! `#include` through a caller's own functions.
//!
//! A handler sees properly nested calls: a file is closed after all that it includes, and before
//! the next file is opened beside it. Handlers that keep a stack of folders rely on that.

use std::ffi::CStr;
use std::io;
use std::ptr;
use std::sync::Arc;

use hlslc::{IncludeKind, Includes, SourceFile};

use crate::ffi::{Memory, c_string};
use crate::float_state::DefaultFloatState;

/// A caller's pair of functions.
pub trait Handler {
    /// `parent` is the data of the file that holds the directive, and null for the main file.
    fn open(&mut self, name: &CStr, kind: IncludeKind, parent: *const u8) -> Option<Memory>;

    /// Takes back what [`Self::open`] gave.
    fn close(&mut self, memory: Memory);
}

/// Opens files through a [`Handler`]. Dropping it closes those that are still open.
pub struct CallerIncludes<H: Handler> {
    handler: H,
    /// The files that have not been closed, outermost first.
    open: Vec<Memory>,
    /// Each distinct file that has been read.
    known: Vec<Arc<SourceFile>>,
}

impl<H: Handler> CallerIncludes<H> {
    pub fn new(handler: H) -> Self {
        Self {
            handler,
            open: Vec::new(),
            known: Vec::new(),
        }
    }

    /// Closes the files that have ended, so that `depth` are left.
    ///
    /// The handler hears nothing between the end of a file and the next `#include`, so to close the
    /// file then gives it the same calls as to close it at once.
    fn close_to(&mut self, depth: usize) {
        let _state = DefaultFloatState::enter();
        let ended = self.open.split_off(depth.min(self.open.len()));
        for memory in ended.into_iter().rev() {
            self.handler.close(memory);
        }
    }

    /// The caller does not say where it found a file, so for `#pragma once` a file is known by its
    /// contents.
    fn identify(&mut self, name: &str, bytes: &[u8]) -> Arc<SourceFile> {
        // Two files may be included by one name, from different folders.
        let mut name = name.to_owned();
        while self.known.iter().any(|other| other.name() == name) {
            name.insert_str(0, "./");
        }
        let file = SourceFile::new(&name, bytes);
        if let Some(same) = self.known.iter().find(|other| other.text() == file.text()) {
            return same.clone();
        }
        self.known.push_mut(Arc::new(file)).clone()
    }
}

impl<H: Handler> Includes for CallerIncludes<H> {
    fn open(&mut self, name: &str, kind: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>> {
        self.open_nested(name, kind, parent, self.open.len())
    }

    fn open_nested(
        &mut self,
        name: &str,
        kind: IncludeKind,
        _parent: &str,
        depth: usize,
    ) -> io::Result<Arc<SourceFile>> {
        self.close_to(depth);
        // This undoes whatever the handler does to the state.
        let _state = DefaultFloatState::enter();
        let parent = self.open.last().map_or(ptr::null(), Memory::data);
        let Some(memory) = self.handler.open(&c_string(name), kind, parent) else {
            return Err(io::Error::other("the include handler did not find it"));
        };
        let file = self.identify(name, memory.bytes());
        self.open.push(memory);
        Ok(file)
    }
}

impl<H: Handler> Drop for CallerIncludes<H> {
    fn drop(&mut self) {
        self.close_to(0);
    }
}
