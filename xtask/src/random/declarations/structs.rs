//! Choosing types, and declaring the structs, typedefs and methods that they need.

use std::rc::Rc;

use super::access::Operand;
use super::types::{Base, Struct, Type};
use super::{Generator, Model, Node, Topic};

impl Generator {
    pub(super) fn base(&self) -> Base {
        use Base::*;
        if self.sometimes(Topic::Precision, 45) && self.allows(Model::Level9) {
            let bases = [
                Min16Float, Min16Float, Min16Float, Min10Float, Min16Int, Min12Int, Min16Uint,
            ];
            // The last is unsigned, which needs model 4.
            let allowed = if self.model < Model::Four {
                &bases[..bases.len() - 1]
            } else {
                &bases[..]
            };
            return self.dice.pick(allowed);
        }
        if self.sometimes(Topic::Doubles, 30) && self.allows(Model::Five) {
            return Double;
        }
        match self.dice.pick(&[
            Float, Float, Float, Float, Float, Float, Half, Int, Int, Uint, Bool,
        ]) {
            Uint if !self.allows(Model::Four) => Float,
            base => base,
        }
    }

    /// A scalar, a vector or a matrix.
    pub(super) fn numeric(&self, base: Base) -> Type {
        let side = || self.dice.pick(&[1, 2, 2, 3, 3, 4, 4]);
        let matrix_percent = if self.has(Topic::MatrixOrder) { 45 } else { 15 };
        match self.dice.below(100) {
            roll if roll < matrix_percent => Type::Matrix(base, side(), side()),
            99 => Type::Vector(base, 1),
            _ => base.of(self.dice.between(1, 4)),
        }
    }

    /// A type of at most `registers` registers.
    pub(super) fn any_type(&mut self, registers: u32) -> Type {
        let ty = match self.dice.below(100) {
            0..22 if registers >= 2 => {
                let length = self.dice.pick(&[1, 2, 2, 2, 3, 3, 4]).min(registers);
                self.any_type(registers / length).array(length)
            }
            22..45 if registers >= 2 => self.any_struct(registers),
            _ => self
                .numeric(self.base())
                .within_registers(registers, Base::Float.of(3)),
        };
        if self.dice.chance(6) {
            self.alias(ty)
        } else {
            ty
        }
    }

    /// Another name for `ty`: a template spelling, or a new `typedef`.
    pub(super) fn alias(&mut self, ty: Type) -> Type {
        let spelling = match ty {
            Type::Vector(base, width) if self.dice.chance(40) => format!("vector<{base}, {width}>"),
            Type::Matrix(base, rows, columns) if self.dice.chance(30) => {
                format!("matrix<{base}, {rows}, {columns}>")
            }
            _ => {
                let global = self.global("Alias");
                self.declare(
                    &global,
                    Node::declaration("typedef $;", [self.declarator(&ty, &global.name)]),
                );
                global.path()
            }
        };
        Type::Alias(spelling, Box::new(ty))
    }

    /// As in `row_major float3x3 name[2]`.
    pub(super) fn declarator(&self, ty: &Type, name: &str) -> Node {
        let is_ordered = self.has(Topic::MatrixOrder)
            && (matches!(ty.innermost(), Type::Matrix(..)) || self.breaks_rule());
        let order = self.optional_word(
            if is_ordered { 45 } else { 0 },
            &["row_major ", "column_major "],
        );
        Node::fixed(format!("${}", ty.declare(name)), [order])
    }

    /// A known or a new struct of at most `registers` registers.
    pub(super) fn any_struct(&mut self, registers: u32) -> Type {
        let fitting = self.structs.iter().filter(|ty| ty.registers() <= registers);
        if let Some(known) = self.dice.pick_any(fitting)
            && self.dice.chance(35)
        {
            return known.clone();
        }
        let mut record = Struct::default();
        let mut left = registers;
        let inherit_percent = if self.has(Topic::Methods) { 20 } else { 4 };
        if left >= 2 && self.dice.chance(inherit_percent) {
            let parent = self.any_struct(left / 2);
            record = Struct::deriving(&parent);
            left -= parent.registers();
        }
        let mut lines = Vec::new();
        for _ in 0..self.dice.between(1, 4) {
            if left == 0 {
                break;
            }
            let name = self.name("m");
            let ty = self.any_type(left.div_ceil(2).max(left.min(4)));
            left -= ty.registers();
            lines.extend(self.packing_pragma());
            lines.push(Node::declaration("$;", [self.declarator(&ty, &name)]));
            record.members.push((name, ty));
        }
        if self.sometimes(Topic::Methods, 70) {
            lines.extend(self.methods(&mut record));
        }
        let ty = self.declare_struct(record, lines);
        self.structs.push(ty.clone());
        ty
    }

    /// Gives `record` a name, and declares it with `lines` between its braces.
    pub(super) fn declare_struct(&mut self, mut record: Struct, lines: Vec<Node>) -> Type {
        let global = self.global("Record");
        let parent = record
            .parent
            .as_ref()
            .map(|parent| format!(" : {parent}"))
            .unwrap_or_default();
        let text = format!("struct {}{parent} {{\n$}};", global.name);
        self.declare(&global, Node::declaration(text, [Node::members(lines)]));
        record.path = global.path();
        Type::Struct(Rc::new(record))
    }

    /// Gives `record` a method that reads a member and one that writes a member.
    fn methods(&mut self, record: &mut Struct) -> [Node; 2] {
        let [read, written] = [(); 2].map(|()| {
            let (name, ty) = self.dice.pick(&record.members);
            let path = if self.dice.chance(15) {
                format!("this.{name}")
            } else {
                name
            };
            Operand::named(path, ty)
        });
        let reader = record.reader.insert(self.name("total"));
        let writer = record.writer.insert(self.name("change"));
        let reading = self.in_function(|this| this.read(read));
        let writing = self.in_function(|this| this.write(written));
        [
            Node::declaration(
                format!("float4 {reader}() {{\nfloat4 sum = 1;\n$return sum;\n}}"),
                [reading],
            ),
            Node::declaration(format!("void {writer}(float4 sum) {{\n$}}"), [writing]),
        ]
    }

    /// Makes statements for another function, which cannot see the locals of the one at hand.
    pub(super) fn in_function(&mut self, make: impl FnOnce(&mut Self) -> Node) -> Node {
        let counter = self.counter.take();
        let readable = std::mem::take(&mut self.readable);
        let statements = make(self);
        self.counter = counter;
        self.readable = readable;
        statements
    }
}
