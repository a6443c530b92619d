//! Makes a well-typed shader from a seed, with plain declarations and much arithmetic and control
//! flow.
//!
//! Every variable is initialised, every index is in bounds, every loop ends, and derivatives are
//! taken only outside control flow, so each shader has one right result.
//!
//! The text is built as a tree of [`Node`]s, which the reducer can cut down. In a node's template,
//! each `$` stands for the next child.

mod expression;
mod model6;
mod stage;
mod statement;
mod types;
mod variable;

use hlslc::ShaderKind;
use hlslc_reduce::Node;

use self::types::{Base, Type, Vector};
use super::Shader;
use super::build::{Build, NATIVE_16_BIT, O3, OD, OTHERS, Route};
use super::dice::Dice;

/// The oldest shader model that a shader is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Model {
    Two,
    Three,
    Four,
    Five,
    Six,
}

/// Whether something is only read, or may be written too.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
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

/// A loop counter that stays from zero to below `bound`.
#[derive(Clone)]
struct Counter {
    name: String,
    bound: u32,
}

/// What surrounds the statement being made.
#[derive(Clone, Copy, Default)]
struct Context {
    /// How many branches, loops and switches enclose it.
    depth: u32,
    may_break: bool,
    may_continue: bool,
    /// The product of the enclosing loops' trip counts, less one.
    repeats: u32,
    /// The function's result, or `None` in the entry point.
    result: Option<Vector>,
}

struct Generator {
    dice: Dice,
    kind: ShaderKind,
    model: Model,
    /// Whether expressions may have side effects, which makes their order matter.
    has_side_effects: bool,
    /// The percentage of types that are floats.
    float_share: u32,
    /// The one struct that the shader declares for its variables.
    record: Type,
    /// The variables in scope, the oldest first.
    variables: Vec<Variable>,
    functions: Vec<Function>,
    /// The counters of the enclosing loops that can serve as indices.
    counters: Vec<Counter>,
    /// How many names have been made.
    names: u32,
    /// The statements that may still be made, counting those of calls and unrolled loops.
    fuel: u32,
    /// Whether some threads may have returned. Derivatives and barriers are undefined after that.
    has_diverged: bool,
    context: Context,
}

/// A shader for one of the models up to 5.1.
pub fn shader(seed: u64) -> Shader {
    let dice = Dice::new(seed);
    let model = dice.pick(&[
        Model::Two,
        Model::Three,
        Model::Three,
        Model::Four,
        Model::Five,
        Model::Five,
    ]);
    generate(seed, dice, model)
}

/// A shader for model 6, with 16-bit types.
pub fn model_6_shader(seed: u64) -> Shader {
    generate(seed, Dice::new(seed), Model::Six)
}

fn generate(seed: u64, dice: Dice, model: Model) -> Shader {
    use ShaderKind::*;
    let kinds = [Pixel, Vertex, Pixel, Geometry, Compute, Compute, Hull];
    let kind = dice.pick(match model {
        Model::Two | Model::Three => &kinds[..2],
        Model::Four => &kinds[..4],
        Model::Five | Model::Six => &kinds,
    });
    // Direct3D 9 has few operations on integers.
    let float_shares: &[u32] = if model < Model::Four {
        &[45, 45, 90]
    } else {
        &[15, 45, 45, 90]
    };
    let mut generator = Generator {
        has_side_effects: dice.below(4) == 0,
        float_share: dice.pick(float_shares),
        dice,
        kind,
        model,
        // `globals` sets this before any use.
        record: Type::Matrix(2, 2),
        variables: Vec::new(),
        functions: Vec::new(),
        counters: Vec::new(),
        names: 0,
        fuel: 0,
        has_diverged: false,
        context: Context::default(),
    };
    let mut parts = generator.globals();
    let most_functions = if model == Model::Two { 1 } else { 3 };
    for _ in 0..generator.dice.between(0, most_functions) {
        parts.push(generator.function());
    }
    parts.push(generator.entry_point());
    Shader {
        tree: Node::list(parts, ""),
        builds: builds(kind, model, seed),
    }
}

/// The ways to compile the shader. For one of an older model the first is of model 4 or 5.
fn builds(kind: ShaderKind, model: Model, seed: u64) -> Vec<Build> {
    let other = OTHERS[seed as usize % OTHERS.len()];
    if model == Model::Six {
        let build = |switch| Build::new(kind, "6_6", &[NATIVE_16_BIT, switch]).by(Route::Spirv);
        return [OD, O3, other].map(build).into();
    }
    let build = |version: &str, switch, route| Build::new(kind, version, &[switch]).by(route);
    // The seeds cycle through `OTHERS`, and more slowly through the versions, so that all pairs
    // occur.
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
        if !own.contains("level") {
            builds.push(build(own, O3, Route::Effect));
        }
    }
    builds
}

impl Generator {
    fn is_legacy(&self) -> bool {
        self.model < Model::Four
    }

    fn base(&mut self) -> Base {
        let other = self
            .dice
            .pick(&[Base::Bool, Base::Int, Base::Int, Base::Uint, Base::Uint]);
        let base = if self.dice.chance(self.float_share) {
            Base::Float
        } else if other == Base::Uint && self.is_legacy() {
            Base::Int
        } else {
            other
        };
        if self.model == Model::Six && self.dice.chance(55) {
            self.sized_base(base)
        } else {
            base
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
        // Model 2 has few registers, so it gets fewer aggregates.
        let sides = if self.model == Model::Two { 30 } else { 14 };
        match self.dice.below(sides) {
            0 | 1 => Type::Vector(self.vector()).array(self.dice.between(2, 5)),
            2 => Type::Matrix(self.dice.between(2, 4), self.dice.between(2, 4)),
            3 if self.dice.chance(25) => self.record.clone().array(2),
            3 => self.record.clone(),
            _ => Type::Vector(self.vector()),
        }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Brings a variable into scope.
    fn add_variable(&mut self, name: &str, ty: &Type, access: Access) {
        self.variables.push(Variable {
            name: name.to_owned(),
            ty: ty.clone(),
            is_writable: access == Access::Write,
        });
    }

    fn globals(&mut self) -> Vec<Node> {
        let mut parts = vec![
            self.record_struct(),
            Node::statement("Texture2D image; SamplerState filter;", []),
        ];
        for _ in 0..self.dice.between(0, 2) {
            parts.push(self.constant_table());
        }
        for _ in 0..self.dice.between(2, 4) {
            parts.push(self.uniform());
        }
        let most_statics = if self.model == Model::Two { 0 } else { 2 };
        for _ in 0..self.dice.between(0, most_statics) {
            parts.push(self.declaration("static ", "global"));
        }
        parts
    }

    fn record_struct(&mut self) -> Node {
        let members = vec![
            Type::Vector(self.vector()),
            Type::Vector(self.vector()).array(2),
            Type::Vector(self.vector()),
        ];
        let mut fields = String::new();
        for (index, ty) in members.iter().enumerate() {
            fields += &ty.declare(&format!("m{index}"));
            fields += "; ";
        }
        self.record = Type::Struct("Record", members);
        Node::statement(format!("struct Record {{ {fields}}};"), [])
    }

    fn constant_table(&mut self) -> Node {
        let name = self.name("table");
        let element = self.vector();
        let length = self.dice.between(2, 5);
        let values = (0..length).map(|_| self.literal(element)).collect();
        let ty = Type::Vector(element).array(length);
        self.add_variable(&name, &ty, Access::Read);
        let template = format!("static const {} = {{ $ }};", ty.declare(&name));
        Node::statement(template, [Node::list(values, ", ")])
    }

    fn uniform(&mut self) -> Node {
        let name = self.name("uniform");
        let ty = self.any_type();
        let is_row_major = matches!(ty, Type::Matrix(..)) && self.dice.chance(40);
        let order = if is_row_major { "row_major " } else { "" };
        self.add_variable(&name, &ty, Access::Read);
        Node::statement(format!("{order}{};", ty.declare(&name)), [])
    }

    /// Defines a function that later code may call.
    fn function(&mut self) -> Node {
        let name = self.name("function");
        let result = self.vector();
        let outer = self.variables.len();
        let most = if self.model == Model::Two { 2 } else { 8 };
        let cost = self.dice.between(1, most);
        self.fuel = cost;
        self.context = Context {
            result: Some(result),
            ..Context::default()
        };
        let mut parameters = Vec::new();
        let mut declared = Vec::new();
        let mut body = Vec::new();
        for _ in 0..self.dice.between(1, 3) {
            let name = self.name("parameter");
            let ty = self.any_type();
            let direction = self.dice.pick(&["in", "in", "in", "inout", "inout", "out"]);
            if direction == "out" {
                // Write all of it first, so that no statement can read it unset.
                for (path, vector) in ty.vectors(&name) {
                    body.push(Node::fixed(
                        format!("{path} = $;\n"),
                        [self.expression(vector, 1)],
                    ));
                }
            }
            declared.push(format!("{direction} {}", ty.declare(&name)));
            self.add_variable(&name, &ty, Access::Write);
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
