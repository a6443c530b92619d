//! Reads and writes places in laid-out memory: constants, structured buffers and shared memory.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Scalar, Type, TypeId, VariableId};
use hlslc_vsir::{self as vsir, InstFlags, Op, Value};
use smallvec::SmallVec;

use super::lanes::{lane_type, padded, word_count};
use super::layout::{self, Packing, ROW, contents};
use super::memory::Address;
use super::place::{Axis, Place, Root, Step};
use super::{Lanes, Lowerer, Result};

/// The byte offset and the type of each component of a value.
type Components = SmallVec<[(u32, Scalar); 16]>;

/// The operands that address a place in a structured buffer or in shared memory.
pub(super) struct BufferAddress {
    pub handle: Value,
    /// Absent for raw memory.
    pub element: Value,
    pub offset: Address,
}

/// The type in which memory gives the words of a component.
pub(super) fn stored_type(scalar: Scalar) -> vsir::Type {
    if matches!(scalar, Scalar::Bool | Scalar::Double) {
        vsir::Type::Int
    } else {
        lane_type(scalar)
    }
}

impl Lowerer<'_> {
    /// Follows `steps` from a value of type `ty`, and then the place's selectors. The fixed part is in bytes, and the
    /// computed part in units of `unit` bytes.
    pub(super) fn offset_of(
        &mut self,
        place: &Place,
        mut ty: TypeId,
        steps: &[Step],
        packing: Packing,
        unit: u32,
    ) -> Address {
        let mut address = Address::default();
        for &step in steps {
            match (contents(self.module, ty), step) {
                (Type::Struct(id), Step::Field(field)) => {
                    address.fixed =
                        address
                            .fixed
                            .wrapping_add(self.field_offset(id, field as usize, packing));
                }
                (Type::Array { element, .. }, _) => {
                    let stride = self.stride(element, packing);
                    self.advance(
                        &mut address,
                        step,
                        if matches!(step, Step::At(_)) {
                            stride
                        } else {
                            stride / unit
                        },
                    );
                }
                _ => {}
            }
            ty = self.after_step(ty, step);
        }
        if let Some(numeric) = ty.numeric() {
            let (row, column) = packing.steps(numeric);
            for selector in place.selectors() {
                let stride = if selector.axis == Axis::Row {
                    row
                } else {
                    column
                };
                self.advance(&mut address, Step::Dynamic(selector.index), stride / unit);
            }
        }
        address
    }

    /// The components of a place, from its start. An object has none.
    pub(super) fn components_of(&self, place: &Place, packing: Packing) -> Components {
        let mut components = Components::new();
        layout::for_each_leaf(self.module, place.ty, packing, 0, &mut |leaf, start| {
            let Some(numeric) = leaf.numeric() else {
                return;
            };
            let ((row, column), columns) = (packing.steps(numeric), u32::from(numeric.columns));
            for component in place.components(numeric) {
                let offset =
                    start + component as u32 / columns * row + component as u32 % columns * column;
                components.push((offset, numeric.scalar));
            }
        });
        components
    }

    /// The component whose words in memory start `words`.
    pub(super) fn component_at(&mut self, words: &[Value], scalar: Scalar) -> Value {
        match scalar {
            Scalar::Double => self.b.alu_as(Alu::Pack, vsir::Type::Double, &words[..2]),
            _ => self.typed(words[0], scalar),
        }
    }

    /// Appends the words that memory holds for a lane.
    pub(super) fn push_words(&mut self, lane: Value, words: &mut Lanes) {
        if self.b.function().ty(lane) == vsir::Type::Double {
            words.extend(self.b.words_of(lane));
        } else {
            words.push(self.stored(lane));
        }
    }

    /// Gives a word from memory the type of a 32-bit component.
    pub(super) fn typed(&mut self, bits: Value, scalar: Scalar) -> Value {
        self.b.bitcast(bits, lane_type(scalar))
    }

    /// What memory holds for a 32-bit lane.
    pub(super) fn stored(&mut self, lane: Value) -> Value {
        if self.b.function().ty(lane) == vsir::Type::Bool {
            self.b.bitcast(lane, vsir::Type::Int)
        } else {
            lane
        }
    }

    /// A component from a Direct3D 9 register, which holds every number as a float.
    pub(super) fn read_legacy(&mut self, value: Value, scalar: Scalar) -> Value {
        match scalar {
            Scalar::Bool => {
                let zero = self.b.float(0.0);
                self.b.alu(Alu::FNe, &[value, zero])
            }
            _ if scalar.is_unsigned() => self.b.alu(Alu::FToU, &[value]),
            _ if scalar.is_integer() => self.b.alu(Alu::FToI, &[value]),
            _ => value,
        }
    }

    pub(super) fn load_uniform(
        &mut self,
        variable: VariableId,
        place: &Place,
        out: &mut Lanes,
    ) -> Result {
        let Some(numeric) = place.ty.numeric() else {
            out.push(self.uniform_handle(variable, place)?);
            return Ok(());
        };
        if numeric.scalar == Scalar::Double {
            self.require(
                self.profile.major >= 5,
                Diag::DoublesNotInProfile,
                "uniforms of type double",
            )?;
        }
        let (resource, start) = self.constants_of(variable)?;
        let legacy = self.profile.is_d3d9();
        let packing = if legacy {
            Packing::Legacy
        } else {
            layout::packing_of(self.module, variable, self.profile)
        };
        let (mut ty, mut steps, mut array_index) = (place.root_ty, &place.path[..], Value::NONE);
        if self.module[variable]
            .buffer
            .is_some_and(|buffer| self.module[buffer].templated)
        {
            let dimensions = steps
                .iter()
                .take_while(|step| !matches!(step, Step::Field(_)))
                .count();
            array_index = self.array_index(ty, &steps[..dimensions]);
            (ty, steps) = (self.module.innermost(ty).0, &steps[dimensions..]);
        }
        let address = self.offset_of(place, ty, steps, packing, ROW);
        let loaded_type = if legacy {
            vsir::Type::Float
        } else {
            stored_type(numeric.scalar)
        };
        let mut loaded: Option<(u32, [Value; 4])> = None;
        for (offset, scalar) in self.components_of(place, packing) {
            let offset = start.wrapping_add(address.fixed).wrapping_add(offset);
            let row = offset / ROW;
            let lanes = loaded
                .filter(|loaded| loaded.0 == row)
                .map(|loaded| loaded.1)
                .unwrap_or_else(|| {
                    self.emit_indexed(
                        Op::Uniform { resource, row },
                        loaded_type,
                        4,
                        &[address.computed, array_index],
                    )
                });
            loaded = Some((row, lanes));
            let words = &lanes[(offset % ROW / 4) as usize..];
            out.push(if legacy {
                self.read_legacy(words[0], scalar)
            } else {
                self.component_at(words, scalar)
            });
        }
        Ok(())
    }

    /// Emits an operation whose last operand indexes an array of resources.
    ///
    /// An index reaches it through any arithmetic and calls, so if the source calls one non-uniform, all are.
    pub(super) fn emit_indexed(
        &mut self,
        op: Op,
        ty: vsir::Type,
        lanes: usize,
        args: &[Value],
    ) -> [Value; 4] {
        let index = args[args.len() - 1];
        let varies = index.is_some()
            && self.b.function().constant(index).is_none()
            && self.survey().non_uniform;
        self.b.flags.set(InstFlags::NON_UNIFORM, varies);
        let results = self.b.emit(op, ty, lanes, args);
        self.b.flags.remove(InstFlags::NON_UNIFORM);
        results
    }

    /// The position that `steps` reach in an array of resources, all its dimensions taken as one.
    pub(super) fn array_index(&mut self, mut ty: TypeId, steps: &[Step]) -> Value {
        if steps.is_empty() {
            return Value::NONE;
        }
        let mut address = Address::default();
        for &step in steps {
            ty = self.after_step(ty, step);
            self.advance(&mut address, step, self.module.innermost(ty).1);
        }
        self.whole_address(address)
    }

    /// Where a place in a structured buffer or in shared memory starts. `None` for any other place.
    pub(super) fn buffer_address(&mut self, place: &Place) -> Option<BufferAddress> {
        let (mut ty, mut steps) = (place.root_ty, &place.path[..]);
        let (handle, element) = match place.root {
            Root::Element { start, .. } => (self.frame.kept(start)[0], self.frame.kept(start)[1]),
            Root::Shared(resource) => {
                let mut element = Address::default();
                if self.program.resources[resource].shape == Shape::Structured {
                    self.advance(&mut element, steps[0], 1);
                    (ty, steps) = (self.after_step(ty, steps[0]), &steps[1..]);
                    element.computed = self.whole_address(element);
                }
                (
                    self.b.emit(
                        Op::Resource(resource),
                        vsir::Type::Handle,
                        1,
                        &[Value::NONE],
                    )[0],
                    element.computed,
                )
            }
            _ => return None,
        };
        Some(BufferAddress {
            handle,
            element,
            offset: self.offset_of(place, ty, steps, Packing::Tight, 1),
        })
    }

    /// The places of the elements, if `place` is a whole array in shared memory, which no one address reaches.
    fn shared_elements(&self, place: &Place) -> Option<Vec<Place>> {
        let (Root::Shared(_), [], Type::Array { length, .. }) =
            (place.root, &*place.path, self.module.ty(place.ty))
        else {
            return None;
        };
        let element = |index| {
            let mut element = place.clone();
            self.enter(&mut element, Step::At(index));
            element
        };
        Some((0..length).map(element).collect())
    }

    /// The place's components in memory order, each with its position among the lanes.
    fn sorted_components(&mut self, place: &Place) -> Result<SmallVec<[(u32, usize, Scalar); 16]>> {
        let words = self.components_of(place, Packing::Tight);
        if place.part.is_none() && words.len() != self.lane_count(place.ty) {
            return self.fail(Diag::NonNumericType, "a buffer cannot hold objects");
        }
        let mut sorted: SmallVec<_> = words
            .iter()
            .enumerate()
            .map(|(lane, word)| (word.0, lane, word.1))
            .collect();
        sorted.sort_unstable_by_key(|word: &(u32, usize, Scalar)| (word.0, word.1));
        Ok(sorted)
    }

    /// The offset of the first word that a place names.
    pub(super) fn first_word(&mut self, place: &Place, start: Address) -> Value {
        let offset = self
            .components_of(place, Packing::Tight)
            .first()
            .map_or(0, |word| word.0);
        self.word_at(start, offset)
    }

    fn word_at(&mut self, start: Address, offset: u32) -> Value {
        self.whole_address(Address {
            fixed: start.fixed.wrapping_add(offset),
            ..start
        })
    }

    pub(super) fn load_buffer(&mut self, place: &Place, out: &mut Lanes) -> Result {
        if let Some(elements) = self.shared_elements(place) {
            return elements
                .iter()
                .try_for_each(|element| self.load_buffer(element, out));
        }
        let Some(BufferAddress {
            handle,
            element,
            offset,
        }) = self.buffer_address(place)
        else {
            return Ok(());
        };
        let writable = !matches!(
            place.root,
            Root::Element {
                writable: false,
                ..
            }
        );
        let (words, first) = (self.sorted_components(place)?, out.len());
        out.resize(first + words.len(), Value::NONE);
        let mut rest = &words[..];
        while let Some(&(start, _, scalar)) = rest.first() {
            // A double must not start in an odd lane, so it never shares a load with other types.
            let shares = |word: &&(u32, usize, Scalar)| {
                word.0 < start + ROW && word_count(word.2) == word_count(scalar)
            };
            let run;
            (run, rest) = rest.split_at(rest.iter().take_while(shares).count());
            let args = [handle, element, self.word_at(offset, start)];
            let lanes = ((run[run.len() - 1].0 - start) / 4) as usize + word_count(scalar);
            let common = if run.iter().all(|word| word.2 == scalar) {
                scalar
            } else {
                Scalar::Uint
            };
            let load = |this: &mut Self| {
                this.b.emit(
                    Op::LoadBuffer { writable },
                    stored_type(scalar),
                    lanes,
                    &args,
                )
            };
            let loaded = self.computing_in(common, load);
            for &(at, lane, scalar) in run {
                let words = &loaded[((at - start) / 4) as usize..];
                out[first + lane] = self.component_at(words, scalar);
                if scalar == Scalar::Bool {
                    self.frame.boolean_words.insert(out[first + lane], words[0]);
                }
            }
        }
        Ok(())
    }

    pub(super) fn store_buffer(&mut self, place: &Place, lanes: &[Value]) -> Result {
        if let Some(elements) = self.shared_elements(place) {
            let parts = lanes.chunks((lanes.len() / elements.len().max(1)).max(1));
            return elements
                .iter()
                .zip(parts)
                .try_for_each(|(element, lanes)| self.store_buffer(element, lanes));
        }
        let Some(BufferAddress {
            handle,
            element,
            offset,
        }) = self.buffer_address(place)
        else {
            return Ok(());
        };
        let components = self.sorted_components(place)?;
        let is_next = |&(at, _, scalar): &(u32, usize, Scalar), next: &(u32, usize, Scalar)| {
            let count = word_count(scalar);
            at + 4 * count as u32 == next.0 && count == word_count(next.2)
        };
        let runs = components.chunk_by(is_next);
        for run in runs.flat_map(|run| run.chunks(4 / word_count(run[0].2))) {
            let start = self.word_at(offset, run[0].0);
            let mut words = Lanes::new();
            for &(_, lane, _) in run {
                match self.frame.boolean_words.get(&lanes[lane]) {
                    Some(&word) => words.push(word),
                    None => self.push_words(lanes[lane], &mut words),
                }
            }
            let [x, y, z, w] = padded(&words);
            let args = [handle, element, start, x, y, z, w];
            self.b.effect(Op::StoreBuffer, &args);
        }
        Ok(())
    }
}
