//! Rules of Microsoft's validator that a listing does not show.

use hlslc::Flags;

use super::{compile, listing, shader, shows};

/// The error of a shader that runs `statement` `count` times, if it has one.
fn refusal(profile: &str, statement: &str, count: usize) -> Option<String> {
    let text = shader(
        profile,
        "sampler s; float4 k; bool flag; int n;",
        &statement.repeat(count),
    );
    compile(profile, "main", Flags::empty(), &text)
        .err()
        .map(|error| error.to_string())
}

#[test]
fn each_limit_allows_so_many_statements_and_no_more() {
    let rows = [
        // `lrp` takes two slots, and the output one.
        ("ps_2_0", "p = lerp(k, p.yzxw, p.x);", 31, "X5608"),
        (
            "vs_2_0",
            "[branch] if (flag) p *= p; else p += p * k;",
            8,
            "X5613",
        ),
        (
            "vs_2_a",
            "{ for (int i = 0; i < n; i++) p *= p; }",
            16,
            "X5613",
        ),
    ];
    for (profile, statement, most, code) in rows {
        assert_eq!(refusal(profile, statement, most), None, "{statement}");
        assert!(
            refusal(profile, statement, most + 1).is_some_and(|error| error.contains(code)),
            "{statement}"
        );
    }
}

#[test]
fn derivatives_take_no_modifiers() {
    let listing = listing(
        "ps_3_0",
        &shader("ps_3_0", "", "p = ddx(-p) + ddy(abs(p));"),
    );
    let derivatives: Vec<_> = listing
        .iter()
        .filter(|line| line.starts_with("ds"))
        .collect();
    assert_eq!(derivatives.len(), 2);
    assert!(
        derivatives
            .iter()
            .all(|line| !line.contains('-') && !line.contains("_abs")),
        "{derivatives:?}"
    );
}

#[test]
fn a_branch_around_a_read_at_the_pixel_position_is_flattened_or_refused() {
    let text = |attribute: &str| {
        format!(
            "sampler s; float4 main(float4 p : TEXCOORD, float2 at : VPOS) : COLOR {{
                {attribute} if (p.x > 0) p = tex2D(s, at) * tex2D(s, p.xy);
                return p;
            }}"
        )
    };
    assert!(
        !listing("ps_3_0", &text(""))
            .iter()
            .any(|line| line.starts_with("if"))
    );
    assert!(compile("ps_3_0", "main", Flags::empty(), &text("[branch]")).is_err());
}

#[test]
fn early_pixel_shaders_do_not_negate_constants() {
    let text = "float4 k; float4 main(float4 p : COLOR) : COLOR { return p * 0.25 - k; }";
    let listing = listing("ps_1_1", text);
    assert!(
        !listing.iter().any(|line| line.contains("-c")),
        "{listing:?}"
    );
}

#[test]
fn clipping_the_same_value_again_is_no_dependent_read() {
    assert_eq!(refusal("ps_2_0", "clip(p * k);", 5), None);
}

#[test]
fn level_9_takes_what_its_hardware_has() {
    let rows = [
        (
            "ps",
            "Texture2D t; SamplerComparisonState s;",
            "",
            "t.SampleCmp(s, p.xy, p.z)",
            None,
        ),
        ("ps", "", "", "isinf(p)", None),
        (
            "ps",
            "Texture1D t; SamplerState s;",
            "",
            "t.Sample(s, p.x)",
            Some("X4597"),
        ),
        ("ps", "", "noperspective", "p", Some("X4568")),
        ("vs", "float4 a[254]; int k;", "", "a[k]", None),
        ("vs", "float4 a[256]; int k;", "", "a[k]", Some("X4507")),
    ];
    for (stage, declarations, modifier, result, code) in rows {
        let output = if stage == "vs" {
            "SV_Position"
        } else {
            "SV_Target"
        };
        let text = format!(
            "{declarations} float4 main({modifier} float4 p : P) : {output} {{ return {result}; }}"
        );
        let built = compile(
            &format!("{stage}_4_0_level_9_1"),
            "main",
            Flags::empty(),
            &text,
        );
        match (built.map_err(|error| error.to_string()), code) {
            (Ok(_), None) => {}
            (Err(error), Some(code)) if error.contains(code) => {}
            (other, _) => panic!("{text}: {:?}", other.map(drop)),
        }
    }
}

#[test]
fn some_results_reach_the_depth_through_a_copy() {
    for depth in ["rsqrt(p.x)", "face"] {
        let text = format!(
            "float4 main(float4 p : TEXCOORD, float face : VFACE, out float z : DEPTH) : COLOR {{ z = {depth}; return p; }}"
        );
        shows("ps_3_0", &text, &["mov oDepth, r0."]);
    }
}
