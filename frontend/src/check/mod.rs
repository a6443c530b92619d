//! The checker. The parser calls it for each construct, and it adds typed nodes to the module: there is no syntax tree.
//!
//! What does not check is reported once and becomes [`INVALID`], which every operation takes in silence.

mod access;
mod call;
mod cast_place;
mod constant;
mod convert;
mod declare;
mod fold;
mod form;
mod function;
mod initialiser;
mod intrinsic;
mod method;
mod operator;
mod order;
mod overload;
mod place;
mod scope;
mod structure;
mod types;

use std::cell::Cell;
use std::collections::BTreeSet;

use hlslc_common::{Diag, Diagnostics, Flags, Profile, Reported, Severity, ShaderKind, Span};
use hlslc_hir::{
    Expr, ExprId, ExprKind, FunctionId, MAX_DEPTH, MAX_OPERATOR_CHAIN, Module, Note, Numeric, Run,
    Scalar, Storage, StructId, TypeId, VariableId,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::declare::{Declarator, Site};
pub use self::function::{Header, Parameter};
pub use self::initialiser::Initialiser;
use self::order::Namespaces;
use self::place::Copies;
pub use self::scope::Binding;
use self::scope::Scopes;
use self::structure::StructFacts;
pub use self::types::{Majority, TypeSpec};
use crate::limits;
use crate::symbols::{Symbol, Symbols};

/// The expression that did not check.
pub const INVALID: ExprId = ExprId::new(0);

pub type Arguments = SmallVec<[ExprId; 8]>;

/// What checking takes from the profile and the switches. Jobs with equal options can share a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CheckOptions {
    pub(crate) model: Model,
    pub(crate) effect: bool,
    flags: Flags,
}

/// The shader models that the language tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Model {
    Direct3d9,
    Four,
    Five,
    FiveOne,
}

impl CheckOptions {
    /// The options for a job.
    pub fn new(profile: Profile, flags: Flags) -> Self {
        let model = match (profile.major, profile.minor) {
            (..4, _) => Model::Direct3d9,
            (4, _) => Model::Four,
            (5, 0) => Model::Five,
            _ => Model::FiveOne,
        };
        let relevant =
            Flags::ROW_MAJOR | Flags::COLUMN_MAJOR | Flags::STRICT | Flags::BACKWARDS_COMPATIBLE;
        Self {
            model,
            effect: profile.kind == ShaderKind::Effect,
            flags: flags & relevant,
        }
    }

    /// What `/Zpr` or `/Zpc` asks for. With both, rows win.
    pub(crate) fn majority(self) -> Option<Majority> {
        if self.flags.contains(Flags::ROW_MAJOR) {
            Some(Majority::Row)
        } else {
            self.flags
                .contains(Flags::COLUMN_MAJOR)
                .then_some(Majority::Column)
        }
    }

    pub(crate) fn strict(self) -> bool {
        self.flags.contains(Flags::STRICT)
    }

    pub(crate) fn compatible(self) -> bool {
        self.flags.contains(Flags::BACKWARDS_COMPATIBLE)
    }
}

pub struct Checker<'a> {
    pub module: Module,
    pub symbols: &'a Symbols,
    pub diagnostics: &'a mut Diagnostics,
    pub options: CheckOptions,
    /// The function whose body is being read.
    pub function: Option<FunctionId>,
    /// Inside the value of an effect's state, where a name need not be declared.
    pub in_state: bool,
    /// Inside the initial value of a variable: where that lives.
    pub initialising: Option<Storage>,
    /// The variables that the checker has made, for the parser to declare at the top of the function.
    pub temporaries: Vec<VariableId>,
    pub namespaces: Namespaces,
    copies: Copies,
    /// The static members that have no definition yet.
    undefined_members: BTreeSet<VariableId>,
    /// What `#pragma pack_matrix` says at this point, or else the switches.
    pub majority: Option<Majority>,
    /// Set once a limit is passed. Parsing then stops.
    pub stopped: Option<Reported>,
    /// How much of [`limits::STEPS`] is spent.
    steps: Cell<u64>,
    /// Errors to report if there are no others.
    late_errors: Vec<(Span, Diag, String)>,
    /// The instance of each call of a method, the method's `this`, and the caller.
    instances: Vec<(ExprId, VariableId, Option<FunctionId>)>,
    scopes: Scopes,
    members: FxHashMap<(StructId, Symbol), Binding>,
    /// By struct.
    struct_facts: Vec<StructFacts>,
    /// By function: the overload declared before it.
    previous_overload: Vec<Option<FunctionId>>,
    /// The exact value of each component of [`Module::constants`].
    values: Vec<f64>,
    /// By expression.
    heights: Vec<Height>,
}

/// The longest paths down an expression, which bound the stack that a walk over it takes.
#[derive(Clone, Copy)]
struct Height {
    levels: u16,
    /// Steps along a chain, which do not count as levels: see [`MAX_OPERATOR_CHAIN`].
    links: u16,
}

impl<'a> Checker<'a> {
    /// `tokens` is the length of the source, by which the tables are sized.
    pub fn new(
        symbols: &'a Symbols,
        tokens: usize,
        options: CheckOptions,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let mut checker = Self {
            module: Module::sized_for(tokens),
            symbols,
            diagnostics,
            options,
            function: None,
            in_state: false,
            initialising: None,
            temporaries: Vec::new(),
            namespaces: Namespaces::new(),
            copies: Copies::default(),
            undefined_members: BTreeSet::new(),
            majority: options.majority(),
            stopped: None,
            steps: Cell::new(0),
            instances: Vec::new(),
            late_errors: Vec::new(),
            scopes: Scopes::new(symbols.len()),
            members: FxHashMap::with_capacity_and_hasher(tokens / 32, Default::default()),
            struct_facts: Vec::new(),
            previous_overload: Vec::with_capacity(tokens / 64),
            values: Vec::with_capacity(tokens / 4),
            heights: Vec::with_capacity(tokens / 2),
        };
        checker.leaf(ExprKind::Invalid, TypeId::ERROR, Span::default());
        checker
    }

    pub fn finish(mut self) -> Result<Module, Reported> {
        self.diagnostics.check()?;
        self.mark_instances();
        self.settle_lent_parameters();
        for id in self.undefined_members {
            let member = &self.module[id];
            self.diagnostics.error(
                member.span,
                Diag::UndefinedMember,
                format!("'{}' is declared but never defined", member.name),
            );
        }
        for (span, code, message) in self.late_errors {
            self.diagnostics.error(span, code, message);
        }
        self.diagnostics.check()?;
        for (_, expr) in self.module.exprs.iter_mut() {
            expr.ty = concrete(expr.ty);
        }
        self.namespaces.reorder(&mut self.module);
        Ok(self.module)
    }

    #[inline]
    pub fn ty(&self, expr: ExprId) -> TypeId {
        self.module[expr].ty
    }

    #[inline]
    pub fn span(&self, expr: ExprId) -> Span {
        self.module[expr].span
    }

    #[inline]
    fn numeric(&self, expr: ExprId) -> Option<Numeric> {
        self.ty(expr).numeric()
    }

    /// Adds a node that has no operands.
    #[inline]
    pub fn leaf(&mut self, kind: ExprKind, ty: TypeId, span: Span) -> ExprId {
        self.heights.push(Height {
            levels: 1,
            links: 0,
        });
        self.module.exprs.alloc(Expr { kind, ty, span })
    }

    /// Adds a node. Only a constant keeps a literal type.
    #[inline]
    pub fn node(&mut self, kind: ExprKind, ty: TypeId, span: Span, operands: &[ExprId]) -> ExprId {
        let chained = match kind {
            ExprKind::Binary(_, left, _) | ExprKind::Comma(left, _) => Some(left),
            ExprKind::Select { reject, .. } => Some(reject),
            _ => None,
        };
        let mut height = Height {
            levels: 1,
            links: 0,
        };
        for &operand in operands {
            let below = self.heights[operand.index()];
            let is_link = chained == Some(operand);
            height.levels = height.levels.max(below.levels + u16::from(!is_link));
            height.links = height.links.max(below.links + u16::from(is_link));
        }
        if u32::from(height.levels) > MAX_DEPTH {
            return self.past_limit(span, MAX_DEPTH.into(), "levels of nesting");
        }
        if u32::from(height.links) > MAX_OPERATOR_CHAIN {
            return self.past_limit(span, MAX_OPERATOR_CHAIN.into(), "operators in one chain");
        }
        self.heights.push(height);
        self.module.exprs.alloc(Expr {
            kind,
            ty: concrete(ty),
            span,
        })
    }

    #[inline]
    pub fn operands(&mut self, operands: &[ExprId]) -> Run<ExprId> {
        Run::append(&mut self.module.operands, operands.iter().copied())
    }

    /// Reports an error, and gives the expression that stands for it.
    #[cold]
    pub fn error(&mut self, span: Span, code: Diag, message: impl Into<String>) -> ExprId {
        self.diagnostics.error(span, code, message);
        INVALID
    }

    #[inline]
    fn spend(&self, steps: usize) {
        self.steps.set(self.steps.get() + steps as u64);
    }

    #[inline]
    pub fn is_overworked(&self) -> bool {
        self.steps.get() > limits::STEPS
    }

    #[cold]
    pub fn past_limit(&mut self, span: Span, limit: u64, what: &str) -> ExprId {
        if self.stopped.is_none() {
            self.stopped = Some(self.diagnostics.error(
                span,
                Diag::LimitExceeded,
                format!("the limit of {limit} {what} is exceeded"),
            ));
        }
        INVALID
    }

    /// Reports what matters only if an entry point reaches the current function.
    #[cold]
    pub fn note(&mut self, severity: Severity, span: Span, code: Diag, message: impl Into<String>) {
        let message = message.into();
        match self.function {
            Some(function) => self.module[function].notes.push(Note {
                severity,
                code,
                message,
                span,
            }),
            None if severity == Severity::Error => _ = self.error(span, code, message),
            None => self.diagnostics.warning(span, code, message),
        }
    }
}

/// The type that a literal takes where nothing else decides.
#[inline]
fn concrete(ty: TypeId) -> TypeId {
    match ty.numeric().map(|numeric| numeric.scalar) {
        Some(Scalar::LiteralInt) => ty.with_scalar(Scalar::Int),
        Some(Scalar::LiteralFloat) => ty.with_scalar(Scalar::Float),
        _ => ty,
    }
}
