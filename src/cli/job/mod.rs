//! Carrying out one [`Invocation`]: build its binary, edit that, make its files, and write them.

mod includes;
mod products;

use std::borrow::Cow;
use std::sync::Arc;

pub use self::includes::read_includes;
pub use self::products::{
    Product, Sources, dependencies, drop_unchanged, error_log, listing, products, write,
};
use super::claims::Claims;
use super::emit;
use crate::files::{Files, Loaded};
use crate::invocation::{Action, Invocation};
use crate::{Error, Includes, Options, Output, bytecode, compile};

/// Reads one of the files that `job` names.
pub fn load(job: &Invocation, name: &str, files: &Files) -> Result<Arc<Loaded>, Error> {
    let what = if name == job.input { "the file" } else { name };
    files
        .load(name)
        .map_err(|error| Error::about(&job.input, format!("cannot read {what}: {error}")))
}

pub fn takes_bytecode(job: &Invocation, input: &Loaded) -> bool {
    job.input_is_binary || bytecode::is_bytecode(&input.bytes)
}

/// Whether the job leaves a binary input as it is, but for what [`edit`] does. With a profile and
/// without `/dumpbin`, the input has to be a source.
fn keeps_binary(job: &Invocation) -> bool {
    job.action == Action::Compile
        && !job.wants_spirv
        && (job.input_is_binary || job.profile.is_none())
}

/// Notes in `claims` that `/Fo` may name the input, if that is a binary which the job only edits.
pub fn allow_edit<Owner: Copy>(job: &Invocation, files: &Files, claims: &mut Claims<Owner>) {
    if keeps_binary(job)
        && let Some(object) = &job.outputs.object
        && let Ok(input) = files.load(&job.input)
        && takes_bytecode(job, &input)
    {
        claims.allow_edit(&files.path(&input.name), &files.path(object));
    }
}

/// The part of a job that depends only on its options and sources, and so can be cached.
pub fn build(
    job: &Invocation,
    options: &Options,
    input: &Loaded,
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    if takes_bytecode(job, input) {
        return build_from_bytecode(job, options, input);
    }
    let source = input.source();
    let is_vsir = compile::is_vsir(source.text());
    match job.action {
        Action::Preprocess => compile::preprocess_file(source, options, includes),
        Action::Emit(form) if is_vsir => emit::from_vsir(source, options, form),
        Action::Emit(form) => emit::from_source(source, options, includes, form),
        _ if is_vsir => compile::compile_vsir_file(source, options),
        _ => compile::compile_file(source, options, includes),
    }
}

fn build_from_bytecode(
    job: &Invocation,
    options: &Options,
    input: &Loaded,
) -> Result<Output, Error> {
    let Loaded { name, bytes, .. } = input;
    match job.action {
        Action::Emit(form) => emit::from_bytecode(name, bytes, options, form),
        Action::Compile if job.wants_spirv => compile::translate_named(name, bytes, options),
        _ if keeps_binary(job) => Ok(bytes.clone().into()),
        _ => Err(Error::about(
            name,
            "this is a compiled shader: use -dumpbin or -spirv",
        )),
    }
}

/// What [`build`] gave, with what the job strips from it and attaches to it.
pub fn edit<'a>(job: &Invocation, built: &'a [u8], files: &Files) -> Result<Cow<'a, [u8]>, Error> {
    job.edit(built, |name| load(job, name, files))
}
