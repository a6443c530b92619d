//! Each instruction against its row of the operation table, its declarations and the stage; and the
//! arguments of each terminator.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::{Alu, OperandType, Width};
use hlslc_common::reflection::Shape;
use hlslc_common::signature::Port;

use super::{Checked, Fault, Subject, Violation, require};
use crate::op::{Operand, Operands};
use crate::{
    Bits, BlockId, ElementId, Function, Inst, InstFlags, InstId, Kind, Op, Role, Symbol,
    Terminator, TextureOp, TextureOperands, Traits, Type, TypeSet, Value, VariableId,
};

/// The streams of a geometry shader.
const STREAMS: u8 = 4;

pub(super) fn check(subject: Subject<'_>) -> Result<(), Fault> {
    let function = subject.function;
    let mut is_checked = vec![false; function.insts.len()];
    for (id, block) in function.blocks.iter() {
        let placed = block.params.iter().chain(&block.insts).copied();
        let operands = placed.clone().flat_map(|inst| function.args(inst));
        // A leaf stands in no block, so it is checked where it is first used.
        let leaves = operands
            .chain(block.terminator.args())
            .filter(|value| value.is_some() && function.is_leaf(value.inst()))
            .map(|value| value.inst());
        for inst in leaves.chain(placed) {
            if !std::mem::replace(&mut is_checked[inst.index()], true) {
                subject.at(id, Some(inst), subject.instruction(inst))?;
            }
        }
        subject.at(id, None, subject.terminator(id))?;
    }
    Ok(())
}

/// Whether the operation moves untyped numbers to or from a buffer or an element.
fn moves_lanes(op: Op) -> bool {
    matches!(
        op,
        Op::LoadBuffer { .. } | Op::StoreBuffer | Op::Atomic(_) | Op::Input(_) | Op::Output(_)
    )
}

fn require_count(args: &[Value], expected: usize) -> Checked {
    let found = args.len();
    require!(
        found == expected,
        Violation::OperandCount { found, expected }
    );
    Ok(())
}

impl Subject<'_> {
    fn operand(self, value: Value, expected: TypeSet) -> Checked {
        require!(value.is_some(), Violation::MissingOperand);
        let found = self.function.ty(value);
        // Later stages tell only handles from data.
        let is_handle = found == Type::Handle;
        let fits = expected.contains(found)
            || (!self.is_generic() && !is_handle && expected != TypeSet::HANDLE);
        require!(fits, Violation::OperandType { found, expected });
        if value.has_modifiers() {
            require!(!self.is_generic(), Violation::GenericModifiers);
            require!(
                self.function.constant_bits(value).is_none(),
                Violation::ModifiedConstant
            );
        }
        Ok(())
    }

    fn result(self, ty: Type, expected: TypeSet) -> Checked {
        require!(
            !self.is_generic() || expected.contains(ty),
            Violation::ResultType(expected)
        );
        Ok(())
    }

    fn instruction(self, id: InstId) -> Checked {
        let inst = &self.function[id];
        let args = self.function.args(id);
        let info = inst.op.info();
        let lanes = inst.lanes();
        require!(
            (info.results.least_lanes..=info.results.most_lanes).contains(&lanes),
            Violation::LaneCount(lanes)
        );
        self.stage_allows(inst)?;
        if lanes > 0 {
            self.result(inst.ty, info.results.types)?;
        }
        match (inst.op, info.operands) {
            (Op::Alu(op), _) => self.arithmetic(op, id)?,
            (_, Operands::Lanewise) => self.floats(args, lanes)?,
            (_, Operands::TwoVectors) => self.floats(args, 2 * (args.len() / 2).clamp(2, 4))?,
            (_, Operands::Fixed(operands)) => self.fixed_operands(args, operands)?,
        }
        if inst.op.has(Traits::KEEPS_TYPE) {
            self.operand(args[0], TypeSet::only(inst.ty))?;
        }
        if moves_lanes(inst.op) {
            self.moved_lanes(id)?;
        }
        self.particulars(inst, args)
    }

    /// The lanes of one access have one width. Before shader model 6 that is 32 bits.
    fn moved_lanes(self, id: InstId) -> Checked {
        let inst = &self.function[id];
        let expected = if self.program.profile.at_least(6, 0) {
            TypeSet::numbers_of(self.function.moved_width(id))
        } else {
            TypeSet::numbers_of(Width::W32)
        };
        if inst.lanes() > 0 {
            self.result(inst.ty, expected)?;
        }
        let data = &self.function.args(id)[inst.op.positions(Role::Data)];
        let mut present = data.iter().filter(|value| value.is_some());
        present.try_for_each(|&value| self.operand(value, expected))
    }

    fn stage_allows(self, inst: &Inst) -> Checked {
        if !self.is_generic() {
            require!(inst.ty.is_word(), Violation::GenericOnly(inst.ty));
            return Ok(());
        }
        require!(
            !inst.flags.contains(InstFlags::SATURATE),
            Violation::GenericSaturation
        );
        require!(!inst.op.has(Traits::LEGAL_ONLY), Violation::LegalOnly);
        let is_arithmetic = !matches!(inst.op.info().operands, Operands::Fixed(_));
        require!(
            !is_arithmetic || inst.lanes() == 1,
            Violation::GenericVector
        );
        Ok(())
    }

    fn floats(self, args: &[Value], count: usize) -> Checked {
        require_count(args, count)?;
        args.iter()
            .try_for_each(|&arg| self.operand(arg, TypeSet::FLOAT))
    }

    fn fixed_operands(self, mut args: &[Value], operands: &[Operand]) -> Checked {
        require_count(args, operands.iter().map(|operand| operand.lanes).sum())?;
        for operand in operands {
            let (lanes, rest) = args.split_at(operand.lanes);
            for (lane, &arg) in lanes.iter().enumerate() {
                if lane < operand.required || arg.is_some() {
                    self.operand(arg, operand.types)?;
                }
            }
            args = rest;
        }
        Ok(())
    }

    /// Checks an instruction against its row of the arithmetic table.
    fn arithmetic(self, op: Alu, id: InstId) -> Checked {
        let inst = &self.function[id];
        let args = self.function.args(id);
        let info = op.info();
        require_count(args, op.arity() * inst.lanes())?;
        require!(
            args.iter().all(|arg| arg.is_some()),
            Violation::MissingOperand
        );

        // The last operand sets the width for the others.
        let last = self.function.ty(args[args.len() - 1]);
        let widths = self.function.widths(id);
        let allowed = |wanted, width| match wanted {
            OperandType::Any if op == Alu::Mov => TypeSet::only(last),
            OperandType::Any => TypeSet::NUMBERS,
            _ => TypeSet::only(Type::of_width(wanted, width).unwrap_or(inst.ty)),
        };
        for (position, &arg) in args.iter().enumerate() {
            let wanted = inst.op.operand_type(position, inst.lanes());
            self.operand(arg, allowed(wanted, widths.operands))?;
        }
        self.result(inst.ty, allowed(info.result, widths.result))?;

        let types_fit = match op {
            _ if !self.is_generic() => true,
            Alu::Mov => {
                last == inst.ty || (last != Type::Handle && TypeSet::NUMBERS.contains(inst.ty))
            }
            Alu::And | Alu::Or | Alu::Xor | Alu::Not => {
                matches!(inst.ty.kind(), Kind::Bool | Kind::Int)
            }
            _ => true,
        };
        let widths_fit = info.result == OperandType::Bool || info.widths.allows(widths);
        require!(
            types_fit && widths_fit,
            Violation::Conversion {
                op: info.name,
                operand: last,
                result: inst.ty,
            }
        );
        Ok(())
    }

    /// The rules that no row can state.
    fn particulars(self, inst: &Inst, args: &[Value]) -> Checked {
        let program = self.program;
        match inst.op.symbol() {
            Some(Symbol::Element(element)) => self.element(element, inst.op, args)?,
            Some(Symbol::Variable(variable)) => return self.variable(variable, inst, args),
            Some(Symbol::Record(record)) => return self.record(record, inst, args),
            Some(Symbol::Resource(id)) => {
                let resource =
                    (program.resources.get(id)).ok_or(Violation::Undeclared("resource"))?;
                let reads_rows = inst.op.row().is_some();
                require!(
                    !reads_rows || resource.shape == Shape::Constants,
                    Violation::NotConstants
                );
            }
            Some(Symbol::Message(id)) => {
                require!(
                    program.messages.get(id).is_some(),
                    Violation::Undeclared("message")
                );
            }
            None => {}
        }
        match inst.op {
            Op::Const(bits) => {
                let fits = match inst.ty {
                    Type::Bool if self.is_generic() => bits == Bits::ZERO || bits == Bits::TRUE,
                    ty => bits.get() <= ty.width().mask(),
                };
                require!(fits, Violation::ConstantBits(inst.ty));
            }
            Op::Texture(op) => self.texture(op, &TextureOperands::from_args(args))?,
            Op::Residency => {
                require!(
                    self.function.op(args[0]).has(Traits::HAS_STATUS),
                    Violation::NoStatus
                );
            }
            Op::Emit(stream) | Op::Cut(stream) => require!(
                program.profile.kind == ShaderKind::Geometry && stream < STREAMS,
                Violation::NoSuchStream
            ),
            _ => self.stage_operation(inst, args)?,
        }
        Ok(())
    }

    fn element(self, id: ElementId, op: Op, args: &[Value]) -> Checked {
        const UNDECLARED: Violation = Violation::Undeclared("element");
        let elements = &self.program.elements;
        let element = elements.get(id).ok_or(UNDECLARED)?;
        match op {
            Op::IndexedInput { count, .. } | Op::IndexedInterpolate { count, .. } => {
                require!(
                    count > 0 && id.index() + usize::from(count) <= elements.len(),
                    UNDECLARED
                );
            }
            Op::MeshOutput(_) => {}
            Op::Output(_) => {
                require!(element.port != Port::Input, Violation::InputWritten);
                require!(
                    args[element.lanes.into()..].iter().all(|arg| arg.is_none()),
                    Violation::FewerLanes("element")
                );
            }
            _ => require!(
                element.port != Port::Output || self.program.profile.kind == ShaderKind::Hull,
                Violation::OutputRead
            ),
        }
        Ok(())
    }

    fn variable(self, id: VariableId, inst: &Inst, args: &[Value]) -> Checked {
        let variable = (self.program.variables.get(id)).ok_or(Violation::Undeclared("variable"))?;
        let is_indexed = args[0].is_some();
        // Folding can bring a source's bad index to light, for a later pass to report or confine.
        require!(
            is_indexed || self.is_generic() || inst.op.row() < Some(variable.rows),
            Violation::FewerRows
        );

        // A variable of numbers is untyped memory. One of booleans or handles holds only those.
        let holds_numbers = TypeSet::NUMBERS.contains(variable.ty);
        let mut stored = TypeSet::only(variable.ty);
        if holds_numbers {
            stored = TypeSet::numbers_of(variable.ty.width());
        }
        for (lane, &arg) in args[1..].iter().enumerate() {
            if arg.is_some() {
                require!(
                    lane < variable.lanes.into(),
                    Violation::FewerLanes("variable")
                );
                self.operand(arg, stored)?;
            }
        }
        if inst.lanes() > 0 && holds_numbers {
            self.result(inst.ty, stored)?;
        }
        Ok(())
    }

    fn texture(self, op: TextureOp, operands: &TextureOperands) -> Checked {
        use TextureOp::*;
        let (handle, position_type) = if op.is_fetch() {
            (operands.resource, TypeSet::INT)
        } else {
            (operands.sampler, TypeSet::FLOAT)
        };
        require!(handle.is_some(), Violation::MissingHandle);
        let needed: &[Value] = match op {
            SampleBias | SampleLevel | SampleProjected | FetchSample => &[operands.level],
            SampleGrad => &[operands.ddx[0], operands.ddy[0]],
            SampleCompare | SampleCompareLevelZero => &[operands.compare],
            SampleCompareLevel | SampleCompareBias => &[operands.compare, operands.level],
            SampleCompareGrad => &[operands.compare, operands.ddx[0], operands.ddy[0]],
            _ => &[],
        };
        require!(
            needed.iter().all(|value| value.is_some()),
            Violation::MissingSamplingOperand
        );
        for value in operands.coordinates.into_iter().chain([operands.level]) {
            if value.is_some() {
                self.operand(value, position_type)?;
            }
        }
        Ok(())
    }

    fn terminator(self, id: BlockId) -> Checked {
        let function = self.function;
        let terminator = &function[id].terminator;
        let expected = match *terminator {
            Terminator::If { .. } => vec![Type::Bool],
            Terminator::Switch { .. } => vec![Type::Int],
            Terminator::Loop { header: target, .. } | Terminator::Jump { target, .. } => {
                parameter_types(function, target)
            }
            Terminator::Call {
                function: callee,
                merge,
                ..
            } => {
                let callee = &self.program.functions[callee];
                let received = parameter_types(function, merge);
                let fits = if self.is_generic() {
                    received == callee.results
                } else {
                    received.len() == callee.results.len()
                };
                require!(fits, Violation::WrongCallResults);
                parameter_types(callee, Function::ENTRY)
            }
            Terminator::Return(_) => function.results.clone(),
            Terminator::Unreachable => Vec::new(),
        };
        if matches!(
            terminator,
            Terminator::If { .. } | Terminator::Switch { .. }
        ) {
            for arm in terminator.successors() {
                require!(
                    function[arm].params.is_empty(),
                    Violation::ArmWithParameters
                );
            }
        }
        let args = terminator.args();
        require!(
            args.len() == expected.len(),
            Violation::ArgumentCount {
                found: args.len(),
                expected: expected.len(),
            }
        );
        for (&arg, ty) in args.iter().zip(expected) {
            self.operand(arg, TypeSet::only(ty))?;
        }
        Ok(())
    }
}

/// A callee may not have been checked yet, so its parameters may not exist.
fn parameter_types(function: &Function, block: BlockId) -> Vec<Type> {
    let params = function[block].params.iter();
    params
        .filter_map(|&param| Some(function.insts.get(param)?.ty))
        .collect()
}
