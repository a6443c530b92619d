//! The `.shader_test` format: text in, a list of sections out. Nothing here compiles or draws.
//!
//! A line that cannot be read spoils only its own section or command, which then counts as a failed
//! check.

mod command;
mod condition;
mod resource;
mod words;

use anyhow::{Result, bail};
pub use command::{
    Action, Command, Comparison, Expected, FixedState, Fog, Probe, Projection, Topology,
};
pub use condition::{Condition, Facts, Version};
use hlslc::{Flags, ShaderKind};
pub use resource::{
    Address, BindPoint, Format, InputElement, Layout, Resource, Role, Sampler, Scalar,
};
use words::Words;

/// A section and the line of its heading.
pub struct Section {
    pub line: usize,
    pub content: Result<Content>,
}

pub enum Content {
    Require(Requirements),
    Shader(Shader),
    Preprocess(PreprocessorTest),
    Resource(BindPoint, Resource),
    Sampler(u32, Sampler),
    InputLayout(Vec<InputElement>),
    /// Each command with its line.
    Test(Vec<(usize, Result<Command>)>),
}

/// A `[preproc]` section. Its output must hold the word `pass` and not the word `fail`.
pub struct PreprocessorTest {
    pub source: String,
    /// Whether preprocessing must give an error instead.
    pub must_fail: bool,
}

/// A `[require]` section, which applies until the next.
#[derive(Default)]
pub struct Requirements {
    pub models: Vec<Condition>,
    pub flags: Flags,
    /// Lines that name something the device must have.
    pub features: Vec<String>,
}

pub struct Shader {
    pub line: usize,
    pub kind: ShaderKind,
    pub code: Code,
    /// It must be refused where any of these holds.
    pub refused: Vec<Condition>,
}

#[derive(Debug)]
pub enum Code {
    Hlsl(String),
    Bytecode(Vec<u8>),
}

const STAGES: [(&str, ShaderKind); 7] = [
    ("pixel shader", ShaderKind::Pixel),
    ("vertex shader", ShaderKind::Vertex),
    ("hull shader", ShaderKind::Hull),
    ("domain shader", ShaderKind::Domain),
    ("geometry shader", ShaderKind::Geometry),
    ("compute shader", ShaderKind::Compute),
    ("effect", ShaderKind::Effect),
];

/// Lines of the file, each with its number.
type Lines<'a> = [(usize, &'a str)];

/// Splits a file into its sections.
pub fn parse(text: &str) -> Vec<Section> {
    let lines: Vec<_> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.starts_with('%'))
        .collect();
    let mut sections = Vec::new();
    for chunk in lines.chunk_by(|_, (_, next)| !next.starts_with('[')) {
        let (line, first) = chunk[0];
        // Text before the first heading is ignored.
        let Some(heading) = first.strip_prefix('[') else {
            continue;
        };
        let heading = heading
            .rsplit_once(']')
            .map_or(heading, |(inside, _)| inside);
        let content = content(line, heading, &chunk[1..]);
        sections.push(Section { line, content });
    }
    sections
}

fn content(line: usize, heading: &str, body: &Lines) -> Result<Content> {
    let mut words = Words::new(heading);
    Ok(if let Some(kind) = words.one_of(&STAGES) {
        Content::Shader(shader(line, kind, words, body)?)
    } else if let Some(bind_point) = BindPoint::parse(&mut words) {
        let resource = Resource::parse(bind_point.role, directives(body))?;
        Content::Resource(bind_point, resource)
    } else if words.eat("require") {
        Content::Require(requirements(body)?)
    } else if words.eat("preproc") {
        Content::Preprocess(PreprocessorTest {
            source: source(body),
            must_fail: words.eat("fail"),
        })
    } else if words.eat("sampler") {
        Content::Sampler(words.unsigned()?, Sampler::parse(directives(body))?)
    } else if words.eat("input layout") {
        let elements = directives(body).map(InputElement::parse);
        Content::InputLayout(elements.collect::<Result<_>>()?)
    } else if words.eat("test") {
        Content::Test(commands(body))
    } else {
        bail!("unknown section [{heading}]")
    })
}

fn commands(body: &Lines) -> Vec<(usize, Result<Command>)> {
    let mut commands = Vec::new();
    for &(line, text) in body {
        let words = Words::new(text);
        if !words.is_empty() {
            commands.push((line, Command::parse(words)));
        }
    }
    commands
}

/// Reads bytecode that is written as 32-bit words in hexadecimal.
fn bytecode(body: &Lines) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for digits in directives(body).flat_map(|words| words.rest().split_whitespace()) {
        let word = u32::from_str_radix(digits.trim_start_matches("0x"), 16)?;
        bytes.extend(word.to_le_bytes());
    }
    Ok(bytes)
}

fn source(body: &Lines) -> String {
    body.iter().flat_map(|&(_, line)| [line, "\n"]).collect()
}

/// The lines of `body` that are not blank, without their comments.
fn directives<'a>(body: &Lines<'a>) -> impl Iterator<Item = Words<'a>> {
    body.iter()
        .map(|&(_, line)| Words::new(line))
        .filter(|words| !words.is_empty())
}

fn shader(line: usize, kind: ShaderKind, mut words: Words, body: &Lines) -> Result<Shader> {
    let mut refused = Vec::new();
    let mut hexadecimal = false;
    while !words.is_empty() {
        if words.eat("fail") || words.eat("notimpl") {
            refused.push(Condition::parse_optional(&mut words)?);
        } else if words.eat("todo") || words.eat("bug") {
            Condition::parse_optional(&mut words)?;
        } else if words.word()?.ends_with("-hex") {
            hexadecimal = true;
        } else {
            bail!("unknown word in a shader's heading");
        }
    }
    let code = if hexadecimal {
        Code::Bytecode(bytecode(body)?)
    } else {
        Code::Hlsl(source(body))
    };
    Ok(Shader {
        line,
        kind,
        code,
        refused,
    })
}

fn requirements(body: &Lines) -> Result<Requirements> {
    const OPTIONS: [(&str, Flags); 8] = [
        ("row-major", Flags::ROW_MAJOR),
        ("column-major", Flags::COLUMN_MAJOR),
        ("backcompat", Flags::BACKWARDS_COMPATIBLE),
        (
            "unbounded-descriptor-arrays",
            Flags::UNBOUNDED_DESCRIPTOR_TABLES,
        ),
        ("ieee-strictness", Flags::IEEE_STRICT),
        ("strict", Flags::STRICT),
        ("skip-optimization", Flags::SKIP_OPTIMISATION),
        ("child-effect", Flags::CHILD_EFFECT),
    ];
    let mut required = Requirements::default();
    for mut words in directives(body) {
        if words.eat("shader model") {
            required
                .models
                .push(Condition::parse(&format!("sm{}", words.rest()))?);
        } else if words.eat("options") {
            while let Some(flag) = words.one_of(&OPTIONS) {
                required.flags |= flag;
            }
            // Options that only shader model 6 has change nothing here.
            if !words.is_empty() {
                required.features.push(format!("option {}", words.rest()));
            }
        } else if words.eat("native-16-bit") {
            required.flags |= Flags::NATIVE_16_BIT_TYPES;
            required
                .features
                .extend(["float16", "int16"].map(str::to_owned));
        } else {
            required.features.push(words.rest().to_owned());
        }
    }
    Ok(required)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_line_spoils_only_itself() {
        let text = "% note\n[pixel shader todo fail(sm<4)]\n  [numthreads]\n% gone\nx\n[what]\n[test]\nleap\n\ndraw quad\n";
        let sections = parse(text);
        assert_eq!(
            sections
                .iter()
                .map(|section| section.line)
                .collect::<Vec<_>>(),
            [2, 6, 7]
        );
        let Ok(Content::Shader(Shader {
            code: Code::Hlsl(source),
            refused,
            ..
        })) = &sections[0].content
        else {
            panic!("not a shader")
        };
        assert_eq!(source, "  [numthreads]\nx\n");
        assert_eq!(refused.len(), 1);
        assert!(sections[1].content.is_err());
        let Ok(Content::Test(commands)) = &sections[2].content else {
            panic!("not a test")
        };
        assert_eq!(
            commands
                .iter()
                .map(|(line, command)| (*line, command.is_ok()))
                .collect::<Vec<_>>(),
            [(8, false), (10, true)]
        );
    }

    #[test]
    fn bytecode_is_little_endian_words() {
        let sections = parse("[pixel shader d3dbc-hex]\nffff0200 % ps_2_0\n0000ffff\n");
        let Ok(Content::Shader(Shader {
            code: Code::Bytecode(bytes),
            ..
        })) = &sections[0].content
        else {
            panic!("not bytecode")
        };
        assert_eq!(bytes, &[0, 2, 255, 255, 255, 255, 0, 0]);
    }
}
