//! Work that jobs of one run have in common.
//!
//! Jobs with the same source, macros and folders are preprocessed once and, where their profiles allow, checked once:
//! the plan sends them to one thread, which keeps its last [`Front`]. Jobs whose macros differ but whose tokens do not
//! are compiled once, through [`Results`].

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hlslc_common::{Diagnostics, Reported};
use hlslc_frontend::{CheckOptions, Tokens};
use hlslc_hir::Module;
use rustc_hash::FxHashMap;

use super::cache::{Key, digest};
use crate::cli::invocation::Invocation;
use crate::files::Loaded;
use crate::includes::Lookup;
use crate::outcome::guarded;
use crate::{Error, FileIncludes, Options, Output, compile};

/// A preprocessed source, and the modules checked from it so far.
pub struct Front {
    input: String,
    defines: Vec<(String, String)>,
    folders: Vec<String>,
    pub includes: Vec<Lookup>,
    tokens: Result<(Tokens, Diagnostics), Error>,
    digest: Option<Key>,
    modules: Vec<(CheckOptions, Result<Module, Reported>, Diagnostics)>,
}

impl Front {
    pub fn new(job: &Invocation, input: &Loaded, mut includes: FileIncludes) -> Self {
        let tokens = guarded(&input.name, |diagnostics| {
            Ok((
                compile::tokens(input.source(), &job.defines, &mut includes, diagnostics)?,
                diagnostics.clone(),
            ))
        });
        Self {
            input: job.input.clone(),
            defines: job.defines.clone(),
            folders: job.folders.clone(),
            includes: includes.lookups,
            tokens: tokens.map(|(tokens, _)| tokens),
            digest: None,
            modules: Vec::new(),
        }
    }

    pub fn serves(&self, job: &Invocation) -> bool {
        self.input == job.input && self.defines == job.defines && self.folders == job.folders
    }

    /// Equal keys give equal results.
    pub fn key(&mut self, options: &Options) -> Option<Key> {
        let (tokens, diagnostics) = self.tokens.as_ref().ok()?;
        let source = self
            .digest
            .get_or_insert_with(|| digest(&(tokens, diagnostics.files(), diagnostics.items())));
        Some(digest(&(source, &options.target)))
    }

    pub fn compile(&mut self, options: &Options) -> Result<Output, Error> {
        let (tokens, preprocessed) = self.tokens.as_ref().map_err(Error::clone)?;
        let modules = &mut self.modules;
        compile::with_warnings(guarded(&self.input, |diagnostics| {
            diagnostics.clone_from(preprocessed);
            let job = compile::Job::new(options, diagnostics)?;
            let wanted = job.check_options();
            let index = modules
                .iter()
                .position(|module| module.0 == wanted)
                .unwrap_or_else(|| {
                    let module = job.check(tokens, diagnostics);
                    modules.push((wanted, module, diagnostics.clone()));
                    modules.len() - 1
                });
            let (_, module, checked) = &modules[index];
            diagnostics.clone_from(checked);
            job.generate(module.as_ref().map_err(|reported| *reported)?, diagnostics)
        }))
    }
}

type Shared = Arc<OnceLock<Result<Output, Error>>>;

/// The latest results by [`Front::key`], within a fixed amount of memory.
#[derive(Default)]
pub struct Results(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: FxHashMap<Key, Shared>,
    old: FxHashMap<Key, Shared>,
    young_bytes: usize,
}

impl Results {
    const GENERATION_BYTES: usize = 32 << 20;

    /// Also says whether another job did the work.
    pub fn get_or_compile(
        &self,
        key: Key,
        compile: impl FnOnce() -> Result<Output, Error>,
    ) -> (Result<Output, Error>, bool) {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (slot, is_new) = {
            let mut generations = lock();
            let Generations { young, old, .. } = &mut *generations;
            let count = young.len();
            (
                young
                    .entry(key)
                    .or_insert_with(|| old.remove(&key).unwrap_or_default())
                    .clone(),
                young.len() != count,
            )
        };
        let mut shared = true;
        let result = slot.get_or_init(|| {
            shared = false;
            compile()
        });
        if is_new {
            let (bytes, diagnostics) = match result {
                Ok(output) => (output.bytes.capacity(), &output.warnings),
                Err(error) => (0, &error.diagnostics),
            };
            let mut generations = lock();
            generations.young_bytes += bytes + 256 * (diagnostics.len() + 1);
            if generations.young_bytes > Self::GENERATION_BYTES {
                *generations = Generations {
                    old: std::mem::take(&mut generations.young),
                    ..Generations::default()
                };
            }
        }
        (result.clone(), shared)
    }
}
