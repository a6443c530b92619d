//! Adds nodes to the module, and knows which function or initialiser they are for.
//!
//! The builder applies no rule of the language. It keeps three invariants for the code that does:
//! no expression is deeper than HIR allows, only a constant or a [choice](super::expr::choice)
//! between literals has a literal type, and each constant has its exact values.

use hlslc_common::{Diag, Diagnostics, Reported, Severity, Span};
use hlslc_hir::{
    Bits, DeferredDiagnostic, Expr, ExprId, ExprKind, FunctionId, Modifiers, Module, Numeric, Run,
    Scalar, Storage, TypeId, Variable, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::{Component, Constants, Number};
use super::expr::bit_field::BitField;
use super::expr::cast_rules::StoreLog;
use super::report::Reporter;
use super::types::{TypeTable, Types, concrete};
use super::{Budget, CheckOptions};
use crate::limits::{self, Limit};

/// The expression that stands for one with an error.
pub const INVALID: ExprId = ExprId::new(0);

pub struct Builder<'a> {
    /// Declarations and statements are added directly, and expressions through the builder.
    pub module: Module,
    pub options: CheckOptions,
    pub report: Reporter<'a>,
    pub(super) type_table: TypeTable<'a>,
    /// The unit and the field that each read of a bit field stands for.
    pub(super) bit_fields: FxHashMap<ExprId, (ExprId, BitField)>,
    /// The `this` of each method that stores to it at an index into a cast that changes values.
    pub(super) stored_through_casts: Vec<VariableId>,
    /// The enumerations that are stored as `uint`, and promoted to `int` as operands.
    pub(super) promoted_enumerations: FxHashSet<TypeId>,
    /// In DXC's dialect, the integer literals that a minus sign made. Folding hides that sign.
    pub(super) negated_literals: FxHashSet<ExprId>,
    constants: Constants,
    /// By expression.
    heights: Vec<Height>,
    body: Option<Body>,
    /// The storage of the variable whose initial value is being read.
    initialising: Option<Storage>,
}

/// The function whose body is being checked.
pub struct Body {
    function: FunctionId,
    temporaries: Vec<VariableId>,
    stores: StoreLog,
}

/// The longest paths down an expression, which bound the stack that a walk over it takes.
#[derive(Clone, Copy)]
struct Height {
    levels: u16,
    /// Steps along a chain such as `a + b + c`, which do not count as levels.
    links: u16,
}

impl Height {
    const LEAF: Self = Self {
        levels: 1,
        links: 0,
    };
}

impl<'a> Builder<'a> {
    pub(super) fn new(
        tokens: usize,
        options: CheckOptions,
        diagnostics: &'a mut Diagnostics,
        budget: &'a Budget,
    ) -> Self {
        let mut builder = Self {
            module: Module::sized_for(tokens),
            options,
            report: Reporter::new(diagnostics),
            type_table: TypeTable::new(options, budget),
            bit_fields: FxHashMap::default(),
            stored_through_casts: Vec::new(),
            promoted_enumerations: FxHashSet::default(),
            negated_literals: FxHashSet::default(),
            constants: Constants::new(options.dialect, tokens / 4),
            heights: Vec::with_capacity(tokens / 2),
            body: None,
            initialising: None,
        };
        // The first expression is `INVALID`.
        builder.leaf(ExprKind::Invalid, TypeId::ERROR, Span::default());
        builder
    }

    pub(super) fn finish(mut self) -> Result<Module, Reported> {
        self.report.check()?;
        for (_, expr) in self.module.exprs.iter_mut() {
            expr.ty = concrete(expr.ty);
        }
        if self.type_table.has_enumerations() {
            erase_enumerations(&mut self.module);
        }
        self.module.constants = self.constants.into_bits();
        Ok(self.module)
    }

    #[inline]
    pub fn is_dxc(&self) -> bool {
        self.options.dialect.is_dxc()
    }

    // Expressions.

    #[inline]
    pub fn types(&self) -> Types<'_> {
        self.type_table.with(&self.module)
    }

    #[inline]
    pub fn kind(&self, expr: ExprId) -> ExprKind {
        self.module[expr].kind
    }

    #[inline]
    pub fn ty(&self, expr: ExprId) -> TypeId {
        self.module[expr].ty
    }

    #[inline]
    pub fn span(&self, expr: ExprId) -> Span {
        self.module[expr].span
    }

    /// The type of `expr` as an operand, if it is a scalar, a vector or a matrix.
    #[inline]
    pub fn numeric(&self, expr: ExprId) -> Option<Numeric> {
        let ty = self.ty(expr);
        if ty.enumeration().is_some() && self.is_promoted(ty) {
            return TypeId::INT.numeric();
        }
        ty.numeric()
    }

    #[cold]
    fn is_promoted(&self, enumeration: TypeId) -> bool {
        self.promoted_enumerations.contains(&enumeration)
    }

    /// The number of components of `expr`.
    #[inline]
    pub fn components(&self, expr: ExprId) -> u32 {
        self.module.components(self.ty(expr))
    }

    /// How a message names the type of `expr`.
    pub fn type_name_of(&self, expr: ExprId) -> String {
        self.types().name(self.ty(expr))
    }

    /// Adds a node that has no operands.
    #[inline]
    pub fn leaf(&mut self, kind: ExprKind, ty: TypeId, span: Span) -> ExprId {
        self.heights.push(Height::LEAF);
        self.module.exprs.alloc(Expr { kind, ty, span })
    }

    /// Adds a node. `operands` are the expressions that `kind` refers to.
    #[inline]
    pub fn node(&mut self, kind: ExprKind, ty: TypeId, span: Span, operands: &[ExprId]) -> ExprId {
        let chained = match kind {
            ExprKind::Binary(_, left, _) | ExprKind::Comma(left, _) => Some(left),
            ExprKind::Select { reject, .. } => Some(reject),
            _ => None,
        };
        let mut height = Height::LEAF;
        for &operand in operands {
            let mut through = self.heights[operand.index()];
            if chained == Some(operand) {
                through.links += 1;
            } else {
                through.levels += 1;
            }
            height.levels = height.levels.max(through.levels);
            height.links = height.links.max(through.links);
        }
        if usize::from(height.levels) > limits::NESTING.max {
            return self.stop(span, limits::NESTING);
        }
        if usize::from(height.links) > limits::OPERATOR_CHAIN.max {
            return self.stop(span, limits::OPERATOR_CHAIN);
        }
        self.heights.push(height);
        let ty = match kind {
            ExprKind::Select { .. } | ExprKind::Conditional { .. } if self.is_dxc() => ty,
            _ => concrete(ty),
        };
        self.module.exprs.alloc(Expr { kind, ty, span })
    }

    /// Stores the operands of a call or a constructor.
    #[inline]
    pub fn operands(&mut self, operands: &[ExprId]) -> Run<ExprId> {
        Run::append(&mut self.module.operands, operands.iter().copied())
    }

    /// Evaluates `first`, then `second`, and yields the second.
    pub fn then(&mut self, first: ExprId, second: ExprId, span: Span) -> ExprId {
        let kind = ExprKind::Comma(first, second);
        self.node(kind, self.ty(second), span, &[first, second])
    }

    // Constants.

    /// Adds a constant scalar.
    #[inline]
    pub fn number(&mut self, value: Number, scalar: Scalar, span: Span) -> ExprId {
        let run = self.constants.add_one(value, scalar);
        self.leaf(ExprKind::Constant(run), TypeId::scalar(scalar), span)
    }

    /// Adds a constant of any type that holds only numbers.
    pub fn constant(&mut self, ty: TypeId, values: &[Number], span: Span) -> ExprId {
        if !self.constants.has_room_for(values.len()) {
            return self.stop(span, limits::CONSTANT_COMPONENTS);
        }
        let run = match ty.numeric() {
            Some(numeric) => {
                let scalars = std::iter::repeat(numeric.scalar);
                self.constants.add(values, scalars)
            }
            None => {
                let scalars = self.types().scalars(ty);
                self.constants.add(values, scalars)
            }
        };
        self.leaf(ExprKind::Constant(run), ty, span)
    }

    /// Adds a constant of type `ty` whose components are converted from those of other constants.
    pub fn converted_constant(&mut self, ty: TypeId, sources: &[Component], span: Span) -> ExprId {
        if !self.constants.has_room_for(sources.len()) {
            return self.stop(span, limits::CONSTANT_COMPONENTS);
        }
        let run = match ty.numeric() {
            Some(numeric) => {
                let scalars = std::iter::repeat(numeric.scalar);
                self.constants.add_converted(sources, scalars)
            }
            None => {
                let scalars = self.types().scalars(ty);
                self.constants.add_converted(sources, scalars)
            }
        };
        self.leaf(ExprKind::Constant(run), ty, span)
    }

    /// Adds a constant of floats that has the very bits of `source`, even where those are a NaN's.
    pub fn reinterpreted_constant(&mut self, ty: TypeId, source: Run<Bits>, span: Span) -> ExprId {
        if !self.constants.has_room_for(source.len()) {
            return self.stop(span, limits::CONSTANT_COMPONENTS);
        }
        let run = self.constants.add_as_floats(source);
        self.leaf(ExprKind::Constant(run), ty, span)
    }

    /// Where the components of `expr` are, if it is a constant.
    ///
    /// A `const` array or struct with a constant value counts, although its name stays a variable
    /// so that it can be indexed at run time.
    #[inline]
    pub fn constant_run(&self, expr: ExprId) -> Option<Run<Bits>> {
        let expr = &self.module[expr];
        match expr.kind {
            ExprKind::Constant(run) => Some(run),
            ExprKind::Variable(id) if expr.ty.numeric().is_none() => self.constant_variable(id),
            _ => None,
        }
    }

    /// Where the components of a variable are, if it is `const` and has a constant value.
    #[inline]
    pub fn constant_variable(&self, id: VariableId) -> Option<Run<Bits>> {
        let variable = &self.module[id];
        if !variable.modifiers.contains(Modifiers::CONST)
            || !matches!(variable.storage, Storage::Static | Storage::Local)
        {
            return None;
        }
        match self.module[variable.initialiser?].kind {
            ExprKind::Constant(run) => Some(run),
            _ => None,
        }
    }

    #[inline]
    pub fn is_constant(&self, expr: ExprId) -> bool {
        self.constant_run(expr).is_some()
    }

    /// The exact components of `expr`, if it is a constant.
    #[inline]
    pub fn values(&self, expr: ExprId) -> Option<&[Number]> {
        Some(self.constants.values(self.constant_run(expr)?))
    }

    /// The value of `expr` without its fraction, if it is a constant of one component.
    pub fn integer_value(&self, expr: ExprId) -> Option<i64> {
        match self.values(expr)? {
            [value] if self.numeric(expr).is_some() => Some(value.to_i64()),
            _ => None,
        }
    }

    // The function or initialiser that is being checked.

    #[inline]
    pub fn function(&self) -> Option<FunctionId> {
        Some(self.body.as_ref()?.function)
    }

    /// Starts the body of `function`, and gives the body that it interrupts. Bodies nest, because a
    /// function can declare a struct with methods.
    pub(super) fn enter_body(&mut self, function: FunctionId) -> Option<Body> {
        self.body.replace(Body {
            function,
            temporaries: Vec::new(),
            stores: StoreLog::default(),
        })
    }

    /// Leaves the current body for a while, and gives it for [`Self::leave_body`] to go back to.
    pub fn suspend_body(&mut self) -> Option<Body> {
        self.body.take()
    }

    pub fn leave_body(&mut self, interrupted: Option<Body>) {
        self.body = interrupted;
    }

    /// Adds a variable to the current function, and gives an expression that names it.
    pub(super) fn temporary(&mut self, ty: TypeId, span: Span) -> ExprId {
        let id = self.module.variables.alloc(Variable {
            written: true,
            ..Variable::new("$temporary".into(), ty, Storage::Local, span)
        });
        let body = self.body.as_mut().expect("callers test for a function");
        body.temporaries.push(id);
        self.leaf(ExprKind::Variable(id), ty, span)
    }

    /// The variables that [`Self::temporary`] has made for the current function, which its body has
    /// to declare.
    pub fn temporaries(&self) -> &[VariableId] {
        self.body.as_ref().map_or(&[], |body| &body.temporaries)
    }

    /// The stores of the current function.
    #[inline]
    pub(super) fn store_log(&mut self) -> Option<&mut StoreLog> {
        Some(&mut self.body.as_mut()?.stores)
    }

    /// The storage of the variable whose initial value is being read.
    #[inline]
    pub fn initialising(&self) -> Option<Storage> {
        self.initialising
    }

    /// Changes what [`Self::initialising`] says, and gives what it said.
    #[inline]
    pub fn set_initialising(&mut self, storage: Option<Storage>) -> Option<Storage> {
        std::mem::replace(&mut self.initialising, storage)
    }

    // Diagnostics.

    #[cold]
    pub fn error(&mut self, span: Span, kind: Diag, message: impl Into<String>) {
        self.report.error(span, kind, message);
    }

    /// Reports an error in an expression, and gives [`INVALID`].
    #[cold]
    pub fn invalid(&mut self, span: Span, kind: Diag, message: impl Into<String>) -> ExprId {
        self.report.error(span, kind, message);
        INVALID
    }

    #[cold]
    fn stop(&mut self, span: Span, limit: Limit) -> ExprId {
        self.report.stop(span, limit);
        INVALID
    }

    /// Reports an error that counts only if an entry point reaches the current function.
    #[cold]
    pub fn defer_error(&mut self, span: Span, kind: Diag, message: impl Into<String>) {
        match self.function() {
            Some(function) => self.defer(function, Severity::Error, span, kind, message.into()),
            None => self.error(span, kind, message),
        }
    }

    /// Reports an error that FXC defers, and that DXC gives in any code.
    #[cold]
    pub fn statement_error(&mut self, span: Span, kind: Diag, message: impl Into<String>) {
        if self.is_dxc() {
            self.error(span, kind, message);
        } else {
            self.defer_error(span, kind, message);
        }
    }

    /// Reports a warning that counts only if an entry point reaches the current function.
    #[cold]
    pub fn defer_warning(&mut self, span: Span, kind: Diag, message: impl Into<String>) {
        match self.function() {
            Some(function) => self.defer(function, Severity::Warning, span, kind, message.into()),
            None => self.report.warning(span, kind, message),
        }
    }

    /// Keeps a diagnostic until an entry point reaches `function`.
    pub(super) fn defer(
        &mut self,
        function: FunctionId,
        severity: Severity,
        span: Span,
        kind: Diag,
        message: String,
    ) {
        self.module[function].deferred.push(DeferredDiagnostic {
            severity,
            kind,
            message,
            span,
        });
    }
}

/// Gives all that has the type of an enumeration the integer type under that.
fn erase_enumerations(module: &mut Module) {
    let exprs = module.exprs.iter_mut().map(|(_, expr)| &mut expr.ty);
    let variables = module.variables.iter_mut().map(|(_, it)| &mut it.ty);
    let results = module.functions.iter_mut().map(|(_, it)| &mut it.result);
    let fields = module.structs.iter_mut().flat_map(|(_, it)| &mut it.fields);
    for ty in exprs
        .chain(variables)
        .chain(results)
        .chain(fields.map(|field| &mut field.ty))
    {
        *ty = ty.underlying();
    }
}
