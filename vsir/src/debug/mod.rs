//! What a debugger needs to know of a program, for every target.
//!
//! # Contract
//! A program that was lowered with [`Flags::DEBUG`](hlslc_common::Flags::DEBUG) has a
//! [`DebugInfo`], and so has one that keeps its variables. In any other the tables below are empty.
//!
//! | Question | Answer |
//! |---|---|
//! | What was compiled? | [`Compilation`]: the text of each source, and the options |
//! | Where does an instruction come from? | Its span. [`DebugInfo::extents`] has the ends |
//! | In which function? | [`DebugInfo::calls`] of its span, inside [`Function::source`] |
//! | What does a variable hold? | The last [`Binding`] of each component on the path taken |
//! | Which variable is an array in memory? | [`DebugInfo::memory`] |
//! | Which register is a variable in? | [`locate()`], once registers are allocated |
//!
//! **Debug data never changes the code.** It is no instruction and no use, it takes no id from any
//! arena that code refers to, and spans that differ only in their calls are equal. A value that the
//! optimiser removes is therefore lost to the debugger: its binding then says [`Held::Nothing`].
//!
//! Unoptimised DXBC is the exception, with or without that flag. Its functions have
//! [`keeps_variables`](crate::Function::keeps_variables). Arithmetic that only a binding names then
//! stays in the arena, though in no block, and a late pass puts it back.
//!
//! It is not part of VSIR's text.
//!
//! [`Function::source`]: crate::Function::source

mod binding;
mod locate;

use std::collections::BTreeMap;
use std::sync::Arc;

use hlslc_common::data_type::DataType;
use hlslc_common::extent::Extents;
use hlslc_common::id_arena::Arena;
use hlslc_common::{InlinedAt, Name, Span, arena_id};
use rustc_hash::FxHashMap;

pub use self::binding::{Binding, DEEPEST_RECOMPUTATION, Held, Part, Piece};
pub use self::locate::{Location, Point, Residence, locate};
use crate::VariableId;

arena_id! {
    /// A function of the source.
    pub struct SourceFunctionId;
}
arena_id! {
    /// A variable of the source.
    pub struct SourceVariableId;
}

/// A variable with more components is not described.
pub const MOST_COMPONENTS: u32 = 1 << 14;

/// A file that the preprocessor read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceText {
    /// As in [`Program::files`](crate::Program::files).
    pub name: Name,
    pub text: String,
}

/// All that is needed to compile the shader again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Compilation {
    /// The main file, then each include once. A name that only `#line` gives has no text.
    pub sources: Vec<SourceText>,
    pub entry: String,
    pub defines: Vec<(String, String)>,
    /// The other options that decide the code, as words of a command line, such as `-Od`.
    pub switches: Vec<String>,
}

impl Compilation {
    /// The text of the file called `name`.
    pub fn text_of(&self, name: &str) -> Option<&str> {
        let found = self.sources.iter().find(|source| source.name == name);
        found.map(|source| source.text.as_str())
    }
}

/// A function as the source declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFunction {
    pub name: Name,
    pub span: Span,
    /// `None` if the result holds no numbers.
    pub result: Option<DataType>,
    /// Those that are described, in order.
    pub parameters: Vec<SourceVariableId>,
}

/// How a variable belongs to its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    Local,
    Parameter,
    /// What an entry point returns. It has the name of the function.
    Result,
    /// A `static`, which belongs to no function.
    Global,
}

/// A variable as the source declares it. Every call of its function shares it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceVariable {
    pub name: Name,
    pub kind: VariableKind,
    /// Fields that hold no numbers are left out, and so have no components. A variable that holds
    /// none is not described.
    pub ty: DataType,
    /// `None` for a global.
    pub function: Option<SourceFunctionId>,
    pub span: Span,
}

/// A call that has been replaced by the body of `callee`.
#[derive(Clone, Copy, Debug)]
pub struct InlinedCall {
    pub callee: SourceFunctionId,
    /// Where the call stands. Its [`Span::inlined_at`] is the call around this one.
    pub span: Span,
}

/// The tables of one program. Each unit of a library has its own.
#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    pub compilation: Arc<Compilation>,
    pub functions: Arena<SourceFunction, SourceFunctionId>,
    pub variables: Arena<SourceVariable, SourceVariableId>,
    /// For the VSIR variables that stand for one of the source: what each lane of each row holds.
    pub memory: BTreeMap<VariableId, Vec<[Option<Part>; 4]>>,
    /// By [`Span::origin`].
    extents: FxHashMap<u32, Extents>,
    /// By [`InlinedAt::index`]. A call stands after the one around it.
    calls: Vec<InlinedCall>,
    call_ids: FxHashMap<(SourceFunctionId, Span, InlinedAt), InlinedAt>,
}

impl DebugInfo {
    /// The id of a call. Equal calls have one id.
    pub fn add_call(&mut self, call: InlinedCall) -> InlinedAt {
        let key = (call.callee, call.span, call.span.inlined_at);
        *self.call_ids.entry(key).or_insert_with(|| {
            self.calls.push(call);
            InlinedAt::of_index(self.calls.len() - 1)
        })
    }

    /// What becomes of `inner`, a call in some function, when that function is inlined at `outer`.
    pub fn nest(&mut self, inner: InlinedAt, outer: InlinedAt) -> InlinedAt {
        let Some(mut call) = self.call(inner) else {
            return outer;
        };
        call.span.inlined_at = self.nest(call.span.inlined_at, outer);
        self.add_call(call)
    }

    /// `None` for [`InlinedAt::NONE`].
    pub fn call(&self, id: InlinedAt) -> Option<InlinedCall> {
        self.calls.get(id.index()?).copied()
    }

    /// The calls that the code at `span` was inlined through, innermost first.
    pub fn calls(&self, span: Span) -> impl Iterator<Item = (InlinedAt, InlinedCall)> + '_ {
        let with_call = |id| Some((id, self.call(id)?));
        std::iter::successors(with_call(span.inlined_at), move |(_, call)| {
            with_call(call.span.inlined_at)
        })
    }

    /// The call whose copy of the variable a binding is about. It is [`InlinedAt::NONE`] for a
    /// global, and for a variable of the outermost function.
    pub fn owner_of(&self, binding: &Binding) -> InlinedAt {
        let function = self.variables[binding.part.variable].function;
        let mut calls = self.calls(binding.span);
        let found = calls.find(|(_, call)| Some(call.callee) == function);
        found.map_or(InlinedAt::NONE, |(id, _)| id)
    }

    /// Where the expression at `span` starts and ends, and the statement around it.
    pub fn extents(&self, span: Span) -> Extents {
        let known = self.extents.get(&span.origin).copied();
        known.unwrap_or_else(|| Extents::at(span.line, span.column))
    }

    /// Gives `span` the extents that `find` does, unless it has some.
    pub fn add_extents(&mut self, span: Span, find: impl FnOnce() -> Option<Extents>) {
        if !self.extents.contains_key(&span.origin)
            && let Some(extents) = find()
        {
            self.extents.insert(span.origin, extents);
        }
    }

    /// Where each inlined call stands.
    pub fn call_spans(&self) -> impl Iterator<Item = Span> + '_ {
        self.calls.iter().map(|call| call.span)
    }
}
