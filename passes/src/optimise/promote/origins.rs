//! Reads a copy of an array of uniforms from the uniforms themselves.
//!
//! The copy may be laid out otherwise: each field of a struct is a variable of its own, matrices
//! are transposed, and a cast may spread a row over several. So each load is fitted alone. Its
//! index is a multiple of some step, and each lane of the rows that it can reach must come from
//! evenly spaced uniforms.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Function, Op, Program, ResourceId, Type, Value, Variable, formula};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::usage::Cell;
use crate::optimise::{ROW_BYTES, WORD_BYTES};
use crate::target::Target;

/// The largest factor of an index that is taken for its step, so that no product of steps wraps.
const LARGEST_STEP: u32 = 0xffff;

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

    /// Those that are below `end`.
    fn below(self, end: u32) -> impl Iterator<Item = u32> {
        let step = match self.step {
            0 => usize::MAX,
            step => step as usize,
        };
        (self.first..end).step_by(step)
    }
}

/// An index as the product of another and a positive constant.
fn factors(function: &Function, index: Value) -> (Value, u32) {
    if let (Op::Alu(Alu::IMul), &[count, step]) = (function.op(index), function.args(index.inst()))
        && let Some(step @ 1..=LARGEST_STEP) = function.constant(step)
    {
        return (count, step);
    }
    (index, 1)
}

/// Where some [`Rows`] come from.
pub(super) struct Origin {
    /// The rows take turns among one, two or four *phases*, as those of `(float[8])two_vectors` take
    /// turns among four lanes. Each has a column for every lane that is ever stored.
    phases: SmallVec<[[Option<Column>; 4]; 1]>,
}

impl Origin {
    /// `contents` has the leaf that is stored in each cell of `variable`.
    pub fn find(
        program: &Program,
        function: &Function,
        variable: &Variable,
        contents: &FxHashMap<Cell, Value>,
        rows: Rows,
    ) -> Option<Self> {
        let columns_of = |rows: Rows| {
            let mut columns = [None; 4];
            for (lane, column) in columns.iter_mut().enumerate() {
                let stored = |row| contents.get(&Cell { row, lane }).copied();
                if rows.below(variable.rows).any(|row| stored(row).is_some()) {
                    let values: Option<Vec<Value>> =
                        rows.below(variable.rows).map(stored).collect();
                    *column = Some(Column::through(program, function, &values?)?);
                }
            }
            Some(columns)
        };
        let with_period = |period: u32| {
            let phases = (0..period).map(|phase| Rows {
                first: rows.first + phase * rows.step,
                step: period * rows.step,
            });
            let phases = phases.map(columns_of).collect::<Option<_>>()?;
            Some(Self { phases })
        };
        // Taking turns needs the bits of the index, and only pays with more rows than phases.
        let has_bits = Target::of(program.profile).integers;
        let periods = [1, 2, 4].into_iter();
        periods
            .filter(|&period| period == 1 || (has_bits && period * rows.step < variable.rows))
            .find_map(with_period)
    }

    /// Emits the read of `row + index`, which is among `rows`.
    pub fn read(
        &self,
        builder: &mut Builder,
        rows: Rows,
        row: u32,
        index: Value,
        ty: Type,
    ) -> [Value; 4] {
        let position = position_among(builder, rows, row, index);
        // The low bits of the position choose the phase, and the others the uniform in its column.
        let phase_bits = self.phases.len().ilog2();
        let turn = formula!(builder, (IShr position {phase_bits}));
        std::array::from_fn(|lane| {
            let mut choices = SmallVec::<[Value; 4]>::new();
            for phase in &self.phases {
                choices.push(match phase[lane] {
                    Some(column) => column.read(builder, turn, ty),
                    None => builder.undef(ty),
                });
            }
            // Each bit halves the choices.
            for bit in 0..phase_bits {
                let is_set = formula!(builder, (INe (And position {1 << bit}) {0}));
                let select = |pair: &[Value]| builder.alu(Alu::Select, &[is_set, pair[1], pair[0]]);
                choices = choices.chunks(2).map(select).collect();
            }
            choices[0]
        })
    }
}

/// Emits the number of `rows` that come before `row + index`.
fn position_among(builder: &mut Builder, rows: Rows, row: u32, index: Value) -> Value {
    let steps = if index.is_none() {
        builder.int(0)
    } else {
        match factors(builder.function(), index) {
            (count, step) if step == rows.step => count,
            _ => formula!(builder, (IDiv index {rows.step})),
        }
    };
    let skipped = row.checked_div(rows.step).unwrap_or(0);
    formula!(builder, (IAdd steps {skipped}))
}

/// Evenly spaced uniforms: the `n`th is one lane of the row `row + n * stride`.
#[derive(Clone, Copy)]
struct Column {
    resource: ResourceId,
    row: u32,
    stride: u32,
    lane: usize,
    ty: Type,
}

impl Column {
    /// The column that holds `values` in order, if there is one.
    fn through(program: &Program, function: &Function, values: &[Value]) -> Option<Self> {
        let locate = |value: Value| match function.op(value) {
            Op::Uniform { resource, row } if function.args(value.inst())[1].is_none() => {
                Some((resource, row))
            }
            _ => None,
        };
        let (resource, row) = locate(values[0])?;
        // In a buffer that is declared as a struct, an index cannot run from one member to the next.
        if program.resources[resource].declaration.is_some() {
            return None;
        }
        let stride = match values.get(1) {
            Some(&second) => locate(second)?.1.checked_sub(row)?,
            None => 0,
        };
        let lane = values[0].lane();
        let ty = function.ty(values[0]);

        // Reflection takes an index to stay inside one uniform, so all must be from the same.
        let uniform_at = |row: u32| {
            program.resources[resource].constant_at(ROW_BYTES * row + WORD_BYTES * lane as u32)
        };
        let fits = |(position, &value): (u32, &Value)| {
            let expected = row + position * stride;
            locate(value) == Some((resource, expected))
                && value.lane() == lane
                && function.ty(value) == ty
                && uniform_at(expected) == uniform_at(row)
        };
        (0..).zip(values).all(fits).then_some(Self {
            resource,
            row,
            stride,
            lane,
            ty,
        })
    }

    /// Emits the read of the uniform at `position`, as the type `ty`.
    fn read(self, builder: &mut Builder, position: Value, ty: Type) -> Value {
        let index = formula!(builder, (IMul position {self.stride}));
        let Self { resource, row, .. } = self;
        let uniform = Op::Uniform { resource, row };
        let lanes = builder.emit(uniform, self.ty, 4, &[index, Value::NONE]);
        builder.bitcast(lanes[self.lane], ty)
    }
}
