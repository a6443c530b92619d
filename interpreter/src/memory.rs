//! Buffers, UAVs and shared memory, and questions about resources.

mod widths;

use hlslc_common::reflection::{BaseType, RegisterClass, Shape, TexelType};
use hlslc_vsir::{AtomicOp, Barrier, Effect, Inst, Op, Role, Type, Value};
use rustc_hash::FxHashMap;

use super::environment::{TexelAddress, View};
use super::layout::scalar_at;
use super::machine::{Machine, garbage};
use super::outcome::{Location, Written};
use super::races::{Space, Touch, Tracker};
use super::sampling::sample_position;
use super::thread::Thread;

/// Where every hidden counter starts, so that it can go down as well as up.
const FIRST_COUNT: u32 = 16;

/// The samples of a pixel in the render target.
const TARGET_SAMPLES: u32 = 4;

const HALF_MASK: u32 = u16::MAX as u32;

/// A word of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Address {
    handle: u32,
    word: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Word {
    /// In a structured buffer or, with `element` zero, a raw one. `offset` is in bytes.
    Untyped { element: u32, offset: u32 },
    /// Sixteen bits there. They are kept in the word that holds them, but races are tracked for
    /// each half alone.
    Half { element: u32, offset: u32 },
    /// In a typed UAV. The coordinates that it does not have are zero. Each sample has four lanes.
    Texel { coordinates: [u32; 3], lane: u8 },
}

impl Word {
    /// The word that lies `lane` words after the one that holds the byte at `offset`.
    fn untyped(shape: Shape, element: u32, offset: u32, lane: usize) -> Self {
        Self::Untyped {
            element: if shape == Shape::Structured {
                element
            } else {
                0
            },
            offset: offset.wrapping_add(4 * lane as u32) / 4 * 4,
        }
    }

    fn texel(shape: Shape, given: &[u32], lane: usize) -> Self {
        let count = shape.coordinates().min(3);
        let mut coordinates = [0; 3];
        coordinates[..count].copy_from_slice(&given[..count]);
        Self::Texel {
            coordinates,
            lane: lane as u8,
        }
    }
}

/// What the run has written.
#[derive(Default)]
pub(super) struct Memory {
    words: FxHashMap<Address, u32>,
    /// The hidden counters of UAVs, by handle.
    counters: FxHashMap<u32, u32>,
    /// Present where several threads can write.
    pub tracker: Option<Tracker>,
}

/// The kind of memory that a view is, or `None` if no thread can write it.
fn space_of(view: View<'_>) -> Option<Space> {
    match view.resource.class {
        RegisterClass::Shared => Some(Space::Shared),
        RegisterClass::Unordered => Some(Space::Uav),
        _ => None,
    }
}

/// Splits integer coordinates into a position and a layer.
pub(super) fn texel_address(shape: Shape, coordinates: &[u32], level: u32) -> TexelAddress {
    let dimensions = shape.dimensions();
    let mut address = TexelAddress {
        level,
        ..TexelAddress::default()
    };
    address.position[..dimensions].copy_from_slice(&coordinates[..dimensions]);
    if shape.is_array() {
        address.layer = coordinates[dimensions];
    }
    address
}

/// The word `lane` words after the one that an atomic's operands name.
fn atomic_address(view: View<'_>, args: &[u32], lane: usize) -> Address {
    let word = match view.resource.shape {
        Shape::Raw => Word::untyped(Shape::Raw, 0, args[1], lane),
        Shape::Structured => Word::untyped(Shape::Structured, args[1], args[2], lane),
        shape => Word::texel(shape, &args[1..], lane),
    };
    Address {
        handle: args[0],
        word,
    }
}

/// Whole numbers as results of type `ty`.
fn counts_as(ty: Type, counts: [u32; 4]) -> [u32; 4] {
    match ty {
        Type::Float => counts.map(|count| (count as f32).to_bits()),
        _ => counts,
    }
}

impl Machine<'_> {
    /// Runs an operation on a resource. `args` are the words of the operands `values`.
    pub fn access(
        &mut self,
        thread: &Thread,
        inst: &Inst,
        values: &[Value],
        args: &[u32],
    ) -> [u32; 4] {
        let only_helps = thread.identity.is_helper || thread.is_discarded;
        let garbage = [self.garbage(inst.ty); 4];
        match (inst.op, self.view(args[0])) {
            (Op::SampleCount, _) if values[0].is_none() => counts_as(inst.ty, [TARGET_SAMPLES; 4]),
            (Op::SamplePosition, _) => {
                let [x, y] = sample_position(args[1]).map(f32::to_bits);
                [x, y, 0, 0]
            }
            (op, _) if only_helps && op.effect() == Effect::Writes => garbage,
            (_, None) => garbage,
            (Op::Size, Some(view)) => counts_as(inst.ty, self.size(view, args[1])),
            (Op::BufferSize, Some(view)) => [
                self.environment.extent(view).size[0],
                view.resource.stride,
                0,
                0,
            ],
            (Op::SampleCount, Some(view)) => {
                counts_as(inst.ty, [self.environment.extent(view).samples; 4])
            }
            (Op::Atomic(op), Some(view)) => [self.atomic(op, view, args); 4],
            (Op::IncrementCounter | Op::DecrementCounter, _) => [self.count(inst.op, args[0]); 4],
            (_, Some(view)) => self.load_or_store(inst, view, values, args),
        }
    }

    /// The results of [`Op::Size`]. A level that the texture lacks has no extent.
    fn size(&self, view: View<'_>, level: u32) -> [u32; 4] {
        let shape = view.resource.shape;
        let extent = self.environment.extent(view);
        let sides = match shape {
            Shape::Cube | Shape::CubeArray => 2,
            _ => shape.dimensions(),
        };
        let mut lanes = [0, 0, 0, extent.levels];
        if level < extent.levels {
            lanes[..sides].copy_from_slice(&extent.at_level(level)[..sides]);
            if shape.is_array() {
                lanes[sides] = extent.layers;
            }
        }
        lanes
    }

    fn load_or_store(
        &mut self,
        inst: &Inst,
        view: View<'_>,
        values: &[Value],
        args: &[u32],
    ) -> [u32; 4] {
        let shape = view.resource.shape;
        let address = |lane: usize| Address {
            handle: args[0],
            word: match inst.op {
                Op::LoadTexel | Op::StoreTexel => Word::texel(shape, &args[1..], lane),
                Op::LoadTexelSample | Op::StoreTexelSample => {
                    Word::texel(shape, &args[1..], 4 * args[4] as usize + lane)
                }
                _ => Word::untyped(shape, args[1], args[2], lane),
            },
        };
        let mut results = [0; 4];
        for (lane, result) in results.iter_mut().enumerate().take(inst.lanes()) {
            *result = self.load(view, address(lane));
        }
        // A texel drops the lanes that its format lacks.
        let channels_of_each = view.resource.scalar.bytes().div_ceil(4) as u8;
        let stored_lanes = match (inst.op, view.resource.components * channels_of_each) {
            (Op::StoreTexel | Op::StoreTexelSample, components @ 1..) => components.into(),
            _ => 4,
        };
        for (lane, position) in inst.op.positions(Role::Data).enumerate().take(stored_lanes) {
            if values[position].is_some() {
                self.store(view, address(lane), args[position]);
            }
        }
        results
    }

    /// Updates a word, and gives what it held.
    fn atomic(&mut self, op: AtomicOp, view: View<'_>, args: &[u32]) -> u32 {
        let address = atomic_address(view, args, 0);
        let old = self.current(view, address);
        self.touch(view, address, Touch::Atomic);
        let data = &args[Op::Atomic(op).positions(Role::Data)];
        let new = op.evaluate(old, data[0], data[1]);
        self.memory.words.insert(address, new);
        old
    }

    /// Moves a hidden counter by one, and gives the lower of its old and new values.
    fn count(&mut self, op: Op, handle: u32) -> u32 {
        let counter = self.memory.counters.entry(handle).or_insert(FIRST_COUNT);
        let old = *counter;
        if op == Op::IncrementCounter {
            *counter = old.wrapping_add(1);
            old
        } else {
            *counter = old.wrapping_sub(1);
            *counter
        }
    }

    fn load(&mut self, view: View<'_>, address: Address) -> u32 {
        self.touch(view, address, Touch::Load);
        let poison = &self.settings.poison;
        if let Some(tracker) = &self.memory.tracker
            && let Some(space) = space_of(view)
            && tracker.depends_on_order(&poison.races, space, address)
        {
            return garbage(poison.seed, Type::Float);
        }
        self.current(view, address)
    }

    fn store(&mut self, view: View<'_>, address: Address, bits: u32) {
        self.touch(view, address, Touch::Store(bits));
        self.set(view, address, bits);
    }

    /// Tells the tracker of races, if there is one, about an access.
    fn touch(&mut self, view: View<'_>, address: Address, touch: Touch) {
        let Some(space) = space_of(view).filter(|_| self.memory.tracker.is_some()) else {
            return;
        };
        let current = self.current(view, address);
        if let Some(tracker) = &mut self.memory.tracker {
            tracker.touch(space, address, current, touch);
        }
    }

    /// Runs a barrier, which matters only to the tracker of races.
    pub fn barrier(&mut self, barrier: Barrier) {
        let Some(tracker) = &mut self.memory.tracker else {
            return;
        };
        for space in tracker.barrier(barrier) {
            self.close_interval(space);
        }
    }

    /// All that the threads have done to `space` now comes before all that they will do.
    pub fn close_interval(&mut self, space: Space) {
        let Some(mut tracker) = self.memory.tracker.take() else {
            return;
        };
        let mut found = std::mem::take(&mut self.outcome.races);
        let name = |address: Address| match self.view(address.handle) {
            Some(view) if space == Space::Uav => view.label(),
            _ => "groupshared memory".to_owned(),
        };
        let poison = &self.settings.poison;
        for address in tracker.close(space, &poison.races, &mut found, name) {
            if let Some(view) = self.view(address.handle) {
                self.set(
                    view,
                    address,
                    garbage(self.settings.poison.seed, Type::Float),
                );
            }
        }
        self.outcome.races = found;
        self.memory.tracker = Some(tracker);
    }

    fn set(&mut self, view: View<'_>, address: Address, bits: u32) {
        let (address, bits) = match address.within_word() {
            Some((word, shift)) => {
                let others = self.current(view, word) & !(HALF_MASK << shift);
                (word, others | (bits & HALF_MASK) << shift)
            }
            None => (address, bits),
        };
        self.memory.words.insert(address, bits);
    }

    fn current(&self, view: View<'_>, address: Address) -> u32 {
        if let Some((word, shift)) = address.within_word() {
            return self.current(view, word) >> shift & HALF_MASK;
        }
        match self.memory.words.get(&address) {
            Some(&bits) => bits,
            None => self.initial(view, address.word),
        }
    }

    /// What a word holds before the run.
    fn initial(&self, view: View<'_>, word: Word) -> u32 {
        match word {
            _ if view.resource.class == RegisterClass::Shared => self.garbage(Type::Float),
            Word::Untyped { element, offset } | Word::Half { element, offset } => {
                self.environment.word(view, element, offset)
            }
            Word::Texel { coordinates, lane } => {
                let texel = texel_address(view.resource.shape, &coordinates, u32::from(lane / 4));
                self.environment.texel(view, texel)[usize::from(lane % 4)]
            }
        }
    }

    /// Adds what the application can see of memory to the outcome.
    pub fn record_memory(&mut self) {
        let memory = std::mem::take(&mut self.memory);
        for (address, bits) in memory.words {
            if let Some(view) = self.view(address.handle)
                && view.resource.class != RegisterClass::Shared
            {
                self.record_word(view, address.word, bits);
            }
        }
        for (handle, count) in memory.counters {
            if let Some(view) = self.view(handle) {
                let resource = view.label().into();
                let change = Written {
                    initial: Some(0),
                    ..Written::integer(count.wrapping_sub(FIRST_COUNT))
                };
                let location = Location::Counter { resource };
                self.outcome.written.insert(location, change);
            }
        }
    }

    fn record_word(&mut self, view: View<'_>, word: Word, bits: u32) {
        let resource: hlslc_common::Name = view.label().into();
        if let Word::Untyped { element, offset } = word
            && self.program.profile.at_least(6, 0)
            && let Some(halves) =
                widths::halves(view.resource, offset, [bits, self.initial(view, word)])
        {
            for (offset, written) in halves {
                let location = Location::Word {
                    resource: resource.clone(),
                    element,
                    offset,
                };
                self.outcome.written.insert(location, written);
            }
            return;
        }
        let location = match word {
            Word::Texel { coordinates, lane } => Location::Texel {
                resource,
                coordinates,
                lane,
            },
            Word::Untyped { element, offset } | Word::Half { element, offset } => Location::Word {
                resource,
                element,
                offset,
            },
        };
        let is_float = match word {
            Word::Texel { .. } => Some(!matches!(
                view.resource.texel,
                TexelType::Sint | TexelType::Uint
            )),
            Word::Untyped { offset, .. } | Word::Half { offset, .. } => {
                scalar_at(view.resource, offset).map(|scalar| is_float(scalar.base))
            }
        };
        let [bits, initial] = [bits, self.initial(view, word)].map(|bits| match word {
            Word::Untyped { offset, .. } if self.program.profile.at_least(6, 0) => {
                widths::with_unsigned_zero(view.resource, offset, bits)
            }
            _ => bits,
        });
        let written = Written {
            bits,
            is_float,
            initial: Some(initial),
        };
        self.outcome.written.insert(location, written);
    }
}

/// Whether a scalar of this type is held as a 32-bit float.
pub(super) fn is_float(base: BaseType) -> bool {
    matches!(
        base,
        BaseType::FLOAT | BaseType::MIN10_FLOAT | BaseType::MIN16_FLOAT
    )
}
