//! Calls of the methods of textures, buffers and streams.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{
    Access, ExprId, ExprKind, MatrixOrder, Method, Object, Scalar, Type, TypeId, View,
};

use super::method_signature::{self, Signature, dimension_count};
use super::raw::loads_by_rows;
use super::raw::{self, RawAccess};
use super::special::Interlocked;
use super::{Call, Parameter, atomics, no_matching_overload, stages};
use crate::check::expr::access::{self, Swizzle};
use crate::check::expr::convert;
use crate::check::{Arguments, Builder, Model, Number, advice};
use crate::words::Meaning;

/// Those of textures and buffers that are offered in place of one that does not exist.
const USUAL_METHODS: &str = "Sample SampleBias SampleCmp SampleCmpLevelZero SampleGrad SampleLevel \
    Gather GatherCmp Load Load2 Load3 Load4 Store Store2 Store3 Store4 GetDimensions Consume \
    CalculateLevelOfDetail IncrementCounter DecrementCounter";

/// A method whose arguments have been converted.
pub(super) struct Bound {
    pub method: Method,
    pub result: TypeId,
    /// The last argument is the status of a tiled resource.
    pub has_status: bool,
}

impl Bound {
    pub fn giving_nothing(method: Method) -> Self {
        Self {
            method,
            result: TypeId::VOID,
            has_status: false,
        }
    }
}

enum Failure {
    /// The type has no methods at all.
    NoMethods,
    UnknownName,
    NeedsModel6,
    WrongArguments,
}

/// `object.name(arguments)`, where `object` is no struct or interface. `meaning` is that of `name`.
pub fn method(
    builder: &mut Builder,
    object: ExprId,
    name: &str,
    meaning: Meaning,
    arguments: &mut [ExprId],
    span: Span,
) -> ExprId {
    if let Some(access @ RawAccess::Store) = RawAccess::of(builder, object, name)
        && let [_, value] = *arguments
    {
        let ty = raw::deduced_type(builder, value);
        return raw::raw_access(builder, object, access, ty, arguments, span);
    }
    let ty = builder.module.ty(builder.ty(object));
    if let Type::Object(Object::View(view)) = ty
        && view.shape.is_subpass()
    {
        return match name {
            "SubpassLoad" => subpass_load(builder, object, view, arguments, span),
            _ => no_such_method(builder, object, name, span),
        };
    }
    let mut call = Call::new(builder, arguments, span);
    match bind(&mut call, ty, name, meaning) {
        Ok(bound) => finish(call, object, bound),
        Err(Failure::NoMethods) => {
            let message = format!("'{}' has no methods", builder.type_name_of(object));
            builder.invalid(span, Diag::NoMethods, message)
        }
        Err(Failure::UnknownName) => no_such_method(builder, object, name, span),
        Err(Failure::NeedsModel6) => {
            let message = format!("'{name}' needs shader model 6");
            builder.invalid(span, Diag::UnknownMethod, message)
        }
        Err(Failure::WrongArguments) => {
            let invalid = no_matching_overload(call.builder, name, call.arguments, span);
            call.note_refused(name);
            invalid
        }
    }
}

/// The texel of a subpass input at the offset 0 from the pixel, which is the only one there is.
fn subpass_load(
    builder: &mut Builder,
    object: ExprId,
    view: View,
    arguments: &[ExprId],
    span: Span,
) -> ExprId {
    if arguments.len() != usize::from(view.shape.is_multisampled()) {
        return no_matching_overload(builder, "SubpassLoad", arguments, span);
    }
    let zero = Number::whole(0, Scalar::Uint);
    let offset = builder.constant(TypeId::vector(Scalar::Uint, 2), &[zero; 2], span);
    access::view_element(
        builder,
        object,
        view,
        offset,
        arguments.first().copied(),
        span,
    )
}

#[cold]
pub fn no_such_method(builder: &mut Builder, object: ExprId, name: &str, span: Span) -> ExprId {
    let message = format!("'{}' has no method '{name}'", builder.type_name_of(object));
    let invalid = builder.invalid(span, Diag::UnknownMethod, message);
    match builder.module.ty(builder.ty(object)) {
        Type::Object(Object::View(view)) => {
            let has = |it: &&str| method_signature::of_view(builder, view, it, &[]).is_some();
            let names: Vec<&str> = USUAL_METHODS.split_whitespace().filter(has).collect();
            if !advice::offer(builder, name, names.iter().copied()) {
                let message = format!("it has {}", names.join(", "));
                builder.report.note(Span::default(), message);
            }
        }
        _ => advice::members(builder, builder.ty(object), name),
    }
    invalid
}

/// Finds the method `name` of an object of the type `ty`, and converts the arguments.
fn bind(call: &mut Call, ty: Type, name: &str, meaning: Meaning) -> Result<Bound, Failure> {
    let Type::Object(object) = ty else {
        return Err(Failure::NoMethods);
    };
    let signature = match object {
        Object::Sampler { .. } | Object::Effect(_) => return Err(Failure::NoMethods),
        Object::View(View {
            shape: Shape::None | Shape::AccelerationStructure,
            ..
        }) => return Err(Failure::NoMethods),
        Object::RayQuery { .. } => {
            let method = stages::query_method(name).ok_or(Failure::UnknownName)?;
            return Ok(Bound {
                result: stages::bind_query_method(call, method).ok_or(Failure::WrongArguments)?,
                ..Bound::giving_nothing(Method::Query(method))
            });
        }
        Object::View(view) if view.access == Access::Append && name == "Append" => {
            return bind_append(call, view.element);
        }
        Object::View(view) => {
            if view.shape == Shape::Raw
                && view.access != Access::Read
                && let Some(bound) = bind_interlocked(call, name, meaning)
            {
                return bound;
            }
            method_signature::of_view(call.builder, view, name, call.arguments)
        }
        Object::Stream { element, .. } if name == "Append" => return bind_append(call, element),
        Object::Stream { .. } if name == "RestartStrip" => {
            Some(Signature::new(Method::RestartStrip, &[], TypeId::VOID))
        }
        _ => None,
    };
    let signature = signature.ok_or(Failure::UnknownName)?;
    if signature.method.needs_model_6() && !call.builder.options.dialect.is_dxc() {
        return Err(Failure::NeedsModel6);
    }
    if let Object::View(view) = object {
        check_filtering(call, view, signature.method);
    }
    if !call.bind(0, &signature.parameters, signature.required) {
        return Err(Failure::WrongArguments);
    }
    let method = match (signature.method, object) {
        (Method::Load, Object::View(view))
            if view.shape == Shape::Structured && loads_by_rows(call.builder, view.element) =>
        {
            Method::LoadValue(MatrixOrder::Rows)
        }
        (method, _) => method,
    };
    Ok(Bound {
        method,
        result: signature.result,
        has_status: signature.has_status && call.arguments.len() == signature.parameters.len(),
    })
}

/// DXC samples floats, and from shader model 6.7 on also integers, which it does not compare.
fn check_filtering(call: &mut Call, view: View, method: Method) {
    use Method::*;
    let options = call.builder.options;
    let Some(texel) = view.element.numeric().filter(|_| options.dialect.is_dxc()) else {
        return;
    };
    let message = match method {
        _ if texel.scalar.is_float() => return,
        SampleCmp | SampleCmpLevelZero | SampleCmpLevel | SampleCmpBias | SampleCmpGrad => {
            "only a texture of floats can be compared"
        }
        Sample | SampleBias | SampleLevel | SampleGrad => match texel.scalar {
            Scalar::Bool => "a texture of bools cannot be sampled",
            _ if options.model < Model::Six(7) => "sampling integers needs shader model 6.7",
            _ => return,
        },
        _ => return,
    };
    call.builder
        .defer_error(call.span, Diag::InvalidElement, message);
}

/// Unlike other methods, `Append` converts its argument as a function of the source would.
fn bind_append(call: &mut Call, element: TypeId) -> Result<Bound, Failure> {
    let [value] = call.arguments else {
        return Err(Failure::WrongArguments);
    };
    *value = convert::implicit(call.builder, *value, element);
    Ok(Bound::giving_nothing(Method::Append))
}

/// An address, then what the function of the same name takes after its target. `None` if `name` is
/// no `Interlocked` method.
fn bind_interlocked(
    call: &mut Call,
    name: &str,
    meaning: Meaning,
) -> Option<Result<Bound, Failure>> {
    let (interlocked, operand) = match meaning {
        _ if call.builder.options.dialect.is_dxc() => {
            let (interlocked, operand) = atomics::method_named(name)?;
            (interlocked, Some(operand))
        }
        Meaning::Intrinsic(intrinsic) => (Interlocked::of(intrinsic)?, None),
        _ => return None,
    };
    let mut bind = || {
        let mut address = Call::new(call.builder, call.arguments.get_mut(..1)?, call.span);
        address.bind_all(&[Parameter::UINT], TypeId::VOID)?;
        match operand {
            Some(operand) => atomics::bind_method(call, interlocked, operand),
            None => interlocked.bind_operands(call),
        }
    };
    let bound = Bound::giving_nothing(Method::Interlocked(interlocked.intrinsic));
    Some(bind().map(|()| bound).ok_or(Failure::WrongArguments))
}

pub(super) fn finish(call: Call, object: ExprId, bound: Bound) -> ExprId {
    let (inputs, status) = match &*call.arguments {
        [inputs @ .., status] if bound.has_status => (inputs, Some(*status)),
        inputs => (inputs, None),
    };
    let kind = ExprKind::Method {
        method: bound.method,
        object,
        arguments: call.builder.operands(inputs),
        status,
    };
    let mut operands = Arguments::from_slice(call.arguments);
    operands.push(object);
    call.stores
        .finish(call.builder, kind, bound.result, call.span, &operands)
}

/// `object.Length`: the sizes that `GetDimensions` gives. `view` is the type of `object`.
pub fn view_length(builder: &mut Builder, object: ExprId, view: View, span: Span) -> ExprId {
    if builder.function().is_none() {
        let message = "the length of a resource is not a constant";
        return builder.invalid(span, Diag::NotConstant, message);
    }
    if builder.options.model == Model::Direct3d9 {
        let message = "the length of a texture needs shader model 4";
        builder.defer_error(span, Diag::UnsignedNotInProfile, message);
    }
    let dimensions = builder.temporary(TypeId::vector(Scalar::Uint, 4), span);
    let mut outputs: Arguments = (0..dimension_count(view.shape) as u8)
        .map(|index| access::swizzle(builder, dimensions, Swizzle::one(index), span))
        .collect();
    let get_dimensions = Bound::giving_nothing(Method::GetDimensions {
        level: false,
        float: false,
    });
    let query = finish(
        Call::new(builder, &mut outputs, span),
        object,
        get_dimensions,
    );
    // The number of samples and the stride are no part of the length.
    let sizes = Swizzle::run(0, view.shape.coordinates() as u8);
    let sizes = access::swizzle(builder, dimensions, sizes, span);
    builder.then(query, sizes, span)
}
