//! The signatures of the methods of textures, buffers and streams.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Severity};
use hlslc_hir::{Access, ExprId, ExprKind, Intrinsic, Method, Object, Scalar, TypeId, View};
use smallvec::{SmallVec, smallvec};

use super::access::scalar_or_vector;
use super::intrinsic::{Slot, interlocked_signature};
use super::{Arguments, Checker, Model};
use crate::token::Token;
use crate::words::Meaning;

struct Signature {
    method: Method,
    slots: SmallVec<[Slot; 8]>,
    required: usize,
    /// The last slot is the status of a tiled resource.
    has_status: bool,
    result: TypeId,
}

impl Signature {
    fn new(method: Method, slots: &[Slot], result: TypeId) -> Self {
        Self {
            method,
            slots: SmallVec::from_slice(slots),
            required: slots.len(),
            has_status: false,
            result,
        }
    }

    fn optional(mut self, slots: impl IntoIterator<Item = Slot>) -> Self {
        self.slots.extend(slots);
        self
    }

    fn with_status(self) -> Self {
        Self {
            has_status: true,
            ..self.optional([Slot::OutUint])
        }
    }
}

fn offset(shape: Shape) -> Option<Slot> {
    (!matches!(shape, Shape::Cube | Shape::CubeArray)).then(|| Slot::ints(shape.dimensions()))
}

fn has_levels(view: View) -> bool {
    view.access == Access::Read
        && !view.shape.is_multisampled()
        && !matches!(view.shape, Shape::Buffer | Shape::Raw | Shape::Structured)
}

/// `texel` is the type of one component of the view's element.
fn sampling(view: View, texel: Scalar, name: &str, count: usize) -> Option<Signature> {
    let shape = view.shape;
    let (sampler, comparer) = (Slot::Sampler(Shape::None), Slot::ComparisonSampler);
    let (at, float, gradient) = (
        Slot::floats(shape.coordinates()),
        Slot::floats(1),
        Slot::floats(shape.dimensions()),
    );
    let level = TypeId::vector(Scalar::Float, 1);
    let sample = |method, slots: &[Slot], result, clamps: bool| {
        Signature::new(method, slots, result)
            .optional(offset(shape))
            .optional(clamps.then_some(float))
            .with_status()
    };
    Some(match name {
        "Sample" => sample(Method::Sample, &[sampler, at], view.element, true),
        "SampleBias" => sample(
            Method::SampleBias,
            &[sampler, at, float],
            view.element,
            true,
        ),
        "SampleLevel" => sample(
            Method::SampleLevel,
            &[sampler, at, float],
            view.element,
            false,
        ),
        "SampleGrad" => sample(
            Method::SampleGrad,
            &[sampler, at, gradient, gradient],
            view.element,
            true,
        ),
        "SampleCmp" if shape != Shape::Texture3D => sample(
            Method::SampleCmp,
            &[comparer, at, float],
            TypeId::FLOAT,
            true,
        ),
        "SampleCmpLevelZero" if shape != Shape::Texture3D => sample(
            Method::SampleCmpLevelZero,
            &[comparer, at, float],
            TypeId::FLOAT,
            false,
        ),
        "CalculateLevelOfDetail" => {
            Signature::new(Method::CalculateLevelOfDetail, &[sampler, gradient], level)
        }
        "CalculateLevelOfDetailUnclamped" => Signature::new(
            Method::CalculateLevelOfDetailUnclamped,
            &[sampler, gradient],
            level,
        ),
        _ if matches!(
            shape,
            Shape::Texture2D | Shape::Texture2DArray | Shape::Cube | Shape::CubeArray
        ) =>
        {
            let colour = name.strip_prefix("Gather")?;
            let (colour, compares) = colour
                .strip_prefix("Cmp")
                .map_or((colour, false), |colour| (colour, true));
            let channel = (["", "Red", "Green", "Blue", "Alpha"]
                .iter()
                .position(|&known| known == colour)? as u8)
                .checked_sub(1);
            let result = TypeId::vector(texel, 4);
            let signature = match compares {
                true => Signature::new(
                    Method::GatherCmp { channel },
                    &[comparer, at, float],
                    result,
                ),
                false => Signature::new(Method::Gather { channel }, &[sampler, at], result),
            };
            let offsets = if channel.is_some() && count >= signature.required + 4 {
                4
            } else {
                1
            };
            signature
                .optional(std::iter::repeat_n(offset(shape), offsets).flatten())
                .with_status()
        }
        _ => return None,
    })
}

/// The outputs of `GetDimensions` without a level.
fn dimension_count(shape: Shape) -> usize {
    let sizes = shape.coordinates() - usize::from(matches!(shape, Shape::Cube | Shape::CubeArray));
    sizes + usize::from(shape.is_multisampled() || shape == Shape::Structured)
}

fn load(view: View) -> Signature {
    let (shape, count) = (view.shape, view.shape.coordinates());
    if has_levels(view) {
        Signature::new(Method::Load, &[Slot::ints(count + 1)], view.element).optional(offset(shape))
    } else if shape.is_multisampled() {
        Signature::new(
            Method::Load,
            &[Slot::ints(count), Slot::ints(1)],
            view.element,
        )
        .optional(offset(shape))
    } else if shape == Shape::Structured {
        Signature::new(Method::Load, &[Slot::Scalar(Scalar::Int)], view.element)
    } else {
        Signature::new(Method::Load, &[Slot::ints(count)], view.element)
    }
    .with_status()
}

fn raw_access(view: View, name: &str) -> Option<Signature> {
    let (verb, words) = match name.as_bytes() {
        [verb @ .., digit @ b'2'..=b'4'] => (verb, digit - b'0'),
        verb => (verb, 1),
    };
    let (address, value) = (Slot::UINT, scalar_or_vector(Scalar::Uint, words.into()));
    let stored = if words == 1 {
        Slot::UINT
    } else {
        Slot::In(value)
    };
    match verb {
        b"Load" => Some(Signature::new(Method::LoadRaw { words }, &[address], value).with_status()),
        b"Store" if view.access != Access::Read => Some(Signature::new(
            Method::StoreRaw { words },
            &[address, stored],
            TypeId::VOID,
        )),
        _ => None,
    }
}

impl Checker<'_> {
    pub(super) fn builtin_method(
        &mut self,
        object: ExprId,
        builtin: Object,
        name: Token,
        mut arguments: Arguments,
    ) -> ExprId {
        let text = self.text(name);
        let signature = match (builtin, self.symbols.meaning(name.symbol)) {
            (Object::View(view), Meaning::Intrinsic(intrinsic))
                if view.shape == Shape::Raw
                    && view.access != Access::Read
                    && interlocked_signature(intrinsic).is_some() =>
            {
                return self.raw_interlocked(object, intrinsic, name, arguments);
            }
            (
                Object::Stream { element, .. }
                | Object::View(View {
                    element,
                    access: Access::Append,
                    ..
                }),
                _,
            ) if text == "Append" => {
                let [value] = &mut arguments[..] else {
                    return self.no_match(text, &arguments, name.span);
                };
                *value = self.coerce(*value, element);
                return self.method_node(
                    Method::Append,
                    object,
                    arguments,
                    false,
                    TypeId::VOID,
                    name,
                );
            }
            (Object::View(view), _) => self.view_method(view, text, &arguments),
            (Object::Stream { .. }, _) if text == "RestartStrip" => {
                Some(Signature::new(Method::RestartStrip, &[], TypeId::VOID))
            }
            _ => None,
        };
        let Some(Signature {
            method,
            slots,
            required,
            has_status,
            result,
        }) = signature
        else {
            return self.no_method(object, name);
        };
        if !self.bind_slots(&mut arguments, &slots, required) {
            return self.no_match(text, &arguments, name.span);
        }
        let has_status = has_status && arguments.len() == slots.len();
        self.method_node(method, object, arguments, has_status, result, name)
    }

    fn method_node(
        &mut self,
        method: Method,
        object: ExprId,
        mut arguments: Arguments,
        has_status: bool,
        result: TypeId,
        name: Token,
    ) -> ExprId {
        let (inputs, status) = arguments.split_at(arguments.len() - usize::from(has_status));
        let kind = ExprKind::Method {
            method,
            object,
            arguments: self.operands(inputs),
            status: status.first().copied(),
        };
        arguments.push(object);
        self.storing(kind, result, name.span, &arguments)
    }

    fn raw_interlocked(
        &mut self,
        object: ExprId,
        intrinsic: Intrinsic,
        name: Token,
        mut arguments: Arguments,
    ) -> ExprId {
        let bound = arguments.len() > 1
            && self.bind_slots(&mut arguments[..1], &[Slot::UINT], 1)
            && self
                .bind_interlocked(intrinsic, &mut arguments[1..])
                .is_some();
        if !bound {
            return self.no_match(intrinsic.name(), &arguments, name.span);
        }
        self.method_node(
            Method::Interlocked(intrinsic),
            object,
            arguments,
            false,
            TypeId::VOID,
            name,
        )
    }

    fn view_method(&self, view: View, name: &str, arguments: &[ExprId]) -> Option<Signature> {
        let counts = view.shape == Shape::Structured
            && matches!(view.access, Access::ReadWrite | Access::RasterizerOrdered);
        match (name, view.shape, view.access) {
            ("GetDimensions", ..) => Some(self.dimensions(view, arguments)),

            ("Consume", _, Access::Consume) => {
                Some(Signature::new(Method::Consume, &[], view.element))
            }
            (_, _, Access::Append | Access::Consume)
            | ("Load", Shape::Cube | Shape::CubeArray, _) => None,
            (_, Shape::Raw, _) => raw_access(view, name),
            ("Load", ..) => Some(load(view)),
            ("IncrementCounter", ..) if counts => {
                Some(Signature::new(Method::IncrementCounter, &[], TypeId::UINT))
            }
            ("DecrementCounter", ..) if counts => {
                Some(Signature::new(Method::DecrementCounter, &[], TypeId::UINT))
            }
            ("GetSamplePosition", shape, _) if shape.is_multisampled() => Some(Signature::new(
                Method::GetSamplePosition,
                &[Slot::ints(1)],
                TypeId::vector(Scalar::Float, 2),
            )),
            _ if has_levels(view) => {
                let texel = view
                    .element
                    .numeric()
                    .map(|numeric| numeric.scalar)
                    .or_else(|| self.scalars(view.element).first().copied());
                sampling(view, texel.unwrap_or(Scalar::Float), name, arguments.len())
            }
            _ => None,
        }
    }

    fn dimensions(&self, view: View, arguments: &[ExprId]) -> Signature {
        let shape = view.shape;
        let outputs = dimension_count(shape);
        let level = has_levels(view) && arguments.len() == outputs + 2;
        let first = arguments
            .get(usize::from(level))
            .and_then(|&place| self.numeric(place));
        let is_buffer = matches!(shape, Shape::Buffer | Shape::Raw | Shape::Structured);
        let float = first.is_some_and(|place| place.scalar.is_float()) && !is_buffer;
        let output = if is_buffer {
            Slot::OutUint
        } else {
            Slot::Out(if float { TypeId::FLOAT } else { TypeId::UINT })
        };
        let mut slots: SmallVec<[Slot; 8]> = smallvec![Slot::uints(1); usize::from(level)];
        slots.extend(std::iter::repeat_n(output, outputs + usize::from(level)));
        Signature::new(Method::GetDimensions { level, float }, &slots, TypeId::VOID)
    }

    /// `view.Length`: the sizes that `GetDimensions` gives.
    pub(super) fn view_length(&mut self, object: ExprId, view: View, name: Token) -> ExprId {
        if self.function.is_none() {
            return self.error(
                name.span,
                Diag::NotConstant,
                "the length of a resource is not a constant",
            );
        }
        if self.options.model == Model::Direct3d9 {
            self.note(
                Severity::Error,
                name.span,
                Diag::UnsignedNotInProfile,
                "the length of a texture needs shader model 4",
            );
        }
        let all = self.temporary(TypeId::vector(Scalar::Uint, 4), name.span);
        let lanes = 0..dimension_count(view.shape) as u8;
        let places = lanes
            .map(|lane| self.swizzle(all, [lane; 4], TypeId::UINT, name.span))
            .collect();
        let method = Method::GetDimensions {
            level: false,
            float: false,
        };
        let query = self.method_node(method, object, places, false, TypeId::VOID, name);
        let sizes = self.swizzle(
            all,
            [0, 1, 2, 3],
            scalar_or_vector(Scalar::Uint, view.shape.coordinates()),
            name.span,
        );
        self.sequence(&[query, sizes], name.span)
    }
}
