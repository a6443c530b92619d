//! The text form of a module, for people to read. It looks like HLSL in which every conversion is written out.

use std::fmt::{self, Formatter};

use crate::*;

impl fmt::Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        Printer {
            module: self,
            out,
            indent: 0,
        }
        .module()
    }
}

struct Printer<'a, 'b> {
    module: &'a Module,
    out: &'a mut Formatter<'b>,
    indent: usize,
}

impl Printer<'_, '_> {
    fn text(&mut self, text: &str) -> fmt::Result {
        self.out.write_str(text)
    }

    fn start_line(&mut self) -> fmt::Result {
        write!(self.out, "{:1$}", "", self.indent * 4)
    }

    /// Braces around what `inside` writes, which is whole lines.
    fn braces(&mut self, inside: impl FnOnce(&mut Self) -> fmt::Result) -> fmt::Result {
        self.text("{\n")?;
        self.indent += 1;
        inside(self)?;
        self.indent -= 1;
        self.start_line()?;
        self.text("}")
    }

    fn lines<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut line: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        items.into_iter().try_for_each(|item| {
            self.start_line()?;
            line(self, item)?;
            self.text("\n")
        })
    }

    fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        items.into_iter().enumerate().try_for_each(|(index, item)| {
            self.text(if index == 0 { "" } else { ", " })?;
            write(self, item)
        })
    }

    fn module(&mut self) -> fmt::Result {
        let module = self.module;
        self.lines(module.structs.iter(), |printer, (id, _)| {
            printer.structure(id)
        })?;
        self.lines(module.buffers.iter(), |printer, (_, buffer)| {
            write!(
                printer.out,
                "{} {}",
                if buffer.kind == BufferKind::Constant {
                    "cbuffer"
                } else {
                    "tbuffer"
                },
                buffer.name
            )?;
            printer.registers(&buffer.registers)?;
            printer.text(" ")?;
            printer
                .braces(|printer| printer.lines(buffer.members.iter().copied(), Self::declaration))
        })?;
        self.lines(
            module
                .globals
                .iter()
                .copied()
                .filter(|&id| module[id].buffer.is_none()),
            Self::declaration,
        )?;
        self.lines(module.functions.iter(), |printer, (_, function)| {
            printer.function(function)
        })?;
        self.lines(&module.techniques, |printer, technique| {
            write!(
                printer.out,
                "technique{} {} ",
                ["", "10", "11"][usize::from(technique.version - 9)],
                technique.name
            )?;
            printer.annotations(&technique.annotations)?;
            printer.braces(|printer| {
                printer.lines(&technique.passes, |printer, pass| {
                    write!(printer.out, "pass {} ", pass.name)?;
                    printer.annotations(&pass.annotations)?;
                    printer.states(&pass.states)
                })
            })
        })
    }

    fn structure(&mut self, id: StructId) -> fmt::Result {
        let structure = &self.module[id];
        write!(
            self.out,
            "{} {} ",
            ["struct", "class", "interface"][structure.kind as usize],
            structure.name
        )?;
        self.braces(|printer| {
            printer.lines(&structure.fields, |printer, field| {
                printer.typed_name(field.modifiers, field.ty, &field.name)?;
                printer.semantic(&field.semantic)?;
                printer.text(";")
            })
        })
    }

    fn typed_name(&mut self, modifiers: Modifiers, ty: TypeId, name: &str) -> fmt::Result {
        modifiers.iter_names().try_for_each(|(word, _)| {
            write!(self.out, "{} ", word.to_lowercase().replace('_', ""))
        })?;
        if self
            .module
            .innermost(ty)
            .0
            .numeric()
            .is_some_and(|numeric| numeric.form == Form::RowMajorMatrix)
        {
            self.text("row_major ")?;
        }
        write!(self.out, "{} {name}", self.module.type_name(ty))
    }

    fn semantic(&mut self, semantic: &Option<Semantic>) -> fmt::Result {
        semantic
            .iter()
            .try_for_each(|semantic| write!(self.out, " : {}", semantic.text))
    }

    fn registers(&mut self, registers: &[Register]) -> fmt::Result {
        registers.iter().try_for_each(|register| {
            let profile = register
                .profile
                .as_ref()
                .map_or(String::new(), |profile| format!("{profile}, "));
            let space = register
                .space
                .map_or(String::new(), |space| format!(", space{space}"));
            write!(
                self.out,
                " : register({profile}{}{}{space})",
                char::from(register.class),
                register.index
            )
        })
    }

    fn annotations(&mut self, annotations: &[Annotation]) -> fmt::Result {
        annotations.iter().try_for_each(|annotation| {
            write!(
                self.out,
                "<{} {} = ",
                self.module.type_name(annotation.ty),
                annotation.name
            )?;
            self.expr(annotation.value)?;
            self.text(";> ")
        })
    }

    fn variable(&mut self, id: VariableId) -> fmt::Result {
        let variable = &self.module[id];
        self.typed_name(variable.modifiers, variable.ty, &variable.name)?;
        self.semantic(&variable.semantic)?;
        self.registers(&variable.registers)?;
        if let Some(offset) = variable.pack_offset {
            write!(
                self.out,
                " : packoffset(c{}.{})",
                offset / 4,
                ["x", "y", "z", "w"][offset as usize % 4]
            )?;
        }
        self.annotations(&variable.annotations)?;
        self.prefixed(" = ", variable.initialiser)
    }

    fn declaration(&mut self, id: VariableId) -> fmt::Result {
        self.variable(id)?;
        self.text(";")
    }

    fn function(&mut self, function: &Function) -> fmt::Result {
        for attribute in &function.attributes {
            write!(self.out, "[{}", attribute.name)?;
            self.arguments(&attribute.arguments)?;
            self.text("] ")?;
        }
        self.typed_name(function.modifiers, function.result, &function.name)?;
        self.text("(")?;
        self.separated(function.parameters.iter().copied(), Self::variable)?;
        self.text(")")?;
        self.semantic(&function.semantic)?;
        let Some(body) = function.body else {
            return self.text(";");
        };
        self.text(" ")?;
        self.block(body)
    }

    fn block(&mut self, block: Block) -> fmt::Result {
        let statements = &self.module[block];
        self.braces(|printer| {
            printer.lines(statements, |printer, statement| {
                printer.statement(statement.kind)
            })
        })
    }

    fn hints(&mut self, hints: Hints) -> fmt::Result {
        hints
            .iter_names()
            .try_for_each(|(word, _)| write!(self.out, "[{}] ", word.to_lowercase()))
    }

    fn prefixed(&mut self, prefix: &str, expr: Option<ExprId>) -> fmt::Result {
        expr.into_iter().try_for_each(|expr| {
            self.text(prefix)?;
            self.expr(expr)
        })
    }

    fn statement(&mut self, kind: StatementKind) -> fmt::Result {
        match kind {
            StatementKind::Expr(expr) => self.expr(expr)?,
            StatementKind::Declare(id) => self.variable(id)?,
            StatementKind::If {
                hints,
                condition,
                accept,
                reject,
            } => {
                self.hints(hints)?;
                self.prefixed("if ", Some(condition))?;
                self.text(" ")?;
                self.block(accept)?;
                return if reject.is_empty() {
                    Ok(())
                } else {
                    self.text(" else ").and_then(|()| self.block(reject))
                };
            }
            StatementKind::Loop {
                hints,
                unroll_limit,
                test_first,
                condition,
                step,
                body,
            } => {
                self.hints(hints)?;
                self.text("loop")?;
                unroll_limit
                    .into_iter()
                    .try_for_each(|limit| write!(self.out, " at most {limit}"))?;
                self.prefixed(
                    if test_first {
                        " while "
                    } else {
                        " once, then while "
                    },
                    condition,
                )?;
                self.prefixed(" step ", step)?;
                self.text(" ")?;
                return self.block(body);
            }
            StatementKind::Switch {
                hints,
                selector,
                cases,
            } => {
                self.hints(hints)?;
                self.prefixed("switch ", Some(selector))?;
                self.text(" ")?;
                let cases = &self.module[cases];
                return self.braces(|printer| {
                    printer.lines(cases, |printer, case| {
                        printer.text(
                            &case
                                .label
                                .map_or("default: ".into(), |label| format!("case {label}: ")),
                        )?;
                        printer.block(case.body)
                    })
                });
            }
            StatementKind::Break => self.text("break")?,
            StatementKind::Continue => self.text("continue")?,
            StatementKind::Discard => self.text("discard")?,
            StatementKind::Return(value) => self
                .text("return")
                .and_then(|()| self.prefixed(" ", value))?,
        }
        self.text(";")
    }

    fn states(&mut self, states: &[State]) -> fmt::Result {
        self.braces(|printer| {
            printer.lines(states, |printer, state| {
                printer.text(&state.name)?;
                state
                    .index
                    .into_iter()
                    .try_for_each(|index| write!(printer.out, "[{index}]"))?;
                match &state.value {
                    StateValue::Expr(value)
                    | StateValue::Angled(value)
                    | StateValue::Parenthesised(value) => printer.prefixed(" = ", Some(*value))?,
                    StateValue::List(values) => printer
                        .text(" = ")
                        .and_then(|()| printer.arguments(values))?,
                    StateValue::Call(values) => printer.arguments(values)?,
                }
                printer.text(";")
            })
        })
    }

    fn arguments(&mut self, arguments: &[ExprId]) -> fmt::Result {
        self.text("(")?;
        self.separated(arguments.iter().copied(), Self::expr)?;
        self.text(")")
    }

    fn call(&mut self, object: Option<ExprId>, name: &str, arguments: &[ExprId]) -> fmt::Result {
        object
            .into_iter()
            .try_for_each(|object| self.expr(object).and_then(|()| self.text(".")))?;
        self.text(name)?;
        self.arguments(arguments)
    }

    /// Operands with marks between them, in parentheses.
    fn infix(&mut self, first: ExprId, rest: &[(&str, ExprId)]) -> fmt::Result {
        self.prefixed("(", Some(first))?;
        rest.iter()
            .try_for_each(|&(mark, operand)| self.prefixed(&format!(" {mark} "), Some(operand)))?;
        self.text(")")
    }

    fn index(&mut self, index: ExprId) -> fmt::Result {
        self.prefixed("[", Some(index))?;
        self.text("]")
    }

    fn constant(&mut self, ty: TypeId, components: &[Bits]) -> fmt::Result {
        let mut scalars = Vec::new();
        self.module.for_each_leaf(ty, &mut |leaf| {
            scalars.extend(leaf.numeric().into_iter().flat_map(|numeric| {
                std::iter::repeat_n(numeric.scalar, numeric.components() as usize)
            }));
        });
        let is_plain = matches!(
            ty,
            TypeId::BOOL | TypeId::INT | TypeId::UINT | TypeId::FLOAT
        );
        if !is_plain {
            write!(self.out, "{}(", self.module.type_name(ty))?;
        }
        self.separated(
            components.iter().zip(scalars),
            |printer, (&bits, scalar)| match scalar {
                Scalar::Bool => write!(printer.out, "{}", bits != 0),
                Scalar::Double => write!(printer.out, "{:?}", f64::from_bits(bits)),
                _ if scalar.is_float() => write!(printer.out, "{:?}", f32::from_bits(bits as u32)),
                _ if scalar.is_unsigned() => write!(printer.out, "{bits}u"),
                _ => write!(printer.out, "{}", bits as i32),
            },
        )?;
        self.text(if is_plain { "" } else { ")" })
    }

    fn swizzle(&mut self, of: TypeId, components: &[u8]) -> fmt::Result {
        self.text(".")?;
        components.iter().try_for_each(|&index| {
            match of.numeric().filter(|numeric| numeric.is_matrix()) {
                Some(matrix) => write!(
                    self.out,
                    "_m{}{}",
                    index / matrix.columns,
                    index % matrix.columns
                ),
                None => self.text(["x", "y", "z", "w"][usize::from(index)]),
            }
        })
    }

    fn expr(&mut self, id: ExprId) -> fmt::Result {
        let module = self.module;
        let Expr { kind, ty, .. } = module[id];
        match kind {
            ExprKind::Constant(run) => self.constant(ty, &module[run]),
            ExprKind::Variable(variable) => self.text(&module[variable].name),
            ExprKind::Field { base, field } => {
                let Type::Struct(owner) = module.ty(module[base].ty) else {
                    return Err(fmt::Error);
                };
                self.expr(base)?;
                write!(self.out, ".{}", module[owner].fields[field as usize].name)
            }
            ExprKind::Index { base, index } => self.expr(base).and_then(|()| self.index(index)),
            ExprKind::Swizzle {
                base,
                components,
                count,
            } => self
                .expr(base)
                .and_then(|()| self.swizzle(module[base].ty, &components[..count.into()])),
            ExprKind::Element {
                view,
                coordinates,
                level,
            } => {
                self.expr(view)?;
                level
                    .into_iter()
                    .chain([coordinates])
                    .try_for_each(|index| self.index(index))
            }
            ExprKind::Convert(operand) => {
                self.call(None, &format!("({})", module.type_name(ty)), &[operand])
            }
            ExprKind::Construct(parts) => self.call(None, &module.type_name(ty), &module[parts]),
            ExprKind::Unary(op, operand) => {
                self.prefixed(["-", "!", "~"][op as usize], Some(operand))
            }
            ExprKind::Binary(op, left, right) => self.infix(left, &[(op.symbol(), right)]),
            ExprKind::Select {
                condition,
                accept,
                reject,
            } => self.infix(condition, &[("?", accept), (":", reject)]),
            ExprKind::Assign { target, value } => self.infix(target, &[("=", value)]),
            ExprKind::Update {
                op,
                target,
                value,
                postfix,
            } => self.infix(
                target,
                &[(
                    &format!("{}{}=", if postfix { "then " } else { "" }, op.symbol()),
                    value,
                )],
            ),
            ExprKind::Comma(first, second) => self.arguments(&[first, second]),
            ExprKind::Call {
                function,
                this,
                arguments,
            } => self.call(this, &module[function].name, &module[arguments]),
            ExprKind::Intrinsic(intrinsic, arguments) => {
                self.call(None, intrinsic.name(), &module[arguments])
            }
            ExprKind::Method {
                method,
                object,
                arguments,
                status,
            } => self.call(
                Some(object),
                &format!("{method:?}"),
                &[&module[arguments], status.as_slice()].concat(),
            ),
            ExprKind::String(text) => write!(self.out, "{:?}", module[text]),
            ExprKind::Null => self.text("NULL"),
            ExprKind::Compile(compile) => {
                let Compile {
                    profile,
                    function,
                    arguments,
                    ..
                } = &module[compile];
                self.call(
                    None,
                    &format!("compile {profile} {}", module[*function].name),
                    arguments,
                )
            }
            ExprKind::Asm(text) => write!(self.out, "asm {{{}}}", module[text]),
            ExprKind::States(block) => self.states(&module[block].states),
            ExprKind::EffectCall { name, arguments } => {
                self.call(None, &module[name], &module[arguments])
            }
            ExprKind::Unresolved(name) => self.text(&module[name]),
            ExprKind::Invalid => self.text("<error>"),
        }
    }
}
