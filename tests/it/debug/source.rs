//! Random shaders, with one statement to a line, and what their variables hold at each line.
//!
//! All numbers are small and whole, so no order of rounding changes them. Each name is used once.

use std::collections::BTreeMap;

/// What `u` and the input `p` hold.
pub const UNIFORM: [f32; 2] = [3.0, -2.0];
pub const INPUT: [f32; 2] = [1.0, 2.0];
const LARGEST: f32 = 4096.0;

/// The last value of each component so far, by a name such as `v1.b.x`.
pub type Variables = BTreeMap<String, f32>;

/// A moment at which a debugger may stand on a line.
pub struct Stop {
    pub line: u32,
    pub variables: Variables,
}

/// One or two components of a variable, as the source spells them.
#[derive(Clone)]
struct Operand {
    text: String,
    components: Vec<String>,
    is_writable: bool,
}

enum Expr {
    Number(f32),
    Read(Vec<String>),
    Unary(fn(f32) -> f32, Box<Expr>),
    Binary(fn(f32, f32) -> f32, Box<[Expr; 2]>),
}

enum Kind {
    /// Each expression gives some components. All are evaluated first.
    Assign(Vec<(Vec<String>, Expr)>),
    Call {
        function: usize,
        value: Expr,
        in_out: Vec<String>,
        target: String,
    },
    IfLess([Expr; 2], [Block; 2]),
    /// The second block is the default.
    SwitchOnOne(Expr, [Block; 2]),
    For(String, Expr, Block),
    Break,
    Continue,
    Return(Expr),
}

type Block = Vec<(u32, Kind)>;

struct Function {
    line: u32,
    value: String,
    in_out: Vec<String>,
    body: Block,
}

/// Where a statement stands, and so what it may be.
#[derive(Clone, Copy)]
struct Context {
    depth: u32,
    /// It may continue too.
    may_break: bool,
    may_return: bool,
}

/// What a test can take.
#[derive(Clone, Copy)]
pub struct Style {
    /// The attribute of each `if` and switch, or else a random one.
    pub branch: Option<&'static str>,
    /// Whether callees may return early, and unrolled loops may break. The compiler makes flags and
    /// tests of those, which stand on no line of their own.
    pub has_flags: bool,
}

pub struct Shader {
    pub text: String,
    style: Style,
    random: fastrand::Rng,
    names: u32,
    visible: Vec<Operand>,
    /// The last is the entry point.
    functions: Vec<Function>,
}

impl Shader {
    pub fn random(seed: u64, style: Style) -> Self {
        let mut shader = Self {
            text: "struct S { float a; float2 b; }; float2 u; static float2 g = { 4, 5 };\n".into(),
            style,
            random: fastrand::Rng::with_seed(seed),
            names: 0,
            visible: Vec::new(),
            functions: Vec::new(),
        };
        shader.show_pair("u", false);
        shader.show_pair("g", true);
        for index in 0..2 {
            let [value, in_out] = [shader.name("a"), shader.name("q")];
            let head = format!("float f{index}(float {value}, inout float2 {in_out}) {{");
            shader.function(&head, value, &in_out);
        }
        let head = "float4 main(float2 p : TEXCOORD) : SV_Target {";
        shader.function(head, String::new(), "p");
        shader
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Adds a line, and gives its number.
    fn line(&mut self, text: &str) -> u32 {
        self.text += text;
        self.text.push('\n');
        self.text.lines().count() as u32
    }

    fn show(&mut self, text: String, components: &[&String], is_writable: bool) {
        self.visible.push(Operand {
            text,
            components: components.iter().map(|&it| it.clone()).collect(),
            is_writable,
        });
    }

    fn show_scalar(&mut self, name: String, is_writable: bool) -> Vec<String> {
        self.show(name.clone(), &[&name], is_writable);
        vec![name]
    }

    fn show_pair(&mut self, name: &str, is_writable: bool) -> Vec<String> {
        let [x, y] = ["x", "y"].map(|letter| format!("{name}.{letter}"));
        self.show(name.into(), &[&x, &y], is_writable);
        self.show(format!("{name}.yx"), &[&y, &x], is_writable);
        let parts = [x, y].map(|it| self.show_scalar(it, is_writable));
        parts.concat()
    }

    fn choose(&mut self, fits: impl Fn(&Operand) -> bool) -> Operand {
        let fitting: Vec<_> = self.visible.iter().filter(|it| fits(it)).collect();
        // The latest variables are the likeliest.
        let first = self.random.usize(..fitting.len());
        fitting[self.random.usize(first..fitting.len())].clone()
    }

    /// An expression of one component, or of `width`.
    fn expr(&mut self, width: usize, depth: u32) -> (String, Expr) {
        type Binary = (&'static str, fn(f32, f32) -> f32);
        type Unary = (&'static str, fn(f32) -> f32);
        const BINARY: [Binary; 5] = [
            ("(# + @)", |a, b| a + b),
            ("(# - @)", |a, b| a - b),
            ("(# * @)", |a, b| a * b),
            ("min(#, @)", f32::min),
            ("max(#, @)", f32::max),
        ];
        const UNARY: [Unary; 3] = [
            ("(-(#))", |a| -a),
            ("abs(#)", f32::abs),
            ("saturate(#)", |a| a.clamp(0.0, 1.0)),
        ];
        match self.random.u32(..if depth == 0 { 3 } else { 10 }) {
            0 => {
                let number = f32::from(self.random.u8(..4));
                (format!("{number:?}"), Expr::Number(number))
            }
            1 | 2 => {
                let operand = self.choose(|it| it.components.len() <= width);
                let is_counter = operand.text.starts_with('i');
                let cast = if is_counter { "(float)" } else { "" };
                let text = format!("{cast}{}", operand.text);
                (text, Expr::Read(operand.components))
            }
            3 => {
                let (form, apply) = UNARY[self.random.usize(..UNARY.len())];
                let (text, operand) = self.expr(width, depth - 1);
                (form.replace('#', &text), Expr::Unary(apply, operand.into()))
            }
            _ => {
                let (form, apply) = BINARY[self.random.usize(..BINARY.len())];
                let [(left, a), (right, b)] = [(); 2].map(|()| self.expr(width, depth - 1));
                let text = form.replace('#', &left).replace('@', &right);
                (text, Expr::Binary(apply, [a, b].into()))
            }
        }
    }

    fn function(&mut self, head: &str, value: String, in_out: &str) {
        let line = self.line(head);
        let outer = self.visible.len();
        if !value.is_empty() {
            self.show_scalar(value.clone(), true);
        }
        let in_out = self.show_pair(in_out, true);
        let context = Context {
            depth: 0,
            may_break: false,
            may_return: self.style.has_flags || value.is_empty(),
        };
        let count = if value.is_empty() { 9 } else { 4 };
        let mut body: Block = (0..count).map(|_| self.statement(context)).collect();
        // It keeps most variables alive.
        let scalars = self.visible.iter().filter(|it| it.components.len() == 1);
        let scalars: Vec<_> = scalars.map(|it| it.text.clone()).collect();
        let add = |sum, name: &String| {
            Expr::Binary(|a, b| a + b, [sum, Expr::Read(vec![name.clone()])].into())
        };
        let sum = scalars.iter().fold(Expr::Number(0.0), add);
        let text = format!("return {};", scalars.join(" + "));
        body.push((self.line(&text), Kind::Return(sum)));
        self.line("}");
        self.visible.truncate(outer);
        self.functions.push(Function {
            line,
            value,
            in_out,
            body,
        });
    }

    fn block(&mut self, context: Context) -> Block {
        let outer = self.visible.len();
        let context = Context {
            depth: context.depth + 1,
            ..context
        };
        let count = self.random.u32(1..4);
        let block = (0..count).map(|_| self.statement(context)).collect();
        self.visible.truncate(outer);
        block
    }

    fn statement(&mut self, context: Context) -> (u32, Kind) {
        match self.random.u32(..if context.depth < 2 { 14 } else { 9 }) {
            0..=2 => self.declaration(),
            3 if !self.functions.is_empty() => {
                let function = self.random.usize(..self.functions.len());
                let (text, value) = self.expr(1, 1);
                let [target, pair] =
                    [1, 2].map(|n| self.choose(|it| it.is_writable && it.components.len() == n));
                let text = format!("{} = f{function}({text}, {});", target.text, pair.text);
                let call = Kind::Call {
                    function,
                    value,
                    in_out: pair.components,
                    target: target.text,
                };
                (self.line(&text), call)
            }
            9..=11 => self.branch(context),
            12 | 13 => {
                let counter = self.name("i");
                let attribute = ["", "[loop]", "[unroll]"][self.random.usize(..3)];
                let (limit, count) = match attribute == "[unroll]" || self.random.bool() {
                    true => ("2", 2.0),
                    false => ("(int)u.x", UNIFORM[0]),
                };
                let line = self.line(&format!(
                    "{attribute} for (int {counter} = 0; {counter} < {limit}; {counter}++) {{"
                ));
                self.show_scalar(counter.clone(), false);
                let may_break = self.style.has_flags || attribute == "[loop]";
                let body = self.block(Context {
                    may_break,
                    may_return: context.may_return && may_break,
                    ..context
                });
                self.visible.pop();
                self.line("}");
                (line, Kind::For(counter, Expr::Number(count), body))
            }
            _ => {
                let target = self.choose(|it| it.is_writable);
                let (text, mut value) = self.expr(target.components.len(), 2);
                let adds = self.random.bool();
                if adds {
                    let old = Expr::Read(target.components.clone());
                    value = Expr::Binary(|a, b| a + b, [old, value].into());
                }
                let sign = if adds { "+=" } else { "=" };
                let line = self.line(&format!("{} {sign} {text};", target.text));
                (line, Kind::Assign(vec![(target.components, value)]))
            }
        }
    }

    fn declaration(&mut self) -> (u32, Kind) {
        let name = self.name("v");
        let (form, widths): (_, &[usize]) = match self.random.u32(..7) {
            0 | 1 => ("float #", &[1]),
            2 | 3 => ("float2 #", &[2]),
            4 => ("S #", &[1, 2]),
            5 => ("float #[2]", &[1, 1]),
            _ => ("float2x2 #", &[2, 2]),
        };
        let (texts, values): (Vec<_>, Vec<_>) = (widths.iter())
            .map(|&width| {
                let (text, value) = self.expr(width, 2);
                (format!("(float{width}){text}"), value)
            })
            .unzip();
        let parts = (0..widths.len()).map(|index| match (form, index) {
            ("float #", _) => self.show_scalar(name.clone(), true),
            ("float2 #", _) => self.show_pair(&name, true),
            ("S #", 0) => self.show_scalar(format!("{name}.a"), true),
            ("S #", _) => self.show_pair(&format!("{name}.b"), true),
            ("float #[2]", _) => self.show_scalar(format!("{name}[{index}]"), true),
            _ => {
                let [a, b] = [0, 1].map(|column| format!("{name}._m{index}{column}"));
                self.show(format!("{name}[{index}]"), &[&a, &b], true);
                [a, b].map(|it| self.show_scalar(it, true)).concat()
            }
        });
        let kind = Kind::Assign(parts.zip(values).collect());
        let text = format!("{} = {{ {} }};", form.replace('#', &name), texts.join(", "));
        (self.line(&text), kind)
    }

    fn branch(&mut self, context: Context) -> (u32, Kind) {
        let any = ["", "", "[branch]"][self.random.usize(..3)];
        let attribute = self.style.branch.unwrap_or(any);
        let [(left, a), (right, b)] = [(); 2].map(|()| self.expr(1, 1));
        if self.random.u32(..5) == 0 {
            let line = self.line(&format!("{attribute} switch ((int){left}) {{"));
            let context = Context {
                may_break: false,
                ..context
            };
            let blocks = ["case 1: {", "default: {"].map(|label| {
                self.line(label);
                let mut block = self.block(context);
                block.push((self.line("} break;"), Kind::Break));
                block
            });
            self.line("}");
            return (line, Kind::SwitchOnOne(a, blocks));
        }
        let line = self.line(&format!("{attribute} if ({left} < {right}) {{"));
        let mut then = self.block(context);
        match self.random.u32(..8) {
            0 | 1 if context.may_break => then.push((self.line("break;"), Kind::Break)),
            2 | 3 if context.may_break => then.push((self.line("continue;"), Kind::Continue)),
            4 if context.may_return => {
                let (text, value) = self.expr(1, 1);
                then.push((self.line(&format!("return {text};")), Kind::Return(value)));
            }
            _ => {}
        }
        let mut otherwise = Block::new();
        if self.random.bool() {
            self.line("} else {");
            otherwise = self.block(context);
        }
        self.line("}");
        (line, Kind::IfLess([a, b], [then, otherwise]))
    }

    /// Runs the source. `None` if a number grows too large to stay exact.
    pub fn stops(&self) -> Option<Vec<Stop>> {
        let mut run = Run {
            functions: &self.functions,
            variables: Variables::new(),
            stops: Vec::new(),
        };
        for (name, values) in [("u", UNIFORM), ("g", [4.0, 5.0]), ("p", INPUT)] {
            run.assign(&["x", "y"].map(|it| format!("{name}.{it}")), &values);
        }
        run.stop(1);
        run.call(self.functions.len() - 1, 0.0, &INPUT)?;
        Some(run.stops)
    }
}

enum Flow {
    Next,
    Break,
    Continue,
    Return(f32, [f32; 2]),
}

struct Run<'a> {
    functions: &'a [Function],
    variables: Variables,
    stops: Vec<Stop>,
}

impl Run<'_> {
    fn stop(&mut self, line: u32) {
        let variables = self.variables.clone();
        self.stops.push(Stop { line, variables });
    }

    fn value(&self, expr: &Expr) -> Option<[f32; 2]> {
        let values = match expr {
            &Expr::Number(number) => [number; 2],
            Expr::Read(names) => [0, names.len() - 1].map(|at| self.variables[&names[at]]),
            Expr::Unary(apply, operand) => self.value(operand)?.map(apply),
            Expr::Binary(apply, operands) => {
                let [a, b] = [self.value(&operands[0])?, self.value(&operands[1])?];
                [apply(a[0], b[0]), apply(a[1], b[1])]
            }
        };
        (values.iter().all(|it| it.abs() <= LARGEST)).then_some(values)
    }

    fn assign(&mut self, names: &[String], values: &[f32; 2]) {
        let pairs = names.iter().cloned().zip(values.iter().copied());
        self.variables.extend(pairs);
    }

    fn call(&mut self, index: usize, value: f32, in_out: &[f32; 2]) -> Option<(f32, [f32; 2])> {
        let function = &self.functions[index];
        self.variables.insert(function.value.clone(), value);
        self.assign(&function.in_out, in_out);
        self.stop(function.line);
        match self.block(function, &function.body)? {
            Flow::Return(result, in_out) => Some((result, in_out)),
            _ => unreachable!("a function ends with a return"),
        }
    }

    fn block(&mut self, function: &Function, block: &Block) -> Option<Flow> {
        for (line, kind) in block {
            self.stop(*line);
            let flow = self.statement(function, *line, kind)?;
            self.stop(*line);
            if !matches!(flow, Flow::Next) {
                return Some(flow);
            }
        }
        Some(Flow::Next)
    }

    fn statement(&mut self, function: &Function, line: u32, kind: &Kind) -> Option<Flow> {
        match kind {
            Kind::Assign(parts) => {
                let values = parts.iter().map(|(_, expr)| self.value(expr));
                for ((names, _), values) in parts.iter().zip(values.collect::<Option<Vec<_>>>()?) {
                    self.assign(names, &values);
                }
            }
            Kind::Call {
                function,
                value,
                in_out,
                target,
            } => {
                let before = self.value(&Expr::Read(in_out.clone()))?;
                let (result, after) = self.call(*function, self.value(value)?[0], &before)?;
                self.stop(line);
                self.assign(in_out, &after);
                self.stop(line);
                self.variables.insert(target.clone(), result);
            }
            Kind::IfLess([a, b], arms) => {
                let is_less = self.value(a)?[0] < self.value(b)?[0];
                return self.block(function, &arms[usize::from(!is_less)]);
            }
            Kind::SwitchOnOne(selector, cases) => {
                let case = &cases[usize::from(self.value(selector)?[0] != 1.0)];
                if let flow @ Flow::Return(..) = self.block(function, case)? {
                    return Some(flow);
                }
            }
            Kind::For(counter, count, body) => {
                for trip in 0u8.. {
                    self.variables.insert(counter.clone(), trip.into());
                    self.stop(line);
                    if f32::from(trip) >= self.value(count)?[0] {
                        break;
                    }
                    match self.block(function, body)? {
                        Flow::Break => break,
                        flow @ Flow::Return(..) => return Some(flow),
                        _ => self.stop(line),
                    }
                }
            }
            Kind::Break => return Some(Flow::Break),
            Kind::Continue => return Some(Flow::Continue),
            Kind::Return(value) => {
                let in_out = self.value(&Expr::Read(function.in_out.clone()))?;
                return Some(Flow::Return(self.value(value)?[0], in_out));
            }
        }
        Some(Flow::Next)
    }
}
