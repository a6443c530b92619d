//! Splits lanewise work into instructions that the machine has: one register for the result and for each operand, and
//! a swizzle that exists. Outputs and the arguments of jumps become copies on the way.
//!
//! The lanes of one instruction, or of one jump, happen as if at once, so no piece may overwrite what a later one reads.

use hlslc_common::Flags;
use hlslc_common::abilities::{Abilities, Can, component_of};
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, Home, Inst, InstId, Op, Program, Type, Value};
use smallvec::SmallVec;

use crate::d3d9::operands::{block_ids, fixed_component, fixed_results, literal};

/// What waits for the result of a lane.
#[derive(Clone, Copy)]
enum Reader {
    Nobody,
    Users(Value),
    /// The argument at this position of the block's jump.
    Jump(usize),
}

#[derive(Clone, Copy)]
struct Lane {
    args: [Value; 3],
    home: Home,
    reader: Reader,
}

impl Lane {
    fn copy(source: Value, home: Home, reader: Reader) -> Self {
        Self { args: [source, Value::NONE, Value::NONE], home, reader }
    }
}

struct Piece {
    inst: Inst,
    lanes: SmallVec<[Lane; 4]>,
}

pub(super) fn split(program: &Program, abilities: &Abilities, function: &mut Function) {
    let (renamed, scratch) = (vec![Value::NONE; function.value_count()], function.temps);
    let mut splitter =
        Splitter { program, abilities, function, block: Function::ENTRY, insts: Vec::new(), renamed, scratch };
    for block in block_ids(splitter.function) {
        splitter.block = block;
        for id in std::mem::take(&mut splitter.function[block].insts) {
            rename(&splitter.renamed, splitter.function.args_mut(id));
            splitter.instruction(id);
        }
        rename(&splitter.renamed, splitter.function[block].end.args_mut());
        splitter.jump();
        splitter.function[block].insts = std::mem::take(&mut splitter.insts);
    }
}

fn rename(renamed: &[Value], values: &mut [Value]) {
    for value in values {
        if let Some(new) = renamed.get(value.index()).filter(|new| new.is_some()) {
            *value = new.modified_like(*value);
        }
    }
}

struct Splitter<'a> {
    program: &'a Program,
    abilities: &'a Abilities,
    function: &'a mut Function,
    block: BlockId,
    /// The block so far.
    insts: Vec<InstId>,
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
                written.map(|(lane, &arg)| Lane::copy(arg, Home::Output { element, lane }, Reader::Nobody)).collect()
            }
            op if op.is_lanewise() && inst.lanes() > 1 && fixed_results(self.abilities, op).is_none() => {
                let lane = |result: Value| Lane {
                    args: std::array::from_fn(|at| {
                        args.get(at * inst.lanes() + result.lane()).copied().unwrap_or_default()
                    }),
                    home: function.home(result),
                    reader: Reader::Users(result),
                };
                id.lanes().into_iter().map(lane).filter(|lane| lane.home != Home::None).collect()
            }
            MOV if inst.flags.is_empty() => {
                smallvec::smallvec![Lane::copy(args[0], function.home(id.lane(0)), Reader::Users(id.lane(0)))]
            }
            _ => return self.insts.push(id),
        };
        let mut inst = inst;
        (inst.op, inst.ty) = (if inst.op.is_lanewise() { inst.op } else { MOV }, Type::Float);
        self.write_all(inst, &lanes);
    }

    fn jump(&mut self) {
        let (function, block) = (&*self.function, &self.function[self.block]);
        let Some(target) = block.end.receiver() else { return };
        let pairs = block.end.args().iter().zip(&function[target].params).enumerate();
        let lanes = pairs.map(|(at, (&arg, param))| Lane::copy(arg, function.home(param.lane(0)), Reader::Jump(at)));
        let lanes: Vec<Lane> =
            lanes.filter(|it| it.home != Home::None && function.op(it.args[0]) != Op::Undef).collect();
        self.write_all(Inst::new(MOV, Type::Float, 1, block.span), &lanes);
    }

    fn component(&self, home: Home) -> usize {
        match home {
            Home::Temp { component, .. } => component.into(),
            Home::Output { element, lane } => component_of(&self.program.elements[element], lane).into(),
            Home::None => 0,
        }
    }

    fn can_join(&self, lanes: &[Lane], new: &Lane) -> bool {
        let function = &*self.function;
        let is_one_register = |a: Home, b: Home| match (a, b) {
            (Home::Temp { register: a, .. }, Home::Temp { register: b, .. }) => a == b,
            (Home::Output { element: a, .. }, Home::Output { element: b, .. }) => a == b,
            _ => false,
        };
        let is_one_operand = |operand: usize| {
            let (a, b) = (lanes[0].args[operand], new.args[operand]);
            if a.is_none() || (function.constant(a).is_some() && function.constant(b).is_some()) {
                return true;
            }
            let mut wanted = [None; 4];
            for lane in lanes.iter().chain([new]) {
                let fixed = fixed_component(self.program, function, lane.args[operand]);
                wanted[self.component(lane.home)] =
                    fixed.or(Some(self.component(function.home(lane.args[operand])) as u8));
            }
            (function.same_place(a, b) || is_one_register(function.home(a), function.home(b)))
                && b.plain().modified_like(a) == b
                && self.abilities.swizzle(wanted).is_some()
        };
        is_one_register(lanes[0].home, new.home) && (0..3).all(is_one_operand)
    }

    fn write_all(&mut self, inst: Inst, lanes: &[Lane]) {
        let mut pieces: Vec<Piece> = Vec::new();
        for lane in lanes {
            let is_there = self.function.home(lane.args[0]) == lane.home && !lane.args[0].has_modifiers();
            if inst.op == MOV && inst.flags.is_empty() && is_there {
                self.deliver(lane.reader, lane.args[0]);
            } else if let Some(piece) = pieces.iter_mut().find(|piece| self.can_join(&piece.lanes, lane)) {
                piece.lanes.push(*lane);
            } else {
                pieces.push(Piece { inst, lanes: smallvec::smallvec![*lane] });
            }
        }
        if inst.op == MOV && lanes.len() <= 4 {
            self.blend(&mut pieces);
        }
        let mut spare = self.scratch;
        while !pieces.is_empty() {
            let is_read = |at: usize, home: Home| {
                let others = pieces.iter().enumerate().filter(|&(other, _)| other != at).flat_map(|(_, it)| &it.lanes);
                others.flat_map(|lane| lane.args).any(|arg| reads(self.function, arg, home))
            };
            if let Some(ready) = (0..pieces.len()).find(|&at| !pieces[at].lanes.iter().any(|it| is_read(at, it.home))) {
                self.write(&pieces.remove(ready));
                continue;
            }
            // A cycle: one piece is computed aside, and copied when its place is free.
            let is_aside = |piece: &Piece| matches!(self.function.home(piece.lanes[0].args[0]), Home::Temp { register, .. } if register >= self.scratch);
            let at = pieces.iter().position(|piece| !is_aside(piece)).unwrap_or(0);
            let piece = &mut pieces[at];
            let aside = |lane: &Lane| Lane {
                home: Home::Temp { register: spare, component: self.component(lane.home) as u8 },
                reader: Reader::Nobody,
                ..*lane
            };
            let id = self.write(&Piece { inst: piece.inst, lanes: piece.lanes.iter().map(aside).collect() });
            piece.inst = Inst::new(MOV, Type::Float, 1, inst.span);
            piece
                .lanes
                .iter_mut()
                .zip(id.lanes())
                .for_each(|(lane, held)| *lane = Lane::copy(held, lane.home, lane.reader));
            spare += 1;
            self.function.temps = self.function.temps.max(spare);
        }
    }

    /// Makes one `mad` of the copies of an input and of literals into one register, as in `float4(position, 1)`.
    fn blend(&mut self, pieces: &mut Vec<Piece>) {
        let function = &mut *self.function;
        pieces.sort_by_key(|piece| function.constant(piece.lanes[0].args[0]).is_some());
        let [input, literals] = &mut pieces[..] else { return };
        let source = input.lanes[0].args[0];
        let mut words: SmallVec<[u32; 6]> =
            literals.lanes.iter().filter_map(|it| function.constant(it.args[0])).collect();
        let is_one_register = match (input.lanes[0].home, literals.lanes[0].home) {
            (Home::Temp { register: a, .. }, Home::Temp { register: b, .. }) => a == b,
            (Home::Output { element: a, .. }, Home::Output { element: b, .. }) => a == b,
            _ => false,
        };
        let is_possible = !words.is_empty() && is_one_register && matches!(function.op(source), Op::Input(_));
        words.retain(|word| *word != 0 && *word != 1f32.to_bits());
        let is_allowed = self.abilities.can(Can::SWIZZLE) && !self.program.flags.contains(Flags::IEEE_STRICT);
        if !(is_possible && is_allowed && words.len() <= 2) {
            return;
        }
        let (zero, one) = (literal(function, 0.0), literal(function, 1.0));
        input.inst.op = Op::Alu(Alu::FMad);
        input.lanes.iter_mut().for_each(|lane| lane.args = [lane.args[0], one, zero]);
        input.lanes.extend(literals.lanes.iter().map(|lane| Lane { args: [source, zero, lane.args[0]], ..*lane }));
        pieces.pop();
    }

    fn write(&mut self, piece: &Piece) -> InstId {
        let by_operand = (0..3).flat_map(|operand| piece.lanes.iter().map(move |lane| lane.args[operand]));
        let args: SmallVec<[Value; 12]> = by_operand.filter(|arg| arg.is_some()).collect();
        let id = self.function.add(piece.inst, &args);
        self.function[id].set_lanes(piece.lanes.len());
        self.insts.push(id);
        self.function.homes.resize(self.function.value_count(), Home::None);
        for (lane, result) in piece.lanes.iter().zip(id.lanes()) {
            self.function.homes[result.index()] = lane.home;
            self.deliver(lane.reader, result);
        }
        id
    }

    fn deliver(&mut self, reader: Reader, value: Value) {
        match reader {
            Reader::Nobody => {}
            Reader::Users(old) => self.renamed[old.index()] = value,
            Reader::Jump(position) => self.function[self.block].end.args_mut()[position] = value,
        }
    }
}

/// Whether reading `value` reads `home`, as itself or as an index.
fn reads(function: &Function, value: Value, home: Home) -> bool {
    let is_index = |&index: &Value| reads(function, index, home);
    value.is_some()
        && (function.home(value) == home
            || (function.op(value).is_operand() && function.args(value.inst()).iter().any(is_index)))
}
