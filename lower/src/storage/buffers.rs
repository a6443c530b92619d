//! Reads and writes places in structured buffers and in shared memory.
//!
//! Both are addressed by byte. One instruction moves up to four neighbouring words, so a place's
//! components are sorted by offset and taken in runs.

use hlslc_common::Diag;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Access, Scalar, Type};
use hlslc_vsir::{Op, Value};
use smallvec::SmallVec;

use super::{Storage, texels};
use crate::emit::Address;
use crate::layout::{self, Packing, ROW, WORD};
use crate::place::{Place, Root};
use crate::types::{padded, word_count, word_type};
use crate::{Lanes, Result};

/// Where a place starts.
struct BufferAddress {
    handle: Value,
    /// Absent for raw memory.
    element: Value,
    offset: Address,
}

/// One component of a place.
#[derive(Clone, Copy)]
struct Component {
    /// From the start of the place.
    offset: u32,
    /// Its position in the place's value.
    lane: usize,
    scalar: Scalar,
}

type Components = SmallVec<[Component; 16]>;

impl Component {
    fn words(&self) -> usize {
        word_count(self.scalar)
    }

    /// Whether one instruction can move this and `other`. A double must not start in an odd lane,
    /// so it never goes with other types.
    fn goes_with(&self, other: &Self) -> bool {
        self.words() == other.words()
    }

    fn directly_precedes(&self, next: &Self) -> bool {
        self.offset + WORD * self.words() as u32 == next.offset
    }
}

impl Storage<'_, '_> {
    /// The operands of an atomic on `place`, if it is a word that other threads can write.
    pub fn atomic_address(&mut self, place: &Place) -> Result<Option<[Value; 4]>> {
        if let Root::Texel(texel) = place.root {
            let is_writable = texels::view(self.code, texel.view)?.access != Access::Read;
            if !is_writable || self.code.cx.types.lane_count(place.root_ty) != 1 {
                return Ok(None);
            }
            let [x, y, z] = texel.coordinates;
            return Ok(Some([texel.handle, x, y, z]));
        }
        if place.root.is_read_only_element() {
            return Ok(None);
        }
        let Some(address) = self.buffer_address(place) else {
            return Ok(None);
        };
        let first = self.components_of(place).first().map_or(0, |it| it.offset);
        let offset = self.code.address_value(address.offset.plus(first));
        Ok(Some(if address.element.is_some() {
            padded(&[address.handle, address.element, offset])
        } else {
            padded(&[address.handle, offset])
        }))
    }

    /// `None` if the place is not in a structured buffer or in shared memory.
    fn buffer_address(&mut self, place: &Place) -> Option<BufferAddress> {
        let code = &mut *self.code;
        let mut steps_to_element = 0;
        let mut element = Value::NONE;
        let handle = match place.root {
            Root::Element(root) => {
                element = root.index;
                root.handle
            }
            Root::Shared(resource) => {
                if self.uniforms[resource].shape == Shape::Structured {
                    let mut index = Address::default();
                    code.advance(&mut index, place.path[0], 1);
                    element = code.address_value(index);
                    steps_to_element = 1;
                }
                code.handle(resource)
            }
            _ => return None,
        };
        Some(BufferAddress {
            handle,
            element,
            offset: code.offset_of(place, steps_to_element, Packing::Tight, 1),
        })
    }

    /// Whether `place` is a whole array in shared memory, which no one address reaches.
    fn is_shared_array(&self, place: &Place) -> bool {
        matches!(place.root, Root::Shared(_))
            && place.path.is_empty()
            && matches!(self.code.cx.module.ty(place.ty), Type::Array { .. })
    }

    /// The components of a place, in the order of its lanes. An object has none.
    fn components_of(&self, place: &Place) -> Components {
        let mut components = Components::new();
        let module = self.code.cx.module;
        layout::for_each_leaf(module, place.ty, Packing::Tight, 0, &mut |leaf, start| {
            let Some(numeric) = leaf.numeric() else {
                return;
            };
            let strides = Packing::Tight.strides(numeric);
            for component in place.components(numeric.components() as usize) {
                components.push(Component {
                    offset: start + strides.offset_of(component as u32),
                    lane: components.len(),
                    scalar: numeric.scalar,
                });
            }
        });
        components
    }

    /// The same in the order of memory.
    fn sorted_components(&self, place: &Place) -> Result<Components> {
        let mut components = self.components_of(place);
        let lanes = self.code.cx.types.lane_count(place.ty);
        if place.swizzle.is_none() && components.len() != lanes {
            let message = "a buffer cannot hold objects";
            return self.code.fail(Diag::NonNumericType, message);
        }
        components.sort_unstable_by_key(|it| (it.offset, it.lane));
        Ok(components)
    }

    pub(super) fn load_buffer(&mut self, place: &Place, out: &mut Lanes) -> Result {
        if self.is_shared_array(place) {
            return self.for_each_child(place, |storage, child| storage.load_buffer(child, out));
        }
        let Some(address) = self.buffer_address(place) else {
            return Ok(());
        };
        let load = Op::LoadBuffer {
            writable: !place.root.is_read_only_element(),
        };
        let components = self.sorted_components(place)?;
        let first_lane = out.len();
        out.resize(first_lane + components.len(), Value::NONE);
        let mut rest = &components[..];
        while let Some(first) = rest.first() {
            // A load may have gaps, since reading a word too many does no harm.
            let fits = |it: &&Component| it.offset < first.offset + ROW && it.goes_with(first);
            let (run, later) = rest.split_at(rest.iter().take_while(fits).count());
            self.load_run(load, &address, run, &mut out[first_lane..]);
            rest = later;
        }
        Ok(())
    }

    /// Fills the `lanes` of some components with one load.
    fn load_run(
        &mut self,
        op: Op,
        address: &BufferAddress,
        run: &[Component],
        lanes: &mut [Value],
    ) {
        let code = &mut *self.code;
        let first = run[0];
        let word_of = |component: &Component| ((component.offset - first.offset) / WORD) as usize;
        let count = word_of(&run[run.len() - 1]) + first.words();
        let offset = code.address_value(address.offset.plus(first.offset));
        // Components of several types are loaded at full precision.
        let is_mixed = run.iter().any(|it| it.scalar != first.scalar);
        let precision = if is_mixed { Scalar::Uint } else { first.scalar };
        let loaded = code.with_precision(precision, |code| {
            let args = [address.handle, address.element, offset];
            code.emit(op, word_type(first.scalar), count, &args)
        });
        for component in run {
            let words = &loaded[word_of(component)..];
            let value = code.decode_words(words, component.scalar);
            if component.scalar == Scalar::Bool {
                code.note_boolean_word(value, words[0]);
            }
            lanes[component.lane] = value;
        }
    }

    pub(super) fn store_buffer(&mut self, place: &Place, lanes: &[Value]) -> Result {
        if self.is_shared_array(place) {
            return self.for_each_child_with(place, lanes, Self::store_buffer);
        }
        let Some(address) = self.buffer_address(place) else {
            return Ok(());
        };
        let components = self.sorted_components(place)?;
        for neighbours in components.chunk_by(|a, b| a.directly_precedes(b) && a.goes_with(b)) {
            for run in neighbours.chunks(4 / neighbours[0].words()) {
                self.store_run(&address, run, lanes);
            }
        }
        Ok(())
    }

    fn store_run(&mut self, address: &BufferAddress, run: &[Component], lanes: &[Value]) {
        let code = &mut *self.code;
        let offset = code.address_value(address.offset.plus(run[0].offset));
        let mut words = Lanes::new();
        for component in run {
            let value = lanes[component.lane];
            match code.boolean_word(value) {
                Some(word) => words.push(word),
                None => code.encode_words(value, &mut words),
            }
        }
        let [x, y, z, w] = padded(&words);
        let args = [address.handle, address.element, offset, x, y, z, w];
        code.effect(Op::StoreBuffer, &args);
    }
}
