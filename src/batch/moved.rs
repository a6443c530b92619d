//! Results that outlast an edit which only moves tokens, such as a new comment.
//!
//! What the preprocessor puts in the tokens needs no care: `__LINE__`, `__FILE__` and pragmas are
//! compared with the rest. Three things do:
//!
//! - Debug data has lines, and assembly is parsed by lines. Such a result is never moved.
//! - The preprocessor's own warnings are taken from its new run. They are hashed too, without their
//!   positions, since `/WX` and `#pragma warning(once)` depend on them.
//! - Each later warning is *anchored* to the token that it points at, and moves with that token.

use hlslc_common::{Diagnostics, Span};
use hlslc_frontend::Tokens;

use crate::digest::{Digest, digest};
use crate::{Diagnostic, Flags, Options};

/// What the cache needs to find a result by its tokens.
pub(crate) struct Movable {
    /// The [`fingerprint`].
    pub tokens: Digest,
    /// Those that came after the preprocessor's.
    pub warnings: Vec<Anchored>,
}

pub(crate) struct Anchored {
    pub warning: Diagnostic,
    /// An index into [`Tokens::spans`]. None for a warning about the whole source.
    pub anchor: Option<usize>,
}

pub(super) fn output_has_positions(options: &Options) -> bool {
    let target = &options.target;
    target.flags.contains(Flags::DEBUG)
        || target
            .spirv
            .as_ref()
            .is_some_and(|spirv| spirv.source_lines)
}

/// A hash of all that the preprocessor gave but positions. None if positions count.
///
/// Here and below, `preprocessed` are the diagnostics as the preprocessor left them.
pub(super) fn fingerprint(tokens: &Tokens, preprocessed: &Diagnostics) -> Option<Digest> {
    let warnings: Vec<_> = preprocessed
        .items()
        .iter()
        .map(|item| (item.severity, item.code, &item.message))
        .collect();
    Some(digest(&(tokens.without_positions()?, warnings)))
}

/// Anchors the warnings of a compile. None if one could not be moved, because it points at no
/// token or has notes with positions of their own.
pub(super) fn anchor(
    warnings: &[Diagnostic],
    tokens: &Tokens,
    preprocessed: &Diagnostics,
) -> Option<Vec<Anchored>> {
    let mut anchored = Vec::new();
    for warning in warnings.strip_prefix(preprocessed.items())? {
        if warning.notes.iter().any(|note| note.line != 0) {
            return None;
        }
        let mut files = preprocessed.files().iter();
        let file = files.position(|name| **name == *warning.file)? as u16;
        let span = Span::at(file, warning.line, warning.column);
        let anchor = if span == Span::default() {
            None
        } else {
            // Several tokens can share a position, and then nothing tells which one is meant.
            let is_there = |known: &Span| Span::at(known.file, known.line, known.column) == span;
            let mut found = tokens
                .spans()
                .enumerate()
                .filter(|(_, known)| is_there(known));
            let (index, first) = found.next()?;
            if found.any(|(_, other)| other != first) {
                return None;
            }
            Some(index)
        };
        anchored.push(Anchored {
            warning: warning.clone(),
            anchor,
        });
    }
    Some(anchored)
}

/// The warnings that compiling `tokens` would give, from those of tokens with the same fingerprint.
pub(super) fn replay(
    anchored: Vec<Anchored>,
    tokens: &Tokens,
    preprocessed: &Diagnostics,
) -> Option<Vec<Diagnostic>> {
    let mut warnings = preprocessed.items().to_vec();
    for Anchored {
        mut warning,
        anchor,
    } in anchored
    {
        if let Some(index) = anchor {
            let span = tokens.spans().nth(index)?;
            warning.file = preprocessed
                .files()
                .get(usize::from(span.file))?
                .to_string();
            warning.line = span.line;
            warning.column = span.column;
        }
        warnings.push(warning);
    }
    Some(warnings)
}
