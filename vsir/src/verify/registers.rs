//! The rules of the allocated stage. That no live value is overwritten is left to the interpreter, which runs such a
//! program through its registers.

use super::{Checked, Fault, Subject, require};
use crate::{Allocation, BlockId, InstId, Op, Terminator, Value};

pub(super) fn check(subject: Subject<'_>) -> Result<(), Fault> {
    for (id, block) in subject.function.blocks.iter() {
        for &inst in block.params.iter().chain(&block.insts) {
            subject.at(
                id,
                Some(inst),
                subject
                    .homes(inst)
                    .and_then(|()| subject.machine_operands(inst)),
            )?;
        }
        for (position, &inst) in block.insts.iter().enumerate() {
            subject.at(
                id,
                Some(inst),
                subject.follows_access(inst, block.insts[..position].last().copied()),
            )?;
        }
        subject.at(id, None, subject.machine_end(id))?;
    }
    Ok(())
}

impl Subject<'_> {
    fn homes(self, id: InstId) -> Checked {
        let inst = &self.function[id];
        require!(
            !matches!(inst.op, Op::Output(_)),
            "the allocated stage writes outputs through homes"
        );
        let (mut shared, mut taken) = (None, 0);
        for value in id.lanes().into_iter().take(inst.lanes()) {
            let (register, component) = match self.function.allocation(value) {
                Allocation::None => continue,
                Allocation::Temp {
                    register,
                    component,
                } => {
                    require!(
                        register < self.function.temps,
                        "r{register} is past the function's registers"
                    );
                    ((None, Some(register)), component)
                }
                Allocation::Output { element: id, lane } => {
                    let element = self
                        .program
                        .elements
                        .get(id)
                        .ok_or("the element does not exist")?;
                    require!(lane < element.lanes, "the element has fewer lanes");
                    let which = element.register.map_or(Err(id), |_| Ok(element.port));
                    (
                        (Some(which), element.register),
                        element.first_component + lane,
                    )
                }
            };
            require!(component < 4, "a register has four components");
            // These have a destination for each lane.
            if !matches!(inst.op, Op::SinCos | Op::DivRem) {
                require!(
                    *shared.get_or_insert(register) == register,
                    "the lanes are in different registers"
                );
                require!(taken >> component & 1 == 0, "two lanes share a component");
            }
            taken |= 1 << component;
        }
        require!(
            taken == 0 || !inst.op.is_machine_operand(),
            "an operand to the machine has a home"
        );
        Ok(())
    }

    fn follows_access(self, id: InstId, previous: Option<InstId>) -> Checked {
        if self.function[id].op == Op::Residency {
            require!(
                previous == Some(self.function.args(id)[0].inst()),
                "a status is not directly behind its access"
            );
        }
        Ok(())
    }

    /// The temporary register of a value that is read, or `None` if it is an operand to the machine.
    fn register(self, value: Value) -> Result<Option<u32>, String> {
        match self.function.allocation(value) {
            _ if self.function.op(value).is_machine_operand() => Ok(None),
            Allocation::Temp { register, .. } => Ok(Some(register)),
            // Direct3D 9 counts a loop's iterations itself.
            Allocation::None
                if self.function.op(value) == Op::Param && self.program.profile.is_d3d9() =>
            {
                Ok(None)
            }
            _ => Err("an operand is in no temporary register".to_owned()),
        }
    }

    fn machine_operands(self, id: InstId) -> Checked {
        let (function, args) = (self.function, self.function.args(id));
        for group in function.operand_groups(id) {
            let values = group.values(args);
            let mut lanes = values
                .into_iter()
                .filter(|&value| value.is_some() && function.op(value) != Op::Undef);
            let Some(first) = lanes.next() else { continue };
            let (register, is_constant) =
                (self.register(first)?, function.constant(first).is_some());
            let has_indices =
                function[id].op.is_machine_operand() && !matches!(function[id].op, Op::Legacy(_));
            let is_index = register.is_some()
                || is_constant
                || matches!(function.op(first), Op::Legacy(_) | Op::Param);
            require!(
                is_index || !has_indices,
                "an index is in no temporary register"
            );
            for value in lanes {
                let is_together = match register {
                    Some(_) => self.register(value)? == register,
                    None if is_constant => function.constant(value).is_some(),
                    None => function.are_in_one_row(first, value),
                };
                require!(
                    is_together,
                    "the lanes of one machine operand are in different places"
                );
                let modifiers = |value: Value| (value.is_negated(), value.is_absolute());
                require!(
                    modifiers(value) == modifiers(first),
                    "the lanes of one machine operand have different modifiers"
                );
            }
        }
        Ok(())
    }

    fn machine_end(self, id: BlockId) -> Checked {
        let (function, end) = (self.function, &self.function[id].terminator);
        require!(
            !matches!(end, Terminator::Call { .. }),
            "the allocated stage has no calls"
        );
        let Some(target) = end.receiver() else {
            return end
                .args()
                .iter()
                .try_for_each(|&arg| self.register(arg).map(drop));
        };
        for (&arg, param) in end.args().iter().zip(&function[target].params) {
            let home = function.allocation(param.lane(0));
            let is_there = function.allocation(arg) == home && !arg.has_modifiers();
            require!(
                is_there || home == Allocation::None || function.op(arg) == Op::Undef,
                "an argument is not in its parameter's home"
            );
        }
        Ok(())
    }
}
