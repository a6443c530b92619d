//! The built-in passes `specialise` and `count-blocks`.

use hlslc::Workbench;

use super::{assert_becomes, compile, pixel_shader};

fn with(anchor: &str, list: &str) -> Workbench {
    Workbench::new().insert_after(anchor, list).unwrap()
}

#[test]
fn any_part_of_a_uniform_can_be_specialised() {
    let declarations = "struct Light { float3 colour; bool on; float2 size; };
        float pad; int steps; float2x2 turn; row_major float2x3 wide; Light lights[2]; float weights[3];";
    let body = "float4 r = pad + STEPS + float4(mul(v.xy, TURN), 0, 0) + mul(v.zw, WIDE).xyzx;
        if (ON) r.xyz += lights[1].colour * lights[0].size.y;
        int i = clamp(v.x * 3, 0, 2);
        return r + WEIGHT;";
    let shader = |parts: [&str; 5]| {
        let names = ["STEPS", "TURN", "WIDE", "ON", "WEIGHT"]
            .into_iter()
            .zip(parts);
        let body = names.fold(body.to_owned(), |body, (name, part)| {
            body.replace(name, part)
        });
        format!("{declarations} float4 main(float4 v : TEXCOORD) : SV_Position {{ {body} }}")
    };
    let before = shader(["steps", "turn", "wide", "lights[1].on", "weights[i]"]);
    let constant = shader([
        "-3",
        "float2x2(1, 2, 3, 4)",
        "float2x3(1, 2, 3, 4, 5, 6)",
        "true",
        "(i == 1 ? 9 : weights[i])",
    ]);
    let list =
        "specialise<steps=-3, turn=(1,2,3,4), wide=(1,2,3,4,5,6), lights[1].on=true, weights[1]=9>";
    for profile in ["vs_5_0", "vs_3_0", "vs_4_0_level_9_3"] {
        assert_becomes(profile, &before, with("inline", list), &constant);
    }
}

#[test]
fn a_double_is_specialised_in_both_its_words() {
    let shader = |declaration| {
        format!(
            "{declaration}; {}",
            pixel_shader("return (float)(d * v.x);")
        )
    };
    let constant = shader("static const double d = 0.1l");
    assert_becomes(
        "ps_5_0",
        &shader("double d"),
        with("inline", "specialise<d=0.1>"),
        &constant,
    );
}

#[test]
fn a_value_that_does_not_fit_its_uniform_is_refused() {
    let source = format!("uint2 size; {}", pixel_shader("return size.xyxy;"));
    for (value, complaint) in [("-1", "cannot hold -1"), ("(1,2,3)", "2 components, not 3")] {
        let workbench = with("inline", &format!("specialise<size={value}>"));
        let error = compile("ps_5_0", &source, workbench)
            .unwrap_err()
            .to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn each_block_counts_in_its_own_word() {
    let shader = |count: fn(u32) -> String| {
        let [entry, then, otherwise, merge] = [0, 1, 2, 3].map(count);
        pixel_shader(&format!(
            "{entry} [branch] if (v.x > 0.5) {{ {then} v = exp2(v); }} else {{ {otherwise} }} {merge} return v;"
        ))
    };
    let counting = shader(|block| format!("hits.InterlockedAdd({}, 1);", 4 * block));
    let output = assert_becomes(
        "ps_5_0",
        &shader(|_| String::new()),
        with("generic", "count-blocks<name=hits>"),
        &format!("RWByteAddressBuffer hits; {counting}"),
    );
    // The render target has u0.
    assert_eq!(
        hlslc::reflect(&output.bytes).unwrap().resources[0].register,
        Some(1)
    );

    let old = compile(
        "ps_3_0",
        &shader(|_| String::new()),
        with("generic", "count-blocks"),
    )
    .unwrap();
    assert!(
        old.warnings[0]
            .message
            .starts_with("blocks are not counted")
    );
}

#[test]
fn specialising_that_would_do_less_than_it_says_is_refused() {
    let source = format!("float2 k; int n; {}", pixel_shader("return v * k.x + n;"));
    for (profile, anchor, list, complaint) in [
        (
            "ps_5_0",
            "inline",
            "specialise<k.x=1>",
            "no member or element",
        ),
        ("ps_3_0", "inline", "specialise<n=1.5>", "cannot hold 1.5"),
        (
            "ps_4_0_level_9_1",
            "map-level9-constants",
            "specialise<k=3>",
            "have no names",
        ),
    ] {
        let error = compile(profile, &source, with(anchor, list))
            .unwrap_err()
            .to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn an_effect_gets_no_resource_that_its_loader_could_not_set() {
    let technique = "technique11 { pass { SetPixelShader(CompileShader(ps_5_0, main())); } }";
    let effect = pixel_shader("return v;") + technique;
    let output = compile("fx_5_0", &effect, with("generic", "count-blocks")).unwrap();
    assert!(
        output
            .warnings
            .iter()
            .any(|it| it.message.contains("an effect has no variable"))
    );
    assert_eq!(
        output.bytes,
        compile("fx_5_0", &effect, Workbench::new()).unwrap().bytes
    );
}
