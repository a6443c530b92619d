//! The methods of textures, buffers and streams.

mod sampling;

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Access, Expr, ExprId, Method, Scalar, TypeId, View};
use hlslc_vsir::{self as vsir, Op, Value};
use smallvec::smallvec;

use super::intrinsics::atomic_op;
use super::lanes::padded;
use super::layout::{self, Packing};
use super::place::Root;
use super::{Lanes, Lowerer, Result};

/// A method's result, and a lane of the instruction that touched memory, if one did.
type Outcome = (Lanes, Value);

impl Lowerer<'_> {
    #[inline(never)]
    pub(super) fn method(
        &mut self,
        method: Method,
        object: ExprId,
        arguments: &[ExprId],
        status: Option<ExprId>,
        call: &Expr,
    ) -> Result<Lanes> {
        let place = self.place(object)?;
        if let Root::Stream(stream) = place.root {
            let vertex = self.inputs(arguments)?;
            self.b.span = call.span;
            match vertex.first() {
                Some(vertex) => self.emit_vertex(stream, vertex)?,
                None => self
                    .open_stream(stream)
                    .map(|()| self.b.effect(Op::Cut(stream), &[]))?,
            }
            return Ok(Lanes::new());
        }
        let (ty, handle) = (self.module[object].ty, self.load(&place)?[0]);
        if let Method::Interlocked(intrinsic) = method
            && let Some(op) = atomic_op(intrinsic)
        {
            let address = padded(&[handle, self.scalar(arguments[0])?]);
            // A raw buffer's words have no type, so the operand decides whether a minimum or maximum is signed.
            let is_signed = self.module[arguments[1]]
                .ty
                .numeric()
                .is_some_and(|operand| !operand.scalar.is_unsigned());
            let compares = matches!(op, vsir::AtomicOp::IMin | vsir::AtomicOp::IMax);
            let word = if compares && is_signed {
                Scalar::Int
            } else {
                Scalar::Uint
            };
            return self
                .atomic(op, word, address, &arguments[1..], call.span)
                .map(|()| Lanes::new());
        }
        let input_count = if let Method::GetDimensions { level, .. } = method {
            level.into()
        } else {
            arguments.len()
        };
        let (sources, places) = arguments.split_at(input_count);
        let inputs = self.inputs(sources)?;
        self.b.span = call.span;
        if let Method::GetDimensions { float, .. } = method {
            let (view, scalar) = (
                self.view(ty)?,
                if float { Scalar::Float } else { Scalar::Uint },
            );
            let answers =
                self.dimensions(view, handle, inputs.first().map(|level| level[0]), float);
            let mut outputs = places.iter().zip(answers);
            outputs.try_for_each(|(&place, answer)| {
                self.output(place, &[answer], TypeId::scalar(scalar))
            })?;
            return Ok(Lanes::new());
        }
        let (lanes, access) = self.access_view(method, ty, handle, &inputs, status.is_some())?;
        if let Some(status) = status {
            // As in FXC, the source never sees the machine's opaque word, only whether the access was mapped.
            let mut is_mapped = self.is_mapped(access);
            let view = self.view(ty)?;
            if view.shape == Shape::Structured {
                is_mapped = self.with_last_word(is_mapped, view, [handle, inputs[0][0]]);
            }
            let word = self.b.bitcast(is_mapped, vsir::Type::Int);
            self.output(status, &[word], TypeId::UINT)?;
        }
        Ok(lanes)
    }

    #[inline(never)]
    fn access_view(
        &mut self,
        method: Method,
        ty: TypeId,
        handle: Value,
        inputs: &[Lanes],
        wants_status: bool,
    ) -> Result<Outcome> {
        let view = self.view(ty)?;
        let writable = view.access != Access::Read;
        let lanes = match method {
            Method::Load if view.shape == Shape::Structured => {
                let element = self.view_place(ty, handle, &inputs[0], None)?;
                let (lanes, start) = (self.load(&element)?, [handle, inputs[0][0], self.b.int(0)]);
                let first_word = wants_status.then(|| {
                    self.b
                        .emit(Op::LoadBuffer { writable }, vsir::Type::Int, 1, &start)[0]
                });
                return Ok((lanes, first_word.unwrap_or(Value::NONE)));
            }
            Method::Load => return self.load_method(ty, handle, inputs),
            Method::LoadRaw { words } => {
                let address = [handle, Value::NONE, inputs[0][0]];
                let loaded = self.b.emit(
                    Op::LoadBuffer { writable },
                    vsir::Type::Int,
                    words.into(),
                    &address,
                );
                return Ok((loaded[..words.into()].into(), loaded[0]));
            }
            Method::StoreRaw { .. } => {
                let [x, y, z, w] = padded(&inputs[1]);
                self.b.effect(
                    Op::StoreBuffer,
                    &[handle, Value::NONE, inputs[0][0], x, y, z, w],
                );
                Lanes::new()
            }
            Method::GetSamplePosition => self.sample_position(handle, inputs[0][0]),
            Method::IncrementCounter | Method::DecrementCounter => {
                smallvec![self.count(handle, method == Method::IncrementCounter)]
            }
            Method::Append | Method::Consume => {
                let index = self.count(handle, method == Method::Append);
                let element = self.view_place(ty, handle, &[index], None)?;
                match inputs.first() {
                    Some(value) => self.store(&element, value).map(|()| Lanes::new())?,
                    None => self.load(&element)?,
                }
            }
            _ => return self.sample_method(method, view, handle, inputs),
        };
        Ok((lanes, Value::NONE))
    }

    /// Whether the load or sample that gave `result` found its tiles.
    fn is_mapped(&mut self, result: Value) -> Value {
        let status = self.b.emit(Op::Residency, vsir::Type::Int, 1, &[result])[0];
        self.b.emit(Op::IsMapped, vsir::Type::Bool, 1, &[status])[0]
    }

    /// Whether a whole element is mapped, given whether its `first` word is. An element touches two tiles at most.
    fn with_last_word(&mut self, first: Value, view: View, [handle, element]: [Value; 2]) -> Value {
        let offset = layout::stride(self.module, view.element, Packing::Tight).saturating_sub(4);
        if offset == 0 {
            return first;
        }
        let (load, address) = (
            Op::LoadBuffer {
                writable: view.access != Access::Read,
            },
            [handle, element, self.b.int(offset)],
        );
        let word = self.b.emit(load, vsir::Type::Int, 1, &address)[0];
        let last = self.is_mapped(word);
        self.b.alu(Alu::And, &[first, last])
    }

    fn count(&mut self, handle: Value, up: bool) -> Value {
        self.b.emit(
            if up {
                Op::IncrementCounter
            } else {
                Op::DecrementCounter
            },
            vsir::Type::Int,
            1,
            &[handle],
        )[0]
    }

    /// `Load` of a texture or a typed buffer.
    fn load_method(&mut self, ty: TypeId, handle: Value, inputs: &[Lanes]) -> Result<Outcome> {
        let shape = self.view(ty)?.shape;
        let (coordinates, level) = inputs[0].split_at(shape.coordinates());
        let (level, offset) = match shape.is_multisampled() {
            true => (inputs[1].first(), inputs.get(2)),
            false => (level.first(), inputs.get(1)),
        };
        let place = self.view_place(ty, handle, coordinates, level.copied())?;
        let Root::Texel { start, .. } = place.root else {
            return self.fail(Diag::UnknownMethod, "this object has no texels to load");
        };
        let texel = self.fetch(start, ty, padded(offset.map_or(&[], |offset| offset)))?;
        let mut lanes = Lanes::new();
        self.unpack_texel(&place, texel, &mut lanes)?;
        Ok((lanes, texel[0]))
    }

    /// With no `handle`, in the render target.
    pub(super) fn sample_position(&mut self, handle: Value, sample: Value) -> Lanes {
        self.b
            .emit(Op::SamplePosition, vsir::Type::Float, 2, &[handle, sample])[..2]
            .into()
    }

    /// What `GetDimensions` writes, in the order of its arguments.
    fn dimensions(
        &mut self,
        view: View,
        handle: Value,
        level: Option<Value>,
        float: bool,
    ) -> Lanes {
        let (shape, ty) = (
            view.shape,
            if float {
                vsir::Type::Float
            } else {
                vsir::Type::Int
            },
        );
        if matches!(shape, Shape::Buffer | Shape::Raw | Shape::Structured) {
            let stride = layout::stride(self.module, view.element, Packing::Tight);
            return smallvec![
                self.b.emit(Op::BufferSize, ty, 1, &[handle])[0],
                self.b.int(stride)
            ];
        }
        let has_levels = view.access == Access::Read && !shape.is_multisampled();
        let level = level.unwrap_or_else(|| {
            if has_levels {
                self.b.int(0)
            } else {
                Value::NONE
            }
        });
        let sizes = self.b.emit(Op::Size, ty, 4, &[handle, level]);
        let mut answers: Lanes = sizes
            [..shape.coordinates() - usize::from(matches!(shape, Shape::Cube | Shape::CubeArray))]
            .into();
        answers.push(match view.samples {
            _ if !shape.is_multisampled() => sizes[3],
            0 => self.b.emit(Op::SampleCount, ty, 1, &[handle])[0],
            declared => self.b.constant(
                ty,
                if float {
                    (declared as f32).to_bits()
                } else {
                    declared
                },
            ),
        });
        answers
    }
}
