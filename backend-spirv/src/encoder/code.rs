//! The instructions of functions.

use spirv::{FunctionControl, GlslStd450Op, Op, SelectionControl, StorageClass};

use super::{Encoder, GLSL, Id, Scalar, put};

impl Encoder {
    /// Adds an instruction with no result.
    #[inline]
    pub fn effect(&mut self, op: Op, operands: &[u32]) {
        put(&mut self.code, op, operands, &[]);
    }

    /// Adds an instruction whose id was given out earlier.
    #[inline]
    pub fn define(&mut self, id: Id, op: Op, ty: Id, operands: &[u32]) {
        put(&mut self.code, op, &[ty, id], operands);
    }

    /// Adds an instruction whose result has the type `ty`.
    #[inline]
    pub fn typed(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.define(id, op, ty, operands);
        id
    }

    /// Adds an instruction with a scalar result.
    pub fn op(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        let ty = self.scalar(scalar);
        self.typed(op, ty, operands)
    }

    /// Adds an operation on an unsigned integer and a constant.
    pub fn with_constant(&mut self, op: Op, left: Id, right: u32) -> Id {
        let right = self.uint(right);
        self.op(op, Scalar::Uint, &[left, right])
    }

    /// Adds a constant to an index that may be absent.
    pub fn offset(&mut self, index: Option<Id>, amount: u32) -> Id {
        match index {
            None => self.uint(amount),
            Some(index) if amount == 0 => index,
            Some(index) => self.with_constant(Op::IAdd, index, amount),
        }
    }

    /// Adds an instruction of the set `GLSL.std.450`.
    pub fn glsl_typed(&mut self, op: GlslStd450Op, ty: Id, operands: &[Id]) -> Id {
        let id = self.id();
        put(
            &mut self.code,
            Op::ExtInst,
            &[ty, id, GLSL, op as u32],
            operands,
        );
        id
    }

    pub fn glsl(&mut self, op: GlslStd450Op, scalar: Scalar, operands: &[Id]) -> Id {
        let ty = self.scalar(scalar);
        self.glsl_typed(op, ty, operands)
    }

    pub fn select(&mut self, scalar: Scalar, condition: Id, then: Id, otherwise: Id) -> Id {
        self.op(Op::Select, scalar, &[condition, then, otherwise])
    }

    /// Makes a vector; of one component, that component.
    pub fn construct(&mut self, scalar: Scalar, components: &[Id]) -> Id {
        if let &[only] = components {
            return only;
        }
        let ty = self.vector(scalar, components.len());
        self.typed(Op::CompositeConstruct, ty, components)
    }

    /// One component of what [`Self::vector`] describes.
    pub fn extract(&mut self, scalar: Scalar, vector: Id, components: usize, index: usize) -> Id {
        if components == 1 {
            vector
        } else {
            self.op(Op::CompositeExtract, scalar, &[vector, index as u32])
        }
    }

    /// The same bits as another scalar. True is all ones, and any bit is true.
    #[inline]
    pub fn cast(&mut self, id: Id, from: Scalar, to: Scalar) -> Id {
        if from == to {
            id
        } else {
            self.convert(id, from, to)
        }
    }

    fn convert(&mut self, id: Id, from: Scalar, to: Scalar) -> Id {
        if from == Scalar::Bool {
            let ones = self.constant(to, u32::MAX);
            let zero = self.constant(to, 0);
            self.select(to, id, ones, zero)
        } else if to == Scalar::Bool {
            let operands = [self.cast(id, from, Scalar::Uint), self.uint(0)];
            self.op(Op::INotEqual, to, &operands)
        } else {
            self.op(Op::Bitcast, to, &[id])
        }
    }

    /// A pointer to a part of type `ty`: `path` holds the base, then the indices.
    pub fn access(&mut self, class: StorageClass, ty: Id, path: &[Id]) -> Id {
        if let &[base] = path {
            return base;
        }
        let pointer = self.pointer(class, ty);
        self.typed(Op::AccessChain, pointer, path)
    }

    pub fn load(&mut self, class: StorageClass, ty: Id, path: &[Id]) -> Id {
        let pointer = self.access(class, ty, path);
        self.typed(Op::Load, ty, &[pointer])
    }

    pub fn store(&mut self, class: StorageClass, ty: Id, path: &[Id], value: Id) {
        let pointer = self.access(class, ty, path);
        self.effect(Op::Store, &[pointer, value]);
    }

    pub fn begin_block(&mut self, label: Id) {
        self.effect(Op::Label, &[label]);
        self.label = label;
    }

    /// Starts a function with no parameters and no result, and its first block.
    pub fn begin_function(&mut self, id: Id) {
        let void = self.shared_type(Op::TypeVoid, &[]);
        let signature = self.shared_type(Op::TypeFunction, &[void]);
        self.function = id;
        self.define(
            id,
            Op::Function,
            void,
            &[FunctionControl::NONE.bits(), signature],
        );
        let label = self.id();
        self.begin_block(label);
    }

    pub fn call(&mut self, function: Id) {
        let void = self.shared_type(Op::TypeVoid, &[]);
        self.typed(Op::FunctionCall, void, &[function]);
    }

    /// Starts code that runs if `condition` holds. Returns the block that follows it.
    pub fn begin_if(&mut self, condition: Id) -> Id {
        let then = self.id();
        let merge = self.id();
        self.effect(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.effect(Op::BranchConditional, &[condition, then, merge]);
        self.begin_block(then);
        merge
    }

    pub fn end_if(&mut self, merge: Id) {
        self.effect(Op::Branch, &[merge]);
        self.begin_block(merge);
    }
}
