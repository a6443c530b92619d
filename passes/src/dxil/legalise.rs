//! Replaces what DXIL lacks, or has only in later models.

use std::ops::RangeInclusive;

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::{Alu, Width};
use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::{ComponentType, Element, Port, SystemValue};
use hlslc_vsir::{
    Builder, ElementId, Function, Inst, InstId, Op, Program, Slot, TextureOp, TextureOperands,
    Type, Value, WaveOp,
};

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::{remove_dead_code, replace_functions};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "legalise-dxil",
    "Replaces what the profile's DXIL lacks, such as the test for a helper pixel, and the literals \
     that it forbids.",
    run,
)
.required();

/// The literals that may be a bias. A device limits others to the same range.
const BIASES: RangeInclusive<f32> = -16.0..=15.99;

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let coverage = coverage_for_helpers(program);
    Ok(replace_functions(program, |program, function| {
        let mut legaliser = Legaliser {
            program,
            function,
            coverage,
            is_helper: None,
            is_missing: false,
        };
        if !function.placed().any(|id| legaliser.lacks(id)) {
            return None;
        }
        let mut legal = rebuild(function, Folding::Exact, &mut legaliser);
        remove_dead_code(&mut legal);
        Some(legal)
    }))
}

/// The input `SV_Coverage`, if the test for a helper pixel needs it. A helper covers no sample.
fn coverage_for_helpers(program: &mut Program) -> Option<ElementId> {
    let function = &program.functions[program.entry?];
    let asks = || {
        function
            .placed()
            .any(|id| function[id].op == Op::Wave(WaveOp::IsHelperLane))
    };
    if program.profile.kind != ShaderKind::Pixel || program.profile.at_least(6, 6) || !asks() {
        return None;
    }
    let mut inputs = program
        .elements
        .iter()
        .filter(|(_, it)| it.port == Port::Input);
    let known = inputs
        .find(|(_, it)| it.system_value == SystemValue::Coverage)
        .map(|(id, _)| id);
    Some(known.unwrap_or_else(|| {
        program.elements.alloc(Element {
            semantic: "SV_Coverage".into(),
            system_value: SystemValue::Coverage,
            component_type: ComponentType::Uint,
            lanes: 1,
            ..Element::default()
        })
    }))
}

struct Legaliser<'a> {
    program: &'a Program,
    function: &'a Function,
    coverage: Option<ElementId>,
    /// Whether the pixel is a helper by now, if there is a `coverage`.
    is_helper: Option<Slot>,
    /// Whether DXIL lacks the instruction that is being copied.
    is_missing: bool,
}

impl Legaliser<'_> {
    fn lacks(&self, id: InstId) -> bool {
        let Self {
            program, function, ..
        } = *self;
        let is_shared = || matches!(function.op(function.args(id)[0]), Op::Resource(it) if program.resources[it].class == RegisterClass::Shared);
        match function[id].op {
            Op::Alu(Alu::Fma) => function[id].ty != Type::Double,
            Op::Wave(WaveOp::IsHelperLane) => !program.profile.at_least(6, 6),
            Op::Alu(Alu::IDiv | Alu::IRem | Alu::UDiv | Alu::URem) => {
                function.constant_bits(function.args(id)[1]) == Some(0)
            }
            Op::Texture(TextureOp::SampleBias | TextureOp::SampleCompareBias) => {
                let bias = function.constant(function.args(id)[TextureOperands::LEVEL]);
                bias.is_some_and(|bits| !BIASES.contains(&f32::from_bits(bits)))
            }
            Op::Discard => self.coverage.is_some(),
            Op::LoadBuffer { .. } | Op::StoreBuffer => {
                !program.profile.at_least(6, 3)
                    && function.moved_width(id) == Width::W64
                    && !is_shared()
            }
            _ => false,
        }
    }
}

impl Rewrite<'_> for Legaliser<'_> {
    fn begin(&mut self, builder: &mut Builder) {
        if let Some(element) = self.coverage {
            let mask = builder.emit(Op::Input(element), Type::Int, 1, &[Value::NONE])[0];
            let zero = builder.int(0);
            let is_helper = builder.alu(Alu::IEq, &[mask, zero]);
            let slot = *self.is_helper.insert(builder.new_slot(Type::Bool));
            builder.set(slot, is_helper);
        }
    }

    fn enter(&mut self, id: InstId) {
        self.is_missing = self.lacks(id);
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        if !std::mem::take(&mut self.is_missing) {
            return None;
        }
        match (inst.op, self.is_helper) {
            (Op::Alu(Alu::Fma), _) => Some([builder.alu(Alu::FMad, args); 4]),
            (Op::Alu(op), _) => Some([divide_by_zero(builder, op, args[0]); 4]),
            (Op::Texture(op), _) => {
                let mut operands = TextureOperands::from_args(args);
                let [least, greatest] = [BIASES.start(), BIASES.end()].map(|&it| builder.float(it));
                let raised = builder.alu(Alu::FMax, &[operands.level, least]);
                operands.level = builder.alu(Alu::FMin, &[raised, greatest]);
                Some(builder.texture(op, inst.ty, &operands))
            }
            (Op::Wave(_), None) => Some([builder.boolean(false); 4]),
            (Op::Wave(_), Some(slot)) => Some([builder.get(slot); 4]),
            (Op::Discard, slot) => {
                let before = builder.get(slot?);
                let after = builder.alu(Alu::Or, &[before, args[0]]);
                builder.set(slot?, after);
                None
            }
            _ => Some(move_words(builder, inst, args)),
        }
    }
}

/// The magnitude is all ones, and a signed result takes the sign of the dividend.
fn divide_by_zero(builder: &mut Builder, op: Alu, dividend: Value) -> Value {
    let ty = builder.function().ty(dividend);
    let [zero, one, all_ones] =
        [0, 1, ty.width().mask()].map(|bits| builder.constant_bits(ty, bits));
    if matches!(op, Alu::UDiv | Alu::URem) {
        return all_ones;
    }
    let is_negative = builder.alu(Alu::ILt, &[dividend, zero]);
    builder.alu(Alu::Select, &[is_negative, one, all_ones])
}

/// A load or a store of 64-bit values as words, two values at a time.
fn move_words(builder: &mut Builder, inst: &Inst, args: &[Value]) -> [Value; 4] {
    const PAIR_BYTES: u32 = 16;
    let stored: Vec<Value> = args[3..]
        .iter()
        .copied()
        .filter(|it| it.is_some())
        .collect();
    let count = inst.lanes().max(stored.len());
    let mut results = [Value::NONE; 4];
    for first in (0..count).step_by(2) {
        let lanes = first..count.min(first + 2);
        let distance = builder.int(first as u32 / 2 * PAIR_BYTES);
        let mut operands = vec![
            args[0],
            args[1],
            builder.alu(Alu::IAdd, &[args[2], distance]),
        ];
        if inst.op == Op::StoreBuffer {
            operands.extend(
                stored[lanes]
                    .iter()
                    .flat_map(|&value| builder.words_of(value)),
            );
            operands.resize(args.len(), Value::NONE);
            builder.effect(inst.op, &operands);
            continue;
        }
        let words = builder.emit(inst.op, Type::Int, 2 * lanes.len(), &operands);
        for (result, pair) in results[lanes].iter_mut().zip(words.chunks(2)) {
            *result = builder.alu_as(Alu::Pack, inst.ty, pair);
        }
    }
    results
}
