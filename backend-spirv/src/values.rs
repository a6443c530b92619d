//! The ids of a function's values.
//!
//! Only the lanes that something reads get code. A leaf, such as an input, stands in no block, so
//! it is loaded where it is first used. That load dominates only the rest of the construct around
//! it, so the leaf is forgotten when the construct's arm ends.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Bits, Effect, Function, InstId, Op, Type, Value};
use rustc_hash::FxHashMap;
use spirv::StorageClass;

use crate::arithmetic::Unpacked;
use crate::encoder::{Id, Path, Scalar};
use crate::writer::Writer;

/// What is known of the values of the function that is being written.
#[derive(Default)]
pub struct Values {
    /// By [`Value::index`]; 0 for a value that has no code yet.
    ids: Vec<Id>,
    /// By instruction: a bit for each lane that is read.
    used_lanes: Vec<u8>,
    /// The leaves that have been loaded and are still visible, oldest first.
    loaded_leaves: Vec<InstId>,
    /// For each read whose status is asked for: whether all its texels were mapped.
    pub residency: FxHashMap<InstId, Id>,
    pub last_unpacked: Unpacked,
    /// By instruction, or empty if there are none: see [`Self::is_address`].
    addresses: Vec<bool>,
}

impl Values {
    pub fn of(function: &Function) -> Self {
        const USUAL_LEAVES: usize = 32;
        let mut used_lanes = vec![0; function.insts.len()];
        let mut note_reads = |values: &[Value]| {
            for value in values {
                // An absent operand is past the end.
                if let Some(lanes) = used_lanes.get_mut(value.inst().index()) {
                    *lanes |= 1 << value.lane();
                }
            }
        };
        let mut addresses: Vec<bool> = Vec::new();
        for (_, block) in function.blocks.iter() {
            for &id in &block.insts {
                note_reads(function.args(id));
                let is_address = |it: &Value| addresses.get(it.inst().index()) == Some(&true);
                let is_term = match function[id].op {
                    Op::Alu(Alu::IAdd) => function.args(id).iter().any(is_address),
                    op => op == Op::Alu(Alu::Stride),
                };
                if is_term {
                    addresses.resize(function.insts.len(), false);
                    addresses[id.index()] = true;
                }
            }
            note_reads(block.terminator.args());
        }
        Self {
            ids: vec![0; function.value_count()],
            used_lanes,
            addresses,
            loaded_leaves: Vec::with_capacity(USUAL_LEAVES),
            ..Self::default()
        }
    }

    /// Whether an instruction is a `stride`, or adds to one. A buffer that is a struct needs only
    /// the indices in such a sum, so like a leaf it gets code only where its value is asked for.
    #[inline]
    fn is_address(&self, id: InstId) -> bool {
        self.addresses.get(id.index()) == Some(&true)
    }

    /// The id of a value, or 0 if it has no code.
    #[inline]
    pub fn get(&self, value: Value) -> Id {
        self.ids[value.index()]
    }

    #[inline]
    pub fn define(&mut self, value: Value, id: Id) {
        self.ids[value.index()] = id;
    }

    pub fn visible_leaves(&self) -> usize {
        self.loaded_leaves.len()
    }

    /// Forgets the leaves that were loaded after [`Self::visible_leaves`] gave `count`.
    pub fn forget_leaves_after(&mut self, count: usize) {
        for leaf in self.loaded_leaves.drain(count..) {
            self.ids[leaf.lane(0).index()..][..4].fill(0);
        }
    }
}

/// The type that values of `ty` have in the module.
#[inline]
pub fn scalar_of(ty: Type) -> Scalar {
    match ty {
        Type::Bool => Scalar::Bool,
        Type::Float => Scalar::Float,
        Type::Double => Scalar::Double,
        Type::Int | Type::Handle => Scalar::Uint,
        Type::Half => Scalar::Half,
        Type::Int16 => Scalar::Uint16,
        Type::Int64 => Scalar::Uint64,
    }
}

impl Writer<'_> {
    /// The id of a value that is present.
    #[inline]
    pub fn value(&mut self, value: Value) -> Id {
        match self.values.get(value) {
            0 => self.load_leaf(value),
            id => id,
        }
    }

    fn load_leaf(&mut self, value: Value) -> Id {
        let inst = &self.function[value.inst()];
        match inst.op {
            Op::Const(bits) => self.define_constant(value, inst.ty, bits),
            Op::Undef => self.define_constant(value, inst.ty, Bits::ZERO),
            _ if self.function.is_leaf(value.inst()) || self.values.is_address(value.inst()) => {
                self.instruction(value.inst());
                self.values.loaded_leaves.push(value.inst());
            }
            _ => {}
        }
        let id = self.values.get(value);
        if id == 0 {
            let name = inst.op.name();
            self.refuse(format!(
                "the result of '{name}' is used where SPIR-V cannot have it"
            ));
        }
        id
    }

    fn define_constant(&mut self, value: Value, ty: Type, bits: Bits) {
        let id = self.out.constant_bits(scalar_of(ty), bits.get());
        self.values.define(value, id);
    }

    /// The id of a value, if it is present.
    #[inline]
    pub fn optional(&mut self, value: Value) -> Option<Id> {
        value.is_some().then(|| self.value(value))
    }

    /// The bits of a constant. An absent operand counts as zero.
    pub fn constant_or_zero(&self, value: Value) -> Option<u32> {
        if value.is_none() {
            Some(0)
        } else {
            self.function.constant(value)
        }
    }

    /// A value's bits as `scalar`; zero if it is absent.
    pub fn value_as(&mut self, value: Value, scalar: Scalar) -> Id {
        if let Some(bits) = self.constant_or_zero(value) {
            return self.out.constant(scalar, bits);
        }
        let id = self.value(value);
        self.out
            .cast(id, scalar_of(self.function.ty(value)), scalar)
    }

    /// One to four values as a vector of `scalar`.
    pub fn vector(&mut self, values: &[Value], scalar: Scalar) -> Id {
        let mut components = [0; 4];
        for (component, &value) in components.iter_mut().zip(values) {
            *component = self.value_as(value, scalar);
        }
        self.out.construct(scalar, &components[..values.len()])
    }

    /// Defines the lanes of `id` that are read. `compute` gives each as a `scalar`, or nothing for
    /// zero.
    #[inline]
    pub fn set_lanes(
        &mut self,
        id: InstId,
        scalar: Scalar,
        mut compute: impl FnMut(&mut Self, usize) -> Option<Id>,
    ) {
        let used = self.values.used_lanes[id.index()];
        let wanted = scalar_of(self.function[id].ty);
        for lane in (0..4).filter(|lane| used >> lane & 1 != 0) {
            let result = match compute(self, lane) {
                Some(result) => self.out.cast(result, scalar, wanted),
                None => self.out.constant(wanted, 0),
            };
            self.values.define(id.lane(lane), result);
        }
    }

    /// Defines the lanes of `id` that are read as the components of a vector.
    pub fn set_vector(&mut self, id: InstId, vector: Id, scalar: Scalar, components: usize) {
        self.set_lanes(id, scalar, |this, lane| {
            (lane < components).then(|| this.out.extract(scalar, vector, components, lane))
        });
    }

    /// Defines the one result of `id`, given as a `scalar`.
    pub fn set(&mut self, id: InstId, result: Id, scalar: Scalar) {
        let wanted = scalar_of(self.function[id].ty);
        let result = self.out.cast(result, scalar, wanted);
        self.values.define(id.lane(0), result);
    }

    /// Whether leaving the instruction out changes nothing.
    #[inline]
    pub fn is_dead(&self, id: InstId) -> bool {
        let is_unread = self.values.used_lanes[id.index()] == 0 || self.values.is_address(id);
        is_unread && self.function[id].op.effect() != Effect::Writes
    }

    /// Writes the values that are present to the vector that `path` leads to, which has a component
    /// for each value.
    pub fn store_lanes(
        &mut self,
        class: StorageClass,
        path: &[Id],
        scalar: Scalar,
        values: &[Value],
    ) {
        if values.iter().all(|value| value.is_some()) {
            let vector = self.vector(values, scalar);
            let ty = self.out.vector(scalar, values.len());
            return self.out.store(class, ty, path, vector);
        }
        for (lane, &value) in (0..).zip(values).filter(|(_, value)| value.is_some()) {
            let value = self.value_as(value, scalar);
            let ty = self.out.scalar(scalar);
            let mut path = Path::from_slice(path);
            path.push(self.out.uint(lane));
            self.out.store(class, ty, &path, value);
        }
    }
}
