//! What must be known about a whole program before its first declaration is written.

use hlslc_common::ShaderKind;
use hlslc_vsir::{Barrier, Effect, Function, InstFlags, InstId, Op, Program, Terminator, Type};
use rustc_hash::FxHashSet;

use crate::sample_rate::is_by_sample;

#[derive(Clone, Copy, Default)]
pub struct ResourceUse {
    pub texel_loads: bool,
    pub atomics: bool,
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
    /// The reads whose status for tiled resources is asked for, in any function.
    pub sparse_reads: FxHashSet<InstId>,
    /// A pixel shader reads an input that belongs to one sample.
    pub runs_by_sample: bool,
    /// Some arithmetic is `precise`.
    pub has_precise: bool,
    pub has_doubles: bool,
    /// A geometry shader may try to emit more vertices than it declares.
    pub may_emit_too_many: bool,
}

impl Survey {
    pub fn of(program: &Program) -> Self {
        let mut survey = Self {
            resources: vec![ResourceUse::default(); program.resources.len()],
            written: vec![false; program.variables.len()],
            ..Self::default()
        };
        for function in program.roots().map(|id| &program.functions[id]) {
            let (mut discards, mut derives) = (false, false);
            let mut emits = 0;
            for id in function.placed() {
                survey.has_precise |= function[id].flags.contains(InstFlags::PRECISE);
                match function[id].op {
                    Op::Alu(_) => survey.has_doubles |= function.involves(id, Type::Double),
                    Op::Emit(_) => emits += 1,
                    op @ (Op::LoadTexel | Op::Atomic(_)) => {
                        if let Op::Resource(resource) = function.op(function.args(id)[0]) {
                            let used = &mut survey.resources[resource.index()];
                            *(if op == Op::LoadTexel {
                                &mut used.texel_loads
                            } else {
                                &mut used.atomics
                            }) = true;
                        }
                    }
                    Op::Store { variable, .. } => survey.written[variable.index()] = true,
                    Op::Barrier(kind) => {
                        survey.shares_uavs |=
                            kind.intersects(Barrier::UAV_IN_GROUP | Barrier::UAV_GLOBAL);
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
            let loops = || {
                function
                    .blocks
                    .iter()
                    .any(|(_, block)| matches!(block.terminator, Terminator::Loop { .. }))
            };
            survey.needs_helpers |= discards && derives && loops();
            survey.may_emit_too_many |=
                emits > program.attributes.output_vertices || (emits != 0 && loops());
            survey.runs_by_sample |=
                program.profile.kind == ShaderKind::Pixel && reads_by_sample(program, function);
        }
        survey
    }
}

/// An input that is declared and not read does not count.
fn reads_by_sample(program: &Program, function: &Function) -> bool {
    let reads = |value| matches!(function.op(value), Op::Input(id) | Op::Interpolate(id, _) if is_by_sample(&program.elements[id]));
    program
        .elements
        .iter()
        .any(|(_, element)| is_by_sample(element))
        && function.uses().any(reads)
}
