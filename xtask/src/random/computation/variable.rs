//! Variables and their parts, to read and to write.

use super::types::{Base, Type, Vector};
use super::{Access, Counter, Generator, Model, Node, ShaderKind, Variable};

/// How often to look for an assignable part of the right type.
const TARGET_ATTEMPTS: u32 = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Indexing {
    Constant,
    MayVary,
}

impl Generator {
    /// A variable in scope. Later ones are likelier, so that results feed one another.
    fn variable(&mut self, is_wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let wanted: Vec<_> = self
            .variables
            .iter()
            .filter(|variable| is_wanted(variable))
            .collect();
        if wanted.is_empty() {
            return None;
        }
        let count = wanted.len() as u32;
        let index = self.dice.below(count).max(self.dice.below(count));
        Some(wanted[index as usize].clone())
    }

    /// The name of a variable of exactly this type.
    pub(super) fn whole_variable(&mut self, ty: &Type, access: Access) -> Option<Node> {
        let variable = self.variable(|variable| {
            variable.ty == *ty && (variable.is_writable || access == Access::Read)
        })?;
        Some(Node::fixed(variable.name, []))
    }

    /// Any matrix, with its rows and columns.
    pub(super) fn matrix(&mut self) -> Option<(String, u32, u32)> {
        match self.variable(|variable| matches!(variable.ty, Type::Matrix(..)))? {
            Variable {
                name,
                ty: Type::Matrix(rows, columns),
                ..
            } => Some((name, rows, columns)),
            _ => None,
        }
    }

    /// An index below `length`.
    fn index(&mut self, length: u32, indexing: Indexing, depth: u32) -> Node {
        if indexing == Indexing::Constant || depth == 0 || self.dice.chance(45) {
            return Node::fixed(self.dice.below(length).to_string(), []);
        }
        let innermost = self
            .counters
            .iter()
            .rfind(|counter| counter.bound <= length);
        if let Some(Counter { name, bound }) = innermost
            && self.dice.chance(70)
        {
            let forms = [
                name.clone(),
                format!("{} - {name}", length - 1),
                format!("{name} + {}", length - bound),
            ];
            return Node::fixed(self.dice.pick(&forms), []);
        }
        if self.is_legacy() || self.dice.chance(30) {
            let value = self.expression(Base::Int.of(1), depth - 1);
            Node::fixed(format!("clamp($, 0, {})", length - 1), [value])
        } else {
            let value = self.expression(Base::Uint.of(1), depth - 1);
            Node::fixed(format!("$ % {length}u"), [value])
        }
    }

    /// How the shader's model can index an array.
    fn array_indexing(&self, access: Access) -> Indexing {
        let may_vary = match access {
            Access::Read => self.model > Model::Two || self.kind == ShaderKind::Vertex,
            Access::Write => !self.is_legacy(),
        };
        if may_vary {
            Indexing::MayVary
        } else {
            Indexing::Constant
        }
    }

    /// Goes down through the elements, members and rows of `variable` to a vector or a scalar.
    fn descend(&mut self, variable: Variable, access: Access, depth: u32) -> (Node, Vector) {
        let array_indexing = self.array_indexing(access);
        // A row or a lane that is written always has a constant index.
        let lane_indexing = match access {
            Access::Read => array_indexing,
            Access::Write => Indexing::Constant,
        };
        let mut node = Node::fixed(variable.name, []);
        let mut ty = variable.ty;
        loop {
            match ty {
                Type::Vector(vector) if vector.width > 1 && self.dice.chance(8) => {
                    let index = self.index(vector.width, lane_indexing, depth);
                    return (Node::fixed("$[$]", [node, index]), vector.base.of(1));
                }
                Type::Vector(vector) => return (node, vector),
                Type::Array(element, length) => {
                    let index = self.index(length, array_indexing, depth);
                    node = Node::fixed("$[$]", [node, index]);
                    ty = *element;
                }
                Type::Matrix(rows, columns) if self.dice.chance(25) => {
                    // Two cells of different rows, as in `._m10_m02`.
                    let row = self.dice.below(rows - 1);
                    let cells: String = [row + 1, row]
                        .map(|row| format!("_m{row}{}", self.dice.below(columns)))
                        .concat();
                    return (Node::fixed(format!("$.{cells}"), [node]), Base::Float.of(2));
                }
                Type::Matrix(rows, columns) => {
                    let index = self.index(rows, lane_indexing, depth);
                    node = Node::fixed("$[$]", [node, index]);
                    ty = Type::Vector(Base::Float.of(columns));
                }
                Type::Struct(_, mut members) => {
                    let index = self.dice.below(members.len() as u32) as usize;
                    node = Node::fixed(format!("$.m{index}"), [node]);
                    ty = members.swap_remove(index);
                }
            }
        }
    }

    /// A swizzle of `to` lanes, each among the first `from`.
    pub(super) fn swizzle(&mut self, from: u32, to: u32) -> String {
        (0..to)
            .map(|_| self.dice.pick(&['x', 'y', 'z', 'w'][..from as usize]))
            .collect()
    }

    /// Part of a variable with the width of `ty`, and if possible its base. Gives the base that it
    /// has.
    pub(super) fn read(&mut self, ty: Vector, depth: u32) -> (Node, Base) {
        let has_base = |variable: &Variable| {
            variable
                .ty
                .vectors("")
                .iter()
                .any(|(_, vector)| vector.base == ty.base)
        };
        let variable = if self.dice.chance(75) {
            self.variable(has_base)
        } else {
            None
        };
        let Some(variable) = variable.or_else(|| self.variable(|_| true)) else {
            return (self.literal(ty), ty.base);
        };
        let (node, found) = self.descend(variable, Access::Read, depth);
        if found.width == ty.width && self.dice.chance(60) {
            return (node, found.base);
        }
        (
            Node::fixed(format!("$.{}", self.swizzle(found.width, ty.width)), [node]),
            found.base,
        )
    }

    /// Somewhere to assign to, with its type.
    pub(super) fn target(&mut self, depth: u32) -> Option<(Node, Vector)> {
        let variable = self.variable(|variable| variable.is_writable)?;
        let (node, found) = self.descend(variable, Access::Write, depth);
        if found.width == 1 || self.dice.chance(55) {
            return Some((node, found));
        }
        let mut lanes = ['x', 'y', 'z', 'w'][..found.width as usize].to_vec();
        let width = 1 + self.dice.below(found.width);
        let mask: String = (0..width)
            .map(|taken| lanes.remove(self.dice.below(found.width - taken) as usize))
            .collect();
        Some((
            Node::fixed(format!("$.{mask}"), [node]),
            found.base.of(width),
        ))
    }

    /// Somewhere to assign a value of `ty` to, if a few tries find one.
    pub(super) fn target_for(&mut self, ty: &Type, depth: u32) -> Option<Node> {
        let Type::Vector(wanted) = *ty else {
            return self.whole_variable(ty, Access::Write);
        };
        for _ in 0..TARGET_ATTEMPTS {
            if let Some((node, found)) = self.target(depth)
                && found == wanted
            {
                return Some(node);
            }
        }
        None
    }
}
