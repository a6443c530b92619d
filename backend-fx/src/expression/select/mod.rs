//! Turns a VSIR program of one block into code.
//!
//! The simplest expressions come out exactly as FXC's do, since MojoShader runs a selector only in those forms.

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
use crate::fx4::Scalar;

struct Selector<'a> {
    program: &'a Program,
    function: &'a Function,
    code: Code,
    /// Where each value is, by its index.
    places: Vec<Option<Operand>>,
    parameters: Parameters,
    /// The results of the operations so far, since expanding one of VSIR's often repeats a part of another.
    known: FxHashMap<(Op, SmallVec<[Operand; 3]>), Operand>,
    /// For each lane of the temporary registers, how many instructions have run once it has its value.
    ready: Vec<usize>,
}

/// Why an instruction has no translation: a code of FXC's, and what it is.
type Refusal = (Diag, &'static str);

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
    let target = "code that an effect or texture shader runs on the CPU";
    program.require_support(Targets::all(), TypeSet::WORDS, &target, diagnostics)?;
    let mut refuse = |span, (code, what): Refusal| {
        diagnostics.error(span, code, format!("{what} cannot be used in {target}"))
    };
    let Some(entry) = program.entry else {
        return Err(refuse(
            Span::default(),
            (Diag::CannotExpress, "a program with no entry"),
        ));
    };
    let function = &program.functions[entry];
    if function.blocks.len() > 1 {
        return Err(refuse(
            function[Function::ENTRY].span,
            (Diag::CannotExpress, "control flow that cannot be flattened"),
        ));
    }
    let (parameters, entries) = Parameters::of(program, function);
    let inputs = ConstantTable {
        creator: ConstantTable::CREATOR,
        target: "tx".into(),
        version: purpose as u32,
        flags: (program.flags | Flags::NO_PRESHADER).bits() as u32,
        entries,
    };
    let mut selector = Selector {
        program,
        function,
        code: Code {
            purpose,
            inputs,
            literals: Vec::new(),
            instructions: Vec::new(),
        },
        places: vec![None; function.value_count()],
        parameters,
        known: FxHashMap::default(),
        ready: Vec::new(),
    };
    for id in function.placed() {
        selector
            .instruction(id, results)
            .map_err(|refusal| refuse(function[id].span, refusal))?;
    }
    let mut code = selector.code;
    code.literals
        .resize(code.literals.len().next_multiple_of(4), 0);
    temps::write_results_directly(&mut code.instructions, selector.ready.len() / 4);
    temps::reuse(&mut code.instructions, selector.ready.len() / 4);
    if code.fits() && selector.parameters.fit() {
        Ok(code)
    } else {
        Err(refuse(
            function[Function::ENTRY].span,
            (Diag::CannotExpress, "so much arithmetic or data"),
        ))
    }
}

impl Selector<'_> {
    fn is_typed(&self) -> bool {
        self.code.purpose == Purpose::TypedState
    }

    fn instruction(&mut self, id: InstId, results: &Results<'_>) -> Result<(), Refusal> {
        let (inst, args) = (&self.function[id], self.function.args(id));
        if inst.op.is_machine_operand() {
            return Ok(());
        }
        let operands = args
            .iter()
            .filter(|arg| arg.is_some())
            .map(|&arg| self.place(arg));
        let operands: SmallVec<[Operand; 8]> = operands.collect::<Result<_, _>>()?;
        let result = match inst.op {
            vsir::Op::Output(element) => {
                let lanes = (0..).zip(args).filter(|(_, arg)| arg.is_some());
                for ((lane, _), &operand) in lanes.zip(&operands) {
                    for offset in (results.place)(element, lane) {
                        self.result(
                            operand,
                            Operand::new(File::Output, offset),
                            results.conversion,
                        );
                    }
                }
                return Ok(());
            }
            vsir::Op::Alu(alu) if self.is_typed() => self.typed(alu, &operands)?,
            vsir::Op::Alu(_) if self.changes_nothing(id) => operands[0],
            // As an integer, true has every bit set.
            vsir::Op::Alu(Alu::Mov)
                if inst.ty != self.function.ty(args[0])
                    && self.function.ty(args[0]) == Type::Bool =>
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
                return Err((Diag::CannotExpress, "an array that is written and indexed"));
            }
            other => return Err((Diag::CannotExpress, other.name())),
        };
        self.places[id.lane(0).index()] = Some(result);
        Ok(())
    }

    /// Whether an operation gives its first operand, where integers are whole numbers and truth is 1 or 0.
    fn changes_nothing(&self, id: InstId) -> bool {
        let (function, args) = (self.function, self.function.args(id));
        let is = |value, number: f64| {
            function
                .constant(value)
                .is_some_and(|bits| self.encode(function.ty(value), bits) == number.to_bits())
        };
        match function[id].op {
            vsir::Op::Alu(Alu::FToI | Alu::FToU | Alu::Trunc) => {
                matches!(self.declared(args[0]), Some(BaseType::INT | BaseType::BOOL))
            }
            vsir::Op::Alu(Alu::FNe) => {
                self.declared(args[0]) == Some(BaseType::BOOL) && is(args[1], 0.0)
            }
            vsir::Op::Alu(Alu::Select) => is(args[1], 1.0) && is(args[2], 0.0),
            _ => false,
        }
    }

    fn result(&mut self, value: Operand, target: Operand, conversion: Option<(Scalar, Scalar)>) {
        let (op, sources): (Op, &[Operand]) = match conversion {
            Some((Scalar::Float, Scalar::Uint)) => (Op::FToU, &[value]),
            Some((Scalar::Int, Scalar::Float)) => (Op::IToF, &[value]),
            Some((Scalar::Uint | Scalar::Bool, Scalar::Float)) => (Op::UToF, &[value]),
            _ => (Op::Mov, &[value]),
        };
        self.emit_to(op, sources, Some(target));
    }
}
