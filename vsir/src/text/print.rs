//! The printer.

use std::fmt::{self, Display, Formatter};

use hlslc_common::signature::StageAttributes;

use super::fields::{Field, Record, print_field, print_flags};
use super::names::{Numbers, Symbols, is_literal, printed};
use super::{LANE_NAMES, VERSION};
use crate::verify::operands::runs;
use crate::{
    Allocation, BlockId, Function, FunctionId, InstId, JumpKind, Op, Program, Terminator, Type,
    Value,
};

/// Deeper blocks are indented no further.
const MAX_INDENT: usize = 24;

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let symbols = Symbols::new(self);
        write!(
            out,
            "vsir {VERSION} {} {}",
            self.profile,
            <&str>::from(self.stage)
        )?;
        print_field(out, "flags", &self.flags)?;
        if out.alternate() {
            print_field(out, "files", &self.files)?;
        }
        if self.attributes != StageAttributes::default() {
            out.write_str("\nattributes")?;
            self.attributes.print_fields(out)?;
        }
        declarations(
            out,
            "element",
            &symbols.elements,
            self.elements.iter().map(|(_, element)| element),
        )?;
        declarations(
            out,
            "resource",
            &symbols.resources,
            self.resources.iter().map(|(_, resource)| resource),
        )?;
        declarations(
            out,
            "variable",
            &symbols.variables,
            self.variables.iter().map(|(_, variable)| variable),
        )?;
        declarations(
            out,
            "message",
            &symbols.messages,
            self.messages.iter().map(|(_, message)| message),
        )?;
        if let Some(entry) = self.entry {
            write!(out, "\nentry {}", symbol(&symbols.functions, entry.index()))?;
        }
        for phase in &self.patch_phases {
            let (kind, name) = (
                if phase.joins { "join" } else { "fork" },
                symbol(&symbols.functions, phase.function.index()),
            );
            write!(out, "\n{kind} {name} {}", phase.instances)?;
        }
        writeln!(out)?;
        symbols
            .reachable
            .iter()
            .try_for_each(|&id| Printer::new(self, &symbols, id).function(out, id))
    }
}

fn declarations<'a, T: Record + 'a>(
    out: &mut Formatter<'_>,
    keyword: &str,
    names: &[String],
    items: impl Iterator<Item = &'a T>,
) -> fmt::Result {
    names.iter().zip(items).try_for_each(|(name, item)| {
        write!(out, "\n{keyword} {name}")?;
        item.print_fields(out)
    })
}

fn symbol(names: &[String], index: usize) -> &str {
    names.get(index).map_or("@?", String::as_str)
}

/// An instruction, or else the end of `block`, as the whole program's text has it.
pub(crate) fn line_of(
    program: &Program,
    function: FunctionId,
    block: BlockId,
    inst: Option<InstId>,
) -> String {
    let symbols = Symbols::new(program);
    let printer = Printer::new(program, &symbols, function);
    let line = fmt::from_fn(|out| match inst {
        Some(inst) => printer.inst(out, inst),
        None => printer.end(out, block),
    });
    line.to_string()
}

struct Printer<'a> {
    function: &'a Function,
    symbols: &'a Symbols,
    numbers: Numbers,
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, symbols: &'a Symbols, id: FunctionId) -> Self {
        let function = &program.functions[id];
        Self {
            function,
            symbols,
            numbers: Numbers::new(function),
        }
    }

    fn function(&self, out: &mut Formatter<'_>, id: FunctionId) -> fmt::Result {
        let (function, name) = (self.function, &self.symbols.functions[id.index()]);
        write!(out, "\nfunction {name}")?;
        if name[1..] != function.name {
            write!(out, " name={:?}", function.name.as_str())?;
        }
        print_field(out, "results", &function.results)?;
        print_field(out, "temps", &function.temps)?;
        for &leaf in &self.numbers.leaves {
            out.write_str("\n  ")?;
            self.inst(out, leaf)?;
        }
        let mut depths = vec![0; function.blocks.len()];
        for (id, block) in function.blocks.iter() {
            let depth = depths[id.index()];
            if let Some(merge) = block.terminator.merge() {
                let inner = block
                    .terminator
                    .successors()
                    .into_iter()
                    .map(|block| (block, MAX_INDENT.min(depth + 1)));
                for (block, depth) in inner.chain([(merge, depth)]) {
                    depths
                        .get_mut(block.index())
                        .into_iter()
                        .for_each(|slot| *slot = depth);
                }
            }
            self.block(out, id, &"  ".repeat(depth))?;
        }
        writeln!(out)
    }

    fn block(&self, out: &mut Formatter<'_>, id: BlockId, indent: &str) -> fmt::Result {
        let block = &self.function[id];
        write!(out, "\n{indent}b{}", id.index())?;
        for (position, &param) in block.params.iter().enumerate() {
            out.write_str(if position == 0 { "(" } else { ", " })?;
            if self.function.insts.get(param).is_some() {
                self.result(out, param)?;
                self.properties(out, param)?;
            }
        }
        out.write_str(if block.params.is_empty() { ":" } else { "):" })?;
        for inst in printed(self.function, &block.insts) {
            write!(out, "\n{indent}  ")?;
            self.inst(out, inst)?;
        }
        write!(out, "\n{indent}  ")?;
        self.end(out, id)
    }

    fn name(&self, out: &mut Formatter<'_>, id: InstId) -> fmt::Result {
        match self.numbers.of(id) {
            Some(number) => write!(out, "%{number}"),
            None => write!(out, "%unplaced{}", id.index()),
        }
    }

    fn result(&self, out: &mut Formatter<'_>, id: InstId) -> fmt::Result {
        let inst = &self.function[id];
        self.name(out, id)?;
        write!(out, ": {}", <&str>::from(inst.ty))?;
        if inst.lanes() > 1 {
            write!(out, "{}", inst.lanes())
        } else {
            Ok(())
        }
    }

    fn inst(&self, out: &mut Formatter<'_>, id: InstId) -> fmt::Result {
        let (inst, args) = (&self.function[id], self.function.args(id));
        if inst.lanes() > 0 {
            self.result(out, id)?;
            out.write_str(" = ")?;
        }
        out.write_str(inst.op.name())?;
        self.payload(out, inst.op)?;
        let present = args
            .iter()
            .rposition(|arg| arg.is_some())
            .map_or(0, |last| last + 1);
        let width = match inst.op {
            Op::Dot => args.len() / 2,
            Op::Double(_) => 2,
            op if op.is_lanewise() => inst.lanes(),
            _ => 1,
        };
        let fixed = runs(inst.op)
            .unwrap_or(&[])
            .iter()
            .map(|run| (run.label, run.len));
        let mut lengths = fixed.chain(std::iter::repeat(("", width.max(1))));
        let mut rest = if runs(inst.op).is_some() {
            &args[..present]
        } else {
            args
        };
        let mut separator = " ";
        while let Some((label, len)) = lengths.next().filter(|_| !rest.is_empty()) {
            let (mut run, after) = rest.split_at(len.min(rest.len()));
            rest = after;
            // What follows in a texture access has a label, so needs no padding before it.
            while matches!(inst.op, Op::Texture(_))
                && (len > 1 || !label.is_empty())
                && run.last() == Some(&Value::NONE)
            {
                run = &run[..run.len() - 1];
            }
            if !run.is_empty() {
                write!(
                    out,
                    "{separator}{label}{}",
                    if label.is_empty() { "" } else { "=" }
                )?;
                self.operand(out, run)?;
            }
            separator = ", ";
        }
        self.properties(out, id)
    }

    fn payload(&self, out: &mut Formatter<'_>, op: Op) -> fmt::Result {
        let Symbols {
            elements,
            resources,
            variables,
            messages,
            ..
        } = self.symbols;
        let mut mode = |name: &str| write!(out, " {name}");
        match op {
            Op::Const(bits) => mode(&format!("{bits:#x}")),
            Op::Double(op) => mode(op.into()),
            Op::Derivative(op) => mode(op.into()),
            Op::Texture(op) => mode(op.into()),
            Op::Atomic(op) => mode(op.into()),
            Op::LoadBuffer { writable: true } => mode("writable"),
            Op::Input(id) | Op::Output(id) => mode(symbol(elements, id.index())),
            Op::Interpolate(id, at) => {
                mode(at.into()).and_then(|()| mode(symbol(elements, id.index())))
            }
            Op::IndexedInput { first, count } => {
                write!(out, " {}[{count}]", symbol(elements, first.index()))
            }
            Op::IndexedInterpolate { first, count, at } => {
                write!(
                    out,
                    " {} {}[{count}]",
                    <&str>::from(at),
                    symbol(elements, first.index())
                )
            }
            Op::Message(id) => mode(symbol(messages, id.index())),
            Op::Resource(id) => mode(symbol(resources, id.index())),
            Op::Uniform { resource, row } => {
                write!(out, " {}[{row}]", symbol(resources, resource.index()))
            }
            Op::Table { variable, row }
            | Op::Load { variable, row }
            | Op::Store { variable, row } => {
                write!(out, " {}[{row}]", symbol(variables, variable.index()))
            }
            Op::Barrier(barrier) => mode("").and_then(|()| print_flags(out, &barrier)),
            Op::Emit(stream) | Op::Cut(stream) => write!(out, " {stream}"),
            _ => Ok(()),
        }
    }

    fn properties(&self, out: &mut Formatter<'_>, id: InstId) -> fmt::Result {
        let inst = &self.function[id];
        print_field(out, "flags", &inst.flags)?;
        print_field(out, "precision", &inst.precision)?;
        let homes = id.lanes().map(|lane| self.function.allocation(lane));
        let homes = &homes[..inst.lanes().min(4)];
        if homes.iter().any(|&home| home != Allocation::None) {
            for (lane, &home) in homes.iter().enumerate() {
                out.write_str(if lane == 0 { " home=[" } else { " " })?;
                let name = |lane: u8| LANE_NAMES.get(usize::from(lane)).unwrap_or(&'?');
                match home {
                    Allocation::None => out.write_str("_"),
                    Allocation::Temp {
                        register,
                        component,
                    } => write!(out, "r{register}.{}", name(component)),
                    Allocation::Output { element, lane } => {
                        write!(
                            out,
                            "{}.{}",
                            symbol(&self.symbols.elements, element.index()),
                            name(lane)
                        )
                    }
                }?;
            }
            out.write_str("]")?;
        }
        print_field(out, "span", &inst.span)
    }

    /// Lanes that belong together: as one swizzle where they can be, else in parentheses.
    fn operand(&self, out: &mut Formatter<'_>, lanes: &[Value]) -> fmt::Result {
        let joins = |a: &Value, b: &Value| {
            let source = |value: &Value| (value.inst(), value.is_negated(), value.is_absolute());
            a.is_some() && source(a) == source(b) && !is_literal(self.function, *a)
        };
        let is_mixed = lanes.chunk_by(joins).nth(1).is_some();
        for (position, swizzle) in lanes.chunk_by(joins).enumerate() {
            out.write_str(if position > 0 {
                " "
            } else if is_mixed {
                "("
            } else {
                ""
            })?;
            self.swizzle(out, swizzle)?;
        }
        out.write_str(if is_mixed { ")" } else { "" })
    }

    fn swizzle(&self, out: &mut Formatter<'_>, lanes: &[Value]) -> fmt::Result {
        let first = lanes[0];
        let inst = self.function.insts.get(first.inst());
        match inst.map(|inst| (inst.op, inst.ty)) {
            _ if first.is_none() => return out.write_str("_"),
            Some((Op::Const(bits), ty)) if is_literal(self.function, first) => {
                return literal(out, ty, bits);
            }
            _ => {}
        }
        let bar = if first.is_absolute() { "|" } else { "" };
        write!(out, "{}{bar}", if first.is_negated() { "-" } else { "" })?;
        self.name(out, first.inst())?;
        if !lanes
            .iter()
            .map(|value| value.lane())
            .eq(0..inst.map_or(0, |inst| inst.lanes()))
        {
            write!(
                out,
                ".{}",
                lanes
                    .iter()
                    .map(|value| LANE_NAMES[value.lane()])
                    .collect::<String>()
            )?;
        }
        out.write_str(bar)
    }

    fn list(&self, out: &mut Formatter<'_>, values: &[Value]) -> fmt::Result {
        for (position, value) in values.iter().enumerate() {
            out.write_str(if position == 0 { "(" } else { ", " })?;
            self.swizzle(out, &[*value])?;
        }
        out.write_str(if values.is_empty() { "" } else { ")" })
    }

    fn end(&self, out: &mut Formatter<'_>, id: BlockId) -> fmt::Result {
        let block = &self.function[id];
        match &block.terminator {
            Terminator::If {
                condition,
                then,
                otherwise,
                ..
            } => {
                out.write_str("if ")?;
                self.swizzle(out, &[*condition])?;
                write!(out, " then b{} else b{}", then.index(), otherwise.index())?;
            }
            Terminator::Switch {
                selector, cases, ..
            } => {
                out.write_str("switch ")?;
                self.swizzle(out, &[*selector])?;
                for case in cases {
                    out.write_str(if case.is_default {
                        " default "
                    } else {
                        " case "
                    })?;
                    case.labels.to_vec().print(out)?;
                    write!(out, " b{}", case.block.index())?;
                }
            }
            Terminator::Loop { header, .. } => write!(out, "loop b{}", header.index())?,
            Terminator::Call { function, .. } => write!(
                out,
                "call {}",
                symbol(&self.symbols.functions, function.index())
            )?,
            Terminator::Jump { kind, target, .. } => {
                let keyword = match kind {
                    JumpKind::Merge => "jump",
                    JumpKind::Break => "break",
                    JumpKind::Continue => "continue",
                };
                write!(out, "{keyword} b{}", target.index())?;
            }
            Terminator::Return(_) => out.write_str("return")?,
            Terminator::Unreachable => out.write_str("unreachable")?,
        }
        if !matches!(
            block.terminator,
            Terminator::If { .. } | Terminator::Switch { .. }
        ) {
            self.list(out, block.terminator.args())?;
        }
        if let Some(merge) = block.terminator.merge() {
            write!(out, " merge b{}", merge.index())?;
        }
        if let Terminator::If { hint, .. }
        | Terminator::Loop { hint, .. }
        | Terminator::Switch { hint, .. } = &block.terminator
        {
            print_field(out, "hint", hint)?;
        }
        print_field(out, "span", &block.span)
    }
}

fn literal(out: &mut Formatter<'_>, ty: Type, bits: u32) -> fmt::Result {
    let float = f32::from_bits(bits);
    match ty {
        Type::Bool => write!(out, "{}", bits != 0),
        Type::Float if float.is_nan() => write!(out, "nan{bits:#x}"),
        Type::Float => write!(out, "{float:?}"),
        _ if (-0xffff..0).contains(&(bits as i32)) => write!(out, "{}", bits as i32),
        _ => bits.print(out),
    }
}
