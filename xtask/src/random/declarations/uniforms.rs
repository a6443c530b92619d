//! Uniforms: loose, in `cbuffer`, `tbuffer` and `ConstantBuffer`, and as parameters of the entry
//! point.

use super::access::Operand;
use super::types::{Base, Type};
use super::{Generator, Model, Node, ShaderKind, Topic};

impl Generator {
    /// Declares some uniforms, and gives statements that read them.
    pub(super) fn uniforms(&mut self) -> Option<Node> {
        let operands = match self.dice.below(100) {
            0..40 => self.uniform_block(),
            40..55 if self.allows(Model::FiveOne) => return self.constant_buffer(),
            55..62 if self.takes_parameters => vec![self.uniform_parameter()],
            62..68 => vec![self.constant_table()],
            _ => (0..self.dice.between(1, 2))
                .map(|_| self.loose_uniform())
                .collect(),
        };
        let statements = operands
            .iter()
            .map(|operand| self.read_uniform(operand))
            .collect();
        self.readable.extend(operands);
        Some(Node::list(statements, ""))
    }

    fn uniform_type(&mut self) -> Type {
        let is_tight = self.has_model_2_limits() && self.kind == ShaderKind::Pixel;
        let ty = self.any_type(if is_tight { 5 } else { 10 });
        self.fit_for_global(ty)
    }

    /// A global may hold `half` only in an array or a struct.
    pub(super) fn fit_for_global(&self, ty: Type) -> Type {
        if matches!(ty.dimensions(), Some((Base::Half, ..))) && !self.breaks_rule() {
            self.numeric(Base::Float)
        } else {
            ty
        }
    }

    /// Reads a uniform, and may use one of its scalars to choose a branch or to count a loop.
    /// Direct3D 9 has registers of their own for those.
    fn read_uniform(&mut self, operand: &Operand) -> Node {
        let reads = self.read_some(operand, 2);
        let mut controls = Vec::new();
        for (path, leaf) in operand.ty.leaves() {
            match leaf {
                Type::Scalar(Base::Bool) => {
                    controls.push(format!("if (${path}) sum = sum.yzwx * sum;"))
                }
                Type::Scalar(Base::Int) if !self.has_model_2_limits() => controls.push(format!(
                    "for (int round = 0; round < ${path}; round++) sum = sum.yzwx * 0.5 + 1;"
                )),
                _ => {}
            }
        }
        let Some(form) = self.dice.pick_any(controls) else {
            return reads;
        };
        if !self.dice.chance(50) {
            return reads;
        }
        let control = if form.starts_with("if") {
            let percent = if self.has_model_2_limits() { 0 } else { 50 };
            let hint = self.optional_word(percent, &["[branch] "]);
            Node::statement(format!("${form}"), [hint, operand.node.clone()])
        } else {
            Node::statement(format!("{{ {form} }}"), [operand.node.clone()])
        };
        Node::list(vec![reads, control], "")
    }

    fn default_value(&self, ty: &Type) -> Node {
        // FXC loses values from a default that has more than one double.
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

    fn loose_uniform(&mut self) -> Operand {
        let ty = self.uniform_type();
        let global = self.global("loose");
        let letter = match ty.scalars()[0] {
            Base::Bool if self.model < Model::Level9 && self.dice.chance(40) => 'b',
            Base::Int if self.model < Model::Level9 && self.dice.chance(20) => 'i',
            _ => 'c',
        };
        let parts = [
            self.optional_word(
                15,
                &["uniform ", "extern ", "const ", "shared ", "uniform const "],
            ),
            self.declarator(&ty, &global.name),
            self.optional_word(5, &[" : WORLD"]),
            self.register(letter, ty.registers()),
            self.optional_word(4, &[" <string label = \"a\"; float least = 1;>"]),
            self.default_value(&ty),
        ];
        self.declare(&global, Node::declaration("$$$$$$;", parts));
        Operand::named(global.path(), ty)
    }

    fn uniform_parameter(&mut self) -> Operand {
        let ty = self.uniform_type();
        let name = self.name("parameter");
        let parts = [
            self.declarator(&ty, &name),
            self.register('c', ty.registers()),
        ];
        self.parameters.push(Node::optional("uniform $$", parts));
        Operand::named(name, ty)
    }

    fn constant_table(&mut self) -> Operand {
        let ty = self.uniform_type();
        let global = self.global("table");
        let parts = [self.declarator(&ty, &global.name), self.literal(&ty)];
        self.declare(&global, Node::declaration("static const $ = $;", parts));
        Operand::named(global.path(), ty)
    }

    /// Declares a `cbuffer` or a `tbuffer`, and gives its members.
    fn uniform_block(&mut self) -> Vec<Operand> {
        let is_texture = self.dice.chance(15) && self.allows(Model::Four);
        let (keyword, letter) = if is_texture {
            ("tbuffer", 't')
        } else {
            ("cbuffer", 'b')
        };
        let global = self.global("Block");
        let is_packed = self.sometimes(Topic::Registers, 45);
        let register_percent = if self.model < Model::Level9 { 50 } else { 5 };
        let mut next_row = 0;
        let mut operands = Vec::new();
        let mut lines = Vec::new();
        for _ in 0..self.dice.between(1, 4) {
            let ty = self.uniform_type();
            let name = self.name("member");
            // The rule is that either all members have a `packoffset` or none has.
            let position = if is_packed != self.breaks_rule() {
                self.pack_offset(&ty, &mut next_row)
            } else if self.dice.chance(register_percent) {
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
            operands.push(Operand::named(global.qualify(&name), ty));
        }
        if is_packed {
            self.dice.shuffle(&mut lines);
        }
        let parts = [self.register(letter, 1), Node::list(lines, "")];
        self.declare(
            &global,
            Node::declaration(format!("{keyword} {}$ {{\n$}};", global.name), parts),
        );
        operands
    }

    /// A `packoffset` at `next_row` or soon after. Moves `next_row` past the variable.
    fn pack_offset(&self, ty: &Type, next_row: &mut u32) -> Node {
        let row = if self.breaks_rule() {
            0
        } else {
            *next_row + self.dice.below(3)
        };
        *next_row = row + ty.registers();
        let spare_lanes = match *ty.resolved() {
            _ if self.breaks_rule() => 3,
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
        self.with_resource(&format!("{template}<{ty}>"), letter, |this, node| {
            this.read_some(&Operand { node, ty }, 3)
        })
    }
}
