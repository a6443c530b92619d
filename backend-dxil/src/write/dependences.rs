//! Which outputs depend on which inputs and on the view. The runtime uses this to find how much of
//! a pipeline it has to repeat for each view.
//!
//! This is a forward flow of sets of sources, to a fixed point. A value has the sources of its
//! operands. What is stored, and what a phi chooses, also has those of the branches that decide
//! whether its block runs (control dependence, from post-dominators as in Ferrante, Ottenstein and
//! Warren). All of one array is taken for one variable. Resources carry no dependence.

use std::ops::BitOrAssign;

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::signatures::Access;
use crate::interface::{EntryPoint, INPUTS, OUTPUTS, PATCH, ShaderFlags, Stage};
use crate::llvm::{BlockId, Body, Instruction, Module, Operation, Value};
use crate::operations::Opcode;
use crate::parts::pipeline_state::Dependences;

/// The components of a signature.
const COMPONENTS: usize = 128;
/// The position of the patch constants among the outputs, after the streams.
const PATCH_OUTPUTS: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Sources {
    inputs: u128,
    patch_inputs: u128,
    view: bool,
}

impl BitOrAssign for Sources {
    fn bitor_assign(&mut self, other: Self) {
        self.inputs |= other.inputs;
        self.patch_inputs |= other.patch_inputs;
        self.view |= other.view;
    }
}

/// The tables for PSV0: one for each stream, then one for the patch constants or primitives.
pub(super) fn find(module: &Module, entry: &EntryPoint) -> Vec<Dependences> {
    if entry.stage.has_groups() && entry.stage != Stage::Mesh {
        return Vec::new();
    }
    let mut flow = Flow {
        module,
        entry,
        outputs: vec![[Sources::default(); COMPONENTS]; PATCH_OUTPUTS + 1],
        has_changed: false,
    };
    // The patch function may read what the other has written.
    let functions = entry.function.into_iter().chain(entry.patch_function);
    functions
        .filter_map(|id| module.functions[id].body.as_ref())
        .for_each(|body| flow.run(body));

    let table = |outputs: u32, sources: &[Sources], inputs: u32, of: fn(&Sources) -> u128| {
        let mut table = Dependences {
            outputs,
            on_view: entry.flags.contains(ShaderFlags::VIEW_ID).then_some(0),
            on_inputs: vec![0; inputs as usize],
        };
        for (output, sources) in sources[..outputs as usize].iter().enumerate() {
            table
                .on_view
                .iter_mut()
                .for_each(|set| *set |= u128::from(sources.view) << output);
            for (input, set) in table.on_inputs.iter_mut().enumerate() {
                *set |= (of(sources) >> input & 1) << output;
            }
        }
        table
    };
    let inputs = entry.components(INPUTS, 0);
    let patch = entry.components(PATCH, 0);
    let streams = if entry.stage == Stage::Geometry { 4 } else { 1 };
    let of_stream = |stream| {
        table(
            entry.components(OUTPUTS, stream),
            &flow.outputs[usize::from(stream)],
            inputs,
            |it| it.inputs,
        )
    };
    let mut tables: Vec<_> = (0..streams).map(of_stream).collect();
    match entry.stage {
        Stage::Hull | Stage::Mesh => {
            tables.push(table(patch, &flow.outputs[PATCH_OUTPUTS], inputs, |it| {
                it.inputs
            }))
        }
        Stage::Domain => tables.push(Dependences {
            on_view: None,
            ..table(tables[0].outputs, &flow.outputs[0], patch, |it| {
                it.patch_inputs
            })
        }),
        _ => {}
    }
    tables
}

/// The same tables in the form of `dx.viewIdState`.
pub(super) fn serialise(tables: &[Dependences], stage: Stage) -> Vec<u32> {
    let mut words = Vec::new();
    words.extend(tables.first().map(|it| it.on_inputs.len() as u32));
    for (position, table) in tables.iter().enumerate() {
        let is_of_patch_inputs = stage == Stage::Domain && position == 1;
        words.push(if is_of_patch_inputs {
            table.on_inputs.len() as u32
        } else {
            table.outputs
        });
        words.extend(
            table
                .on_view
                .iter()
                .chain(&table.on_inputs)
                .flat_map(|&set| table.words(set)),
        );
    }
    words
}

/// By block, the blocks whose branches decide whether it runs.
fn deciders(body: &Body) -> Vec<Vec<BlockId>> {
    let count = body.blocks.len();
    let mut deciders = vec![Vec::new(); count];
    if count == 1 {
        return deciders;
    }
    let mut reversed = DiGraph::<(), ()>::with_capacity(count + 1, 2 * count);
    let nodes: Vec<_> = (0..=count).map(|_| reversed.add_node(())).collect();
    for (id, _) in body.blocks.iter() {
        let successors = body.successors(id).iter().map(|it| it.index());
        for successor in successors.chain(body.successors(id).is_empty().then_some(count)) {
            reversed.add_edge(nodes[successor], nodes[id.index()], ());
        }
    }
    let post_dominators = dominators::simple_fast(&reversed, nodes[count]);
    let parent = |node: &NodeIndex| post_dominators.immediate_dominator(*node);
    for (id, _) in body.blocks.iter() {
        let join = parent(&nodes[id.index()]);
        for successor in body.successors(id) {
            let path = std::iter::successors(Some(nodes[successor.index()]), parent);
            for node in path.take_while(|&node| Some(node) != join && node.index() != count) {
                deciders[node.index()].push(id);
            }
        }
    }
    deciders
}

struct Flow<'a> {
    module: &'a Module,
    entry: &'a EntryPoint,
    outputs: Vec<[Sources; COMPONENTS]>,
    has_changed: bool,
}

/// The array that a pointer points into.
fn base_of(body: &Body, mut pointer: Value) -> Value {
    while let Value::Inst(id) = pointer
        && let Operation::ElementPointer { .. } = body.insts[id].operation
    {
        pointer = body.insts[id].operands[0];
    }
    pointer
}

impl Flow<'_> {
    fn grow(&mut self, set: &mut Sources, more: Sources) {
        let old = *set;
        *set |= more;
        self.has_changed |= *set != old;
    }

    fn run(&mut self, body: &Body) {
        let deciders = deciders(body);
        let mut values = vec![Sources::default(); body.insts.len()];
        // By block, the sources of the choice of the edge that leaves it.
        let mut exits = vec![Sources::default(); body.blocks.len()];
        let mut memory: FxHashMap<Value, Sources> = FxHashMap::default();
        loop {
            self.has_changed = false;
            for (block_id, block) in body.blocks.iter() {
                let mut control = Sources::default();
                deciders[block_id.index()]
                    .iter()
                    .for_each(|it| control |= exits[it.index()]);
                for &id in &block.insts {
                    let inst = &body.insts[id];
                    let mut sources = Sources::default();
                    for operand in &inst.operands {
                        if let Value::Inst(operand) = operand {
                            sources |= values[operand.index()];
                        }
                    }
                    match &inst.operation {
                        Operation::Phi(blocks) => {
                            blocks.iter().for_each(|it| sources |= exits[it.index()])
                        }
                        Operation::Load { .. } => {
                            sources |= memory
                                .get(&base_of(body, inst.operands[0]))
                                .copied()
                                .unwrap_or_default()
                        }
                        Operation::Store { .. }
                        | Operation::Atomic(_)
                        | Operation::CompareExchange => {
                            let held = memory.entry(base_of(body, inst.operands[0])).or_default();
                            sources |= control;
                            self.grow(held, sources);
                            sources = *held;
                        }
                        Operation::Call(_) => self.call(inst, &mut sources, control),
                        operation if operation.successors().is_some() => {
                            sources |= control;
                            self.grow(&mut exits[block_id.index()], sources);
                        }
                        _ => {}
                    }
                    self.grow(&mut values[id.index()], sources);
                }
            }
            // Without a loop everything flows forwards, and one round is enough.
            let goes_back = |(id, _)| body.successors(id).iter().any(|&it| it <= id);
            if !self.has_changed || !body.blocks.iter().any(goes_back) {
                return;
            }
        }
    }

    fn call(&mut self, inst: &Instruction, sources: &mut Sources, control: Sources) {
        let Some((opcode, args)) = Opcode::of(self.module, inst) else {
            return;
        };
        sources.view |= opcode == Opcode::ViewID;
        let Some(access) = Access::of(self.module, opcode, args) else {
            return;
        };
        let element = &self.entry.signatures[access.signature][access.element];
        let Some((first_row, first_column)) = element.start else {
            return;
        };
        let rows = access
            .row
            .map_or(0..element.indices.len() as u32, |row| row..row + 1);
        for row in rows {
            let component =
                (4 * (first_row + row) + u32::from(first_column) + access.column) as usize;
            match (access.signature, access.is_write) {
                (INPUTS, _) => sources.inputs |= 1 << component,
                (PATCH, false) => sources.patch_inputs |= 1 << component,
                (_, false) => *sources |= self.outputs[0][component],
                (signature, true) => {
                    let group = if signature == PATCH {
                        PATCH_OUTPUTS
                    } else {
                        element.stream.into()
                    };
                    self.outputs[group][component] |= *sources;
                    self.outputs[group][component] |= control;
                }
            }
        }
    }
}
