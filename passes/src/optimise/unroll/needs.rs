//! Which loops have to go for the program to be legal.

use hlslc_common::{Diag, Diagnostics, Span};
use hlslc_vsir::{
    BlockId, Cfg, Effect, Function, Hint, InstId, Op, Program, Terminator, TextureOp,
    TextureOperands, Type, Value,
};

use crate::analysis::{Among, Nesting, Uniformity};
use crate::d3d9::{Fate, fate};
use crate::target::Target;

/// Why a loop should not stay one, weakest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    None,
    /// The target can read constants at a computed index only by selecting among them all.
    Convenient,
    /// The same for a variable, which then takes a register for each row.
    Preferred,
    /// The loop must go. If its length is unknown, a later pass says what is wrong.
    Literal,
    /// The loop must go, or it is an error.
    Forced,
}

/// The need of each loop, by head.
pub(super) fn needs(
    program: &Program,
    function: &Function,
    nesting: &Nesting,
    diagnostics: &mut Diagnostics,
) -> Vec<Need> {
    let target = Target::of(program.profile);
    let mut needs = vec![Need::None; function.blocks.len()];
    let mut literals = Vec::new();
    let mut uniformity = None;
    for (id, block) in function.blocks.iter() {
        if let Terminator::Loop { hint, .. } = block.terminator {
            needs[id.index()] = match (hint, target.loops, target.static_loops) {
                (Hint::Unroll(_) | Hint::SingleTrip, ..) | (_, false, false) => Need::Forced,
                _ if fate(program, function, id) == Some(Fate::Unrolled) => Need::Forced,
                (Hint::None, false, true) if !program.profile.is_d3d9() => Need::Literal,
                _ => Need::None,
            };
        }
        for &inst in &block.insts {
            literal_operands(program, function, target, inst, &mut literals);
            if function[inst].op.effect() != Effect::Convergent
                || matches!(function[inst].op, Op::Interpolate(..))
            {
                continue;
            }
            for head in nesting.ancestors(id) {
                let Terminator::Loop { hint, .. } = function[head].terminator else {
                    continue;
                };
                let uniformity = uniformity.get_or_insert_with(|| {
                    Uniformity::new(program, function, nesting, Among::Quad)
                });
                if needs[head.index()] != Need::Forced
                    && uniformity.diverges(head)
                    && is_computed(function, nesting, head, inst)
                {
                    needs[head.index()] = needs[head.index()].max(report_gradient(
                        program,
                        function[inst].span,
                        hint,
                        diagnostics,
                    ));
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
    let blocks = function
        .args(inst)
        .iter()
        .filter(|arg| arg.is_some())
        .filter_map(|arg| nesting.block_of(arg.inst()));
    blocks.into_iter().any(|block| block > head)
}

fn report_gradient(
    program: &Program,
    span: Span,
    hint: Hint,
    diagnostics: &mut Diagnostics,
) -> Need {
    if hint == Hint::Keep && !program.profile.is_d3d9() {
        diagnostics.warning(
            span,
            Diag::GradientInVaryingLoop,
            "a derivative in a loop whose length varies between pixels may be undefined",
        );
        return Need::None;
    }
    diagnostics.warning(
        span,
        Diag::GradientForcesUnroll,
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
        Op::Texture(op) if op.gathered().is_none() || !program.profile.at_least(5, 0) => (
            &args[TextureOperands::OFFSET..TextureOperands::LEVEL],
            Need::Literal,
        ),
        Op::Load { variable, .. } | Op::Store { variable, .. }
            if program.variables[variable].ty == Type::Handle =>
        {
            (&args[..1], Need::Literal)
        }
        Op::Load { .. } | Op::Store { .. } if !target.indexable_temps => {
            (&args[..1], Need::Preferred)
        }
        Op::Uniform { .. } | Op::Table { .. } if !target.indexable_constants => {
            (&args[..1], Need::Convenient)
        }
        _ => (&[][..], Need::None),
    };
    found.extend(operands.iter().map(|&operand| (operand, need)));
    if function[inst].op == Op::Texture(TextureOp::FetchSample) && !program.profile.at_least(4, 1) {
        found.push((args[TextureOperands::LEVEL], Need::Literal));
    }
    let is_picked = |arg: &&Value| {
        arg.is_some()
            && function.ty(**arg) == Type::Handle
            && !matches!(function.op(**arg), Op::Resource(_))
    };
    found.extend(
        args.iter()
            .filter(is_picked)
            .map(|&handle| (handle, Need::Literal)),
    );
}

/// Passes each value's need, strongest last in `work`, to the loops whose counters it comes from.
fn mark_sources(
    function: &Function,
    nesting: &Nesting,
    mut work: Vec<(Value, Need)>,
    needs: &mut [Need],
) {
    work.retain(|&(value, _)| value.is_some() && !function.is_leaf(value.inst()));
    if work.is_empty() {
        return;
    }
    let (cfg, mut seen) = (Cfg::new(function), vec![false; function.insts.len()]);
    while let Some((value, need)) = work.pop() {
        let id = value.inst();
        let Some(block) = value.is_some().then(|| nesting.block_of(id)).flatten() else {
            continue;
        };
        if std::mem::replace(&mut seen[id.index()], true) {
            continue;
        }
        work.extend(function.args(id).iter().map(|&arg| (arg, need)));
        if let (Some(position), Some(head)) = (
            function[block].params.iter().position(|&param| param == id),
            nesting.owner(block),
        ) {
            work.extend(
                cfg.predecessors(block).filter_map(|from| {
                    Some((*function[from].terminator.args().get(position)?, need))
                }),
            );
            match function[head].terminator {
                Terminator::Loop {
                    hint: Hint::Keep, ..
                } => {}
                Terminator::Loop { .. } => needs[head.index()] = needs[head.index()].max(need),
                _ => work.extend(
                    function[head]
                        .terminator
                        .args()
                        .iter()
                        .map(|&arg| (arg, need)),
                ),
            }
        }
    }
}
