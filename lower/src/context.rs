//! What every part of lowering shares.
//!
//! The parts hold a [`Context`] by shared reference, so the little that changes in it is in cells.

use std::cell::{Cell, OnceCell, RefCell};

use hlslc_common::signature::Precision;
use hlslc_common::{Diag, Diagnostics, Name, Span};
use hlslc_hir::{ExprKind, Function, FunctionId, Intrinsic, Module, Scalar, TypeId};

use crate::rules::Rules;
use crate::types::Types;
use crate::{Declarations, Result, Settings};

/// The most work for one shader, before inlining and unrolling. An expression or a lane counts 1.
const MOST_WORK: usize = 1 << 24;

/// The work of making one resource or one function.
pub(crate) const DECLARATION_WORK: usize = 256;

/// Who sets the shader's uniforms.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Host {
    Application,
    /// The application too, once it has linked the library that the code is in.
    Library,
    /// It lays out the buffers, and gives the entry point's `uniform` parameters their values.
    Effect,
}

pub(crate) struct Context<'a> {
    pub module: &'a Module,
    pub settings: Settings,
    pub host: Host,
    pub rules: Rules,
    pub types: Types<'a>,
    diagnostics: RefCell<&'a mut Diagnostics>,
    work_left: Cell<usize>,
    survey: OnceCell<Survey>,
    /// The source asks for doubles in a way that leaves no trace in the code.
    pub needs_doubles: Cell<bool>,
    /// The same for minimum precision.
    pub needs_minimum_precision: Cell<bool>,
}

/// Intrinsics that change how other code is lowered if any function of the source calls them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Survey {
    pub has_non_uniform_index: bool,
    pub evaluates_inputs: bool,
}

/// Whether `intrinsic` interpolates its first argument, which has to be an input of the shader.
pub(crate) fn evaluates_input(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        EvaluateAttributeCentroid
            | EvaluateAttributeAtSample
            | EvaluateAttributeSnapped
            | GetAttributeAtVertex
    )
}

impl<'a> Context<'a> {
    pub fn new(
        module: &'a Module,
        settings: Settings,
        host: Host,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let mut rules = Rules::of(settings.profile);
        // At shader model 6 the writer of SPIR-V always asks for declarations.
        rules.is_for_dxil =
            rules.is_at_least((6, 0)) && settings.declarations == Declarations::None;
        Self {
            module,
            settings,
            host,
            rules,
            types: Types::new(module),
            diagnostics: RefCell::new(diagnostics),
            work_left: Cell::new(MOST_WORK),
            survey: OnceCell::new(),
            needs_doubles: Cell::new(false),
            needs_minimum_precision: Cell::new(false),
        }
    }

    #[cold]
    pub fn fail<T>(&self, span: Span, kind: Diag, message: impl Into<String>) -> Result<T> {
        Err(self.diagnostics.borrow_mut().error(span, kind, message))
    }

    #[cold]
    pub fn warn(&self, span: Span, kind: Diag, message: impl Into<String>) {
        self.diagnostics.borrow_mut().warning(span, kind, message);
    }

    /// How many diagnostics there are, for [`Self::note_call_since`].
    pub fn diagnostic_count(&self) -> usize {
        self.diagnostics.borrow().items().len()
    }

    /// Says that the errors since there were `count` diagnostics are in a call of `callee`.
    #[cold]
    pub fn note_call_since(&self, count: usize, call: Span, callee: FunctionId) {
        let name = &self.module[callee].name;
        (self.diagnostics.borrow_mut()).note_call_since(count, call, name);
    }

    /// Fails because the profile does not have `what`.
    #[cold]
    pub fn lacks<T>(&self, span: Span, kind: Diag, what: &str) -> Result<T> {
        self.fail(span, kind, format!("{} does not have {what}", self.rules))
    }

    /// Reports what the checker held back until an entry point reached `function`.
    pub fn report_deferred(&self, function: &Function) -> Result {
        function.report_deferred(&mut self.diagnostics.borrow_mut())
    }

    /// The names that spans refer to.
    pub fn files(&self) -> Vec<Name> {
        self.diagnostics.borrow().files().to_vec()
    }

    /// Takes `work` from the budget, on behalf of the source at `span`.
    #[inline]
    pub fn spend(&self, work: usize, span: Span) -> Result {
        match self.work_left.get().checked_sub(work) {
            Some(rest) => {
                self.work_left.set(rest);
                Ok(())
            }
            None => self.out_of_work(span),
        }
    }

    #[cold]
    fn out_of_work(&self, span: Span) -> Result {
        let message = format!("the shader handles more than the limit of {MOST_WORK} values");
        self.fail(span, Diag::TooComplex, message)
    }

    /// Spends the work of a whole value of type `ty`, and returns the number of its lanes.
    pub fn spend_on(&self, ty: TypeId, span: Span) -> Result<usize> {
        let count = self.types.lane_count(ty);
        self.spend(count, span)?;
        Ok(count)
    }

    pub fn work_done(&self) -> usize {
        MOST_WORK - self.work_left.get()
    }

    #[inline]
    pub fn precision_of(&self, scalar: Scalar) -> Precision {
        self.rules.precision(scalar, self.settings.flags)
    }

    /// `/Od`
    pub fn is_unoptimised(&self) -> bool {
        (self.settings.flags).contains(hlslc_common::Flags::SKIP_OPTIMISATION)
    }

    pub fn survey(&self) -> Survey {
        *self.survey.get_or_init(|| {
            let mut survey = Survey::default();
            for (_, expr) in self.module.exprs.iter() {
                if let ExprKind::Intrinsic(intrinsic, _) = expr.kind {
                    survey.has_non_uniform_index |= intrinsic == Intrinsic::NonUniformResourceIndex;
                    survey.evaluates_inputs |= evaluates_input(intrinsic);
                }
            }
            survey
        })
    }

    /// Whether lowering has to track which values are copies of the shader's inputs.
    pub fn tracks_inputs(&self) -> bool {
        self.rules.can_evaluate_inputs() && self.survey().evaluates_inputs
    }
}
