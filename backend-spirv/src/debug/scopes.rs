//! The scope and the line of each instruction.
//!
//! A scope is a function of the source, with the call by which it was inlined. A scope and a line
//! both last to the end of a block, so each block states them anew.

use hlslc_common::extent::Extent;
use hlslc_common::{InlinedAt, Span};
use hlslc_vsir::Function;
use hlslc_vsir::debug::SourceFunctionId;
use rustc_hash::FxHashMap;

use super::Describer;
use super::set::{Instruction, PUBLIC};
use crate::encoder::{Encoder, Id};

#[derive(Default)]
pub(super) struct Scopes {
    functions: FxHashMap<SourceFunctionId, Id>,
    /// By the outermost function too, since a call that stands in it does not name it.
    calls: FxHashMap<(SourceFunctionId, InlinedAt), Id>,
    /// The function that is being written, unless a pass has made it.
    pub outermost: Option<SourceFunctionId>,
    /// The block for which the next two hold.
    label: Id,
    call: Option<InlinedAt>,
    line: Option<(u16, Extent)>,
}

impl Describer<'_> {
    /// Gives the description of `function`, if it is one of the source.
    pub(super) fn begin_function(&mut self, out: &mut Encoder, function: &Function) -> Option<Id> {
        self.scopes.outermost = function.source;
        let described = self.function(out, function.source?);
        self.variables.begin_function(function);
        self.enter(out, InlinedAt::NONE);
        let operands = [described, out.function];
        self.set
            .emit(out, Instruction::FunctionDefinition, &operands);
        Some(described)
    }

    pub(super) fn function(&mut self, out: &mut Encoder, id: SourceFunctionId) -> Id {
        if let Some(&known) = self.scopes.functions.get(&id) {
            return known;
        }
        let function = &self.tables.functions[id];
        let flags = out.uint(PUBLIC);
        let result = function.result.as_ref();
        let result = result.map_or(self.set.void, |ty| self.set.type_of(out, ty));
        let mut signature = vec![flags, result];
        for &parameter in &function.parameters {
            signature.push(self.set.type_of(out, &self.tables.variables[parameter].ty));
        }
        let ty = self.set.declare(out, Instruction::TypeFunction, &signature);
        let name = out.string(&function.name);
        let [source, line, column] = self.set.place(out, function.span);
        let unit = self.set.unit;
        let operands = [name, ty, source, line, column, unit, name, flags, line];
        let described = self.set.declare(out, Instruction::Function, &operands);
        self.scopes.functions.insert(id, described);
        described
    }

    /// The operands for code that was inlined by `call`: its function, then any call.
    fn scope(
        &mut self,
        out: &mut Encoder,
        outermost: SourceFunctionId,
        call: InlinedAt,
    ) -> Vec<Id> {
        let Some(inlined) = self.tables.call(call) else {
            return vec![self.function(out, outermost)];
        };
        let callee = self.function(out, inlined.callee);
        if let Some(&known) = self.scopes.calls.get(&(outermost, call)) {
            return vec![callee, known];
        }
        let mut operands = vec![out.uint(inlined.span.line)];
        operands.extend(self.scope(out, outermost, inlined.span.inlined_at));
        let described = self.set.declare(out, Instruction::InlinedAt, &operands);
        self.scopes.calls.insert((outermost, call), described);
        vec![callee, described]
    }

    /// Forgets the scope and the line of an earlier block.
    fn notice_block(&mut self, out: &Encoder) {
        if std::mem::replace(&mut self.scopes.label, out.label) != out.label {
            self.scopes.call = None;
            self.scopes.line = None;
        }
    }

    /// Makes what follows a part of the function that `call` has inlined.
    pub(super) fn enter(&mut self, out: &mut Encoder, call: InlinedAt) {
        self.notice_block(out);
        if let Some(outermost) = self.scopes.outermost
            && self.scopes.call.replace(call) != Some(call)
        {
            let operands = self.scope(out, outermost, call);
            self.set.emit(out, Instruction::Scope, &operands);
        }
    }

    #[cold]
    pub(super) fn locate(&mut self, out: &mut Encoder, span: Span) {
        self.notice_block(out);
        // Code with no position belongs with the code before it.
        if span.line == 0 {
            return self.enter(out, self.scopes.call.unwrap_or(InlinedAt::NONE));
        }
        self.enter(out, span.inlined_at);
        let extent = self.tables.extents(span).expression;
        if self.scopes.line.replace((span.file, extent)) == Some((span.file, extent)) {
            return;
        }
        let ends = [extent.first, extent.last].map(|end| self.set.position(span.file, end));
        let [Some((source, first)), Some((_, last))] = ends else {
            return self.set.emit(out, Instruction::NoLine, &[]);
        };
        let columns = match [first.column, last.column] {
            [0, _] | [_, 0] => [0, 0],
            columns => columns.map(u32::from),
        };
        let [a, b, c, d] = [first.line, last.line, columns[0], columns[1]].map(|it| out.uint(it));
        self.set.emit(out, Instruction::Line, &[source, a, b, c, d]);
    }
}
