//! `EvaluateAttributeCentroid` and its kin, which need to know the input that their argument is a copy of.
//!
//! SSA values show that themselves. For statics and indexed arrays, every store is noted: a word whose stores all write
//! one lane of one input is a copy of that lane. Functions are not lowered in the order in which they run, so a store
//! that spoils this after an evaluation relied on it is an error too.

use hlslc_common::signature::{Interpolation, SystemValue};
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{FunctionId, Intrinsic};
use hlslc_vsir::{self as vsir, ElementId, InterpolateAt, Op, Value, VariableId};
use rustc_hash::FxHashMap;

use super::arguments::{Arguments, Fact};
use super::lanes::padded;
use super::{Lanes, Lowerer, Result};

/// The offsets that `EvaluateAttributeSnapped` takes, in sixteenths of a pixel.
const SNAP_OFFSETS: std::ops::RangeInclusive<i32> = -8..=7;

/// One lane of an input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct InputLane {
    pub element: ElementId,
    pub lane: usize,
}

/// A variable, a row and a lane.
type Word = (VariableId, u32, usize);

#[derive(Clone, Copy)]
struct Contents {
    /// What every store so far has written, if that is one lane of an input.
    input: Option<InputLane>,
    is_evaluated: bool,
}

/// What the words of variables are copies of. A word that has no entry has not been stored to.
#[derive(Default)]
pub(super) struct InputCopies(FxHashMap<Word, Contents>);

/// Where in the pixel an input is evaluated.
#[derive(Clone, Copy)]
struct Location {
    kind: InterpolateAt,
    operands: [Value; 2],
}

/// Whether the first argument has to be an input of the shader.
pub(super) fn evaluates_input(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        EvaluateAttributeCentroid | EvaluateAttributeAtSample | EvaluateAttributeSnapped
    )
}

impl Lowerer<'_> {
    /// Whether copies of inputs have to be followed.
    pub(super) fn follows_inputs(&mut self) -> bool {
        self.profile.kind == ShaderKind::Pixel
            && self.profile.major >= 5
            && self.survey().evaluates_inputs
    }

    /// The lane of an input that `value` is a copy of.
    fn copied_input(&mut self, value: Value) -> Option<InputLane> {
        let function = self.b.function();
        match function.op(value) {
            Op::Input(element) => Some(InputLane {
                element,
                lane: value.lane(),
            }),
            Op::Load { variable, row } if function.args(value.inst())[0].is_none() => {
                self.input_copies
                    .0
                    .get(&(variable, row, value.lane()))?
                    .input
            }
            _ => None,
        }
    }

    /// As [`Self::copied_input`], for code that relies on the answer.
    fn evaluated_input(&mut self, value: Value) -> Option<InputLane> {
        match self.b.function().op(value) {
            Op::Load { variable, row } if self.b.function().args(value.inst())[0].is_none() => {
                self.rely_on((variable, row, value.lane()))
            }
            _ => self.copied_input(value),
        }
    }

    /// Tells a callee which of its arguments are inputs.
    pub(super) fn pass_inputs(&mut self, callee: FunctionId, gathered: &mut Arguments) {
        let footprint = self.footprints.of_function(self.module, callee);
        let evaluates = footprint.is_none_or(|footprint| footprint.evaluates_inputs());
        for (position, &value) in gathered.lanes.iter().enumerate() {
            // To rely on a variable forbids changing it, so that is only done for a callee that needs it.
            if evaluates || matches!(self.b.function().op(value), Op::Input(_)) {
                gathered.facts.extend(
                    self.evaluated_input(value)
                        .map(|input| Fact::Input(position, input)),
                );
            }
        }
    }

    fn rely_on(&mut self, word: Word) -> Option<InputLane> {
        let contents = self.input_copies.0.get_mut(&word)?;
        contents.is_evaluated |= contents.input.is_some();
        contents.input
    }

    /// Notes a store, given the operands of its [`Op::Store`].
    pub(super) fn note_store(
        &mut self,
        variable: VariableId,
        row: u32,
        args: &[Value; 5],
    ) -> Result {
        let declared = &self.program.variables[variable];
        let rows = if args[0].is_some() {
            0..declared.rows
        } else {
            row..row + 1
        };
        // Where the store may not happen, the word may keep the value that it starts with.
        let is_conditional = self.frame.open_branches > 0 || !self.frame.loops.is_empty();
        let is_certain = args[0].is_none() && (declared.initial.is_empty() || !is_conditional);
        self.spend(rows.len())?;
        for (lane, &value) in args[1..]
            .iter()
            .enumerate()
            .filter(|(_, value)| value.is_some())
        {
            let input = self.copied_input(value).filter(|_| is_certain);
            for row in rows.clone() {
                let first = Contents {
                    input,
                    is_evaluated: false,
                };
                let contents = self
                    .input_copies
                    .0
                    .entry((variable, row, lane))
                    .or_insert(first);
                if contents.input != input {
                    contents.input = None;
                    if contents.is_evaluated {
                        return self.fail(
                            Diag::EvaluatedNonInput,
                            "this changes a copy of an input that is evaluated elsewhere",
                        );
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn evaluate_input(
        &mut self,
        intrinsic: Intrinsic,
        inputs: &[Lanes],
    ) -> Result<Lanes> {
        let can_evaluate = self.profile.major >= 5 && self.profile.kind == ShaderKind::Pixel;
        self.require(can_evaluate, Diag::EvaluationNotInProfile, intrinsic.name())?;
        let kind = match intrinsic {
            Intrinsic::EvaluateAttributeAtSample => InterpolateAt::Sample,
            Intrinsic::EvaluateAttributeSnapped => InterpolateAt::Snapped,
            _ => InterpolateAt::Centroid,
        };
        let operands: &[Value] = inputs.get(1).map_or(&[], |lanes| lanes);
        let mut offsets = operands
            .iter()
            .filter_map(|&offset| self.b.function().constant(offset));
        if kind == InterpolateAt::Snapped
            && offsets.any(|bits| !SNAP_OFFSETS.contains(&bits.cast_signed()))
        {
            return self.fail(
                Diag::SnappedOffsetOutOfRange,
                "a snapped offset must lie between -8 and 7",
            );
        }
        let location = Location {
            kind,
            operands: padded(operands),
        };
        let mut results = Lanes::new();
        for lanes in inputs[0].chunk_by(|a, b| a.inst() == b.inst()) {
            let function = self.b.function();
            match (
                function.op(lanes[0]),
                function.args(lanes[0].inst()).first(),
            ) {
                (Op::Load { variable, row }, Some(&index)) if index.is_some() => {
                    results.extend(self.evaluate_indexed(variable, row, index, lanes, location)?);
                }
                _ => {
                    for &lane in lanes {
                        let input = self.evaluated_input(lane);
                        results.push(self.interpolate(
                            input,
                            self.b.function().ty(lane),
                            location,
                        )?);
                    }
                }
            }
        }
        Ok(results)
    }

    /// Evaluates every row of an array of inputs into a new array, and indexes that.
    fn evaluate_indexed(
        &mut self,
        array: VariableId,
        row: u32,
        index: Value,
        lanes: &[Value],
        location: Location,
    ) -> Result<Lanes> {
        let declared = vsir::Variable {
            initial: Vec::new(),
            ..self.program.variables[array].clone()
        };
        let (ty, rows, width) = (declared.ty, declared.rows, declared.lanes.into());
        let variable = self.program.variables.alloc(declared);
        self.spend(rows as usize)?;
        for row in 0..rows {
            let mut args = [Value::NONE; 5];
            for lane in lanes.iter().map(|lane| lane.lane()) {
                let input = self.rely_on((array, row, lane));
                args[1 + lane] = self.interpolate(input, ty, location)?;
            }
            self.b.effect(Op::Store { variable, row }, &args);
        }
        let loaded = self.b.emit(Op::Load { variable, row }, ty, width, &[index]);
        Ok(lanes.iter().map(|lane| loaded[lane.lane()]).collect())
    }

    fn interpolate(
        &mut self,
        input: Option<InputLane>,
        ty: vsir::Type,
        location: Location,
    ) -> Result<Value> {
        let Some(InputLane { element, lane }) = input else {
            return self.fail(
                Diag::EvaluatedNonInput,
                "only an input of the shader, unchanged, can be evaluated elsewhere",
            );
        };
        let declared = &self.program.elements[element];
        if declared.system_value == SystemValue::Position {
            return self.fail(
                Diag::PositionEvaluated,
                "the position cannot be evaluated elsewhere",
            );
        }
        let lanes = declared.lanes.into();
        Ok(match declared.interpolation {
            Interpolation::Constant => {
                self.b.emit(Op::Input(element), ty, lanes, &[Value::NONE])[lane]
            }
            _ => self.b.emit(
                Op::Interpolate(element, location.kind),
                ty,
                lanes,
                &location.operands,
            )[lane],
        })
    }
}
