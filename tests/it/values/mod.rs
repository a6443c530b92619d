//! What compiled shaders compute, against values worked out from the source or with `f64`. The interpreter runs each binary.

mod arguments;
mod crowds;
mod dead_code;
mod found;
mod hlsl2021;
mod intrinsics;
mod language;
mod loops;
mod lowering;
mod optimiser;
mod resources;
mod scene;
mod stages;
mod stores;
mod waves;
mod widths;

use std::collections::BTreeMap;

use hlslc::{Flags, NoIncludes, Options, Profile, Source};
use hlslc_dxbc::{Container, Tag};
use hlslc_interpreter::{self as interpret, Settings};
use hlslc_vsir::Program;

use self::scene::Scene;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    Optimised,
    Unoptimised,
    /// The uniforms are constants, so the compiler computes the result.
    Folded,
    /// The program that the SPIR-V writer gets. The conformance suite runs what it writes.
    Spirv,
}

/// The builds of a table's rows, from the oldest shader model.
const BUILDS: [(u8, &str, Way); 13] = [
    (2, "vs_1_1", Way::Optimised),
    (2, "ps_2_b", Way::Optimised),
    (2, "vs_4_0_level_9_3", Way::Optimised),
    (3, "vs_3_0", Way::Unoptimised),
    (3, "ps_3_0", Way::Optimised),
    (3, "ps_3_0", Way::Folded),
    (4, "vs_4_0", Way::Optimised),
    (4, "ps_4_0", Way::Unoptimised),
    (5, "ps_5_0", Way::Optimised),
    (5, "ps_5_0", Way::Folded),
    (5, "vs_5_1", Way::Unoptimised),
    (5, "ps_5_0", Way::Spirv),
    (5, "vs_5_0", Way::Spirv),
];

fn build(profile: &str, way: Way, text: &str) -> Result<Program, hlslc::Error> {
    let flags = if way == Way::Unoptimised {
        Flags::SKIP_OPTIMISATION
    } else {
        Flags::empty()
    };
    let options = Options::new(Profile::parse(profile).unwrap()).flags(flags);
    let text = scene::declarations(way == Way::Folded) + text;
    let source = || Source::new("values.hlsl", text.as_bytes());
    if way == Way::Spirv {
        let options = options.spirv(Default::default());
        hlslc::compile(source(), &options, &mut NoIncludes)?;
        return hlslc::internal::build(source(), &options, &mut NoIncludes);
    }
    let bytes = hlslc::compile(source(), &options, &mut NoIncludes)?.bytes;
    let program = hlslc::internal::read(&bytes)?;
    let level9 = Container::parse(&bytes)
        .ok()
        .and_then(|container| container.find(Tag(*b"Aon9")));
    Ok(level9
        .map(|chunk| hlslc_backend_d3dbc::read_level9(chunk.data, &program).unwrap())
        .unwrap_or(program))
}

/// All that the shader writes, by the name of the place. Words that are not declared as floats count as signed.
fn run(profile: &str, way: Way, text: &str) -> Result<BTreeMap<String, f64>, String> {
    let program = build(profile, way, text).map_err(|error| error.to_string())?;
    let outcome =
        interpret::run(&program, &Scene, &Settings::default()).map_err(|why| why.to_string())?;
    let number = |it: &interpret::Written| match it.is_float {
        Some(true) => f32::from_bits(it.bits).into(),
        _ => it.bits.cast_signed().into(),
    };
    Ok(outcome
        .written
        .iter()
        .map(|(place, written)| (place.to_string(), number(written)))
        .collect())
}

/// What is wrong with one build, if anything is. An expected NaN stands for a place that must not be written.
fn fault(
    profile: &str,
    way: Way,
    text: &str,
    expected: &[(String, f64)],
    tolerance: f64,
) -> Option<String> {
    let found = match run(profile, way, text) {
        Ok(written) => expected
            .iter()
            .map(|(place, _)| written.get(place).copied())
            .collect::<Vec<_>>(),
        Err(error) => return Some(format!("{profile} {way:?}: {error}")),
    };
    let is_right = |wanted: f64, found: Option<f64>| {
        found.map_or(wanted.is_nan(), |found| {
            (found - wanted).abs() <= tolerance * wanted.abs().max(1.0)
        })
    };
    let ((place, wanted), found) = expected
        .iter()
        .zip(found)
        .find(|((_, wanted), found)| !is_right(*wanted, *found))?;
    Some(format!(
        "{profile} {way:?}: {place} is {found:?}, not {wanted}"
    ))
}

/// An expression, or a function's body with a `return`, after any declarations and `@`; and the lanes of its value.
type Row<'a, T> = (&'a str, &'a [T]);

#[track_caller]
fn check_rows<T: Copy>(
    oldest: u8,
    base: &str,
    tolerance: f64,
    rows: &[Row<'_, T>],
    number: fn(T) -> f64,
) {
    let mut faults = Vec::new();
    for &(code, lanes) in rows {
        let (globals, body) = code.split_once('@').unwrap_or(("", code));
        let body = if body.contains("return") {
            body.to_owned()
        } else {
            format!("return {body};")
        };
        let (width, padding) = (lanes.len(), ", 0".repeat(4 - lanes.len()));
        let result = format!("{globals}\n{base}{width} result() {{ {body} }}\n");
        for (_, profile, way) in BUILDS.into_iter().filter(|build| build.0 >= oldest) {
            let (semantic, name, position) = match &profile[..2] {
                "ps" => ("SV_Target", "SV_TARGET0", ("", "")),
                _ => (
                    "TEXCOORD",
                    "TEXCOORD0",
                    ("out float4 position : SV_Position", "position = 0;"),
                ),
            };
            let (parameter, statement) = position;
            let text = format!(
                "{result}{base}4 main({parameter}) : {semantic} {{ {statement} return {base}4(result(){padding}); }}"
            );
            let expected: Vec<_> = "xyzw"
                .chars()
                .zip(lanes)
                .map(|(lane, &it)| (format!("{name}.{lane}"), number(it)))
                .collect();
            faults.extend(
                fault(profile, way, &text, &expected, tolerance)
                    .map(|fault| format!("{code}\n    {fault}")),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Checks rows of floats on shader model `oldest` and all later ones.
#[track_caller]
fn floats(oldest: u8, rows: &[Row<'_, f64>]) {
    check_rows(oldest, "float", 1e-5, rows, |it| it);
}

/// For the functions that shaders compute with short polynomials.
#[track_caller]
fn approximations(oldest: u8, rows: &[Row<'_, f64>]) {
    check_rows(oldest, "float", 2e-3, rows, |it| it);
}

/// Checks every bit of rows of integers, signed or not.
#[track_caller]
fn integers(oldest: u8, rows: &[Row<'_, i64>]) {
    check_rows(oldest, "int", 0.0, rows, |it| (it as i32).into());
}

/// Checks what a whole shader writes, in every way for each profile.
#[track_caller]
fn shader(profiles: &[&str], text: &str, expected: &[(&str, f64)]) {
    let expected: Vec<_> = expected
        .iter()
        .map(|&(place, value)| (place.to_owned(), value))
        .collect();
    let builds = profiles
        .iter()
        .flat_map(|profile| [(profile, Way::Optimised), (profile, Way::Unoptimised)]);
    let builds = builds.chain(profiles.first().map(|profile| (profile, Way::Spirv)));
    let faults: Vec<_> = builds
        .filter_map(|(profile, way)| fault(profile, way, text, &expected, 1e-5))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
