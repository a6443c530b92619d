//! Finds the place of an expression, evaluating only its indices and handles.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_hir::{ExprId, ExprKind, Numeric, Type, TypeId};
use hlslc_vsir::{Value, formula};

use super::Lowerer;
use crate::emit::Emitter;
use crate::layout::contents;
use crate::place::{Axis, Place, Root, Selector, Step, Swizzle};
use crate::storage::texels;
use crate::types::scalar_of;
use crate::{Lanes, Result};

impl Lowerer<'_> {
    /// Where the value of any expression is. What is not an l-value in the source is evaluated.
    pub(super) fn place(&mut self, id: ExprId) -> Result<Place> {
        let expr = &self.module[id];
        match expr.kind {
            ExprKind::Variable(variable) => {
                self.code.span = expr.span;
                self.variable(variable)
            }
            ExprKind::Constant(_) => Ok(Place::new(Root::Constant(id), expr.ty)),
            ExprKind::Field { base, field } => {
                let mut place = self.place(base)?;
                self.cx.types.enter(&mut place, Step::Field(field));
                self.code.span = expr.span;
                Ok(place)
            }
            ExprKind::Swizzle {
                base,
                components,
                count,
            } => {
                let mut place = self.place(base)?;
                let swizzle = place.swizzle_mut();
                let chosen = components[..count.into()].iter();
                swizzle.components = chosen.map(|&at| swizzle.components[at as usize]).collect();
                self.code.span = expr.span;
                Ok(place)
            }
            ExprKind::Index { base, index } => {
                let (mut place, index) = if self.cx.rules.evaluates_as_cpp() {
                    (self.place(base)?, self.subscript(index)?)
                } else {
                    let index = self.subscript(index)?;
                    (self.place(base)?, index)
                };
                self.code.span = expr.span;
                self.apply_index(&mut place, self.module[base].ty, index)?;
                Ok(place)
            }
            ExprKind::Element {
                view,
                coordinates,
                level,
            } => self.element_place(view, coordinates, level),
            ExprKind::Convert(operand) => self.cast_place(id, operand),
            _ => self.temporary(id),
        }
    }

    /// A place that holds the value of an expression.
    #[inline(never)]
    fn temporary(&mut self, id: ExprId) -> Result<Place> {
        let lanes = self.value(id)?;
        let root = self.code.keep_values(&lanes);
        Ok(Place::new(root, self.module[id].ty))
    }

    fn cast_place(&mut self, cast: ExprId, operand: ExprId) -> Result<Place> {
        let from = self.module[operand].ty;
        let to = self.module[cast].ty;
        if self.names_same_thing(from, to) {
            self.place(operand)
        } else if self.cx.types.only_truncates(from, to) {
            let place = self.place(operand)?;
            Ok(truncate(&mut self.code, place, from, to))
        } else {
            self.temporary(cast)
        }
    }

    /// Whether a conversion changes nothing but the type: an instance seen through an interface,
    /// one kind of sampler as another, or a range as one of another length.
    fn names_same_thing(&self, from: TypeId, to: TypeId) -> bool {
        match (contents(self.module, from), contents(self.module, to)) {
            (Type::Struct(_), Type::Interface(_)) | (Type::Object(_), Type::Object(_)) => true,
            (
                Type::Array { element, length },
                Type::Array {
                    element: new_element,
                    length: new_length,
                },
            ) => {
                (length == new_length || self.is_range(from))
                    && (element == new_element || self.names_same_thing(element, new_element))
            }
            _ => false,
        }
    }

    /// Whether `ty` is an array of resources in shader model 5.1. Such a range converts to any
    /// length and is still the same range, so its place may have another length than its expression.
    pub(super) fn is_range(&self, ty: TypeId) -> bool {
        self.cx.rules.has_ranges()
            && matches!(self.module.ty(ty), Type::Array { .. })
            && matches!(self.cx.types.innermost(ty), Type::Object(_))
    }

    /// Loads `place` as a value of `ty`, the type that the source sees.
    pub(super) fn load_as(&mut self, place: &Place, ty: TypeId) -> Result<Lanes> {
        if !self.is_range(ty) {
            return self.storage().load(place);
        }
        let lanes = self.storage().load(place)?;
        self.code.convert(lanes, place.ty, ty)
    }

    /// Evaluates what stands between brackets.
    fn subscript(&mut self, index: ExprId) -> Result<Value> {
        let module = self.module;
        // A cast that the source has written covers more text than its operand.
        if let ExprKind::Convert(operand) = module[index].kind
            && module[operand].span == module[index].span
            && scalar_of(module[operand].ty).is_float()
            && self.cx.rules.floors_subscripts()
        {
            let float = self.scalar(operand)?;
            let code = &mut self.code;
            return Ok(formula!(code, (FToI (Floor float))));
        }
        self.scalar(index)
    }

    /// Applies an index to a place whose type in the source is `ty`.
    fn apply_index(&mut self, place: &mut Place, ty: TypeId, index: Value) -> Result {
        let ty = if self.is_range(ty) { place.ty } else { ty };
        match contents(self.module, ty) {
            Type::Array { length, .. } => {
                let step = match self.check_index(index, length)? {
                    Some(at) => Step::At(at),
                    None => Step::Computed(index),
                };
                self.cx.types.enter(place, step);
                Ok(())
            }
            Type::Numeric(numeric) => self.index_numeric(place, numeric, index),
            _ => self
                .code
                .fail(Diag::NotIndexable, "this value cannot be indexed"),
        }
    }

    /// Checks an index into `length` elements, and returns it if it is fixed. An unbounded array
    /// has the length 0.
    fn check_index(&mut self, index: Value, length: u32) -> Result<Option<u32>> {
        match self.code.function().constant(index) {
            Some(at) if length != 0 && at >= length => {
                self.report_out_of_bounds(at, length)?;
                Ok(Some(0))
            }
            Some(at) => Ok(Some(at)),
            None => {
                if length != 0 && !self.cx.rules.allows_undefined_values() {
                    // Unrolling may yet make it a constant that is out of range.
                    self.code.check_index(index, length);
                }
                Ok(if length == 1 { Some(0) } else { None })
            }
        }
    }

    /// It is only a warning where inlining may yet show that the code never runs.
    #[cold]
    fn report_out_of_bounds(&self, at: u32, length: u32) -> Result {
        if self.cx.rules.allows_undefined_values() {
            return Ok(());
        }
        let at = at.cast_signed();
        let message = format!("the index {at} is outside the {length} elements");
        if !self.frame.may_get_constants || self.code.open_branches == 0 {
            return self.code.fail(Diag::IndexOutOfBounds, message);
        }
        self.cx
            .warn(self.code.span, Diag::IndexMayBeOutOfBounds, message);
        Ok(())
    }

    /// Narrows a place to one row if the source sees it as a matrix, and else to one component.
    /// `seen` is what the source sees, which is the type of the place after its swizzle.
    fn index_numeric(&mut self, place: &mut Place, seen: Numeric, index: Value) -> Result {
        let (count, size) = if seen.is_matrix() {
            (seen.rows, usize::from(seen.columns))
        } else {
            (seen.columns, 1)
        };
        let fixed = self.check_index(index, count.into())?;
        let columns = place.ty.numeric().map_or(1, |whole| whole.columns);
        let swizzle = place.swizzle_mut();
        if let Some(at) = fixed {
            swizzle.components = swizzle.components[at as usize * size..][..size].into();
            return Ok(());
        }
        let selector = if seen.is_matrix() {
            let axis = Axis::Row;
            Selector { index, axis, count }
        } else if is_run_in_one_row(&swizzle.components, columns) {
            let axis = Axis::Column;
            Selector { index, axis, count }
        } else {
            select_component(&mut self.code, swizzle, index)
        };
        swizzle.selectors.push(selector);
        swizzle.components.truncate(size);
        Ok(())
    }

    #[inline(never)]
    fn element_place(
        &mut self,
        view: ExprId,
        coordinates: ExprId,
        level: Option<ExprId>,
    ) -> Result<Place> {
        let handle = self.scalar(view)?;
        let level = level.map(|level| self.scalar(level)).transpose()?;
        let coordinates = self.value(coordinates)?;
        let view = &self.module[view];
        self.code.span = view.span;
        texels::element_place(&mut self.code, view.ty, handle, &coordinates, level)
    }
}

/// Whether `components` are consecutive columns of one row, in a matrix that has `columns`.
fn is_run_in_one_row(components: &[u8], columns: u8) -> bool {
    let first = components[0];
    components
        .iter()
        .copied()
        .eq(first..first + components.len() as u8)
        && first % columns + components.len() as u8 <= columns
}

/// Indexes a swizzle that shuffles its components. It computes which component of the whole value
/// `index` names, so the swizzle starts again from component zero.
fn select_component(code: &mut Emitter<'_>, swizzle: &mut Swizzle, index: Value) -> Selector {
    let mut component = code.int(swizzle.components[0].into());
    let mut count = swizzle.components[0] + 1;
    for (at, &candidate) in (0..).zip(&swizzle.components).skip(1) {
        let args = [code.is_at(index, at), code.int(candidate.into()), component];
        component = code.alu(Alu::Select, &args);
        count = count.max(candidate + 1);
    }
    swizzle.components[0] = 0;
    Selector {
        index: component,
        axis: Axis::Component,
        count,
    }
}

/// The part of `place`, whose type in the source is `from`, that a conversion to `to` keeps.
fn truncate(code: &mut Emitter<'_>, mut place: Place, from: TypeId, to: TypeId) -> Place {
    match (from.numeric(), to.numeric()) {
        (Some(_), Some(to)) if !to.is_matrix() => {
            let count = to.components() as usize;
            place.swizzle_mut().components.truncate(count);
            place
        }
        (Some(from), Some(to))
            if from.is_matrix() && from.rows >= to.rows && from.columns >= to.columns =>
        {
            let swizzle = place.swizzle_mut();
            let rows = swizzle.components.chunks(from.columns.into());
            let corner = rows
                .take(to.rows.into())
                .flat_map(|row| &row[..to.columns.into()]);
            swizzle.components = corner.copied().collect();
            place
        }
        _ => code.truncate_place(place, to),
    }
}
