//! Reads and writes places in structured buffers and in shared memory, and values in raw buffers.
//!
//! All are addressed by byte. One instruction moves up to four neighbouring lanes of one width, so
//! a place's components are sorted by offset and taken in runs. Before shader model 6 every lane is
//! a word, and a double takes two.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Width;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Access, Form, MatrixOrder, Numeric, Scalar, Type, TypeId};
use hlslc_vsir::{self as vsir, Op, ResourceId, Value};
use smallvec::{SmallVec, smallvec};

use super::{Storage, texels};
use crate::emit::Address;
use crate::layout::{self, Packing, planes};
use crate::place::{Place, Root};
use crate::types::{TypedStep, lane_type, padded, word_type};
use crate::{Lanes, Result};

/// The most lanes that one instruction moves.
const MOST_LANES: u32 = 4;

/// Where a place starts.
#[derive(Clone, Copy)]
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
    fn bytes(&self) -> u32 {
        self.scalar.width().bytes()
    }

    /// Whether one instruction can move this and `other`. Even as two words, a double must not
    /// start in an odd lane.
    fn goes_with(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }

    fn directly_precedes(&self, next: &Self) -> bool {
        self.offset + self.bytes() == next.offset
    }
}

/// The components of a place that lie in one resource, in the order of memory.
struct Extent {
    address: BufferAddress,
    components: Components,
}

/// A value in a raw buffer.
#[derive(Clone, Copy)]
pub(crate) struct RawValue {
    pub handle: Value,
    /// In bytes.
    pub offset: Value,
    pub ty: TypeId,
    pub order: MatrixOrder,
}

impl Storage<'_, '_> {
    /// The operands of an atomic on `place`, if it is a number that other threads can write.
    pub fn atomic_address(&mut self, place: &Place) -> Result<Option<[Value; 4]>> {
        if let Root::Texel(texel) = place.root {
            let view = texels::view(self.code, texel.view)?;
            let has_atomics = view.access != Access::Read && !view.shape.is_multisampled();
            if !has_atomics || self.code.cx.types.lane_count(place.root_ty) != 1 {
                return Ok(None);
            }
            let [x, y, z] = texel.coordinates;
            return Ok(Some([texel.handle, x, y, z]));
        }
        if place.root.is_read_only_element() {
            return Ok(None);
        }
        let Some(Extent {
            address,
            components,
        }) = self.extents(place)?.pop()
        else {
            return Ok(None);
        };
        let first = components.iter().find(|it| it.lane == 0);
        let offset = address.offset.plus(first.map_or(0, |it| it.offset));
        let offset = self.code.address_value(offset);
        Ok(Some(if address.element.is_some() {
            padded(&[address.handle, address.element, offset])
        } else {
            padded(&[address.handle, offset])
        }))
    }

    /// Where a place lies. There is nothing if it is not in a structured buffer or in shared memory.
    fn extents(&mut self, place: &Place) -> Result<SmallVec<[Extent; 1]>> {
        let cx = self.code.cx;
        let (handle, element) = match place.root {
            Root::Element(root) => (root.handle, root.index),
            Root::Shared(first) => {
                if cx.rules.has_typed_memory()
                    && let planes @ [_, _, ..] = &planes::planes(cx.module, place.root_ty)[..]
                {
                    return self.extents_in_planes(place, first, planes);
                }
                self.shared_element(place, first)
            }
            _ => return Ok(SmallVec::new()),
        };
        let is_in_shared_array = matches!(place.root, Root::Shared(_)) && element.is_some();
        let address = BufferAddress {
            handle,
            element,
            offset: (self.code).offset_of(place, is_in_shared_array.into(), Packing::Tight, 1),
        };
        let components = self.components_of(place, MatrixOrder::Declared)?;
        Ok(smallvec![Extent {
            address,
            components
        }])
    }

    /// The handle of shared memory and, if that is an array, the element that holds `place`.
    fn shared_element(&mut self, place: &Place, resource: ResourceId) -> (Value, Value) {
        let mut element = Value::NONE;
        if self.uniforms[resource].shape == Shape::Structured {
            let mut index = Address::default();
            self.code.advance(&mut index, place.path[0], 1);
            element = self.code.address_value(index);
        }
        (self.code.handle(resource), element)
    }

    /// [`Self::extents`] in shared memory whose `planes` are the resources from `first` on.
    fn extents_in_planes(
        &mut self,
        place: &Place,
        first: ResourceId,
        planes: &[Scalar],
    ) -> Result<SmallVec<[Extent; 1]>> {
        let all = self.components_of(place, MatrixOrder::Declared)?;
        let mut extents = SmallVec::new();
        for (position, plane) in planes.iter().enumerate() {
            let width = plane.width();
            let mut components = all.clone();
            components.retain(|it| it.scalar.width() == width);
            if components.is_empty() {
                continue;
            }
            // A vector or a matrix is the same in its plane. An aggregate closes up.
            if place.ty.numeric().is_none() {
                for (before, component) in (0..).zip(&mut components) {
                    component.offset = before * width.bytes();
                }
            }
            let resource = ResourceId::new(first.index() + position);
            let (handle, element) = self.shared_element(place, resource);
            let address = BufferAddress {
                handle,
                element,
                offset: self.offset_in_plane(place, element.is_some().into(), width),
            };
            extents.push(Extent {
                address,
                components,
            });
        }
        Ok(extents)
    }

    /// The offset of `place` within the value that the first `skipped` steps of its path lead to.
    fn offset_in_plane(&mut self, place: &Place, skipped: usize, width: Width) -> Address {
        let cx = self.code.cx;
        // With every step skipped, only a computed index into a vector or matrix is left.
        let mut offset = (self.code).offset_of(place, place.path.len(), Packing::Tight, 1);
        for step in cx.types.follow(place.root_ty, &place.path).skip(skipped) {
            match step {
                TypedStep::Field { owner, field } => {
                    let earlier = &cx.module[owner].fields[..field];
                    offset = offset.plus(planes::size_of_fields(cx.module, earlier, width));
                }
                TypedStep::Element { element, index, .. } => {
                    let stride = planes::size(cx.module, element, width);
                    self.code.advance(&mut offset, index, stride);
                }
            }
        }
        offset
    }

    /// Whether `place` is a whole array in shared memory, which no one address reaches.
    fn is_shared_array(&self, place: &Place) -> bool {
        matches!(place.root, Root::Shared(_))
            && place.path.is_empty()
            && matches!(self.code.cx.module.ty(place.ty), Type::Array { .. })
    }

    /// The components of a place, in the order of memory.
    fn components_of(&self, place: &Place, order: MatrixOrder) -> Result<Components> {
        let mut components = Components::new();
        let module = self.code.cx.module;
        layout::for_each_leaf(module, place.ty, Packing::Tight, 0, &mut |leaf, start| {
            let Some(numeric) = leaf.numeric() else {
                return;
            };
            let form = match order {
                MatrixOrder::Columns if numeric.is_matrix() => Form::Matrix,
                MatrixOrder::Rows if numeric.is_matrix() => Form::RowMajorMatrix,
                _ => numeric.form,
            };
            let strides = Packing::Tight.strides(Numeric { form, ..numeric });
            for component in place.components(numeric.components() as usize) {
                components.push(Component {
                    offset: start + strides.offset_of(component as u32),
                    lane: components.len(),
                    scalar: numeric.scalar,
                });
            }
        });
        let lanes = self.code.cx.types.lane_count(place.ty);
        if place.swizzle.is_none() && components.len() != lanes {
            let message = "a buffer cannot hold objects";
            return self.code.fail(Diag::NonNumericType, message);
        }
        components.sort_unstable_by_key(|it| (it.offset, it.lane));
        Ok(components)
    }

    /// The type of the lanes in which memory moves a component.
    fn moved_type(&self, scalar: Scalar) -> vsir::Type {
        if self.code.cx.rules.has_typed_memory() && scalar != Scalar::Bool {
            lane_type(scalar)
        } else {
            word_type(scalar)
        }
    }

    fn raw_extent(&mut self, value: RawValue) -> Result<Extent> {
        self.code.spend_on(value.ty)?;
        let whole = Place::new(Root::Values(0), value.ty);
        let address = BufferAddress {
            handle: value.handle,
            element: Value::NONE,
            offset: Address {
                fixed: 0,
                computed: value.offset,
            },
        };
        Ok(Extent {
            address,
            components: self.components_of(&whole, value.order)?,
        })
    }

    /// `Load<T>`. It also gives a result of each instruction that reads memory.
    pub fn load_raw(&mut self, value: RawValue, access: Access) -> Result<[Lanes; 2]> {
        let extent = self.raw_extent(value)?;
        let load = Op::LoadBuffer {
            writable: access != Access::Read,
        };
        let mut lanes = Lanes::from_elem(Value::NONE, extent.components.len());
        let mut reads = Lanes::new();
        self.load_extent(load, &extent, &mut lanes, |read| reads.push(read));
        Ok([lanes, reads])
    }

    /// `Store<T>`
    pub fn store_raw(&mut self, value: RawValue, lanes: &[Value]) -> Result {
        let extent = self.raw_extent(value)?;
        self.store_extent(&extent, lanes);
        Ok(())
    }

    pub(super) fn load_buffer(&mut self, place: &Place, out: &mut Lanes) -> Result {
        if self.is_shared_array(place) {
            return self.for_each_child(place, |storage, child| storage.load_buffer(child, out));
        }
        let load = Op::LoadBuffer {
            writable: !place.root.is_read_only_element(),
        };
        let extents = self.extents(place)?;
        let first_lane = out.len();
        let count: usize = extents.iter().map(|it| it.components.len()).sum();
        out.resize(first_lane + count, Value::NONE);
        for extent in &extents {
            self.load_extent(load, extent, &mut out[first_lane..], |_| {});
        }
        Ok(())
    }

    /// Fills the `lanes` of an extent's components, and shows `note` a result of each load.
    fn load_extent(
        &mut self,
        op: Op,
        extent: &Extent,
        lanes: &mut [Value],
        mut note: impl FnMut(Value),
    ) {
        let mut rest = &extent.components[..];
        while let Some(first) = rest.first() {
            // A load may have gaps, since reading a lane too many does no harm.
            let end = first.offset + MOST_LANES * self.moved_type(first.scalar).width().bytes();
            let fits = |it: &&Component| it.offset < end && it.goes_with(first);
            let (run, later) = rest.split_at(rest.iter().take_while(fits).count());
            note(self.load_run(op, extent.address, run, lanes));
            rest = later;
        }
    }

    /// Fills the `lanes` of some components with one load, and gives its first result.
    fn load_run(
        &mut self,
        op: Op,
        address: BufferAddress,
        run: &[Component],
        lanes: &mut [Value],
    ) -> Value {
        let first = run[0];
        let ty = self.moved_type(first.scalar);
        let code = &mut *self.code;
        let lane_at = |offset: u32| ((offset - first.offset) / ty.width().bytes()) as usize;
        let count = lane_at(run[run.len() - 1].offset + first.bytes());
        let offset = code.address_value(address.offset.plus(first.offset));
        // Components of several types are loaded at full precision.
        let is_mixed = run.iter().any(|it| it.scalar != first.scalar);
        let precision = if is_mixed { Scalar::Uint } else { first.scalar };
        let loaded = code.with_precision(precision, |code| {
            code.emit(op, ty, count, &[address.handle, address.element, offset])
        });
        for component in run {
            let words = &loaded[lane_at(component.offset)..];
            let value = code.decode_words(words, component.scalar);
            if component.scalar == Scalar::Bool {
                code.note_boolean_word(value, words[0]);
            }
            lanes[component.lane] = value;
        }
        loaded[0]
    }

    pub(super) fn store_buffer(&mut self, place: &Place, lanes: &[Value]) -> Result {
        if self.is_shared_array(place) {
            return self.for_each_child_with(place, lanes, Self::store_buffer);
        }
        for extent in self.extents(place)? {
            self.store_extent(&extent, lanes);
        }
        Ok(())
    }

    fn store_extent(&mut self, extent: &Extent, lanes: &[Value]) {
        let are_neighbours =
            |a: &Component, b: &Component| a.directly_precedes(b) && a.goes_with(b);
        for neighbours in extent.components.chunk_by(are_neighbours) {
            let first = neighbours[0];
            let most_bytes = MOST_LANES * self.moved_type(first.scalar).width().bytes();
            for run in neighbours.chunks((most_bytes / first.bytes()) as usize) {
                self.store_run(extent.address, run, lanes);
            }
        }
    }

    fn store_run(&mut self, address: BufferAddress, run: &[Component], lanes: &[Value]) {
        let code = &mut *self.code;
        let is_typed = code.cx.rules.has_typed_memory();
        let offset = code.address_value(address.offset.plus(run[0].offset));
        let mut moved = Lanes::new();
        for component in run {
            let value = lanes[component.lane];
            match code.boolean_word(value) {
                _ if is_typed && component.scalar != Scalar::Bool => moved.push(value),
                Some(word) if !is_typed => moved.push(word),
                _ => code.encode_words(value, &mut moved),
            }
        }
        let [x, y, z, w] = padded(&moved);
        let args = [address.handle, address.element, offset, x, y, z, w];
        code.effect(Op::StoreBuffer, &args);
    }
}
