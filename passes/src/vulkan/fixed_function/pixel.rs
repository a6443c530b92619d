//! The pixel shader's part: flat shading, point sprites, the alpha test and fog.

use std::f32::consts::LOG2_E;

use hlslc_common::arithmetic::Alu;
use hlslc_common::fixed_function::{AlphaFunction, FixedFunction, FogMode, Quantity};
use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};
use hlslc_vsir::{Builder, ElementId, Inst, Op, Program, Type, Value};

use super::{Lanes, Numbers, add_element, add_epilogue, find, fog_element, is_varying, write};
use crate::optimise::rebuild::{Rewrite, rebuild};
use crate::optimise::replace_functions;

/// Gives whether anything changed.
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
    let fog = state
        .fog
        .map(|mode| (mode, fog_element(program, Port::Input)));
    let lanes_of = |element: ElementId| usize::from(program.elements[element].lanes);
    let (fog, colour_lanes) = (
        fog.map(|(mode, element)| (mode, element, lanes_of(element))),
        lanes_of(target).min(3),
    );

    add_epilogue(program, [Some(target)], |b, [colour]| {
        if let Some((function, reference)) = alpha_test {
            let reference = numbers.scalar(b, Quantity::AlphaReference, reference);
            let passes = passes(b, function, colour[3], reference);
            let fails = b.alu(Alu::Not, &[passes]);
            b.effect(Op::Discard, &[fails]);
        }
        if let Some((mode, element, lanes)) = fog {
            let source = b.emit(Op::Input(element), Type::Float, lanes, &[Value::NONE])[0];
            let clearness = clearness(b, numbers, mode, source);
            let [red, green, blue, _] = state.fog_colour;
            let fog = numbers.vector(b, Quantity::FogColour, [red, green, blue]);
            let blended = [0, 1, 2].map(|lane| {
                let difference = b.subtract(colour[lane], fog[lane]);
                let share = b.alu(Alu::FMul, &[clearness, difference]);
                b.alu(Alu::FAdd, &[share, fog[lane]])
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
    for (_, colour) in program
        .elements
        .iter_mut()
        .filter(|(_, element)| is_input(element, "color"))
    {
        (colour.interpolation, changed) = (Interpolation::Constant, true);
    }
    changed
}

fn replace_coordinates(program: &mut Program) -> bool {
    if find(program, Port::Input, |element| {
        is_input(element, "texcoord")
    })
    .is_none()
    {
        return false;
    }
    let within_point = add_element(
        program,
        Port::Input,
        "POINT_COORDINATE",
        0,
        SystemValue::PointCoordinate,
        2,
    );
    replace_functions(program, |program, function| {
        Some(rebuild(
            function,
            false,
            &mut Sprite {
                program,
                within_point,
            },
        ))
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
        is_input(&self.program.elements[element], "texcoord").then(|| {
            let ([x, y, ..], zero) = (
                b.emit(Op::Input(self.within_point), Type::Float, 2, &[Value::NONE]),
                b.float(0.0),
            );
            [x, y, zero, zero].map(|lane| b.bitcast(lane, inst.ty))
        })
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
        FogMode::Exponential { density } | FogMode::ExponentialSquared { density } => {
            let is_squared = matches!(mode, FogMode::ExponentialSquared { .. });
            let scale = numbers.scalar(
                b,
                Quantity::FogScale,
                density * if is_squared { LOG2_E.sqrt() } else { LOG2_E },
            );
            let mut halvings = b.alu(Alu::FMul, &[source, scale]);
            if is_squared {
                halvings = b.alu(Alu::FMul, &[halvings, halvings]);
            }
            let exponent = b.alu(Alu::FNeg, &[halvings]);
            b.alu(Alu::Exp2, &[exponent])
        }
        _ => source,
    };
    b.alu(Alu::Saturate, &[share])
}
