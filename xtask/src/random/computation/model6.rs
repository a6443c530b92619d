//! What only the shaders of model 6 have: numbers of 16 and 64 bits, waves, and logic that
//! short-circuits.

use super::types::{Base, Vector};
use super::{Generator, ShaderKind};

/// For the integers of 16 and 64 bits, signed or not. The notation is that of `expression.rs`, and
/// `$B` has a `bool` for each lane.
#[rustfmt::skip]
const SIZED_INTEGER: &[&str] = &[
    "($ + #)", "(# - $)", "($ + $K)", "($ * #)", "($ * $K)", "($ * $ + $)", "mad($, $, $)", "(- $)", "abs($)", "min($, $)",
    "max($, $K)", "clamp($, 2, 9)", "($b ? $ : #)", "($b ? $K : $K)", "($ / ($ | 1))", "($ % ($ | 2))", "($ / 3)", "($ / 8)",
    "($ % 4)", "($ % 7)", "($ & #)", "($ | $)", "($ ^ #)", "($ & $K)", "(~$)", "($ << $u)", "($ >> $i)", "($ << $)", "($ >> 3)",
    "($ << 13 >> 9)", "($ << 37)", "($ >> 9 >> 30)", "(($ & 15) / 4)", "((($ & 15) - 3) % 4)", "reversebits($)", "countbits($)",
    "firstbithigh($)", "firstbitlow($)", "sign($)", "($u & 255u)", "($i >> 20)", "(($ & 255) + $u % 9u)",
];

#[rustfmt::skip]
const DOUBLE: &[&str] = &[
    "($ + #)", "(# - $)", "($ * $K)", "($ * $)", "($ / (abs($) + 0.5))", "(- $)", "abs($)", "saturate($)", "min($, $)",
    "max($, $K)", "fma($, $, $)", "rcp(abs($) + 1)", "($b ? $ : #)", "asdouble($u, $u & 0x801fffffu | 0x3fe00000u)",
];

/// What `half` has besides the forms of `float`.
const HALF: &[&str] = &["asfloat16((uint16_t@)$u & 0xb7ff)"];

const FLOAT: &[&str] = &[
    "tanh($)",
    "atan2($, abs($) + 0.5)",
    "asin(clamp($, -0.9, 0.9))",
    "cosh(clamp($, -2, 2))",
];

#[rustfmt::skip]
const BOOL: &[&str] = &[
    "and($, $)", "or($, $a)", "($n == $n)", "($n != 1)", "($n < $n)", "($n >= 3)", "isnan($f)",
];

/// Only integers cross a wave, since a sum of floats depends on the order.
#[rustfmt::skip]
const ACROSS_WAVE: &[&str] = &[
    "WaveActiveSum($)", "WavePrefixSum($)", "WaveActiveMax($)", "WaveReadLaneFirst($)", "($ + WaveActiveCountBits(any($B)))",
];

pub(super) const COMPUTE_GLOBALS: [&str; 2] = [
    "struct Mixed { uint16_t2 a; int64_t b[2]; half c; uint d; int16_t e[3]; }; groupshared Mixed mixed[2];",
    "RWStructuredBuffer<Mixed> records;",
];

/// What a compute shader does first, so that its part of shared memory has values.
pub(super) const COMPUTE_START: &str = "mixed[thread] = records[thread + 2];\n";

/// In the notation of `Generator::memory_access`.
pub(super) const MEMORY_FORMS: [&str; 13] = [
    "bytes.Store<uint16_t2>(thread * 32 + $ % 13u * 2, $);",
    "bytes.Store<uint64_t>(thread * 32 + $ % 4u * 8, ($).x * 0x100000003ull);",
    "bytes.Store<uint16_t>(thread * 32 + 6, $); bytes.Store(thread * 32 + 4, ($).y);",
    "uint2 V = bytes.Load<uint16_t2>(thread * 32 + $ % 13u * 2) + $;",
    "uint2 V = (bytes.Load<uint64_t2>(thread * 32 + $ % 2u * 8) >> 17) + $;",
    "uint2 V = $; bytes.InterlockedMax64(thread * 32 + 8, (int64_t)($).x << 33, V.y);",
    "mixed[thread].e[$ % 3u] += ($).x;",
    "mixed[thread].a[$ % 2u] = ($).y; records[thread] = mixed[thread];",
    "uint2 V = mixed[thread].e[$ % 3u] + mixed[thread].a * $;",
    "uint2 V = $; InterlockedAdd(mixed[thread].b[($).x % 2u], 0xffffffffull + V.x, V.y);",
    "{ Mixed copy = records[thread]; copy.e[$ % 3u] = ($).x; copy.d++; records[thread] = copy; }",
    "uint2 V = records[thread].e[$ % 3u] + records[thread].a + $;",
    "uint2 V = (mixed[thread].b[$ % 2u] >> 30) + $;",
];

/// Whether a form evaluates some of its operands only under a condition.
pub(super) fn short_circuits(form: &str) -> bool {
    ["?", "&&", "||"].iter().any(|it| form.contains(it))
}

impl Generator {
    /// A base of 16 or 64 bits, in the place of `usual`.
    pub(super) fn sized_base(&self, usual: Base) -> Base {
        match usual {
            Base::Int => self.dice.pick(&[Base::Int16, Base::Int64]),
            Base::Uint => self.dice.pick(&[Base::Uint16, Base::Uint64]),
            Base::Float => self.dice.pick(&[Base::Half, Base::Half, Base::Double]),
            _ => usual,
        }
    }

    /// One lane of a literal whose base has 16 or 64 bits.
    pub(super) fn sized_literal(&self, base: Base) -> &'static str {
        let small = ["0", "1", "1", "2", "3", "4", "7", "15", "255"];
        self.dice.pick(match base {
            Base::Half | Base::Double => &["0.0", "1.0", "(-1.0)", "0.5", "2.0", "0.7", "(-1.3)"],
            _ if self.dice.chance(70) => &small,
            Base::Int16 => &["(-1)", "(-5)", "32767", "(-32768)", "16"],
            Base::Uint16 => &["0xffff", "0x8000", "0x9e37", "16"],
            Base::Int64 => &["(-1)", "(-5)", "0x100000000", "(-4294967297)", "63"],
            _ => &[
                "0xffffffffffffffffull",
                "0x8000000000000000ull",
                "0xffffffff",
                "0x9e3779b97f4a7c15ull",
                "32",
            ],
        })
    }

    /// A form for `ty` at model 6. `older` are those of the base, or of `float` for a `half`.
    pub(super) fn model_6_form(&self, ty: Vector, mut older: Vec<&'static str>) -> String {
        older.extend(match ty.base {
            Base::Bool => BOOL,
            Base::Int | Base::Uint => &[],
            Base::Half => HALF,
            Base::Float => FLOAT,
            Base::Double => DOUBLE,
            _ => SIZED_INTEGER,
        });
        older.extend(["select($B, $, $)", "select($B, $K, $)"]);
        if ty.base.is_integer() && self.kind == ShaderKind::Compute {
            older.extend(ACROSS_WAVE);
        }
        // Logic that short-circuits takes only scalars.
        let needs_scalars = |form: &str| short_circuits(form) && !form.contains("$b ?");
        older.retain(|form| ty.width == 1 || !needs_scalars(form));
        // Many forms give another type than their operands have.
        format!("(({ty}){})", self.dice.pick(&older))
    }
}
