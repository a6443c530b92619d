//! The printer.

use std::fmt::{self, Display, Formatter};

use hlslc_common::id_arena::{Arena, ArenaBehavior};
use hlslc_common::signature::StageAttributes;

use super::fields::{Field, Record, print_field, print_flags};
use super::names::{Numbers, Symbols, literal_bits, printed};
use super::{LANE_NAMES, VERSION, literal};
use crate::op::Operands;
use crate::verify::Site;
use crate::{
    Allocation, BlockId, Function, FunctionId, Inst, InstId, Op, Program, Terminator, Value,
};

/// Deeper blocks are indented no further.
const DEEPEST_INDENT: usize = 24;

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let symbols = Symbols::new(self);
        let stage: &str = self.stage.into();
        write!(out, "vsir {VERSION} {} {stage}", self.profile)?;
        print_field(out, "flags", &self.flags)?;
        if out.alternate() {
            print_field(out, "files", &self.files)?;
        }
        if self.attributes != StageAttributes::default() {
            out.write_str("\nattributes")?;
            self.attributes.print_fields(out)?;
        }
        for subobject in &self.subobjects {
            out.write_str("\nsubobject")?;
            subobject.print_fields(out)?;
        }
        for declaration in &self.declarations {
            out.write_str("\ndeclaration")?;
            declaration.print_fields(out)?;
        }
        declarations(out, "element", &symbols.elements, &self.elements)?;
        declarations(out, "resource", &symbols.resources, &self.resources)?;
        declarations(out, "variable", &symbols.variables, &self.variables)?;
        declarations(out, "record", &symbols.records, &self.records)?;
        declarations(out, "message", &symbols.messages, &self.messages)?;
        if let Some(entry) = self.entry {
            write!(out, "\nentry {}", symbols.function(entry))?;
        }
        for phase in &self.patch_phases {
            let keyword = if phase.joins { "join" } else { "fork" };
            let name = symbols.function(phase.function);
            write!(out, "\n{keyword} {name} {}", phase.instances)?;
        }
        writeln!(out)?;
        for &id in &symbols.reachable {
            Printer::new(self, &symbols, id).function(out, id)?;
        }
        for unit in &self.units {
            writeln!(out)?;
            unit.fmt(out)?;
        }
        Ok(())
    }
}

fn declarations<T: Record>(
    out: &mut Formatter<'_>,
    keyword: &str,
    names: &[String],
    items: &Arena<T, impl ArenaBehavior>,
) -> fmt::Result {
    for (name, (_, item)) in names.iter().zip(items.iter()) {
        write!(out, "\n{keyword} {name}")?;
        item.print_fields(out)?;
    }
    Ok(())
}

/// One line, as the whole program's text has it.
pub(crate) fn line_of(program: &Program, site: Site) -> String {
    let symbols = Symbols::new(program);
    let printer = Printer::new(program, &symbols, site.function);
    let line = fmt::from_fn(|out| match site.inst {
        Some(inst) => printer.instruction(out, inst),
        None => printer.terminator(out, site.block),
    });
    line.to_string()
}

/// By block of a function: its label, instructions and terminator, as the program's text has them.
pub fn block_lines(program: &Program, function: FunctionId) -> Vec<Vec<String>> {
    let symbols = Symbols::new(program);
    let printer = Printer::new(program, &symbols, function);
    let lines = |(id, _)| {
        let text = fmt::from_fn(|out| printer.block(out, id, "")).to_string();
        let lines = text.trim_start().lines();
        lines.map(|line| line.trim_start().to_owned()).collect()
    };
    printer.function.blocks.iter().map(lines).collect()
}

/// `values` without the absent ones at the end.
fn trim_absent(values: &[Value]) -> &[Value] {
    let last = values.iter().rposition(|value| value.is_some());
    &values[..last.map_or(0, |last| last + 1)]
}

/// The lanes of one operand, and the label before them.
struct PrintedOperand<'a> {
    label: Option<&'static str>,
    lanes: &'a [Value],
}

/// Divides an instruction's values into operands, leaving out what the parser can supply. Values
/// beyond those of the operation's row are operands of one lane each.
fn printed_operands<'a>(inst: &Inst, args: &'a [Value]) -> Vec<PrintedOperand<'a>> {
    let mut printed = Vec::new();
    let mut rest = args;
    let lanes_each = match inst.op.info().operands {
        Operands::Lanewise => inst.lanes(),
        Operands::TwoVectors => args.len() / 2,
        Operands::Fixed(operands) => {
            rest = trim_absent(args);
            for (position, operand) in operands.iter().enumerate() {
                let (mut lanes, after) = rest.split_at(operand.lanes.min(rest.len()));
                rest = after;
                // What has a label needs no padding before it.
                if operands
                    .get(position + 1)
                    .is_some_and(|next| next.is_labelled)
                {
                    lanes = trim_absent(lanes);
                }
                let label = operand.is_labelled.then_some(operand.name);
                printed.push(PrintedOperand { label, lanes });
            }
            1
        }
    };
    for lanes in rest.chunks(lanes_each.max(1)) {
        printed.push(PrintedOperand { label: None, lanes });
    }
    printed.retain(|operand| !operand.lanes.is_empty());
    printed
}

/// By block: how many constructs are around it.
fn depths(function: &Function) -> Vec<usize> {
    let mut depths = vec![0; function.blocks.len()];
    for (id, block) in function.blocks.iter() {
        let Some(merge) = block.terminator.merge() else {
            continue;
        };
        let depth = depths[id.index()];
        let arms = block.terminator.successors().into_iter();
        for (block, depth) in arms.map(|arm| (arm, depth + 1)).chain([(merge, depth)]) {
            if let Some(entry) = depths.get_mut(block.index()) {
                *entry = depth;
            }
        }
    }
    depths
}

/// Prints one function.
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
        let function = self.function;
        let name = self.symbols.function(id);
        write!(out, "\nfunction {name}")?;
        if name.strip_prefix('@') != Some(&function.name) {
            write!(out, " name={:?}", function.name.as_str())?;
        }
        print_field(out, "results", &function.results)?;
        print_field(out, "temps", &function.temps)?;
        for &leaf in &self.numbers.leaves {
            out.write_str("\n  ")?;
            self.instruction(out, leaf)?;
        }
        for (index, depth) in depths(function).into_iter().enumerate() {
            self.block(
                out,
                BlockId::new(index),
                &"  ".repeat(depth.min(DEEPEST_INDENT)),
            )?;
        }
        writeln!(out)
    }

    fn block(&self, out: &mut Formatter<'_>, id: BlockId, indent: &str) -> fmt::Result {
        let block = &self.function[id];
        write!(out, "\n{indent}b{}", id.index())?;
        for (position, &param) in block.params.iter().enumerate() {
            out.write_str(if position == 0 { "(" } else { ", " })?;
            if self.function.insts.get(param).is_some() {
                self.definition(out, param)?;
                self.properties(out, param)?;
            }
        }
        out.write_str(if block.params.is_empty() { ":" } else { "):" })?;
        for inst in printed(self.function, &block.insts) {
            write!(out, "\n{indent}  ")?;
            self.instruction(out, inst)?;
        }
        write!(out, "\n{indent}  ")?;
        self.terminator(out, id)
    }

    fn name(&self, out: &mut Formatter<'_>, id: InstId) -> fmt::Result {
        match self.numbers.of(id) {
            Some(number) => write!(out, "%{number}"),
            None => write!(out, "%unplaced{}", id.index()),
        }
    }

    /// `%name: float3`
    fn definition(&self, out: &mut Formatter<'_>, id: InstId) -> fmt::Result {
        let inst = &self.function[id];
        self.name(out, id)?;
        write!(out, ": {}", inst.ty)?;
        if inst.lanes() > 1 {
            write!(out, "{}", inst.lanes())?;
        }
        Ok(())
    }

    fn instruction(&self, out: &mut Formatter<'_>, id: InstId) -> fmt::Result {
        let inst = &self.function[id];
        if inst.lanes() > 0 {
            self.definition(out, id)?;
            out.write_str(" = ")?;
        }
        self.operation(out, inst.op)?;
        for (position, operand) in printed_operands(inst, self.function.args(id))
            .iter()
            .enumerate()
        {
            out.write_str(if position == 0 { " " } else { ", " })?;
            if let Some(label) = operand.label {
                write!(out, "{label}=")?;
            }
            self.operand(out, operand.lanes)?;
        }
        self.properties(out, id)
    }

    fn operation(&self, out: &mut Formatter<'_>, op: Op) -> fmt::Result {
        out.write_str(op.name())?;
        if let Some(mode) = op.mode() {
            write!(out, " {mode}")?;
        }
        if let Some(symbol) = op.symbol() {
            write!(out, " {}", self.symbols.of(symbol))?;
        }
        if let Some(row) = op.row() {
            write!(out, "[{row}]")?;
        }
        match op {
            Op::Const(bits) => write!(out, " {:#x}", bits.get()),
            Op::IndexedInput { count, .. } | Op::IndexedInterpolate { count, .. } => {
                write!(out, "[{count}]")
            }
            Op::Barrier(barrier) => {
                out.write_str(" ")?;
                print_flags(out, &barrier)
            }
            Op::LoadRecord { component, .. }
            | Op::StoreRecord { component, .. }
            | Op::AtomicRecord { component, .. } => write!(out, "[{component}]"),
            Op::NewQuery(flags) => write!(out, " {flags}"),
            Op::Emit(stream) | Op::Cut(stream) => write!(out, " {stream}"),
            _ => Ok(()),
        }
    }

    fn properties(&self, out: &mut Formatter<'_>, id: InstId) -> fmt::Result {
        let inst = &self.function[id];
        print_field(out, "flags", &inst.flags)?;
        print_field(out, "precision", &inst.precision)?;
        let allocations = id.lanes().map(|lane| self.function.allocation(lane));
        let allocations = &allocations[..inst.lanes().min(4)];
        if allocations.iter().any(|&it| it != Allocation::None) {
            for (lane, &allocation) in allocations.iter().enumerate() {
                out.write_str(if lane == 0 { " home=[" } else { " " })?;
                self.allocation(out, allocation)?;
            }
            out.write_str("]")?;
        }
        print_field(out, "span", &inst.span)
    }

    fn allocation(&self, out: &mut Formatter<'_>, allocation: Allocation) -> fmt::Result {
        let letter = |lane: u8| LANE_NAMES.get(usize::from(lane)).unwrap_or(&'?');
        match allocation {
            Allocation::None => out.write_str("_"),
            Allocation::Temp {
                register,
                component,
            } => write!(out, "r{register}.{}", letter(component)),
            Allocation::Output { element, lane } => {
                write!(out, "{}.{}", self.symbols.element(element), letter(lane))
            }
        }
    }

    /// Lanes that belong together: as one swizzle where they can be, else in parentheses.
    fn operand(&self, out: &mut Formatter<'_>, lanes: &[Value]) -> fmt::Result {
        let share_swizzle = |&a: &Value, &b: &Value| {
            a.is_some()
                && literal_bits(self.function, a).is_none()
                && b == a.inst().lane(b.lane()).modified_like(a)
        };
        if lanes.chunk_by(share_swizzle).count() == 1 {
            return self.swizzle(out, lanes);
        }
        for (position, swizzle) in lanes.chunk_by(share_swizzle).enumerate() {
            out.write_str(if position == 0 { "(" } else { " " })?;
            self.swizzle(out, swizzle)?;
        }
        out.write_str(")")
    }

    /// An absent lane, a literal, or lanes of one instruction with the same modifiers.
    fn swizzle(&self, out: &mut Formatter<'_>, lanes: &[Value]) -> fmt::Result {
        let first = lanes[0];
        if first.is_none() {
            return out.write_str("_");
        }
        if let Some(bits) = literal_bits(self.function, first) {
            return literal::print(out, self.function.ty(first), bits);
        }
        let sign = if first.is_negated() { "-" } else { "" };
        let bar = if first.is_absolute() { "|" } else { "" };
        write!(out, "{sign}{bar}")?;
        self.name(out, first.inst())?;
        let all_lanes = 0..self.function.insts.get(first.inst()).map_or(0, Inst::lanes);
        if !lanes.iter().map(|value| value.lane()).eq(all_lanes) {
            out.write_str(".")?;
            for value in lanes {
                write!(out, "{}", LANE_NAMES[value.lane()])?;
            }
        }
        out.write_str(bar)
    }

    fn arguments(&self, out: &mut Formatter<'_>, values: &[Value]) -> fmt::Result {
        for (position, &value) in values.iter().enumerate() {
            out.write_str(if position == 0 { "(" } else { ", " })?;
            self.swizzle(out, &[value])?;
        }
        out.write_str(if values.is_empty() { "" } else { ")" })
    }

    fn terminator(&self, out: &mut Formatter<'_>, id: BlockId) -> fmt::Result {
        let block = &self.function[id];
        let terminator = &block.terminator;
        out.write_str(terminator.name())?;
        match terminator {
            Terminator::If {
                then, otherwise, ..
            } => {
                out.write_str(" ")?;
                self.swizzle(out, terminator.args())?;
                write!(out, " then b{} else b{}", then.index(), otherwise.index())?;
            }
            Terminator::Switch { cases, .. } => {
                out.write_str(" ")?;
                self.swizzle(out, terminator.args())?;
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
            Terminator::Loop {
                header: target,
                args,
                ..
            }
            | Terminator::Jump { target, args, .. } => {
                write!(out, " b{}", target.index())?;
                self.arguments(out, args)?;
            }
            Terminator::Call { function, args, .. } => {
                write!(out, " {}", self.symbols.function(*function))?;
                self.arguments(out, args)?;
            }
            Terminator::Return(args) => self.arguments(out, args)?,
            Terminator::Unreachable => {}
        }
        if let Some(merge) = terminator.merge() {
            write!(out, " merge b{}", merge.index())?;
        }
        print_field(out, "hint", &terminator.hint().unwrap_or_default())?;
        print_field(out, "span", &block.span)
    }
}
