//! Selects among whole values.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Type, Value};

use super::Emitter;
use crate::{Lanes, Result};

impl Emitter<'_> {
    /// Whether `index` is `position`.
    pub fn is_at(&mut self, index: Value, position: u32) -> Value {
        let position = self.int(position);
        self.alu(Alu::IEq, &[index, position])
    }

    /// Whether `index` has any of the bits in `mask`.
    pub fn has_bits(&mut self, index: Value, mask: u32) -> Value {
        let mask = self.int(mask);
        let masked = self.alu(Alu::And, &[index, mask]);
        self.bitcast(masked, Type::Bool)
    }

    /// `accept` if `condition` holds, and else `reject`.
    pub fn select(
        &mut self,
        condition: Value,
        accept: &[Value],
        reject: &[Value],
    ) -> Result<Lanes> {
        self.spend(accept.len())?;
        let lane = |(&accept, &reject)| self.alu(Alu::Select, &[condition, accept, reject]);
        Ok(accept.iter().zip(reject).map(lane).collect())
    }

    /// The one of `candidates` that `index` names, or zeros if it names none.
    ///
    /// Up to four floats are multiplied by a vector that has a 1 at the index. That dot product is
    /// shorter than selects, which a Direct3D 9 vertex shader does not even have.
    pub fn select_by_weights(&mut self, index: Value, candidates: &[Lanes]) -> Result<Lanes> {
        self.spend(candidates.iter().map(Lanes::len).sum())?;
        let positions = 0..candidates.len() as u32;
        let tests: Lanes = positions.map(|at| self.is_at(index, at)).collect();
        let zero = self.float(0.0);
        let one = self.float(1.0);
        let weight = |&test| self.alu(Alu::Select, &[test, one, zero]);
        let weights: Lanes = tests.iter().map(weight).collect();

        let mut chosen = Lanes::new();
        for lane in 0..candidates.first().map_or(0, Lanes::len) {
            let values: Lanes = candidates.iter().map(|candidate| candidate[lane]).collect();
            let ty = self.function().ty(values[0]);
            if ty == Type::Float && values.len() <= 4 {
                chosen.push(self.dot(&values, &weights));
                continue;
            }
            let mut result = self.constant(ty, 0);
            for (&test, &value) in tests.iter().zip(&values) {
                result = self.alu(Alu::Select, &[test, value, result]);
            }
            chosen.push(result);
        }
        Ok(chosen)
    }
}
