//! How the text at an error came to be there: through which macros and which includes.
//!
//! Tokens do not carry that, since it is wanted only when a compile fails. The preprocessor keeps a
//! list, in which a failed compile looks its errors up.

use hlslc_common::{Diagnostics, Span};

use crate::symbols::{Symbol, Symbols};

/// The most macros that one error is traced through.
const MOST_MACROS: usize = 4;
/// Later expansions are not listed.
const MOST_EXPANSIONS: usize = 1 << 16;

#[derive(Clone, Copy, Debug)]
struct Expansion {
    /// All tokens of the macro's body get this span, so the macros that it uses have it too.
    call: Span,
    name: Symbol,
    definition: Span,
}

#[derive(Debug, Default)]
pub(super) struct Provenance {
    expansions: Vec<Expansion>,
    /// By file: the directive that first included it.
    includes: Vec<Option<Span>>,
}

impl Provenance {
    #[inline]
    pub fn add_expansion(&mut self, call: Span, name: Symbol, definition: Span) {
        if self.expansions.len() < MOST_EXPANSIONS {
            self.expansions.push(Expansion {
                call,
                name,
                definition,
            });
        }
    }

    pub fn add_include(&mut self, file: u16, directive: Span) {
        let file = usize::from(file);
        self.includes
            .resize(self.includes.len().max(file + 1), None);
        self.includes[file].get_or_insert(directive);
    }

    /// Adds notes to each error.
    #[cold]
    pub fn explain(&self, symbols: &Symbols, diagnostics: &mut Diagnostics) {
        diagnostics.note_errors(|span| {
            let position = |it: Span| (it.file, it.line, it.column);
            let calls = self
                .expansions
                .iter()
                .filter(|it| position(it.call) == position(span));
            let mut notes = Vec::new();
            for (depth, call) in calls.take(MOST_MACROS).enumerate() {
                let lead = if depth == 0 {
                    "in the expansion of"
                } else {
                    "which expands"
                };
                let note = (
                    call.definition,
                    format!("{lead} the macro '{}'", symbols.text(call.name)),
                );
                if !notes.contains(&note) {
                    notes.push(note);
                }
            }
            // A file is numbered after the one that first includes it, so the chain ends.
            let includer = |it: &Span| {
                let directive = (*self.includes.get(usize::from(it.file))?)?;
                (directive.file < it.file).then_some(directive)
            };
            let directives = std::iter::successors(includer(&span), includer);
            notes.extend(directives.map(|it| (it, "in the file that is included here".into())));
            notes
        });
    }
}
