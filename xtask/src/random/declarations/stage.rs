//! The entry point of each stage.

use hlslc_reduce::Role;

use super::access::Place;
use super::memory::THREADS;
use super::signature::{Field, Port};
use super::types::{Base, Type};
use super::{Generator, Model, Node, ShaderKind, Topic};

/// A tessellator's domain, its factors for edges and for the inside, its coordinates, and the primitives it can make.
type Domain = (&'static str, u32, u32, u32, &'static [&'static str]);

const DOMAINS: [Domain; 3] = [
    ("isoline", 2, 0, 2, &["line", "point"]),
    ("tri", 3, 1, 3, &["triangle_cw", "triangle_ccw", "point"]),
    ("quad", 4, 2, 2, &["triangle_cw", "triangle_ccw", "point"]),
];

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
struct Entry {
    attributes: Vec<Node>,
    parameters: Vec<Node>,
    result: Option<Field>,
    inputs: Vec<Place>,
    /// The statements that write the outputs.
    closing: Vec<Node>,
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

    fn function(&mut self, name: &str, mut entry: Entry, body: Vec<Node>) {
        let mut statements = vec![Node::fixed(
            "float4 sum = $;\n",
            [Node::new(
                Role::Value("float4".into()),
                "start.xyzw * 1.5",
                [],
            )],
        )];
        for input in &entry.inputs {
            statements.push(self.read_foreign(input));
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

    fn position_field(&mut self) -> Field {
        let is_legacy = self.model < Model::Level9 && self.dice.chance(70);
        self.field(
            Base::Float.of(4),
            if is_legacy { "POSITION" } else { "SV_Position" },
        )
    }

    fn input(&self, entry: &mut Entry, field: &Field) {
        let direction = self.perhaps(10, &["in ", "const "]);
        entry.parameters.push(Node::optional(
            "$$",
            [direction, self.field_declarator(field)],
        ));
        entry.inputs.push(field.place());
    }

    fn inputs(&mut self, entry: &mut Entry, port: Port, required: Vec<Field>) {
        for field in self.fields(port, required) {
            self.input(entry, &field);
        }
    }

    /// Perhaps a parameter of its own for a system value.
    fn system_input(&mut self, entry: &mut Entry, ty: Type, semantic: &str) {
        if self.dice.chance(40) {
            let field = self.field(ty, semantic);
            self.input(entry, &field);
        }
    }

    /// Statements that give an output its value.
    fn produce(&mut self, place: &Place) -> Node {
        if self.sometimes(Topic::Signatures, 6) && self.allows(Model::Four) {
            // The rest stays unwritten.
            let (path, leaf) = self.dice.pick(&place.ty.leaves());
            return self.fill(&place.within(format!("${path}"), leaf));
        }
        let filling = self.fill(place);
        if self.sometimes(Topic::Signatures, 25) {
            Node::list(vec![filling, self.write(place.clone())], "")
        } else {
            filling
        }
    }

    fn outputs(&mut self, entry: &mut Entry, port: Port, required: Vec<Field>) {
        let mut fields = self.fields(port, required);
        // A hull shader's control point is its result.
        let result = if port == Port::Point || self.dice.chance(30) {
            Some(self.bundle(std::mem::take(&mut fields)))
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
                entry.closing.push(self.write_some(&field.place()));
                continue;
            }
            entry
                .parameters
                .push(Node::optional("out $", [self.field_declarator(&field)]));
            entry
                .closing
                .push(Node::optional("$", [self.produce(&field.place())]));
        }
        if let Some(field) = &result {
            let text = format!(
                "{};\n$return {};\n",
                field.ty.declare(&field.name),
                field.name
            );
            entry
                .closing
                .push(Node::fixed(text, [self.produce(&field.place())]));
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
        let is_interpolated =
            |(_, leaf): &(String, Type)| matches!(leaf, Type::Vector(Base::Float, 2));
        let leaves = entry.inputs.iter().flat_map(|input| {
            let leaves = input.ty.leaves().into_iter().filter(is_interpolated);
            leaves.map(|(path, leaf)| input.within(format!("${path}"), leaf))
        });
        if let Some(leaf) = self
            .dice
            .pick_any(leaves)
            .filter(|_| self.dice.chance(30) && self.allows(Model::Five))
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
            entry.inputs.push(field.place());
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
            let topologies = ["Point", "Line", "Triangle"];
            let topology = self.dice.pick(if streams > 1 && !self.slips() {
                &topologies[..1]
            } else {
                &topologies
            });
            let required = self
                .dice
                .chance(70)
                .then(|| self.position_field())
                .into_iter()
                .collect();
            let fields = self.fields(Port::GeometryOutput, required);
            let vertex = self.bundle(fields);
            let stream = self.name("stream");
            entry.parameters.push(Node::optional(
                format!("inout {topology}Stream<{}> {stream}", vertex.ty),
                [],
            ));
            let append = format!("{stream}.Append({});", vertex.name);
            let restart = self.perhaps(30, &[&format!("{stream}.RestartStrip();\n")]);
            let second =
                Node::statement(format!("$${append}"), [restart, self.write(vertex.place())]);
            let text = format!("{};\n${append}\n$", vertex.ty.declare(&vertex.name));
            entry.closing.push(Node::declaration(
                text,
                [self.fill(&vertex.place()), second],
            ));
        }
    }

    fn tessellation_factors(&mut self, (_, edges, inside, ..): Domain) -> Vec<Field> {
        let float = Base::Float.of(1);
        let mut fields = vec![self.field(float.clone().array(edges), "SV_TessFactor")];
        if inside > 0 {
            let ty = if inside == 1 && self.dice.chance(70) {
                float
            } else {
                float.array(inside)
            };
            fields.push(self.field(ty, "SV_InsideTessFactor"));
        }
        fields
    }

    /// `template` is `InputPatch` or `OutputPatch`.
    fn patch(&mut self, entry: &mut Entry, template: &str, point: &Type, points: u32) -> String {
        let name = self.name("patch");
        let text = format!("${template}<{point}, {points}> {name}");
        entry
            .parameters
            .push(Node::optional(text, [self.perhaps(40, &["const "])]));
        for _ in 0..2 {
            let index = if self.sometimes(Topic::Indexing, 40) {
                self.varying_index(points)
            } else {
                Node::text(self.dice.below(points).to_string())
            };
            entry.inputs.push(Place {
                node: Node::fixed(format!("{name}[$]"), [index]),
                ty: point.clone(),
            });
        }
        name
    }

    fn control_point(&mut self) -> Field {
        let fields = self.fields(Port::Point, Vec::new());
        self.bundle(fields)
    }

    fn hull(&mut self, entry: &mut Entry) {
        let domain = self.dice.pick(&DOMAINS);
        let input = self.control_point();
        // In a patch constant function FXC packs the distances of a patch as plain values.
        let is_input_plain = !self.has_distances;
        let input_points = self.dice.between(1, 4);
        // A copy of a `bool` may or may not keep which bits say true.
        let is_copy = !input.ty.has_booleans() && self.dice.chance(25);
        let output_points = if is_copy {
            input_points
        } else {
            self.dice.between(1, 4)
        };
        let patch = self.patch(entry, "InputPatch", &input.ty, input_points);
        entry
            .parameters
            .push(Node::optional("uint id : SV_OutputControlPointID", []));
        let own = Place::named(format!("{patch}[id]"), input.ty.clone());
        let output = if is_copy {
            entry.closing.push(Node::fixed("return $;\n", [own.node]));
            entry
                .result
                .insert(Field {
                    name: String::new(),
                    ty: input.ty.clone(),
                    ..input
                })
                .ty
                .clone()
        } else {
            entry
                .inputs
                .extend((output_points <= input_points).then_some(own));
            self.system_input(entry, Base::Uint.of(1), "SV_PrimitiveID");
            self.outputs(entry, Port::Point, Vec::new());
            entry
                .result
                .as_ref()
                .expect("a control point is a result")
                .ty
                .clone()
        };

        let mut constants = Entry::default();
        if is_input_plain && self.dice.chance(70) {
            self.patch(&mut constants, "InputPatch", &input.ty, input_points);
        }
        if !self.has_distances && self.dice.chance(40) {
            self.patch(&mut constants, "OutputPatch", &output, output_points);
        }
        self.system_input(&mut constants, Base::Uint.of(1), "SV_PrimitiveID");
        let factors = self.tessellation_factors(domain);
        self.outputs(&mut constants, Port::PatchConstant, factors);
        let body = if self.dice.chance(30) {
            self.body()
        } else {
            Vec::new()
        };
        self.function("constants", constants, body);

        let partitioning =
            self.dice
                .pick(&["integer", "pow2", "fractional_odd", "fractional_even"]);
        let topology = self.dice.pick(domain.4);
        entry.attributes.push(Node::text(format!(
            "[domain(\"{}\")] [partitioning(\"{partitioning}\")] [outputtopology(\"{topology}\")]\n\
             [outputcontrolpoints({output_points})] [patchconstantfunc(\"constants\")]\n",
            domain.0
        )));
        entry
            .attributes
            .push(self.perhaps(20, &["[maxtessfactor(15.0)]\n"]));
    }

    fn domain(&mut self, entry: &mut Entry) {
        let domain @ (name, _, _, coordinates, _) = self.dice.pick(&DOMAINS);
        entry
            .attributes
            .push(Node::text(format!("[domain(\"{name}\")]\n")));
        let point = self.control_point();
        self.patch(entry, "OutputPatch", &point.ty, self.dice.between(1, 4));
        self.system_input(entry, Base::Float.of(coordinates), "SV_DomainLocation");
        self.system_input(entry, Base::Uint.of(1), "SV_PrimitiveID");
        let factors = self.tessellation_factors(domain);
        self.inputs(entry, Port::PatchConstant, factors);
        let position = self.position_field();
        self.outputs(entry, Port::VertexOutput, vec![position]);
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
                let base = if (base.is_float() || base == Base::Bool) && !self.slips() {
                    Base::Int
                } else {
                    base
                };
                if self.dice.chance(50) {
                    ids.push(self.field(base.of(self.dice.between(1, 3)), semantic));
                }
            }
            if !ids.is_empty() && self.dice.chance(40) {
                ids = vec![self.bundle(ids)];
            }
            ids.iter().for_each(|field| self.input(entry, field));
        }
        self.globals
            .push(Node::declaration("RWStructuredBuffer<float4> results;", []));
        entry
            .closing
            .push(Node::statement("results[thread] = sum;", []));
    }
}
