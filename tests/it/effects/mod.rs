//! Effects, their expressions and preshaders, and texture shaders.

mod binaries;
mod expressions;
mod fx2;
mod fx4;
mod preshaders;

use hlslc::{Error, Flags, NoIncludes, Options, Output, Profile, Source};

const SPRITE: &str = include_str!("../../../examples/effects/sprite.fx");
const PARTICLES: &str = include_str!("../../../examples/effects/particles.fx");

fn compile(profile: &str, flags: Flags, text: &str) -> Result<Output, Error> {
    let options = Options::new(Profile::parse(profile).unwrap()).flags(flags);
    hlslc::compile(
        Source::new("a.fx", text.as_bytes()),
        &options,
        &mut NoIncludes,
    )
}

#[track_caller]
fn binary(profile: &str, text: &str) -> Vec<u8> {
    match compile(profile, Flags::empty(), text) {
        Ok(output) => output.bytes,
        Err(error) => panic!("{text}\n{error}"),
    }
}

/// The listing on one line, with single spaces.
#[track_caller]
fn listing(binary: &[u8]) -> String {
    hlslc::disassemble(binary, Default::default())
        .unwrap()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_lists(binary: &[u8], parts: &[&str]) {
    let listing = listing(binary);
    for part in parts {
        assert!(listing.contains(part), "{part}\nis not in\n{listing}");
    }
}

#[track_caller]
fn assert_refused(profile: &str, text: &str, reason: &str) {
    match compile(profile, Flags::empty(), text) {
        Ok(_) => panic!("{text}\ncompiles"),
        Err(error) => assert!(error.to_string().contains(reason), "{text}\n{error}"),
    }
}

/// Sixteen shaders, of which those that `fails` picks have an error on a line of their own.
fn many_shaders(fails: impl Fn(u32) -> bool) -> String {
    let shader = |n| {
        let result = if fails(n) {
            "a[4]".to_owned()
        } else {
            format!("a[1] * {n}")
        };
        format!(
            "float4 f{n}() : SV_Target {{ float a[2] = v; return {result}; }} PixelShader s{n} = compile ps_4_0 f{n}();\n"
        )
    };
    format!(
        "static const float v[2] = {{ 1, 2 }};\n{}",
        (0..16).map(shader).collect::<String>()
    )
}

#[test]
fn the_number_of_threads_does_not_show() {
    for source in [many_shaders(|_| false), many_shaders(|n| n % 5 == 1)] {
        let [one, several] = [1, 6].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| compile("fx_4_0", Flags::empty(), &source))
        });
        assert_eq!(one, several);
    }
}

#[test]
fn every_shader_reports_its_errors_in_order() {
    let error = compile("fx_4_0", Flags::empty(), &many_shaders(|n| n % 5 == 1)).unwrap_err();
    let found: Vec<_> = error
        .diagnostics
        .iter()
        .map(|item| (item.line, item.code))
        .collect();
    assert_eq!(found, [(3, 3504), (8, 3504), (13, 3504)]);
}

/// Asserts that an annotation written as `literal` is stored as `stored`, with no warning.
#[track_caller]
fn assert_stores(literal: &[u8], stored: &[u8]) {
    for (profile, keyword) in [("fx_2_0", "technique"), ("fx_5_0", "technique11")] {
        let text = [
            keyword.as_bytes(),
            b" T <string label = ",
            literal,
            b";> { }",
        ]
        .concat();
        let options = Options::new(Profile::parse(profile).unwrap());
        let output = hlslc::compile(Source::new("a.fx", &text), &options, &mut NoIncludes).unwrap();
        assert_eq!(output.warnings, []);
        let terminated = [stored, b"\0"].concat();
        assert!(
            output
                .bytes
                .windows(terminated.len())
                .any(|window| window == terminated),
            "{profile}"
        );
    }
}

#[test]
fn a_string_keeps_its_bytes_in_any_encoding() {
    let shift_jis = b"[\x82\xa0]".as_slice();
    let windows_1252 = b"caf\xe9";
    for bytes in [
        shift_jis,
        windows_1252,
        "caf\u{e9} \u{fffd} \u{10ffff}".as_bytes(),
    ] {
        assert_stores(&[b"\"", bytes, b"\""].concat(), bytes);
    }
}

#[test]
fn an_escape_gives_one_byte() {
    assert_stores(br#""\xe2\x82" "\xac""#, b"\xe2\x82\xac");
    assert_stores(br#""[\351 \1234 \x1234 \xg]""#, b"[\xe9 S4 4 xg]");
}

#[test]
fn a_listing_escapes_what_is_not_utf8() {
    let declaration = r#"string label = "\xc3\xa9 \xe9";"#;
    assert_lists(&binary("fx_5_0", declaration), &[r#""é \351""#]);
    assert_lists(
        &binary("fx_2_0", &format!("{declaration} technique {{ }}")),
        &[r#""é \351""#],
    );
}

#[test]
fn nesting_that_doubles_with_each_line_is_refused() {
    let lines =
        |line: &dyn Fn(u32, u32) -> String| (0..60).map(|n| line(n + 1, n)).collect::<String>();
    let blocks = lines(&|n, m| {
        format!("stateblock b{n} = stateblock_state {{ StateBlock = b{m}; StateBlock = b{m}; }};")
    });
    let text = format!(
        "stateblock b0 = stateblock_state {{ }}; {blocks} technique {{ pass {{ StateBlock = b60; }} }}"
    );
    assert_refused("fx_2_0", &text, "grows too large");
    let classes = lines(&|n, m| format!("class C{n} : C{m} {{ float f{n}; }};"));
    assert_refused(
        "fx_5_0",
        &format!("class C0 {{ float f0; }}; {classes} C60 c;"),
        "grows too large",
    );
}

#[test]
fn libraries_are_refused() {
    for profile in ["lib_4_0", "lib_4_0_level_9_1", "lib_5_0"] {
        assert_refused(
            profile,
            "export float f() { return 1; }",
            "libraries are not supported",
        );
    }
}
