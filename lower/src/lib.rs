//! Lowering: one entry point of a checked [`Module`] becomes a generic VSIR [`Program`].
//!
//! A value is a flat list of lanes, in the order of HIR's components: a number takes one, an object one handle, and
//! a patch those of its control points. Code is plain and scalar; the passes unroll, fuse and pack it, and inline
//! the calls that are not lowered in place.
//!
//! Only what the entry point reaches is lowered. Every uniform gets a resource, so that its register stays reserved,
//! but the reflection of a buffer is built only once code refers to it. Registers that the source leaves open are
//! chosen after optimisation. Lowering stops at its first error.

mod access;
mod arguments;
mod buffers;
mod call;
mod convert;
mod entry;
mod evaluate;
mod expand;
mod expression;
mod footprint;
mod frame;
mod intrinsics;
mod lanes;
pub mod layout;
mod legacy;
mod linkage;
mod memory;
mod methods;
mod operators;
mod place;
mod reflection;
mod registers;
mod resources;
mod statement;
mod texels;
mod uniforms;
mod variables;

use hlslc_common::signature::Precision;
use hlslc_common::{Diag, Diagnostics, Flags, Name, Profile, Reported, ShaderKind, Span};
use hlslc_hir::{ExprId, FunctionId, Modifiers, Module, Scalar, VariableId};
use hlslc_vsir::{Builder, Program, Value};
use smallvec::SmallVec;

/// The lanes of one value.
type Lanes = SmallVec<[Value; 16]>;

type Result<T = ()> = std::result::Result<T, Reported>;

/// Lowers the function called `entry`.
pub fn lower(
    module: &Module,
    entry: &str,
    profile: Profile,
    flags: Flags,
    diagnostics: &mut Diagnostics,
) -> Result<Program> {
    let Some(function) = entry::last_definition(module, entry) else {
        return Err(diagnostics.error(
            Span::default(),
            Diag::EntryPointNotFound,
            format!("the entry point '{entry}' is not defined"),
        ));
    };
    Lowerer::new(module, profile, flags, diagnostics)
        .run(|lowerer| lowerer.entry_point(function, None))
}

/// Lowers an effect's shader. `uniform_arguments` has an expression for each `uniform` parameter, which the shader
/// evaluates when it starts.
pub fn lower_function(
    module: &Module,
    function: FunctionId,
    uniform_arguments: &[ExprId],
    profile: Profile,
    flags: Flags,
    diagnostics: &mut Diagnostics,
) -> Result<Program> {
    let lowerer = Lowerer::new(module, profile, flags, diagnostics);
    lowerer.run(|lowerer| lowerer.entry_point(function, Some(uniform_arguments)))
}

/// Lowers a numeric expression of an effect. The program's outputs are its components, four to an element.
pub fn lower_expression(
    module: &Module,
    expression: ExprId,
    profile: Profile,
    flags: Flags,
    diagnostics: &mut Diagnostics,
) -> Result<Program> {
    Lowerer::new(module, profile, flags, diagnostics)
        .run(|lowerer| lowerer.expression_program(expression))
}

/// If so, no rewrite may change rounding until a pass has found all that feeds what is `precise`.
fn mentions_precise(module: &Module) -> bool {
    let variables = module
        .variables
        .iter()
        .map(|(_, variable)| variable.modifiers);
    let results = module
        .functions
        .iter()
        .map(|(_, function)| function.modifiers);
    let fields = module
        .structs
        .iter()
        .flat_map(|(_, declared)| &declared.fields)
        .map(|field| field.modifiers);
    variables
        .chain(results)
        .chain(fields)
        .any(|modifiers| modifiers.contains(Modifiers::PRECISE))
}

/// The state of one lowering.
struct Lowerer<'a> {
    module: &'a Module,
    profile: Profile,
    diagnostics: &'a mut Diagnostics,
    program: Program,
    /// Builds the current function.
    b: Builder,
    frame: frame::Frame,
    /// By HIR variable.
    homes: Vec<variables::Home>,
    structs: lanes::Structs,
    memories: memory::Memories,
    /// Those of the entry point.
    uniform_parameters: Vec<VariableId>,
    /// An effect lays out the buffers.
    is_in_effect: bool,
    input_copies: evaluate::InputCopies,
    calls: call::Calls,
    footprints: footprint::Footprints,
    varyings: entry::Varyings,
    /// The lanes and expressions that may still be lowered.
    budget: usize,
}

/// The most lanes and expressions that one shader may take before it is inlined and unrolled.
const BUDGET: usize = 1 << 24;
/// The most values that its jumps may pass in all.
const MOST_PASSED: usize = 1 << 22;

impl<'a> Lowerer<'a> {
    fn new(
        module: &'a Module,
        profile: Profile,
        flags: Flags,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let mut b = Builder::new(Name::default(), 256);
        b.relaxed = !flags.contains(Flags::IEEE_STRICT) && !mentions_precise(module);
        b.argument_budget = MOST_PASSED;
        b.keeps_tests_apart = !profile.is_d3d9();
        b.keeps_zero_products =
            flags.contains(Flags::SKIP_OPTIMISATION) && !profile.is_d3d9() && !profile.is_level9();
        Self {
            module,
            profile,
            diagnostics,
            program: Program::new(profile, flags),
            b,
            frame: frame::Frame::default(),
            homes: vec![variables::Home::default(); module.variables.len()],
            structs: lanes::Structs::default(),
            memories: memory::Memories::default(),
            uniform_parameters: Vec::new(),
            is_in_effect: false,
            input_copies: evaluate::InputCopies::default(),
            calls: call::Calls::default(),
            footprints: footprint::Footprints::default(),
            varyings: entry::Varyings::default(),
            budget: BUDGET,
        }
    }

    fn run(mut self, roots: impl FnOnce(&mut Self) -> Result) -> Result<Program> {
        roots(&mut self)?;
        self.declare_preset_constants()?;
        self.lower_callees()?;
        if self.b.is_over_budget() {
            return self.fail(
                Diag::TooComplex,
                format!(
                    "the shader's branches pass on more than the limit of {MOST_PASSED} values"
                ),
            );
        }
        self.program.files = self.diagnostics.files().to_vec();
        Ok(self.program)
    }

    /// Reports an error at the construct that is being lowered.
    #[cold]
    fn fail<T>(&mut self, code: Diag, message: impl Into<String>) -> Result<T> {
        self.fail_at(self.b.span, code, message)
    }

    #[cold]
    fn fail_at<T>(&mut self, span: Span, code: Diag, message: impl Into<String>) -> Result<T> {
        Err(self.diagnostics.error(span, code, message))
    }

    #[cold]
    fn warn(&mut self, span: Span, code: Diag, message: impl Into<String>) {
        self.diagnostics.warning(span, code, message);
    }

    /// Fails unless the profile `has` what the code needs.
    fn require(&mut self, has: bool, code: Diag, what: &str) -> Result {
        if has {
            Ok(())
        } else {
            self.fail(code, format!("{} does not have {what}", self.profile))
        }
    }

    /// Accounts for `work` lanes or expressions.
    #[inline]
    fn spend(&mut self, work: usize) -> Result {
        match self.budget.checked_sub(work) {
            Some(rest) => self.budget = rest,
            None => {
                return self.fail(
                    Diag::TooComplex,
                    format!("the shader handles more than the limit of {BUDGET} values"),
                );
            }
        }
        Ok(())
    }

    /// The precision at which the profile computes a type.
    fn precision_of(&self, scalar: Scalar) -> Precision {
        if self.profile.is_d3d9() {
            let partial = match scalar {
                Scalar::Half | Scalar::Min16Float | Scalar::Min10Float => true,
                Scalar::Float => self.program.flags.contains(Flags::PARTIAL_PRECISION),
                _ => false,
            };
            return if partial && self.profile.kind == ShaderKind::Pixel {
                Precision::Partial
            } else {
                Precision::Full
            };
        }
        match scalar {
            Scalar::Min16Float => Precision::Min16Float,
            Scalar::Min10Float => Precision::Min10Float,
            Scalar::Min16Int | Scalar::Min12Int => Precision::Min16Int,
            Scalar::Min16Uint => Precision::Min16Uint,
            _ => Precision::Full,
        }
    }

    /// Runs `emit` with the precision of `scalar`.
    #[inline]
    fn computing_in<T>(&mut self, scalar: Scalar, emit: impl FnOnce(&mut Self) -> T) -> T {
        let precision = self.precision_of(scalar);
        let outer = std::mem::replace(&mut self.b.precision, precision);
        let result = emit(self);
        self.b.precision = outer;
        result
    }
}
