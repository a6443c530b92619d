//! Statements, and the control flow around them.

use super::types::{Base, Type};
use super::{Generator, Model, Node, ShaderKind, Surroundings};

impl Generator {
    /// At most `count` statements. Their variables stay in scope.
    pub(super) fn statements(&mut self, count: u32) -> Vec<Node> {
        let mut statements = Vec::new();
        while statements.len() < count as usize && (self.fuel > 0 || statements.is_empty()) {
            self.fuel = self.fuel.saturating_sub(1 + self.around.repeats / 4);
            statements.push(
                self.statement()
                    .unwrap_or_else(|| self.declaration("", "local")),
            );
        }
        statements
    }

    fn depth(&mut self) -> u32 {
        self.dice.pick(if self.model == Model::Two {
            &[0, 1, 1, 2]
        } else {
            &[0, 1, 1, 2, 2, 3]
        })
    }

    fn statement(&mut self) -> Option<Node> {
        let may_nest = self.around.depth < [1, 3, 4, 4][self.model as usize];
        match self.dice.below(100) {
            0..=15 if may_nest => Some(self.branch()),
            16..=25 if may_nest => Some(self.repetition()),
            26..=31 if may_nest && self.model > Model::Two => Some(self.switch()),
            32..=39 if self.around.depth > 0 => {
                let condition = self.condition();
                Some(Node::statement("if ($) {\n$}", [condition, self.exit()]))
            }
            40..=47 => self.stage_statement().or_else(|| self.assignment()),
            48..=56 => self.call_statement().or_else(|| self.assignment()),
            57 if self.model > Model::Two => self.matrix_product(),
            58 if may_nest && self.model > Model::Two => Some(self.filled_table()),
            59 | 60 => {
                let ty = self.any_type();
                Some(Node::statement(
                    "$ = $;",
                    [self.whole(&ty, true)?, self.whole(&ty, false)?],
                ))
            }
            61..=72 => None,
            _ => self.assignment(),
        }
    }

    pub(super) fn declaration(&mut self, storage: &str, prefix: &str) -> Node {
        let (name, ty) = (self.name(prefix), self.any_type());
        let value = match ty {
            Type::Vector(vector) => {
                let depth = self.depth();
                self.convertible(vector, depth)
            }
            _ => self
                .whole(&ty, false)
                .filter(|_| self.dice.chance(40))
                .unwrap_or_else(|| {
                    let vectors = ty.vectors("").into_iter();
                    let values = vectors
                        .map(|(_, vector)| {
                            let depth = self.dice.below(4) / 3;
                            self.expression(vector, depth)
                        })
                        .collect();
                    Node::fixed("{ $ }", [Node::list(values, ", ")])
                }),
        };
        let is_precise = storage.is_empty() && !self.is_legacy() && self.dice.chance(3);
        self.add(&name, &ty, true);
        Node::statement(
            format!(
                "{}{} = $;",
                if is_precise { "precise " } else { storage },
                ty.declare(&name)
            ),
            [value],
        )
    }

    fn assignment(&mut self) -> Option<Node> {
        let (depth, (target, ty)) = (self.depth(), self.target(2)?);
        let operators: &[&str] = match ty.base {
            Base::Bool => &["="],
            Base::Float => &["=", "=", "+=", "-=", "*="],
            _ if self.is_legacy() => &["=", "+=", "-="],
            _ => &[
                "=", "=", "=", "+=", "+=", "-=", "*=", "^=", "|=", "&=", ">>=", "<<=",
            ],
        };
        Some(Node::statement(
            format!("$ {} $;", self.dice.pick(operators)),
            [target, self.convertible(ty, depth)],
        ))
    }

    fn matrix_product(&mut self) -> Option<Node> {
        let (factor, rows, columns) = self.matrix()?;
        let (name, ty) = (self.name("local"), Type::Matrix(rows, 2));
        let halves = [(); 2].map(|()| self.expression(Base::Float.of(columns), 1));
        self.add(&name, &ty, true);
        Some(Node::statement(
            format!(
                "{} = mul({factor}, float{columns}x2($, $));",
                ty.declare(&name)
            ),
            halves,
        ))
    }

    /// An array that a loop gives its values.
    fn filled_table(&mut self) -> Node {
        let (name, counter, element, length) = (
            self.name("local"),
            self.name("counter"),
            self.vector(),
            2 + self.dice.below(7),
        );
        self.add(&counter, &Type::Vector(Base::Int.of(1)), false);
        self.counters.push((counter.clone(), length));
        self.around.depth += 1;
        let value = self.expression(element, 2);
        self.around.depth -= 1;
        self.counters.pop();
        self.variables.pop();
        let ty = Type::Vector(element).array(length);
        self.add(&name, &ty, true);
        let filling =
            format!("for (int I = 0; I < {length}; I++) {name}[I] = $;").replace('I', &counter);
        Node::statement(format!("{};\n{filling}", ty.declare(&name)), [value])
    }

    fn call_statement(&mut self) -> Option<Node> {
        let (name, (call, result)) = (self.name("local"), self.call(2, true)?);
        self.add(&name, &Type::Vector(result), true);
        Some(Node::statement(format!("{result} {name} = $;"), [call]))
    }

    pub(super) fn condition(&mut self) -> Node {
        let depth = self.depth().max(1);
        self.expression(Base::Bool.of(1), depth)
    }

    fn exit(&mut self) -> Node {
        match (self.dice.below(5), self.around.result) {
            (0 | 1, _) if self.around.may_break => Node::statement("break;", []),
            (0..=3, _) if self.around.may_continue => Node::statement("continue;", []),
            (_, Some(result)) => Node::statement("return $;", [self.expression(result, 1)]),
            (_, None) => {
                self.has_diverged = true;
                Node::statement(self.finish(), [])
            }
        }
    }

    /// The inside of a pair of braces.
    fn block(&mut self, around: Surroundings, exit_percent: u32) -> Node {
        let outer = (self.variables.len(), self.around);
        self.around = Surroundings {
            depth: around.depth + 1,
            ..around
        };
        let count = 1 + self.dice.below(4);
        let mut statements = self.statements(count);
        if self.dice.chance(exit_percent) {
            statements.push(self.exit());
        }
        self.variables.truncate(outer.0);
        self.around = outer.1;
        Node::list(statements, "")
    }

    /// The attribute, except where the arms may write to memory or a stream.
    fn flatten(&self) -> &'static str {
        let may_write = self.around.result.is_none()
            && matches!(self.kind, ShaderKind::Compute | ShaderKind::Geometry);
        if may_write { "" } else { "[flatten] " }
    }

    fn branch(&mut self) -> Node {
        let hints = ["", "", "", "", "[branch] ", "[branch] ", self.flatten()];
        let hints = if self.model == Model::Two {
            &hints[..1]
        } else {
            &hints
        };
        let (hint, condition, then) = (
            self.dice.pick(hints),
            self.condition(),
            self.block(self.around, 20),
        );
        let otherwise = self
            .dice
            .chance(50)
            .then(|| Node::statement("else {\n$}", [self.block(self.around, 15)]));
        Node::statement(
            format!("{hint}if ($) {{\n$}}\n$"),
            [
                condition,
                then,
                Node::list(otherwise.into_iter().collect(), ""),
            ],
        )
    }

    fn repetition(&mut self) -> Node {
        const FIXED: [&str; 8] = [
            "for (int I = 0; I < N; I++) {\n$}",
            "for (int I = 0; I < N; I++) {\n$}",
            "for (int I = 0; I != N; I++) {\n$}",
            "for (int I = 1; I <= N * N; I *= 2) {\n$}",
            "for (uint I = 0; I < N; I++) {\n$}",
            "for (int I = N; I > 0; I--) {\n$}",
            "for (int I = -1; I <= N; I += 2) {\n$}",
            "for (float I = 0; I < N * 0.5; I += 0.5) {\n$}",
        ];
        const VARYING: [&str; 7] = [
            "int I = 0;\ndo {\n$} while (I++ < N && $);",
            "for (int I = 0; I < N && ($) != 1; I++) {\n$}",
            "int I = 0;\nwhile (true) {\nif (++I > N || $) break;\n$}",
            "for (int I = 0; I < min($, N); ++I) {\n$}",
            "for (int I = max($, 0); I < N; I++) {\n$}",
            "int I = 0;\nwhile (I++ < N && $) {\n$}",
            "int I = 0;\ndo {\n$} while (++I < N && $);",
        ];
        let (counter, trips) = (
            self.name("counter"),
            1 + self
                .dice
                .below(if self.model == Model::Two { 3 } else { 5 }),
        );
        let trips = if self.model > Model::Two && self.around.depth == 0 && self.dice.chance(8) {
            17
        } else {
            trips
        };
        let is_fixed = trips > 5 || self.model == Model::Two || self.dice.chance(55);
        let form = self.dice.pick(if is_fixed { &FIXED } else { &VARYING });
        let hint = match self.dice.below(6) {
            _ if self.model == Model::Two || !form.starts_with("for") => "",
            0 | 1 => "[loop] ",
            2 if is_fixed => "[unroll] ",
            2 => "[unroll(N)] ",
            _ => "",
        };
        // The test is part of the loop, where derivatives are undefined.
        self.around.depth += 1;
        let test = (!is_fixed).then(|| {
            self.expression(
                if form.starts_with("for") {
                    Base::Int
                } else {
                    Base::Bool
                }
                .of(1),
                1,
            )
        });
        self.around.depth -= 1;
        let base = match &form[..6] {
            "for (f" => Base::Float,
            "for (u" => Base::Uint,
            _ => Base::Int,
        };
        let outer = self.counters.len();
        if form.contains("int I = 0; I") {
            self.counters.push((counter.clone(), trips));
        }
        self.add(&counter, &Type::Vector(base.of(1)), false);
        let repeats = (self.around.repeats + 1) * trips - 1;
        let body = self.block(
            Surroundings {
                may_break: true,
                may_continue: true,
                repeats,
                ..self.around
            },
            4,
        );
        self.counters.truncate(outer);
        if form.starts_with("for") {
            self.variables.pop();
        }
        let spelt = |form: &str| {
            (hint.to_owned() + form)
                .replace('I', &counter)
                .replace('N', &trips.to_string())
        };
        match form.split_once("} while ") {
            Some((_, condition)) => {
                let condition = condition.trim_end_matches(';');
                let plain = format!(
                    "int I = 0;\nfor (bool I_again = false; ; I_again = true) {{\nif (I_again) {{\nif (!{condition}) break;\n}}\n$}}\n"
                );
                Node::statement(
                    spelt(form),
                    [body].into_iter().chain(test).collect::<Vec<_>>(),
                )
                .or_reversed(spelt(&plain))
            }
            None => Node::statement(
                spelt(form),
                test.into_iter().chain([body]).collect::<Vec<_>>(),
            ),
        }
    }

    fn switch(&mut self) -> Node {
        let hints = ["", "", "", "[branch] ", "[forcecase] ", self.flatten()];
        let hints = if self.is_legacy() {
            &hints[..1]
        } else {
            &hints
        };
        let (hint, selector) = (self.dice.pick(hints), self.expression(Base::Int.of(1), 1));
        let round = format!("round{}", self.around.depth);
        let mut labels = vec![
            "case 0:", "case 1:", "case 2:", "case 3:", "case 4:", "default:", "default:",
        ];
        labels.extend((!self.is_legacy()).then_some("case -1:"));
        let (mut cases, exit_percent) = (Vec::new(), self.dice.pick(&[10, 20, 20, 100]));
        for _ in 0..1 + self.dice.below(3) {
            let mut chosen = Vec::new();
            for _ in 0..1 + self.dice.below(4) / 3 {
                let label = self.dice.pick(&labels);
                labels.retain(|&other| other != label);
                chosen.push(label);
            }
            let body = self.block(
                Surroundings {
                    may_break: true,
                    may_continue: false,
                    ..self.around
                },
                exit_percent,
            );
            let labels = case_labels(&chosen, &round);
            cases.push(Node::statement("${\n$break;\n}", [labels, body]));
        }
        // Direct3D 9 takes a selector for unsigned, and has no way to convert to that.
        let form = if self.is_legacy() {
            "abs($)"
        } else {
            self.dice.pick(&["$ % 5", "$"])
        };
        // In the plainest wording a switch is a loop of two rounds: the cases are tested in the
        // first, and the default runs in the second, so `break` keeps its meaning.
        let opening = [
            format!("{hint}switch ("),
            "switch (".to_owned(),
            format!("for (int {round} = 0, {round}_selector = "),
        ];
        let closing = [
            ")".to_owned(),
            ")".to_owned(),
            format!("; {round} < 2; {round}++)"),
        ];
        let [opening, closing] = [opening, closing].map(|it| Node::worded(it.map(Node::text)));
        Node::statement(
            format!("${form}$ {{\n$}}"),
            [opening, selector, closing, Node::list(cases, "")],
        )
    }
}

/// The labels of one arm of a switch, in each wording. `round` names the plainest one's counter.
fn case_labels(labels: &[&str], round: &str) -> Node {
    let usual = labels.join(" ") + " ";
    let mut plain = usual.clone();
    let mut tests = Vec::new();
    for label in labels {
        match label.trim_end_matches(':').strip_prefix("case ") {
            Some(value) => tests.push(format!("{round}_selector == {value}")),
            None => {
                plain = "default: ".to_owned();
                tests.push(format!("{round} == 1"));
            }
        }
    }
    let plainest = format!("if ({}) ", tests.join(" || "));
    Node::worded([usual, plain, plainest].map(Node::text))
}
