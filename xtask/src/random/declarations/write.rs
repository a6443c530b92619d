//! Statements that store values made from `sum` in an object or a part of one.

use super::access::{Direction, Operand};
use super::types::{Base, Type};
use super::{Generator, Node, Topic};

impl Generator {
    /// Statements that give each scalar of `operand` a value.
    pub(super) fn fill(&self, operand: &Operand) -> Node {
        if operand.ty.dimensions().is_some() {
            return Node::fixed("$ = $;\n", [operand.node.clone(), self.value(&operand.ty)]);
        }
        // The first statement defines all of it, so the reducer may remove each later one.
        let mut statements = vec![Node::fixed(
            format!("$ = ({})0;\n", operand.ty),
            [operand.node.clone()],
        )];
        // About four leaves get values of their own.
        let leaves = operand.ty.leaves();
        let percent = 400 / leaves.len() as u32;
        for (path, leaf) in &leaves {
            if self.dice.chance(percent) {
                let operands = [operand.node.clone(), self.value(leaf)];
                statements.push(Node::statement(format!("${path} = $;"), operands));
            }
        }
        Node::list(statements, "")
    }

    /// Statements that change some of `operand`, which has a value already.
    pub(super) fn write(&mut self, operand: Operand) -> Node {
        if self.sometimes(Topic::Copies, 25) || self.sometimes(Topic::Methods, 10) {
            return self.write_in_function(operand);
        }
        if self.sometimes(Topic::Casts, 25) {
            return self.write(self.reshaped(&operand));
        }
        let same_type = self.readable.iter().filter(|other| other.ty == operand.ty);
        if let Some(source) = self.dice.pick_any(same_type)
            && self.dice.chance(40)
        {
            return Node::statement("$ = $;", [operand.node, source.node.clone()]);
        }
        match (operand.ty.resolved(), operand.ty.dimensions()) {
            (Type::Struct(record), _) if record.writer.is_some() && self.dice.chance(70) => {
                Node::statement(
                    format!("$.{}(sum);", record.writer.as_deref().unwrap_or_default()),
                    [operand.node.clone()],
                )
            }
            (ty, Some((base, ..))) if matches!(ty, Type::Scalar(_)) || self.dice.chance(55) => {
                let forms = [
                    "$ = $;", "$ = $;", "$ += $;", "$ -= $;", "$ *= $;", "$++;", "--$;",
                ];
                let form = self.dice.pick(if base == Base::Bool {
                    &forms[..1]
                } else {
                    &forms
                });
                let mut operands = vec![operand.node.clone()];
                if form.contains('=') {
                    operands.push(self.value(ty));
                }
                Node::statement(form, operands)
            }
            (_, None) if self.dice.chance(12) => Node::statement(
                format!("$ = ({})abs(sum.{});", operand.ty, self.lanes(4, 1)),
                [operand.node.clone()],
            ),
            _ => self.write(self.part(&operand, Direction::Write)),
        }
    }

    fn write_in_function(&mut self, operand: Operand) -> Node {
        let global = self.global("give");
        let parameter = self.declarator(&operand.ty, "given");
        let given = Operand::named("given", operand.ty);
        let (direction, body) = if self.dice.chance(25) {
            ("out", self.fill(&given))
        } else {
            ("inout", self.in_function(|this| this.write(given)))
        };
        let text = format!("void {}({direction} $, float4 sum) {{\n$}}", global.name);
        self.declare(&global, Node::declaration(text, [parameter, body]));
        Node::statement(format!("{}($, sum);", global.path()), [operand.node])
    }

    /// Statements that change `operand` once or twice, perhaps under a condition.
    pub(super) fn write_some(&mut self, operand: &Operand) -> Node {
        let statements = Node::list(
            (0..self.dice.between(1, 2))
                .map(|_| self.write(operand.clone()))
                .collect(),
            "",
        );
        if self.has_model_2_limits() || self.dice.chance(75) {
            return statements;
        }
        Node::statement(
            "$if (sum.x > 0.5) {\n$}",
            [self.optional_word(40, &["[branch] "]), statements],
        )
    }

    /// A local or static variable that is written and read.
    pub(super) fn variable(&mut self) -> Option<Node> {
        let ty = self.any_type(if self.has_model_2_limits() { 4 } else { 8 });
        let (operand, opening) = if self.dice.chance(35) {
            let global = self.global("state");
            let ty = self.fit_for_global(ty);
            let initial = Node::optional(" = $", [self.literal(&ty)]);
            self.declare(
                &global,
                Node::declaration("static $$;", [self.declarator(&ty, &global.name), initial]),
            );
            (Operand::named(global.path(), ty), Node::text(""))
        } else {
            let operand = Operand::named(self.name("local"), ty);
            let declarator = self.declarator(&operand.ty, &operand.node.to_string());
            let percent = if operand.ty.has_minimum_precision() {
                0
            } else {
                5
            };
            let precise = self.optional_word(percent, &["precise "]);
            let opening = Node::fixed("$$;\n$", [precise, declarator, self.fill(&operand)]);
            (operand, opening)
        };
        let changes = self.write_some(&operand);
        Some(Node::statement(
            "$$$",
            [opening, changes, self.read_some(&operand, 3)],
        ))
    }
}
