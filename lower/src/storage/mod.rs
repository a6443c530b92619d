//! Loads and stores of places.
//!
//! This module takes a place apart until its root can reach it directly. Aggregates are split for
//! the roots that hold each field on its own, and a computed index that the root cannot take
//! becomes selects among the places that it may name. The other modules each serve one kind of root.

mod buffers;
mod constants;
mod copies;
mod evaluate;
mod memory;
pub(crate) mod records;
pub(crate) mod texels;

use hlslc_common::Diag;
use hlslc_hir::{ExprId, Form, Type};
use hlslc_vsir::{self as vsir, Value};

pub(crate) use self::buffers::RawValue;
pub(crate) use self::memory::{Initial, Memory};
use crate::emit::Emitter;
use crate::layout::contents;
use crate::place::{Axis, Place, Root, Selector, Step};
use crate::rules::Indexing;
use crate::types::{Holds, TypedStep, lane_type};
use crate::uniforms::Uniforms;
use crate::varyings::Varyings;
use crate::{Lanes, Result};

/// All that a load or a store may touch, borrowed for as long as one takes.
pub(crate) struct Storage<'s, 'a> {
    pub code: &'s mut Emitter<'a>,
    pub uniforms: &'s mut Uniforms<'a>,
    pub memory: &'s mut Memory,
    pub varyings: &'s Varyings<'a>,
}

/// A computed index that the root of its place cannot take.
#[derive(Clone, Copy)]
struct HardIndex {
    value: Value,
    count: u32,
    position: IndexPosition,
}

#[derive(Clone, Copy)]
enum IndexPosition {
    Path(usize),
    Selector(usize),
}

impl HardIndex {
    /// What `place` is when this index is `at`.
    fn fix(self, place: &Place, at: u32) -> Place {
        let mut fixed = place.clone();
        match self.position {
            IndexPosition::Path(position) => fixed.path[position] = Step::At(at),
            IndexPosition::Selector(position) => {
                let swizzle = fixed.swizzle_mut();
                let stride = match (swizzle.selectors.remove(position).axis, place.ty.numeric()) {
                    (Axis::Row, Some(matrix)) => matrix.columns,
                    _ => 1,
                };
                for component in &mut swizzle.components {
                    *component += at as u8 * stride;
                }
            }
        }
        fixed
    }
}

/// Whether the root of `place` can take the computed index at `position` in its path.
/// An element of that array holds what `element` says.
fn can_index_array(place: &Place, position: usize, element: Holds) -> bool {
    match place.root {
        Root::Shared(_) | Root::Element(_) => true,
        // As in FXC, the objects of structs that hold numbers too are never a range.
        Root::Memory(_) => place.ty.numeric().is_some() || !element.contains(Holds::NUMBERS),
        Root::Vertices(_) | Root::Mesh(_) => position == 0,
        Root::Record(_) => records::can_index(place, position),
        // In an array of structs, the objects of each element are resources of their own.
        Root::Uniform(_) => {
            place.ty.numeric().is_some() || !place.path[position..].iter().any(Step::is_field)
        }
        _ => false,
    }
}

/// The same for a computed index into a vector or matrix. Only buffers address single words.
fn can_index_components(place: &Place, selector: &Selector) -> bool {
    match (place.root, selector.axis) {
        (Root::Shared(_) | Root::Element(_), Axis::Row | Axis::Column) => true,
        (Root::Memory(_), Axis::Row) => true,
        (Root::Uniform(_), Axis::Row) => {
            let matrix = place.ty.numeric();
            matrix.is_some_and(|it| it.form == Form::RowMajorMatrix)
        }
        _ => false,
    }
}

impl Storage<'_, '_> {
    pub fn load(&mut self, place: &Place) -> Result<Lanes> {
        let mut lanes = Lanes::new();
        if place.ty.numeric().is_none() {
            lanes.reserve(self.code.spend_on(place.ty)?);
        }
        self.load_into(place, &mut lanes)?;
        Ok(lanes)
    }

    fn load_into(&mut self, place: &Place, out: &mut Lanes) -> Result {
        let cx = self.code.cx;
        if let Root::Constant(constant) = place.root
            && place.has_computed_step()
        {
            let mut in_table = place.clone();
            in_table.root = self.memory.table(cx.module, constant);
            return self.load_into(&in_table, out);
        }
        if matches!(place.root, Root::Uniform(_) | Root::Memory(_))
            && cx.types.is_aggregate(place.ty)
        {
            return self.for_each_child(place, |storage, child| storage.load_into(child, out));
        }
        if let Some(index) = self.hard_index(place) {
            out.extend(self.load_by_selects(place, index)?);
            return Ok(());
        }
        let code = &mut *self.code;
        match place.root {
            Root::Values(start) => {
                out.extend(
                    cx.types
                        .lanes_of(place)
                        .map(|at| code.kept_value(start, at)),
                );
            }
            Root::Slots(first) => {
                out.extend(
                    cx.types
                        .lanes_of(place)
                        .map(|at| code.get(first.offset(at))),
                );
            }
            Root::Constant(constant) => load_constant(code, constant, place, out),
            Root::Memory(id) => self.memory.load(code, id, place, out)?,
            Root::Uniform(id) => constants::load(code, self.uniforms, id, place, out)?,
            Root::Shared(_) | Root::Element(_) => self.load_buffer(place, out)?,
            Root::Texel(texel) => {
                let channels = texels::fetch(code, texel, [Value::NONE; 3])?;
                texels::unpack(code, place, channels, out)?;
            }
            Root::Vertices(array) => self.varyings.read_vertices(code, array, place, out),
            Root::Truncated(position) => {
                let whole = code.whole_place(position).clone();
                let lanes = self.load(&whole)?;
                out.extend(cx.types.lanes_of(place).map(|at| lanes[at]));
            }
            Root::Stream(_) => out.push(code.undef(vsir::Type::Handle)),
            Root::Record(part) => records::load(code, part, place, out)?,
            Root::Mesh(_) => {
                return code.fail(
                    Diag::InvalidObjectUse,
                    "a mesh shader cannot read its outputs",
                );
            }
        }
        Ok(())
    }

    /// Appends the handles of the objects at a place, leaving out its numbers.
    pub fn load_objects(&mut self, place: &Place, out: &mut Lanes) -> Result {
        if self.code.cx.types.is_aggregate(place.ty) {
            self.for_each_child(place, |storage, child| storage.load_objects(child, out))
        } else if place.ty.numeric().is_none() {
            self.load_into(place, out)
        } else {
            Ok(())
        }
    }

    /// Loads what `place` is for each value of `index`, and selects among those.
    fn load_by_selects(&mut self, place: &Place, index: HardIndex) -> Result<Lanes> {
        let load = |storage: &mut Self, at| storage.load(&index.fix(place, at));
        match self.code.cx.rules.indexing() {
            Indexing::Weights if place.ty.numeric().is_some() && index.count > 0 => {
                let candidates = (0..index.count).map(|at| load(self, at));
                let candidates = candidates.collect::<Result<Vec<_>>>()?;
                self.code.select_by_weights(index.value, &candidates)
            }
            // Testing two bits takes fewer instructions than testing three values.
            Indexing::BitTests if index.count == 4 => {
                let is_odd = self.code.has_bits(index.value, 1);
                let is_high = self.code.has_bits(index.value, 2);
                let x = load(self, 0)?;
                let y = load(self, 1)?;
                let z = load(self, 2)?;
                let w = load(self, 3)?;
                let low = self.code.select(is_odd, &y, &x)?;
                let high = self.code.select(is_odd, &w, &z)?;
                self.code.select(is_high, &high, &low)
            }
            _ => {
                let mut chosen = load(self, 0)?;
                for at in 1..index.count {
                    let candidate = load(self, at)?;
                    let is_it = self.code.is_at(index.value, at);
                    chosen = self.code.select(is_it, &candidate, &chosen)?;
                }
                Ok(chosen)
            }
        }
    }

    /// Stores a value of the place's type.
    pub fn store(&mut self, place: &Place, lanes: &[Value]) -> Result {
        let types = &self.code.cx.types;
        let has_precise_fields =
            place.ty.numeric().is_none() && types.holds(place.ty).contains(Holds::PRECISE_FIELDS);
        if !place.is_precise && !has_precise_fields {
            return self.store_unmarked(place, lanes);
        }
        let mut marked = Lanes::from_slice(lanes);
        if place.is_precise {
            self.code.mark_precise(&mut marked);
        } else {
            self.code.mark_precise_fields(place.ty, &mut marked);
        }
        self.store_unmarked(place, &marked)
    }

    /// Stores only the lanes that `changed` marks, so that what another thread has written to the
    /// others stays. Those others hold what the place did, since a texel can only be stored whole.
    pub fn store_changed(&mut self, place: &Place, lanes: &[Value], changed: &[bool]) -> Result {
        if !changed.contains(&true) {
            return Ok(());
        }
        if !changed.contains(&false) || matches!(self.code.underlying_root(place), Root::Texel(_)) {
            return self.store(place, lanes);
        }
        if place.ty.numeric().is_some() {
            let mut part = place.clone();
            retain_marked(&mut part.swizzle_mut().components, changed);
            let mut lanes = Lanes::from_slice(lanes);
            retain_marked(&mut lanes, changed);
            return self.store(&part, &lanes);
        }
        let types = &self.code.cx.types;
        let mut start = 0;
        self.for_each_child(place, |storage, child| {
            let own = start..start + types.lane_count(child.ty);
            start = own.end;
            storage.store_changed(child, &lanes[own.clone()], &changed[own])
        })
    }

    /// Stores lanes that need no more marking as precise.
    fn store_unmarked(&mut self, place: &Place, lanes: &[Value]) -> Result {
        let types = &self.code.cx.types;
        let is_split = match place.root {
            Root::Memory(_) => types.is_aggregate(place.ty),
            Root::Mesh(_) => place.path.is_empty(),
            _ => false,
        };
        if is_split {
            return self.for_each_child_with(place, lanes, Self::store_unmarked);
        }
        if let Some(index) = self.hard_index(place) {
            return self.store_by_selects(place, index, lanes);
        }
        let code = &mut *self.code;
        match place.root {
            Root::Slots(first) => {
                for (at, &value) in types.lanes_of(place).zip(lanes) {
                    code.set(first.offset(at), value);
                }
                Ok(())
            }
            Root::Truncated(position) => {
                let whole = code.whole_place(position).clone();
                let mut merged = self.load(&whole)?;
                let mut changed = vec![false; merged.len()];
                for (at, &value) in types.lanes_of(place).zip(lanes) {
                    merged[at] = value;
                    changed[at] = true;
                }
                self.store_changed(&whole, &merged, &changed)
            }
            Root::Memory(id) => self.memory.store(code, id, place, lanes),
            Root::Shared(_) => self.store_buffer(place, lanes),
            Root::Element(element) if element.is_writable => self.store_buffer(place, lanes),
            Root::Record(part) if part.is_writable => {
                records::store(code, part, place, lanes);
                Ok(())
            }
            Root::Mesh(array) => {
                self.varyings.write_mesh(code, array, place, lanes);
                Ok(())
            }
            Root::Texel(texel) => texels::store(code, texel, place, lanes),
            Root::Uniform(_) if place.ty.numeric().is_none() => {
                code.fail(Diag::InvalidObjectUse, "a global object cannot be assigned")
            }
            _ => code.fail(Diag::NotAssignable, "this value cannot be written"),
        }
    }

    /// Stores to every place that `index` may name either `lanes` or what it held. In memory that
    /// threads share, that would undo another thread's store, so there each store has a branch.
    fn store_by_selects(&mut self, place: &Place, index: HardIndex, lanes: &[Value]) -> Result {
        let root = self.code.underlying_root(place);
        for at in 0..index.count {
            let candidate = index.fix(place, at);
            if matches!(
                root,
                Root::Shared(_) | Root::Element(_) | Root::Record(_) | Root::Mesh(_)
            ) {
                let is_it = self.code.is_at(index.value, at);
                self.code.begin_if(is_it, vsir::Hint::None);
                self.store_unmarked(&candidate, lanes)?;
                self.code.end_if();
                continue;
            }
            let old = self.load(&candidate)?;
            let is_it = self.code.is_at(index.value, at);
            let new = self.code.select(is_it, lanes, &old)?;
            self.store_unmarked(&candidate, &new)?;
        }
        Ok(())
    }

    /// Calls `visit` with each element or field of a place.
    fn for_each_child(
        &mut self,
        place: &Place,
        mut visit: impl FnMut(&mut Self, &Place) -> Result,
    ) -> Result {
        let cx = self.code.cx;
        let (count, step): (u32, fn(u32) -> Step) = match contents(cx.module, place.ty) {
            Type::Array { element, length } if cx.module.components(element) != 0 => {
                (length, Step::At)
            }
            Type::Struct(id) => (cx.module[id].fields.len() as u32, Step::Field),
            _ => return Ok(()),
        };
        for index in 0..count {
            let mut child = place.clone();
            cx.types.enter(&mut child, step(index));
            visit(self, &child)?;
        }
        Ok(())
    }

    /// The same, with the part of `lanes` that belongs to each.
    fn for_each_child_with(
        &mut self,
        place: &Place,
        mut lanes: &[Value],
        visit: fn(&mut Self, &Place, &[Value]) -> Result,
    ) -> Result {
        self.for_each_child(place, |storage, child| {
            let (own, rest) = lanes.split_at(storage.code.cx.types.lane_count(child.ty));
            lanes = rest;
            visit(storage, child, own)
        })
    }

    /// The first computed index of `place` that its root cannot take.
    #[inline]
    fn hard_index(&self, place: &Place) -> Option<HardIndex> {
        if place.has_computed_step() {
            let steps = self.code.cx.types.follow(place.root_ty, &place.path);
            for (position, step) in steps.enumerate() {
                if let TypedStep::Element {
                    element,
                    length,
                    index,
                } = step
                    && let Step::Computed(value) = index
                    && !can_index_array(place, position, self.code.cx.types.holds(element))
                {
                    return Some(HardIndex {
                        value,
                        count: length,
                        position: IndexPosition::Path(position),
                    });
                }
            }
        }
        let mut selectors = place.selectors().iter().enumerate();
        let (position, selector) = selectors.find(|(_, it)| !can_index_components(place, it))?;
        Some(HardIndex {
            value: selector.index,
            count: selector.count.into(),
            position: IndexPosition::Selector(position),
        })
    }
}

/// Keeps the items whose positions `marks` marks.
fn retain_marked<A: smallvec::Array>(items: &mut smallvec::SmallVec<A>, marks: &[bool]) {
    let mut marks = marks.iter();
    items.retain(|_| marks.next() == Some(&true));
}

/// Appends the lanes of a place in a constant, which has no computed index.
fn load_constant(code: &mut Emitter<'_>, constant: ExprId, place: &Place, out: &mut Lanes) {
    let cx = code.cx;
    let bits = cx.module.constant(constant).unwrap_or(&[]);
    match place.ty.numeric() {
        Some(numeric) => {
            let ty = lane_type(numeric.scalar);
            for at in cx.types.lanes_of(place) {
                out.push(code.constant_bits(ty, bits[at] & ty.width().mask()));
            }
        }
        None => {
            let first = cx.types.lanes_of(place).next().unwrap_or(0);
            code.push_constant(place.ty, &bits[first..], out);
        }
    }
}
