//! The containers of shader models 4 to 5.1: what Direct3D checks in them, and what becomes of
//! damaged ones.

mod accesses;
mod classes;
mod damage;
mod declarations;
mod features;
mod legality;
mod limits;
mod listing;
mod packing;
mod root_signature;
mod shaders;

use hlslc::{Flags, NoIncludes, Options, Profile, Source};
use hlslc_dxbc::{Container, Tag};

fn compile_with(profile: &str, flags: Flags, text: &str) -> Result<Vec<u8>, hlslc::Error> {
    let options = Options::new(Profile::parse(profile).unwrap()).flags(flags);
    let bytes = hlslc::compile(
        Source::new("a.hlsl", text.as_bytes()),
        &options,
        &mut NoIncludes,
    )?
    .bytes;
    if Container::parse(&bytes).is_ok_and(|container| container.code().is_some()) {
        assert_eq!(
            hlslc::internal::dxbc::validate(&bytes).unwrap(),
            [],
            "{}",
            listing(&bytes)
        );
    }
    Ok(bytes)
}

#[track_caller]
fn compiled(profile: &str, text: &str) -> Vec<u8> {
    compile_with(profile, Flags::empty(), text).unwrap()
}

/// The code of the first diagnostic of a compile that must fail.
#[track_caller]
fn refusal(profile: &str, text: &str) -> u16 {
    let error = compile_with(profile, Flags::empty(), text)
        .map(drop)
        .expect_err(text);
    error
        .diagnostics
        .iter()
        .find(|diagnostic| diagnostic.severity == hlslc::Severity::Error)
        .unwrap()
        .code
}

#[track_caller]
fn listing(bytes: &[u8]) -> String {
    hlslc::disassemble(bytes, Default::default()).unwrap()
}

/// Checks that the listing has each line of `expected`, in that order, whatever the blanks in them.
#[track_caller]
fn assert_lists(bytes: &[u8], expected: &str) {
    let listing = listing(bytes);
    let mut lines = listing.lines();
    for wanted in expected.trim().lines() {
        let is_it = |line: &str| line.split_whitespace().eq(wanted.split_whitespace());
        assert!(
            lines.any(is_it),
            "no line '{}' in its place in\n{listing}",
            wanted.trim()
        );
    }
}

fn tags(bytes: &[u8]) -> Vec<Tag> {
    Container::parse(bytes)
        .unwrap()
        .chunks
        .iter()
        .map(|chunk| chunk.tag)
        .collect()
}
