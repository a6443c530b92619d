//! Walks HIR to make one footprint.
//!
//! The order of the code does not matter to a footprint. So expressions wait on a work list, and
//! only calls use the stack.

use std::rc::Rc;

use hlslc_hir::{
    Block, ExprId, ExprKind, FunctionId, Intrinsic, Method, Modifiers, Module, Statement,
    StatementKind, Storage,
};

use super::extent::Extent;
use super::{Call, Footprint, Footprints, Location};
use crate::context::evaluates_input;
use crate::intrinsics::{atomic_op, barrier_of, input_count, wave_op};

/// How many calls deep footprints are followed. It bounds the stack.
const DEEPEST_CALL: u32 = 16;

pub(super) struct Collector<'c, 'a> {
    module: &'a Module,
    known: &'c mut Footprints<'a>,
    call_depth: u32,
    found: Footprint,
    to_read: Vec<ExprId>,
}

impl<'c, 'a> Collector<'c, 'a> {
    pub fn new(known: &'c mut Footprints<'a>) -> Self {
        Self {
            module: known.module,
            known,
            call_depth: 0,
            found: Footprint::default(),
            to_read: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Footprint {
        while let Some(expr) = self.to_read.pop() {
            self.read(expr);
        }
        self.found
    }

    /// The footprint of a function, unless it has no body or lies too deep.
    pub fn callee(&mut self, id: FunctionId) -> Option<Rc<Footprint>> {
        if let Some(known) = self.known.functions.get(&id) {
            return known.clone();
        }
        if self.call_depth == DEEPEST_CALL {
            return None;
        }
        let body = self.module[id].body?;
        // A recursive call finds this entry, and is not followed.
        self.known.functions.insert(id, None);
        let mut inner = Collector::new(self.known);
        inner.call_depth = self.call_depth + 1;
        inner.statements(&self.module[body]);
        let footprint = Rc::new(inner.finish());
        self.known.functions.insert(id, Some(footprint.clone()));
        Some(footprint)
    }

    pub fn statements(&mut self, outermost: &'a [Statement]) {
        let module = self.module;
        let mut blocks: Vec<Block> = Vec::new();
        let mut next = Some(outermost);
        while let Some(statements) = next {
            for statement in statements {
                match statement.kind {
                    StatementKind::Expr(expr) => self.to_read.push(expr),
                    StatementKind::Declare(id) => {
                        self.found.declared.push(id);
                        self.to_read.extend(module[id].initialiser);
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
                        self.to_read.extend(condition);
                        self.to_read.extend(step);
                        blocks.push(body);
                    }
                    StatementKind::Switch {
                        selector, cases, ..
                    } => {
                        self.to_read.push(selector);
                        blocks.extend(module[cases].iter().map(|case| case.body));
                    }
                    StatementKind::Return(value) => self.to_read.extend(value),
                    StatementKind::Break | StatementKind::Continue | StatementKind::Discard => {}
                }
            }
            next = blocks.pop().map(|block| &module[block]);
        }
    }

    pub fn read(&mut self, expr: ExprId) {
        let module = self.module;
        match module[expr].kind {
            ExprKind::Variable(_)
            | ExprKind::Element { .. }
            | ExprKind::Field { .. }
            | ExprKind::Index { .. }
            | ExprKind::Swizzle { .. }
            | ExprKind::Convert(_) => {
                self.found.touched.extend(Location::of(module, expr));
                self.address(expr);
            }
            ExprKind::Unary(_, operand) => self.to_read.push(operand),
            ExprKind::Binary(_, left, right) | ExprKind::Comma(left, right) => {
                self.to_read.extend([left, right]);
            }
            ExprKind::Select {
                condition,
                accept,
                reject,
            }
            | ExprKind::Conditional {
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
                let call = Call {
                    function,
                    this,
                    arguments: &module[arguments],
                };
                self.call(call, None);
            }
            ExprKind::Intrinsic(intrinsic, arguments) => {
                self.intrinsic(intrinsic, &module[arguments]);
            }
            ExprKind::Method {
                method,
                object,
                arguments,
                status,
            } => {
                self.method(method, object, &module[arguments]);
                if let Some(status) = status {
                    self.write(status, None);
                }
            }
            _ => {}
        }
    }

    /// Reads what finding a place reads.
    pub fn address(&mut self, mut place: ExprId) {
        loop {
            place = match self.module[place].kind {
                ExprKind::Variable(_) => return,
                ExprKind::Element {
                    view,
                    coordinates,
                    level,
                } => {
                    self.to_read.extend([view, coordinates]);
                    self.to_read.extend(level);
                    return;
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
        let module = self.module;
        self.address(place);
        let Some(location) = Location::of(module, place) else {
            return;
        };
        self.found.touched.insert(location);
        self.found.written.insert(location);
        if let Location::Variable(id) = location
            && !matches!(module[place].kind, ExprKind::Swizzle { .. })
        {
            self.found.assigned.push(id);
        }
        if let Location::Variable(id) = location
            && module[id].storage == Storage::Parameter
        {
            let unwritten = || vec![false; module.components(module[id].ty) as usize];
            let entry = self.found.written_components.entry(id);
            Extent::of(module, place).mark(changes, entry.or_insert_with(unwritten));
        }
    }

    /// Adds a call, leaving out the argument at the position `skipped`.
    pub fn call(&mut self, call: Call<'_>, skipped: Option<usize>) {
        let module = self.module;
        let callee = self.callee(call.function);
        match &callee {
            Some(callee) => self.found.add_callee(callee, module),
            None => self.found.is_opaque = true,
        }
        let function = &module[call.function];
        let object = call.this.as_ref().zip(function.this.as_ref());
        let others = call.arguments.iter().zip(&function.parameters);
        for (position, (&argument, &parameter)) in object.into_iter().chain(others).enumerate() {
            if skipped == Some(position) {
                continue;
            }
            let is_object = Some(parameter) == function.this;
            if !is_object && !module[parameter].modifiers.contains(Modifiers::OUT) {
                self.to_read.push(argument);
                continue;
            }
            // Copying in and out changes nothing by itself, unless it converts.
            let converts = !is_object && module[argument].ty != module[parameter].ty;
            match &callee {
                Some(callee) if !converts => match callee.changes_to(parameter) {
                    Some(changes) => self.write(argument, Some(changes)),
                    None => self.to_read.push(argument),
                },
                _ => self.write(argument, None),
            }
        }
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[ExprId]) {
        self.found.has_barrier |=
            barrier_of(intrinsic).is_some() || intrinsic == Intrinsic::Barrier;
        self.found.has_waves |= wave_op(intrinsic).is_some();
        self.found.evaluates_inputs |= evaluates_input(intrinsic);
        if atomic_op(intrinsic).is_some() {
            self.write(arguments[0], None);
        }
        self.arguments(arguments, input_count(intrinsic, arguments.len()));
    }

    fn method(&mut self, method: Method, object: ExprId, arguments: &[ExprId]) {
        use Method::*;
        let location = Location::of_view(self.module, object);
        self.found.touched.extend(location);
        let changes_counter = matches!(
            method,
            IncrementCounter | DecrementCounter | Append | Consume
        );
        if changes_counter
            || matches!(
                method,
                StoreRaw { .. } | StoreValue(_) | Interlocked(_) | WriteFeedback(_)
            )
        {
            self.found.written.extend(location);
        }
        self.to_read.push(object);
        let inputs = match method {
            GetDimensions { level, .. } => level.into(),
            Interlocked(intrinsic) => input_count(intrinsic, arguments.len()),
            _ => arguments.len(),
        };
        self.arguments(arguments, inputs);
    }

    /// The first `inputs` arguments are read, and the rest are written.
    fn arguments(&mut self, arguments: &[ExprId], inputs: usize) {
        self.to_read.extend(&arguments[..inputs]);
        for &output in &arguments[inputs..] {
            self.write(output, None);
        }
    }
}
