//! What must be known about a whole program before its first declaration is written.

use hlslc_common::Span;
use hlslc_vsir::{
    Barrier, Effect, Function, InstFlags, InstId, Op, Program, Terminator, Traits, Type, WaveOp,
};
use rustc_hash::FxHashSet;

/// What the code does with a UAV. It decides the format of its image.
#[derive(Clone, Copy, Default)]
pub struct ResourceUse {
    pub texel_loads: bool,
    pub atomics: bool,
    pub counter: bool,
}

#[derive(Default)]
pub struct Survey {
    /// By resource.
    pub resources: Vec<ResourceUse>,
    /// By variable: whether anything stores to it.
    pub written: Vec<bool>,
    /// A barrier makes UAV writes visible to other invocations.
    pub shares_uavs: bool,
    /// A pixel may be needed for its neighbours' derivatives after it is discarded.
    pub needs_helpers: bool,
    /// The code takes derivatives, or a sample does.
    pub derives: bool,
    pub has_wave_operations: bool,
    pub has_quad_operations: bool,
    /// The code calls `IsHelperLane`.
    pub asks_for_helpers: bool,
    /// The reads whose status for tiled resources is asked for, in any function.
    pub sparse_reads: FxHashSet<InstId>,
    /// Some arithmetic is `precise`.
    pub has_precise: bool,
    pub has_doubles: bool,
    pub has_halves: bool,
    /// A geometry shader may try to emit more vertices than it declares.
    pub may_emit_too_many: bool,
    /// Where the code uses `printf`, `errorf` or `abort`.
    pub debugging_aids: Vec<Span>,
}

impl Survey {
    pub fn of(program: &Program) -> Self {
        let mut survey = Self {
            resources: vec![ResourceUse::default(); program.resources.len()],
            written: vec![false; program.variables.len()],
            ..Self::default()
        };

        for id in program.roots() {
            survey.add(program, &program.functions[id]);
        }
        survey
    }

    fn add(&mut self, program: &Program, function: &Function) {
        let mut discards = false;
        let mut derives = false;
        let mut emits = 0;
        for id in function.placed() {
            let inst = &function[id];
            self.has_precise |= inst.flags.contains(InstFlags::PRECISE);
            match inst.op {
                Op::Alu(_) => {
                    self.has_doubles |= function.involves(id, Type::Double);
                    self.has_halves |= function.involves(id, Type::Half);
                }
                Op::Emit(_) => emits += 1,
                Op::LoadTexel | Op::LoadTexelSample | Op::Atomic(_) => {
                    if let Op::Resource(resource) = function.op(function.args(id)[0]) {
                        let used = &mut self.resources[resource.index()];
                        used.texel_loads |= inst.op.effect() == Effect::Reads;
                        used.atomics |= inst.op.effect() == Effect::Writes;
                    }
                }
                Op::IncrementCounter | Op::DecrementCounter => {
                    if let Op::Resource(resource) = function.op(function.args(id)[0]) {
                        self.resources[resource.index()].counter = true;
                    }
                }
                Op::Store { variable, .. } => self.written[variable.index()] = true,
                Op::Barrier(kind) => {
                    self.shares_uavs |= kind.intersects(Barrier::UAV_IN_GROUP | Barrier::UAV_GLOBAL)
                }
                Op::Residency => {
                    self.sparse_reads.insert(function.args(id)[0].inst());
                }
                Op::Discard => discards = true,
                Op::Message(_) | Op::Abort => self.debugging_aids.push(inst.span),
                Op::Wave(WaveOp::IsHelperLane) => self.asks_for_helpers = true,
                Op::Wave(op) => {
                    self.has_wave_operations = true;
                    self.has_quad_operations |= op.is_in_quad();
                }
                op if op.effect() == Effect::Convergent => {
                    derives = true;
                    self.derives |= op.has(Traits::DERIVES);
                    self.needs_helpers |= discards;
                }
                _ => {}
            }
        }
        // In a loop, an instruction may run again after those that follow it.
        self.needs_helpers |= discards && derives && has_loop(function);
        self.may_emit_too_many |=
            emits > program.attributes.output_vertices || (emits != 0 && has_loop(function));
    }
}

fn has_loop(function: &Function) -> bool {
    let mut blocks = function.blocks.iter();
    blocks.any(|(_, block)| matches!(block.terminator, Terminator::Loop { .. }))
}
