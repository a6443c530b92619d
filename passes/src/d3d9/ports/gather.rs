//! Copies the constants and inputs in an operand that is not one register, or is not one that its
//! instruction takes. The register allocator then brings the copies and the operand's computed
//! lanes together. Lanewise instructions need none of this, since the allocator can split them.

use hlslc_common::abilities::{Can, USAGES, usage_of};
use hlslc_common::signature::SystemValue;
use hlslc_vsir::{InstId, Op, OperandGroup, Value, Values};

use super::{Copier, Lanes, REUSE_DISTANCE, RecentCopy};
use crate::d3d9::operands::{fixed_component, is_texture_instruction, takes_no_swizzle};

impl Copier<'_> {
    pub(super) fn gather_operands(&mut self, id: InstId) {
        let op = self.function[id].op;
        if op.is_lanewise() || op.is_machine_operand() {
            return;
        }
        if matches!(op, Op::Output(_)) && !takes_no_swizzle(self.program, &self.abilities, op) {
            return;
        }
        for group in self.function.operand_groups(id) {
            let values = group.values(self.function.args(id));
            let reads_port = values.iter().any(|&value| self.port(value).is_some());
            if reads_port && !self.is_readable(op, values) {
                self.gather(id, group, values);
            }
        }
    }

    fn gather(&mut self, id: InstId, group: OperandGroup, values: [Value; 4]) {
        let mut sources = Values::new();
        let mut computed = Values::new();
        for value in values {
            if self.port(value).is_some() {
                sources.push(value.plain());
            } else if value.is_some() {
                computed.push(value);
            }
        }
        // A copy that shares a register with computed lanes serves only a reader of the same lanes.
        // Any other reader's lanes would be tied to that register, which is not worth it.
        let serves = |copy: &RecentCopy| {
            let held = self.function.args(copy.inst);
            copy.lanes == Lanes::Fixed
                && held.len() == sources.len()
                && held.iter().zip(&sources).all(|(&a, &b)| self.is_same(a, b))
                && (computed.is_empty() || self.is_read_beside(copy.inst, &computed))
        };
        let position = match self.recent.iter().rposition(serves) {
            Some(position) => position,
            None => self.add_copy(id, &sources, Lanes::Fixed),
        };
        let copy = self.read_copy(position);
        let mut next_lane = 0;
        for (position, value) in group.positions().zip(values) {
            if self.port(value).is_some() {
                self.function.args_mut(id)[position] = copy.lane(next_lane).modified_like(value);
                next_lane += 1;
            }
        }
    }

    /// Whether a recent instruction reads `copy` together with all of `computed`.
    fn is_read_beside(&self, copy: InstId, computed: &[Value]) -> bool {
        self.insts.iter().rev().take(REUSE_DISTANCE).any(|&id| {
            let args = self.function.args(id);
            args.contains(&copy.lane(0)) && computed.iter().all(|value| args.contains(value))
        })
    }

    /// Whether `op` can read an operand with these lanes where they are.
    fn is_readable(&self, op: Op, values: [Value; 4]) -> bool {
        let mut present = values
            .into_iter()
            .filter(|value| value.is_some())
            .peekable();
        let Some(&first) = present.peek() else {
            return true;
        };
        if !present.all(|value| self.fit_one_operand(first, value)) {
            return false;
        }
        if is_texture_instruction(op) && !self.can_address_texture(op, first) {
            return false;
        }
        let mut components = [None; 4];
        for (component, value) in components.iter_mut().zip(values) {
            if value.is_some() {
                *component = fixed_component(self.program, &self.function, value);
            }
        }
        if takes_no_swizzle(self.program, &self.abilities, op) {
            let mut lanes = (0..).zip(components);
            lanes.all(|(lane, component)| component.is_none_or(|component| component == lane))
        } else {
            self.abilities.can(Can::SWIZZLE) || self.abilities.swizzle(components).is_some()
        }
    }

    /// Whether the texture instruction `op` takes the register file of `value`.
    fn can_address_texture(&self, op: Op, value: Value) -> bool {
        let profile = self.program.profile;
        let Op::Input(element) = self.function.op(value) else {
            return !takes_no_swizzle(self.program, &self.abilities, op);
        };
        let element = &self.program.elements[element];
        // Before model 3, colours have a file of their own. Level 9 passes all as coordinates.
        let is_in_colour_register = || {
            profile.major < 3
                && !profile.is_level9()
                && usage_of(&element.semantic).is_some_and(|usage| USAGES[usage] == "color")
        };
        element.system_value == SystemValue::None && !is_in_colour_register()
    }
}
