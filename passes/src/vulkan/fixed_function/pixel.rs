//! The pixel shader's part: flat shading, point sprites, the alpha test and fog.

use std::f32::consts::LOG2_E;

use hlslc_common::arithmetic::Alu;
use hlslc_common::fixed_function::{AlphaFunction, FixedFunction, FogMode, Quantity};
use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};
use hlslc_vsir::{Builder, ElementId, Inst, Op, Program, Type, Value, formula};

use super::{Lanes, Numbers, add_epilogue, element, find, fog_element, is_varying, write};
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::replace_functions;

/// How a pixel is fogged.
struct Fog {
    mode: FogMode,
    /// The input that the vertex shader's fog arrives in, and its lanes.
    source: ElementId,
    source_lanes: usize,
}

/// Returns whether anything changed.
pub(super) fn emulate(program: &mut Program, state: &FixedFunction, numbers: &Numbers) -> bool {
    let flattened = state.flat_shading && flatten_colours(program);
    let replaced = state.point_sprites && replace_coordinates(program);
    let alpha_test = state
        .alpha_test
        .filter(|&(function, _)| function != AlphaFunction::Always);
    let target = find(program, Port::Output, |it| {
        it.system_value == SystemValue::Target && it.index == 0
    });
    let Some(target) = target.filter(|_| alpha_test.is_some() || state.fog.is_some()) else {
        return flattened || replaced;
    };
    let fog = state.fog.map(|mode| {
        let source = fog_element(program, Port::Input);
        let source_lanes = program.elements[source].lanes.into();
        Fog {
            mode,
            source,
            source_lanes,
        }
    });
    // Fog leaves alpha as it is.
    let colour_lanes = usize::from(program.elements[target].lanes).min(3);

    add_epilogue(program, [Some(target)], |b, [colour]| {
        if let Some((function, reference)) = alpha_test {
            let reference = numbers.scalar(b, Quantity::AlphaReference, reference);
            let passes = passes(b, function, colour[3], reference);
            let fails = b.alu(Alu::Not, &[passes]);
            b.effect(Op::Discard, &[fails]);
        }
        if let Some(fog) = &fog {
            let source = b.emit(
                Op::Input(fog.source),
                Type::Float,
                fog.source_lanes,
                &[Value::NONE],
            );
            let clearness = clearness(b, numbers, fog.mode, source[0]);
            let [red, green, blue, _] = state.fog_colour;
            let fog_colour = numbers.vector(b, Quantity::FogColour, [red, green, blue]);
            let blended = [0, 1, 2].map(|lane| {
                let difference = b.subtract(colour[lane], fog_colour[lane]);
                let share = b.alu(Alu::FMul, &[clearness, difference]);
                b.alu(Alu::FAdd, &[share, fog_colour[lane]])
            });
            write(b, target, &blended[..colour_lanes]);
        }
    });
    true
}

fn is_input(element: &Element, semantic: &str) -> bool {
    element.port == Port::Input && is_varying(element, semantic)
}

fn flatten_colours(program: &mut Program) -> bool {
    let mut changed = false;
    for (_, element) in program.elements.iter_mut() {
        if is_input(element, "color") {
            element.interpolation = Interpolation::Constant;
            changed = true;
        }
    }
    changed
}

/// Makes each `TEXCOORD` input give the position within the point.
fn replace_coordinates(program: &mut Program) -> bool {
    if find(program, Port::Input, |it| is_varying(it, "texcoord")).is_none() {
        return false;
    }
    let input = element(
        Port::Input,
        "POINT_COORDINATE",
        SystemValue::PointCoordinate,
        2,
    );
    let within_point = program.elements.alloc(input);
    replace_functions(program, |program, function| {
        let mut sprite = Sprite {
            program,
            within_point,
        };
        Some(rebuild(function, Folding::Exact, &mut sprite))
    })
}

struct Sprite<'a> {
    program: &'a Program,
    within_point: ElementId,
}

impl Rewrite<'_> for Sprite<'_> {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, _: &[Value]) -> Option<Lanes> {
        let (Op::Input(element) | Op::Interpolate(element, _)) = inst.op else {
            return None;
        };
        if !is_input(&self.program.elements[element], "texcoord") {
            return None;
        }
        let [x, y, ..] = b.emit(Op::Input(self.within_point), Type::Float, 2, &[Value::NONE]);
        let zero = b.float(0.0);
        Some([x, y, zero, zero].map(|lane| b.bitcast(lane, inst.ty)))
    }
}

fn passes(b: &mut Builder, function: AlphaFunction, alpha: Value, reference: Value) -> Value {
    match function {
        AlphaFunction::Less => b.alu(Alu::FLt, &[alpha, reference]),
        AlphaFunction::Equal => b.alu(Alu::FEq, &[alpha, reference]),
        AlphaFunction::LessEqual => b.alu(Alu::FGe, &[reference, alpha]),
        AlphaFunction::Greater => b.alu(Alu::FLt, &[reference, alpha]),
        AlphaFunction::NotEqual => b.alu(Alu::FNe, &[alpha, reference]),
        AlphaFunction::GreaterEqual => b.alu(Alu::FGe, &[alpha, reference]),
        _ => b.boolean(function == AlphaFunction::Always),
    }
}

/// The share of the pixel's own colour, from 0 to 1.
fn clearness(b: &mut Builder, numbers: &Numbers, mode: FogMode, source: Value) -> Value {
    let share = match mode {
        FogMode::Linear { start, end } => {
            let scale = numbers.scalar(b, Quantity::FogScale, 1.0 / (end - start));
            let end = numbers.scalar(b, Quantity::FogEnd, end);
            let left = b.subtract(end, source);
            b.alu(Alu::FMul, &[left, scale])
        }
        FogMode::Exponential { density } => {
            let scale = numbers.scalar(b, Quantity::FogScale, density * LOG2_E);
            formula!(b, (Exp2 (FNeg (FMul source scale))))
        }
        FogMode::ExponentialSquared { density } => {
            let scale = numbers.scalar(b, Quantity::FogScale, density * LOG2_E.sqrt());
            let scaled = formula!(b, (FMul source scale));
            formula!(b, (Exp2 (FNeg (FMul scaled scaled))))
        }
        _ => source,
    };
    b.alu(Alu::Saturate, &[share])
}
