//! `hlslc explain`: what one of FXC's codes means.
//!
//! Every code has the summaries of its rows in the table of diagnostics. `examples.txt` adds a way to
//! mend it and a shader that gives it, which a test compiles.

use std::process::ExitCode;

use hlslc_common::Diag;

use crate::cli::error::CommandResult;
use crate::cli::render;

/// Each paragraph has a code and a profile on its first line, then the advice, then the shader,
/// which is indented.
const EXAMPLES: &str = include_str!("examples.txt");

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as X3511. Without one, every code is listed
    #[arg(value_parser = parse_code)]
    code: Option<u16>,
}

struct Example {
    code: u16,
    profile: &'static str,
    advice: &'static str,
    shader: &'static str,
}

fn examples() -> impl Iterator<Item = Example> {
    EXAMPLES.split("\n\n").filter_map(|paragraph| {
        let (head, rest) = paragraph.split_once('\n')?;
        let (code, profile) = head.split_once(' ')?;
        let (advice, shader) = rest.split_at(rest.find("\n    ")?);
        Some(Example {
            code: parse_code(code).ok()?,
            profile,
            advice,
            shader: shader.trim_matches('\n'),
        })
    })
}

fn parse_code(text: &str) -> Result<u16, &'static str> {
    let code = text.trim_start_matches(['X', 'x']).parse().ok();
    let is_known = |code: &u16| Diag::ALL.iter().any(|kind| kind.code() == Some(*code));
    code.filter(is_known)
        .ok_or("hlslc gives no diagnostic with this code")
}

pub fn run(arguments: &Arguments) -> CommandResult {
    let mut text = String::new();
    for kind in Diag::ALL {
        if let Some(code) = kind
            .code()
            .filter(|&it| arguments.code.is_none_or(|wanted| wanted == it))
        {
            text += &format!("X{code}: {}\n", kind.summary());
        }
    }
    for example in examples().filter(|it| Some(it.code) == arguments.code) {
        let Example {
            profile,
            advice,
            shader,
            ..
        } = example;
        text += &format!("\n{advice}\n\nThis gives it at {profile}:\n\n{shader}\n");
    }
    render::to_stdout(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::{EXAMPLES, examples};
    use crate::{NoIncludes, Options, Profile, Source, compile};

    #[test]
    fn each_example_gives_its_code() {
        assert_eq!(examples().count(), EXAMPLES.split("\n\n").count());
        let faults = examples().filter_map(|example| {
            let options = Options::new(Profile::parse(example.profile).unwrap());
            let source = Source::new("a.hlsl", example.shader.as_bytes());
            let diagnostics = match compile(source, &options, &mut NoIncludes) {
                Ok(output) => output.warnings,
                Err(error) => error.diagnostics,
            };
            let codes: Vec<u16> = diagnostics.iter().map(|it| it.code).collect();
            (!codes.contains(&example.code)).then(|| format!("X{} gives {codes:?}", example.code))
        });
        assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
    }
}
