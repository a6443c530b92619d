//! What only Direct3D 9 has: `#pragma def`, its ways of indexing, and loops that a register counts.

use hlslc_common::abilities::{Abilities, Flow, PRESET_CONSTANT};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Constant, RegisterClass, Resource};
use hlslc_common::{Diag, Name, ShaderKind};
use hlslc_hir::{ExprId, ExprKind};
use hlslc_vsir::{Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::lanes::scalar_of;
use super::layout::ROW;
use super::{Lanes, Lowerer, Result, uniforms};

impl Lowerer<'_> {
    pub(super) fn is_legacy_shader(&self) -> bool {
        self.profile.is_d3d9()
            && matches!(self.profile.kind, ShaderKind::Vertex | ShaderKind::Pixel)
    }

    /// Makes a resource of each register that `#pragma def` fills. No code reads it, but the writer may.
    pub(super) fn declare_preset_constants(&mut self) -> Result {
        let (module, profile) = (self.module, self.profile);
        if !self.is_legacy_shader() {
            return Ok(());
        }
        for preset in module
            .preset_constants
            .iter()
            .filter(|preset| preset.applies_to(profile))
        {
            let Some(register) = preset.register else {
                return self.fail_at(
                    preset.span,
                    Diag::RegisterOutOfRange,
                    "'#pragma def' needs a `c` register",
                );
            };
            let default = Some(
                preset
                    .values
                    .iter()
                    .flat_map(|value| value.to_le_bytes())
                    .collect(),
            );
            self.program.resources.alloc(Resource {
                size: ROW,
                constants: vec![Constant {
                    default,
                    ..Constant::default()
                }],
                other_registers: vec![(RegisterClass::LegacyFloat, register)],
                ..uniforms::rows(
                    Name::new_static(PRESET_CONSTANT),
                    RegisterClass::LegacyFloat,
                    preset.span,
                )
            });
        }
        Ok(())
    }

    /// The tests that make up the condition of a loop, in order. Of `i < n && rest`, where `n` is an integer uniform,
    /// the first part is a test of its own, since an `i` register can take its place.
    pub(super) fn loop_tests(&self, condition: Value) -> SmallVec<[Value; 2]> {
        let function = self.b.function();
        let operands = |value: Value| function.args(value.inst());
        let counts = |test: Value| match (function.op(test), operands(test)) {
            (Op::Alu(Alu::ILt | Alu::ULt), &[counter, limit]) => {
                function.op(counter) == Op::Param
                    && matches!(function.op(limit), Op::Alu(Alu::FToI | Alu::FToU))
                    && matches!(function.op(operands(limit)[0]), Op::Uniform { .. })
            }
            _ => false,
        };
        let has_loops = self.is_legacy_shader() && Abilities::of(self.profile).flow > Flow::None;
        match (function.op(condition), operands(condition)) {
            (Op::Alu(Alu::And), &[a, b]) if has_loops && counts(a) => smallvec![a, b],
            (Op::Alu(Alu::And), &[a, b]) if has_loops && counts(b) => smallvec![b, a],
            _ => smallvec![condition],
        }
    }

    /// The one of `candidates` that `index` names, or zeros as in FXC. Floats are multiplied by a vector that has a 1
    /// at the index, since a dot product is shorter than selects, and a vertex shader has none of those.
    pub(super) fn choose_or_zero(&mut self, index: Value, candidates: &[Lanes]) -> Lanes {
        let tests: Lanes = (0..candidates.len() as u32)
            .map(|position| self.is_at(index, position))
            .collect();
        let b = &mut self.b;
        let (zero, one) = (b.float(0.0), b.float(1.0));
        let weights: Lanes = tests
            .iter()
            .map(|&test| b.alu(Alu::Select, &[test, one, zero]))
            .collect();
        let choose = |lane: usize| {
            let values: Lanes = candidates.iter().map(|candidate| candidate[lane]).collect();
            let ty = b.function().ty(values[0]);
            if ty == Type::Float && values.len() <= 4 {
                return b.dot(&values, &weights);
            }
            let none = b.constant(ty, 0);
            tests
                .iter()
                .zip(&values)
                .fold(none, |earlier, (&test, &value)| {
                    b.alu(Alu::Select, &[test, value, earlier])
                })
        };
        (0..candidates.first().map_or(0, |first| first.len()))
            .map(choose)
            .collect()
    }

    /// Evaluates what stands between brackets. As in FXC, Direct3D 9 rounds a float there down, which is cheaper than
    /// the truncation that a cast gets.
    pub(super) fn subscript(&mut self, index: ExprId) -> Result<Value> {
        let module = self.module;
        match module[index].kind {
            // A cast would cover more of the source than its operand.
            ExprKind::Convert(operand)
                if self.is_legacy_shader()
                    && module[operand].span == module[index].span
                    && scalar_of(module[operand].ty).is_float() =>
            {
                let float = self.scalar(operand)?;
                let whole = self.b.alu(Alu::Floor, &[float]);
                Ok(self.b.alu(Alu::FToI, &[whole]))
            }
            _ => self.scalar(index),
        }
    }
}
