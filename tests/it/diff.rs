//! `hlslc::diff` on binaries of each format: what it must catch, and what it must let pass.

use hlslc::diff::{Report, Verdict, diff};
use hlslc::{NoIncludes, Options, Profile, Source};

fn assembled(text: &str) -> Vec<u8> {
    hlslc_backend_d3dbc::assemble(text).unwrap().encode()
}

#[track_caller]
fn compiled(profile: &str, text: &str) -> Vec<u8> {
    let options = Options::new(Profile::parse(profile).unwrap());
    hlslc::compile(
        Source::new("a.hlsl", text.as_bytes()),
        &options,
        &mut NoIncludes,
    )
    .unwrap()
    .bytes
}

/// Asserts that comparing the two gives `verdict`, in a report that holds the text `shown`.
#[track_caller]
fn assert_verdict(first: &[u8], second: &[u8], verdict: Verdict, shown: &str) -> Report {
    let report = diff(first, second, &Default::default());
    assert!(
        report.verdict() == verdict && report.to_string().contains(shown),
        "{report}"
    );
    report
}

/// Asserts that `source` agrees with itself, and differs from what each edit makes of it. An edit
/// is a text and its replacement.
#[track_caller]
fn assert_edits_are_caught(build: impl Fn(&str) -> Vec<u8>, source: &str, edits: &[(&str, &str)]) {
    let right = build(source);
    assert_verdict(&right, &right, Verdict::Same, "agree");
    for (from, to) in edits {
        let edited = build(&source.replace(from, to));
        let report = diff(&right, &edited, &Default::default());
        assert_eq!(
            report.verdict(),
            Verdict::Different,
            "{from} to {to}: {report}"
        );
    }
}

#[test]
fn mistakes_in_assembly_are_caught() {
    let source = "vs_3_0
        def c9, 0.75, 3, 0, 0
        dcl_position v0
        dcl_position o0
        mul r0, v0.yzwx, c9.y
        if_lt v0.x, c9.x
        add r0, r0, c1
        endif
        mov o0, r0";
    assert_edits_are_caught(
        assembled,
        source,
        &[
            ("yzwx", "yzxw"),
            (", 3,", ", 3.002,"),
            ("if_lt", "if_le"),
            ("c1", "c2"),
        ],
    );
}

#[test]
fn executed_instructions_count_each_iteration_of_a_loop() {
    let shader = |body: &str| {
        assembled(&format!(
            "vs_2_0 defi i0, 3, 0, 0, 0 dcl_position v0 {body} mov oPos, r0"
        ))
    };
    let rolled = shader("mov r0, v0 rep i0 add r0, r0, v0 endrep");
    let report = assert_verdict(
        &rolled,
        &shader("add r0, v0, v0 add r0, r0, r0"),
        Verdict::Same,
        "256 trials",
    );
    // The loop executes 9 instructions in each trial, and the straight code 3.
    assert_eq!(report.executed(), [256 * 9, 256 * 3]);
}

#[test]
fn code_that_no_input_reaches_is_counted() {
    let shader = assembled(
        "vs_3_0 dcl_position o0 mov o0, c0 if_lt c0.x, c0.y if_gt c0.x, c0.y mov o0, c1 endif endif",
    );
    assert_verdict(
        &shader,
        &shader,
        Verdict::Same,
        "4 of the second's 6 instructions were reached",
    );
}

#[test]
fn mistakes_in_source_are_caught_on_every_target() {
    let source = "Texture2D near, far; SamplerState point_, linear_; float4 tint, fog;
        float4 main(float4 uv : TEXCOORD) : SV_Target {
            float4 colour = near.Sample(point_, uv.xy) * tint;
            clip(uv.w + 1);
            return uv.z < 0.75 ? colour.bgra * 3 : colour;
        }";
    let edits = [
        ("bgra", "bgar"),
        ("* 3", "* 3.002"),
        ("<", "<="),
        ("* tint", "* fog"),
        ("near.", "far."),
        ("(point_", "(linear_"),
        ("uv.xy", "uv.yx"),
        ("clip(uv.w + 1);", ""),
    ];
    for profile in ["ps_5_0", "ps_3_0", "ps_4_0_level_9_1"] {
        assert_edits_are_caught(|text| compiled(profile, text), source, &edits);
    }
}

#[test]
fn writes_to_memory_are_compared() {
    let source = "RWStructuredBuffer<uint> cells; groupshared uint shared_[4];
        [numthreads(4, 1, 1)] void main(uint id : SV_GroupIndex) {
            shared_[id] = cells[id + 8];
            GroupMemoryBarrierWithGroupSync();
            InterlockedMax(cells[id], shared_[id ^ 1] >> 1);
        }";
    let edits = [
        ("GroupMemoryBarrierWithGroupSync();", ""),
        ("Max", "Min"),
        ("^ 1", "^ 2"),
        ("[id],", "[id + 1],"),
    ];
    assert_edits_are_caught(|text| compiled("cs_5_0", text), source, &edits);
}

/// A group of four threads, in which `body` has the thread's index in `id`.
fn group(body: &str) -> Vec<u8> {
    let globals = "RWStructuredBuffer<uint> cells; RWStructuredBuffer<uint2> pairs; groupshared uint common[4];";
    compiled(
        "cs_5_0",
        &format!("{globals} [numthreads(4, 1, 1)] void main(uint id : SV_GroupIndex) {{ {body} }}"),
    )
}

#[test]
fn a_race_that_only_the_second_shader_has_is_a_difference() {
    // If the threads run one after another, both shaders leave the same values in `pairs`.
    let own_half = group("[branch] if (id & 1) pairs[id / 2].y = 7; else pairs[id / 2].x = 9;");
    let whole =
        group("uint2 p = pairs[id / 2]; pairs[id / 2] = id & 1 ? uint2(p.x, 7) : uint2(9, p.y);");
    assert_verdict(
        &own_half,
        &whole,
        Verdict::Different,
        "threads 0 and 1 race for a word of pairs",
    );
    assert_verdict(&whole, &own_half, Verdict::Same, "agree");
    assert_verdict(&whole, &whole, Verdict::Same, "agree");

    let atomic = group("InterlockedAdd(cells[0], id);");
    assert_verdict(&atomic, &atomic, Verdict::Same, "0 are ill-conditioned");
    assert_verdict(
        &atomic,
        &group("cells[0] += id;"),
        Verdict::Different,
        "race for a word of cells",
    );
}

#[test]
fn a_barrier_orders_only_the_memory_that_it_names() {
    let with = |barrier: &str| {
        group(&format!(
            "common[id] = id + 1; {barrier}; cells[id] = common[id / 2];"
        ))
    };
    let right = with("GroupMemoryBarrierWithGroupSync()");
    for barrier in ["GroupMemoryBarrier()", "DeviceMemoryBarrierWithGroupSync()"] {
        assert_verdict(
            &right,
            &with(barrier),
            Verdict::Different,
            "race for a word of groupshared memory",
        );
    }
    assert_verdict(
        &right,
        &with("AllMemoryBarrierWithGroupSync()"),
        Verdict::Same,
        "agree",
    );
}

#[test]
fn a_race_that_changes_no_result_is_no_difference() {
    let start = "common[id] = id; GroupMemoryBarrierWithGroupSync(); if (id == 0) common[0] = 5;";
    let guarded = group(&format!(
        "{start} uint x = 9; [branch] if (id > 1) x = common[id - 1]; cells[id] = x;"
    ));
    let early = group(&format!(
        "{start} uint x = common[(id - 1) & 3]; cells[id] = id > 1 ? x : 9;"
    ));
    assert_verdict(&guarded, &early, Verdict::Same, "0 are ill-conditioned");
    assert_verdict(
        &group("if (id == 0) cells[0] = 77;"),
        &group("cells[0] = 77;"),
        Verdict::Same,
        "agree",
    );
}

#[test]
fn a_residency_status_belongs_to_its_read() {
    let source = "Buffer<float> near, far;
        float4 main(uint2 at : A) : SV_Target {
            uint first, second, third;
            float sum = near.Load(at.x, first) + near.Load(at.y, second) + far.Load(at.x, third);
            return CheckAccessFullyMapped(first) ? sum : 0.5;
        }";
    let edits = [
        ("Mapped(first)", "Mapped(second)"),
        ("Mapped(first)", "Mapped(third)"),
        ("CheckAccessFullyMapped(first)", "true"),
    ];
    assert_edits_are_caught(|text| compiled("ps_5_0", text), source, &edits);
}

#[test]
fn debugging_messages_are_compared() {
    let source = r#"float4 main(float4 c : A) : SV_Target { printf("%f", c.x); if (c.y > 1) abort(); return c; }"#;
    let edits = [
        ("c.x", "c.z"),
        ("%f", "x = %f"),
        ("printf", "errorf"),
        ("abort();", ";"),
    ];
    assert_edits_are_caught(|text| compiled("ps_5_0", text), source, &edits);
}

#[test]
fn uniforms_and_resources_are_matched_by_name() {
    let main =
        "float4 main(float2 uv : TEXCOORD) : SV_Target { return mul(t.Sample(s, uv), m) * scale; }";
    let first = format!("float scale; float4x4 m; Texture2D t; SamplerState s; {main}");
    let second = format!(
        "row_major float4x4 m; float scale; Texture2D t : register(t3); SamplerState s : register(s2); {main}"
    );
    for [first_profile, second_profile] in [
        ["ps_5_0", "ps_5_1"],
        ["ps_4_0", "ps_2_0"],
        ["ps_3_0", "ps_4_0_level_9_3"],
    ] {
        assert_verdict(
            &compiled(first_profile, &first),
            &compiled(second_profile, &second),
            Verdict::Same,
            "agree",
        );
    }
}

#[test]
fn booleans_of_a_struct_are_found_in_their_own_registers() {
    let source = "struct S { bool3 flags; int counts[2]; bool last; } s;
        float4 main(float4 c : COLOR) : SV_Target { [branch] if (s.flags.y) c *= c; [branch] if (s.last) c += 1; return c; }";
    assert_verdict(
        &compiled("ps_4_0", source),
        &compiled("ps_3_0", source),
        Verdict::Same,
        "0 are ill-conditioned",
    );
}

#[test]
fn both_halves_of_a_level_9_binary_are_compared() {
    use hlslc_dxbc::{Container, Tag};
    let shader = |factor| {
        compiled(
            "ps_4_0_level_9_1",
            &format!("float4 main(float4 c : A) : SV_Target {{ return c * {factor}; }}"),
        )
    };
    let right = shader(3);
    let wrong = shader(5);
    let tag = Tag(*b"Aon9");
    let mut mixed = Container::parse(&right).unwrap();
    mixed.set(
        tag,
        Container::parse(&wrong).unwrap().find(tag).unwrap().data,
    );
    let report = assert_verdict(
        &right,
        &mixed.to_bytes(),
        Verdict::Different,
        "Direct3D 9 code: different",
    );
    assert_eq!(report.parts[0].verdict, Verdict::Same);
}

#[test]
fn effects_are_compared_with_their_preshaders_and_states() {
    let source = "float angle; float4 tint;
        float4 shade(float4 c : COLOR) : COLOR { return c * (tint * sin(angle)); }
        technique Lit { pass { PointSize = (angle * 2); PixelShader = compile ps_2_0 shade(); } }";
    let edits = [
        ("sin", "cos"),
        ("angle * 2", "angle * 3"),
        ("c * (", "c.yxzw * ("),
    ];
    assert_edits_are_caught(|text| compiled("fx_2_0", text), source, &edits);
    let options = Options::new(Profile::parse("fx_2_0").unwrap()).flags(hlslc::Flags::NO_PRESHADER);
    let without = hlslc::compile(
        Source::new("a.fx", source.as_bytes()),
        &options,
        &mut NoIncludes,
    )
    .unwrap();
    assert_verdict(
        &compiled("fx_2_0", source),
        &without.bytes,
        Verdict::Same,
        "Lit pass 0",
    );
}

#[test]
fn what_cannot_be_compared_says_why() {
    let vertex = assembled("vs_2_0 mov oPos, c0");
    let pixel = assembled("ps_2_0 mov oC0, c0");
    assert_verdict(
        &vertex,
        &pixel,
        Verdict::Incomparable,
        "one is a vs_2_0 shader and the other a ps_2_0 shader",
    );
    assert_verdict(
        &vertex,
        b"text",
        Verdict::Incomparable,
        "the second cannot be read",
    );
    assert_verdict(
        &vertex[..10],
        &vertex,
        Verdict::Incomparable,
        "the first cannot be read",
    );
}

#[test]
fn calls_through_interfaces_are_compared_for_each_class() {
    let source = "interface Light { float4 shade(float4 c); };
        class Dim : Light { float scale; float4 shade(float4 c) { return c * scale; } };
        class Tinted : Light { float4 tint; float4 shade(float4 c) { return c + tint; } };
        cbuffer Lights { Dim dim; Tinted tinted; }
        Light light;
        float4 main(float4 c : COLOR) : SV_Target { return light.shade(c); }";
    assert_edits_are_caught(
        |text| compiled("ps_5_0", text),
        source,
        &[("c * scale", "c / scale"), ("c + tint", "c - tint")],
    );
}

#[test]
fn texture_shaders_are_compared() {
    let source = "float scale; float4 main(float2 at : POSITION) : COLOR { return float4(at * scale, 0, 1); }";
    assert_edits_are_caught(
        |text| compiled("tx_1_0", text),
        source,
        &[("at *", "at.yx *"), ("0, 1", "0, 0.5")],
    );
}
