//! Reads and writes places. A computed index that a root cannot take becomes a chain of selects.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_hir::{Bits, Type, TypeId};
use hlslc_vsir::{self as vsir, Value};

use super::lanes::{Holds, for_each_leaf, lane_type};
use super::layout::contents;
use super::place::{Axis, Place, Root, Step};
use super::{Lanes, Lowerer, Result};

/// A computed index of a place that has to be tried value by value.
#[derive(Clone, Copy)]
struct Choice {
    index: Value,
    count: u32,
    /// Its position in the path or, if `selector`, among the selectors.
    position: usize,
    selector: bool,
}

impl Choice {
    /// The place that `place` is when the index is `at`.
    fn fix(self, place: &Place, at: u32) -> Place {
        let mut fixed = place.clone();
        match (&mut fixed.part, place.ty.numeric()) {
            (Some(part), Some(numeric)) if self.selector => {
                let step = if part.selectors.remove(self.position).axis == Axis::Row {
                    numeric.columns
                } else {
                    1
                };
                part.components
                    .iter_mut()
                    .for_each(|component| *component += at as u8 * step);
            }
            _ => fixed.path[self.position] = Step::At(at),
        }
        fixed
    }
}

impl Lowerer<'_> {
    pub(super) fn load(&mut self, place: &Place) -> Result<Lanes> {
        let mut lanes = Lanes::new();
        if place.ty.numeric().is_none() {
            lanes.reserve(self.reserve(place.ty)?);
        }
        self.load_into(place, &mut lanes)?;
        Ok(lanes)
    }

    fn load_into(&mut self, place: &Place, out: &mut Lanes) -> Result {
        if let Root::Constant(constant) = place.root
            && !place.is_fixed()
        {
            let root = Root::Memory(self.table(constant));
            return self.load_into(
                &Place {
                    root,
                    ..place.clone()
                },
                out,
            );
        }
        if matches!(place.root, Root::Uniform(_) | Root::Memory(_)) && self.is_aggregate(place.ty) {
            return self.for_each_child(place, |lowerer, child| lowerer.load_into(child, out));
        }
        if let Some(choice) = self.choice(place) {
            out.extend(self.load_chosen(place, choice)?);
            return Ok(());
        }
        match place.root {
            Root::Values(start) => self.for_each_lane(place, |lowerer, lane| {
                // A variable from one case of a switch is in scope in the next, without its value.
                let value = lowerer.frame.kept(start)[lane];
                let visible = lowerer.b.is_visible(value);
                out.push(if visible {
                    value
                } else {
                    lowerer.b.undef(lowerer.b.function().ty(value))
                });
            }),
            Root::Slots(first) => self.for_each_lane(place, |lowerer, lane| {
                out.push(lowerer.b.get(first.offset(lane)))
            }),
            Root::Constant(constant) => {
                self.load_constant(place, self.module.constant(constant).unwrap_or(&[]), out)
            }
            Root::Memory(memory) => self.load_memory(memory, place, out)?,
            Root::Uniform(variable) => self.load_uniform(variable, place, out)?,
            Root::Shared(_) | Root::Element { .. } => self.load_buffer(place, out)?,
            Root::Texel { start, view } => self.load_texel(start, view, place, out)?,
            Root::Patch(patch) => self.load_patch(patch, place, out),
            Root::Narrowed(whole) => {
                let whole = self.load(&self.frame.aliases[whole as usize].clone())?;
                self.for_each_lane(place, |_, lane| out.push(whole[lane]));
            }
            Root::Stream(_) => out.push(self.b.undef(vsir::Type::Handle)),
        }
        Ok(())
    }

    /// Reads a place for each value of a computed index, and selects among them.
    fn load_chosen(&mut self, place: &Place, choice: Choice) -> Result<Lanes> {
        let at = |this: &mut Self, at| this.load(&choice.fix(place, at));
        let has_bits = !self.profile.is_d3d9() && !self.profile.is_level9();
        if self.is_legacy_shader() && place.ty.numeric().is_some() && choice.count > 0 {
            let candidates: Vec<Lanes> = (0..choice.count)
                .map(|position| at(self, position))
                .collect::<Result<_>>()?;
            self.spend(candidates.iter().map(Lanes::len).sum())?;
            return Ok(self.choose_or_zero(choice.index, &candidates));
        }
        // Testing two bits takes fewer instructions than testing three values.
        if choice.count == 4 && has_bits {
            let [odd, high] = [1, 2].map(|bit| {
                let args = [choice.index, self.b.int(bit)];
                let masked = self.b.alu(Alu::And, &args);
                self.b.bitcast(masked, vsir::Type::Bool)
            });
            let all = [at(self, 0)?, at(self, 1)?, at(self, 2)?, at(self, 3)?];
            let (lower, upper) = (
                self.either(odd, &all[1], &all[0])?,
                self.either(odd, &all[3], &all[2])?,
            );
            return self.either(high, &upper, &lower);
        }
        (1..choice.count).try_fold(at(self, 0)?, |earlier, position| {
            let (lanes, chosen) = (at(self, position)?, self.is_at(choice.index, position));
            self.either(chosen, &lanes, &earlier)
        })
    }

    fn either(&mut self, condition: Value, accept: &[Value], reject: &[Value]) -> Result<Lanes> {
        self.spend(accept.len())?;
        Ok(accept
            .iter()
            .zip(reject)
            .map(|(&accept, &reject)| self.b.alu(Alu::Select, &[condition, accept, reject]))
            .collect())
    }

    /// Writes lanes of the place's type.
    pub(super) fn store(&mut self, place: &Place, lanes: &[Value]) -> Result {
        if place.precise
            || (place.ty.numeric().is_none()
                && self.holds(place.ty).contains(Holds::PRECISE_FIELDS))
        {
            let mut marked = Lanes::from_slice(lanes);
            self.mark_precise(place.ty, place.precise, &mut marked);
            return self.store_plain(place, &marked);
        }
        self.store_plain(place, lanes)
    }

    /// Writes those of the place's lanes that `changed` marks. The others hold what the place does already.
    pub(super) fn store_changed(
        &mut self,
        place: &Place,
        lanes: &[Value],
        changed: &[bool],
    ) -> Result {
        if !changed.contains(&true) {
            return Ok(());
        }
        if !changed.contains(&false) || matches!(self.outermost_root(place), Root::Texel { .. }) {
            return self.store(place, lanes);
        }
        if place.ty.numeric().is_some() {
            let mut part = place.clone();
            let mut components = changed.iter();
            part.part_mut()
                .components
                .retain(|_| components.next() == Some(&true));
            let marked = lanes
                .iter()
                .zip(changed)
                .filter(|(_, is_changed)| **is_changed);
            return self.store(&part, &marked.map(|(&lane, _)| lane).collect::<Lanes>());
        }
        let mut start = 0;
        self.for_each_child(place, |lowerer, child| {
            let range = start..start + lowerer.lane_count(child.ty);
            start = range.end;
            lowerer.store_changed(child, &lanes[range.clone()], &changed[range])
        })
    }

    fn store_plain(&mut self, place: &Place, lanes: &[Value]) -> Result {
        if matches!(place.root, Root::Memory(_)) && self.is_aggregate(place.ty) {
            let mut rest = lanes;
            return self.for_each_child(place, |lowerer, child| {
                let lanes;
                (lanes, rest) = rest.split_at(lowerer.lane_count(child.ty));
                lowerer.store_plain(child, lanes)
            });
        }
        if let Some(choice) = self.choice(place) {
            for at in 0..choice.count {
                let fixed = choice.fix(place, at);
                let (old, chosen) = (self.load(&fixed)?, self.is_at(choice.index, at));
                let merged = self.either(chosen, lanes, &old)?;
                self.store_plain(&fixed, &merged)?;
            }
            return Ok(());
        }
        match place.root {
            Root::Slots(first) => {
                let mut values = lanes.iter();
                self.for_each_lane(place, |lowerer, lane| {
                    if let Some(&value) = values.next() {
                        lowerer.b.set(first.offset(lane), value);
                    }
                });
                Ok(())
            }
            Root::Narrowed(whole) => {
                let whole = self.frame.aliases[whole as usize].clone();
                let mut merged = self.load(&whole)?;
                let mut changed = vec![false; merged.len()];
                let mut values = lanes.iter();
                self.for_each_lane(place, |_, lane| {
                    if let Some(&value) = values.next() {
                        merged[lane] = value;
                        changed[lane] = true;
                    }
                });
                self.store_changed(&whole, &merged, &changed)
            }
            Root::Memory(memory) => self.store_memory(memory, place, lanes),
            Root::Shared(_) | Root::Element { writable: true, .. } => {
                self.store_buffer(place, lanes)
            }
            Root::Texel { start, .. } => self.store_texel(start, place, lanes),
            Root::Uniform(_) if place.ty.numeric().is_none() => {
                self.fail(Diag::InvalidObjectUse, "a global object cannot be assigned")
            }
            _ => self.fail(Diag::NotAssignable, "this value cannot be written"),
        }
    }

    /// Appends the handles of the objects at a place, leaving out its numbers.
    pub(super) fn load_objects(&mut self, place: &Place, out: &mut Lanes) -> Result {
        match place.ty.numeric() {
            Some(_) => Ok(()),
            None if self.is_aggregate(place.ty) => {
                self.for_each_child(place, |this, child| this.load_objects(child, out))
            }
            None => self.load_into(place, out),
        }
    }

    fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(
            contents(self.module, ty),
            Type::Array { .. } | Type::Struct(_)
        )
    }

    /// Calls `visit` with each element or field of a place.
    fn for_each_child(
        &mut self,
        place: &Place,
        mut visit: impl FnMut(&mut Self, &Place) -> Result,
    ) -> Result {
        let (count, step): (u32, fn(u32) -> Step) = match contents(self.module, place.ty) {
            Type::Array { element, length } if self.module.components(element) != 0 => {
                (length, Step::At)
            }
            Type::Struct(id) => (self.module[id].fields.len() as u32, Step::Field),
            _ => return Ok(()),
        };
        for index in 0..count {
            let mut child = place.clone();
            self.enter(&mut child, step(index));
            visit(self, &child)?;
        }
        Ok(())
    }

    /// The first computed index that the place's root cannot take.
    fn choice(&mut self, place: &Place) -> Option<Choice> {
        let mut ty = place.root_ty;
        for (position, &step) in place.path.iter().enumerate() {
            if let (Step::Dynamic(index), Type::Array { length, .. }) =
                (step, contents(self.module, ty))
            {
                let addressable = match place.root {
                    Root::Memory(_) | Root::Shared(_) | Root::Element { .. } => true,
                    Root::Patch(_) => position == 0,
                    Root::Uniform(_) => {
                        let in_struct = place.path[position..]
                            .iter()
                            .any(|step| matches!(step, Step::Field(_)));
                        place.ty.numeric().is_some() || !in_struct
                    }
                    _ => false,
                };
                if !addressable {
                    return Some(Choice {
                        index,
                        count: length,
                        position,
                        selector: false,
                    });
                }
            }
            ty = self.after_step(ty, step);
        }
        let row_major = place
            .ty
            .numeric()
            .is_some_and(|numeric| numeric.form == hlslc_hir::Form::RowMajorMatrix);
        place
            .selectors()
            .iter()
            .enumerate()
            .find_map(|(position, selector)| {
                let addressable = match (place.root, selector.axis) {
                    (Root::Shared(_) | Root::Element { .. }, Axis::Row | Axis::Column)
                    | (Root::Memory(_), Axis::Row) => true,
                    (Root::Uniform(_), Axis::Row) => row_major,
                    _ => false,
                };
                let choice = Choice {
                    index: selector.index,
                    count: selector.count.into(),
                    position,
                    selector: true,
                };
                (!addressable).then_some(choice)
            })
    }

    /// Calls `visit` with the position of each of a fixed place's lanes among those of its root.
    #[inline]
    pub(super) fn for_each_lane(&mut self, place: &Place, mut visit: impl FnMut(&mut Self, usize)) {
        let (mut start, mut ty) = (0, place.root_ty);
        for &step in &place.path {
            let next = self.after_step(ty, step);
            start += match (self.module.ty(ty), step) {
                (Type::Struct(id), Step::Field(field)) => {
                    self.struct_lanes(id).starts[field as usize]
                }
                (_, Step::At(index)) => index as usize * self.lane_count(next),
                _ => 0,
            };
            ty = next;
        }
        match ty.numeric() {
            Some(numeric) => {
                for component in place.components(numeric) {
                    visit(self, start + component);
                }
            }
            None => (0..self.lane_count(ty)).for_each(|lane| visit(self, start + lane)),
        }
    }

    fn load_constant(&mut self, place: &Place, all: &[Bits], out: &mut Lanes) {
        let (mut start, mut ty) = (0, place.root_ty);
        for &step in &place.path {
            let next = self.after_step(ty, step);
            start += match (self.module.ty(ty), step) {
                (Type::Struct(id), Step::Field(field)) => {
                    self.module[id].fields[field as usize].first_component
                }
                (_, Step::At(index)) => index * self.module.components(next),
                _ => 0,
            };
            ty = next;
        }
        let bits = &all[start as usize..];
        match (ty.numeric(), &place.part) {
            (Some(numeric), Some(_)) => {
                let scalar = TypeId::scalar(numeric.scalar);
                place
                    .components(numeric)
                    .for_each(|component| self.constant(scalar, &bits[component..], out));
            }
            _ => self.constant(ty, bits, out),
        }
    }

    /// Appends the lanes of the constant of type `ty` whose components start `bits`.
    pub(super) fn constant(&mut self, ty: TypeId, bits: &[Bits], out: &mut Lanes) {
        let mut bits = bits.iter().copied();
        for_each_leaf(self.module, ty, &mut |leaf| {
            let Some(numeric) = leaf.numeric() else {
                bits.next();
                return out.push(self.b.undef(vsir::Type::Handle));
            };
            for bits in bits.by_ref().take(numeric.components() as usize) {
                let ty = lane_type(numeric.scalar);
                out.push(self.b.constant_bits(ty, bits & ty.width().mask()));
            }
        });
    }
}
