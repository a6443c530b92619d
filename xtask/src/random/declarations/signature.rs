//! The inputs and outputs of a stage: semantics, system values and modifiers, loose or in nested structs.

use super::access::Place;
use super::types::{Base, Struct, Type};
use super::{Generator, Model, Node, ShaderKind, Topic};

/// A set of values that enter or leave a stage together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    VertexInput,
    /// What a vertex or a domain shader writes.
    VertexOutput,
    /// A vertex of a primitive, or a control point.
    Point,
    GeometryOutput,
    PatchConstant,
    PixelInput,
    PixelOutput,
}

/// A semantic, the first model that has it, the types that it may have, and where it may stand.
type SystemValue = (&'static str, Model, &'static [(Base, u32)], &'static [Port]);

const FLOAT: &[(Base, u32)] = &[(Base::Float, 1)];
const UINT: &[(Base, u32)] = &[(Base::Uint, 1)];
const DISTANCES: &[(Base, u32)] = &[(Base::Float, 1), (Base::Float, 2), (Base::Float, 3)];
const RASTERISED: &[Port] = &[
    Port::VertexOutput,
    Port::Point,
    Port::GeometryOutput,
    Port::PixelInput,
];

const SYSTEM_VALUES: [SystemValue; 15] = [
    ("SV_Position", Model::Four, &[(Base::Float, 4)], RASTERISED),
    ("SV_ClipDistance", Model::Four, DISTANCES, RASTERISED),
    ("SV_ClipDistance1", Model::Four, DISTANCES, RASTERISED),
    ("SV_CullDistance", Model::Four, DISTANCES, RASTERISED),
    ("SV_RenderTargetArrayIndex", Model::Four, UINT, RASTERISED),
    ("SV_ViewportArrayIndex", Model::Four, UINT, RASTERISED),
    ("SV_VertexID", Model::Four, UINT, &[Port::VertexInput]),
    ("SV_InstanceID", Model::Four, UINT, &[Port::VertexInput]),
    (
        "SV_PrimitiveID",
        Model::Four,
        UINT,
        &[Port::GeometryOutput, Port::PixelInput],
    ),
    (
        "SV_IsFrontFace",
        Model::Four,
        &[(Base::Bool, 1), (Base::Uint, 1)],
        &[Port::GeometryOutput, Port::PixelInput],
    ),
    ("SV_SampleIndex", Model::FourOne, UINT, &[Port::PixelInput]),
    (
        "SV_Coverage",
        Model::Five,
        &[(Base::Uint, 1)],
        &[Port::PixelInput, Port::PixelOutput],
    ),
    (
        "SV_InnerCoverage",
        Model::Five,
        &[(Base::Uint, 1)],
        &[Port::PixelInput],
    ),
    (
        "SV_StencilRef",
        Model::Five,
        &[(Base::Uint, 1)],
        &[Port::PixelOutput],
    ),
    ("SV_Depth", Model::Four, FLOAT, &[Port::PixelOutput]),
];

/// Those of Direct3D 9, which later models take for names like any other.
const LEGACY_VALUES: [SystemValue; 5] = [
    ("PSIZE", Model::Two, FLOAT, &[Port::VertexOutput]),
    ("FOG", Model::Two, FLOAT, &[Port::VertexOutput]),
    (
        "VPOS",
        Model::Three,
        &[(Base::Float, 2)],
        &[Port::PixelInput],
    ),
    ("VFACE", Model::Three, FLOAT, &[Port::PixelInput]),
    ("DEPTH", Model::Two, FLOAT, &[Port::PixelOutput]),
];

/// A parameter or a member of a struct.
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub modifiers: Node,
    /// With its colon.
    pub semantic: Node,
}

impl Field {
    pub fn place(&self) -> Place {
        Place::named(&self.name, self.ty.clone())
    }
}

/// A name for the application's own values, the next free index, and the number of indices that it has.
type Usage = (&'static str, u32, u32);

impl Generator {
    pub(super) fn field(&mut self, ty: Type, semantic: &str) -> Field {
        Field {
            name: self.name("v"),
            ty,
            modifiers: Node::text(""),
            semantic: Node::text(format!(" : {semantic}")),
        }
    }

    /// As in `centroid float2 v1 : TEXCOORD3`.
    pub(super) fn field_declarator(&self, field: &Field) -> Node {
        Node::fixed(
            "$$$",
            [
                field.modifiers.clone(),
                self.declarator(&field.ty, &field.name),
                field.semantic.clone(),
            ],
        )
    }

    fn usages(&self, port: Port) -> Vec<Usage> {
        let is_legacy = self.model < Model::Level9;
        let names: &[(&str, u32)] = match port {
            Port::PixelOutput if is_legacy => {
                &[(self.dice.pick(&["COLOR", "COLOR", "SV_Target"]), 4)]
            }
            Port::PixelOutput => &[("SV_Target", if self.is_small() { 1 } else { 4 })],
            Port::VertexInput if is_legacy => &[
                ("TEXCOORD", 8),
                ("POSITION", 2),
                ("normal", 2),
                ("BLENDWEIGHT", 2),
            ],
            _ if self.model == Model::Two => &[("TEXCOORD", 8), ("COLOR", 2)],
            _ if is_legacy => &[("TEXCOORD", 8), ("COLOR", 2), ("Normal", 4), ("TANGENT", 4)],
            _ => &[
                ("TEXCOORD", 16),
                ("COLOR", 8),
                ("Custom", 16),
                ("POSITION", 8),
                ("a_1b", 8),
            ],
        };
        names
            .iter()
            .map(|&(name, count)| (name, 0, count))
            .collect()
    }

    /// The fields of `port`, with the `required` ones among them. Some are structs of several.
    pub(super) fn fields(&mut self, port: Port, mut required: Vec<Field>) -> Vec<Field> {
        let is_varied = self.has(Topic::Signatures);
        let mut usages = self.usages(port);
        let mut registers = if self.model < Model::Four { 7 } else { 12 };
        let least = u32::from(required.is_empty());
        for _ in 0..if is_varied {
            self.dice.between(least, 4)
        } else {
            1
        } {
            required.extend(self.user_field(port, &mut usages, &mut registers));
        }
        let mut fields = required;
        if is_varied {
            fields.extend(self.system_fields(port));
            self.dice.shuffle(&mut fields);
            for _ in 0..self.dice.below(3) {
                let first = self.dice.below(fields.len() as u32) as usize;
                let last = self.dice.between(first as u32, fields.len() as u32 - 1) as usize;
                let members = fields.drain(first..=last).collect();
                fields.insert(first, self.bundle(members));
            }
        }
        fields
    }

    fn system_fields(&mut self, port: Port) -> Vec<Field> {
        let table = if self.model < Model::Level9 {
            &LEGACY_VALUES[..]
        } else {
            &SYSTEM_VALUES
        };
        let mut fields = Vec::new();
        for &(semantic, since, types, ports) in table {
            let is_taken = semantic == "SV_Position"
                && matches!(port, Port::VertexOutput | Port::GeometryOutput);
            // FXC takes only the first index of a distance in a control point.
            if semantic == "SV_ClipDistance1"
                && port == Port::Point
                && self.kind != ShaderKind::Geometry
            {
                continue;
            }
            let is_allowed = ports.contains(&port) && self.model >= since && !is_taken;
            if !self
                .dice
                .chance(if semantic == "SV_Position" { 50 } else { 14 })
                || !(is_allowed || self.slips())
            {
                continue;
            }
            let semantic = match semantic {
                "SV_Depth" if self.allows(Model::Five) => {
                    self.dice
                        .pick(&["SV_Depth", "SV_DepthGreaterEqual", "SV_DepthLessEqual"])
                }
                other => other,
            };
            let (base, width) = if self.slips() {
                (self.base(), self.dice.between(1, 4))
            } else {
                self.dice.pick(types)
            };
            let ty = if types == DISTANCES && self.dice.chance(8) {
                base.of(1).array(1)
            } else {
                base.of(width)
            };
            let spelling = if self.dice.chance(15) {
                semantic.to_ascii_uppercase()
            } else {
                semantic.to_owned()
            };
            self.has_distances |= types == DISTANCES;
            let mut field = self.field(ty, &spelling);
            if self.dice.chance(25) {
                field.modifiers = self.modifiers(port, &field.ty);
            }
            fields.push(field);
        }
        fields
    }

    /// A field with one of `usages`, in no more than the `registers` that are left.
    fn user_field(
        &mut self,
        port: Port,
        usages: &mut [Usage],
        registers: &mut u32,
    ) -> Option<Field> {
        let free = usages.iter_mut().filter(|(_, next, count)| next < count);
        let (name, next, count) = self.dice.pick_any(free).filter(|_| *registers > 0)?;
        // Direct3D 9's targets leave no gaps.
        let may_skip =
            self.has(Topic::Signatures) && (port != Port::PixelOutput || self.allows(Model::Four));
        let index = if self.slips() {
            0
        } else {
            *next + u32::from(may_skip && *next + 1 < *count && self.dice.chance(20))
        };
        let ty = self.varying_type(port, (*count - index).min(*registers));
        *next = index + ty.registers();
        *registers -= ty.registers();
        let semantic = if index == 0 && self.dice.chance(50) {
            name.to_string()
        } else {
            format!("{name}{index}")
        };
        Some(Field {
            modifiers: self.modifiers(port, &ty),
            ..self.field(ty, &semantic)
        })
    }

    fn varying_type(&mut self, port: Port, registers: u32) -> Type {
        let is_colour = port == Port::PixelOutput && !self.allows(Model::Four);
        match self.dice.below(100) {
            _ if !self.has(Topic::Signatures) => Base::Float.of(4),
            0..15 if registers >= 2 => {
                let length = self.dice.between(1, registers.min(3));
                self.varying_type(port, registers / length).array(length)
            }
            // The semantic of the whole counts on through the members, and overrides their own.
            15..27 if registers >= 2 => {
                let members = (0..2).map(|at| {
                    let ty = self.varying_type(port, registers / 2);
                    let semantic = self.perhaps(40, &[&format!(" : TEXCOORD{}", 4 * at)]);
                    Field {
                        modifiers: self.modifiers(port, &ty),
                        semantic,
                        name: self.name("v"),
                        ty,
                    }
                });
                let members = members.collect();
                self.bundle(members).ty
            }
            _ if is_colour => self.dice.pick(&[Base::Float, Base::Half]).of(4),
            _ => {
                let base = match self.base() {
                    Base::Double if !self.slips() => Base::Float,
                    Base::Bool if port == Port::PixelOutput && !self.slips() => Base::Uint,
                    base if !base.is_float()
                        && port != Port::VertexInput
                        && !self.allows(Model::Four) =>
                    {
                        Base::Float
                    }
                    base => base,
                };
                Some(self.numeric(base))
                    .filter(|ty| ty.registers() <= registers)
                    .unwrap_or(base.of(2))
            }
        }
    }

    fn modifiers(&self, port: Port, ty: &Type) -> Node {
        let percent = match port {
            _ if !self.has(Topic::Signatures) => 0,
            Port::PixelInput | Port::VertexOutput | Port::GeometryOutput
                if self.model >= Model::Four =>
            {
                35
            }
            _ => 5,
        };
        let words = [
            "nointerpolation ",
            "precise ",
            "centroid ",
            "linear ",
            "noperspective ",
            "noperspective centroid ",
            "linear centroid ",
            "sample ",
            "noperspective sample ",
        ];
        let count = match ty.scalars().iter().all(|base| base.is_float()) || self.slips() {
            true if self.allows(Model::FourOne) => words.len(),
            true => words.len() - 2,
            false => 2,
        };
        let words = words[..count]
            .iter()
            .copied()
            .filter(|&word| word != "precise " || !ty.has_minimum_precision());
        self.perhaps(percent, &words.collect::<Vec<_>>())
    }

    /// One field, with no semantic, whose type is a new struct of `members`.
    pub(super) fn bundle(&mut self, mut members: Vec<Field>) -> Field {
        let mut it = Struct::default();
        if members.len() > 1 && self.sometimes(Topic::Signatures, 8) {
            let parent = self.bundle(vec![members.remove(0)]).ty;
            if let Type::Struct(inherited) = &parent {
                it = Struct {
                    parent: Some(parent.clone()),
                    ..Struct::clone(inherited)
                };
            }
        }
        let lines = members
            .iter()
            .map(|field| Node::declaration("$;", [self.field_declarator(field)]))
            .collect();
        it.members
            .extend(members.into_iter().map(|field| (field.name, field.ty)));
        let ty = self.declare_struct(it, lines);
        let percent = if self.has(Topic::Signatures) && self.kind == ShaderKind::Pixel {
            6
        } else {
            0
        };
        Field {
            name: self.name("v"),
            ty,
            modifiers: self.perhaps(percent, &["nointerpolation "]),
            semantic: Node::text(""),
        }
    }
}
