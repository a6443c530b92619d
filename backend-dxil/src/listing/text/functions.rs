//! The text of functions: their headers, blocks and instructions.

use std::fmt::{self, Display, Write, from_fn};

use super::{Printer, alignment, fast_math, identifier, joined};
use crate::llvm::{
    AttributeGroup, BinaryOp, BlockId, Function, Instruction, Linkage, Operation, Type, TypeId,
    Value,
};
use crate::operations::Opcode;

impl<'a> Printer<'a> {
    pub(super) fn function(
        self,
        name: Value,
        function: &'a Function,
        out: &mut dyn Write,
    ) -> fmt::Result {
        let Type::Function { result, parameters } = &self.module[function.ty] else {
            return Ok(());
        };
        let keyword = match (&function.body, function.linkage) {
            (None, _) => "declare",
            (_, Linkage::External) => "define",
            (_, Linkage::Internal) => "define internal",
        };
        let attributes = |place| self.attributes(function.attributes, place);
        let parameters = (0..).zip(parameters).map(|(index, &ty)| {
            from_fn(move |out| {
                write!(out, "{}{}", self.ty(ty), attributes(index + 1))?;
                function
                    .body
                    .iter()
                    .try_for_each(|_| write!(out, " {}", self.value(Value::Argument(index))))
            })
        });
        write!(
            out,
            "\n{keyword}{} {} {}",
            attributes(0),
            self.ty(*result),
            self.value(name)
        )?;
        write!(
            out,
            "({}){}",
            joined(parameters, ", "),
            attributes(AttributeGroup::FUNCTION)
        )?;
        let Some(body) = &function.body else {
            return writeln!(out);
        };

        // Blocks and results count through one series.
        let mut inst_numbers = vec![0; body.insts.len()];
        let mut block_numbers = Vec::with_capacity(body.blocks.len());
        let mut next = 0;
        for (_, block) in body.blocks.iter() {
            block_numbers.push(next);
            next += 1;
            for &id in &block.insts {
                inst_numbers[id.index()] = next;
                next += usize::from(self.module[body.insts[id].ty] != Type::Void);
            }
        }
        let printer = Printer {
            body,
            inst_numbers: &inst_numbers,
            block_numbers: &block_numbers,
            ..self
        };
        writeln!(out, " {{")?;
        for (id, block) in body.blocks.iter() {
            if id.index() != 0 {
                writeln!(out, "\n; <label>:{}", block_numbers[id.index()])?;
            }
            for &id in &block.insts {
                printer.line(Value::Inst(id), &body.insts[id], out)?;
            }
        }
        writeln!(out, "}}")
    }

    fn line(self, result: Value, inst: &'a Instruction, out: &mut dyn Write) -> fmt::Result {
        out.write_str("  ")?;
        if self.module[inst.ty] != Type::Void {
            write!(out, "{} = ", self.value(result))?;
        }
        write!(out, "{}", self.mnemonic(&inst.operation, inst.ty))?;
        self.operands(inst, out)?;
        for &(kind, node) in &inst.attachments {
            let kind = &self.module.attachment_kinds[kind as usize];
            write!(out, ", !{} {}", identifier(kind), self.metadata(Some(node)))?;
        }
        match Opcode::of(self.module, inst) {
            Some((opcode, _)) => writeln!(out, "  ; {}", <&str>::from(opcode)),
            None => writeln!(out),
        }
    }

    /// The name of an operation, with its flags.
    pub(super) fn mnemonic(self, operation: &'a Operation, result: TypeId) -> impl Display + 'a {
        from_fn(move |out| {
            let scalar = self.module[result].member(0).unwrap_or(result);
            let name = match *operation {
                Operation::Binary { op, flags } if self.module[scalar].is_float() => {
                    let name = <&str>::from(op);
                    return write!(
                        out,
                        "f{}{}",
                        &name[name.len().saturating_sub(3)..],
                        fast_math(flags)
                    );
                }
                Operation::Binary { op, flags } => {
                    let can_wrap = matches!(
                        op,
                        BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl
                    );
                    let flags = match flags & 3 {
                        0 => "",
                        _ if !can_wrap => " exact",
                        1 => " nuw",
                        2 => " nsw",
                        _ => " nuw nsw",
                    };
                    return write!(out, "{}{flags}", <&str>::from(op));
                }
                Operation::Compare { predicate, flags } => {
                    let name = if predicate.compares_floats() {
                        "fcmp"
                    } else {
                        "icmp"
                    };
                    return write!(
                        out,
                        "{name}{} {}",
                        fast_math(flags),
                        <&str>::from(predicate)
                    );
                }
                Operation::Atomic(op) => return write!(out, "atomicrmw {}", <&str>::from(op)),
                Operation::Cast(op) => op.into(),
                Operation::Select => "select",
                Operation::ExtractValue(_) => "extractvalue",
                Operation::InsertValue(_) => "insertvalue",
                Operation::ExtractElement => "extractelement",
                Operation::InsertElement => "insertelement",
                Operation::ShuffleVector => "shufflevector",
                Operation::ElementPointer { is_in_bounds: true } => "getelementptr inbounds",
                Operation::ElementPointer { .. } => "getelementptr",
                Operation::Alloca { .. } => "alloca",
                Operation::Load { .. } => "load",
                Operation::Store { .. } => "store",
                Operation::CompareExchange => "cmpxchg",
                Operation::Call(_) => "call",
                Operation::Phi(_) => "phi",
                Operation::Jump(_) | Operation::Branch(_) => "br",
                Operation::Switch(_) => "switch",
                Operation::Return => "ret",
                Operation::Unreachable => "unreachable",
            };
            out.write_str(name)
        })
    }

    fn label(self, block: BlockId) -> impl Display + 'a {
        from_fn(move |out| write!(out, "label %{}", self.block_numbers[block.index()]))
    }

    /// All that follows the mnemonic.
    fn operands(self, inst: &'a Instruction, out: &mut dyn Write) -> fmt::Result {
        let operands = &inst.operands[..];
        let all = self.all_typed(operands);
        let result = self.ty(inst.ty);
        match &inst.operation {
            Operation::Binary { .. } | Operation::Compare { .. } => write!(
                out,
                " {}, {}",
                self.typed(operands[0]),
                self.value(operands[1])
            ),
            Operation::Cast(_) => write!(out, " {all} to {result}"),
            Operation::ExtractValue(index) | Operation::InsertValue(index) => {
                write!(out, " {all}, {index}")
            }
            Operation::ElementPointer { .. } => {
                write!(out, " {}, {all}", self.pointee(self.type_of(operands[0])))
            }
            &Operation::Alloca { alignment: bytes } => {
                write!(out, " {}", self.pointee(inst.ty))?;
                if self.module.number(operands[0]) != Some(1) {
                    write!(out, ", {all}")?;
                }
                write!(out, "{}", alignment(bytes))
            }
            &Operation::Load { alignment: bytes } => {
                write!(out, " {result}, {all}{}", alignment(bytes))
            }
            &Operation::Store { alignment: bytes } => write!(
                out,
                " {}, {}{}",
                self.typed(operands[1]),
                self.typed(operands[0]),
                alignment(bytes)
            ),
            Operation::Atomic(_) => write!(out, " {all} seq_cst"),
            Operation::CompareExchange => write!(out, " {all} seq_cst seq_cst"),
            &Operation::Call(list) => {
                let arguments = (1..).zip(&operands[1..]).map(|(place, &value)| {
                    let ty = self.ty(self.type_of(value));
                    from_fn(move |out| {
                        write!(
                            out,
                            "{ty}{} {}",
                            self.attributes(list, place),
                            self.value(value)
                        )
                    })
                });
                write!(
                    out,
                    "{} {result} {}",
                    self.attributes(list, 0),
                    self.value(operands[0])
                )?;
                write!(
                    out,
                    "({}){}",
                    joined(arguments, ", "),
                    self.attributes(list, AttributeGroup::FUNCTION)
                )
            }
            Operation::Phi(sources) => {
                let pairs = operands.iter().zip(sources).map(|(&value, source)| {
                    from_fn(move |out| {
                        write!(
                            out,
                            "[ {}, %{} ]",
                            self.value(value),
                            self.block_numbers[source.index()]
                        )
                    })
                });
                write!(out, " {result} {}", joined(pairs, ", "))
            }
            &Operation::Jump(target) => write!(out, " {}", self.label(target)),
            &Operation::Branch([then, otherwise]) => write!(
                out,
                " {all}, {}, {}",
                self.label(then),
                self.label(otherwise)
            ),
            Operation::Switch(targets) => {
                writeln!(
                    out,
                    " {}, {} [",
                    self.typed(operands[0]),
                    self.label(targets[0])
                )?;
                for (&label, &target) in operands.iter().zip(targets).skip(1) {
                    writeln!(out, "    {}, {}", self.typed(label), self.label(target))?;
                }
                out.write_str("  ]")
            }
            Operation::Return if operands.is_empty() => out.write_str(" void"),
            Operation::Unreachable => Ok(()),
            _ => write!(out, " {all}"),
        }
    }
}
