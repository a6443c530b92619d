//! Direct3D 9's constraints on virtual registers: pinned components, and values that must be in
//! another register.

use hlslc_common::abilities::Abilities;
use hlslc_vsir::{Function, InstId, Type, Value};
use smallvec::SmallVec;

use crate::d3d9::operands::{early_clobbered, fixed_results};
use crate::machine::registers::{
    self, ComponentMap, IDENTITY, LiveRange, Liveness, Occupancy, Sharing, VirtualId, interfere,
    tick,
};
use crate::machine::{COMPONENTS, is_temporary};

#[derive(Default)]
pub(super) struct Constraints {
    /// The mask of the components that must keep their number in the real register.
    pinned: u8,
    /// The values that must be in another register, though they do not interfere.
    pub apart_from: SmallVec<[Value; 2]>,
}

pub(super) type Virtual = registers::VirtualRegister<Constraints>;
pub(super) type Virtuals = registers::VirtualRegisters<Constraints>;

/// The orders of four components, in lexicographic order.
pub(super) const PERMUTATIONS: [ComponentMap; 24] = {
    let mut all = [IDENTITY; 24];
    let mut found = 0;
    // Each byte is four components of two bits.
    let mut byte = 0u8;
    while found < all.len() {
        let [a, b, c, d] = [byte >> 6, byte >> 4 & 3, byte >> 2 & 3, byte & 3];
        if 1 << a | 1 << b | 1 << c | 1 << d == 0b1111 {
            all[found] = [a, b, c, d];
            found += 1;
        }
        byte += 1;
    }
    all
};

/// The first of `maps` that takes each component to one of its `candidates`. An empty mask stands
/// for an unused component, which may go anywhere.
fn first_fitting(
    candidates: [u8; COMPONENTS],
    mut maps: impl Iterator<Item = ComponentMap>,
) -> Option<ComponentMap> {
    let candidates = candidates.map(|mask| if mask == 0 { 0b1111 } else { mask });
    maps.find(|map| (0..COMPONENTS).all(|from| candidates[from] >> map[from] & 1 != 0))
}

/// Finds components of a real register, which is `taken` as given, for `incoming`.
pub(super) fn fit_into(taken: &Occupancy, incoming: &Virtual) -> Option<ComponentMap> {
    let required = incoming.constraints.required();
    let candidates = taken.candidates(&incoming.occupancy, required, Sharing::OverTime)?;
    // A lone lane takes the last component that is free, which leaves `xyz` to vectors.
    if incoming.members.len() == 1 {
        first_fitting(candidates, PERMUTATIONS.iter().copied().rev())
    } else {
        first_fitting(candidates, PERMUTATIONS.iter().copied())
    }
}

impl Constraints {
    fn is_pinned(&self, component: u8) -> bool {
        self.pinned >> component & 1 != 0
    }

    /// By component: where it has to go.
    fn required(&self) -> [Option<u8>; COMPONENTS] {
        IDENTITY.map(|component| self.is_pinned(component).then_some(component))
    }
}

impl registers::Constraints for Constraints {
    fn coalesce(
        virtuals: &mut Virtuals,
        a: VirtualId,
        b: VirtualId,
        aligned: &[(Value, Value)],
        sharing: Sharing,
    ) -> bool {
        let is_a_smaller = virtuals[a].members.len() < virtuals[b].members.len();
        let [small, large] = if is_a_smaller { [a, b] } else { [b, a] };
        // Both sides of such a pair record it, so one side's list tells.
        let constraints = &virtuals[small].constraints;
        if constraints
            .apart_from
            .iter()
            .any(|&value| virtuals.containing(value) == Some(large))
        {
            return false;
        }
        // Only the components of the register that moves are renamed. If the smaller one's are
        // pinned, it may be the larger one that has to move.
        let is_small_pinned = constraints.pinned != 0;
        virtuals.try_merge(small, large, aligned, sharing)
            || (is_small_pinned && virtuals.try_merge(large, small, aligned, sharing))
    }
}

/// One virtual register for each parameter, and for each instruction whose results are read.
pub(super) fn initial_registers(
    abilities: &Abilities,
    function: &Function,
    liveness: &Liveness,
) -> Virtuals {
    let mut virtuals = Virtuals::with_room_for(function);
    let mut now = 0;
    for (_, block) in function.blocks.iter() {
        for &param in &block.params {
            // The only integers are the counters of loops, which the machine keeps itself.
            if function[param].ty != Type::Int {
                let register = virtuals.add_empty();
                virtuals.insert(param.lane(0), register, 0, liveness.of(param.lane(0)));
            }
        }
        for &id in &block.insts {
            virtuals.add_results(abilities, function, liveness, id, now);
            now += tick::STEP;
        }
        now += tick::STEP;
    }
    virtuals
}

impl Virtual {
    /// Pins the components of an instruction's fixed results. Those in the mask `clobbered` are
    /// occupied while it writes, even if nothing reads them, so that no live value is there.
    fn pin_fixed_results(&mut self, clobbered: u8, written: LiveRange) {
        for component in IDENTITY {
            if self.occupancy.ranges(component).is_empty() {
                if clobbered >> component & 1 == 0 {
                    continue;
                }
                self.occupancy.occupy(component, &[written]);
            }
            self.constraints.pinned |= 1 << component;
        }
    }
}

impl Virtuals {
    /// `now` is the first tick of `id`.
    fn add_results(
        &mut self,
        abilities: &Abilities,
        function: &Function,
        liveness: &Liveness,
        id: InstId,
        now: u32,
    ) {
        let live = || {
            id.lanes()
                .into_iter()
                .filter(|&value| !liveness.of(value).is_empty())
        };
        let Some(first_result) = live().next() else {
            return;
        };
        let op = function[id].op;
        let register = self.add_empty();
        let fixed = fixed_results(abilities, op);
        let components = fixed.map_or(&IDENTITY[..], |fixed| fixed.components);
        for value in live() {
            self.insert(
                value,
                register,
                components[value.lane()],
                liveness.of(value),
            );
        }
        if let Some(fixed) = fixed {
            let written = LiveRange {
                start: now + tick::WRITE,
                end: now + tick::STEP,
            };
            self[register].pin_fixed_results(fixed.clobbered, written);
        }
        for &operand in early_clobbered(op) {
            for source in function.operand_groups(id)[operand].values(function.args(id)) {
                if is_temporary(function, source) {
                    self.keep_apart(first_result, source.plain());
                }
            }
        }
    }

    /// Forbids that two values come into one register.
    pub(super) fn keep_apart(&mut self, a: Value, b: Value) {
        for (value, other) in [(a, b), (b, a)] {
            if let Some(register) = self.containing(value) {
                self[register].constraints.apart_from.push(other);
            }
        }
    }

    /// The component of a value that is pinned.
    pub(super) fn pinned(&self, value: Value) -> Option<u8> {
        let at = self.location(value)?;
        self.is_pinned(at.register, at.component)
            .then_some(at.component)
    }

    pub(super) fn is_pinned(&self, register: VirtualId, component: u8) -> bool {
        self[register].constraints.is_pinned(component)
    }

    /// Tries to pin `value` to `component`, with all that shares its present component. Returns
    /// whether it is there.
    pub(super) fn pin(&mut self, value: Value, component: u8) -> bool {
        let Some(at) = self.location(value) else {
            return false;
        };
        let register = at.register;
        if at.component != component {
            let occupancy = &self[register].occupancy;
            let mut map = IDENTITY;
            if self.is_pinned(register, at.component) {
                return false;
            } else if !self.is_pinned(register, component) {
                // Neither has a reader that minds, so the two change places.
                map.swap(at.component.into(), component.into());
            } else if interfere(occupancy.ranges(at.component), occupancy.ranges(component)) {
                return false;
            } else {
                // What is pinned there stays, and the two share the component over time.
                map[usize::from(at.component)] = component;
            }
            // No pinned component has moved, so the constraints still hold as they are.
            self[register].constraints = self.merge(register, register, map);
        }
        self[register].constraints.pinned |= 1 << component;
        true
    }

    /// Moves the members of `from` into `into`, if some renaming of their components fits. The
    /// first pair of `aligned` has to get one component, and the others do if they can.
    fn try_merge(
        &mut self,
        from: VirtualId,
        into: VirtualId,
        aligned: &[(Value, Value)],
        sharing: Sharing,
    ) -> bool {
        let mut required = self[from].constraints.required();
        for (position, &(a, b)) in aligned.iter().enumerate() {
            let (Some(a), Some(b)) = (self.location(a), self.location(b)) else {
                continue;
            };
            let [staying, moving] = if a.register == into { [a, b] } else { [b, a] };
            let wanted = Some(staying.component);
            let moving = usize::from(moving.component);
            if required[moving].is_none() && !required.contains(&wanted) {
                required[moving] = wanted;
            } else if position == 0 && required[moving] != wanted {
                return false;
            }
        }
        // The candidates are free of interference, which keeps invariant 1. A pinned component's
        // only candidate is itself, which keeps invariant 2.
        let candidates = self[into]
            .occupancy
            .candidates(&self[from].occupancy, required, sharing);
        let Some(map) = candidates.and_then(|it| first_fitting(it, PERMUTATIONS.iter().copied()))
        else {
            return false;
        };
        let Constraints { pinned, apart_from } = self.merge(from, into, map);
        self[into].constraints.pinned |= pinned;
        self[into]
            .constraints
            .apart_from
            .extend_from_slice(&apart_from);
        true
    }
}
