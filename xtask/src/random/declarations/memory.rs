//! Structured and raw buffers, UAVs and groupshared memory.
//!
//! A thread writes only the element at its own index. It reads another's only between two barriers.

use super::access::Operand;
use super::types::{Base, Struct, Type};
use super::{Generator, Model, Node, ShaderKind, Topic};

/// The threads of a compute shader's group.
pub const THREADS: u32 = 4;

/// The typed UAVs, less their prefix, and how many coordinates each takes.
const TYPED: [(&str, u32); 6] = [
    ("Buffer", 1),
    ("Texture1D", 1),
    ("Texture1DArray", 2),
    ("Texture2D", 2),
    ("Texture2DArray", 3),
    ("Texture3D", 3),
];

const ATOMICS: [&str; 7] = ["Add", "Min", "Max", "And", "Or", "Xor", "Exchange"];

/// One to four words of a raw buffer.
struct Words {
    /// What follows `Load` or `Store` in the name of the method.
    suffix: String,
    ty: Type,
    address: String,
}

impl Generator {
    /// Declares a buffer or a UAV, and gives statements that use it.
    pub(super) fn buffer(&mut self) -> Option<Node> {
        if !self.allows(Model::Four) {
            return None;
        }
        // The phases of a hull shader may each run its code, so it writes nothing.
        let may_write = self.kind != ShaderKind::Hull && self.allows(Model::Five);
        let writable_percent = if self.kind == ShaderKind::Compute {
            75
        } else {
            55
        };
        let is_writable = may_write && self.dice.chance(writable_percent);
        match self.dice.below(10) {
            0 | 1 if is_writable => self.typed_uav(),
            2 if is_writable => self.append_or_consume(),
            3 | 4 if is_writable => {
                self.with_resource(&self.uav("ByteAddressBuffer"), 'u', Self::write_words)
            }
            3 | 4 => self.with_resource("ByteAddressBuffer", 't', Self::read_words),
            _ if is_writable => self.structured_uav(),
            _ => self.structured_buffer(),
        }
    }

    fn structured_buffer(&mut self) -> Option<Node> {
        let ty = self.element_type();
        let subscript = format!("$[{}]", self.own_index());
        self.with_resource(&format!("StructuredBuffer<{ty} >"), 't', |this, buffer| {
            let element = if this.dice.chance(30) {
                let load = Node::either(Node::text(".Load(2)"), Node::text("[2]"));
                Node::fixed("$$", [buffer.clone(), load])
            } else {
                Node::fixed(subscript, [buffer.clone()])
            };
            let mut statements = Vec::new();
            if this.dice.chance(10) {
                statements.push(this.dimensions(buffer, "", Base::Uint, 2));
            }
            statements.push(this.read_external(&Operand::new(element, ty)));
            Node::list(statements, "")
        })
    }

    fn structured_uav(&mut self) -> Option<Node> {
        const COUNTER_UPDATES: [&str; 2] = [
            "sum.x += $.IncrementCounter();",
            "sum.y += $.DecrementCounter();",
        ];
        let ty = self.writable_element_type();
        let subscript = format!("$[{}]", self.own_index());
        let uav = self.uav(&format!("StructuredBuffer<{ty} >"));
        self.with_resource(&uav, 'u', |this, buffer| {
            let mut statements = Vec::new();
            if this.dice.chance(10) {
                let update = this.dice.pick(&COUNTER_UPDATES);
                statements.push(Node::statement(update, [buffer.clone()]));
            }
            let element = Operand::new(Node::fixed(subscript, [buffer]), ty);
            statements.push(this.in_place_or_copy(element, |this, it| this.change(&it)));
            Node::list(statements, "")
        })
    }

    /// Lets `change` work on an object: in place, or in the plainest wording by way of a copy.
    pub(super) fn in_place_or_copy(
        &mut self,
        object: Operand,
        change: impl FnOnce(&mut Self, Operand) -> Node,
    ) -> Node {
        let Operand { node: element, ty } = object;
        let plainest = |usual: Node, plainest| Node::worded([usual.clone(), usual, plainest]);
        let load = Node::fixed(
            format!("{{\n{} = $;\n", ty.declare("element")),
            [element.clone()],
        );
        let store = Node::fixed("$ = element;\n}\n", [element.clone()]);
        let node = plainest(element, Node::text("element"));
        let changes = change(self, Operand { node, ty });
        let [load, store] = [load, store].map(|node| plainest(Node::text(""), node));
        Node::list(vec![load, changes, store], "")
    }

    /// The index of the element that no other thread touches.
    fn own_index(&self) -> &'static str {
        if self.kind == ShaderKind::Compute {
            "thread"
        } else {
            self.dice.pick(&["chosen & 3", "1"])
        }
    }

    /// The writable form of a type of resource.
    fn uav(&self, ty: &str) -> String {
        let prefix = match self.dice.below(12) {
            0 => "globallycoherent RW",
            1 if self.kind == ShaderKind::Pixel || self.breaks_rule() => "RasterizerOrdered",
            _ => "RW",
        };
        format!("{prefix}{ty}")
    }

    /// The type of a structured buffer's elements.
    fn element_type(&mut self) -> Type {
        let ty = if self.dice.chance(60) {
            self.any_struct(8)
        } else {
            self.numeric(self.base())
        };
        if self.sometimes(Topic::MatrixOrder, 30) {
            self.alias(ty)
        } else {
            ty
        }
    }

    /// An element type with no `bool`. FXC cannot store one in a UAV, and takes one that it loads
    /// to be all ones or zero.
    fn writable_element_type(&mut self) -> Type {
        let ty = self.element_type();
        if ty.has_booleans() {
            Base::Int.of(2)
        } else {
            ty
        }
    }

    /// Writes, updates atomically and reads an object that belongs to this thread.
    fn change(&mut self, operand: &Operand) -> Node {
        let mut statements = vec![self.write_some(operand)];
        let integers = operand
            .ty
            .leaves()
            .into_iter()
            .filter_map(|(path, leaf)| match leaf {
                Type::Scalar(Base::Int | Base::Uint) => Some(format!("${path}")),
                Type::Vector(Base::Int | Base::Uint, width) => {
                    Some(format!("${path}.{}", self.lanes(width, 1)))
                }
                Type::Matrix(Base::Int | Base::Uint, rows, _) => {
                    Some(format!("${path}[{}][0]", rows - 1))
                }
                _ => None,
            });
        if let Some(word) = self.dice.pick_any(integers)
            && self.dice.chance(40)
            && self.allows(Model::Five)
        {
            statements.push(self.atomic("Interlocked", Node::fixed(word, [operand.node.clone()])));
        }
        if self.dice.chance(60) {
            statements.push(self.read_some(operand, 2));
        }
        self.dice.shuffle(&mut statements);
        Node::list(statements, "")
    }

    /// An atomic update of `target`. `call` is the name of the function or method, up to the
    /// operation.
    fn atomic(&mut self, call: &str, target: Node) -> Node {
        let operation = self.dice.pick(&ATOMICS);
        let operand = self.dice.pick(&["chosen", "3", "(uint)chosen"]);
        let before = self.name("before");
        // Ends a call with an argument for the original value, and then uses that.
        let kept =
            |call: String| format!("uint {before};\n{call}, {before});\nsum.z += {before} & 15;");
        let text = match self.dice.below(8) {
            0 => format!("{call}CompareStore($, 1, {operand});"),
            1 => kept(format!("{call}CompareExchange($, 2, {operand}")),
            2..5 if operation != "Exchange" => format!("{call}{operation}($, {operand});"),
            _ => kept(format!("{call}{operation}($, {operand}")),
        };
        Node::statement(text, [target])
    }

    fn typed_uav(&mut self) -> Option<Node> {
        let (shape, coordinates) = self.dice.pick(&TYPED);
        let (ty, spelling) = self.texel();
        let address = self.address(coordinates, self.own_index());
        let uav_type = self.uav(&format!("{shape}<{spelling} >"));
        self.with_resource(&uav_type, 'u', |this, uav| {
            let texel = Operand::new(Node::fixed(format!("$[{address}]"), [uav.clone()]), ty);
            match this.dice.below(10) {
                0 => this.dimensions(uav, "", Base::Uint, coordinates),
                1 => this.read_call(
                    Node::fixed(format!("$.Load({address}"), [uav]),
                    &texel.ty,
                    Some(""),
                ),
                2 | 3 => this.read(texel),
                // A store must write the whole texel.
                _ if matches!(texel.ty, Type::Scalar(_)) || this.breaks_rule() => {
                    this.change(&texel)
                }
                _ => this.store_whole("$ = V;", texel),
            }
        })
    }

    /// Fills a local variable, and then runs `form`, which has `V` for that and `$` for the
    /// operand.
    fn store_whole(&mut self, form: &str, operand: Operand) -> Node {
        let name = self.name("item");
        let declaration = operand.ty.declare(&name);
        let filling = self.fill(&Operand::named(&name, operand.ty));
        Node::statement(
            format!("{declaration};\n${}", form.replace('V', &name)),
            [filling, operand.node],
        )
    }

    fn append_or_consume(&mut self) -> Option<Node> {
        let ty = self.writable_element_type();
        if self.dice.chance(50) {
            return self.with_resource(
                &format!("AppendStructuredBuffer<{ty} >"),
                'u',
                |this, node| this.store_whole("$.Append(V);", Operand { node, ty }),
            );
        }
        self.with_resource(
            &format!("ConsumeStructuredBuffer<{ty} >"),
            'u',
            |this, buffer| this.read(Operand::new(Node::fixed("$.Consume()", [buffer]), ty)),
        )
    }

    /// Some words of a raw buffer, among those that belong to this thread.
    fn words(&self) -> Words {
        let width = self.dice.between(1, 4);
        let suffix = if width > 1 {
            width.to_string()
        } else {
            String::new()
        };
        let address = format!("({}) * 32 + {}", self.own_index(), 4 * self.dice.below(4));
        Words {
            suffix,
            ty: Base::Uint.of(width),
            address,
        }
    }

    fn read_words(&mut self, buffer: Node) -> Node {
        let reads = (0..self.dice.between(1, 2)).map(|_| {
            let Words {
                suffix,
                ty,
                address,
            } = self.words();
            self.read_call(
                Node::fixed(format!("$.Load{suffix}({address}"), [buffer.clone()]),
                &ty,
                Some(""),
            )
        });
        Node::list(reads.collect(), "")
    }

    fn write_words(&mut self, buffer: Node) -> Node {
        let statements = (0..self.dice.between(1, 3)).map(|_| {
            let Words {
                suffix,
                ty,
                address,
            } = self.words();
            match self.dice.below(4) {
                0 => self.read_words(buffer.clone()),
                1 => self.atomic(
                    &format!("{}.Interlocked", buffer.to_string().trim()),
                    Node::text(address),
                ),
                _ => Node::statement(
                    format!("$.Store{suffix}({address}, $);"),
                    [buffer.clone(), self.value(&ty)],
                ),
            }
        });
        Node::list(statements.collect(), "")
    }

    /// Declares groupshared memory. Each thread changes its own slot, and after a barrier reads
    /// any.
    pub(super) fn shared_memory(&mut self) -> Option<Node> {
        if self.kind != ShaderKind::Compute {
            return None;
        }
        let ty = self.any_type(6);
        let global = self.global("common");
        let (slots, changes) = if self.sometimes(Topic::Methods, 60) && self.allows(Model::Five) {
            let (tile, changes) = self.tile(&ty, &global.path());
            self.declare(
                &global,
                Node::declaration(format!("groupshared {};", tile.declare(&global.name)), []),
            );
            (format!("{}.slots", global.path()), changes)
        } else {
            let declarator = self.declarator(&ty.clone().array(THREADS), &global.name);
            self.declare(&global, Node::declaration("groupshared $;", [declarator]));
            (
                global.path(),
                self.change(&Operand::named(
                    format!("{}[thread]", global.path()),
                    ty.clone(),
                )),
            )
        };
        let filling = self.fill(&Operand::named(format!("{slots}[thread]"), ty.clone()));
        let neighbour = self.dice.pick(&["thread ^ 1", "3 - thread", "2"]);
        let reads = self.read_some(&Operand::named(format!("{slots}[{neighbour}]"), ty), 3);
        let barrier = self.dice.pick(&[
            "GroupMemoryBarrierWithGroupSync",
            "AllMemoryBarrierWithGroupSync",
        ]);
        Some(Node::declaration(
            format!("$${barrier}();\n$"),
            [filling, changes, reads],
        ))
    }

    /// A struct with a slot for each thread, and a statement that hands all of the variable `path`
    /// to a method or a function, which changes only this thread's slot.
    fn tile(&mut self, slot: &Type, path: &str) -> (Type, Node) {
        let slots = slot.clone().array(THREADS);
        let mut lines = vec![Node::fixed("$;\n", [self.declarator(&slots, "slots")])];
        let record = Struct {
            members: vec![("slots".to_owned(), slots)],
            ..Struct::default()
        };
        if self.dice.chance(60) {
            let body =
                self.in_function(|this| this.write(Operand::named("slots[own]", slot.clone())));
            lines.push(Node::declaration(
                "void change(uint own, float4 sum) {\n$}",
                [body],
            ));
            return (
                self.declare_struct(record, lines),
                Node::statement(format!("{path}.change(thread, sum);"), []),
            );
        }
        let tile = self.declare_struct(record, lines);
        let name = self.name("change");
        // FXC takes no index that varies in an `inout` argument from groupshared memory.
        let own = self.dice.below(THREADS);
        let body = self.in_function(|this| {
            this.write(Operand::named(format!("tile.slots[{own}]"), slot.clone()))
        });
        self.globals.push(Node::declaration(
            format!("void {name}(inout {tile} tile, float4 sum) {{\n$}}"),
            [body],
        ));
        (
            tile,
            Node::statement(format!("if (thread == {own}) {name}({path}, sum);"), []),
        )
    }
}
