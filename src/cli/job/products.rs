//! The files that a job makes from its binary, and writing them all or none.

use std::borrow::Cow;

use hlslc_common::text;

use crate::cli::{depfile, formats};
use crate::destination::Destination;
use crate::disk::atomic::{self, Folders, Staged};
use crate::files::{Files, Loaded, name_of};
use crate::invocation::Invocation;
use crate::{Diagnostic, Error, ListingOptions, bytecode};

/// One file to write.
pub struct Product<'a> {
    pub name: String,
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> Product<'a> {
    fn new(name: &str, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self {
            name: name.into(),
            bytes: bytes.into(),
        }
    }

    fn text(name: &str, text: &str) -> Self {
        Self::new(name, text::to_bytes(text).into_owned())
    }

    pub fn into_owned(self) -> Product<'static> {
        Product {
            name: self.name,
            bytes: self.bytes.into_owned().into(),
        }
    }
}

/// The files that a job has read.
pub struct Sources<'a> {
    pub files: &'a Files,
    pub input: &'a Loaded,
    /// What each `#include` led to, in order.
    pub includes: Vec<&'a str>,
}

impl Sources<'_> {
    /// What `/Vi` prints. Build tools take whatever stands in brackets for a dependency.
    pub fn include_report(&self) -> String {
        let line = |name: &&str| format!("Resolved to [{}]\n", self.files.absolute(name));
        self.includes.iter().map(line).collect()
    }
}

/// A root signature has no code, but builds ask for its header and its listing all the same.
pub fn listing(name: &str, binary: &[u8], options: ListingOptions) -> Result<String, Error> {
    if bytecode::is_root_signature(binary) {
        return Ok("// A root signature, with no code.\n".into());
    }
    if crate::spirv_text::is_spirv(binary) {
        return crate::spirv_text::disassemble(name, binary);
    }
    bytecode::disassemble_named(name, binary, options)
}

/// Every file that the job names but its log, with that of `/Fo` first. `built` is the binary
/// before it was edited, and `binary` after.
pub fn products<'a>(
    job: &Invocation,
    built: &[u8],
    binary: &'a [u8],
    sources: &Sources<'_>,
) -> Result<Vec<Product<'a>>, Error> {
    let about = |error| Error::about(&job.input, error);
    let list = |bytes, options| listing(&job.input, bytes, options);
    let outputs = &job.outputs;
    let mut products = Vec::new();
    if let Some(name) = &outputs.object {
        if job.input_is_binary && !job.wants_spirv {
            // Nothing has read this input yet, and a listing shows whether it is a shader at all.
            list(binary, job.listing)?;
        }
        products.push(Product::new(name, binary));
    }
    if let Some(name) = &outputs.listing {
        products.push(Product::text(name, &list(binary, job.listing)?));
    }
    if let Some(name) = &outputs.hex_listing {
        let mut options = job.listing;
        options.words = true;
        products.push(Product::text(name, &list(binary, options)?));
    }
    if let Some(name) = &outputs.header {
        products.push(Product::text(name, &header(job, binary)?));
    }
    if let Some(name) = &outputs.debug {
        let mut name = name.clone();
        if name.ends_with('/') {
            let of_hash = || format!("{}.pdb", &blake3::hash(binary).to_hex()[..32]);
            name += &bytecode::pdb_file_name(built).unwrap_or_else(of_hash);
        }
        // A build that names the file expects one, even of a binary that has no debug data.
        let pdb = job
            .pdb(built)?
            .unwrap_or_else(|| hlslc_pdb::Pdb::default().to_bytes());
        products.push(Product::new(&name, pdb));
    }
    if let Some(name) = &outputs.root_signature {
        let container = bytecode::root_signature(built).map_err(about)?;
        products.push(Product::new(name, container));
    }
    if let Some(name) = &outputs.reflection {
        products.push(Product::new(
            name,
            bytecode::reflection(built).map_err(about)?,
        ));
    }
    if let Some(name) = &outputs.hash {
        let hash = bytecode::shader_hash(built).map_err(about)?;
        products.push(Product::new(name, hash.to_vec()));
    }
    if let Some(name) = &outputs.private {
        let data = bytecode::private_data(built).or_else(|_| bytecode::private_data(binary));
        products.push(Product::new(name, data.map_err(about)?.to_vec()));
    }
    if let Some(name) = &outputs.depfile {
        products.push(Product::text(name, &dependencies(job, name, sources)));
    }
    Ok(products)
}

fn header(job: &Invocation, binary: &[u8]) -> Result<String, Error> {
    let mut comment = None;
    let profile = job.options()?.target.profile;
    if !job.wants_spirv {
        comment = Some(listing(&job.input, binary, job.listing)?);
    }
    let variable = match &job.variable {
        Some(name) => name,
        None => &formats::default_variable(profile.filter(|_| !job.wants_spirv), job.entry()),
    };
    formats::header(
        formats::element_type(profile),
        variable,
        comment.as_deref(),
        binary,
    )
    .map_err(|error| Error::about(&job.input, error))
}

/// The text of the depfile called `name`.
pub fn dependencies(job: &Invocation, name: &str, sources: &Sources<'_>) -> String {
    let files = sources.files;
    let path = |name: &str| name_of(files.path(name));
    let target = match &job.depfile_target {
        Some(target) => target.clone(),
        None => path(job.outputs.products().next().map_or(name, String::as_str)),
    };
    let mut paths = vec![path(&sources.input.name)];
    paths.extend(sources.includes.iter().map(|name| path(name)));
    for name in job.attachments().chain(&job.option_files) {
        // The file may be spelt otherwise than the option has it.
        if let Ok(file) = files.load(name) {
            paths.push(path(&file.name));
        }
    }
    depfile::text(&target, paths)
}

/// What `/Fe` writes, whether or not the job failed.
pub fn error_log(job: &Invocation, diagnostics: &[Diagnostic]) -> Option<Product<'static>> {
    let name = job.outputs.errors.as_ref()?;
    let lines = diagnostics
        .iter()
        .map(|diagnostic| format!("{diagnostic}\n"));
    Some(Product::text(name, &lines.collect::<String>()))
}

/// Drops the products whose files are already right, so that their times do not move.
pub fn drop_unchanged(products: &mut Vec<Product<'_>>, files: &Files) {
    products.retain(|Product { name, bytes }| {
        !atomic::has_content(&files.path(name), bytes.len() as u64, &bytes[..])
    });
}

/// Writes all of `products` or, as far as a file system allows, none. Errors are about `input`. The
/// caller has checked its claims.
pub fn write(
    input: &str,
    products: &[Product<'_>],
    files: &Files,
    folders: Folders,
) -> Result<(), Error> {
    let _span = tracing::info_span!("write-files").entered();
    let cannot_write = |product: &Product<'_>, error: std::io::Error| {
        Error::about(input, format!("cannot write {}: {error}", product.name))
    };
    let stage = |product: &Product<'_>, destination| {
        let mut staged = Staged::at(destination, folders)?;
        staged.file().write_all(&product.bytes)?;
        Ok(staged)
    };
    let mut temporaries = Vec::new();
    let mut streams = Vec::new();
    for product in products {
        let destination = Destination::of(&files.path(&product.name));
        if destination.is_file() {
            let staged =
                stage(product, destination).map_err(|error| cannot_write(product, error))?;
            temporaries.push((product, staged));
        } else {
            streams.push((product, destination));
        }
    }
    // What a stream has been given cannot be taken back, so those wait until each file is ready.
    for (product, destination) in streams {
        let written = stage(product, destination).and_then(Staged::commit);
        written.map_err(|error| cannot_write(product, error))?;
    }
    let _all_or_none = atomic::delay_stop();
    for (product, staged) in temporaries {
        staged
            .commit()
            .map_err(|error| cannot_write(product, error))?;
    }
    Ok(())
}
