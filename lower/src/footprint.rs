//! Mod/ref summaries: what an expression or a function may read and write, worked out on HIR.
//!
//! Calls use them to decide whether an argument's place can move during the call, whether the callee can reach an
//! argument under another name, and which components of an output it may change. Every summary errs towards more
//! reads and writes. They are made on demand, so a shader with no such call pays nothing.

use std::ops::Range;
use std::rc::Rc;

use hlslc_hir::{
    Access, Block, ExprId, ExprKind, FunctionId, Intrinsic, Method, Modifiers, Module, Object,
    StatementKind, Storage, Type, TypeId, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate::evaluates_input;
use super::intrinsics::{atomic_op, input_count, is_barrier};

/// How many calls deep summaries are followed. It bounds the stack, and ends recursion.
const DEEPEST: u32 = 16;

/// Storage that is told apart from other storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cell {
    Variable(VariableId),
    /// The contents of every UAV of this type. Handles are values, so which UAV is not known here.
    Uav(TypeId),
}

/// The cells that some code touches.
#[derive(Default)]
pub(super) struct Footprint {
    /// Those that it reads or writes.
    touched: FxHashSet<Cell>,
    written: FxHashSet<Cell>,
    /// For each parameter that is written: the components that may change.
    written_components: FxHashMap<VariableId, Vec<bool>>,
    /// It waits for other threads, whose writes then show.
    pub has_barrier: bool,
    evaluates_inputs: bool,
    /// It makes a call that was not followed, and so may touch anything.
    is_opaque: bool,
}

impl Footprint {
    pub(super) fn touches(&self, cell: Cell) -> bool {
        self.is_opaque || self.touched.contains(&cell)
    }

    pub(super) fn writes(&self, cell: Cell) -> bool {
        self.is_opaque || self.written.contains(&cell)
    }

    /// Whether it names any memory that threads share.
    pub(super) fn touches_shared_memory(&self, module: &Module) -> bool {
        let is_shared = |cell: &Cell| match *cell {
            Cell::Variable(id) => module[id].storage == Storage::GroupShared,
            Cell::Uav(_) => true,
        };
        self.is_opaque || self.touched.iter().any(is_shared)
    }

    pub(super) fn evaluates_inputs(&self) -> bool {
        self.is_opaque || self.evaluates_inputs
    }

    pub(super) fn has_side_effects(&self) -> bool {
        self.is_opaque || !self.written.is_empty()
    }

    /// Whether running this code can change what `reader` computes.
    pub(super) fn affects(&self, reader: &Self) -> bool {
        reader.touched.iter().any(|&cell| self.writes(cell))
    }

    /// For each component of a parameter, whether it may change. `None` if none does.
    pub(super) fn changes_to(&self, parameter: VariableId) -> Option<&[bool]> {
        self.written_components.get(&parameter).map(Vec::as_slice)
    }

    /// Adds what a callee does to storage that its caller can see.
    fn absorb(&mut self, callee: &Self, module: &Module) {
        let is_global = |cell: &&Cell| match **cell {
            Cell::Variable(id) => {
                !matches!(module[id].storage, Storage::Local | Storage::Parameter)
            }
            Cell::Uav(_) => true,
        };
        self.touched.extend(callee.touched.iter().filter(is_global));
        self.written.extend(callee.written.iter().filter(is_global));
        self.has_barrier |= callee.has_barrier;
        self.evaluates_inputs |= callee.evaluates_inputs;
        self.is_opaque |= callee.is_opaque;
    }
}

/// The summaries of the functions that have been asked for.
#[derive(Default)]
pub(super) struct Footprints(FxHashMap<FunctionId, Option<Rc<Footprint>>>);

impl Footprints {
    /// What a function and its callees do. `None` if it has no body, as an interface's method has not.
    pub(super) fn of_function(&mut self, module: &Module, id: FunctionId) -> Option<Rc<Footprint>> {
        Walker::new(module, self, 0).callee(id)
    }

    /// What evaluating a place does, short of reading or writing it: its indices and handles.
    pub(super) fn of_address(&mut self, module: &Module, place: ExprId) -> Footprint {
        let mut walker = Walker::new(module, self, 0);
        walker.address(place);
        walker.finish()
    }

    /// What a call does, with its arguments. The argument at `except`, which counts the object first, is left out.
    pub(super) fn of_call(&mut self, module: &Module, call: Call<'_>, except: usize) -> Footprint {
        let mut walker = Walker::new(module, self, 0);
        walker.call(call, Some(except));
        walker.finish()
    }
}

/// A call in the source.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub function: FunctionId,
    pub this: Option<ExprId>,
    pub arguments: &'a [ExprId],
}

/// The cell that a place is a part of. `None` for a value, or an element of a read-only view.
pub(super) fn cell_of(module: &Module, mut place: ExprId) -> Option<Cell> {
    loop {
        place = match module[place].kind {
            ExprKind::Variable(id) => return Some(Cell::Variable(id)),
            ExprKind::Element { view, .. } => return uav_cell(module, view),
            ExprKind::Field { base, .. }
            | ExprKind::Index { base, .. }
            | ExprKind::Swizzle { base, .. }
            | ExprKind::Convert(base) => base,
            _ => return None,
        };
    }
}

fn uav_cell(module: &Module, view: ExprId) -> Option<Cell> {
    let ty = module[view].ty;
    let is_uav =
        matches!(module.ty(ty), Type::Object(Object::View(view)) if view.access != Access::Read);
    is_uav.then_some(Cell::Uav(ty))
}

/// The components of its variable that a place lies in.
enum Extent {
    /// The place has just these, in this order.
    Exactly(Vec<u32>),
    /// The place is a run of components, in order.
    Run(Range<u32>),
    /// The place is somewhere among these.
    Within(Range<u32>),
}

fn extent_of(module: &Module, place: ExprId) -> Extent {
    let count = module.components(module[place].ty);
    let (base, first) = match module[place].kind {
        ExprKind::Field { base, field } => match module.ty(module[base].ty) {
            Type::Struct(id) => (
                base,
                Some(module[id].fields[field as usize].first_component),
            ),
            _ => (base, None),
        },
        ExprKind::Index { base, index } => (
            base,
            module
                .constant(index)
                .and_then(|index| (index[0] as u32).checked_mul(count)),
        ),
        ExprKind::Convert(base) => (base, module[base].ty.numeric().is_none().then_some(0)),
        ExprKind::Swizzle {
            base, components, ..
        } => {
            let chosen = components[..count as usize]
                .iter()
                .map(|&component| u32::from(component));
            return match extent_of(module, base) {
                Extent::Run(run) => Extent::Exactly(chosen.map(|at| run.start + at).collect()),
                Extent::Exactly(all) => {
                    Extent::Exactly(chosen.map(|at| all[at as usize]).collect())
                }
                within => within,
            };
        }
        _ => return Extent::Run(0..count),
    };
    match (extent_of(module, base), first) {
        (Extent::Run(run), Some(first)) if first.saturating_add(count) <= run.end - run.start => {
            Extent::Run(run.start + first..run.start + first + count)
        }
        (Extent::Run(run) | Extent::Within(run), _) => Extent::Within(run),
        (Extent::Exactly(all), _) => {
            Extent::Within(0..all.into_iter().max().map_or(0, |last| last + 1))
        }
    }
}

/// Gathers one footprint. The order of the code does not matter to it, so expressions wait on a list and use no stack.
struct Walker<'a> {
    module: &'a Module,
    known: &'a mut Footprints,
    depth: u32,
    found: Footprint,
    to_read: Vec<ExprId>,
}

impl<'a> Walker<'a> {
    fn new(module: &'a Module, known: &'a mut Footprints, depth: u32) -> Self {
        Self {
            module,
            known,
            depth,
            found: Footprint::default(),
            to_read: Vec::new(),
        }
    }

    fn finish(mut self) -> Footprint {
        while let Some(expr) = self.to_read.pop() {
            self.read(expr);
        }
        self.found
    }

    fn callee(&mut self, id: FunctionId) -> Option<Rc<Footprint>> {
        if let Some(known) = self.known.0.get(&id) {
            return known.clone();
        }
        let body = self.module[id].body.filter(|_| self.depth < DEEPEST)?;
        // A recursive call finds this entry, and is not followed.
        self.known.0.insert(id, None);
        let mut walker = Walker::new(self.module, self.known, self.depth + 1);
        walker.body(body);
        let footprint = Rc::new(walker.finish());
        self.known.0.insert(id, Some(footprint.clone()));
        Some(footprint)
    }

    fn body(&mut self, body: Block) {
        let mut blocks = vec![body];
        while let Some(block) = blocks.pop() {
            for statement in &self.module[block] {
                match statement.kind {
                    StatementKind::Expr(expr) => self.to_read.push(expr),
                    StatementKind::Declare(variable) => {
                        self.to_read.extend(self.module[variable].initialiser)
                    }
                    StatementKind::If {
                        condition,
                        accept,
                        reject,
                        ..
                    } => {
                        self.to_read.push(condition);
                        blocks.extend([accept, reject]);
                    }
                    StatementKind::Loop {
                        condition,
                        step,
                        body,
                        ..
                    } => {
                        self.to_read.extend(condition.into_iter().chain(step));
                        blocks.push(body);
                    }
                    StatementKind::Switch {
                        selector, cases, ..
                    } => {
                        self.to_read.push(selector);
                        blocks.extend(self.module[cases].iter().map(|case| case.body));
                    }
                    StatementKind::Return(value) => self.to_read.extend(value),
                    StatementKind::Break | StatementKind::Continue | StatementKind::Discard => {}
                }
            }
        }
    }

    fn read(&mut self, expr: ExprId) {
        let module = self.module;
        match module[expr].kind {
            ExprKind::Variable(_)
            | ExprKind::Element { .. }
            | ExprKind::Field { .. }
            | ExprKind::Index { .. }
            | ExprKind::Swizzle { .. }
            | ExprKind::Convert(_) => {
                self.found.touched.extend(cell_of(module, expr));
                self.address(expr);
            }
            ExprKind::Unary(_, operand) => self.to_read.push(operand),
            ExprKind::Binary(_, left, right) | ExprKind::Comma(left, right) => {
                self.to_read.extend([left, right])
            }
            ExprKind::Select {
                condition,
                accept,
                reject,
            } => self.to_read.extend([condition, accept, reject]),
            ExprKind::Construct(operands) => self.to_read.extend(&module[operands]),
            ExprKind::Assign { target, value } | ExprKind::Update { target, value, .. } => {
                self.write(target, None);
                self.to_read.push(value);
            }
            ExprKind::Call {
                function,
                this,
                arguments,
            } => {
                self.call(
                    Call {
                        function,
                        this,
                        arguments: &module[arguments],
                    },
                    None,
                );
            }
            ExprKind::Intrinsic(intrinsic, arguments) => {
                self.intrinsic(intrinsic, &module[arguments])
            }
            ExprKind::Method {
                method,
                object,
                arguments,
                status,
            } => {
                self.method(method, object, &module[arguments]);
                status
                    .into_iter()
                    .for_each(|status| self.write(status, None));
            }
            _ => {}
        }
    }

    /// Reads what finding a place reads.
    fn address(&mut self, mut place: ExprId) {
        loop {
            place = match self.module[place].kind {
                ExprKind::Variable(_) => return,
                ExprKind::Element {
                    view,
                    coordinates,
                    level,
                } => {
                    return self
                        .to_read
                        .extend([view, coordinates].into_iter().chain(level));
                }
                ExprKind::Index { base, index } => {
                    self.to_read.push(index);
                    base
                }
                ExprKind::Field { base, .. }
                | ExprKind::Swizzle { base, .. }
                | ExprKind::Convert(base) => base,
                _ => return self.to_read.push(place),
            };
        }
    }

    /// Notes a store to the components of `place` that `changes` marks, or else to all.
    fn write(&mut self, place: ExprId, changes: Option<&[bool]>) {
        self.address(place);
        let Some(cell) = cell_of(self.module, place) else {
            return;
        };
        self.found.touched.insert(cell);
        self.found.written.insert(cell);
        let Cell::Variable(variable) = cell else {
            return;
        };
        if self.module[variable].storage != Storage::Parameter {
            return;
        }
        let count = self.module.components(self.module[variable].ty) as usize;
        let written = self
            .found
            .written_components
            .entry(variable)
            .or_insert_with(|| vec![false; count]);
        let mut mark = |(at, component): (usize, u32)| {
            if let Some(written) = written.get_mut(component as usize) {
                *written |= changes.is_none_or(|changes| changes.get(at) != Some(&false));
            }
        };
        match extent_of(self.module, place) {
            Extent::Exactly(components) => components.into_iter().enumerate().for_each(&mut mark),
            Extent::Run(run) if changes.is_some() => run.enumerate().for_each(&mut mark),
            Extent::Run(run) | Extent::Within(run) => {
                written[count.min(run.start as usize)..count.min(run.end as usize)].fill(true);
            }
        }
    }

    fn call(&mut self, call: Call<'_>, except: Option<usize>) {
        let (module, callee) = (self.module, self.callee(call.function));
        match &callee {
            Some(callee) => self.found.absorb(callee, module),
            None => self.found.is_opaque = true,
        }
        let function = &module[call.function];
        let object = call.this.zip(function.this);
        let arguments = call
            .arguments
            .iter()
            .copied()
            .zip(function.parameters.iter().copied());
        for (position, (argument, parameter)) in object.into_iter().chain(arguments).enumerate() {
            if except == Some(position) {
                continue;
            }
            let is_object = Some(parameter) == function.this;
            if !is_object && !module[parameter].modifiers.contains(Modifiers::OUT) {
                self.to_read.push(argument);
                continue;
            }
            // Copying in and out changes nothing by itself, unless it converts.
            let is_faithful = is_object || module[argument].ty == module[parameter].ty;
            match callee
                .as_ref()
                .filter(|_| is_faithful)
                .map(|callee| callee.changes_to(parameter))
            {
                Some(None) => self.to_read.push(argument),
                changes => self.write(argument, changes.flatten()),
            }
        }
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[ExprId]) {
        self.found.has_barrier |= is_barrier(intrinsic);
        self.found.evaluates_inputs |= evaluates_input(intrinsic);
        if atomic_op(intrinsic).is_some() {
            self.write(arguments[0], None);
        }
        self.arguments(arguments, input_count(intrinsic, arguments.len()));
    }

    fn method(&mut self, method: Method, object: ExprId, arguments: &[ExprId]) {
        use Method::*;
        let cell = uav_cell(self.module, object);
        self.found.touched.extend(cell);
        if matches!(
            method,
            StoreRaw { .. }
                | Interlocked(_)
                | IncrementCounter
                | DecrementCounter
                | Append
                | Consume
        ) {
            self.found.written.extend(cell);
        }
        self.to_read.push(object);
        let inputs = match method {
            GetDimensions { level, .. } => level.into(),
            Interlocked(intrinsic) => input_count(intrinsic, arguments.len()),
            _ => arguments.len(),
        };
        self.arguments(arguments, inputs);
    }

    /// The first `inputs` arguments are read, and the rest written.
    fn arguments(&mut self, arguments: &[ExprId], inputs: usize) {
        self.to_read.extend(&arguments[..inputs]);
        arguments[inputs..]
            .iter()
            .for_each(|&output| self.write(output, None));
    }
}
