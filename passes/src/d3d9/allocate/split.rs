//! Splits lanewise work into *pieces*: instructions that the machine has, with one register for the
//! result and for each operand, and a swizzle that exists. Outputs and the arguments of jumps
//! become copies on the way.
//!
//! The lanes of one instruction, or of one jump, happen as if at once, so no piece may overwrite
//! what a later one reads. That is the problem of a parallel move, and [`sequence_moves`] solves
//! it.

use hlslc_common::abilities::component_of;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Allocation, BlockId, Function, Inst, InstId, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Allocator;
use crate::d3d9::operands::{fixed_component, fixed_results, literal};
use crate::machine::registers::{MOVES_SEARCHED, MoveStep, Reader, sequence_moves};
use crate::machine::{COMPONENTS, rename};

const MOV: Op = Op::Alu(Alu::Mov);

/// The most operands of a lanewise instruction.
const OPERANDS: usize = 3;

/// The work of one lane.
#[derive(Clone, Copy)]
struct Lane {
    /// Absent past the operation's arity.
    args: [Value; OPERANDS],
    destination: Allocation,
    reader: Reader,
}

impl Lane {
    fn copy(source: Value, destination: Allocation, reader: Reader) -> Self {
        let args = [source, Value::NONE, Value::NONE];
        Self {
            args,
            destination,
            reader,
        }
    }
}

type Lanes = SmallVec<[Lane; COMPONENTS]>;

struct Piece {
    /// Its operation, flags, precision and span.
    inst: Inst,
    lanes: Lanes,
}

impl Allocator<'_> {
    pub(super) fn split(&self, function: &mut Function) {
        let mut splitter = Splitter {
            allocator: self,
            renamed: vec![Value::NONE; function.value_count()],
            first_scratch: function.temps,
            function,
            block: Function::ENTRY,
            insts: Vec::new(),
            pieces: Vec::new(),
        };
        for block in splitter.function.block_ids() {
            splitter.split_block(block);
        }
        let renamed = splitter.renamed;
        function.rebind(|_, mut value| {
            rename(std::slice::from_mut(&mut value), &renamed);
            value
        });
    }
}

struct Splitter<'a> {
    allocator: &'a Allocator<'a>,
    function: &'a mut Function,
    block: BlockId,
    /// The block so far.
    insts: Vec<InstId>,
    /// A buffer, which is empty between instructions.
    pieces: Vec<Piece>,
    /// By value: what it has become.
    renamed: Vec<Value>,
    /// The first register that holds nothing between instructions.
    first_scratch: u32,
}

impl Splitter<'_> {
    fn split_block(&mut self, block: BlockId) {
        /// Room for further pieces.
        const SPARE: usize = 4;
        let insts = std::mem::take(&mut self.function[block].insts);
        self.block = block;
        self.insts.reserve(insts.len() + SPARE);
        // A definition comes before its uses in the order of the blocks, so one sweep renames all.
        for id in insts {
            rename(self.function.args_mut(id), &self.renamed);
            self.split_instruction(id);
        }
        rename(self.function[block].terminator.args_mut(), &self.renamed);
        self.copy_jump_arguments();
        self.function[block].insts = std::mem::take(&mut self.insts);
    }

    fn split_instruction(&mut self, id: InstId) {
        let mut inst = self.function[id];
        let mut lanes = Lanes::new();
        if let Op::Output(element) = inst.op {
            inst.op = MOV;
            for (lane, &arg) in (0..).zip(self.function.args(id)) {
                if arg.is_some() {
                    lanes.push(Lane::copy(
                        arg,
                        Allocation::Output { element, lane },
                        Reader::Nobody,
                    ));
                }
            }
        } else if self.stays_whole(id) {
            self.insts.push(id);
            return;
        } else {
            for result in id.lanes() {
                lanes.extend(self.lane_of(result));
            }
        }
        inst.ty = Type::Float;
        self.write_all(inst, &lanes);
    }

    /// Gives `None` if nothing reads `result`.
    fn lane_of(&self, result: Value) -> Option<Lane> {
        let destination = self.function.allocation(result);
        if destination == Allocation::None {
            return None;
        }
        let id = result.inst();
        let mut args = [Value::NONE; OPERANDS];
        for (arg, operand) in args
            .iter_mut()
            .zip(self.function.args(id).chunks(self.function[id].lanes()))
        {
            *arg = operand[result.lane()];
        }
        Some(Lane {
            args,
            destination,
            reader: Reader::Users(result),
        })
    }

    /// Whether `id` is one machine instruction as it is. A copy never counts as one, since some of
    /// its lanes may be in place already.
    fn stays_whole(&self, id: InstId) -> bool {
        let function = &*self.function;
        let inst = &function[id];
        if !inst.op.is_lanewise() || fixed_results(&self.allocator.abilities, inst.op).is_some() {
            return true;
        }
        let is_copy = matches!(inst.op, MOV);
        if inst.lanes() == 1 {
            return !(is_copy && inst.flags.is_empty());
        }
        let first = function.allocation(id.lane(0));
        let is_beside_first = |&result: &Value| is_one_register(first, function.allocation(result));
        let is_one_operand = |lanes: &[Value]| {
            lanes[1..]
                .iter()
                .all(|&lane| fit_one_operand(function, lanes[0], lane))
        };
        self.allocator.has_any_swizzle()
            && !is_copy
            && id.lanes()[1..inst.lanes()].iter().all(is_beside_first)
            && function.args(id).chunks(inst.lanes()).all(is_one_operand)
    }

    fn copy_jump_arguments(&mut self) {
        let function = &*self.function;
        let block = &function[self.block];
        let Some(target) = block.terminator.receiver() else {
            return;
        };
        let mut lanes = Vec::new();
        for (position, &arg) in block.terminator.args().iter().enumerate() {
            let destination = function.allocation(function[target].params[position].lane(0));
            if destination != Allocation::None && function.op(arg) != Op::Undef {
                lanes.push(Lane::copy(arg, destination, Reader::Jump(position)));
            }
        }
        self.write_all(Inst::new(MOV, Type::Float, 1, block.span), &lanes);
    }

    fn component(&self, allocation: Allocation) -> u8 {
        match allocation {
            Allocation::Temp { component, .. } => component,
            Allocation::Output { element, lane } => {
                component_of(&self.allocator.program.elements[element], lane)
            }
            Allocation::None => 0,
        }
    }

    /// Whether one instruction can do the work of `lanes` and of `new`.
    fn can_join(&self, lanes: &[Lane], new: &Lane) -> bool {
        let function = &*self.function;
        let is_readable = |operand: usize| {
            let first = lanes[0].args[operand];
            if first.is_none() {
                return true;
            }
            // The writer lays literals out to suit their readers.
            fit_one_operand(function, first, new.args[operand])
                && (self.allocator.has_any_swizzle()
                    || function.constant(first).is_some()
                    || self.has_swizzle(lanes.iter().chain([new]), operand))
        };
        is_one_register(lanes[0].destination, new.destination) && (0..OPERANDS).all(is_readable)
    }

    /// Whether a swizzle of the profile brings `operand` of each lane to that lane's destination.
    fn has_swizzle<'l>(&self, lanes: impl Iterator<Item = &'l Lane>, operand: usize) -> bool {
        let mut wanted = [None; COMPONENTS];
        for lane in lanes {
            let source = lane.args[operand];
            let fixed = fixed_component(self.allocator.program, self.function, source);
            let component = fixed.unwrap_or(self.component(self.function.allocation(source)));
            wanted[usize::from(self.component(lane.destination))] = Some(component);
        }
        self.allocator.abilities.swizzle(wanted).is_some()
    }

    /// Does the work of `lanes` in as few instructions like `inst` as first fit finds.
    fn write_all(&mut self, inst: Inst, lanes: &[Lane]) {
        let mut pieces = std::mem::take(&mut self.pieces);
        let is_copy = matches!(inst.op, MOV);
        for lane in lanes {
            let source = lane.args[0];
            let is_in_place = is_copy
                && inst.flags.is_empty()
                && self.function.allocation(source) == lane.destination
                && !source.has_modifiers();
            let oldest = pieces.len().saturating_sub(MOVES_SEARCHED);
            if is_in_place {
                self.deliver(lane.reader, source);
            } else if let Some(piece) = pieces[oldest..]
                .iter_mut()
                .find(|it| self.can_join(&it.lanes, lane))
            {
                piece.lanes.push(*lane);
            } else {
                pieces.push(Piece {
                    inst,
                    lanes: smallvec![*lane],
                });
            }
        }
        if is_copy && lanes.len() <= COMPONENTS {
            pieces.sort_by_key(|piece| self.function.constant(piece.lanes[0].args[0]).is_some());
            self.blend_input_and_literals(&mut pieces);
        }
        self.write_in_order(&mut pieces);
        pieces.clear();
        self.pieces = pieces;
    }

    fn write_in_order(&mut self, pieces: &mut [Piece]) {
        let lanes = || {
            let numbered = pieces.iter().enumerate();
            numbered
                .flat_map(|(position, piece)| piece.lanes.iter().map(move |lane| (position, lane)))
        };
        let writes = lanes().map(|(position, lane)| (position, lane.destination));
        let reads = lanes().flat_map(|(position, lane)| lane.args.map(|arg| (position, arg)));
        let mut scratch = self.first_scratch;
        for step in sequence_moves(self.function, pieces.len(), writes, reads) {
            match step {
                MoveStep::Write(position) => {
                    self.write(&pieces[position]);
                }
                MoveStep::ToScratch(position) => {
                    self.write_to_scratch(&mut pieces[position], scratch);
                    scratch += 1;
                }
            }
        }
        self.function.temps = self.function.temps.max(scratch);
    }

    /// Computes `piece` in the register `scratch`, and leaves it a copy from there. Each lane keeps
    /// its component, so the swizzles still exist and the copy needs none.
    fn write_to_scratch(&mut self, piece: &mut Piece, scratch: u32) {
        let diverted = |lane: &Lane| Lane {
            args: lane.args,
            destination: Allocation::Temp {
                register: scratch,
                component: self.component(lane.destination),
            },
            reader: Reader::Nobody,
        };
        let lanes = piece.lanes.iter().map(diverted).collect();
        let id = self.write(&Piece {
            inst: piece.inst,
            lanes,
        });
        piece.inst = Inst::new(MOV, Type::Float, 1, piece.inst.span);
        for (lane, held) in piece.lanes.iter_mut().zip(id.lanes()) {
            *lane = Lane::copy(held, lane.destination, lane.reader);
        }
    }

    /// Makes one `mad` of the copies of an input and of literals into one register, as in
    /// `float4(position, 1)`: each lane is `input * 1 + 0` or `input * 0 + literal`.
    fn blend_input_and_literals(&mut self, pieces: &mut Vec<Piece>) {
        let [input, literals] = &mut pieces[..] else {
            return;
        };
        let function = &mut *self.function;
        let source = input.lanes[0].args[0];
        let words = || {
            literals
                .lanes
                .iter()
                .filter_map(|lane| function.constant(lane.args[0]))
        };
        // All literals share one register with the 0 and the 1.
        let further_words = words().filter(|&word| word != 0 && word != 1f32.to_bits());
        let can_blend = matches!(function.op(source), Op::Input(_))
            && words().next().is_some()
            && further_words.count() <= COMPONENTS - 2
            && is_one_register(input.lanes[0].destination, literals.lanes[0].destination);
        if !(can_blend
            && self.allocator.has_any_swizzle()
            && self.allocator.may_copy_by_arithmetic())
        {
            return;
        }
        let zero = literal(function, 0.0);
        let one = literal(function, 1.0);
        input.inst.op = Op::Alu(Alu::FMad);
        for lane in &mut input.lanes {
            lane.args = [lane.args[0], one, zero];
        }
        for lane in &literals.lanes {
            input.lanes.push(Lane {
                args: [source, zero, lane.args[0]],
                ..*lane
            });
        }
        pieces.pop();
    }

    fn write(&mut self, piece: &Piece) -> InstId {
        let mut args = SmallVec::<[Value; OPERANDS * COMPONENTS]>::new();
        for operand in (0..OPERANDS).take_while(|&operand| piece.lanes[0].args[operand].is_some()) {
            for lane in &piece.lanes {
                args.push(lane.args[operand]);
            }
        }
        let id = self.function.add(piece.inst, &args);
        self.function[id].set_lanes(piece.lanes.len());
        self.insts.push(id);
        let value_count = self.function.value_count();
        self.function
            .allocations
            .resize(value_count, Allocation::None);
        for (lane, result) in piece.lanes.iter().zip(id.lanes()) {
            self.function.allocations[result.index()] = lane.destination;
            self.deliver(lane.reader, result);
        }
        id
    }

    /// Makes `reader` read `value`.
    fn deliver(&mut self, reader: Reader, value: Value) {
        match reader {
            Reader::Nobody => {}
            Reader::Users(old) => self.renamed[old.index()] = value,
            Reader::Jump(position) => {
                self.function[self.block].terminator.args_mut()[position] = value;
            }
        }
    }
}

fn is_one_register(a: Allocation, b: Allocation) -> bool {
    match (a, b) {
        (Allocation::Temp { register: a, .. }, Allocation::Temp { register: b, .. }) => a == b,
        (Allocation::Output { element: a, .. }, Allocation::Output { element: b, .. }) => a == b,
        _ => false,
    }
}

/// Whether one operand can read both values, given the swizzle.
fn fit_one_operand(function: &Function, a: Value, b: Value) -> bool {
    let has_same_modifiers = b.plain().modified_like(a) == b;
    let is_in_one_register = || {
        is_one_register(function.allocation(a), function.allocation(b))
            || function.are_in_one_row(a, b)
    };
    (has_same_modifiers && is_in_one_register())
        || (function.constant(a).is_some() && function.constant(b).is_some())
}
