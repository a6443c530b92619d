//! Virtual registers, and their coalescing.
//!
//! A virtual register is a set of values that will share one real register. Each member has one of
//! four components, which is provisional: a swizzle can read any component, so the components are
//! renamed freely when two virtual registers are coalesced, and again when a real one is assigned.
//!
//! **Invariant:** two values in one component of one virtual register are never live together.

use std::ops::{Index, IndexMut};

use hlslc_vsir::{Allocation, BlockId, Function, JumpKind, Terminator, Value};
use smallvec::SmallVec;

use super::{ComponentMap, LiveRange, Occupancy, Sharing};
use crate::machine::COMPONENTS;

/// Names a virtual register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct VirtualId(u32);

/// Where a value is among the virtual registers.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub register: VirtualId,
    pub component: u8,
}

/// What one machine has to remember of a virtual register, and how that limits coalescing.
pub(crate) trait Constraints: Default {
    /// Makes one of two different virtual registers if they fit, and returns whether they did. The
    /// last two arguments are those of [`VirtualRegisters::coalesce`].
    fn coalesce(
        virtuals: &mut VirtualRegisters<Self>,
        a: VirtualId,
        b: VirtualId,
        aligned: &[(Value, Value)],
        sharing: Sharing,
    ) -> bool;
}

#[derive(Default)]
pub(crate) struct VirtualRegister<C> {
    pub occupancy: Occupancy,
    pub members: SmallVec<[Value; COMPONENTS]>,
    pub constraints: C,
}

/// The virtual registers of one function.
pub(crate) struct VirtualRegisters<C> {
    registers: Vec<VirtualRegister<C>>,
    /// By value.
    locations: Vec<Option<Location>>,
}

impl<C> Index<VirtualId> for VirtualRegisters<C> {
    type Output = VirtualRegister<C>;

    fn index(&self, id: VirtualId) -> &Self::Output {
        &self.registers[id.0 as usize]
    }
}

impl<C> IndexMut<VirtualId> for VirtualRegisters<C> {
    fn index_mut(&mut self, id: VirtualId) -> &mut Self::Output {
        &mut self.registers[id.0 as usize]
    }
}

impl<C: Constraints> VirtualRegisters<C> {
    /// None yet, but room for those of `function` and of a few copies.
    pub fn with_room_for(function: &Function) -> Self {
        const COPIES: usize = 16;
        let mut definitions = 0;
        for (_, block) in function.blocks.iter() {
            definitions += block.params.len() + block.insts.len();
        }
        Self {
            registers: Vec::with_capacity(definitions + COPIES),
            locations: vec![None; function.value_count() + COPIES * COMPONENTS],
        }
    }

    /// Every virtual register. One that has been merged into another is empty.
    pub fn iter(&self) -> impl Iterator<Item = &VirtualRegister<C>> {
        self.registers.iter()
    }

    pub fn add_empty(&mut self) -> VirtualId {
        let id = VirtualId(self.registers.len() as u32);
        self.registers.push(VirtualRegister::default());
        id
    }

    /// Puts `value` into a component of `register`, which must be free during `ranges`.
    pub fn insert(
        &mut self,
        value: Value,
        register: VirtualId,
        component: u8,
        ranges: &[LiveRange],
    ) {
        if value.index() >= self.locations.len() {
            self.locations.resize(value.index() + COMPONENTS, None);
        }
        self.locations[value.index()] = Some(Location {
            register,
            component,
        });
        self[register].members.push(value);
        self[register].occupancy.occupy(component, ranges);
    }

    /// Gives `None` for a value that needs no register, and for an absent one.
    #[inline]
    pub fn location(&self, value: Value) -> Option<Location> {
        *self.locations.get(value.index())?
    }

    /// The virtual register of `value`.
    #[inline]
    pub fn containing(&self, value: Value) -> Option<VirtualId> {
        self.location(value).map(|location| location.register)
    }

    /// Keeps `value` live during `range` too. Its component must be free then.
    pub fn extend(&mut self, value: Value, range: LiveRange) {
        if let Some(at) = self.location(value) {
            self[at.register].occupancy.occupy(at.component, &[range]);
        }
    }

    /// Moves all members of `from` into the components of `into` that `map` gives, and returns the
    /// constraints of `from`. With `into` the same as `from`, this renames the components.
    pub fn merge(&mut self, from: VirtualId, into: VirtualId, map: ComponentMap) -> C {
        let from = std::mem::take(&mut self[from]);
        for member in &from.members {
            if let Some(location) = &mut self.locations[member.index()] {
                location.register = into;
                location.component = map[usize::from(location.component)];
            }
        }
        self[into].occupancy.merge(&from.occupancy, map);
        self[into].members.extend_from_slice(&from.members);
        from.constraints
    }

    /// Tries to bring `a` and `b` into one virtual register, and returns whether they are in one.
    ///
    /// Each pair in `aligned` is a member of `a`'s virtual register and a member of `b`'s that are
    /// to get the same component, which makes a copy between them unnecessary.
    #[inline]
    pub fn coalesce(
        &mut self,
        a: Value,
        b: Value,
        aligned: &[(Value, Value)],
        sharing: Sharing,
    ) -> bool {
        let (Some(a), Some(b)) = (self.containing(a), self.containing(b)) else {
            return false;
        };
        a == b || C::coalesce(self, a, b, aligned, sharing)
    }

    /// Brings together as many lanes of one operand as fit: each joins the first before it that has
    /// room.
    pub fn coalesce_operand(&mut self, lanes: [Value; COMPONENTS], sharing: Sharing) {
        for later in 1..COMPONENTS {
            if self.containing(lanes[later]).is_none() {
                continue;
            }
            for earlier in 0..later {
                if self.coalesce(lanes[earlier], lanes[later], &[], sharing) {
                    break;
                }
            }
        }
    }

    /// Tries to give each argument of a jump the component of its parameter, so that the jump needs
    /// no copy. Earlier choices can block later ones, so the edges that run most often go first.
    pub fn coalesce_params(&mut self, function: &Function) {
        let mut edges = Vec::new();
        for (_, block) in function.blocks.iter() {
            if let Some(target) = block.terminator.receiver()
                && !block.terminator.args().is_empty()
            {
                edges.push((&block.terminator, target));
            }
        }
        edges.sort_by_key(|(terminator, _)| EdgeKind::of(terminator));
        for (terminator, target) in edges {
            self.coalesce_edge(function, terminator.args(), target);
        }
    }

    fn coalesce_edge(&mut self, function: &Function, args: &[Value], target: BlockId) {
        /// How far along the arguments the other lanes of a vector are looked for.
        const WINDOW: usize = 32;
        let params = &function[target].params;
        let pair_at = |position: usize| (params[position].lane(0), args[position]);
        for position in 0..args.len() {
            let registers_of = |(param, arg)| (self.containing(param), self.containing(arg));
            let registers @ (Some(of_param), Some(of_arg)) = registers_of(pair_at(position)) else {
                continue;
            };
            if of_param == of_arg {
                continue;
            }
            // Merging fixes the components of all members, so every pair that passes between these
            // two registers has to be aligned now.
            let following = (position..args.len()).take(WINDOW).map(pair_at);
            let aligned: SmallVec<[_; COMPONENTS]> = following
                .filter(|&pair| registers_of(pair) == registers)
                .collect();
            C::coalesce(self, of_param, of_arg, &aligned, Sharing::OverTime);
        }
    }

    /// Records that `register` has been assigned the real register `number`, with its components
    /// renamed by `map`.
    pub fn write_allocations(
        &self,
        register: &VirtualRegister<C>,
        number: usize,
        map: ComponentMap,
        allocations: &mut [Allocation],
    ) {
        for &member in &register.members {
            if let Some(location) = self.location(member) {
                allocations[member.index()] = Allocation::Temp {
                    register: number as u32,
                    component: map[usize::from(location.component)],
                };
            }
        }
    }
}

/// The edges that pass arguments, from the kind that runs most often to the kind that runs least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum EdgeKind {
    BackEdge,
    Exit,
    LoopEntry,
}

impl EdgeKind {
    fn of(terminator: &Terminator) -> Self {
        match terminator {
            Terminator::Jump {
                kind: JumpKind::Continue,
                ..
            } => Self::BackEdge,
            Terminator::Loop { .. } => Self::LoopEntry,
            _ => Self::Exit,
        }
    }
}
