//! Writes the copies that allocation leaves: into gathered operands, into outputs, and into parameters at jumps.
//!
//! The copies at one point happen as if at once. Those between the same two registers become one instruction.

use hlslc_common::Span;
use hlslc_common::arithmetic::Alu;
use hlslc_common::id_arena::Arena;
use hlslc_common::signature::Element;
use hlslc_vsir::{Allocation, BlockId, ElementId, Function, Inst, InstId, Op, Value};
use smallvec::SmallVec;

use super::gather::Gathered;
use super::outputs::share_register;
use crate::machine::registers::{MOST_SEARCHED, Reader, Turn, turns};
use crate::machine::{block_ids, matters, substitute};

#[derive(Clone, Copy)]
struct Copy {
    source: Value,
    home: Allocation,
    reader: Reader,
}

type Move = SmallVec<[Copy; 4]>;

pub(super) fn write_copies(
    function: &mut Function,
    elements: &Arena<Element, ElementId>,
    gathered: Vec<Gathered>,
) {
    let renamed = if gathered.is_empty() {
        Vec::new()
    } else {
        vec![Value::NONE; function.value_count()]
    };
    let mut gathered = gathered.into_iter().peekable();
    let scratch = function.temps;
    let mut writer = Writer {
        function,
        elements,
        block: Function::ENTRY,
        span: Span::default(),
        insts: Vec::new(),
        moves: Vec::new(),
        renamed,
        scratch,
    };
    for block in block_ids(writer.function) {
        writer.block = block;
        let old = std::mem::take(&mut writer.function[block].insts);
        writer.insts.reserve(old.len() + 4);
        for id in old {
            if let Op::Output(element) = writer.function[id].op {
                writer.add_output(id, element);
                continue;
            }
            if writer.function[id].op.is_machine_operand() && writer.moves.is_empty() {
                writer.insts.push(id);
                continue;
            }
            writer.flush();
            writer.span = writer.function[id].span;
            while let Some(Gathered { copy, .. }) = gathered.next_if(|next| next.user == id) {
                let (source, home) = (
                    writer.function.args(copy)[0],
                    writer.function.allocation(copy.lane(0)),
                );
                writer.add(Copy {
                    source,
                    home,
                    reader: Reader::Users(copy.lane(0)),
                });
            }
            writer.flush();
            writer.insts.push(id);
        }
        writer.flush();
        writer.add_jump();
        writer.flush();
        writer.function[block].insts = std::mem::take(&mut writer.insts);
    }
    let renamed = writer.renamed;
    if !renamed.is_empty() {
        substitute(function, &renamed);
    }
}

struct Writer<'a> {
    function: &'a mut Function,
    elements: &'a Arena<Element, ElementId>,
    block: BlockId,
    span: Span,
    /// The block so far.
    insts: Vec<InstId>,
    /// The copies at the current point.
    moves: Vec<Move>,
    /// What each gathered lane has become.
    renamed: Vec<Value>,
    /// The first register that holds nothing between jumps.
    scratch: u32,
}

impl Writer<'_> {
    fn add_output(&mut self, id: InstId, element: ElementId) {
        self.span = self.function[id].span;
        for lane in 0..self.function.args(id).len() {
            let (source, home) = (
                self.function.args(id)[lane],
                Allocation::Output {
                    element,
                    lane: lane as u8,
                },
            );
            if matters(self.function, source) {
                if self.moves.iter().flatten().any(|copy| copy.home == home) {
                    self.flush();
                }
                self.add(Copy {
                    source,
                    home,
                    reader: Reader::Nobody,
                });
            }
        }
    }

    fn add_jump(&mut self) {
        let Some(target) = self.function[self.block].terminator.receiver() else {
            return;
        };
        self.span = self.function[self.block].span;
        for position in 0..self.function[target].params.len() {
            let (source, home) = (
                self.function[self.block].terminator.args()[position],
                self.function
                    .allocation(self.function[target].params[position].lane(0)),
            );
            if matters(self.function, source) && self.function.allocation(source) != home {
                self.add(Copy {
                    source,
                    home,
                    reader: Reader::Jump(position),
                });
            }
        }
    }

    fn add(&mut self, copy: Copy) {
        let function = &*self.function;
        let is_one_move = |other: &Copy| {
            let same_target = match (copy.home, other.home) {
                (Allocation::Output { element: a, .. }, Allocation::Output { element: b, .. }) => {
                    share_register(self.elements, a, b)
                }
                (a, b) => register(a).is_some() && register(a) == register(b),
            };
            same_target
                && function[copy.source.inst()].precision == function[other.source.inst()].precision
                && match (
                    function.op(copy.source),
                    register(function.allocation(copy.source)),
                ) {
                    (Op::Const(_), _) => function.constant(other.source).is_some(),
                    (_, None) => function.are_in_one_row(copy.source, other.source),
                    (_, from) => from == register(function.allocation(other.source)),
                }
        };
        match self
            .moves
            .iter_mut()
            .rev()
            .take(MOST_SEARCHED)
            .find(|copies| copies.len() < 4 && is_one_move(&copies[0]))
        {
            Some(copies) => copies.push(copy),
            None => self.moves.push(smallvec::smallvec![copy]),
        }
    }

    #[inline]
    fn flush(&mut self) {
        if !self.moves.is_empty() {
            self.write_moves();
        }
    }

    fn write_moves(&mut self) {
        let (mut moves, mut spare) = (std::mem::take(&mut self.moves), self.scratch);
        let copies = || {
            moves
                .iter()
                .enumerate()
                .flat_map(|(at, copies)| copies.iter().map(move |copy| (at, copy)))
        };
        let (writes, reads) = (
            copies().map(|(at, it)| (at, it.home)),
            copies().map(|(at, it)| (at, it.source)),
        );
        for turn in turns(self.function, moves.len(), writes, reads) {
            match turn {
                Turn::Write(at) => _ = self.write(&moves[at]),
                Turn::SetAside(at) => {
                    self.set_aside(&mut moves[at], spare);
                    spare += 1;
                }
            }
        }
        self.function.temps = self.function.temps.max(spare);
        moves.clear();
        self.moves = moves;
    }

    /// Saves the sources of `copies` in the register `spare`, and has them read it.
    fn set_aside(&mut self, copies: &mut [Copy], spare: u32) {
        let save = |(component, copy): (u8, &Copy)| Copy {
            home: Allocation::Temp {
                register: spare,
                component,
            },
            reader: Reader::Nobody,
            ..*copy
        };
        let saves: Move = (0..).zip(&*copies).map(save).collect();
        let saved = self.write(&saves);
        copies
            .iter_mut()
            .zip(saved.lanes())
            .for_each(|(copy, lane)| copy.source = lane);
    }

    fn write(&mut self, copies: &[Copy]) -> InstId {
        let sources: SmallVec<[Value; 4]> = copies.iter().map(|copy| copy.source).collect();
        let mut inst = Inst::new(
            Op::Alu(Alu::Mov),
            self.function.ty(sources[0]),
            copies.len(),
            self.span,
        );
        inst.precision = self.function[sources[0].inst()].precision;
        let id = self.function.add(inst, &sources);
        self.insts.push(id);
        self.function
            .allocations
            .resize(self.function.value_count(), Allocation::None);
        for (copy, result) in copies.iter().zip(id.lanes()) {
            self.function.allocations[result.index()] = copy.home;
            match copy.reader {
                Reader::Nobody => {}
                Reader::Users(lane) => self.renamed[lane.index()] = result,
                Reader::Jump(position) => {
                    self.function[self.block].terminator.args_mut()[position] = result
                }
            }
        }
        id
    }
}

fn register(home: Allocation) -> Option<u32> {
    if let Allocation::Temp { register, .. } = home {
        Some(register)
    } else {
        None
    }
}
