//! Refuses a store with which all threads of a group surely write different values to one place, as
//! FXC does.
//!
//! The uniformity analysis says what *may* vary, and an error needs to know what *must*. So this is
//! a forward sweep of its own with three values, in which whatever comes through a block parameter
//! or an array is unknown. Where only the analysis says that the values differ, or they are read
//! from shared memory, as in `count += 1`, the store gets a warning.

use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::SystemValue;
use hlslc_common::{Diag, ShaderKind};
use hlslc_vsir::{BlockId, Effect, Function, InstId, Op, Program, Terminator, Traits, Value};

use crate::analysis::Among;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "find-races",
    "Reports a store of each thread's own value to a place that all threads share.",
    run,
);

/// How a value differs between the threads of a group. What is computed from several has the
/// greatest of theirs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    Uniform,
    Varying,
    Unknown,
    /// Unknown, and read from shared memory.
    FromShared,
}

struct Sweep<'a> {
    program: &'a Program,
    function: &'a Function,
    /// By instruction, for those in blocks.
    spreads: Vec<Spread>,
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let has_many_threads =
        program.profile.kind == ShaderKind::Compute && program.attributes.thread_group != [1; 3];
    let Some(entry) = program.entry.filter(|_| has_many_threads) else {
        return Ok(false);
    };
    let function = &program.functions[entry];
    let nesting = context.analyses.of(entry).nesting(function);
    let mut sweep = Sweep {
        program,
        function,
        spreads: vec![Spread::Unknown; function.insts.len()],
    };
    for (block, contents) in function.blocks.iter() {
        let is_run_by_all = nesting
            .ancestors(block)
            .all(|head| sweep.is_uniform_if(head));
        for &id in &contents.insts {
            sweep.spreads[id.index()] = sweep.of_result(id);
            let Some((kind, values)) = sweep.store_to_one_place(id).filter(|_| is_run_by_all)
            else {
                continue;
            };
            let span = function[id].span;
            let has = |spread| {
                values
                    .iter()
                    .any(|&it| it.is_some() && sweep.of(it) == spread)
            };
            if has(Spread::Varying) {
                let message = "all threads write their own value to this one place: \
                    let only one of them write";
                return Err(context.diagnostics.error(span, kind, message));
            }
            let may_vary = || {
                let analyses = context.analyses.of(entry);
                let uniformity = analyses.uniformity(program, function, Among::ThreadGroup);
                values.iter().any(|&value| uniformity.varies(value))
            };
            if has(Spread::FromShared) || (has(Spread::Unknown) && may_vary()) {
                let message = "all threads write to this one place, and may write different \
                    values: use an interlocked operation, or let only one of them write";
                context.diagnostics.warning(span, kind, message);
            }
        }
        // After a return that only some threads take, one may be all that is left.
        if matches!(contents.terminator, Terminator::Return(_)) && !is_run_by_all {
            break;
        }
    }
    Ok(false)
}

impl Sweep<'_> {
    fn of(&self, value: Value) -> Spread {
        match self.function.op(value) {
            Op::Undef => Spread::Unknown,
            Op::Input(element) => match self.program.elements[element].system_value {
                SystemValue::GroupId => Spread::Uniform,
                SystemValue::GroupIndex => Spread::Varying,
                // Along an axis with one thread, the whole group has one coordinate.
                _ if self.program.attributes.thread_group.get(value.lane()) == Some(&1) => {
                    Spread::Unknown
                }
                _ => Spread::Varying,
            },
            _ if self.function.is_leaf(value.inst()) => Spread::Uniform,
            _ => self.spreads[value.inst().index()],
        }
    }

    fn of_all(&self, values: &[Value]) -> Spread {
        values
            .iter()
            .filter(|value| value.is_some())
            .map(|&value| self.of(value))
            .max()
            .unwrap_or(Spread::Uniform)
    }

    fn of_result(&self, id: InstId) -> Spread {
        match self.function[id].op {
            op if op.effect() == Effect::Wave => Spread::Unknown,
            op if op.has(Traits::DIVERGENT) => Spread::Varying,
            op if op.effect() == Effect::Reads
                && self.of_all(self.function.args(id)) != Spread::Varying =>
            {
                match self.class_of(id) {
                    Some(RegisterClass::Shared) => Spread::FromShared,
                    _ => Spread::Unknown,
                }
            }
            Op::Load { .. } => Spread::Unknown,
            _ => self.of_all(self.function.args(id)),
        }
    }

    fn is_uniform_if(&self, head: BlockId) -> bool {
        match self.function[head].terminator {
            Terminator::If { condition, .. } => self.of(condition) == Spread::Uniform,
            _ => false,
        }
    }

    /// That of the resource which `id` accesses, if it has one.
    fn class_of(&self, id: InstId) -> Option<RegisterClass> {
        let handle = self.function.args(id).first().filter(|it| it.is_some())?;
        match self.function.op(*handle) {
            Op::Resource(resource) => Some(self.program.resources[resource].class),
            _ => None,
        }
    }

    /// If `id` stores at a uniform address: the kind of race that it would be, and the values.
    fn store_to_one_place(&self, id: InstId) -> Option<(Diag, &[Value])> {
        let (address, values) = match self.function[id].op {
            Op::StoreBuffer => self.function.args(id).split_at(3),
            Op::StoreTexel => self.function.args(id).split_at(4),
            _ => return None,
        };
        let kind = match self.class_of(id)? {
            RegisterClass::Shared => Diag::RaceOnSharedMemory,
            _ => Diag::RaceOnResource,
        };
        (self.of_all(address) == Spread::Uniform).then_some((kind, values))
    }
}
