//! Where a resource is declared, which register it names, and by which way the code reaches it.

use hlslc::Flags;

use super::{Generator, Global, Model, Node, ShaderKind, Topic};

/// How many registers of a kind a declaration chooses among.
fn choice_of(letter: char) -> u32 {
    match letter {
        'c' => 40,
        'u' => 8,
        _ => 11,
    }
}

/// Those are declared only as plain globals.
fn is_buffer_of_constants(ty: &str) -> bool {
    ty.starts_with("ConstantBuffer") || ty.starts_with("TextureBuffer")
}

impl Generator {
    /// Perhaps a `register` for `count` registers of the kind `letter`, which no other declaration has named.
    pub(super) fn register(&mut self, letter: char, count: u32) -> Node {
        if !self.sometimes(Topic::Registers, 55) {
            return Node::text("");
        }
        let space = (letter != 'c' && self.dice.chance(40) && self.allows(Model::FiveOne))
            .then(|| self.dice.below(3));
        // A pixel shader's targets take the first UAV registers.
        let least = if letter == 'u' && self.kind == ShaderKind::Pixel && !self.slips() {
            4
        } else {
            0
        };
        let first = least + self.dice.below(choice_of(letter));
        let wanted: Vec<_> = (first..first + count)
            .map(|number| (letter, space.unwrap_or(0), number))
            .collect();
        if wanted
            .iter()
            .any(|register| self.registers.contains(register))
            && !self.has(Topic::Slips)
        {
            return Node::text("");
        }
        self.registers.extend(wanted);
        let letter = if self.slips() {
            self.dice.pick(&['b', 'c', 's', 't', 'u'])
        } else {
            letter
        };
        let space = space
            .map(|space| format!(", space{space}"))
            .unwrap_or_default();
        let text = match self.dice.below(30) {
            0 if letter != 'b' || self.slips() => {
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

    /// Declares a resource of the type `ty`, alone or in an array or a struct, and gives an expression for it.
    pub(super) fn resource(&mut self, ty: &str, letter: char) -> Node {
        let is_constant = is_buffer_of_constants(ty);
        let lengths: &[u32] = self.dice.pick(&[
            &[][..],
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
        ]);
        let mut brackets: String = lengths.iter().map(|length| format!("[{length}]")).collect();
        let mut count = lengths.iter().product();
        let subscripts = Node::list(
            lengths
                .iter()
                .map(|&length| self.resource_index(length))
                .collect(),
            "",
        );
        // In a namespace FXC garbles the name of a `ConstantBuffer`, as in `ter::$$light` for `Outer::light`.
        let global = if is_constant {
            Global {
                namespaces: &[],
                name: self.name("resource"),
            }
        } else {
            self.global("resource")
        };
        let name = &global.name;
        let path = match self.dice.below(100) {
            // In model 5.1 FXC loses the ranges of resources in structs, and writes code that cannot be read.
            0..12 if !is_constant && self.model != Model::FiveOne && self.allows(Model::Five) => {
                let holder = self.name("Holder");
                let others = [
                    "float4 tint;\n",
                    "Texture2D spare;\n",
                    "SamplerState spare;\n",
                ];
                let members = [
                    self.perhaps(40, &others),
                    self.perhaps(20, &["float2 scale;\n"]),
                ];
                self.globals.push(Node::declaration(
                    format!("struct {holder} {{\n${ty} held{brackets};\n$}};"),
                    members,
                ));
                let (outer, element) = self.dice.pick(&[("", ""), ("", ""), ("[2]", "[1]")]);
                let register = self.register(letter, 2 * (count + 1));
                self.declare(
                    &global,
                    Node::declaration(format!("{holder} {name}{outer}$;"), [register]),
                );
                format!("{}{element}.held", global.path())
            }
            12..16 if !is_constant && self.takes_parameters => {
                let name = self.name("parameter");
                let register = self.register(letter, count);
                self.parameters.push(Node::optional(
                    format!("uniform {ty} {name}{brackets}$"),
                    [register],
                ));
                name
            }
            16..19 if !is_constant => {
                let text = format!(
                    "cbuffer {} {{\n{ty} {name}{brackets}$;\n}};",
                    self.name("Block")
                );
                let register = self.register(letter, count);
                self.declare(&global, Node::declaration(text, [register]));
                global.path()
            }
            _ => {
                if lengths.len() == 1 && self.dice.chance(20) && self.allows(Model::FiveOne) {
                    self.require((
                        "-enable_unbounded_descriptor_tables",
                        Flags::UNBOUNDED_DESCRIPTOR_TABLES,
                    ));
                    // A space of its own leaves room for the others.
                    brackets = format!(
                        "[] : register({letter}{}, space{})",
                        self.dice.below(3),
                        self.name("1")
                    );
                    count = 0;
                }
                let register = if count == 0 {
                    Node::text("")
                } else {
                    self.register(letter, count)
                };
                self.declare(
                    &global,
                    Node::declaration(format!("{ty} {name}{brackets}$;"), [register]),
                );
                global.path()
            }
        };
        Node::fixed(path + "$", [subscripts])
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

    /// Declares a resource, and gives the statements that `make` has for it. Those may reach it through a
    /// variable or a parameter, or be left out, so that it is declared and not used.
    pub(super) fn using(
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
