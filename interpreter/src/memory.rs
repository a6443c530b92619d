//! Buffers, UAVs and shared memory, and questions about resources.

use hlslc_common::reflection::{BaseType, RegisterClass, Shape, TexelType};
use rustc_hash::FxHashMap;

use super::environment::{TexelAddress, View};
use super::layout::scalar_at;
use super::machine::{Machine, garbage};
use super::outcome::{Location, Written};
use super::races::{Space, Touch, Tracker};
use super::sampling::sample_position;
use hlslc_vsir::{Barrier, Inst, Op, Type, Value};

/// Where every hidden counter starts, so that it can go down as well as up.
const FIRST_COUNT: u32 = 16;

/// The samples of a pixel in the render target.
const TARGET_SAMPLES: u32 = 4;

/// A handle and, for a typed resource, coordinates and a lane, or else an element and a byte offset.
pub(super) type Address = (u32, [u32; 4]);

/// What the run has written.
#[derive(Default)]
pub(super) struct Memory {
    words: FxHashMap<Address, u32>,
    counters: FxHashMap<u32, u32>,
    /// Present where several threads can write.
    pub tracker: Option<Tracker>,
}

fn is_typed(view: View<'_>) -> bool {
    !matches!(view.resource.shape, Shape::Raw | Shape::Structured)
}

/// `None` for what no thread can write.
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
    let position = std::array::from_fn(|axis| {
        if axis < dimensions {
            coordinates[axis]
        } else {
            0
        }
    });
    TexelAddress {
        position,
        layer: if shape.is_array() {
            coordinates[dimensions]
        } else {
            0
        },
        level,
    }
}

impl Machine<'_> {
    /// Runs an operation on a resource. A helper pixel's writes are dropped.
    pub fn access(
        &mut self,
        inst: &Inst,
        values: &[Value],
        args: &[u32],
        is_helper: bool,
    ) -> [u32; 4] {
        let as_declared = |lanes: [u32; 4]| {
            if inst.ty == Type::Float {
                lanes.map(|n| (n as f32).to_bits())
            } else {
                lanes
            }
        };
        let garbage = [self.garbage(inst.ty); 4];
        let view = match inst.op {
            Op::SampleCount if values[0].is_none() => return as_declared([TARGET_SAMPLES; 4]),
            Op::SamplePosition => {
                let [x, y] = sample_position(args[1]).map(f32::to_bits);
                return [x, y, 0, 0];
            }
            op if is_helper && op.effect() == hlslc_vsir::Effect::Writes => return garbage,
            _ => self.view(args[0]),
        };
        let Some(view) = view else { return garbage };
        let (handle, shape) = (args[0], view.resource.shape);
        let element = || {
            if shape == Shape::Structured {
                args[1]
            } else {
                0
            }
        };
        let word = |lane: usize| {
            (
                handle,
                [element(), args[2].wrapping_add(4 * lane as u32) & !3, 0, 0],
            )
        };
        let texel = |lane: usize| {
            let [x, y, z] = std::array::from_fn(|axis| {
                if axis < shape.coordinates() {
                    args[1 + axis]
                } else {
                    0
                }
            });
            (handle, [x, y, z, lane as u32])
        };
        match inst.op {
            Op::Size => {
                let extent = self.environment.extent(view);
                let (level, mut lanes) = (args[1], [0, 0, 0, extent.levels]);
                let sides = if matches!(shape, Shape::Cube | Shape::CubeArray) {
                    2
                } else {
                    shape.dimensions()
                };
                if level < extent.levels {
                    lanes[..sides].copy_from_slice(&extent.at_level(level)[..sides]);
                    if shape.is_array() {
                        lanes[sides] = extent.layers;
                    }
                }
                return as_declared(lanes);
            }
            Op::BufferSize => return [self.environment.extent(view).size[0]; 4],
            Op::SampleCount => return as_declared([self.environment.extent(view).samples; 4]),
            Op::LoadBuffer { .. } => {
                return std::array::from_fn(|lane| {
                    if lane < inst.lanes() {
                        self.load(view, word(lane))
                    } else {
                        0
                    }
                });
            }
            Op::LoadTexel => return std::array::from_fn(|lane| self.load(view, texel(lane))),
            Op::StoreBuffer => {
                for lane in (0..4).filter(|lane| values[3 + lane].is_some()) {
                    self.store(view, word(lane), args[3 + lane]);
                }
            }
            Op::StoreTexel => {
                let components = if view.resource.components == 0 {
                    4
                } else {
                    view.resource.components.min(4)
                };
                (0..components.into())
                    .for_each(|lane| self.store(view, texel(lane), args[4 + lane]));
            }
            Op::Atomic(op) => {
                let address = match shape {
                    Shape::Raw => (handle, [0, args[1] & !3, 0, 0]),
                    Shape::Structured => word(0),
                    _ => texel(0),
                };
                let old = self.current(view, address);
                self.touch(view, address, Touch::Atomic);
                self.memory
                    .words
                    .insert(address, op.evaluate(old, args[4], args[5]));
                return [old; 4];
            }
            Op::IncrementCounter | Op::DecrementCounter => {
                let counter = self.memory.counters.entry(handle).or_insert(FIRST_COUNT);
                let before = *counter;
                *counter = before.wrapping_add_signed(if inst.op == Op::IncrementCounter {
                    1
                } else {
                    -1
                });
                return [if inst.op == Op::IncrementCounter {
                    before
                } else {
                    *counter
                }; 4];
            }
            _ => {}
        }
        garbage
    }

    fn load(&mut self, view: View<'_>, address: Address) -> u32 {
        self.touch(view, address, Touch::Load);
        let poison = &self.settings.poison;
        match (&self.memory.tracker, space_of(view)) {
            (Some(tracker), Some(space)) if tracker.is_open(&poison.races, space, address) => {
                garbage(poison.seed, Type::Float)
            }
            _ => self.current(view, address),
        }
    }

    fn store(&mut self, view: View<'_>, address: Address, bits: u32) {
        self.touch(view, address, Touch::Store(bits));
        self.memory.words.insert(address, bits);
    }

    fn touch(&mut self, view: View<'_>, address: Address, touch: Touch) {
        let Some(space) = space_of(view).filter(|_| self.memory.tracker.is_some()) else {
            return;
        };
        let current = self.current(view, address);
        if let Some(tracker) = &mut self.memory.tracker {
            tracker.touch(space, address, current, touch);
        }
    }

    pub fn barrier(&mut self, barrier: Barrier) {
        let ended = self
            .memory
            .tracker
            .as_mut()
            .map(|tracker| tracker.barrier(barrier));
        ended
            .into_iter()
            .flatten()
            .for_each(|space| self.close_interval(space));
    }

    /// All that the threads have done to `space` now comes before all that they will do.
    pub fn close_interval(&mut self, space: Space) {
        let Some(mut tracker) = self.memory.tracker.take() else {
            return;
        };
        let mut found = std::mem::take(&mut self.outcome.races);
        let name = |(handle, _): Address| match self.view(handle) {
            Some(view) if space == Space::Uav => view.label(),
            _ => "groupshared memory".to_owned(),
        };
        let poison = &self.settings.poison;
        let undefined = tracker.close(space, &poison.races, &mut found, name);
        self.memory.words.extend(
            undefined
                .into_iter()
                .map(|address| (address, garbage(poison.seed, Type::Float))),
        );
        self.outcome.races = found;
        self.memory.tracker = Some(tracker);
    }

    fn current(&self, view: View<'_>, address: Address) -> u32 {
        self.memory
            .words
            .get(&address)
            .copied()
            .unwrap_or_else(|| self.initial(view, address.1))
    }

    fn initial(&self, view: View<'_>, at: [u32; 4]) -> u32 {
        if view.resource.class == RegisterClass::Shared {
            self.garbage(Type::Float)
        } else if is_typed(view) {
            self.environment
                .texel(view, texel_address(view.resource.shape, &at, 0))[at[3] as usize]
        } else {
            self.environment.word(view, at[0], at[1])
        }
    }

    /// Adds what the application can see of memory to the outcome.
    pub fn record_memory(&mut self) {
        let Memory {
            words, counters, ..
        } = std::mem::take(&mut self.memory);
        for ((handle, at), bits) in words {
            let Some(view) = self
                .view(handle)
                .filter(|view| view.resource.class != RegisterClass::Shared)
            else {
                continue;
            };
            let resource = view.label().into();
            let (place, is_float) = if is_typed(view) {
                let is_float = !matches!(view.resource.texel, TexelType::Sint | TexelType::Uint);
                (
                    Location::Texel {
                        resource,
                        coordinates: [at[0], at[1], at[2]],
                        lane: at[3] as u8,
                    },
                    Some(is_float),
                )
            } else {
                let is_float = scalar_at(view.resource, at[1]).map(|scalar| is_float(scalar.base));
                (
                    Location::Word {
                        resource,
                        element: at[0],
                        offset: at[1],
                    },
                    is_float,
                )
            };
            let initial = Some(self.initial(view, at));
            self.outcome.written.insert(
                place,
                Written {
                    bits,
                    is_float,
                    initial,
                },
            );
        }
        for (handle, count) in counters {
            let place = self.view(handle).map(|view| Location::Counter {
                resource: view.label().into(),
            });
            let moved = Written {
                initial: Some(0),
                ..Written::integer(count.wrapping_sub(FIRST_COUNT))
            };
            self.outcome
                .written
                .extend(place.map(|place| (place, moved)));
        }
    }
}

pub(super) fn is_float(base: BaseType) -> bool {
    matches!(
        base,
        BaseType::FLOAT | BaseType::MIN10_FLOAT | BaseType::MIN16_FLOAT
    )
}
