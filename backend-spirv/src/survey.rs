//! What must be known about a whole program before its first declaration is written.

use hlslc_vsir::{Barrier, Effect, End, InstId, Op, Program};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Default)]
pub struct ResourceUse {
    pub texel_loads: bool,
    pub atomics: bool,
}

pub struct Survey {
    /// By resource.
    pub resources: Vec<ResourceUse>,
    /// By variable: whether anything stores to it.
    pub written: Vec<bool>,
    /// A barrier makes UAV writes visible to other invocations.
    pub shares_uavs: bool,
    /// A pixel may be needed for its neighbours' derivatives after it is discarded.
    pub needs_helpers: bool,
    /// The reads whose status for tiled resources is asked for, in any function.
    pub sparse_reads: FxHashSet<InstId>,
}

impl Survey {
    pub fn of(program: &Program) -> Self {
        let mut survey = Self {
            resources: vec![ResourceUse::default(); program.resources.len()],
            written: vec![false; program.variables.len()],
            shares_uavs: false,
            needs_helpers: false,
            sparse_reads: FxHashSet::default(),
        };
        for function in program.roots().map(|id| &program.functions[id]) {
            let (mut discards, mut derives) = (false, false);
            for id in function.placed() {
                match function[id].op {
                    op @ (Op::LoadTexel | Op::Atomic(_)) => {
                        if let Op::Resource(resource) = function.op(function.args(id)[0]) {
                            let used = &mut survey.resources[resource.index()];
                            *(if op == Op::LoadTexel { &mut used.texel_loads } else { &mut used.atomics }) = true;
                        }
                    }
                    Op::Store { variable, .. } => survey.written[variable.index()] = true,
                    Op::Barrier(kind) => {
                        survey.shares_uavs |= kind.intersects(Barrier::UAV_IN_GROUP | Barrier::UAV_GLOBAL);
                    }
                    Op::Residency => _ = survey.sparse_reads.insert(function.args(id)[0].inst()),
                    Op::Discard => discards = true,
                    op if op.effect() == Effect::Convergent => {
                        derives = true;
                        survey.needs_helpers |= discards;
                    }
                    _ => {}
                }
            }
            let loops = || function.blocks.iter().any(|(_, block)| matches!(block.end, End::Loop { .. }));
            survey.needs_helpers |= discards && derives && loops();
        }
        survey
    }
}
