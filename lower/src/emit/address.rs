//! Address arithmetic, which keeps the constant part of an address apart from the computed one.

use hlslc_common::arithmetic::Alu;
use hlslc_hir::TypeId;
use hlslc_vsir::Value;

use super::Emitter;
use crate::Declarations;
use crate::layout::Packing;
use crate::place::{Axis, Place, Root, Step};
use crate::types::TypedStep;

/// The sum of a constant and a computed number of rows, bytes or elements.
#[derive(Clone, Copy, Default)]
pub(crate) struct Address {
    pub fixed: u32,
    /// Absent if there is no computed part.
    pub computed: Value,
}

impl Address {
    pub fn plus(self, offset: u32) -> Self {
        Self {
            fixed: self.fixed.wrapping_add(offset),
            ..self
        }
    }
}

impl Emitter<'_> {
    /// Adds the index of `step` times `stride` to an address.
    pub fn advance(&mut self, address: &mut Address, step: Step, stride: u32) {
        match step {
            Step::Field(_) => {}
            Step::At(index) => *address = address.plus(index.wrapping_mul(stride)),
            Step::Computed(mut distance) => {
                if stride != 1 {
                    let stride = self.int(stride);
                    distance = self.alu(Alu::IMul, &[distance, stride]);
                }
                if address.computed.is_some() {
                    distance = self.alu(Alu::IAdd, &[address.computed, distance]);
                }
                address.computed = distance;
            }
        }
    }

    /// The same within `place`, whose buffer may have a declaration that the index has to match.
    fn advance_in_buffer(&mut self, address: &mut Address, place: &Place, step: Step, stride: u32) {
        let is_declared = self.cx.settings.declarations != Declarations::None
            && matches!(place.root, Root::Uniform(_) | Root::Element(_))
            && self.cx.rules.has_constant_buffers();
        match step {
            Step::Computed(index) if is_declared => {
                let args = [index, self.int(stride)];
                let distance = self.alu(Alu::Stride, &args);
                self.advance(address, Step::Computed(distance), 1);
            }
            _ => self.advance(address, step, stride),
        }
    }

    /// An address as one value.
    pub fn address_value(&mut self, address: Address) -> Value {
        let fixed = self.int(address.fixed);
        if address.computed.is_none() {
            fixed
        } else if address.fixed == 0 {
            address.computed
        } else {
            self.alu(Alu::IAdd, &[address.computed, fixed])
        }
    }

    /// The offset of `place` within the value that the first `skipped` steps of its path lead to.
    /// The fixed part is in bytes, and the computed part in units of `unit` bytes.
    pub fn offset_of(
        &mut self,
        place: &Place,
        skipped: usize,
        packing: Packing,
        unit: u32,
    ) -> Address {
        let types = &self.cx.types;
        let mut address = Address::default();
        for step in types.follow(place.root_ty, &place.path).skip(skipped) {
            match step {
                TypedStep::Field { owner, field } => {
                    address = address.plus(types.field_offset(owner, field, packing));
                }
                TypedStep::Element { element, index, .. } => {
                    let bytes = types.stride(element, packing);
                    let stride = match index {
                        Step::Computed(_) => bytes / unit,
                        _ => bytes,
                    };
                    self.advance_in_buffer(&mut address, place, index, stride);
                }
            }
        }
        if let Some(numeric) = place.ty.numeric() {
            for selector in place.selectors() {
                let strides = packing.strides(numeric);
                let bytes = match selector.axis {
                    Axis::Row => strides.row,
                    Axis::Column | Axis::Component => strides.column,
                };
                let index = Step::Computed(selector.index);
                self.advance_in_buffer(&mut address, place, index, bytes / unit);
            }
        }
        address
    }

    /// The position that `steps` reach in an array of resources of type `ty`, with all of its
    /// dimensions taken as one. It is absent if there are no steps.
    pub fn resource_index(&mut self, mut ty: TypeId, steps: &[Step]) -> Value {
        if steps.is_empty() {
            return Value::NONE;
        }
        let mut address = Address::default();
        for &step in steps {
            ty = self.cx.types.after_step(ty, step);
            let (_, stride) = self.cx.module.innermost(ty);
            self.advance(&mut address, step, stride);
        }
        self.address_value(address)
    }
}
