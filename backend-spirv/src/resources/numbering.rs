//! The sets and bindings of shader model 6, which are DXC's.
//!
//! Every resource that the source declares takes a binding, whether or not the code uses it, so all
//! shaders of one source agree. There are four rounds:
//!
//! 1. Those with `[[vk::binding]]`.
//! 2. Those with a register, at its number plus the shift of its letter.
//! 3. The others in the order of the source, each at the lowest free binding of its set. The counter
//!    of an append or consume buffer follows its buffer.
//! 4. What exists only if the code uses it: other counters, and then the descriptor heaps.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hlslc_common::declaration::Declaration;
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags};
use hlslc_vsir::{Op, Program, ResourceId, Symbol};
use rustc_hash::FxHashMap;

use super::bindings::chosen_shift;
use crate::{Options, Register, Slot};

/// The arrays of descriptors that stand for the heaps, in the order in which they are bound.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Heap {
    Resources,
    Samplers,
    Counters,
}

impl Heap {
    fn of(resource: &Resource) -> Option<Self> {
        let heap = match resource.class {
            RegisterClass::Sampler => Self::Samplers,
            _ => Self::Resources,
        };
        resource.flags.contains(ResourceFlags::HEAP).then_some(heap)
    }
}

/// The resources of one variable, which take consecutive bindings.
struct Group<'p> {
    members: &'p [(ResourceId, &'p Resource, &'p Declaration)],
    declaration: &'p Declaration,
    set: u32,
    /// The bindings of them all.
    length: u32,
}

/// The bindings that have been given out.
#[derive(Default)]
pub struct Numbering {
    /// By set, sorted by their starts.
    taken: BTreeMap<u32, Vec<Range<u32>>>,
    slots: FxHashMap<ResourceId, Slot>,
    counters: FxHashMap<ResourceId, Slot>,
    heaps: FxHashMap<Heap, Slot>,
    /// Whether an array takes a binding for each element.
    counts_elements: bool,
}

impl Numbering {
    /// `units` are the shader, or the parts of a library, which all have the same globals.
    pub fn new(units: &[Program], options: &Options) -> Self {
        let program = &units[0];
        let mut declared = Vec::with_capacity(program.resources.len());
        for (id, resource) in program.resources.iter() {
            let declaration = resource.declaration.as_deref();
            if let Some(declaration) = declaration.filter(|it| !it.lacks_descriptor())
                && !resource
                    .flags
                    .intersects(ResourceFlags::HEAP | ResourceFlags::ADDRESSED)
            {
                declared.push((id, resource, declaration));
            }
        }
        declared.sort_by_key(|(_, _, declaration)| declaration.position);
        let mut numbering = Self {
            // DXC takes structs of objects apart as it does flattened arrays, and then leaves room
            // for the elements of every array.
            counts_elements: options.flatten_resource_arrays
                || declared.iter().any(|(_, _, it)| it.is_member),
            ..Self::default()
        };
        let groups = declared.chunk_by(|a, b| a.2.position == b.2.position);
        let groups: Vec<Group> = groups.map(|it| numbering.group(it, options)).collect();

        for group in &groups {
            if let Some(slot) = chosen_slot(group, options) {
                numbering.bind(group, slot);
            }
            if let Some(binding) = group.declaration.attributes.counter_binding
                && always_has_counter(group.members[0].1)
            {
                numbering.take(group.set, binding, 1);
            }
        }
        for group in &groups {
            numbering.bind_to_lowest(group, options);
        }
        numbering.bind_used(units, options);
        numbering
    }

    fn length(&self, resource: &Resource) -> u32 {
        if self.counts_elements {
            resource.count.max(1)
        } else {
            1
        }
    }

    fn group<'p>(
        &self,
        members: &'p [(ResourceId, &'p Resource, &'p Declaration)],
        options: &Options,
    ) -> Group<'p> {
        let (_, _, declaration) = members[0];
        let set = match declaration.attributes.binding {
            Some(_) => declaration.attributes.set,
            None => declaration.space,
        };
        let lengths = members.iter().map(|(_, resource, _)| self.length(resource));
        Group {
            members,
            declaration,
            set: set.unwrap_or(options.default_set),
            length: lengths.fold(0, u32::saturating_add),
        }
    }

    fn take(&mut self, set: u32, binding: u32, length: u32) {
        let taken = self.taken.entry(set).or_default();
        let position = taken.partition_point(|run| run.start <= binding);
        taken.insert(position, binding..binding.saturating_add(length));
    }

    /// The first gap of `length` bindings in `set`, from `start` on.
    fn lowest_free(&self, set: u32, start: u32, length: u32) -> Slot {
        let mut binding = start;
        for run in self.taken.get(&set).into_iter().flatten() {
            if run.start >= binding.saturating_add(length) {
                break;
            }
            binding = binding.max(run.end);
        }
        Slot { set, binding }
    }

    fn take_lowest(&mut self, set: u32, length: u32) -> Slot {
        let slot = self.lowest_free(set, 0, length);
        self.take(set, slot.binding, length);
        slot
    }

    fn bind(&mut self, group: &Group, mut slot: Slot) {
        self.take(slot.set, slot.binding, group.length);
        for &(id, resource, _) in group.members {
            self.slots.insert(id, slot);
            slot.binding = slot.binding.saturating_add(self.length(resource));
        }
    }

    /// The third round.
    fn bind_to_lowest(&mut self, group: &Group, options: &Options) {
        let (id, resource, _) = group.members[0];
        if let Some(slot) = options
            .globals
            .filter(|_| resource.name == Resource::GLOBALS)
        {
            // As in DXC, it is for the caller to keep this binding free.
            self.slots.insert(id, slot);
        } else if !self.slots.contains_key(&id) && options.register_bindings.is_empty() {
            let mut start = 0;
            if options.auto_shift_bindings {
                start = chosen_shift(options, resource.class, group.set);
            }
            self.bind(group, self.lowest_free(group.set, start, group.length));
        }
        if always_has_counter(resource) {
            self.counter(id, resource, options);
        }
    }

    /// The fourth round.
    fn bind_used(&mut self, units: &[Program], options: &Options) {
        let mut heaps = BTreeSet::new();
        let roots = units
            .iter()
            .flat_map(|unit| unit.roots().map(move |id| (unit, &unit.functions[id])));
        for (program, function) in roots {
            for id in function.placed() {
                let counts = matches!(function[id].op, Op::IncrementCounter | Op::DecrementCounter);
                if counts && let Op::Resource(buffer) = function.op(function.args(id)[0]) {
                    let resource = &program.resources[buffer];
                    match Heap::of(resource) {
                        Some(_) => heaps.extend([Heap::Resources, Heap::Counters]),
                        None => _ = self.counter(buffer, resource, options),
                    }
                }
            }
            for value in function.uses() {
                if let Some(Symbol::Resource(id)) = function.op(value).symbol() {
                    heaps.extend(Heap::of(&program.resources[id]));
                }
            }
        }
        for heap in heaps {
            self.heap(heap, options);
        }
    }

    fn heap(&mut self, heap: Heap, options: &Options) -> Slot {
        let chosen = match heap {
            Heap::Resources => options.resource_heap,
            Heap::Samplers => options.sampler_heap,
            Heap::Counters => options.counter_heap,
        };
        let slot = chosen.or_else(|| self.heaps.get(&heap).copied());
        let slot = slot.unwrap_or_else(|| self.take_lowest(options.default_set, 1));
        self.heaps.insert(heap, slot);
        slot
    }

    /// The descriptor of a resource, unless `-fvk-bind-register` leaves it without one.
    pub fn slot(&mut self, id: ResourceId, resource: &Resource, options: &Options) -> Option<Slot> {
        if let Some(heap) = Heap::of(resource) {
            return Some(self.heap(heap, options));
        }
        // A pass may add a resource, which then has no declaration.
        if resource.declaration.is_none() && !self.slots.contains_key(&id) {
            let slot = self.take_lowest(resource.space, 1);
            self.slots.insert(id, slot);
        }
        self.slots.get(&id).copied()
    }

    /// The descriptor of a buffer's counter, which is in the buffer's set.
    pub fn counter(
        &mut self,
        id: ResourceId,
        resource: &Resource,
        options: &Options,
    ) -> Option<Slot> {
        if Heap::of(resource).is_some() {
            return Some(self.heap(Heap::Counters, options));
        }
        if let Some(&known) = self.counters.get(&id) {
            return Some(known);
        }
        let set = self.slot(id, resource, options)?.set;
        let declaration = resource.declaration.as_ref();
        let slot = match declaration.and_then(|it| it.attributes.counter_binding) {
            Some(binding) => {
                self.take(set, binding, 1);
                Slot { set, binding }
            }
            None => self.take_lowest(set, self.length(resource)),
        };
        self.counters.insert(id, slot);
        Some(slot)
    }
}

pub fn always_has_counter(resource: &Resource) -> bool {
    resource
        .flags
        .intersects(ResourceFlags::APPEND | ResourceFlags::CONSUME)
}

/// The first two rounds: the descriptor that the source or `-fvk-bind-register` gives a group.
fn chosen_slot(group: &Group, options: &Options) -> Option<Slot> {
    let Group {
        declaration, set, ..
    } = *group;
    if !options.register_bindings.is_empty() {
        let (bank, index) = declaration.register?;
        let space = declaration.space.unwrap_or(options.default_set);
        let register = Register { bank, space, index };
        let row = options
            .register_bindings
            .iter()
            .rfind(|row| row.first == register)?;
        return Some(row.slot);
    }
    let binding = declaration.attributes.binding.or_else(|| {
        let (mut class, index) = declaration.register?;
        // A combined texture and sampler are one descriptor, which moves with the textures.
        if declaration.attributes.combined_image_sampler {
            class = RegisterClass::View;
        }
        Some(index.saturating_add(chosen_shift(options, class, set)))
    })?;
    Some(Slot { set, binding })
}
