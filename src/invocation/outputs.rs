//! The files that a command line asks for.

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

    /// Whether any is made from what SPIR-V lacks. With the feature `spirv-text` it has a listing.
    pub(super) fn need_bytecode(&self) -> bool {
        (self.listing.is_some() && !cfg!(feature = "spirv-text"))
            || self.hex_listing.is_some()
            || self.root_signature.is_some()
            || self.reflection.is_some()
            || self.hash.is_some()
            || self.private.is_some()
            || self.debug.is_some()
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
