//! Work that the jobs of one run have in common.
//!
//! Jobs with the same source, macros and folders are preprocessed once and, where their profiles
//! allow, checked once: the schedule sends them to one worker, which keeps its last
//! [`Preprocessed`]. Jobs whose macros differ but whose tokens do not are compiled once, through
//! [`RecentResults`].

use std::cell::OnceCell;
use std::sync::{Arc, Mutex, OnceLock};

use hlslc_common::{Diagnostics, Reported};
use hlslc_frontend::{CheckOptions, Tokens};
use hlslc_hir::Module;
use rustc_hash::FxHashMap;

use super::includes::{Lookup, Recorder};
use super::moved;
use super::worker::options_digest;
use super::{Job, Status};
use crate::digest::{Digest, digest};
use crate::files::Loaded;
use crate::outcome::guarded;
use crate::sync::lock;
use crate::{Error, Flags, Options, Output, ShaderKind, compile};

/// A preprocessed source, and the modules checked from it so far.
pub(super) struct Preprocessed {
    input: Arc<Loaded>,
    /// Those of the job that it was made for.
    options: Options,
    folders: Vec<String>,
    pub lookups: Vec<Lookup>,
    /// With the diagnostics as the preprocessor left them.
    tokens: Result<(Tokens, Diagnostics), Error>,
    /// Of the tokens with their positions.
    digest: OnceCell<Digest>,
    fingerprint: OnceCell<Option<Digest>>,
    modules: Vec<Checked>,
}

struct Checked {
    options: CheckOptions,
    module: Result<Module, Reported>,
    /// As the checker left them.
    diagnostics: Diagnostics,
}

impl Preprocessed {
    pub fn new(job: &Job, input: &Arc<Loaded>, mut includes: Recorder<'_>) -> Self {
        let tokens = guarded(&input.name, |diagnostics| {
            let tokens = compile::tokens(input.source(), &job.options, &mut includes, diagnostics)?;
            Ok((tokens, diagnostics.clone()))
        });
        Self {
            input: input.clone(),
            options: job.options.clone(),
            folders: job.folders.clone(),
            lookups: includes.lookups,
            tokens: tokens.map(|(tokens, _)| tokens),
            digest: OnceCell::new(),
            fingerprint: OnceCell::new(),
            modules: Vec::new(),
        }
    }

    /// Whether preprocessing `job` would give this again.
    pub fn serves(&self, job: &Job, input: &Loaded) -> bool {
        let (own, other) = (&self.options.target, &job.options.target);
        self.options.defines == job.options.defines
            && own.preprocess_options() == other.preprocess_options()
            && own.warnings == other.warnings
            && self.folders == job.folders
            && self.input.name == input.name
            && (std::ptr::eq(&*self.input, input) || self.input.bytes == input.bytes)
    }

    /// The tokens, and the diagnostics as the preprocessor left them.
    pub fn tokens(&self) -> Result<&(Tokens, Diagnostics), Error> {
        self.tokens.as_ref().map_err(Error::clone)
    }

    /// What the cache knows the tokens by. None if their positions count for `options`.
    pub fn fingerprint(&self, options: &Options) -> Option<Digest> {
        if moved::output_has_positions(options) {
            return None;
        }
        let (tokens, diagnostics) = self.tokens.as_ref().ok()?;
        *self
            .fingerprint
            .get_or_init(|| moved::fingerprint(tokens, diagnostics))
    }

    /// Equal keys give equal results, diagnostics included.
    fn key(&self, options: &Options) -> Result<Digest, Error> {
        let _span = tracing::info_span!("hash-tokens").entered();
        let (tokens, diagnostics) = self.tokens()?;
        let source = self
            .digest
            .get_or_init(|| digest(&(tokens, diagnostics.files(), diagnostics.items())));
        // Debug data holds the macros and the text, and not only the tokens that they give.
        let embedded = options.target.flags.contains(Flags::DEBUG).then(|| {
            let texts = tokens.sources.iter().map(|file| file.source.text());
            (&options.defines, texts.collect::<Vec<_>>())
        });
        Ok(digest(&(source, embedded, options_digest(options))))
    }

    pub fn compile(&mut self, options: &Options) -> Result<Output, Error> {
        let (tokens, preprocessed) = self.tokens.as_ref().map_err(Error::clone)?;
        let modules = &mut self.modules;
        compile::with_warnings(guarded(&self.input.name, |diagnostics| {
            diagnostics.clone_from(preprocessed);
            let job = compile::Job::new(options, diagnostics)?.with_sources(tokens);
            let wanted = job.check_options();
            let known = modules.iter().position(|known| known.options == wanted);
            let index = known.unwrap_or_else(|| {
                modules.push(Checked {
                    options: wanted,
                    module: job.check(tokens, diagnostics),
                    diagnostics: diagnostics.clone(),
                });
                modules.len() - 1
            });
            let checked = &modules[index];
            diagnostics.clone_from(&checked.diagnostics);
            let module = checked.module.as_ref().map_err(|reported| *reported);
            let output = module.and_then(|module| job.generate(module, diagnostics));
            if diagnostics.error_count() > 0 {
                tokens.explain(diagnostics);
            }
            output
        }))
    }
}

/// A result, which is empty while the first job that wants it is compiling.
type Slot = Arc<OnceLock<Result<Output, Error>>>;

/// The latest results of a run by their tokens and options, within a fixed amount of memory.
#[derive(Default)]
pub(super) struct RecentResults(Mutex<Generations>);

/// When the young generation is full it becomes the old one. A result that is used moves back.
#[derive(Default)]
struct Generations {
    young: FxHashMap<Digest, Slot>,
    old: FxHashMap<Digest, Slot>,
    young_bytes: usize,
}

impl RecentResults {
    const GENERATION_BYTES: usize = 32 << 20;
    /// A guess at the memory of a slot, or of one diagnostic.
    const OVERHEAD_BYTES: usize = 256;

    pub fn get_or_compile(
        &self,
        source: &mut Preprocessed,
        options: &Options,
    ) -> Result<(Status, Output), Error> {
        let key = source.key(options)?;
        let mut generations = lock(&self.0);
        let young = generations.young.get(&key).cloned();
        let was_young = young.is_some();
        let known = young.or_else(|| generations.old.remove(&key));
        let status = match known {
            Some(_) => Status::Shared,
            None => Status::Compiled,
        };
        let slot = known.unwrap_or_default();
        generations.young.insert(key, slot.clone());
        drop(generations);

        let result = if slot.get().is_none() && may_use_rayon(options) {
            // A thread that waits inside rayon takes other tasks. If one of those were this job's
            // twin and waited for it, neither would end. So these twins do not wait.
            let result = source.compile(options);
            slot.get_or_init(|| result)
        } else {
            slot.get_or_init(|| source.compile(options))
        };
        if !was_young {
            self.count(result);
        }
        Ok((status, result.clone()?))
    }

    /// Notes the memory of a result that has joined the young generation.
    fn count(&self, result: &Result<Output, Error>) {
        let (bytes, diagnostics) = match result {
            Ok(output) => (output.bytes.capacity(), &output.warnings),
            Err(error) => (0, &error.diagnostics),
        };
        let mut generations = lock(&self.0);
        generations.young_bytes += bytes + Self::OVERHEAD_BYTES * (diagnostics.len() + 1);
        if generations.young_bytes > Self::GENERATION_BYTES {
            generations.old = std::mem::take(&mut generations.young);
            generations.young_bytes = 0;
        }
    }
}

/// An effect compiles its shaders on rayon, and a host's pass may do anything.
fn may_use_rayon(options: &Options) -> bool {
    let kind = options.target.profile.map(|profile| profile.kind);
    kind == Some(ShaderKind::Effect) || options.workbench.is_some()
}
