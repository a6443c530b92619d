//! Binds the arguments of a built-in function or method to parameters of known types.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{Access, ExprId, Form, Numeric, Object, Scalar, Type, TypeId};

use crate::check::Builder;
use crate::check::expr::convert;
use crate::check::expr::store::{Stores, Usage};
use crate::check::types::scalar_or_vector;

/// A parameter of a built-in function or method.
#[derive(Clone, Copy)]
pub enum Parameter {
    In(TypeId),
    /// Unlike `In`, it does not take the first component of a vector.
    Scalar(Scalar),
    Out(TypeId),
    /// An output whose argument must be exactly a `uint`.
    OutUint,
    /// A sampler of no shape, or a Direct3D 9 sampler of this one.
    Sampler(Shape),
    ComparisonSampler,
    /// A texture of this shape that can be sampled.
    Texture(Shape),
}

impl Parameter {
    pub const UINT: Self = Self::Scalar(Scalar::Uint);

    pub fn floats(count: usize) -> Self {
        Self::In(scalar_or_vector(Scalar::Float, count))
    }

    pub fn ints(count: usize) -> Self {
        Self::In(scalar_or_vector(Scalar::Int, count))
    }

    pub fn uints(count: usize) -> Self {
        Self::In(scalar_or_vector(Scalar::Uint, count))
    }

    fn accepts(self, argument: Type) -> bool {
        let is_scalar = |ty: TypeId| ty.numeric().is_some_and(|ty| ty.form == Form::Scalar);
        match (self, argument) {
            (Self::Scalar(_), Type::Numeric(given)) => given.form == Form::Scalar,
            (Self::OutUint, Type::Numeric(given)) => {
                // A literal passes here, so that it is refused as something that is not stored to.
                given.form == Form::Scalar
                    && matches!(given.scalar, Scalar::Uint | Scalar::LiteralInt)
            }
            (Self::Out(wanted), Type::Numeric(given)) if is_scalar(wanted) => {
                given.form == Form::Scalar
            }
            (Self::In(wanted) | Self::Out(wanted), Type::Numeric(given)) => {
                wanted.numeric().is_some_and(|wanted| covers(given, wanted))
            }
            (Self::Sampler(wanted), Type::Object(Object::Sampler { shape, comparison })) => {
                !comparison && (shape == Shape::None || shape == wanted)
            }
            (Self::ComparisonSampler, Type::Object(Object::Sampler { comparison, .. })) => {
                comparison
            }
            (Self::Texture(shape), Type::Object(Object::View(view))) => {
                view.shape == shape && view.access == Access::Read
            }
            _ => false,
        }
    }
}

/// Whether `given` becomes `wanted` by a splat or a truncation. Vectors and matrices do not mix.
fn covers(given: Numeric, wanted: Numeric) -> bool {
    given.form == Form::Scalar
        || (given.is_matrix() == wanted.is_matrix()
            && given.rows >= wanted.rows
            && given.columns >= wanted.columns)
}

/// A call whose arguments are being converted in place.
pub struct Call<'c, 'a> {
    pub builder: &'c mut Builder<'a>,
    pub arguments: &'c mut [ExprId],
    /// Those of the outputs.
    pub stores: Stores,
    pub span: Span,
    /// The parameters that the arguments last did not fit, and how many of them are required.
    refused: Option<(Vec<Parameter>, usize)>,
}

impl<'c, 'a> Call<'c, 'a> {
    #[inline]
    pub fn new(builder: &'c mut Builder<'a>, arguments: &'c mut [ExprId], span: Span) -> Self {
        Self {
            builder,
            arguments,
            stores: Stores::default(),
            span,
            refused: None,
        }
    }

    /// Says under the error what `name` takes, if [`Self::bind`] has refused the arguments.
    #[cold]
    pub fn note_refused(&mut self, name: &str) {
        let Some((parameters, required)) = self.refused.take() else {
            return;
        };
        let types = self.builder.types();
        let describe = |(position, parameter): (usize, Parameter)| {
            let ty = match parameter {
                Parameter::In(ty) => types.name(ty).to_string(),
                Parameter::Scalar(scalar) => scalar.name().into(),
                Parameter::Out(ty) => format!("out {}", types.name(ty)),
                Parameter::OutUint => "out uint".into(),
                Parameter::Sampler(_) => "SamplerState".into(),
                Parameter::ComparisonSampler => "SamplerComparisonState".into(),
                Parameter::Texture(_) => "a texture".into(),
            };
            if position < required {
                ty
            } else {
                format!("[{ty}]")
            }
        };
        let described: Vec<String> = parameters.into_iter().enumerate().map(describe).collect();
        let message = format!("'{name}' takes ({})", described.join(", "));
        self.builder.report.note(Span::default(), message);
    }

    /// The type of the argument at `index`, if there is one and it is numeric.
    pub fn numeric(&self, index: usize) -> Option<Numeric> {
        self.builder.numeric(*self.arguments.get(index)?)
    }

    /// Binds one argument to each of `parameters`, and gives `result` if they fit.
    pub fn bind_all(&mut self, parameters: &[Parameter], result: TypeId) -> Option<TypeId> {
        self.bind(0, parameters, parameters.len()).then_some(result)
    }

    /// Converts the arguments from the position `first` on, if they fit the first `required` or
    /// more of `parameters`. Otherwise it changes nothing, and gives false.
    pub fn bind(&mut self, first: usize, parameters: &[Parameter], required: usize) -> bool {
        let builder = &mut *self.builder;
        let arguments = &mut self.arguments[first..];
        let fits = |(&argument, parameter): (&ExprId, &Parameter)| {
            parameter.accepts(builder.module.ty(builder.ty(argument)))
        };
        if !(required..=parameters.len()).contains(&arguments.len())
            || !arguments.iter().zip(parameters).all(fits)
        {
            self.refused = (first == 0).then(|| (parameters.into(), required));
            return false;
        }
        for (argument, &parameter) in arguments.iter_mut().zip(parameters) {
            *argument = match parameter {
                Parameter::In(ty) => convert::implicit(builder, *argument, ty),
                Parameter::Scalar(scalar) => {
                    convert::implicit(builder, *argument, TypeId::scalar(scalar))
                }
                Parameter::Out(ty)
                    if builder.module.components(ty) != builder.components(*argument) =>
                {
                    let name = builder.types().name(ty);
                    let message = format!("this output must have the components of '{name}'");
                    builder.invalid(builder.span(*argument), Diag::InvalidConversion, message)
                }
                Parameter::Out(_) | Parameter::OutUint => {
                    self.stores.target(builder, *argument, Usage::Write)
                }
                Parameter::Sampler(_) | Parameter::ComparisonSampler | Parameter::Texture(_) => {
                    *argument
                }
            };
        }
        true
    }
}
