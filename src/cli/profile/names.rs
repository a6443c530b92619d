//! Numbers for the names of steps and counters, so that a span's id can say what it is.

use std::sync::Mutex;

use hlslc_stats::Kind;
use tracing::Metadata;

use crate::sync::lock;

/// A pass, an analysis, a stage or, with no kind, a counter.
#[derive(Clone, Copy)]
pub struct Name {
    pub text: &'static str,
    pub kind: Option<Kind>,
    /// Of the first span or event that had the name.
    pub metadata: &'static Metadata<'static>,
}

/// Every name so far. tracing only lends a name, but there are as few as there are passes and
/// counters, so each is kept for good and no job has to copy it.
static NAMES: Mutex<Vec<Name>> = Mutex::new(Vec::new());

/// One thread's view of all names.
#[derive(Default)]
pub struct Names {
    /// A copy of [`NAMES`], which may lack the latest.
    known: Vec<Name>,
    /// The number of the name that was last seen at an address. A name nearly always comes from the
    /// same string, so this saves hashing its text. It is a guess, which [`Self::number`] checks.
    by_address: rustc_hash::FxHashMap<usize, usize>,
}

impl Names {
    /// Bounds `by_address`, should names come from ever new strings.
    const MOST_ADDRESSES: usize = 4096;

    #[inline]
    pub fn number(
        &mut self,
        text: &str,
        kind: Option<Kind>,
        metadata: &'static Metadata<'static>,
    ) -> usize {
        match self.by_address.get(&text.as_ptr().addr()) {
            Some(&number) if (self.known[number].kind, self.known[number].text) == (kind, text) => {
                number
            }
            _ => self.search(text, kind, metadata),
        }
    }

    #[cold]
    fn search(
        &mut self,
        text: &str,
        kind: Option<Kind>,
        metadata: &'static Metadata<'static>,
    ) -> usize {
        let mut names = lock(&NAMES);
        let found = names
            .iter()
            .position(|name| (name.kind, name.text) == (kind, text));
        let number = found.unwrap_or_else(|| {
            let text = &*text.to_owned().leak();
            names.push(Name {
                text,
                kind,
                metadata,
            });
            names.len() - 1
        });
        self.known.extend_from_slice(&names[self.known.len()..]);
        if self.by_address.len() >= Self::MOST_ADDRESSES {
            self.by_address.clear();
        }
        self.by_address.insert(text.as_ptr().addr(), number);
        number
    }

    #[inline]
    pub fn get(&mut self, number: usize) -> Name {
        if number >= self.known.len() {
            self.known.clone_from(&lock(&NAMES));
        }
        self.known[number]
    }
}
