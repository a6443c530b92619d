//! Reads and writes places in laid-out memory: constants, structured buffers and shared memory.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Scalar, Type, TypeId, VariableId};
use hlslc_vsir::{self as vsir, InstFlags, Op, Value};
use smallvec::SmallVec;

use super::lanes::{lane_type, width};
use super::layout::{self, Packing, ROW, contents};
use super::memory::Address;
use super::place::{Axis, Place, Root, Step};
use super::{Lanes, Lowerer, Result};

/// The byte offset and the type of each lane of a value.
type Words = SmallVec<[(u32, Scalar); 16]>;

/// The operands that address a place in a structured buffer or in shared memory.
pub(super) struct BufferAddress {
    pub handle: Value,
    /// Absent for raw memory.
    pub element: Value,
    pub offset: Address,
}

/// The type in which memory gives the bits of a component.
pub(super) fn stored_type(scalar: Scalar) -> vsir::Type {
    if scalar == Scalar::Bool {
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

    /// The words of a place, from its start. An object has none.
    pub(super) fn words_of(&self, place: &Place, packing: Packing) -> Words {
        let mut words = Words::new();
        layout::for_each_leaf(self.module, place.ty, packing, 0, &mut |leaf, start| {
            let Some(numeric) = leaf.numeric() else {
                return;
            };
            let ((row, column), columns) = (packing.steps(numeric), u32::from(numeric.columns));
            for component in place.components(numeric) {
                let offset =
                    start + component as u32 / columns * row + component as u32 % columns * column;
                words.extend(
                    (0..width(numeric.scalar) as u32)
                        .map(|half| (offset + 4 * half, numeric.scalar)),
                );
            }
        });
        words
    }

    /// Gives bits from memory the type of a component.
    pub(super) fn typed(&mut self, bits: Value, scalar: Scalar) -> Value {
        self.b.bitcast(bits, lane_type(scalar))
    }

    /// What memory holds for a lane.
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
        for (offset, scalar) in self.words_of(place, packing) {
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
            let bits = lanes[(offset % ROW / 4) as usize];
            out.push(if legacy {
                self.read_legacy(bits, scalar)
            } else {
                self.typed(bits, scalar)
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

    /// The place's words in memory order, each with its position among the lanes.
    fn sorted_words(&mut self, place: &Place) -> Result<SmallVec<[(u32, usize, Scalar); 16]>> {
        let words = self.words_of(place, Packing::Tight);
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
            .words_of(place, Packing::Tight)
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
        let (words, first) = (self.sorted_words(place)?, out.len());
        out.resize(first + words.len(), Value::NONE);
        let mut rest = &words[..];
        while let Some(&(start, _, scalar)) = rest.first() {
            // A double must not start in an odd lane, so it never shares a load with other types.
            let shares = |word: &&(u32, usize, Scalar)| {
                word.0 < start + ROW && width(word.2) == width(scalar)
            };
            let run;
            (run, rest) = rest.split_at(rest.iter().take_while(shares).count());
            let args = [handle, element, self.word_at(offset, start)];
            let lanes = ((run[run.len() - 1].0 - start) / 4 + 1) as usize;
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
                let word = loaded[((at - start) / 4) as usize];
                out[first + lane] = self.typed(word, scalar);
                if scalar == Scalar::Bool {
                    self.frame.boolean_words.insert(out[first + lane], word);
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
        let words = self.sorted_words(place)?;
        for run in words
            .chunk_by(|a, b| a.0 + 4 == b.0 && width(a.2) == width(b.2))
            .flat_map(|run| run.chunks(4))
        {
            let mut args = [Value::NONE; 7];
            args[..3].copy_from_slice(&[handle, element, self.word_at(offset, run[0].0)]);
            for (arg, &(_, lane, _)) in args[3..].iter_mut().zip(run) {
                *arg = self
                    .frame
                    .boolean_words
                    .get(&lanes[lane])
                    .copied()
                    .unwrap_or_else(|| self.stored(lanes[lane]));
            }
            self.b.effect(Op::StoreBuffer, &args);
        }
        Ok(())
    }
}
