//! Reading sources and writing destinations: registers, indices, swizzles, modifiers and
//! predicates.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Op, Type, Value, Variable};

use super::{Lanes, MOST_CONSTANTS, PORT_REGISTERS, Reader};
use crate::Damage;
use crate::instruction::{File, Index, Instruction, Modifier, Register, Source, places};

impl Reader<'_> {
    fn index(&mut self, index: Option<Index>) -> Result<Value, Damage> {
        match index {
            None => Ok(Value::NONE),
            Some(Index::LoopCounter) => self.loop_counter(),
            Some(Index::Address(_)) if self.version.is_pixel => Err(self.bad_register()),
            Some(Index::Address(swizzle)) => {
                let component = swizzle.get(0);
                Ok(self.held(Register::new(File::ADDRESS, 0))[usize::from(component)])
            }
        }
    }

    /// What a register that the code may write holds.
    fn held(&mut self, register: Register) -> Lanes {
        match self.registers.get(&register) {
            Some(&(slot, _)) => {
                std::array::from_fn(|place| self.out.builder.get(slot.offset(place)))
            }
            None => [self.out.builder.undef(self.slot_type(register.file)); 4],
        }
    }

    pub(super) fn input(&mut self, register: Register) -> Result<Lanes, Damage> {
        self.interface
            .input(&mut self.out, register)
            .ok_or_else(|| self.error("the input is not declared"))
    }

    /// The floats in a register.
    pub(super) fn register(&mut self, register: Register) -> Result<Lanes, Damage> {
        let index = self.index(register.index)?;
        match register.file {
            File::Constant => self.constant(register.number, index),
            File::Input if index.is_some() => self.indexed_input(register.number, index),
            _ if index.is_some() => Err(self.bad_register()),
            File::Temp => Ok(self.held(register)),
            File::Texture if self.version.is_pixel && !self.version.at_least(1, 4) => {
                Ok(self.held(register))
            }
            File::Texture if self.version.is_pixel => self.input(register),
            File::Input | File::Miscellaneous => self.input(register),
            _ => Err(self.bad_register()),
        }
    }

    /// The words that a `def` gives a `c` register.
    fn defined(&self, number: u16) -> Option<[u32; 4]> {
        self.definitions
            .get(&Register::new(File::Constant, number))
            .copied()
    }

    /// `c[number + index]`; the index may be absent.
    fn constant(&mut self, mut number: u16, mut index: Value) -> Result<Lanes, Damage> {
        if let Some(offset) = self.out.builder.function().constant(index) {
            // An index that is known must not take a read outside the registers.
            let Ok(sum @ ..MOST_CONSTANTS) = u16::try_from(offset.wrapping_add(number.into()))
            else {
                return Ok([self.float(0.0); 4]);
            };
            number = sum;
            index = Value::NONE;
        }
        let lanes = match self.defined(number) {
            None => {
                let lanes = self.interface.constant(&mut self.out, number, index);
                lanes.ok_or_else(|| self.bad_register())?
            }
            Some(words) if index.is_none() => {
                words.map(|bits| self.out.builder.constant(Type::Float, bits))
            }
            Some(_) => self.indexed_definition(number, index),
        };
        if !self.is_early_pixel() {
            return Ok(lanes);
        }
        // The constants of `ps_1_x` are clamped.
        let low = self.float(-1.0);
        let high = self.float(1.0);
        Ok(lanes.map(|lane| {
            let above = self.alu(Alu::FMax, &[lane, low]);
            self.alu(Alu::FMin, &[above, high])
        }))
    }

    /// The run of `def` registers around `number` becomes a table.
    fn indexed_definition(&mut self, number: u16, index: Value) -> Lanes {
        let mut first = number;
        while first > 0 && self.defined(first - 1).is_some() {
            first -= 1;
        }
        if !self.tables.contains_key(&first) {
            let initial: Vec<_> = (first..).map_while(|number| self.defined(number)).collect();
            let table = Variable {
                name: format!("c{first}").into(),
                ty: Type::Float,
                rows: initial.len() as u32,
                lanes: 4,
                initial,
                ..Variable::default()
            };
            self.tables
                .insert(first, self.out.program.variables.alloc(table));
        }
        let read = Op::Table {
            variable: self.tables[&first],
            row: (number - first).into(),
        };
        self.out.builder.emit(read, Type::Float, 4, &[index])
    }

    /// Whether `base + index` is `number`.
    fn selects(&mut self, base: u16, index: Value, number: u16) -> Value {
        let distance = self
            .out
            .builder
            .int(u32::from(number).wrapping_sub(base.into()));
        self.alu(Alu::IEq, &[index, distance])
    }

    fn indexed_input(&mut self, base: u16, index: Value) -> Result<Lanes, Damage> {
        let mut lanes = [self.float(0.0); 4];
        for number in 0..PORT_REGISTERS {
            if let Some(input) = self
                .interface
                .input(&mut self.out, Register::new(File::Input, number))
            {
                let chosen = self.selects(base, index, number);
                lanes = std::array::from_fn(|place| {
                    self.alu(Alu::Select, &[chosen, input[place], lanes[place]])
                });
            }
        }
        Ok(lanes)
    }

    /// The floats of a source, after its swizzle and modifier.
    pub(super) fn source(&mut self, source: Source) -> Result<Lanes, Damage> {
        let held = self.register(source.register)?;
        self.modified(held, source)
    }

    pub(super) fn modified(&mut self, held: Lanes, source: Source) -> Result<Lanes, Damage> {
        use Modifier::*;
        let lanes: Lanes =
            std::array::from_fn(|place| held[usize::from(source.swizzle.get(place))]);
        let (scale, offset) = match source.modifier {
            None => return Ok(lanes),
            Negate => return Ok(lanes.map(|lane| self.alu(Alu::FNeg, &[lane]))),
            Abs => return Ok(lanes.map(|lane| self.alu(Alu::FAbs, &[lane]))),
            NegateAbs => {
                let magnitudes = lanes.map(|lane| self.alu(Alu::FAbs, &[lane]));
                return Ok(magnitudes.map(|lane| self.alu(Alu::FNeg, &[lane])));
            }
            DivideByZ => return Ok(lanes.map(|lane| self.alu(Alu::FDiv, &[lane, lanes[2]]))),
            DivideByW => return Ok(lanes.map(|lane| self.alu(Alu::FDiv, &[lane, lanes[3]]))),
            Not => return Err(self.error("only a condition can be inverted")),
            Bias => (1.0, -0.5),
            NegateBias => (-1.0, 0.5),
            Sign => (2.0, -1.0),
            NegateSign => (-2.0, 1.0),
            Complement => (-1.0, 1.0),
            Double => (2.0, 0.0),
            NegateDouble => (-2.0, 0.0),
        };
        let scale = self.float(scale);
        let offset = self.float(offset);
        Ok(lanes.map(|lane| self.multiply_add(lane, scale, offset)))
    }

    pub(super) fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let product = self.alu(Alu::FMul, &[a, b]);
        self.alu(Alu::FAdd, &[product, c])
    }

    /// The booleans of a `b` or `p` source.
    pub(super) fn condition(&mut self, source: Source) -> Result<Lanes, Damage> {
        let register = source.register;
        let held = match (register.file, self.definitions.get(&register)) {
            (File::Predicate, _) => self.held(register),
            (File::Boolean, Some(words)) => [self.out.builder.boolean(words[0] != 0); 4],
            (File::Boolean, None) => {
                [self.interface
                    .boolean(&mut self.out, register.number)
                    .ok_or_else(|| self.bad_register())?; 4]
            }
            _ => return Err(self.bad_register()),
        };
        let lanes: Lanes =
            std::array::from_fn(|place| held[usize::from(source.swizzle.get(place))]);
        Ok(if source.modifier == Modifier::Not {
            lanes.map(|lane| self.alu(Alu::Not, &[lane]))
        } else {
            lanes
        })
    }

    /// Writes the result of an instruction. Its absent lanes are left as they were.
    pub(super) fn write(
        &mut self,
        instruction: &Instruction,
        mut lanes: Lanes,
    ) -> Result<(), Damage> {
        let Some(to) = instruction.destination else {
            return Ok(());
        };
        let ty = self.slot_type(to.register.file);
        let index = self.index(to.register.index)?;
        let predicate = instruction
            .predicate
            .map(|source| self.condition(source))
            .transpose()?;
        let mut mask = 0;
        for place in places(to.mask) {
            let lane = &mut lanes[place];
            if lane.is_none() {
                continue;
            }
            if self.out.builder.function().ty(*lane) != ty
                || (ty != Type::Float && (to.saturate || to.shift != 0))
            {
                return Err(self.bad_register());
            }
            if to.shift != 0 {
                let scale = self.float(2f32.powi(to.shift.into()));
                *lane = self.alu(Alu::FMul, &[*lane, scale]);
            }
            if to.saturate {
                *lane = self.alu(Alu::Saturate, &[*lane]);
            }
            mask |= 1 << place;
        }
        // A computed index may name any register of the file, so each gets a select.
        let numbers = match to.register.index {
            Some(_) => 0..=PORT_REGISTERS - 1,
            None => to.register.number..=to.register.number,
        };
        let [first, last] =
            [*numbers.start(), *numbers.end()].map(|it| Register::new(to.register.file, it));
        let targets = self.registers.range(first..=last);
        let targets: Vec<_> = targets
            .map(|(register, &(slot, _))| (register.number, slot))
            .collect();
        for (number, slot) in targets {
            let chosen = index
                .is_some()
                .then(|| self.selects(to.register.number, index, number));
            for place in places(mask) {
                let mut value = lanes[place];
                for condition in chosen
                    .into_iter()
                    .chain(predicate.map(|lanes| lanes[place]))
                {
                    let old = self.out.builder.get(slot.offset(place));
                    value = self.alu(Alu::Select, &[condition, value, old]);
                }
                self.out.builder.set(slot.offset(place), value);
            }
        }
        Ok(())
    }
}
