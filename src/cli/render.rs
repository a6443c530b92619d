//! Diagnostics on standard error: as text, on a terminal with the source under each line, or as JSON.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use hlslc_common::text::to_bytes;
use serde_json::{Value, json};

use super::error::{CommandError, CommandResult, IoContext};
use crate::files::Files;
use crate::sync::lock;
use crate::{Diagnostic, Severity};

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

fn excerpt(diagnostic: &Diagnostic, files: &Files, renderer: &Renderer) -> Option<String> {
    // `#line` can name any path, so only files that the compile itself opened are shown.
    let loaded = files.loaded();
    let file = loaded.iter().find(|file| file.name == diagnostic.file)?;
    let line_index = (diagnostic.line as usize).checked_sub(1)?;
    let line = file.source().text().lines().nth(line_index)?;
    // A diagnostic has no end, so the mark covers the word there, or else one character.
    let start = line.floor_char_boundary(usize::from(diagnostic.column).saturating_sub(1));
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let word_length = line[start..].len() - line[start..].trim_start_matches(is_in_word).len();
    let end = line.ceil_char_boundary(start + word_length.max(1));
    let snippet = Snippet::source(line).line_start(diagnostic.line as usize);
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

    #[test]
    fn the_excerpt_marks_the_word() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.hlsl"), "\r\nreturn colour;\r\n").unwrap();
        let files = Files::new(folder.path().into());
        files.load("a.hlsl").unwrap();
        let mut diagnostics = Diagnostics::new("a.hlsl");
        diagnostics.error(Span::at(0, 2, 8), hlslc_common::Diag::Undeclared, "unknown");
        let text = excerpt(&diagnostics.items()[0], &files, &Renderer::plain()).unwrap();
        assert!(
            text.contains("2 | return colour;\n  |        ^^^^^^"),
            "{text}"
        );
    }
}
