//! Destinations and sources.

use hlslc_common::abilities::component_of;
use hlslc_common::signature::Precision;
use hlslc_vsir::{Allocation, InstFlags, InstId, Op, Value};
use smallvec::SmallVec;

use super::literals::LiteralSource;
use super::{Fault, Writer};
use crate::instruction::{
    Destination, File, Index, MASK_XYZW, Modifier, Register, Source, Swizzle,
};

/// The value that a source gives for each component, after its swizzle. It is absent where the
/// instruction does not look.
pub(super) type Swizzled = [Value; 4];

/// Whether the sources of an instruction may have swizzles.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Swizzling {
    Allowed,
    Forbidden,
}

/// Where an instruction writes.
pub(super) struct Results {
    pub destination: Destination,
    /// By lane, for those that are needed.
    pub components: [Option<usize>; 4],
}

impl Writer<'_> {
    /// Gives `None` if no result of `id` is needed.
    pub(super) fn results(&mut self, id: InstId) -> Option<Results> {
        let mut register = None;
        let mut components = [None; 4];
        let mut mask = 0;
        for value in id.lanes() {
            let component = match self.function.allocation(value) {
                Allocation::None => continue,
                Allocation::Temp {
                    register: number,
                    component,
                } => {
                    register = Some(Register::numbered(File::Temp, number));
                    component
                }
                Allocation::Output { element, lane } => {
                    let component = component_of(&self.program.elements[element], lane);
                    register = Some(self.use_element(element, 1 << component));
                    if self.is_scalar_output(element) {
                        mask = MASK_XYZW;
                    }
                    component
                }
            };
            components[value.lane()] = Some(component.into());
            mask |= 1 << component;
        }
        let inst = &self.function[id];
        let destination = Destination {
            saturate: inst.flags.contains(InstFlags::SATURATE),
            partial_precision: self.version.is_pixel && inst.precision == Precision::Partial,
            ..Destination::new(register?, mask)
        };
        Some(Results {
            destination,
            components,
        })
    }

    /// The sources of the next instruction. Those that are literals get their registers later.
    pub(super) fn sources<const N: usize>(
        &mut self,
        operands: [Swizzled; N],
        swizzling: Swizzling,
    ) -> Result<[Source; N], Fault> {
        let mut sources = [Source::from(Register::new(File::Constant, 0)); N];
        let mut literals = SmallVec::<[LiteralSource; 3]>::new();
        for (position, values) in operands.into_iter().enumerate() {
            let Some(&first) = values.iter().find(|value| value.is_some()) else {
                continue;
            };
            if self.function.constant(first).is_some() {
                let words = values.map(|value| self.function.constant(value));
                literals.push(LiteralSource { position, words });
                continue;
            }
            sources[position] = self.source(first, values)?;
            if swizzling == Swizzling::Forbidden && sources[position].swizzle != Swizzle::IDENTITY {
                return Err(Fault::NoSwizzle);
            }
        }
        if !literals.is_empty() {
            self.literals.request(self.code.len(), literals, swizzling);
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

    /// `first` is the first of `values` that is present. All share its register and modifiers.
    fn source(&mut self, first: Value, values: Swizzled) -> Result<Source, Fault> {
        let mut wanted = values.map(|value| value.is_some().then(|| self.component(value)));
        let register = match (self.function.op(first), self.function.allocation(first)) {
            (_, Allocation::Temp { register, .. }) => Register::numbered(File::Temp, register),
            (Op::Input(element), _) => {
                let mask = wanted
                    .iter()
                    .flatten()
                    .fold(0, |mask, component| mask | 1 << component);
                self.use_element(element, mask)
            }
            (Op::Uniform { resource, row }, _) => {
                let start = self.program.resources[resource]
                    .register
                    .ok_or(Fault::NoRegister)?;
                self.constant(start + row, first)?
            }
            (Op::Table { variable, row }, _) => {
                let start = self.table(variable);
                self.constant(start + row, first)?
            }
            _ => return Err(Fault::NoRegister),
        };
        // `vFace` is a scalar, and takes no swizzle.
        if register == Register::FACE {
            wanted = [None; 4];
        }
        let modifier = match (first.is_absolute(), first.is_negated()) {
            (false, false) => Modifier::None,
            (false, true) => Modifier::Negate,
            (true, false) => Modifier::Abs,
            (true, true) => Modifier::NegateAbs,
        };
        Ok(Source {
            swizzle: Swizzle::new(self.abilities.swizzle(wanted).ok_or(Fault::NoSwizzle)?),
            modifier,
            ..register.into()
        })
    }

    /// The `c` register `number`, with the index of `read`.
    fn constant(&mut self, number: u32, read: Value) -> Result<Register, Fault> {
        let mut register = Register::numbered(File::Constant, number);
        let index = self.function.args(read.inst())[0];
        if index.is_some() {
            register.index = Some(match self.function.op(index) {
                Op::Param => Index::LoopCounter,
                _ => Index::Address(Swizzle::replicate(self.address(index.inst())?)),
            });
        }
        Ok(register)
    }
}
