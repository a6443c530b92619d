//! Copies the arithmetic that moves into a program of its own.

use hlslc_common::abilities::PRESHADER_RESULT;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{Element, Port};
use hlslc_vsir::{Builder, Function, Inst, Op, Program, ResourceId, Type, Value, Values};
use rustc_hash::FxHashMap;

struct Copier<'a> {
    shader: &'a Program,
    preshader: Program,
    b: Builder,
    resources: FxHashMap<ResourceId, ResourceId>,
}

/// A program with an output for each of `registers`, which hold values of `source`.
pub(super) fn preshader_for(shader: &Program, source: &Function, registers: &[Values]) -> Program {
    let mut is_needed = vec![false; source.insts.len()];
    let mut waiting: Vec<Value> = registers.iter().flatten().copied().collect();
    while let Some(value) = waiting.pop() {
        if value.is_some() && !std::mem::replace(&mut is_needed[value.inst().index()], true) {
            waiting.extend(source.args(value.inst()));
        }
    }

    let (preshader, b) = (
        Program::new(shader.profile, shader.flags),
        Builder::new("preshader".into(), 64),
    );
    let mut copier = Copier {
        shader,
        preshader,
        b,
        resources: FxHashMap::default(),
    };
    let mut copies = vec![[Value::NONE; 4]; source.insts.len()];
    let copy_all = |copies: &[[Value; 4]], values: &[Value]| -> Values {
        values
            .iter()
            .map(|&value| {
                if value.is_some() {
                    copies[value.inst().index()][value.lane()]
                } else {
                    value
                }
            })
            .collect()
    };
    let leaves = source
        .insts
        .iter()
        .map(|(id, _)| id)
        .filter(|&id| is_needed[id.index()] && source.is_leaf(id));
    for id in leaves.chain(source.placed().filter(|id| is_needed[id.index()])) {
        copies[id.index()] = copier.inst(&source[id], &copy_all(&copies, source.args(id)));
    }
    registers
        .iter()
        .for_each(|values| copier.output(&copy_all(&copies, values)));
    let Copier {
        mut preshader, b, ..
    } = copier;
    let mut function = b.finish(Vec::new());
    crate::optimise::remove_dead_code(&mut function);
    preshader.entry = Some(preshader.functions.alloc(function));
    preshader
}

impl Copier<'_> {
    fn inst(&mut self, inst: &Inst, args: &[Value]) -> [Value; 4] {
        self.b.span = inst.span;
        match inst.op {
            Op::Uniform { row, .. } | Op::Table { row, .. } if args[0].is_some() => {
                self.chosen_row(inst, row, args[0])
            }
            Op::Uniform { row, .. } | Op::Table { row, .. } => self.row(inst, row),
            op => self.b.emit(op, inst.ty, inst.lanes(), args),
        }
    }

    /// A row of the uniform or table that `read` reads.
    fn row(&mut self, read: &Inst, row: u32) -> [Value; 4] {
        match read.op {
            Op::Uniform { resource, .. } => {
                let copy = || {
                    self.preshader
                        .resources
                        .alloc(self.shader.resources[resource].clone())
                };
                let resource = *self.resources.entry(resource).or_insert_with(copy);
                self.b
                    .emit(Op::Uniform { resource, row }, read.ty, 4, &[Value::NONE; 2])
            }
            Op::Table { variable, .. } => {
                let words = self.shader.variables[variable]
                    .initial
                    .get(row as usize)
                    .copied()
                    .unwrap_or_default();
                words.map(|bits| self.b.constant(read.ty, bits))
            }
            _ => [Value::NONE; 4],
        }
    }

    /// Chooses among the rows one by one. The format has computed indices, but MojoShader runs them only in selectors.
    fn chosen_row(&mut self, read: &Inst, first: u32, index: Value) -> [Value; 4] {
        let end = rows(self.shader, read.op);
        let function = self.b.function();
        let (element, stride) = match (function.op(index), function.args(index.inst())) {
            (Op::Alu(Alu::IMul), &[element, stride]) => function
                .constant(stride)
                .filter(|&stride| (1..end).contains(&stride))
                .map_or((index, 1), |stride| (element, stride)),
            _ => (index, 1),
        };
        let mut lanes = self.row(read, first);
        for (position, row) in (0..).zip((first..end).step_by(stride as usize)).skip(1) {
            let (here, operands) = (self.row(read, row), [element, self.b.int(position)]);
            let falls_short = self.b.alu(Alu::ILt, &operands);
            lanes = std::array::from_fn(|lane| {
                self.b
                    .alu(Alu::Select, &[falls_short, lanes[lane], here[lane]])
            });
        }
        lanes
    }

    fn output(&mut self, values: &[Value]) {
        let mut lanes = [Value::NONE; 4];
        for (lane, &value) in lanes.iter_mut().zip(values) {
            let choice = [value, self.b.float(1.0), self.b.float(0.0)];
            *lane = match self.b.function().ty(value) {
                Type::Bool => self.b.alu(Alu::Select, &choice),
                Type::Int => self.b.alu(Alu::IToF, &[value]),
                _ => value,
            };
        }
        let name = format!("{PRESHADER_RESULT}{}", self.preshader.elements.len());
        let (semantic, name) = (name.as_str().into(), name.into());
        let output = Element {
            port: Port::Output,
            semantic,
            name,
            lanes: values.len() as u8,
            ..Element::default()
        };
        self.b
            .effect(Op::Output(self.preshader.elements.alloc(output)), &lanes);
    }
}

/// The rows of the uniform or table that `read` reads.
pub(super) fn rows(shader: &Program, read: Op) -> u32 {
    match read {
        Op::Uniform { resource, .. } => shader.resources[resource].size.div_ceil(16),
        Op::Table { variable, .. } => shader.variables[variable].rows,
        _ => 0,
    }
}
