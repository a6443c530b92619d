//! Loads, stores and atomics whose lanes have 16 or 64 bits. Memory is kept in words, so a lane is
//! half of one, or two of them.

use hlslc_common::arithmetic::Width;
use hlslc_common::reflection::{BaseType, Resource};
use hlslc_vsir::{AtomicOp, Effect, Function, InstId, Op, Role, Type};
use smallvec::SmallVec;

use super::{Address, HALF_MASK, Word, atomic_address};
use crate::environment::View;
use crate::layout::scalar_at;
use crate::machine::Machine;
use crate::outcome::Written;
use crate::races::Touch;
use crate::records::{narrowed, written};
use crate::thread::Thread;

impl Address {
    /// For 16 bits: the word that holds them, and the position of their lowest bit in it.
    pub(super) fn within_word(self) -> Option<(Self, u32)> {
        let Word::Half { element, offset } = self.word else {
            return None;
        };
        let byte = offset % Width::W32.bytes();
        let word = Word::Untyped {
            element,
            offset: offset - byte,
        };
        Some((Self { word, ..self }, byte * u8::BITS))
    }
}

/// The parts of memory that hold a lane of a load or a store, the lowest first.
fn parts(view: View<'_>, args: &[u32], width: Width, lane: usize) -> SmallVec<[Address; 2]> {
    let offset = args[2].wrapping_add(width.bytes() * lane as u32);
    let word = |position| Word::untyped(view.resource.shape, args[1], offset, position);
    let words: SmallVec<[Word; 2]> = match word(0) {
        Word::Untyped { element, .. } if width == Width::W16 => {
            let offset = offset - offset % width.bytes();
            [Word::Half { element, offset }].into_iter().collect()
        }
        low => [low, word(1)].into(),
    };
    let handle = args[0];
    words.iter().map(|&word| Address { handle, word }).collect()
}

/// The word at `offset` of a structured element, with no sign if it ends a double that is zero.
///
/// Optimisation may change that sign. Outcomes compare other floats by value, but these by their bits.
pub(super) fn with_unsigned_zero(resource: &Resource, offset: u32, bits: u32) -> u32 {
    let is_in_double = scalar_at(resource, offset)
        .is_some_and(|it| (it.base, it.byte) == (BaseType::DOUBLE, Width::W32.bytes()));
    if is_in_double && u64::from(bits) == Width::W32.sign_bit() {
        0
    } else {
        bits
    }
}

/// If a word at `offset` of a structured element holds a `half`: each half of the word, with its
/// offset. `words` are what it holds, and what it held before the run.
pub(super) fn halves(
    resource: &Resource,
    offset: u32,
    words: [u32; 2],
) -> Option<[(u32, Written); 2]> {
    let halves = [0, Width::W16.bytes()].map(|byte| {
        let offset = offset.wrapping_add(byte);
        let is_float = scalar_at(resource, offset).is_some_and(|it| it.base == BaseType::FLOAT16);
        let ty = if is_float { Type::Half } else { Type::Int16 };
        let [now, initial] = words.map(|word| (word >> (byte * u8::BITS) & HALF_MASK).into());
        let initial = Some(narrowed(initial, ty));
        (
            offset,
            Written {
                initial,
                ..written(now, ty)
            },
        )
    });
    let has_float = halves.iter().any(|(_, it)| it.is_float == Some(true));
    has_float.then_some(halves)
}

impl Machine<'_> {
    /// Runs a load, a store or an atomic of a buffer whose lanes are not words.
    pub fn access_at_width(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
    ) -> [u64; 4] {
        let inst = &function[id];
        let args = self.operands(thread, function, id, 0);
        self.note_status(thread, id, inst.op, &args);
        let only_helps = thread.identity.is_helper || thread.is_discarded;
        let is_skipped = only_helps && inst.op.effect() == Effect::Writes;
        let Some(view) = self.view(args[0]).filter(|_| !is_skipped) else {
            return [self.garbage_of_any_width(inst.ty); 4];
        };
        let mut data = [None; 4];
        let values = &function.args(id)[inst.op.positions(Role::Data)];
        for (bits, &value) in data.iter_mut().zip(values) {
            *bits = value
                .is_some()
                .then(|| self.read(thread, function, value, 0));
        }
        if let Op::Atomic(op) = inst.op {
            let [value, compare, ..] = data.map(|bits| bits.unwrap_or(0));
            return [self.wide_atomic(op, view, &args, [value, compare]); 4];
        }
        let width = function.moved_width(id);
        let mut results = [0; 4];
        for (lane, result) in results.iter_mut().enumerate() {
            for (shift, part) in [0, u32::BITS]
                .into_iter()
                .zip(parts(view, &args, width, lane))
            {
                if let Some(bits) = data[lane] {
                    self.store(view, part, (bits >> shift) as u32);
                } else if lane < inst.lanes() {
                    *result |= u64::from(self.load(view, part)) << shift & width.mask();
                }
            }
        }
        results
    }

    /// Updates a 64-bit integer, and gives what it held.
    fn wide_atomic(
        &mut self,
        op: AtomicOp,
        view: View<'_>,
        args: &[u32],
        [value, compare]: [u64; 2],
    ) -> u64 {
        let words = [0, 1].map(|lane| atomic_address(view, args, lane));
        let [low, high] = words.map(|word| u64::from(self.current(view, word)));
        let old = low | high << u32::BITS;
        let new = op.evaluate_at(Width::W64, [old, value, compare]);
        for (word, bits) in words.into_iter().zip([new, new >> u32::BITS]) {
            self.touch(view, word, Touch::Atomic);
            self.set(view, word, bits as u32);
        }
        old
    }
}
