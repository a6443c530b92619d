//! Unrolling: where the source asks for it, where a legal program needs it, and where the loop is cheaper that way.

use hlslc_common::{Diagnostics, Flags, OptimisationLevel, Span};
use hlslc_vsir::{Access, BlockId, Cfg, Effect, End, Function, Hint, InstId, JumpKind, Op, Program, Type, Value};

use super::rebuild::{Plan, Rewrite, Site, rebuild};
use super::{MOST_INSTRUCTIONS, replace_functions};
use crate::analysis::{Nesting, Trips, Uniformity, count_trips};
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("unroll", "Unrolls loops that are marked, that the target cannot run, or that are small.", run)
        .required();

/// The most iterations of a loop that has to be unrolled.
const MOST_FORCED: u32 = 65536;
/// The most iterations, and lanes of arithmetic in all, of a loop that is unrolled by choice.
const MOST_CHOSEN: (u32, u32) = (32, 64);

/// Why a loop should not stay one, weakest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    None,
    /// An index would be better as a literal; the target has a slow way to do without.
    Preferred,
    /// The loop must go. If its length is unknown, a later pass says what is wrong.
    Literal,
    /// The loop must go, or it is an error.
    Forced,
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let changed = replace_functions(program, |program, function| {
        if !Nesting::has_loops(function) {
            return None;
        }
        let nesting = Nesting::new(function);
        let needs = needs(program, function, &nesting, context.diagnostics);
        let mut unroller = Unroller { program, function, nesting, needs, diagnostics: context.diagnostics, size: 0 };
        // Loops whose bounds depend on an outer counter get their turn while the outer one is copied.
        let is_wanted = |head| unroller.decide(head, &|value| function.constant(value), false).is_some();
        let mut heads =
            function.blocks.iter().filter(|(_, block)| matches!(block.end, End::Loop { .. })).map(|(id, _)| id);
        heads.any(is_wanted).then(|| rebuild(function, true, &mut unroller))
    });
    context.diagnostics.check().map(|()| changed)
}

/// Reports the loops that had to be unrolled and could not be.
pub(super) fn report_remaining(program: &Program, function: &Function, diagnostics: &mut Diagnostics) {
    if !Nesting::has_loops(function) {
        return;
    }
    let needs = needs(program, function, &Nesting::new(function), diagnostics);
    for (id, block) in function.blocks.iter() {
        match block.end {
            End::Loop { hint: Hint::Keep, .. } if needs[id.index()] == Need::Forced => {
                diagnostics.error(
                    block.span,
                    3531,
                    format!("the loop is marked [loop], but {} needs it unrolled", program.profile),
                );
            }
            End::Loop { .. } if needs[id.index()] == Need::Forced => {
                diagnostics.error(
                    block.span,
                    3511,
                    "the loop must be unrolled, but its length is not known; give one with [unroll(n)]",
                );
            }
            End::Loop { merge, .. } if function[merge].end == End::Unreachable => {
                if !Nesting::blocks_inside(function, id).any(|inner| matches!(function[inner].end, End::Return(_))) {
                    diagnostics.error(block.span, 3696, "the loop never ends");
                }
            }
            _ => {}
        }
    }
}

/// The need of each loop, by head.
fn needs(program: &Program, function: &Function, nesting: &Nesting, diagnostics: &mut Diagnostics) -> Vec<Need> {
    let target = Target::of(program.profile);
    let mut needs = vec![Need::None; function.blocks.len()];
    let mut literals = Vec::new();
    let mut uniformity = None;
    for (id, block) in function.blocks.iter() {
        if let End::Loop { hint, .. } = block.end {
            needs[id.index()] = match (hint, target.loops, target.static_loops) {
                (Hint::Unroll(_), ..) | (_, false, false) => Need::Forced,
                (Hint::None, false, true) => Need::Literal,
                _ => Need::None,
            };
        }
        for &inst in &block.insts {
            literal_operands(program, function, target, inst, &mut literals);
            if function[inst].op.effect() != Effect::Convergent || matches!(function[inst].op, Op::Interpolate(..)) {
                continue;
            }
            for head in nesting.ancestors(id) {
                let End::Loop { hint, .. } = function[head].end else { continue };
                let uniformity = uniformity.get_or_insert_with(|| Uniformity::new(program, function, nesting, true));
                if needs[head.index()] != Need::Forced
                    && uniformity.diverges(head)
                    && is_computed(function, nesting, head, inst)
                {
                    needs[head.index()] =
                        needs[head.index()].max(report_gradient(program, function[inst].span, hint, diagnostics));
                }
            }
        }
    }
    literals.sort_by_key(|&(_, need)| need);
    mark_sources(function, nesting, literals, &mut needs);
    needs
}

/// Whether an operand of `inst` is computed in the loop, so that a neighbour that has left lacks it.
fn is_computed(function: &Function, nesting: &Nesting, head: BlockId, inst: InstId) -> bool {
    let blocks = function.args(inst).iter().filter(|arg| arg.is_some()).filter_map(|arg| nesting.block_of(arg.inst()));
    blocks.into_iter().any(|block| block > head)
}

fn report_gradient(program: &Program, span: Span, hint: Hint, diagnostics: &mut Diagnostics) -> Need {
    if hint == Hint::Keep && !program.profile.is_d3d9() {
        diagnostics.warning(span, 3595, "a derivative in a loop whose length varies between pixels may be undefined");
        return Need::None;
    }
    diagnostics.warning(
        span,
        3570,
        "a derivative in a loop whose length varies between pixels forces the loop to unroll",
    );
    Need::Forced
}

/// Adds the operands of `inst` that the target wants as literals.
fn literal_operands(
    program: &Program,
    function: &Function,
    target: Target,
    inst: InstId,
    found: &mut Vec<(Value, Need)>,
) {
    let args = function.args(inst);
    let (operands, need) = match function[inst].op {
        Op::Resource(_) if !program.profile.at_least(5, 1) => (args, Need::Literal),
        Op::Texture(op) if op.gathered().is_none() || !program.profile.at_least(5, 0) => {
            (&args[Access::OFFSET..Access::LEVEL], Need::Literal)
        }
        Op::Load { variable, .. } | Op::Store { variable, .. } if program.variables[variable].ty == Type::Handle => {
            (&args[..1], Need::Literal)
        }
        Op::Load { .. } | Op::Store { .. } if !target.indexable_temps => (&args[..1], Need::Preferred),
        Op::Uniform { .. } | Op::Table { .. } if !target.indexable_constants => (&args[..1], Need::Preferred),
        _ => (&[][..], Need::None),
    };
    found.extend(operands.iter().map(|&operand| (operand, need)));
    let is_picked = |arg: &&Value| {
        arg.is_some() && function.ty(**arg) == Type::Handle && !matches!(function.op(**arg), Op::Resource(_))
    };
    found.extend(args.iter().filter(is_picked).map(|&handle| (handle, Need::Literal)));
}

/// Passes each value's need, strongest last in `work`, to the loops whose counters it comes from.
fn mark_sources(function: &Function, nesting: &Nesting, mut work: Vec<(Value, Need)>, needs: &mut [Need]) {
    work.retain(|&(value, _)| value.is_some() && !function.is_leaf(value.inst()));
    if work.is_empty() {
        return;
    }
    let (cfg, mut seen) = (Cfg::new(function), vec![false; function.insts.len()]);
    while let Some((value, need)) = work.pop() {
        let id = value.inst();
        let Some(block) = value.is_some().then(|| nesting.block_of(id)).flatten() else { continue };
        if std::mem::replace(&mut seen[id.index()], true) {
            continue;
        }
        work.extend(function.args(id).iter().map(|&arg| (arg, need)));
        if let (Some(position), Some(head)) =
            (function[block].params.iter().position(|&param| param == id), nesting.owner(block))
        {
            work.extend(
                cfg.predecessors(block).filter_map(|from| Some((*function[from].end.args().get(position)?, need))),
            );
            match function[head].end {
                End::Loop { hint: Hint::Keep, .. } => {}
                End::Loop { .. } => needs[head.index()] = needs[head.index()].max(need),
                _ => work.extend(function[head].end.args().iter().map(|&arg| (arg, need))),
            }
        }
    }
}

struct Unroller<'a> {
    program: &'a Program,
    function: &'a Function,
    nesting: Nesting,
    needs: Vec<Need>,
    diagnostics: &'a mut Diagnostics,
    /// The instructions copied so far, folded ones included.
    size: usize,
}

impl<'a> Rewrite<'a> for Unroller<'_> {
    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        self.decide(site.head, &|value| site.constant(value), true).unwrap_or(Plan::Copy)
    }
}

impl Unroller<'_> {
    fn decide(
        &mut self,
        head: BlockId,
        outside: &dyn Fn(Value) -> Option<u32>,
        commits: bool,
    ) -> Option<Plan<'static>> {
        let (function, flags, need) = (self.function, self.program.flags, self.needs[head.index()]);
        let End::Loop { hint, header, .. } = function[head].end else { return None };
        let is_eager = need > Need::None || flags.contains(Flags::AVOID_FLOW_CONTROL);
        let is_shy = flags.contains(Flags::PREFER_FLOW_CONTROL) || flags.level() == OptimisationLevel::Disabled;
        if (hint == Hint::Keep && Target::of(self.program.profile).static_loops)
            || (is_shy && !is_eager)
            || self.size > MOST_INSTRUCTIONS
        {
            return None;
        }
        let given = if let Hint::Unroll(count) = hint { count } else { None };
        let most = if is_eager { given.unwrap_or(MOST_FORCED).min(MOST_FORCED) } else { MOST_CHOSEN.0 };
        let uses_bounds = need >= Need::Literal && (need == Need::Forced || Target::of(self.program.profile).loops);
        let repeats =
            Nesting::blocks_inside(function, head).any(|block| function[block].end.receiver() == Some(header));
        let trips = if repeats {
            count_trips(self.program, function, &self.nesting, head, (most, uses_bounds), outside)
        } else {
            Trips::Known(1)
        };
        let (copies, forced_exit) = match (trips, given) {
            (Trips::Known(copies), _) if given.is_none_or(|given| copies <= given) => (copies, None),
            (Trips::Bounded(whole), _) => cut_short(function, header, given.map_or(whole, |given| given.min(whole)))?,
            (_, Some(whole)) => cut_short(function, header, whole)?,
            _ => return None,
        };
        let insts = || Nesting::blocks_inside(function, head).flat_map(|block| &function[block].insts);
        if !is_eager && copies > 2 && (copies - 1).saturating_mul(self.cost(head)) > MOST_CHOSEN.1 {
            return None;
        }
        if commits {
            self.size += (insts().count() + Nesting::inside(function, head).len()) * copies as usize;
            if self.size > MOST_INSTRUCTIONS {
                self.diagnostics.error(
                    function[head].span,
                    3511,
                    format!("unrolling passes the limit of {MOST_INSTRUCTIONS} instructions"),
                );
                return None;
            }
        }
        Some(Plan::Unroll { copies, forced_exit })
    }

    /// The lanes of arithmetic that one more copy of the body adds, roughly.
    fn cost(&self, head: BlockId) -> u32 {
        let function = self.function;
        let of_inst = |&id: &InstId| match function[id].op {
            op if op.is_operand() => 0,
            Op::Alu(_) => 1,
            Op::Dot => 4,
            Op::Load { .. } | Op::Store { .. } => 0,
            _ => 12,
        };
        let of_block = |block: BlockId| {
            let end = match function[block].end {
                End::Loop { .. } | End::Switch { .. } => MOST_CHOSEN.1,
                End::If { .. } => 8,
                _ => 0,
            };
            function[block].insts.iter().map(of_inst).sum::<u32>() + end
        };
        // The test, its branch and the step fold away.
        Nesting::blocks_inside(function, head).map(of_block).sum::<u32>().saturating_sub(11).max(1)
    }
}

/// How to stop a loop after `whole` iterations: the copies to make, and the exit that the last one takes.
fn cut_short(function: &Function, header: BlockId, whole: u32) -> Option<(u32, Option<BlockId>)> {
    let is_break = |arm: BlockId| matches!(function[arm].end, End::Jump { kind: JumpKind::Break, .. });
    let is_exit = |&block: &BlockId| matches!(function[block].end, End::If { then, otherwise, .. } if is_break(then) || is_break(otherwise));
    let exits: Vec<BlockId> =
        std::iter::successors(Some(header), |&block| function[block].end.merge()).filter(is_exit).collect();
    let last = *exits.last()?;
    let is_tail = function[last]
        .end
        .merge()
        .is_some_and(|rest| function[rest].insts.is_empty() && function[rest].end.merge().is_none());
    // A `do` loop tests at its end; the others, before their body.
    Some(if is_tail && whole > 0 { (whole, Some(last)) } else { (whole.saturating_add(1), Some(exits[0])) })
}
