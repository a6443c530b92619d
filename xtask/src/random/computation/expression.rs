//! Expressions of a given type.

use hlslc_reduce::Role;

use super::types::{Base, Type, Vector};
use super::{Access, Generator, Model, Node, ShaderKind, model6};

/// Forms of expression. `$` is an operand of the result's type, and `#` one that may need
/// conversion to it. The other operands have the result's width: `$f` floats, `$i` signed integers,
/// `$u` unsigned ones, `$b` booleans, `$n` numbers, and `$a` any. `$F` is a scalar float, and `$K`
/// a literal of the result's base.
struct Forms {
    /// For every shader model. Direct3D 9's integers are floats, so these keep them small.
    always: &'static [&'static str],
    /// Too long for shader model 2.
    from_three: &'static [&'static str],
    from_four: &'static [&'static str],
    from_five: &'static [&'static str],
}

#[rustfmt::skip]
const FLOAT: Forms = Forms {
    always: &[
        "($ + #)", "($ + #)", "(# - $)", "($ - $)", "($ * #)", "($ * $)", "($ * $F)", "($ * $K)", "($ + $K)", "($K - $)",
        "($ * $ + $)", "($ * $K + $K)", "(- $)", "($ / (abs($) + 0.5))", "($ / 4)", "($ / 3)", "abs($)", "saturate($)",
        "min($, $)", "max($, $)", "max($, $K)", "min($, $K)", "clamp($, -1, 2)", "lerp($, $, $)", "frac($)", "floor($)",
        "sqrt(abs($))", "rsqrt(abs($) + 0.25)", "step($, $)", "($b ? $ : #)", "($b ? $K : $)", "exp2(min($, 4))",
        "log2(abs($) + 1)", "($F * $F + $F * $F + $)", "($ + $ - $ + $K)", "($b ? 1.0 : 0.0 * $)", "(1 / (2 + saturate($)))", "((float@)sign($))",
    ],
    from_three: &[
        "ceil($)", "trunc($)", "round($ + 0.1)", "sin($)", "cos($)", "pow(abs($) + 0.5, clamp($, -2, 3))", "pow(abs($), 2)",
        "smoothstep(-1, 2, $)", "fmod($, abs($) + 0.7)", "($ % 1.3)", "mad($, $, $)", "exp(-abs($))",
    ],
    from_four: &["asfloat($u & 0x807fffffu | 0x3f000000u)", "atan($)", "round($)"],
    from_five: &["f16tof32($u & 0xb3ffu)", "rcp(abs($) + 1)", "((float@)((double@)$ * $ + $))"],
};

#[rustfmt::skip]
const INT: Forms = Forms {
    always: &[
        "($ + #)", "(# - $)", "($ + $K)", "(- $)", "abs($)", "min($, $)", "max($, $)", "($b ? $ : #)", "($b ? $K : $K)",
        "(clamp($, -9, 9) * $K)", "sign($)",
    ],
    from_three: &["($ / 3)", "($ % 4)", "($ % 5)", "($ / -2)", "($ / (abs($) % 8 + 1))", "(clamp($, -9, 9) * clamp($, -9, 9))"],
    from_four: &[
        "($ * #)", "($ * $K)", "($ * $ + $)", "($ / ($ | 1))", "($ % ($ | 2))", "($ / 8)", "($ & #)", "($ | $)", "($ ^ #)",
        "($ & $K)", "($ | $K)", "(~$)", "($ << $u)", "($ >> $i)", "($ >> 3)", "($ << 2)", "($ << 24 >> 27)", "asint($u)",
        "(($ & 15) / 4)", "((($ & 15) - 3) % 4)", "abs(($ & 7) - 2)", "(($ >> 29) * 4 + 1)", "(max($, 0) >> 1)",
    ],
    from_five: &["mad($, $, $)", "((int@)firstbithigh($))"],
};

#[rustfmt::skip]
const UINT: Forms = Forms {
    always: &[],
    from_three: &[],
    from_four: &[
        "($ + #)", "(# - $)", "($ + $K)", "($ * #)", "($ * $K)", "($ * $ + $)", "(- $)", "min($, $)", "max($, $)", "min($, $K)",
        "($b ? $ : #)", "($b ? $K : $K)", "($ / ($ | 1u))", "(# % ($ | 2u))", "($ / 3u)", "($ / 16u)", "($ % 8u)", "($ % 7u)",
        "($ & #)", "($ | $)", "($ ^ #)", "($ & $K)", "($ | $K)", "(~$)", "($ << $i)", "($ >> $u)", "($ >> 5)", "($ << 3)",
        "($ >> 4 & 0xffu)", "(($ & 15u) << 8)", "($ & 0xffff00ffu | ($ & 0xffu) << 8)", "($ << 4 | $ & 15u)", "asuint($i)",
        "(($ & 7u) * 3u + ($ & 3u))", "(($ & 255u) / 5u)", "(($ >> 28) % 16u)", "min($ & 15u, 9u)",
    ],
    from_five: &["countbits($)", "reversebits($)", "firstbitlow($)", "firstbithigh($)", "f32tof16(floor($f) + 0.5)"],
};

#[rustfmt::skip]
const BOOL: Forms = Forms {
    always: &[
        "($f < $f)", "($f >= $f)", "($f > $F)", "($f <= 0.5)", "($f > 0)", "($n < $n)", "($n <= $n)", "($n > $n)", "($n >= $n)",
        "($i == $i)", "($i != $n)", "($i == 1)", "($i < 2)", "($ && $)", "($ || $a)", "(!$a)", "($ != $)", "($ == $)", "($ ? $ : $)",
    ],
    from_three: &[],
    from_four: &["($u < $i)", "($u >= 3u)", "($u == 0u)", "(($u & 2u) != 0u)", "($i >= $u)", "(($u & 3u) < 3u)", "(($i & 7) - 4 >= 0)", "($i % 4 > -3)"],
    from_five: &[],
};

impl Generator {
    pub(super) fn literal(&mut self, ty: Vector) -> Node {
        let extremes = if self.is_legacy() { 0 } else { 15 };
        let scalar = || match ty.base {
            Base::Bool => self.dice.pick(&["true", "false"]),
            Base::Int if self.dice.chance(extremes) => {
                self.dice
                    .pick(&["255", "(-256)", "65536", "2147483647", "31", "32"])
            }
            Base::Int => self
                .dice
                .pick(&["0", "1", "1", "2", "3", "4", "7", "(-1)", "(-2)", "(-5)"]),
            Base::Uint if self.dice.chance(extremes) => {
                self.dice
                    .pick(&["0xffffffffu", "0x80000000u", "0xff00u", "0x9e3779b9u"])
            }
            Base::Uint => self
                .dice
                .pick(&["0u", "1u", "2u", "3u", "5u", "8u", "15u", "255u"]),
            Base::Float => self.dice.pick(&[
                "0.0", "1.0", "1.0", "(-1.0)", "0.5", "2.0", "0.25", "3.0", "0.7", "(-1.3)", "4.5",
            ]),
            sized => self.sized_literal(sized),
        };
        let lanes: Vec<_> = (0..ty.width).map(|_| scalar()).collect();
        Node::fixed(format!("{ty}({})", lanes.join(", ")), [])
    }

    /// An expression of exactly the type `ty`, with at most `depth` levels of operators.
    pub(super) fn expression(&mut self, ty: Vector, depth: u32) -> Node {
        let node = match self.dice.below(100) {
            roll if depth == 0 && roll < 12 => self.literal(ty),
            roll if depth == 0 || roll < 14 => self.leaf(ty, depth),
            14..=27 => self.rearranged(ty, depth - 1),
            28..=39 => self
                .across_lanes(ty, depth - 1)
                .unwrap_or_else(|| self.lanewise(ty, depth - 1)),
            40..=49 if self.has_side_effects => self
                .side_effect(ty, depth - 1)
                .unwrap_or_else(|| self.leaf(ty, depth)),
            40..=59 => self
                .call_for(ty, depth - 1)
                .unwrap_or_else(|| self.lanewise(ty, depth - 1)),
            _ => self.lanewise(ty, depth - 1),
        };
        Node::new(Role::Value(ty.to_string()), "$", [node])
    }

    /// An expression that converts to `ty` by itself, and does not raise the type of an operation.
    pub(super) fn convertible(&mut self, ty: Vector, depth: u32) -> Node {
        let base = if self.dice.chance(35) {
            // A narrower unsigned integer would make a signed one unsigned.
            let raises = |base: Base| base.is_unsigned() && ty.base.word() == Base::Int;
            Some(self.base().min(ty.base))
                .filter(|&base| !raises(base))
                .unwrap_or(ty.base)
        } else {
            ty.base
        };
        let width = if self.dice.chance(20) { 1 } else { ty.width };
        self.expression(base.of(width), depth)
    }

    /// Converts `node`, and keeps a float within the range where the conversion is defined.
    fn cast(&mut self, node: Node, from: Base, to: Vector) -> Node {
        match (from, to.base) {
            _ if from == to.base => node,
            (_, base) if from.is_float() && base.is_unsigned() => {
                Node::fixed(format!("(({to})abs($ * 8))"), [node])
            }
            (Base::Float, Base::Int) if self.is_legacy() => {
                Node::fixed(format!("(({to})clamp($, -99, 99))"), [node])
            }
            _ => Node::fixed(format!("(({to})$)"), [node]),
        }
    }

    /// Part of a variable, converted to `ty`.
    fn leaf(&mut self, ty: Vector, depth: u32) -> Node {
        let (node, base) = self.read(ty, depth);
        self.cast(node, base, ty)
    }

    /// A cast, a constructor or a swizzle.
    fn rearranged(&mut self, ty: Vector, depth: u32) -> Node {
        match self.dice.below(4) {
            0 => {
                let base = self.base();
                let node = self.expression(base.of(ty.width), depth);
                self.cast(node, base, ty)
            }
            1 | 2 if ty.width > 1 => {
                let first = 1 + self.dice.below(ty.width - 1);
                let halves = [first, ty.width - first]
                    .map(|width| self.expression(ty.base.of(width), depth));
                Node::fixed(format!("{ty}($, $)"), halves)
            }
            _ => {
                let width = self.dice.between(1, 4);
                Node::fixed(
                    format!("($).{}", self.swizzle(width, ty.width)),
                    [self.expression(ty.base.of(width), depth)],
                )
            }
        }
    }

    /// An operator or an intrinsic that works on each lane by itself.
    fn lanewise(&mut self, ty: Vector, depth: u32) -> Node {
        let table = match ty.base {
            Base::Bool => Some(&BOOL),
            Base::Int => Some(&INT),
            Base::Uint => Some(&UINT),
            Base::Half | Base::Float => Some(&FLOAT),
            _ => None,
        };
        let by_model = table.map(|it| [it.always, it.from_three, it.from_four, it.from_five]);
        let by_model = by_model.iter().flatten().take(self.model as usize + 1);
        let forms: Vec<_> = by_model.copied().flatten().copied().collect();
        if self.model == Model::Six {
            let form = self.model_6_form(ty, forms);
            // Derivatives are undefined in an operand that only some pixels evaluate.
            let branches = u32::from(model6::short_circuits(&form));
            self.context.depth += branches;
            let node = self.fill(&form, ty, depth);
            self.context.depth -= branches;
            return node;
        }
        let form = self.dice.pick(&forms);
        self.fill(form, ty, depth)
    }

    /// Makes the operands of a form, as [`Forms`] describes them. `@` in it stands for the width.
    fn fill(&mut self, form: &str, ty: Vector, depth: u32) -> Node {
        let mut template = String::new();
        let mut operands = Vec::new();
        let mut rest = form.chars().peekable();
        while let Some(character) = rest.next() {
            match character {
                '@' if ty.width > 1 => template += &ty.width.to_string(),
                '@' => {}
                '#' => {
                    template.push('$');
                    operands.push(self.convertible(ty, depth));
                }
                '$' => {
                    template.push('$');
                    let letter = rest.next_if(char::is_ascii_alphabetic);
                    operands.push(self.operand(letter, ty, depth));
                }
                other => template.push(other),
            }
        }
        Node::fixed(template, operands)
    }

    /// The operand for a `$` with `letter` after it, in a form whose result is `ty`.
    fn operand(&mut self, letter: Option<char>, ty: Vector, depth: u32) -> Node {
        let operand = match letter {
            Some('K') => return self.literal(ty),
            Some('F') => Base::Float.of(1),
            Some('f') => Base::Float.of(ty.width),
            Some('i') => Base::Int.of(ty.width),
            Some('u') => Base::Uint.of(ty.width),
            Some('B') => Base::Bool.of(ty.width),
            Some('b') if self.model == Model::Six => Base::Bool.of(1),
            Some('b') => Base::Bool.of(if self.dice.chance(60) { 1 } else { ty.width }),
            Some('n') => self.number_base().of(ty.width),
            Some(_) => self.base().of(ty.width),
            None => ty,
        };
        self.expression(operand, depth)
    }

    /// Any base but `bool`.
    pub(super) fn number_base(&mut self) -> Base {
        match self.base() {
            Base::Bool => Base::Int,
            base => base,
        }
    }

    /// An operation that mixes the lanes of its operands, if there is one for `ty`.
    fn across_lanes(&mut self, ty: Vector, depth: u32) -> Option<Node> {
        let wide = ty.base.of(self.dice.between(2, 4));
        Some(match (ty.base, self.dice.below(6)) {
            (Base::Bool, _) if ty.width == 1 => {
                let form = self.dice.pick(&["any($a)", "all($a)"]);
                self.fill(form, wide, depth)
            }
            (Base::Int | Base::Uint, 0) if ty.width == 1 && !self.is_legacy() => {
                self.fill("dot($, $)", wide, depth)
            }
            (Base::Half, 0..3) if ty.width == 1 => {
                let form = self.dice.pick(&["dot($, $)", "length($)"]);
                self.fill(form, wide, depth)
            }
            (base, 0) if ty.width == 1 && base != base.word() => {
                self.fill("dot($, $)", wide, depth)
            }
            (Base::Float, 0) => self.texture(ty.width, depth)?,
            (Base::Float, 1 | 2) => {
                let (name, rows, columns) = self.matrix()?;
                let forms = [
                    ("mul(M, $)", columns, rows),
                    ("mul($, M)", rows, columns),
                    ("mul(transpose(M), $)", rows, columns),
                ];
                let (form, taken, given) = self.dice.pick(&forms);
                let text = format!(
                    "{}.{}",
                    form.replace('M', &name),
                    self.swizzle(given, ty.width)
                );
                Node::fixed(text, [self.expression(Base::Float.of(taken), depth)])
            }
            (Base::Float, _) if ty.width == 1 => {
                let form = self.dice.pick(&[
                    "dot($, $)",
                    "dot($, $)",
                    "dot($, $K)",
                    "length($)",
                    "distance($, $)",
                ]);
                self.fill(form, wide, depth)
            }
            (Base::Float, 3) if ty.width == 3 => self.fill("cross($, $)", ty, depth),
            (Base::Float, _) => {
                let form = self
                    .dice
                    .pick(&["normalize(abs($) + 0.1)", "reflect($, $)"]);
                self.fill(form, ty, depth)
            }
            _ => return None,
        })
    }

    /// A read of the texture or a derivative, if the one that the dice choose is allowed here.
    fn texture(&mut self, width: u32, depth: u32) -> Option<Node> {
        let is_outermost =
            self.context.depth == 0 && self.context.result.is_none() && !self.has_diverged;
        let has_derivatives = is_outermost && self.kind == ShaderKind::Pixel;
        let forms = [
            (has_derivatives, "image.Sample(filter, $)"),
            (
                has_derivatives && self.model > Model::Two,
                "float4(ddx($), ddy($))",
            ),
            (self.model > Model::Two, "image.SampleLevel(filter, $, $F)"),
            (!self.is_legacy(), "image.Load(int3($u & 7u, 0))"),
            (
                !self.is_legacy(),
                "image.SampleGrad(filter, $, $, $K, int2(1, -2))",
            ),
        ];
        let (is_allowed, form) = self.dice.pick(&forms);
        if !is_allowed {
            return None;
        }
        let node = self.fill(form, Base::Float.of(2), depth);
        Some(Node::fixed(format!("$.{}", self.swizzle(4, width)), [node]))
    }

    /// An assignment, used for its value.
    fn side_effect(&mut self, ty: Vector, depth: u32) -> Option<Node> {
        let target = self.target_for(&Type::Vector(ty), depth)?;
        let form = self.dice.pick(&["($ = $)", "($ += $)", "($++)", "(--$)"]);
        let form = if ty.base == Base::Bool {
            "($ = $)"
        } else {
            form
        };
        let mut operands = vec![target];
        if form.contains('=') {
            operands.push(self.expression(ty, depth));
        }
        Some(Node::fixed(form, operands))
    }

    /// A call, with its result converted to `ty`.
    fn call_for(&mut self, ty: Vector, depth: u32) -> Option<Node> {
        let access = if self.has_side_effects {
            Access::Write
        } else {
            Access::Read
        };
        let (call, result) = self.call(depth, access)?;
        let node = Node::fixed(
            format!("$.{}", self.swizzle(result.width, ty.width)),
            [call],
        );
        Some(self.cast(node, result.base, ty))
    }

    /// A call of any function, if there are fuel and variables for it. `access` says whether the
    /// call may write to its arguments.
    pub(super) fn call(&mut self, depth: u32, access: Access) -> Option<(Node, Vector)> {
        let at = self.dice.below(self.functions.len() as u32 + 1) as usize;
        let function = self.functions.get(at)?;
        let text = format!("{}($)", function.name);
        let result = function.result;
        let parameters = function.parameters.clone();
        let fuel = self
            .fuel
            .checked_sub(function.cost / 2 + self.context.repeats)?;
        let mut arguments = Vec::new();
        for (direction, ty) in &parameters {
            arguments.push(match ty {
                _ if *direction != "in" => {
                    let target = self.target_for(ty, depth)?;
                    if access == Access::Read {
                        return None;
                    }
                    target
                }
                Type::Vector(vector) => self.convertible(*vector, depth),
                _ => self.whole_variable(ty, Access::Read)?,
            });
        }
        self.fuel = self.fuel.min(fuel);
        Some((Node::fixed(text, [Node::list(arguments, ", ")]), result))
    }
}
