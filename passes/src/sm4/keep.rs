//! Makes unoptimised code easy to step through: each assignment gets an instruction, and each
//! variable a register until its scope ends.
//!
//! The passes before this one have folded and removed code as at any level, because legality and the
//! resources in use depend on that. So this pass puts back what the bindings name:
//!
//! | A variable is assigned | It gets |
//! |---|---|
//! | What its own statement computes | Nothing new |
//! | A constant or a uniform | A copy in a register |
//! | What an earlier statement computed | One copy for the statement, to stand on its line |
//! | Arithmetic that folding has bypassed, or that nothing needs | That arithmetic again |
//!
//! New code reads only what the old code reads, so no input, resource or feature comes into use. A
//! `keep` then holds each value's register until the variable is assigned again or its scope ends.

use std::collections::BTreeMap;

use hlslc_common::arithmetic::Alu;
use hlslc_common::{InlinedAt, Span};
use hlslc_vsir::debug::{
    Binding, DEEPEST_RECOMPUTATION, DebugInfo, Held, Part, Piece, VariableKind,
};
use hlslc_vsir::{
    BlockId, Function, Inst, InstFlags, InstId, JumpKind, Op, Program, Terminator, Type, Value,
    Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "keep-variables",
    "Gives each assignment an instruction, and each variable a register until its scope ends.",
    run,
);

/// The most components that are held at one time. They take an eighth of the registers.
const MOST_HELD: usize = 2048;
/// The most instructions that are added to one function.
const MOST_ADDED: usize = 1 << 18;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        changed |= remove_dead_code(function);
        if let Some(debug) = program
            .debug
            .as_deref()
            .filter(|_| function.keeps_variables)
        {
            let before = function.insts.len();
            Keeper::new(debug, function).walk();
            context.count("instructions-added", function.insts.len() - before);
            changed |= function.insts.len() > before;
        }
    }
    Ok(changed)
}

/// One copy of a part: see [`DebugInfo::owner_of`].
type Key = (InlinedAt, Part);

/// What a part was assigned, and the value that has it in a register.
#[derive(Clone, Copy)]
struct Holding {
    assignment: Binding,
    value: Value,
}

/// An arm, a case, a loop's body or the function.
struct Region {
    /// The block at which it has ended.
    end: BlockId,
    holdings: BTreeMap<Key, Holding>,
}

struct Keeper<'a> {
    debug: &'a DebugInfo,
    function: &'a mut Function,
    /// What the old code reads, by what a binding calls it.
    readable: FxHashMap<Held, Value>,
    placed: FxHashSet<InstId>,
    /// Innermost last.
    regions: Vec<Region>,
    /// The number of instructions in the arena at which no more are added.
    limit: usize,

    /// The block so far.
    insts: Vec<InstId>,
    /// Its bindings so far, each with the instruction that it follows.
    pinned: Vec<(Option<InstId>, Binding)>,
    /// Its last instruction that stays through allocation.
    last: Option<InstId>,
    /// Its instructions since the last assignment.
    fresh: Vec<InstId>,
    /// The arithmetic that it has again, by the value that was removed.
    recomputed: FxHashMap<Value, Option<Value>>,
}

impl<'a> Keeper<'a> {
    fn new(debug: &'a DebugInfo, function: &'a mut Function) -> Self {
        let read = function.uses().map(|it| (Held::of(function, it), it));
        Self {
            debug,
            readable: read.filter(|&(held, _)| held != Held::Nothing).collect(),
            placed: function.placed().collect(),
            regions: Vec::new(),
            limit: function.insts.len() + MOST_ADDED,
            function,
            insts: Vec::new(),
            pinned: Vec::new(),
            last: None,
            fresh: Vec::new(),
            recomputed: FxHashMap::default(),
        }
    }

    fn walk(mut self) {
        // By block: where the region ends that it starts.
        let mut ends = vec![None; self.function.blocks.len()];
        ends[Function::ENTRY.index()] = Some(self.function.blocks.next_id());
        for block in self.function.block_ids() {
            while self.regions.pop_if(|region| region.end <= block).is_some() {}
            if let Some(end) = ends[block.index()] {
                let holdings = BTreeMap::new();
                self.regions.push(Region { end, holdings });
            }
            self.block(block);
            let terminator = &self.function[block].terminator;
            if let Some(merge) = terminator.merge() {
                let firsts = terminator.successors();
                for (first, &next) in firsts.iter().zip(firsts.iter().skip(1).chain([&merge])) {
                    ends[first.index()] = Some(next).filter(|_| *first != merge);
                }
            }
        }
    }

    fn block(&mut self, block: BlockId) {
        let bindings = self.function.bindings_in(block);
        let mut statements = bindings
            .chunk_by(|(a, first), (b, second)| {
                (a, first.span, first.span.inlined_at) == (b, second.span, second.span.inlined_at)
            })
            .peekable();
        let old = std::mem::take(&mut self.function[block].insts);
        self.last = None;
        self.fresh.clear();
        self.recomputed.clear();
        for position in 0..=old.len() {
            while let Some(statement) = statements.next_if(|it| it[0].0 == position) {
                let mut assigned: Vec<_> = statement.iter().map(|&(_, it)| it).collect();
                self.statement(&mut assigned);
                // The entry point has its inputs and outputs before any static is given a register.
                let is_interface = |it: &Binding| match it.held {
                    Held::Input { .. } => {
                        self.is_argument(it) && it.span.inlined_at == InlinedAt::NONE
                    }
                    held => matches!(held, Held::Output { .. }),
                };
                let pin = |binding| (self.last.filter(|_| !is_interface(&binding)), binding);
                let pinned: Vec<_> = assigned.into_iter().map(pin).collect();
                self.pinned.extend(pinned);
            }
            if let Some(&id) = old.get(position) {
                self.push(id);
            }
        }
        let ended = match self.function[block].terminator {
            Terminator::Jump {
                kind: JumpKind::Merge,
                ..
            } => self.regions.len() - 1,
            // Outer variables are shown on the way out too.
            Terminator::Jump { .. } | Terminator::Return(_) => 0,
            _ => self.regions.len(),
        };
        let regions = self.regions[ended..].iter();
        let held = regions.flat_map(|region| region.holdings.values().map(|it| it.value));
        for value in held.collect::<Vec<_>>() {
            self.keep(value);
        }
        self.function[block].insts = std::mem::take(&mut self.insts);
        self.function
            .pin_bindings(block, std::mem::take(&mut self.pinned));
    }

    fn push(&mut self, id: InstId) {
        let Inst { op, span, .. } = self.function[id];
        self.insts.push(id);
        if !op.is_machine_operand() && !matches!(op, Op::Output(_)) {
            self.last = Some(id);
            self.fresh.push(id);
            self.end_calls(span);
        }
    }

    /// Lets go of the variables of the calls that the code at `span` is not in.
    fn end_calls(&mut self, span: Span) {
        let first_of_calls = (InlinedAt::of_index(0), Part::FIRST);
        let Some(region) = self.regions.last_mut().filter(|_| span.line != 0) else {
            return;
        };
        let mut ended = Vec::new();
        let mut owners = region
            .holdings
            .range(first_of_calls..)
            .map(|(key, _)| key.0);
        let is_open = |owner| self.debug.calls(span).any(|(call, _)| call == owner);
        // Calls are numbered outside in, so if the last is open then all are.
        if owners.next_back().is_some_and(|owner| !is_open(owner)) {
            let closed = (region.holdings).extract_if(first_of_calls.., |key, _| !is_open(key.0));
            ended.extend(closed.map(|(_, holding)| holding));
        }
        let current = self.insts.pop();
        for Holding {
            mut assignment,
            value,
        } in ended
        {
            self.keep(value);
            // In an unrolled loop the same call comes again, and must start with no values.
            assignment.held = Held::Nothing;
            self.pinned.push((current, assignment));
        }
        self.insts.extend(current);
    }

    fn keep(&mut self, value: Value) {
        if self.function.insts.len() < self.limit {
            let keep = Inst::new(Op::Keep, Type::Int, 0, Span::default());
            self.insts.push(self.function.add(keep, &[value]));
        }
    }

    /// Whether a binding gives a parameter its argument.
    fn is_argument(&self, binding: &Binding) -> bool {
        let variable = &self.debug.variables[binding.part.variable];
        let head = variable.function.map(|id| self.debug.functions[id].span);
        variable.kind == VariableKind::Parameter
            && (binding.span == variable.span || Some(binding.span) == head)
    }

    /// Handles the bindings of one statement, and makes them name what is in registers.
    fn statement(&mut self, bindings: &mut [Binding]) {
        let span = bindings[0].span;
        // A call has the line of its arguments, and a merge has none.
        let is_assignment = bindings
            .iter()
            .any(|it| !it.is_merge && !self.is_argument(it));
        let mut values = Vec::new();
        let mut made = FxHashMap::default();
        for binding in bindings.iter() {
            let known = match is_assignment {
                true => None,
                false => self.holding_of(binding.held),
            };
            let make = || known.or_else(|| self.in_register(binding));
            values.push(*made.entry(binding.held).or_insert_with(make));
        }
        let is_own = |&id: &InstId| self.function[id].span.inlined_at == span.inlined_at;
        if is_assignment && !self.fresh.last().is_some_and(is_own) {
            let input = |binding: &Binding| self.readable.get(&binding.held).copied();
            let mut sources = values.iter().zip(&*bindings).enumerate();
            let source = sources.find_map(|(at, (value, it))| Some((at, value.or(input(it))?)));
            if let Some((at, source)) = source {
                values[at] = self.copy(source, span).or(values[at]);
            }
        }

        let mut replaced = Vec::new();
        let mut held_count: usize = self.regions.iter().map(|it| it.holdings.len()).sum();
        for (binding, value) in bindings.iter_mut().zip(values) {
            let key = (self.debug.owner_of(binding), binding.part);
            let assignment = *binding;
            binding.held = value.map_or(binding.held, Held::Value);
            if let Some(Region { holdings, .. }) = self.regions.last_mut() {
                replaced.extend(holdings.remove(&key).map(|old| old.value));
                if let Some(value) = value.filter(|_| held_count < MOST_HELD) {
                    holdings.insert(key, Holding { assignment, value });
                    held_count += 1;
                }
            }
        }
        for value in replaced {
            self.keep(value);
        }
        self.fresh.clear();
    }

    /// A register in which some variable has `assigned` already.
    fn holding_of(&self, assigned: Held) -> Option<Value> {
        let mut holdings = self.regions.iter().flat_map(|it| it.holdings.values());
        Some(holdings.find(|it| it.assignment.held == assigned)?.value)
    }

    /// The value that has in a register what `binding` assigns, if there can be one. An input has a
    /// register of its own.
    fn in_register(&mut self, binding: &Binding) -> Option<Value> {
        // With no span, code for a merge stays on the line of the instruction before it.
        let span = if binding.is_merge {
            Span::default()
        } else {
            binding.span
        };
        let value = match binding.held {
            Held::Constant(bits) => {
                let part = binding.part;
                let path = self.debug.variables[part.variable]
                    .ty
                    .locate(part.component)?;
                let is_word = path.leaf.scalar.width().bits() == u32::BITS;
                (is_word && part.piece == Piece::Whole)
                    .then(|| self.function.add_constant(Type::Int, bits as u32))?
            }
            Held::Uniform { .. } => *self.readable.get(&binding.held)?,
            Held::Value(value) => self.computed(value, span, DEEPEST_RECOMPUTATION)?,
            _ => return None,
        };
        match self.function.op(value).is_machine_operand() {
            true => self.copy(value, span),
            false => Some(value),
        }
    }

    /// `value` if the code has it, or else the same computed again. That gets `span`, since its own
    /// may be that of an equal expression elsewhere.
    fn computed(&mut self, value: Value, span: Span, depth: u32) -> Option<Value> {
        let id = value.inst();
        let held = Held::of(self.function, value);
        let is_texel = matches!(self.function[id].op, Op::Texture(_)) && self.placed.contains(&id);
        if matches!(held, Held::Constant(_)) || is_texel {
            return Some(value);
        }
        if let Some(&found) = self.readable.get(&held) {
            // Two leaves of one row may differ in their types.
            return (self.function.ty(found) == self.function.ty(value)).then_some(found);
        }
        if let Some(&known) = self.recomputed.get(&value) {
            return known;
        }
        if depth == 0 || !self.function.can_recompute(id) {
            return None;
        }
        let args = Values::from_slice(self.function.args(id));
        let args = args
            .into_iter()
            .map(|arg| self.computed(arg, span, depth - 1));
        let args: Option<Values> = args.collect();
        let mut inst = self.function[id];
        inst.flags = InstFlags::empty();
        inst.span = span;
        let again = args.and_then(|args| {
            // Unrolling may have made constants of the operands.
            let constants = args.iter().map(|&arg| self.function.constant(arg));
            match (inst.op, constants.collect::<Option<Vec<u32>>>()) {
                (Op::Alu(op), Some(bits)) => {
                    Some(self.function.add_constant(inst.ty, op.evaluate(&bits)))
                }
                _ => self.add(inst, &args),
            }
        });
        self.recomputed.insert(value, again);
        again
    }

    fn copy(&mut self, source: Value, span: Span) -> Option<Value> {
        let mut inst = Inst::new(Op::Alu(Alu::Mov), self.function.ty(source), 1, span);
        inst.precision = self.function[source.inst()].precision;
        self.add(inst, &[source])
    }

    fn add(&mut self, inst: Inst, args: &[Value]) -> Option<Value> {
        let id = (self.function.insts.len() < self.limit).then(|| self.function.add(inst, args))?;
        self.push(id);
        Some(id.lane(0))
    }
}
