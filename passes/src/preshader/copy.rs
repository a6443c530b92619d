//! Copies the arithmetic that moves into a program of its own.

use hlslc_common::abilities::PRESHADER_RESULT;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{Element, Port};
use hlslc_vsir::{Builder, Function, Inst, Op, Program, ResourceId, Type, Value, Values};
use rustc_hash::FxHashMap;

use crate::optimise::{ROW_BYTES, remove_dead_code};

struct Copier<'a> {
    shader: &'a Program,
    preshader: Program,
    builder: Builder,
    /// The preshader's copy of each of the shader's uniforms that it reads.
    resources: FxHashMap<ResourceId, ResourceId>,
    /// By instruction of the source.
    copies: Vec<[Value; 4]>,
}

/// A program with an output for each of `registers`, which hold values of `source`.
pub(super) fn preshader_for(shader: &Program, source: &Function, registers: &[Values]) -> Program {
    /// Room for the instructions of a typical preshader.
    const CAPACITY: usize = 64;
    let is_needed = find_needed(source, registers);
    let mut copier = Copier {
        shader,
        preshader: Program::new(shader.profile, shader.flags),
        builder: Builder::new("preshader".into(), CAPACITY),
        resources: FxHashMap::default(),
        copies: vec![[Value::NONE; 4]; source.insts.len()],
    };
    // What moves is pure and reads no parameter, so it can all run in one block, in its order.
    let leaves = source
        .insts
        .iter()
        .map(|(id, _)| id)
        .filter(|&id| source.is_leaf(id));
    for id in leaves.chain(source.placed()) {
        if is_needed[id.index()] {
            let args = copier.copies_of(source.args(id));
            copier.copies[id.index()] = copier.inst(&source[id], &args);
        }
    }
    for values in registers {
        copier.output(&copier.copies_of(values));
    }
    let mut function = copier.builder.finish(Vec::new());
    remove_dead_code(&mut function);
    let mut preshader = copier.preshader;
    preshader.entry = Some(preshader.functions.alloc(function));
    preshader
}

/// By instruction: whether any of `registers` depends on it.
fn find_needed(source: &Function, registers: &[Values]) -> Vec<bool> {
    let mut is_needed = vec![false; source.insts.len()];
    let mut worklist: Vec<Value> = registers.iter().flatten().copied().collect();
    while let Some(value) = worklist.pop() {
        if value.is_some() && !is_needed[value.inst().index()] {
            is_needed[value.inst().index()] = true;
            worklist.extend(source.args(value.inst()));
        }
    }
    is_needed
}

impl Copier<'_> {
    fn copies_of(&self, values: &[Value]) -> Values {
        let copy = |&value: &Value| match self.copies.get(value.inst().index()) {
            Some(lanes) => lanes[value.lane()],
            None => Value::NONE,
        };
        values.iter().map(copy).collect()
    }

    fn inst(&mut self, inst: &Inst, args: &[Value]) -> [Value; 4] {
        self.builder.span = inst.span;
        match inst.op {
            Op::Uniform { row, .. } | Op::Table { row, .. } if args[0].is_some() => {
                self.chosen_row(inst, row, args[0])
            }
            Op::Uniform { row, .. } | Op::Table { row, .. } => self.row(inst, row),
            op => self.builder.emit(op, inst.ty, inst.lanes(), args),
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
                self.builder
                    .emit(Op::Uniform { resource, row }, read.ty, 4, &[Value::NONE; 2])
            }
            Op::Table { variable, .. } => {
                let words = self.shader.variables[variable]
                    .initial
                    .get(row as usize)
                    .copied()
                    .unwrap_or_default();
                words.map(|bits| self.builder.constant(read.ty, bits))
            }
            _ => [Value::NONE; 4],
        }
    }

    /// Chooses among the rows one by one. The format has computed indices, but MojoShader runs them
    /// only in selectors.
    fn chosen_row(&mut self, read: &Inst, first: u32, index: Value) -> [Value; 4] {
        let end = rows(self.shader, read.op);
        let function = self.builder.function();
        let (element, stride) = if let Some(&[element, stride]) =
            function.alu_args(index, Alu::IMul)
            && let Some(stride) = function.constant(stride)
            && (1..end).contains(&stride)
        {
            (element, stride)
        } else {
            (index, 1)
        };
        let mut lanes = self.row(read, first);
        for (position, row) in (0..).zip((first..end).step_by(stride as usize)).skip(1) {
            let here = self.row(read, row);
            let operands = [element, self.builder.int(position)];
            let falls_short = self.builder.alu(Alu::ILt, &operands);
            lanes = std::array::from_fn(|lane| {
                self.builder
                    .alu(Alu::Select, &[falls_short, lanes[lane], here[lane]])
            });
        }
        lanes
    }

    /// Adds an output. The loader writes only floats to registers.
    fn output(&mut self, values: &[Value]) {
        let mut lanes = [Value::NONE; 4];
        for (lane, &value) in lanes.iter_mut().zip(values) {
            let choice = [value, self.builder.float(1.0), self.builder.float(0.0)];
            *lane = match self.builder.function().ty(value) {
                Type::Bool => self.builder.alu(Alu::Select, &choice),
                Type::Int => self.builder.alu(Alu::IToF, &[value]),
                _ => value,
            };
        }
        let name = format!("{PRESHADER_RESULT}{}", self.preshader.elements.len());
        let output = Element {
            port: Port::Output,
            semantic: name.as_str().into(),
            name: name.into(),
            lanes: values.len() as u8,
            ..Element::default()
        };
        self.builder
            .effect(Op::Output(self.preshader.elements.alloc(output)), &lanes);
    }
}

/// The rows of the uniform or table that `read` reads.
pub(super) fn rows(shader: &Program, read: Op) -> u32 {
    match read {
        Op::Uniform { resource, .. } => shader.resources[resource].size.div_ceil(ROW_BYTES),
        Op::Table { variable, .. } => shader.variables[variable].rows,
        _ => 0,
    }
}
