//! Puts the preshader's results in registers, so that what the shader reads as one vector is one.

use hlslc_common::Span;
use hlslc_vsir::{Function, InstId, Op, Value, Values};
use rustc_hash::FxHashMap;

use super::survey::Survey;

/// A lane of one of the new registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub register: usize,
    pub lane: usize,
}

/// The results, and who reads them.
#[derive(Default)]
pub(super) struct Layout {
    /// Values that belong side by side.
    groups: Vec<Values>,
    /// The group and position of each value that has moved.
    homes: FxHashMap<Value, (usize, usize)>,
    /// The groups that are one side of a dot product, by their values.
    sides: FxHashMap<Values, usize>,
    /// Where each group starts.
    starts: Vec<Place>,
    pub registers: Vec<Values>,
}

impl Layout {
    pub fn of(function: &Function, survey: &Survey<'_>) -> Self {
        let mut layout = Self::default();
        // A vector's lanes are computed one after the other, at one place in the source.
        let (mut span, mut open): (_, [Option<(Op, usize)>; 4]) = (Span::default(), [None; 4]);
        for &id in &survey.kept {
            let (inst, args) = (&function[id], function.args(id));
            if std::mem::replace(&mut span, inst.span) != inst.span {
                open = [None; 4];
            }
            for (position, part) in args
                .chunks(if inst.op == Op::Dot {
                    args.len() / 2
                } else {
                    1
                })
                .enumerate()
            {
                if part.len() > 1
                    && part.iter().all(|&arg| survey.is_uniform(arg))
                    && part.iter().any(|&arg| survey.moves(arg))
                {
                    layout.add_side(part);
                    continue;
                }
                let open = &mut open[if inst.op.is_lanewise() { position } else { 0 }];
                for &arg in part.iter().filter(|&&arg| survey.moves(arg)) {
                    let group = layout.add(
                        arg,
                        open.filter(|open| open.0 == inst.op).map(|open| open.1),
                    );
                    *open = group.map(|group| (inst.op, group)).or(*open);
                }
            }
        }
        for (_, block) in function.blocks.iter() {
            let moved = block
                .terminator
                .args()
                .iter()
                .filter(|&&arg| survey.moves(arg));
            moved.fold(None, |group, &arg| layout.add(arg, group).or(group));
        }
        layout.fill_registers();
        layout
    }

    fn add_side(&mut self, values: &[Value]) {
        let group = *self.sides.entry(values.into()).or_insert(self.groups.len());
        if group == self.groups.len() {
            self.groups.push(values.into());
        }
        values
            .iter()
            .enumerate()
            .for_each(|(lane, &value)| _ = self.homes.entry(value).or_insert((group, lane)));
    }

    /// Adds a value to the `open` group or to a new one, and says which, unless it has a home already.
    fn add(&mut self, value: Value, open: Option<usize>) -> Option<usize> {
        if self.homes.contains_key(&value) {
            return None;
        }
        let group = open
            .filter(|&group| self.groups[group].len() < 4)
            .unwrap_or_else(|| {
                self.groups.push(Values::new());
                self.groups.len() - 1
            });
        self.homes.insert(value, (group, self.groups[group].len()));
        self.groups[group].push(value);
        Some(group)
    }

    /// Vectors start at `x`, since pixel shaders have few swizzles, and scalars fill the lanes that are left.
    fn fill_registers(&mut self) {
        let mut order: Vec<_> = (0..self.groups.len()).collect();
        order.sort_by_key(|&group| self.groups[group].len() == 1);
        self.starts = vec![
            Place {
                register: 0,
                lane: 0
            };
            order.len()
        ];
        let mut first_with_room = 0;
        for group in order {
            let values = &self.groups[group];
            first_with_room += self.registers[first_with_room..]
                .iter()
                .take_while(|lanes| lanes.len() == 4)
                .count();
            let register = if values.len() == 1 {
                first_with_room
            } else {
                self.registers.len()
            };
            self.registers
                .resize(self.registers.len().max(register + 1), Values::new());
            self.starts[group] = Place {
                register,
                lane: self.registers[register].len(),
            };
            self.registers[register].extend_from_slice(values);
        }
    }

    /// Where a value that has moved is.
    pub fn place(&self, value: Value) -> Place {
        let (group, position) = self.homes[&value];
        Place {
            lane: self.starts[group].lane + position,
            ..self.starts[group]
        }
    }

    /// The register that holds the whole side of the dot product `id` to which the operand at `position` belongs.
    pub fn place_in_side(&self, function: &Function, id: InstId, position: usize) -> Option<Place> {
        let (args, half) = (function.args(id), function.args(id).len() / 2);
        let side = (function[id].op == Op::Dot).then(|| &args[position / half * half..][..half])?;
        self.sides.get(side).map(|&group| Place {
            lane: position % half,
            ..self.starts[group]
        })
    }
}
