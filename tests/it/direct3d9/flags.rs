//! Which register file a `bool` uniform is in.

use hlslc::Flags;

use super::{agree, shader, shows};

#[test]
fn each_flag_gets_its_register_from_its_own_branch() {
    let steps = |count: usize| "p = p * p.yzwx + p.wxyz;".repeat(count);
    let rows = [
        (format!("if (flag) {{ {} }}", steps(24)), "c0"),
        (format!("if (flag) {{ {} }}", steps(27)), "b0"),
        ("if (flag) return 1; else return p * p;".into(), "c0"),
        (
            format!(
                "[flatten] if (p.x > 0) {{ p *= 2; if (flag) {{ {} }} }}",
                steps(27)
            ),
            "b0",
        ),
        (
            "if (flag) { p *= 2; [branch] if (other) p *= p; }".into(),
            "c0",
        ),
    ];
    for profile in ["vs_2_0", "ps_3_0"] {
        for (body, register) in &rows {
            shows(
                profile,
                &shader(profile, "bool flag, other;", body),
                &[&format!("// flag {register} 1")],
            );
        }
    }
    let nested = shader(
        "vs",
        "bool flag;",
        "if (p.x > 0) { p *= 2; [branch] if (flag) p += 1; }",
    );
    agree([
        ("vs_1_1", Flags::empty(), &nested.replace("[branch]", "")),
        ("vs_2_0", Flags::empty(), &nested),
    ]);
}

#[test]
fn a_flag_that_guards_skinning_is_in_a_b_register() {
    for profile in ["vs_2_0", "vs_3_0"] {
        let text = shader(
            profile,
            "bool skinned; float4x4 bones[20];",
            "if (skinned) p = mul(p, bones[p.w]);",
        );
        shows(profile, &text, &["// skinned b0 1"]);
    }
}

#[test]
fn a_flag_that_is_compared_has_the_register_that_fxc_gives_it() {
    let rows = [
        ("vs_3_0", "flag", "b0"),
        ("vs_3_0", "flag == false", "b0"),
        ("vs_3_0", "flag == true", "c0"),
        ("vs_3_0", "1 != flag", "c0"),
        ("ps_3_0", "flag == true", "c0"),
        ("ps_3_0", "!flag", "b0"),
        ("vs_2_0", "!flag", "b0"),
        ("vs_2_0", "flag == false", "c0"),
    ];
    for (profile, test, register) in rows {
        let output = if profile.starts_with("vs") {
            "POSITION"
        } else {
            "COLOR"
        };
        let text = format!(
            "bool flag; float4 main(float4 p : TEXCOORD) : {output} {{
                if ({test}) for (int i = 0; i < 40; i++) p = p * p.yzwx + p.wxyz * p.z;
                return p;
            }}"
        );
        shows(profile, &text, &[&format!("// flag {register} 1")]);
    }
}

#[test]
fn the_spelling_of_an_early_return_decides_the_register() {
    let rows = [
        ("if (flag) return p; p += glow;", "b0"),
        ("if (flag) return p; else { p += glow; return p; }", "b0"),
        ("if (flag) return p; return p + glow;", "c0"),
        ("if (flag) return p; p.rgb += glow.rgb;", "c0"),
        ("if (!flag) return p; p += glow;", "c0"),
        ("if (flag) return 1; return tex2D(s, p.xy * 2);", "b0"),
        ("if (!flag) return 1; return tex2D(s, p.xy * 2);", "c0"),
        (
            "if (flag == false) return 1; return tex2D(s, p.xy * 2);",
            "c0",
        ),
        ("if (!flag) return 1; else return tex2D(s, p.xy * 2);", "b0"),
    ];
    for (body, register) in rows {
        let text = shader("ps_3_0", "bool flag; float4 glow; sampler s;", body);
        shows("ps_3_0", &text, &[&format!("// flag {register} 1")]);
        agree([
            ("ps_2_a", Flags::empty(), &text),
            ("ps_3_0", Flags::empty(), &text),
        ]);
    }
}

#[test]
fn a_branch_stays_from_the_size_at_which_fxc_keeps_it() {
    // A statement, and how often it stands in the shortest branch that stays.
    let rows = [
        ("p = p * p.yzwx + u;", 25),
        ("p = lerp(p, u, p.yzwx);", 25),
        ("p.x = u.x / p.x;", 13),
        ("p = saturate(p * p.yzwx);", 9),
        ("p.x = log2(p.x) + p.y;", 7),
        ("p.x = pow(p.x, u.x) + p.y;", 3),
    ];
    for (statement, least) in rows {
        for (count, register) in [(least - 1, "c0"), (least, "b0")] {
            let body = format!("if (flag) {{ {} }}", statement.repeat(count));
            let text = shader("ps_3_0", "bool flag; float4 u;", &body);
            shows("ps_3_0", &text, &[&format!("// flag {register} 1")]);
        }
    }
}
