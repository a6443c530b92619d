//! Operations across a wave.
//!
//! A wave is consecutive [lanes](Machine::lane_of) of a group, or the quad of a pixel shader. Any
//! other invocation is alone in its wave. The active invocations are those that have come to the
//! same instruction in the same trip of each loop. Every pixel of the quad counts as drawn until it
//! is discarded.

use hlslc_common::arithmetic::{Alu, TRUE, Widths};
use hlslc_vsir::{Function, InstId, Kind, Type, WaveOp};
use smallvec::SmallVec;

use super::machine::Machine;
use super::stages::QUAD;
use super::thread::Thread;

/// The size of a wave, unless the shader asks for another.
const USUAL_WAVE_SIZE: u32 = 32;

/// An active invocation.
struct Member {
    /// Its index in the wave.
    lane: u32,
    operands: SmallVec<[u64; 5]>,
}

impl Member {
    fn value(&self) -> u64 {
        self.operands[0]
    }

    /// Whether the mask that follows this member's value holds `lane`.
    fn names(&self, lane: u32) -> bool {
        self.operands[1 + (lane / u32::BITS) as usize] >> (lane % u32::BITS) & 1 != 0
    }
}

fn boolean(holds: bool) -> u64 {
    if holds { TRUE.into() } else { 0 }
}

fn mask<'a>(members: impl Iterator<Item = &'a Member>) -> [u64; 4] {
    let mut words = [0; 4];
    for member in members {
        words[(member.lane / u32::BITS) as usize] |= 1 << (member.lane % u32::BITS);
    }
    words
}

/// What a scan gives in its first invocation.
fn identity(combiner: Alu, ty: Type) -> u64 {
    match combiner {
        Alu::FMul => ty.width().float_bits(1.0),
        Alu::IMul => 1,
        Alu::And => ty.width().mask(),
        _ => 0,
    }
}

/// The results of `op` in the invocation `own`, unless they are undefined. `ty` is the type of the
/// first operand, and `active` are in the order of their lanes.
fn evaluate(op: WaveOp, ty: Type, active: &[Member], own: &Member) -> Option<[u64; 4]> {
    let takes_part = |other: &&Member| match op {
        _ if op.is_in_quad() => other.lane / QUAD == own.lane / QUAD,
        _ if op.is_multi_prefix() => other.lane < own.lane && own.names(other.lane),
        _ if op.is_prefix() => other.lane < own.lane,
        _ => true,
    };
    let members = || active.iter().filter(takes_part);
    let values = || members().map(Member::value);
    let at = |lane: u64| members().find(|other| u64::from(other.lane) == lane);
    let first_of_quad = u64::from(own.lane / QUAD * QUAD);
    let is_equal = |other: u64| match ty.kind() {
        Kind::Float => ty.width().to_float(other) == ty.width().to_float(own.value()),
        _ => other == own.value(),
    };
    let result = match op {
        WaveOp::IsFirstLane => boolean(active[0].lane == own.lane),
        WaveOp::ReadFirstLane => active[0].value(),
        WaveOp::ReadLaneAt => at(own.operands[1])?.value(),
        WaveOp::QuadReadLaneAt => at(first_of_quad + own.operands[1])?.value(),
        WaveOp::AnyTrue | WaveOp::QuadAny => boolean(values().any(|bits| bits != 0)),
        WaveOp::AllTrue | WaveOp::QuadAll => boolean(values().all(|bits| bits != 0)),
        WaveOp::AllEqual => boolean(values().all(is_equal)),
        WaveOp::Ballot => return Some(mask(members().filter(|other| other.value() != 0))),
        WaveOp::Match => return Some(mask(members().filter(|other| other.value() == own.value()))),
        WaveOp::CountBits | WaveOp::PrefixCountBits | WaveOp::MultiPrefixCountBits => {
            values().filter(|&bits| bits != 0).count() as u64
        }
        _ => match op.combiner(ty.kind()) {
            Some(combiner) => {
                let widths = Widths::uniform(ty.width());
                let combine = |a, b| combiner.evaluate_at(widths, &[a, b, 0, 0]);
                values().reduce(combine).unwrap_or(identity(combiner, ty))
            }
            None => at((own.lane ^ op.neighbour()?).into())?.value(),
        },
    };
    Some([result, 0, 0, 0])
}

impl Machine<'_> {
    fn wave_size(&self) -> u32 {
        const LARGEST: u32 = 128;
        match self.program.attributes.wave_size {
            [0, ..] => USUAL_WAVE_SIZE,
            [size, _, 0] | [_, _, size] => size.clamp(QUAD, LARGEST),
        }
    }

    /// A thread's place among the lanes of all its group's waves. Each four lanes are a quad. From
    /// shader model 6.6 on, a quad is two by two threads of a group that divides into such.
    pub fn lane_of(&self, thread: &Thread) -> u32 {
        let index = thread.identity.index;
        let attributes = &self.program.attributes;
        let [width, ..] = attributes.thread_group;
        if !attributes.divides_into_tiles() || !self.program.profile.at_least(6, 6) {
            return index;
        }
        let x = index % width;
        let y = index / width;
        let quad = y / 2 * (width / 2) + x / 2;
        quad * QUAD + y % 2 * 2 + x % 2
    }

    /// The result of an operation that asks about the thread itself.
    pub fn about_lane(&self, thread: &Thread, op: WaveOp) -> u64 {
        match op {
            WaveOp::LaneCount => self.wave_size().into(),
            WaveOp::LaneIndex => (self.lane_of(thread) % self.wave_size()).into(),
            _ => boolean(thread.is_discarded),
        }
    }

    /// Runs the instruction `id`, whose operation is `op`, in the threads that are `waiting` at it.
    /// They are in the order of their lanes.
    pub fn across_waves(
        &mut self,
        op: WaveOp,
        function: &Function,
        id: InstId,
        waiting: &mut [(u32, &mut Thread)],
    ) {
        let args = function.args(id);
        let ty = args.first().map_or(Type::Bool, |&arg| function.ty(arg));
        let size = self.wave_size();
        let includes_helpers = op.is_in_quad() || self.program.attributes.waves_include_helpers;
        let undefined = [self.garbage_of_any_width(function[id].ty); 4];
        for wave in waiting.chunk_by_mut(|a, b| a.0 / size == b.0 / size) {
            let mut active = Vec::new();
            for (lane, thread) in wave.iter_mut() {
                if includes_helpers || !thread.is_discarded {
                    let read = |&arg| self.read(thread, function, arg, 0);
                    active.push(Member {
                        lane: *lane % size,
                        operands: args.iter().map(read).collect(),
                    });
                }
            }
            for (lane, thread) in wave {
                let own = active.iter().find(|member| member.lane == *lane % size);
                let results = own.and_then(|own| evaluate(op, ty, &active, own));
                self.finish(thread, function, id, results.unwrap_or(undefined));
            }
        }
    }
}
