//! Destinations, sources and the address register.

use hlslc_common::abilities::{Can, component_of};
use hlslc_common::signature::Precision;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Allocation, InstFlags, InstId, Op, Value};
use smallvec::SmallVec;

use super::{Fault, Writer};
use crate::instruction::{
    Destination, File, Index, Instruction, Modifier, Register, Source, Swizzle,
};
use crate::opcode::Opcode;

/// The value that a source gives at each of its four places; absent where the instruction does not look.
pub(super) type Places = [Value; 4];

/// How many instructions are searched for addresses that one `mova` can load too.
const LOOKAHEAD: usize = 64;

impl Writer<'_> {
    /// The destination of an instruction whose results are needed, and the component of each lane.
    pub(super) fn destination(&mut self, id: InstId) -> Option<(Destination, [Option<usize>; 4])> {
        let (mut register, mut components, mut mask) = (None, [None; 4], 0);
        for (value, slot) in id.lanes().into_iter().zip(&mut components) {
            let (found, component) = match self.function.allocation(value) {
                Allocation::None => continue,
                Allocation::Temp {
                    register,
                    component,
                } => (Register::new(File::Temp, register as u16), component),
                Allocation::Output { element, lane } => {
                    let component = component_of(&self.program.elements[element], lane);
                    mask |= if self.is_scalar_output(element) {
                        15
                    } else {
                        0
                    };
                    (self.port(element, 1 << component), component)
                }
            };
            (register, *slot, mask) = (Some(found), Some(component.into()), mask | 1 << component);
        }
        let inst = &self.function[id];
        let saturate = inst.flags.contains(InstFlags::SATURATE);
        let partial_precision = self.version.is_pixel && inst.precision == Precision::Partial;
        Some((
            Destination {
                saturate,
                partial_precision,
                ..Destination::new(register?, mask)
            },
            components,
        ))
    }

    /// The sources of the next instruction. Literals get their register later. If `is_exact`, there is no swizzle.
    pub(super) fn sources<const N: usize>(
        &mut self,
        operands: [Places; N],
        is_exact: bool,
    ) -> Result<[Source; N], Fault> {
        let mut sources = [Source::from(Register::new(File::Constant, 0)); N];
        let mut literals: SmallVec<[_; 3]> = SmallVec::new();
        for (position, places) in operands.into_iter().enumerate() {
            let Some(&first) = places.iter().find(|value| value.is_some()) else {
                continue;
            };
            if self.function.constant(first).is_some() {
                literals.push((position, places.map(|value| self.function.constant(value))));
            } else {
                sources[position] = self.source(first, places)?;
            }
        }
        if is_exact
            && sources
                .iter()
                .any(|source| source.swizzle != Swizzle::IDENTITY)
        {
            return Err("an operand needs a swizzle where none is allowed");
        }
        if !literals.is_empty() {
            self.literals.request(self.code.len(), &literals, is_exact);
        }
        Ok(sources)
    }

    fn component(&self, value: Value) -> u8 {
        match (self.function.op(value), self.function.allocation(value)) {
            (Op::Input(element), _) => {
                component_of(&self.program.elements[element], value.lane() as u8)
            }
            (_, Allocation::Temp { component, .. }) => component,
            _ => value.lane() as u8,
        }
    }

    fn source(&mut self, first: Value, places: Places) -> Result<Source, Fault> {
        let wanted = places.map(|value| value.is_some().then(|| self.component(value)));
        let register = match (self.function.op(first), self.function.allocation(first)) {
            (_, Allocation::Temp { register, .. }) => Register::new(File::Temp, register as u16),
            (Op::Input(element), _) => self.port(
                element,
                wanted.iter().flatten().fold(0, |mask, it| mask | 1 << it),
            ),
            (Op::Uniform { resource, row }, _) => {
                let first_register = self.program.resources[resource]
                    .register
                    .ok_or("a uniform has no register")?;
                self.constant(first_register + row, first)?
            }
            (Op::Table { variable, row }, _) => {
                let first_register = self.table(variable);
                self.constant(first_register + row, first)?
            }
            _ => return Err("an operand is in no register"),
        };
        let is_face = register == Register::new(File::Miscellaneous, 1);
        let swizzle = self
            .abilities
            .swizzle(if is_face { [None; 4] } else { wanted });
        let modifier = match (first.is_absolute(), first.is_negated()) {
            (false, false) => Modifier::None,
            (false, true) => Modifier::Negate,
            (true, false) => Modifier::Abs,
            (true, true) => Modifier::NegateAbs,
        };
        Ok(Source {
            swizzle: Swizzle::new(swizzle.ok_or("the profile lacks a swizzle")?),
            modifier,
            ..register.into()
        })
    }

    fn constant(&mut self, number: u32, read: Value) -> Result<Register, Fault> {
        let index = self.function.args(read.inst())[0];
        let index = match index.is_some().then(|| self.function.op(index)) {
            None => None,
            Some(Op::Param) => Some(Index::LoopCounter),
            Some(_) => Some(Index::Address(self.address(index.inst())?)),
        };
        Ok(Register {
            index,
            ..Register::new(File::Constant, u16::try_from(number).unwrap_or(u16::MAX))
        })
    }

    /// The component of `a0` that holds `address`, which is loaded if need be.
    fn address(&mut self, address: InstId) -> Result<u8, Fault> {
        if let Some(component) = self
            .addresses
            .iter()
            .position(|&held| held == Some(address))
        {
            return Ok(component as u8);
        }
        let function = self.function;
        let (has_vector, index) = (
            self.abilities.can(Can::MODEL_2_ARITHMETIC),
            function.args(address)[0],
        );
        let mut wanted: SmallVec<[InstId; 4]> = smallvec::smallvec![address];
        let reads = self
            .rest
            .iter()
            .take(if has_vector { LOOKAHEAD } else { 0 })
            .flat_map(|&id| function.args(id));
        let reads = reads.filter(|&&arg| {
            arg.is_some() && matches!(function.op(arg), Op::Uniform { .. } | Op::Table { .. })
        });
        let indices = reads
            .map(|arg| function.args(arg.inst())[0])
            .filter(|&it| it.is_some());
        // The addresses that come next stay, or are loaded now if they are computed and in the same register.
        let mut kept = [false; 4];
        for next in indices
            .filter(|&it| function.op(it) == Op::Legacy(LegacyOp::Address))
            .map(Value::inst)
        {
            if wanted.len() + kept.iter().filter(|&&it| it).count() == 4 {
                break;
            }
            let other = function.args(next)[0];
            let is_beside = match (function.allocation(index), function.allocation(other)) {
                (Allocation::Temp { register: a, .. }, Allocation::Temp { register: b, .. }) => {
                    a == b && !self.rest.contains(&other.inst())
                }
                _ => function.are_in_one_row(index, other),
            };
            match self.addresses.iter().position(|&held| held == Some(next)) {
                Some(component) => kept[component] = true,
                None if is_beside && !wanted.contains(&next) => wanted.push(next),
                None => {}
            }
        }
        let (mut places, mut mask) = ([Value::NONE; 4], 0u8);
        let loads: SmallVec<[_; 4]> = (0..4)
            .filter(|&component| !kept[component])
            .zip(wanted)
            .collect();
        for &(component, id) in &loads {
            (places[component], mask) = (function.args(id)[0], mask | 1 << component);
        }
        let sources = self.sources([places], false)?;
        loads
            .into_iter()
            .for_each(|(component, id)| self.addresses[component] = Some(id));
        let to = Destination::new(Register::new(File::ADDRESS, 0), mask);
        self.code.push(Instruction::new(
            if has_vector {
                Opcode::MovA
            } else {
                Opcode::Mov
            },
            Some(to),
            &sources,
        ));
        Ok(mask.trailing_zeros() as u8)
    }
}
