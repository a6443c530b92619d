//! Diagnostics on standard error: as text, on a terminal with the source under each line, or as JSON.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use hlslc_common::text::to_bytes;
use hlslc_frontend::Outline;
use serde_json::{Value, json};

use super::error::{CommandError, CommandResult, IoContext};
use crate::files::Files;
use crate::sync::lock;
use crate::{Diagnostic, Severity, SourceFile};

/// Of a longer construct, only so many lines are shown.
const MOST_MARKED_LINES: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Form {
    #[default]
    Text,
    Json,
}

static FORM: Mutex<Form> = Mutex::new(Form::Text);

pub fn choose_form(form: Form) {
    *lock(&FORM) = form;
}

/// The jobs of a batch that gave a diagnostic.
pub struct Origin<'a> {
    /// Their source, if the diagnostic does not name it.
    pub source: Option<&'a str>,
    /// The first of them.
    pub job: String,
    pub jobs: usize,
}

pub fn to_json(diagnostic: &Diagnostic) -> Value {
    let severity = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
        _ => "message",
    };
    json!({
        "severity": severity,
        "code": (diagnostic.code != 0).then(|| format!("X{}", diagnostic.code)),
        "file": diagnostic.file,
        "line": diagnostic.line,
        "column": diagnostic.column,
        "message": diagnostic.message,
        "notes": diagnostic.notes.iter().map(to_json).collect::<Value>(),
    })
}

pub fn diagnostics(diagnostics: &[Diagnostic], files: &Files) {
    for diagnostic in diagnostics {
        print(diagnostic, None, files);
    }
}

pub fn command_error(error: &CommandError) {
    if *lock(&FORM) == Form::Json {
        let object = json!({"severity": "error", "message": error.to_string()});
        return to_stderr(&format!("{object}\n"));
    }
    to_stderr(&without_controls(&format!("hlslc: error: {error}\n")));
}

/// Tells of a trouble that does not change the status.
pub fn note(text: &str) {
    to_stderr(&format!("hlslc: note: {text}\n"));
}

pub fn print(diagnostic: &Diagnostic, origin: Option<&Origin<'_>>, files: &Files) {
    if *lock(&FORM) == Form::Json {
        let mut object = to_json(diagnostic);
        if let Some(marked) = Marked::of(diagnostic, files) {
            let [start, end] = [marked.bytes.start, marked.bytes.end].map(|it| marked.position(it));
            object["range"] = json!({"start": start, "end": end});
        }
        if let Some(origin) = origin {
            object["job"] = origin.job.as_str().into();
            object["jobs"] = origin.jobs.into();
        }
        return to_stderr(&format!("{object}\n"));
    }
    let mut alone = diagnostic.clone();
    let notes = std::mem::take(&mut alone.notes);
    let mut line = alone.to_string();
    if let Some(Origin { source, job, jobs }) = origin {
        let source = source.map(|name| format!("{name}: ")).unwrap_or_default();
        line = match jobs - 1 {
            0 => format!("{source}{line} [{job}]"),
            more => format!("{source}{line} [{job}, and {more} more]"),
        };
    }
    let mut text = with_excerpt(&line, diagnostic, files);
    text.extend(
        notes
            .iter()
            .map(|note| with_excerpt(&note.to_string(), note, files)),
    );
    to_stderr(&text);
}

/// `line`, which is the text for `diagnostic`, and on a terminal the source under it.
fn with_excerpt(line: &str, diagnostic: &Diagnostic, files: &Files) -> String {
    let mut text = without_controls(line) + "\n";
    if diagnostic.severity != Severity::Message && io::stderr().is_terminal() {
        let coloured = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let renderer = if coloured {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        if let Some(excerpt) = excerpt(diagnostic, files, &renderer) {
            text = text + &excerpt + "\n";
        }
    }
    text
}

pub fn to_stderr(text: &str) {
    match &mut *lock(&CAPTURED) {
        Some(captured) => captured.push_str(text),
        // A closed standard error is no reason to stop a build.
        None => drop(io::stderr().write_all(&to_bytes(text))),
    }
}

/// What has been printed since a [`Capture`] started.
static CAPTURED: Mutex<Option<String>> = Mutex::new(None);

/// Holds back all that is printed to standard error. If it is dropped, that is printed after all.
pub struct Capture(());

impl Capture {
    pub fn start() -> Self {
        *lock(&CAPTURED) = Some(String::new());
        Self(())
    }

    /// Gives what was held back.
    pub fn end(self) -> String {
        lock(&CAPTURED).take().unwrap_or_default()
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        let captured = lock(&CAPTURED).take();
        to_stderr(&captured.unwrap_or_default());
    }
}

/// It is no error if the reader has closed the pipe, as `head` does.
pub fn to_stdout(bytes: &[u8]) -> CommandResult<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write to", "standard output"),
    }
}

/// Replaces control characters. Messages quote the source, which must not drive the terminal.
pub fn without_controls(line: &str) -> String {
    line.replace(
        |character: char| character.is_control() && !matches!(character, '\t' | '\n'),
        "\u{fffd}",
    )
}

/// The construct that a diagnostic is about.
struct Marked {
    file: Arc<SourceFile>,
    bytes: Range<usize>,
}

impl Marked {
    fn of(diagnostic: &Diagnostic, files: &Files) -> Option<Self> {
        // `#line` can name any path, so only files that the compile itself opened are shown.
        let loaded = files.loaded();
        let file = loaded.iter().find(|file| file.name == diagnostic.file)?;
        let file = file.source().clone();
        let text = file.text();
        let lines_before = (diagnostic.line as usize).checked_sub(1)?;
        let mut lines = text.split_inclusive('\n');
        let line_start: usize = lines.by_ref().take(lines_before).map(str::len).sum();
        let line = lines.next()?.trim_end_matches(['\r', '\n']);
        let column = line.floor_char_boundary(usize::from(diagnostic.column).saturating_sub(1));
        let start = line_start + column;
        // Where no token starts, the mark covers one character.
        let character = start..line_start + line.ceil_char_boundary(column + 1);
        let found = Outline::new(text).expression_at(start);
        let bytes = found.filter(|it| text.get(it.clone()).is_some());
        let bytes = bytes.unwrap_or(character);
        Some(Self { file, bytes })
    }

    fn line_start(&self, offset: usize) -> usize {
        let newline = self.file.text()[..offset].rfind('\n');
        newline.map_or(0, |newline| newline + 1)
    }

    /// The line and the column of a byte.
    fn position(&self, offset: usize) -> [usize; 2] {
        let line = self.file.text()[..offset].matches('\n').count() + 1;
        [line, offset - self.line_start(offset) + 1]
    }
}

fn excerpt(diagnostic: &Diagnostic, files: &Files, renderer: &Renderer) -> Option<String> {
    let marked = Marked::of(diagnostic, files)?;
    let Range { start, end } = marked.bytes;
    let [first_line, last_line] = [start, end].map(|offset| marked.position(offset)[0]);
    let count = (last_line - first_line + 1).min(MOST_MARKED_LINES);
    let offset = marked.line_start(start);
    let rest = &marked.file.text()[offset..];
    let length = rest.split_inclusive('\n').take(count).map(str::len).sum();
    let lines = rest[..length].trim_end_matches(['\r', '\n']);
    let [start, end] = [start, end].map(|it| (it - offset).min(lines.len()));
    let snippet = Snippet::source(lines).line_start(first_line).fold(false);
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Note => Level::NOTE,
        _ => Level::WARNING,
    };
    let group = Group::with_level(level)
        .element(snippet.annotation(AnnotationKind::Primary.span(start..end)));
    Some(renderer.render(&[group]))
}

#[cfg(test)]
mod tests {
    use hlslc_common::{Diagnostics, Span};

    use super::*;

    /// The excerpt for an error at a line and a column of `source`.
    fn marked(source: &str, line: u32, column: u16) -> String {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.hlsl"), source).unwrap();
        let files = Files::new(folder.path().into());
        files.load("a.hlsl").unwrap();
        let mut diagnostics = Diagnostics::new("a.hlsl");
        let span = Span::at(0, line, column);
        diagnostics.error(span, hlslc_common::Diag::Undeclared, "unknown");
        excerpt(&diagnostics.items()[0], &files, &Renderer::plain()).unwrap()
    }

    #[test]
    fn the_excerpt_marks_the_whole_construct() {
        for (source, column, expected) in [
            (
                "\r\nreturn colour;\r\n",
                8,
                "2 | return colour;\n  |        ^^^^^^",
            ),
            (
                "\nx = a * b + f(c);",
                11,
                "2 | x = a * b + f(c);\n  |     ^^^^^^^^^^^^",
            ),
            ("\nx = f(a,\n  b);", 5, "3 | |   b);\n  | |____^"),
            ("\nx = 1;", 7, "2 | x = 1;\n  |       ^"),
        ] {
            let text = marked(source, 2, column);
            assert!(text.contains(expected), "{text}");
        }
    }
}
