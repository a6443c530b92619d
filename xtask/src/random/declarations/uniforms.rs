//! Uniforms: loose, in `cbuffer`, `tbuffer` and `ConstantBuffer`, and as parameters of the entry point.

use super::access::Place;
use super::types::{Base, Type};
use super::{Generator, Model, Node, ShaderKind, Topic};

impl Generator {
    /// Declares some uniforms, and gives statements that read them.
    pub(super) fn uniforms(&mut self) -> Option<Node> {
        let places = match self.dice.below(100) {
            0..40 => self.uniform_block(),
            40..55 if self.allows(Model::FiveOne) => return self.constant_buffer(),
            55..62 if self.takes_parameters => vec![self.uniform_parameter()],
            62..68 => vec![self.constant_table()],
            _ => (0..self.dice.between(1, 2))
                .map(|_| self.loose_uniform())
                .collect(),
        };
        let statements = places
            .iter()
            .map(|place| self.read_uniform(place))
            .collect();
        self.readable.extend(places);
        Some(Node::list(statements, ""))
    }

    fn uniform_type(&mut self) -> Type {
        let ty = self.any_type(if self.is_small() && self.kind == ShaderKind::Pixel {
            5
        } else {
            10
        });
        self.fit_for_global(ty)
    }

    /// A global may hold `half` only in an array or a struct.
    pub(super) fn fit_for_global(&self, ty: Type) -> Type {
        if matches!(ty.dimensions(), Some((Base::Half, ..))) && !self.slips() {
            self.numeric(Base::Float)
        } else {
            ty
        }
    }

    /// Direct3D 9 has registers of their own for booleans that choose a branch and integers that count a loop.
    fn read_uniform(&mut self, place: &Place) -> Node {
        let reads = self.read_some(place, 2);
        let controls = place
            .ty
            .leaves()
            .into_iter()
            .filter_map(|(path, leaf)| match leaf {
                Type::Scalar(Base::Bool) => Some(format!("if (${path}) sum = sum.yzwx * sum;")),
                Type::Scalar(Base::Int) if !self.is_small() => Some(format!(
                    "for (int round = 0; round < ${path}; round++) sum = sum.yzwx * 0.5 + 1;"
                )),
                _ => None,
            });
        match self
            .dice
            .pick_any(controls)
            .filter(|_| self.dice.chance(50))
        {
            Some(form) if form.starts_with("if") => {
                let hint = self.perhaps(if self.is_small() { 0 } else { 50 }, &["[branch] "]);
                Node::list(
                    vec![
                        reads,
                        Node::statement(format!("${form}"), [hint, place.node.clone()]),
                    ],
                    "",
                )
            }
            Some(form) => Node::list(
                vec![
                    reads,
                    Node::statement(format!("{{ {form} }}"), [place.node.clone()]),
                ],
                "",
            ),
            None => reads,
        }
    }

    fn default_value(&self, ty: &Type) -> Node {
        // Of several doubles FXC loses some.
        let doubles = ty
            .scalars()
            .into_iter()
            .filter(|&base| base == Base::Double)
            .count();
        if doubles <= 1 && self.dice.chance(15) {
            Node::optional(" = $", [self.literal(ty)])
        } else {
            Node::text("")
        }
    }

    fn loose_uniform(&mut self) -> Place {
        let ty = self.uniform_type();
        let global = self.global("loose");
        let letter = match ty.scalars()[0] {
            Base::Bool if self.model < Model::Level9 && self.dice.chance(40) => 'b',
            Base::Int if self.model < Model::Level9 && self.dice.chance(20) => 'i',
            _ => 'c',
        };
        let parts = [
            self.perhaps(
                15,
                &["uniform ", "extern ", "const ", "shared ", "uniform const "],
            ),
            self.declarator(&ty, &global.name),
            self.perhaps(5, &[" : WORLD"]),
            self.register(letter, ty.registers()),
            self.perhaps(4, &[" <string label = \"a\"; float least = 1;>"]),
            self.default_value(&ty),
        ];
        self.declare(&global, Node::declaration("$$$$$$;", parts));
        Place::named(global.path(), ty)
    }

    fn uniform_parameter(&mut self) -> Place {
        let ty = self.uniform_type();
        let name = self.name("parameter");
        let parts = [
            self.declarator(&ty, &name),
            self.register('c', ty.registers()),
        ];
        self.parameters.push(Node::optional("uniform $$", parts));
        Place::named(name, ty)
    }

    fn constant_table(&mut self) -> Place {
        let ty = self.uniform_type();
        let global = self.global("table");
        let parts = [self.declarator(&ty, &global.name), self.literal(&ty)];
        self.declare(&global, Node::declaration("static const $ = $;", parts));
        Place::named(global.path(), ty)
    }

    fn uniform_block(&mut self) -> Vec<Place> {
        let is_texture = self.dice.chance(15) && self.allows(Model::Four);
        let (keyword, letter) = if is_texture {
            ("tbuffer", 't')
        } else {
            ("cbuffer", 'b')
        };
        let global = self.global("Block");
        let is_packed = self.sometimes(Topic::Registers, 45);
        let mut next_row = 0;
        let mut places = Vec::new();
        let mut lines = Vec::new();
        for _ in 0..self.dice.between(1, 4) {
            let ty = self.uniform_type();
            let name = self.name("member");
            let position = if is_packed != self.slips() {
                self.pack_offset(&ty, &mut next_row)
            } else if self
                .dice
                .chance(if self.model < Model::Level9 { 50 } else { 5 })
            {
                self.register('c', ty.registers())
            } else {
                Node::text("")
            };
            lines.extend(self.packing_pragma());
            lines.push(Node::declaration(
                "$$$;",
                [
                    self.declarator(&ty, &name),
                    position,
                    self.default_value(&ty),
                ],
            ));
            places.push(Place::named(global.qualify(&name), ty));
        }
        if is_packed {
            self.dice.shuffle(&mut lines);
        }
        let parts = [self.register(letter, 1), Node::list(lines, "")];
        self.declare(
            &global,
            Node::declaration(format!("{keyword} {}$ {{\n$}};", global.name), parts),
        );
        places
    }

    /// A `packoffset` at `next_row` or soon after, which moves on past the variable.
    fn pack_offset(&self, ty: &Type, next_row: &mut u32) -> Node {
        let row = if self.slips() {
            0
        } else {
            *next_row + self.dice.below(3)
        };
        *next_row = row + ty.registers();
        let spare_lanes = match *ty.resolved() {
            _ if self.slips() => 3,
            Type::Scalar(base) if base != Base::Double => 3,
            Type::Vector(base, width) if base != Base::Double => 4 - width,
            _ => 0,
        };
        let lane = self
            .dice
            .pick(&["", ".x", ".y", ".z", ".w"][..2 + spare_lanes as usize]);
        Node::optional(format!(" : packoffset(c{row}{lane})"), [])
    }

    fn constant_buffer(&mut self) -> Option<Node> {
        let ty = self.any_struct(10);
        let (template, letter) = if self.dice.chance(15) {
            ("TextureBuffer", 't')
        } else {
            ("ConstantBuffer", 'b')
        };
        self.using(&format!("{template}<{ty}>"), letter, |this, node| {
            this.read_some(&Place { node, ty }, 3)
        })
    }
}
