//! Stores through casts and to global objects, and long chains of operators.

use hlslc::{NoIncludes, Options, Profile, Source};

use super::{floats, integers, shader};

#[test]
fn a_cast_that_regroups_components_is_stored_to() {
    #[rustfmt::skip]
    floats(2, &[
        ("float4 c = a; ((float2x2)c)[1] = 7; return c;", &[0.5, -1.25, 7.0, 7.0]),
        ("float4 c = a; (float2)c = 7; return c;", &[7.0, 7.0, 2.0, 3.75]),
        ("float c; (float3)c = a.xyz; return c;", &[2.0]),
    ]);
}

#[test]
fn a_store_through_a_cast_converts_only_the_components_that_it_names() {
    let text = "struct Pair { float x; int y; };
        void triple(inout float x) { x *= 3.25; }
        void main(out float4 c : COLOR0, out float4 d : COLOR1) {
            c = d = 1.5;
            ((int4)c).y = 2.75;
            ((int4)c).z += 1.75;
            ((Pair)d).y = 4.5;
            triple((int)d.z);
            (float)(int)d.w *= 2.5;
        }";
    #[rustfmt::skip]
    shader(&["ps_3_0"], text, &[
        ("SV_TARGET0.x", 1.5), ("SV_TARGET0.y", 2.0), ("SV_TARGET0.z", 2.0), ("SV_TARGET0.w", 1.5),
        ("SV_TARGET1.x", 1.5), ("SV_TARGET1.y", 4.0), ("SV_TARGET1.z", 3.0), ("SV_TARGET1.w", 2.5),
    ]);
}

#[test]
fn a_store_reaches_through_a_cast_to_or_from_a_struct() {
    let text = "struct Halves { half2 low, high; }; struct Mixed { float x; int y; };
        void main(out float4 c : COLOR0, out float4 d : COLOR1) {
            c = 1.5;
            ((Halves)c).high = 2;
            ((Halves)c).low.y = 3;
            Mixed m;
            (float2)m = 4.5;
            ((float[2])m)[1] += 1.75;
            d = float4(m, 0, 0);
        }";
    #[rustfmt::skip]
    shader(&["ps_3_0"], text, &[
        ("SV_TARGET0.x", 1.5), ("SV_TARGET0.y", 3.0), ("SV_TARGET0.z", 2.0), ("SV_TARGET0.w", 2.0),
        ("SV_TARGET1.x", 4.5), ("SV_TARGET1.y", 5.0),
    ]);
}

#[test]
fn a_store_through_a_cast_reaches_several_fields_of_different_types() {
    let text = "struct Mixed { float x; int y; float2 z; };
        void main(out float4 c : COLOR0, out float4 d : COLOR1) {
            Mixed m = { 1.5, 2, 3.5, 4.5 }, n = m;
            ((float3)m).yz += 1.75;
            (float3)n = 7.25;
            c = float4(m);
            d = float4(n);
        }";
    #[rustfmt::skip]
    shader(&["ps_3_0"], text, &[
        ("SV_TARGET0.x", 1.5), ("SV_TARGET0.y", 3.0), ("SV_TARGET0.z", 5.25), ("SV_TARGET0.w", 4.5),
        ("SV_TARGET1.x", 7.25), ("SV_TARGET1.y", 7.0), ("SV_TARGET1.z", 7.25), ("SV_TARGET1.w", 4.5),
    ]);
}

#[test]
fn an_index_into_a_cast_of_mixed_types_is_evaluated_once_and_changes_one_element() {
    let mixed = "struct Mixed { float x; int y; float2 z; }; @ Mixed s = { 1.5, 2, 3.5, 4.5 };";
    #[rustfmt::skip]
    floats(4, &[
        (&format!("{mixed} int k = three - 2; ((float[4])s)[k++] += 1.75; return float4(s.x, s.y, s.z.x, k);"),
            &[1.5, 3.0, 3.5, 2.0]),
        (&format!("{mixed} ((int2[2])s)[three - 2] = 7; return float4(s);"), &[1.5, 2.0, 7.0, 7.0]),
    ]);
}

#[test]
fn a_number_in_a_list_stands_for_no_object() {
    let declaration =
        "struct Layer { Texture2D image; float weight; }; static Layer top = { 0, 2 };";
    floats(
        4,
        &[(
            &format!("{declaration} @ Layer low = {{ 0, 3 }}; return top.weight + low.weight;"),
            &[5.0],
        )],
    );
}

#[test]
fn a_long_sum_is_added_in_order() {
    integers(
        5,
        &[(&format!("i.x{}", " - three".repeat(2000)), &[7 - 3 * 2000])],
    );
}

#[test]
fn a_sum_of_64_bits_carries() {
    // `u` is 1, 0xf0, 0x8000_0000, 0x1234_5678.
    integers(5, &[("AddUint64(u, u)", &[2, 0x1e0, 0, 0x2468_acf1])]);
}

/// The listing of a compute shader whose `main` has this body.
fn listing(profile: &str, globals: &str, body: &str) -> String {
    let text =
        format!("{globals} [numthreads(1, 1, 1)] void main(uint id : SV_GroupID) {{ {body} }}");
    let options = Options::new(Profile::parse(profile).unwrap());
    let output = hlslc::compile(
        Source::new("stores.hlsl", text.as_bytes()),
        &options,
        &mut NoIncludes,
    )
    .unwrap();
    hlslc::disassemble(&output.bytes, Default::default()).unwrap()
}

#[test]
fn a_global_uav_that_is_assigned_names_the_other_one() {
    let globals = "RWBuffer<uint> first : register(u1), second : register(u2);
        void redirect(inout RWBuffer<uint> view) { view = second; }";
    for body in [
        "first = second; first[0] = 7;",
        "redirect(first); first[0] = 7;",
    ] {
        assert!(
            listing("cs_5_0", globals, body).contains("store_uav_typed u2"),
            "{body}"
        );
    }
}

#[test]
fn an_array_of_resources_is_passed_whatever_its_length() {
    for parameter in [
        "RWBuffer<uint> table[]",
        "inout RWBuffer<uint> table[]",
        "RWBuffer<uint> table[2]",
    ] {
        let globals = format!(
            "RWBuffer<uint> views[8]; void mark({parameter}, uint at) {{ table[at][0] = 7; }}"
        );
        assert!(
            listing("cs_5_1", &globals, "mark(views, id);")
                .contains("store_uav_typed U0[r0.x + 0]"),
            "{parameter}"
        );
    }
}

#[test]
fn a_parameter_takes_the_length_of_a_local_array_of_resources() {
    for parameter in [
        "RWBuffer<uint> table[]",
        "RWBuffer<uint> table[1]",
        "RWBuffer<uint> table[8]",
    ] {
        let globals =
            format!("RWBuffer<uint> views[4]; void mark({parameter}) {{ table[3][0] = 7; }}");
        let body = "RWBuffer<uint> copy[4]; copy = views; mark(copy);";
        assert!(
            listing("cs_5_1", &globals, body).contains("store_uav_typed U0[3]"),
            "{parameter}"
        );
    }
}

#[test]
fn a_cast_says_whether_an_interlocked_word_is_signed() {
    let globals = "RWBuffer<uint> words; RWStructuredBuffer<int2> pairs;";
    assert!(
        listing("cs_5_0", globals, "InterlockedMax((int)words[0], -1);").contains("atomic_imax")
    );
    assert!(
        listing("cs_5_0", globals, "InterlockedMax(((uint2)pairs[0]).y, 1);")
            .contains("atomic_umax")
    );
}

#[test]
fn a_computed_index_into_a_cast_or_a_swizzle_stores_one_word() {
    for target in ["((int[4])words[0])[j.x]", "words[0].wxzy[j.x]"] {
        let text = format!(
            "RWStructuredBuffer<int4> words; [numthreads(1, 1, 1)] void main() {{ {target} = 9; }}"
        );
        let expected = [
            ("words[0] at byte 4", f64::NAN),
            ("words[0] at byte 8", 9.0),
        ];
        shader(&["cs_5_0"], &text, &expected);
    }
}

#[test]
fn threads_store_to_their_own_elements_of_a_cast_of_mixed_types() {
    let text = "struct Mixed { float x; int y; float2 z; }; groupshared Mixed common;
        RWStructuredBuffer<float> result;
        [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) {
            ((float[4])common)[t] = t + 1.5;
            GroupMemoryBarrierWithGroupSync();
            if (t == 0) result[0] = common.x + common.y * 10 + common.z.x * 100 + common.z.y * 1000;
        }";
    super::shader(&["cs_5_0"], text, &[("result[0] at byte 0", 4871.5)]);
}
