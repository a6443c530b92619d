//! The entry point of each stage, and the statements that only some stages have.

use super::types::{Base, Type, Vector};
use super::{Access, Context, Generator, Model, Node, ShaderKind, model6};

const COMPUTE_GLOBALS: [&str; 5] = [
    "StructuredBuffer<Input> source;",
    "RWStructuredBuffer<Output> sink;",
    "RWByteAddressBuffer bytes;",
    "RWTexture2D<uint> counts;",
    "groupshared uint2 common[8];",
];

const HULL_ENTRY: &str = r#"[domain("isoline")] [partitioning("integer")] [outputtopology("line")]
[outputcontrolpoints(2)] [patchconstantfunc("constants")]
Input main(InputPatch<Input, 2> patch, uint id : SV_OutputControlPointID) { return patch[1 - id]; }
"#;

/// A member of the entry point's input or output struct.
struct Varying {
    ty: Type,
    semantic: String,
}

impl Varying {
    fn new(ty: Type, semantic: impl Into<String>) -> Self {
        Self {
            ty,
            semantic: semantic.into(),
        }
    }
}

impl Generator {
    /// The statement that leaves the entry point.
    pub(super) fn entry_return(&self) -> &'static str {
        match self.kind {
            ShaderKind::Compute => "sink[thread] = o; return;",
            ShaderKind::Geometry => "stream.Append(o); return;",
            _ => "return o;",
        }
    }

    /// Declares a struct of vectors with semantics, and a variable of it.
    fn interface(&mut self, tag: &'static str, variable: &str, members: Vec<Varying>) -> Node {
        let mut fields = String::new();
        for (index, Varying { ty, semantic }) in members.iter().enumerate() {
            fields += &format!("{} : {semantic}; ", ty.declare(&format!("m{index}")));
        }
        let types = members.into_iter().map(|member| member.ty).collect();
        self.add_variable(variable, &Type::Struct(tag, types), Access::Write);
        Node::fixed(format!("struct {tag} {{ {fields}}};\n"), [])
    }

    /// Texture coordinates, of which the first is a `float4` and none is a `bool`.
    fn varyings(&mut self, count: u32) -> Vec<Varying> {
        let mut varyings = Vec::new();
        for index in 0..count {
            let Vector { base, width } = self.vector();
            let vector = if index == 0 {
                Base::Float.of(4)
            } else if self.is_legacy() {
                Base::Float.of(width)
            } else if self.kind == ShaderKind::Compute && base != Base::Bool {
                base.of(width)
            } else {
                base.word().max(Base::Int).of(width)
            };
            varyings.push(Varying::new(
                Type::Vector(vector),
                format!("TEXCOORD{index}"),
            ));
        }
        varyings
    }

    fn outputs(&mut self) -> Vec<Varying> {
        let float4 = Type::Vector(Base::Float.of(4));
        let mut outputs = self.varyings(if self.model == Model::Two { 1 } else { 4 });
        match self.kind {
            ShaderKind::Pixel => {
                for (index, output) in outputs.iter_mut().enumerate() {
                    output.semantic = format!("SV_Target{index}");
                    if self.is_legacy() {
                        output.ty = float4.clone();
                    }
                }
            }
            ShaderKind::Hull => {
                let factors = Type::Vector(Base::Float.of(1)).array(2);
                outputs.insert(0, Varying::new(factors, "SV_TessFactor"));
            }
            _ => outputs.insert(0, Varying::new(float4, "SV_Position")),
        }
        outputs
    }

    /// Statements that add each variable from the position `first` on to one of `outputs`, so that
    /// no computation is dead.
    fn add_to_outputs(&self, first: usize, outputs: &[(String, Vector)]) -> Vec<Node> {
        let is_float = |vector: Vector| vector.base.is_float();
        let results = self.variables[first..]
            .iter()
            .filter(|variable| variable.name != "i" && variable.name != "o")
            .flat_map(|variable| variable.ty.vectors(&variable.name));
        let mut statements = Vec::new();
        for (path, found) in results {
            let alike: Vec<_> = outputs
                .iter()
                .filter(|(_, ty)| is_float(*ty) == is_float(found))
                .cloned()
                .collect();
            let (target, ty) = self
                .dice
                .pick(if alike.is_empty() { outputs } else { &alike });
            let lanes: String = "xyzw"
                .chars()
                .take(found.width as usize)
                .cycle()
                .take(ty.width as usize)
                .collect();
            let mut value = format!("{path}.{lanes}");
            if matches!(found.base, Base::Int64 | Base::Uint64) {
                value = format!("({value} ^ {value} >> 32 ^ {value} >> 48)");
            }
            if is_float(ty) && !is_float(found) && !self.is_legacy() {
                // A large integer would hide the floats that are added to it.
                value = format!("({value} & 1023)");
            }
            statements.push(Node::statement(format!("{target} += {value};"), []));
        }
        statements
    }

    /// The entry point, whose input is `i` and whose output is `o`.
    pub(super) fn entry_point(&mut self) -> Node {
        // The uniforms and constant tables come before all that is written.
        let first_written = self
            .variables
            .iter()
            .position(|variable| variable.is_writable)
            .unwrap_or(self.variables.len());
        let outputs = self.outputs();
        let inputs = self.varyings(if self.is_legacy() { 3 } else { 5 });
        let output_position = self.variables.len();
        let mut parts = vec![
            self.interface("Output", "o", outputs),
            self.interface("Input", "i", inputs),
        ];
        let output_vectors = self.variables[output_position].ty.vectors("o");
        let most_fuel = match self.model {
            Model::Two => 5,
            Model::Three => 15,
            _ => 31,
        };
        self.fuel = self.dice.between(2, most_fuel);
        self.context = Context::default();
        let mut body = self.statements(u32::MAX);
        body.extend(self.add_to_outputs(first_written, &output_vectors));
        let head = match self.kind {
            ShaderKind::Compute => {
                parts.extend(COMPUTE_GLOBALS.map(|text| Node::statement(text, [])));
                "[numthreads(2, 1, 1)] void main(uint thread : SV_GroupIndex) {\nInput i = source[thread];
for (uint k = 0; k < 4; k++) common[thread * 4 + k] = thread + k;"
            }
            ShaderKind::Geometry => {
                "[maxvertexcount(12)] void main(line Input pair[2], inout LineStream<Output> stream) {
Input i = pair[pair[0].m0.x > 0.5];"
            }
            ShaderKind::Hull => {
                "Output constants(InputPatch<Input, 2> patch) {\nInput i = patch[0]; i.m0 += patch[1].m0;"
            }
            _ => "Output main(Input i) {",
        };
        let mut start = "";
        if self.kind == ShaderKind::Compute && self.model == Model::Six {
            parts.extend(model6::COMPUTE_GLOBALS.map(|text| Node::statement(text, [])));
            start = model6::COMPUTE_START;
        }
        let tail = if self.kind == ShaderKind::Hull {
            HULL_ENTRY
        } else {
            ""
        };
        parts.push(Node::fixed(
            format!(
                "{head}\n{start}Output o = (Output)0;\n${}\n}}\n{tail}",
                self.entry_return()
            ),
            [Node::list(body, "")],
        ));
        Node::list(parts, "")
    }

    pub(super) fn stage_statement(&mut self) -> Option<Node> {
        let is_entry = self.context.result.is_none();
        let discards = self.dice.chance(40);
        match self.kind {
            ShaderKind::Pixel if discards => {
                let value = self.expression(Base::Float.of(2), 1);
                let form = match self.model {
                    Model::Six => "if (and($, $)) discard;",
                    _ => "if ($ && $) discard;",
                };
                let discard = Node::statement(form, [self.condition(), self.condition()]);
                Some(if self.dice.chance(50) {
                    discard
                } else {
                    Node::statement("clip($ + 1.5);", [value])
                })
            }
            ShaderKind::Geometry if is_entry => Some(Node::statement(
                self.dice.pick(&[
                    "stream.Append(o);",
                    "stream.Append(o);",
                    "stream.RestartStrip();",
                ]),
                [],
            )),
            ShaderKind::Compute if is_entry => Some(self.memory_access()),
            _ => None,
        }
    }

    /// Each thread writes only its own part of memory, and reads another's only between barriers.
    fn memory_access(&mut self) -> Node {
        let forms = [
            "bytes.Store2(thread * 32 + $ % 4u * 4, $);",
            "common[thread * 4 + $ % 4u] += $;",
            "InterlockedAdd(counts[uint2($ % 2u, thread)], ($).x);",
            "uint2 V = bytes.Load2(thread * 32 + $ % 4u * 4) + $;",
            "uint2 V = common[thread * 4 + $ % 4u] ^ $;",
            "uint2 V = $; InterlockedMax(counts[uint2(0, thread)], ($).x, V.y);",
            "GroupMemoryBarrierWithGroupSync(); uint2 V = common[$ % 8u] - $; GroupMemoryBarrierWithGroupSync();",
        ];
        // The last form has barriers, which every thread must reach.
        let is_uniform = self.context.depth == 0 && !self.has_diverged;
        let allowed = if is_uniform {
            &forms[..]
        } else {
            &forms[..forms.len() - 1]
        };
        let form = if self.model == Model::Six && self.dice.chance(70) {
            self.dice.pick(&model6::MEMORY_FORMS)
        } else {
            self.dice.pick(allowed)
        };
        // `V` in a form is a variable that it declares.
        let name = self.name("loaded");
        let operands = [1, 2].map(|width| self.expression(Base::Uint.of(width), 1));
        if form.contains('V') {
            self.add_variable(&name, &Type::Vector(Base::Uint.of(2)), Access::Write);
        }
        Node::statement(form.replace('V', &name), operands)
    }
}
