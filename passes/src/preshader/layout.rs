//! Puts the preshader's results in registers, so that what the shader reads as one vector is one.

use hlslc_common::Span;
use hlslc_vsir::{Function, InstId, Op, Value, Values};
use rustc_hash::FxHashMap;

use super::survey::Survey;

const COMPONENTS: usize = 4;

/// A component of one of the new registers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lane {
    pub register: usize,
    pub component: usize,
}

/// A position in a group.
#[derive(Clone, Copy)]
struct Member {
    group: usize,
    position: usize,
}

/// The group that the last lane of a vector operation has put one operand into.
#[derive(Clone, Copy)]
struct OpenGroup {
    op: Op,
    group: usize,
}

/// The results, and where their readers find them.
#[derive(Default)]
pub(super) struct Layout {
    /// Values that belong side by side.
    groups: Vec<Values>,
    /// For each value that has moved: where it was first put.
    members: FxHashMap<Value, Member>,
    /// The groups that are one side of a dot product, by their values.
    sides: FxHashMap<Values, usize>,
    /// By group: where it starts.
    starts: Vec<Lane>,
    pub registers: Vec<Values>,
}

impl Layout {
    pub fn of(function: &Function, survey: &Survey<'_>) -> Self {
        let mut layout = Self::default();
        // The lanes of a vector operation are computed one after the other, and have one span.
        let mut span = Span::default();
        let mut open = [None; 4];
        for &id in &survey.kept {
            if function[id].span != span {
                span = function[id].span;
                open = [None; 4];
            }
            layout.add_operands(function, survey, id, &mut open);
        }
        for (_, block) in function.blocks.iter() {
            let mut group = None;
            for &arg in block.terminator.args() {
                if survey.moves(arg) {
                    group = layout.add(arg, group).or(group);
                }
            }
        }
        layout.fill_registers();
        layout
    }

    /// `open` is by operand.
    fn add_operands(
        &mut self,
        function: &Function,
        survey: &Survey<'_>,
        id: InstId,
        open: &mut [Option<OpenGroup>; 4],
    ) {
        let op = function[id].op;
        let args = function.args(id);
        let operand_length = if op == Op::Dot { args.len() / 2 } else { 1 };
        for (position, operand) in args.chunks(operand_length).enumerate() {
            // A side of a dot product has to be one register, so its plain uniforms move too.
            if operand.len() > 1
                && operand.iter().all(|&arg| survey.is_uniform(arg))
                && operand.iter().any(|&arg| survey.moves(arg))
            {
                self.add_side(operand);
                continue;
            }
            let open = &mut open[if op.is_lanewise() { position } else { 0 }];
            for &arg in operand.iter().filter(|&&arg| survey.moves(arg)) {
                let wanted = open.filter(|open| open.op == op).map(|open| open.group);
                if let Some(group) = self.add(arg, wanted) {
                    *open = Some(OpenGroup { op, group });
                }
            }
        }
    }

    fn add_side(&mut self, values: &[Value]) {
        let group = *self.sides.entry(values.into()).or_insert_with(|| {
            self.groups.push(values.into());
            self.groups.len() - 1
        });
        for (position, &value) in values.iter().enumerate() {
            self.members
                .entry(value)
                .or_insert(Member { group, position });
        }
    }

    /// Adds a value to the `wanted` group or to a new one, and says which. Gives `None` if the
    /// value is in a group already.
    fn add(&mut self, value: Value, wanted: Option<usize>) -> Option<usize> {
        if self.members.contains_key(&value) {
            return None;
        }
        let group = match wanted {
            Some(group) if self.groups[group].len() < COMPONENTS => group,
            _ => {
                self.groups.push(Values::new());
                self.groups.len() - 1
            }
        };
        let position = self.groups[group].len();
        self.members.insert(value, Member { group, position });
        self.groups[group].push(value);
        Some(group)
    }

    /// Each vector starts a register, since pixel shaders have few swizzles. Scalars then fill the
    /// components that are left.
    fn fill_registers(&mut self) {
        self.starts = vec![Lane::default(); self.groups.len()];
        for (start, vector) in self.starts.iter_mut().zip(&self.groups) {
            if vector.len() > 1 {
                start.register = self.registers.len();
                self.registers.push(vector.clone());
            }
        }
        let mut register = 0;
        for (start, group) in self.starts.iter_mut().zip(&self.groups) {
            let &[scalar] = &group[..] else { continue };
            while self
                .registers
                .get(register)
                .is_some_and(|held| held.len() == COMPONENTS)
            {
                register += 1;
            }
            if register == self.registers.len() {
                self.registers.push(Values::new());
            }
            *start = Lane {
                register,
                component: self.registers[register].len(),
            };
            self.registers[register].push(scalar);
        }
    }

    fn lane(&self, member: Member) -> Lane {
        let start = self.starts[member.group];
        Lane {
            component: start.component + member.position,
            ..start
        }
    }

    /// Where a value that has moved is.
    pub fn lane_of(&self, value: Value) -> Lane {
        self.lane(self.members[&value])
    }

    /// Where the operand of `id` at `position` is, if it is in a side of a dot product that has
    /// moved as a whole.
    pub fn lane_in_side(&self, function: &Function, id: InstId, position: usize) -> Option<Lane> {
        if function[id].op != Op::Dot {
            return None;
        }
        let args = function.args(id);
        let length = args.len() / 2;
        let side = args.chunks(length).nth(position / length)?;
        let group = *self.sides.get(side)?;
        Some(self.lane(Member {
            group,
            position: position % length,
        }))
    }
}
