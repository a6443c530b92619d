//! What can be stored to: the l-values of the language.
//!
//! FXC has more l-values than HIR has places: a cast, an assignment, `++x`, and a constructor such
//! as `float2(a, b)`. Each of those becomes a place, with assignments before and after the
//! operation that stores. So `float2(a, b) = v` becomes `t = v, a = t.x, b = t.y`.

use hlslc_common::{Diag, Span};
use hlslc_hir::{ExprId, ExprKind, Modifiers, Run, Storage, Type, TypeId, VariableId};

use super::access::{self, Swizzle};
use super::{assign, bit_field, cast_rules, cast_target, convert, operator};
use crate::check::{Builder, INVALID};

/// What an operation does with its target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Write,
    ReadWrite,
}

/// Why an expression cannot be stored to.
pub enum Unwritable {
    NotAPlace,
    Constant,
    ReadOnlyView,
    Uniform,
    Unbounded,
}

/// An assignment that follows the operation.
struct WriteBack {
    target: ExprId,
    value: ExprId,
    /// It runs only if this holds.
    condition: Option<ExprId>,
}

/// The targets of one operation: an assignment, or a call with outputs.
///
/// Each target goes through [`Self::target`]. [`Self::finish`] then makes the
/// node of the operation, with whatever has to run around it.
#[derive(Default)]
pub struct Stores {
    before: Vec<ExprId>,
    after: Vec<WriteBack>,
}

impl Stores {
    /// The place to store to for the l-value `expr`. It reports `expr` if that is no l-value.
    #[inline]
    pub fn target(&mut self, builder: &mut Builder, expr: ExprId, usage: Usage) -> ExprId {
        if let Some(&(unit, field)) = builder.bit_fields.get(&expr) {
            return self.bit_field_target(builder, expr, unit, field, usage);
        }
        if !matches!(
            builder.kind(access::root(builder, expr)),
            ExprKind::Convert(_)
        ) {
            return self.target_without_casts(builder, expr, usage);
        }
        self.target_with_casts(builder, expr, usage)
    }

    /// Adds the node of the operation. It is [`INVALID`] if an operand is.
    #[inline]
    pub fn finish(
        self,
        builder: &mut Builder,
        kind: ExprKind,
        ty: TypeId,
        span: Span,
        operands: &[ExprId],
    ) -> ExprId {
        if operands.contains(&INVALID) {
            return INVALID;
        }
        let operation = builder.node(kind, ty, span, operands);
        if self.before.is_empty() && self.after.is_empty() {
            operation
        } else {
            self.around(builder, operation)
        }
    }

    /// Joins the assignments and `operation` with commas. The result has the operation's value.
    #[cold]
    fn around(self, builder: &mut Builder, operation: ExprId) -> ExprId {
        if operation == INVALID {
            return INVALID;
        }
        let ty = builder.ty(operation);
        let span = builder.span(operation);
        let mut steps = self.before;
        let mut result = None;
        if self.after.is_empty() || ty == TypeId::VOID {
            steps.push(operation);
        } else {
            let saved = builder.temporary(ty, span);
            steps.push(assign::simple(builder, saved, operation, span));
            result = Some(saved);
        }
        for WriteBack {
            target,
            value,
            condition,
        } in self.after
        {
            let store = assign::simple(builder, target, value, span);
            steps.push(match condition {
                Some(condition) => {
                    let kind = ExprKind::Conditional {
                        condition,
                        accept: store,
                        reject: value,
                    };
                    builder.node(kind, builder.ty(value), span, &[condition, store, value])
                }
                None => store,
            });
        }
        steps.extend(result);
        let mut sequence = steps[0];
        for &step in &steps[1..] {
            sequence = builder.then(sequence, step, span);
        }
        sequence
    }

    /// [`Self::target`] for `read`, which reads `field` from `unit`. It gives a temporary, which is
    /// put into the unit afterwards.
    #[cold]
    fn bit_field_target(
        &mut self,
        builder: &mut Builder,
        read: ExprId,
        unit: ExprId,
        field: bit_field::BitField,
        usage: Usage,
    ) -> ExprId {
        let span = builder.span(unit);
        if builder.function().is_none() || self.save_indices(builder, unit).is_none() {
            return builder.invalid(
                span,
                Diag::NotAssignable,
                "this bit field cannot be stored to",
            );
        }
        let temporary = builder.temporary(field.ty, span);
        if usage == Usage::ReadWrite {
            self.assign_before(builder, temporary, read);
        }
        let value = bit_field::insert(builder, unit, field, temporary);
        self.after.push(WriteBack {
            target: unit,
            value,
            condition: None,
        });
        temporary
    }

    /// [`Self::target`] for an expression whose casts, if it has any, only drop components.
    fn target_without_casts(
        &mut self,
        builder: &mut Builder,
        expr: ExprId,
        usage: Usage,
    ) -> ExprId {
        let root = access::root(builder, expr);
        match builder.kind(root) {
            ExprKind::Construct(parts) if builder.function().is_some() && !builder.is_dxc() => {
                // A store to only some of the components must keep the others.
                let usage = if root == expr {
                    usage
                } else {
                    Usage::ReadWrite
                };
                self.replace_constructor(builder, root, parts, usage);
            }
            // `(a = b) = c` becomes `a = b, a = c`.
            ExprKind::Assign { target, .. }
            | ExprKind::Update {
                target,
                postfix: false,
                ..
            } if is_pure(builder, target) || self.pins(builder, target) => {
                let assignment = replace_node(builder, root, target);
                self.before.push(assignment);
            }
            _ => {}
        }
        let message = match mark_written(builder, expr) {
            Ok(()) => return expr,
            Err(_) if expr == INVALID => return INVALID,
            Err(Unwritable::NotAPlace) => "this is a value, not something that can be stored to",
            Err(Unwritable::ReadOnlyView) => {
                "only a resource whose type starts with 'RW' can be stored to"
            }
            Err(Unwritable::Constant) => "this is constant, and cannot be stored to",
            Err(Unwritable::Unbounded) => "an array of resources with no length cannot be assigned",
            Err(Unwritable::Uniform) if builder.is_dxc() => {
                "a uniform cannot be stored to: declare it 'static', or store to a copy"
            }
            Err(Unwritable::Uniform) => {
                "a uniform cannot be stored to: declare it 'static', or compile with /Gec"
            }
        };
        let invalid = builder.invalid(builder.span(expr), Diag::NotAssignable, message);
        if let ExprKind::Variable(id) = builder.kind(root) {
            let variable = &builder.module[id];
            let note = format!("'{}' is declared here", variable.name);
            builder.report.note(variable.span, note);
        }
        invalid
    }

    /// [`Self::target`] for an expression that has casts among its steps.
    fn target_with_casts(&mut self, builder: &mut Builder, cast: ExprId, usage: Usage) -> ExprId {
        // In DXC a cast is an l-value only if it drops components.
        if builder.is_dxc() {
            return self.target_without_casts(builder, cast, usage);
        }
        cast_rules::check(builder, cast);
        let place = cast_target::without_casts(builder, cast);
        let is_one_place = !cast_target::has_converting_cast(builder, place);
        // What is read has to go through every cast, even where those end in the place's own type.
        let stores_unchanged =
            usage == Usage::Write && builder.types().same(builder.ty(cast), builder.ty(place));
        if is_one_place && (place == cast || stores_unchanged) {
            return self.target_without_casts(builder, place, usage);
        }
        match self.stand_in(builder, cast, place, usage) {
            Some(temporary) => temporary,
            None => {
                let message = "this cast cannot be stored to";
                builder.invalid(builder.span(cast), Diag::NotAssignable, message)
            }
        }
    }

    /// Gives a temporary that stands for `cast`, and is written back afterwards. `place` is what
    /// [`cast_target::without_casts`] has made of `cast`.
    fn stand_in(
        &mut self,
        builder: &mut Builder,
        cast: ExprId,
        place: ExprId,
        usage: Usage,
    ) -> Option<ExprId> {
        builder.function()?;
        let is_one_place = !cast_target::has_converting_cast(builder, place);
        let is_evaluated_once = is_one_place && usage == Usage::Write;
        if !is_evaluated_once {
            self.save_indices(builder, cast)?;
        }
        let temporary = builder.temporary(builder.ty(cast), builder.span(cast));
        if usage == Usage::ReadWrite {
            self.assign_before(builder, temporary, cast);
        }
        if is_one_place {
            self.write_back_whole(builder, temporary, place);
        } else {
            self.write_back_components(builder, temporary, cast)?;
        }
        Some(temporary)
    }

    /// In DXC's dialect, tries [`Self::save_indices`] and says whether that worked.
    fn pins(&mut self, builder: &mut Builder, place: ExprId) -> bool {
        builder.is_dxc()
            && builder.function().is_some()
            && self.save_indices(builder, place).is_some()
    }

    /// Evaluates the computed indices of `expr` into temporaries, so that it names the same place
    /// each time that it is evaluated. It fails if `expr` is no part of a variable or a resource.
    fn save_indices(&mut self, builder: &mut Builder, mut expr: ExprId) -> Option<()> {
        loop {
            let (base, index) = match builder.kind(expr) {
                ExprKind::Variable(_) => return Some(()),
                ExprKind::Index { base, index } => (base, Some(index)),
                ExprKind::Element {
                    view, coordinates, ..
                } => (view, Some(coordinates)),
                _ => (cast_target::base(builder, expr)?, None),
            };
            if let Some(index) = index.filter(|&index| !builder.is_constant(index)) {
                let saved = builder.temporary(builder.ty(index), builder.span(index));
                let value = replace_node(builder, index, saved);
                self.assign_before(builder, saved, value);
            }
            expr = base;
        }
    }

    /// Converts `temporary` into `place` after the operation.
    fn write_back_whole(&mut self, builder: &mut Builder, temporary: ExprId, place: ExprId) {
        let span = builder.span(temporary);
        let mut value = temporary;
        if let Some(splat) = builder.numeric(temporary)
            && builder.components(place) == 1
        {
            // Every component of `(float4)x` is `x`, so the last one that is stored stays.
            let last = Swizzle::one(splat.components() as u8 - 1);
            value = access::swizzle(builder, temporary, last, span);
        }
        self.after.push(WriteBack {
            target: place,
            value: convert::unchecked(builder, value, builder.ty(place)),
            condition: None,
        });
    }

    /// Converts each component of `temporary` into the one that `cast` names, after the operation.
    fn write_back_components(
        &mut self,
        builder: &mut Builder,
        temporary: ExprId,
        cast: ExprId,
    ) -> Option<()> {
        let span = builder.span(cast);
        let repeats = |step| match builder.kind(step) {
            ExprKind::Swizzle {
                components, count, ..
            } => has_repeats(&components[..count.into()]),
            _ => false,
        };
        if cast_target::steps(builder, cast).any(repeats) {
            return None;
        }
        let (whole, destinations) = cast_target::destinations(builder, cast)?;
        if builder.types().has_objects(builder.ty(whole)) {
            return None;
        }
        // The components that a computed index does not choose are given their own values again,
        // which needs no branch. But that would undo the stores of other threads.
        let must_branch = may_be_shared(builder, whole);
        for destination in destinations {
            let target = cast_target::component(builder, whole, destination.component);
            let source = cast_target::component(builder, temporary, destination.source);
            let mut value = convert::unchecked(builder, source, builder.ty(target));
            if let Some(condition) = destination.condition.filter(|_| !must_branch) {
                value = operator::select(builder, [condition, value, target], span);
            }
            self.after.push(WriteBack {
                target,
                value,
                condition: destination.condition.filter(|_| must_branch),
            });
        }
        Some(())
    }

    /// Puts a temporary in the place of a constructor, and hands its components to the parts
    /// afterwards. If that cannot be done the constructor stays, and is refused as a value.
    fn replace_constructor(
        &mut self,
        builder: &mut Builder,
        constructor: ExprId,
        parts: Run<ExprId>,
        usage: Usage,
    ) {
        let parts = builder.module[parts].to_vec();
        let can_write_back = |&part: &ExprId| {
            let fits_swizzle = builder.numeric(part).is_some() && builder.components(part) <= 4;
            // A part that is read too is evaluated twice.
            fits_swizzle && (usage == Usage::Write || is_pure(builder, part))
        };
        if builder.numeric(constructor).is_none() || !parts.iter().all(can_write_back) {
            return;
        }
        let span = builder.span(constructor);
        let temporary = builder.temporary(builder.ty(constructor), span);
        let value = replace_node(builder, constructor, temporary);
        if usage == Usage::ReadWrite {
            self.assign_before(builder, temporary, value);
        }
        let mut first = 0;
        for part in parts {
            let count = builder.components(part) as u8;
            self.after.push(WriteBack {
                target: part,
                value: access::swizzle(builder, temporary, Swizzle::run(first, count), span),
                condition: None,
            });
            first += count;
        }
    }

    /// Gives the temporary `target` its `value` before the operation.
    fn assign_before(&mut self, builder: &mut Builder, target: ExprId, value: ExprId) {
        let kind = ExprKind::Assign { target, value };
        let span = builder.span(value);
        let assignment = builder.node(kind, builder.ty(value), span, &[target, value]);
        self.before.push(assignment);
    }
}

/// Whether `place` is in memory that other threads see, or in `this`, which may be.
fn may_be_shared(builder: &Builder, place: ExprId) -> bool {
    let this = builder.function().and_then(|id| builder.module[id].this);
    let origin = builder.kind(cast_target::origin(builder, place));
    cast_rules::is_in_memory(builder, place)
        || this.is_some_and(|this| origin == ExprKind::Variable(this))
}

/// Makes the node `old` compute what `new` does, and gives a node that computes what `old` did.
/// The fields, indices and swizzles above `old` thereby apply to `new`.
fn replace_node(builder: &mut Builder, old: ExprId, new: ExprId) -> ExprId {
    let node = builder.module[old];
    let moved = builder.node(node.kind, node.ty, node.span, &[old]);
    builder.module[old].kind = builder.kind(new);
    moved
}

/// Whether `expr` only reads variables and computes, so that it can be evaluated twice.
pub fn is_pure(builder: &Builder, expr: ExprId) -> bool {
    use ExprKind::*;
    match builder.kind(expr) {
        Constant(_) | Variable(_) => true,
        Field { base, .. } | Swizzle { base, .. } | Convert(base) | Unary(_, base) => {
            is_pure(builder, base)
        }
        Index { base, index } => is_pure(builder, base) && is_pure(builder, index),
        Binary(_, left, right) => is_pure(builder, left) && is_pure(builder, right),
        _ => false,
    }
}

/// The word that an `Interlocked` function works on, or `None` if `argument` cannot be stored to.
/// A cast there changes no bits: it says only whether the word is signed.
pub fn interlocked_target(builder: &mut Builder, argument: ExprId) -> Option<ExprId> {
    let place = cast_target::without_casts(builder, argument);
    mark_written(builder, place).ok()?;
    Some(convert::unchecked(builder, place, builder.ty(argument)))
}

/// Checks that `place` can be stored to, and sets [`written`](hlslc_hir::Variable::written) on the
/// variable that it is a part of.
pub fn mark_written(builder: &mut Builder, place: ExprId) -> Result<(), Unwritable> {
    let mut expr = place;
    loop {
        expr = match builder.module[expr].kind {
            ExprKind::Variable(id) => return mark_variable(builder, id, place),
            ExprKind::Element { view, .. } if is_writable_view(builder, view) => return Ok(()),
            ExprKind::Element { .. } => return Err(Unwritable::ReadOnlyView),
            ExprKind::Constant(_) => return Err(Unwritable::Constant),
            ExprKind::Swizzle {
                components, count, ..
            } if has_repeats(&components[..count.into()]) => return Err(Unwritable::Constant),
            ExprKind::Index { base, .. }
                if builder.module.patch_points(builder.ty(base)).is_some() =>
            {
                return Err(Unwritable::Constant);
            }
            ExprKind::Field { base, .. }
            | ExprKind::Index { base, .. }
            | ExprKind::Swizzle { base, .. } => base,
            ExprKind::Convert(base) if cast_target::is_place(builder, expr, base) => base,
            _ => return Err(Unwritable::NotAPlace),
        };
    }
}

/// Marks the variable `id`, of which `part` is stored to.
#[inline]
fn mark_variable(builder: &mut Builder, id: VariableId, part: ExprId) -> Result<(), Unwritable> {
    let variable = &builder.module[id];
    if variable.modifiers.contains(Modifiers::CONST) {
        return Err(Unwritable::Constant);
    }
    // FXC lets a shader assign to a global UAV, and with `/Gec` to any uniform.
    if variable.storage == Storage::Uniform
        && !builder.options.has_writable_uniforms()
        && !is_writable_view(builder, part)
    {
        return Err(Unwritable::Uniform);
    }
    if let Type::Array { length: 0, .. } = builder.module.ty(variable.ty) {
        return Err(Unwritable::Unbounded);
    }
    builder.module[id].written = true;
    cast_rules::record_store(builder, id, part);
    Ok(())
}

fn is_writable_view(builder: &Builder, view: ExprId) -> bool {
    let is_const = match builder.kind(access::root(builder, view)) {
        ExprKind::Variable(id) => builder.module[id].modifiers.contains(Modifiers::CONST),
        _ => false,
    };
    (!is_const || builder.is_dxc()) && builder.types().is_uav(builder.ty(view))
}

#[inline]
fn has_repeats(components: &[u8]) -> bool {
    let distinct = components.iter().fold(0u16, |set, &index| set | 1 << index);
    (distinct.count_ones() as usize) < components.len()
}
