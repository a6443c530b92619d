//! Tokens apart from where they stand, so that a cache can tell that an edit has only moved them.
//!
//! This rests on a rule that every later stage keeps. Without `/Zi`, it may report a span, and may
//! ask whether two spans are equal, but it never computes with a line or a column. Only assembly is
//! an exception, since its instructions and comments end with their lines.

use std::hash::Hash;
use std::sync::Arc;

use hlslc_common::Span;
use rustc_hash::FxHashMap;

use super::{Pragma, Tokens};
use crate::Source;
use crate::token::Kind;

/// Bytes that UTF-8 does not use, so that each ends a spelling.
const END_OF_TOKEN: u8 = 0xff;
const JOINED_TO_NUMBER: u8 = 0xfe;

/// A file that the preprocessor has read.
#[derive(Clone, Debug)]
pub struct ReadFile {
    pub source: Arc<Source>,
    /// The [origin](Span::origin) of its first byte.
    pub first_origin: u32,
}

/// Gives each file a run of [origins](Span::origin), one for each of its bytes.
#[derive(Default)]
pub(super) struct Origins {
    /// By file. One that is included twice has the same origins both times.
    firsts: Vec<Option<u32>>,
    last_taken: u32,
    /// In the order of their origins.
    pub(super) read: Vec<ReadFile>,
}

impl Origins {
    pub(super) fn first_of(&mut self, file: u16, source: &Arc<Source>) -> u32 {
        let file = usize::from(file);
        self.firsts.resize(self.firsts.len().max(file + 1), None);
        *self.firsts[file].get_or_insert_with(|| {
            let first = self.last_taken.wrapping_add(1);
            self.last_taken = first.wrapping_add(source.text().len() as u32);
            self.read.push(ReadFile {
                source: source.clone(),
                first_origin: first,
            });
            first
        })
    }
}

impl Tokens {
    /// Every span that the checker can see: those of the tokens in order, then those of pragmas.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        let of_pragmas = self.pragmas.iter().filter_map(|at| match &at.pragma {
            Pragma::Def(def) => Some(def.span),
            Pragma::PackMatrix(_) | Pragma::Warning(..) | Pragma::NamedWarning(_) => None,
        });
        self.tokens.iter().map(|token| token.span).chain(of_pragmas)
    }

    /// All that decides the output but positions. Two sources for which this hashes alike compile
    /// to the same code, with the same diagnostics at the same indices of [`Self::spans`].
    ///
    /// None if the source has assembly.
    pub fn without_positions(&self) -> Option<impl Hash + use<>> {
        // A strong hasher is slow to take a few bytes at a time.
        let mut spellings = Vec::with_capacity(self.tokens.len() * 8);
        let mut previous = Kind::End;
        for &token in &self.tokens {
            if token.kind == Kind::Asm {
                return None;
            }
            spellings.push(token.kind as u8);
            spellings.extend_from_slice(self.symbols.spelling(token).as_bytes());
            // Blank space counts in one place: `2WEIGHTS` is one name in an effect's state.
            if previous == Kind::Integer && token.kind == Kind::Identifier && !token.after_space {
                spellings.push(JOINED_TO_NUMBER);
            }
            spellings.push(END_OF_TOKEN);
            previous = token.kind;
        }
        let mut pragmas = self.pragmas.clone();
        for at in &mut pragmas {
            if let Pragma::Def(def) = &mut at.pragma {
                def.span = Span::default();
            }
        }
        Some((
            self.root_signature.clone(),
            spellings,
            pragmas,
            self.repeated_spans(),
        ))
    }

    /// Says which spans are equal, as those of a macro's tokens are. The packer takes equal spans
    /// as a hint that operations belong together, so this is part of what decides the code.
    ///
    /// For each span that has come before, it gives the span's index and that of its first
    /// occurrence. Indices count from 1, and 0 stands for the span of nowhere.
    fn repeated_spans(&self) -> Vec<u32> {
        let mut repeats = Vec::new();
        let mut first_occurrences = FirstOccurrences::default();
        first_occurrences.index_of(Span::default(), 0);
        let mut previous = Span::default();
        let mut first = 0;
        for (span, index) in self.spans().zip(1..) {
            if span != previous {
                first = first_occurrences.index_of(span, index);
                previous = span;
            }
            if first != index {
                repeats.extend([index, first]);
            }
        }
        repeats
    }
}

/// A map from spans to indices. Most spans lie beyond all earlier ones of their file, and those
/// cost only a push.
#[derive(Default)]
struct FirstOccurrences {
    /// For each file, the origins of such spans, which are therefore sorted.
    ascending: Vec<Vec<(u32, u32)>>,
    others: FxHashMap<Span, u32>,
}

impl FirstOccurrences {
    /// The index that `span` has, which is `index` if it is new.
    fn index_of(&mut self, span: Span, index: u32) -> u32 {
        let Span { file, origin, .. } = span;
        if self.ascending.len() <= usize::from(file) {
            self.ascending.resize_with(usize::from(file) + 1, Vec::new);
        }
        let ascending = &mut self.ascending[usize::from(file)];
        if ascending.last().is_none_or(|(last, _)| *last < origin) {
            ascending.push((origin, index));
            return index;
        }
        match ascending.binary_search_by_key(&origin, |(known, _)| *known) {
            Ok(found) => ascending[found].1,
            Err(_) => *self.others.entry(span).or_insert(index),
        }
    }
}
