//! The rules for statements: their conditions, values and attributes, and the flow out of a `case`.

use std::ops::Range;

use hlslc_common::arithmetic::Width;
use hlslc_common::{Diag, Severity, Span};
use hlslc_hir::{
    Attribute, BinaryOp, Block, Case, Expr, ExprId, ExprKind, Hints, Modifiers, Numeric, Scalar,
    StatementKind, Storage, TypeId, Variable, VariableId,
};
use rustc_hash::FxHashSet;

use super::expr::cast_rules::LogPosition;
use super::expr::{access, assign, convert, operator};
use super::{Builder, INVALID, Number};

/// The condition of an `if` or a loop, as a `bool`.
pub fn condition(builder: &mut Builder, expr: ExprId) -> ExprId {
    let span = builder.span(expr);
    match builder.numeric(expr) {
        Some(_) if builder.types().is_scoped(builder.ty(expr)) => {
            convert::implicit(builder, expr, TypeId::BOOL)
        }
        Some(numeric) if numeric.components() == 1 => {
            convert::unchecked(builder, expr, TypeId::BOOL)
        }
        Some(_) => builder.invalid(span, Diag::ScalarNeeded, "a condition must be a scalar"),
        None if expr == INVALID => INVALID,
        None => {
            let kind = if builder.types().has_objects(builder.ty(expr)) {
                Diag::ScalarNeeded
            } else {
                Diag::TypeMismatch
            };
            let message = format!("'{}' cannot be a condition", builder.type_name_of(expr));
            builder.invalid(span, kind, message)
        }
    }
}

/// The value of a checked condition, if it is a constant.
pub fn known_condition(builder: &Builder, condition: ExprId) -> Option<bool> {
    Some(builder.integer_value(condition)? != 0)
}

/// The selector of a `switch`, as an `int` or a `uint`.
pub fn selector(builder: &mut Builder, expr: ExprId) -> ExprId {
    match builder.numeric(expr) {
        Some(numeric) if numeric.components() == 1 => {
            let ty = if numeric.scalar.is_float() {
                TypeId::UINT
            } else {
                access::index_type(builder, numeric.scalar)
            };
            convert::unchecked(builder, expr, ty)
        }
        None if expr == INVALID => INVALID,
        _ => {
            let message = "a selector must be a scalar";
            builder.invalid(builder.span(expr), Diag::ScalarNeeded, message)
        }
    }
}

/// The value of the label `case expr` in DXC, where it is converted to the type of `selector`.
pub fn label(builder: &mut Builder, expr: ExprId, selector: ExprId) -> Option<i64> {
    let is_integer = builder
        .numeric(expr)
        .is_some_and(|ty| !ty.scalar.is_float());
    if expr != INVALID && !(is_integer && builder.integer_value(expr).is_some()) {
        builder.error(
            builder.span(expr),
            Diag::CaseNotConstant,
            "a case must be a constant integer",
        );
        return None;
    }
    let written = builder.ty(selector);
    if builder.types().is_scoped(written) || builder.types().is_scoped(builder.ty(expr)) {
        convert::implicit(builder, expr, written);
    }
    let scalar = builder.numeric(selector)?.scalar;
    match (builder.values(expr)?, scalar.width()) {
        (&[Number::Unsigned(bits)], Width::W64) => Some(bits.cast_signed()),
        (&[value], Width::W64) => Some(value.to_i64()),
        (&[Number::Unsigned(bits)], _) => Some((bits as u32).into()),
        (values, _) => Some((values[0].to_i64() as u32).into()),
    }
}

/// Gives `cases` their labels, whose values are `labels`, and gives the selector to go with those.
/// HIR's has 32 bits, so a wider one is turned into the position of its case.
pub fn labelled_selector(
    builder: &mut Builder,
    expr: ExprId,
    labels: &[Option<i64>],
    cases: &mut [Case],
) -> ExprId {
    let is_wide = |ty: &Numeric| {
        ty.components() == 1 && ty.scalar.is_integer() && ty.scalar.width() == Width::W64
    };
    let Some(Numeric { scalar, .. }) = builder.numeric(expr).filter(is_wide) else {
        for (case, label) in cases.iter_mut().zip(labels) {
            case.label = label.map(|value| value as u32);
        }
        return selector(builder, expr);
    };
    let span = builder.span(expr);
    let saved = builder.temporary(TypeId::scalar(scalar), span);
    let expr = convert::unchecked(builder, expr, TypeId::scalar(scalar));
    let saving = assign::simple(builder, saved, expr, span);
    let mut chosen = builder.number(Number::Signed(-1), Scalar::Int, span);
    for (position, (case, &label)) in (0..).zip(cases.iter_mut().zip(labels)) {
        let Some(label) = label else { continue };
        case.label = Some(position);
        let label = builder.number(Number::wrapped(label.cast_unsigned(), scalar), scalar, span);
        let matches = operator::binary(builder, BinaryOp::Equal, saved, label, span);
        let position = builder.number(Number::Signed(position.into()), Scalar::Int, span);
        chosen = operator::select(builder, [matches, position, chosen], span);
    }
    builder.then(saving, chosen, span)
}

/// The value of a `return`, in the result type of the current function.
pub fn returned(builder: &mut Builder, value: Option<ExprId>, span: Span) -> Option<ExprId> {
    let result = builder.module[builder.function()?].result;
    match (value, result) {
        (Some(INVALID), _) | (None, TypeId::VOID) => value,
        (Some(_), TypeId::VOID) => {
            let message = "a void function cannot return a value";
            Some(builder.invalid(span, Diag::ValueReturnedFromVoid, message))
        }
        (Some(value), _) => Some(convert::implicit(builder, value, result)),
        (None, _) => {
            let message = "this function must return a value";
            Some(builder.invalid(span, Diag::MissingReturnValue, message))
        }
    }
}

/// Whether the checked `condition` of a loop is false the first time. `counters` are the variables
/// that the loop's first clause declares, which still have their initial values then.
pub fn is_never_entered(builder: &mut Builder, condition: ExprId, counters: Range<usize>) -> bool {
    let is_unchanged_counter =
        |id: VariableId, variable: &Variable| counters.contains(&id.index()) && !variable.written;
    let first_test = fold_with_initial_values(builder, condition, &is_unchanged_counter);
    first_test.and_then(|test| known_condition(builder, test)) == Some(false)
}

/// The start of code that a constant condition rules out. FXC never looks at such code again, so
/// its deferred diagnostics and its stores do not count.
pub struct DeadCode {
    /// How many diagnostics the function had deferred before.
    deferred: usize,
    stores: LogPosition,
}

impl DeadCode {
    pub fn begin(builder: &mut Builder) -> Self {
        let function = builder.function();
        Self {
            deferred: function.map_or(0, |id| builder.module[id].deferred.len()),
            stores: builder
                .store_log()
                .map(|log| log.position())
                .unwrap_or_default(),
        }
    }

    /// [`Self::end`] for the body of a loop, where FXC still gives its warnings.
    pub fn end_of_loop(self, builder: &mut Builder, body: Block) -> Block {
        let Some(function) = builder.function() else {
            return body;
        };
        let mut warnings = builder.module[function].deferred[self.deferred..].to_vec();
        warnings.retain(|diagnostic| diagnostic.severity != Severity::Error);
        let body = self.end(builder, body);
        builder.module[function].deferred.extend(warnings);
        body
    }

    /// Drops the deferred diagnostics of `block`. If one was an error the block may be malformed,
    /// so it is dropped too.
    pub fn end(self, builder: &mut Builder, block: Block) -> Block {
        let Some(function) = builder.function() else {
            return block;
        };
        if let Some(log) = builder.store_log() {
            log.truncate(self.stores);
        }
        let mut dropped = builder.module[function].deferred.drain(self.deferred..);
        if dropped.any(|diagnostic| diagnostic.severity == Severity::Error) {
            Block::EMPTY
        } else {
            block
        }
    }
}

/// Whether control never reaches the end of `block`, as the body of a `case` must ensure.
pub fn always_leaves(builder: &Builder, block: Block) -> bool {
    let mut statements = builder.module[block].iter().rev();
    statements.any(|statement| never_completes(builder, statement.kind))
}

fn never_completes(builder: &Builder, statement: StatementKind) -> bool {
    match statement {
        StatementKind::Break | StatementKind::Continue | StatementKind::Return(_) => true,
        StatementKind::If {
            condition,
            accept,
            reject,
            ..
        } => match known_condition(builder, condition) {
            Some(true) => always_leaves(builder, accept),
            Some(false) => always_leaves(builder, reject),
            None => always_leaves(builder, accept) && always_leaves(builder, reject),
        },
        // Each case that has statements leaves, so one without a `break` returns.
        StatementKind::Switch { cases, .. } => {
            let cases = &builder.module[cases];
            let returns = |case: &Case| !has_jump(builder, case.body);
            cases.iter().any(|case| case.label.is_none()) && cases.iter().all(returns)
        }
        StatementKind::Loop {
            test_first,
            condition,
            body,
            ..
        } => {
            let is_true = |condition| known_condition(builder, condition) == Some(true);
            let is_entered = !test_first || condition.is_none_or(is_true);
            is_entered && always_leaves(builder, body) && !has_jump(builder, body)
        }
        _ => false,
    }
}

/// Whether a `break` or a `continue` leaves `block`, which is a case or the body of a loop.
fn has_jump(builder: &Builder, block: Block) -> bool {
    builder.module[block]
        .iter()
        .any(|statement| match statement.kind {
            StatementKind::Break | StatementKind::Continue => true,
            StatementKind::If { accept, reject, .. } => {
                has_jump(builder, accept) || has_jump(builder, reject)
            }
            _ => false,
        })
}

const IF_HINTS: Hints = Hints::BRANCH.union(Hints::FLATTEN);
const SWITCH_HINTS: Hints = IF_HINTS.union(Hints::FORCECASE).union(Hints::CALL);
const LOOP_HINTS: Hints = Hints::LOOP
    .union(Hints::UNROLL)
    .union(Hints::FASTOPT)
    .union(Hints::ALLOW_UAV_CONDITION);

/// The kind of statement that attributes stand on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attributed {
    If,
    Switch,
    Loop,
    /// FXC ignores attributes there without a warning.
    Declaration,
    Other,
}

/// What the attributes of a statement ask for.
#[derive(Clone, Copy, Default)]
pub struct Requests {
    pub hints: Hints,
    /// The `N` of `[unroll(N)]`.
    pub unroll_limit: Option<u32>,
}

/// Checks the attributes of a statement.
pub fn requests(builder: &mut Builder, attributes: &[Attribute], on: Attributed) -> Requests {
    refuse_repeated_attributes(builder, attributes);
    let allowed = match on {
        Attributed::If => IF_HINTS,
        Attributed::Switch => SWITCH_HINTS,
        Attributed::Loop => LOOP_HINTS,
        Attributed::Declaration | Attributed::Other => Hints::empty(),
    };
    let mut all = Requests::default();
    for attribute in attributes {
        let Attribute { name, span, .. } = attribute;
        match request(builder, attribute) {
            Some(new) if allowed.contains(new.hints) => {
                if conflict(all.hints, new.hints) && !(builder.is_dxc() && all.hints == new.hints) {
                    let message = format!("the attribute '{name}' contradicts an earlier one");
                    builder.statement_error(*span, Diag::ConflictingAttributes, message);
                }
                all.hints |= new.hints;
                all.unroll_limit = all.unroll_limit.or(new.unroll_limit);
            }
            _ if on == Attributed::Declaration => {}
            _ => {
                let message =
                    format!("the attribute '{name}' does not suit this statement, and is ignored");
                builder.defer_warning(*span, Diag::IgnoredAttribute, message);
            }
        }
    }
    all
}

/// What one attribute asks for, if it has a known name and the right arguments.
fn request(builder: &mut Builder, attribute: &Attribute) -> Option<Requests> {
    let hints = match &*attribute.name {
        "branch" => Hints::BRANCH,
        "flatten" => Hints::FLATTEN,
        "loop" => Hints::LOOP,
        "unroll" => Hints::UNROLL,
        "fastopt" => Hints::FASTOPT,
        "allow_uav_condition" => Hints::ALLOW_UAV_CONDITION,
        "forcecase" => Hints::FORCECASE,
        "call" => Hints::CALL,
        _ => return None,
    };
    let unroll_limit = match attribute.arguments[..] {
        [] => None,
        [count, ref rest @ ..] if hints == Hints::UNROLL => {
            let count = unroll_count(builder, count).filter(|_| rest.is_empty())?;
            // `[unroll(0)]` sets no limit.
            (count > 0).then_some(count)
        }
        _ => return None,
    };
    Some(Requests {
        hints,
        unroll_limit,
    })
}

/// The `N` of `[unroll(N)]`. One that is negative or a `bool` is an error. One that is a float or
/// no constant only makes the attribute unsuitable.
fn unroll_count(builder: &mut Builder, expr: ExprId) -> Option<u32> {
    let scalar = builder.numeric(expr)?.scalar;
    if scalar.is_float() {
        return None;
    }
    match u32::try_from(builder.integer_value(expr)?) {
        Ok(count) if scalar != Scalar::Bool => Some(count),
        _ => {
            let message = "the count of 'unroll' must be an unsigned integer";
            builder.defer_error(builder.span(expr), Diag::InvalidAttribute, message);
            None
        }
    }
}

/// Whether `hint` cannot join the `earlier` hints of its statement.
fn conflict(earlier: Hints, hint: Hints) -> bool {
    let both = earlier | hint;
    let chooses_twice = earlier.intersects(SWITCH_HINTS) && hint.intersects(SWITCH_HINTS);
    let keeps_loop = both.intersects(Hints::LOOP | Hints::FASTOPT);
    chooses_twice || (keeps_loop && both.contains(Hints::UNROLL))
}

/// On a statement or a function, even an attribute that means nothing may be given only once.
pub(super) fn refuse_repeated_attributes(builder: &mut Builder, attributes: &[Attribute]) {
    if attributes.len() < 2 || builder.is_dxc() {
        return;
    }
    let mut seen = FxHashSet::default();
    for Attribute { name, span, .. } in attributes {
        if !seen.insert(name) {
            let message = format!("the attribute '{name}' is repeated");
            return builder.defer_error(*span, Diag::ConflictingAttributes, message);
        }
    }
}

/// The argument of an attribute. There a static variable stands for its initial value, in FXC
/// even if it is not `const`.
pub fn attribute_argument(builder: &mut Builder, argument: ExprId) -> ExprId {
    let is_dxc = builder.is_dxc();
    let is_static = |_, variable: &Variable| {
        variable.storage == Storage::Static
            && (!is_dxc || variable.modifiers.contains(Modifiers::CONST))
    };
    fold_with_initial_values(builder, argument, &is_static).unwrap_or(argument)
}

/// The constant that `expr` is if each variable that `is_known` accepts has its initial value.
fn fold_with_initial_values(
    builder: &mut Builder,
    expr: ExprId,
    is_known: &impl Fn(VariableId, &Variable) -> bool,
) -> Option<ExprId> {
    let Expr { kind, ty, span } = builder.module[expr];
    let value = match kind {
        ExprKind::Variable(id) if is_known(id, &builder.module[id]) => {
            builder.module[id].initialiser?
        }
        ExprKind::Convert(operand) => {
            let operand = fold_with_initial_values(builder, operand, is_known)?;
            convert::unchecked(builder, operand, ty)
        }
        ExprKind::Binary(op, left, right) => {
            let left = fold_with_initial_values(builder, left, is_known)?;
            let right = fold_with_initial_values(builder, right, is_known)?;
            operator::fold_binary(builder, op, [left, right], ty, span)?
        }
        _ => expr,
    };
    match builder.kind(value) {
        ExprKind::Constant(_) | ExprKind::String(_) => Some(value),
        _ => None,
    }
}
