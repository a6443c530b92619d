//! Selects colour instructions for triples of values, and alpha instructions for single ones.

use hlslc_common::Diag;
use hlslc_vsir::ps1::{ALPHA, Modifier, Pipe};
use hlslc_vsir::{Op, Value};
use smallvec::SmallVec;

use super::patterns::{Match, Operation, Term};
use super::{BLUE, MOST_STEPS, Node, NodeId, Opcode, Operand, Origin, Selected, Selector};
use crate::d3d9::ps1::texture_read_ports;

type Operands = SmallVec<[Operand; 3]>;

/// The colour that is 1 in `lane`, and 0 elsewhere.
fn unit_vector(lane: usize) -> Operand {
    Operand::colour(Origin::Literal(std::array::from_fn(|at| {
        f32::from(at == lane)
    })))
}

fn scalar_literal(number: f32) -> Operand {
    Operand::scalar(Origin::Literal([number; 3]), ALPHA)
}

/// The lanes of a triple that matter.
fn needed_lanes(terms: [Term; 3]) -> impl Iterator<Item = usize> {
    (0..3).filter(move |&lane| terms[lane] != Term::Any)
}

impl Selector<'_> {
    /// Counts one more value that is being selected.
    fn step(&mut self, term: Term) -> Selected<()> {
        self.steps += 1;
        if let Term::Value(value) = term
            && !self.function.is_leaf(value.inst())
        {
            self.span = self.function[value.inst()].span;
        }
        if self.steps > MOST_STEPS {
            let reason = "has far too few instruction slots for this shader";
            return self.refuse(Diag::TooManyArithmeticInstructions, reason);
        }
        Ok(())
    }

    fn check_range(&self, numbers: &[f32]) -> Selected<()> {
        if numbers.iter().all(|number| number.abs() <= 1.0) {
            return Ok(());
        }
        self.refuse(Diag::ConstantClamped, "has constants only between -1 and 1")
    }

    /// An operand that replicates one value.
    pub(super) fn scalar(&mut self, term: Term) -> Selected<Operand> {
        let value = match term {
            Term::Value(value) => value,
            Term::Number(number) => {
                self.check_range(&[number])?;
                return Ok(scalar_literal(number));
            }
            Term::Any => return Ok(scalar_literal(0.0)),
        };
        if let Some(&known) = self.scalars.get(&value) {
            return Ok(known);
        }
        self.step(term)?;
        let (source, modifier) = self.patterns.modified(term);
        if modifier != Modifier::NONE {
            let operand = self.scalar(source)?;
            return Ok(self.modify(Pipe::Alpha, operand, modifier));
        }
        if let Some(origin) = self.origin(value)? {
            return Ok(Operand::scalar(origin, value.lane() as u8));
        }
        let Some(found) = self.patterns.instruction(term) else {
            let name = self.function.op(value).name();
            return self.refuse(
                Diag::CannotExpress,
                format!("cannot express the operation '{name}'"),
            );
        };
        let operand = self.compute_scalar(found)?;
        self.scalars.insert(value, operand);
        Ok(operand)
    }

    fn compute_scalar(&mut self, Match { operation, terms }: Match) -> Selected<Operand> {
        let mut operands = Operands::new();
        if let (Opcode::Dp3, Term::Value(dot)) = (operation.opcode, terms[0]) {
            for side in self.function.args(dot.inst()).as_chunks::<3>().0 {
                operands.push(self.colour(side.map(|lane| self.patterns.term(lane)))?);
            }
            // `dp3` runs in the colour pipe, and gives the product in all three lanes.
            let product = self.add_operation(Pipe::Colour, operation, &operands);
            return Ok(Operand::scalar(product.origin, BLUE));
        }
        // Last to first, so that a condition is computed just before its `cnd`.
        for &term in terms[..operation.arity()].iter().rev() {
            operands.insert(0, self.scalar(term)?);
        }
        Ok(self.add_operation(Pipe::Alpha, operation, &operands))
    }

    /// An operand that gives three values.
    pub(super) fn colour(&mut self, terms: [Term; 3]) -> Selected<Operand> {
        let Some(first) = terms
            .into_iter()
            .find(|term| matches!(term, Term::Value(_)))
        else {
            let numbers = terms.map(|term| match term {
                Term::Number(number) => number,
                _ => 0.0,
            });
            self.check_range(&numbers)?;
            return Ok(Operand::colour(Origin::Literal(numbers)));
        };
        if needed_lanes(terms).all(|lane| terms[lane] == first) {
            return self.scalar(first);
        }
        if let Some(&(_, known)) = self.colours.iter().find(|(held, _)| *held == terms) {
            return Ok(known);
        }
        self.step(terms[0])?;
        let operand = self.new_colour(terms)?;
        self.colours.push((terms, operand));
        // Each of the three can now be had alone too.
        for (component, term) in (0..).zip(terms) {
            if let (Term::Value(value), None) = (term, operand.component) {
                let component = Some(component);
                self.scalars.entry(value).or_insert(Operand {
                    component,
                    ..operand
                });
            }
        }
        Ok(operand)
    }

    fn new_colour(&mut self, terms: [Term; 3]) -> Selected<Operand> {
        let first = needed_lanes(terms).next().unwrap_or(0);
        let modified = terms.map(|term| self.patterns.modified(term));
        let (_, modifier) = modified[first];
        if modifier != Modifier::NONE
            && needed_lanes(terms).all(|lane| modified[lane].1 == modifier)
        {
            let operand = self.colour(modified.map(|(source, _)| source))?;
            return Ok(self.modify(Pipe::Colour, operand, modifier));
        }
        if let Term::Value(value) = terms[first]
            && needed_lanes(terms).all(|lane| terms[lane] == Term::Value(value.inst().lane(lane)))
            && let Some(origin) = self.origin(value)?
        {
            return Ok(Operand::colour(origin));
        }

        let Some((operation, by_lane)) = self
            .common_operation(terms)
            .or_else(|| self.padded_operation(terms))
        else {
            return self.assemble(terms);
        };
        let mut operands = Operands::new();
        for operand in (0..operation.arity()).rev() {
            operands.insert(0, self.colour(by_lane.map(|terms| terms[operand]))?);
        }
        Ok(self.add_operation(Pipe::Colour, operation, &operands))
    }

    /// The operation that makes all of `terms`, if there is one, and the operands of each lane.
    fn common_operation(&self, terms: [Term; 3]) -> Option<(Operation, [[Term; 3]; 3])> {
        let mut first: Option<Match> = None;
        let mut by_lane = [[Term::Any; 3]; 3];
        for lane in needed_lanes(terms) {
            let found = self.patterns.instruction(terms[lane])?;
            let first = first.get_or_insert(found);
            // `dp3` has one result, and `cnd` one condition.
            let can_share = match found.operation.opcode {
                Opcode::Dp3 => false,
                Opcode::Cnd => found.terms[0] == first.terms[0],
                _ => true,
            };
            if !can_share || found.operation != first.operation {
                return None;
            }
            by_lane[lane] = found.terms;
        }
        Some((first?.operation, by_lane))
    }

    /// The same, with every lane written as a `mul` or a `mad`. Gives `None` if that absorbs no
    /// operation, since selection would then not end.
    fn padded_operation(&self, terms: [Term; 3]) -> Option<(Operation, [[Term; 3]; 3])> {
        let by_lane = terms.map(|term| self.patterns.as_multiply_add(term));
        if by_lane.map(|[factor, ..]| factor) == terms {
            return None;
        }
        let adds_nothing =
            |[.., addend]: &[Term; 3]| matches!(addend, Term::Any | Term::Number(0.0));
        let opcode = if by_lane.iter().all(adds_nothing) {
            Opcode::Mul
        } else {
            Opcode::Mad
        };
        Some((Operation::plain(opcode), by_lane))
    }

    /// Three values that have nothing in common, as the sum of each times its unit vector.
    fn assemble(&mut self, terms: [Term; 3]) -> Selected<Operand> {
        let mut sum = None;
        for lane in needed_lanes(terms) {
            let mut value = self.scalar(terms[lane])?;
            // A value that is in its own lane already need not be replicated.
            if value.component == Some(lane as u8) {
                value.component = None;
            }
            sum = Some(self.add(match sum {
                None => Node::new(Pipe::Colour, Opcode::Mul, &[value, unit_vector(lane)]),
                Some(sum) => Node::new(Pipe::Colour, Opcode::Mad, &[value, unit_vector(lane), sum]),
            }));
        }
        Ok(sum.unwrap_or(unit_vector(0)))
    }

    /// The register of a value that no arithmetic computes.
    fn origin(&mut self, value: Value) -> Selected<Option<Origin>> {
        Ok(match self.function.op(value) {
            Op::Uniform { resource, row } if self.function.is_leaf(value.inst()) => {
                Some(Origin::Uniform { resource, row })
            }
            Op::Input(element) => Some(self.input(value, element)?),
            Op::Texture(_) => Some(Origin::Node(self.texel(value.inst())?)),
            _ => None,
        })
    }

    /// An operand has one modifier, so one that it has already is applied by a copy.
    fn modify(&mut self, pipe: Pipe, mut operand: Operand, modifier: Modifier) -> Operand {
        if operand.modifier != Modifier::NONE {
            operand = self.copy(pipe, operand);
        }
        operand.with(modifier)
    }

    pub(super) fn copy(&mut self, pipe: Pipe, operand: Operand) -> Operand {
        self.add(Node::new(pipe, Opcode::Mov, &[operand]))
    }

    fn add_operation(&mut self, pipe: Pipe, operation: Operation, operands: &[Operand]) -> Operand {
        let mut node = Node::new(pipe, operation.opcode, operands);
        node.shift = operation.shift;
        node.saturates = operation.saturates;
        // A constant cannot be negated, but it can be subtracted.
        let is_negated_constant =
            |it: &Operand| it.is_constant() && it.modifier == Modifier::NEGATE;
        if node.opcode == Opcode::Add
            && let Some(position) = operands.iter().position(is_negated_constant)
        {
            node.opcode = Opcode::Sub;
            node.operands[0] = operands[1 - position];
            node.operands[1] = operands[position].with(Modifier::NONE);
        }
        self.add(node)
    }

    /// Adds an arithmetic instruction, and first the instructions that its operands need.
    fn add(&mut self, mut node: Node) -> Operand {
        let pipe = node.pipe;
        for position in 0..node.operands.len() {
            // The condition of `cnd` reaches it through the alpha of `r0`.
            let is_condition = node.opcode == Opcode::Cnd && position == 0;
            let reader = if is_condition { Pipe::Alpha } else { pipe };
            node.operands[position] = self.make_readable(reader, node.operands[position]);
        }
        if self.exceeds_read_ports(&node.operands) {
            let copy = self.push(Node::new(pipe, Opcode::Mov, &[node.operands[2]]));
            node.operands[2] = Operand::result_of(copy, pipe);
        }
        if node.opcode == Opcode::Cnd {
            let condition = self.put_in_r0(Pipe::Alpha, node.operands[0]);
            node.operands[0] = Operand::result_of(condition, Pipe::Alpha);
        }
        Operand::result_of(self.push(node), pipe)
    }

    fn make_readable(&mut self, pipe: Pipe, operand: Operand) -> Operand {
        // Before `ps_1_4`, colour instructions can replicate only alpha, and alpha instructions
        // also blue. A dot product with a unit vector spreads any other component over the colour.
        if let Some(component) = operand.component
            && !(self.is_ps_1_4()
                || component == ALPHA
                || (component == BLUE && pipe == Pipe::Alpha))
        {
            let spread = match operand.origin {
                Origin::Node(id) if self.nodes[id].opcode == Opcode::Dp3 => id,
                origin => {
                    let sides = [Operand::colour(origin), unit_vector(component.into())];
                    self.push(Node::new(Pipe::Colour, Opcode::Dp3, &sides))
                }
            };
            return Operand {
                origin: Origin::Node(spread),
                component: (pipe == Pipe::Alpha).then_some(BLUE),
                modifier: operand.modifier,
            };
        }
        // A constant takes no modifier. It is not known to be between 0 and 1, so the only one that
        // it can have been given is a negation.
        if operand.is_constant() && operand.modifier != Modifier::NONE {
            let factors = [operand.with(Modifier::NONE), scalar_literal(-1.0)];
            return Operand::result_of(self.push(Node::new(pipe, Opcode::Mul, &factors)), pipe);
        }
        operand
    }

    /// Whether three operands are three different registers of a file that has two read ports.
    fn exceeds_read_ports(&self, operands: &[Operand]) -> bool {
        let [a, b, c] = operands else {
            return false;
        };
        let is_texel = |operand: &Operand| matches!(operand.origin, Origin::Node(id) if self.nodes[id].pipe == Pipe::Texture);
        let has_two_ports = operands.iter().all(Operand::is_constant)
            || (texture_read_ports(self.program.profile) == 2 && operands.iter().all(is_texel));
        has_two_ports && a.origin != b.origin && b.origin != c.origin && a.origin != c.origin
    }

    /// A node that leaves `operand` in one half of `r0`, where results and the conditions of `cnd`
    /// must be.
    pub(super) fn put_in_r0(&mut self, pipe: Pipe, operand: Operand) -> NodeId {
        let can_write_r0 = |id: NodeId| {
            // The condition of a later `cnd` would overwrite the alpha.
            let is_overwritten = pipe == Pipe::Alpha
                && self.nodes[id + 1..]
                    .iter()
                    .any(|later| later.opcode == Opcode::Cnd);
            self.nodes[id].pipe == pipe
                && !self.nodes[id].writes_r0
                && operand == Operand::result_of(id, pipe)
                && !is_overwritten
        };
        let id = match operand.origin {
            Origin::Node(id) if can_write_r0(id) => id,
            _ => {
                self.copy(pipe, operand);
                self.nodes.len() - 1
            }
        };
        self.nodes[id].writes_r0 = true;
        // The next condition overwrites it, so later readers have to compute it again.
        if pipe == Pipe::Alpha {
            self.scalars
                .retain(|_, known| known.origin != Origin::Node(id));
            self.colours
                .retain(|(_, known)| known.origin != Origin::Node(id));
        }
        id
    }
}
