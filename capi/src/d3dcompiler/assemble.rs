//! `D3DAssemble`: Direct3D 9 assembly, through the preprocessor, the assembler and its validator.

use hlslc::{Diagnostic, Output, Severity, SourceFile};
use hlslc_backend_d3dbc::{AssemblyError, Shader, SourceLine, assemble, assembly_warning};
use hlslc_common::{Diag, Diagnostics, Span};

use super::blob::{BlobOut, answer_with_messages};
use super::source::{Include, Input, Language, Macros};
use super::{FAIL, Failure, INVALID_CALL, INVALID_DATA, Status};
use crate::abi::{apply, export};
use crate::ffi::{Text, lines};

const DEBUG: u32 = 1;
const SKIP_VALIDATION: u32 = 2;

/// Where a line of preprocessed text came from.
#[derive(Clone, Copy)]
struct Origin<'a> {
    /// As `#line` quotes it, with each backslash doubled.
    file: &'a str,
    line: u32,
}

/// Preprocessed text without its directives, and the origin of each of its lines.
struct Lines<'a> {
    code: String,
    origins: Vec<Origin<'a>>,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str, main_file: &'a str) -> Self {
        let mut next = Origin {
            file: main_file,
            line: 1,
        };
        let mut code = String::with_capacity(text.len());
        let mut origins = Vec::new();
        for line in text.lines() {
            if let Some(place) = line.strip_prefix("#line ") {
                let (number, file) = place.split_once(' ').unwrap_or((place, next.file));
                next.file = file.trim_matches('"');
                next.line = number.parse().unwrap_or(next.line);
                continue;
            }
            if !line.starts_with("#pragma") {
                code.push_str(line);
            }
            code.push('\n');
            origins.push(next);
            next.line = next.line.wrapping_add(1);
        }
        origins.push(next);
        Self { code, origins }
    }

    fn origin(&self, line: u32) -> Origin<'a> {
        self.origins[(line as usize - 1).min(self.origins.len() - 1)]
    }

    /// Gives the shader that was assembled from these lines its debug comment.
    fn add_to(&self, shader: &mut Shader) {
        let mut files: Vec<&str> = self.origins.iter().map(|origin| origin.file).collect();
        files.sort_unstable();
        files.dedup();
        let names = files.iter().map(|name| name.replace("\\\\", "\\").into());
        shader.add_debug_lines(names.collect(), |line| {
            let Origin { file, line } = self.origin(line);
            let file = files.partition_point(|&other| other < file) as u16;
            SourceLine { file, line }
        });
    }

    fn describe(&self, error: AssemblyError, severity: Severity) -> Vec<Diagnostic> {
        let Origin { file, line } = self.origin(error.line);
        let mut diagnostics = Diagnostics::new(&file.replace("\\\\", "\\"));
        let span = Span::at(0, line, 1);
        match severity {
            Severity::Error => _ = diagnostics.error(span, error.kind, error.message),
            _ => diagnostics.warning(span, error.kind, error.message),
        }
        diagnostics.into_items()
    }

    /// The failure that tells of `errors`, after the warnings that came before them.
    fn refuse(&self, warnings: &[Diagnostic], errors: Vec<AssemblyError>) -> Failure {
        let is_incomplete = errors.iter().all(|it| it.kind == Diag::IncompleteAssembly);
        let describe = |error| self.describe(error, Severity::Error);
        let errors: Vec<_> = errors.into_iter().flat_map(describe).collect();
        Failure {
            status: if is_incomplete { FAIL } else { INVALID_DATA },
            messages: lines(warnings.iter().chain(&errors)),
        }
    }
}

fn assemble_input(input: &Input<'_>, flags: u32) -> Result<Output, Failure> {
    if flags & !(DEBUG | SKIP_VALIDATION) != 0 {
        return Err(Failure::new(INVALID_CALL, "the assembler has no such flag"));
    }
    let invalid = |messages| Failure {
        status: INVALID_DATA,
        messages,
    };
    let mut output = input
        .preprocess(Language::Assembly)
        .map_err(|failure| invalid(failure.messages))?;
    // The preprocessor gives its text even after errors that it can recover from.
    if (output.warnings.iter()).any(|it| it.severity == Severity::Error) {
        return Err(invalid(lines(&output.warnings)));
    }

    let text = SourceFile::text_of(&output.bytes);
    let source = Lines::new(&text, input.name());
    if let Some(warning) = assembly_warning(&source.code) {
        let warning = source.describe(warning, Severity::Warning);
        output.warnings.extend(warning);
    }
    let refuse = |errors| source.refuse(&output.warnings, errors);
    let mut shader = assemble(&source.code).map_err(|error| refuse(vec![error]))?;
    if flags & SKIP_VALIDATION == 0 {
        shader.validate().map_err(refuse)?;
    }
    if flags & DEBUG != 0 {
        source.add_to(&mut shader);
    }
    output.bytes = shader.encode();
    Ok(output)
}

/// # Safety
/// `source` is null, or leads to `size` bytes.
#[apply(export)]
pub unsafe fn D3DAssemble(
    source: *const u8,
    size: usize,
    name: Text,
    macros: Macros,
    include: Include,
    flags: u32,
    code: BlobOut<'_>,
    messages: BlobOut<'_>,
) -> Status {
    // SAFETY: This is the function's contract.
    let input = unsafe { Input::from_memory(source, size, &name, &macros, include) };
    answer_with_messages(code, messages, || assemble_input(&input, flags))
}
