//! Statements that read part of an object into `sum`, or write part of it from `sum`.

use hlslc_reduce::Role;

use super::types::{Base, Type};
use super::{Generator, Model, Node, ShaderKind, Topic};

const LANES: [char; 4] = ['x', 'y', 'z', 'w'];

/// An expression that names an object or a part of one, with its type.
#[derive(Clone)]
pub struct Place {
    pub node: Node,
    pub ty: Type,
}

impl Place {
    pub fn named(name: impl Into<String>, ty: Type) -> Self {
        Self {
            node: Node::text(name),
            ty,
        }
    }

    /// `form` has a `$` for this place.
    pub fn within(&self, form: impl Into<String>, ty: Type) -> Self {
        Self {
            node: Node::fixed(form, [self.node.clone()]),
            ty,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Read,
    Write,
}

/// The `part` at `index`, of `count` parts, with no computed subscript.
fn choose(index: &Node, count: u32, part: impl Fn(usize) -> Node) -> Node {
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
            Some((counter, bound)) if *bound <= length => counter.clone(),
            _ if self.model >= Model::Four && self.dice.chance(50) => {
                format!("(uint)chosen % {length}")
            }
            _ => format!("clamp(chosen, 0, {})", length - 1),
        };
        Node::new(Role::Value("int".to_owned()), text, [])
    }

    fn index(&self, length: u32, may_vary: bool) -> Node {
        let is_wanted = self.sometimes(Topic::Indexing, 50) || self.counter.is_some();
        if is_wanted && may_vary {
            self.varying_index(length)
        } else {
            Node::text(self.dice.below(length).to_string())
        }
    }

    /// An element, a member, a row, or some lanes.
    fn part(&self, place: &Place, direction: Direction) -> Place {
        let may_vary = match (direction, place.ty.resolved()) {
            (Direction::Read, _) => !self.is_small() || self.kind == ShaderKind::Vertex,
            (Direction::Write, Type::Array(..)) => self.allows(Model::Four),
            (Direction::Write, _) => self.slips(),
        };
        let subscript = |length, ty| Place {
            node: Node::fixed("$[$]", [place.node.clone(), self.index(length, may_vary)]),
            ty,
        };
        match *place.ty.resolved() {
            Type::Array(ref element, length)
                if direction == Direction::Read && matches!(**element, Type::Scalar(_)) =>
            {
                let index = self.index(length, may_vary);
                let usual = Node::fixed("$[$]", [place.node.clone(), index.clone()]);
                let element_at = |at| Node::fixed(format!("$[{at}]"), [place.node.clone()]);
                let plainest = choose(&index, length, element_at);
                Place {
                    node: Node::worded([usual.clone(), usual, plainest]),
                    ty: Type::clone(element),
                }
            }
            Type::Array(ref element, length) => subscript(length, Type::clone(element)),
            Type::Struct(ref it) => {
                let (name, ty) = self.dice.pick(&it.members);
                place.within(format!("$.{name}"), ty)
            }
            Type::Matrix(base, rows, columns) if self.dice.chance(65) => {
                subscript(rows, Type::Vector(base, columns))
            }
            Type::Matrix(base, rows, columns) => {
                let mut cells: Vec<_> = (0..rows * columns)
                    .map(|at| (at / columns, at % columns))
                    .collect();
                self.dice.shuffle(&mut cells);
                cells.truncate(self.dice.between(1, 4) as usize);
                let (mark, first) = self.dice.pick(&[("_m", 0), ("_", 1)]);
                let spell =
                    |(row, column): &(u32, u32)| format!("{mark}{}{}", row + first, column + first);
                place.within(
                    format!("$.{}", cells.iter().map(spell).collect::<String>()),
                    base.of(cells.len() as u32),
                )
            }
            Type::Vector(base, width) if self.dice.chance(25) => {
                let index = self.index(width, may_vary);
                let usual = Node::fixed("$[$]", [place.node.clone(), index.clone()]);
                let lane_at = |at| Node::fixed(format!("$.{}", LANES[at]), [place.node.clone()]);
                Place {
                    node: Node::either(usual, choose(&index, width, lane_at)),
                    ty: Type::Scalar(base),
                }
            }
            Type::Vector(base, width) => {
                let count = self.dice.between(1, width);
                place.within(format!("$.{}", self.lanes(width, count)), base.of(count))
            }
            _ => place.clone(),
        }
    }

    /// Statements that add some of `place` to `sum`.
    pub(super) fn read(&mut self, place: Place) -> Node {
        if self.sometimes(Topic::Copies, 18) {
            return if self.dice.chance(50) {
                self.read_copy(place)
            } else {
                self.read_in_function(place)
            };
        }
        if self.sometimes(Topic::Casts, 20) {
            return self.read(self.reshaped(&place));
        }
        match place.ty.resolved().clone() {
            Type::Scalar(base) => self.accumulate(place.node, base, 1),
            Type::Vector(base, width) if self.dice.chance(70) => {
                self.accumulate(place.node, base, width)
            }
            Type::Matrix(base, rows, columns) if base != Base::Double && self.dice.chance(45) => {
                let (form, taken, given) = self
                    .dice
                    .pick(&[("mul($, V)", columns, rows), ("mul(V, $)", rows, columns)]);
                let vector = format!("float{taken}(sum.{})", self.lanes(4, taken));
                self.accumulate(
                    Node::fixed(form.replace('V', &vector), [place.node]),
                    Base::Float,
                    given,
                )
            }
            Type::Matrix(base, rows, columns) if self.dice.chance(10) => {
                self.read(place.within("transpose($)", Type::Matrix(base, columns, rows)))
            }
            Type::Struct(it) if it.reader.is_some() && self.dice.chance(60) => Node::statement(
                format!("sum += $.{}();", it.reader.as_deref().unwrap_or_default()),
                [place.node],
            ),
            _ => self.read(self.part(&place, Direction::Read)),
        }
    }

    /// Reads `place` up to `most` times, and perhaps not at all.
    pub(super) fn read_some(&mut self, place: &Place, most: u32) -> Node {
        let count = if self.dice.chance(15) {
            0
        } else {
            self.dice.between(1, most)
        };
        let count = count.min(place.ty.registers());
        Node::list(
            (0..count).map(|_| self.read_restatable(place)).collect(),
            "",
        )
    }

    /// A read that goes through a copy of all of `place` when the shader is restated.
    fn read_restatable(&mut self, place: &Place) -> Node {
        let name = self.name("whole");
        let copy = Node::fixed(
            format!("{} = $;\n", place.ty.declare(&name)),
            [place.node.clone()],
        );
        let source = Place {
            node: Node::either(place.node.clone(), Node::text(name)),
            ty: place.ty.clone(),
        };
        Node::optional(
            "$$",
            [Node::either(Node::text(""), copy), self.read(source)],
        )
    }

    /// Reads an input or an element of a buffer. FXC turns a `bool` there into a number by masking it, which is right
    /// only for all ones and zero, so here such a `bool` only chooses between two values.
    pub(super) fn read_foreign(&mut self, place: &Place) -> Node {
        if !place.ty.has_booleans() {
            return self.read_some(place, 4);
        }
        let mut statements = Vec::new();
        for _ in 0..self.dice.below(4) {
            let (path, leaf) = self.dice.pick(&place.ty.leaves());
            let mut part = place.within(format!("${path}"), leaf);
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

    fn accumulate(&self, value: Node, base: Base, width: u32) -> Node {
        let cast = if base == Base::Double {
            format!("({})", Base::Float.of(width))
        } else {
            String::new()
        };
        Node::statement(format!("sum.{} += {cast}$;", self.lanes(4, width)), [value])
    }

    fn read_copy(&mut self, place: Place) -> Node {
        let name = self.name("copy");
        let declarator = self.declarator(&place.ty, &name);
        let form = self
            .dice
            .pick(&["$ = $;\n$", "$ = $;\n$", "const $ = $;\n$", "$ = { $ };\n$"]);
        Node::statement(
            form,
            [
                declarator,
                place.node,
                self.read(Place::named(name, place.ty)),
            ],
        )
    }

    fn read_in_function(&mut self, place: Place) -> Node {
        let global = self.global("take");
        let parameter = self.declarator(&place.ty, "given");
        let body = self.in_function(|this| this.read(Place::named("given", place.ty)));
        let text = format!(
            "float4 {}($) {{\nfloat4 sum = 2;\n$return sum;\n}}",
            global.name
        );
        self.declare(&global, Node::declaration(text, [parameter, body]));
        Node::statement(format!("sum += {}($);", global.path()), [place.node])
    }

    /// A cast of `place` to a type with no more scalars.
    fn reshaped(&self, place: &Place) -> Place {
        let scalars = place.ty.scalars();
        let count = scalars.len() as u32;
        let base = match scalars[0] {
            Base::Float if self.dice.chance(30) => Base::Half,
            Base::Uint if self.dice.chance(30) => Base::Int,
            _ if self.dice.chance(10) => Base::Float,
            base => base,
        };
        // A negative number has no one value as an unsigned one.
        let base = if base.is_unsigned() && scalars.iter().any(|it| !it.is_unsigned()) {
            Base::Float
        } else {
            base
        };
        let ty = match *place.ty.resolved() {
            _ if self.dice.chance(15) => place.ty.clone(),
            Type::Struct(ref it) if it.parent.is_some() => it.parent.clone().unwrap_or(base.of(1)),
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
        place.within(format!("(({ty})$)"), ty)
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

    /// Statements that give each scalar of `place` a value.
    pub(super) fn fill(&self, place: &Place) -> Node {
        let leaves = place.ty.leaves();
        let assign = |(path, leaf): &(String, Type)| {
            Node::statement(
                format!("${path} = $;"),
                [place.node.clone(), self.value(leaf)],
            )
        };
        if place.ty.dimensions().is_some() {
            return Node::fixed("$ = $;\n", [place.node.clone(), self.value(&place.ty)]);
        }
        // The first statement defines all of it, so each later one may go.
        let mut statements = vec![Node::fixed(
            format!("$ = ({})0;\n", place.ty),
            [place.node.clone()],
        )];
        let percent = 400 / leaves.len() as u32;
        statements.extend(
            leaves
                .iter()
                .filter(|_| self.dice.chance(percent))
                .map(assign),
        );
        Node::list(statements, "")
    }

    /// Statements that change some of `place`, which has a value already.
    pub(super) fn write(&mut self, place: Place) -> Node {
        if self.sometimes(Topic::Copies, 25) || self.sometimes(Topic::Methods, 10) {
            return self.write_in_function(place);
        }
        if self.sometimes(Topic::Casts, 25) {
            return self.write(self.reshaped(&place));
        }
        let twins = self.readable.iter().filter(|it| it.ty == place.ty);
        if let Some(twin) = self.dice.pick_any(twins).filter(|_| self.dice.chance(40)) {
            return Node::statement("$ = $;", [place.node, twin.node.clone()]);
        }
        match (place.ty.resolved(), place.ty.dimensions()) {
            (Type::Struct(it), _) if it.writer.is_some() && self.dice.chance(70) => {
                Node::statement(
                    format!("$.{}(sum);", it.writer.as_deref().unwrap_or_default()),
                    [place.node.clone()],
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
                let value = form.contains('=').then(|| self.value(ty));
                Node::statement(
                    form,
                    [place.node.clone()]
                        .into_iter()
                        .chain(value)
                        .collect::<Vec<_>>(),
                )
            }
            (_, None) if self.dice.chance(12) => Node::statement(
                format!("$ = ({})abs(sum.{});", place.ty, self.lanes(4, 1)),
                [place.node.clone()],
            ),
            _ => self.write(self.part(&place, Direction::Write)),
        }
    }

    fn write_in_function(&mut self, place: Place) -> Node {
        let global = self.global("give");
        let parameter = self.declarator(&place.ty, "given");
        let given = Place::named("given", place.ty);
        let (direction, body) = if self.dice.chance(25) {
            ("out", self.fill(&given))
        } else {
            ("inout", self.in_function(|this| this.write(given)))
        };
        let text = format!("void {}({direction} $, float4 sum) {{\n$}}", global.name);
        self.declare(&global, Node::declaration(text, [parameter, body]));
        Node::statement(format!("{}($, sum);", global.path()), [place.node])
    }

    /// Statements that change `place` once or twice, perhaps under a condition.
    pub(super) fn write_some(&mut self, place: &Place) -> Node {
        let statements = Node::list(
            (0..self.dice.between(1, 2))
                .map(|_| self.write(place.clone()))
                .collect(),
            "",
        );
        if self.is_small() || self.dice.chance(75) {
            return statements;
        }
        Node::statement(
            "$if (sum.x > 0.5) {\n$}",
            [self.perhaps(40, &["[branch] "]), statements],
        )
    }

    /// A local or static variable that is written and read.
    pub(super) fn variable(&mut self) -> Option<Node> {
        let ty = self.any_type(if self.is_small() { 4 } else { 8 });
        let (place, opening) = if self.dice.chance(35) {
            let global = self.global("state");
            let ty = self.fit_for_global(ty);
            let initial = Node::optional(" = $", [self.literal(&ty)]);
            self.declare(
                &global,
                Node::declaration("static $$;", [self.declarator(&ty, &global.name), initial]),
            );
            (Place::named(global.path(), ty), Node::text(""))
        } else {
            let place = Place::named(self.name("local"), ty);
            let declarator = self.declarator(&place.ty, &place.node.to_string());
            let precise = self.perhaps(
                if place.ty.has_minimum_precision() {
                    0
                } else {
                    5
                },
                &["precise "],
            );
            let opening = Node::fixed("$$;\n$", [precise, declarator, self.fill(&place)]);
            (place, opening)
        };
        let changes = self.write_some(&place);
        Some(Node::statement(
            "$$$",
            [opening, changes, self.read_some(&place, 3)],
        ))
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
        Node::text(format!(
            "{{ {} }}",
            ty.scalars()
                .into_iter()
                .map(scalar)
                .collect::<Vec<_>>()
                .join(", ")
        ))
    }
}
