//! The values of the code that a loader runs, in both dialects and in texture shaders.

use hlslc_backend_fx::expression::{Code, Purpose};
use hlslc_backend_fx::{fx2, fx4};

use super::{assert_lists, assert_refused, binary};

const PARAMETERS: &str = "float4 v; int n; bool yes; float table[3]; float2x2 m;
    struct Pair { float a; float2 b; }; Pair pair;";

/// Each case is exact in both dialects.
const CASES: &[(&str, [f32; 4])] = &[
    ("v.wzyx * 2 + 1", [9.0, 1.0, -4.0, 4.0]),
    ("sign(v)", [1.0, -1.0, 0.0, 1.0]),
    ("floor(v) + ceil(v) * 10", [21.0, -23.0, 0.0, 44.0]),
    ("(int4)v", [1.0, -2.0, 0.0, 4.0]),
    ("v < 1.5", [0.0, 1.0, 1.0, 0.0]),
    ("v == 1.5 || v >= 4", [1.0, 0.0, 0.0, 1.0]),
    (
        "int4(n / 2, n % 3, -n / 2, abs(n) % 5)",
        [-3.0, -1.0, 3.0, 2.0],
    ),
    (
        "float4(yes, !yes, yes ? n : 2, true)",
        [1.0, 0.0, -7.0, 1.0],
    ),
    ("saturate(v) + max(v, 2)", [3.0, 2.0, 2.0, 5.0]),
    (
        "float4(dot(v, v), dot(v.wx, v.yy), sqrt(v.w), exp2(v.w))",
        [24.5, -13.75, 2.0, 16.0],
    ),
    ("table[n + 9]", [30.0; 4]),
    ("float4(mul(v.xy, m), m[0])", [-6.0, -7.0, 1.0, 2.0]),
    ("float4(pair.b, pair.a, asin(v.z))", [6.0, 7.0, 5.0, 0.0]),
];

/// The registers of one of [`PARAMETERS`]. Only the typed dialect has integers as they are.
fn registers_of(name: &str, purpose: Purpose) -> Vec<[u32; 4]> {
    let floats = |rows: &[[f32; 4]]| rows.iter().map(|row| row.map(f32::to_bits)).collect();
    let integer = |number: i32| match purpose {
        Purpose::TypedState => vec![[number.cast_unsigned(), 0, 0, 0]],
        _ => floats(&[[number as f32, 0.0, 0.0, 0.0]]),
    };
    match name {
        "v" => floats(&[[1.5, -2.5, 0.0, 4.0]]),
        "n" => integer(-7),
        "yes" => integer(1),
        "table" => floats(&[[10.0; 4], [20.0; 4], [30.0; 4]]),
        "m" => floats(&[[1.0, 3.0, 0.0, 0.0], [2.0, 4.0, 0.0, 0.0]]),
        "pair" => floats(&[[5.0, 0.0, 0.0, 0.0], [6.0, 7.0, 0.0, 0.0]]),
        _ => panic!("{name} is no parameter"),
    }
}

/// The four results of `code`. A texture shader is at (0.25, 0.5), with texels of size 2.
fn run(code: &Code) -> [f32; 4] {
    let mut registers = [[0; 4]; 16];
    for entry in &code.inputs.entries {
        let rows = registers_of(&entry.name, code.purpose);
        registers[entry.register.into()..][..rows.len()].copy_from_slice(&rows);
    }
    let varyings = [[0.25, 0.5, 0.0, 0.0], [2.0; 4]].map(|row| row.map(f32::to_bits));
    let mut results = [f32::NAN; 4];
    for lane in code.run(&registers, &varyings).unwrap() {
        results[lane.component] = f32::from_bits(lane.bits);
    }
    results
}

#[test]
fn the_states_of_direct3d_9_compute() {
    for &(expression, wanted) in CASES {
        let text = format!(
            "{PARAMETERS} technique {{ pass {{ MaterialDiffuse = <(float4)({expression})>; }} }}"
        );
        let effect = fx2::Effect::read(&binary("fx_2_0", &text)).unwrap();
        let fx2::Source::Expression(code) = &effect.techniques[0].passes[0].states[0].source else {
            panic!("{effect:?}")
        };
        assert_eq!(run(code), wanted, "{expression}");
    }
}

#[test]
fn the_states_of_later_effects_compute() {
    for &(expression, wanted) in CASES
        .iter()
        .chain(&[("int4(n >> 1, n & 12, n << 2, ~n)", [-4.0, 8.0, -28.0, 6.0])])
    {
        let text = format!(
            "{PARAMETERS} technique10 {{ pass {{ SetBlendState(NULL, {expression}, 0); }} }}"
        );
        let effect = fx4::Effect::read(&binary("fx_4_0", &text)).unwrap();
        let fx4::Source::Expression(code) =
            &effect.groups[0].techniques[0].passes[0].states[0].source
        else {
            panic!("{effect:?}")
        };
        assert_eq!(run(code), wanted, "{expression}");
    }
}

#[test]
fn a_texture_shader_computes() {
    let text = "float4 v; float4 main(float2 position : POSITION, float2 size : PSIZE) : COLOR {
        float sum = 0;
        for (int i = 0; i < 4; i++) if (v[i] > position.x) sum += v[i];
        return float4(position * size, sum, 1);
    }";
    assert_eq!(
        run(&Code::read(&binary("tx_1_0", text)).unwrap()),
        [0.5, 1.0, 5.5, 1.0]
    );
}

#[test]
fn a_texture_shader_has_noise_and_nothing_of_a_gpu() {
    let shader = |semantic: &str, body: &str| {
        format!("int n; float4 main(float3 p : {semantic}) : COLOR {{ {body} }}")
    };
    assert_lists(
        &binary("tx_1_0", &shader("POSITION", "return noise(p);")),
        &["tx_1_0 noise r0.x, vPos.xyz"],
    );
    assert_refused("tx_1_0", &shader("TEXCOORD", "return p.x;"), "X4502");
    assert_refused("tx_1_0", &shader("POSITION", "return ddx(p.x);"), "X4532");
    assert_refused(
        "tx_1_0",
        &shader(
            "POSITION",
            "for (int i = 0; i < n; i++) p *= p; return p.x;",
        ),
        "X3511",
    );
}
