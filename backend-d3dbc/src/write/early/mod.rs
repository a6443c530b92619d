//! The writer for `ps_1_x`, whose machine is unlike the later ones: texture instructions come first, and each slot
//! runs one instruction on colour and one on alpha. So it selects from scalar VSIR, by triples and single values.

mod arithmetic;
mod code;
mod place;
mod registers;
mod shape;
mod textures;

use std::collections::HashMap;

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Function, InstId, Op, Program, Value};
use smallvec::SmallVec;

use self::shape::Term;
use crate::instruction::{Instruction, Modifier, Register};
use crate::opcode::Opcode;
use crate::{Shader, Version};

/// Why a shader does not fit: where, FXC's code, and what the profile cannot do.
struct Refusal(Span, Diag, String);

type Result<T> = std::result::Result<T, Refusal>;

/// The halves of a register that an instruction writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pipe {
    Colour,
    Alpha,
    /// Both, by a texture instruction.
    Texture,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Node(usize),
    Fixed(Register),
    /// Three colours, or a single value in the first place.
    Literal([f32; 3]),
}

#[derive(Clone, Copy, PartialEq)]
struct Operand {
    place: Place,
    /// The one component that it reads; `None` for all three colours.
    component: Option<u8>,
    modifier: Modifier,
}

impl Operand {
    fn new(place: Place, component: Option<u8>) -> Self {
        Self {
            place,
            component,
            modifier: Modifier::None,
        }
    }
}

/// An instruction whose register may still be open.
struct Node {
    pipe: Pipe,
    opcode: Opcode,
    operands: SmallVec<[Operand; 3]>,
    shift: i8,
    saturate: bool,
    register: Option<Register>,
}

impl Node {
    fn new(pipe: Pipe, opcode: Opcode, operands: &[Operand]) -> Self {
        Self {
            pipe,
            opcode,
            operands: operands.into(),
            shift: 0,
            saturate: false,
            register: None,
        }
    }
}

/// No profile has a quarter as many, and the limit bounds all recursion.
const MOST_STEPS: u32 = 256;

struct Selector<'a> {
    program: &'a Program,
    function: &'a Function,
    version: Version,
    /// By value.
    uses: Vec<u32>,
    /// Each after those that it reads.
    nodes: Vec<Node>,
    /// The first node of the second phase of `ps_1_4`, once that has begun.
    second_phase: Option<usize>,
    /// The coordinates that the first phase has computed, by the instruction that needs them.
    coordinates: HashMap<InstId, Operand>,
    colours: Vec<([Term; 3], Operand)>,
    scalars: HashMap<Value, Operand>,
    texels: HashMap<InstId, usize>,
    steps: u32,
    span: Span,
}

impl Selector<'_> {
    fn refuse<T>(&self, code: Diag, what: &str) -> Result<T> {
        Err(Refusal(self.span, code, what.into()))
    }

    fn is_ps_1_4(&self) -> bool {
        self.version.minor == 4
    }

    fn run(&mut self) -> Result<Vec<Instruction>> {
        let function = self.function;
        self.first_phase()?;
        let mut colour = [Value::NONE; 4];
        for id in function.placed() {
            self.span = function[id].span;
            match function[id].op {
                Op::Legacy(LegacyOp::Kill) => self.kill(id)?,
                Op::Output(_) => {
                    let written = colour
                        .iter_mut()
                        .zip(function.args(id))
                        .filter(|(_, value)| value.is_some());
                    written.for_each(|(lane, &value)| *lane = value);
                }
                _ => {}
            }
        }
        let [r, g, b, a] = colour.map(|value| self.term(value));
        let (rgb, alpha) = (self.colour([r, g, b])?, self.scalar(a)?);
        let results = [
            self.in_first_register(Pipe::Colour, rgb),
            self.in_first_register(Pipe::Alpha, alpha),
        ];
        self.span = Span::default();
        self.place(results)
    }
}

pub(super) fn code(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) -> std::result::Result<Shader, Reported> {
    let mut uses = vec![0; function.value_count()];
    function.uses().for_each(|value| uses[value.index()] += 1);
    let version = Version::of(program.profile);
    let mut selector = Selector {
        program,
        function,
        version,
        uses,
        nodes: Vec::new(),
        second_phase: None,
        coordinates: HashMap::new(),
        colours: Vec::new(),
        scalars: HashMap::new(),
        texels: HashMap::new(),
        steps: 0,
        span: Span::default(),
    };
    let refuse = |Refusal(span, code, what)| {
        diagnostics.error(span, code, format!("{} {what}", program.profile))
    };
    Ok(Shader {
        version,
        comments: Vec::new(),
        instructions: selector.run().map_err(refuse)?,
    })
}
