//! The parser: the header and the declarations.

use hlslc_common::{Flags, Profile};
use rustc_hash::FxHashMap;

use super::VERSION;
use super::error::{ParseError, Parsed, Problem, unexpected};
use super::fields::{Field, Record};
use super::migrate::migrate;
use super::parse_function::{LineNumbers, parse_function};
use super::tokens::Tokens;
use crate::{FunctionId, PatchPhase, Program, verify};

/// A line that is not blank.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub number: usize,
    pub tokens: Tokens<'a>,
}

impl<'a> Line<'a> {
    pub fn error(&self, problem: Problem) -> ParseError {
        ParseError {
            line: self.number,
            problem,
        }
    }

    /// Reads the whole line with `read`.
    pub fn read<T>(self, read: impl FnOnce(&mut Tokens<'a>) -> Parsed<T>) -> Result<T, ParseError> {
        let mut tokens = self.tokens;
        let result = read(&mut tokens).map_err(|problem| self.error(problem))?;
        tokens.expect_end().map_err(|problem| self.error(problem))?;
        Ok(result)
    }
}

/// The index of each declaration, by its keyword and `@name`.
#[derive(Default)]
pub(super) struct Declarations<'a>(FxHashMap<(&'a str, &'a str), usize>);

impl<'a> Declarations<'a> {
    fn declare(&mut self, keyword: &'a str, name: &'a str, index: usize) -> Parsed<()> {
        if !name.starts_with('@') {
            return Err(unexpected(name, "a name that starts with `@`"));
        }
        match self.0.insert((keyword, name), index) {
            Some(_) => Err(Problem::DefinedTwice(name.to_owned())),
            None => Ok(()),
        }
    }

    pub fn find(&self, keyword: &'a str, name: &'a str) -> Parsed<usize> {
        let index = self.0.get(&(keyword, name)).copied();
        index.ok_or_else(|| unexpected(name, &format!("a declared {keyword}")))
    }
}

/// Reads a program and verifies it. Without an `entry`, `fork` or `join` line, the first function
/// is the entry. The units of a library follow it, each with a header of its own.
pub fn parse(text: &str) -> Result<Program, ParseError> {
    let lines = lines_of(text);
    let mut programs = lines.chunk_by(|_, next| next.tokens.peek() != "vsir");
    let mut program = parse_one(programs.next().unwrap_or_default())?;
    for lines in programs {
        let unit = parse_one(lines)?;
        if !program.is_library() || unit.entry.is_none() {
            return Err(lines[0].error(Problem::MisplacedUnit));
        }
        program.units.push(unit);
    }
    Ok(program)
}

fn parse_one(lines: &[Line<'_>]) -> Result<Program, ParseError> {
    // The head holds the header and the declarations. Each later section is a function.
    let mut sections = lines.chunk_by(|_, next| next.tokens.peek() != "function");
    let blank = [Line {
        number: 1,
        tokens: Tokens::new(""),
    }];
    let head = sections.next().unwrap_or(&blank);
    let (version, mut program) = head[0].read(header)?;

    // Functions are named before they are defined.
    let mut declarations = Declarations::default();
    for (index, section) in sections.clone().enumerate() {
        let mut tokens = section[0].tokens;
        let declared = declarations.declare(tokens.take(), tokens.take(), index);
        declared.map_err(|problem| section[0].error(problem))?;
    }
    for line in &head[1..] {
        line.read(|tokens| declaration(tokens, &mut program, &mut declarations))?;
    }
    let mut line_numbers: Vec<LineNumbers> = Vec::new();
    for section in sections {
        let (function, numbers) = parse_function(section, &declarations)?;
        program.functions.alloc(function);
        line_numbers.push(numbers);
    }
    if program.roots().next().is_none() && !line_numbers.is_empty() {
        program.entry = Some(FunctionId::new(0));
    }

    let every_function: Vec<_> = program.functions.iter().map(|(id, _)| id).collect();
    verify::check(&program, &every_function).map_err(|fault| ParseError {
        line: match fault.site {
            Some(site) => line_numbers[site.function.index()].of(site),
            None => head[0].number,
        },
        problem: fault.violation.into(),
    })?;
    migrate(&mut program, version);
    Ok(program)
}

fn lines_of(text: &str) -> Vec<Line<'_>> {
    let numbered = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let lines = numbered.map(|(line, number)| Line {
        number,
        tokens: Tokens::new(line),
    });
    lines.filter(|line| !line.tokens.is_empty()).collect()
}

/// The text's version, and a program with no declarations.
fn header(tokens: &mut Tokens<'_>) -> Parsed<(u32, Program)> {
    tokens.expect("vsir")?;
    let version: u32 = tokens.word("a version")?;
    if !(1..=VERSION).contains(&version) {
        return Err(Problem::Version(version));
    }
    let name = tokens.take();
    let profile = Profile::parse(name).ok_or_else(|| unexpected(name, "a profile"))?;
    let mut program = Program::new(profile, Flags::empty());
    if !tokens.is_empty() && tokens.peek_key().is_none() {
        program.stage = tokens.word("generic, legal or allocated")?;
    }
    while let Some(key) = tokens.key() {
        match key {
            "flags" => program.flags = Field::parse(tokens)?,
            "files" => program.files = Field::parse(tokens)?,
            _ => return Err(unexpected(key, "flags= or files=")),
        }
    }
    Ok((version, program))
}

fn declaration<'a>(
    tokens: &mut Tokens<'a>,
    program: &mut Program,
    declarations: &mut Declarations<'a>,
) -> Parsed<()> {
    let keyword = tokens.take();
    match keyword {
        "attributes" => program.attributes = Record::parse_fields(tokens)?,
        "declaration" => program.declarations.push(Record::parse_fields(tokens)?),
        "subobject" => program.subobjects.push(Record::parse_fields(tokens)?),
        _ => return named_declaration(keyword, tokens, program, declarations),
    }
    Ok(())
}

fn named_declaration<'a>(
    keyword: &'a str,
    tokens: &mut Tokens<'a>,
    program: &mut Program,
    declarations: &mut Declarations<'a>,
) -> Parsed<()> {
    let name = tokens.take();
    let function = || declarations.find("function", name).map(FunctionId::new);
    let index = match keyword {
        "element" => program
            .elements
            .alloc(Record::parse_fields(tokens)?)
            .index(),
        "resource" => program
            .resources
            .alloc(Record::parse_fields(tokens)?)
            .index(),
        "variable" => program
            .variables
            .alloc(Record::parse_fields(tokens)?)
            .index(),
        "record" => program.records.alloc(Record::parse_fields(tokens)?).index(),
        "message" => program
            .messages
            .alloc(Record::parse_fields(tokens)?)
            .index(),
        "entry" => {
            program.entry = Some(function()?);
            return Ok(());
        }
        "fork" | "join" => {
            program.patch_phases.push(PatchPhase {
                function: function()?,
                joins: keyword == "join",
                instances: Field::parse(tokens)?,
            });
            return Ok(());
        }
        _ => return Err(unexpected(keyword, "a declaration")),
    };
    declarations.declare(keyword, name, index)
}
