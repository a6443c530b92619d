//! How types map to lanes.

use std::rc::Rc;

use hlslc_hir::{Modifiers, Module, Object, Scalar, StructId, Type, TypeId};
use hlslc_vsir::{self as vsir, Value};
use rustc_hash::FxHashMap;

use super::layout::{self, Packing, contents};
use super::{Lanes, Lowerer, Result};

/// The 32-bit words that one component takes in memory. As a value it is one lane.
#[inline]
pub(super) fn word_count(scalar: Scalar) -> usize {
    if scalar == Scalar::Double { 2 } else { 1 }
}

/// The type of a component's lane.
#[inline]
pub(super) fn lane_type(scalar: Scalar) -> vsir::Type {
    match scalar {
        Scalar::Bool => vsir::Type::Bool,
        Scalar::Double => vsir::Type::Double,
        _ if scalar.is_float() => vsir::Type::Float,
        _ => vsir::Type::Int,
    }
}

/// The scalar type of a numeric type; `float` for any other.
#[inline]
pub(super) fn scalar_of(ty: TypeId) -> Scalar {
    ty.numeric().map_or(Scalar::Float, |numeric| numeric.scalar)
}

/// The number and type of the lanes of a numeric type or an object.
#[inline]
pub(super) fn leaf_lanes(leaf: TypeId) -> (usize, vsir::Type) {
    match leaf.numeric() {
        Some(numeric) => (numeric.components() as usize, lane_type(numeric.scalar)),
        None => (1, vsir::Type::Handle),
    }
}

/// The first lanes of `lanes`, and [`Value::NONE`] for those that it lacks.
pub(super) fn padded<const N: usize>(lanes: &[Value]) -> [Value; N] {
    std::array::from_fn(|at| lanes.get(at).copied().unwrap_or(Value::NONE))
}

/// Calls `visit` with each numeric or object type inside `ty`. Unlike [`Module::for_each_leaf`], it enters patches.
pub(super) fn for_each_leaf(module: &Module, ty: TypeId, visit: &mut impl FnMut(TypeId)) {
    match contents(module, ty) {
        Type::Void => {}
        Type::Array { element, .. } if module.components(element) == 0 => {}
        Type::Array { element, length } => {
            (0..length).for_each(|_| for_each_leaf(module, element, visit))
        }
        Type::Struct(id) => module[id]
            .fields
            .iter()
            .for_each(|field| for_each_leaf(module, field.ty, visit)),
        _ => visit(ty),
    }
}

bitflags::bitflags! {
    /// What a type is or contains.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Holds: u8 {
        const NUMBERS = 1;
        const ARRAYS = 2;
        /// Textures, buffers or samplers.
        const RESOURCES = 4;
        const STREAMS = 8;
        const PRECISE_FIELDS = 16;
        const METHODS = 32;
        /// Objects of a class that a call through an interface may change.
        const MUTABLE_INSTANCES = 64;
    }
}

pub(super) struct StructLanes {
    /// The first lane of each field, then the number of lanes.
    pub starts: Vec<usize>,
    pub holds: Holds,
}

/// What has been worked out about structs so far.
#[derive(Default)]
pub(super) struct Structs {
    lanes: FxHashMap<StructId, Rc<StructLanes>>,
    offsets: FxHashMap<(StructId, Packing), Vec<u32>>,
    strides: FxHashMap<(TypeId, Packing), u32>,
}

impl Lowerer<'_> {
    pub(super) fn struct_lanes(&mut self, id: StructId) -> Rc<StructLanes> {
        if let Some(known) = self.structs.lanes.get(&id) {
            return known.clone();
        }
        let declared = &self.module[id];
        let (mut starts, mut end, mut holds) = (
            Vec::with_capacity(declared.fields.len() + 1),
            0usize,
            Holds::empty(),
        );
        holds.set(
            Holds::METHODS,
            !declared.methods.is_empty() || declared.base.is_some(),
        );
        let lineage = std::iter::successors(Some(declared), |class| {
            class.base.map(|base| &self.module[base])
        });
        let mut objects = lineage
            .flat_map(|class| &class.methods)
            .filter_map(|&method| self.module[method].this);
        holds.set(
            Holds::MUTABLE_INSTANCES,
            self.has_interface(id) && objects.any(|this| self.module[this].written),
        );
        for field in &declared.fields {
            starts.push(end);
            end = end.saturating_add(self.lane_count(field.ty));
            holds |= self.holds(field.ty);
            if field.modifiers.contains(Modifiers::PRECISE) {
                holds |= Holds::PRECISE_FIELDS;
            }
        }
        starts.push(end);
        self.structs
            .lanes
            .entry(id)
            .or_insert(Rc::new(StructLanes { starts, holds }))
            .clone()
    }

    pub(super) fn lane_count(&mut self, ty: TypeId) -> usize {
        match contents(self.module, ty) {
            Type::Void => 0,
            Type::Array { element, length } => {
                self.lane_count(element).saturating_mul(length as usize)
            }
            Type::Struct(id) => self.struct_lanes(id).starts[self.module[id].fields.len()],
            _ => leaf_lanes(ty).0,
        }
    }

    pub(super) fn holds(&mut self, ty: TypeId) -> Holds {
        match contents(self.module, ty) {
            Type::Numeric(_) => Holds::NUMBERS,
            Type::Array { element, .. } => self.holds(element) | Holds::ARRAYS,
            Type::Struct(id) => self.struct_lanes(id).holds,
            Type::Object(Object::View(_) | Object::Sampler { .. }) => Holds::RESOURCES,
            Type::Object(Object::Stream { .. }) => Holds::STREAMS,
            _ => Holds::empty(),
        }
    }

    pub(super) fn field_offset(&mut self, id: StructId, field: usize, packing: Packing) -> u32 {
        let module = self.module;
        self.structs
            .offsets
            .entry((id, packing))
            .or_insert_with(|| layout::field_offsets(module, id, packing))[field]
    }

    pub(super) fn stride(&mut self, element: TypeId, packing: Packing) -> u32 {
        let compute = || layout::stride(self.module, element, packing);
        if element.numeric().is_some() {
            return compute();
        }
        *self
            .structs
            .strides
            .entry((element, packing))
            .or_insert_with(compute)
    }

    /// Accounts for a whole value of type `ty`, and returns the number of its lanes.
    pub(super) fn reserve(&mut self, ty: TypeId) -> Result<usize> {
        let count = self.lane_count(ty);
        self.spend(count)?;
        Ok(count)
    }

    /// Appends the type of each lane of `ty`.
    pub(super) fn lane_types(&mut self, ty: TypeId, types: &mut Vec<vsir::Type>) -> Result {
        types.reserve(self.reserve(ty)?);
        for_each_leaf(self.module, ty, &mut |leaf| {
            let (count, ty) = leaf_lanes(leaf);
            types.extend(std::iter::repeat_n(ty, count));
        });
        Ok(())
    }

    pub(super) fn undefined(&mut self, ty: TypeId) -> Result<Lanes> {
        let mut lanes = Lanes::with_capacity(self.reserve(ty)?);
        for_each_leaf(self.module, ty, &mut |leaf| {
            let (count, ty) = leaf_lanes(leaf);
            lanes.extend(std::iter::repeat_n(self.b.undef(ty), count));
        });
        Ok(lanes)
    }

    /// Marks the floats of a value of type `ty` as precise: all of them if `whole`, else those of precise fields.
    pub(super) fn mark_precise(&mut self, ty: TypeId, whole: bool, lanes: &mut [Value]) {
        if whole {
            for lane in lanes {
                let computed = !self.b.function().is_leaf(lane.inst());
                if computed && self.b.function().ty(*lane) != vsir::Type::Handle {
                    *lane = self.b.precise(*lane);
                }
            }
        } else if ty.numeric().is_none() && self.holds(ty).contains(Holds::PRECISE_FIELDS) {
            match contents(self.module, ty) {
                Type::Array { element, .. } => {
                    let size = self.lane_count(element).max(1);
                    lanes
                        .chunks_mut(size)
                        .for_each(|lanes| self.mark_precise(element, false, lanes));
                }
                Type::Struct(id) => {
                    let layout = self.struct_lanes(id);
                    for (field, range) in
                        self.module[id].fields.iter().zip(layout.starts.windows(2))
                    {
                        let whole = field.modifiers.contains(Modifiers::PRECISE);
                        self.mark_precise(field.ty, whole, &mut lanes[range[0]..range[1]]);
                    }
                }
                _ => {}
            }
        }
    }
}
