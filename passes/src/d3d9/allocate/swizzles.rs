//! Chooses components for lanewise instructions, so that the few swizzles of `ps_2_0` reach their
//! operands. These are only preferences: an instruction whose operands no swizzle reaches is split
//! later.

use hlslc_common::abilities::SWIZZLES;
use hlslc_vsir::{InstId, Value};
use smallvec::SmallVec;

use super::coalesce::{Coalescer, Components, Demand, Lanes, is_vector};
use super::constraints::PERMUTATIONS;
use crate::d3d9::operands::fixed_component;
use crate::machine::COMPONENTS;
use crate::machine::registers::{ComponentMap, Sharing};

/// The fewest lanes of a wide result.
const WIDE: usize = 3;

/// The cost of wanting a lane elsewhere that cannot move.
const FIXED_WEIGHT: u32 = 4;
/// The cost of wanting a lane elsewhere than in its natural component.
const NATURAL_WEIGHT: u32 = 1;

/// Where a value is, or would best be.
#[derive(Clone, Copy)]
struct Preference {
    component: u8,
    weight: u32,
}

/// The components from which a swizzle reads the lanes of an operand.
pub(super) struct Swizzled {
    pub components: Components,
    /// The weights of the preferences that this goes against.
    cost: u32,
}

impl Coalescer<'_> {
    /// The component of a present value that cannot move any more.
    fn settled_component(&self, value: Value) -> Option<u8> {
        fixed_component(self.allocator.program, self.function, value)
            .or(self.virtuals.pinned(value))
    }

    /// Propagates components forwards: a vector would best be computed in the components of its
    /// first operand that has a different one for each lane.
    pub(super) fn find_natural_components(&mut self) {
        let function = &*self.function;
        let mut natural = vec![None; function.value_count()];
        for id in function.placed() {
            let lanes = function[id].lanes();
            if !function[id].op.is_lanewise() || lanes == 1 {
                continue;
            }
            let distinct_components = |operand: &[Value]| {
                let mut components = SmallVec::<[u8; COMPONENTS]>::new();
                for &value in operand {
                    let component = self.settled_component(value).or(natural[value.index()])?;
                    if components.contains(&component) {
                        return None;
                    }
                    components.push(component);
                }
                Some(components)
            };
            if let Some(components) = function
                .args(id)
                .chunks(lanes)
                .find_map(distinct_components)
            {
                for (result, component) in id.lanes().into_iter().zip(components) {
                    natural[result.index()] = Some(component);
                }
            }
        }
        self.natural_components = natural;
    }

    fn preference(&self, value: Value) -> Option<Preference> {
        if value.is_none() {
            return None;
        }
        if let Some(component) = self.settled_component(value) {
            return Some(Preference {
                component,
                weight: FIXED_WEIGHT,
            });
        }
        let component = (*self.natural_components.get(value.index())?)?;
        Some(Preference {
            component,
            weight: NATURAL_WEIGHT,
        })
    }

    /// The cheapest way to read `lanes` for results that are in the components `results`.
    pub(super) fn best_swizzle(&self, lanes: Lanes, results: Components) -> Swizzled {
        let preferences = lanes.map(|value| self.preference(value));
        let mut best = Swizzled {
            components: Components::default(),
            cost: u32::MAX,
        };
        for swizzle in &SWIZZLES {
            let mut candidate = Swizzled {
                components: Components::default(),
                cost: 0,
            };
            for lane in (0..COMPONENTS).filter(|&lane| lanes[lane].is_some()) {
                let component = results[lane].map(|result| swizzle[usize::from(result)]);
                candidate.components[lane] = component;
                if let Some(preference) = preferences[lane]
                    && Some(preference.component) != component
                {
                    candidate.cost += preference.weight;
                }
            }
            if candidate.cost == 0 {
                return candidate;
            }
            if candidate.cost < best.cost {
                best = candidate;
            }
        }
        best
    }

    /// Chooses the components of a lanewise instruction's results, then those of its operands, and
    /// brings the lanes of each operand together. `demands` are those of one instruction.
    pub(super) fn arrange_lanewise(&mut self, demands: &[Demand]) {
        let needs_swizzles = !self.allocator.has_any_swizzle()
            && demands.iter().any(|demand| is_vector(self.lanes(demand)));
        let results = needs_swizzles.then(|| self.pin_results(demands[0].reader));
        for demand in demands {
            let lanes = self.lanes(demand);
            if let Some(results) = results
                && is_vector(lanes)
            {
                let components = self.best_swizzle(lanes, results).components;
                for (value, component) in lanes.into_iter().zip(components) {
                    if let Some(component) = component {
                        self.virtuals.pin(value, component);
                    }
                }
            }
            self.virtuals.coalesce_operand(lanes, Sharing::OverTime);
        }
    }

    /// Pins the results of a wide instruction now, before its readers choose, if this operand of it
    /// cannot move.
    pub(super) fn follow_fixed_operand(&mut self, demand: &Demand) {
        let lanes = self.lanes(demand);
        let is_settled =
            |&value: &Value| value.is_none() || self.settled_component(value).is_some();
        if self.function[demand.reader].lanes() >= WIDE
            && is_vector(lanes)
            && lanes.iter().all(is_settled)
        {
            self.pin_results(demand.reader);
        }
    }

    /// Pins the results of `id` where its operands are cheapest to reach, or else where they are.
    fn pin_results(&mut self, id: InstId) -> Components {
        if let Some(order) = self.best_order(id) {
            for (result, component) in id.lanes().into_iter().zip(order) {
                self.virtuals.pin(result, component);
            }
        }
        id.lanes().map(|result| {
            let component = self.virtuals.location(result)?.component;
            self.virtuals.pin(result, component);
            Some(component)
        })
    }

    /// The best components for the results of `id` that earlier pins leave open.
    fn best_order(&self, id: InstId) -> Option<ComponentMap> {
        let results = id.lanes();
        let mut vectors = SmallVec::<[Lanes; 3]>::new();
        for group in self.function.operand_groups(id) {
            let lanes = group.values(self.function.args(id)).map(Value::plain);
            if is_vector(lanes) {
                vectors.push(lanes);
            }
        }
        let can_move = |result: Value, to: u8| match self.virtuals.location(result) {
            Some(at) if at.component != to => {
                let is_pinned = |component| self.virtuals.is_pinned(at.register, component);
                !is_pinned(at.component) && !is_pinned(to)
            }
            _ => true,
        };
        let is_open = |order: &ComponentMap| {
            // Orders that differ only in lanes that the instruction lacks cost the same.
            order[self.function[id].lanes()..].is_sorted()
                && (0..COMPONENTS).all(|lane| can_move(results[lane], order[lane]))
        };
        let cost = |order: &ComponentMap| {
            let of_operand = |&lanes: &Lanes| self.best_swizzle(lanes, order.map(Some)).cost;
            let is_displaced = |&lane: &usize| {
                self.preference(results[lane])
                    .is_some_and(|it| it.component != order[lane])
            };
            let displaced = (0..COMPONENTS).filter(is_displaced).count();
            (vectors.iter().map(of_operand).sum::<u32>(), displaced)
        };
        PERMUTATIONS
            .iter()
            .copied()
            .filter(is_open)
            .min_by_key(cost)
    }
}
