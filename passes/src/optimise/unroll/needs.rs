//! How badly each loop has to go.
//!
//! A need comes from the loop itself, from a derivative in it, or from an operand that the target
//! wants as a literal. The last kind is traced back through the data flow, to the loops whose
//! parameters the operand is computed from.

use hlslc_common::{Diag, Diagnostics, Span};
use hlslc_vsir::{
    BlockId, Effect, Function, Hint, InstId, Op, Program, Terminator, TextureOp, TextureOperands,
    Type, Value,
};

use crate::analysis::{Among, FunctionAnalyses};
use crate::optimise::incoming_values;
use crate::target::{LoopSupport, Target};

/// Why a loop should not stay one, weakest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::optimise) enum Need {
    None,
    /// Its counter indexes constants, which the target can only do by selecting among them all.
    IndexesUniforms,
    /// The same for a variable, which then takes a register for each row.
    IndexesVariable,
    /// An operand that has to be a literal comes from its counter. If the loop stays, the check of
    /// that operand reports it.
    Literal,
    /// It takes a derivative, and the pixels of a quad may leave it at different times.
    Derivative,
    /// The target cannot run it.
    Unsupported,
    /// `mark-single-trips` has found that it runs at most once.
    SingleTrip,
    /// `[unroll]`.
    Marked,
}

impl Need {
    /// Whether the code is legal with the loop in it.
    pub fn is_optional(self) -> bool {
        self < Self::Literal
    }

    /// Whether it is an error of the loop itself if it stays.
    pub fn is_forced(self) -> bool {
        self > Self::Literal
    }

    /// For a remark.
    pub fn reason(self) -> &'static str {
        match self {
            Self::None => "it need not be",
            Self::IndexesUniforms => "its counter indexes constants, which the profile cannot do",
            Self::IndexesVariable => "its counter indexes an array, which the profile cannot do",
            Self::Literal => "the profile needs a literal where the code uses its counter",
            Self::Derivative => "it takes a derivative, and its trip count varies between pixels",
            Self::Unsupported => "the profile cannot run it",
            Self::SingleTrip => "it runs at most once",
            Self::Marked => "it is marked [unroll]",
        }
    }
}

/// What the loops of a function need.
pub(in crate::optimise) struct Needs {
    /// By head.
    pub of_loops: Vec<Need>,
    /// The instructions that want a literal, each with a loop that its operand is computed from.
    pub literals: Vec<(InstId, BlockId)>,
}

/// [`Needs::of_loops`].
pub(super) fn find_needs(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
    diagnostics: &mut Diagnostics,
) -> Vec<Need> {
    survey_needs(program, function, analyses, diagnostics).of_loops
}

/// Warns of derivatives in loops whose trip count varies.
pub(in crate::optimise) fn survey_needs(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
    diagnostics: &mut Diagnostics,
) -> Needs {
    let mut finder = Finder {
        program,
        function,
        analyses,
        target: Target::of(program.profile),
        needs: vec![Need::None; function.blocks.len()],
        operands: Vec::new(),
    };
    for (id, block) in function.blocks.iter() {
        if let Terminator::Loop { hint, .. } = block.terminator {
            finder.needs[id.index()] = finder.own_need(id, hint);
        }
        for &inst in &block.insts {
            finder.collect_literal_operands(inst);
            let op = function[inst].op;
            let derives = op.effect() == Effect::Convergent && !matches!(op, Op::Interpolate(..));
            if derives && finder.target.restricts_divergence {
                finder.note_derivative(id, inst, diagnostics);
            }
        }
    }
    Needs {
        literals: finder.trace_operands(),
        of_loops: finder.needs,
    }
}

struct Finder<'a> {
    program: &'a Program,
    function: &'a Function,
    analyses: &'a FunctionAnalyses,
    target: Target,
    needs: Vec<Need>,
    /// The computed values that should be literals, how badly, and for which instruction.
    operands: Vec<(Value, Need, InstId)>,
}

impl Finder<'_> {
    fn own_need(&self, head: BlockId, hint: Hint) -> Need {
        let target = self.target;
        let support = || target.flow.loop_support(self.program, self.function, head);
        match hint {
            Hint::Unroll(_) => Need::Marked,
            Hint::SingleTrip => Need::SingleTrip,
            _ if !target.loops && !target.static_loops => Need::Unsupported,
            _ if support() == Some(LoopSupport::Unsupported) => Need::Unsupported,
            // The model 4 half of a `level_9` shader is unrolled wherever the other half has to be.
            // If the trip count is unknown, that half says what is wrong.
            Hint::None if !target.loops && !self.program.profile.is_d3d9() => Need::Literal,
            _ => Need::None,
        }
    }

    /// A derivative reads its operand in the neighbouring pixels. If the operand is computed in a
    /// loop that a neighbour has left, it is not there.
    fn note_derivative(&mut self, block: BlockId, inst: InstId, diagnostics: &mut Diagnostics) {
        let function = self.function;
        let nesting = self.analyses.nesting(function);
        for head in nesting.ancestors(block) {
            let Terminator::Loop { hint, .. } = function[head].terminator else {
                continue;
            };
            let is_from_loop = |arg: &Value| {
                arg.is_some() && nesting.block_of(arg.inst()).is_some_and(|it| it > head)
            };
            if self.needs[head.index()].is_forced() || !function.args(inst).iter().any(is_from_loop)
            {
                continue;
            }
            let uniformity = self
                .analyses
                .uniformity(self.program, function, Among::Quad);
            if uniformity.diverges(head) {
                let need = self.warn_of_derivative(function[inst].span, hint, diagnostics);
                self.raise(head, need);
            }
        }
    }

    fn warn_of_derivative(&self, span: Span, hint: Hint, diagnostics: &mut Diagnostics) -> Need {
        if hint == Hint::Keep && !self.program.profile.is_d3d9() {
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
        Need::Derivative
    }

    /// Notes the operands of `inst` that the target wants as literals.
    fn collect_literal_operands(&mut self, inst: InstId) {
        let function = self.function;
        let target = self.target;
        let args = function.args(inst);
        match function[inst].op {
            Op::Resource(_) if !target.indexable_resources => self.want(inst, args, Need::Literal),
            Op::Texture(op) => {
                if op.gathered().is_none() || !target.computed_gather_offsets {
                    let offsets = &args[TextureOperands::OFFSET..TextureOperands::LEVEL];
                    self.want(inst, offsets, Need::Literal);
                }
                if op == TextureOp::FetchSample && !target.computed_sample_indices {
                    self.want(inst, &[args[TextureOperands::LEVEL]], Need::Literal);
                }
            }
            Op::Load { variable, .. } | Op::Store { variable, .. } => {
                if self.program.variables[variable].ty == Type::Handle && !target.computed_handles {
                    self.want(inst, &args[..1], Need::Literal);
                } else if !target.indexable_temps {
                    self.want(inst, &args[..1], Need::IndexesVariable);
                }
            }
            Op::Uniform { .. } | Op::Table { .. } if !target.indexable_constants => {
                self.want(inst, &args[..1], Need::IndexesUniforms);
            }
            _ => {}
        }
        // A ray query must be known in every target, and before shader model 6 so must a resource.
        if target.computed_handles
            && !matches!(
                function[inst].op,
                Op::Ray(_) | Op::Candidate(_) | Op::Committed(_)
            )
        {
            return;
        }
        for &arg in args {
            if arg.is_some()
                && function.ty(arg) == Type::Handle
                && !matches!(function.op(arg), Op::Resource(_))
            {
                self.want(inst, &[arg], Need::Literal);
            }
        }
    }

    fn want(&mut self, user: InstId, operands: &[Value], need: Need) {
        for &operand in operands {
            if operand.is_some() && !self.function.is_leaf(operand.inst()) {
                self.operands.push((operand, need, user));
            }
        }
    }

    /// Passes each operand's need to the loops whose parameters it is computed from. Gives
    /// [`Needs::literals`].
    fn trace_operands(&mut self) -> Vec<(InstId, BlockId)> {
        let mut literals = Vec::new();
        let mut work = std::mem::take(&mut self.operands);
        if work.is_empty() {
            return literals;
        }
        let function = self.function;
        let nesting = self.analyses.nesting(function);
        let cfg = self.analyses.cfg(function);
        // The stack yields the strongest needs first, so each instruction needs only one visit.
        work.sort_by_key(|&(_, need, _)| need);
        let mut is_visited = vec![false; function.insts.len()];
        while let Some((value, need, user)) = work.pop() {
            let id = value.inst();
            let Some(block) = nesting.block_of(id) else {
                continue;
            };
            if std::mem::replace(&mut is_visited[id.index()], true) {
                continue;
            }
            let with_need = |&source: &Value| (source, need, user);
            work.extend(function.args(id).iter().map(with_need));
            let (Op::Param, Some(head)) = (function[id].op, nesting.owner(block)) else {
                continue;
            };
            work.extend(incoming_values(function, cfg, block, id).map(|it| with_need(&it)));
            match &function[head].terminator {
                Terminator::Loop { hint, .. } => {
                    literals.extend((need == Need::Literal).then_some((user, head)));
                    if *hint != Hint::Keep {
                        self.raise(head, need);
                    }
                }
                // What a branch merges is a literal only if its condition is one too.
                branch => work.extend(branch.args().iter().map(with_need)),
            }
        }
        literals
    }

    fn raise(&mut self, head: BlockId, need: Need) {
        let known = &mut self.needs[head.index()];
        *known = need.max(*known);
    }
}
