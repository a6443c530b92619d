//! Inlining. HLSL has no recursion and its targets pass no arguments, so every call goes.

use hlslc_common::id_arena::Arena;
use hlslc_common::{Diag, Flags, Span};
use hlslc_vsir::{Builder, Function, FunctionId, InstFlags, Program, Terminator};
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

use super::MOST_INSTRUCTIONS;
use super::rebuild::{Plan, Rewrite, Site, rebuild};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("inline", "Replaces every call by the callee's body.", run).required();

/// How deep calls may nest.
const DEEPEST_CALLS: usize = 1024;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    inline_calls(program, context, true)
}

/// Unless `may_relax`, no result changes by a bit.
pub(crate) fn inline_calls(
    program: &mut Program,
    context: &mut Context<'_>,
    may_relax: bool,
) -> Outcome {
    if program.functions.len() == program.roots().count()
        && program
            .functions
            .iter()
            .all(|(_, function)| calls(function).next().is_none())
    {
        return Ok(false);
    }
    check_growth(program)
        .map_err(|(span, code, message)| context.diagnostics.error(span, code, message))?;
    let is_precise = |function: &Function| {
        function
            .insts
            .iter()
            .any(|(_, inst)| inst.flags.contains(InstFlags::PRECISE))
    };
    let relaxed = may_relax
        && !program.flags.contains(Flags::IEEE_STRICT)
        && !program
            .functions
            .iter()
            .any(|(_, function)| is_precise(function));
    let keeps_tests_apart = may_relax && !program.profile.is_d3d9();
    let all = std::mem::take(&mut program.functions);
    for root in program.entry.iter_mut().chain(
        program
            .patch_phases
            .iter_mut()
            .map(|phase| &mut phase.function),
    ) {
        let mut inliner = Inliner {
            functions: &all,
            keeps_tests_apart,
        };
        *root = program
            .functions
            .alloc(rebuild(&all[*root], relaxed, &mut inliner));
    }
    Ok(true)
}

fn calls(function: &Function) -> impl Iterator<Item = (FunctionId, Span)> + '_ {
    function
        .blocks
        .iter()
        .filter_map(|(_, block)| match block.terminator {
            Terminator::Call { function, .. } => Some((function, block.span)),
            _ => None,
        })
}

/// Refuses recursion, and programs that would grow past the limits, before anything is copied.
fn check_growth(program: &Program) -> Result<(), (Span, Diag, String)> {
    let mut graph = DiGraph::<(usize, usize), ()>::with_capacity(
        program.functions.len(),
        program.functions.len(),
    );
    for (_, function) in program.functions.iter() {
        let ends: usize = function
            .blocks
            .iter()
            .map(|(_, block)| 1 + block.terminator.args().len() / 4)
            .sum();
        graph.add_node((function.insts.len() + ends, 0));
    }
    for (id, function) in program.functions.iter() {
        graph.extend_with_edges(
            calls(function).map(|(callee, _)| (callee.index() as u32, id.index() as u32)),
        );
    }
    let function_at = |node: NodeIndex| &program.functions[FunctionId::new(node.index())];
    let callees_first = toposort(&graph, None).map_err(|cycle| {
        let function = function_at(cycle.node_id());
        let span = calls(function)
            .next()
            .map_or_else(Span::default, |call| call.1);
        (
            span,
            Diag::InvalidObjectUse,
            format!(
                "'{}' calls itself, and shaders cannot recurse",
                function.name
            ),
        )
    })?;
    for node in callees_first {
        for (callee, span) in calls(function_at(node)) {
            let ((size, depth), caller) = (graph[NodeIndex::new(callee.index())], &mut graph[node]);
            *caller = (caller.0 + size, caller.1.max(depth + 1));
            if caller.0 > MOST_INSTRUCTIONS {
                return Err((
                    span,
                    Diag::LimitExceeded,
                    format!("inlining passes the limit of {MOST_INSTRUCTIONS} instructions"),
                ));
            } else if caller.1 > DEEPEST_CALLS {
                return Err((
                    span,
                    Diag::LimitExceeded,
                    format!("calls nest deeper than the limit of {DEEPEST_CALLS}"),
                ));
            }
        }
    }
    Ok(())
}

struct Inliner<'a> {
    functions: &'a Arena<Function, FunctionId>,
    keeps_tests_apart: bool,
}

impl<'a> Rewrite<'a> for Inliner<'a> {
    fn begin(&mut self, builder: &mut Builder) {
        builder.keeps_tests_apart = self.keeps_tests_apart;
    }

    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        match site.source[site.head].terminator {
            Terminator::Call { function, .. } => Plan::Inline(&self.functions[function]),
            _ => Plan::Copy,
        }
    }
}
