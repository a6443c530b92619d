//! Scheduling and register allocation for `ps_1_x`.
//!
//! A shader has at most 28 slots and six registers, so the algorithms are the simple ones:
//! `schedule.rs` pairs colour and alpha instructions by list scheduling, and `search.rs` colours
//! the registers by backtracking. The two are one pass because pairing an instruction early
//! lengthens its live range. If no colouring is found, the code is scheduled again with less
//! pairing.

mod schedule;
mod search;

use hlslc_common::abilities::Abilities;
use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Profile, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::ps1::{self, ALPHA, Pipe, Source};
use hlslc_vsir::{
    Allocation, Function, InstFlags, InstId, Op, Program, Stage, TextureOperands, Type, Value,
};
use smallvec::SmallVec;

use self::schedule::{Pairing, Slot};
use super::{Refusal, is_ps_1_4};
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(in crate::d3d9) const PASS: Pass = Pass::new(
    "allocate-ps1",
    "Pairs the colour and alpha instructions of `ps_1_x` into slots, and gives them registers.",
    run,
)
.stages(Stage::Legal, Stage::Allocated)
.required()
.preserves(Preserved::CFG);

/// The arithmetic slots of one phase.
const ARITHMETIC_SLOTS: usize = 8;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let allocate = || {
        let graph = Graph::of(program, &program.functions[entry])?;
        // If both fail, the first attempt's reason is the one to tell: it needs the fewest slots.
        let plan = graph
            .plan(Pairing::Any)
            .or_else(|first| graph.plan(Pairing::Adjacent).or(Err(first)))?;
        Ok((graph, plan))
    };
    let (graph, plan) =
        allocate().map_err(|it: Refusal| it.report(program.profile, context.diagnostics))?;
    context.count("slots", plan.slots.len());
    graph.apply(&plan, &mut program.functions[entry]);
    Ok(true)
}

fn refuse<T>(kind: Diag, reason: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal {
        span: Span::default(),
        kind,
        reason: reason.into(),
    })
}

/// The position of a node.
type NodeId = usize;

/// A half of a register. Each has live ranges of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Half {
    Colour,
    Alpha,
}

/// What an operand reads.
#[derive(Clone, Copy, PartialEq)]
enum Read {
    Node(NodeId, Half),
    Literal([f32; 3]),
    /// An input or a row of a uniform.
    Leaf(Op),
}

/// An instruction that takes a slot.
struct Node {
    inst: InstId,
    op: Op,
    pipe: Pipe,
    reads: SmallVec<[Read; 3]>,
    /// The register that it is pre-coloured with.
    register: Option<u32>,
}

impl Node {
    /// The nodes that it reads.
    fn sources(&self) -> impl Iterator<Item = NodeId> {
        self.reads.iter().filter_map(|read| match *read {
            Read::Node(id, _) => Some(id),
            _ => None,
        })
    }

    fn is_cnd(&self) -> bool {
        self.op == Op::Alu(Alu::Cnd)
    }
}

/// The instructions of a shader, and what each reads.
struct Graph {
    profile: Profile,
    /// Each after those that it reads.
    nodes: Vec<Node>,
    /// The first node of the second phase, or 0 if there is only one phase.
    second_phase: NodeId,
    phase: Option<InstId>,
    output: Option<InstId>,
    /// The nodes that the output reads.
    results: Vec<NodeId>,
}

struct Plan {
    slots: Vec<Slot>,
    /// How many of the slots are in the first phase.
    first_phase_length: usize,
    /// By node.
    registers: Vec<u32>,
}

impl Graph {
    fn of(program: &Program, function: &Function) -> Result<Self, Refusal> {
        let mut graph = Self {
            profile: program.profile,
            nodes: Vec::new(),
            second_phase: 0,
            phase: None,
            output: None,
            results: Vec::new(),
        };
        if function.blocks.len() > 1 {
            return refuse(Diag::CannotBranch, "has no control flow");
        }
        for id in function.placed() {
            match (function[id].op, Pipe::of(&function[id])) {
                (_, Some(pipe)) => graph.add_node(program, function, id, pipe),
                (Op::Legacy(LegacyOp::Phase), _) if graph.phase.is_none() => {
                    graph.phase = Some(id);
                    graph.second_phase = graph.nodes.len();
                }
                (Op::Output(_), _)
                    if graph.output.is_none()
                        && function.args(id).iter().all(|it| it.is_some()) =>
                {
                    graph.output = Some(id);
                    graph.results = function
                        .args(id)
                        .iter()
                        .filter_map(|&it| graph.node_of(it))
                        .collect();
                }
                (op, _) if op.is_machine_operand() => {}
                (op, _) => {
                    let name = op.name();
                    return refuse(Diag::CannotExpress, format!("cannot express this '{name}'"));
                }
            }
        }
        // The machine takes its result from `r0`.
        for &result in &graph.results {
            graph.nodes[result].register = Some(0);
        }
        Ok(graph)
    }

    fn node_of(&self, value: Value) -> Option<NodeId> {
        self.nodes.iter().position(|node| node.inst == value.inst())
    }

    fn add_node(&mut self, program: &Program, function: &Function, inst: InstId, pipe: Pipe) {
        let sources = Source::all_of(function, inst);
        let read = |source: &Source| match (self.node_of(source.lanes[0]), source.literal(function))
        {
            (Some(id), _) if source.replicated(function) == Some(ALPHA) => {
                Read::Node(id, Half::Alpha)
            }
            (Some(id), _) => Read::Node(id, Half::Colour),
            (None, Some(numbers)) => Read::Literal(numbers),
            (None, None) => Read::Leaf(function.op(source.lanes[0])),
        };
        let op = function[inst].op;
        let stage = match (op, sources.first()) {
            (Op::Texture(_), _) => ps1::stage(
                program,
                function,
                TextureOperands::from_args(function.args(inst)).sampler,
            ),
            (_, Some(source)) if pipe == Pipe::Texture && !is_ps_1_4(self.profile) => {
                ps1::coordinate_set(program, function, source.lanes[0])
            }
            _ => None,
        };
        // A stage writes the `t` register of its number, or in `ps_1_4` the `r` register.
        let first_of_stages = if is_ps_1_4(self.profile) {
            0
        } else {
            self.r_registers()
        };
        let node = Node {
            inst,
            op,
            pipe,
            reads: sources.iter().map(read).collect(),
            register: stage.map(|stage| stage.saturating_add(first_of_stages)),
        };
        // `cnd` takes its condition from `r0`.
        if let (true, Some(&Read::Node(condition, _))) = (node.is_cnd(), node.reads.first()) {
            self.nodes[condition].register = Some(0);
        }
        self.nodes.push(node);
    }

    /// The number of `r` registers. Any further ones are `t` registers.
    fn r_registers(&self) -> u32 {
        Abilities::of(self.profile).temps
    }

    fn plan(&self, pairing: Pairing) -> Result<Plan, Refusal> {
        let mut slots = self.schedule(0..self.second_phase, pairing);
        let second = self.schedule(self.second_phase..self.nodes.len(), pairing);
        self.check_length(&slots)?;
        self.check_length(&second)?;
        let first_phase_length = slots.len();
        slots.extend(second);
        let Some(registers) = self.find_registers(&slots) else {
            return refuse(
                Diag::TooManyTemporaries,
                "has too few temporary registers for this shader",
            );
        };
        Ok(Plan {
            slots,
            first_phase_length,
            registers,
        })
    }

    fn check_length(&self, phase: &[Slot]) -> Result<(), Refusal> {
        let texture = phase
            .iter()
            .filter(|slot| self.is_texture_slot(slot))
            .count();
        let arithmetic = phase.len() - texture;
        let stages = Abilities::of(self.profile).samplers as usize;
        if texture > stages {
            let reason =
                format!("has {stages} texture instruction slots, but the shader needs {texture}");
            return refuse(Diag::TooManyTextureInstructions, reason);
        }
        if arithmetic > ARITHMETIC_SLOTS {
            let reason = format!(
                "has {ARITHMETIC_SLOTS} arithmetic instruction slots, but the shader needs {arithmetic}"
            );
            return refuse(Diag::TooManyArithmeticInstructions, reason);
        }
        Ok(())
    }

    fn is_texture_slot(&self, slot: &Slot) -> bool {
        self.nodes[slot[0]].pipe == Pipe::Texture
    }

    fn apply(&self, plan: &Plan, function: &mut Function) {
        let mut insts = Vec::new();
        for (position, slot) in plan.slots.iter().enumerate() {
            if position == plan.first_phase_length {
                insts.extend(self.phase);
            }
            // Nothing may stand between the two halves of a pair.
            for &id in slot {
                place_operands(function, self.nodes[id].inst, &mut insts);
            }
            insts.extend(slot.iter().map(|&id| self.nodes[id].inst));
            function[self.nodes[slot[0]].inst]
                .flags
                .set(InstFlags::PAIRED, slot.len() == 2);
        }

        function.temps = ps1::REGISTERS;
        function.allocations = vec![Allocation::None; function.value_count()];
        for (node, &register) in self.nodes.iter().zip(&plan.registers) {
            for value in node
                .inst
                .lanes()
                .into_iter()
                .take(function[node.inst].lanes())
            {
                let component = ps1::component(function, value);
                function.allocations[value.index()] = Allocation::Temp {
                    register,
                    component,
                };
            }
        }
        if let Some(id) = self.output
            && let Op::Output(element) = function[id].op
        {
            place_operands(function, id, &mut insts);
            insts.push(id);
            function[id].op = Op::Alu(Alu::Mov);
            function[id].ty = Type::Float;
            function[id].set_lanes(4);
            for (lane, value) in (0..).zip(id.lanes()) {
                function.allocations[value.index()] = Allocation::Output { element, lane };
            }
        }
        function[Function::ENTRY].insts = insts;
    }
}

/// Adds to `insts` the modifiers and matrices that `reader` reads through, unless they are there.
fn place_operands(function: &Function, reader: InstId, insts: &mut Vec<InstId>) {
    for operand in function.args(reader).iter().filter(|arg| arg.is_some()) {
        let id = operand.inst();
        if function[id].op.is_machine_operand() && !function.is_leaf(id) && !insts.contains(&id) {
            place_operands(function, id, insts);
            insts.push(id);
        }
    }
}
