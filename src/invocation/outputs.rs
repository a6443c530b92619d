//! The files that a command line asks for.

use super::{Invocation, OptionError};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outputs {
    /// `/Fo`
    pub object: Option<String>,
    /// `/Fh`
    pub header: Option<String>,
    /// `/Fc`
    pub listing: Option<String>,
    /// `/Fx`
    pub hex_listing: Option<String>,
    /// `/extractrootsignature`
    pub root_signature: Option<String>,
    /// `-Fre`
    pub reflection: Option<String>,
    /// `-Fsh`
    pub hash: Option<String>,
    /// `/getprivate`
    pub private: Option<String>,
    /// `/Fd`. With a final `/` it names a folder, and the file's name is not known beforehand.
    pub debug: Option<String>,
    /// `-MF`, or `-MD`
    pub depfile: Option<String>,
    /// `/Fe`
    pub errors: Option<String>,
}

impl Outputs {
    /// The files that are made from the binary, the main one first.
    pub fn products(&self) -> impl Iterator<Item = &String> {
        let named = [
            &self.object,
            &self.header,
            &self.listing,
            &self.hex_listing,
            &self.root_signature,
            &self.reflection,
            &self.hash,
            &self.private,
        ];
        let debug = self.debug.iter().filter(|name| !name.ends_with('/'));
        named.into_iter().flatten().chain(debug)
    }

    pub fn has_product(&self) -> bool {
        self.products().next().is_some()
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.products().chain(&self.depfile).chain(&self.errors)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let all = [
            &mut self.object,
            &mut self.header,
            &mut self.listing,
            &mut self.hex_listing,
            &mut self.root_signature,
            &mut self.reflection,
            &mut self.hash,
            &mut self.private,
            &mut self.debug,
            &mut self.depfile,
            &mut self.errors,
        ];
        all.into_iter().flatten()
    }
}

impl Invocation {
    /// The error for the first option that asks for what SPIR-V lacks, if any does.
    pub(super) fn refusal_for_spirv(&self) -> Option<OptionError> {
        const NO_PDB: &str = "holds its own debug data and has no PDB";
        const NO_ROOT: &str = "has no root signature";
        const NO_PRIVATE: &str = "has no private data";
        let outputs = &self.outputs;
        let has_listing = cfg!(feature = "spirv-text");
        let listing = outputs.listing.clone().filter(|_| !has_listing);
        let options = [
            (&listing, "-Fc", "this build cannot list"),
            (&outputs.hex_listing, "-Fx", "has no listing of words"),
            (&outputs.debug, "-Fd", NO_PDB),
            (&outputs.reflection, "-Fre", "has no part for reflection"),
            (&outputs.hash, "-Fsh", "has no hash"),
            (&outputs.private, "-getprivate", NO_PRIVATE),
            (&self.set_private, "-setprivate", NO_PRIVATE),
            (
                &outputs.root_signature,
                "-Frs or -extractrootsignature",
                NO_ROOT,
            ),
            (&self.set_root_signature, "-setrootsignature", NO_ROOT),
            (&self.verify_root_signature, "-verifyrootsignature", NO_ROOT),
        ];
        let (_, option, reason) = options.into_iter().find(|it| it.0.is_some())?;
        Some(OptionError::NotForSpirv { option, reason })
    }
}
