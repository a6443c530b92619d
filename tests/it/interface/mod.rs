//! What an application sees of a shader, and what the compiler refuses. Each expectation is what FXC gives.

mod buffers;
mod features;
mod refusals;
mod registers;
mod signatures;

use hlslc::reflection::{Reflection, reflect};
use hlslc::{Flags, NoIncludes, Options, Profile, Source};

/// `target` is a profile, perhaps followed by ` /Gec` or ` /Od`.
fn compile(target: &str, text: &str) -> Result<Vec<u8>, hlslc::Error> {
    let (profile, flags) = match target.split_once(' ') {
        Some((profile, "/Gec")) => (profile, Flags::BACKWARDS_COMPATIBLE),
        Some((profile, "/Od")) => (profile, Flags::SKIP_OPTIMISATION),
        _ => (target, Flags::empty()),
    };
    let options = Options::new(Profile::parse(profile).unwrap()).flags(flags);
    hlslc::compile(
        Source::new("interface.hlsl", text.as_bytes()),
        &options,
        &mut NoIncludes,
    )
    .map(|output| output.bytes)
}

#[track_caller]
fn interface(target: &str, text: &str) -> Reflection {
    reflect(&compile(target, text).unwrap_or_else(|error| panic!("{text}\n{error}"))).unwrap()
}

#[track_caller]
fn listing(target: &str, text: &str) -> String {
    hlslc::disassemble(&compile(target, text).unwrap(), Default::default()).unwrap()
}

/// A pixel shader that returns `expression`.
fn returning(declarations: &str, expression: &str) -> String {
    format!("{declarations} float4 main() : SV_Target {{ return {expression}; }}")
}
