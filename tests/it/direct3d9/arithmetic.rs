//! What arithmetic means where Direct3D 9 differs from the later models.

use hlslc::Flags;

use super::{agree, listing, means, shader, shows};

#[test]
fn lit_has_no_highlight_where_a_product_is_zero() {
    for profile in ["vs_2_0", "ps_2_0"] {
        let meaning = "p = p.x > 0 && p.y > 0 ? pow(p.y, 2.5) : 0;";
        means(profile, "", "p = lit(saturate(p.x), p.y, 2.5).z;", meaning);
    }
    shows(
        "vs_2_0",
        &shader("vs_2_0", "", "p = lit(p.x, p.y, p.z);"),
        &["lit "],
    );
    let written_out = shader("vs_2_0", "", "p = p.x > 0 && p.y > 0 ? pow(p.y, p.z) : 0;");
    assert!(
        !listing("vs_2_0", &written_out)
            .iter()
            .any(|line| line.starts_with("lit "))
    );
}

#[test]
fn a_larger_base_takes_more_products_before_it_takes_a_logarithm() {
    for (ty, has_logarithm) in [("float2x2", true), ("float2x3", false)] {
        let body = format!("p = pow(({ty})p.x, 1024)._11;");
        let lines = listing("vs_2_0", &shader("vs_2_0", "", &body));
        let is_power = |line: &String| line.starts_with("log") || line.starts_with("pow");
        assert_eq!(lines.iter().any(is_power), has_logarithm, "{lines:?}");
    }
}

#[test]
fn a_power_of_zero_is_zero() {
    means(
        "ps_2_0",
        "",
        "float zero = 0; p.x = pow(zero, p.y);",
        "p.x = 0;",
    );
}

#[test]
fn the_back_face_is_false_to_a_bool_or_uint() {
    let text = |ty: &str, test: &str| {
        format!(
            "float4 main(float4 p : COLOR, {ty} face : VFACE) : COLOR {{ return {test} ? p : 2 * p; }}"
        )
    };
    let signed = text("float", "face > 0");
    for (ty, test) in [
        ("uint", "face > 0"),
        ("uint", "face"),
        ("bool", "face"),
        ("int", "face == 1"),
    ] {
        agree([
            ("ps_3_0", Flags::empty(), &signed),
            ("ps_3_0", Flags::empty(), &text(ty, test)),
        ]);
    }
}

#[test]
fn the_face_may_be_read_first_in_a_branch() {
    let text = |attribute: &str| {
        format!(
            "float4 main(float4 p : COLOR, float face : VFACE) : COLOR {{
                {attribute} if (p.x > 0) p *= face;
                return p + face;
            }}"
        )
    };
    agree([
        ("ps_3_0", Flags::empty(), &text("[flatten]")),
        ("ps_3_0", Flags::empty(), &text("[branch]")),
    ]);
}

#[test]
fn a_search_may_start_from_infinity() {
    let search =
        "float best = 1.#INF; for (int i = 0; i < 3; i++) if (p[i] < best) best = p[i]; p = best;";
    means("ps_2_0", "", search, "p = min(min(p.x, p.y), p.z);");
    means("vs_2_0", "", "p = max(-1.#INF, min(1.#INF, p));", "");
}

#[test]
fn what_its_range_keeps_from_being_negative_converts_to_uint() {
    means(
        "ps_3_0",
        "",
        "p = (uint)(3 - 3 * saturate(p.x));",
        "p = floor(3 - 3 * saturate(p.x));",
    );
    means(
        "ps_3_0",
        "uint u;",
        "p = (uint)(u * 0.5);",
        "p = floor(u * 0.5);",
    );
}

#[test]
fn an_unsigned_constant_past_the_signed_ones_is_positive() {
    means(
        "ps_3_0",
        "uint u;",
        "p.x = u < 3000000000u ? min(u, 4000000000u) : 7;",
        "p.x = (float)u < 3e9 ? u : 7;",
    );
}
