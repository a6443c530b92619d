//! The text form of statements and expressions.

use std::fmt;

use super::{COMPONENT_NAMES, Printer};
use crate::{
    Bits, Block, Case, Expr, ExprId, ExprKind, Hints, Scalar, Statement, StatementKind, Type,
    TypeId,
};

impl Printer<'_, '_> {
    pub(super) fn block(&mut self, block: Block) -> fmt::Result {
        self.braced_lines(&self.module[block], Self::statement)
    }

    fn statement(&mut self, statement: &Statement) -> fmt::Result {
        match statement.kind {
            StatementKind::If {
                hints,
                condition,
                accept,
                reject,
            } => {
                self.header(hints, "if", condition)?;
                self.block(accept)?;
                if !reject.is_empty() {
                    self.text(" else ")?;
                    self.block(reject)?;
                }
                return Ok(());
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
                if let Some(limit) = unroll_limit {
                    write!(self.out, " at most {limit}")?;
                }
                if !test_first {
                    self.text(" once, then")?;
                }
                self.optional_expr(" while ", condition)?;
                self.optional_expr(" step ", step)?;
                self.text(" ")?;
                return self.block(body);
            }
            StatementKind::Switch {
                hints,
                selector,
                cases,
            } => {
                self.header(hints, "switch", selector)?;
                return self.braced_lines(&self.module[cases], Self::case);
            }
            StatementKind::Expr(expr) => self.expr(expr)?,
            StatementKind::Declare(id) => self.variable(id)?,
            StatementKind::Break => self.text("break")?,
            StatementKind::Continue => self.text("continue")?,
            StatementKind::Discard => self.text("discard")?,
            StatementKind::Return(value) => {
                self.text("return")?;
                self.optional_expr(" ", value)?;
            }
        }
        self.text(";")
    }

    fn hints(&mut self, hints: Hints) -> fmt::Result {
        for (flag, _) in hints.iter_names() {
            write!(self.out, "[{}] ", flag.to_lowercase())?;
        }
        Ok(())
    }

    /// What precedes the braces of an `if` or a `switch`.
    fn header(&mut self, hints: Hints, keyword: &str, value: ExprId) -> fmt::Result {
        self.hints(hints)?;
        write!(self.out, "{keyword} ")?;
        self.expr(value)?;
        self.text(" ")
    }

    fn case(&mut self, case: &Case) -> fmt::Result {
        match case.label {
            Some(label) => write!(self.out, "case {label}: ")?,
            None => self.text("default: ")?,
        }
        self.block(case.body)
    }

    /// `prefix` and `expr`, if there is an expression.
    pub(super) fn optional_expr(&mut self, prefix: &str, expr: Option<ExprId>) -> fmt::Result {
        let Some(expr) = expr else {
            return Ok(());
        };
        self.text(prefix)?;
        self.expr(expr)
    }

    pub(super) fn expr(&mut self, id: ExprId) -> fmt::Result {
        let module = self.module;
        let Expr { kind, ty, .. } = module[id];
        match kind {
            ExprKind::Constant(run) => self.constant(ty, &module[run]),
            ExprKind::Variable(variable) => self.text(&module[variable].name),
            ExprKind::Field { base, field } => self.field(base, field),
            ExprKind::Index { base, index } => self.subscripts(base, [index]),
            ExprKind::Swizzle {
                base,
                components,
                count,
            } => self.swizzle(base, &components[..count.into()]),
            ExprKind::Element {
                view,
                coordinates,
                level,
            } => self.subscripts(view, level.into_iter().chain([coordinates])),
            ExprKind::Convert(operand) => {
                self.call(None, &format!("({})", module.type_name(ty)), &[operand])
            }
            ExprKind::Construct(parts) => self.call(None, &module.type_name(ty), &module[parts]),
            ExprKind::Unary(op, operand) => {
                self.text(op.symbol())?;
                self.expr(operand)
            }
            ExprKind::Binary(op, left, right) => self.infix(left, &[(op.symbol(), right)]),
            ExprKind::Select {
                condition,
                accept,
                reject,
            } => self.infix(condition, &[("?", accept), (":", reject)]),
            ExprKind::Conditional {
                condition,
                accept,
                reject,
            } => self.infix(condition, &[("then", accept), ("else", reject)]),
            ExprKind::Assign { target, value } => self.infix(target, &[("=", value)]),
            ExprKind::Update {
                op,
                target,
                value,
                postfix,
            } => {
                let timing = if postfix { "then " } else { "" };
                self.infix(target, &[(&format!("{timing}{}=", op.symbol()), value)])
            }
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
            } => {
                let arguments = [&module[arguments], status.as_slice()].concat();
                self.call(Some(object), &format!("{method:?}"), &arguments)
            }
            ExprKind::String(text) => write!(self.out, "{:?}", module[text]),
            ExprKind::Null => self.text("NULL"),
            ExprKind::Compile(id) => {
                let compile = &module[id];
                write!(self.out, "compile {} ", compile.profile)?;
                self.call(None, &module[compile.function].name, &compile.arguments)
            }
            ExprKind::Asm(text) => write!(self.out, "asm {{{}}}", module[text]),
            ExprKind::States(block) => self.braced_lines(&module[block].states, Self::state),
            ExprKind::EffectCall { name, arguments } => {
                self.call(None, &module[name], &module[arguments])
            }
            ExprKind::Unresolved(name) => self.text(&module[name]),
            ExprKind::Invalid => self.text("<error>"),
        }
    }

    pub(super) fn arguments(&mut self, arguments: &[ExprId]) -> fmt::Result {
        self.text("(")?;
        self.separated(arguments.iter().copied(), Self::expr)?;
        self.text(")")
    }

    fn call(&mut self, object: Option<ExprId>, name: &str, arguments: &[ExprId]) -> fmt::Result {
        if let Some(object) = object {
            self.expr(object)?;
            self.text(".")?;
        }
        self.text(name)?;
        self.arguments(arguments)
    }

    /// Operands with an operator before each but the first, in parentheses.
    fn infix(&mut self, first: ExprId, rest: &[(&str, ExprId)]) -> fmt::Result {
        self.text("(")?;
        self.expr(first)?;
        for &(operator, operand) in rest {
            write!(self.out, " {operator} ")?;
            self.expr(operand)?;
        }
        self.text(")")
    }

    fn field(&mut self, base: ExprId, field: u32) -> fmt::Result {
        let module = self.module;
        let Type::Struct(owner) = module.ty(module[base].ty) else {
            return Err(fmt::Error);
        };
        self.expr(base)?;
        write!(self.out, ".{}", module[owner].fields[field as usize].name)
    }

    fn subscripts(
        &mut self,
        base: ExprId,
        indices: impl IntoIterator<Item = ExprId>,
    ) -> fmt::Result {
        self.expr(base)?;
        for index in indices {
            self.text("[")?;
            self.expr(index)?;
            self.text("]")?;
        }
        Ok(())
    }

    fn swizzle(&mut self, base: ExprId, components: &[u8]) -> fmt::Result {
        self.expr(base)?;
        self.text(".")?;
        for &index in components {
            match self.module[base].ty.numeric() {
                Some(matrix) if matrix.is_matrix() => {
                    write!(
                        self.out,
                        "_m{}{}",
                        index / matrix.columns,
                        index % matrix.columns
                    )?;
                }
                _ => self.text(COMPONENT_NAMES[usize::from(index)])?,
            }
        }
        Ok(())
    }

    /// A number alone where its spelling shows its type, and otherwise a constructor.
    fn constant(&mut self, ty: TypeId, components: &[Bits]) -> fmt::Result {
        let mut scalars = Vec::new();
        self.module.for_each_leaf(ty, &mut |leaf| {
            if let Some(numeric) = leaf.numeric() {
                scalars.resize(
                    scalars.len() + numeric.components() as usize,
                    numeric.scalar,
                );
            }
        });
        if let TypeId::BOOL | TypeId::INT | TypeId::UINT | TypeId::FLOAT = ty {
            return self.number(components[0], scalars[0]);
        }
        write!(self.out, "{}(", self.module.type_name(ty))?;
        let numbers = components.iter().zip(scalars);
        self.separated(numbers, |printer, (&bits, scalar)| {
            printer.number(bits, scalar)
        })?;
        self.text(")")
    }

    fn number(&mut self, bits: Bits, scalar: Scalar) -> fmt::Result {
        match scalar {
            Scalar::Bool => write!(self.out, "{}", bits != 0),
            Scalar::Double => write!(self.out, "{:?}", f64::from_bits(bits)),
            _ if scalar.is_float() => {
                write!(self.out, "{:?}", scalar.width().to_float(bits) as f32)
            }
            _ if scalar.is_unsigned() => write!(self.out, "{bits}u"),
            _ => write!(self.out, "{}", scalar.width().to_signed(bits)),
        }
    }
}
