//! What a pass from another crate can do to control flow and to the interface, and the built-in
//! passes that do the same. Each test compares a shader after a pass with one whose source says it.

mod examples;
mod instrument;

use std::sync::{Arc, Mutex};

use hlslc::diff::{Verdict, diff};
use hlslc::pass::{
    Constant, Function, Instruction, Jump, NewResource, Opcode, Pass, Place, Stage, Type,
};
use hlslc::{Error, NoIncludes, Options, Output, Profile, Source, Workbench};

fn compile(profile: &str, text: &str, workbench: Workbench) -> Result<Output, Error> {
    let options = Options::new(Profile::parse(profile).unwrap()).workbench(Arc::new(workbench));
    hlslc::compile(
        Source::new("a.hlsl", text.as_bytes()),
        &options,
        &mut NoIncludes,
    )
}

/// With `workbench`, the source `before` computes what `after` computes without it.
#[track_caller]
fn assert_becomes(profile: &str, before: &str, workbench: Workbench, after: &str) -> Output {
    let output =
        compile(profile, before, workbench).unwrap_or_else(|error| panic!("{profile}: {error}"));
    let expected = compile(profile, after, Workbench::new()).unwrap();
    let report = diff(
        &expected.bytes,
        &output.bytes,
        &hlslc::diff::Options::default().trials(16),
    );
    assert_eq!(
        report.verdict(),
        Verdict::Same,
        "{profile}: {report}\n{}",
        listing(&output)
    );
    output
}

fn listing(output: &Output) -> String {
    hlslc::disassemble(&output.bytes, Default::default()).unwrap()
}

fn after(anchor: &str, run: impl Fn(&mut Function<'_>) + Send + Sync + 'static) -> Workbench {
    let workbench = Workbench::new().pass(Pass::new("mine", "", run));
    workbench.insert_after(anchor, "mine").unwrap()
}

fn find(function: &Function<'_>, opcode: Opcode) -> Instruction {
    let mut instructions = function.instructions().into_iter();
    instructions
        .find(|&it| function.opcode(it) == opcode)
        .unwrap()
}

fn pixel_shader(body: &str) -> String {
    format!("float4 main(float4 v : TEXCOORD) : SV_Target {{ {body} }}")
}

#[test]
fn a_new_loop_carries_values_and_breaks() {
    // Squares what `sqrt` gives, three times.
    let square_thrice = |function: &mut Function<'_>| {
        let root = find(function, Opcode::Sqrt);
        let start = function.results(root)[0];
        let users = function.users(start);
        let [zero, one, three] = [0, 1, 3].map(|it| function.literal(Constant::Int(it)));
        let new = function.insert_loop(Place::After(root), &[zero, start]);
        let [count, value] = function.parameters(new.header)[..] else {
            panic!()
        };
        let result = function.add_parameter(new.merge, Type::Float);

        let is_done = function.compute(
            Place::EndOf(new.header),
            Opcode::IGe,
            Type::Bool,
            [count, three],
        );
        let test = function.insert_if(Place::EndOf(new.header), is_done);
        function.set_end(test.then, Jump::Break, &[value]);
        let body = Place::EndOf(test.merge);
        let next = function.compute(body, Opcode::IAdd, Type::Int, [count, one]);
        let square = function.compute(body, Opcode::FMul, Type::Float, [value, value]);
        function.set_end(test.merge, Jump::Continue, &[next, square]);
        function.set_operand(users[0], 0, result);
    };
    let before = pixel_shader("return frac(sqrt(v.x));");
    let expected = pixel_shader("float r = sqrt(v.x); r *= r; r *= r; r *= r; return frac(r);");
    // The second has no loops, so this one has to be unrolled.
    for profile in ["ps_5_0", "ps_2_0"] {
        assert_becomes(profile, &before, after("inline", square_thrice), &expected);
    }
}

#[test]
fn a_construct_is_removed_with_all_that_is_inside_it() {
    let remove_branch = |function: &mut Function<'_>| {
        let entry = function.blocks()[0];
        let seven = function.literal(Constant::Float(7.0));
        function.remove_construct(entry, &[seven]);
        assert_eq!(function.blocks(), [entry]);
    };
    let before = pixel_shader(
        "float r = 1; if (v.x > 0.5) { for (int i = 0; i < v.y; i++) r += v.z; } return r * v;",
    );
    assert_becomes(
        "ps_5_0",
        &before,
        after("dce", move |function| {
            if function.blocks().len() > 1 {
                remove_branch(function);
            }
        }),
        &pixel_shader("return 7 * v;"),
    );
}

#[test]
fn a_new_texture_takes_a_free_register_before_and_after_binding() {
    let before = "Texture2D old : register(t0); Texture2D other; SamplerState filter;
        float4 main(float4 v : TEXCOORD) : SV_Target {
            return sqrt(v.x) + old.Sample(filter, v.xy) + other.Sample(filter, v.zw);
        }";
    let expected = before
        .replace(
            "SamplerState filter;",
            "Texture2D noise; SamplerState filter;",
        )
        .replace("sqrt(v.x)", "sqrt(noise.Load(0).x)");
    let read_noise = |function: &mut Function<'_>| {
        let noise = function
            .add_resource("noise", NewResource::Texture2D, None)
            .unwrap();
        assert!(
            function
                .add_resource("old", NewResource::Texture2D, None)
                .is_err()
        );
        assert!(
            function
                .add_resource("more", NewResource::Texture2D, Some(0))
                .is_err()
        );
        let root = find(function, Opcode::Sqrt);
        let zero = function.literal(Constant::Int(0));
        let mut operands = [None; 18];
        operands[0] = Some(noise);
        for coordinate_or_level in [2, 3, 9] {
            operands[coordinate_or_level] = Some(zero);
        }
        let texel = function.insert(
            Place::Before(root),
            Opcode::TextureFetch,
            &[Type::Float; 4],
            operands,
        );
        function.set_operand(root, 0, function.results(texel)[0]);
    };
    for profile in ["ps_5_0", "ps_5_1"] {
        for anchor in ["generic", "bind-resources"] {
            let output = assert_becomes(profile, before, after(anchor, read_noise), &expected);
            let reflection = hlslc::reflect(&output.bytes).unwrap();
            let textures = reflection.resources.iter().filter(|it| it.name != "filter");
            let registers: Vec<_> = textures
                .map(|it| (it.name.as_str(), it.register.unwrap()))
                .collect();
            assert_eq!(
                registers,
                [("old", 0), ("other", 1), ("noise", 2)],
                "{profile} {anchor}"
            );
        }
    }
}

#[test]
fn a_new_input_and_uniform_reach_a_new_output() {
    let show_input = |function: &mut Function<'_>| {
        let input = function.add_input("TEXCOORD5", Type::Float, 2).unwrap();
        let scale = function.add_uniform("scale").unwrap();
        let output = function.add_output("SV_Target1", Type::Float, 4).unwrap();
        let end = Place::EndOf(function.blocks()[0]);
        let product = function.compute(end, Opcode::FMul, Type::Float, [input[1], scale[2]]);
        function.write_output(end, output, [product; 4]);
    };
    let expected = "cbuffer scale { float4 scale; }
        float4 main(float4 v : TEXCOORD, float2 w : TEXCOORD5, out float4 o : SV_Target1) : SV_Target {
            o = w.y * scale.z;
            return v;
        }";
    for profile in ["ps_5_0", "ps_3_0", "ps_4_0_level_9_3"] {
        assert_becomes(
            profile,
            &pixel_shader("return v;"),
            after("generic", show_input),
            expected,
        );
    }
}

#[test]
fn a_pass_of_the_legal_stage_sees_vectors_and_sets_modifiers() {
    let negate_and_clamp = Pass::new("mine", "", |function| {
        let product = find(function, Opcode::FMul);
        assert_eq!(function.results(product).len(), 4);
        for (position, operand) in function.operands(product).into_iter().take(4).enumerate() {
            function.set_operand(product, position, operand.unwrap().negated());
        }
        function.saturate(product);
    });
    let workbench = Workbench::new().pass(negate_and_clamp.stage(Stage::Legal));
    assert_becomes(
        "ps_5_0",
        &pixel_shader("return v * (v.wzyx - 0.5);"),
        workbench.insert_after("pack", "mine").unwrap(),
        &pixel_shader("return saturate(-v * (v.wzyx - 0.5));"),
    );
}

#[test]
fn the_managers_analyses_answer_and_follow_edits() {
    let seen = Arc::new(Mutex::new(None));
    let shared = seen.clone();
    let look = move |function: &mut Function<'_>| {
        let [mask, sine] = [Opcode::And, Opcode::Saturate].map(|it| find(function, it));
        let [masked, clamped] = [mask, sine].map(|it| function.results(it)[0]);
        let before = function.integer_range(masked);
        let narrower = function.literal(Constant::Int(3));
        function.set_operand(mask, 1, narrower);
        *shared.lock().unwrap() = Some((
            [before, function.integer_range(masked)],
            function.float_range(clamped),
            [masked, clamped].map(|value| function.is_uniform(value)),
        ));
    };
    let source = format!(
        "uint u; {}",
        pixel_shader("return (u & 15) * saturate(v.x);")
    );
    compile("ps_5_0", &source, after("generic", look)).unwrap();
    let expected = ([Some(0..=15), Some(0..=3)], Some(0.0..=1.0), [true, false]);
    assert_eq!(*seen.lock().unwrap(), Some(expected));
}
