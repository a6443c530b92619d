//! Places: where an expression's value is, before anything is read or written.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_hir::{
    Access, ExprId, ExprKind, Modifiers, Numeric, Object, Type, TypeId, VariableId, View,
};
use hlslc_vsir::{ResourceId, Slot, Value};
use smallvec::SmallVec;

use super::convert::Kinds;
use super::lanes::padded;
use super::layout::contents;
use super::memory::MemoryId;
use super::{Lanes, Lowerer, Result};

/// The most components of an array or struct that a store can reach through a cast.
const MOST_NARROWED: u32 = 1 << 16;

/// What a place is a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Root {
    /// Lanes that never change, from this position in the frame's pool.
    Values(u32),
    /// A constant expression.
    Constant(ExprId),
    Slots(Slot),
    Memory(MemoryId),
    Uniform(VariableId),
    Shared(ResourceId),
    /// An element of a structured buffer. The pool holds its handle, then its index.
    Element {
        start: u32,
        writable: bool,
    },
    /// A texel. The pool holds its handle, its level or sample, and three coordinates.
    Texel {
        start: u32,
        view: TypeId,
    },
    /// An array of vertices or control points, by its position among the patches.
    Patch(u32),
    Stream(u8),
    /// The first lanes of another place, by its position among the frame's, seen as another type.
    Narrowed(u32),
}

/// One step into a struct or an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Field(u32),
    At(u32),
    Dynamic(Value),
}

/// What a computed index into a vector or matrix counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Axis {
    Row,
    Column,
    /// Components, row after row.
    Component,
}

/// A computed index into a vector or matrix, from 0 to `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Selector {
    pub index: Value,
    pub axis: Axis,
    pub count: u8,
}

/// Some components of a vector or matrix, each moved along by every selector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Part {
    pub components: SmallVec<[u8; 16]>,
    pub selectors: SmallVec<[Selector; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub root: Root,
    pub root_ty: TypeId,
    pub path: SmallVec<[Step; 4]>,
    /// The type at the end of the path.
    pub ty: TypeId,
    pub part: Option<Part>,
    pub precise: bool,
}

impl Place {
    #[inline]
    pub(super) fn new(root: Root, ty: TypeId) -> Self {
        Self {
            root,
            root_ty: ty,
            path: SmallVec::new(),
            ty,
            part: None,
            precise: false,
        }
    }

    /// The components that the place has of `numeric`, its type.
    #[inline]
    pub(super) fn components(&self, numeric: Numeric) -> impl Iterator<Item = usize> + '_ {
        let chosen = self.part.as_ref().map(|part| &part.components[..]);
        let count = chosen.map_or(numeric.components() as usize, <[u8]>::len);
        (0..count).map(move |index| chosen.map_or(index, |chosen| chosen[index].into()))
    }

    pub(super) fn selectors(&self) -> &[Selector] {
        self.part.as_ref().map_or(&[], |part| &part.selectors)
    }

    /// Whether no step has a computed index.
    pub(super) fn is_fixed(&self) -> bool {
        !self
            .path
            .iter()
            .any(|step| matches!(step, Step::Dynamic(_)))
    }

    /// The computed indices of the path, then those of the selectors.
    pub(super) fn indices_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let steps = self.path.iter_mut().filter_map(|step| {
            if let Step::Dynamic(index) = step {
                Some(index)
            } else {
                None
            }
        });
        let selectors = self.part.iter_mut().flat_map(|part| &mut part.selectors);
        steps.chain(selectors.map(|selector| &mut selector.index))
    }

    pub(super) fn part_mut(&mut self) -> &mut Part {
        let count = self
            .ty
            .numeric()
            .map_or(0, |numeric| numeric.components() as u8);
        self.part.get_or_insert_with(|| Part {
            components: (0..count).collect(),
            selectors: SmallVec::new(),
        })
    }
}

impl Lowerer<'_> {
    /// Where the value of any expression is. What is not a place in the source is evaluated.
    pub(super) fn place(&mut self, id: ExprId) -> Result<Place> {
        let expr = &self.module[id];
        let mut place = match expr.kind {
            ExprKind::Variable(variable) => {
                self.b.span = expr.span;
                return self.variable(variable);
            }
            ExprKind::Constant(_) => return Ok(Place::new(Root::Constant(id), expr.ty)),
            ExprKind::Field { base, .. } | ExprKind::Swizzle { base, .. } => self.place(base)?,
            // FXC evaluates the index before what it indexes.
            ExprKind::Index { base, index } => {
                let (index, mut place) = (self.subscript(index)?, self.place(base)?);
                self.b.span = expr.span;
                return self
                    .index(&mut place, self.module[base].ty, index)
                    .map(|()| place);
            }
            ExprKind::Element {
                view,
                coordinates,
                level,
            } => return self.element_place(view, coordinates, level),
            ExprKind::Convert(operand) if self.keeps_place(self.module[operand].ty, expr.ty) => {
                return self.place(operand);
            }
            ExprKind::Convert(operand) if self.only_drops(self.module[operand].ty, expr.ty) => {
                let place = self.place(operand)?;
                return Ok(self.narrowed(place, self.module[operand].ty, expr.ty));
            }
            _ => {
                let lanes = self.value(id)?;
                return Ok(Place::new(Root::Values(self.frame.keep(&lanes)), expr.ty));
            }
        };
        match expr.kind {
            ExprKind::Field { field, .. } => self.enter(&mut place, Step::Field(field)),
            ExprKind::Swizzle {
                components, count, ..
            } => {
                let part = place.part_mut();
                part.components = components[..count.into()]
                    .iter()
                    .map(|&at| part.components[usize::from(at)])
                    .collect();
            }
            _ => {}
        }
        self.b.span = expr.span;
        Ok(place)
    }

    /// Whether a conversion names the same thing: an instance seen through an interface, or one kind of sampler as
    /// another.
    fn keeps_place(&self, from: TypeId, to: TypeId) -> bool {
        match (contents(self.module, from), contents(self.module, to)) {
            (Type::Struct(_), Type::Interface(_)) | (Type::Object(_), Type::Object(_)) => true,
            (
                Type::Array { element, length },
                Type::Array {
                    element: other,
                    length: wanted,
                },
            ) => {
                (length == wanted || self.is_range(from))
                    && (element == other || self.keeps_place(element, other))
            }
            _ => false,
        }
    }

    /// Whether `ty` is an array of resources in model 5.1. One converts to any length and is still the same range, so
    /// its place may have another length than its expression.
    pub(super) fn is_range(&self, ty: TypeId) -> bool {
        let inner = self.module.innermost(ty).0;
        self.profile.at_least(5, 1)
            && inner != ty
            && matches!(self.module.ty(inner), Type::Object(_))
    }

    /// Loads `place` as a value of `ty`, the type that the source sees.
    pub(super) fn load_as(&mut self, place: &Place, ty: TypeId) -> Result<Lanes> {
        let lanes = self.load(place)?;
        if self.is_range(ty) {
            self.convert(lanes, place.ty, ty)
        } else {
            Ok(lanes)
        }
    }

    /// Whether a conversion leaves each component that it keeps as it is.
    pub(super) fn only_drops(&self, from: TypeId, to: TypeId) -> bool {
        if let (Some(from), Some(to)) = (from.numeric(), to.numeric()) {
            return from.scalar == to.scalar && to.components() <= from.components();
        }
        let (mut given, mut wanted) = (Kinds::new(), Kinds::new());
        let is_small = |ty| (1..=MOST_NARROWED).contains(&self.module.components(ty));
        is_small(from) && is_small(to) && {
            self.kinds(from, &mut given);
            self.kinds(to, &mut wanted);
            given.starts_with(&wanted)
        }
    }

    /// The part of `place`, whose type in the source is `from`, that a conversion to `to` keeps.
    fn narrowed(&mut self, mut place: Place, from: TypeId, to: TypeId) -> Place {
        match (from.numeric(), to.numeric()) {
            (Some(_), Some(to)) if !to.is_matrix() => place
                .part_mut()
                .components
                .truncate(to.components() as usize),
            (Some(from), Some(to))
                if from.is_matrix() && from.rows >= to.rows && from.columns >= to.columns =>
            {
                let part = place.part_mut();
                let rows = part
                    .components
                    .chunks(from.columns.into())
                    .take(to.rows.into());
                part.components = rows
                    .flat_map(|row| &row[..to.columns.into()])
                    .copied()
                    .collect();
            }
            _ => {
                let root = Root::Narrowed(self.frame.aliases.len() as u32);
                let narrowed = Place {
                    precise: place.precise,
                    ..Place::new(root, to)
                };
                self.frame
                    .aliases
                    .push(std::mem::replace(&mut place, narrowed));
            }
        }
        place
    }

    /// The root of the place that `place` is seen through, if it is narrowed.
    pub(super) fn outermost_root(&self, place: &Place) -> Root {
        let mut root = place.root;
        while let Root::Narrowed(whole) = root {
            root = self.frame.aliases[whole as usize].root;
        }
        root
    }

    /// The type that `step` leads to from `ty`.
    #[inline]
    pub(super) fn after_step(&self, ty: TypeId, step: Step) -> TypeId {
        match (contents(self.module, ty), step) {
            (Type::Struct(id), Step::Field(field)) => self.module[id].fields[field as usize].ty,
            (Type::Array { element, .. }, _) => element,
            _ => ty,
        }
    }

    pub(super) fn enter(&self, place: &mut Place, step: Step) {
        if let (Type::Struct(id), Step::Field(field)) = (self.module.ty(place.ty), step) {
            place.precise |= self.module[id].fields[field as usize]
                .modifiers
                .contains(Modifiers::PRECISE);
        }
        place.ty = self.after_step(place.ty, step);
        place.path.push(step);
    }

    /// Applies an index to a place whose type in the source is `ty`.
    fn index(&mut self, place: &mut Place, ty: TypeId, index: Value) -> Result {
        let ty = if self.is_range(ty) { place.ty } else { ty };
        let (count, size) = match contents(self.module, ty) {
            Type::Numeric(numeric) if numeric.is_matrix() => {
                (numeric.rows.into(), usize::from(numeric.columns))
            }
            Type::Numeric(numeric) => (numeric.columns.into(), 1),
            Type::Array { length, .. } => (length, 0),
            _ => return self.fail(Diag::NotIndexable, "this value cannot be indexed"),
        };
        if count != 0 && self.b.function().constant(index).is_none() {
            self.b.check_index(index, count);
        }
        let fixed = match self.b.function().constant(index) {
            Some(at) if at >= count && count != 0 => Some(self.out_of_bounds(at, count)?),
            None if count == 1 => Some(0),
            fixed => fixed,
        };
        if size == 0 {
            self.enter(place, fixed.map_or(Step::Dynamic(index), Step::At));
            return Ok(());
        }
        let columns = place.ty.numeric().map_or(1, |numeric| numeric.columns);
        let part = place.part_mut();
        if let Some(at) = fixed {
            part.components = part.components[at as usize * size..][..size].into();
            return Ok(());
        }
        let (first, count) = (part.components[0], count as u8);
        let in_order = part
            .components
            .iter()
            .zip(first..)
            .all(|(&component, expected)| component == expected);
        if ty.numeric().is_some_and(Numeric::is_matrix) {
            part.selectors.push(Selector {
                index,
                axis: Axis::Row,
                count,
            });
        } else if in_order && first % columns + count <= columns {
            part.selectors.push(Selector {
                index,
                axis: Axis::Column,
                count,
            });
        } else {
            let mut component = self.b.int(first.into());
            for (at, &other) in (0..).zip(&part.components).skip(1) {
                let args = [self.is_at(index, at), self.b.int(other.into()), component];
                component = self.b.alu(Alu::Select, &args);
            }
            let count = part
                .components
                .iter()
                .fold(0, |count, &component| count.max(component + 1));
            part.selectors.push(Selector {
                index: component,
                axis: Axis::Component,
                count,
            });
            part.components[0] = 0;
        }
        part.components.truncate(size);
        Ok(())
    }

    /// Whether `index` is `at`.
    pub(super) fn is_at(&mut self, index: Value, at: u32) -> Value {
        let at = self.b.int(at);
        self.b.alu(Alu::IEq, &[index, at])
    }

    /// Reports a constant index that is out of range, and gives one to go on with if the code may yet prove dead.
    #[cold]
    fn out_of_bounds(&mut self, at: u32, count: u32) -> Result<u32> {
        let message = format!("the index {} is outside the {count} elements", at as i32);
        if !self.frame.may_be_dead() {
            return self.fail(Diag::IndexOutOfBounds, message);
        }
        self.warn(self.b.span, Diag::IndexMayBeOutOfBounds, message);
        Ok(0)
    }

    /// The description of a texture or buffer.
    pub(super) fn view(&mut self, ty: TypeId) -> Result<View> {
        match self.module.ty(ty) {
            Type::Object(Object::View(view)) => Ok(view),
            _ => self.fail(Diag::UnknownMethod, "this needs a texture or a buffer"),
        }
    }

    fn element_place(
        &mut self,
        view: ExprId,
        coordinates: ExprId,
        level: Option<ExprId>,
    ) -> Result<Place> {
        let handle = self.scalar(view)?;
        let level = level.map(|level| self.scalar(level)).transpose()?;
        let coordinates = self.value(coordinates)?;
        self.b.span = self.module[view].span;
        self.view_place(self.module[view].ty, handle, &coordinates, level)
    }

    /// The place of an element or texel of the view of type `ty`.
    pub(super) fn view_place(
        &mut self,
        ty: TypeId,
        handle: Value,
        coordinates: &[Value],
        level: Option<Value>,
    ) -> Result<Place> {
        let view = self.view(ty)?;
        let writable = view.access != Access::Read;
        if view.shape == Shape::Structured {
            let start = self.frame.keep(&[handle, coordinates[0]]);
            return Ok(Place::new(Root::Element { start, writable }, view.element));
        }
        let has_level = !writable && view.shape != Shape::Buffer;
        let level = level.unwrap_or_else(|| {
            if has_level {
                self.b.int(0)
            } else {
                Value::NONE
            }
        });
        let [x, y, z] = padded(coordinates);
        let start = self.frame.keep(&[handle, level, x, y, z]);
        Ok(Place::new(Root::Texel { start, view: ty }, view.element))
    }
}
