//! Places in VSIR variables: statics, constant tables, and arrays with computed indices.
//!
//! An array of structs is kept as a struct of arrays. Each numeric or object field, with all the
//! arrays around it, is a VSIR variable of its own, which is made when code first touches it. Its
//! rows are the field's vectors, so a single computed index needs no multiplication, and a field
//! that is never indexed can be promoted to SSA values apart from the others.

use std::collections::BTreeMap;
use std::rc::Rc;

use hlslc_common::arithmetic::Width;
use hlslc_common::id_arena::Arena;
use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{self as hir, ExprId, Module, TypeId};
use hlslc_vsir::debug::{Part, Piece};
use hlslc_vsir::{self as vsir, Op, Value, Variable, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::copies::{InputCopies, Word};
use crate::emit::{Address, Emitter};
use crate::place::{MemoryId, Place, Root, Step};
use crate::types::{TypedStep, leaf_lanes, scalar_of, word_count};
use crate::{Lanes, Result};

/// The most rows of one VSIR variable.
const MOST_ROWS: u32 = 1 << 20;

/// What a variable holds when the shader starts.
#[derive(Clone, Copy)]
pub(crate) enum Initial {
    Undefined,
    Zero,
    Constant(ExprId),
}

/// What a [`MemoryId`] stands for.
struct Source {
    name: Name,
    initial: Initial,
    span: Span,
    /// With debug data: what each of its lanes holds.
    parts: Option<Rc<[Option<Part>]>>,
    is_indexed: bool,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub(super) variables: Arena<Variable, VariableId>,
    /// By [`MemoryId`].
    sources: Vec<Source>,
    /// The variable of each field, by the field's first component in its source.
    fields: FxHashMap<(MemoryId, u32), VariableId>,
    tables: FxHashMap<ExprId, Root>,
    pub(super) copies: InputCopies,
    /// See [`DebugInfo::memory`](vsir::debug::DebugInfo::memory).
    pub described_rows: BTreeMap<VariableId, Vec<[Option<Part>; 4]>>,
}

/// One of the arrays around a field.
#[derive(Clone, Copy)]
struct Dimension {
    length: u32,
    /// The components of one of its elements.
    components: u32,
    index: Step,
}

/// How one instance of a field fills rows.
#[derive(Clone, Copy)]
struct Grid {
    words_per_component: usize,
    columns: usize,
    /// Two for a vector of more than two 64-bit numbers, and else one.
    rows_per_vector: usize,
    vectors: usize,
}

/// Where a component starts.
#[derive(Clone, Copy)]
struct Cell {
    row: u32,
    lane: usize,
}

impl Grid {
    fn of(leaf: TypeId) -> Self {
        let columns = leaf.numeric().map_or(1, |it| it.columns.into());
        let words_per_component = word_count(scalar_of(leaf));
        Self {
            words_per_component,
            columns,
            rows_per_vector: (columns * words_per_component).div_ceil(4),
            vectors: leaf.numeric().map_or(1, |it| it.rows.into()),
        }
    }

    fn rows(self) -> u32 {
        (self.vectors * self.rows_per_vector) as u32
    }

    fn components(self) -> usize {
        self.vectors * self.columns
    }

    fn cell(self, component: usize) -> Cell {
        let first_row = component / self.columns * self.rows_per_vector;
        let word = component % self.columns * self.words_per_component;
        Cell {
            row: (first_row + word / 4) as u32,
            lane: word % 4,
        }
    }

    fn cells_of(self, place: &Place) -> impl Iterator<Item = Cell> {
        let components = place.components(self.components());
        components.map(move |component| self.cell(component))
    }
}

impl Memory {
    /// A new root for a variable of the source.
    pub fn add(&mut self, variable: &hir::Variable, initial: Initial) -> Root {
        self.add_source(Source {
            name: variable.name.clone(),
            initial,
            span: variable.span,
            parts: None,
            is_indexed: variable.dynamically_indexed,
        })
    }

    /// Gives a root that no code has touched yet its debug data.
    pub fn describe(&mut self, id: MemoryId, parts: Rc<[Option<Part>]>) {
        self.sources[id.0 as usize].parts = Some(parts);
    }

    fn add_source(&mut self, source: Source) -> Root {
        self.sources.push(source);
        Root::Memory(MemoryId(self.sources.len() as u32 - 1))
    }

    /// The root that holds a constant expression, for a computed index into it.
    pub(super) fn table(&mut self, module: &Module, constant: ExprId) -> Root {
        if let Some(&known) = self.tables.get(&constant) {
            return known;
        }
        let root = self.add_source(Source {
            name: "table".into(),
            initial: Initial::Constant(constant),
            span: module[constant].span,
            parts: None,
            is_indexed: true,
        });
        self.tables.insert(constant, root);
        root
    }

    /// Notes that an arm of a branch has ended, and has left `depth` branches open.
    pub fn leave_arm(&mut self, depth: u32) {
        self.copies.leave_arm(depth);
    }

    /// Notes that code elsewhere may have run: a callee, or another iteration of a loop.
    pub fn forget_contents(&mut self) {
        self.copies.forget_current();
    }

    pub fn into_variables(self) -> Arena<Variable, VariableId> {
        self.variables
    }

    /// Appends the lanes of a place that is numeric or an object.
    pub(super) fn load(
        &mut self,
        code: &mut Emitter<'_>,
        id: MemoryId,
        place: &Place,
        out: &mut Lanes,
    ) -> Result {
        let (variable, address) = self.locate(code, id, place)?;
        let Variable { ty, lanes, .. } = self.variables[variable];
        let scalar = scalar_of(place.ty);
        let mut loaded_row = None;
        let mut loaded = [Value::NONE; 4];
        for cell in Grid::of(place.ty).cells_of(place) {
            let row = address.fixed + cell.row;
            let lane = cell.lane;
            if address.computed.is_none()
                && let Some(input) = self.copies.current_input(Word {
                    variable,
                    row,
                    lane,
                })
            {
                out.push(input);
                continue;
            }
            if loaded_row != Some(row) {
                let op = Op::Load { variable, row };
                loaded = code.with_precision(scalar, |code| {
                    code.emit(op, ty, lanes.into(), &[address.computed])
                });
                loaded_row = Some(row);
            }
            out.push(match scalar.width() {
                Width::W64 => code.decode_words(&loaded[cell.lane..], scalar),
                _ => loaded[cell.lane],
            });
        }
        Ok(())
    }

    /// Stores to a place that is numeric or an object.
    pub(super) fn store(
        &mut self,
        code: &mut Emitter<'_>,
        id: MemoryId,
        place: &Place,
        lanes: &[Value],
    ) -> Result {
        let (variable, address) = self.locate(code, id, place)?;
        let cells: SmallVec<[Cell; 16]> = Grid::of(place.ty).cells_of(place).collect();
        let mut values = lanes.iter();
        for in_one_row in cells.chunk_by(|a, b| a.row == b.row) {
            let mut words = [Value::NONE; 4];
            for (cell, &value) in in_one_row.iter().zip(&mut values) {
                if code.function().ty(value).width() == Width::W64 {
                    words[cell.lane..][..2].copy_from_slice(&code.words_of(value));
                } else {
                    words[cell.lane] = value;
                }
            }
            let address = address.plus(in_one_row[0].row);
            if code.cx.tracks_inputs() {
                let declared = &self.variables[variable];
                self.copies
                    .note_store(code, variable, declared, address, words)?;
            }
            let row = address.fixed;
            let [x, y, z, w] = words;
            code.effect(Op::Store { variable, row }, &[address.computed, x, y, z, w]);
        }
        // The optimiser may drop the stores. A binding says what the variable holds all the same.
        let source = &self.sources[id.0 as usize];
        if let Some(parts) = source.parts.as_ref().filter(|_| !source.is_indexed) {
            for (lane, &value) in code.cx.types.lanes_of(place).zip(lanes) {
                if let Some(&Some(part)) = parts.get(lane) {
                    code.bind(part, value);
                }
            }
        }
        Ok(())
    }

    /// The variable that holds a place, and the row of the instance that the place is in.
    fn locate(
        &mut self,
        code: &mut Emitter<'_>,
        id: MemoryId,
        place: &Place,
    ) -> Result<(VariableId, Address)> {
        let cx = code.cx;
        let mut dimensions = SmallVec::<[Dimension; 4]>::new();
        let mut first_component = 0;
        for step in cx.types.follow(place.root_ty, &place.path) {
            match step {
                TypedStep::Field { owner, field } => {
                    first_component += cx.module[owner].fields[field].first_component;
                }
                TypedStep::Element {
                    element,
                    length,
                    index,
                } => dimensions.push(Dimension {
                    length,
                    components: cx.module.components(element),
                    index,
                }),
            }
        }
        let variable = match self.fields.get(&(id, first_component)) {
            Some(&known) => known,
            None => self.add_field(code, id, place.ty, first_component, &dimensions)?,
        };
        let mut address = Address::default();
        let mut stride = self.variables[variable].rows;
        for dimension in dimensions {
            stride /= dimension.length.max(1);
            code.advance(&mut address, dimension.index, stride);
        }
        // Only a selector of a matrix's row gets here.
        for selector in place.selectors() {
            let stride = Grid::of(place.ty).rows_per_vector as u32;
            code.advance(&mut address, Step::Computed(selector.index), stride);
        }
        Ok((variable, address))
    }

    fn add_field(
        &mut self,
        code: &Emitter<'_>,
        id: MemoryId,
        leaf: TypeId,
        first_component: u32,
        dimensions: &[Dimension],
    ) -> Result<VariableId> {
        let grid = Grid::of(leaf);
        let lengths = dimensions.iter().map(|dimension| dimension.length);
        let rows = lengths.fold(grid.rows(), u32::saturating_mul);
        if rows > MOST_ROWS {
            let message = format!("an array takes more than the limit of {MOST_ROWS} registers");
            return code.fail(Diag::ArrayLengthOutOfRange, message);
        }
        code.spend(rows as usize)?;
        let ty = match leaf_lanes(leaf) {
            (_, vsir::Type::Double | vsir::Type::Int64) => vsir::Type::Int,
            (_, ty) => ty,
        };
        let source = &self.sources[id.0 as usize];
        let initial = match source.initial {
            _ if ty == vsir::Type::Handle => Vec::new(),
            Initial::Undefined => Vec::new(),
            Initial::Zero => vec![[0; 4]; rows as usize],
            Initial::Constant(constant) => {
                let bits = code.cx.module.constant(constant).unwrap_or(&[]);
                let mut initial = Vec::with_capacity(rows as usize);
                let first = first_component as usize;
                push_rows(&mut initial, grid, first, dimensions, &|component, word| {
                    (bits[component] >> (u32::BITS * word)) as u32
                });
                initial
            }
        };
        let variable = self.variables.alloc(Variable {
            name: source.name.clone(),
            ty,
            precision: code.cx.precision_of(scalar_of(leaf)),
            rows,
            lanes: (grid.columns * grid.words_per_component).min(4) as u8,
            initial,
            span: source.span,
        });
        if let Some(parts) = &source.parts {
            let mut rows = Vec::new();
            let first = first_component as usize;
            push_rows(&mut rows, grid, first, dimensions, &|component, word| {
                let part = (*parts.get(component)?)?;
                let piece = match (grid.words_per_component, word) {
                    (1, _) => Piece::Whole,
                    (_, 0) => Piece::Low,
                    _ => Piece::High,
                };
                Some(Part { piece, ..part })
            });
            self.described_rows.insert(variable, rows);
        }
        self.fields.insert((id, first_component), variable);
        Ok(variable)
    }
}

/// Appends the rows of every instance of a field. The first instance starts at the component
/// `first`. `word_of` gives what stands for a word of a component.
fn push_rows<T: Copy + Default>(
    rows: &mut Vec<[T; 4]>,
    grid: Grid,
    first: usize,
    dimensions: &[Dimension],
    word_of: &impl Fn(usize, u32) -> T,
) {
    if let Some((outer, inner)) = dimensions.split_first() {
        for index in 0..outer.length {
            let start = first + (index * outer.components) as usize;
            push_rows(rows, grid, start, inner, word_of);
        }
        return;
    }
    let first_row = rows.len();
    rows.resize(first_row + grid.rows() as usize, [T::default(); 4]);
    for component in 0..grid.components() {
        let cell = grid.cell(component);
        let words = &mut rows[first_row + cell.row as usize][cell.lane..];
        for (position, word) in (0..).zip(&mut words[..grid.words_per_component]) {
            *word = word_of(first + component, position);
        }
    }
}
