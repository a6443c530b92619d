//! Where a resource is declared, which register it names, and by which way the code reaches it.

use hlslc::Flags;

use super::{Generator, Global, Model, Node, ShaderKind, Switch, Topic};

/// A pixel shader has at most this many targets, which take the first UAV registers.
const PIXEL_TARGETS: u32 = 4;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Register {
    letter: char,
    space: u32,
    number: u32,
}

/// A resource or an array of them, about to be declared.
struct Resource<'a> {
    ty: &'a str,
    /// The letter of its registers.
    letter: char,
    /// The lengths of the array, or none for a single resource.
    lengths: &'a [u32],
}

impl Resource<'_> {
    /// As in `Texture2D name[2][2]`.
    fn declare(&self, name: &str) -> String {
        let brackets: String = self
            .lengths
            .iter()
            .map(|length| format!("[{length}]"))
            .collect();
        format!("{} {name}{brackets}", self.ty)
    }

    fn registers(&self) -> u32 {
        self.lengths.iter().product()
    }
}

/// How many registers of a kind a declaration chooses among.
fn register_choices(letter: char) -> u32 {
    match letter {
        'c' => 40,
        'u' => 8,
        _ => 11,
    }
}

/// Whether `ty` is a `ConstantBuffer` or a `TextureBuffer`. These are declared only as plain
/// globals.
fn is_buffer_of_constants(ty: &str) -> bool {
    ty.starts_with("ConstantBuffer") || ty.starts_with("TextureBuffer")
}

impl Generator {
    /// Perhaps a `register` for `count` registers of the kind `letter`, which no other declaration
    /// has named.
    pub(super) fn register(&mut self, letter: char, count: u32) -> Node {
        if !self.sometimes(Topic::Registers, 55) {
            return Node::text("");
        }
        let has_space = letter != 'c' && self.dice.chance(40) && self.allows(Model::FiveOne);
        let space = if has_space {
            Some(self.dice.below(3))
        } else {
            None
        };
        let skips_targets = letter == 'u' && self.kind == ShaderKind::Pixel && !self.breaks_rule();
        let least = if skips_targets { PIXEL_TARGETS } else { 0 };
        let first = least + self.dice.below(register_choices(letter));
        let wanted: Vec<_> = (first..first + count)
            .map(|number| Register {
                letter,
                space: space.unwrap_or(0),
                number,
            })
            .collect();
        if wanted
            .iter()
            .any(|register| self.registers.contains(register))
            && !self.has(Topic::BrokenRules)
        {
            return Node::text("");
        }
        self.registers.extend(wanted);
        let letter = if self.breaks_rule() {
            self.dice.pick(&['b', 'c', 's', 't', 'u'])
        } else {
            letter
        };
        let space = space
            .map(|space| format!(", space{space}"))
            .unwrap_or_default();
        let text = match self.dice.below(30) {
            0 if letter != 'b' || self.breaks_rule() => {
                format!(
                    " : register({}, {letter}{first}{space})",
                    self.kind.prefix()
                )
            }
            1 if letter != 'b' => {
                format!(
                    " : register({}, {letter}{first}{space})",
                    self.dice.pick(&["vs", "ps", "ps_5_0", "vs_3_0"])
                )
            }
            // From model 4 on FXC ignores the number after a capital C.
            2 if letter != 'c' || self.model < Model::Level9 => {
                format!(" : register({}{first}{space})", letter.to_ascii_uppercase())
            }
            _ => format!(" : register({letter}{first}{space})"),
        };
        Node::optional(text, [])
    }

    /// Declares a resource of the type `ty`, alone or in an array or a struct, and gives an
    /// expression for it.
    pub(super) fn resource(&mut self, ty: &str, letter: char) -> Node {
        const LENGTHS: [&[u32]; 11] = [
            &[],
            &[],
            &[],
            &[],
            &[],
            &[],
            &[1],
            &[2],
            &[3],
            &[3],
            &[2, 2],
        ];
        let is_constant = is_buffer_of_constants(ty);
        let lengths = self.dice.pick(&LENGTHS);
        let resource = Resource {
            ty,
            letter,
            lengths,
        };
        let subscripts = lengths
            .iter()
            .map(|&length| self.resource_index(length))
            .collect();
        // In a namespace FXC garbles the name of a `ConstantBuffer`, as in `ter::$$light` for
        // `Outer::light`.
        let global = if is_constant {
            Global {
                namespaces: &[],
                name: self.name("resource"),
            }
        } else {
            self.global("resource")
        };
        let path = match self.dice.below(100) {
            // In model 5.1 FXC loses the ranges of resources in structs, and writes code that
            // cannot be read.
            0..12 if !is_constant && self.model != Model::FiveOne && self.allows(Model::Five) => {
                self.resource_in_struct(&resource, &global)
            }
            12..16 if !is_constant && self.takes_parameters => self.resource_parameter(&resource),
            16..19 if !is_constant => self.resource_in_cbuffer(&resource, &global),
            _ => self.global_resource(&resource, &global),
        };
        Node::fixed(path + "$", [Node::list(subscripts, "")])
    }

    /// Declares `global` as a struct that holds the resource, and gives the resource's path.
    fn resource_in_struct(&mut self, resource: &Resource, global: &Global) -> String {
        let holder = self.name("Holder");
        let others = [
            "float4 tint;\n",
            "Texture2D spare;\n",
            "SamplerState spare;\n",
        ];
        let members = [
            self.optional_word(40, &others),
            self.optional_word(20, &["float2 scale;\n"]),
        ];
        let template = format!("struct {holder} {{\n${};\n$}};", resource.declare("held"));
        self.globals.push(Node::declaration(template, members));
        let (length, element) = self.dice.pick(&[("", ""), ("", ""), ("[2]", "[1]")]);
        // Leave room for two structs, each with a spare resource.
        let register = self.register(resource.letter, 2 * (resource.registers() + 1));
        let template = format!("{holder} {}{length}$;", global.name);
        self.declare(global, Node::declaration(template, [register]));
        format!("{}{element}.held", global.path())
    }

    /// Declares the resource as a `uniform` parameter of the entry point, and gives its name.
    fn resource_parameter(&mut self, resource: &Resource) -> String {
        let name = self.name("parameter");
        let register = self.register(resource.letter, resource.registers());
        let template = format!("uniform {}$", resource.declare(&name));
        self.parameters.push(Node::optional(template, [register]));
        name
    }

    fn resource_in_cbuffer(&mut self, resource: &Resource, global: &Global) -> String {
        let block = self.name("Block");
        let template = format!(
            "cbuffer {block} {{\n{}$;\n}};",
            resource.declare(&global.name)
        );
        let register = self.register(resource.letter, resource.registers());
        self.declare(global, Node::declaration(template, [register]));
        global.path()
    }

    /// Declares the resource as a plain global, and gives its path. An array may become unbounded.
    fn global_resource(&mut self, resource: &Resource, global: &Global) -> String {
        let Resource {
            ty,
            letter,
            lengths,
        } = *resource;
        let name = &global.name;
        let is_unbounded =
            lengths.len() == 1 && self.dice.chance(20) && self.allows(Model::FiveOne);
        let declaration = if is_unbounded {
            self.require(Switch::new(
                "-enable_unbounded_descriptor_tables",
                Flags::UNBOUNDED_DESCRIPTOR_TABLES,
            ));
            let first = self.dice.below(3);
            // The array fills its space, so it gets one of its own: a new name made of digits.
            let space = self.name("1");
            let template = format!("{ty} {name}[] : register({letter}{first}, space{space})$;");
            Node::declaration(template, [Node::text("")])
        } else {
            let register = self.register(letter, resource.registers());
            Node::declaration(resource.declare(name) + "$;", [register])
        };
        self.declare(global, declaration);
        global.path()
    }

    fn resource_index(&self, length: u32) -> Node {
        if self.sometimes(Topic::Indexing, 60) && self.allows(Model::FiveOne) {
            Node::fixed(
                self.dice.pick(&["[$]", "[NonUniformResourceIndex($)]"]),
                [self.varying_index(length)],
            )
        } else {
            Node::text(format!("[{}]", self.dice.below(length)))
        }
    }

    /// Declares a resource, and gives the statements that `make` has for it. Those may reach it
    /// through a variable or a parameter, or be left out, so that it is declared and not used.
    pub(super) fn with_resource(
        &mut self,
        ty: &str,
        letter: char,
        make: impl FnOnce(&mut Self, Node) -> Node,
    ) -> Option<Node> {
        let resource = self.resource(ty, letter);
        if self.dice.chance(12) {
            return None;
        }
        if !is_buffer_of_constants(ty) && self.sometimes(Topic::Copies, 25) {
            return Some(self.through_handle(ty, resource, make));
        }
        let statements = make(self, resource);
        // Code that never runs decides whether a resource keeps its register.
        let guards = [
            "if (false) {\n$}",
            "if (1 > 2 && sum.x > 0) {\n$}",
            "for (int never = 0; never < 0; never++) {\n$}",
        ];
        Some(if self.dice.chance(4) {
            Node::statement(self.dice.pick(&guards), [statements])
        } else {
            statements
        })
    }

    /// Statements that use `resource` through a local variable, a static variable or a parameter.
    fn through_handle(
        &mut self,
        ty: &str,
        resource: Node,
        make: impl FnOnce(&mut Self, Node) -> Node,
    ) -> Node {
        let name = self.name("handle");
        let handle = Node::text(&name);
        let ty = ty.trim_start_matches("globallycoherent ");
        match self.dice.below(4) {
            0 | 1 => Node::statement(
                format!("{ty} {name} = $;\n$"),
                [resource, make(self, handle)],
            ),
            2 => {
                self.globals
                    .push(Node::declaration(format!("static {ty} {name};"), []));
                Node::declaration(format!("{name} = $;\n$"), [resource, make(self, handle)])
            }
            _ => {
                let outer = std::mem::replace(&mut self.takes_parameters, false);
                let body = self.in_function(|this| make(this, handle));
                self.takes_parameters = outer;
                let function = self.name("use");
                let text =
                    format!("void {function}({ty} {name}, inout float4 sum, uint thread) {{\n$}}");
                self.globals.push(Node::declaration(text, [body]));
                let thread = if self.kind == ShaderKind::Compute {
                    "thread"
                } else {
                    "0"
                };
                Node::statement(format!("{function}($, sum, {thread});"), [resource])
            }
        }
    }
}
