//! Writes the code of each phase, line by line.

use hlslc_common::{Diag, Diagnostics, Flags, ShaderKind, Span};
use hlslc_dxbc::Features;
use hlslc_vsir::debug::Point;
use hlslc_vsir::{Function, FunctionId, InstFlags, InstId, MessageId, Op, Program, Value};
use smallvec::SmallVec;

use super::Stream;
use super::debug::Mark;
use super::flow::{self, Line, Site};
use super::phase::Phase;
use super::usage::Usage;
use crate::token::{File, Instruction, Message, Opcode, Operand, Selection, codes};

/// Writes the code of every phase to `stream`, one after another, and then the function bodies.
pub(super) fn write_phases(
    program: &Program,
    usage: &mut Usage,
    stream: &mut Stream,
    diagnostics: &mut Diagnostics,
) -> SmallVec<[Phase; 1]> {
    let entry = program.entry.map(|function| (function, None));
    let patches = program
        .patch_phases
        .iter()
        .map(|phase| (phase.function, Some(*phase)));
    if program.profile.kind == ShaderKind::Geometry {
        stream.statistics.max_output_vertices = program.attributes.output_vertices;
    }
    let roots: SmallVec<[_; 1]> = entry.into_iter().chain(patches).collect();
    let mut phases = SmallVec::<[Phase; 1]>::new();
    for &(id, patch) in &roots {
        let function = &program.functions[id];
        let (lines, nesting) = flow::lay_out(function);
        let mut phase = Phase::new(program, function, patch, nesting);
        let start = stream.tokens.len();
        stream.tokens.reserve(lines.len() * 10);
        let mut emitter = Emitter {
            program,
            function,
            phase: &mut phase,
            usage,
            stream,
            diagnostics,
            span: Span::default(),
            id,
            site: Site::end_of(Function::ENTRY),
        };
        emitter.lines(&lines);
        phase.tokens = start..stream.tokens.len();
        phases.push(phase);
    }
    // A function body uses the registers of the phase that calls it, but all bodies follow the last
    // phase.
    for (&(id, _), phase) in roots.iter().zip(&mut phases) {
        let function = &program.functions[id];
        let mut emitter = Emitter {
            program,
            function,
            phase,
            usage,
            stream,
            diagnostics,
            span: Span::default(),
            id,
            site: Site::end_of(Function::ENTRY),
        };
        while let Some((number, body)) = emitter.phase.bodies.pop_front() {
            let label = Operand::new(File::FunctionBody, &[number], Selection::None);
            emitter.push(&Instruction::new(Opcode::Label).operand(label));
            emitter.lines(&body);
        }
        phase.widen_indexed_reads(usage);
    }
    phases
}

/// The state of writing one function.
pub(super) struct Emitter<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    pub phase: &'a mut Phase,
    pub usage: &'a mut Usage,
    stream: &'a mut Stream,
    diagnostics: &'a mut Diagnostics,
    /// Where the line being written comes from.
    pub span: Span,
    id: FunctionId,
    /// For debug data. Its block does not count for an instruction of VSIR.
    site: Site,
}

impl Emitter<'_> {
    fn lines(&mut self, mut lines: &[Line]) {
        while let Some(&line) = lines.split_off_first() {
            match line {
                Line::Inst(id) => {
                    self.site.point = Point::Before(id);
                    let status = self.take_status(id, &mut lines);
                    self.instruction(id, status);
                }
                Line::Plain(opcode, site) => {
                    self.site = site;
                    self.push(&Instruction::new(opcode));
                }
                Line::Test(opcode, value, block) => {
                    self.site = Site::end_of(block);
                    self.span = self.function[block].span;
                    if opcode == Opcode::Switch
                        && let Some(length) = self.interface_call(value, block, lines)
                    {
                        lines = &lines[length..];
                    } else {
                        self.test(opcode, value);
                    }
                }
                Line::Case(label, site) => {
                    self.site = site;
                    self.push(&Instruction::new(Opcode::Case).operand(Operand::scalar(label)));
                }
                Line::Call(block) => {
                    self.span = self.function[block].span;
                    self.not_legal("a call");
                }
                Line::Gone => {}
            }
        }
    }

    /// Takes the residency status of `access` from the front of `lines`, if it is there. The
    /// machine makes both in one instruction.
    fn take_status(&self, access: InstId, lines: &mut &[Line]) -> Option<InstId> {
        let [Line::Inst(next), rest @ ..] = *lines else {
            return None;
        };
        let function = self.function;
        if function[*next].op != Op::Residency || function.args(*next)[0].inst() != access {
            return None;
        }
        *lines = rest;
        Some(*next)
    }

    /// Writes an instruction. `status` is the one that follows it and asks for its residency.
    fn instruction(&mut self, id: InstId, status: Option<InstId>) {
        let inst = &self.function[id];
        let args = self.function.args(id);
        self.span = inst.span;
        let instruction = match inst.op {
            Op::Alu(op) => self.alu(id, op),
            Op::Dot => self.dot(id),
            Op::Double(op) => self.double(id, op),
            Op::SinCos => self.pair(id, Opcode::SinCos),
            Op::DivRem => self.pair(id, Opcode::Udiv),
            Op::Derivative(kind) => self.derivative(id, kind),
            Op::IsMapped => self.lanewise(id, Opcode::CheckAccessFullyMapped),
            Op::Interpolate(element, at)
            | Op::IndexedInterpolate {
                first: element, at, ..
            } => self.interpolate(id, element, at),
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
                self.require_pixel_shader(Diag::CannotExpress, "discard");
                return self.test(Opcode::Discard, args[0]);
            }
            Op::Message(message) => return self.message(message, args),
            Op::Abort => Instruction::new(Opcode::Abort),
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
        let count = usize::from(instruction.opcode.info().destinations);
        let mut mask = 0;
        for destination in &instruction.operands[..count] {
            if destination.file != File::Null {
                mask |= destination.selection.mask();
            }
        }
        // Nothing needs its results.
        if count != 0 && mask == 0 {
            return;
        }
        if flags.contains(InstFlags::PRECISE) {
            self.usage.has_precise = true;
            if self.program.profile.major >= 5 {
                instruction.controls |= u32::from(mask) << codes::PRECISE_SHIFT;
            }
        }
        self.push(&instruction);
    }

    /// Writes an instruction, and reports it if the profile lacks it.
    pub fn push(&mut self, instruction: &Instruction) {
        let opcode = instruction.opcode;
        let profile = self.program.profile;
        let (major, minor) = opcode.model();
        let features = opcode.features();
        if !profile.at_least(major, minor) {
            let kind = match features {
                _ if features.contains(Features::DOUBLES) => Diag::DoublesNotAllowed,
                Features::SHADER_EXTENSIONS | Features::TILED_RESOURCES => {
                    Diag::OperationNotInProfile
                }
                _ => Diag::CannotExpress,
            };
            self.error(
                kind,
                format!(
                    "{profile} has no {} instruction; it needs model {major}.{minor}",
                    opcode.info().name
                ),
            );
        }
        self.usage.features |= features;
        let start = self.stream.tokens.len();
        self.stream.push(instruction);
        if self.program.flags.contains(Flags::DEBUG) && instruction.runs() {
            self.mark(start);
        }
    }

    /// Records the instruction that has just been written from the token `start` on.
    #[cold]
    fn mark(&mut self, start: usize) {
        let Site { block, point } = self.site;
        self.stream.marks.push(Mark {
            tokens: start..self.stream.tokens.len(),
            shift: 0,
            function: self.id,
            point,
            span: match point {
                Point::Before(id) => self.function[id].span,
                _ => self.function[block].span,
            },
        });
    }

    /// Writes a `switch`, or an instruction that takes a condition. A negated one tests for zero.
    fn test(&mut self, opcode: Opcode, value: Value) {
        let controls = if opcode == Opcode::Switch || value.is_negated() {
            0
        } else {
            codes::TEST_NONZERO
        };
        let operand = self.scalar(value.plain());
        self.push(&Instruction::new(opcode).controls(controls).operand(operand));
    }

    fn message(&mut self, id: MessageId, args: &[Value]) {
        let values = args
            .as_chunks::<2>()
            .0
            .iter()
            .take_while(|[low, _]| low.is_some());
        let operand = |&[low, high]: &[Value; 2]| {
            if high.is_some() {
                self.double_source(low, high)
            } else {
                self.scalar(low)
            }
        };
        let arguments = values.map(operand).collect();
        let hlslc_vsir::Message { is_error, format } = self.program.messages[id].clone();
        self.push(
            &Message {
                is_error,
                format,
                arguments,
            }
            .to_instruction(),
        );
    }

    fn stream_operation(&mut self, stream: u8, plain: Opcode, with_stream: Opcode) -> Instruction {
        if self.program.profile.major < 5 {
            return Instruction::new(plain);
        }
        Instruction::new(with_stream).operand(Operand::new(
            File::Stream,
            &[stream.into()],
            Selection::None,
        ))
    }

    #[cold]
    pub fn error(&mut self, kind: Diag, message: impl Into<String>) {
        self.diagnostics.error(self.span, kind, message);
    }

    /// Reports a program that breaks the rules of the allocated stage, which only a custom pipeline
    /// should make.
    #[cold]
    pub fn not_legal(&mut self, what: &str) {
        self.error(
            Diag::CannotExpress,
            format!("{what} was not made legal for {}", self.program.profile),
        );
    }

    pub fn require_pixel_shader(&mut self, kind: Diag, what: &str) {
        if self.program.profile.kind != ShaderKind::Pixel {
            self.error(
                kind,
                format!(
                    "{what} needs a pixel shader, and the profile is {}",
                    self.program.profile
                ),
            );
        }
    }
}
