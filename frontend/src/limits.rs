//! The sizes past which a source is refused. `docs/limits.md` lists them.

use std::fmt;

use hlslc_common::{Diag, Diagnostics, Reported, Span};

/// The most that a source may have of something. It prints as the message for going past it.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub max: usize,
    unit: &'static str,
}

impl Limit {
    const fn new(max: usize, unit: &'static str) -> Self {
        Self { max, unit }
    }

    /// Reports that the source goes past this limit at `span`.
    #[cold]
    pub fn report(self, diagnostics: &mut Diagnostics, span: Span) -> Reported {
        diagnostics.error(span, Diag::LimitExceeded, self.to_string())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the limit of {} {} is exceeded", self.max, self.unit)
    }
}

/// A file counts each time that it is included.
pub const SOURCE_BYTES: Limit = Limit::new(256 << 20, "bytes of source");
pub const OUTPUT_BYTES: Limit = Limit::new(SOURCE_BYTES.max, "bytes after preprocessing");
pub const INCLUDES: Limit = Limit::new(1 << 16, "#include directives");
pub const INCLUDE_DEPTH: Limit = Limit::new(200, "nested #include directives");
/// After preprocessing.
pub const TOKENS: Limit = Limit::new(1 << 22, "tokens");
pub const DEFINED_TOKENS: Limit = Limit::new(TOKENS.max, "tokens in macro definitions");
/// Those that macros take as arguments, and those that they expand to.
pub const EXPANDED_TOKENS: Limit = Limit::new(TOKENS.max, "tokens in macro expansions");
/// Macro calls inside the arguments of macro calls.
pub const MACRO_DEPTH: Limit = Limit::new(256, "nested macro calls");
/// Parentheses and prefix operators in an `#if`.
pub const CONDITION_DEPTH: Limit = Limit::new(256, "levels in a condition");
pub const MACRO_PARAMETERS: Limit = Limit::new(1024, "parameters of one macro");
/// What `#`, `##` and `__FILE__` make, and what `#line` and `#include` expand.
pub const MACRO_TEXT: Limit = Limit::new(16 << 20, "bytes of text made by macros");

/// Parentheses, blocks, initialiser lists and operators inside one another.
pub const NESTING: Limit = Limit::new(hlslc_hir::MAX_DEPTH as usize, "levels of nesting");
pub const OPERATOR_CHAIN: Limit = Limit::new(
    hlslc_hir::MAX_OPERATOR_CHAIN as usize,
    "operators in one chain",
);
pub const ELSE_IF_CHAIN: Limit = Limit::new(
    hlslc_hir::MAX_ELSE_IF_CHAIN as usize,
    "arms in one 'else if' chain",
);
/// Arrays and structs inside one another.
pub const TYPE_DEPTH: Limit = Limit::new(64, "nested types");
/// Over all dimensions. This limit is FXC's.
pub const ARRAY_ELEMENTS: Limit = Limit::new(1 << 16, "elements in an array");
pub const TYPE_COMPONENTS: Limit = Limit::new(1 << 22, "components in one type");
pub const CONSTANT_COMPONENTS: Limit = Limit::new(1 << 24, "components in constants");
pub const REGISTERS: Limit = Limit::new(64, "registers of one variable");
/// Work that can outgrow the source: components converted, overloads compared, fields inherited
/// and namespaces searched.
pub const STEPS: Limit = Limit::new(1 << 26, "steps of checking");
/// Instances that each need the next.
pub const TEMPLATE_DEPTH: Limit = Limit::new(256, "nested instances of templates");
pub const TEMPLATE_INSTANCES: Limit = Limit::new(1 << 16, "instances of templates");
pub const TEMPLATE_PARAMETERS: Limit = Limit::new(256, "parameters of one template");
pub const ENUMERATIONS: Limit = Limit::new(hlslc_hir::TypeId::ENUMERATIONS, "enumerations");
pub const ERRORS: Limit = Limit::new(100, "errors");
