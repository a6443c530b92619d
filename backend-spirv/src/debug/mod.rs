//! Debug data: the sources, and where each instruction and variable stands in them.
//!
//! It has two forms. The plain one is `OpSource` and `OpLine`. The other is the instruction set
//! `NonSemantic.Shader.DebugInfo.100`, which also has functions, inlined calls and variables.
//!
//! | Module | Its part |
//! |---|---|
//! | `set` | That set's instructions, its sources and its types |
//! | `scopes` | Functions, calls and lines |
//! | `variables` | What each variable holds |

mod scopes;
mod set;
mod variables;

use hlslc_common::Span;
use hlslc_vsir::Program;
use hlslc_vsir::debug::{Compilation, DebugInfo as Tables};

use self::scopes::Scopes;
use self::set::Set;
use self::variables::Variables;
use crate::encoder::{Encoder, Id};
use crate::writer::Writer;
use crate::{DebugInfo, Options};

/// What debug data the module gets, and the state of writing it.
pub enum Debug<'a> {
    None,
    /// The id of the first file's name, which the others follow.
    Lines(Id),
    Described(Box<Describer<'a>>),
}

/// The state of writing `NonSemantic.Shader.DebugInfo.100`.
pub struct Describer<'a> {
    set: Set,
    /// Those of the present unit, as are the fields below.
    tables: &'a Tables,
    scopes: Scopes,
    variables: Variables,
}

/// The options of a compile, as a debugger would pass them to make the shader again.
fn command_line(program: &Program, compilation: &Compilation) -> String {
    let mut words = vec![format!("-spirv -T {}", program.profile)];
    if !compilation.entry.is_empty() {
        words.push(format!("-E {}", compilation.entry));
    }
    let defines = compilation.defines.iter();
    words.extend(defines.map(|(name, value)| format!("-D {}", quoted(&format!("{name}={value}")))));
    words.extend(compilation.switches.iter().map(|word| quoted(word)));
    words.join(" ")
}

/// `word` in a form that stays one word of a command line, by the rules of Windows: backslashes
/// count double before a quote.
fn quoted(word: &str) -> String {
    if !word.contains(|it: char| it.is_whitespace() || it == '"') {
        return word.into();
    }
    let before_quote = |piece: &str| {
        let backslashes = &piece[piece.trim_end_matches('\\').len()..];
        format!("{piece}{backslashes}")
    };
    let pieces: Vec<String> = word.split('"').map(before_quote).collect();
    format!("\"{}\"", pieces.join("\\\""))
}

impl<'a> Debug<'a> {
    /// Names the files of `program`, and embeds those that the options ask for.
    pub fn begin(program: &'a Program, options: &Options, out: &mut Encoder) -> Self {
        let is_wanted = options.source_lines || options.debug_info.is_some();
        if !is_wanted || options.strip_debug || program.files.is_empty() {
            return Self::None;
        }
        let tables = program.debug.as_deref();
        let text_of = |name: &str| match options.debug_info {
            Some(DebugInfo::WithoutSource) => None,
            _ => tables?.compilation.text_of(name),
        };
        let first_file = out.strings(program.files.iter().map(|name| name.as_str()));
        let files = (first_file..).zip(program.files.iter().map(|name| text_of(name)));
        if let Some(tables) = tables.filter(|_| options.debug_info.is_some()) {
            return Self::Described(Box::new(Describer {
                set: Set::new(out, files),
                tables,
                scopes: Scopes::default(),
                variables: Variables::default(),
            }));
        }
        let profile = program.profile;
        let version = 100 * u32::from(profile.major) + 10 * u32::from(profile.minor);
        for (file, text) in files.filter(|&(file, text)| file == first_file || text.is_some()) {
            out.source(version, file, text);
        }
        if let Some(tables) = tables {
            out.note_process(&command_line(program, &tables.compilation));
        }
        Self::Lines(first_file)
    }

    /// Goes on to the next unit of a library, which shares the files and the types.
    pub fn begin_unit(&mut self, unit: &'a Program) {
        if let (Self::Described(describer), Some(tables)) = (self, unit.debug.as_deref()) {
            describer.tables = tables;
            describer.scopes = Scopes::default();
            describer.variables = Variables::default();
        }
    }
}

impl Writer<'_> {
    /// Says that the code which follows comes from `span`.
    #[inline]
    pub fn locate(&mut self, span: Span) {
        match &mut self.debug {
            Debug::None => {}
            &mut Debug::Lines(first_file) => {
                if span.line != 0
                    && (span.line != self.span.line || span.file != self.span.file)
                    && usize::from(span.file) < self.program.files.len()
                {
                    let file = first_file + u32::from(span.file);
                    let operands = [file, span.line, span.column.into()];
                    self.out.effect(spirv::Op::Line, &operands);
                }
            }
            Debug::Described(describer) => describer.locate(&mut self.out, span),
        }
        self.span = span;
    }

    /// Describes the function whose first block is being written.
    pub fn describe_function(&mut self) {
        let Debug::Described(describer) = &mut self.debug else {
            return;
        };
        let described = describer.begin_function(&mut self.out, self.function);
        let entry = self.program.entry.map(|id| &self.program.functions[id]);
        if let Some(described) = described
            && entry.is_some_and(|entry| std::ptr::eq(entry, self.function))
        {
            let arguments = command_line(self.program, &describer.tables.compilation);
            describer
                .set
                .entry_point(&mut self.out, described, &arguments);
        }
    }
}
