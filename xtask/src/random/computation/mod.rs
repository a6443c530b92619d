//! Makes a well-typed shader from a seed, with plain declarations and much arithmetic and control flow.
//!
//! Every variable is initialised, every index is in bounds, every loop ends, and derivatives are taken only outside
//! control flow, so each shader has one right result.

mod expression;
mod place;
mod stage;
mod statement;
mod types;

use hlslc::ShaderKind;
use hlslc_reduce::Node;

use self::types::{Base, Type, Vector};
use super::Shader;
use super::build::{Build, O3, OD, OTHERS, Route};
use super::dice::Dice;

/// The oldest shader model that a shader is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Model {
    Two,
    Three,
    Four,
    Five,
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    is_writable: bool,
}

struct Function {
    name: String,
    result: Vector,
    /// Each with its `in`, `out` or `inout`.
    parameters: Vec<(&'static str, Type)>,
    /// Roughly the statements that it expands to.
    cost: u32,
}

/// What surrounds the statement being made.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    depth: u32,
    may_break: bool,
    may_continue: bool,
    /// The product of the enclosing loops' trip counts, less one.
    repeats: u32,
    /// `None` in the entry point.
    result: Option<Vector>,
}

struct Generator {
    dice: Dice,
    kind: ShaderKind,
    model: Model,
    /// Whether expressions may have side effects, which makes their order matter.
    has_effects: bool,
    /// The percentage of types that are floats.
    float_share: u32,
    record: Type,
    variables: Vec<Variable>,
    functions: Vec<Function>,
    /// The counters of the enclosing loops that stay from zero to below a bound, with that bound.
    counters: Vec<(String, u32)>,
    names: u32,
    /// The statements that may still be made, counting those of calls and unrolled loops.
    fuel: u32,
    /// Whether a thread may have left, so that its neighbours can no longer count on it.
    has_diverged: bool,
    around: Surroundings,
}

pub fn shader(seed: u64) -> Shader {
    use ShaderKind::*;
    let dice = Dice::new(seed);
    let model = dice.pick(&[
        Model::Two,
        Model::Three,
        Model::Three,
        Model::Four,
        Model::Five,
        Model::Five,
    ]);
    let kinds = [Pixel, Vertex, Pixel, Geometry, Compute, Compute, Hull];
    let kind = dice.pick(&kinds[..[2, 2, 4, 7][model as usize]]);
    let mut generator = Generator {
        has_effects: dice.below(4) == 0,
        float_share: dice.pick(&[15, 45, 45, 90][usize::from(model < Model::Four)..]),
        dice,
        kind,
        model,
        record: Type::Matrix(2, 2),
        variables: Vec::new(),
        functions: Vec::new(),
        counters: Vec::new(),
        names: 0,
        fuel: 0,
        has_diverged: false,
        around: Surroundings::default(),
    };
    let mut parts = generator.globals();
    for _ in 0..generator
        .dice
        .below(if model == Model::Two { 2 } else { 4 })
    {
        parts.push(generator.function());
    }
    parts.push(generator.entry_point());
    Shader {
        tree: Node::list(parts, ""),
        builds: builds(kind, model, seed),
    }
}

/// The first is of shader model 4 or 5, whichever model the shader is written for.
fn builds(kind: ShaderKind, model: Model, seed: u64) -> Vec<Build> {
    let build = |version: &str, switch, route| Build::new(kind, version, &[switch]).by(route);
    let turn = |among: &[&'static str]| among[seed as usize / OTHERS.len() % among.len()];
    let modern = turn(if model == Model::Five {
        &["5_0", "5_0", "5_1"]
    } else {
        &["4_0", "4_1", "5_0"]
    });
    let own = match (model, kind) {
        (Model::Two, ShaderKind::Pixel) => {
            turn(&["2_0", "2_a", "2_b", "4_0_level_9_1", "4_0_level_9_3"])
        }
        (Model::Two, _) => turn(&["1_1", "2_0", "2_a", "4_0_level_9_1", "4_0_level_9_3"]),
        (Model::Three, _) => "3_0",
        _ => modern,
    };
    let other = OTHERS[seed as usize % OTHERS.len()];
    let mut builds = vec![
        build(modern, OD, Route::Direct),
        build(own, O3, Route::Direct),
        build(own, other, Route::Direct),
    ];
    if own == modern {
        builds.extend([
            build(own, OD, Route::Spirv),
            build(own, O3, Route::Spirv),
            build(own, O3, Route::Translated),
        ]);
    } else {
        builds.push(build(own, OD, Route::Direct));
        builds.extend((!own.contains("level")).then(|| build(own, O3, Route::Effect)));
    }
    builds
}

impl Generator {
    fn is_legacy(&self) -> bool {
        self.model < Model::Four
    }

    fn base(&mut self) -> Base {
        match self
            .dice
            .pick(&[Base::Bool, Base::Int, Base::Int, Base::Uint, Base::Uint])
        {
            _ if self.dice.chance(self.float_share) => Base::Float,
            Base::Uint if self.is_legacy() => Base::Int,
            base => base,
        }
    }

    fn vector(&mut self) -> Vector {
        let widths: &[u32] = if self.model == Model::Two {
            &[1, 1, 2, 4]
        } else {
            &[1, 1, 1, 2, 3, 4]
        };
        self.base().of(self.dice.pick(widths))
    }

    fn any_type(&mut self) -> Type {
        match self
            .dice
            .below(if self.model == Model::Two { 30 } else { 14 })
        {
            0 | 1 => Type::Vector(self.vector()).array(2 + self.dice.below(4)),
            2 => Type::Matrix(2 + self.dice.below(3), 2 + self.dice.below(3)),
            3 if self.dice.chance(25) => self.record.clone().array(2),
            3 => self.record.clone(),
            _ => Type::Vector(self.vector()),
        }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn add(&mut self, name: &str, ty: &Type, is_writable: bool) {
        self.variables.push(Variable {
            name: name.to_owned(),
            ty: ty.clone(),
            is_writable,
        });
    }

    fn globals(&mut self) -> Vec<Node> {
        let members = vec![
            Type::Vector(self.vector()),
            Type::Vector(self.vector()).array(2),
            Type::Vector(self.vector()),
        ];
        let fields: String = members
            .iter()
            .zip(0..)
            .map(|(ty, at)| ty.declare(&format!("m{at}")) + "; ")
            .collect();
        self.record = Type::Struct("Record", members);
        let mut parts = vec![Node::statement(format!("struct Record {{ {fields}}};"), [])];
        parts.push(Node::statement("Texture2D image; SamplerState filter;", []));
        for _ in 0..self.dice.below(3) {
            let (name, ty) = (
                self.name("table"),
                Type::Vector(self.vector()).array(2 + self.dice.below(4)),
            );
            let values = ty
                .vectors("")
                .into_iter()
                .map(|(_, vector)| self.literal(vector))
                .collect();
            parts.push(Node::statement(
                format!("static const {} = {{ $ }};", ty.declare(&name)),
                [Node::list(values, ", ")],
            ));
            self.add(&name, &ty, false);
        }
        for _ in 0..2 + self.dice.below(3) {
            let (name, ty) = (self.name("uniform"), self.any_type());
            let order = if matches!(ty, Type::Matrix(..)) && self.dice.chance(40) {
                "row_major "
            } else {
                ""
            };
            parts.push(Node::statement(
                format!("{order}{};", ty.declare(&name)),
                [],
            ));
            self.add(&name, &ty, false);
        }
        for _ in 0..self
            .dice
            .below(if self.model == Model::Two { 1 } else { 3 })
        {
            parts.push(self.declaration("static ", "global"));
        }
        parts
    }

    fn function(&mut self) -> Node {
        let (name, result, outer) = (self.name("function"), self.vector(), self.variables.len());
        let cost = 1 + self
            .dice
            .below(if self.model == Model::Two { 2 } else { 8 });
        (self.fuel, self.around) = (
            cost,
            Surroundings {
                result: Some(result),
                ..Surroundings::default()
            },
        );
        let (mut parameters, mut declared, mut body) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..1 + self.dice.below(3) {
            let (name, ty) = (self.name("parameter"), self.any_type());
            let direction = self.dice.pick(&["in", "in", "in", "inout", "inout", "out"]);
            if direction == "out" {
                for (path, vector) in ty.vectors(&name) {
                    body.push(Node::fixed(
                        format!("{path} = $;\n"),
                        [self.expression(vector, 1)],
                    ));
                }
            }
            declared.push(format!("{direction} {}", ty.declare(&name)));
            self.add(&name, &ty, true);
            parameters.push((direction, ty));
        }
        body.extend(self.statements(cost));
        body.push(Node::fixed("return $;\n", [self.expression(result, 2)]));
        self.variables.truncate(outer);
        let text = format!("{result} {name}({}) {{\n$}}", declared.join(", "));
        self.functions.push(Function {
            name,
            result,
            parameters,
            cost,
        });
        Node::statement(text, [Node::list(body, "")])
    }
}
