//! Reads a copy of an array of uniforms from the uniforms themselves.
//!
//! The copy may be laid out otherwise: each field of a struct is a variable of its own, matrices are transposed, and a
//! cast may spread a row over several. So each load is fitted alone. Its index is a multiple of some step, and each
//! lane of the rows that it can reach must come from evenly spaced uniforms.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Function, Op, Program, ResourceId, Type, Value, Variable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::target::Target;
use hlslc_vsir::formula;

/// The rows `first`, `first + step` and so on. With a step of 0, the first alone.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Rows {
    first: u32,
    step: u32,
}

impl Rows {
    /// Those that a load of `row + index` may read.
    pub fn of(function: &Function, row: u32, index: Value) -> Self {
        if index.is_none() {
            return Self {
                first: row,
                step: 0,
            };
        }
        let (_, step) = factors(function, index);
        Self {
            first: row % step,
            step,
        }
    }
}

/// An index as the product of another and a positive constant.
fn factors(function: &Function, index: Value) -> (Value, u32) {
    match (function.op(index), function.args(index.inst())) {
        (Op::Alu(Alu::IMul), &[count, step])
            if let Some(step @ 1..=0xffff) = function.constant(step) =>
        {
            (count, step)
        }
        _ => (index, 1),
    }
}

/// The uniforms that one lane of some rows holds: that of the `n`th is in row `row + n * stride`.
#[derive(Clone, Copy, PartialEq)]
struct Column {
    resource: ResourceId,
    row: u32,
    stride: u32,
    lane: usize,
    ty: Type,
}

/// Where some [`Rows`] come from.
#[derive(Clone)]
pub(super) struct Origin {
    /// The rows take turns among these one, two or four sets of lanes. A lane that is never stored has no column.
    phases: SmallVec<[[Option<Column>; 4]; 1]>,
}

impl Origin {
    /// `contents` has the leaf that is stored in each row and lane.
    pub fn find(
        program: &Program,
        function: &Function,
        variable: &Variable,
        contents: &FxHashMap<(u32, usize), Value>,
        rows: Rows,
    ) -> Option<Self> {
        let column = |first: u32, step: u32, lane: usize| {
            let reached =
                (first..variable.rows).step_by(if step == 0 { usize::MAX } else { step as usize });
            let values: Vec<Option<Value>> = reached
                .map(|row| contents.get(&(row, lane)).copied())
                .collect();
            if values.iter().all(Option::is_none) {
                return Some(None);
            }
            Column::through(
                program,
                function,
                &values.into_iter().collect::<Option<Vec<_>>>()?,
            )
            .map(Some)
        };
        let with_period = |period: u32| {
            let phase = |phase: u32| {
                let lane = |lane| column(rows.first + phase * rows.step, period * rows.step, lane);
                Some([lane(0)?, lane(1)?, lane(2)?, lane(3)?])
            };
            Some(Self {
                phases: (0..period).map(phase).collect::<Option<_>>()?,
            })
        };
        // Taking turns needs the bits of the index, and only pays with more rows than phases.
        let has_bits = Target::of(program.profile).indexable_temps;
        let is_useful =
            |&period: &u32| period == 1 || (has_bits && period * rows.step < variable.rows);
        [1, 2, 4]
            .into_iter()
            .filter(is_useful)
            .find_map(with_period)
    }

    /// Emits the read of `row + index`, which is among `rows`.
    pub fn read(
        &self,
        b: &mut Builder,
        rows: Rows,
        row: u32,
        index: Value,
        ty: Type,
    ) -> [Value; 4] {
        let count = match (
            index.is_some().then(|| factors(b.function(), index)),
            rows.step,
        ) {
            (None, _) => b.int(0),
            (Some((count, step)), wanted) if step == wanted => count,
            (Some(_), step) => formula!(b, (IDiv index {step})),
        };
        let skipped = row.checked_div(rows.step).unwrap_or(0);
        let position = formula!(b, (IAdd count {skipped}));
        let period = self.phases.len() as u32;
        let turn = formula!(b, (IShr position {period.ilog2()}));
        std::array::from_fn(|lane| {
            let mut choices: SmallVec<[Value; 4]> = SmallVec::new();
            for phase in &self.phases {
                choices.push(match phase[lane] {
                    Some(column) => column.read(b, turn, ty),
                    None => b.undef(ty),
                });
            }
            // Each bit of the position halves the choices.
            for bit in 0..period.ilog2() {
                let is_set = formula!(b, (INe (And position {1 << bit}) {0}));
                choices = choices
                    .chunks(2)
                    .map(|pair| b.alu(Alu::Select, &[is_set, pair[1], pair[0]]))
                    .collect();
            }
            choices[0]
        })
    }
}

impl Column {
    /// Reflection takes an index to stay inside one uniform, so `values` must all be from the same.
    fn through(program: &Program, function: &Function, values: &[Value]) -> Option<Self> {
        let place = |value: Value| match function.op(value) {
            Op::Uniform { resource, row } if function.args(value.inst())[1].is_none() => {
                Some((resource, row))
            }
            _ => None,
        };
        let (resource, row) = place(values[0])?;
        let stride = values
            .get(1)
            .map_or(Some(0), |&second| place(second)?.1.checked_sub(row))?;
        let column = Self {
            resource,
            row,
            stride,
            lane: values[0].lane(),
            ty: function.ty(values[0]),
        };
        let uniform_at =
            |row: u32| program.resources[resource].constant_at(16 * row + 4 * column.lane as u32);
        let fits = |(count, &value): (u32, &Value)| {
            let expected = row + count * stride;
            place(value) == Some((resource, expected))
                && (value.lane(), function.ty(value)) == (column.lane, column.ty)
                && uniform_at(expected) == uniform_at(row)
        };
        (0..).zip(values).all(fits).then_some(column)
    }

    fn read(self, b: &mut Builder, count: Value, ty: Type) -> Value {
        let index = formula!(b, (IMul count {self.stride}));
        let row = b.emit(
            Op::Uniform {
                resource: self.resource,
                row: self.row,
            },
            self.ty,
            4,
            &[index, Value::NONE],
        );
        b.bitcast(row[self.lane], ty)
    }
}
