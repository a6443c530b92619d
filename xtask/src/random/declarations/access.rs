//! Expressions that name an object or a part of one, and values to store in them.
//!
//! [`super::read`] and [`super::write`] make statements from these.

use hlslc_reduce::Role;

use super::loops::MAX_BOUND;
use super::types::{Base, Type};
use super::{Generator, Model, Node, ShaderKind, Topic};

const LANES: [char; 4] = ['x', 'y', 'z', 'w'];

/// An expression that names an object or a part of one, with its type.
#[derive(Clone)]
pub struct Operand {
    pub node: Node,
    pub ty: Type,
}

impl Operand {
    pub fn new(node: Node, ty: Type) -> Self {
        Self { node, ty }
    }

    pub fn named(name: impl Into<String>, ty: Type) -> Self {
        Self::new(Node::text(name), ty)
    }

    /// A part or a cast of this operand. `form` has a `$` for the operand.
    pub fn within(&self, form: impl Into<String>, ty: Type) -> Self {
        Self {
            node: Node::fixed(form, [self.node.clone()]),
            ty,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Read,
    Write,
}

/// The `part` at `index`, of `count` parts, as a chain of `?:` with no computed subscript.
fn select_chain(index: &Node, count: u32, part: impl Fn(usize) -> Node) -> Node {
    if let Ok(at) = index.to_string().parse() {
        return part(at);
    }
    let mut chosen = part(0);
    for at in 1..count as usize {
        let template = format!("($ == {at} ? $ : $)");
        chosen = Node::fixed(template, [index.clone(), part(at), chosen]);
    }
    chosen
}

impl Generator {
    /// A swizzle of `count` different lanes among the first `width`.
    pub(super) fn lanes(&self, width: u32, count: u32) -> String {
        let mut lanes = LANES[..width as usize].to_vec();
        self.dice.shuffle(&mut lanes);
        lanes[..count as usize].iter().collect()
    }

    /// An index below `length` that the compiler cannot know.
    pub(super) fn varying_index(&self, length: u32) -> Node {
        let text = match &self.counter {
            _ if length == 1 => return Node::text("0"),
            Some(counter) if MAX_BOUND <= length => counter.clone(),
            _ if self.model >= Model::Four && self.dice.chance(50) => {
                format!("(uint)chosen % {length}")
            }
            _ => format!("clamp(chosen, 0, {})", length - 1),
        };
        Node::new(Role::Value("int".to_owned()), text, [])
    }

    /// Whether `operand` may be indexed by a value that is not constant.
    fn may_index_dynamically(&self, operand: &Operand, direction: Direction) -> bool {
        match (direction, operand.ty.resolved()) {
            (Direction::Read, _) => !self.has_model_2_limits() || self.kind == ShaderKind::Vertex,
            (Direction::Write, Type::Array(..)) => self.allows(Model::Four),
            (Direction::Write, _) => self.breaks_rule(),
        }
    }

    /// Some cells of a matrix, as in `._m01_m10` or `._12_21`.
    fn cells(&self, matrix: &Operand, base: Base, rows: u32, columns: u32) -> Operand {
        let mut cells: Vec<u32> = (0..rows * columns).collect();
        self.dice.shuffle(&mut cells);
        cells.truncate(self.dice.between(1, 4) as usize);
        let (mark, first) = self.dice.pick(&[("_m", 0), ("_", 1)]);
        let mut form = "$.".to_owned();
        for cell in &cells {
            form += &format!("{mark}{}{}", cell / columns + first, cell % columns + first);
        }
        matrix.within(form, base.of(cells.len() as u32))
    }

    /// An element, a member, a row, or some lanes.
    pub(super) fn part(&self, operand: &Operand, direction: Direction) -> Operand {
        let may_vary = self.may_index_dynamically(operand, direction);
        let index_below = |length| {
            let is_wanted = self.sometimes(Topic::Indexing, 50) || self.counter.is_some();
            if is_wanted && may_vary {
                self.varying_index(length)
            } else {
                Node::text(self.dice.below(length).to_string())
            }
        };
        let subscript = |length, ty| {
            let index = index_below(length);
            Operand::new(Node::fixed("$[$]", [operand.node.clone(), index]), ty)
        };
        match *operand.ty.resolved() {
            Type::Array(ref element, length)
                if direction == Direction::Read && matches!(**element, Type::Scalar(_)) =>
            {
                let index = index_below(length);
                let usual = Node::fixed("$[$]", [operand.node.clone(), index.clone()]);
                let element_at = |at| Node::fixed(format!("$[{at}]"), [operand.node.clone()]);
                let plainest = select_chain(&index, length, element_at);
                Operand::new(
                    Node::worded([usual.clone(), usual, plainest]),
                    Type::clone(element),
                )
            }
            Type::Array(ref element, length) => subscript(length, Type::clone(element)),
            Type::Struct(ref record) => {
                let (name, ty) = self.dice.pick(&record.members);
                operand.within(format!("$.{name}"), ty)
            }
            Type::Matrix(base, rows, columns) if self.dice.chance(65) => {
                subscript(rows, Type::Vector(base, columns))
            }
            Type::Matrix(base, rows, columns) => self.cells(operand, base, rows, columns),
            Type::Vector(base, width) if self.dice.chance(25) => {
                let index = index_below(width);
                let usual = Node::fixed("$[$]", [operand.node.clone(), index.clone()]);
                let lane_at = |at| Node::fixed(format!("$.{}", LANES[at]), [operand.node.clone()]);
                Operand::new(
                    Node::either(usual, select_chain(&index, width, lane_at)),
                    Type::Scalar(base),
                )
            }
            Type::Vector(base, width) => {
                let count = self.dice.between(1, width);
                operand.within(format!("$.{}", self.lanes(width, count)), base.of(count))
            }
            _ => operand.clone(),
        }
    }

    /// A cast of `operand` to a type with no more scalars.
    pub(super) fn reshaped(&self, operand: &Operand) -> Operand {
        let scalars = operand.ty.scalars();
        let count = scalars.len() as u32;
        let base = match scalars[0] {
            Base::Float if self.dice.chance(30) => Base::Half,
            Base::Uint if self.dice.chance(30) => Base::Int,
            _ if self.dice.chance(10) => Base::Float,
            base => base,
        };
        // Converting a negative number to an unsigned type has no defined result.
        let base = if base.is_unsigned() && scalars.iter().any(|scalar| !scalar.is_unsigned()) {
            Base::Float
        } else {
            base
        };
        let ty = match *operand.ty.resolved() {
            _ if self.dice.chance(15) => operand.ty.clone(),
            Type::Struct(ref record) if record.parent.is_some() => {
                record.parent.clone().unwrap_or(base.of(1))
            }
            Type::Matrix(_, 2, 2) if self.dice.chance(30) => base.of(4),
            Type::Vector(_, 4) if self.dice.chance(20) => Type::Matrix(base, 2, 2),
            Type::Matrix(_, rows, columns) if self.dice.chance(80) => Type::Matrix(
                base,
                self.dice.between(1, rows),
                self.dice.between(1, columns),
            ),
            Type::Matrix(..) => base.of(1).array(count),
            Type::Array(..) | Type::Struct(_) if self.dice.chance(50) => {
                base.of(1).array(self.dice.between(1, count))
            }
            _ => base.of(self.dice.between(1, count.min(4))),
        };
        operand.within(format!("(({ty})$)"), ty)
    }

    /// An expression of a scalar, vector or matrix type, made from `sum`.
    pub(super) fn value(&self, ty: &Type) -> Node {
        let (base, rows, columns) = ty.dimensions().expect("only a leaf has a value");
        let row = |_| {
            let lanes = format!("sum.{}", self.lanes(4, columns));
            let step = self.dice.between(1, 9);
            match base {
                Base::Bool => format!("{lanes} > 0.{step}"),
                _ if base.is_unsigned() => format!("abs({lanes}) * {step}"),
                _ if base.is_float() => format!("{lanes} + {step}"),
                _ => format!("{lanes} * {step}"),
            }
        };
        let ty = ty.resolved();
        let rows: Vec<_> = (0..rows).map(row).collect();
        Node::new(
            Role::Value(ty.to_string()),
            format!("{ty}({})", rows.join(", ")),
            [],
        )
    }

    /// An initialiser list of constants.
    pub(super) fn literal(&self, ty: &Type) -> Node {
        let scalar = |base: Base| match base {
            Base::Bool => self.dice.pick(&["true", "false"]).to_owned(),
            _ if base.is_float() => {
                format!(
                    "{}.{}",
                    self.dice.below(2),
                    self.dice.pick(&["0", "125", "25", "5", "75"])
                )
            }
            _ => self.dice.below(9).to_string(),
        };
        let values: Vec<_> = ty.scalars().into_iter().map(scalar).collect();
        Node::text(format!("{{ {} }}", values.join(", ")))
    }
}
