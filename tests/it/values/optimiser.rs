//! What the generic passes must keep, must fold and must refuse, other than in loops.

use hlslc::{NoIncludes, Options, Profile, Severity, Source};

use super::{Way, approximations, fault, floats, scene};

fn compile(profile: &str, text: &str) -> Result<Vec<u8>, hlslc::Error> {
    let text = scene::declarations(false) + text;
    let options = Options::new(Profile::parse(profile).unwrap());
    Ok(hlslc::compile(
        Source::new("a.hlsl", text.as_bytes()),
        &options,
        &mut NoIncludes,
    )?
    .bytes)
}

/// The code of the first error, if there is one.
pub(super) fn refusal(profile: &str, text: &str) -> Option<u16> {
    let error = compile(profile, text).err()?;
    error
        .diagnostics
        .iter()
        .find(|diagnostic| diagnostic.severity == Severity::Error)
        .map(|error| error.code)
}

/// How many instructions start with `start`.
#[track_caller]
pub(super) fn count_in_listing(profile: &str, text: &str, start: &str) -> usize {
    let listing = hlslc::disassemble(&compile(profile, text).unwrap(), Default::default()).unwrap();
    listing
        .lines()
        .filter(|line| line.trim_start().starts_with(start))
        .count()
}

#[test]
fn a_status_stays_with_a_load_that_is_merged_or_moved() {
    let checks = |body: &str| {
        let text = format!(
            "Texture2D t; float4 main(int3 at : AT) : SV_Target {{ uint first = 0, second = 0; float4 sum = 0; {body}
                return CheckAccessFullyMapped(first) ? sum : second;
            }}"
        );
        ["ld_s", "ld_indexable", "check_access"]
            .map(|start| count_in_listing("ps_5_0", &text, start))
    };
    assert_eq!(
        checks("sum = t.Load(at, 0) * a; [branch] if (three) sum += t.Load(at, 0, first);"),
        [1, 0, 1]
    );
    assert_eq!(
        checks("sum = t.Load(at, 0, first) * a; sum += t.Load(at, 0, second);"),
        [1, 0, 1]
    );
    assert_eq!(
        checks("[loop] for (int k = 0; k < three; k++) sum += t.Load(at, 0, first);"),
        [1, 0, 1]
    );
    assert_eq!(
        checks("sum = t.Load(at, 0, first) + t.Load(at + 1, 0, second);"),
        [2, 0, 2]
    );
}

#[test]
fn an_angle_on_an_axis_is_not_nan_at_the_origin() {
    approximations(
        2,
        &[(
            "float2(atan2(0, (float)i.z), atan2(0, a.y))",
            &[0.0, std::f64::consts::PI],
        )],
    );
}

#[test]
fn a_power_of_a_power_is_one_power() {
    approximations(2, &[("pow(pow(a.z, 2.5), 1.2)", &[8.0])]);
    assert_eq!(
        count_in_listing(
            "ps_5_0",
            "float main() : SV_Target { return pow(pow(a.z, 2.5), 1.3); }",
            "log"
        ),
        1
    );
}

#[test]
fn a_precise_product_down_columns_rounds_each_step() {
    floats(
        4,
        &[(
            "precise float3 r = mul(m, a.xyz); return r;",
            &[4.0, 6.75, -5.0],
        )],
    );
    for (ty, lanes) in [("float3", "xyz"), ("float", "y")] {
        let text = format!(
            "{ty} main() : SV_Target {{ precise float3 r = mul(m, a.xyz); return r.{lanes}; }}"
        );
        assert_eq!(
            ["mul", "add", "mad", "dp3"].map(|start| count_in_listing("ps_5_0", &text, start)),
            [3, 2, 0, 0]
        );
    }
}

#[test]
fn a_switch_on_a_constant_picks_a_resource() {
    let pick = "Texture2D day, night; @ Texture2D chosen; int mode = 0;
        switch (mode) { case 0: chosen = day; break; default: chosen = night; break; }
        return chosen[j.xy].xy;";
    floats(4, &[(pick, &[2.0, 5.0])]);
}

#[test]
fn a_copy_of_uniforms_is_read_from_the_uniforms() {
    let copy =
        "struct Pair { float2 first; float x, y; }; static const Pair pairs[2] = (Pair[2])list;";
    floats(
        4,
        &[(
            &format!("{copy} @ float3(pairs[u.x].first, pairs[u.x].y)"),
            &[30.0, 31.0, 41.0],
        )],
    );
    let text =
        format!("{copy} float2 main() : SV_Target {{ return pairs[u.x].first * pairs[u.x].y; }}");
    assert_eq!(count_in_listing("ps_5_0", &text, "dcl_indexableTemp"), 0);
}

#[test]
fn a_copy_of_uniforms_may_have_another_layout() {
    let cases: [(&str, &str, &[f64]); 2] = [
        (
            "static const float flat[8] = (float[8])list;",
            "float2(flat[three], flat[i.x - 1])",
            &[21.0, 40.0],
        ),
        (
            "static float2x2 pair[2] = (float2x2[2])list;",
            "float2(pair[u.x]._21, pair[u.x]._12)",
            &[40.0, 31.0],
        ),
    ];
    for (copy, read, expected) in cases {
        floats(4, &[(&format!("{copy} @ {read}"), expected)]);
        let text = format!("{copy} float2 main() : SV_Target {{ return {read}; }}");
        assert_eq!(
            count_in_listing("ps_5_0", &text, "dcl_indexableTemp"),
            0,
            "{copy}"
        );
    }
    let transposed = "float4x4 bones[30]; static float4x4 copy[30] = bones;
        float4 main() : SV_Target { return mul(a, copy[three]); }";
    assert_eq!(count_in_listing("ps_5_0", transposed, "dp4"), 4);
    assert_eq!(
        count_in_listing("ps_5_0", transposed, "dcl_indexableTemp"),
        0
    );
}

#[test]
fn long_chains_of_else_if_fit_the_limit_on_nesting() {
    for (profile, links) in [("ps_5_0", 256), ("vs_3_0", 40)] {
        for arm in [
            "r = a.z * #;",
            "return a.z * #;",
            "[loop] for (int k = 0; k < three; k++) r += a.z * # / 3;",
        ] {
            let link = |n: usize| {
                format!(
                    "if (which == {n}) {{ {} }} else",
                    arm.replace('#', &n.to_string())
                )
            };
            let chain: Vec<_> = (0..links).map(link).collect();
            let function = format!(
                "float pick(int which) {{ float r = 0; {} r = -1; return r; }}",
                chain.join("\n")
            );
            for which in [3, links - 2, links] {
                let (position, semantic, place) = match profile {
                    "ps_5_0" => ("", "SV_Target", "SV_TARGET0.x"),
                    _ => ("out float4 p : POSITION", "TEXCOORD", "TEXCOORD0.x"),
                };
                let start = if position.is_empty() { "" } else { "p = 0;" };
                let text = format!(
                    "{function} float main({position}) : {semantic} {{ {start} return pick(i.z + {which}); }}"
                );
                let expected = [(
                    place.to_owned(),
                    if which < links {
                        2.0 * which as f64
                    } else {
                        -1.0
                    },
                )];
                assert_eq!(
                    fault(profile, Way::Optimised, &text, &expected, 1e-5),
                    None,
                    "{arm} {which}"
                );
            }
        }
    }
}

fn kernel(body: &str) -> String {
    format!(
        "struct Item {{ float weight, padding, score; }}; groupshared Item items[4]; RWStructuredBuffer<Item> q;
        [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) {{ {body} }}"
    )
}

#[test]
fn a_barrier_must_not_depend_on_a_uav() {
    let under = |test: &str| {
        kernel(&format!(
            "items[t].weight = t; GroupMemoryBarrierWithGroupSync();
            if ({test}) {{ items[t].score = t; GroupMemoryBarrierWithGroupSync(); q[t].score = items[t ^ 1].score; }}"
        ))
    };
    assert_eq!(refusal("cs_5_0", &under("q[0].weight > 0")), Some(3663));
    assert_eq!(refusal("cs_5_0", &under("items[0].weight > 0")), None);
}

#[test]
fn a_barrier_for_shared_memory_that_is_not_used_may_be_skipped() {
    let after_return = |barrier: &str| {
        kernel(&format!(
            "if (t > u.x) return; {barrier}(); q[t].score = q[t ^ 1].weight;"
        ))
    };
    assert_eq!(
        count_in_listing(
            "cs_5_0",
            &after_return("GroupMemoryBarrierWithGroupSync"),
            "sync"
        ),
        0
    );
    assert_eq!(
        refusal("cs_5_0", &after_return("AllMemoryBarrierWithGroupSync")),
        Some(4026)
    );
}

#[test]
fn a_field_of_shared_memory_may_be_unset_if_nothing_reads_it() {
    let reading = |field: &str| {
        kernel(&format!(
            "Item item; item.weight = item.score = t; items[t] = item;
            GroupMemoryBarrierWithGroupSync(); q[t].score = items[3 - t].{field};"
        ))
    };
    assert_eq!(refusal("cs_5_0", &reading("score")), None);
    assert_eq!(refusal("cs_5_0", &reading("padding")), Some(4000));
}

#[test]
fn a_field_that_is_copied_back_unchanged_is_not_stored() {
    let stores = |between: &str| {
        let text = kernel(&format!(
            "Item item = q[t]; item.padding = 1; {between} q[t] = item;"
        ));
        ["store_structured u0.x,", "store_structured u0.xy"]
            .map(|start| count_in_listing("cs_5_0", &text, start))
    };
    assert_eq!(stores(""), [1, 0]);
    assert_eq!(stores("DeviceMemoryBarrier();"), [0, 1]);
    assert_eq!(stores("q[u.x].weight = 2;"), [1, 1]);
}

#[test]
fn a_store_that_is_overwritten_unseen_goes() {
    let stores = |between: &str| {
        let text = kernel(&format!("q[t].weight = a.x; {between} q[t].weight = b.x;"));
        count_in_listing("cs_5_0", &text, "store_structured")
    };
    assert_eq!(stores(""), 1);
    assert_eq!(stores("DeviceMemoryBarrier();"), 2);
    assert_eq!(stores("q[u.y].score = q[u.x].weight;"), 3);
}

#[test]
fn a_resource_behind_a_repeated_test_keeps_its_register() {
    let text = "Texture2D never, always;
        float4 pick() { [branch] if (three & 4) return never[j.xy]; return always[j.xy]; }
        float4 main() : SV_Target { [branch] if (three & 4) return 1; else return pick(); }";
    assert_eq!(
        count_in_listing(
            "ps_5_0",
            text,
            "dcl_resource_texture2d (float,float,float,float) t1"
        ),
        1
    );
    assert_eq!(count_in_listing("ps_5_0", text, "ld_"), 1);
}

#[test]
fn quotients_that_fxc_folds_are_not_nan_at_zero() {
    let zero = "float z = a.x - 0.5; return";
    let text = format!(
        "float4 main() : SV_Target {{ {zero} float4(z / z, 0 / z, b.x / z * z, pow(0, z)); }}"
    );
    let expected = [("x", 1.0), ("y", 0.0), ("z", 2.0), ("w", 0.0)]
        .map(|(lane, it)| (format!("SV_TARGET0.{lane}"), it));
    assert_eq!(fault("ps_5_0", Way::Optimised, &text, &expected, 0.0), None);
}

#[test]
fn the_operand_gives_the_sign_of_a_raw_maximum() {
    let text = "RWByteAddressBuffer o; [numthreads(1, 1, 1)] void main() { o.InterlockedMax(0, i.y); o.InterlockedMin(4, u.x); }";
    assert_eq!(
        ["atomic_imax", "atomic_umin"].map(|start| count_in_listing("cs_5_0", text, start)),
        [1, 1]
    );
}

#[test]
fn a_texture_buffer_is_read_again_after_the_arm_that_read_it_first() {
    let text = "tbuffer Far { float far; }; float main() : SV_Target {
        float sum = 0;
        [branch] if (three) sum = far * a.x;
        return sum + far;
    }";
    assert_eq!(count_in_listing("ps_5_0", text, "ld_"), 2);
}

#[test]
fn an_integer_division_by_zero_is_refused_unless_it_is_dead() {
    let returning = |value: &str| {
        format!("float4 main() : SV_Target {{ int x = 1, y = 0, q = x / y; return {value}; }}")
    };
    assert_eq!(refusal("ps_4_0", &returning("q")), Some(4010));
    assert_eq!(refusal("ps_2_0", &returning("q")), Some(4579));
    assert_eq!(refusal("ps_4_0", &returning("x")), None);
}

#[test]
fn a_product_with_zero_keeps_its_resource_only_without_optimisation() {
    let text = "Texture2D weighted, plain; float4 main() : SV_Target { return 0 * weighted[j.xy] + plain[j.xy]; }";
    let register = |way| {
        let program = super::build("ps_5_0", way, text).unwrap();
        program
            .resources
            .iter()
            .find(|(_, resource)| &*resource.name == "plain")
            .unwrap()
            .1
            .register
    };
    assert_eq!(
        [Way::Optimised, Way::Unoptimised].map(register),
        [Some(0), Some(1)]
    );
}

#[test]
fn an_arm_knows_the_value_that_chose_it() {
    let loads = |body: &str| {
        let text =
            format!("Texture2D t; float4 main() : SV_Target {{ float4 r = a; {body} return r; }}");
        count_in_listing("ps_5_0", &text, "ld_")
    };
    assert_eq!(
        loads("if (three == 1) { r = b; if (three == 2) r = t[j.xy]; }"),
        0
    );
    assert_eq!(
        loads("switch (three) { case 1: r = b; if (three != 1) r = t[j.xy]; break; }"),
        0
    );
    assert_eq!(
        loads("if (three != 1) { r = b; if (three == 2) r = t[j.xy]; }"),
        1
    );
    assert_eq!(
        loads("switch (three) { case 1: case 2: r = b; if (three == 2) r = t[j.xy]; break; }"),
        1
    );
}

#[test]
fn a_case_outside_the_range_of_its_selector_goes() {
    let body = |mask: u32| {
        format!(
            "float r; switch (three & {mask}) {{ case 0: r = a.x; break; case 1: r = a.y; break; case 9: r = t[j.yy].x; break;
            default: r = t[j.xy].x; break; }} return r;"
        )
    };
    for (mask, value, loads) in [(1, -1.25, 0), (3, 2.0, 1)] {
        floats(4, &[(&format!("Texture2D t; @ {}", body(mask)), &[value])]);
        let text = format!("Texture2D t; float main() : SV_Target {{ {} }}", body(mask));
        assert_eq!(count_in_listing("ps_5_0", &text, "ld_"), loads);
    }
}

#[test]
fn model_4_takes_a_second_shared_array_if_a_thread_reads_only_its_own_stores() {
    let verdict = |body: &str| {
        let text = format!(
            "RWStructuredBuffer<uint> q; groupshared uint own[4], other[4];
            [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) {{
                own[t] = u.x; other[t] = t; GroupMemoryBarrierWithGroupSync(); {body} q[t] += other[3 - t];
            }}"
        );
        refusal("cs_4_0", &text)
    };
    assert_eq!(verdict("q[t] = own[t];"), None);
    assert_eq!(
        verdict("for (uint k = 0; k < u.y; k++) q[k] = own[t];"),
        None
    );
    assert_eq!(verdict("q[t] = own[3 - t];"), Some(4587));
    assert_eq!(verdict("if (u.y) own[t] = 5; q[t] = own[t];"), Some(4587));
}

#[test]
fn shared_memory_that_another_thread_may_have_written_is_loaded_again() {
    let loads = |between: &str| {
        let text = kernel(&format!(
            "items[t].score = a.x; {between} q[t].score = items[t].score;"
        ));
        count_in_listing("cs_5_0", &text, "ld_structured")
    };
    assert_eq!(loads("GroupMemoryBarrierWithGroupSync();"), 0);
    assert_eq!(loads("items[u.x].score = 1;"), 1);
    assert_eq!(
        loads("GroupMemoryBarrierWithGroupSync(); items[t ^ 1].weight = 1;"),
        0
    );
    let swap = "GroupMemoryBarrierWithGroupSync(); items[t ^ 1].score = 1; GroupMemoryBarrierWithGroupSync();";
    assert_eq!(loads(swap), 1);
}

#[test]
fn a_barrier_must_not_depend_on_a_race() {
    let verdict = |body: &str| {
        let text = kernel(&format!("items[t].weight = q[t].weight; {body}"));
        let text = text.replace("SYNC", "GroupMemoryBarrierWithGroupSync()");
        refusal("cs_5_0", &text)
    };
    assert_eq!(
        verdict("if (items[0].weight) SYNC; q[t].score = 1;"),
        Some(3663)
    );
    assert_eq!(
        verdict("if (items[0].weight) return; SYNC; q[t].score = 1;"),
        Some(4026)
    );
    let looping = |end: &str| {
        format!("SYNC; while (items[0].weight) {{ SYNC; items[t].weight = q[t + 1].score; {end} }}")
    };
    assert_eq!(verdict(&looping("")), Some(3663));
    assert_eq!(verdict(&looping("SYNC;")), None);
    assert_eq!(
        verdict("SYNC; if (t == 0) items[1].weight = 4; if (items[0].weight) SYNC;"),
        None
    );
}

#[test]
fn a_derivative_must_not_depend_on_a_uav() {
    let verdict = |body: &str| {
        let text = format!(
            "RWTexture2D<float> q; Texture2D t; SamplerState s;
            float4 main(float4 p : P) : SV_Target {{ float v = q[j.xy]; {body} }}"
        );
        refusal("ps_5_0", &text)
    };
    for body in [
        "return ddx(v);",
        "return t.Sample(s, v * p.xy);",
        "[branch] if (v) p.x = p.y; return ddx(p.x);",
        "[branch] if (v) return t.Sample(s, p.xy * 2); return 0;",
    ] {
        assert_eq!(verdict(body), Some(3662), "{body}");
    }
    for body in [
        "return t.SampleGrad(s, v, v, v);",
        "[branch] if (v) return ddx(p.x); return 0;",
        "ddx(v); return v;",
    ] {
        assert_eq!(verdict(body), None, "{body}");
    }
}
