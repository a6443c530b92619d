//! Brings the lanes of a rigid instruction's operand into one virtual register, in components that
//! the instruction can read. As many as can are pinned and coalesced, and the rest are copied just
//! before the instruction.

use hlslc_vsir::{BlockId, InstId, Value, Values};
use smallvec::SmallVec;

use super::coalesce::{Coalescer, Components, Demand, Lanes, is_vector};
use super::constraints::PERMUTATIONS;
use crate::d3d9::operands::{add_copy, early_clobbered, takes_no_swizzle};
use crate::machine::COMPONENTS;
use crate::machine::registers::{ComponentMap, IDENTITY, LiveRange, Sharing, VirtualId, tick};

/// Equal for two operands that the same copies can serve.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct OperandKey {
    lanes: Lanes,
    takes_no_swizzle: bool,
}

/// What an operand has become.
#[derive(Clone, Copy)]
pub(super) struct Gathered {
    lanes: Lanes,
    block: BlockId,
    /// The tick until which the copies among the lanes are live.
    until: u32,
}

/// An operand that is being gathered.
struct Request {
    reader: InstId,
    lanes: Lanes,
    /// The components that the lanes must be in, where that matters.
    wanted: Components,
    /// The live range of a copy.
    moment: LiveRange,
}

/// Where the lanes of an operand come together.
struct Plan {
    register: VirtualId,
    /// The lanes that are copied there.
    copied: SmallVec<[usize; COMPONENTS]>,
    /// By lane: the component for its copy.
    components: ComponentMap,
}

impl Coalescer<'_> {
    pub(super) fn gather(&mut self, demand: &Demand) {
        let op = self.function[demand.reader].op;
        let lanes = self.lanes(demand);
        let key = OperandKey {
            lanes,
            takes_no_swizzle: takes_no_swizzle(
                self.allocator.program,
                &self.allocator.abilities,
                op,
            ),
        };
        let request = Request {
            reader: demand.reader,
            lanes,
            wanted: self.wanted_components(key),
            moment: LiveRange {
                start: demand.now + tick::COPY,
                end: demand.now + tick::READ,
            },
        };
        let new_lanes = match self.reuse_copies(&request, key, demand.block) {
            Some(new_lanes) => new_lanes,
            None => self.coalesce_or_copy(&request),
        };
        if new_lanes == lanes {
            return;
        }
        let gathered = Gathered {
            lanes: new_lanes,
            block: demand.block,
            until: request.moment.end,
        };
        self.gathered.insert(key, gathered);
        for (position, new) in demand.group.positions().zip(new_lanes) {
            if new.is_some() {
                let arg = &mut self.function.args_mut(demand.reader)[position];
                *arg = new.modified_like(*arg);
            }
        }
        // The constraint was recorded for the old lanes only.
        if !early_clobbered(op).is_empty() {
            for result in demand.reader.lanes() {
                self.virtuals.keep_apart(result, new_lanes[0]);
            }
        }
    }

    fn wanted_components(&self, key: OperandKey) -> Components {
        let in_order = IDENTITY.map(|lane| key.lanes[usize::from(lane)].is_some().then_some(lane));
        if key.takes_no_swizzle {
            in_order
        } else if self.allocator.has_any_swizzle() || !is_vector(key.lanes) {
            Components::default()
        } else {
            self.best_swizzle(key.lanes, in_order).components
        }
    }

    /// The copies that an earlier reader of the same operand made, if they can last until this one.
    fn reuse_copies(
        &mut self,
        request: &Request,
        key: OperandKey,
        block: BlockId,
    ) -> Option<Lanes> {
        let earlier = *self.gathered.get(&key)?;
        // Within one block the earlier copy surely runs first, and the ticks between the two
        // readers are all the code that it has to live through.
        let register = self.virtuals.containing(earlier.lanes[0])?;
        if earlier.block != block || !self.may_read(request.reader, register) {
            return None;
        }
        let wait = LiveRange {
            start: earlier.until,
            end: request.moment.end,
        };
        if wait.start < wait.end {
            let mut copies = Values::new();
            for (new, old) in earlier.lanes.into_iter().zip(key.lanes) {
                if new != old && !copies.contains(&new) {
                    copies.push(new);
                }
            }
            for &copy in &copies {
                let at = self.virtuals.location(copy)?;
                if !self.virtuals[at.register]
                    .occupancy
                    .is_free(at.component, wait)
                {
                    return None;
                }
            }
            for copy in copies {
                self.virtuals.extend(copy, wait);
            }
        }
        Some(earlier.lanes)
    }

    /// Whether `reader` may have an operand in `register`: a macro may not if it writes there.
    fn may_read(&self, reader: InstId, register: VirtualId) -> bool {
        let is_there = |&result: &Value| self.virtuals.containing(result) == Some(register);
        early_clobbered(self.function[reader].op).is_empty() || !reader.lanes().iter().any(is_there)
    }

    /// Returns the operand's new lanes.
    fn coalesce_or_copy(&mut self, request: &Request) -> Lanes {
        // The lanes that are in the right component, and so may stay if they are in the right
        // register too. The others are absent.
        let mut usable = request.lanes;
        for (value, wanted) in usable.iter_mut().zip(request.wanted) {
            if wanted.is_some_and(|component| !self.virtuals.pin(*value, component)) {
                *value = Value::NONE;
            }
        }
        self.virtuals.coalesce_operand(usable, Sharing::OverTime);

        // The register that needs the fewest copies serves, or else a new one.
        let mut best: Option<Plan> = None;
        for register in usable
            .iter()
            .filter_map(|&value| self.virtuals.containing(value))
        {
            if !self.may_read(request.reader, register) {
                continue;
            }
            let copied = self.lanes_outside(request, usable, register);
            if copied.is_empty() {
                return request.lanes;
            }
            if best
                .as_ref()
                .is_none_or(|best| copied.len() < best.copied.len())
                && let Some(components) = self.free_components(request, register, &copied)
            {
                best = Some(Plan {
                    register,
                    copied,
                    components,
                });
            }
        }
        let plan = best.unwrap_or_else(|| {
            let register = self.virtuals.add_empty();
            let copied = self.lanes_outside(request, usable, register);
            Plan {
                register,
                copied,
                components: IDENTITY,
            }
        });
        self.copy(request, &plan)
    }

    /// The lanes that have to be copied for the operand to be in `register`.
    fn lanes_outside(
        &self,
        request: &Request,
        usable: Lanes,
        register: VirtualId,
    ) -> SmallVec<[usize; COMPONENTS]> {
        let is_outside = |&lane: &usize| {
            request.lanes[lane].is_some()
                && request.repeated_lane(lane).is_none()
                && self.virtuals.containing(usable[lane]) != Some(register)
        };
        (0..COMPONENTS).filter(is_outside).collect()
    }

    /// For each of the `copied` lanes, a component of `register` that is free at the moment, and
    /// that is the wanted one or can change places with it.
    fn free_components(
        &self,
        request: &Request,
        register: VirtualId,
        copied: &[usize],
    ) -> Option<ComponentMap> {
        let is_pinned = |component| self.virtuals.is_pinned(register, component);
        let suits = |lane: usize, component: u8| {
            let can_become =
                |wanted| wanted == component || !(is_pinned(component) || is_pinned(wanted));
            self.virtuals[register]
                .occupancy
                .is_free(component, request.moment)
                && request.wanted[lane].is_none_or(can_become)
        };
        let mut orders = PERMUTATIONS.iter().copied();
        orders.find(|order| copied.iter().all(|&lane| suits(lane, order[lane])))
    }

    fn copy(&mut self, request: &Request, plan: &Plan) -> Lanes {
        let sources: Values = plan
            .copied
            .iter()
            .map(|&lane| request.lanes[lane])
            .collect();
        let copy = add_copy(self.function, request.reader, &sources);
        self.copies.push((request.reader, copy));
        let mut lanes = request.lanes;
        for (&lane, result) in plan.copied.iter().zip(copy.lanes()) {
            self.virtuals.insert(
                result,
                plan.register,
                plan.components[lane],
                &[request.moment],
            );
            lanes[lane] = result;
        }
        for lane in 0..COMPONENTS {
            if let Some(component) = request.wanted[lane] {
                // The plan has checked that this succeeds.
                self.virtuals.pin(lanes[lane], component);
            } else if let Some(first) = request.repeated_lane(lane) {
                lanes[lane] = lanes[first];
            }
        }
        lanes
    }
}

impl Request {
    /// The earlier lane with the same value, if a swizzle may read both from one component.
    fn repeated_lane(&self, lane: usize) -> Option<usize> {
        if self.wanted[lane].is_some() {
            return None;
        }
        self.lanes[..lane]
            .iter()
            .position(|&other| other == self.lanes[lane])
    }
}
