//! Waves and quads: what each function gives, and which lanes take part under control flow.

use hlslc::{Flags, NoIncludes, Options, Profile, Source, spirv};
use hlslc_interpreter::{self as interpret, Location, Settings};
use hlslc_vsir::Program;

use super::scene::Scene;

fn build(profile: &str, flags: Flags, text: &str) -> Result<Program, String> {
    let mut target = spirv::Options::default();
    target.vulkan = spirv::Vulkan::V1_3;
    let options = Options::new(Profile::parse(profile).unwrap()).flags(flags);
    let options = options.spirv(target);
    let source = || Source::new("waves.hlsl", text.as_bytes());
    hlslc::compile(source(), &options, &mut NoIncludes).map_err(|error| error.to_string())?;
    let program = hlslc::internal::build(source(), &options, &mut NoIncludes).unwrap();
    hlslc_vsir::verify::verify(&program).map_err(|error| error.to_string())?;
    Ok(program)
}

/// The words that a program writes to its one buffer, in order.
fn words(program: &Program) -> Vec<i32> {
    let outcome = interpret::run(program, &Scene, &Settings::default()).unwrap();
    let written = outcome.written.iter();
    let words = written.filter(|(place, _)| matches!(place, Location::Word { .. }));
    words.map(|(_, word)| word.bits.cast_signed()).collect()
}

/// Checks rows of `code` and its value in each thread of a group. The code is an expression or a
/// body with a `return`, after any declarations and `@`. It sees the thread's index `t`, and `x`,
/// which is 3, -1, 4 and 2 in turn.
#[track_caller]
fn group<const THREADS: usize>(attributes: &str, rows: &[(&str, [i32; THREADS])]) {
    for (code, expected) in rows {
        let (globals, body) = code.split_once('@').unwrap_or(("", code));
        let lead = if body.contains("return") {
            ""
        } else {
            "return"
        };
        let text = format!(
            "RWByteAddressBuffer o; {globals}\nint value(uint t, int x) {{ {lead} {body}; }}\n\
             {attributes} void main(uint t : SV_GroupIndex) {{\n\
                 o.Store(4 * t, value(t, int4(3, -1, 4, 2)[t % 4])); }}"
        );
        for flags in [Flags::LEVEL_3, Flags::SKIP_OPTIMISATION] {
            let found = build("cs_6_8", flags, &text).map(|program| words(&program));
            assert_eq!(found, Ok(expected.to_vec()), "{flags:?}: {code}");
        }
    }
}

const FOUR: &str = "[numthreads(4, 1, 1)]";

#[test]
fn reductions_take_every_active_lane() {
    #[rustfmt::skip]
    group(FOUR, &[
        ("WaveActiveSum(x)", [8; 4]),
        ("WaveActiveProduct((float)x)", [-24; 4]),
        ("WaveActiveMin(x)", [-1; 4]),
        ("WaveActiveMin((uint)x)", [2; 4]),
        ("WaveActiveMax(double2(x, -x)).y", [1; 4]),
        ("WaveActiveSum((int64_t)x << 32) >> 32", [8; 4]),
        ("WaveActiveBitAnd(t | 8) + WaveActiveBitOr(16u << t) + WaveActiveBitXor(t)", [248; 4]),
        ("WaveActiveCountBits(x > 2)", [2; 4]),
        ("WaveActiveBallot(x > 2).x", [0b0101; 4]),
        ("2 * WaveActiveAnyTrue(x < 0) + WaveActiveAllTrue(x > 0)", [2; 4]),
        ("dot(WaveActiveAllEqual(int2(x, 7)), int2(1, 2))", [2; 4]),
        // An operand that is the same everywhere still counts once for each lane.
        ("WaveActiveSum(5)", [20; 4]),
    ]);
}

#[test]
fn scans_take_the_lanes_before_their_own() {
    #[rustfmt::skip]
    group(FOUR, &[
        ("WavePrefixSum(x)", [0, 3, 2, 6]),
        ("WavePrefixProduct((float)x)", [1, 3, -3, -12]),
        ("WavePrefixCountBits(x > 2)", [0, 1, 1, 2]),
        ("WaveMatch(t % 2).x", [0b0101, 0b1010, 0b0101, 0b1010]),
        ("WaveMatch(uint2(t % 2, t < 3)).x", [0b0101, 0b0010, 0b0101, 0b1000]),
        ("WaveMultiPrefixSum(x, WaveMatch(t % 2))", [0, 0, 3, -1]),
        ("WaveMultiPrefixProduct(x, WaveMatch(t > 0))", [1, 1, -1, -4]),
        ("WaveMultiPrefixBitAnd(x, WaveMatch(t / 2))", [-1, 3, -1, 4]),
        ("WaveMultiPrefixBitXor(x, 15) + WaveMultiPrefixBitOr(16 << t, 15)", [0, 19, 44, 104]),
        ("WaveMultiPrefixCountBits(true, WaveMatch(t > 0))", [0, 0, 1, 2]),
    ]);
}

#[test]
fn a_lane_reads_another() {
    #[rustfmt::skip]
    group(FOUR, &[
        ("WaveReadLaneFirst(x)", [3; 4]),
        ("WaveReadLaneAt(x, 3 - t)", [2, 4, -1, 3]),
        ("WaveReadLaneAt(int2x2(0, 0, x, 0), 2)[1][0]", [4; 4]),
        ("QuadReadAcrossX(x)", [-1, 3, 2, 4]),
        ("QuadReadAcrossY(x)", [4, 2, 3, -1]),
        ("QuadReadAcrossDiagonal(x)", [2, 4, -1, 3]),
        ("QuadReadLaneAt(x, 1)", [-1; 4]),
    ]);
}

#[test]
fn a_group_divides_into_waves_and_quads() {
    #[rustfmt::skip]
    group("[WaveSize(4)] [numthreads(8, 1, 1)]", &[
        ("10 * WaveGetLaneCount() + WaveGetLaneIndex()", [40, 41, 42, 43, 40, 41, 42, 43]),
        ("WaveActiveSum(t)", [6, 6, 6, 6, 22, 22, 22, 22]),
        ("2 * QuadAny(t == 1) + QuadAll(t > 2)", [2, 2, 2, 2, 1, 1, 1, 1]),
    ]);
    #[rustfmt::skip]
    group("[numthreads(4, 2, 1)]", &[
        ("QuadReadAcrossY(t)", [4, 5, 6, 7, 0, 1, 2, 3]),
        ("ddx_fine(float(t * t))", [1, 1, 5, 5, 9, 9, 13, 13]),
    ]);
}

#[test]
fn no_optimisation_changes_the_lanes_that_take_part() {
    let count = "int count() { return WaveActiveCountBits(true); } @";
    #[rustfmt::skip]
    let rows = [
        ("int all = count(); [flatten] if (x > 2) all = 10 * all + count(); return all", [42, 4, 42, 4]),
        ("x > 2 ? count() : -WaveActiveSum(x)", [2, -1, 2, -1]),
        ("x < 3 && WaveIsFirstLane()", [0, 1, 0, 0]),
        ("if (t == 0) return 0; return count()", [0, 3, 3, 3]),
        ("if (t == 0) x = count(); else x = count(); return x", [1, 3, 3, 3]),
        ("switch (t) { case 0: case 2: return count(); case 1: break; default: x = count(); } return 10 * count() + x",
            [2, 19, 2, 21]),
        ("[unroll] for (uint i = 0; i < 4; i++) if (i == t) { x = count(); break; } return 10 * count() + x", [41; 4]),
        ("for (;;) if (WaveReadLaneFirst(t / 3) == t / 3) { x = count(); break; } return x", [3, 3, 3, 1]),
        ("x = 0; for (uint i = 0; i <= t; i++) x += count(); return x", [4, 7, 9, 10]),
        ("x = 0; [unroll] for (uint i = 0; i < 2; i++) { if (t == i) continue; x += count(); } return x", [3, 3, 6, 6]),
        // The lanes that continue meet the others before the step, and before the test.
        ("x = 0; for (uint i = 0; i < 2; i++, x += count()) { if (t == i) continue; x += 100; } return x",
            [108, 108, 208, 208]),
        ("int n = 0; do { n++; if (t == 0) continue; x--; } while (WaveActiveAnyTrue(t != 0 && x > 0)); return n", [4; 4]),
    ];
    for (code, expected) in rows {
        group(FOUR, &[(&format!("{count}{code}"), expected)]);
    }
}

#[test]
fn a_discarded_pixel_leaves_its_wave_but_not_its_quad() {
    for (attribute, lanes) in [("", 3), ("[WaveOpsIncludeHelperLanes]", 4)] {
        let text = format!(
            "RWByteAddressBuffer o; {attribute} void main() {{ \
                 bool before = IsHelperLane(); if (WaveGetLaneIndex() == 1) discard; \
                 int2 neighbour = QuadReadAcrossX(int2(before, IsHelperLane())); \
                 o.Store3(0, int3(WaveActiveCountBits(true), neighbour)); }}"
        );
        let program = build("ps_6_7", Flags::empty(), &text).unwrap();
        assert_eq!(words(&program), [lanes, 0, 1], "{attribute}");
    }
}

#[test]
fn bytes_are_packed_and_multiplied() {
    #[rustfmt::skip]
    group(FOUR, &[
        ("dot4add_u8packed(0x01020304, x & 0xff, 10)", [22, 1030, 26, 18]),
        ("dot4add_i8packed(0x01020304, x, 10)", [22, 0, 26, 18]),
        ("pack_u8(int4(x, 257, 0, 0))", [0x103, 0x1ff, 0x104, 0x102]),
        ("pack_clamp_u8(int4(x, 300, 0, 0))", [0xff03, 0xff00, 0xff04, 0xff02]),
        ("pack_clamp_s8(int4(-50 * x, 0, 0, 0))", [0x80, 50, 0x80, 156]),
        ("unpack_s8s32(x << 8).y + unpack_u8u32(x).w", [3, 254, 4, 2]),
    ]);
}

#[test]
fn what_cannot_be_done_is_refused() {
    let feedback = "FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> f; Texture2D c; SamplerState s; @\
                    f.WriteSamplerFeedbackLevel(c, s, 0, 0)";
    #[rustfmt::skip]
    let rows = [
        ("cs_5_0", "WaveActiveSum(t)", "'WaveActiveSum' needs shader model 6"),
        ("cs_5_0", "Texture2D c; SamplerComparisonState s; @ c.SampleCmpLevel(s, 0, 0, 0)", "needs shader model 6"),
        ("cs_6_0", "WaveActiveBitOr((int)t)", "WaveActiveBitOr"),
        ("cs_6_0", "WaveActiveAnyTrue(t.xx)", "WaveActiveAnyTrue"),
        ("cs_6_6", "dot2add(t, t, t)", "dot2add"),
        ("cs_6_6", "o.Store(0, ddx(float(t)))", "a multiple of 4"),
        ("cs_6_6", "Texture2D<uint> c; SamplerState s; @ c.SampleLevel(s, 0, 0)", "needs shader model 6.7"),
        ("cs_6_5", "[WaveSize(8)] @", "needs shader model 6.6"),
        ("cs_6_6", "[WaveSize(6)] @", "a power of 2"),
        ("cs_6_8", "[WaveSize(8, 16, 32)] @", "within the range"),
        ("cs_6_7", "Barrier(UAV_MEMORY, DEVICE_SCOPE)", "needs shader model 6.8"),
        ("cs_6_8", "Barrier(t, DEVICE_SCOPE)", "must be constants"),
        ("cs_6_8", "Barrier(NODE_INPUT_MEMORY, DEVICE_SCOPE)", "node shader"),
        ("cs_6_8", feedback, "SPIR-V cannot express the operation 'feedback'"),
    ];
    for (profile, code, message) in rows {
        let (before, body) = code.split_once('@').unwrap_or(("", code));
        let text = format!(
            "RWByteAddressBuffer o; {before} [numthreads(3, 1, 1)] \
             void main(uint t : SV_GroupIndex) {{ {body}; }}"
        );
        let error = build(profile, Flags::empty(), &text).map(drop).unwrap_err();
        assert!(error.contains(message), "{code}: {error}");
    }
}
