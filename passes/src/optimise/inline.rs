//! Inlining. HLSL has no recursion and its targets pass no arguments, so every call goes.

use hlslc_common::id_arena::Arena;
use hlslc_common::{Diag, Diagnostics, Flags, Reported, Span};
use hlslc_vsir::debug::DebugInfo;
use hlslc_vsir::{Builder, Function, FunctionId, InstFlags, Program, Terminator};
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

use super::rebuild::{Folding, Plan, Rewrite, Site, rebuild};
use super::{MOST_INSTRUCTIONS, size_of_terminator};
use crate::{Context, Log, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("inline", "Replaces every call by the callee's body.", run).partly_required();

/// How deep calls may nest.
const DEEPEST_CALLS: usize = 1024;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if !has_calls_or_callees(program) {
        return Ok(false);
    }
    // What feeds a precise value is only marked by the next pass, so until then nothing may relax.
    let folding = if has_precise_values(program) {
        Folding::Exact
    } else {
        Folding::of(context)
    };
    let repeated_tests = if program.profile.is_d3d9() {
        RepeatedTests::Merge
    } else {
        RepeatedTests::KeepApart
    };
    inline_all(program, context, folding, repeated_tests)
}

/// Inlines every call of a program that was read from bytecode. No result changes by a bit.
pub(crate) fn inline_exactly(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if !has_calls_or_callees(program) {
        return Ok(false);
    }
    inline_all(program, context, Folding::Exact, RepeatedTests::Merge)
}

/// What becomes of the tests that [`InstFlags::DISTINCT`] describes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RepeatedTests {
    Merge,
    KeepApart,
}

/// Leaves the entry point and the patch phases as the only functions.
fn inline_all(
    program: &mut Program,
    context: &mut Context<'_>,
    folding: Folding,
    repeated_tests: RepeatedTests,
) -> Outcome {
    check_growth(program, context.diagnostics)?;
    let functions = std::mem::take(&mut program.functions);
    let mut inliner = Inliner {
        functions: &functions,
        repeated_tests,
        log: context.log,
        debug: program.debug.as_deref_mut(),
    };
    let phases = program.patch_phases.iter_mut();
    for root in (program.entry.iter_mut()).chain(phases.map(|phase| &mut phase.function)) {
        let inlined = rebuild(&functions[*root], folding, &mut inliner);
        *root = program.functions.alloc(inlined);
    }
    Ok(true)
}

fn has_calls_or_callees(program: &Program) -> bool {
    program.functions.len() != program.roots().count() || has_calls(program)
}

/// Whether any function has a call.
pub(super) fn has_calls(program: &Program) -> bool {
    let mut functions = program.functions.iter();
    functions.any(|(_, function)| calls(function).next().is_some())
}

fn has_precise_values(program: &Program) -> bool {
    let functions = program.functions.iter();
    let mut insts = functions.flat_map(|(_, function)| function.insts.iter());
    program.flags.contains(Flags::IEEE_STRICT)
        || insts.any(|(_, inst)| inst.flags.contains(InstFlags::PRECISE))
}

/// The callee and the place of each call.
fn calls(function: &Function) -> impl Iterator<Item = (FunctionId, Span)> {
    let blocks = function.blocks.iter();
    blocks.filter_map(|(_, block)| match block.terminator {
        Terminator::Call { function, .. } => Some((function, block.span)),
        _ => None,
    })
}

/// A function with all its calls inlined.
#[derive(Clone, Copy)]
struct Growth {
    instructions: usize,
    /// How deep the calls nest.
    depth: usize,
}

/// Refuses recursion, and programs that would grow past the limits, before anything is copied.
fn check_growth(program: &Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let mut graph = call_graph(program);
    let function_at = |node: NodeIndex| &program.functions[FunctionId::new(node.index())];
    let callees_first = toposort(&graph, None).map_err(|cycle| {
        let function = function_at(cycle.node_id());
        let (_, span) = calls(function).next().unwrap_or_default();
        let name = &function.name;
        let message = format!("'{name}' calls itself, and shaders cannot recurse");
        diagnostics.error(span, Diag::InvalidObjectUse, message)
    })?;
    for node in callees_first {
        for (callee, span) in calls(function_at(node)) {
            let callee = graph[NodeIndex::new(callee.index())];
            let caller = &mut graph[node];
            caller.instructions += callee.instructions;
            caller.depth = caller.depth.max(callee.depth + 1);
            let message = if caller.instructions > MOST_INSTRUCTIONS {
                format!("inlining passes the limit of {MOST_INSTRUCTIONS} instructions")
            } else if caller.depth > DEEPEST_CALLS {
                format!("calls nest deeper than the limit of {DEEPEST_CALLS}")
            } else {
                continue;
            };
            return Err(diagnostics.error(span, Diag::LimitExceeded, message));
        }
    }
    Ok(())
}

/// A node for each function, with its own size, and an edge from each callee to its caller.
fn call_graph(program: &Program) -> DiGraph<Growth, ()> {
    let count = program.functions.len();
    let mut graph = DiGraph::with_capacity(count, count);
    for (_, function) in program.functions.iter() {
        let terminators = function.blocks.iter().map(|(_, block)| &block.terminator);
        graph.add_node(Growth {
            instructions: function.insts.len() + terminators.map(size_of_terminator).sum::<usize>(),
            depth: 0,
        });
    }
    for (caller, function) in program.functions.iter() {
        for (callee, _) in calls(function) {
            let [from, to] = [callee, caller].map(|id| NodeIndex::new(id.index()));
            graph.add_edge(from, to, ());
        }
    }
    graph
}

struct Inliner<'a> {
    functions: &'a Arena<Function, FunctionId>,
    repeated_tests: RepeatedTests,
    log: Log<'a>,
    debug: Option<&'a mut DebugInfo>,
}

impl<'a> Rewrite<'a> for Inliner<'a> {
    fn begin(&mut self, builder: &mut Builder) {
        builder.keeps_tests_apart = self.repeated_tests == RepeatedTests::KeepApart;
    }

    fn debug_info(&mut self) -> Option<&mut DebugInfo> {
        self.debug.as_deref_mut()
    }

    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        let Terminator::Call { function, .. } = site.source[site.head].terminator else {
            return Plan::Copy;
        };
        self.log.count("calls-inlined", 1);
        Plan::Inline(&self.functions[function])
    }
}
