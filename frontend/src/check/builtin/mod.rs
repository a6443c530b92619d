//! Calls of the built-in functions, and of the methods of textures, buffers and streams.
//!
//! These have no declarations to choose among. A rule for each works out the types of the
//! parameters from those of the arguments, and a [`Call`] then converts the arguments.

mod atomics;
mod call;
mod generic;
mod method;
mod method_signature;
mod raw;
mod special;
mod stages;
mod waves;

use hlslc_common::{Diag, Span};
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Form, Intrinsic, Numeric, Storage, TypeId};

use self::call::{Call, Parameter};
use self::generic::Scalars;
pub use self::method::{method, no_such_method, view_length};
pub use self::raw::{RawAccess, raw_access};
use super::expr::{convert, operator};
use super::types::common_scalar;
use super::{Builder, Number, constants};

/// `intrinsic(arguments)`
pub fn intrinsic(
    builder: &mut Builder,
    mut intrinsic: Intrinsic,
    arguments: &mut [ExprId],
    span: Span,
) -> ExprId {
    let dialect = builder.options.dialect;
    if !intrinsic.exists_in(dialect) {
        let message = match dialect.is_dxc() {
            true => format!("shader model 6 has no '{}'", intrinsic.name()),
            false => format!("'{}' needs shader model 6", intrinsic.name()),
        };
        return builder.invalid(span, Diag::Undeclared, message);
    }
    let mut call = Call::new(builder, arguments, span);
    let result = match (
        generic::signature(dialect, intrinsic),
        intrinsic,
        &*call.arguments,
    ) {
        (Some(signature), ..) if signature.inputs == call.arguments.len() => {
            signature.bind(&mut call)
        }
        (_, Intrinsic::Mul, &[left, right]) => match mul_form(call.builder, left, right) {
            Some(MulForm::Scale(ty)) => {
                let left = convert::implicit(call.builder, left, ty);
                let right = convert::implicit(call.builder, right, ty);
                return operator::binary(call.builder, BinaryOp::Multiply, left, right, span);
            }
            Some(MulForm::Dot) => {
                return self::intrinsic(call.builder, Intrinsic::Dot, call.arguments, span);
            }
            Some(MulForm::Product { operands, result }) => {
                call.bind_all(&operands.map(Parameter::In), result)
            }
            None => None,
        },
        (_, _, arguments) => {
            intrinsic = special::with_gradients(intrinsic, arguments.len());
            special::bind(&mut call, intrinsic)
        }
    };
    let Some(result) = result else {
        let name = intrinsic.name();
        let invalid = no_matching_overload(call.builder, name, call.arguments, span);
        match generic::signature(dialect, intrinsic).map(|it| it.inputs) {
            Some(count) if count != call.arguments.len() => {
                let message = format!("'{name}' takes {}", super::advice::counted(count));
                call.builder.report.note(Span::default(), message);
            }
            _ => call.note_refused(name),
        }
        return invalid;
    };
    if let (Intrinsic::Select, &mut [condition, accept, reject]) = (intrinsic, &mut *call.arguments)
    {
        return operator::select(call.builder, [condition, accept, reject], span);
    }
    if let Some(folded) = fold(call.builder, intrinsic, call.arguments, result, span) {
        return folded;
    }
    let intrinsic = atomics::on_integers(intrinsic).unwrap_or(intrinsic);
    let kind = ExprKind::Intrinsic(intrinsic, call.builder.operands(call.arguments));
    call.stores
        .finish(call.builder, kind, result, span, call.arguments)
}

#[cold]
pub fn no_matching_overload(
    builder: &mut Builder,
    name: &str,
    arguments: &[ExprId],
    span: Span,
) -> ExprId {
    let types: Vec<String> = arguments
        .iter()
        .map(|&argument| builder.type_name_of(argument))
        .collect();
    let message = format!("no overload of '{name}' takes ({})", types.join(", "));
    builder.invalid(span, Diag::NoMatchingOverload, message)
}

/// What `mul` does, by the shapes of its operands.
enum MulForm {
    /// One is a scalar, and is splatted to this type.
    Scale(TypeId),
    /// Both are vectors.
    Dot,
    /// One or both are matrices. The larger operand is truncated so that the inner sizes agree.
    Product {
        operands: [TypeId; 2],
        result: TypeId,
    },
}

fn mul_form(builder: &Builder, left: ExprId, right: ExprId) -> Option<MulForm> {
    let left = builder.numeric(left)?;
    let right = builder.numeric(right)?;
    let dialect = builder.options.dialect;
    let common = common_scalar(dialect, left.scalar, right.scalar);
    let scalar = Scalars::Number.choose(dialect, common)?;
    let vector = |columns| TypeId::vector(scalar, columns);
    let matrix = |like: Numeric, rows, columns| {
        let form = like.form;
        Numeric {
            scalar,
            form,
            rows,
            columns,
        }
        .id()
    };
    // A vector on the right is a column.
    let right_rows = if right.is_matrix() {
        right.rows
    } else {
        right.columns
    };
    let inner = left.columns.min(right_rows);
    Some(match (left.form, right.form) {
        (Form::Scalar, _) => MulForm::Scale(right.id().with_scalar(scalar)),
        (_, Form::Scalar) => MulForm::Scale(left.id().with_scalar(scalar)),
        (Form::Vector, Form::Vector) => MulForm::Dot,
        (Form::Vector, _) => MulForm::Product {
            operands: [vector(inner), matrix(right, inner, right.columns)],
            result: vector(right.columns),
        },
        (_, Form::Vector) => MulForm::Product {
            operands: [matrix(left, left.rows, inner), vector(inner)],
            result: vector(left.rows),
        },
        _ => MulForm::Product {
            operands: [
                matrix(left, left.rows, inner),
                matrix(right, inner, right.columns),
            ],
            result: matrix(left, left.rows, right.columns),
        },
    })
}

/// The constant of type `ty` that the call gives, if its converted arguments are all constants.
fn fold(
    builder: &mut Builder,
    intrinsic: Intrinsic,
    arguments: &[ExprId],
    ty: TypeId,
    span: Span,
) -> Option<ExprId> {
    let &first = arguments.first()?;
    let constant = builder.constant_run(first)?;
    // No shader computes a default value, so there even a NaN with a payload has to be folded.
    if intrinsic == Intrinsic::AsFloat && builder.initialising() == Some(Storage::Uniform) {
        return Some(builder.reinterpreted_constant(ty, constant, span));
    }
    let dialect = builder.options.dialect;
    let mut inputs: [&[Number]; 3] = [&[]; 3];
    for (index, &argument) in arguments.iter().enumerate() {
        *inputs.get_mut(index)? = builder.values(argument)?;
    }
    let values =
        constants::intrinsics::evaluate(dialect, intrinsic, inputs, builder.numeric(first)?)?;

    let has_nan = |values: &[Number]| values.iter().any(|value| value.is_nan());
    match intrinsic {
        _ if dialect.is_dxc() => {}
        Intrinsic::Rcp | Intrinsic::Rsqrt if inputs[0].iter().any(|value| value.is_zero()) => {
            let message = "a floating-point number is divided by zero";
            builder.defer_warning(span, Diag::FloatDivisionByZero, message);
        }
        Intrinsic::Log | Intrinsic::Log2 | Intrinsic::Log10
            if has_nan(&values) && !has_nan(inputs[0]) =>
        {
            let message = "this takes the logarithm of a negative number";
            builder.defer_warning(span, Diag::LogarithmOfNegative, message);
        }
        // FXC computes `acos` and `asin` with a square root.
        Intrinsic::Sqrt | Intrinsic::Rsqrt | Intrinsic::Acos | Intrinsic::Asin
            if has_nan(&values) && !has_nan(inputs[0]) =>
        {
            let message = "this takes the square root of a negative number";
            builder.defer_warning(span, Diag::SquareRootOfNegative, message);
        }
        _ => {}
    }
    Some(builder.constant(ty, &values, span))
}
