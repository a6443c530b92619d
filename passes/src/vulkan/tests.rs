//! The passes of `spirv-translate`, checked by the values that the interpreter computes afterwards.

use hlslc_common::fixed_function::{
    AlphaFunction, Bump, FixedFunction, FogMode, FogSource, Quantity, Uniform,
};
use hlslc_common::reflection::{RegisterClass, Shape};
use hlslc_common::signature::{Element, Interpolation, SystemValue};
use hlslc_common::{Diagnostic, Diagnostics, OptimisationLevel};
use hlslc_interpreter::{
    self as interpret, Environment, Extent, InputSite, Location, TexelAddress, View,
};
use hlslc_vsir::{Program, Type, text, verify};

use crate::manager::{Manager, Pipeline};

/// Each input is `(0, 0.25, 0.5, 0.75)`, and the position within a point is 9 on both axes. Word
/// `n` of constant buffer `r` holds the float `100 r + n`, and a texture is filled with its
/// register's number.
struct Counting;

impl Environment for Counting {
    fn input(&self, element: &Element, lane: usize, _: InputSite) -> u32 {
        if element.system_value == SystemValue::PointCoordinate {
            9.0
        } else {
            lane as f32 / 4.0
        }
        .to_bits()
    }

    fn uniform(&self, view: View<'_>, offset: u32, _: Type) -> Option<u32> {
        assert_eq!(view.resource.class, RegisterClass::ConstantBuffer);
        (offset < view.resource.size)
            .then_some(((100 * view.resource.register? + offset / 4) as f32).to_bits())
    }

    fn word(&self, _: View<'_>, _: u32, _: u32) -> u32 {
        unreachable!("no shader here has a buffer")
    }

    fn texel(&self, view: View<'_>, _: TexelAddress) -> [u32; 4] {
        assert_eq!(
            (view.resource.class, view.resource.shape),
            (RegisterClass::View, Shape::Texture2D)
        );
        [(view.resource.register.unwrap() as f32).to_bits(); 4]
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

fn try_translate(source: &str, state: &FixedFunction) -> Result<Program, Diagnostic> {
    let mut program = text::parse(&source.replace(';', "\n")).unwrap();
    let pipeline = Pipeline::parse(
        "expand-legacy-operations, spirv-translate",
        OptimisationLevel::O1,
        &[],
    )
    .unwrap();
    let (mut manager, mut diagnostics) = (Manager::default(), Diagnostics::new("test"));
    manager.fixed_function = Some(state);
    manager
        .run(&pipeline, &mut program, &mut diagnostics)
        .map_err(|_| diagnostics.into_items().remove(0))?;
    verify::verify(&program).unwrap();
    Ok(program)
}

/// The lanes that the translated shader writes to `semantic`; none if it discards the pixel.
fn output(source: &str, state: &FixedFunction, wanted: &str) -> Vec<f32> {
    let outcome = interpret::run(
        &try_translate(source, state).unwrap(),
        &Counting,
        &Default::default(),
    )
    .unwrap();
    let is_wanted =
        |place: &Location| matches!(place, Location::Output { semantic, .. } if semantic == wanted);
    outcome
        .written
        .iter()
        .filter(|(place, _)| is_wanted(place))
        .map(|(_, it)| f32::from_bits(it.bits))
        .collect()
}

fn state(set: impl FnOnce(&mut FixedFunction)) -> FixedFunction {
    let mut state = FixedFunction::default();
    set(&mut state);
    state
}

/// A pixel shader that reads `%in`, and must set the colour `@out`.
fn pixel(profile: &str, declarations: &str, body: &str) -> String {
    format!(
        r#"vsir 2 {profile} generic; {declarations}
        element @in semantic="TEXCOORD" interpolation=linear lanes=4
        element @tint semantic="COLOR" interpolation=linear lanes=4
        element @out port=output semantic="COLOR" system_value=target lanes=4
        function @main; start:; %in: float4 = input @in; {body}; return"#
    )
}

/// A vertex shader whose position is `(1, 2, 3, 4)`, and that leaves early.
fn vertex(profile: &str, semantic: &str, value: &str) -> String {
    format!(
        r#"vsir 2 {profile} generic
        element @in semantic="A" lanes=4
        element @position port=output semantic="POSITION" system_value=position lanes=4
        element @other port=output {semantic}
        function @main; start:; %in: float4 = input @in; output @other {value}
        %early: bool = flt %in.x, 0.1; if %early then a else b merge c
        a:; output @position (1.0 2.0 3.0 4.0); return
        b:; jump c; c:; output @position %in; return"#
    )
}

const SPECULAR: &str = r#"semantic="COLOR" index=1 lanes=4"#;

#[test]
fn registers_become_rows_of_their_bank_s_buffer() {
    let declarations = r#"resource @m bank=c shape=constants size=32 count=2 register=3
        resource @n bank=i shape=constants size=16 count=1 register=1
        resource @f bank=b shape=constants size=16 count=1 register=2"#;
    let body = "%m: float4 = uniform @m[1]; %n: int4 = uniform @n[0]; %f: bool4 = uniform @f[0]; %w: float = mov %n.y
        %i: int = ftoi %in.x; %j: int = iadd %i, 7; %past: float4 = uniform @m[0] %j
        %s: float = select %f.x, 5.0, 6.0; output @out (%m.z %w %s %past.x)";
    // c4.z is word 18 of buffer 0, i1.y word 5 of buffer 1, and c10.x word 40. b2 is not zero.
    assert_eq!(
        output(
            &pixel("ps_3_0", declarations, body),
            &FixedFunction::default(),
            "SV_TARGET"
        ),
        [18.0, 105.0, 5.0, 40.0]
    );
}

#[test]
fn a_sampler_of_one_dimension_reads_a_flat_texture_in_its_register() {
    let body = "%s: handle = resource @s; %t: float4 = texture sample _, %s, %in.x; output @out %t";
    let source = pixel(
        "ps_2_0",
        "resource @s bank=s shape=texture1d count=1 register=5",
        body,
    );
    assert_eq!(
        output(&source, &FixedFunction::default(), "SV_TARGET"),
        [5.0; 4]
    );
}

#[test]
fn zero_times_a_pole_is_zero_only_in_direct3d_9() {
    let body = "%r: float = rcp %in.x; %n: float = fneg %r; %a: float = fmul %in.x, %n; %b: float = fmul %in.y, %r
        %c: float = dot (%r %in.z), (%in.x %in.z); %d: float = fdiv %in.x, %in.x; output @out (%a %b %c %d)";
    assert_eq!(
        output(
            &pixel("ps_3_0", "", body),
            &FixedFunction::default(),
            "SV_TARGET"
        ),
        [0.0, f32::INFINITY, 0.25, 0.0]
    );
    assert!(
        output(
            &pixel("ps_4_0", "", body),
            &FixedFunction::default(),
            "SV_TARGET"
        )[0]
        .is_nan()
    );
}

#[test]
fn only_early_models_clamp_colours() {
    let colour = |profile| {
        output(
            &vertex(profile, SPECULAR, "(-1.0 %in.z 2.0 1.0)"),
            &FixedFunction::default(),
            "COLOR",
        )
    };
    assert_eq!(colour("vs_2_0"), [0.0, 0.5, 1.0, 1.0]);
    assert_eq!(colour("vs_3_0"), [-1.0, 0.5, 2.0, 1.0]);
    let colour = |profile| {
        output(
            &pixel(profile, "", "output @out (-1.0 0.5 2.0 1.0)"),
            &FixedFunction::default(),
            "SV_TARGET",
        )
    };
    assert_eq!((colour("ps_1_4")[2], colour("ps_2_0")[2]), (1.0, 2.0));
}

#[test]
fn the_alpha_test_keeps_what_compares_true() {
    use AlphaFunction::*;
    let keeps = |function, reference| {
        let state = state(|it| it.alpha_test = Some((function, reference)));
        !output(&pixel("ps_2_0", "", "output @out %in"), &state, "SV_TARGET").is_empty()
    };
    let functions = [
        Never,
        Less,
        Equal,
        LessEqual,
        Greater,
        NotEqual,
        GreaterEqual,
        Always,
    ];
    // The bits of a function's number say whether it passes less, equal and greater alphas.
    for (number, function) in functions.into_iter().enumerate() {
        let expected = [1, 2, 4].map(|bit| number & bit != 0);
        assert_eq!(
            [1.0, 0.75, 0.5].map(|reference| keeps(function, reference)),
            expected,
            "{function:?}"
        );
    }
}

#[test]
fn clip_planes_measure_the_final_position() {
    let state = state(|it| {
        it.clip_planes[1] = Some([1.0, 0.0, -1.0, 0.0]);
        it.clip_planes[6] = Some([0.0; 4]);
        it.uniforms
            .push(Uniform::new(Quantity::ClipPlane(6), 0, 1, 8));
    });
    // The position is (1, 2, 3, 4), and the second plane is (2, 3, 4, 5), from the buffer.
    assert_eq!(
        output(
            &vertex("vs_4_0", SPECULAR, "%in"),
            &state,
            "SV_CLIPDISTANCE"
        ),
        [-2.0, 40.0]
    );
}

#[test]
fn too_many_distances_and_misplaced_uniforms_are_errors() {
    let source = vertex(
        "vs_4_0",
        r#"semantic="SV_CullDistance" system_value=cull_distance lanes=1"#,
        "1.0",
    );
    let error = |state| try_translate(&source, &state).unwrap_err().message;
    assert!(error(state(|it| it.clip_planes = [Some([1.0; 4]); 8])).contains("there are 9"));
    assert!(
        error(state(|it| it.uniforms.push(Uniform::new(
            Quantity::FogEnd,
            0,
            0,
            2
        ))))
        .contains("byte 2")
    );
}

#[test]
fn the_shader_s_own_point_size_wins_and_is_clamped() {
    let state = state(|it| {
        it.point_size = Some(1.0);
        it.point_size_range = Some((2.0, 8.0));
    });
    let own = r#"semantic="PSIZE" system_value=point_size lanes=1"#;
    assert_eq!(
        output(&vertex("vs_3_0", own, "20.0"), &state, "SV_POINTSIZE"),
        [8.0]
    );
    assert_eq!(
        output(&vertex("vs_3_0", SPECULAR, "%in"), &state, "SV_POINTSIZE"),
        [2.0]
    );
}

#[test]
fn a_geometry_shader_sizes_each_point() {
    let source = r#"vsir 2 gs_5_0 generic
        attributes input_primitive=point input_vertices=1 output_vertices=2 topologies=[line_strip none none none]
        element @out port=output semantic="SV_Position" system_value=position lanes=4
        entry @main; function @main; start:; emit 0; emit 0; return"#;
    let program = try_translate(source, &state(|it| it.point_size = Some(5.0))).unwrap();
    let text = program.to_string();
    let before_each_emit = text.split("emit 0").map(|part| part.contains("5.0"));
    assert_eq!(before_each_emit.collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn bump_state_comes_from_constants_and_from_buffers() {
    let read = |row: u32, state: &FixedFunction| {
        let buffer = "resource @bump bank=cb shape=constants size=256 count=1 register=3";
        let body = format!("%row: float4 = uniform @bump[{row}]; output @out %row");
        output(&pixel("ps_1_4", buffer, &body), state, "SV_TARGET")
    };
    let mut second = Bump::default();
    second.matrix = [0.5, 0.25, 0.125, 0.75];
    second.luminance_scale = 0.375;
    let state = state(|it| {
        it.bump = Some(vec![Bump::default(), second]);
        it.uniforms
            .push(Uniform::new(Quantity::LuminanceOffset(1), 0, 1, 4));
    });
    assert_eq!(read(2, &state), second.matrix);
    assert_eq!(read(3, &state), [0.375, 1.0, 0.0, 0.0]);
    assert_eq!(read(4, &state), [0.0; 4]);
}

#[test]
fn fog_comes_from_the_chosen_source() {
    let fog = |other, value, source| {
        let state = state(|it| {
            it.fog = Some(FogMode::Vertex);
            it.fog_source = source;
        });
        output(&vertex("vs_3_0", other, value), &state, "FOG")
    };
    let own = r#"semantic="FOG" lanes=1"#;
    assert_eq!(fog(own, "0.125", FogSource::FogOrSpecular), [0.125]);
    assert_eq!(fog(SPECULAR, "%in", FogSource::FogOrSpecular), [0.75]);
    assert_eq!(fog(SPECULAR, "%in", FogSource::Fog), [0.0]);
    assert_eq!(
        [FogSource::Z, FogSource::W].map(|source| fog(own, "0.125", source)),
        [[3.0], [4.0]]
    );
}

#[test]
fn fog_blends_the_colour_and_spares_alpha() {
    let colour = |mode| {
        let state = state(|it| {
            it.fog = Some(mode);
            it.fog_colour = [1.0; 4];
        });
        output(&pixel("ps_2_0", "", "output @out %in"), &state, "SV_TARGET")
    };
    assert_eq!(colour(FogMode::Vertex), [1.0, 1.0, 1.0, 0.75]);
    assert_eq!(
        colour(FogMode::Linear {
            start: -1.0,
            end: 1.0
        }),
        [0.5, 0.625, 0.75, 0.75]
    );
    assert_eq!(
        colour(FogMode::Exponential { density: 2.0 }),
        [0.0, 0.25, 0.5, 0.75]
    );
}

#[test]
fn sprites_replace_coordinates_and_flat_shading_stops_interpolating_colours() {
    let state = state(|it| {
        it.point_sprites = true;
        it.flat_shading = true;
    });
    let source = pixel(
        "ps_2_0",
        "",
        "%tint: float4 = input @tint; output @out (%in.x %in.y %in.w %tint.y)",
    );
    assert_eq!(output(&source, &state, "SV_TARGET"), [9.0, 9.0, 0.0, 0.25]);
    let program = try_translate(&source, &state).unwrap();
    let modes: Vec<_> = program
        .elements
        .iter()
        .take(2)
        .map(|(_, element)| element.interpolation)
        .collect();
    assert_eq!(modes, [Interpolation::Linear, Interpolation::Constant]);
}
