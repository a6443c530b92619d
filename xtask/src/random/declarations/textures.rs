//! Textures and samplers of every shape, and the methods and functions that read them.

use hlslc::Flags;

use super::access::Operand;
use super::types::{Base, Struct, Type};
use super::{Generator, Model, Node, ShaderKind, Switch, Topic};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Mipmapped,
    Cube,
    Multisampled,
    Buffer,
}

#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    since: Model,
    layout: Layout,
    /// Without the layer.
    axes: u32,
}

impl Shape {
    const fn new(name: &'static str, since: Model, layout: Layout, axes: u32) -> Self {
        Self {
            name,
            since,
            layout,
            axes,
        }
    }

    fn coordinates(self) -> u32 {
        self.axes + u32::from(self.name.ends_with("Array"))
    }
}

const SHAPES: [Shape; 12] = [
    Shape::new("Texture1D", Model::Two, Layout::Mipmapped, 1),
    Shape::new("Texture2D", Model::Two, Layout::Mipmapped, 2),
    Shape::new("Texture2D", Model::Two, Layout::Mipmapped, 2),
    Shape::new("Texture3D", Model::Two, Layout::Mipmapped, 3),
    Shape::new("TextureCube", Model::Two, Layout::Cube, 3),
    Shape::new("Texture1DArray", Model::Four, Layout::Mipmapped, 1),
    Shape::new("Texture2DArray", Model::Four, Layout::Mipmapped, 2),
    Shape::new("TextureCubeArray", Model::FourOne, Layout::Cube, 3),
    Shape::new("Texture2DMS", Model::Four, Layout::Multisampled, 2),
    Shape::new("Texture2DMSArray", Model::Four, Layout::Multisampled, 2),
    Shape::new("Buffer", Model::Four, Layout::Buffer, 1),
    Shape::new("Buffer", Model::Four, Layout::Buffer, 1),
];

/// Direct3D 9's sampler types, the functions that read them, and the coordinates that those take.
const LEGACY_SAMPLERS: [(&str, &str, u32); 5] = [
    ("sampler1D", "tex1D", 1),
    ("sampler2D", "tex2D", 2),
    ("sampler", "tex2D", 2),
    ("sampler3D", "tex3D", 3),
    ("samplerCUBE", "texCUBE", 3),
];

/// A method that reads a texture through a sampler.
#[derive(Clone, Copy)]
struct Method<'a> {
    name: &'static str,
    /// The arguments after the position, each with its comma.
    arguments: &'a str,
    result: &'a Type,
    /// The arguments between the offset and a residency status.
    before_status: &'static str,
}

impl Generator {
    pub(super) fn texture(&mut self) -> Option<Node> {
        if self.has_model_2_limits() && self.kind == ShaderKind::Vertex && !self.breaks_rule() {
            return None;
        }
        let legacy_percent = if self.model < Model::Level9 { 65 } else { 5 };
        if self.dice.chance(legacy_percent) && self.model < Model::FiveOne {
            return self.legacy_sampler();
        }
        let shape = self
            .dice
            .pick_any(SHAPES.into_iter().filter(|shape| self.allows(shape.since)))?;
        let (texel, spelling) = self.texel();
        let ty = match shape.layout {
            Layout::Multisampled if self.model == Model::Four || self.dice.chance(50) => {
                format!("{}<{spelling}, {}>", shape.name, self.dice.pick(&[2, 4, 8]))
            }
            Layout::Mipmapped | Layout::Cube if spelling == "float4" && self.dice.chance(70) => {
                shape.name.to_owned()
            }
            _ => format!("{}<{spelling} >", shape.name),
        };
        self.with_resource(&ty, 't', |this, texture| {
            let reads = (0..this.dice.pick(&[1, 1, 1, 2]))
                .map(|_| this.read_texture(shape, &texel, texture.clone()));
            Node::list(reads.collect(), "")
        })
    }

    /// The type of a typed resource's elements, and how its declaration spells it.
    pub(super) fn texel(&mut self) -> (Type, String) {
        let base = match self.base() {
            Base::Bool | Base::Double if !self.breaks_rule() => Base::Float,
            base if !base.is_float() && !self.allows(Model::Four) => Base::Float,
            base => base,
        };
        let ty = match self.dice.below(100) {
            0..35 => Base::Float.of(4),
            35..45 if self.allows(Model::Four) => {
                let (rows, columns) =
                    self.dice
                        .pick(&[(2, 2), (2, 2), (2, 2), (1, 3), (4, 1), (2, 1)]);
                Type::Matrix(base, rows, columns)
            }
            45..50 if self.allows(Model::Four) => {
                let members: Vec<_> = (0..2)
                    .map(|_| (self.name("m"), base.of(self.dice.between(1, 2))))
                    .collect();
                let lines = members
                    .iter()
                    .map(|(name, ty)| Node::declaration(ty.declare(name) + ";", []))
                    .collect();
                self.declare_struct(
                    Struct {
                        members,
                        ..Struct::default()
                    },
                    lines,
                )
            }
            _ => base.of(self.dice.between(1, 4)),
        };
        let prefix = match ty {
            Type::Scalar(Base::Float) | Type::Vector(Base::Float, _) if self.dice.chance(12) => {
                self.dice.pick(&["unorm ", "snorm "])
            }
            _ => "",
        };
        let spelling = match ty {
            Type::Matrix(..) if self.sometimes(Topic::MatrixOrder, 40) => {
                self.alias(ty.clone()).to_string()
            }
            _ => format!("{prefix}{ty}"),
        };
        (ty, spelling)
    }

    /// Coordinates to sample at.
    fn position(&self, width: u32) -> String {
        format!(
            "{}.{}",
            self.dice.pick(&["start", "sum"]),
            self.lanes(4, width)
        )
    }

    /// Integer coordinates: `first`, and then small constants.
    pub(super) fn address(&self, width: u32, first: &str) -> String {
        let rest: String = (1..width)
            .map(|_| format!(", {}", self.dice.below(3)))
            .collect();
        format!("{}({first}{rest})", Base::Uint.of(width))
    }

    /// A texel offset, as a further argument with its comma.
    fn offset(&self, width: u32) -> String {
        let steps: Vec<_> = (0..width)
            .map(|_| self.dice.pick(&["-8", "-1", "0", "1", "2", "7"]))
            .collect();
        format!(", {}({})", Base::Int.of(width), steps.join(", "))
    }

    fn read_texture(&mut self, shape: Shape, texel: &Type, texture: Node) -> Node {
        let may_filter = matches!(shape.layout, Layout::Mipmapped | Layout::Cube)
            && (texel.scalars()[0].is_float()
                && !matches!(texel, Type::Struct(_) | Type::Matrix(..))
                || self.breaks_rule());
        let is_modern = self.allows(Model::Four);
        if is_modern && (self.dice.chance(12) || shape.layout == Layout::Cube && !may_filter) {
            self.texture_size(shape, texture)
        } else if is_modern && shape.layout != Layout::Cube && (!may_filter || self.dice.chance(30))
        {
            self.load_texel(shape, texel, texture)
        } else {
            self.sample_texture(shape, texel, texture)
        }
    }

    fn texture_size(&mut self, shape: Shape, texture: Node) -> Node {
        let sides = shape.coordinates() - u32::from(shape.layout == Layout::Cube);
        let (level, extra) = match shape.layout {
            Layout::Mipmapped | Layout::Cube if self.dice.chance(50) => ("1, ", 1),
            Layout::Multisampled => ("", 1),
            _ => ("", 0),
        };
        let base = if shape.layout == Layout::Buffer
            || shape.name == "TextureCubeArray" && !self.breaks_rule()
        {
            Base::Uint
        } else {
            self.dice.pick(&[Base::Uint, Base::Float])
        };
        self.dimensions(texture, level, base, sides + extra)
    }

    /// A call of `GetDimensions` with `count` results after the arguments `first`.
    pub(super) fn dimensions(
        &mut self,
        resource: Node,
        first: &str,
        base: Base,
        count: u32,
    ) -> Node {
        let name = self.name("size");
        let results: Vec<_> = (0..count).map(|lane| format!("{name}[{lane}]")).collect();
        let ty = Type::Vector(base, count);
        let text = format!(
            "{};\n$.GetDimensions({first}{});\n$",
            ty.declare(&name),
            results.join(", ")
        );
        Node::statement(text, [resource, self.read(Operand::named(name, ty))])
    }

    /// Reads the result of `call`, whose list of arguments is still open. The call may get a
    /// residency status if `before_status` gives the arguments that must come before one.
    pub(super) fn read_call(&mut self, call: Node, ty: &Type, before_status: Option<&str>) -> Node {
        let Some(others) =
            before_status.filter(|_| self.dice.chance(12) && self.allows(Model::Five))
        else {
            return self.read(Operand::new(Node::fixed("$)", [call]), ty.clone()));
        };
        let status = self.name("status");
        let value = self.read(Operand::new(
            Node::fixed(format!("${others}, {status})"), [call]),
            ty.clone(),
        ));
        let check = Node::statement(format!("sum.x += CheckAccessFullyMapped({status});"), []);
        Node::statement(format!("uint {status} = 0;\n$$"), [value, check])
    }

    fn load_texel(&mut self, shape: Shape, texel: &Type, texture: Node) -> Node {
        let first = self.dice.pick(&["chosen & 3", "chosen & 3", "1"]);
        let address = self.address(shape.coordinates(), first);
        let subscript = match shape.layout {
            Layout::Mipmapped if self.dice.chance(30) => format!("$.mips[1][{address}]"),
            Layout::Multisampled if self.dice.chance(50) => format!("$.sample[1][{address}]"),
            _ => format!("$[{address}]"),
        };
        if self.dice.chance(40) {
            return self.read(Operand::new(
                Node::fixed(subscript, [texture]),
                texel.clone(),
            ));
        }
        let arguments = match shape.layout {
            Layout::Mipmapped => self.address(shape.coordinates() + 1, first),
            Layout::Multisampled => format!("{address}, 1"),
            _ => address,
        };
        let has_offset = shape.layout != Layout::Buffer && self.dice.chance(40);
        let offset = if has_offset {
            self.offset(shape.axes)
        } else {
            String::new()
        };
        let call = Node::fixed(format!("$.Load({arguments}{offset}"), [texture]);
        self.read_call(
            call,
            texel,
            (has_offset || shape.layout == Layout::Buffer).then_some(""),
        )
    }

    fn sample_texture(&mut self, shape: Shape, texel: &Type, texture: Node) -> Node {
        let is_pixel = self.kind == ShaderKind::Pixel || self.breaks_rule();
        let may_gather = shape.axes == 2 || shape.layout == Layout::Cube;
        let may_compare = shape.name != "Texture3D"
            && (self.model >= Model::FourOne || shape.name == "Texture2D");
        let gradients = format!(
            ", {}, {}",
            self.position(shape.axes),
            self.position(shape.axes)
        );
        let gathered = texel.scalars()[0].of(4);
        let float = Base::Float.of(1);
        let mut methods = Vec::new();
        let mut offer = |name, arguments, result, before_status| {
            methods.push(Method {
                name,
                arguments,
                result,
                before_status,
            });
        };
        if is_pixel {
            offer("Sample", "", texel, ", 0.5");
            offer("Sample", "", texel, ", 0");
            offer("SampleBias", ", 0.5", texel, ", 1");
        }
        if !self.has_model_2_limits() || !is_pixel {
            offer("SampleLevel", ", 1", texel, "");
        }
        if self.model >= Model::Four || is_pixel && !self.has_model_2_limits() {
            offer("SampleGrad", gradients.as_str(), texel, ", 0");
        }
        if is_pixel && may_compare && self.allows(Model::Four) {
            offer("SampleCmp", ", start.x", &float, ", 0");
        }
        if may_compare && self.allows(Model::Four) {
            offer("SampleCmpLevelZero", ", start.y", &float, "");
        }
        if may_gather && self.allows(Model::FourOne) {
            offer("Gather", "", &gathered, "");
        }
        if may_gather && self.allows(Model::Five) {
            offer("GatherRed", "", &gathered, "");
        }
        // On an array of cubes, FXC gives the first lane of `GatherCmp` whichever is read.
        if may_gather && shape.name != "TextureCubeArray" && self.allows(Model::Five) {
            offer("GatherCmp", ", 0.5", &gathered, "");
        }
        // The list is not empty: it has either `Sample` or `SampleLevel`.
        let Method {
            name: method,
            arguments,
            result,
            before_status,
        } = self.dice.pick(&methods);
        let sampler_type = if method.contains("Cmp") {
            "SamplerComparisonState"
        } else {
            "SamplerState"
        };
        let sampler = self.resource(sampler_type, 's');
        let has_offset =
            shape.layout != Layout::Cube && self.dice.chance(35) && self.allows(Model::Four);
        let offset = if has_offset {
            self.offset(shape.axes)
        } else {
            String::new()
        };
        let text = format!(
            "$.{method}($, {}{arguments}{offset}",
            self.position(shape.coordinates())
        );
        let before_status = (has_offset || shape.layout == Layout::Cube).then_some(before_status);
        self.read_call(Node::fixed(text, [texture, sampler]), result, before_status)
    }

    fn legacy_sampler(&mut self) -> Option<Node> {
        if self.model >= Model::Level9 && !self.breaks_rule() {
            self.require(Switch::new("-Gec", Flags::BACKWARDS_COMPATIBLE));
        }
        let (ty, function, axes) = self.dice.pick(&LEGACY_SAMPLERS);
        let position = self.position(axes);
        let call = match self.dice.below(8) {
            _ if self.kind != ShaderKind::Pixel => {
                format!("{function}lod($, {})", self.position(4))
            }
            0 if !self.has_model_2_limits() => format!("{function}lod($, {})", self.position(4)),
            1 if !self.has_model_2_limits() => format!(
                "{function}grad($, {position}, {position}, {})",
                self.position(axes)
            ),
            2 => format!("{function}bias($, {})", self.position(4)),
            3 => format!("{function}proj($, float4(sum.xyz, 2 + abs(start.w)))"),
            _ => format!("{function}($, {position})"),
        };
        self.with_resource(ty, 's', |this, sampler| {
            this.read(Operand::new(
                Node::fixed(call, [sampler]),
                Base::Float.of(4),
            ))
        })
    }
}
