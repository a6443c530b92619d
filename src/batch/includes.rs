//! Records what the `#include`s of a job lead to, whoever resolves them.

use std::io;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::digest::Digest;
use crate::sync::lock;
use crate::{IncludeKind, Includes, SourceFile};

/// A file that has been included.
#[derive(Clone, Debug)]
pub(crate) struct Included {
    pub file: Arc<SourceFile>,
    /// Of its name and its text, which are all that a compile sees of it. Only a cache asks for it.
    digest: Arc<OnceLock<Digest>>,
}

/// One `#include`, and what it led to.
#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    pub name: String,
    pub kind: IncludeKind,
    pub parent: String,
    pub found: Option<Included>,
}

impl Lookup {
    pub fn digest(&self) -> Option<Digest> {
        let Included { file, digest } = self.found.as_ref()?;
        Some(*digest.get_or_init(|| crate::digest::digest(&(file.name(), file.text()))))
    }
}

/// The files that a run has included, by name.
///
/// A host's [`Includes`] may decode a file anew for each job. The jobs go on with the first copy,
/// which is hashed only once and keeps its tokens.
#[derive(Default)]
pub(super) struct IncludedFiles(Mutex<FxHashMap<String, Included>>);

impl IncludedFiles {
    fn intern(&self, file: Arc<SourceFile>) -> Included {
        let known = lock(&self.0).get(file.name()).cloned();
        if let Some(known) = known
            && (Arc::ptr_eq(&known.file, &file) || known.file.text() == file.text())
        {
            return known;
        }
        let included = Included {
            digest: Arc::default(),
            file,
        };
        lock(&self.0).insert(included.file.name().into(), included.clone());
        included
    }
}

/// Resolves the includes of one compile through `resolver`, and notes each.
pub(super) struct Recorder<'a> {
    pub resolver: Box<dyn Includes + 'a>,
    pub files: &'a IncludedFiles,
    pub lookups: Vec<Lookup>,
}

impl Includes for Recorder<'_> {
    fn open(&mut self, name: &str, kind: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>> {
        let opened = self.resolver.open(name, kind, parent);
        let found = opened.map(|file| self.files.intern(file));
        self.lookups.push(Lookup {
            name: name.into(),
            kind,
            parent: parent.into(),
            found: found.as_ref().ok().cloned(),
        });
        Ok(found?.file)
    }
}
