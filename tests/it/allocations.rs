//! Guards on speed that a busy machine cannot blur: how often a compile allocates, and how that grows.

use std::sync::Arc;

use allocation_counter::AllocationInfo;
use hlslc::{FileIncludes, Options, Profile, Source, Workbench};

/// Of a second compile, since the first also parses the pipelines. Debug builds would count their verifier too.
fn allocations(name: &str, source: &str, options: Options) -> AllocationInfo {
    let options = options.workbench(Arc::new(Workbench::new().verify(false)));
    let mut includes = FileIncludes::new();
    let mut compile = || {
        drop(
            hlslc::compile(
                Source::new(name, source.as_bytes()),
                &options,
                &mut includes,
            )
            .unwrap(),
        )
    };
    compile();
    allocation_counter::measure(compile)
}

fn options(profile: &str) -> Options {
    Options::new(Profile::parse(profile).unwrap())
}

/// Each budget is about half above the count. Lower it when the count falls.
#[test]
fn typical_shaders_stay_within_their_budgets() {
    const MATERIAL: &str = "examples/permutations/material.hlsl";
    let material = std::fs::read_to_string(MATERIAL).unwrap();
    let small = "sampler2D image; float4 tint; float4 main(float2 uv : TEXCOORD) : SV_Target { return tex2D(image, uv) * tint; }";
    let lit = |profile, entry| {
        options(profile)
            .entry(entry)
            .define("LIGHTS", "2")
            .define("SHADOWS", "1")
    };
    let jobs = [
        (
            "float4 main() : SV_Target { return 1; }",
            options("ps_5_0"),
            135,
        ),
        (small, options("ps_2_0"), 210),
        (small, options("ps_3_0").spirv(Default::default()), 185),
        (&material, lit("vs_4_0_level_9_3", "Vertex"), 540),
        (&material, lit("ps_5_0", "Pixel"), 840),
    ];
    let counts = jobs.map(|(source, options, budget)| {
        (allocations(MATERIAL, source, options).count_total, budget)
    });
    assert!(
        counts.iter().all(|(count, budget)| count <= budget),
        "counts and budgets: {counts:?}"
    );
}

#[test]
fn ten_times_the_source_allocates_at_most_fifteen_times_as_much() {
    // Each line is repeated, with `#` for the number of the repeat: first outside `main`, then inside.
    let shapes = [
        ("", "p = sin(p.yzwx) * k[# % 64] + #;"),
        (
            "",
            "[branch] if (p.x > k[# % 64].x) p = t.SampleLevel(s, p.xy, #); else p.y += #;",
        ),
        (
            "",
            "[loop] for (int i# = 0; i# < k[0].x; i#++) p = p.yzwx * k[i#] + #;",
        ),
        (
            "float4 f#(float4 v) { return normalize(v) + #; }",
            "p = f#(p.yzwx);",
        ),
        (
            "static float4 a#[3] = { k[0], k[1], k[# % 64] };",
            "p += a#[(int)p.x];",
        ),
    ];
    for (outside, inside) in shapes {
        let [small, large] = [20, 200].map(|count| {
            let repeat = |line: &str| (0..count).map(|number| line.replace('#', &number.to_string())).collect::<String>();
            let source = format!(
                "Texture2D t; SamplerState s; float4 k[64]; {} float4 main(float4 p : P) : SV_Target {{ {} return p; }}",
                repeat(outside),
                repeat(inside)
            );
            allocations("grown.hlsl", &source, options("ps_5_0"))
        });
        let is_linear = large.count_total <= 15 * small.count_total
            && large.bytes_total <= 15 * small.bytes_total;
        assert!(is_linear, "{inside}\n{small:?}\n{large:?}");
    }
}
