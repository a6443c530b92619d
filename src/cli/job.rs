//! Carrying out one [`Invocation`]: build its binary, make its files from that, and write them.

use std::borrow::Cow;
use std::sync::Arc;

use hlslc_common::{Diagnostic, text};
use rustc_hash::FxHashSet;

use super::claims::Claims;
use super::invocation::words::lines;
use super::invocation::{Action, Invocation};
use super::{depfile, emit, formats};
use crate::disk::atomic::{self, Folders, Staged};
use crate::disk::destination::Destination;
use crate::files::{Files, Loaded, name_of};
use crate::{Error, FileIncludes, Includes, ListingOptions, Options, Output, bytecode, compile};

/// One file to write.
pub struct Product<'a> {
    pub name: String,
    pub bytes: Cow<'a, [u8]>,
}

impl Product<'_> {
    pub fn text(name: &str, text: String) -> Self {
        Self {
            name: name.into(),
            bytes: text::to_bytes(&text).into_owned().into(),
        }
    }

    pub fn into_owned(self) -> Product<'static> {
        Product {
            name: self.name,
            bytes: self.bytes.into_owned().into(),
        }
    }
}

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

/// Notes in `claims` that `/Fo` may name the input, if that is a binary which the job only edits.
pub fn allow_edit<Owner: Copy>(job: &Invocation, files: &Files, claims: &mut Claims<Owner>) {
    // With a profile and without `/dumpbin` the input is a source, and a batch need not read it to find that out.
    let may_edit = job.action == Action::Compile
        && !job.wants_spirv
        && (job.input_is_binary || job.profile.is_none());
    if let Some(object) = job.outputs.object.as_ref().filter(|_| may_edit)
        && let Ok(input) = files.load(&job.input)
        && takes_bytecode(job, &input)
    {
        claims.allow_edit(&files.path(&input.name), &files.path(object));
    }
}

/// Reads the includes of a job that failed, and so may not have come to them all. A log must not replace one either.
///
/// The preprocessor stops at an `#error` or a missing file, so this follows every line that looks like an `#include`.
pub fn read_includes(job: &Invocation, files: &Arc<Files>) {
    let Some(input) = files
        .load(&job.input)
        .ok()
        .filter(|input| !takes_bytecode(job, input))
    else {
        return;
    };
    let mut includes = FileIncludes::sharing(files, &job.folders);
    let mut seen = FxHashSet::from_iter([input.name.clone()]);
    // Depth first, as the preprocessor goes, since the search for a file depends on those that are open.
    let mut pending = vec![(included_names(&input), input)];
    while let Some((names, parent)) = pending.last_mut() {
        let Some(name) = names.next() else {
            pending.pop();
            continue;
        };
        if let Some(file) = includes
            .find(&name, &parent.name)
            .ok()
            .filter(|file| seen.insert(file.name.clone()))
        {
            pending.push((included_names(&file), file));
        }
    }
}

fn included_names(file: &Loaded) -> std::vec::IntoIter<String> {
    let name = |line: &str| {
        let directive = line
            .trim_start()
            .strip_prefix('#')?
            .trim_start()
            .strip_prefix("include")?;
        Some(
            directive
                .trim_start()
                .strip_prefix(['"', '<'])?
                .split_once(['"', '>'])?
                .0
                .to_owned(),
        )
    };
    lines(file.source().text())
        .filter_map(name)
        .collect::<Vec<_>>()
        .into_iter()
}

/// The part of a job that depends only on its options and sources.
pub fn build(
    job: &Invocation,
    options: &Options,
    input: &Loaded,
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    if takes_bytecode(job, input) {
        return match job.action {
            Action::Emit(form) => emit::from_bytecode(&input.name, &input.bytes, options, form),
            Action::Compile if job.wants_spirv => {
                compile::translate_named(&input.name, &input.bytes, options)
            }
            Action::Compile if job.input_is_binary || job.profile.is_none() => {
                Ok(input.bytes.clone().into())
            }
            _ => Err(Error::about(
                &input.name,
                "this is a compiled shader: use -dumpbin or -spirv",
            )),
        };
    }
    let is_vsir = compile::is_vsir(input.source().text());
    match job.action {
        Action::Preprocess => compile::preprocess_file(input.source(), &options.defines, includes),
        Action::Emit(form) if is_vsir => emit::from_vsir(input.source(), options, form),
        _ if is_vsir => compile::compile_vsir_file(input.source(), options),
        Action::Emit(form) => emit::from_source(input.source(), options, includes, form),
        _ => compile::compile_file(input.source(), options, includes),
    }
}

/// The binary with what the job attaches to it and strips from it.
pub fn edit<'a>(job: &Invocation, built: &'a [u8], files: &Files) -> Result<Cow<'a, [u8]>, Error> {
    let mut binary = Cow::Borrowed(built);
    if job.wants_spirv || job.action != Action::Compile {
        return Ok(binary);
    }
    let about = |message| Error::about(&job.input, message);
    if !job.strip.is_empty() {
        binary = bytecode::strip(&binary, job.strip).map_err(about)?.into();
    }
    if let Some(name) = &job.set_private {
        binary = bytecode::with_private_data(&binary, &load(job, name, files)?.bytes)
            .map_err(about)?
            .into();
    }
    // Reflection says what the shader binds, so the check takes the binary as it was before stripping.
    for name in job
        .set_root_signature
        .iter()
        .chain(&job.verify_root_signature)
    {
        bytecode::verify_root_signature(&job.input, built, &load(job, name, files)?.bytes)?;
    }
    if let Some(name) = &job.set_root_signature {
        binary = bytecode::with_root_signature(&binary, &load(job, name, files)?.bytes)
            .map_err(about)?
            .into();
    }
    Ok(binary)
}

/// A root signature has no code to list, but builds ask for its header and its listing all the same.
pub fn listing(name: &str, binary: &[u8], options: ListingOptions) -> Result<String, Error> {
    if bytecode::is_root_signature(binary) {
        return Ok("// A root signature, with no code.\n".into());
    }
    bytecode::disassemble_named(name, binary, options)
}

/// Every file that the job names, but that of `/Fe`.
pub fn products<'a>(
    job: &Invocation,
    built: &[u8],
    binary: &'a [u8],
    sources: &Sources<'_>,
) -> Result<Vec<Product<'a>>, Error> {
    let about = |message| Error::about(&job.input, message);
    let list = |bytes, options| listing(&job.input, bytes, options);
    let outputs = &job.outputs;
    let mut products = Vec::new();
    if let Some(name) = &outputs.object {
        if job.input_is_binary && !job.wants_spirv {
            list(binary, job.listing)?;
        }
        products.push(Product {
            name: name.clone(),
            bytes: binary.into(),
        });
    }
    if let Some(name) = &outputs.listing {
        products.push(Product::text(name, list(binary, job.listing)?));
    }
    if let Some(name) = &outputs.hex_listing {
        let mut options = job.listing;
        options.words = true;
        products.push(Product::text(name, list(binary, options)?));
    }
    if let Some(name) = &outputs.header {
        let listing = (!job.wants_spirv)
            .then(|| list(binary, job.listing))
            .transpose()?;
        let profile = job.options()?.target.profile.filter(|_| !job.wants_spirv);
        let variable = job
            .variable
            .clone()
            .unwrap_or_else(|| formats::default_variable(profile, job.entry()));
        products.push(Product::text(
            name,
            formats::header(&variable, listing.as_deref(), binary)
                .map_err(|error| Error::about(&job.input, error))?,
        ));
    }
    if let Some(name) = &outputs.debug {
        let hash = || format!("{name}{}.pdb", &blake3::hash(binary).to_hex()[..32]);
        let name = if name.ends_with('/') { &hash() } else { name };
        products.push(Product::text(name, list(built, job.listing)?));
    }
    if let Some(name) = &outputs.root_signature {
        products.push(Product {
            name: name.clone(),
            bytes: bytecode::root_signature(built).map_err(about)?.into(),
        });
    }
    if let Some(name) = &outputs.private {
        let data = bytecode::private_data(built)
            .or_else(|_| bytecode::private_data(binary))
            .map_err(about)?;
        products.push(Product {
            name: name.clone(),
            bytes: data.to_vec().into(),
        });
    }
    if let Some(name) = &outputs.depfile {
        let target = job
            .depfile_target
            .as_ref()
            .or(outputs.products().next())
            .unwrap_or(name);
        let files = sources.files;
        let others = job
            .attachments()
            .chain(&job.option_files)
            .filter_map(|name| files.load(name).ok());
        let names = sources
            .names()
            .map(String::from)
            .chain(others.map(|file| file.name.clone()));
        let paths = names.map(|name| name_of(files.path(&name)));
        let target = if job.depfile_target.is_some() {
            target.clone()
        } else {
            name_of(files.path(target))
        };
        products.push(Product::text(name, depfile::text(&target, paths)));
    }
    Ok(products)
}

/// What `/Fe` writes, whether or not the job failed.
pub fn error_log(job: &Invocation, diagnostics: &[Diagnostic]) -> Option<Product<'static>> {
    let name = job.outputs.errors.as_ref()?;
    Some(Product::text(
        name,
        diagnostics
            .iter()
            .map(|diagnostic| format!("{diagnostic}\n"))
            .collect(),
    ))
}

/// The files that a job has read.
pub struct Sources<'a> {
    pub files: &'a Files,
    pub input: &'a Loaded,
    /// What each `#include` led to, in order.
    pub includes: Vec<&'a str>,
}

impl Sources<'_> {
    fn names(&self) -> impl Iterator<Item = &str> {
        [self.input.name.as_str()]
            .into_iter()
            .chain(self.includes.iter().copied())
    }

    /// What `/Vi` prints. Callers take whatever stands in brackets for a dependency.
    pub fn include_report(&self) -> String {
        let line = |name: &&str| format!("Resolved to [{}]\n", self.files.absolute(name));
        self.includes.iter().map(line).collect()
    }
}

/// Drops the products whose files are already right, so that their times do not move.
pub fn drop_unchanged(products: &mut Vec<Product<'_>>, files: &Files) {
    products.retain(|Product { name, bytes }| {
        !atomic::holds(&files.path(name), bytes.len() as u64, &bytes[..])
    });
}

/// Writes all of `products` or, as far as a file system allows, none. The caller has checked its [`Claims`].
pub fn write(
    input: &str,
    products: &[Product<'_>],
    files: &Files,
    folders: Folders,
) -> Result<(), Error> {
    let _span = tracing::info_span!("write-files").entered();
    let refuse = |name: &str, error| Error::about(input, format!("cannot write {name}: {error}"));
    let mut planned: Vec<_> = products
        .iter()
        .map(|product| (product, Destination::of(&files.path(&product.name))))
        .collect();
    // What a stream has been given cannot be taken back, so those come last.
    planned.sort_by_key(|(_, destination)| !destination.is_file());
    let mut staged = Vec::with_capacity(products.len());
    for (Product { name, bytes }, destination) in planned {
        let file = Staged::at(destination, folders)
            .and_then(|mut file| file.file().write_all(bytes).map(|()| file));
        staged.push((name, file.map_err(|error| refuse(name, error))?));
    }
    staged
        .into_iter()
        .try_for_each(|(name, file)| file.commit().map_err(|error| refuse(name, error)))
}
