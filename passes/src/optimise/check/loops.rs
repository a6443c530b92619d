//! Reports the loops that had to be unrolled and are still there, and those that never end.

use hlslc_common::signature::Port;
use hlslc_common::{Diag, Diagnostics, Span};
use hlslc_vsir::{BlockId, Effect, Function, Hint, Op, Program, Terminator};

use crate::analysis::Nesting;
use crate::optimise::loop_heads;
use crate::optimise::unroll::needs::survey_needs;
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "check-loops",
    "Reports the loops that could not be unrolled though they must be, or that never end.",
    run,
)
.required()
.implied_before("diagnose");

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if !Target::of(program.profile).refuses_doubtful_code {
        return Ok(false);
    }
    for (id, function) in program.functions.iter() {
        if !Nesting::has_loops(function) {
            continue;
        }
        let analyses = context.analyses.of(id);
        let needs = survey_needs(program, function, analyses, context.diagnostics);
        for (user, head) in needs.literals {
            let obstacle = match function[head].terminator.hint() {
                Some(Hint::Keep) => "it is marked [loop]",
                _ => "its length is not known; give one with [unroll(n)]",
            };
            let note = format!("unrolling this loop could make it a literal, but {obstacle}");
            let [subject, span] = [function[user].span, function[head].span];
            context.diagnostics.note_later(subject, span, note);
        }
        for head in loop_heads(function) {
            let need = needs.of_loops[head.index()];
            if need.is_forced() {
                report_not_unrolled(program, function, head, context.diagnostics);
                let reason = format!("it must be unrolled because {}", need.reason());
                context.diagnostics.note(Span::default(), reason);
            } else if never_ends(function, head) {
                report_endless(program, function, head, context.diagnostics);
            }
        }
    }
    context.diagnostics.check()?;
    Ok(false)
}

fn report_not_unrolled(
    program: &Program,
    function: &Function,
    head: BlockId,
    diagnostics: &mut Diagnostics,
) {
    let block = &function[head];
    if block.terminator.hint().unwrap_or_default() == Hint::Keep {
        let profile = program.profile;
        let message = format!("the loop is marked [loop], but {profile} needs it unrolled");
        diagnostics.error(block.span, Diag::CannotKeepLoop, message);
    } else {
        let message =
            "the loop must be unrolled, but its length is not known; give one with [unroll(n)]";
        diagnostics.error(block.span, Diag::CannotUnroll, message);
    }
}

/// Whether a loop has neither a break nor a return.
fn never_ends(function: &Function, head: BlockId) -> bool {
    let is_unreachable = |block: BlockId| function[block].terminator == Terminator::Unreachable;
    let returns = |block: BlockId| matches!(function[block].terminator, Terminator::Return(_));
    function[head]
        .terminator
        .merge()
        .is_some_and(is_unreachable)
        && !Nesting::blocks_inside(function, head).any(returns)
}

fn report_endless(
    program: &Program,
    function: &Function,
    head: BlockId,
    diagnostics: &mut Diagnostics,
) {
    let has_outputs = (program.elements.iter()).any(|(_, element)| element.port != Port::Input);
    let writes = function.placed().any(|id| {
        let op = function[id].op;
        op.effect() == Effect::Writes && op != Op::Discard
    });
    let span = function[head].span;
    let message = "the loop never ends";
    // FXC finds nothing wrong in a shader that has no results to wait for.
    if has_outputs || writes {
        diagnostics.error(span, Diag::InfiniteLoop, message);
    } else {
        diagnostics.warning(span, Diag::InfiniteLoop, message);
    }
}
