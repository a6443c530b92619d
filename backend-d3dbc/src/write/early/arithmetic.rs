//! Selects colour instructions for triples of values, and alpha instructions for single ones.

use hlslc_common::Diag;
use hlslc_vsir::{Op, Value};
use smallvec::SmallVec;

use super::shape::{Shape, Term};
use super::{MOST_STEPS, Node, Operand, Pipe, Place, Result, Selector};
use crate::instruction::{File, Modifier, Register};
use crate::opcode::Opcode;

const BLUE: u8 = 2;
const ALPHA: u8 = 3;

fn literal(numbers: [f32; 3], component: Option<u8>) -> Operand {
    Operand::new(Place::Literal(numbers), component)
}

fn unit(lane: usize) -> Operand {
    literal(std::array::from_fn(|at| f32::from(at == lane)), None)
}

impl Selector<'_> {
    fn step(&mut self, term: Term) -> Result<()> {
        self.steps += 1;
        if let Term::Value(value) = term
            && !self.function.is_leaf(value.inst())
        {
            self.span = self.function[value.inst()].span;
        }
        if self.steps > MOST_STEPS {
            self.refuse(
                Diag::TooManyArithmeticInstructions,
                "has far too few instruction slots for this shader",
            )
        } else {
            Ok(())
        }
    }

    pub(super) fn push(&mut self, node: Node) -> Operand {
        let component = (node.pipe == Pipe::Alpha).then_some(ALPHA);
        self.nodes.push(node);
        Operand::new(Place::Node(self.nodes.len() - 1), component)
    }

    fn is_constant(operand: &Operand) -> bool {
        matches!(
            operand.place,
            Place::Literal(_)
                | Place::Fixed(Register {
                    file: File::Constant,
                    ..
                })
        )
    }

    /// Adds an arithmetic instruction, and first the copies that its operands need.
    fn add(&mut self, mut node: Node) -> Operand {
        let pipe = node.pipe;
        for at in 0..node.operands.len() {
            let operand = node.operands[at];
            // The condition of `cnd` reaches it through the alpha of `r0`.
            let pipe = if node.opcode == Opcode::Cnd && at == 0 {
                Pipe::Alpha
            } else {
                pipe
            };
            // Before `ps_1_4`, colour instructions can replicate only alpha, and alpha instructions also blue.
            if let Some(component) = operand
                .component
                .filter(|&it| !self.is_ps_1_4() && it != ALPHA && (it, pipe) != (BLUE, Pipe::Alpha))
            {
                let whole = Operand::new(operand.place, None);
                let is_replicated = matches!(operand.place, Place::Node(id) if self.nodes[id].opcode == Opcode::Dp3);
                let spread = if is_replicated {
                    whole
                } else {
                    self.push(Node::new(
                        Pipe::Colour,
                        Opcode::Dp3,
                        &[whole, unit(component.into())],
                    ))
                };
                node.operands[at] = Operand {
                    component: (pipe == Pipe::Alpha).then_some(BLUE),
                    modifier: operand.modifier,
                    ..spread
                };
            } else if Self::is_constant(&operand) && operand.modifier != Modifier::None {
                let negative = [
                    Operand {
                        modifier: Modifier::None,
                        ..operand
                    },
                    literal([-1.0; 3], Some(ALPHA)),
                ];
                node.operands[at] = self.push(Node::new(pipe, Opcode::Mul, &negative));
            }
        }
        let is_texel = |operand: &Operand| matches!(operand.place, Place::Node(id) if self.nodes[id].pipe == Pipe::Texture);
        if let [a, b, c] = node.operands[..]
            && (node.operands.iter().all(Self::is_constant)
                || (self.version.minor < 2 && node.operands.iter().all(is_texel)))
            && a.place != b.place
            && b.place != c.place
            && a.place != c.place
        {
            node.operands[2] = self.push(Node::new(pipe, Opcode::Mov, &[c]));
        }
        if node.opcode == Opcode::Cnd {
            node.operands[0] = Operand::new(
                Place::Node(self.in_first_register(Pipe::Alpha, node.operands[0])),
                Some(ALPHA),
            );
        }
        self.push(node)
    }

    /// A node that leaves `operand` in one half of `r0`, where results and the conditions of `cnd` must be.
    pub(super) fn in_first_register(&mut self, pipe: Pipe, operand: Operand) -> usize {
        let is_own = |id: usize| {
            let node = &self.nodes[id];
            let is_whole =
                operand == Operand::new(operand.place, (pipe == Pipe::Alpha).then_some(ALPHA));
            let is_undisturbed = self.nodes[id + 1..]
                .iter()
                .all(|later| later.opcode != Opcode::Cnd || pipe == Pipe::Colour);
            node.pipe == pipe && node.register.is_none() && is_whole && is_undisturbed
        };
        let id = match operand.place {
            Place::Node(id) if is_own(id) => id,
            _ => {
                self.add(Node::new(pipe, Opcode::Mov, &[operand]));
                self.nodes.len() - 1
            }
        };
        self.nodes[id].register = Some(Register::new(File::Temp, 0));
        // The next condition overwrites it.
        if pipe == Pipe::Alpha {
            self.scalars
                .retain(|_, known| known.place != Place::Node(id));
            self.colours
                .retain(|(_, known)| known.place != Place::Node(id));
        }
        id
    }

    /// The register and component of a value that no arithmetic computes.
    fn source(&mut self, value: Value) -> Result<Option<(Place, u8)>> {
        let place = match self.function.op(value) {
            Op::Uniform { resource, row } => {
                let first = self.program.resources[resource].register.unwrap_or(0);
                Place::Fixed(Register::new(File::Constant, (first + row) as u16))
            }
            Op::Input(_) => self.input(value)?,
            Op::Texture(_) => Place::Node(self.texel(value.inst())?),
            _ => return Ok(None),
        };
        Ok(Some((place, value.lane() as u8)))
    }

    fn numbers(&self, numbers: [f32; 3], component: Option<u8>) -> Result<Operand> {
        match numbers.iter().all(|number| number.abs() <= 1.0) {
            true => Ok(literal(numbers, component)),
            false => self.refuse(Diag::ConstantClamped, "has constants only between -1 and 1"),
        }
    }

    fn with_modifier(&mut self, pipe: Pipe, operand: Operand, modifier: Modifier) -> Operand {
        let plain = if operand.modifier == Modifier::None {
            operand
        } else {
            self.add(Node::new(pipe, Opcode::Mov, &[operand]))
        };
        Operand { modifier, ..plain }
    }

    /// An operand that replicates one value.
    pub(super) fn scalar(&mut self, term: Term) -> Result<Operand> {
        let value = match term {
            Term::Value(value) => value,
            Term::Number(number) => return self.numbers([number; 3], Some(ALPHA)),
            Term::Any => return self.numbers([0.0; 3], Some(ALPHA)),
        };
        if let Some(&known) = self.scalars.get(&value) {
            return Ok(known);
        }
        self.step(term)?;
        let (source, modifier) = self.modified(term);
        if modifier != Modifier::None {
            let operand = self.scalar(source)?;
            return Ok(self.with_modifier(Pipe::Alpha, operand, modifier));
        }
        if let Some((place, component)) = self.source(value)? {
            return Ok(Operand::new(place, Some(component)));
        }
        let Some(shape) = self.shape(term) else {
            return self.refuse(
                Diag::CannotExpress,
                &format!(
                    "cannot express the operation '{}'",
                    self.function.op(value).name()
                ),
            );
        };
        let mut operands: SmallVec<[Operand; 3]> = SmallVec::new();
        let operand = if let (Opcode::Dp3, Term::Value(dot)) = (shape.opcode, shape.terms[0]) {
            for side in self.function.args(dot.inst()).as_chunks::<3>().0 {
                operands.push(self.colour(side.map(|lane| self.term(lane)))?);
            }
            Operand {
                component: Some(BLUE),
                ..self.emit(Pipe::Colour, shape, &operands)
            }
        } else {
            // Last to first, so that a condition is computed just before its `cnd`.
            for &term in shape.terms[..shape.opcode.sources(self.version)]
                .iter()
                .rev()
            {
                operands.insert(0, self.scalar(term)?);
            }
            self.emit(Pipe::Alpha, shape, &operands)
        };
        self.scalars.insert(value, operand);
        Ok(operand)
    }

    fn emit(&mut self, pipe: Pipe, shape: Shape, operands: &[Operand]) -> Operand {
        let mut node = Node {
            shift: shape.shift,
            saturate: shape.saturate,
            ..Node::new(pipe, shape.opcode, operands)
        };
        // A constant cannot be negated, but it can be subtracted.
        let negated = operands
            .iter()
            .position(|it| Self::is_constant(it) && it.modifier == Modifier::Negate);
        if let (Opcode::Add, Some(at)) = (shape.opcode, negated) {
            node.opcode = Opcode::Sub;
            node.operands = [
                operands[1 - at],
                Operand {
                    modifier: Modifier::None,
                    ..operands[at]
                },
            ][..]
                .into();
        }
        self.add(node)
    }

    /// An operand that gives three values.
    pub(super) fn colour(&mut self, terms: [Term; 3]) -> Result<Operand> {
        let given = || terms.into_iter().filter(|&term| term != Term::Any);
        if given().all(|term| matches!(term, Term::Number(_))) {
            return self.numbers(
                terms.map(|term| {
                    if let Term::Number(number) = term {
                        number
                    } else {
                        0.0
                    }
                }),
                None,
            );
        }
        if let Some(first) = given()
            .next()
            .filter(|&first| given().all(|term| term == first))
        {
            return self.scalar(first);
        }
        if let Some(&(_, known)) = self.colours.iter().find(|known| known.0 == terms) {
            return Ok(known);
        }
        self.step(terms[0])?;
        let operand = self.new_colour(terms)?;
        self.colours.push((terms, operand));
        for (component, term) in (0..).zip(terms) {
            if let (Term::Value(value), None) = (term, operand.component) {
                self.scalars.entry(value).or_insert(Operand {
                    component: Some(component),
                    ..operand
                });
            }
        }
        Ok(operand)
    }

    fn new_colour(&mut self, terms: [Term; 3]) -> Result<Operand> {
        let lanes = || (0..3).filter(|&lane| terms[lane] != Term::Any);
        let first = lanes().next().unwrap_or(0);
        let modified = terms.map(|term| self.modified(term));
        if modified[first].1 != Modifier::None
            && lanes().all(|lane| modified[lane].1 == modified[first].1)
        {
            let operand = self.colour(modified.map(|it| it.0))?;
            return Ok(self.with_modifier(Pipe::Colour, operand, modified[first].1));
        }
        if let Term::Value(value) = terms[first]
            && lanes().all(|lane| terms[lane] == Term::Value(value.inst().lane(lane)))
            && let Some((place, _)) = self.source(value)?
        {
            return Ok(Operand::new(place, None));
        }
        let shapes = terms.map(|term| self.shape(term));
        let column = |lanes: [[Term; 3]; 3], at: usize| lanes.map(|terms| terms[at]);
        let alike = shapes[first].filter(|shape| {
            lanes().all(|lane| shapes[lane].is_some_and(|it| it.kind() == shape.kind()))
        });
        let has_one_condition = |shape: &Shape| {
            lanes().all(|lane| shapes[lane].is_some_and(|it| it.terms[0] == shape.terms[0]))
        };
        let padded = terms.map(|term| self.padded(term));
        let (shape, rows) = match alike.filter(|it| {
            it.opcode != Opcode::Dp3 && (it.opcode != Opcode::Cnd || has_one_condition(it))
        }) {
            Some(shape) => (
                shape,
                shapes.map(|it| it.map_or([Term::Any; 3], |it| it.terms)),
            ),
            None if column(padded, 0) == terms => return self.assemble(terms),
            None if column(padded, 2)
                .iter()
                .all(|it| matches!(it, Term::Any | Term::Number(0.0))) =>
            {
                (Shape::new(Opcode::Mul, &[]), padded)
            }
            None => (Shape::new(Opcode::Mad, &[]), padded),
        };
        let mut operands: SmallVec<[Operand; 3]> = SmallVec::new();
        for at in (0..shape.opcode.sources(self.version)).rev() {
            operands.insert(0, self.colour(column(rows, at))?);
        }
        Ok(self.emit(Pipe::Colour, shape, &operands))
    }

    /// Three values that have nothing in common, as the sum of each times its unit vector.
    fn assemble(&mut self, terms: [Term; 3]) -> Result<Operand> {
        let mut sum = None;
        for (lane, term) in terms
            .into_iter()
            .enumerate()
            .filter(|(_, term)| *term != Term::Any)
        {
            let value = self.scalar(term)?;
            let value = Operand {
                component: value.component.filter(|&it| usize::from(it) != lane),
                ..value
            };
            sum = Some(self.add(match sum {
                None => Node::new(Pipe::Colour, Opcode::Mul, &[value, unit(lane)]),
                Some(sum) => Node::new(Pipe::Colour, Opcode::Mad, &[value, unit(lane), sum]),
            }));
        }
        Ok(sum.unwrap_or(unit(0)))
    }

    /// A copy of `operand` that a texture instruction can read.
    pub(super) fn plain_colour(&mut self, operand: Operand) -> Operand {
        self.add(Node::new(Pipe::Colour, Opcode::Mov, &[operand]))
    }
}
