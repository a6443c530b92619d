//! Dynamic class linkage. The expected lines are FXC's for the same source.

use hlslc::{Flags, NoIncludes, Options, Profile, Source};
use hlslc_common::signature::Element;
use hlslc_dxbc::Tag;
use hlslc_interpreter::{
    self as interpret, Environment, Extent, InputSite, Settings, TexelAddress, View, scalar_at,
};
use hlslc_vsir::Type;

use super::shaders::CLASSES;
use super::{assert_lists, compile_with, compiled, listing, refusal, tags};

#[test]
fn tables_slots_and_instances() {
    let bytes = compiled("ps_5_0", CLASSES);
    assert_eq!(
        tags(&bytes),
        [
            Tag::RDEF,
            Tag::ISGN,
            Tag::OSGN,
            Tag::IFCE,
            Tag::SHEX,
            Tag::STAT
        ]
    );
    assert_lists(
        &bytes,
        "// interfaces $ThisPointer
        // interface Light spare; // Offset: N/A Size: N/A [unused]
        // interface Light lights[2]; // Offset: 1 Size: 2
        // interface Light key; // Offset: 0 Size: 1
        // wood.map texture float4 2d t0 1
        // Dark 0 0 0 0
        // Mapped 1 1 1 0
        // Flat 2 1 0 0
        // wood 1 4 1 0 -
        // red 2 0 1 - -
        // green 2 0 2 - -
        // | Type ID | 0 |0 1 2
        // | Type ID | 1-2 |0 1 2
        // | Table ID | |3 4 5
        dcl_constantbuffer CB0[3], immediateIndexed
        dcl_constantbuffer CB4[2], immediateIndexed
        dcl_resource_texture2d (float,float,float,float) t0
        dcl_function_table ft5 = {fb5}
        dcl_interface fp0[1][1] = {ft0, ft1, ft2}
        dcl_interface_dynamicindexed fp1[2][1] = {ft3, ft4, ft5}
        fcall fp0[0][0]
        label fb5",
    );
}

/// The object in each slot, by its position among the names of the objects.
struct Bound {
    key: u32,
    second_light: u32,
}

impl Environment for Bound {
    fn input(&self, _: &Element, _: usize, _: InputSite) -> u32 {
        0
    }

    fn uniform(&self, view: View<'_>, offset: u32, _: Type) -> Option<u32> {
        Some(match scalar_at(view.resource, offset)?.path.as_str() {
            "key" => self.key,
            "lights[1]" => self.second_light,
            "chosen" => 1,
            path if path.starts_with("red") => 3f32.to_bits(),
            path if path.starts_with("green") => 5f32.to_bits(),
            "wood.gain" => 7f32.to_bits(),
            _ => return None,
        })
    }

    fn word(&self, _: View<'_>, _: u32, _: u32) -> u32 {
        unreachable!("there are no buffers")
    }

    fn texel(&self, _: View<'_>, _: TexelAddress) -> [u32; 4] {
        [100f32.to_bits(); 4]
    }

    fn extent(&self, _: View<'_>) -> Extent {
        Extent {
            size: [1; 3],
            layers: 1,
            levels: 1,
            samples: 1,
        }
    }
}

/// The first and last lanes of the result.
fn run(bytes: &[u8], key: u32, second_light: u32) -> [f32; 2] {
    run_program(&hlslc::internal::read(bytes).unwrap(), key, second_light)
}

fn run_program(program: &hlslc_vsir::Program, key: u32, second_light: u32) -> [f32; 2] {
    let outcome =
        interpret::run(program, &Bound { key, second_light }, &Settings::default()).unwrap();
    ["SV_TARGET0.x", "SV_TARGET0.w"].map(|wanted| {
        f32::from_bits(
            outcome
                .written
                .iter()
                .find(|(place, _)| place.to_string() == wanted)
                .unwrap()
                .1
                .bits,
        )
    })
}

#[test]
fn each_object_runs_its_own_method_on_its_own_data() {
    // Dark, green, red and wood: what each gives, and what it adds to the count.
    let objects = [(-1.0, 0.0), (5.0, 1.0), (3.0, 1.0), (700.0, 10.0)];
    for flags in [Flags::empty(), Flags::SKIP_OPTIMISATION] {
        let bytes = compile_with("ps_5_0", flags, CLASSES).unwrap();
        for (key, first) in (0..).zip(objects) {
            for (light, second) in (0..).zip(objects) {
                assert_eq!(
                    run(&bytes, key, light),
                    [first.0 + 2.0 * second.0, first.1 + second.1],
                    "{key} {light}"
                );
            }
        }
    }
}

#[test]
fn one_class_needs_no_call() {
    let text = "interface Light { float shine(); };
        class Flat : Light { float level; float shine() { return level; } };
        Light key; Flat red, green;
        float4 main() : SV_Target { return key.shine(); }";
    let bytes = compiled("ps_5_0", text);
    assert_lists(
        &bytes,
        "dcl_function_table ft0 = {}\ndcl_interface fp0[1][0] = {ft0}",
    );
    assert!(!listing(&bytes).contains("fcall"));
    assert_eq!([run(&bytes, 0, 0), run(&bytes, 1, 0)], [[5.0; 2], [3.0; 2]]);
}

#[test]
fn a_method_may_call_through_another_interface_and_return_early() {
    let text = "interface Light { float shine(); };
        interface Filter { float apply(Light light); };
        class Flat : Light { float level; float shine() { return level; } };
        class Dark : Light { float shine() { return -1; } };
        class Clear : Filter { float apply(Light light) { return light.shine(); } };
        class Dim : Filter {
            float apply(Light light) {
                float level = light.shine();
                [loop] for (int i = 0; i < 9; ++i) { if (level < 1) return level; level /= 2; }
                return 99;
            }
        };
        Filter key; Light lights[2]; Flat red;
        float4 main() : SV_Target { return key.apply(lights[1]) + 10; }";
    let bytes = compiled("ps_5_0", text);
    assert_eq!(
        [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(key, light)| run(&bytes, key, light)[0]),
        [9.0, 13.0, 9.0, 10.75]
    );
}

#[test]
fn what_cannot_be_linked_is_refused() {
    let shader = |classes: &str, call: &str| {
        format!(
            "interface I {{ float f(); }}; {classes} I all[2];
            float main(uint i : I) : SV_Target {{ return {call}; }}"
        )
    };
    let classes = "class A : I { float a; float f() { return a; } };";
    assert_eq!(refusal("ps_4_1", &shader(classes, "all[0].f()")), 3544);
    assert_eq!(refusal("ps_5_0", &shader("", "all[0].f()")), 3545);
    assert_eq!(
        refusal(
            "ps_5_0",
            &shader(
                "class A : I { float a; float f() { return ++a; } };",
                "all[0].f()"
            )
        ),
        3547
    );
    assert_eq!(refusal("ps_5_0", &shader(classes, "all[i].f()")), 4603);
}

#[test]
fn spirv_from_source_chooses_objects_as_the_bytecode_does() {
    let options = Options::new(Profile::parse("ps_5_0").unwrap()).spirv(Default::default());
    let module = hlslc::compile(
        Source::new("a.hlsl", CLASSES.as_bytes()),
        &options,
        &mut NoIncludes,
    )
    .unwrap();
    let source = Source::new("a.hlsl", CLASSES.as_bytes());
    let program = hlslc::internal::build(source, &options, &mut NoIncludes).unwrap();
    let bytes = compiled("ps_5_0", CLASSES);
    for key in 0..4 {
        for light in 0..4 {
            assert_eq!(
                run_program(&program, key, light),
                run(&bytes, key, light),
                "{key} {light}"
            );
        }
    }
    assert!(
        module
            .spirv_interface
            .unwrap()
            .descriptors
            .iter()
            .any(|descriptor| descriptor.name == "$ThisPointer")
    );
}
