//! HIR: the typed tree of a checked HLSL program.
//!
//! A [`Module`] owns all of its nodes. It does not change once it is checked, and all entry points
//! of a source share it.
//!
//! # What the checker guarantees
//! - Names, overloads and default arguments are resolved. No reachable node has a literal type or
//!   the error type.
//! - Operands have the types that their operation works in: each implicit conversion is an
//!   [`ExprKind::Convert`] node.
//! - Constant expressions are [`ExprKind::Constant`] nodes. A division by zero may be left
//!   unfolded.
//! - Statements and expressions nest at most [`MAX_DEPTH`] deep, so they may be walked recursively.
//!   The links of chains such as `a + b + c` and `else if` come on top of that: see
//!   [`MAX_OPERATOR_CHAIN`] and [`MAX_ELSE_IF_CHAIN`].
//!
//! Some errors count only if an entry point reaches them, so a module may still have them. A call
//! may be recursive or name a function with no body, and a function may have
//! [deferred errors](Function::report_deferred).
//!
//! # Values
//! A value is a flat list of *components*, each a scalar or an object. Arrays go element by element
//! and structs field by field. Matrices go **row by row whatever their majority**, which matters
//! only for layout. Types that differ only in majority mix without a conversion.
//!
//! A *place* is an l-value: an [`ExprKind::Variable`] or [`ExprKind::Element`] under any number of
//! `Field`, `Index` and `Swizzle` nodes. A `Convert` that only drops components, as from a struct
//! to its base, can be such a step too. All four nodes also apply to values that are not places.

mod barrier;
mod declaration;
mod effect;
mod expression;
mod intrinsic;
mod module;
mod print;
mod ray;
mod scalar;
mod statement;
mod type_name;
mod types;

pub use barrier::*;
pub use declaration::*;
pub use effect::*;
pub use expression::*;
pub use intrinsic::*;
pub use module::*;
pub use ray::*;
pub use scalar::Scalar;
pub use statement::*;
pub use types::*;

/// How deep an expression may be, and how deep statements may nest.
pub const MAX_DEPTH: u32 = 1024;

/// How often a path down an expression may take the left operand of a `Binary` or `Comma`, or the
/// `reject` of a `Select`.
pub const MAX_OPERATOR_CHAIN: u32 = 16_384;

/// How often a path down a function may enter a `reject` block that is written `else if`.
pub const MAX_ELSE_IF_CHAIN: u32 = 4096;
