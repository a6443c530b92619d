//! Statements that add part of an object to `sum`, directly or by way of a copy, a cast or a call.

use super::access::{Direction, Operand};
use super::types::{Base, Type};
use super::{Generator, Model, Node, Topic};

impl Generator {
    /// Statements that add some of `operand` to `sum`.
    pub(super) fn read(&mut self, operand: Operand) -> Node {
        if self.sometimes(Topic::Copies, 18) {
            return if self.dice.chance(50) {
                self.read_copy(operand)
            } else {
                self.read_in_function(operand)
            };
        }
        if self.sometimes(Topic::Casts, 20) {
            return self.read(self.reshaped(&operand));
        }
        match operand.ty.resolved().clone() {
            Type::Scalar(base) => self.accumulate(operand.node, base, 1),
            Type::Vector(base, width) if self.dice.chance(70) => {
                self.accumulate(operand.node, base, width)
            }
            Type::Matrix(base, rows, columns) if base != Base::Double && self.dice.chance(45) => {
                let products = [("mul($, V)", columns, rows), ("mul(V, $)", rows, columns)];
                let (form, vector_width, result_width) = self.dice.pick(&products);
                let vector = format!("float{vector_width}(sum.{})", self.lanes(4, vector_width));
                let product = Node::fixed(form.replace('V', &vector), [operand.node]);
                self.accumulate(product, Base::Float, result_width)
            }
            Type::Matrix(base, rows, columns) if self.dice.chance(10) => {
                self.read(operand.within("transpose($)", Type::Matrix(base, columns, rows)))
            }
            Type::Struct(record) if record.reader.is_some() && self.dice.chance(60) => {
                Node::statement(
                    format!(
                        "sum += $.{}();",
                        record.reader.as_deref().unwrap_or_default()
                    ),
                    [operand.node],
                )
            }
            _ => self.read(self.part(&operand, Direction::Read)),
        }
    }

    /// Reads `operand` up to `most` times, and perhaps not at all.
    pub(super) fn read_some(&mut self, operand: &Operand, most: u32) -> Node {
        let count = if self.dice.chance(15) {
            0
        } else {
            self.dice.between(1, most)
        };
        let count = count.min(operand.ty.registers());
        Node::list(
            (0..count).map(|_| self.read_restatable(operand)).collect(),
            "",
        )
    }

    /// A read that goes through a copy of all of `operand` when the shader is restated.
    fn read_restatable(&mut self, operand: &Operand) -> Node {
        let name = self.name("whole");
        let copy = Node::fixed(
            format!("{} = $;\n", operand.ty.declare(&name)),
            [operand.node.clone()],
        );
        let source = Operand::new(
            Node::either(operand.node.clone(), Node::text(name)),
            operand.ty.clone(),
        );
        Node::optional(
            "$$",
            [Node::either(Node::text(""), copy), self.read(source)],
        )
    }

    /// Reads an input or an element of a buffer. FXC turns a `bool` from there into a number by
    /// masking it, which is right only for all ones and zero. So such a `bool` is used only as a
    /// condition.
    pub(super) fn read_external(&mut self, operand: &Operand) -> Node {
        if !operand.ty.has_booleans() {
            return self.read_some(operand, 4);
        }
        let mut statements = Vec::new();
        for _ in 0..self.dice.below(4) {
            let (path, leaf) = self.dice.pick(&operand.ty.leaves());
            let mut part = operand.within(format!("${path}"), leaf);
            while part.ty.has_booleans() && part.ty != Type::Scalar(Base::Bool) {
                part = self.part(&part, Direction::Write);
            }
            if !part.ty.has_booleans() {
                statements.push(self.read_restatable(&part));
            } else if self.model >= Model::Four {
                statements.push(Node::statement("if ($) sum = sum.yzwx;", [part.node]));
            }
        }
        Node::list(statements, "")
    }

    /// A statement that adds a scalar or a vector to some lanes of `sum`.
    fn accumulate(&self, value: Node, base: Base, width: u32) -> Node {
        let cast = if base == Base::Double {
            format!("({})", Base::Float.of(width))
        } else {
            String::new()
        };
        Node::statement(format!("sum.{} += {cast}$;", self.lanes(4, width)), [value])
    }

    fn read_copy(&mut self, operand: Operand) -> Node {
        let name = self.name("copy");
        let declarator = self.declarator(&operand.ty, &name);
        let form = self
            .dice
            .pick(&["$ = $;\n$", "$ = $;\n$", "const $ = $;\n$", "$ = { $ };\n$"]);
        Node::statement(
            form,
            [
                declarator,
                operand.node,
                self.read(Operand::named(name, operand.ty)),
            ],
        )
    }

    fn read_in_function(&mut self, operand: Operand) -> Node {
        let global = self.global("take");
        let parameter = self.declarator(&operand.ty, "given");
        let body = self.in_function(|this| this.read(Operand::named("given", operand.ty)));
        let text = format!(
            "float4 {}($) {{\nfloat4 sum = 2;\n$return sum;\n}}",
            global.name
        );
        self.declare(&global, Node::declaration(text, [parameter, body]));
        Node::statement(format!("sum += {}($);", global.path()), [operand.node])
    }
}
