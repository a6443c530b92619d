//! Gets the result of one job by the cheapest way that is right: from the cache by its sources,
//! from the cache by its tokens, from another job with the same tokens, or from the compiler.

use std::hash::Hash;
use std::sync::Arc;

use super::cache::{Entry, Sources};
use super::includes::{IncludedFiles, Lookup, Recorder};
use super::moved::{self, Movable};
use super::share::{Preprocessed, RecentResults};
use super::{Batch, Job, Status};
use crate::digest::{Digest, digest};
use crate::files::{Files, Loaded};
use crate::{Error, FileIncludes, Includes, Options, Output, ShaderKind, bytecode, compile};

/// What the workers of one run have in common.
pub(super) struct Shared<'run, 'host> {
    batch: &'run Batch<'host>,
    files: &'run Arc<Files>,
    included: IncludedFiles,
    results: RecentResults,
}

impl<'run, 'host> Shared<'run, 'host> {
    pub fn new(batch: &'run Batch<'host>, files: &'run Arc<Files>) -> Self {
        Self {
            batch,
            files,
            included: IncludedFiles::default(),
            results: RecentResults::default(),
        }
    }

    /// Includes for one compile of `job`.
    fn recorder(&self, job: &Job) -> Recorder<'_> {
        let resolver = match &self.batch.includes {
            Some(make) => make(),
            None => Box::new(FileIncludes::sharing(self.files, &job.folders)),
        };
        Recorder {
            resolver,
            files: &self.included,
            lookups: Vec::new(),
        }
    }
}

/// The result of a job that succeeded.
pub(crate) struct Built {
    pub status: Status,
    pub output: Output,
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "it is for depfiles"))]
    lookups: Vec<Lookup>,
}

#[cfg(feature = "cli")]
impl Built {
    /// The name of the file that each `#include` led to, in order.
    pub fn included_names(&self) -> impl Iterator<Item = &str> {
        let found = self
            .lookups
            .iter()
            .filter_map(|lookup| lookup.found.as_ref());
        found.map(|included| included.file.name())
    }
}

/// Runs jobs on one thread, one after another.
pub(crate) struct Worker<'run, 'host> {
    shared: &'run Shared<'run, 'host>,
    /// The source of the last job, which the next may have too.
    preprocessed: Option<Preprocessed>,
    /// Whether another job may come to the same tokens as the next one.
    pub(super) may_have_twin: bool,
}

impl<'run, 'host> Worker<'run, 'host> {
    pub(super) fn new(shared: &'run Shared<'run, 'host>) -> Self {
        Self {
            shared,
            preprocessed: None,
            may_have_twin: false,
        }
    }

    /// Compiles HLSL or VSIR, or translates bytecode if the options ask for SPIR-V.
    pub fn compile(&mut self, job: &Job) -> Result<Built, Error> {
        let input = job.load(self.shared.files)?;
        let options = &job.options;
        if options.target.spirv.is_some() && bytecode::is_bytecode(&input.bytes) {
            return self.build(job, "translate", |input, _| {
                compile::translate_named(&input.name, &input.bytes, options)
            });
        }
        if compile::is_vsir(input.source().text()) {
            return self.build(job, "vsir", |input, _| {
                compile::compile_vsir_file(input.source(), options)
            });
        }
        match options.target.profile.map(|profile| profile.kind) {
            // A root signature is the text of a macro, which the tokens do not hold.
            None | Some(ShaderKind::RootSignature) => {
                self.build(job, "compile", |input, includes| {
                    compile::compile_file(input.source(), options, includes)
                })
            }
            Some(_) => self.compile_tokens(job, &input),
        }
    }

    /// Takes a result from the cache, or else from `build`, and shares no work with other jobs.
    /// `action` is all that decides the result besides the job.
    pub fn build(
        &mut self,
        job: &Job,
        action: impl Hash,
        build: impl FnOnce(&Loaded, &mut dyn Includes) -> Result<Output, Error>,
    ) -> Result<Built, Error> {
        let input = job.load(self.shared.files)?;
        let entry = self.entry(job, &input, action);
        if let Some(built) = self.find_by_sources(entry.as_ref(), job, &input) {
            return Ok(built);
        }
        let mut recorder = self.shared.recorder(job);
        let output = build(&input, &mut recorder)?;
        if let Some(entry) = entry {
            let sources = Sources {
                input: input.digest(),
                lookups: &recorder.lookups,
            };
            entry.add_result(sources, &output, None);
        }
        Ok(Built {
            status: Status::Compiled,
            output,
            lookups: recorder.lookups,
        })
    }

    fn compile_tokens(&mut self, job: &Job, input: &Arc<Loaded>) -> Result<Built, Error> {
        let entry = self.entry(job, input, "compile");
        if let Some(built) = self.find_by_sources(entry.as_ref(), job, input) {
            return Ok(built);
        }
        let shared = self.shared;
        if let Some(last) = self.preprocessed.take_if(|last| !last.serves(job, input)) {
            tracing::info_span!("free-source").in_scope(|| drop(last));
        }
        let source = self
            .preprocessed
            .get_or_insert_with(|| Preprocessed::new(job, input, shared.recorder(job)));
        let lookups = source.lookups.clone();
        let sources = || Sources {
            input: input.digest(),
            lookups: &lookups,
        };
        let options = &job.options;
        if let Some(entry) = &entry
            && let Some(output) = find_by_tokens(entry, source, sources(), options)
        {
            return Ok(Built {
                status: Status::Cached,
                output,
                lookups,
            });
        }

        let (status, output) = if self.may_have_twin {
            shared.results.get_or_compile(source, options)?
        } else {
            (Status::Compiled, source.compile(options)?)
        };
        if let Some(entry) = entry {
            let _span = tracing::info_span!("write-cache").entered();
            entry.add_result(
                sources(),
                &output,
                movable(source, options, &output).as_ref(),
            );
        }
        Ok(Built {
            status,
            output,
            lookups,
        })
    }

    /// The job's entry in the cache, if it may use one.
    fn entry(&self, job: &Job, input: &Loaded, action: impl Hash) -> Option<Entry<'run>> {
        let cache = self.shared.batch.cache?;
        if let Some(workbench) = &job.options.workbench {
            // One that watches the passes, or runs a host's code, must see every compile.
            workbench.cache_key()?;
        }
        Some(cache.entry(&(
            action,
            &input.name,
            &job.options.defines,
            &job.folders,
            options_digest(&job.options),
        )))
    }

    fn find_by_sources(
        &self,
        entry: Option<&Entry<'_>>,
        job: &Job,
        input: &Loaded,
    ) -> Option<Built> {
        let entry = entry?;
        let _span = tracing::info_span!("read-cache").entered();
        let (output, lookups) =
            entry.find_by_sources(input.digest(), || self.shared.recorder(job))?;
        Some(Built {
            status: Status::Cached,
            output,
            lookups,
        })
    }
}

/// On a hit the entry learns of `sources`, so that the next run need not preprocess them.
fn find_by_tokens(
    entry: &Entry<'_>,
    source: &Preprocessed,
    sources: Sources<'_>,
    options: &Options,
) -> Option<Output> {
    let hit = entry.find_by_tokens(source.fingerprint(options)?)?;
    let (tokens, diagnostics) = source.tokens().ok()?;
    let warnings = moved::replay(hit.warnings, tokens, diagnostics)?;
    entry.add_state(sources, hit.id, &warnings);
    Some(Output {
        warnings,
        ..hit.output
    })
}

fn movable(source: &Preprocessed, options: &Options, output: &Output) -> Option<Movable> {
    let (tokens, diagnostics) = source.tokens().ok()?;
    Some(Movable {
        tokens: source.fingerprint(options)?,
        warnings: moved::anchor(&output.warnings, tokens, diagnostics)?,
    })
}

/// All of `options` that counts after the preprocessor.
pub(super) fn options_digest(options: &Options) -> Digest {
    // Naming every field makes a new one an error here.
    let Options {
        defines: _,
        target,
        fixed_function,
        textures,
        // Only the C interface sets these.
        uav_registers: _,
        workbench,
    } = options;
    // These have no `Hash`, and they print every field.
    let render_state = format!("{fixed_function:?} {textures:?}");
    // A workbench that has no key stays out of the cache, and within a run its address will do.
    let workbench = workbench
        .as_ref()
        .map(|workbench| workbench.cache_key().ok_or(Arc::as_ptr(workbench)));
    digest(&(target, render_state, workbench))
}
