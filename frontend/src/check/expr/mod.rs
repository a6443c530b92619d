//! The rules for expressions, once their names are resolved.
//!
//! Each function takes checked operands and gives a checked expression. It makes every implicit
//! conversion a node, and folds the result if the operands are constants.

pub mod access;
pub mod assign;
pub mod bit_field;
pub mod cast_rules;
mod cast_target;
pub mod choice;
pub mod convert;
mod form;
pub mod logic;
pub mod operator;
pub mod store;
mod suspect;
