//! `#include` through a caller's own functions.

use std::ffi::CStr;
use std::io;
use std::ptr;
use std::sync::Arc;

use hlslc::{IncludeKind, Includes, SourceFile};

use crate::ffi::{c_string, items};

/// The memory of a file that the caller has opened.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Memory {
    pub data: *const u8,
    pub size: usize,
}

impl Memory {
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        unsafe { items(self.data, self.size) }
    }
}

/// A caller's pair of functions.
///
/// # Safety
/// What `open` gives must stay readable until it is closed.
pub unsafe trait Handler {
    /// `parent` is the data of the file that holds the directive, and null for the main file.
    fn open(&mut self, name: &CStr, kind: IncludeKind, parent: *const u8) -> Option<Memory>;

    fn close(&mut self, memory: Memory);
}

/// Opens files through a [`Handler`], and closes them all when it is dropped.
pub struct CallerIncludes<H: Handler> {
    handler: H,
    opened: Vec<(Memory, Arc<SourceFile>)>,
    /// The files being read, as positions in `opened`.
    stack: Vec<usize>,
}

impl<H: Handler> CallerIncludes<H> {
    pub fn new(handler: H) -> Self {
        Self {
            handler,
            opened: Vec::new(),
            stack: Vec::new(),
        }
    }

    /// The caller does not say where it found a file, so for `#pragma once` a file is known by its contents.
    fn identify(&self, name: &str, memory: Memory) -> Arc<SourceFile> {
        let bytes = unsafe { memory.bytes() };
        if let Some((_, known)) = self
            .opened
            .iter()
            .find(|(other, _)| unsafe { other.bytes() } == bytes)
        {
            return known.clone();
        }
        // Two files may be included by one name, from different folders.
        let mut name = name.to_owned();
        while self.opened.iter().any(|(_, other)| other.name() == name) {
            name.insert_str(0, "./");
        }
        Arc::new(SourceFile::new(&name, bytes))
    }
}

impl<H: Handler> Includes for CallerIncludes<H> {
    fn open(&mut self, name: &str, kind: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>> {
        let depth = self
            .stack
            .iter()
            .rposition(|&open| self.opened[open].1.name() == parent);
        self.stack.truncate(depth.map_or(0, |depth| depth + 1));
        let parent = self
            .stack
            .last()
            .map_or(ptr::null(), |&open| self.opened[open].0.data);
        let memory = self.handler.open(&c_string(name), kind, parent);
        let memory =
            memory.ok_or_else(|| io::Error::other("the include handler did not find it"))?;
        let file = self.identify(name, memory);
        self.stack.push(self.opened.len());
        self.opened.push((memory, file.clone()));
        Ok(file)
    }
}

impl<H: Handler> Drop for CallerIncludes<H> {
    fn drop(&mut self) {
        self.opened
            .iter()
            .rev()
            .for_each(|&(memory, _)| self.handler.close(memory));
    }
}
