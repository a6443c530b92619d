//! The `.shader_test` format: text in, a list of sections out. Nothing here compiles or draws.
//!
//! A line that cannot be read spoils only its own section or command, which then counts as a failed check.

mod command;
mod condition;
mod resource;
mod words;

use anyhow::{Result, bail};
pub use command::{Action, Command, Comparison, Expected, FixedState, Fog, Probe, Topology};
pub use condition::{Condition, Facts, Version};
use hlslc::{Flags, ShaderKind};
pub use resource::{Address, Format, InputElement, Layout, Place, Resource, Role, Sampler, Scalar};
use words::Words;

/// A section and the line of its heading.
pub struct Section {
    pub line: usize,
    pub content: Result<Content>,
}

pub enum Content {
    Require(Requirements),
    Shader(Shader),
    Preprocess { source: String, fails: bool },
    Resource(Place, Resource),
    Sampler(u32, Sampler),
    InputLayout(Vec<InputElement>),
    Test(Vec<(usize, Result<Command>)>),
}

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

type Lines<'a> = [(usize, &'a str)];

/// Splits a file into its sections.
pub fn parse(text: &str) -> Vec<Section> {
    let lines: Vec<_> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.starts_with('%'))
        .collect();
    let sections = lines.chunk_by(|_, (_, next)| !next.starts_with('['));
    sections
        .filter_map(|section| {
            let (line, heading) = section[0];
            let heading = heading.strip_prefix('[')?;
            let heading = heading
                .rsplit_once(']')
                .map_or(heading, |(inside, _)| inside);
            Some(Section {
                line,
                content: content(line, heading, &section[1..]),
            })
        })
        .collect()
}

fn content(line: usize, heading: &str, body: &Lines) -> Result<Content> {
    let mut words = Words::new(heading);
    if let Some(kind) = words.one_of(&STAGES) {
        return shader(line, kind, words, body).map(Content::Shader);
    }
    if let Some(place) = Place::parse(&mut words) {
        return Ok(Content::Resource(
            place,
            Resource::parse(place.role, directives(body))?,
        ));
    }
    Ok(if words.eat("require") {
        Content::Require(requirements(body)?)
    } else if words.eat("preproc") {
        Content::Preprocess {
            source: source(body),
            fails: words.eat("fail"),
        }
    } else if words.eat("sampler") {
        Content::Sampler(words.unsigned()?, Sampler::parse(directives(body))?)
    } else if words.eat("input layout") {
        Content::InputLayout(
            directives(body)
                .map(InputElement::parse)
                .collect::<Result<_>>()?,
        )
    } else if words.eat("test") {
        let commands = body
            .iter()
            .map(|&(line, text)| (line, Words::new(text)))
            .filter(|(_, words)| !words.is_empty());
        Content::Test(
            commands
                .map(|(line, words)| (line, Command::parse(words)))
                .collect(),
        )
    } else {
        bail!("unknown section [{heading}]")
    })
}

fn source(body: &Lines) -> String {
    body.iter().flat_map(|&(_, line)| [line, "\n"]).collect()
}

fn directives<'a>(body: &Lines<'a>) -> impl Iterator<Item = Words<'a>> {
    body.iter()
        .map(|&(_, line)| Words::new(line))
        .filter(|words| !words.is_empty())
}

fn shader(line: usize, kind: ShaderKind, mut words: Words, body: &Lines) -> Result<Shader> {
    let (mut refused, mut hexadecimal) = (Vec::new(), false);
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
        let words = directives(body).flat_map(|words| words.rest().split_whitespace());
        let words = words.map(|word| {
            u32::from_str_radix(word.trim_start_matches("0x"), 16).map(u32::to_le_bytes)
        });
        Code::Bytecode(words.collect::<Result<Vec<_>, _>>()?.concat())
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
        assert_eq!((source.as_str(), refused.len()), ("  [numthreads]\nx\n", 1));
        assert!(sections[1].content.is_err());
        let Ok(Content::Test(commands)) = &sections[2].content else {
            panic!("not a test")
        };
        assert_eq!(
            commands
                .iter()
                .map(|(line, it)| (*line, it.is_ok()))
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
