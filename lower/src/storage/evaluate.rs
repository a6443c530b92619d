//! `EvaluateAttributeCentroid` and its kin, which read an input again at another point of the pixel.

use std::ops::RangeInclusive;

use hlslc_common::Diag;
use hlslc_hir::Intrinsic;
use hlslc_vsir::{self as vsir, InterpolateAt, Op, Value, Variable, VariableId};

use super::Storage;
use super::copies::Word;
use crate::types::padded;
use crate::varyings::InputLane;
use crate::{Lanes, Result};

/// The offsets that `EvaluateAttributeSnapped` takes, in sixteenths of a pixel.
const SNAP_OFFSETS: RangeInclusive<i32> = -8..=7;

/// Where in the pixel an input is evaluated.
#[derive(Clone, Copy)]
struct Point {
    kind: InterpolateAt,
    operands: [Value; 2],
}

impl Storage<'_, '_> {
    /// The input that `value` is a copy of. If a variable holds the copy, it may not change again.
    pub fn input_behind(&mut self, value: Value) -> Option<InputLane> {
        let function = self.code.function();
        self.memory.copies.rely_on_value(function, value)
    }

    /// Lowers a call of `intrinsic`, whose first input is what it evaluates.
    pub fn evaluate(&mut self, intrinsic: Intrinsic, inputs: &[Lanes]) -> Result<Lanes> {
        let point = self.point(intrinsic, inputs.get(1).map_or(&[], |lanes| lanes))?;
        let mut results = Lanes::new();
        for lanes in inputs[0].chunk_by(|a, b| a.inst() == b.inst()) {
            if point.kind == InterpolateAt::Vertex
                && let Some(word) = self.code.boolean_word(lanes[0])
            {
                let input = self.input_behind(word);
                let word = self.interpolate(input, vsir::Type::Int, point)?;
                let value = self.code.bitcast(word, vsir::Type::Bool);
                results.extend(lanes.iter().map(|_| value));
                continue;
            }
            let function = self.code.function();
            if let Op::Load { variable, row } = function.op(lanes[0])
                && let index = function.args(lanes[0].inst())[0]
                && index.is_some()
            {
                let variable = self.evaluate_array(variable, lanes, point)?;
                let copy = &self.memory.variables[variable];
                let op = Op::Load { variable, row };
                let loaded = self.code.emit(op, copy.ty, copy.lanes.into(), &[index]);
                results.extend(lanes.iter().map(|value| loaded[value.lane()]));
                continue;
            }
            for &value in lanes {
                let input = self.input_behind(value);
                let ty = self.code.function().ty(value);
                results.push(self.interpolate(input, ty, point)?);
            }
        }
        Ok(results)
    }

    fn point(&self, intrinsic: Intrinsic, operands: &[Value]) -> Result<Point> {
        let code = &*self.code;
        let can_evaluate = code.cx.rules.can_evaluate_inputs();
        code.require(can_evaluate, Diag::EvaluationNotInProfile, intrinsic.name())?;
        let kind = match intrinsic {
            Intrinsic::EvaluateAttributeAtSample => InterpolateAt::Sample,
            Intrinsic::EvaluateAttributeSnapped => InterpolateAt::Snapped,
            Intrinsic::GetAttributeAtVertex => InterpolateAt::Vertex,
            _ => InterpolateAt::Centroid,
        };
        let has_vertices = kind != InterpolateAt::Vertex || code.cx.rules.is_at_least((6, 0));
        code.require(has_vertices, Diag::EvaluationNotInProfile, intrinsic.name())?;
        let is_outside = |&offset| {
            let bits = code.function().constant(offset);
            bits.is_some_and(|bits| !SNAP_OFFSETS.contains(&bits.cast_signed()))
        };
        if kind == InterpolateAt::Snapped && operands.iter().any(is_outside) {
            let message = "a snapped offset must lie between -8 and 7";
            return code.fail(Diag::SnappedOffsetOutOfRange, message);
        }
        Ok(Point {
            kind,
            operands: padded(operands),
        })
    }

    /// Makes a variable like `array` that holds each of its rows, evaluated at `point`. Only the
    /// lanes that `wanted` were loaded from are filled.
    fn evaluate_array(
        &mut self,
        array: VariableId,
        wanted: &[Value],
        point: Point,
    ) -> Result<VariableId> {
        let mut declared = self.memory.variables[array].clone();
        declared.initial = Vec::new();
        let Variable { ty, rows, .. } = declared;
        let variable = self.memory.variables.alloc(declared);
        self.code.spend(rows as usize)?;
        for row in 0..rows {
            let mut values = [Value::NONE; 4];
            for lane in wanted.iter().map(|value| value.lane()) {
                let input = self.memory.copies.rely_on_word(Word {
                    variable: array,
                    row,
                    lane,
                });
                values[lane] = self.interpolate(input, ty, point)?;
            }
            let [x, y, z, w] = values;
            let args = [Value::NONE, x, y, z, w];
            self.code.effect(Op::Store { variable, row }, &args);
        }
        Ok(variable)
    }

    fn interpolate(
        &mut self,
        input: Option<InputLane>,
        ty: vsir::Type,
        point: Point,
    ) -> Result<Value> {
        let Some(input) = input else {
            let message = "only an input of the shader, unchanged, can be evaluated elsewhere";
            return self.code.fail(Diag::EvaluatedNonInput, message);
        };
        self.varyings
            .interpolate(self.code, input, ty, point.kind, point.operands)
    }
}
