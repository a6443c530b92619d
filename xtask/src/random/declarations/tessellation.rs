//! The entry points of hull and domain shaders, and the patch constant function.

use super::access::Operand;
use super::signature::{Field, Port};
use super::stage::Entry;
use super::types::{Base, Type};
use super::{Generator, Node, Topic};

/// A domain of the tessellator.
#[derive(Clone, Copy)]
struct Domain {
    name: &'static str,
    edge_factors: u32,
    inside_factors: u32,
    /// The width of `SV_DomainLocation`.
    coordinates: u32,
    /// The primitives that it can make.
    topologies: &'static [&'static str],
}

const SURFACE_TOPOLOGIES: &[&str] = &["triangle_cw", "triangle_ccw", "point"];

const DOMAINS: [Domain; 3] = [
    Domain {
        name: "isoline",
        edge_factors: 2,
        inside_factors: 0,
        coordinates: 2,
        topologies: &["line", "point"],
    },
    Domain {
        name: "tri",
        edge_factors: 3,
        inside_factors: 1,
        coordinates: 3,
        topologies: SURFACE_TOPOLOGIES,
    },
    Domain {
        name: "quad",
        edge_factors: 4,
        inside_factors: 2,
        coordinates: 2,
        topologies: SURFACE_TOPOLOGIES,
    },
];

impl Generator {
    fn tessellation_factors(&mut self, domain: Domain) -> Vec<Field> {
        let float = Base::Float.of(1);
        let edges = float.clone().array(domain.edge_factors);
        let mut fields = vec![self.field(edges, "SV_TessFactor")];
        if domain.inside_factors > 0 {
            let is_scalar = domain.inside_factors == 1 && self.dice.chance(70);
            let ty = if is_scalar {
                float
            } else {
                float.array(domain.inside_factors)
            };
            fields.push(self.field(ty, "SV_InsideTessFactor"));
        }
        fields
    }

    /// Adds a patch to the parameters, and gives its name. `template` is `InputPatch` or
    /// `OutputPatch`.
    fn patch(&mut self, entry: &mut Entry, template: &str, point: &Type, points: u32) -> String {
        let name = self.name("patch");
        let text = format!("${template}<{point}, {points}> {name}");
        entry
            .parameters
            .push(Node::optional(text, [self.optional_word(40, &["const "])]));
        for _ in 0..2 {
            let index = if self.sometimes(Topic::Indexing, 40) {
                self.varying_index(points)
            } else {
                Node::text(self.dice.below(points).to_string())
            };
            entry.inputs.push(Operand::new(
                Node::fixed(format!("{name}[$]"), [index]),
                point.clone(),
            ));
        }
        name
    }

    fn control_point(&mut self) -> Field {
        let fields = self.fields(Port::Point, Vec::new());
        self.wrap_in_struct(fields)
    }

    pub(super) fn hull(&mut self, entry: &mut Entry) {
        let domain = self.dice.pick(&DOMAINS);
        let input = self.control_point();
        let input_has_distances = self.has_distances;
        let input_points = self.dice.between(1, 4);
        // A copy of a `bool` need not keep its bits, so a point that has one is not passed through.
        let passes_through = !input.ty.has_booleans() && self.dice.chance(25);
        let output_points = if passes_through {
            input_points
        } else {
            self.dice.between(1, 4)
        };
        let patch = self.patch(entry, "InputPatch", &input.ty, input_points);
        entry
            .parameters
            .push(Node::optional("uint id : SV_OutputControlPointID", []));
        let own_point = Operand::named(format!("{patch}[id]"), input.ty.clone());
        if passes_through {
            entry
                .closing
                .push(Node::fixed("return $;\n", [own_point.node]));
            entry.result = Some(Field {
                name: String::new(),
                ty: own_point.ty,
                ..input
            });
        } else {
            if output_points <= input_points {
                entry.inputs.push(own_point);
            }
            self.system_input(entry, Base::Uint.of(1), "SV_PrimitiveID");
            self.outputs(entry, Port::Point, Vec::new());
        }
        let output = entry.result.as_ref().expect("a control point is a result");

        // FXC mislays clip and cull distances in the patches that a patch constant function reads.
        let mut constants = Entry::default();
        if !input_has_distances && self.dice.chance(70) {
            self.patch(&mut constants, "InputPatch", &input.ty, input_points);
        }
        if !self.has_distances && self.dice.chance(40) {
            self.patch(&mut constants, "OutputPatch", &output.ty, output_points);
        }
        self.patch_constant_function(constants, domain);
        entry
            .attributes
            .extend(self.hull_attributes(domain, output_points));
    }

    /// Defines the function `constants`. `entry` already has the patches that it reads.
    fn patch_constant_function(&mut self, mut entry: Entry, domain: Domain) {
        self.system_input(&mut entry, Base::Uint.of(1), "SV_PrimitiveID");
        let factors = self.tessellation_factors(domain);
        self.outputs(&mut entry, Port::PatchConstant, factors);
        let body = if self.dice.chance(30) {
            self.body()
        } else {
            Vec::new()
        };
        self.function("constants", entry, body);
    }

    fn hull_attributes(&self, domain: Domain, output_points: u32) -> [Node; 2] {
        let partitioning =
            self.dice
                .pick(&["integer", "pow2", "fractional_odd", "fractional_even"]);
        let topology = self.dice.pick(domain.topologies);
        let required = Node::text(format!(
            "[domain(\"{}\")] [partitioning(\"{partitioning}\")] [outputtopology(\"{topology}\")]\n\
             [outputcontrolpoints({output_points})] [patchconstantfunc(\"constants\")]\n",
            domain.name
        ));
        [
            required,
            self.optional_word(20, &["[maxtessfactor(15.0)]\n"]),
        ]
    }

    pub(super) fn domain(&mut self, entry: &mut Entry) {
        let domain = self.dice.pick(&DOMAINS);
        let attribute = format!("[domain(\"{}\")]\n", domain.name);
        entry.attributes.push(Node::text(attribute));
        let point = self.control_point();
        let points = self.dice.between(1, 4);
        self.patch(entry, "OutputPatch", &point.ty, points);
        self.system_input(
            entry,
            Base::Float.of(domain.coordinates),
            "SV_DomainLocation",
        );
        self.system_input(entry, Base::Uint.of(1), "SV_PrimitiveID");
        let factors = self.tessellation_factors(domain);
        self.inputs(entry, Port::PatchConstant, factors);
        let position = self.position_field();
        self.outputs(entry, Port::VertexOutput, vec![position]);
    }
}
