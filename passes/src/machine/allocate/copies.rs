//! Writes the copies that allocation leaves: into scattered operands, into outputs, and into block
//! parameters at jumps. The last of these takes the function out of SSA form.
//!
//! The copies at one point of the code are parallel: all read before any writes. Those between the
//! same two registers become one *move*, an instruction of up to four lanes, and
//! [`sequence_moves`] orders the moves.

use hlslc_common::Span;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Allocation, BlockId, ElementId, Function, Inst, InstId, Op, Value};
use smallvec::SmallVec;

use super::coalesce::OperandCopy;
use super::outputs::{Elements, share_register};
use crate::machine::registers::{MOVES_SEARCHED, MoveStep, Reader, sequence_moves};
use crate::machine::{COMPONENTS, is_defined, substitute};

#[derive(Clone, Copy)]
struct LaneCopy {
    source: Value,
    destination: Allocation,
    reader: Reader,
}

type Move = SmallVec<[LaneCopy; COMPONENTS]>;

/// Returns the number of instructions that it added.
pub(super) fn write_copies(
    function: &mut Function,
    elements: &Elements,
    operand_copies: Vec<OperandCopy>,
) -> usize {
    let old_count = function.insts.len();
    let mut renamed = Vec::new();
    if !operand_copies.is_empty() {
        renamed.resize(function.value_count(), Value::NONE);
    }
    let mut writer = Writer {
        first_scratch: function.temps,
        function,
        elements,
        block: Function::ENTRY,
        span: Span::default(),
        insts: Vec::new(),
        moves: Vec::new(),
        renamed,
    };
    let mut operand_copies = operand_copies.as_slice();
    for block in writer.function.block_ids() {
        writer.write_block(block, &mut operand_copies);
    }
    let renamed = writer.renamed;
    if !renamed.is_empty() {
        substitute(function, &renamed);
    }
    function.insts.len() - old_count
}

struct Writer<'a> {
    function: &'a mut Function,
    elements: &'a Elements,
    block: BlockId,
    /// What the moves at the current point are for.
    span: Span,
    /// The block so far.
    insts: Vec<InstId>,
    /// The parallel moves at the current point.
    moves: Vec<Move>,
    /// By value: for each [`OperandCopy`], the lane of the move that stands for it.
    renamed: Vec<Value>,
    /// The first register that was not assigned. It and those after it are free to break cycles.
    first_scratch: u32,
}

impl Writer<'_> {
    /// Takes the copies for this block from the front of `operand_copies`.
    fn write_block(&mut self, block: BlockId, operand_copies: &mut &[OperandCopy]) {
        self.block = block;
        let old = std::mem::take(&mut self.function[block].insts);
        self.insts.reserve(old.len() + COMPONENTS);
        for id in old {
            match self.function[id].op {
                Op::Keep => {}
                // The copies of outputs in a row stay pending, so that they can be one move.
                Op::Output(element) => self.add_output(id, element),
                op if op.is_machine_operand() && self.moves.is_empty() => self.insts.push(id),
                _ => {
                    self.flush();
                    self.span = self.function[id].span;
                    while let [next, rest @ ..] = *operand_copies
                        && next.user == id
                    {
                        self.add_operand_copy(next.copy);
                        *operand_copies = rest;
                    }
                    self.flush();
                    self.insts.push(id);
                }
            }
        }
        self.flush();
        self.add_jump_arguments();
        self.flush();
        self.function[block].insts = std::mem::take(&mut self.insts);
    }

    fn add_operand_copy(&mut self, copy: InstId) {
        self.add(LaneCopy {
            source: self.function.args(copy)[0],
            destination: self.function.allocation(copy.lane(0)),
            reader: Reader::Users(copy.lane(0)),
        });
    }

    fn add_output(&mut self, id: InstId, element: ElementId) {
        self.span = self.function[id].span;
        for position in 0..self.function.args(id).len() {
            let source = self.function.args(id)[position];
            if !is_defined(self.function, source) {
                continue;
            }
            let lane = position as u8;
            let destination = Allocation::Output { element, lane };
            // Two writes of one lane are not parallel: the later one must win.
            let mut pending = self.moves.iter().flatten();
            if pending.any(|copy| copy.destination == destination) {
                self.flush();
            }
            self.add(LaneCopy {
                source,
                destination,
                reader: Reader::Nobody,
            });
        }
    }

    /// A block that passes arguments has only one successor. So its copies run on that edge alone,
    /// and no edge has to be split.
    fn add_jump_arguments(&mut self) {
        let Some(target) = self.function[self.block].terminator.receiver() else {
            return;
        };
        self.span = self.function[self.block].span;
        for position in 0..self.function[target].params.len() {
            let source = self.function[self.block].terminator.args()[position];
            let param = self.function[target].params[position].lane(0);
            let destination = self.function.allocation(param);
            if is_defined(self.function, source) && self.function.allocation(source) != destination
            {
                self.add(LaneCopy {
                    source,
                    destination,
                    reader: Reader::Jump(position),
                });
            }
        }
    }

    /// Adds a copy to the current point, as a further lane of a move if one suits it.
    fn add(&mut self, copy: LaneCopy) {
        let mut recent = (0..self.moves.len()).rev().take(MOVES_SEARCHED);
        match recent.find(|&position| self.can_join(&self.moves[position], &copy)) {
            Some(position) => self.moves[position].push(copy),
            None => self.moves.push(smallvec::smallvec![copy]),
        }
    }

    fn can_join(&self, lanes: &[LaneCopy], new: &LaneCopy) -> bool {
        let function = &*self.function;
        let old = &lanes[0];
        lanes.len() < COMPONENTS
            && self.are_one_destination(new.destination, old.destination)
            && function[new.source.inst()].precision == function[old.source.inst()].precision
            && are_one_source(function, new.source, old.source)
    }

    fn are_one_destination(&self, a: Allocation, b: Allocation) -> bool {
        match (a, b) {
            (Allocation::Output { element: a, .. }, Allocation::Output { element: b, .. }) => {
                share_register(self.elements, a, b)
            }
            _ => temporary(a).is_some() && temporary(a) == temporary(b),
        }
    }

    /// Ends the current point.
    #[inline]
    fn flush(&mut self) {
        if !self.moves.is_empty() {
            self.write_moves();
        }
    }

    fn write_moves(&mut self) {
        let mut moves = std::mem::take(&mut self.moves);
        let copies = || {
            let numbered = moves.iter().enumerate();
            numbered.flat_map(|(position, lanes)| lanes.iter().map(move |copy| (position, copy)))
        };
        let writes = copies().map(|(position, copy)| (position, copy.destination));
        let reads = copies().map(|(position, copy)| (position, copy.source));
        let mut scratch = self.first_scratch;
        for step in sequence_moves(self.function, moves.len(), writes, reads) {
            match step {
                MoveStep::Write(position) => {
                    self.write_move(&moves[position]);
                }
                MoveStep::ToScratch(position) => {
                    self.save_sources(&mut moves[position], scratch);
                    scratch += 1;
                }
            }
        }
        self.function.temps = self.function.temps.max(scratch);
        // The next point reuses the buffer.
        moves.clear();
        self.moves = moves;
    }

    /// Copies the sources of a move into the register `scratch`, and has the move read them there.
    fn save_sources(&mut self, lanes: &mut [LaneCopy], scratch: u32) {
        let mut saves = Move::new();
        for (component, copy) in (0..).zip(&*lanes) {
            saves.push(LaneCopy {
                source: copy.source,
                destination: Allocation::Temp {
                    register: scratch,
                    component,
                },
                reader: Reader::Nobody,
            });
        }
        let saved = self.write_move(&saves);
        for (copy, lane) in lanes.iter_mut().zip(saved.lanes()) {
            copy.source = lane;
        }
    }

    fn write_move(&mut self, lanes: &[LaneCopy]) -> InstId {
        let function = &mut *self.function;
        let sources: SmallVec<[Value; COMPONENTS]> = lanes.iter().map(|copy| copy.source).collect();
        let first = &function[sources[0].inst()];
        let mut inst = Inst::new(Op::Alu(Alu::Mov), first.ty, lanes.len(), self.span);
        inst.precision = first.precision;
        let id = function.add(inst, &sources);
        self.insts.push(id);

        let value_count = function.value_count();
        function.allocations.resize(value_count, Allocation::None);
        for (copy, result) in lanes.iter().zip(id.lanes()) {
            function.allocations[result.index()] = copy.destination;
            match copy.reader {
                Reader::Nobody => {}
                Reader::Users(old) => self.renamed[old.index()] = result,
                Reader::Jump(position) => {
                    function[self.block].terminator.args_mut()[position] = result;
                }
            }
        }
        id
    }
}

/// Whether one machine operand can read both values.
fn are_one_source(function: &Function, a: Value, b: Value) -> bool {
    match (function.op(a), temporary(function.allocation(a))) {
        (Op::Const(_), _) => function.constant(b).is_some(),
        (_, None) => function.are_in_one_row(a, b),
        (_, register) => register == temporary(function.allocation(b)),
    }
}

/// The number of the temporary register, if it is one.
fn temporary(allocation: Allocation) -> Option<u32> {
    match allocation {
        Allocation::Temp { register, .. } => Some(register),
        _ => None,
    }
}
