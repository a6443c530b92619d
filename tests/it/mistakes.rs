//! What everyday mistakes are told. Each source in `mistakes.hlsl` is compiled at shader model 5 and
//! at 6, or at the profiles that follow its name.

use std::fmt::Write;
use std::io;
use std::sync::Arc;

use hlslc::{FileIncludes, IncludeKind, Includes, Options, Profile, Source, SourceFile};

/// Has one header. For any other it searches as the command does.
struct Headers(FileIncludes);

impl Includes for Headers {
    fn open(&mut self, name: &str, kind: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>> {
        match name {
            "fog.h" => Ok(Arc::new(SourceFile::new(
                name,
                b"float fog() { return density; }",
            ))),
            _ => self.0.open(name, kind, parent),
        }
    }
}

fn messages(profile: &str, source: &[u8]) -> String {
    let options = Options::new(Profile::parse(profile).unwrap());
    let mut headers = Headers(FileIncludes::new().folder("shaders"));
    match hlslc::compile(Source::new("a.hlsl", source), &options, &mut headers) {
        Ok(output) => output
            .warnings
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("\n"),
        Err(error) => error.to_string(),
    }
}

#[test]
fn each_is_explained() {
    let mut all = String::new();
    for case in include_str!("mistakes.hlsl").split("//- ").skip(1) {
        let (head, source) = case.split_once('\n').unwrap();
        let (name, profiles) = head.split_once(": ").unwrap_or((head, "ps_5_0 ps_6_0"));
        writeln!(all, "# {name}").unwrap();
        for profile in profiles.split_whitespace() {
            let messages = messages(profile, source.trim_end().as_bytes());
            assert!(!messages.is_empty(), "{name} gets no message at {profile}");
            writeln!(all, "{messages}").unwrap();
        }
    }
    insta::assert_snapshot!(all);
}

#[test]
fn utf16_without_its_mark_is_named() {
    let bytes: Vec<u8> = "float a;"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let message = messages("ps_5_0", &bytes);
    assert!(
        message.contains("UTF-16 without a byte order mark"),
        "{message}"
    );
}
