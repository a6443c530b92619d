//! Statements, and the control flow around them.

use super::types::{Base, Type};
use super::{Access, Context, Counter, Generator, Model, Node, ShaderKind};

/// Loops whose trip count is a constant. `I` is the counter, `N` the bound, and `$` the body.
const FIXED_LOOPS: [&str; 8] = [
    "for (int I = 0; I < N; I++) {\n$}",
    "for (int I = 0; I < N; I++) {\n$}",
    "for (int I = 0; I != N; I++) {\n$}",
    "for (int I = 1; I <= N * N; I *= 2) {\n$}",
    "for (uint I = 0; I < N; I++) {\n$}",
    "for (int I = N; I > 0; I--) {\n$}",
    "for (int I = -1; I <= N; I += 2) {\n$}",
    "for (float I = 0; I < N * 0.5; I += 0.5) {\n$}",
];

/// Loops that may end before the bound. The `$` that is not the body is a value that they test.
const VARYING_LOOPS: [&str; 7] = [
    "int I = 0;\ndo {\n$} while (I++ < N && $);",
    "for (int I = 0; I < N && ($) != 1; I++) {\n$}",
    "int I = 0;\nwhile (true) {\nif (++I > N || $) break;\n$}",
    "for (int I = 0; I < min($, N); ++I) {\n$}",
    "for (int I = max($, 0); I < N; I++) {\n$}",
    "int I = 0;\nwhile (I++ < N && $) {\n$}",
    "int I = 0;\ndo {\n$} while (++I < N && $);",
];

/// The usual bounds of loops go up to this.
const MAX_SHORT_TRIPS: u32 = 5;
/// The bound of a few outermost loops.
const LONG_TRIPS: u32 = 17;

impl Generator {
    /// At most `count` statements. Their variables stay in scope.
    pub(super) fn statements(&mut self, count: u32) -> Vec<Node> {
        let mut statements = Vec::new();
        while statements.len() < count as usize && (self.fuel > 0 || statements.is_empty()) {
            self.fuel = self.fuel.saturating_sub(1 + self.context.repeats / 4);
            statements.push(
                self.statement()
                    .unwrap_or_else(|| self.declaration("", "local")),
            );
        }
        statements
    }

    /// How many levels of operators an expression gets.
    fn depth(&mut self) -> u32 {
        self.dice.pick(if self.model == Model::Two {
            &[0, 1, 1, 2]
        } else {
            &[0, 1, 1, 2, 2, 3]
        })
    }

    /// One statement, or `None` where the caller should declare a variable instead.
    fn statement(&mut self) -> Option<Node> {
        let max_depth = match self.model {
            Model::Two => 1,
            Model::Three => 3,
            _ => 4,
        };
        let may_nest = self.context.depth < max_depth;
        match self.dice.below(100) {
            0..=15 if may_nest => Some(self.branch()),
            16..=25 if may_nest => Some(self.loop_statement()),
            26..=31 if may_nest && self.model > Model::Two => Some(self.switch()),
            32..=39 if self.context.depth > 0 => {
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
                    [
                        self.whole_variable(&ty, Access::Write)?,
                        self.whole_variable(&ty, Access::Read)?,
                    ],
                ))
            }
            61..=72 => None,
            _ => self.assignment(),
        }
    }

    pub(super) fn declaration(&mut self, storage: &str, prefix: &str) -> Node {
        let name = self.name(prefix);
        let ty = self.any_type();
        let value = match ty {
            Type::Vector(vector) => {
                let depth = self.depth();
                self.convertible(vector, depth)
            }
            _ => self.aggregate_value(&ty),
        };
        let is_precise = storage.is_empty() && !self.is_legacy() && self.dice.chance(3);
        let modifier = if is_precise { "precise " } else { storage };
        self.add_variable(&name, &ty, Access::Write);
        Node::statement(format!("{modifier}{} = $;", ty.declare(&name)), [value])
    }

    /// The first value of an array, a matrix or a struct: another variable, or an initialiser list.
    fn aggregate_value(&mut self, ty: &Type) -> Node {
        if let Some(other) = self.whole_variable(ty, Access::Read)
            && self.dice.chance(40)
        {
            return other;
        }
        let mut values = Vec::new();
        for (_, vector) in ty.vectors("") {
            let depth = self.dice.pick(&[0, 0, 0, 1]);
            values.push(self.expression(vector, depth));
        }
        Node::fixed("{ $ }", [Node::list(values, ", ")])
    }

    fn assignment(&mut self) -> Option<Node> {
        let depth = self.depth();
        let (target, ty) = self.target(2)?;
        let operators: &[&str] = match ty.base {
            Base::Bool => &["="],
            base if base.is_float() => &["=", "=", "+=", "-=", "*="],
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
        let name = self.name("local");
        let ty = Type::Matrix(rows, 2);
        let halves = [(); 2].map(|()| self.expression(Base::Float.of(columns), 1));
        self.add_variable(&name, &ty, Access::Write);
        Some(Node::statement(
            format!(
                "{} = mul({factor}, float{columns}x2($, $));",
                ty.declare(&name)
            ),
            halves,
        ))
    }

    /// An array, and a loop that fills it.
    fn filled_table(&mut self) -> Node {
        let name = self.name("local");
        let counter = self.name("counter");
        let element = self.vector();
        let length = self.dice.between(2, 8);
        self.add_variable(&counter, &Type::Vector(Base::Int.of(1)), Access::Read);
        self.counters.push(Counter {
            name: counter.clone(),
            bound: length,
        });
        self.context.depth += 1;
        let value = self.expression(element, 2);
        self.context.depth -= 1;
        self.counters.pop();
        self.variables.pop();
        let ty = Type::Vector(element).array(length);
        self.add_variable(&name, &ty, Access::Write);
        let filling =
            format!("for (int I = 0; I < {length}; I++) {name}[I] = $;").replace('I', &counter);
        Node::statement(format!("{};\n{filling}", ty.declare(&name)), [value])
    }

    fn call_statement(&mut self) -> Option<Node> {
        let name = self.name("local");
        let (call, result) = self.call(2, Access::Write)?;
        self.add_variable(&name, &Type::Vector(result), Access::Write);
        Some(Node::statement(format!("{result} {name} = $;"), [call]))
    }

    pub(super) fn condition(&mut self) -> Node {
        let depth = self.depth().max(1);
        self.expression(Base::Bool.of(1), depth)
    }

    /// A `break`, a `continue` or a `return`.
    fn exit(&mut self) -> Node {
        match (self.dice.below(5), self.context.result) {
            (0 | 1, _) if self.context.may_break => Node::statement("break;", []),
            (0..=3, _) if self.context.may_continue => Node::statement("continue;", []),
            (_, Some(result)) => Node::statement("return $;", [self.expression(result, 1)]),
            (_, None) => {
                self.has_diverged = true;
                Node::statement(self.entry_return(), [])
            }
        }
    }

    /// The inside of a pair of braces, which ends with a jump in `exit_percent` of all cases.
    fn block(&mut self, context: Context, exit_percent: u32) -> Node {
        let outer_variables = self.variables.len();
        let outer_context = self.context;
        self.context = Context {
            depth: context.depth + 1,
            ..context
        };
        let count = self.dice.between(1, 4);
        let mut statements = self.statements(count);
        if self.dice.chance(exit_percent) {
            statements.push(self.exit());
        }
        self.variables.truncate(outer_variables);
        self.context = outer_context;
        Node::list(statements, "")
    }

    /// `[flatten]`, or nothing where the arms may write to memory or a stream.
    fn flatten(&self) -> &'static str {
        let may_write = self.context.result.is_none()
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
        let hint = self.dice.pick(hints);
        let condition = self.condition();
        let then = self.block(self.context, 20);
        let mut otherwise = Vec::new();
        if self.dice.chance(50) {
            otherwise.push(Node::statement(
                "else {\n$}",
                [self.block(self.context, 15)],
            ));
        }
        let hint = Node::worded([hint, hint, ""].map(Node::text));
        Node::statement(
            "$if ($) {\n$}\n$",
            [hint, condition, then, Node::list(otherwise, "")],
        )
    }

    fn trip_count(&self) -> u32 {
        let most = if self.model == Model::Two {
            3
        } else {
            MAX_SHORT_TRIPS
        };
        let short = self.dice.between(1, most);
        let is_long = self.model > Model::Two && self.context.depth == 0 && self.dice.chance(8);
        if is_long { LONG_TRIPS } else { short }
    }

    /// The value that one of [`VARYING_LOOPS`] tests.
    fn loop_test(&mut self, form: &str) -> Node {
        let base = if form.starts_with("for") {
            Base::Int
        } else {
            Base::Bool
        };
        // The test is part of the loop, where derivatives are undefined.
        self.context.depth += 1;
        let test = self.expression(base.of(1), 1);
        self.context.depth -= 1;
        test
    }

    /// The body of a loop of this form, which can read `counter`.
    fn loop_body(&mut self, form: &str, counter: &str, trips: u32) -> Node {
        let base = if form.starts_with("for (float") {
            Base::Float
        } else if form.starts_with("for (uint") {
            Base::Uint
        } else {
            Base::Int
        };
        let outer_counters = self.counters.len();
        // Only these forms keep the counter from zero to below the bound.
        if form.contains("int I = 0; I") {
            self.counters.push(Counter {
                name: counter.to_owned(),
                bound: trips,
            });
        }
        self.add_variable(counter, &Type::Vector(base.of(1)), Access::Read);
        let context = Context {
            may_break: true,
            may_continue: true,
            repeats: (self.context.repeats + 1) * trips - 1,
            ..self.context
        };
        let body = self.block(context, 4);
        self.counters.truncate(outer_counters);
        // The other forms declare the counter before the loop, so it stays in scope.
        if form.starts_with("for") {
            self.variables.pop();
        }
        body
    }

    fn loop_statement(&mut self) -> Node {
        let counter = self.name("counter");
        let trips = self.trip_count();
        let is_fixed = trips > MAX_SHORT_TRIPS || self.model == Model::Two || self.dice.chance(55);
        let form = self.dice.pick(if is_fixed {
            &FIXED_LOOPS
        } else {
            &VARYING_LOOPS
        });
        let hint = match self.dice.below(6) {
            _ if self.model == Model::Two || !form.starts_with("for") => "",
            0 | 1 => "[loop] ",
            2 if is_fixed => "[unroll] ",
            2 => "[unroll(N)] ",
            _ => "",
        };
        let mut children = Vec::new();
        if !is_fixed {
            children.push(self.loop_test(form));
        }
        children.push(self.loop_body(form, &counter, trips));

        let template = |form: &str| {
            (hint.to_owned() + form)
                .replace('I', &counter)
                .replace('N', &trips.to_string())
        };
        // Direct3D 9 holds both kinds of integer in floats, and this one is never negative.
        if self.is_legacy() && form.starts_with("for (uint") {
            let signed = template(&form.replace("uint", "int"));
            return Node::statement(template(form), children).or_reversed(signed);
        }
        let Some((_, condition)) = form.split_once("} while ") else {
            return Node::statement(template(form), children);
        };
        // A `do` loop has its body before its test. It is restated as a `for` loop, which has them
        // the other way round.
        children.reverse();
        let condition = condition.trim_end_matches(';');
        let plain = format!(
            "int I = 0;\nfor (bool I_again = false; ; I_again = true) {{\nif (I_again) {{\nif (!{condition}) break;\n}}\n$}}\n"
        );
        Node::statement(template(form), children).or_reversed(template(&plain))
    }

    fn switch(&mut self) -> Node {
        let hints = ["", "", "", "[branch] ", "[forcecase] ", self.flatten()];
        let hints = if self.is_legacy() {
            &hints[..1]
        } else {
            &hints
        };
        let hint = self.dice.pick(hints);
        let selector = self.expression(Base::Int.of(1), 1);
        let round = format!("round{}", self.context.depth);
        let mut labels = vec![
            "case 0:", "case 1:", "case 2:", "case 3:", "case 4:", "default:", "default:",
        ];
        if !self.is_legacy() {
            labels.push("case -1:");
        }
        let mut cases = Vec::new();
        let exit_percent = self.dice.pick(&[10, 20, 20, 100]);
        for _ in 0..self.dice.between(1, 3) {
            let mut chosen = Vec::new();
            for _ in 0..self.dice.pick(&[1, 1, 1, 2]) {
                let label = self.dice.pick(&labels);
                labels.retain(|&other| other != label);
                chosen.push(label);
            }
            let body = self.block(
                Context {
                    may_break: true,
                    may_continue: false,
                    ..self.context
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
        let [opening, closing] =
            [opening, closing].map(|wordings| Node::worded(wordings.map(Node::text)));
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
