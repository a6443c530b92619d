//! A command line in a host that has no files for it: the DXC interface, and WebAssembly.
//!
//! The host gives the source, is asked for each other file, and gets the binary back. What becomes
//! of [`Invocation::outputs`] is up to the host.

use std::sync::Arc;

use super::{Action, Invocation, OptionError};
use crate::files::{Files, Loaded};
use crate::includes::HostIncludes;
use crate::{Error, Options, Output, SourceFile, Workbench, bytecode, compile};

/// What [`Invocation::run_embedded`] makes.
pub struct Built {
    /// With every part that the compiler wrote.
    pub output: Output,
    /// The binary with the parts that the command line strips and attaches.
    pub edited: Vec<u8>,
}

impl Invocation {
    /// The source is called `name`, unless a word names it.
    pub fn parse_embedded(words: &[impl AsRef<str>], name: &str) -> Result<Self, OptionError> {
        let job = Self::parse_with_input(words, Some(name), &Files::default());
        let mut job = job.map_err(|refusal| refusal.error)?;
        // The caller can take the PDB from the result.
        job.debug_output.embeds.get_or_insert(false);
        if job.input_is_binary {
            Err(OptionError::Unsupported("dumpbin"))
        } else if matches!(job.action, Action::Emit(_)) {
            Err(OptionError::Unsupported("-emit"))
        } else {
            Ok(job)
        }
    }

    /// Compiles, preprocesses or translates `source`. `read_file` gives the file at a path, if there
    /// is one, and is asked once for each path.
    pub fn run_embedded(
        &self,
        source: &[u8],
        workbench: Option<Arc<Workbench>>,
        read_file: &mut dyn FnMut(&str) -> Option<Vec<u8>>,
    ) -> Result<Built, Error> {
        let options = Options {
            workbench,
            ..self.options()?
        };
        let mut includes = HostIncludes::new(&self.folders, read_file);
        let file = || SourceFile::new(&self.input, source);
        let output = if self.action == Action::Preprocess {
            compile::preprocess_file(&file(), &options, &mut includes)
        } else if self.wants_spirv && bytecode::is_bytecode(source) {
            compile::translate_named(&self.input, source, &options)
        } else {
            compile::compile_file(&file(), &options, &mut includes)
        }?;
        let load = |name: &str| -> Result<Arc<Loaded>, Error> {
            let about = |error| Error::about(&self.input, format!("cannot read {name}: {error}"));
            includes.load(name).map_err(about)
        };
        let edited = self.edit(&output.bytes, load)?.into_owned();
        Ok(Built { output, edited })
    }
}
