//! The parser: the header and the declarations.

use std::fmt;

use hlslc_common::reflection::Resource;
use hlslc_common::signature::{Element, StageAttributes};
use hlslc_common::{Flags, Profile};
use rustc_hash::FxHashMap;

use super::VERSION;
use super::fields::{Field, Record};
use super::parse_function::{Lines, parse_function};
use super::tokens::{Parsed, Tokens, unexpected};
use crate::{FunctionId, Message, PatchPhase, Program, Variable, verify};

/// What is wrong with VSIR text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// From 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

/// A line that is not blank.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub number: usize,
    pub tokens: Tokens<'a>,
}

impl<'a> Line<'a> {
    /// Reads the whole line with `read`.
    pub fn read<T>(
        mut self,
        read: impl FnOnce(&mut Tokens<'a>) -> Parsed<T>,
    ) -> Result<T, ParseError> {
        let result =
            read(&mut self.tokens).and_then(|result| self.tokens.expect_end().map(|()| result));
        result.map_err(|message| ParseError {
            line: self.number,
            message,
        })
    }
}

/// The index of each declaration, by its keyword and `@name`.
#[derive(Default)]
pub(super) struct Scope<'a>(FxHashMap<(&'a str, &'a str), usize>);

impl<'a> Scope<'a> {
    fn declare(&mut self, keyword: &'a str, name: &'a str, index: usize) -> Parsed<()> {
        if !name.starts_with('@') {
            return Err(unexpected(name, "a name that starts with `@`"));
        }
        self.0
            .insert((keyword, name), index)
            .map_or(Ok(()), |_| Err(format!("`{name}` is declared twice")))
    }

    pub fn find(&self, keyword: &'a str, name: &'a str) -> Parsed<usize> {
        self.0
            .get(&(keyword, name))
            .copied()
            .ok_or_else(|| unexpected(name, &format!("a declared {keyword}")))
    }
}

/// Reads a program and verifies it. Without an `entry`, `fork` or `join` line, the first function is the entry.
pub fn parse(text: &str) -> Result<Program, ParseError> {
    let numbered = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let lines = numbered.map(|(line, number)| Line {
        number,
        tokens: Tokens::new(line),
    });
    let lines: Vec<_> = lines.filter(|line| !line.tokens.is_empty()).collect();
    let mut sections = lines.chunk_by(|_, next| next.tokens.peek() != "function");
    let blank = [Line {
        number: 1,
        tokens: Tokens::new(""),
    }];
    let head = sections.next().unwrap_or(&blank);
    let mut program = head[0].read(header)?;

    let mut scope = Scope::default();
    for (index, section) in sections.clone().enumerate() {
        let Line {
            number: line,
            mut tokens,
        } = section[0];
        scope
            .declare(tokens.take(), tokens.take(), index)
            .map_err(|message| ParseError { line, message })?;
    }
    for line in &head[1..] {
        line.read(|tokens| declaration(tokens, &mut program, &mut scope))?;
    }
    let mut positions: Vec<Lines> = Vec::new();
    for section in sections {
        let (function, lines) = parse_function(section, &scope)?;
        program.functions.alloc(function);
        positions.push(lines);
    }
    if program.roots().next().is_none() && !positions.is_empty() {
        program.entry = Some(FunctionId::new(0));
    }

    let every_function: Vec<_> = program.functions.iter().map(|(id, _)| id).collect();
    verify::check(&program, &every_function).map_err(|fault| {
        let line = fault.site.map_or(head[0].number, |site| {
            positions[site.function.index()].of(site)
        });
        ParseError {
            line,
            message: fault.rule,
        }
    })?;
    Ok(program)
}

fn header(tokens: &mut Tokens<'_>) -> Parsed<Program> {
    tokens.expect("vsir")?;
    let version: u32 = tokens.word("a version")?;
    if version != VERSION {
        return Err(format!(
            "this is VSIR text of version {version}, and only version {VERSION} can be read"
        ));
    }
    let name = tokens.take();
    let mut program = Program::new(
        Profile::parse(name).ok_or_else(|| unexpected(name, "a profile"))?,
        Flags::empty(),
    );
    if !tokens.is_empty() && { *tokens }.key().is_none() {
        program.stage = tokens.word("generic, legal or allocated")?;
    }
    while let Some(key) = tokens.key() {
        match key {
            "flags" => program.flags = Field::parse(tokens)?,
            "files" => program.files = Field::parse(tokens)?,
            _ => return Err(unexpected(key, "flags= or files=")),
        }
    }
    Ok(program)
}

fn declaration<'a>(
    tokens: &mut Tokens<'a>,
    program: &mut Program,
    scope: &mut Scope<'a>,
) -> Parsed<()> {
    let keyword = tokens.take();
    if keyword == "attributes" {
        program.attributes = StageAttributes::default().parse_fields(tokens)?;
        return Ok(());
    }
    let name = tokens.take();
    let index = match keyword {
        "element" => program
            .elements
            .alloc(Element::default().parse_fields(tokens)?)
            .index(),
        "resource" => program
            .resources
            .alloc(Resource::default().parse_fields(tokens)?)
            .index(),
        "variable" => program
            .variables
            .alloc(Variable::default().parse_fields(tokens)?)
            .index(),
        "message" => program
            .messages
            .alloc(Message::default().parse_fields(tokens)?)
            .index(),
        "entry" => {
            return scope
                .find("function", name)
                .map(|index| program.entry = Some(FunctionId::new(index)));
        }
        "fork" | "join" => {
            let function = FunctionId::new(scope.find("function", name)?);
            program.patch_phases.push(PatchPhase {
                function,
                joins: keyword == "join",
                instances: Field::parse(tokens)?,
            });
            return Ok(());
        }
        _ => return Err(unexpected(keyword, "a declaration")),
    };
    scope.declare(keyword, name, index)
}
