//! The entry point of each stage. Hull and domain shaders are in [`super::tessellation`].

use hlslc_reduce::Role;

use super::access::Operand;
use super::memory::THREADS;
use super::signature::{Field, Port};
use super::types::{Base, Type};
use super::{Generator, Model, Node, ShaderKind, Topic};

/// The primitives that a geometry shader takes, with their vertices.
const PRIMITIVES: [(&str, u32); 5] = [
    ("point", 1),
    ("line", 2),
    ("triangle", 3),
    ("lineadj", 4),
    ("triangleadj", 6),
];

/// A function with a signature, while it is put together.
#[derive(Default)]
pub(super) struct Entry {
    pub attributes: Vec<Node>,
    pub parameters: Vec<Node>,
    pub result: Option<Field>,
    /// What the function may read of its parameters.
    pub inputs: Vec<Operand>,
    /// The statements that write the outputs.
    pub closing: Vec<Node>,
}

impl Generator {
    pub(super) fn entry_point(&mut self) {
        let mut entry = Entry::default();
        match self.kind {
            ShaderKind::Pixel => self.pixel(&mut entry),
            ShaderKind::Geometry => self.geometry(&mut entry),
            ShaderKind::Hull => self.hull(&mut entry),
            ShaderKind::Domain => self.domain(&mut entry),
            ShaderKind::Compute => self.compute(&mut entry),
            _ => {
                self.inputs(&mut entry, Port::VertexInput, Vec::new());
                let position = self.position_field();
                self.outputs(&mut entry, Port::VertexOutput, vec![position]);
            }
        }
        self.readable.extend(
            entry
                .inputs
                .iter()
                .filter(|input| !input.ty.has_booleans())
                .cloned(),
        );
        let body = self.body();
        entry.parameters.append(&mut self.parameters);
        self.function("main", entry, body);
    }

    /// Defines a function that adds its inputs to `sum`, runs `body` and writes its outputs.
    pub(super) fn function(&mut self, name: &str, mut entry: Entry, body: Vec<Node>) {
        let start = Node::new(Role::Value("float4".into()), "start.xyzw * 1.5", []);
        let mut statements = vec![Node::fixed("float4 sum = $;\n", [start])];
        for input in &entry.inputs {
            statements.push(self.read_external(input));
        }
        statements.extend(body);
        statements.append(&mut entry.closing);
        if self.has(Topic::Signatures) {
            self.dice.shuffle(&mut entry.parameters);
        }
        let (result, semantic) = match entry.result {
            Some(field) => (field.ty.to_string(), field.semantic),
            None => ("void".to_owned(), Node::text("")),
        };
        let parts = [
            Node::list(entry.attributes, ""),
            Node::list(entry.parameters, ", "),
            semantic,
            Node::list(statements, ""),
        ];
        self.globals.push(Node::fixed(
            format!("${result} {name}($)$ {{\n$}}\n"),
            parts,
        ));
    }

    pub(super) fn position_field(&mut self) -> Field {
        let is_legacy = self.model < Model::Level9 && self.dice.chance(70);
        self.field(
            Base::Float.of(4),
            if is_legacy { "POSITION" } else { "SV_Position" },
        )
    }

    fn input(&self, entry: &mut Entry, field: &Field) {
        let direction = self.optional_word(10, &["in ", "const "]);
        entry.parameters.push(Node::optional(
            "$$",
            [direction, self.field_declarator(field)],
        ));
        entry.inputs.push(field.operand());
    }

    pub(super) fn inputs(&mut self, entry: &mut Entry, port: Port, required: Vec<Field>) {
        for field in self.fields(port, required) {
            self.input(entry, &field);
        }
    }

    /// Perhaps a parameter of its own for a system value.
    pub(super) fn system_input(&mut self, entry: &mut Entry, ty: Type, semantic: &str) {
        if self.dice.chance(40) {
            let field = self.field(ty, semantic);
            self.input(entry, &field);
        }
    }

    /// Statements that give an output its value.
    fn write_output(&mut self, operand: &Operand) -> Node {
        if self.sometimes(Topic::Signatures, 6) && self.allows(Model::Four) {
            // The rest stays unwritten.
            let (path, leaf) = self.dice.pick(&operand.ty.leaves());
            return self.fill(&operand.within(format!("${path}"), leaf));
        }
        let filling = self.fill(operand);
        if !self.sometimes(Topic::Signatures, 25) {
            return filling;
        }
        let changes = self.in_place_or_copy(operand.clone(), Self::write);
        Node::list(vec![filling, changes], "")
    }

    pub(super) fn outputs(&mut self, entry: &mut Entry, port: Port, required: Vec<Field>) {
        let mut fields = self.fields(port, required);
        // A hull shader's control point is its result.
        let result = if port == Port::Point || self.dice.chance(30) {
            Some(self.wrap_in_struct(std::mem::take(&mut fields)))
        } else {
            fields.pop_if(|field| !matches!(field.ty, Type::Array(..)) && self.dice.chance(60))
        };
        for field in fields {
            // A semantic of the application's own can be both an input and an output.
            let is_own = ["TEXCOORD", "COLOR"]
                .iter()
                .any(|name| field.semantic.to_string().contains(name));
            let passes_through =
                self.kind == ShaderKind::Vertex && is_own && !field.ty.has_booleans();
            if passes_through && self.sometimes(Topic::Signatures, 15) {
                entry
                    .parameters
                    .push(Node::optional("inout $", [self.field_declarator(&field)]));
                entry.closing.push(self.write_some(&field.operand()));
                continue;
            }
            entry
                .parameters
                .push(Node::optional("out $", [self.field_declarator(&field)]));
            entry
                .closing
                .push(Node::optional("$", [self.write_output(&field.operand())]));
        }
        if let Some(field) = &result {
            let text = format!(
                "{};\n$return {};\n",
                field.ty.declare(&field.name),
                field.name
            );
            entry
                .closing
                .push(Node::fixed(text, [self.write_output(&field.operand())]));
        }
        entry.result = result;
    }

    fn pixel(&mut self, entry: &mut Entry) {
        self.inputs(entry, Port::PixelInput, Vec::new());
        self.outputs(entry, Port::PixelOutput, Vec::new());
        if self.sometimes(Topic::Signatures, 8) && self.allows(Model::Five) {
            entry
                .attributes
                .push(Node::declaration("[earlydepthstencil]", []));
        }
        self.evaluate_attribute(entry);
    }

    /// Perhaps interpolates a `float2` input at another position.
    fn evaluate_attribute(&self, entry: &mut Entry) {
        let is_interpolated =
            |(_, leaf): &(String, Type)| matches!(leaf, Type::Vector(Base::Float, 2));
        let leaves = entry.inputs.iter().flat_map(|input| {
            let leaves = input.ty.leaves().into_iter().filter(is_interpolated);
            leaves.map(|(path, leaf)| input.within(format!("${path}"), leaf))
        });
        if let Some(leaf) = self.dice.pick_any(leaves)
            && self.dice.chance(30)
            && self.allows(Model::Five)
        {
            let call =
                self.dice
                    .pick(&["Centroid($)", "AtSample($, 1)", "Snapped($, int2(2, -3))"]);
            let usual = Node::fixed(format!("EvaluateAttribute{call}"), [leaf.node.clone()]);
            let lanes = ["$.x", "$.y"].map(|lane| {
                let template = format!("EvaluateAttribute{}", call.replace('$', lane));
                Node::fixed(template, [leaf.node.clone()])
            });
            let value = Node::worded([usual.clone(), usual, Node::fixed("float2($, $)", lanes)]);
            entry
                .closing
                .insert(0, Node::statement("sum.xy += $;", [value]));
        }
    }

    fn geometry(&mut self, entry: &mut Entry) {
        let (primitive, vertices) = self.dice.pick(&PRIMITIVES);
        for field in self.fields(Port::Point, Vec::new()) {
            let field = Field {
                ty: field.ty.array(vertices),
                ..field
            };
            entry.parameters.push(Node::optional(
                format!("{primitive} $"),
                [self.field_declarator(&field)],
            ));
            entry.inputs.push(field.operand());
        }
        self.system_input(entry, Base::Uint.of(1), "SV_PrimitiveID");
        entry.attributes.push(Node::text("[maxvertexcount(4)]\n"));
        if self.dice.chance(20) && self.allows(Model::Five) {
            entry
                .attributes
                .push(Node::declaration("[instance(2)]", []));
            self.system_input(entry, Base::Uint.of(1), "SV_GSInstanceID");
        }
        let streams = if self.sometimes(Topic::Signatures, 35) && self.allows(Model::Five) {
            2
        } else {
            1
        };
        for _ in 0..streams {
            self.output_stream(entry, streams);
        }
    }

    /// Adds one of a geometry shader's `streams`, and appends two vertices to it.
    fn output_stream(&mut self, entry: &mut Entry, streams: u32) {
        let topologies = ["Point", "Line", "Triangle"];
        // With several streams, all must be of points.
        let allowed = if streams > 1 && !self.breaks_rule() {
            &topologies[..1]
        } else {
            &topologies
        };
        let topology = self.dice.pick(allowed);
        let mut required = Vec::new();
        if self.dice.chance(70) {
            required.push(self.position_field());
        }
        let fields = self.fields(Port::GeometryOutput, required);
        let vertex = self.wrap_in_struct(fields);
        let stream = self.name("stream");
        let parameter = format!("inout {topology}Stream<{}> {stream}", vertex.ty);
        entry.parameters.push(Node::optional(parameter, []));
        let append = format!("{stream}.Append({});", vertex.name);
        let restart = self.optional_word(30, &[&format!("{stream}.RestartStrip();\n")]);
        let changes = self.write(vertex.operand());
        let second = Node::statement(format!("$${append}"), [restart, changes]);
        let template = format!("{};\n${append}\n$", vertex.ty.declare(&vertex.name));
        let filling = self.fill(&vertex.operand());
        entry
            .closing
            .push(Node::declaration(template, [filling, second]));
    }

    fn compute(&mut self, entry: &mut Entry) {
        let across = self.dice.pick(&[1, 2, THREADS]);
        entry.attributes.push(Node::text(format!(
            "[numthreads({across}, {}, 1)]\n",
            THREADS / across
        )));
        entry
            .parameters
            .push(Node::optional("uint thread : SV_GroupIndex", []));
        if self.has(Topic::Signatures) {
            let mut ids = Vec::new();
            for semantic in ["SV_DispatchThreadID", "SV_GroupID", "SV_GroupThreadID"] {
                let base = if self.dice.chance(25) {
                    self.base()
                } else {
                    Base::Uint
                };
                let base = if (base.is_float() || base == Base::Bool) && !self.breaks_rule() {
                    Base::Int
                } else {
                    base
                };
                if self.dice.chance(50) {
                    ids.push(self.field(base.of(self.dice.between(1, 3)), semantic));
                }
            }
            if !ids.is_empty() && self.dice.chance(40) {
                ids = vec![self.wrap_in_struct(ids)];
            }
            for field in &ids {
                self.input(entry, field);
            }
        }
        self.globals
            .push(Node::declaration("RWStructuredBuffer<float4> results;", []));
        entry
            .closing
            .push(Node::statement("results[thread] = sum;", []));
    }
}
