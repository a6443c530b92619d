//! One compile of a batch, and its name.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::files::{Files, Loaded, name_of};
use crate::naming::default_name;
use crate::{Error, Options, Profile};

/// A source, and the options to compile it with. A clone shares the source.
///
/// The source is HLSL or VSIR text. With [`Options::spirv`] it may be bytecode, which is
/// translated.
#[derive(Clone, Debug)]
pub struct Job {
    input: Input,
    pub(super) options: Options,
    pub(super) folders: Vec<String>,
    name: Option<String>,
}

#[derive(Clone, Debug)]
enum Input {
    File(String),
    Memory(Arc<Loaded>),
}

impl Job {
    /// Compiles the file at `path`, which is read when the batch runs.
    pub fn file(path: impl AsRef<Path>, options: Options) -> Self {
        Self::new(Input::File(name_of(path.as_ref())), options)
    }

    /// Compiles `bytes`. Both they and `name` are as for [`Source::new`](crate::Source::new).
    pub fn memory(name: &str, bytes: impl Into<Vec<u8>>, options: Options) -> Self {
        let source = Loaded::in_memory(name, bytes.into());
        Self::new(Input::Memory(Arc::new(source)), options)
    }

    fn new(input: Input, options: Options) -> Self {
        Self {
            input,
            options,
            folders: Vec::new(),
            name: None,
        }
    }

    /// Adds a folder to search for includes, as `/I` does.
    #[must_use]
    pub fn folder(mut self, path: impl AsRef<Path>) -> Self {
        self.folders.push(name_of(path.as_ref()));
        self
    }

    /// Replaces its [`name`](Self::name).
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// What results, packs and tracing spans call it. The default is its source, profile, entry
    /// point and sorted definitions, as in `water.hlsl ps_5_0 main FOG=1 LIGHTS=2`.
    pub fn name(&self) -> String {
        match &self.name {
            Some(name) => name.clone(),
            None => default_name(self.source(), &self.options),
        }
    }

    /// None if the options are for bytecode.
    pub fn profile(&self) -> Option<Profile> {
        self.options.target.profile
    }

    /// The name of its entry point.
    pub fn entry(&self) -> &str {
        &self.options.target.entry
    }

    /// The text that its options give the macro `name`, if they define it.
    pub fn macro_text(&self, name: &str) -> Option<&str> {
        let mut defines = self.options.defines.iter();
        let (_, text) = defines.rfind(|(defined, _)| defined == name)?;
        Some(text)
    }

    /// The name of its source.
    pub fn source(&self) -> &str {
        match &self.input {
            Input::File(name) => name,
            Input::Memory(source) => &source.name,
        }
    }

    /// Its options, with which it can be compiled by itself.
    pub fn options(&self) -> &Options {
        &self.options
    }

    pub(super) fn load(&self, files: &Files) -> Result<Arc<Loaded>, Error> {
        match &self.input {
            Input::Memory(source) => Ok(source.clone()),
            Input::File(name) => files
                .load(name)
                .map_err(|error| Error::about(name, format!("cannot read the file: {error}"))),
        }
    }
}

/// Gives each job of a batch a name of its own: the second that asks for a name gets ` #2` after
/// it, and so on.
#[derive(Default)]
pub(crate) struct Names {
    /// For the hash of each name that is taken, the last number given for it. Should two names
    /// have one hash, the second only gets a number that it does not need.
    last_numbers: FxHashMap<u64, u32>,
}

impl Names {
    /// Takes a name, and gives its number for [`numbered`].
    pub fn take(&mut self, name: &str) -> u32 {
        let key = FxBuildHasher.hash_one(name);
        let mut number = self.last_numbers.get(&key).map_or(1, |last| last + 1);
        while number > 1 {
            // Another job may have asked for the numbered name itself.
            let numbered_key = FxBuildHasher.hash_one(numbered(name.into(), number));
            if let Entry::Vacant(free) = self.last_numbers.entry(numbered_key) {
                free.insert(1);
                break;
            }
            number += 1;
        }
        self.last_numbers.insert(key, number);
        number
    }
}

pub(crate) fn numbered(name: String, number: u32) -> String {
    match number {
        1 => name,
        _ => format!("{name} #{number}"),
    }
}

#[cfg(test)]
mod tests {
    use super::{Names, numbered};

    #[test]
    fn no_name_is_given_twice() {
        let mut names = Names::default();
        let given =
            ["a", "a #2", "a", "a #3", "b"].map(|name| numbered(name.into(), names.take(name)));
        assert_eq!(given, ["a", "a #2", "a #3", "a #3 #2", "b"]);
    }
}
