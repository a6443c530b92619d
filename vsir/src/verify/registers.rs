//! The rules of the allocated stage. That no live value is overwritten is left to the interpreter,
//! which runs such a program through its registers.

use hlslc_common::signature::Port;

use super::{Checked, Fault, Subject, Violation, require};
use crate::{Allocation, BlockId, ElementId, InstId, Op, Terminator, Traits, Value};

/// A register that an instruction writes.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Temp(u32),
    /// A numbered register, which several elements may share.
    Output(Port, u32),
    /// An element with a register of its own, such as the depth.
    Special(ElementId),
}

pub(super) fn check(subject: Subject<'_>) -> Result<(), Fault> {
    for (id, block) in subject.function.blocks.iter() {
        let mut previous = None;
        for &inst in block.params.iter().chain(&block.insts) {
            subject.at(id, Some(inst), subject.destinations(inst))?;
            subject.at(id, Some(inst), subject.sources(inst))?;
            subject.at(id, Some(inst), subject.follows_its_read(inst, previous))?;
            previous = Some(inst);
        }
        subject.at(id, None, subject.allocated_terminator(id))?;
    }
    Ok(())
}

impl Subject<'_> {
    /// The register and the component that a lane is allocated to, if any.
    fn destination(self, value: Value) -> Checked<Option<(Destination, u8)>> {
        match self.function.allocation(value) {
            Allocation::None => Ok(None),
            Allocation::Temp {
                register,
                component,
            } => {
                require!(
                    register < self.function.temps,
                    Violation::NoSuchRegister(register)
                );
                Ok(Some((Destination::Temp(register), component)))
            }
            Allocation::Output { element: id, lane } => {
                let element =
                    (self.program.elements.get(id)).ok_or(Violation::Undeclared("element"))?;
                require!(lane < element.lanes, Violation::FewerLanes("element"));
                let register = match element.register {
                    Some(number) => Destination::Output(element.port, number),
                    None => Destination::Special(id),
                };
                Ok(Some((register, element.first_component + lane)))
            }
        }
    }

    fn destinations(self, id: InstId) -> Checked {
        let inst = &self.function[id];
        require!(
            !matches!(inst.op, Op::Output(_)),
            Violation::AllocatedOutput
        );
        let mut first = None;
        let mut is_taken = [false; 4];
        for value in id.lanes().into_iter().take(inst.lanes()) {
            let Some((register, component)) = self.destination(value)? else {
                continue;
            };
            require!(
                !inst.op.is_machine_operand(),
                Violation::AllocatedMachineOperand
            );
            let is_taken =
                (is_taken.get_mut(usize::from(component))).ok_or(Violation::NoSuchComponent)?;
            if !inst.op.has(Traits::SEPARATE_DESTINATIONS) {
                require!(
                    *first.get_or_insert(register) == register,
                    Violation::ScatteredResult
                );
                require!(!*is_taken, Violation::SharedComponent);
            }
            *is_taken = true;
        }
        Ok(())
    }

    fn follows_its_read(self, id: InstId, previous: Option<InstId>) -> Checked {
        if self.function[id].op == Op::Residency {
            let read = self.function.args(id)[0].inst();
            require!(previous == Some(read), Violation::DetachedStatus);
        }
        Ok(())
    }

    /// The temporary register of a value that is read, or `None` if it needs none.
    fn source_register(self, value: Value) -> Checked<Option<u32>> {
        let op = self.function.op(value);
        match self.function.allocation(value) {
            _ if op.is_machine_operand() => Ok(None),
            Allocation::Temp { register, .. } => Ok(Some(register)),
            // Direct3D 9 counts a loop's iterations itself.
            Allocation::None if op == Op::Param && self.program.profile.is_d3d9() => Ok(None),
            _ => Err(Violation::UnallocatedOperand),
        }
    }

    fn sources(self, id: InstId) -> Checked {
        let function = self.function;
        // The operands of an input, a uniform, a table or a resource are indices.
        let takes_indices = function[id].op.has(Traits::LEAF);
        for group in function.operand_groups(id) {
            let values = group.values(function.args(id)).into_iter();
            let mut lanes = values.filter(|&it| it.is_some() && function.op(it) != Op::Undef);
            let Some(first) = lanes.next() else { continue };
            let register = self.source_register(first)?;
            let is_constant = function.constant(first).is_some();
            // Direct3D 9 indexes with its address register and its loop counter.
            let can_index = register.is_some()
                || is_constant
                || matches!(function.op(first), Op::Legacy(_) | Op::Param);
            require!(can_index || !takes_indices, Violation::UnallocatedIndex);
            for value in lanes {
                let is_with_first = match register {
                    Some(_) => self.source_register(value)? == register,
                    None if is_constant => function.constant(value).is_some(),
                    None => function.are_in_one_row(first, value),
                };
                require!(is_with_first, Violation::ScatteredOperand);
                require!(
                    value == value.plain().modified_like(first),
                    Violation::MixedModifiers
                );
            }
        }
        Ok(())
    }

    fn allocated_terminator(self, id: BlockId) -> Checked {
        let function = self.function;
        let terminator = &function[id].terminator;
        require!(
            !matches!(terminator, Terminator::Call { .. }),
            Violation::AllocatedCall
        );
        let Some(target) = terminator.receiver() else {
            for &arg in terminator.args() {
                self.source_register(arg)?;
            }
            return Ok(());
        };
        for (&arg, param) in terminator.args().iter().zip(&function[target].params) {
            let wanted = function.allocation(param.lane(0));
            let is_needed = wanted != Allocation::None && function.op(arg) != Op::Undef;
            let is_there = function.allocation(arg) == wanted && !arg.has_modifiers();
            require!(is_there || !is_needed, Violation::MisplacedArgument);
        }
        Ok(())
    }
}
