//! The sizes past which a source is refused. `docs/limits.md` lists them.

/// Bytes of text, counting a file each time that it is included, and also bytes after preprocessing.
pub const SOURCE_BYTES: usize = 256 << 20;
/// `#include` directives obeyed.
pub const INCLUDES: usize = 1 << 16;
/// Files open at once.
pub const INCLUDE_DEPTH: usize = 200;
/// Tokens after preprocessing, and also tokens that macros take or give.
pub const TOKENS: usize = 1 << 22;
/// Macro calls inside the arguments of macro calls, and parentheses in an `#if`.
pub const MACRO_DEPTH: u32 = 256;
/// Parameters of one macro.
pub const MACRO_PARAMETERS: usize = 1024;
/// Bytes that `#`, `##` and `__FILE__` make, and that `#line` and `#include` expand.
pub const PASTED_BYTES: usize = 16 << 20;
/// Parentheses, blocks, initialiser lists and operators inside one another.
pub const NESTING: u32 = hlslc_hir::MAX_DEPTH;
/// Arrays and structs inside one another.
pub const TYPE_DEPTH: u32 = 64;
/// Elements of an array, over all its dimensions. This limit is FXC's.
pub const ARRAY_ELEMENTS: u64 = 1 << 16;
/// Components of one type.
pub const TYPE_COMPONENTS: u64 = 1 << 22;
/// Components of all constants.
pub const CONSTANT_COMPONENTS: usize = 1 << 24;
/// `register` clauses of one declaration.
pub const REGISTERS: usize = 64;
/// Work that can outgrow the source: components converted, overloads compared, fields inherited, namespaces searched.
pub const STEPS: u64 = 1 << 26;
/// Errors after which parsing stops.
pub const ERRORS: usize = 100;
