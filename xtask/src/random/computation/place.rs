//! Variables and their parts, to read and to write.

use super::types::{Base, Type, Vector};
use super::{Generator, Model, Node, ShaderKind, Variable};

impl Generator {
    /// Later variables are likelier, so that results feed one another.
    fn variable(&mut self, is_wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let mut wanted: Vec<_> = self.variables.iter().filter(|it| is_wanted(it)).collect();
        let count = u32::try_from(wanted.len())
            .ok()
            .filter(|&count| count > 0)?;
        let at = self.dice.below(count).max(self.dice.below(count));
        Some(wanted.swap_remove(at as usize).clone())
    }

    pub(super) fn whole(&mut self, ty: &Type, is_written: bool) -> Option<Node> {
        let variable = self.variable(|it| it.ty == *ty && (it.is_writable || !is_written))?;
        Some(Node::fixed(variable.name, []))
    }

    /// Any matrix, with its rows and columns.
    pub(super) fn matrix(&mut self) -> Option<(String, u32, u32)> {
        match self.variable(|it| matches!(it.ty, Type::Matrix(..)))? {
            Variable {
                name,
                ty: Type::Matrix(rows, columns),
                ..
            } => Some((name, rows, columns)),
            _ => None,
        }
    }

    fn index(&mut self, length: u32, may_vary: bool, depth: u32) -> Node {
        if !may_vary || depth == 0 || self.dice.chance(45) {
            return Node::fixed(self.dice.below(length).to_string(), []);
        }
        if let Some(counter) = self
            .counters
            .iter()
            .rev()
            .find(|counter| counter.1 <= length)
            .cloned()
            && self.dice.chance(70)
        {
            let forms = [
                counter.0.clone(),
                format!("{} - {}", length - 1, counter.0),
                format!("{} + {}", counter.0, length - counter.1),
            ];
            return Node::fixed(self.dice.pick(&forms), []);
        }
        if self.is_legacy() || self.dice.chance(30) {
            Node::fixed(
                format!("clamp($, 0, {})", length - 1),
                [self.expression(Base::Int.of(1), depth - 1)],
            )
        } else {
            Node::fixed(
                format!("$ % {length}u"),
                [self.expression(Base::Uint.of(1), depth - 1)],
            )
        }
    }

    /// A vector within `variable`.
    fn descend(&mut self, variable: Variable, is_written: bool, depth: u32) -> (Node, Vector) {
        let (mut node, mut ty) = (Node::fixed(variable.name, []), variable.ty);
        let may_read = self.model > Model::Two || self.kind == ShaderKind::Vertex;
        let may_vary = if is_written {
            !self.is_legacy()
        } else {
            may_read
        };
        loop {
            (node, ty) = match ty {
                Type::Vector(vector) if vector.width > 1 && self.dice.chance(8) => {
                    let index = self.index(vector.width, may_vary && !is_written, depth);
                    return (Node::fixed("$[$]", [node, index]), vector.base.of(1));
                }
                Type::Vector(vector) => return (node, vector),
                Type::Array(element, length) => (
                    Node::fixed("$[$]", [node, self.index(length, may_vary, depth)]),
                    *element,
                ),
                Type::Matrix(rows, columns) if self.dice.chance(25) => {
                    let row = self.dice.below(rows - 1);
                    let cells: String = [row + 1, row]
                        .map(|row| format!("_m{row}{}", self.dice.below(columns)))
                        .concat();
                    return (Node::fixed(format!("$.{cells}"), [node]), Base::Float.of(2));
                }
                Type::Matrix(rows, columns) => {
                    let index = self.index(rows, may_vary && !is_written, depth);
                    (
                        Node::fixed("$[$]", [node, index]),
                        Type::Vector(Base::Float.of(columns)),
                    )
                }
                Type::Struct(_, mut members) => {
                    let at = self.dice.below(members.len() as u32) as usize;
                    (
                        Node::fixed(format!("$.m{at}"), [node]),
                        members.swap_remove(at),
                    )
                }
            };
        }
    }

    pub(super) fn swizzle(&mut self, from: u32, to: u32) -> String {
        (0..to)
            .map(|_| self.dice.pick(&['x', 'y', 'z', 'w'][..from as usize]))
            .collect()
    }

    /// Part of a variable with the width of `ty`, and if possible its base. Gives the base that it has.
    pub(super) fn read(&mut self, ty: Vector, depth: u32) -> (Node, Base) {
        let has_base = |it: &Variable| {
            it.ty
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
        let (node, found) = self.descend(variable, false, depth);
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
        let variable = self.variable(|it| it.is_writable)?;
        let (node, found) = self.descend(variable, true, depth);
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
            return self.whole(ty, true);
        };
        let mut tries = (0..12).filter_map(|_| self.target(depth));
        tries
            .find(|(_, found)| *found == wanted)
            .map(|(node, _)| node)
    }
}
