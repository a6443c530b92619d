//! The stores through casts that FXC refuses from shader model 4 on.
//!
//! It refuses one only if a cast changes the scalar type of a component that is stored to. A cast
//! of a cast counts as a store to all that the inner one gives. Then:
//! - If an index follows the cast, it refuses a store to an array, shared memory or a UAV, with
//!   X3689, unless further casts restore the type.
//! - Otherwise it gives X4555, unless this is the only store to those components of a variable that
//!   starts without a value. So `int2 size; t.GetDimensions((uint)size.x, (uint)size.y);` compiles.

use hlslc_common::{Diag, Severity};
use hlslc_hir::{ExprId, ExprKind, FunctionId, Modifiers, Storage, Type, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cast_target::{base, component_in_base, origin, steps};
use crate::check::{Builder, Model};

/// What is needed to tell, at the end of a function, whether a store through a cast was the only
/// one.
#[derive(Default)]
pub struct StoreLog {
    /// The places that are stored to, in the variables that [`starts_unset`].
    places: Vec<ExprId>,
    /// The targets with casts that are allowed only as the one store to their components.
    must_be_only: Vec<ExprId>,
}

/// The length of a [`StoreLog`] at some point.
#[derive(Clone, Copy, Default)]
pub struct LogPosition {
    places: usize,
    must_be_only: usize,
}

impl StoreLog {
    pub fn position(&self) -> LogPosition {
        LogPosition {
            places: self.places.len(),
            must_be_only: self.must_be_only.len(),
        }
    }

    /// Forgets the stores since `position`, which are in dead code.
    pub fn truncate(&mut self, position: LogPosition) {
        self.places.truncate(position.places);
        self.must_be_only.truncate(position.must_be_only);
    }
}

/// Whether `id` is a local variable without an initialiser, or an `out` parameter, and no array.
#[inline]
fn starts_unset(builder: &Builder, id: VariableId) -> bool {
    let variable = &builder.module[id];
    let is_unset = match variable.storage {
        Storage::Local => variable.initialiser.is_none(),
        Storage::Parameter => !variable.modifiers.contains(Modifiers::IN),
        _ => false,
    };
    is_unset && !matches!(builder.module.ty(variable.ty), Type::Array { .. })
}

/// Records a store to `place`, which is a part of the variable `id`.
#[inline]
pub(super) fn record_store(builder: &mut Builder, id: VariableId, place: ExprId) {
    if starts_unset(builder, id)
        && let Some(log) = builder.store_log()
    {
        log.places.push(place);
    }
}

/// Whether other threads can see `place`.
pub(super) fn is_in_memory(builder: &Builder, place: ExprId) -> bool {
    match builder.kind(origin(builder, place)) {
        ExprKind::Variable(id) => builder.module[id].storage == Storage::GroupShared,
        kind => matches!(kind, ExprKind::Element { .. }),
    }
}

/// Whether `place` is in memory, or in a variable that is an array.
pub fn is_indexable(builder: &Builder, place: ExprId) -> bool {
    let ty = builder.ty(origin(builder, place));
    is_in_memory(builder, place) || matches!(builder.module.ty(ty), Type::Array { .. })
}

/// Reports, if `function` is reached, a store through a cast to a place that [`is_indexable`].
pub fn refuse_indexable(builder: &mut Builder, function: FunctionId, place: ExprId) {
    let message = "an array, shared memory or a UAV cannot be stored to through a cast that \
                   changes values";
    let kind = Diag::StoreThroughCastToMemory;
    builder.defer(
        function,
        Severity::Error,
        builder.span(place),
        kind,
        message.into(),
    );
}

/// Checks a store to `target`, which has casts among its steps.
pub(super) fn check(builder: &mut Builder, target: ExprId) {
    if builder.options.model == Model::Direct3d9 {
        return;
    }
    let Some(cast) = converting_cast(builder, target) else {
        return;
    };
    let is_index = |step| matches!(builder.kind(step), ExprKind::Index { .. });
    if steps(builder, target)
        .take_while(|&step| step != cast)
        .any(is_index)
    {
        let Some(function) = builder.function().filter(|_| changes_type(builder, target)) else {
            return;
        };
        if is_indexable(builder, target) {
            refuse_indexable(builder, function, target);
        } else if let Some(this) = builder.module[function].this
            && variable_of(builder, target) == Some(this)
        {
            builder.stored_through_casts.push(this);
        }
    } else if variable_of(builder, target).is_some_and(|id| starts_unset(builder, id))
        && let Some(log) = builder.store_log()
    {
        log.must_be_only.push(target);
    } else {
        refuse(builder, target);
    }
}

/// Reports the stores through casts in the current function that were not the only ones.
pub fn finish_function(builder: &mut Builder) {
    let Some(log) = builder
        .store_log()
        .filter(|log| !log.must_be_only.is_empty())
    else {
        return;
    };
    let log = std::mem::take(log);
    let targets = log.must_be_only.iter();
    let variables: FxHashSet<_> = targets
        .map(|&target| variable_of(builder, target))
        .collect();
    // A store through a cast has been logged as stores to places too, so it counts once itself.
    let mut stores = FxHashMap::<_, u32>::default();
    for &place in &log.places {
        let variable = variable_of(builder, place);
        if variables.contains(&variable) {
            for component in components_in_origin(builder, place) {
                *stores.entry((variable, component)).or_default() += 1;
            }
        }
    }
    for &target in &log.must_be_only {
        let variable = variable_of(builder, target);
        let is_stored_again = |component| {
            stores
                .get(&(variable, component))
                .is_some_and(|&count| count > 1)
        };
        if components_in_origin(builder, target)
            .into_iter()
            .any(is_stored_again)
        {
            refuse(builder, target);
        }
    }
}

fn refuse(builder: &mut Builder, target: ExprId) {
    let message = "a cast that changes values cannot be stored to";
    builder.defer_error(builder.span(target), Diag::StoreThroughCast, message);
}

fn variable_of(builder: &Builder, place: ExprId) -> Option<VariableId> {
    match builder.kind(origin(builder, place)) {
        ExprKind::Variable(id) => Some(id),
        _ => None,
    }
}

/// Whether some component of `target` has another scalar type than the one that it is stored in.
fn changes_type(builder: &Builder, target: ExprId) -> bool {
    let seen = builder.types().component_types([builder.ty(target)]);
    let stored = (builder.types()).component_types([builder.ty(origin(builder, target))]);
    let components = components_in_origin(builder, target);
    std::iter::zip(seen.iter(), components).any(|(ty, at)| Some(ty) != stored.get(at as usize))
}

/// The outermost cast that changes the scalar type of a component of `target`.
fn converting_cast(builder: &Builder, target: ExprId) -> Option<ExprId> {
    let mut components = all_components(builder, target);
    for step in steps(builder, target) {
        let operand = base(builder, step)?;
        let in_operand = components_in_base(builder, step, &components);
        if let ExprKind::Convert(_) = builder.kind(step) {
            let seen = builder.types().component_types([builder.ty(step)]);
            let stored = builder.types().component_types([builder.ty(operand)]);
            let differ = |(&outer, &inner): (&u32, &u32)| {
                seen.get(outer as usize) != stored.get(inner as usize)
            };
            if components.iter().zip(&in_operand).any(differ) {
                return Some(step);
            }
            components = all_components(builder, operand);
            continue;
        }
        components = in_operand;
    }
    None
}

/// The numbers that the components of `place` have in its variable.
fn components_in_origin(builder: &Builder, place: ExprId) -> Vec<u32> {
    let mut components = all_components(builder, place);
    for step in steps(builder, place) {
        components = components_in_base(builder, step, &components);
    }
    components
}

/// The numbers of the components of `expr`. Once the budget has run out it gives none.
fn all_components(builder: &Builder, expr: ExprId) -> Vec<u32> {
    if builder.types().budget().is_exhausted() {
        return Vec::new();
    }
    (0..builder.components(expr)).collect()
}

/// The numbers that some components of `step` have in its base. As in FXC, a computed index counts
/// as 0.
fn components_in_base(builder: &Builder, step: ExprId, components: &[u32]) -> Vec<u32> {
    builder.types().budget().spend(components.len());
    let in_base =
        |&index: &u32| component_in_base(builder, step, index).map_or(index, |(_, index)| index);
    components.iter().map(in_base).collect()
}
