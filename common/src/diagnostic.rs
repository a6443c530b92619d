//! Source positions, and the errors and warnings of one compile.
//!
//! Messages are ours, but tools match on the form of the line. So it is FXC's, with FXC's codes, as
//! in `file(line,col): error X3004: ...`, or at shader model 6 DXC's: `file:line:col: error: ...`.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::warnings::WarningLevels;
use crate::{Diag, Dialect, Name, WarningLevel, WarningPragma};

/// [`Diagnostic::code`] of a kind that FXC has no number for.
const NO_CODE: u16 = 0;

/// The most diagnostics that one compile reports. The first error is kept even beyond that.
const MOST_KEPT: usize = 200;
/// The most notes under one diagnostic.
const MOST_NOTES: usize = 12;
/// How many of the things that take the most of a limit are named.
const MOST_TAKERS: usize = 3;

/// Where a construct starts. Lines and columns count from 1; line 0 means "nowhere in particular".
/// [`extent`](crate::extent) is about where it ends.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Span {
    pub line: u32,
    pub column: u16,
    /// An index into [`Diagnostics::files`]; 0 is the main source.
    pub file: u16,
    /// Identifies the token, or the macro call that made it; 0 if that is not known. Two tokens can
    /// share a line and a column, after `#line` or far along a very long line, but never this. So
    /// whether two spans are equal does not depend on how the source is laid out.
    pub origin: u32,
    /// Known only in a compile with debug data. Equality leaves it out, since passes compare spans
    /// and debug data must not change the code.
    pub inlined_at: InlinedAt,
}

impl PartialEq for Span {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Hash for Span {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

/// Names the call by which code was inlined. A program's debug data has the calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InlinedAt(u32);

impl InlinedAt {
    /// The code stands in its own function.
    pub const NONE: Self = Self(0);

    pub fn of_index(index: usize) -> Self {
        Self(index as u32 + 1)
    }

    /// The position of the call in its table.
    pub fn index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
    }
}

impl Span {
    /// A position that is not that of a token.
    pub fn at(file: u16, line: u32, column: u16) -> Self {
        Self {
            line,
            column,
            file,
            origin: 0,
            inlined_at: InlinedAt::NONE,
        }
    }

    #[inline]
    fn identity(&self) -> (u32, u16, u16, u32) {
        (self.line, self.column, self.file, self.origin)
    }
}

/// Whether a diagnostic stops the compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The text of a `#pragma message`. `/WX` takes no notice of it.
    Message,
    Warning,
    Error,
    /// Found only among the [`Diagnostic::notes`] of another.
    Note,
}

/// One error or warning, complete without the compile that made it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Diagnostic {
    pub severity: Severity,
    /// FXC's number, such as 3004; 0 where FXC gives none, and at shader model 6.
    pub code: u16,
    pub file: String,
    /// From 1; 0 when the diagnostic is about the whole file.
    pub line: u32,
    pub column: u16,
    pub message: String,
    /// What helps to understand it, such as where a template was instantiated.
    pub notes: Vec<Diagnostic>,
    /// Whether it prints in DXC's form.
    #[doc(hidden)]
    pub has_dxc_form: bool,
}

impl Diagnostic {
    /// Whether the two say the same, notes aside.
    fn repeats(&self, other: &Self) -> bool {
        (self.line, self.column, self.severity, self.code)
            == (other.line, other.column, other.severity, other.code)
            && self.file == other.file
            && self.message == other.message
    }
}

/// One line, and one more for each note.
impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.severity == Severity::Message {
            return out.write_str(&self.message);
        }
        if self.severity == Severity::Note && self.line == 0 {
            return write!(out, "  note: {}", self.message);
        }
        out.write_str(&self.file)?;
        match self.line {
            0 => {}
            line if self.has_dxc_form => write!(out, ":{line}:{}", self.column)?,
            line => write!(out, "({line},{})", self.column)?,
        }
        out.write_str(match self.severity {
            Severity::Error => ": error",
            Severity::Note => ": note",
            _ => ": warning",
        })?;
        if self.code != NO_CODE {
            write!(out, " X{}", self.code)?;
        }
        write!(out, ": {}", self.message)?;
        self.notes
            .iter()
            .try_for_each(|note| write!(out, "\n{note}"))
    }
}

/// Proof that an error was recorded in [`Diagnostics`]: the error type of every stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reported(());

/// The diagnostics of one compile, and the file names that its spans refer to.
#[derive(Clone, Debug)]
pub struct Diagnostics {
    files: Vec<Name>,
    file_ids: BTreeMap<Name, u16>,
    items: Vec<Diagnostic>,
    /// The errors so far, including those that were not kept.
    errors: usize,
    warning_levels: WarningLevels,
    dialect: Dialect,
    /// Whether the diagnostic that was reported last is the last of `items`, and so can take notes.
    kept_last: bool,
    /// The arguments of each [`Self::note_later`].
    waiting_notes: Vec<(Span, Span, String)>,
    /// The errors in inlined code that have no notes on its calls yet, by their place in `items`.
    inlined_errors: Vec<(usize, InlinedAt)>,
    /// Where each inlined call stands and what it calls, once that is known.
    calls: Vec<(Span, Name)>,
}

impl Diagnostics {
    /// Starts a compile of the source called `main_file`.
    pub fn new(main_file: &str) -> Self {
        Self {
            files: vec![main_file.into()],
            file_ids: BTreeMap::new(),
            items: Vec::new(),
            errors: 0,
            warning_levels: WarningLevels::default(),
            dialect: Dialect::Fxc,
            kept_last: false,
            waiting_notes: Vec::new(),
            inlined_errors: Vec::new(),
            calls: Vec::new(),
        }
    }

    /// Chooses the form of the diagnostics to come. `switches` give levels to warnings by name, and
    /// count only in DXC's dialect.
    pub fn configure(&mut self, dialect: Dialect, switches: &[(Name, WarningLevel)]) {
        self.dialect = dialect;
        self.warning_levels = WarningLevels::of_switches(switches);
    }

    /// The number that spans use for the file `name`. Once the numbers run out, it is that of the
    /// main source.
    pub fn file_id(&mut self, name: &str) -> u16 {
        if name == self.files[0] {
            return 0;
        }
        if let Some(&known) = self.file_ids.get(name) {
            return known;
        }
        let Ok(id) = u16::try_from(self.files.len()) else {
            return 0;
        };
        self.files.push(name.into());
        self.file_ids
            .insert(self.files[usize::from(id)].clone(), id);
        id
    }

    /// File names, by [`Span::file`].
    pub fn files(&self) -> &[Name] {
        &self.files
    }

    /// Records an error.
    #[cold]
    pub fn error(&mut self, span: Span, kind: Diag, message: impl Into<String>) -> Reported {
        self.errors += 1;
        self.record(Severity::Error, span, kind, message.into());
        for (subject, at, note) in self.waiting_notes.clone() {
            if subject == span {
                self.note(at, note);
            }
        }
        if self.kept_last && span.inlined_at != InlinedAt::NONE {
            self.inlined_errors
                .push((self.items.len() - 1, span.inlined_at));
        }
        Reported(())
    }

    /// Records a warning, unless a pragma or a switch has turned it off or into an error.
    #[cold]
    pub fn warning(&mut self, span: Span, kind: Diag, message: impl Into<String>) {
        let mut message = message.into();
        let code = kind.code().unwrap_or(NO_CODE);
        let level = match self.dialect {
            Dialect::Fxc => self.warning_levels.by_code(code),
            Dialect::Dxc(_) if kind.is_warning_of_fxc_alone() => WarningLevel::Off,
            Dialect::Dxc(_) => {
                if let Some(name) = kind.warning_name() {
                    message += &format!(" [-W{name}]");
                }
                match self.warning_levels.by_name(kind.warning_name()) {
                    // DXC makes this one an error unless a switch says otherwise.
                    WarningLevel::Default if kind == Diag::MissingReturn => WarningLevel::Error,
                    level => level,
                }
            }
        };
        self.kept_last = false;
        match level {
            WarningLevel::Off => {}
            WarningLevel::Once if self.items.iter().any(|item| item.code == code) => {}
            WarningLevel::Error => {
                self.error(span, kind, message);
            }
            _ => self.record(Severity::Warning, span, kind, message),
        }
    }

    /// Adds a note to the error or warning that was reported last, if that was kept.
    #[cold]
    pub fn note(&mut self, span: Span, message: impl Into<String>) {
        if self.kept_last {
            self.note_at(self.items.len() - 1, span, message.into());
        }
    }

    /// Adds notes on those of `takers` that take the most of a limit. Each is a place, what a note
    /// calls it, and how many `units` it takes.
    #[cold]
    pub fn note_largest(
        &mut self,
        units: &str,
        takers: impl IntoIterator<Item = (Span, String, u32)>,
    ) {
        let mut takers = Vec::from_iter(takers);
        takers.sort_by_key(|&(.., amount)| std::cmp::Reverse(amount));
        for (span, taker, amount) in takers.into_iter().take(MOST_TAKERS) {
            self.note(span, format!("{taker} takes {amount} of the {units}"));
        }
    }

    /// Keeps a note for any error that a later stage reports at `subject`.
    #[cold]
    pub fn note_later(&mut self, subject: Span, span: Span, message: String) {
        self.waiting_notes.push((subject, span, message));
    }

    /// Says that each error since [`Self::items`] had `count` of them is in a call of `callee`.
    #[cold]
    pub fn note_call_since(&mut self, count: usize, call: Span, callee: &str) {
        for index in count..self.items.len() {
            if self.items[index].severity == Severity::Error {
                self.note_call(index, call, callee);
            }
        }
    }

    fn note_call(&mut self, index: usize, call: Span, callee: &str) {
        self.note_at(index, call, format!("in this call of '{callee}'"));
    }

    /// Takes a program's inlined calls, by [`InlinedAt::index`], for [`Self::note_inlined_calls`].
    pub fn set_inlined_calls(&mut self, calls: Vec<(Span, Name)>) {
        self.calls = calls;
    }

    /// Adds to each error in inlined code the calls that lead there, innermost first.
    pub fn note_inlined_calls(&mut self) {
        let calls = std::mem::take(&mut self.calls);
        for (index, mut inlined_at) in std::mem::take(&mut self.inlined_errors) {
            while let Some((call, callee)) = inlined_at.index().and_then(|it| calls.get(it)) {
                self.note_call(index, *call, callee);
                inlined_at = call.inlined_at;
            }
        }
    }

    /// Gives each diagnostic the notes of its twin in `other`.
    pub fn adopt_notes(&mut self, other: Self) {
        for twin in other.items {
            if let Some(item) = self.items.iter_mut().find(|item| item.repeats(&twin)) {
                item.notes = twin.notes;
            }
        }
    }

    /// Adds a note to each diagnostic that has come since [`Self::items`] had `count` of them.
    pub fn note_since(&mut self, count: usize, span: Span, message: impl Fn() -> String) {
        for index in count..self.items.len() {
            self.note_at(index, span, message());
        }
    }

    /// Adds to each error that has a position the notes that `notes_of` gives for it.
    pub fn note_errors(&mut self, notes_of: impl Fn(Span) -> Vec<(Span, String)>) {
        for index in 0..self.items.len() {
            let item = &self.items[index];
            let file = self.files.iter().position(|name| **name == *item.file);
            if let Some(file) = file.filter(|_| item.severity == Severity::Error && item.line != 0)
            {
                for (span, message) in notes_of(Span::at(file as u16, item.line, item.column)) {
                    self.note_at(index, span, message);
                }
            }
        }
    }

    fn note_at(&mut self, index: usize, span: Span, message: String) {
        let note = self.describe(Severity::Note, span, Diag::Message, message);
        let notes = &mut self.items[index].notes;
        if notes.len() < MOST_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Records the text of a `#pragma message`.
    pub fn message(&mut self, span: Span, text: String) {
        self.record(Severity::Message, span, Diag::Message, text);
    }

    /// Obeys a `#pragma warning`.
    pub fn set_warning_level(&mut self, code: u16, level: WarningLevel) {
        self.warning_levels.set(code, level);
    }

    /// Obeys a `#pragma dxc diagnostic`.
    pub fn obey(&mut self, pragma: &WarningPragma) {
        self.warning_levels.obey(pragma);
    }

    /// Forgets every pragma about warnings.
    pub fn reset_warning_levels(&mut self) {
        self.warning_levels.forget_pragmas();
    }

    /// Empty diagnostics with the same files and pragmas, for a part of the compile that runs by
    /// itself.
    pub fn fork(&self) -> Self {
        Self {
            files: self.files.clone(),
            file_ids: self.file_ids.clone(),
            items: Vec::new(),
            errors: 0,
            warning_levels: self.warning_levels.clone(),
            dialect: self.dialect,
            kept_last: false,
            waiting_notes: Vec::new(),
            inlined_errors: Vec::new(),
            calls: Vec::new(),
        }
    }

    /// Records all that a [`fork`](Self::fork) has.
    pub fn join(&mut self, fork: Self) {
        for item in fork.items {
            self.errors += usize::from(item.severity == Severity::Error);
            self.keep(item);
        }
    }

    /// How many errors have been recorded.
    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// Fails if any error has been recorded.
    pub fn check(&self) -> Result<(), Reported> {
        if self.errors == 0 {
            Ok(())
        } else {
            Err(Reported(()))
        }
    }

    /// Everything recorded so far, in order.
    pub fn items(&self) -> &[Diagnostic] {
        &self.items
    }

    /// Ends the compile.
    pub fn into_items(self) -> Vec<Diagnostic> {
        self.items
    }

    fn record(&mut self, severity: Severity, span: Span, kind: Diag, message: String) {
        self.keep(self.describe(severity, span, kind, message));
    }

    fn describe(&self, severity: Severity, span: Span, kind: Diag, message: String) -> Diagnostic {
        let code = kind.code().filter(|_| self.dialect == Dialect::Fxc);
        let file = self
            .files
            .get(usize::from(span.file))
            .unwrap_or(&self.files[0])
            .to_string();
        Diagnostic {
            severity,
            code: code.unwrap_or(NO_CODE),
            file,
            line: span.line,
            column: span.column,
            message,
            notes: Vec::new(),
            has_dxc_form: self.dialect.is_dxc(),
        }
    }

    fn keep(&mut self, item: Diagnostic) {
        let is_first_error = item.severity == Severity::Error && self.errors == 1;
        // Inlining and unrolling visit one construct many times, so repeats are dropped.
        let is_new = || self.items.iter().all(|known| !known.repeats(&item));
        self.kept_last = is_first_error || (self.items.len() < MOST_KEPT && is_new());
        if self.kept_last {
            self.items.push(item);
        }
    }
}
