//! Splits lanewise work into instructions that the machine has: one register for the result and for each operand, and
//! a swizzle that exists. Outputs and the arguments of jumps become copies on the way.
//!
//! The lanes of one instruction, or of one jump, happen as if at once, so no piece may overwrite what a later one reads.

use hlslc_common::Flags;
use hlslc_common::abilities::{Abilities, Can, component_of};
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Allocation, BlockId, Function, Inst, InstId, Op, Program, Type, Value};
use smallvec::SmallVec;

use crate::d3d9::operands::{fixed_component, fixed_results, literal};
use crate::machine::registers::{MOVES_SEARCHED, MoveStep, Reader, sequence_moves};
use crate::machine::{block_ids, rename};

#[derive(Clone, Copy)]
struct Lane {
    args: [Value; 3],
    home: Allocation,
    reader: Reader,
}

impl Lane {
    fn copy(source: Value, home: Allocation, reader: Reader) -> Self {
        Self {
            args: [source, Value::NONE, Value::NONE],
            home,
            reader,
        }
    }
}

struct Piece {
    inst: Inst,
    lanes: SmallVec<[Lane; 4]>,
}

pub(super) fn split(program: &Program, abilities: &Abilities, function: &mut Function) {
    let (renamed, scratch) = (vec![Value::NONE; function.value_count()], function.temps);
    let mut splitter = Splitter {
        program,
        abilities,
        function,
        block: Function::ENTRY,
        insts: Vec::new(),
        pieces: Vec::new(),
        renamed,
        scratch,
    };
    for block in block_ids(splitter.function) {
        splitter.block = block;
        splitter
            .insts
            .reserve(splitter.function[block].insts.len() + 4);
        for id in std::mem::take(&mut splitter.function[block].insts) {
            rename(splitter.function.args_mut(id), &splitter.renamed);
            splitter.instruction(id);
        }
        rename(
            splitter.function[block].terminator.args_mut(),
            &splitter.renamed,
        );
        splitter.jump();
        splitter.function[block].insts = std::mem::take(&mut splitter.insts);
    }
}

struct Splitter<'a> {
    program: &'a Program,
    abilities: &'a Abilities,
    function: &'a mut Function,
    block: BlockId,
    /// The block so far.
    insts: Vec<InstId>,
    /// Empty between instructions.
    pieces: Vec<Piece>,
    /// By value: what it has become.
    renamed: Vec<Value>,
    /// The first register that holds nothing between instructions.
    scratch: u32,
}

const MOV: Op = Op::Alu(Alu::Mov);

impl Splitter<'_> {
    fn instruction(&mut self, id: InstId) {
        let (function, inst) = (&*self.function, self.function[id]);
        let args = function.args(id);
        let lanes: SmallVec<[Lane; 4]> = match inst.op {
            Op::Output(element) => {
                let written = (0..).zip(args).filter(|(_, arg)| arg.is_some());
                written
                    .map(|(lane, &arg)| {
                        Lane::copy(arg, Allocation::Output { element, lane }, Reader::Nobody)
                    })
                    .collect()
            }
            op if op.is_lanewise()
                && inst.lanes() > 1
                && fixed_results(self.abilities, op).is_none() =>
            {
                if self.is_one_piece(id) {
                    return self.insts.push(id);
                }
                let lane = |result: Value| Lane {
                    args: std::array::from_fn(|at| {
                        args.get(at * inst.lanes() + result.lane())
                            .copied()
                            .unwrap_or_default()
                    }),
                    home: function.allocation(result),
                    reader: Reader::Users(result),
                };
                id.lanes()
                    .into_iter()
                    .map(lane)
                    .filter(|lane| lane.home != Allocation::None)
                    .collect()
            }
            MOV if inst.flags.is_empty() => {
                smallvec::smallvec![Lane::copy(
                    args[0],
                    function.allocation(id.lane(0)),
                    Reader::Users(id.lane(0))
                )]
            }
            _ => return self.insts.push(id),
        };
        let mut inst = inst;
        (inst.op, inst.ty) = (
            if inst.op.is_lanewise() { inst.op } else { MOV },
            Type::Float,
        );
        self.write_all(inst, &lanes);
    }

    /// Whether arithmetic can stay as it is, on a machine that has every swizzle.
    fn is_one_piece(&self, id: InstId) -> bool {
        let (function, inst) = (&*self.function, &self.function[id]);
        let is_one_operand = |lanes: &[Value]| {
            lanes[1..]
                .iter()
                .all(|&lane| is_one_operand(function, lanes[0], lane))
        };
        let is_beside_first = |&result: &Value| {
            is_one_register(function.allocation(id.lane(0)), function.allocation(result))
        };
        self.abilities.can(Can::SWIZZLE)
            && !matches!(inst.op, MOV)
            && id.lanes()[1..inst.lanes()].iter().all(is_beside_first)
            && function.args(id).chunks(inst.lanes()).all(is_one_operand)
    }

    fn jump(&mut self) {
        let (function, block) = (&*self.function, &self.function[self.block]);
        let Some(target) = block.terminator.receiver() else {
            return;
        };
        let pairs = block
            .terminator
            .args()
            .iter()
            .zip(&function[target].params)
            .enumerate();
        let lanes = pairs.map(|(at, (&arg, param))| {
            Lane::copy(arg, function.allocation(param.lane(0)), Reader::Jump(at))
        });
        let lanes: Vec<Lane> = lanes
            .filter(|it| it.home != Allocation::None && function.op(it.args[0]) != Op::Undef)
            .collect();
        self.write_all(Inst::new(MOV, Type::Float, 1, block.span), &lanes);
    }

    fn component(&self, home: Allocation) -> usize {
        match home {
            Allocation::Temp { component, .. } => component.into(),
            Allocation::Output { element, lane } => {
                component_of(&self.program.elements[element], lane).into()
            }
            Allocation::None => 0,
        }
    }

    fn can_join(&self, lanes: &[Lane], new: &Lane) -> bool {
        let function = &*self.function;
        let has_swizzle = |operand: usize| {
            let mut wanted = [None; 4];
            for lane in lanes.iter().chain([new]) {
                let fixed = fixed_component(self.program, function, lane.args[operand]);
                wanted[self.component(lane.home)] = fixed.or(Some(
                    self.component(function.allocation(lane.args[operand])) as u8,
                ));
            }
            self.abilities.swizzle(wanted).is_some()
        };
        let is_readable = |operand: usize| {
            let (a, b) = (lanes[0].args[operand], new.args[operand]);
            let is_free = || self.abilities.can(Can::SWIZZLE) || function.constant(a).is_some();
            a.is_none() || (is_one_operand(function, a, b) && (is_free() || has_swizzle(operand)))
        };
        is_one_register(lanes[0].home, new.home) && (0..3).all(is_readable)
    }

    fn write_all(&mut self, inst: Inst, lanes: &[Lane]) {
        let (mut pieces, is_copy) = (std::mem::take(&mut self.pieces), matches!(inst.op, MOV));
        for lane in lanes {
            let is_there = self.function.allocation(lane.args[0]) == lane.home
                && !lane.args[0].has_modifiers();
            let oldest = pieces.len().saturating_sub(MOVES_SEARCHED);
            if is_copy && inst.flags.is_empty() && is_there {
                self.deliver(lane.reader, lane.args[0]);
            } else if let Some(piece) = pieces[oldest..]
                .iter_mut()
                .find(|piece| self.can_join(&piece.lanes, lane))
            {
                piece.lanes.push(*lane);
            } else {
                pieces.push(Piece {
                    inst,
                    lanes: smallvec::smallvec![*lane],
                });
            }
        }
        if is_copy && lanes.len() <= 4 {
            self.blend(&mut pieces);
        }
        let lanes = || {
            pieces
                .iter()
                .enumerate()
                .flat_map(|(at, piece)| piece.lanes.iter().map(move |lane| (at, lane)))
        };
        let writes = lanes().map(|(at, lane)| (at, lane.home));
        let reads = lanes().flat_map(|(at, lane)| lane.args.map(|arg| (at, arg)));
        let mut spare = self.scratch;
        for step in sequence_moves(self.function, pieces.len(), writes, reads) {
            match step {
                MoveStep::Write(at) => _ = self.write(&pieces[at]),
                MoveStep::ToScratch(at) => {
                    self.set_aside(&mut pieces[at], spare);
                    spare += 1;
                }
            }
        }
        self.function.temps = self.function.temps.max(spare);
        pieces.clear();
        self.pieces = pieces;
    }

    /// Computes `piece` in the register `spare`, and leaves it a copy from there.
    fn set_aside(&mut self, piece: &mut Piece, spare: u32) {
        let aside = |lane: &Lane| Lane {
            home: Allocation::Temp {
                register: spare,
                component: self.component(lane.home) as u8,
            },
            reader: Reader::Nobody,
            ..*lane
        };
        let id = self.write(&Piece {
            inst: piece.inst,
            lanes: piece.lanes.iter().map(aside).collect(),
        });
        piece.inst = Inst::new(MOV, Type::Float, 1, piece.inst.span);
        for (lane, held) in piece.lanes.iter_mut().zip(id.lanes()) {
            *lane = Lane::copy(held, lane.home, lane.reader);
        }
    }

    /// Makes one `mad` of the copies of an input and of literals into one register, as in `float4(position, 1)`.
    fn blend(&mut self, pieces: &mut Vec<Piece>) {
        let function = &mut *self.function;
        pieces.sort_by_key(|piece| function.constant(piece.lanes[0].args[0]).is_some());
        let [input, literals] = &mut pieces[..] else {
            return;
        };
        let source = input.lanes[0].args[0];
        let mut words: SmallVec<[u32; 6]> = literals
            .lanes
            .iter()
            .filter_map(|it| function.constant(it.args[0]))
            .collect();
        let is_one_register = is_one_register(input.lanes[0].home, literals.lanes[0].home);
        let is_possible =
            !words.is_empty() && is_one_register && matches!(function.op(source), Op::Input(_));
        words.retain(|word| *word != 0 && *word != 1f32.to_bits());
        let is_allowed =
            self.abilities.can(Can::SWIZZLE) && !self.program.flags.contains(Flags::IEEE_STRICT);
        if !(is_possible && is_allowed && words.len() <= 2) {
            return;
        }
        let (zero, one) = (literal(function, 0.0), literal(function, 1.0));
        input.inst.op = Op::Alu(Alu::FMad);
        input
            .lanes
            .iter_mut()
            .for_each(|lane| lane.args = [lane.args[0], one, zero]);
        input.lanes.extend(literals.lanes.iter().map(|lane| Lane {
            args: [source, zero, lane.args[0]],
            ..*lane
        }));
        pieces.pop();
    }

    fn write(&mut self, piece: &Piece) -> InstId {
        let mut args = SmallVec::<[Value; 12]>::new();
        for operand in (0..3).take_while(|&operand| piece.lanes[0].args[operand].is_some()) {
            piece
                .lanes
                .iter()
                .for_each(|lane| args.push(lane.args[operand]));
        }
        let id = self.function.add(piece.inst, &args);
        self.function[id].set_lanes(piece.lanes.len());
        self.insts.push(id);
        self.function
            .allocations
            .resize(self.function.value_count(), Allocation::None);
        for (lane, result) in piece.lanes.iter().zip(id.lanes()) {
            self.function.allocations[result.index()] = lane.home;
            self.deliver(lane.reader, result);
        }
        id
    }

    fn deliver(&mut self, reader: Reader, value: Value) {
        match reader {
            Reader::Nobody => {}
            Reader::Users(old) => self.renamed[old.index()] = value,
            Reader::Jump(position) => {
                self.function[self.block].terminator.args_mut()[position] = value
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
fn is_one_operand(function: &Function, a: Value, b: Value) -> bool {
    let is_one_place = || {
        is_one_register(function.allocation(a), function.allocation(b))
            || function.are_in_one_row(a, b)
    };
    (b.plain().modified_like(a) == b && is_one_place())
        || (function.constant(a).is_some() && function.constant(b).is_some())
}
