//! The operands, types and declarations of each instruction and block end, and what each stage allows.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::{Alu, Class, TRUE};
use hlslc_common::reflection::Shape;
use hlslc_common::signature::Port;

use super::operands::{Wanted, results, runs};
use super::{Checked, Fault, Subject, require};
use crate::{
    BlockId, Function, InstFlags, InstId, Op, Terminator, TextureOp, TextureOperands, Type, Value,
};

pub(super) fn check(subject: Subject<'_>) -> Result<(), Fault> {
    let function = subject.function;
    let mut is_checked = vec![false; function.insts.len()];
    for (id, block) in function.blocks.iter() {
        let placed = block.params.iter().chain(&block.insts);
        let used = placed
            .clone()
            .flat_map(|&inst| function.args(inst))
            .chain(block.terminator.args());
        let leaves = used
            .filter(|value| value.is_some())
            .map(|value| value.inst())
            .filter(|&id| function.is_leaf(id));
        for inst in leaves.chain(placed.copied()) {
            if !std::mem::replace(&mut is_checked[inst.index()], true) {
                subject.at(id, Some(inst), subject.inst(inst))?;
            }
        }
        subject.at(id, None, subject.end(id))?;
    }
    Ok(())
}

impl Subject<'_> {
    fn operand(self, value: Value, wanted: Wanted) -> Checked {
        require!(value.is_some(), "an operand is missing");
        let (ty, is_handle) = (
            self.function.ty(value),
            wanted == Wanted::Exactly(Type::Handle),
        );
        let fits = if self.checks_types() {
            wanted.allows(ty)
        } else {
            is_handle == (ty == Type::Handle)
        };
        require!(
            fits,
            "an operand is {}, where {} is needed",
            <&str>::from(ty),
            describe(wanted)
        );
        if value.has_modifiers() {
            require!(!self.checks_types(), "the generic stage has no modifiers");
            require!(
                self.function.constant(value).is_none(),
                "a constant has modifiers"
            );
        }
        Ok(())
    }

    fn result(self, ty: Type, wanted: Wanted) -> Checked {
        require!(
            !self.checks_types() || wanted.allows(ty),
            "the result must be {}",
            describe(wanted)
        );
        Ok(())
    }

    fn inst(self, id: InstId) -> Checked {
        let (inst, args) = (&self.function[id], self.function.args(id));
        if self.checks_types() {
            require!(
                !inst.flags.contains(InstFlags::SATURATE),
                "the generic stage has no saturating results"
            );
            require!(
                !matches!(inst.op, Op::SinCos | Op::DivRem),
                "the generic stage lacks this operation"
            );
            require!(
                !inst.op.is_lanewise() || inst.lanes() == 1,
                "arithmetic in the generic stage is one lane wide"
            );
        }
        let Some(runs) = runs(inst.op) else {
            return self.arithmetic(id);
        };
        let count: usize = runs.iter().map(|run| run.len).sum();
        require!(
            args.len() == count,
            "there are {} operands, not {count}",
            args.len()
        );
        let lanes = runs
            .iter()
            .flat_map(|run| (0..run.len).map(|lane| (run.wanted, lane < run.required)));
        for (&arg, (wanted, is_required)) in args.iter().zip(lanes) {
            if is_required || arg.is_some() {
                self.operand(arg, wanted)?;
            }
        }
        let (wanted, lanes) = match inst.op {
            Op::Param => (Wanted::Exactly(inst.ty), 1..=1),
            Op::Undef => (Wanted::Exactly(inst.ty), 1..=4),
            op => results(op),
        };
        require!(
            lanes.contains(&inst.lanes()),
            "the operation cannot give {} lanes",
            inst.lanes()
        );
        if inst.lanes() > 0 {
            self.result(inst.ty, wanted)?;
        }
        self.declared(id)
    }

    fn arithmetic(self, id: InstId) -> Checked {
        let (inst, args) = (&self.function[id], self.function.args(id));
        let wanted = |class| match class {
            Class::Any => Wanted::Exactly(
                args.first()
                    .filter(|arg| arg.is_some())
                    .map_or(inst.ty, |&arg| self.function.ty(arg)),
            ),
            class => Wanted::Exactly(Type::of(class).unwrap_or(inst.ty)),
        };
        let lanes = inst.lanes();
        let (count, result, fits) = match inst.op {
            Op::Alu(op) => (
                op.arity() * lanes,
                op.info().result,
                (1..=4).contains(&lanes),
            ),
            Op::Derivative(_) => (lanes, Class::Float, (1..=4).contains(&lanes)),
            Op::Dot => (
                args.len().clamp(4, 8) & !1,
                Class::Float,
                lanes == 1 || !self.checks_types() && lanes <= 4,
            ),
            Op::Double(op) => (op.operands().1, op.results().0, lanes == op.results().1),
            Op::Legacy(op) => (
                op.groups()
                    .iter()
                    .map(|group| group.positions().len())
                    .sum(),
                Class::Same,
                lanes <= 4,
            ),
            op => {
                return Err(format!(
                    "`{}` is missing from the verifier's table",
                    op.name()
                ));
            }
        };
        require!(fits, "the operation cannot give {lanes} lanes");
        require!(
            args.len() == count,
            "there are {} operands, not {count}",
            args.len()
        );
        for (position, &arg) in args.iter().enumerate() {
            match inst.op {
                Op::Legacy(_) if arg.is_none() => {}
                Op::Legacy(_) => self.operand(arg, Wanted::Data)?,
                Op::Double(op) => self.operand(arg, wanted(op.operands().0))?,
                op => self.operand(arg, wanted(op.operand_class(position, lanes)))?,
            }
        }
        match inst.op {
            Op::Alu(Alu::Mov) if self.checks_types() => {
                let from = self.function.ty(args[0]);
                require!(
                    from == inst.ty || (from != Type::Handle && Wanted::Number.allows(inst.ty)),
                    "`mov` cannot make this type"
                );
                Ok(())
            }
            Op::Alu(Alu::And | Alu::Or | Alu::Xor | Alu::Not) if inst.ty != Type::Bool => {
                self.result(inst.ty, wanted(Class::Int))
            }
            _ => self.result(inst.ty, wanted(result)),
        }
    }

    /// Checks an instruction against the declarations that it names.
    fn declared(self, id: InstId) -> Checked {
        let (program, inst, args) = (self.program, &self.function[id], self.function.args(id));
        match inst.op {
            Op::Const(bits) if inst.ty == Type::Bool && self.checks_types() => {
                require!(bits == 0 || bits == TRUE, "a boolean is zero or all ones");
            }
            Op::Input(element) | Op::Interpolate(element, _) => {
                let element = program
                    .elements
                    .get(element)
                    .ok_or("the element does not exist")?;
                require!(
                    element.port != Port::Output || program.profile.kind == ShaderKind::Hull,
                    "an output is read"
                );
            }
            Op::IndexedInput { first, count } | Op::IndexedInterpolate { first, count, .. } => {
                require!(
                    count > 0 && first.index() + usize::from(count) <= program.elements.len(),
                    "the elements do not exist"
                );
            }
            Op::Message(message) => require!(
                program.messages.get(message).is_some(),
                "the message does not exist"
            ),
            Op::Output(element) => {
                let element = program
                    .elements
                    .get(element)
                    .ok_or("the element does not exist")?;
                require!(element.port != Port::Input, "an input is written");
                require!(
                    args[element.lanes.into()..].iter().all(|arg| arg.is_none()),
                    "the element has fewer lanes"
                );
            }
            Op::Uniform { resource, .. } | Op::Resource(resource) => {
                let resource = program
                    .resources
                    .get(resource)
                    .ok_or("the resource does not exist")?;
                let is_uniform = matches!(inst.op, Op::Uniform { .. });
                require!(
                    !is_uniform || resource.shape == Shape::Constants,
                    "the resource holds no constants"
                );
            }
            Op::Table { variable, row }
            | Op::Load { variable, row }
            | Op::Store { variable, row } => {
                let variable = program
                    .variables
                    .get(variable)
                    .ok_or("the variable does not exist")?;
                require!(
                    args[0].is_some() || row < variable.rows,
                    "the variable has fewer rows"
                );
                let is_number = matches!(variable.ty, Type::Int | Type::Float);
                let wanted = if is_number {
                    Wanted::Number
                } else {
                    Wanted::Exactly(variable.ty)
                };
                for (lane, &arg) in args[1..]
                    .iter()
                    .enumerate()
                    .filter(|(_, arg)| arg.is_some())
                {
                    require!(lane < variable.lanes.into(), "the variable has fewer lanes");
                    self.operand(arg, wanted)?;
                }
                if inst.lanes() > 0 && is_number {
                    self.result(inst.ty, Wanted::Number)?;
                }
            }
            Op::Texture(op) => self.access(op, TextureOperands::from_args(args))?,
            Op::Emit(stream) | Op::Cut(stream) => {
                require!(
                    program.profile.kind == ShaderKind::Geometry && stream < 4,
                    "the shader has no such stream"
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn access(self, op: TextureOp, access: TextureOperands) -> Checked {
        use TextureOp::*;
        let is_fetch = matches!(op, Fetch | FetchSample);
        require!(
            if is_fetch {
                access.resource
            } else {
                access.sampler
            }
            .is_some(),
            "the texture or sampler is missing"
        );
        let needed = match op {
            SampleBias | SampleLevel | SampleProjected | FetchSample => &[access.level][..],
            SampleGrad => &[access.ddx[0], access.ddy[0]],
            SampleCompare | SampleCompareLevelZero => &[access.compare],
            _ => &[],
        };
        require!(
            needed.iter().all(|value| value.is_some()),
            "the level, gradient or reference value is missing"
        );
        let wanted = Wanted::Exactly(if is_fetch { Type::Int } else { Type::Float });
        let position = access.coordinates.into_iter().chain([access.level]);
        position
            .filter(|value| value.is_some())
            .try_for_each(|value| self.operand(value, wanted))
    }

    fn end(self, id: BlockId) -> Checked {
        let function = self.function;
        let types = |function: &Function, block: BlockId| -> Vec<Type> {
            function[block]
                .params
                .iter()
                .filter_map(|&param| Some(function.insts.get(param)?.ty))
                .collect()
        };
        let end = &function[id].terminator;
        let wanted = match *end {
            Terminator::If { .. } => vec![Type::Bool],
            Terminator::Switch { .. } => vec![Type::Int],
            Terminator::Loop { header: target, .. } | Terminator::Jump { target, .. } => {
                types(function, target)
            }
            Terminator::Call {
                function: callee,
                merge,
                ..
            } => {
                let (callee, received) = (&self.program.functions[callee], types(function, merge));
                let fits = if self.checks_types() {
                    received == callee.results
                } else {
                    received.len() == callee.results.len()
                };
                require!(
                    fits,
                    "the merge block's parameters are not the callee's results"
                );
                types(callee, Function::ENTRY)
            }
            Terminator::Return(_) => function.results.clone(),
            Terminator::Unreachable => Vec::new(),
        };
        if matches!(end, Terminator::If { .. } | Terminator::Switch { .. }) {
            require!(
                end.successors()
                    .iter()
                    .all(|&arm| function[arm].params.is_empty()),
                "an arm has parameters"
            );
        }
        require!(
            end.args().len() == wanted.len(),
            "{} values are passed, not {}",
            end.args().len(),
            wanted.len()
        );
        end.args()
            .iter()
            .zip(wanted)
            .try_for_each(|(&arg, ty)| self.operand(arg, Wanted::Exactly(ty)))
    }
}

fn describe(wanted: Wanted) -> &'static str {
    match wanted {
        Wanted::Exactly(ty) => ty.into(),
        Wanted::Number => "int or float",
        Wanted::Data => "bool, int or float",
        Wanted::Anything => "any value",
    }
}
