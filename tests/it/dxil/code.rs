//! The instructions that are selected, and the shape of control flow.

use hlslc::Flags;
use hlslc_backend_dxil::llvm::BlockId;

use super::Shader;

pub(super) const LOOPS: &str = "
    RWStructuredBuffer<uint> data;
    groupshared float table[8];
    static const float weights[3] = { 0.5, 0.1, 4 };
    [numthreads(8, 1, 1)]
    void main(uint id : SV_GroupIndex) {
        table[id] = weights[id % 3];
        GroupMemoryBarrierWithGroupSync();
        [loop] for (uint i = 0; i < data[0]; i++) {
            [branch] if (data[i] == 1) { data[2] = i; continue; }
            [branch] if (data[i] == 2) { data[3] = table[i & 7]; continue; }
            switch (data[i]) { case 3: case 4: data[4] = 1; break; case 5: data[5] = 2; break; }
        }
    }";

fn pixel(body: &str) -> String {
    format!("float4 main(float4 c : C, nointerpolation int4 i : I) : SV_Target {{ {body} }}")
}

/// The edges that go to an earlier block, or to their own.
fn back_edges(shader: &Shader) -> usize {
    let (_, main) = shader.module.functions.iter().next().unwrap();
    let body = main.body.as_ref().unwrap();
    let goes_back = |id: BlockId| body.successors(id).iter().filter(|&&it| it <= id).count();
    body.blocks.iter().map(|(id, _)| goes_back(id)).sum()
}

#[test]
fn a_loop_has_one_back_edge_however_often_it_continues() {
    for flags in [Flags::empty(), Flags::SKIP_OPTIMISATION] {
        assert_eq!(back_edges(&Shader::with_flags("cs_6_0", flags, LOOPS)), 1);
    }
}

#[test]
fn a_wave_operation_before_a_break_stays_in_its_loop() {
    let text = |value: &str| {
        format!(
            "RWBuffer<uint> data;
            [numthreads(32, 1, 1)] void main(uint i : SV_GroupIndex) {{
                uint own = data[i];
                for (;;) if (WaveReadLaneFirst(own) == own) {{ data[i] = {value}; break; }}
            }}"
        )
    };
    assert_eq!(
        Shader::new("cs_6_0", &text("WaveActiveSum(i)")).count("@dx.break.cond"),
        1
    );
    assert_eq!(Shader::new("cs_6_0", &text("i")).count("@dx.break.cond"), 0);
}

#[test]
fn a_subtraction_is_one_instruction_and_a_shift_masks_its_count() {
    let shader = Shader::new(
        "ps_6_0",
        &pixel("return float4(c.x - c.y, i.x << i.y, i.x >> 33, 0);"),
    );
    assert_eq!([shader.count("fsub fast"), shader.count("fadd")], [1, 0]);
    assert_eq!([shader.count("= and i32"), shader.count(", 31")], [1, 1]);
    assert_eq!(shader.count("ashr"), 1);
}

#[test]
fn precise_arithmetic_and_tests_for_nan_are_not_fast() {
    let shader = Shader::new(
        "ps_6_0",
        &pixel("precise float r = sqrt(c.x * c.y); return r + isnan(c.z);"),
    );
    assert_eq!(
        [shader.count("fmul float"), shader.count("fcmp fast")],
        [1, 0]
    );
    assert!(shader.count("!dx.precise") >= 1);
}

#[test]
fn a_row_of_constants_is_read_once_where_it_dominates_its_readers() {
    let text = "float4 row; RWBuffer<float> o;".to_owned()
        + &pixel(
            "[branch] if (i.x) { [branch] if (i.y) o[0] = row.x; else o[1] = row.y; } return 0;",
        );
    let listing = Shader::new("ps_6_0", &text).listing();
    let code = listing
        .split_once("define")
        .unwrap()
        .1
        .split_once("\n}")
        .unwrap()
        .0;
    let blocks = code
        .split("<label>")
        .map(|block| block.matches("@dx.op.cbufferLoad").count());
    assert_eq!(blocks.take(4).collect::<Vec<_>>(), [0, 1, 0, 0]);
}

#[test]
fn each_model_has_its_own_handles_and_buffer_operations() {
    let text = "ByteAddressBuffer raw;".to_owned() + &pixel("return raw.Load<double>(i.x);");
    let names = [
        "createHandle(",
        "annotateHandle",
        "bufferLoad.i32",
        "rawBufferLoad.i32",
        "rawBufferLoad.f64",
    ];
    for (profile, counts) in [
        ("ps_6_0", [1, 0, 1, 0, 0]),
        ("ps_6_2", [1, 0, 0, 1, 0]),
        ("ps_6_6", [0, 1, 0, 0, 1]),
    ] {
        let shader = Shader::new(profile, &text);
        assert_eq!(
            names.map(|name| shader.count(&format!("@dx.op.{name}"))),
            counts,
            "{profile}"
        );
    }
}

#[test]
fn sixteen_bit_values_are_loaded_without_conversions() {
    let text = "Texture2D<half4> image; half a; half b;
        half4 main() : SV_Target { return image.Load(0) * b; }";
    let shader = Shader::with_flags("ps_6_2", Flags::NATIVE_16_BIT_TYPES, text);
    assert_eq!(
        [
            shader.count("textureLoad.f16"),
            shader.count("cbufferLoadLegacy.i16")
        ],
        [1, 1]
    );
    assert_eq!([shader.count("fpext"), shader.count("trunc")], [0, 0]);
}

#[test]
fn the_number_of_samples_is_asked_of_the_texture() {
    let body = pixel("uint w, h, n; t.GetDimensions(w, h, n); return n;");
    let shader = Shader::new("ps_6_0", &format!("Texture2DMS<float, 4> t; {body}"));
    let mut functions = shader.module.functions.iter();
    assert!(functions.any(|(_, it)| it.name == "dx.op.getDimensions"));
}
