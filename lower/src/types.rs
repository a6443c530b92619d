//! How HIR's types map to lanes and to bytes. The answers for structs are cached.

use std::cell::OnceCell;

use hlslc_common::arithmetic::Width;
use hlslc_hir::{Modifiers, Module, Object, Scalar, StructId, Type, TypeId};
use hlslc_vsir::{self as vsir, Value};
use smallvec::SmallVec;

use crate::layout::{self, Packing, contents};
use crate::place::{Place, Step};

/// The type of the lane that holds a component.
#[inline]
pub(crate) fn lane_type(scalar: Scalar) -> vsir::Type {
    match scalar {
        Scalar::Bool => vsir::Type::Bool,
        _ if scalar.is_float() => vsir::Type::new(vsir::Kind::Float, scalar.width()),
        _ => vsir::Type::new(vsir::Kind::Int, scalar.width()),
    }
}

/// The type of the words in which a buffer or a texture gives a component. A texture widens one of
/// 16 bits.
pub(crate) fn word_type(scalar: Scalar) -> vsir::Type {
    match scalar {
        _ if scalar.is_float() && scalar != Scalar::Double => vsir::Type::Float,
        _ => vsir::Type::Int,
    }
}

/// The lanes of a variable, or the channels of a texel, that a component takes.
#[inline]
pub(crate) fn word_count(scalar: Scalar) -> usize {
    if scalar.width() == Width::W64 { 2 } else { 1 }
}

/// The scalar type of a numeric type, and `float` for any other.
#[inline]
pub(crate) fn scalar_of(ty: TypeId) -> Scalar {
    ty.numeric().map_or(Scalar::Float, |numeric| numeric.scalar)
}

/// The number and the type of the lanes of a *leaf*, which is a numeric type or an object.
#[inline]
pub(crate) fn leaf_lanes(leaf: TypeId) -> (usize, vsir::Type) {
    match leaf.numeric() {
        Some(numeric) => (numeric.components() as usize, lane_type(numeric.scalar)),
        None => (1, vsir::Type::Handle),
    }
}

/// Chooses by whether a scalar type is floating, signed or unsigned.
pub(crate) fn by_kind<T>(scalar: Scalar, float: T, signed: T, unsigned: T) -> T {
    if scalar.is_float() {
        float
    } else if scalar.is_unsigned() {
        unsigned
    } else {
        signed
    }
}

/// The first `N` of `lanes`, with [`Value::NONE`] for those that it lacks.
pub(crate) fn padded<const N: usize>(lanes: &[Value]) -> [Value; N] {
    std::array::from_fn(|at| lanes.get(at).copied().unwrap_or(Value::NONE))
}

/// The scalar type of each lane of a value. An object's is `None`.
pub(crate) type Scalars = SmallVec<[Option<Scalar>; 16]>;

bitflags::bitflags! {
    /// What a type is or contains.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Holds: u8 {
        const NUMBERS = 1;
        const ARRAYS = 2;
        /// Textures, buffers or samplers.
        const RESOURCES = 4;
        const STREAMS = 8;
        const PRECISE_FIELDS = 16;
        const METHODS = 32;
        /// Instances of a class that a call through an interface may change.
        const MUTABLE_INSTANCES = 64;
        const QUERIES = 128;
    }
}

/// A step of a place's path, with what it steps into.
#[derive(Clone, Copy)]
pub(crate) enum TypedStep {
    Field {
        owner: StructId,
        field: usize,
    },
    /// `index` is a [`Step::At`] or a [`Step::Computed`].
    Element {
        element: TypeId,
        length: u32,
        index: Step,
    },
}

struct StructLanes {
    /// The first lane of each field.
    starts: Vec<usize>,
    count: usize,
    holds: Holds,
}

struct StructBytes {
    offsets: Vec<u32>,
    size: u32,
}

#[derive(Default)]
struct StructCache {
    lanes: OnceCell<StructLanes>,
    /// By packing.
    bytes: [OnceCell<StructBytes>; Packing::COUNT],
}

/// Answers questions about the types of one module.
pub(crate) struct Types<'a> {
    module: &'a Module,
    structs: Vec<StructCache>,
}

impl<'a> Types<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut structs = Vec::new();
        structs.resize_with(module.structs.len(), StructCache::default);
        Self { module, structs }
    }

    /// The type under all of an array's dimensions.
    pub fn innermost(&self, ty: TypeId) -> Type {
        self.module.ty(self.module.innermost(ty).0)
    }

    /// Whether `ty` is an array, a patch or a struct.
    pub fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(
            contents(self.module, ty),
            Type::Array { .. } | Type::Struct(_)
        )
    }

    pub fn is_interface(&self, ty: TypeId) -> bool {
        matches!(self.module.ty(ty), Type::Interface(_))
    }

    /// `class`, its base, the base of that, and so on.
    pub fn lineage(&self, class: StructId) -> impl Iterator<Item = StructId> {
        std::iter::successors(Some(class), |&id| self.module[id].base)
    }

    pub fn implements_interface(&self, class: StructId) -> bool {
        self.lineage(class)
            .any(|id| !self.module[id].interfaces.is_empty())
    }

    #[inline]
    pub fn lane_count(&self, ty: TypeId) -> usize {
        match ty.numeric() {
            Some(numeric) => numeric.components() as usize,
            None => self.count_other_lanes(ty),
        }
    }

    fn count_other_lanes(&self, ty: TypeId) -> usize {
        match contents(self.module, ty) {
            Type::Void => 0,
            Type::Array { element, length } => {
                self.lane_count(element).saturating_mul(length as usize)
            }
            Type::Struct(id) => self.struct_lanes(id).count,
            _ => 1,
        }
    }

    pub fn holds(&self, ty: TypeId) -> Holds {
        match contents(self.module, ty) {
            Type::Numeric(_) => Holds::NUMBERS,
            Type::Array { element, .. } => self.holds(element) | Holds::ARRAYS,
            Type::Struct(id) => self.struct_lanes(id).holds,
            Type::Object(Object::View(_) | Object::Sampler { .. }) => Holds::RESOURCES,
            Type::Object(Object::Stream { .. }) => Holds::STREAMS,
            Type::Object(Object::RayQuery { .. }) => Holds::QUERIES,
            _ => Holds::empty(),
        }
    }

    fn struct_lanes(&self, id: StructId) -> &StructLanes {
        self.structs[id.index()].lanes.get_or_init(|| {
            let declared = &self.module[id];
            let mut holds = Holds::empty();
            if !declared.methods.is_empty() || declared.base.is_some() {
                holds |= Holds::METHODS;
            }
            if self.implements_interface(id) && self.has_mutating_method(id) {
                holds |= Holds::MUTABLE_INSTANCES;
            }
            let mut starts = Vec::with_capacity(declared.fields.len());
            let mut count = 0usize;
            for field in &declared.fields {
                starts.push(count);
                count = count.saturating_add(self.lane_count(field.ty));
                holds |= self.holds(field.ty);
                if field.modifiers.contains(Modifiers::PRECISE) {
                    holds |= Holds::PRECISE_FIELDS;
                }
            }
            StructLanes {
                starts,
                count,
                holds,
            }
        })
    }

    fn has_mutating_method(&self, class: StructId) -> bool {
        let module = self.module;
        self.lineage(class)
            .flat_map(|id| &module[id].methods)
            .any(|&method| module[method].this.is_some_and(|this| module[this].written))
    }

    /// Calls `visit` with each leaf of `ty`. Unlike [`Module::for_each_leaf`], it enters patches.
    pub fn for_each_leaf(&self, ty: TypeId, visit: &mut impl FnMut(TypeId)) {
        match contents(self.module, ty) {
            Type::Void => {}
            // Such an array may be very long, and has nothing to visit.
            Type::Array { element, .. } if self.module.components(element) == 0 => {}
            Type::Array { element, length } => {
                for _ in 0..length {
                    self.for_each_leaf(element, visit);
                }
            }
            Type::Struct(id) => {
                for field in &self.module[id].fields {
                    self.for_each_leaf(field.ty, visit);
                }
            }
            _ => visit(ty),
        }
    }

    /// Appends the scalar type of each lane of `ty`.
    pub fn push_scalars(&self, ty: TypeId, scalars: &mut Scalars) {
        self.for_each_leaf(ty, &mut |leaf| {
            let scalar = leaf.numeric().map(|numeric| numeric.scalar);
            scalars.extend(std::iter::repeat_n(scalar, leaf_lanes(leaf).0));
        });
    }

    /// The scalar type in which a view of `element` gives its texels: that of the first number.
    pub fn texel_scalar(&self, element: TypeId) -> Scalar {
        let mut first = None;
        self.module
            .for_each_leaf(element, &mut |leaf| first = first.or(leaf.numeric()));
        first.map_or(Scalar::Float, |numeric| numeric.scalar)
    }

    /// Whether a conversion only drops components, and leaves those that it keeps as they are.
    pub fn only_truncates(&self, from: TypeId, to: TypeId) -> bool {
        /// The largest array or struct for which it is worth finding out.
        const MOST_COMPONENTS: u32 = 1 << 16;
        if let (Some(from), Some(to)) = (from.numeric(), to.numeric()) {
            return from.scalar == to.scalar && to.components() <= from.components();
        }
        let is_small = |ty| (1..=MOST_COMPONENTS).contains(&self.module.components(ty));
        if !is_small(from) || !is_small(to) {
            return false;
        }
        let mut given = Scalars::new();
        let mut wanted = Scalars::new();
        self.push_scalars(from, &mut given);
        self.push_scalars(to, &mut wanted);
        given.starts_with(&wanted)
    }

    /// The type that `step` leads to from `ty`.
    #[inline]
    pub fn after_step(&self, ty: TypeId, step: Step) -> TypeId {
        match (contents(self.module, ty), step) {
            (Type::Struct(id), Step::Field(field)) => self.module[id].fields[field as usize].ty,
            (Type::Array { element, .. }, _) => element,
            _ => ty,
        }
    }

    /// Moves `place` into one of its fields or elements.
    pub fn enter(&self, place: &mut Place, step: Step) {
        if let (Type::Struct(id), Step::Field(field)) = (self.module.ty(place.ty), step) {
            let modifiers = self.module[id].fields[field as usize].modifiers;
            place.is_precise |= modifiers.contains(Modifiers::PRECISE);
        }
        place.ty = self.after_step(place.ty, step);
        place.path.push(step);
    }

    /// Follows `steps` from a value of type `ty`.
    #[inline]
    pub fn follow(&self, mut ty: TypeId, steps: &[Step]) -> impl Iterator<Item = TypedStep> {
        steps
            .iter()
            .map_while(move |&step| match (contents(self.module, ty), step) {
                (Type::Struct(owner), Step::Field(field)) => {
                    let field = field as usize;
                    ty = self.module[owner].fields[field].ty;
                    Some(TypedStep::Field { owner, field })
                }
                (Type::Array { element, length }, index) => {
                    ty = element;
                    Some(TypedStep::Element {
                        element,
                        length,
                        index,
                    })
                }
                _ => None,
            })
    }

    /// The position of each of a place's lanes among those of its root. A computed index counts as
    /// zero.
    #[inline]
    pub fn lanes_of<'p>(&self, place: &'p Place) -> impl Iterator<Item = usize> + use<'p> {
        let start = self.first_lane(place);
        let components = place.components(self.lane_count(place.ty));
        components.map(move |component| start + component)
    }

    #[inline]
    fn first_lane(&self, place: &Place) -> usize {
        let mut start = 0;
        for step in self.follow(place.root_ty, &place.path) {
            start += match step {
                TypedStep::Field { owner, field } => self.struct_lanes(owner).starts[field],
                TypedStep::Element {
                    element,
                    index: Step::At(index),
                    ..
                } => index as usize * self.lane_count(element),
                TypedStep::Element { .. } => 0,
            };
        }
        start
    }

    pub fn field_offset(&self, owner: StructId, field: usize, packing: Packing) -> u32 {
        self.struct_bytes(owner, packing).offsets[field]
    }

    /// The distance between the elements of an array of `element`.
    pub fn stride(&self, element: TypeId, packing: Packing) -> u32 {
        packing.stride_of(self.size(element, packing))
    }

    /// The same as [`layout::size`].
    pub fn size(&self, ty: TypeId, packing: Packing) -> u32 {
        match contents(self.module, ty) {
            Type::Struct(id) => self.struct_bytes(id, packing).size,
            Type::Array { element, length } => {
                packing.size_of_run(self.size(element, packing), length)
            }
            _ => layout::size(self.module, ty, packing),
        }
    }

    fn struct_bytes(&self, id: StructId, packing: Packing) -> &StructBytes {
        self.structs[id.index()].bytes[packing as usize].get_or_init(|| {
            let mut offsets = Vec::with_capacity(self.module[id].fields.len());
            let size = layout::lay_out_struct(self.module, id, packing, |at| offsets.push(at));
            StructBytes { offsets, size }
        })
    }
}
