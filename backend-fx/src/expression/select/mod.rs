//! Instruction selection: turns a VSIR program of one block into code.
//!
//! VSIR's arithmetic is scalar. Each instruction is translated in order (`arithmetic.rs`), and each
//! lane of the translation widens an earlier instruction if it can (`emit.rs`). Every new
//! instruction gets a new temporary register, and `temps.rs` then reduces their number.
//!
//! The simplest expressions come out exactly as FXC's do, since MojoShader runs a selector only in
//! those forms.

mod arithmetic;
mod emit;
mod operands;
mod temps;

use std::ops::Range;

use hlslc_backend_d3dbc::ConstantTable;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::BaseType;
use hlslc_common::{Diag, Diagnostics, Flags, Reported, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{self as vsir, ElementId, Function, InstId, Program, Targets, Type, TypeSet};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::operands::Parameters;
use super::{Code, File, Op, Operand, Purpose};
use crate::number::Scalar;

/// What diagnostics call the target.
const TARGET: &str = "code that an effect or texture shader runs on the CPU";

struct Selector<'a> {
    program: &'a Program,
    function: &'a Function,
    code: Code,
    /// By [`vsir::Value::index`]: where the value is.
    operands: Vec<Option<Operand>>,
    parameters: Parameters,
    /// The results of the operations so far, since expanding one of VSIR's often repeats a part of
    /// another.
    known: FxHashMap<(Op, SmallVec<[Operand; 3]>), Operand>,
    /// By lane of the temporary registers: the position of the first instruction that may read it.
    ready_at: Vec<usize>,
}

/// Something that the loader's machine cannot do.
struct Unsupported {
    kind: Diag,
    what: &'static str,
}

impl Unsupported {
    fn new(what: &'static str) -> Self {
        Self {
            kind: Diag::CannotExpress,
            what,
        }
    }

    fn report(&self, span: Span, diagnostics: &mut Diagnostics) -> Reported {
        let message = format!("{} cannot be used in {TARGET}", self.what);
        diagnostics.error(span, self.kind, message)
    }
}

/// Where the results of a program go.
pub(crate) struct Results<'a> {
    /// The lanes of the output file that get a lane of an output element.
    pub destination: &'a dyn Fn(ElementId, u32) -> Range<u32>,
    pub conversion: Option<Conversion>,
}

/// The type that the results have, and the one that a typed state wants.
#[derive(Clone, Copy)]
pub(crate) struct Conversion {
    pub from: Scalar,
    pub to: Scalar,
}

impl Conversion {
    fn op(self) -> Op {
        match (self.from, self.to) {
            (Scalar::Float, Scalar::Uint) => Op::FToU,
            (Scalar::Int, Scalar::Float) => Op::IToF,
            (Scalar::Uint | Scalar::Bool, Scalar::Float) => Op::UToF,
            _ => Op::Mov,
        }
    }
}

/// The code for `program`.
pub(crate) fn select(
    program: &Program,
    purpose: Purpose,
    results: &Results<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Code, Reported> {
    program.require_support(Targets::all(), TypeSet::WORDS, &TARGET, diagnostics)?;
    let Some(entry) = program.entry else {
        let problem = Unsupported::new("a program with no entry");
        return Err(problem.report(Span::default(), diagnostics));
    };
    let function = &program.functions[entry];
    let end = function[Function::ENTRY].span;
    if function.blocks.len() > 1 {
        let problem = Unsupported::new("control flow that cannot be flattened");
        return Err(problem.report(end, diagnostics));
    }
    let mut selector = Selector::new(program, function, purpose);
    for id in function.placed() {
        if let Err(problem) = selector.instruction(id, results) {
            return Err(problem.report(function[id].span, diagnostics));
        }
    }
    selector
        .finish()
        .map_err(|problem| problem.report(end, diagnostics))
}

impl<'a> Selector<'a> {
    fn new(program: &'a Program, function: &'a Function, purpose: Purpose) -> Self {
        let (parameters, entries) = Parameters::of(program, function);
        let inputs = ConstantTable {
            creator: ConstantTable::CREATOR,
            target: "tx".into(),
            version: purpose as u32,
            flags: (program.flags | Flags::NO_PRESHADER).bits() as u32,
            entries,
        };
        Self {
            program,
            function,
            code: Code {
                purpose,
                inputs,
                literals: Vec::new(),
                instructions: Vec::new(),
            },
            operands: vec![None; function.value_count()],
            parameters,
            known: FxHashMap::default(),
            ready_at: Vec::new(),
        }
    }

    fn finish(self) -> Result<Code, Unsupported> {
        let mut code = self.code;
        let whole_registers = code.literals.len().next_multiple_of(4);
        code.literals.resize(whole_registers, 0);
        let temps = self.ready_at.len() / 4;
        temps::write_results_directly(&mut code.instructions, temps);
        temps::reuse(&mut code.instructions, temps);
        if !code.fits() || !self.parameters.fit() {
            return Err(Unsupported::new("so much arithmetic or data"));
        }
        Ok(code)
    }

    fn is_typed(&self) -> bool {
        self.code.purpose.is_typed()
    }

    fn instruction(&mut self, id: InstId, results: &Results<'_>) -> Result<(), Unsupported> {
        let inst = &self.function[id];
        let args = self.function.args(id);
        if inst.op.is_machine_operand() {
            return Ok(());
        }
        let mut operands = SmallVec::<[Operand; 8]>::new();
        for &arg in args.iter().filter(|arg| arg.is_some()) {
            operands.push(self.operand(arg)?);
        }
        let result = match inst.op {
            vsir::Op::Output(element) => {
                let lanes = (0..).zip(args).filter(|(_, arg)| arg.is_some());
                for ((lane, _), &operand) in lanes.zip(&operands) {
                    self.output(element, lane, operand, results);
                }
                return Ok(());
            }
            vsir::Op::Alu(alu) if self.is_typed() => self.typed(alu, &operands)?,
            vsir::Op::Alu(_) if self.changes_nothing(id) => operands[0],
            // As an integer, true has every bit set.
            vsir::Op::Alu(Alu::Mov)
                if inst.ty != Type::Bool && self.function.ty(args[0]) == Type::Bool =>
            {
                self.emit(Op::Neg, &operands)
            }
            vsir::Op::Alu(alu) => self.untyped(alu, inst.ty, &operands)?,
            vsir::Op::Dot => self.dot(&operands),
            vsir::Op::Legacy(LegacyOp::Noise) => self.noise(&operands),
            vsir::Op::Legacy(LegacyOp::Asin) => self.emit(Op::Asin, &operands),
            vsir::Op::Legacy(LegacyOp::Acos) => self.emit(Op::Acos, &operands),
            vsir::Op::Legacy(LegacyOp::Atan) => self.emit(Op::Atan, &operands),
            vsir::Op::Legacy(LegacyOp::Atan2) => self.emit(Op::Atan2, &operands),
            vsir::Op::Load { .. } | vsir::Op::Store { .. } => {
                return Err(Unsupported::new("an array that is written and indexed"));
            }
            other => return Err(Unsupported::new(other.name())),
        };
        self.operands[id.lane(0).index()] = Some(result);
        Ok(())
    }

    /// Whether an instruction gives its first operand in the untyped dialect, where integer
    /// parameters hold whole numbers and a boolean is 1 or 0.
    fn changes_nothing(&self, id: InstId) -> bool {
        let function = self.function;
        let args = function.args(id);
        let equals = |value, number: f64| {
            let bits = function.constant(value);
            bits.is_some_and(|bits| self.encode(function.ty(value), bits) == number.to_bits())
        };
        match function[id].op {
            vsir::Op::Alu(Alu::FToI | Alu::FToU | Alu::Trunc) => {
                matches!(
                    self.declared_type(args[0]),
                    Some(BaseType::INT | BaseType::BOOL)
                )
            }
            vsir::Op::Alu(Alu::FNe) => {
                self.declared_type(args[0]) == Some(BaseType::BOOL) && equals(args[1], 0.0)
            }
            vsir::Op::Alu(Alu::Select) => equals(args[1], 1.0) && equals(args[2], 0.0),
            _ => false,
        }
    }

    /// Writes `value`, which is a lane of an output element, to its destination.
    fn output(&mut self, element: ElementId, lane: u32, value: Operand, results: &Results<'_>) {
        let op = results.conversion.map_or(Op::Mov, Conversion::op);
        for offset in (results.destination)(element, lane) {
            self.emit_to(op, &[value], Some(Operand::new(File::Output, offset)));
        }
    }
}
