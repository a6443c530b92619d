//! The entry point of each stage, and the statements that only some stages have.

use super::types::{Base, Type};
use super::{Generator, Model, Node, ShaderKind, Surroundings};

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

impl Generator {
    /// The statement that leaves the entry point.
    pub(super) fn finish(&self) -> &'static str {
        match self.kind {
            ShaderKind::Compute => "sink[thread] = o; return;",
            ShaderKind::Geometry => "stream.Append(o); return;",
            _ => "return o;",
        }
    }

    /// Declares a struct of vectors with semantics, and a variable of it.
    fn interface(
        &mut self,
        tag: &'static str,
        variable: &str,
        members: Vec<(Type, String)>,
    ) -> Node {
        let field = |((ty, semantic), at): (&(Type, String), u32)| {
            format!("{} : {semantic}; ", ty.declare(&format!("m{at}")))
        };
        let fields: String = members.iter().zip(0..).map(field).collect();
        self.add(
            variable,
            &Type::Struct(tag, members.into_iter().map(|member| member.0).collect()),
            true,
        );
        Node::fixed(format!("struct {tag} {{ {fields}}};\n"), [])
    }

    fn varyings(&mut self, count: u32) -> Vec<(Type, String)> {
        let mut varying = |at: u32| {
            let vector = self.vector();
            let base = if self.is_legacy() || at == 0 {
                Base::Float
            } else {
                vector.base.max(Base::Int)
            };
            (
                Type::Vector(base.of(if at == 0 { 4 } else { vector.width })),
                format!("TEXCOORD{at}"),
            )
        };
        (0..count).map(&mut varying).collect()
    }

    fn outputs(&mut self) -> Vec<(Type, String)> {
        let (float4, count) = (
            Type::Vector(Base::Float.of(4)),
            if self.model == Model::Two { 1 } else { 4 },
        );
        match self.kind {
            ShaderKind::Pixel => {
                let types = self
                    .varyings(count)
                    .into_iter()
                    .map(|(ty, _)| if self.is_legacy() { float4.clone() } else { ty });
                types
                    .zip(0..)
                    .map(|(ty, at)| (ty, format!("SV_Target{at}")))
                    .collect()
            }
            ShaderKind::Hull => [
                vec![(
                    Type::Vector(Base::Float.of(1)).array(2),
                    "SV_TessFactor".to_owned(),
                )],
                self.varyings(count),
            ]
            .concat(),
            _ => [
                vec![(float4, "SV_Position".to_owned())],
                self.varyings(count),
            ]
            .concat(),
        }
    }

    pub(super) fn entry_point(&mut self) -> Node {
        let first = self
            .variables
            .iter()
            .position(|it| it.is_writable)
            .unwrap_or(self.variables.len());
        let (outputs, inputs) = (
            self.outputs(),
            self.varyings(if self.is_legacy() { 3 } else { 5 }),
        );
        let mut parts = vec![
            self.interface("Output", "o", outputs),
            self.interface("Input", "i", inputs),
        ];
        let output = self.variables[self.variables.len() - 2].ty.vectors("o");
        let most = [4, 14, 30, 30][self.model as usize];
        (self.fuel, self.around) = (2 + self.dice.below(most), Surroundings::default());
        let mut body = self.statements(u32::MAX);
        let results = self.variables[first..]
            .iter()
            .filter(|it| it.name.len() > 1)
            .flat_map(|it| it.ty.vectors(&it.name));
        for (path, found) in results.collect::<Vec<_>>() {
            let is_float = |base| base == Base::Float;
            let alike: Vec<_> = output
                .iter()
                .filter(|(_, ty)| is_float(ty.base) == is_float(found.base))
                .cloned()
                .collect();
            let (target, ty) = self
                .dice
                .pick(if alike.is_empty() { &output } else { &alike });
            let lanes: String = "xyzw"
                .chars()
                .take(found.width as usize)
                .cycle()
                .take(ty.width as usize)
                .collect();
            let value = if is_float(ty.base) && !is_float(found.base) && !self.is_legacy() {
                "(V & 1023)"
            } else {
                "V"
            };
            body.push(Node::statement(
                format!(
                    "{target} += {};",
                    value.replace('V', &format!("{path}.{lanes}"))
                ),
                [],
            ));
        }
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
        let tail = if self.kind == ShaderKind::Hull {
            HULL_ENTRY
        } else {
            ""
        };
        parts.push(Node::fixed(
            format!(
                "{head}\nOutput o = (Output)0;\n${}\n}}\n{tail}",
                self.finish()
            ),
            [Node::list(body, "")],
        ));
        Node::list(parts, "")
    }

    pub(super) fn stage_statement(&mut self) -> Option<Node> {
        let (is_entry, discards) = (self.around.result.is_none(), self.dice.chance(40));
        match self.kind {
            ShaderKind::Pixel if discards => {
                let value = self.expression(Base::Float.of(2), 1);
                let discard =
                    Node::statement("if ($ && $) discard;", [self.condition(), self.condition()]);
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
        let may_wait = self.around.depth == 0 && !self.has_diverged;
        let (form, name) = (
            self.dice
                .pick(&forms[..forms.len() - usize::from(!may_wait)]),
            self.name("loaded"),
        );
        let operands = [1, 2].map(|width| self.expression(Base::Uint.of(width), 1));
        if form.contains('V') {
            self.add(&name, &Type::Vector(Base::Uint.of(2)), true);
        }
        Node::statement(form.replace('V', &name), operands)
    }
}
