//! Instruction selection for `ps_1_x`, from scalar code in the generic stage.
//!
//! Selection goes top-down by maximal munch, from the output and from each `clip`. It asks for an
//! [`Operand`] that gives a triple of values, for the colour pipe, or a single value, for the alpha
//! pipe. So it vectorises as it goes, and `pack` is not needed. Answers are remembered, which keeps
//! shared values shared.
//!
//! - `patterns.rs` matches what one value is to the machine.
//! - `arithmetic.rs` and `textures.rs` add [`Node`]s, with the copies that their operands need.
//! - `emit.rs` makes legal VSIR of the nodes.

mod arithmetic;
mod emit;
mod patterns;
mod textures;

use hlslc_common::{Diag, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::ps1::{ALPHA, Modifier, Pipe};
use hlslc_vsir::{Function, InstId, Op, Program, ResourceId, Stage, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::patterns::{Patterns, Term};
use super::{Refusal, is_ps_1_4};
use crate::{Context, Outcome, Pass};

pub(in crate::d3d9) const PASS: Pass = Pass::new(
    "select-ps1",
    "Selects the texture, colour and alpha instructions of `ps_1_x`, with their modifiers.",
    run,
)
.stages(Stage::Generic, Stage::Legal)
.required();

/// The values that may be selected. No profile has a quarter as many slots, and the limit bounds
/// all recursion.
const MOST_STEPS: u32 = 256;

const BLUE: u8 = 2;

type Selected<T> = Result<T, Refusal>;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let function = &program.functions[entry];
    let mut selector = Selector {
        program,
        function,
        patterns: Patterns {
            program,
            function,
            uses: context.analyses.of(entry).uses(function),
        },
        nodes: Vec::new(),
        second_phase: None,
        coordinates: FxHashMap::default(),
        colours: Vec::new(),
        scalars: FxHashMap::default(),
        texels: FxHashMap::default(),
        steps: 0,
        span: Span::default(),
    };
    let results = selector.select_function();
    let results =
        results.map_err(|refusal| refusal.report(program.profile, context.diagnostics))?;
    program.functions[entry] = emit::emit(&selector, results);
    Ok(true)
}

/// The position of a node.
type NodeId = usize;

/// The register that an operand reads.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Node(NodeId),
    Uniform {
        resource: ResourceId,
        row: u32,
    },
    /// `v`, by its number.
    Colour(u32),
    /// A set of texture coordinates, which only texture instructions can read.
    Coordinates(u32),
    /// Three colours, or one number three times.
    Literal([f32; 3]),
}

#[derive(Clone, Copy, PartialEq)]
struct Operand {
    origin: Origin,
    /// The one component that it reads; `None` for all three colours.
    component: Option<u8>,
    modifier: Modifier,
}

impl Operand {
    fn colour(origin: Origin) -> Self {
        Self {
            origin,
            component: None,
            modifier: Modifier::NONE,
        }
    }

    fn scalar(origin: Origin, component: u8) -> Self {
        Self {
            component: Some(component),
            ..Self::colour(origin)
        }
    }

    /// All that the node `id` of `pipe` writes, or its colour.
    fn result_of(id: NodeId, pipe: Pipe) -> Self {
        match pipe {
            Pipe::Alpha => Self::scalar(Origin::Node(id), ALPHA),
            _ => Self::colour(Origin::Node(id)),
        }
    }

    fn with(self, modifier: Modifier) -> Self {
        Self { modifier, ..self }
    }

    fn is_constant(&self) -> bool {
        matches!(self.origin, Origin::Literal(_) | Origin::Uniform { .. })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Opcode {
    Mov,
    Add,
    Sub,
    Mul,
    Mad,
    Lrp,
    Dp3,
    Cmp,
    Cnd,
    /// `texcoord` or `texcrd`
    Coordinates,
    Kill,
    Sample(Addressing),
    /// Holds a stage for one of the first rows of a matrix of this many.
    Pad(usize),
}

/// How a texture read makes coordinates of its operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    /// They are its first lanes.
    Direct,
    /// `x` and `y`, divided by `w`.
    Projected,
    AlphaRed,
    GreenBlue,
    /// Its dot products with this many sets of coordinates, which end at the read's own stage.
    Matrix(usize),
}

/// An instruction that has been selected.
struct Node {
    pipe: Pipe,
    opcode: Opcode,
    operands: SmallVec<[Operand; 3]>,
    /// The power of two that scales the result.
    shift: i8,
    saturates: bool,
    /// The texture stage that it takes for itself.
    stage: Option<u32>,
    /// The source's texture read that it makes.
    read: Option<InstId>,
    /// It is a result of the shader or the condition of a `cnd`, so it will have to write `r0`.
    writes_r0: bool,
    span: Span,
}

impl Node {
    fn new(pipe: Pipe, opcode: Opcode, operands: &[Operand]) -> Self {
        Self {
            pipe,
            opcode,
            operands: operands.into(),
            shift: 0,
            saturates: false,
            stage: None,
            read: None,
            writes_r0: false,
            span: Span::default(),
        }
    }
}

/// The nodes that compute the output.
#[derive(Clone, Copy)]
struct Results {
    colour: NodeId,
    alpha: NodeId,
}

struct Selector<'a> {
    program: &'a Program,
    function: &'a Function,
    patterns: Patterns<'a>,
    /// Each after those that it reads.
    nodes: Vec<Node>,
    /// The first node of the second phase of `ps_1_4`, once that has begun.
    second_phase: Option<NodeId>,
    /// The coordinates that the first phase has computed, by the instruction that needs them.
    coordinates: FxHashMap<InstId, Operand>,
    /// What has been selected in this phase.
    colours: Vec<([Term; 3], Operand)>,
    scalars: FxHashMap<Value, Operand>,
    texels: FxHashMap<InstId, NodeId>,
    steps: u32,
    /// Of the instruction that was looked at last.
    span: Span,
}

impl Selector<'_> {
    fn refuse<T>(&self, kind: Diag, reason: impl Into<String>) -> Selected<T> {
        Err(Refusal {
            span: self.span,
            kind,
            reason: reason.into(),
        })
    }

    fn is_ps_1_4(&self) -> bool {
        is_ps_1_4(self.program.profile)
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(Node {
            span: self.span,
            ..node
        });
        self.nodes.len() - 1
    }

    fn select_function(&mut self) -> Selected<Results> {
        let function = self.function;
        if function.blocks.len() > 1 {
            return self.refuse(Diag::CannotBranch, "has no control flow");
        }
        if self.is_ps_1_4() {
            self.select_first_phase()?;
        }
        let mut output = [Term::Any; 4];
        for id in function.placed() {
            self.span = function[id].span;
            match function[id].op {
                Op::Legacy(LegacyOp::Kill) => self.kill(id)?,
                Op::Output(_) => {
                    for (term, &value) in output.iter_mut().zip(function.args(id)) {
                        if value.is_some() {
                            *term = self.patterns.term(value);
                        }
                    }
                }
                _ => {}
            }
        }
        let [red, green, blue, alpha] = output;
        let colour = self.colour([red, green, blue])?;
        let alpha = self.scalar(alpha)?;
        Ok(Results {
            colour: self.put_in_r0(Pipe::Colour, colour),
            alpha: self.put_in_r0(Pipe::Alpha, alpha),
        })
    }
}
