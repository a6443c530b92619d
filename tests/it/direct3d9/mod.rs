//! Shader models 1 to 3 and feature level 9: what each profile computes, binds and refuses.

mod arithmetic;
mod flags;
mod limits;
mod loops;
mod pressure;
mod ps1;
mod taps;
mod uniforms;

use hlslc::diff::{Verdict, diff};
use hlslc::{Flags, NoIncludes, Options, Profile, Source};

fn compile(profile: &str, entry: &str, flags: Flags, text: &str) -> Result<Vec<u8>, hlslc::Error> {
    let options = Options::new(Profile::parse(profile).unwrap())
        .entry(entry)
        .flags(flags);
    hlslc::compile(
        Source::new("a.hlsl", text.as_bytes()),
        &options,
        &mut NoIncludes,
    )
    .map(|output| output.bytes)
}

/// Each line of the listing, with single spaces.
#[track_caller]
fn listing(profile: &str, text: &str) -> Vec<String> {
    let bytes =
        compile(profile, "main", Flags::empty(), text).unwrap_or_else(|error| panic!("{error}"));
    let listing = hlslc::disassemble(&bytes, Default::default()).unwrap();
    listing
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

#[track_caller]
fn shows(profile: &str, text: &str, lines: &[&str]) {
    let listing = listing(profile, text);
    for line in lines {
        assert!(
            listing.iter().any(|it| it.starts_with(line)),
            "no '{line}' in\n{}",
            listing.join("\n")
        );
    }
}

/// A shader of `profile`'s stage, with the input `p` and these statements, that returns `p`.
fn shader(profile: &str, declarations: &str, body: &str) -> String {
    let output = if profile.starts_with("vs") {
        "POSITION"
    } else {
        "COLOR"
    };
    format!("{declarations} float4 main(float4 p : TEXCOORD) : {output} {{ {body} return p; }}")
}

/// Asserts that two builds compute the same.
#[track_caller]
fn agree([first, second]: [(&str, Flags, &str); 2]) {
    let [a, b] = [first, second].map(|(profile, flags, text)| {
        compile(profile, "main", flags, text)
            .unwrap_or_else(|error| panic!("{profile} {text}: {error}"))
    });
    let report = diff(&a, &b, &hlslc::diff::Options::default().trials(32));
    assert_eq!(report.verdict(), Verdict::Same, "{}: {report}", second.2);
}

/// Asserts that two bodies compute the same in one profile.
#[track_caller]
fn means(profile: &str, declarations: &str, body: &str, meaning: &str) {
    let [body, meaning] = [body, meaning].map(|it| shader(profile, declarations, it));
    agree([
        (profile, Flags::empty(), &meaning),
        (profile, Flags::empty(), &body),
    ]);
}

#[test]
fn every_profile_computes_what_model_3_does() {
    let text = include_str!("shaders.hlsl");
    let mut faults = Vec::new();
    let mut builds = 0;
    for (comment, signature) in text.lines().zip(text.lines().skip(1)) {
        let Some(profiles) = comment.strip_prefix("// profiles: ") else {
            continue;
        };
        let entry = signature.split([' ', '(']).nth(1).unwrap();
        let reference = compile(
            &format!("{}_3_0", &profiles[..2]),
            entry,
            Flags::SKIP_OPTIMISATION,
            text,
        )
        .unwrap();
        for profile in profiles.split(' ') {
            let compared = |bytes: Vec<u8>| {
                diff(
                    &reference,
                    &bytes,
                    &hlslc::diff::Options::default().trials(32),
                )
            };
            match compile(profile, entry, Flags::empty(), text).map(compared) {
                Ok(report) if report.verdict() == Verdict::Same => builds += 1,
                Ok(report) => faults.push(format!("{entry} {profile}: {report}")),
                Err(error) => faults.push(format!("{entry} {profile}: {error}")),
            }
        }
    }
    assert!(faults.is_empty() && builds > 0, "{}", faults.join("\n"));
}

#[test]
fn uniforms_are_trimmed_and_the_longest_go_first() {
    let text = "float a; float4x4 m; float4 fixed : register(c1); float4 unused;
        float4 main(float4 p : POSITION) : POSITION { return float4(mul(p, m).xyz, a) + fixed; }";
    shows("vs_2_0", text, &["// a c0 1", "// fixed c1 1", "// m c2 3"]);
}

#[test]
fn control_flow_decides_the_register_file() {
    let shader = |length: u32| {
        format!(
            "int n; bool b; float4 a[{length}]; float4 main(float4 p : POSITION) : POSITION {{
                for (int i = 0; i < n; i++) p += a[i] * p;
                [branch] if (b) p *= p;
                return p;
            }}"
        )
    };
    shows("vs_2_0", &shader(4), &["// n c4 1", "// b b0 1", "if b0"]);
    shows("vs_2_0", &shader(5), &["// n i0 1", "loop aL, i0"]);
}

#[test]
fn a_texture_and_its_sampler_share_a_name() {
    let text = "Texture2D t; SamplerState s; float4 main(float2 p : TEXCOORD) : COLOR { return t.Sample(s, p); }";
    shows("ps_2_0", text, &["// s+t s0 1", "texld r0, t0, s0"]);
}

#[test]
fn level_9_reverses_a_vector_that_ends_at_w() {
    let text = "Texture2D t; SamplerState s;
        float4 main(float2 a : A, float2 b : B) : SV_Target { return t.Sample(s, b); }";
    shows("ps_4_0_level_9_1", text, &["mov r0.xy, t0.wzyx"]);
}

#[test]
fn a_vector_is_clipped_at_once() {
    shows(
        "ps_2_0",
        "float4 main(float4 p : TEXCOORD) : COLOR { clip(p); return 0; }",
        &["texkill t0"],
    );
}

#[test]
fn a_loop_that_rep_cannot_count_is_unrolled() {
    let text = "sampler s; float4 main(float4 p : TEXCOORD) : COLOR {
        for (int i = 0; i < 256; i++) p = tex2Dlod(s, p);
        return p;
    }";
    assert_eq!(
        listing("ps_3_0", text)
            .iter()
            .filter(|line| line.starts_with("texldl"))
            .count(),
        256
    );
}

#[test]
fn what_a_stage_cannot_do_is_refused() {
    let rows = [
        (
            "ps_4_0_level_9_1",
            "float3 main() : SV_Target { return 0; }",
            "X4529",
        ),
        (
            "vs_4_0_level_9_1",
            "float4 main() : COLOR { return 0; }",
            "X4541",
        ),
        (
            "ps_2_0",
            "float4 main(noperspective float4 p : TEXCOORD) : COLOR { return p; }",
            "X4568",
        ),
        (
            "ps_2_0",
            "float4 main(nointerpolation float4 p : TEXCOORD) : COLOR { return p; }",
            "X4568",
        ),
        (
            "ps_3_0",
            "float4 main(float4 p : SV_Target) : COLOR { return p; }",
            "X4502",
        ),
        (
            "vs_2_0",
            "float4 main(float4 p : POSITION) : POSITION { clip(p); return p; }",
            "X4532",
        ),
        (
            "ps_2_0",
            "float4 main(out float4 third : COLOR2) : COLOR { third = 1; return 0; }",
            "X4538",
        ),
    ];
    for (profile, text, code) in rows {
        assert!(
            compile(profile, "main", Flags::empty(), text)
                .is_err_and(|error| error.to_string().contains(code)),
            "{text}"
        );
    }
}

#[test]
fn level_9_maps_the_texture_of_an_old_sampler() {
    let text = "sampler2D s : register(s2); float4 main(float2 p : TEXCOORD) : SV_Target { return tex2D(s, p); }";
    let bytes = compile(
        "ps_4_0_level_9_1",
        "main",
        Flags::BACKWARDS_COMPATIBLE,
        text,
    )
    .unwrap();
    let listing = hlslc::disassemble(&bytes, Default::default()).unwrap();
    assert!(
        listing
            .lines()
            .any(|line| line.split_whitespace().eq(["//", "s0", "s2", "t0"])),
        "{listing}"
    );
}

#[test]
fn what_does_not_fit_has_the_code_of_fxc() {
    let rows = [
        (
            "ps_2_0",
            "for (int i = 0; i < 70; i++) p = p * p + p;",
            "X5608: the shader needs 71 arithmetic instruction slots, but ps_2_0 has 64",
        ),
        (
            "ps_2_0",
            "for (int i = 0; i < 6; i++) p = tex2D(s, p.xy);",
            "X5426",
        ),
        ("ps_2_0", "p *= a[32];", "X5200"),
        ("ps_2_0", "p = p * a[31] + 7;", "X5589"),
        ("ps_2_0", "p = ddx(p);", "X4532"),
        ("ps_2_0", "while (p.x > 0) p -= a[0];", "X3511"),
        ("ps_3_0", "p *= 1.0 / 0;", "X4579"),
        (
            "ps_3_0",
            "[branch] if (a[0].x > 1) p = tex2D(s, p.xy * 2);",
            "X3528",
        ),
        ("ps_1_1", "p = tex2D(s, p.xy); p = sqrt(p);", "X4532"),
        (
            "ps_1_1",
            "p = tex2D(s, p.xy); for (int i = 0; i < 9; i++) p = p * p + p;",
            "X5608",
        ),
        (
            "ps_1_4",
            "for (int i = 0; i < 3; i++) p = tex2D(s, p.xy);",
            "X45",
        ),
    ];
    for (profile, body, wanted) in rows {
        let text = format!(
            "sampler s; float4 a[40]; float4 main(float4 p : TEXCOORD) : COLOR {{ {body} return p; }}"
        );
        let error = compile(profile, "main", Flags::empty(), &text)
            .map(drop)
            .map_err(|error| error.to_string());
        assert!(
            error.as_ref().is_err_and(|error| error.contains(wanted)),
            "{profile} {body}: {error:?}"
        );
    }
}

#[test]
fn a_known_index_outside_the_constants_reads_zero() {
    let assembled = |text| hlslc_backend_d3dbc::assemble(text).unwrap().encode();
    let outside = assembled("vs_2_0 def c0, -1, 0, 0, 0 mova a0.x, c0.x mov oPos, c0[a0.x]");
    let zero = assembled("vs_2_0 def c0, 0, 0, 0, 0 mov oPos, c0");
    assert_eq!(
        diff(&outside, &zero, &Default::default()).verdict(),
        Verdict::Same
    );
}

#[test]
fn a_long_loop_of_texture_reads_selects_its_constants_and_a_short_one_is_unrolled() {
    let loop_and_registers = |count: u32| {
        let text = format!(
            "sampler s; float4 w[20]; float4 main(float4 p : TEXCOORD) : COLOR {{
                float4 sum = 0;
                for (int i = 0; i < {count}; i++) sum += tex2Dlod(s, p + w[i]) * p.z;
                return sum;
            }}"
        );
        let listing = listing("ps_3_0", &text);
        (
            listing.iter().any(|line| line.starts_with("rep ")),
            listing.contains(&format!("// w c0 {count}")),
        )
    };
    assert_eq!(
        [3, 13].map(loop_and_registers),
        [(false, true), (true, true)]
    );
}

#[test]
fn true_is_one_between_level_9_stages() {
    let text = "float4 main(float4 p : POSITION, out bool2 b : B) : SV_Position { b = bool2(true, p.x > 0); return p; }";
    let listing = listing("vs_4_0_level_9_1", text);
    let mut early = listing
        .iter()
        .skip_while(|line| *line != "vs_2_0")
        .take_while(|line| *line != "vs_4_0");
    assert!(
        early.clone().any(|line| line.starts_with("slt oT0.y")),
        "{listing:?}"
    );
    assert!(!early.any(|line| line.contains('-')), "{listing:?}");
}
