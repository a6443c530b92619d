//! Sends an operand or a result through a spare register, where its instruction cannot have it as
//! it is.
//!
//! The spare registers come after the allocated ones, and hold a value only around one instruction.
//! So they interfere with nothing, and every instruction can use the same ones.

use hlslc_common::arithmetic::Alu;
use hlslc_common::buffer_word::BufferWord;
use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::Resource;
use hlslc_common::signature::{Element, Precision};
use hlslc_vsir::{
    Allocation, AtomicOp, Effect, ElementId, Function, Inst, InstId, Op, OperandGroup, Program,
    ResourceId, Stage, TextureOperands, Value, Values,
};

use super::precision::can_read;
use crate::analysis::Preserved;
use crate::machine::{COMPONENTS, is_defined};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "copy-through-spares",
    "Adds a copy where an instruction cannot read an input or a constant, or write an output, \
     itself.",
    run,
)
.stages(Stage::Allocated, Stage::Allocated)
.after(&["assign-precisions"])
.required()
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let has_narrow = has_narrow_operands(program);
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let old_temps = function.temps;
        let mut copier = Copier {
            elements: &program.elements,
            resources: &program.resources,
            first_spare: old_temps,
            next_spare: old_temps,
            function,
            has_narrow,
            additions: Vec::new(),
        };
        for block in copier.function.block_ids() {
            let mut insts = std::mem::take(&mut copier.function[block].insts);
            for position in 0..insts.len() {
                copier.visit(&insts, position);
            }
            context.count("copies-added", copier.additions.len());
            insert_all(&mut insts, &mut copier.additions);
            copier.function[block].insts = insts;
        }
        changed |= function.temps != old_temps;
    }
    Ok(changed)
}

/// Whether anything in the program may have minimum precision.
fn has_narrow_operands(program: &Program) -> bool {
    let mut elements = program.elements.iter();
    let mut found = program.attributes.needs_minimum_precision
        || elements.any(|(_, element)| element.precision.is_minimum());
    for (_, resource) in program.resources.iter() {
        BufferWord::for_each_type(resource, &mut |base| {
            found |= BufferWord::precision_of(base).is_minimum();
        });
    }
    found
}

/// A copy, and the position in its block of the instruction that it goes before.
struct Addition {
    position: usize,
    copy: InstId,
}

fn insert_all(insts: &mut Vec<InstId>, additions: &mut Vec<Addition>) {
    if additions.is_empty() {
        return;
    }
    additions.sort_by_key(|addition| addition.position);
    let old = std::mem::take(insts);
    let mut done = 0;
    for Addition { position, copy } in additions.drain(..) {
        insts.extend_from_slice(&old[done..position]);
        insts.push(copy);
        done = position;
    }
    insts.extend_from_slice(&old[done..]);
}

struct Copier<'a> {
    function: &'a mut Function,
    elements: &'a Arena<Element, ElementId>,
    resources: &'a Arena<Resource, ResourceId>,
    has_narrow: bool,
    first_spare: u32,
    /// The first spare register that the current instruction does not use yet.
    next_spare: u32,
    additions: Vec<Addition>,
}

impl Copier<'_> {
    #[inline]
    fn visit(&mut self, insts: &[InstId], position: usize) {
        let id = insts[position];
        let op = self.function[id].op;
        // Arithmetic at full precision can have any operand and any destination.
        if op.is_machine_operand() || (matches!(op, Op::Alu(_) | Op::Dot) && !self.has_narrow) {
            return;
        }
        self.next_spare = self.first_spare;
        if op.effect() == Effect::Writes {
            self.give_result_a_register(id);
        } else {
            self.copy_results(insts, position);
        }
        if self.has_narrow && !matches!(op, Op::Discard | Op::Message(_)) {
            for group in self.function.operand_groups(id) {
                self.copy_operand(id, group, position);
            }
        }
    }

    fn take_spare(&mut self) -> u32 {
        let register = self.next_spare;
        self.next_spare += 1;
        self.function.temps = self.function.temps.max(self.next_spare);
        register
    }

    fn allocate(&mut self, value: Value, allocation: Allocation) {
        let value_count = self.function.value_count();
        let allocations = &mut self.function.allocations;
        allocations.resize(value_count, Allocation::None);
        allocations[value.index()] = allocation;
    }

    /// Makes a copy of `sources` for the sake of `cause`, to go before the instruction at
    /// `position`.
    fn add_copy(&mut self, sources: &[Value], cause: InstId, position: usize) -> InstId {
        let ty = self.function.ty(sources[0]);
        let inst = Inst::new(
            Op::Alu(Alu::Mov),
            ty,
            sources.len(),
            self.function[cause].span,
        );
        let copy = self.function.add(inst, sources);
        self.additions.push(Addition { position, copy });
        copy
    }

    /// These atomics have no form without a result, and their result cannot go to `null`.
    fn give_result_a_register(&mut self, id: InstId) {
        let always_has_result = matches!(
            self.function[id].op,
            Op::Atomic(AtomicOp::Exchange) | Op::IncrementCounter | Op::DecrementCounter
        );
        if always_has_result && self.function.allocation(id.lane(0)) == Allocation::None {
            self.function[id].set_lanes(1);
            let register = self.take_spare();
            let component = 0;
            self.allocate(
                id.lane(0),
                Allocation::Temp {
                    register,
                    component,
                },
            );
        }
    }

    /// Has the instruction at `position` write a spare register, if it cannot write its output.
    fn copy_results(&mut self, insts: &[InstId], position: usize) {
        let id = insts[position];
        let is_status = |&next: &InstId| matches!(self.function[next].op, Op::Residency);
        let has_status = insts.get(position + 1).is_some_and(is_status);
        // A status has to stay directly behind its access.
        let after = if has_status {
            position + 2
        } else {
            position + 1
        };
        let lanes = &id.lanes()[..self.function[id].lanes()];
        // These have a destination for each lane.
        let lanes_per_destination = match self.function[id].op {
            Op::SinCos | Op::DivRem => 1,
            _ => COMPONENTS,
        };
        for destination in lanes.chunks(lanes_per_destination) {
            let output_of = |&lane: &Value| match self.function.allocation(lane) {
                Allocation::Output { element, .. } => Some(element),
                _ => None,
            };
            if let Some(element) = destination.iter().find_map(output_of)
                && (has_status || !self.can_write(id, &self.elements[element]))
            {
                self.copy_destination(destination, after);
            }
        }
    }

    fn can_write(&self, id: InstId, output: &Element) -> bool {
        let inst = &self.function[id];
        let is_same_precision = inst.precision.in_dxbc() == output.precision.in_dxbc();
        match inst.op {
            // An instruction computes in the precision of its destination. Only a copy converts.
            Op::Alu(Alu::Mov) => true,
            Op::Alu(_) | Op::Dot => is_same_precision,
            // FXC gives the results of the forms for tiled resources only to temporaries.
            Op::Texture(_) if self.function.args(id)[TextureOperands::CLAMP].is_some() => false,
            // It writes depth and coverage only with arithmetic, so drivers may expect no less.
            _ => is_same_precision && output.register.is_some(),
        }
    }

    fn copy_destination(&mut self, lanes: &[Value], after: usize) {
        let register = self.take_spare();
        let mut results = Values::from_slice(lanes);
        results.retain(|lane| self.function.allocation(*lane) != Allocation::None);
        let copy = self.add_copy(&results, results[0].inst(), after);
        for (result, copied) in results.into_iter().zip(copy.lanes()) {
            let output = self.function.allocation(result);
            if let Allocation::Output { element, lane } = output {
                let component = self.elements[element].first_component + lane;
                self.allocate(
                    result,
                    Allocation::Temp {
                        register,
                        component,
                    },
                );
                self.allocate(copied, output);
            }
        }
    }

    /// Widens a narrow input or constant that `user` cannot read. Temporaries always suit their
    /// readers, since `assign-precisions` saw to that.
    fn copy_operand(&mut self, user: InstId, group: OperandGroup, position: usize) {
        let lanes = group.values(self.function.args(user));
        let mut sources = Values::new();
        for lane in lanes {
            let is_known = |&known: &Value| self.component(known) == self.component(lane);
            if is_defined(self.function, lane) && !sources.iter().any(is_known) {
                sources.push(lane.plain());
            }
        }
        if sources.is_empty() || can_read(self.function[user].op, self.precision(&sources)) {
            return;
        }
        let register = self.take_spare();
        let copy = self.add_copy(&sources, user, position);
        for (&source, copied) in sources.iter().zip(copy.lanes()) {
            let component = self.component(source);
            self.allocate(
                copied,
                Allocation::Temp {
                    register,
                    component,
                },
            );
            for (at, lane) in group.positions().zip(lanes) {
                if is_defined(self.function, lane) && self.component(lane) == component {
                    self.function.args_mut(user)[at] = copied.modified_like(lane);
                }
            }
        }
    }

    /// The component that an input or a constant has in its register.
    fn component(&self, value: Value) -> u8 {
        let first = match self.function.op(value) {
            Op::Input(element) | Op::IndexedInput { first: element, .. } => {
                self.elements[element].first_component
            }
            _ => 0,
        };
        first + value.lane() as u8
    }

    /// The precision that an operand has if it is an input or a constant, and otherwise full.
    fn precision(&self, lanes: &[Value]) -> Precision {
        let function = &*self.function;
        let is_computed =
            |&index: &Value| is_defined(function, index) && function.constant(index).is_none();
        match function.op(lanes[0]) {
            Op::Input(element) | Op::IndexedInput { first: element, .. } => {
                self.elements[element].precision
            }
            Op::Uniform { resource, row }
                if !function.args(lanes[0].inst()).iter().any(is_computed) =>
            {
                let components = lanes.iter().map(|lane| lane.lane() as u8);
                BufferWord::precision_of_operand(&self.resources[resource], row, components)
            }
            _ => Precision::Full,
        }
    }
}
