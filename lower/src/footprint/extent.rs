//! Which components of its variable a place may be.

use std::ops::Range;

use hlslc_hir::{ExprId, ExprKind, Module, Type};

pub(super) enum Extent {
    /// The place has just these components, in this order.
    Exactly(Vec<u32>),
    /// The same, where they are consecutive.
    Run(Range<u32>),
    /// The place is somewhere among these.
    Within(Range<u32>),
}

impl Extent {
    pub fn of(module: &Module, place: ExprId) -> Self {
        let count = module.components(module[place].ty);
        match module[place].kind {
            ExprKind::Field { base, field } => {
                let first = match module.ty(module[base].ty) {
                    Type::Struct(id) => Some(module[id].fields[field as usize].first_component),
                    _ => None,
                };
                Self::of(module, base).part(first, count)
            }
            ExprKind::Index { base, index } => {
                let index = module.constant(index).map(|bits| bits[0] as u32);
                let first = index.and_then(|index| index.checked_mul(count));
                Self::of(module, base).part(first, count)
            }
            ExprKind::Convert(base) => {
                // A cast of a matrix may keep a corner, which is not a run.
                let first = match module[base].ty.numeric() {
                    Some(_) => None,
                    None => Some(0),
                };
                Self::of(module, base).part(first, count)
            }
            ExprKind::Swizzle {
                base, components, ..
            } => Self::of(module, base).swizzled(&components[..count as usize]),
            _ => Self::Run(0..count),
        }
    }

    /// `count` consecutive components of this extent, from the `first` if that is known.
    fn part(self, first: Option<u32>, count: u32) -> Self {
        match (self, first) {
            (Self::Run(run), Some(first)) if first.saturating_add(count) <= run.end - run.start => {
                let start = run.start + first;
                Self::Run(start..start + count)
            }
            (Self::Run(run) | Self::Within(run), _) => Self::Within(run),
            (Self::Exactly(all), _) => {
                Self::Within(0..all.into_iter().max().map_or(0, |last| last + 1))
            }
        }
    }

    fn swizzled(self, components: &[u8]) -> Self {
        let chosen = components.iter().map(|&component| u32::from(component));
        match self {
            Self::Run(run) => Self::Exactly(chosen.map(|at| run.start + at).collect()),
            Self::Exactly(all) => Self::Exactly(chosen.map(|at| all[at as usize]).collect()),
            Self::Within(_) => self,
        }
    }

    /// Marks in `written` the components that a store to this extent may change. `changes`, if
    /// given, says which of the place's own components the store changes.
    pub fn mark(self, changes: Option<&[bool]>, written: &mut [bool]) {
        let mut mark = |position: usize, component: u32| {
            let is_unchanged = changes.is_some_and(|it| it.get(position) == Some(&false));
            if let Some(written) = written.get_mut(component as usize) {
                *written |= !is_unchanged;
            }
        };
        match self {
            Self::Exactly(components) => {
                for (position, component) in components.into_iter().enumerate() {
                    mark(position, component);
                }
            }
            Self::Run(run) if changes.is_some() => {
                for (position, component) in run.enumerate() {
                    mark(position, component);
                }
            }
            Self::Run(run) | Self::Within(run) => {
                let end = written.len().min(run.end as usize);
                written[end.min(run.start as usize)..end].fill(true);
            }
        }
    }
}
