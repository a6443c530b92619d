//! Affinity groups: the sets of instructions whose results are meant to share a register. They
//! predict the register allocator's coalescing, without live ranges, which packing keeps changing.
//!
//! A group may have more than four members. A result that is made as one of its operands dies can
//! take over that operand's component, so `a`, `a + 1` and `(a + 1) * 2` need just one between
//! them. Each component is named by the first value that holds it, and a group has room for four.

use hlslc_vsir::{Function, InstId, Value};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::Uses;
use crate::machine::{COMPONENTS, is_temporary};

type Params = SmallVec<[InstId; COMPONENTS]>;

/// The components that a group needs, followed by [`Value::NONE`].
#[derive(Clone, Copy, Default)]
struct Components([Value; COMPONENTS]);

impl Components {
    fn iter(self) -> impl Iterator<Item = Value> {
        self.0.into_iter().take_while(|name| name.is_some())
    }

    /// Gives `None` if the two need more than four.
    fn union(mut self, other: Self) -> Option<Self> {
        for name in other.iter() {
            let mut slots = self.0.iter_mut();
            let slot = slots.find(|own| own.is_none() || **own == name)?;
            *slot = name;
        }
        Some(self)
    }
}

pub(super) struct Affinities {
    groups: UnionFind<u32>,
    /// By the representative of a group.
    components: Vec<Components>,
    /// By the representative of a group: its block parameters, if it has any.
    params: FxHashMap<InstId, Params>,
}

impl Affinities {
    /// Starts with each instruction in a group of its own.
    pub(super) fn new(function: &Function, uses: &Uses) -> Self {
        let mut affinities = Self {
            groups: UnionFind::new(function.insts.len()),
            components: vec![Components::default(); function.insts.len()],
            params: FxHashMap::default(),
        };
        for (_, block) in function.blocks.iter() {
            for &param in &block.params {
                affinities.params.insert(param, smallvec::smallvec![param]);
            }
            for &id in block.params.iter().chain(&block.insts) {
                affinities.components[id.index()] = affinities.first_components(function, uses, id);
            }
        }
        affinities
    }

    fn first_components(&self, function: &Function, uses: &Uses, id: InstId) -> Components {
        let mut own = Components::default();
        if !function[id].op.is_lanewise() || function[id].lanes() != 1 {
            for (name, lane) in own.0.iter_mut().zip(uses.lanes(id)) {
                *name = lane;
            }
            return own;
        }
        let component_of = |value: Value| match function[value.inst()].lanes() {
            1 => self.components[value.inst().index()].0[0],
            _ => value,
        };
        // A component that started in a vector is preferred, since its neighbours are likely to be
        // taken over in the same way.
        let inherited = (function.args(id).iter())
            .map(|arg| arg.plain())
            .filter(|&arg| is_temporary(function, arg) && dies_at(function, uses, arg, id))
            .map(component_of)
            .min_by_key(|name| function[name.inst()].lanes() == 1);
        own.0[0] = inherited.unwrap_or(id.lane(0));
        own
    }

    /// Makes room for a leaf that has just been added to the function.
    pub(super) fn grow(&mut self) {
        self.groups.new_set();
        self.components.push(Components::default());
    }

    /// The representative of the group of `id`.
    #[inline]
    pub(super) fn find(&mut self, id: InstId) -> InstId {
        InstId::new(self.groups.find_mut(id.index() as u32) as usize)
    }

    #[inline]
    pub(super) fn are_together(&mut self, a: InstId, b: InstId) -> bool {
        self.find(a) == self.find(b)
    }

    /// How many components the group of `id` needs.
    pub(super) fn width(&mut self, id: InstId) -> usize {
        let group = self.find(id);
        self.components[group.index()].iter().count()
    }

    /// Whether `a` and `b` are in one group, or could be.
    #[inline]
    pub(super) fn fit(&mut self, a: InstId, b: InstId) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        a == b || self.joint_components(a, b).is_some()
    }

    fn joint_components(&self, a: InstId, b: InstId) -> Option<Components> {
        self.components[a.index()].union(self.components[b.index()])
    }

    /// Joins two different groups, or gives `None` if they do not fit. If both had block
    /// parameters, it returns them all.
    pub(super) fn unite(&mut self, a: InstId, b: InstId) -> Option<Params> {
        let (a, b) = (self.find(a), self.find(b));
        let components = self.joint_components(a, b)?;
        self.groups.union(a.index() as u32, b.index() as u32);
        let group = self.find(a);
        self.components[group.index()] = components;

        let mut brought_together = Params::new();
        if !self.params.is_empty() {
            let mut params = self.params.remove(&a).unwrap_or_default();
            let of_b = self.params.remove(&b).unwrap_or_default();
            let both_had_some = !params.is_empty() && !of_b.is_empty();
            params.extend(of_b);
            if both_had_some {
                brought_together = params.clone();
            }
            if !params.is_empty() {
                self.params.insert(group, params);
            }
        }
        Some(brought_together)
    }
}

/// Whether nothing can read `value` after `user` in any order of the code: all its uses are in
/// `user`, or in the instructions that feed `user` directly.
fn dies_at(function: &Function, uses: &Uses, value: Value, user: InstId) -> bool {
    if uses.of(value) == 1 {
        return true;
    }
    let reads_in = |id: InstId| {
        let args = function.args(id).iter();
        args.filter(|arg| arg.plain() == value).count()
    };
    let args = function.args(user);
    let mut reads = reads_in(user);
    for (position, &arg) in args.iter().enumerate() {
        let is_counted = args[..position].iter().any(|it| it.inst() == arg.inst());
        if !is_counted && is_temporary(function, arg) {
            reads += reads_in(arg.inst());
        }
    }
    reads == uses.of(value) as usize
}
