//! Writes the code of each phase, line by line.

use std::ops::Range;

use hlslc_common::signature::Precision;
use hlslc_common::{Diagnostics, Flags, ShaderKind, Span};
use hlslc_dxbc::Features;
use hlslc_vsir::{Function, FunctionId, InstFlags, InstId, Op, PatchPhase, Program, Value, VariableId};
use smallvec::SmallVec;

use super::classes::Bodies;
use super::flow::{self, Line};
use super::operands::swizzle;
use super::usage::Usage;
use super::{Stream, precision};
use crate::token::{File, Instruction, Opcode, Operand, Selection, codes};

/// FXC's code for an operation that the profile does not have.
pub(super) const NOT_IN_PROFILE: u16 = 4532;

/// A function that the pipeline starts, and what it alone must declare.
pub(super) struct Phase {
    /// Absent for the entry function.
    pub patch: Option<PatchPhase>,
    /// Where its code is among the tokens.
    pub tokens: Range<usize>,
    /// By element: the lanes that it reads.
    pub read: SmallVec<[u8; 32]>,
    /// By element: the lanes that it writes.
    pub written: SmallVec<[u8; 32]>,
    pub temps: u32,
    /// Its indexable temporaries, by number.
    pub arrays: Vec<VariableId>,
    pub nesting: usize,
}

/// Writes the code of every phase to `stream`, one after another.
pub(super) fn write_phases(
    program: &Program,
    usage: &mut Usage,
    stream: &mut Stream,
    diagnostics: &mut Diagnostics,
) -> SmallVec<[Phase; 1]> {
    let entry = program.entry.map(|function| (function, None));
    let patches = program.patch_phases.iter().map(|phase| (phase.function, Some(*phase)));
    if program.profile.kind == ShaderKind::Geometry {
        stream.statistics.max_output_vertices = program.attributes.output_vertices;
    }
    let write_phase = |(id, patch): (FunctionId, _)| {
        let function = &program.functions[id];
        let unused = SmallVec::from_elem(0, program.elements.len());
        let (lines, nesting) = flow::lay_out(function);
        let start = stream.tokens.len();
        stream.tokens.reserve(lines.len() * 10);
        let phase = Phase {
            patch,
            tokens: start..start,
            read: unused.clone(),
            written: unused,
            temps: function.temps,
            arrays: Vec::new(),
            nesting,
        };
        let mut emitter = Emitter {
            program,
            function,
            precisions: precision::of_temporaries(program, function),
            array_numbers: vec![None; program.variables.len()],
            bodies: Bodies::new(),
            phase,
            usage,
            stream,
            diagnostics,
            span: Span::default(),
        };
        emitter.initialise_arrays();
        emitter.lines(&lines);
        while let Some((number, body)) = emitter.bodies.pop_front() {
            emitter.push(&Instruction::new(Opcode::Label).operand(Operand::new(
                File::FunctionBody,
                &[number],
                Selection::None,
            )));
            emitter.lines(&body);
        }
        emitter.phase.tokens.end = emitter.stream.tokens.len();
        emitter.phase
    };
    entry.into_iter().chain(patches).map(write_phase).collect()
}

/// The state of writing one function.
pub(super) struct Emitter<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    pub precisions: Vec<Precision>,
    /// By variable.
    pub array_numbers: Vec<Option<u32>>,
    pub bodies: Bodies,
    pub phase: Phase,
    pub usage: &'a mut Usage,
    stream: &'a mut Stream,
    diagnostics: &'a mut Diagnostics,
    /// Where the line being written comes from.
    pub span: Span,
}

impl Emitter<'_> {
    fn initialise_arrays(&mut self) {
        if self.program.variables.iter().all(|(_, variable)| variable.initial.is_empty()) {
            return;
        }
        for id in self.function.placed() {
            let Op::Load { variable, .. } = self.function[id].op else { continue };
            if self.array_numbers[variable.index()].is_some() {
                continue;
            }
            for (row, &bits) in self.program.variables[variable].initial.iter().enumerate() {
                let target = self.array_row(variable, row as u32, Value::NONE, Selection::Mask(0xf));
                self.push(&Instruction::new(Opcode::Mov).operand(target).operand(Operand::vector(bits)));
            }
        }
    }

    fn lines(&mut self, lines: &[Line]) {
        let mut rest = lines;
        while let Some(&line) = rest.split_off_first() {
            match line {
                Line::Inst(id) => {
                    let status = match rest.first() {
                        Some(&Line::Inst(next)) if self.function[next].op == Op::Residency => Some(next),
                        _ => None,
                    };
                    self.instruction(id, status);
                }
                Line::Plain(opcode) => self.push(&Instruction::new(opcode)),
                Line::Test(opcode, value, span) => {
                    self.span = span;
                    match (opcode == Opcode::Switch).then(|| self.interface_call(value, rest)).flatten() {
                        Some(length) => rest = &rest[length..],
                        None => self.test(opcode, value),
                    }
                }
                Line::Case(label) => self.push(&Instruction::new(Opcode::Case).operand(Operand::scalar(label))),
                Line::Call(span) => {
                    self.span = span;
                    self.not_legal("a call");
                }
                Line::Gone => {}
            }
        }
    }

    /// Writes an instruction. `status` is the one that follows it and asks for its residency.
    fn instruction(&mut self, id: InstId, status: Option<InstId>) {
        let (inst, args) = (&self.function[id], self.function.args(id));
        self.span = inst.span;
        let instruction = match inst.op {
            Op::Alu(op) => self.alu(id, op),
            Op::Dot => self.dot(id),
            Op::Double(op) => self.double(id, op),
            Op::SinCos => self.pair(id, Opcode::SinCos),
            Op::DivRem => self.pair(id, Opcode::Udiv),
            Op::Derivative(kind) => self.derivative(id, kind),
            Op::IsMapped => self.lanewise(id, Opcode::CheckAccessFullyMapped),
            Op::Interpolate(element, at) => self.interpolate(id, element, at),
            Op::Load { variable, row } => self.load_array(id, variable, row),
            Op::Store { variable, row } => self.store_array(id, variable, row),
            Op::Texture(op) => self.texture(id, op, status),
            Op::Size | Op::BufferSize | Op::SampleCount | Op::SamplePosition => self.query(id),
            Op::LoadBuffer { .. } => self.load_buffer(id, status),
            Op::StoreBuffer => self.store_buffer(id),
            Op::LoadTexel => self.load_texel(id, status),
            Op::StoreTexel => self.store_texel(id),
            Op::Atomic(op) => self.atomic(id, op),
            Op::IncrementCounter | Op::DecrementCounter => self.counter(id),
            Op::Barrier(barrier) => self.barrier(barrier),
            Op::Emit(stream) => self.stream_operation(stream, Opcode::Emit, Opcode::EmitStream),
            Op::Cut(stream) => self.stream_operation(stream, Opcode::Cut, Opcode::CutStream),
            Op::Discard => {
                self.require_pixel_shader(NOT_IN_PROFILE, "discard");
                return self.test(Opcode::Discard, args[0]);
            }
            Op::Residency => return,
            op => return self.not_legal(op.name()),
        };
        self.finish(id, instruction);
    }

    /// Adds what the flags of `id` say, and writes the instruction.
    fn finish(&mut self, id: InstId, mut instruction: Instruction) {
        let flags = self.function[id].flags;
        if flags.contains(InstFlags::SATURATE) {
            instruction.controls |= codes::SATURATE;
        }
        let destinations = &instruction.operands[..instruction.opcode.info().destinations.into()];
        let mut destinations = destinations.iter().filter(|operand| operand.file != File::Null).peekable();
        if destinations.peek().is_none() && instruction.opcode.info().destinations != 0 {
            return;
        }
        if flags.contains(InstFlags::PRECISE) {
            self.usage.has_precise = true;
            let mask = destinations.fold(0, |mask, operand| mask | operand.selection.mask());
            if self.program.profile.major >= 5 {
                instruction.controls |= u32::from(mask) << codes::PRECISE_SHIFT;
            }
        }
        self.push_through_spares(self.function[id].op, instruction);
    }

    /// Writes an instruction, copying through spare temporaries the inputs and outputs that it cannot have as operands.
    fn push_through_spares(&mut self, op: Op, mut instruction: Instruction) {
        let (mut spares, mut copies_out) = (0, SmallVec::<[Instruction; 0]>::new());
        let destinations = usize::from(instruction.opcode.info().destinations);
        for (position, operand) in instruction.operands.iter_mut().enumerate().filter(|(_, it)| it.file != File::Temp) {
            // FXC writes depth and coverage only with arithmetic, so drivers may not expect anything else.
            let is_scalar_load = || operand.file.is_special_output() && !matches!(op, Op::Alu(_) | Op::Dot);
            let fits = match position < destinations {
                true => precision::can_write(op, operand.precision) && !is_scalar_load(),
                false => precision::can_read(op, operand.precision),
            };
            if fits {
                continue;
            }
            let register = self.spare_register(spares);
            spares += 1;
            let spare = |selection| Operand::new(File::Temp, &[register], selection);
            let mask = operand.selection.mask();
            let (copy, lanes) =
                (Instruction::new(Opcode::Mov), [0, 1, 2, 3].map(|at| (mask >> at & 1 != 0).then_some(at)));
            let whole = if mask.is_power_of_two() { Selection::Select(mask.ilog2() as u8) } else { swizzle(lanes) };
            if position < destinations {
                copies_out
                    .push(copy.operand(std::mem::replace(operand, spare(Selection::Mask(mask)))).operand(spare(whole)));
            } else {
                let read = Operand { negate: operand.negate, absolute: operand.absolute, ..spare(operand.selection) };
                let input =
                    Operand { negate: false, absolute: false, selection: whole, ..std::mem::replace(operand, read) };
                self.push(&copy.operand(spare(Selection::Mask(mask))).operand(input));
            }
        }
        self.push(&instruction);
        copies_out.iter().for_each(|copy| self.push(copy));
    }

    /// A register past those that were allocated, which holds a value only around one instruction.
    pub fn spare_register(&mut self, number: u32) -> u32 {
        let register = self.function.temps + number;
        self.phase.temps = self.phase.temps.max(register + 1);
        register
    }

    pub fn push(&mut self, instruction: &Instruction) {
        let (opcode, profile) = (instruction.opcode, self.program.profile);
        let (major, minor) = opcode.model();
        let features = opcode.features();
        if !profile.at_least(major, minor) {
            let code = match features {
                _ if features.contains(Features::DOUBLES) => 3684,
                Features::SHADER_EXTENSIONS | Features::TILED_RESOURCES => 3535,
                _ => NOT_IN_PROFILE,
            };
            self.error(
                code,
                format!("{profile} has no {} instruction; it needs model {major}.{minor}", opcode.info().name),
            );
        }
        self.usage.features |= features;
        if self.program.flags.contains(Flags::DEBUG) {
            self.stream.mark_line(self.span);
        }
        self.stream.push(instruction);
    }

    fn test(&mut self, opcode: Opcode, value: Value) {
        let controls = if opcode == Opcode::Switch || value.is_negated() { 0 } else { codes::TEST_NONZERO };
        let operand = self.scalar(value.plain());
        self.push(&Instruction::new(opcode).controls(controls).operand(operand));
    }

    fn stream_operation(&mut self, stream: u8, plain: Opcode, with_stream: Opcode) -> Instruction {
        if self.program.profile.major < 5 {
            return Instruction::new(plain);
        }
        Instruction::new(with_stream).operand(Operand::new(File::Stream, &[stream.into()], Selection::None))
    }

    #[cold]
    pub fn error(&mut self, code: u16, message: impl Into<String>) {
        self.diagnostics.error(self.span, code, message);
    }

    /// Reports a program that breaks the rules of the allocated stage, which only a custom pipeline should make.
    #[cold]
    pub fn not_legal(&mut self, what: &str) {
        self.error(NOT_IN_PROFILE, format!("{what} was not made legal for {}", self.program.profile));
    }

    pub fn require_pixel_shader(&mut self, code: u16, what: &str) {
        if self.program.profile.kind != ShaderKind::Pixel {
            self.error(code, format!("{what} needs a pixel shader, and the profile is {}", self.program.profile));
        }
    }
}
