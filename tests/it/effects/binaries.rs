//! Reading what was written, and reading damage.

use fastrand::Rng;
use hlslc_backend_fx::{Effect, fx2, fx4};

use super::{PARTICLES, SPRITE, binary};

/// A random numeric variable.
struct Numeric {
    declaration: String,
    initialiser: String,
    /// The value as a binary stores it.
    words: Vec<u32>,
}

fn numeric(random: &mut Rng, name: &str) -> Numeric {
    let base = ["float", "int", "bool"][random.usize(..3)];
    let rows = random.u32(1..=4);
    let columns = random.u32(1..=4);
    let elements = random.u32(1..=3);
    let (shape, mut count) = match random.usize(..3) {
        0 => (String::new(), 1),
        1 => (format!("{columns}"), columns),
        _ => (format!("{rows}x{columns}"), rows * columns),
    };
    let mut declaration = format!("{base}{shape} {name}");
    if random.bool() {
        declaration += &format!("[{elements}]");
        count *= elements;
    }
    let range = if base == "bool" { 0..2 } else { -99..99 };
    let values: Vec<i32> = (0..count).map(|_| random.i32(range.clone())).collect();
    let word = |&value: &i32| match base {
        "float" => (value as f32).to_bits(),
        _ => value.cast_unsigned(),
    };
    Numeric {
        declaration,
        initialiser: format!("{values:?}").replace('[', "{").replace(']', "}"),
        words: values.iter().map(word).collect(),
    }
}

/// Up to three annotations, of numbers and strings in turn.
fn annotations(random: &mut Rng) -> String {
    let mut text = String::new();
    for n in random.u32(..4)..3 {
        let Numeric {
            declaration,
            initialiser,
            ..
        } = numeric(random, &format!("note{n}"));
        text += &match n % 2 {
            0 => format!("{declaration} = {initialiser};"),
            _ => format!("string note{n} = \"{initialiser}\";"),
        };
    }
    format!("<{text}>")
}

/// A source for every `fx` profile, and the default value of each of its first parameters.
fn random_effect(random: &mut Rng) -> (String, Vec<Vec<u32>>) {
    let mut text = String::new();
    let mut defaults = Vec::new();
    for n in 0..random.u32(1..6) {
        let variable = numeric(random, &format!("value{n}"));
        let notes = annotations(random);
        text += &format!(
            "{} : MEANING{n} {notes} = {};\n",
            variable.declaration, variable.initialiser
        );
        defaults.push(variable.words);
    }
    text += "int pick; float4 shade(uniform float k) : SV_Target { return k * pick; }\n";
    for n in 0..random.u32(..3) {
        text += &format!(
            "Texture2D image{n} {}; SamplerState sampler{n}_ {{ Texture = <image{n}>; AddressU = Mirror; }};\n",
            annotations(random)
        );
    }
    let kinds = [
        ("technique", "ps_2_0", "AlphaRef = pick * 2;"),
        (
            "technique10",
            "ps_4_0",
            "SetDepthStencilState(NULL, pick * 2);",
        ),
    ];
    for (n, (keyword, profile, computed)) in kinds
        .into_iter()
        .cycle()
        .take(random.usize(2..6))
        .enumerate()
    {
        text += &format!("{keyword} Way{n} {} {{\n", annotations(random));
        for _ in 0..random.u32(..3) {
            let notes = annotations(random);
            let k = random.u32(..3);
            text += &format!(
                "pass {notes} {{ PixelShader = compile {profile} shade({k}); {} }}\n",
                if random.bool() { computed } else { "" }
            );
        }
        text += "}\n";
    }
    (text, defaults)
}

fn defaults(effect: &Effect) -> Vec<Vec<u32>> {
    match effect {
        Effect::Direct3d9(fx2::Effect { parameters, .. }) => {
            let numbers = |parameter: &fx2::Parameter| {
                if let fx2::Value::Numbers(words) = &parameter.value {
                    words.clone()
                } else {
                    Vec::new()
                }
            };
            parameters.iter().map(numbers).collect()
        }
        Effect::Direct3d10(fx4::Effect { local, .. }) => local.buffers[0]
            .constants
            .iter()
            .filter_map(|it| it.default.clone())
            .collect(),
    }
}

#[test]
fn random_effects_survive_a_round_trip() {
    for seed in 0..40 {
        let (text, wanted) = random_effect(&mut Rng::with_seed(seed));
        for profile in ["fx_2_0", "fx_4_0", "fx_5_0"] {
            let bytes = binary(profile, &text);
            let effect = Effect::read(&bytes).unwrap();
            assert_eq!(
                defaults(&effect)[..wanted.len()],
                wanted,
                "{profile}\n{text}"
            );
            assert!(effect.to_bytes() == bytes, "{profile}\n{text}");
        }
    }
}

fn examples() -> [Vec<u8>; 3] {
    let texture =
        "float4 k[2]; float4 main(float2 p : POSITION) : COLOR { return k[p.x] * sin(p.y); }";
    // An `fx_4_0` binary is that of `fx_5_0` behind a checksum, which would catch all damage first.
    [
        binary("fx_2_0", SPRITE),
        binary("fx_5_0", PARTICLES),
        binary("tx_1_0", texture),
    ]
}

#[test]
fn a_binary_that_is_cut_short_is_refused() {
    for bytes in examples() {
        for length in (0..bytes.len() - 4).step_by(7) {
            let error = hlslc::disassemble(&bytes[..length], Default::default()).unwrap_err();
            assert!(
                !error.to_string().contains("internal error"),
                "{length}: {error}"
            );
        }
    }
}

#[test]
fn damage_gives_an_error_or_a_listing() {
    let mut random = Rng::with_seed(1);
    for bytes in examples() {
        let mut refused = 0;
        for round in 0..1000 {
            let mut damaged = bytes.clone();
            let at = random.usize(4..bytes.len() - 4);
            let word = [
                0,
                1,
                u32::MAX,
                1 << 31,
                random.u32(..),
                random.u32(..bytes.len() as u32),
            ][random.usize(..6)];
            damaged[if random.bool() { at } else { at & !3 }..][..4]
                .copy_from_slice(&word.to_le_bytes());
            if let Err(error) = hlslc::disassemble(&damaged, Default::default()) {
                assert!(
                    !error.to_string().contains("internal error"),
                    "round {round}: {error}"
                );
                refused += 1;
            }
        }
        assert!(refused > 100, "only {refused} were refused");
    }
}
