//! Turns a VSIR program of one block into code.
//!
//! Lanes are taken one at a time, and an instruction joins the one before it where their operands are neighbours.

use std::ops::Range;

use hlslc_backend_d3dbc::{ConstantTable, RegisterSet, TableEntry};
use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_common::reflection::Constant;
use hlslc_common::{Diagnostics, Reported, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{self as vsir, ElementId, Function, InstId, Program, ResourceId, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::run::INTEGER_OPERATIONS;
use super::{Code, File, Instruction, Lane, Op, Operand, Purpose};
use crate::fx4::Scalar;

/// FXC's code for what a target cannot express.
const UNSUPPORTED: u16 = 4532;
const BITWISE: u16 = 3535;

struct Selector<'a> {
    program: &'a Program,
    function: &'a Function,
    code: Code,
    /// Where each value is, by [`Value::index`].
    places: Vec<Option<Operand>>,
    /// The first register of each parameter, by its resource and its position there.
    parameters: FxHashMap<(ResourceId, usize), u32>,
    gathered: FxHashMap<SmallVec<[Operand; 4]>, Operand>,
    registers: u32,
    temps: u32,
}

/// Why an instruction has no translation: a code of FXC's, and what it is.
type Refusal = (u16, &'static str);

/// Where the results of a program go.
pub(crate) struct Results<'a> {
    /// The lanes of the output file that get a lane of an output element.
    pub place: &'a dyn Fn(ElementId, u32) -> Range<u32>,
    /// The type that the results have, and the one that a typed state wants.
    pub conversion: Option<(Scalar, Scalar)>,
}

/// The code for `program`.
pub(crate) fn select(
    program: &Program,
    purpose: Purpose,
    results: &Results<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Code, Reported> {
    let mut refuse = |span, (code, what): Refusal| {
        diagnostics.error(
            span,
            code,
            format!("{what} cannot be used in code that an effect or texture shader runs on the CPU"),
        )
    };
    let Some(entry) = program.entry else {
        return Err(refuse(Span::default(), (UNSUPPORTED, "a program with no entry")));
    };
    let function = &program.functions[entry];
    if function.blocks.len() > 1 {
        return Err(refuse(function[Function::ENTRY].span, (UNSUPPORTED, "control flow that cannot be flattened")));
    }
    let inputs = ConstantTable {
        creator: ConstantTable::CREATOR,
        target: "tx".into(),
        version: purpose as u32,
        flags: program.flags.bits() as u32 | 0x100,
        entries: Vec::new(),
    };
    let mut selector = Selector {
        program,
        function,
        code: Code { purpose, inputs, literals: Vec::new(), instructions: Vec::new() },
        places: vec![None; function.value_count()],
        parameters: FxHashMap::default(),
        gathered: FxHashMap::default(),
        registers: 0,
        temps: 0,
    };
    for id in function.placed() {
        selector.instruction(id, results).map_err(|refusal| refuse(function[id].span, refusal))?;
    }
    let mut code = selector.code;
    code.inputs.entries.sort_by(|a, b| a.name.cmp(&b.name));
    code.literals.resize(code.literals.len().next_multiple_of(4), 0);
    write_results_directly(&mut code.instructions, selector.temps);
    reuse_temps(&mut code.instructions, selector.temps);
    if code.fits() {
        Ok(code)
    } else {
        Err(refuse(function[Function::ENTRY].span, (UNSUPPORTED, "so much arithmetic")))
    }
}

impl Selector<'_> {
    fn is_typed(&self) -> bool {
        self.code.purpose == Purpose::TypedState
    }

    fn instruction(&mut self, id: InstId, results: &Results<'_>) -> Result<(), Refusal> {
        let (inst, args) = (&self.function[id], self.function.args(id));
        if inst.op.is_operand() {
            return Ok(());
        }
        let operands = args.iter().filter(|arg| arg.is_some()).map(|&arg| self.place(arg));
        let operands: SmallVec<[Operand; 8]> = operands.collect::<Result<_, _>>()?;
        let result = match inst.op {
            vsir::Op::Output(element) => {
                let lanes = (0..).zip(args).filter(|(_, arg)| arg.is_some());
                for ((lane, _), &operand) in lanes.zip(&operands) {
                    for offset in (results.place)(element, lane) {
                        self.result(operand, Operand::new(File::Output, offset), results.conversion);
                    }
                }
                return Ok(());
            }
            vsir::Op::Alu(alu) if self.is_typed() => self.typed(alu, &operands)?,
            vsir::Op::Alu(alu) => self.untyped(alu, inst.ty, &operands)?,
            vsir::Op::Dot => self.reduce(Op::Dot, operands.chunks(operands.len() / 2)),
            vsir::Op::Legacy(LegacyOp::Noise) => self.reduce(Op::Noise, operands.chunks(4)),
            vsir::Op::Load { .. } | vsir::Op::Store { .. } => {
                return Err((UNSUPPORTED, "an array that is written and indexed"));
            }
            other => return Err((UNSUPPORTED, other.name())),
        };
        self.places[id.lane(0).index()] = Some(result);
        Ok(())
    }

    fn result(&mut self, value: Operand, target: Operand, conversion: Option<(Scalar, Scalar)>) {
        let (op, sources): (Op, &[Operand]) = match conversion {
            Some((Scalar::Float, Scalar::Uint)) => (Op::FToU, &[value]),
            Some((Scalar::Int, Scalar::Float)) => (Op::IToF, &[value]),
            Some((Scalar::Uint, Scalar::Float)) => (Op::UToF, &[value]),
            Some((Scalar::Bool, Scalar::Float)) => (Op::Movc, &[value, self.float(1.0), self.literal(0)]),
            Some((Scalar::Bool, _)) => (Op::Movc, &[value, self.literal(1), self.literal(0)]),
            _ => (Op::Mov, &[value]),
        };
        self.emit_to(op, sources, Some(target));
    }

    /// Where `value` is. Operands of the machine get their place when they are first read.
    fn place(&mut self, value: Value) -> Result<Operand, Refusal> {
        if let Some(place) = self.places[value.index()] {
            return Ok(place);
        }
        let (inst, lane) = (self.function[value.inst()], value.lane() as u32);
        let index = self.function.args(value.inst()).first().filter(|index| index.is_some());
        let index = index.map(|&index| self.place(index).map(|place| self.direct(place))).transpose()?;
        let place = match inst.op {
            vsir::Op::Const(bits) => return Ok(self.literal(self.encode(inst.ty, bits))),
            vsir::Op::Undef => return Ok(self.literal(0)),
            vsir::Op::Uniform { resource, row } => self.parameter(resource, row * 16 + lane * 4),
            vsir::Op::Input(element) => {
                let is_size = self.program.elements[element].semantic.eq_ignore_ascii_case("PSIZE");
                Operand::new(File::Varying, u32::from(is_size) * 4 + lane)
            }
            vsir::Op::Table { variable, row } => {
                let first = self.code.literals.len().next_multiple_of(4);
                let rows = self.program.variables[variable].initial.as_flattened();
                let rows: Vec<_> = rows.iter().map(|&bits| self.encode(inst.ty, bits)).collect();
                let known = (0..first).step_by(4).find(|&at| self.code.literals[at..].starts_with(&rows));
                if known.is_none() {
                    self.code.literals.resize(first, 0);
                    self.code.literals.extend(rows);
                }
                Operand::new(File::Literal, known.unwrap_or(first) as u32 + row * 4 + lane)
            }
            other => return Err((UNSUPPORTED, other.name())),
        };
        Ok(*self.places[value.index()].insert(Operand { index, ..place }))
    }

    fn direct(&mut self, operand: Operand) -> Lane {
        if operand.index.is_some() { self.emit(Op::Mov, &[operand]) } else { operand }.lane
    }

    /// The lane that holds the word at `address` of a resource.
    fn parameter(&mut self, resource: ResourceId, address: u32) -> Operand {
        let constants = &self.program.resources[resource].constants;
        let holds = |constant: &Constant| (constant.offset..constant.offset + constant.size).contains(&address);
        let Some(position) = constants.iter().position(holds) else { return self.literal(0) };
        let constant = &constants[position];
        let first = *self.parameters.entry((resource, position)).or_insert_with(|| {
            let (first, count) = (self.registers, constant.size.div_ceil(16));
            self.registers += count;
            self.code.inputs.entries.push(TableEntry {
                name: constant.name.clone(),
                set: RegisterSet::Float,
                register: first as u16,
                count: count as u16,
                ty: constant.ty.clone(),
                default: Some(default_as_floats(constant)),
            });
            first
        });
        Operand::new(File::Parameter, first * 4 + (address - constant.offset) / 4)
    }

    fn encode(&self, ty: Type, bits: u32) -> u64 {
        match ty {
            _ if self.is_typed() => bits.into(),
            Type::Float => f64::from(f32::from_bits(bits)).to_bits(),
            Type::Bool => f64::from(bits != 0).to_bits(),
            _ => f64::from(bits as i32).to_bits(),
        }
    }

    fn literal(&mut self, bits: u64) -> Operand {
        const RECENT: usize = 64;
        let literals = &mut self.code.literals;
        let known = (literals.len().saturating_sub(RECENT)..literals.len()).find(|&at| literals[at] == bits);
        let at = known.unwrap_or_else(|| {
            literals.push(bits);
            literals.len() - 1
        });
        Operand::new(File::Literal, at as u32)
    }

    fn float(&mut self, value: f32) -> Operand {
        self.literal(self.encode(Type::Float, value.to_bits()))
    }

    fn new_temp(&mut self) -> Operand {
        self.temps += 1;
        Operand::new(File::Temp, (self.temps - 1) * 4)
    }

    fn emit(&mut self, op: Op, sources: &[Operand]) -> Operand {
        self.emit_to(op, sources, None)
    }

    fn emit_to(&mut self, op: Op, sources: &[Operand], target: Option<Operand>) -> Operand {
        if let Some(joined) = self.code.instructions.last_mut().and_then(|last| join(last, op, sources, target)) {
            return joined;
        }
        let target = target.unwrap_or_else(|| self.new_temp());
        self.code.instructions.push(Instruction { op, width: 1, broadcasts: false, sources: sources.into(), target });
        target
    }

    /// An operation on whole vectors, whose lanes must be neighbours.
    fn reduce(&mut self, op: Op, vectors: std::slice::Chunks<'_, Operand>) -> Operand {
        let (mut width, mut sources) = (0, SmallVec::new());
        for lanes in vectors {
            width = lanes.len() as u32;
            let in_place = lanes[0].lane.offset % 4 + width <= 4
                && (0..).zip(lanes).all(|(k, &lane)| lane == lanes[0].advanced(k));
            sources.push(if in_place { lanes[0] } else { self.gather(lanes) });
        }
        let target = match self.code.instructions.last() {
            // The next dot product may want these results as a vector.
            Some(last)
                if last.op == op
                    && last.target.lane.offset % 4 < 3
                    && last.target.lane.file == File::Temp
                    && !sources.iter().any(|source: &Operand| same_register(source.lane, last.target.lane)) =>
            {
                last.target.advanced(1)
            }
            _ => self.new_temp(),
        };
        self.code.instructions.push(Instruction { op, width, broadcasts: false, sources, target });
        target
    }

    fn gather(&mut self, lanes: &[Operand]) -> Operand {
        if let Some(&known) = self.gathered.get(lanes) {
            return known;
        }
        let first = self.new_temp();
        (0..).zip(lanes).for_each(|(k, &lane)| _ = self.emit_to(Op::Mov, &[lane], Some(first.advanced(k))));
        self.gathered.insert(lanes.into(), first);
        first
    }

    fn subtract(&mut self, a: Operand, b: Operand) -> Operand {
        let negated = self.emit(Op::Neg, &[b]);
        self.emit(Op::Add, &[a, negated])
    }

    fn floor(&mut self, x: Operand) -> Operand {
        let fraction = self.emit(Op::Frc, &[x]);
        self.subtract(x, fraction)
    }

    fn ceil(&mut self, x: Operand) -> Operand {
        let negated = self.emit(Op::Neg, &[x]);
        let rest = self.emit(Op::Frc, &[negated]);
        self.emit(Op::Add, &[x, rest])
    }

    fn truncate(&mut self, x: Operand) -> Operand {
        let (down, up) = (self.floor(x), self.ceil(x));
        self.emit(Op::Cmp, &[x, down, up])
    }

    /// 1 if the two are equal, else 0.
    fn equal(&mut self, a: Operand, b: Operand) -> Operand {
        let sides = [self.emit(Op::Ge, &[a, b]), self.emit(Op::Ge, &[b, a])];
        self.emit(Op::Mul, &sides)
    }

    fn complement(&mut self, truth: Operand) -> Operand {
        let half = self.float(0.5);
        self.emit(Op::Lt, &[truth, half])
    }

    /// The quotient of two whole numbers. Half a step more keeps the rounding of the reciprocal from mattering.
    fn quotient(&mut self, a: Operand, b: Operand) -> Operand {
        let nudges = [a, self.float(0.5), self.float(-0.5)];
        let nudge = self.emit(Op::Cmp, &nudges);
        let factors = [self.emit(Op::Add, &[a, nudge]), self.emit(Op::Rcp, &[b])];
        let exact = self.emit(Op::Mul, &factors);
        self.truncate(exact)
    }

    /// Direct3D 9's dialect, where integers and truth are numbers like any other.
    fn untyped(&mut self, alu: Alu, ty: Type, operands: &[Operand]) -> Result<Operand, Refusal> {
        use Alu::*;
        let [a, b] = [0, 1].map(|position| *operands.get(position).unwrap_or(&operands[0]));
        Ok(match alu {
            IToF | UToF => a,
            FToI | FToU | Trunc => self.truncate(a),
            Floor => self.floor(a),
            Ceil => self.ceil(a),
            RoundEven => {
                let raised = [a, self.float(0.5)];
                let raised = self.emit(Op::Add, &raised);
                self.floor(raised)
            }
            FDiv => {
                let reciprocal = self.emit(Op::Rcp, &[b]);
                self.emit(Op::Mul, &[reciprocal, a])
            }
            Sqrt => {
                let reciprocal = self.emit(Op::Rsq, &[a]);
                self.emit(Op::Rcp, &[reciprocal])
            }
            IDiv | UDiv => self.quotient(a, b),
            IRem | URem => {
                let quotient = self.quotient(a, b);
                let whole = self.emit(Op::Mul, &[quotient, b]);
                self.subtract(a, whole)
            }
            Select => {
                let negated = self.emit(Op::Neg, &[a]);
                self.emit(Op::Cmp, &[negated, operands[2], b])
            }
            FEq | IEq => self.equal(a, b),
            FNe | INe => self.equal_not(a, b),
            Xor if ty == Type::Bool => self.equal_not(a, b),
            And if ty == Type::Bool => self.emit(Op::Min, operands),
            Or if ty == Type::Bool => self.emit(Op::Max, operands),
            Not if ty == Type::Bool => self.complement(a),
            And | Or | Xor | Not | Shl | IShr | UShr => return Err((BITWISE, "a bitwise operation")),
            FLt | ILt | ULt => self.emit(Op::Lt, operands),
            FGe | IGe | UGe => self.emit(Op::Ge, operands),
            INeg => self.arithmetic(FNeg, operands)?,
            IAdd => self.arithmetic(FAdd, operands)?,
            IMul => self.arithmetic(FMul, operands)?,
            IMad => self.arithmetic(FMad, operands)?,
            IMin | UMin => self.arithmetic(FMin, operands)?,
            IMax | UMax => self.arithmetic(FMax, operands)?,
            _ => self.arithmetic(alu, operands)?,
        })
    }

    fn equal_not(&mut self, a: Operand, b: Operand) -> Operand {
        let equal = self.equal(a, b);
        self.complement(equal)
    }

    /// The dialect of later effects.
    fn typed(&mut self, alu: Alu, operands: &[Operand]) -> Result<Operand, Refusal> {
        use Alu::*;
        if let Some(&(op, _)) = INTEGER_OPERATIONS.iter().find(|row| row.1 == alu) {
            return Ok(self.emit(op, operands));
        }
        let [a, b] = [0, 1].map(|position| *operands.get(position).unwrap_or(&operands[0]));
        Ok(match alu {
            Select => self.emit(Op::Movc, operands),
            FDiv => self.emit(Op::Div, operands),
            Sqrt => self.emit(Op::Sqrt, operands),
            Floor => self.emit(Op::Floor, operands),
            Ceil => self.emit(Op::Ceil, operands),
            RoundEven => self.emit(Op::Round, operands),
            Trunc => {
                let zero = self.literal(0);
                let choice = [self.emit(Op::Lt, &[a, zero]), self.emit(Op::Ceil, &[a]), self.emit(Op::Floor, &[a])];
                self.emit(Op::Movc, &choice)
            }
            FEq | FNe | FLt | FGe => {
                let choice = [self.untyped(alu, Type::Bool, operands)?, self.literal(TRUE.into()), self.literal(0)];
                self.emit(Op::Movc, &choice)
            }
            IMad => {
                let product = self.emit(Op::IMul, &[a, b]);
                self.emit(Op::IAdd, &[product, operands[2]])
            }
            IDiv | IRem => {
                let magnitudes = [a, b].map(|x| {
                    let negated = self.emit(Op::INeg, &[x]);
                    self.emit(Op::IMax, &[negated, x])
                });
                let magnitude = self.emit(if alu == IDiv { Op::UDiv } else { Op::UMod }, &magnitudes);
                let sign = [if alu == IDiv { self.emit(Op::Xor, &[a, b]) } else { a }, self.literal(0)];
                let choice = [self.emit(Op::BILt, &sign), self.emit(Op::INeg, &[magnitude]), magnitude];
                self.emit(Op::Movc, &choice)
            }
            _ => self.arithmetic(alu, operands)?,
        })
    }

    /// The operations on floats that both dialects share.
    fn arithmetic(&mut self, alu: Alu, operands: &[Operand]) -> Result<Operand, Refusal> {
        let a = operands[0];
        let (op, sources): (Op, &[Operand]) = match alu {
            Alu::Mov => return Ok(a),
            Alu::FNeg => (Op::Neg, operands),
            Alu::FAdd => (Op::Add, operands),
            Alu::FMul => (Op::Mul, operands),
            Alu::FMin => (Op::Min, operands),
            Alu::FMax => (Op::Max, operands),
            Alu::Rcp => (Op::Rcp, operands),
            Alu::Rsq => (Op::Rsq, operands),
            Alu::Exp2 => (Op::Exp, operands),
            Alu::Log2 => (Op::Log, operands),
            Alu::Sin => (Op::Sin, operands),
            Alu::Cos => (Op::Cos, operands),
            Alu::Frac => (Op::Frc, operands),
            Alu::Slt => (Op::Lt, operands),
            Alu::Sge => (Op::Ge, operands),
            Alu::FAbs => (Op::Max, &[self.emit(Op::Neg, &[a]), a]),
            Alu::FMad => (Op::Add, &[self.emit(Op::Mul, &operands[..2]), operands[2]]),
            Alu::Saturate => {
                let zero = self.float(0.0);
                (Op::Min, &[self.float(1.0), self.emit(Op::Max, &[zero, a])])
            }
            Alu::Pow => {
                let logarithm = self.emit(Op::Log, &[a]);
                (Op::Exp, &[self.emit(Op::Mul, &[logarithm, operands[1]])])
            }
            _ => return Err((UNSUPPORTED, alu.info().name)),
        };
        Ok(self.emit(op, sources))
    }
}

fn same_register(a: Lane, b: Lane) -> bool {
    (a.file, a.offset / 4) == (b.file, b.offset / 4)
}

/// Widens `last` by one lane to compute `op` as well, if it can, and gives that lane.
fn join(last: &mut Instruction, op: Op, sources: &[Operand], target: Option<Operand>) -> Option<Operand> {
    let width = last.width;
    let follows = |first: Operand, next: Operand| first.lane.offset % 4 + width < 4 && first.advanced(width) == next;
    let result = target.unwrap_or(last.target.advanced(width));
    let is_fresh = target.is_some() || (last.target.lane.file == File::Temp && op != Op::Mov);
    let reads_last =
        sources.iter().any(|source| source.index.is_some() || same_register(source.lane, last.target.lane));
    if last.op != op || !is_fresh || reads_last || !follows(last.target, result) {
        return None;
    }
    let all_follow =
        |from: usize| last.sources.iter().zip(sources).skip(from).all(|(&first, &next)| follows(first, next));
    if let (&[a, b], &[c, d]) = (&last.sources[..], sources)
        && (last.broadcasts || (width == 1 && !all_follow(0)))
    {
        let commutes = matches!(op, Op::Add | Op::Mul | Op::Min | Op::Max);
        let orders = [([a, b], [c, d], true), ([a, b], [d, c], commutes), ([b, a], [d, c], commutes && width == 1)];
        let (order, ..) = orders.into_iter().find(|&([a, b], [c, d], allowed)| allowed && a == c && follows(b, d))?;
        (last.sources, last.broadcasts) = (order[..].into(), true);
    } else if !all_follow(0) {
        return None;
    }
    last.width += 1;
    Some(result)
}

fn temps_read(instruction: &Instruction) -> impl Iterator<Item = usize> + '_ {
    let lanes = instruction.sources.iter().flat_map(|source| source.index.into_iter().chain([source.lane]));
    lanes.filter(|lane| lane.file == File::Temp).map(|lane| lane.offset as usize / 4)
}

/// Removes each copy to an output that is all that reads a temporary register, by writing to the output at once.
fn write_results_directly(instructions: &mut Vec<Instruction>, temps: u32) {
    let mut reads = vec![0u32; temps as usize];
    instructions.iter().flat_map(temps_read).for_each(|temp| reads[temp] += 1);
    let mut widths = vec![0; temps as usize];
    for instruction in instructions.iter().filter(|one| one.target.lane.file == File::Temp) {
        widths[instruction.target.lane.offset as usize / 4] += instruction.target_width();
    }
    let mut outputs = vec![None; temps as usize];
    instructions.retain(|copy| {
        let (source, temp) = (copy.sources[0].lane, copy.sources[0].lane.offset as usize / 4);
        let is_result = copy.op == Op::Mov && copy.target.lane.file != File::Temp && source.file == File::Temp;
        let removed = is_result && reads[temp] == 1 && widths[temp] == copy.width;
        if removed {
            outputs[temp] = Some(copy.target);
        }
        !removed
    });
    for Instruction { target, .. } in instructions.iter_mut().filter(|one| one.target.lane.file == File::Temp) {
        if let Some(output) = outputs[target.lane.offset as usize / 4] {
            *target = output.advanced(target.lane.offset % 4);
        }
    }
}

/// Renumbers the temporary registers, giving each the number of one that is no longer read.
fn reuse_temps(instructions: &mut [Instruction], temps: u32) {
    let mut last_use = vec![0; temps as usize];
    for (position, instruction) in instructions.iter().enumerate() {
        let target = instruction.target.lane;
        let written = (target.file == File::Temp).then_some(target.offset as usize / 4);
        temps_read(instruction).chain(written).for_each(|temp| last_use[temp] = position);
    }
    let (mut numbers, mut free, mut count) = (vec![None; temps as usize], Vec::new(), 0);
    for (position, instruction) in instructions.iter_mut().enumerate() {
        let ending: SmallVec<[_; 4]> = temps_read(instruction).filter(|&temp| last_use[temp] == position).collect();
        let operands = instruction.sources.iter_mut().chain([&mut instruction.target]);
        for lane in operands.flat_map(|operand| operand.index.iter_mut().chain([&mut operand.lane])) {
            if lane.file == File::Temp {
                let number = *numbers[lane.offset as usize / 4].get_or_insert_with(|| {
                    count += u32::from(free.is_empty());
                    free.pop().unwrap_or(count - 1)
                });
                lane.offset = number * 4 + lane.offset % 4;
            }
        }
        free.extend(ending.into_iter().filter_map(|temp| numbers[temp].take()));
    }
}

/// A parameter's default value as the `c` registers hold it: zeros if it has none.
fn default_as_floats(constant: &Constant) -> Vec<u8> {
    let mut bytes = constant.default.clone().unwrap_or_default();
    let registers = RegisterSet::Float.registers(&constant.ty).max(constant.size.div_ceil(16));
    bytes.resize(registers as usize * 16, 0);
    bytes
}
