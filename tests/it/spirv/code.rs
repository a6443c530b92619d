//! The instructions and modes that keep Direct3D's meaning.

use super::*;

#[test]
fn the_driver_is_told_to_keep_nan_where_vulkan_allows_it() {
    let preserves = |flags, set: fn(&mut SpirvOptions)| {
        let source = "float main(float a : A) : SV_Target { return min(a, 2); }";
        let module = try_compile(source, options("ps_5_0").flags(flags), set).unwrap();
        module
            .all(Op::ExecutionMode)
            .any(|mode| mode[1..] == [ExecutionMode::SignedZeroInfNanPreserve as u32, 32])
    };
    assert!(preserves(Flags::empty(), |it| it.vulkan = Vulkan::V1_2));
    assert!(!preserves(Flags::empty(), |it| it.vulkan = Vulkan::V1_1));
    assert!(preserves(Flags::IEEE_STRICT, |it| it.vulkan = Vulkan::V1_1));
    assert!(!preserves(Flags::IEEE_STRICT, |it| it.finite_math = true));
}

#[test]
fn a_gather_takes_the_low_six_bits_of_its_offset() {
    let gather = |offset: &str| {
        let source = format!(
            "Texture2D t; SamplerState s; float4 main(float2 a : A) : SV_Target {{ return t.Gather(s, a, int2({offset})); }}"
        );
        let module = compile("ps_5_0", &source, |_| {});
        let number =
            |id: &u32| module.all(Op::Constant).find(|it| it[1] == *id).unwrap()[2].cast_signed();
        module.all(Op::ConstantComposite).next().unwrap()[2..]
            .iter()
            .map(number)
            .collect::<Vec<_>>()
    };
    assert_eq!(gather("40, -40"), [-24, 24]);
}

#[test]
fn fast_products_guard_only_poles() {
    let source = "float scale; float4 main(float a : TEXCOORD) : COLOR { return scale * a; }";
    let is_guarded = |flags| {
        try_compile(source, options("ps_3_0").flags(flags), |_| {})
            .unwrap()
            .has(Op::Select)
    };
    assert!(is_guarded(Flags::empty()) && !is_guarded(Flags::FAST_PRODUCTS));
}

#[test]
fn a_discarded_pixel_runs_on_only_where_derivatives_need_it() {
    let shader = |result: &str| {
        format!("float4 main(float4 p : P) : SV_Target {{ clip(p.x); return {result}; }}")
    };
    let plain = compile("ps_5_0", &shader("p"), |_| {});
    assert!(plain.has(Op::Kill) && !plain.has(Op::FunctionCall));
    let deferred = compile("ps_5_0", &shader("ddx(p)"), |_| {});
    let position = |wanted| {
        deferred
            .instructions
            .iter()
            .rposition(|(op, _)| *op == wanted)
            .unwrap()
    };
    assert!(position(Op::Kill) > position(Op::FunctionCall));
    let demoted = compile("ps_5_0", &shader("ddx(p)"), |it| it.vulkan = Vulkan::V1_3);
    assert!(demoted.has(Op::DemoteToHelperInvocation) && !demoted.has(Op::Kill));
}

#[test]
fn what_vulkan_lacks_is_an_error() {
    let source = "struct V { float4 p : SV_Position; };
        [maxvertexcount(1)] void main(InputPatch<V, 5> patch, inout PointStream<V> stream) { stream.Append(patch[4]); }";
    let error = try_compile(source, options("gs_5_0"), |_| {})
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("no geometry shaders that take patches"),
        "{error}"
    );
    let source = "Texture2D t; float4 main(int3 at : AT) : SV_Target { return t.Load(at, at.xy); }";
    let error = try_compile(source, options("ps_5_0"), |_| {})
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("a texel offset must be a literal"),
        "{error}"
    );
}

#[test]
fn the_caller_says_which_direct3d_9_textures_compare_and_project() {
    let code = hlslc_backend_d3dbc::assemble("ps_1_1 tex t0 tex t1 add r0, t0, t1")
        .unwrap()
        .encode();
    let count = |options: Options, op| {
        Module::from(hlslc::translate(&code, &options).unwrap())
            .all(op)
            .count()
    };
    assert_eq!(
        count(Options::for_bytecode(), Op::ImageSampleDrefExplicitLod),
        0
    );
    assert_eq!(
        count(
            Options::for_bytecode().shadow_samplers(0b110),
            Op::ImageSampleDrefExplicitLod
        ),
        1
    );
    assert_eq!(count(Options::for_bytecode(), Op::FDiv), 0);
    assert_eq!(
        count(Options::for_bytecode().projected_textures(0b10), Op::FDiv),
        2
    );
}
