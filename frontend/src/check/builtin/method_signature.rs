//! Which methods each kind of texture and buffer has, and their parameters.

use hlslc_common::reflection::Shape;
use hlslc_hir::{Access, ExprId, FeedbackLevel, Method, Object, Scalar, Type, TypeId, View};
use smallvec::SmallVec;

use super::Parameter;
use crate::check::types::scalar_or_vector;
use crate::check::{Builder, Model};

/// `GatherRed` and its kin can take an offset for each of the texels.
const GATHERED_TEXELS: usize = 4;

pub struct Signature {
    pub method: Method,
    pub parameters: SmallVec<[Parameter; 8]>,
    /// How many of the parameters need an argument.
    pub required: usize,
    /// The last parameter is the status of a tiled resource.
    pub has_status: bool,
    pub result: TypeId,
}

impl Signature {
    pub fn new(method: Method, required: &[Parameter], result: TypeId) -> Self {
        Self {
            method,
            parameters: SmallVec::from_slice(required),
            required: required.len(),
            has_status: false,
            result,
        }
    }

    /// Adds an optional offset in texels, unless the texture is a cube.
    fn add_offset(&mut self, shape: Shape) {
        if !is_cube(shape) {
            self.parameters.push(Parameter::ints(shape.dimensions()));
        }
    }

    fn add_status(&mut self) {
        self.parameters.push(Parameter::OutUint);
        self.has_status = true;
    }
}

fn is_cube(shape: Shape) -> bool {
    matches!(shape, Shape::Cube | Shape::CubeArray)
}

fn is_buffer(shape: Shape) -> bool {
    matches!(shape, Shape::Buffer | Shape::Raw | Shape::Structured)
}

/// Whether `view` has mip levels. Those are also the views that can be sampled.
fn has_levels(view: View) -> bool {
    view.access == Access::Read && !view.shape.is_multisampled() && !is_buffer(view.shape)
}

/// The method `name` of `view`. Where it has several overloads, `arguments` choose one.
pub fn of_view(
    builder: &Builder,
    view: View,
    name: &str,
    arguments: &[ExprId],
) -> Option<Signature> {
    let has_counter = view.shape == Shape::Structured
        && matches!(view.access, Access::ReadWrite | Access::RasterizerOrdered);
    let without_parameters = |method, result| Some(Signature::new(method, &[], result));
    let level_of_detail = |method| level_of_detail(builder, method, view, arguments);
    match name {
        _ if view.access.is_feedback() => write_feedback(view.shape, name),
        "GetDimensions" => Some(get_dimensions(builder, view, arguments)),
        "Consume" if view.access == Access::Consume => {
            without_parameters(Method::Consume, view.element)
        }
        _ if matches!(view.access, Access::Append | Access::Consume) => None,
        _ if view.shape == Shape::Raw => raw_access(view, name),
        "Load" if !is_cube(view.shape) => Some(load(view)),
        "IncrementCounter" if has_counter => {
            without_parameters(Method::IncrementCounter, TypeId::UINT)
        }
        "DecrementCounter" if has_counter => {
            without_parameters(Method::DecrementCounter, TypeId::UINT)
        }
        "GetSamplePosition" if view.shape.is_multisampled() => {
            let position = TypeId::vector(Scalar::Float, 2);
            let sample = Parameter::ints(1);
            Some(Signature::new(
                Method::GetSamplePosition,
                &[sample],
                position,
            ))
        }
        _ if !has_levels(view) => None,
        "CalculateLevelOfDetail" => Some(level_of_detail(Method::CalculateLevelOfDetail)),
        "CalculateLevelOfDetailUnclamped" => {
            Some(level_of_detail(Method::CalculateLevelOfDetailUnclamped))
        }
        "GatherRaw" => gather_raw(view),
        _ => match name.strip_prefix("Gather") {
            Some(suffix) => gather(builder, view, suffix, arguments.len()),
            None => sample(view, name, one_float(builder)),
        },
    }
}

/// A level, a bias or a reference. DXC does not take the first component of a vector for one.
fn one_float(builder: &Builder) -> Parameter {
    match builder.options.dialect.is_dxc() {
        true => Parameter::Scalar(Scalar::Float),
        false => Parameter::floats(1),
    }
}

fn sample(view: View, name: &str, float: Parameter) -> Option<Signature> {
    let shape = view.shape;
    let sampler = Parameter::Sampler(Shape::None);
    let coordinates = Parameter::floats(shape.coordinates());
    let gradient = Parameter::floats(shape.dimensions());
    let sampling = |method, required: &[Parameter]| Signature::new(method, required, view.element);
    let comparing = |method, level: &[Parameter]| {
        let required = [Parameter::ComparisonSampler, coordinates, float];
        let mut signature = Signature::new(method, &required, TypeId::FLOAT);
        signature.parameters.extend_from_slice(level);
        signature.required += level.len();
        signature
    };
    let mut signature = match name {
        "Sample" => sampling(Method::Sample, &[sampler, coordinates]),
        "SampleBias" => sampling(Method::SampleBias, &[sampler, coordinates, float]),
        "SampleLevel" => sampling(Method::SampleLevel, &[sampler, coordinates, float]),
        "SampleGrad" => sampling(
            Method::SampleGrad,
            &[sampler, coordinates, gradient, gradient],
        ),
        _ if shape == Shape::Texture3D => return None,
        "SampleCmp" => comparing(Method::SampleCmp, &[]),
        "SampleCmpLevelZero" => comparing(Method::SampleCmpLevelZero, &[]),
        "SampleCmpLevel" => comparing(Method::SampleCmpLevel, &[float]),
        "SampleCmpBias" => comparing(Method::SampleCmpBias, &[float]),
        "SampleCmpGrad" => comparing(Method::SampleCmpGrad, &[gradient, gradient]),
        _ => return None,
    };
    signature.add_offset(shape);
    // Where the hardware chooses the level, a clamp for it may follow.
    if !matches!(
        signature.method,
        Method::SampleLevel | Method::SampleCmpLevelZero | Method::SampleCmpLevel
    ) {
        signature.parameters.push(float);
    }
    signature.add_status();
    Some(signature)
}

fn level_of_detail(
    builder: &Builder,
    method: Method,
    view: View,
    arguments: &[ExprId],
) -> Signature {
    let coordinates = Parameter::floats(view.shape.dimensions());
    let mut sampler = Parameter::Sampler(Shape::None);
    let mut result = TypeId::vector(Scalar::Float, 1);
    if builder.options.dialect.is_dxc() {
        result = TypeId::FLOAT;
        let given = arguments
            .first()
            .map(|&it| builder.module.ty(builder.ty(it)));
        if let Some(Type::Object(Object::Sampler {
            comparison: true, ..
        })) = given
            && view.shape != Shape::Texture3D
            && builder.options.model >= Model::Six(8)
        {
            sampler = Parameter::ComparisonSampler;
        }
    }
    Signature::new(method, &[sampler, coordinates], result)
}

fn write_feedback(shape: Shape, name: &str) -> Option<Signature> {
    let float = Parameter::floats(1);
    let gradient = Parameter::floats(shape.dimensions());
    let (level, giving_level): (_, &[Parameter]) =
        match name.strip_prefix("WriteSamplerFeedback")? {
            "" => (FeedbackLevel::Derivatives, &[]),
            "Bias" => (FeedbackLevel::Bias, &[float]),
            "Grad" => (FeedbackLevel::Gradients, &[gradient, gradient]),
            "Level" => (FeedbackLevel::Given, &[float]),
            _ => return None,
        };
    let sampled = [
        Parameter::Texture(shape),
        Parameter::Sampler(Shape::None),
        Parameter::floats(shape.coordinates()),
    ];
    let required = [&sampled, giving_level].concat();
    let mut signature = Signature::new(Method::WriteFeedback(level), &required, TypeId::VOID);
    if level != FeedbackLevel::Given {
        signature.parameters.push(float);
    }
    Some(signature)
}

/// Only a flat texture of single unsigned integers has it.
fn gather_raw(view: View) -> Option<Signature> {
    let texel = view.element.numeric()?;
    let is_flat = matches!(view.shape, Shape::Texture2D | Shape::Texture2DArray);
    if !is_flat || !texel.scalar.is_unsigned() || texel.rows * texel.columns != 1 {
        return None;
    }
    let coordinates = Parameter::floats(view.shape.coordinates());
    let required = [Parameter::Sampler(Shape::None), coordinates];
    let result = TypeId::vector(texel.scalar, 4);
    let mut signature = Signature::new(Method::GatherRaw, &required, result);
    signature.add_offset(view.shape);
    signature.add_status();
    Some(signature)
}

/// `suffix` is the name after `Gather`, and `count` is the number of arguments.
fn gather(builder: &Builder, view: View, suffix: &str, count: usize) -> Option<Signature> {
    let shape = view.shape;
    if !matches!(shape, Shape::Texture2D | Shape::Texture2DArray) && !is_cube(shape) {
        return None;
    }
    let after_comparison = suffix.strip_prefix("Cmp");
    let channel = match after_comparison.unwrap_or(suffix) {
        "" => None,
        "Red" => Some(0),
        "Green" => Some(1),
        "Blue" => Some(2),
        "Alpha" => Some(3),
        _ => return None,
    };
    let scalars = builder.types().scalars(view.element);
    let result = TypeId::vector(scalars.first().copied().unwrap_or(Scalar::Float), 4);
    let coordinates = Parameter::floats(shape.coordinates());
    let mut signature = if after_comparison.is_some() {
        let required = [
            Parameter::ComparisonSampler,
            coordinates,
            one_float(builder),
        ];
        Signature::new(Method::GatherCmp { channel }, &required, result)
    } else {
        let required = [Parameter::Sampler(Shape::None), coordinates];
        Signature::new(Method::Gather { channel }, &required, result)
    };
    let offsets = match channel {
        Some(_) if count >= signature.required + GATHERED_TEXELS => GATHERED_TEXELS,
        _ => 1,
    };
    for _ in 0..offsets {
        signature.add_offset(shape);
    }
    signature.add_status();
    Some(signature)
}

fn load(view: View) -> Signature {
    let shape = view.shape;
    let count = shape.coordinates();
    let required: &[Parameter] = if has_levels(view) {
        // The level is the last coordinate.
        &[Parameter::ints(count + 1)]
    } else if shape.is_multisampled() {
        &[Parameter::ints(count), Parameter::ints(1)]
    } else if shape == Shape::Structured {
        &[Parameter::Scalar(Scalar::Int)]
    } else {
        &[Parameter::ints(count)]
    };
    let mut signature = Signature::new(Method::Load, required, view.element);
    if has_levels(view) || (shape.is_multisampled() && view.access == Access::Read) {
        signature.add_offset(shape);
    }
    signature.add_status();
    signature
}

/// `Load` to `Load4` and `Store` to `Store4` of a raw buffer.
fn raw_access(view: View, name: &str) -> Option<Signature> {
    let (verb, words) = match name.as_bytes() {
        [verb @ .., digit @ b'2'..=b'4'] => (verb, digit - b'0'),
        verb => (verb, 1),
    };
    let address = Parameter::UINT;
    let ty = scalar_or_vector(Scalar::Uint, words.into());
    match verb {
        b"Load" => {
            let mut signature = Signature::new(Method::LoadRaw { words }, &[address], ty);
            signature.add_status();
            Some(signature)
        }
        b"Store" if view.access != Access::Read => {
            let value = match words {
                1 => Parameter::UINT,
                _ => Parameter::In(ty),
            };
            let method = Method::StoreRaw { words };
            Some(Signature::new(method, &[address, value], TypeId::VOID))
        }
        _ => None,
    }
}

/// The number of outputs of `GetDimensions` without a level: the sizes and the layers, then the
/// samples or the stride.
pub fn dimension_count(shape: Shape) -> usize {
    match shape {
        // A cube takes three coordinates, but has two sizes.
        _ if is_cube(shape) => shape.coordinates() - 1,
        _ if shape.is_multisampled() || shape == Shape::Structured => shape.coordinates() + 1,
        _ => shape.coordinates(),
    }
}

fn get_dimensions(builder: &Builder, view: View, arguments: &[ExprId]) -> Signature {
    let mut parameters = SmallVec::<[Parameter; 8]>::new();
    let mut outputs = dimension_count(view.shape);
    // The longer form takes a level first, and gives the number of levels last.
    let level = has_levels(view) && arguments.len() == outputs + 2;
    if level {
        parameters.push(Parameter::uints(1));
        outputs += 1;
    }
    // The first output decides between the overloads for floats and for `uint`s.
    let first_output = arguments.get(parameters.len());
    let first_type = first_output.and_then(|&output| builder.numeric(output));
    let (output, float) = match first_type {
        _ if is_buffer(view.shape) => (Parameter::OutUint, false),
        Some(ty) if ty.scalar.is_float() => (Parameter::Out(TypeId::FLOAT), true),
        _ => (Parameter::Out(TypeId::UINT), false),
    };
    parameters.extend(std::iter::repeat_n(output, outputs));
    let method = Method::GetDimensions { level, float };
    Signature::new(method, &parameters, TypeId::VOID)
}
