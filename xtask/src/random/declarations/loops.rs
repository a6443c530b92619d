//! Loops whose bounds are computed, so that a compiler must know the range of a value to unroll
//! them.

use super::{Generator, Model, Node, ShaderKind};

/// Integers made from the float `F` or the integer `I`, with the first model that has each. None is
/// more than [`MAX_BOUND`].
const BOUNDS: [(Model, &str); 20] = [
    (Model::Two, "3"),
    (Model::Two, "clamp(I, 1, 3)"),
    (Model::Two, "min(I, 3)"),
    (Model::Two, "min(abs(I), 2) + 1"),
    (Model::Two, "(int)clamp(F, 0, 3)"),
    (Model::Two, "(int)lerp(1, 3, saturate(F))"),
    (Model::Two, "(int)(saturate(F) * 3)"),
    (Model::Two, "(int)(frac(F) * 4)"),
    (Model::Two, "(F > 0.5 ? 2 : 3)"),
    (Model::Two, "1 + (F > 0.5)"),
    (Model::Two, "(int)min(F * 4, 3)"),
    (Model::Three, "(int)ceil(saturate(F) * 3)"),
    (Model::Three, "(int)(abs(sin(F)) * 3)"),
    (Model::Three, "(int)round(smoothstep(0, 1, F) * 3)"),
    (Model::Three, "(int)(step(0.5, F) * 2 + 1)"),
    (Model::Four, "(I & 3)"),
    (Model::Four, "(int)((uint)I % 4)"),
    (Model::Four, "I % 4"),
    (Model::Four, "(int)((uint)I >> 30)"),
    (Model::Four, "(int)min((uint)I, 3u)"),
];
pub(super) const MAX_BOUND: u32 = 3;

/// The heads of loops with the counter `C` and the bound `B`, and whether the counter is an index
/// below the bound.
const HEADS: [(&str, bool); 9] = [
    ("for (int C = 0; C < B; C++)", true),
    ("for (int C = 0; C < B; C++)", true),
    ("for (int C = 0; C < B; C += 2)", true),
    ("for (int C = B - 1; C >= 0; C--)", true),
    ("for (int C = 0; C < 3 && C < B; C++)", true),
    ("for (int C = 1; C <= B; C *= 2)", false),
    ("for (int C = -B; C <= B; C++)", false),
    ("for (int C = max(B, 0); C < 4; C++)", false),
    ("for (float C = 0; C < B; C += 1)", false),
];

impl Generator {
    pub(super) fn computed_loop(&mut self) -> Node {
        let integers = if self.kind == ShaderKind::Compute {
            &["chosen", "(int)thread"][..]
        } else {
            &["chosen"]
        };
        let bounds = BOUNDS.into_iter().filter(|(since, _)| self.model >= *since);
        let (_, form) = self.dice.pick_any(bounds).unwrap_or(BOUNDS[0]);
        let value = form
            .replace('F', self.dice.pick(&["start.x", "sum.y"]))
            .replace('I', self.dice.pick(integers));
        let bound = self.name("bound");
        let counter = self.name("counter");
        let (head, is_index) = self.dice.pick(&HEADS);
        let head = head.replace('C', &counter).replace('B', &bound);

        if is_index {
            self.counter = Some(counter.clone());
        }
        let mut body = vec![Node::statement(
            format!("sum = sum.yzwx * 0.5 + {counter};"),
            [],
        )];
        if let Some(operand) = self.dice.pick_any(self.readable.clone()) {
            body.push(self.read(operand));
        }
        self.counter = None;
        if self.kind == ShaderKind::Pixel && self.dice.chance(40) {
            // Sampling needs derivatives, which forces unrolling. The position does not depend on
            // earlier iterations.
            self.globals.push(Node::declaration(
                "Texture2D layers;\nSamplerState smooth;",
                [],
            ));
            body.push(Node::statement(
                format!("sum += layers.Sample(smooth, start.xy * {counter});"),
                [],
            ));
        }
        if self.dice.chance(20) {
            body.push(Node::statement(
                format!(
                    "if (sum.x > 1.25) {};",
                    self.dice.pick(&["break", "continue"])
                ),
                [],
            ));
        }
        self.dice.shuffle(&mut body);
        let hints = [
            "[unroll] ",
            "[unroll] ",
            "[unroll] ",
            "[unroll(8)] ",
            "[loop] ",
            "[fastopt] ",
        ];
        // The last two ask for a real loop.
        let allowed = if self.has_model_2_limits() {
            &hints[..4]
        } else {
            &hints[..]
        };
        let hint = self.optional_word(70, allowed);
        Node::declaration(
            format!("int {bound} = {value};\n${head} {{\n$}}"),
            [hint, Node::list(body, "")],
        )
    }
}
