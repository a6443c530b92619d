//! The methods of textures and buffers, given the values of their arguments.

mod feedback;
mod sampling;

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Access, Form, Method, Scalar, Type, TypeId, View};
use hlslc_vsir::{self as vsir, Op, Value};
use smallvec::smallvec;

pub(crate) use self::sampling::TexFunction;
use crate::emit::Emitter;
use crate::layout::{Packing, WORD};
use crate::place::Root;
use crate::storage::{Storage, texels};
use crate::types::{lane_type, padded};
use crate::{Declarations, Lanes, Result};

/// The texture or buffer that a method is called on.
#[derive(Clone, Copy)]
pub(crate) struct Receiver {
    ty: TypeId,
    view: View,
    handle: Value,
}

/// What a method gives.
pub(crate) struct Outcome {
    pub lanes: Lanes,
    /// A result of the instruction that read memory, if a single one did.
    access: Value,
}

impl Outcome {
    fn of(lanes: Lanes) -> Self {
        Self {
            lanes,
            access: Value::NONE,
        }
    }
}

impl Receiver {
    pub fn new(code: &Emitter<'_>, ty: TypeId, handle: Value) -> Result<Self> {
        let view = texels::view(code, ty)?;
        Ok(Self { ty, view, handle })
    }

    /// Calls any method that has no output arguments but a status.
    #[inline(never)]
    pub fn call(
        self,
        storage: &mut Storage<'_, '_>,
        method: Method,
        inputs: &[Lanes],
    ) -> Result<Outcome> {
        let code = &mut *storage.code;
        let handle = self.handle;
        let lanes = match method {
            Method::Load if self.view.shape == Shape::Structured => {
                let element = texels::element_place(code, self.ty, handle, &inputs[0], None)?;
                storage.load(&element)?
            }
            Method::LoadValue(_) => {
                let element = texels::element_place(code, self.ty, handle, &inputs[0], None)?;
                let declared = code.cx.module.ty(self.view.element);
                in_order_of_memory(storage.load(&element)?, declared)
            }
            Method::Load => return self.load_texel(code, inputs),
            Method::LoadRaw { words } => {
                let count = usize::from(words);
                let loaded = self.load_words(code, Value::NONE, inputs[0][0], count);
                return Ok(Outcome {
                    lanes: loaded[..count].into(),
                    access: loaded[0],
                });
            }
            Method::StoreRaw { .. } => {
                let [x, y, z, w] = padded(&inputs[1]);
                let args = [handle, Value::NONE, inputs[0][0], x, y, z, w];
                code.effect(Op::StoreBuffer, &args);
                Lanes::new()
            }
            Method::WriteFeedback(level) => {
                self.write_feedback(code, level, inputs);
                Lanes::new()
            }
            Method::GetSamplePosition => {
                let args = [handle, inputs[0][0]];
                code.emit(Op::SamplePosition, vsir::Type::Float, 2, &args)[..2].into()
            }
            Method::IncrementCounter => smallvec![self.count(code, Op::IncrementCounter)],
            Method::DecrementCounter => smallvec![self.count(code, Op::DecrementCounter)],
            Method::Append => {
                let index = self.count(code, Op::IncrementCounter);
                let element = texels::element_place(code, self.ty, handle, &[index], None)?;
                storage.store(&element, &inputs[0])?;
                Lanes::new()
            }
            Method::Consume => {
                let index = self.count(code, Op::DecrementCounter);
                let element = texels::element_place(code, self.ty, handle, &[index], None)?;
                storage.load(&element)?
            }
            _ => return self.sample(code, method, inputs),
        };
        Ok(Outcome::of(lanes))
    }

    fn count(self, code: &mut Emitter<'_>, op: Op) -> Value {
        code.emit_scalar(op, vsir::Type::Int, &[self.handle])
    }

    fn load_words(
        self,
        code: &mut Emitter<'_>,
        element: Value,
        offset: Value,
        count: usize,
    ) -> [Value; 4] {
        let writable = self.view.access != Access::Read;
        let args = [self.handle, element, offset];
        code.emit(Op::LoadBuffer { writable }, vsir::Type::Int, count, &args)
    }

    /// `Load` of a texture or a typed buffer.
    fn load_texel(self, code: &mut Emitter<'_>, inputs: &[Lanes]) -> Result<Outcome> {
        let shape = self.view.shape;
        let (coordinates, rest) = inputs[0].split_at(shape.coordinates());
        let (level, offset) = if shape.is_multisampled() {
            (inputs[1].first(), inputs.get(2))
        } else {
            (rest.first(), inputs.get(1))
        };
        let place = texels::element_place(code, self.ty, self.handle, coordinates, level.copied())?;
        let Root::Texel(texel) = place.root else {
            return code.fail(Diag::UnknownMethod, "this object has no texels to load");
        };
        let channels = texels::fetch(code, texel, padded(offset.map_or(&[], |it| it)))?;
        let mut lanes = Lanes::new();
        texels::unpack(code, &place, channels, &mut lanes)?;
        Ok(Outcome {
            lanes,
            access: channels[0],
        })
    }

    /// The `status` argument of the call that took `inputs` and gave `outcome`. As in FXC, the
    /// source never sees the machine's opaque word, but only whether the access was mapped.
    pub fn status(self, code: &mut Emitter<'_>, inputs: &[Lanes], outcome: &Outcome) -> Value {
        let is_mapped = match self.view.shape {
            Shape::Structured => self.is_element_mapped(code, inputs[0][0]),
            _ => is_mapped(code, outcome.access),
        };
        as_status(code, is_mapped)
    }

    /// An element touches two tiles at most, so its first and last words tell.
    fn is_element_mapped(self, code: &mut Emitter<'_>, element: Value) -> Value {
        let is_word_mapped = |code: &mut Emitter<'_>, offset| {
            let offset = code.int(offset);
            let word = self.load_words(code, element, offset, 1)[0];
            is_mapped(code, word)
        };
        let first = is_word_mapped(code, 0);
        let size = code.cx.types.stride(self.view.element, Packing::Tight);
        if size <= WORD {
            return first;
        }
        let last = is_word_mapped(code, size - WORD);
        code.alu(Alu::And, &[first, last])
    }

    /// What `GetDimensions` writes, in the order of its arguments, as values of type `scalar`.
    pub fn dimensions(self, code: &mut Emitter<'_>, level: Option<Value>, scalar: Scalar) -> Lanes {
        let Self { view, handle, .. } = self;
        let ty = lane_type(scalar);
        // A buffer with a declaration may get another layout, and with it another stride.
        if view.shape == Shape::Structured && code.cx.settings.declarations != Declarations::None {
            return code.emit(Op::BufferSize, ty, 2, &[handle])[..2].into();
        }
        if matches!(view.shape, Shape::Buffer | Shape::Raw | Shape::Structured) {
            let size = code.emit_scalar(Op::BufferSize, ty, &[handle]);
            let stride = code.cx.types.stride(view.element, Packing::Tight);
            return smallvec![size, code.int(stride)];
        }
        let is_multisampled = view.shape.is_multisampled();
        let level = match level {
            Some(level) => level,
            None if is_multisampled || view.access != Access::Read => Value::NONE,
            None => code.int(0),
        };
        let [sizes @ .., levels] = code.emit(Op::Size, ty, 4, &[handle, level]);
        // A cube takes three coordinates, but has only a width and a height.
        let count = match view.shape {
            Shape::Cube | Shape::CubeArray => view.shape.coordinates() - 1,
            _ => view.shape.coordinates(),
        };
        let mut answers = Lanes::from_slice(&sizes[..count]);
        answers.push(match view.samples {
            _ if !is_multisampled => levels,
            declared if declared == 0 || !code.cx.rules.trusts_declared_samples() => {
                code.emit_scalar(Op::SampleCount, ty, &[handle])
            }
            declared if scalar.is_float() => code.float(declared as f32),
            declared => code.int(declared),
        });
        answers
    }
}

/// The `status` argument of a call that made all of `reads`.
pub(crate) fn status_of_all(code: &mut Emitter<'_>, reads: &[Value]) -> Value {
    let mut are_mapped = code.boolean(true);
    for &read in reads {
        let is_mapped = is_mapped(code, read);
        are_mapped = code.alu(Alu::And, &[are_mapped, is_mapped]);
    }
    as_status(code, are_mapped)
}

/// A status is all ones in FXC, and 1 in DXC.
fn as_status(code: &mut Emitter<'_>, is_mapped: Value) -> Value {
    if !code.cx.rules.is_at_least((6, 0)) {
        return code.bitcast(is_mapped, vsir::Type::Int);
    }
    let [one, zero] = [1, 0].map(|it| code.int(it));
    code.alu(Alu::Select, &[is_mapped, one, zero])
}

/// `CheckAccessFullyMapped`
pub(crate) fn check_status(code: &mut Emitter<'_>, status: Value) -> Value {
    if !code.cx.rules.is_at_least((6, 0)) {
        return code.bitcast(status, vsir::Type::Bool);
    }
    let zero = code.int(0);
    code.alu(Alu::INe, &[status, zero])
}

/// The components of a value of type `ty`, which come row by row, as they lie in a buffer.
fn in_order_of_memory(lanes: Lanes, ty: Type) -> Lanes {
    match ty {
        Type::Numeric(matrix) if matrix.form == Form::Matrix => {
            let [rows, columns] = [matrix.rows, matrix.columns].map(usize::from);
            let positions = (0..lanes.len()).map(|it| it % rows * columns + it / rows);
            positions.map(|it| lanes[it]).collect()
        }
        _ => lanes,
    }
}

/// Whether the load or sample that gave `result` found its tiles.
fn is_mapped(code: &mut Emitter<'_>, result: Value) -> Value {
    let status = code.emit_scalar(Op::Residency, vsir::Type::Int, &[result]);
    code.emit_scalar(Op::IsMapped, vsir::Type::Bool, &[status])
}
