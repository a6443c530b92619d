//! Statics, tables and arrays with computed indices.
//!
//! Each field, whatever arrays lie around it, is a VSIR variable of its own, made when code first touches it. Its
//! rows are the field's vectors, so one computed index needs no multiplication.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{Bits, ExprId, Type, TypeId};
use hlslc_vsir::{self as vsir, Op, Value, Variable, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lanes::{leaf_lanes, scalar_of, word_count};
use super::layout::contents;
use super::place::{Place, Step};
use super::{Lanes, Lowerer, Result};

/// The most rows of one variable.
const MOST_ROWS: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct MemoryId(u32);

/// What a memory holds when the shader starts.
#[derive(Clone, Copy)]
pub(super) enum Initial {
    Undefined,
    Zero,
    Constant(ExprId),
}

struct Memory {
    name: Name,
    initial: Initial,
    span: Span,
}

#[derive(Default)]
pub(super) struct Memories {
    all: Vec<Memory>,
    /// By the field's first component.
    variables: FxHashMap<(MemoryId, u32), VariableId>,
    tables: FxHashMap<ExprId, MemoryId>,
}

impl Memories {
    pub(super) fn add(&mut self, name: Name, initial: Initial, span: Span) -> MemoryId {
        self.all.push(Memory {
            name,
            initial,
            span,
        });
        MemoryId(self.all.len() as u32 - 1)
    }
}

/// How a numeric type or an object fills rows.
#[derive(Clone, Copy)]
struct Grid {
    /// The words of a component.
    width: usize,
    columns: usize,
    /// The rows that one of its vectors takes: two for more than two doubles.
    rows_per_vector: usize,
    vectors: usize,
}

impl Grid {
    fn of(leaf: TypeId) -> Self {
        let (vectors, columns) = leaf.numeric().map_or((1, 1), |numeric| {
            (numeric.rows.into(), numeric.columns.into())
        });
        let width = word_count(scalar_of(leaf));
        Self {
            width,
            columns,
            rows_per_vector: (columns * width).div_ceil(4),
            vectors,
        }
    }

    fn rows(self) -> u32 {
        (self.vectors * self.rows_per_vector) as u32
    }

    /// The row and lane of each word of a component.
    fn cells(self, component: usize) -> impl Iterator<Item = (u32, usize)> {
        let (row, first) = (
            component / self.columns * self.rows_per_vector,
            component % self.columns * self.width,
        );
        (first..first + self.width).map(move |lane| ((row + lane / 4) as u32, lane % 4))
    }

    /// The row and lane at which each component of a place starts.
    fn cells_of(self, place: &Place) -> SmallVec<[(u32, usize); 16]> {
        match place.ty.numeric() {
            Some(numeric) => place
                .components(numeric)
                .flat_map(|component| self.cells(component).next())
                .collect(),
            None => self.cells(0).collect(),
        }
    }
}

/// A row, or a byte, at a constant distance from a computed one.
#[derive(Clone, Copy, Default)]
pub(super) struct Address {
    pub fixed: u32,
    /// Absent if there is no computed part.
    pub computed: Value,
}

impl Lowerer<'_> {
    /// Moves an address along by `index` times `stride`.
    pub(super) fn advance(&mut self, address: &mut Address, step: Step, stride: u32) {
        match step {
            Step::Field(_) => {}
            Step::At(index) => {
                address.fixed = address.fixed.wrapping_add(index.wrapping_mul(stride))
            }
            Step::Dynamic(mut index) => {
                if stride != 1 {
                    let stride = self.b.int(stride);
                    index = self.b.alu(Alu::IMul, &[index, stride]);
                }
                let sum = address.computed;
                address.computed = if sum.is_none() {
                    index
                } else {
                    self.b.alu(Alu::IAdd, &[sum, index])
                };
            }
        }
    }

    /// An address as one value.
    pub(super) fn whole_address(&mut self, address: Address) -> Value {
        let fixed = self.b.int(address.fixed);
        match address {
            Address { computed, .. } if computed.is_none() => fixed,
            Address { fixed: 0, computed } => computed,
            Address { computed, .. } => self.b.alu(Alu::IAdd, &[computed, fixed]),
        }
    }

    /// The memory that holds a constant expression, for a computed index into it.
    pub(super) fn table(&mut self, constant: ExprId) -> MemoryId {
        if let Some(&known) = self.memories.tables.get(&constant) {
            return known;
        }
        let memory = self.memories.add(
            "table".into(),
            Initial::Constant(constant),
            self.module[constant].span,
        );
        self.memories.tables.insert(constant, memory);
        memory
    }

    pub(super) fn load_memory(
        &mut self,
        memory: MemoryId,
        place: &Place,
        out: &mut Lanes,
    ) -> Result {
        let (variable, address) = self.locate(memory, place)?;
        let Variable { ty, lanes, .. } = self.program.variables[variable];
        let mut loaded: Option<(u32, [Value; 4])> = None;
        let grid = Grid::of(place.ty);
        for (row, lane) in grid.cells_of(place) {
            let values = loaded
                .filter(|loaded| loaded.0 == row)
                .map(|loaded| loaded.1)
                .unwrap_or_else(|| {
                    let op = Op::Load {
                        variable,
                        row: address.fixed + row,
                    };
                    self.computing_in(scalar_of(place.ty), |this| {
                        this.b.emit(op, ty, lanes.into(), &[address.computed])
                    })
                });
            loaded = Some((row, values));
            out.push(match grid.width {
                1 => values[lane],
                _ => self.component_at(&values[lane..], scalar_of(place.ty)),
            });
        }
        Ok(())
    }

    pub(super) fn store_memory(
        &mut self,
        memory: MemoryId,
        place: &Place,
        lanes: &[Value],
    ) -> Result {
        let (variable, address) = self.locate(memory, place)?;
        let mut values = lanes.iter();
        for cells in Grid::of(place.ty)
            .cells_of(place)
            .chunk_by(|a, b| a.0 == b.0)
        {
            let mut args = [
                address.computed,
                Value::NONE,
                Value::NONE,
                Value::NONE,
                Value::NONE,
            ];
            for (&(_, lane), &value) in cells.iter().zip(&mut values) {
                if self.b.function().ty(value) == vsir::Type::Double {
                    args[1 + lane..][..2].copy_from_slice(&self.b.words_of(value));
                } else {
                    args[1 + lane] = value;
                }
            }
            let row = address.fixed + cells[0].0;
            if self.follows_inputs() {
                self.note_store(variable, row, &args)?;
            }
            self.b.effect(Op::Store { variable, row }, &args);
        }
        Ok(())
    }

    /// The variable of a place that is numeric or an object, and the place's first row.
    fn locate(&mut self, memory: MemoryId, place: &Place) -> Result<(VariableId, Address)> {
        // The length and the components of an element, for each array on the path.
        let mut arrays = SmallVec::<[(u32, u32); 4]>::new();
        let (mut first_component, mut ty) = (0, place.root_ty);
        for &step in &place.path {
            match (contents(self.module, ty), step) {
                (Type::Struct(id), Step::Field(field)) => {
                    first_component += self.module[id].fields[field as usize].first_component;
                }
                (Type::Array { element, length }, _) => {
                    arrays.push((length, self.module.components(element)))
                }
                _ => {}
            }
            ty = self.after_step(ty, step);
        }
        let grid = Grid::of(ty);
        let variable = match self.memories.variables.get(&(memory, first_component)) {
            Some(&variable) => variable,
            None => self.add_variable(memory, ty, first_component, &arrays)?,
        };
        let (mut address, mut stride) = (Address::default(), self.program.variables[variable].rows);
        let indices = place
            .path
            .iter()
            .filter(|step| !matches!(step, Step::Field(_)));
        for (&step, (length, _)) in indices.zip(arrays) {
            stride /= length.max(1);
            self.advance(&mut address, step, stride);
        }
        for selector in place.selectors() {
            self.advance(
                &mut address,
                Step::Dynamic(selector.index),
                grid.rows_per_vector as u32,
            );
        }
        Ok((variable, address))
    }

    fn add_variable(
        &mut self,
        memory: MemoryId,
        leaf: TypeId,
        first: u32,
        arrays: &[(u32, u32)],
    ) -> Result<VariableId> {
        let grid = Grid::of(leaf);
        let ty = match leaf_lanes(leaf).1 {
            vsir::Type::Double => vsir::Type::Int,
            ty => ty,
        };
        let rows = arrays
            .iter()
            .fold(grid.rows(), |rows, array| rows.saturating_mul(array.0));
        if rows > MOST_ROWS {
            return self.fail(
                Diag::ArrayLengthOutOfRange,
                format!("an array takes more than the limit of {MOST_ROWS} registers"),
            );
        }
        self.spend(rows as usize)?;
        let Memory {
            ref name,
            initial,
            span,
        } = self.memories.all[memory.0 as usize];
        let initial = match initial {
            _ if ty == vsir::Type::Handle => Vec::new(),
            Initial::Undefined => Vec::new(),
            Initial::Zero => vec![[0; 4]; rows as usize],
            Initial::Constant(constant) => {
                let mut initial = Vec::with_capacity(rows as usize);
                let bits = self.module.constant(constant).unwrap_or(&[]);
                fill_rows(&mut initial, grid, &bits[first as usize..], arrays);
                initial
            }
        };
        let (lanes, precision) = (
            (grid.columns * grid.width).min(4) as u8,
            self.precision_of(scalar_of(leaf)),
        );
        let variable = Variable {
            name: name.clone(),
            ty,
            precision,
            rows,
            lanes,
            initial,
            span,
        };
        let id = self.program.variables.alloc(variable);
        self.memories.variables.insert((memory, first), id);
        Ok(id)
    }
}

/// Appends the rows of each instance of a field, the first of which starts `bits`.
fn fill_rows(rows: &mut Vec<[u32; 4]>, grid: Grid, bits: &[Bits], arrays: &[(u32, u32)]) {
    if let Some((&(length, components), inner)) = arrays.split_first() {
        return (0..length).for_each(|index| {
            fill_rows(rows, grid, &bits[(index * components) as usize..], inner)
        });
    }
    let start = rows.len();
    rows.resize(start + grid.rows() as usize, [0; 4]);
    for (component, bits) in bits[..grid.vectors * grid.columns].iter().enumerate() {
        for (half, (row, lane)) in grid.cells(component).enumerate() {
            rows[start + row as usize][lane] = (bits >> (32 * half)) as u32;
        }
    }
}
