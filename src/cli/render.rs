//! Diagnostics on standard error: FXC's line, and on a terminal the source under it.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use hlslc_common::text::to_bytes;

use super::error::{CommandError, CommandResult, IoContext};
use crate::files::Files;
use crate::sync::lock;
use crate::{Diagnostic, Severity};

pub fn diagnostics(diagnostics: &[Diagnostic], files: &Files) {
    for diagnostic in diagnostics {
        print(&diagnostic.to_string(), diagnostic, files);
    }
}

pub fn command_error(error: &CommandError) {
    to_stderr(&without_controls(&format!("hlslc: error: {error}\n")));
}

/// Tells of a trouble that does not change the status.
pub fn note(text: &str) {
    to_stderr(&format!("hlslc: note: {text}\n"));
}

/// Prints `line`, which words `diagnostic`.
pub fn print(line: &str, diagnostic: &Diagnostic, files: &Files) {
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
    to_stderr(&text);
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

/// A reader that has had enough, as `head` has, is no error.
pub fn to_stdout(bytes: &[u8]) -> CommandResult<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write to", "standard output"),
    }
}

/// Messages quote the source, which must not drive the terminal.
pub fn without_controls(line: &str) -> String {
    line.replace(
        |character: char| character.is_control() && !matches!(character, '\t' | '\n'),
        "\u{fffd}",
    )
}

fn excerpt(diagnostic: &Diagnostic, files: &Files, renderer: &Renderer) -> Option<String> {
    // `#line` can name any path, so only files that the compile itself opened are shown.
    let file = files
        .loaded()
        .into_iter()
        .find(|file| file.name == diagnostic.file)?;
    let line = file
        .source()
        .text()
        .lines()
        .nth((diagnostic.line as usize).checked_sub(1)?)?;
    let start = line.floor_char_boundary(usize::from(diagnostic.column).saturating_sub(1));
    let word =
        line[start..].find(|character: char| !character.is_alphanumeric() && character != '_');
    let end = line.ceil_char_boundary(start + word.unwrap_or(line.len() - start).max(1));
    let snippet = Snippet::source(line).line_start(diagnostic.line as usize);
    let level = if diagnostic.severity == Severity::Error {
        Level::ERROR
    } else {
        Level::WARNING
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
        diagnostics.error(
            Span {
                line: 2,
                column: 8,
                file: 0,
            },
            hlslc_common::Diag::Undeclared,
            "unknown",
        );
        let text = excerpt(&diagnostics.items()[0], &files, &Renderer::plain()).unwrap();
        assert!(
            text.contains("2 | return colour;\n  |        ^^^^^^"),
            "{text}"
        );
    }
}
