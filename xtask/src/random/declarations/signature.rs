//! The inputs and outputs of a stage: semantics, system values and modifiers, loose or in nested
//! structs.

use super::access::Operand;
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

/// A semantic that the system gives a meaning.
#[derive(Clone, Copy)]
struct SystemValue {
    semantic: &'static str,
    /// The first model that has it.
    since: Model,
    /// The bases and widths that it may have.
    types: &'static [(Base, u32)],
    ports: &'static [Port],
}

const fn value(
    semantic: &'static str,
    since: Model,
    types: &'static [(Base, u32)],
    ports: &'static [Port],
) -> SystemValue {
    SystemValue {
        semantic,
        since,
        types,
        ports,
    }
}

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
    value("SV_Position", Model::Four, &[(Base::Float, 4)], RASTERISED),
    value("SV_ClipDistance", Model::Four, DISTANCES, RASTERISED),
    value("SV_ClipDistance1", Model::Four, DISTANCES, RASTERISED),
    value("SV_CullDistance", Model::Four, DISTANCES, RASTERISED),
    value("SV_RenderTargetArrayIndex", Model::Four, UINT, RASTERISED),
    value("SV_ViewportArrayIndex", Model::Four, UINT, RASTERISED),
    value("SV_VertexID", Model::Four, UINT, &[Port::VertexInput]),
    value("SV_InstanceID", Model::Four, UINT, &[Port::VertexInput]),
    value(
        "SV_PrimitiveID",
        Model::Four,
        UINT,
        &[Port::GeometryOutput, Port::PixelInput],
    ),
    value(
        "SV_IsFrontFace",
        Model::Four,
        &[(Base::Bool, 1), (Base::Uint, 1)],
        &[Port::GeometryOutput, Port::PixelInput],
    ),
    value("SV_SampleIndex", Model::FourOne, UINT, &[Port::PixelInput]),
    value(
        "SV_Coverage",
        Model::Five,
        UINT,
        &[Port::PixelInput, Port::PixelOutput],
    ),
    value("SV_InnerCoverage", Model::Five, UINT, &[Port::PixelInput]),
    value("SV_StencilRef", Model::Five, UINT, &[Port::PixelOutput]),
    value("SV_Depth", Model::Four, FLOAT, &[Port::PixelOutput]),
];

/// Direct3D 9's system values. Later models take these for names like any other.
const LEGACY_VALUES: [SystemValue; 5] = [
    value("PSIZE", Model::Two, FLOAT, &[Port::VertexOutput]),
    value("FOG", Model::Two, FLOAT, &[Port::VertexOutput]),
    value(
        "VPOS",
        Model::Three,
        &[(Base::Float, 2)],
        &[Port::PixelInput],
    ),
    value("VFACE", Model::Three, FLOAT, &[Port::PixelInput]),
    value("DEPTH", Model::Two, FLOAT, &[Port::PixelOutput]),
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
    pub fn operand(&self) -> Operand {
        Operand::named(&self.name, self.ty.clone())
    }
}

/// A semantic for the application's own values, such as `TEXCOORD`.
struct Usage {
    name: &'static str,
    /// The first index that is still free.
    next: u32,
    /// How many indices it has.
    count: u32,
}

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
            Port::PixelOutput => &[("SV_Target", if self.has_model_2_limits() { 1 } else { 4 })],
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
            .map(|&(name, count)| Usage {
                name,
                next: 0,
                count,
            })
            .collect()
    }

    /// The fields of `port`, with the `required` ones among them. Some are structs of several.
    pub(super) fn fields(&mut self, port: Port, mut required: Vec<Field>) -> Vec<Field> {
        let is_varied = self.has(Topic::Signatures);
        let mut usages = self.usages(port);
        let mut registers = if self.model < Model::Four { 7 } else { 12 };
        let least = u32::from(required.is_empty());
        let user_fields = if is_varied {
            self.dice.between(least, 4)
        } else {
            1
        };
        for _ in 0..user_fields {
            required.extend(self.user_field(port, &mut usages, &mut registers));
        }
        let mut fields = required;
        if is_varied {
            fields.extend(self.system_fields(port));
            self.dice.shuffle(&mut fields);
            // Wrap runs of fields in structs, which may nest.
            for _ in 0..self.dice.below(3) {
                let first = self.dice.below(fields.len() as u32) as usize;
                let last = self.dice.between(first as u32, fields.len() as u32 - 1) as usize;
                let members = fields.drain(first..=last).collect();
                fields.insert(first, self.wrap_in_struct(members));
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
        for &SystemValue {
            semantic,
            since,
            types,
            ports,
        } in table
        {
            // These ports get their position from the caller.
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
            let percent = if semantic == "SV_Position" { 50 } else { 14 };
            let is_chosen = self.dice.chance(percent) && (is_allowed || self.breaks_rule());
            if !is_chosen {
                continue;
            }
            let semantic = match semantic {
                "SV_Depth" if self.allows(Model::Five) => {
                    self.dice
                        .pick(&["SV_Depth", "SV_DepthGreaterEqual", "SV_DepthLessEqual"])
                }
                other => other,
            };
            let (base, width) = if self.breaks_rule() {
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
        let free = usages.iter_mut().filter(|usage| usage.next < usage.count);
        let Usage { name, next, count } = self.dice.pick_any(free)?;
        if *registers == 0 {
            return None;
        }
        // Direct3D 9's targets leave no gaps.
        let may_skip =
            self.has(Topic::Signatures) && (port != Port::PixelOutput || self.allows(Model::Four));
        let index = if self.breaks_rule() {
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
            // A struct's semantic overrides those of its members, which take its indices in turn.
            15..27 if registers >= 2 => {
                let members = (0..2).map(|at| {
                    let ty = self.varying_type(port, registers / 2);
                    let semantic = self.optional_word(40, &[&format!(" : TEXCOORD{}", 4 * at)]);
                    Field {
                        modifiers: self.modifiers(port, &ty),
                        semantic,
                        name: self.name("v"),
                        ty,
                    }
                });
                let members = members.collect();
                self.wrap_in_struct(members).ty
            }
            _ if is_colour => self.dice.pick(&[Base::Float, Base::Half]).of(4),
            _ => {
                let base = match self.base() {
                    Base::Double if !self.breaks_rule() => Base::Float,
                    Base::Bool if port == Port::PixelOutput && !self.breaks_rule() => Base::Uint,
                    base if !base.is_float()
                        && port != Port::VertexInput
                        && !self.allows(Model::Four) =>
                    {
                        Base::Float
                    }
                    base => base,
                };
                self.numeric(base).within_registers(registers, base.of(2))
            }
        }
    }

    /// Perhaps an interpolation mode or `precise`.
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
        // Only floats can be interpolated, and the last two words need model 4.1.
        let is_interpolated = ty.scalars().iter().all(|base| base.is_float()) || self.breaks_rule();
        let count = if !is_interpolated {
            2
        } else if self.allows(Model::FourOne) {
            words.len()
        } else {
            words.len() - 2
        };
        let words = words[..count]
            .iter()
            .copied()
            .filter(|&word| word != "precise " || !ty.has_minimum_precision());
        self.optional_word(percent, &words.collect::<Vec<_>>())
    }

    /// One field, with no semantic, whose type is a new struct of `members`.
    pub(super) fn wrap_in_struct(&mut self, mut members: Vec<Field>) -> Field {
        let mut record = Struct::default();
        if members.len() > 1 && self.sometimes(Topic::Signatures, 8) {
            let parent = self.wrap_in_struct(vec![members.remove(0)]).ty;
            record = Struct::deriving(&parent);
        }
        let lines = members
            .iter()
            .map(|field| Node::declaration("$;", [self.field_declarator(field)]))
            .collect();
        record
            .members
            .extend(members.into_iter().map(|field| (field.name, field.ty)));
        let ty = self.declare_struct(record, lines);
        let percent = if self.has(Topic::Signatures) && self.kind == ShaderKind::Pixel {
            6
        } else {
            0
        };
        Field {
            name: self.name("v"),
            ty,
            modifiers: self.optional_word(percent, &["nointerpolation "]),
            semantic: Node::text(""),
        }
    }
}
