//! What a SPIR-V module declares. What it computes is checked on a device, by `xtask/shader-tests`.

use ::spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op};
use hlslc::reflection::Bank;
use hlslc::spirv::Options as SpirvOptions;
use hlslc::spirv::{
    Binding, Capture, DescriptorType, Interface, PushConstants, Register, Shift, Slot, Usage,
    Varying, Vulkan,
};
use hlslc::{Error, Flags, NoIncludes, Options, Output, Profile, Source, Strip};

struct Module {
    version: u32,
    instructions: Vec<(Op, Vec<u32>)>,
    interface: Interface,
    warnings: Vec<String>,
}

impl From<Output> for Module {
    fn from(output: Output) -> Self {
        let words: Vec<u32> = output
            .bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect();
        let (mut rest, mut instructions) = (&words[5..], Vec::new());
        while let Some(&first) = rest.first() {
            let (instruction, after) = rest.split_at(first as usize >> 16);
            instructions.push((
                Op::from_u32(first & 0xffff).unwrap(),
                instruction[1..].to_vec(),
            ));
            rest = after;
        }
        let warnings = output
            .warnings
            .iter()
            .map(|warning| warning.message.clone())
            .collect();
        Self {
            version: words[1],
            instructions,
            interface: output.spirv_interface.unwrap(),
            warnings,
        }
    }
}

fn text(words: &[u32]) -> String {
    String::from_utf8(
        words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .take_while(|&byte| byte != 0)
            .collect(),
    )
    .unwrap()
}

impl Module {
    fn all(&self, wanted: Op) -> impl Iterator<Item = &[u32]> {
        self.instructions
            .iter()
            .filter(move |(op, _)| *op == wanted)
            .map(|(_, operands)| &operands[..])
    }

    fn has(&self, op: Op) -> bool {
        self.all(op).next().is_some()
    }

    fn needs(&self, capability: Capability) -> bool {
        self.all(Op::Capability)
            .any(|operands| operands == [capability as u32])
    }

    fn names(&self) -> Vec<String> {
        self.all(Op::Name)
            .map(|operands| text(&operands[1..]))
            .collect()
    }

    /// The operand of a decoration on the variable called `name`.
    fn decoration(&self, name: &str, wanted: Decoration) -> Option<u32> {
        let id = self
            .all(Op::Name)
            .find(|operands| text(&operands[1..]) == name)?[0];
        self.all(Op::Decorate)
            .find(|operands| operands[..2] == [id, wanted as u32])
            .map(|operands| operands[2])
    }

    /// Each descriptor's name, set and binding, by name. The module and its interface must agree on them.
    fn slots(&self) -> Vec<(&str, u32, u32)> {
        let mut slots = Vec::new();
        for descriptor in &self.interface.descriptors {
            let (name, Slot { set, binding }) = (descriptor.name.as_str(), descriptor.slot);
            let decorated = [Decoration::DescriptorSet, Decoration::Binding]
                .map(|which| self.decoration(name, which));
            assert_eq!(decorated, [Some(set), Some(binding)], "{name}");
            slots.push((name, set, binding));
        }
        slots.sort_unstable();
        slots
    }
}

fn options(profile: &str) -> Options {
    Options::new(Profile::parse(profile).unwrap())
}

fn try_compile(
    source: &str,
    options: Options,
    set: impl FnOnce(&mut SpirvOptions),
) -> Result<Module, Error> {
    let mut target = SpirvOptions::default();
    set(&mut target);
    hlslc::compile(
        Source::new("a.hlsl", source.as_bytes()),
        &options.spirv(target),
        &mut NoIncludes,
    )
    .map(Module::from)
}

#[track_caller]
fn compile(profile: &str, source: &str, set: impl FnOnce(&mut SpirvOptions)) -> Module {
    try_compile(source, options(profile), set).unwrap()
}

#[track_caller]
fn through_bytecode(profile: &str, source: &str) -> Module {
    let bytecode = hlslc::compile(
        Source::new("a.hlsl", source.as_bytes()),
        &options(profile),
        &mut NoIncludes,
    )
    .unwrap();
    hlslc::translate(&bytecode.bytes, &Options::for_bytecode())
        .unwrap()
        .into()
}

const FLOW: &str = "uint count; RWBuffer<uint> results;
[numthreads(1, 1, 1)] void main(uint3 thread : SV_DispatchThreadID) {
    [loop] for (uint i = 0; i < count; ++i)
        [forcecase] switch (i) { case 3: results[0] = thread.x; break; default: results[i] = 1; break; }
}";

const RESOURCES: &str = "Texture2D image : register(t1); SamplerState state : register(s2);
    cbuffer Tint : register(b3) { float4 tint; }; AppendStructuredBuffer<float> list : register(u4);
    float4 main(float2 uv : UV) : SV_Target { list.Append(uv.x); return image.Sample(state, uv) * tint; }";

fn register(bank: Bank, index: u32) -> Register {
    Register {
        bank,
        space: 0,
        index,
    }
}

#[test]
fn variables_and_blocks_are_named_unless_stripped() {
    let names = compile("cs_5_0", FLOW, |_| {}).names();
    let wanted = "count results thread branch0_true branch0_false branch0_merge loop0_header loop0_body loop0_continue
        loop0_merge switch0_case3 switch0_default switch0_merge";
    for name in wanted.split_whitespace() {
        assert!(
            names.iter().any(|it| it == name),
            "{name} is not among {names:?}"
        );
    }
    let stripped = try_compile(
        FLOW,
        options("cs_5_0").flags(Flags::DEBUG).strip(Strip::DEBUG),
        |_| {},
    )
    .unwrap();
    assert!(!stripped.has(Op::Name) && !stripped.has(Op::Line) && !stripped.has(Op::String));
}

#[test]
fn debug_data_gives_each_instruction_its_line() {
    let module = try_compile(FLOW, options("cs_5_0").flags(Flags::DEBUG), |_| {}).unwrap();
    let store = module
        .instructions
        .iter()
        .position(|(op, _)| *op == Op::ImageWrite)
        .unwrap();
    let (_, line) = module.instructions[..store]
        .iter()
        .rfind(|(op, _)| *op == Op::Line)
        .unwrap();
    let file = module
        .all(Op::String)
        .find(|operands| operands[0] == line[0])
        .unwrap();
    assert_eq!((text(&file[1..]).as_str(), line[1]), ("a.hlsl", 4));
    assert!(!compile("cs_5_0", FLOW, |_| {}).has(Op::Line));
}

#[test]
fn each_vulkan_has_its_version_and_entry_point() {
    let versions = [
        (Vulkan::V1_0, 0x10000),
        (Vulkan::V1_1, 0x10300),
        (Vulkan::V1_2, 0x10500),
        (Vulkan::V1_3, 0x10600),
    ];
    for (vulkan, version) in versions {
        let module = compile("cs_5_0", FLOW, |it| {
            (it.vulkan, it.entry_point) = (vulkan, Some("start".into()))
        });
        let entry = module.all(Op::EntryPoint).next().unwrap();
        assert_eq!(
            (module.version, entry[0]),
            (version, ExecutionModel::GLCompute as u32)
        );
        assert_eq!(text(&entry[2..]), "start");
    }
}

#[test]
fn default_bindings_are_the_same_from_source_and_from_bytecode() {
    let expected = [
        ("Tint", 0, 259),
        ("image", 0, 1),
        ("list", 0, 388),
        ("list_counter", 0, 516),
        ("state", 0, 130),
    ];
    assert_eq!(compile("ps_5_0", RESOURCES, |_| {}).slots(), expected);
    assert_eq!(through_bytecode("ps_5_0", RESOURCES).slots(), expected);
}

#[test]
fn with_shifts_a_counter_takes_the_lowest_free_binding() {
    let shift = |bank, amount| Shift::new(bank, None, amount);
    let source = RESOURCES.replace("t1", "t0").replace("s2", "s1");
    let module = compile("ps_5_0", &source, |it| {
        it.shifts = vec![shift(Bank::Unordered, 20)]
    });
    assert_eq!(
        module.slots(),
        [
            ("Tint", 0, 3),
            ("image", 0, 0),
            ("list", 0, 24),
            ("list_counter", 0, 2),
            ("state", 0, 1)
        ]
    );
}

#[test]
fn with_shifts_a_resource_without_a_register_gives_way() {
    let source = "Texture2D image; SamplerState state; cbuffer Tint : register(b0) { float4 tint; }; float4 bias;
        float4 main(float2 uv : UV) : SV_Target { return image.Sample(state, uv) * tint + bias; }";
    let module = compile("ps_5_1", source, |it| {
        it.shifts = vec![Shift::new(Bank::View, Some(0), 10)]
    });
    assert_eq!(
        module.slots(),
        [
            ("$Globals", 0, 1),
            ("Tint", 0, 0),
            ("image", 0, 10),
            ("state", 0, 2)
        ]
    );
    assert!(module.warnings.is_empty());
}

#[test]
fn bindings_that_clash_are_reported() {
    let shifted = compile("ps_5_0", RESOURCES, |it| {
        it.shifts = vec![Shift::new(Bank::View, None, 1)]
    });
    assert_eq!(
        shifted.warnings,
        ["'image' (t1) and 'state' (s2) both have binding 2 of set 0"]
    );

    let error = try_compile(&RESOURCES.replace("t1", "t130"), options("ps_5_1"), |_| {})
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.contains("'image' (t130) and 'state' (s2) both have binding 130"),
        "{error}"
    );
}

#[test]
fn a_patch_constant_has_one_location_however_much_a_domain_shader_reads() {
    let source = r#"struct Whole { float4 p : P; float4 q : Q; }; struct Part { float4 p : P; };
        struct Patch { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; float4 x : X; };
        Patch constants() { return (Patch)1; }
        [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(3)]
        [patchconstantfunc("constants")]
        Whole hull(InputPatch<Whole, 3> points, uint i : SV_OutputControlPointID) { return points[i]; }
        [domain("tri")]
        float4 domain(Patch patch, const OutputPatch<Part, 3> points) : SV_Position { return points[0].p + patch.x; }"#;
    let hull = try_compile(source, options("hs_5_0").entry("hull"), |_| {})
        .unwrap()
        .interface;
    let domain = try_compile(source, options("ds_5_0").entry("domain"), |_| {})
        .unwrap()
        .interface;
    let location = |varyings: &[Varying]| {
        varyings
            .iter()
            .find(|it| it.semantic == "X")
            .unwrap()
            .location
    };
    // X is in register 4, after the factors.
    assert_eq!(
        [location(&hull.outputs), location(&domain.inputs)],
        [29 - 4; 2]
    );
}

#[test]
fn a_vertex_shader_sets_the_layer_without_geometry_shaders() {
    let source = "void main(inout float4 p : SV_Position, out uint layer : SV_RenderTargetArrayIndex) { layer = 1; }";
    let module = compile("vs_5_0", source, |_| {});
    assert!(
        module.needs(Capability::ShaderViewportIndexLayerEXT)
            && !module.needs(Capability::Geometry)
    );
}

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
fn a_multisampled_texture_of_one_sample_is_a_plain_image() {
    let source = "Texture2DMS<float4> t : register(t3); float4 main(int2 at : AT) : SV_Target { return t.Load(at, 0); }";
    let is_multisampled = |single: &[Register]| {
        let module = compile("ps_5_0", source, |it| it.single_sampled = single.into());
        // The operands are the id, the texel's type, the dimension, depth, arrayed and multisampled.
        module.all(Op::TypeImage).next().unwrap()[5] == 1
    };
    assert!(is_multisampled(&[]) && !is_multisampled(&[register(Bank::View, 3)]));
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
fn a_map_places_everything_or_names_what_it_lacks() {
    let row = |bank, index, binding| Binding::new(register(bank, index), Slot { set: 2, binding });
    let mut rows = vec![
        row(Bank::View, 1, 7),
        row(Bank::Sampler, 2, 8),
        row(Bank::Unordered, 4, 9),
        row(Bank::Unordered, 4, 10),
    ];
    rows[3].usage = Usage::Counter;
    let with = |rows: &[Binding]| {
        try_compile(RESOURCES, options("ps_5_0"), |it| {
            it.bindings = Some(rows.to_vec());
            it.push_constants
                .push(PushConstants::new(register(Bank::ConstantBuffer, 3), 8, 16));
        })
    };
    let module = with(&rows).unwrap();
    assert_eq!(
        module.slots(),
        [
            ("image", 2, 7),
            ("list", 2, 9),
            ("list_counter", 2, 10),
            ("state", 2, 8)
        ]
    );
    assert!(
        module
            .all(Op::MemberDecorate)
            .any(|operands| operands[2..] == [Decoration::Offset as u32, 8])
    );
    let error = with(&rows[..3]).err().unwrap().to_string();
    assert!(
        error.contains("no binding for the counter of 'list' (u4)"),
        "{error}"
    );
}

#[test]
fn an_unbounded_array_with_a_divergent_index_asks_for_both() {
    let source = "Texture2D all[] : register(t0, space3);
        float4 main(uint i : I) : SV_Target { return all[NonUniformResourceIndex(i)].Load(0); }";
    let module = try_compile(
        source,
        options("ps_5_1").flags(Flags::UNBOUNDED_DESCRIPTOR_TABLES),
        |_| {},
    )
    .unwrap();
    assert_eq!(
        (module.slots(), module.interface.descriptors[0].count),
        (vec![("all", 3, 0)], 0)
    );
    for capability in [
        Capability::RuntimeDescriptorArray,
        Capability::SampledImageArrayNonUniformIndexing,
    ] {
        assert!(module.needs(capability), "{capability:?}");
    }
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
fn direct3d_9_registers_are_the_same_both_ways() {
    let source = "sampler first : register(s3); float4 tint : register(c5);
        float4 main(float2 uv : TEXCOORD2, float4 colour : COLOR1) : COLOR { return tex2D(first, uv) * tint * colour; }";
    for module in [
        compile("ps_2_0", source, |_| {}),
        through_bytecode("ps_2_0", source),
    ] {
        assert_eq!(
            module.slots(),
            [
                ("first", 0, 131),
                ("first_texture", 0, 3),
                ("float_constants", 0, 256)
            ]
        );
        let texture = module
            .interface
            .descriptors
            .iter()
            .find(|it| it.register == register(Bank::View, 3));
        assert_eq!(texture.unwrap().ty, DescriptorType::SampledImage);
        let mut locations: Vec<_> = module
            .interface
            .inputs
            .iter()
            .map(|input| input.location)
            .collect();
        locations.sort_unstable();
        assert_eq!(locations, [2, 9]);
    }
}

#[test]
fn a_vertex_shader_writes_exactly_what_the_next_stage_reads() {
    let source = "void main(inout float4 p : POSITION, out float3 n : NORMAL, out float t : TANGENT) { n = p.xyz; t = 1; }";
    let wanted = vec![Varying::new("normal", 0, 5), Varying::new("binormal", 1, 6)];
    let module = compile("vs_3_0", source, |it| it.next_stage = Some(wanted));
    let written: Vec<_> = module
        .interface
        .outputs
        .iter()
        .map(|it| (it.semantic.to_lowercase(), it.location))
        .collect();
    assert_eq!(
        written,
        [("normal".to_owned(), 5), ("binormal".to_owned(), 6)]
    );
}

#[test]
fn what_vulkan_lacks_is_an_error() {
    let source = "struct V { float4 p : SV_Position; };
        [maxvertexcount(1)] void main(InputPatch<V, 5> patch, inout PointStream<V> stream) { stream.Append(patch[4]); }";
    let error = try_compile(source, options("gs_5_0"), |_| {})
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.contains("no geometry shaders that take patches"),
        "{error}"
    );
    let source = "Texture2D t; float4 main(int3 at : AT) : SV_Target { return t.Load(at, at.xy); }";
    let error = try_compile(source, options("ps_5_0"), |_| {})
        .err()
        .unwrap()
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

#[test]
fn stream_output_lays_parts_of_outputs_end_to_end() {
    let source = "void main(inout float4 p : SV_Position, inout uint3 id : ID) {}";
    let mut captures = vec![
        Capture::new("id", 0, 2, 1),
        Capture::new("", 0, 1, 1),
        Capture::new("SV_Position", 0, 4, 1),
    ];
    captures[0].component = 1;
    let with = |captures: &[Capture]| {
        try_compile(source, options("vs_4_0"), |it| {
            it.captures = captures.into()
        })
    };
    let module = with(&captures).unwrap();
    let layout = |name| {
        let decorations = [
            Decoration::Location,
            Decoration::XfbBuffer,
            Decoration::XfbStride,
            Decoration::Offset,
        ];
        decorations.map(|which| module.decoration(name, which).unwrap())
    };
    assert_eq!(
        [layout("captured_id0"), layout("captured_SV_Position0")],
        [[2, 1, 28, 0], [3, 1, 28, 12]]
    );
    assert_eq!(
        module.all(Op::Store).count(),
        with(&[]).unwrap().all(Op::Store).count() + 2
    );
    captures[0].component = 2;
    assert!(
        with(&captures)
            .err()
            .unwrap()
            .to_string()
            .contains("no output id0 with the components")
    );
}
