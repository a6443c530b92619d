//! Describes the source's functions and variables, for a compile with debug data.
//!
//! A [`Describer`] only watches the walk. It emits no instruction, spends no work and reports no
//! error, so the code is the same without it.

use hlslc_common::data_type::DataType;
use hlslc_common::{InlinedAt, Span};
use hlslc_hir::{FunctionId, Storage, TypeId, VariableId};
use hlslc_vsir::debug::{
    DebugInfo, Held, InlinedCall, MOST_COMPONENTS, Part, Piece, SourceFunction, SourceFunctionId,
    SourceVariable, SourceVariableId, VariableKind,
};
use hlslc_vsir::{DebugMark, Value};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::data_type::numbers_of;
use crate::emit::Emitter;
use crate::place::Root;
use crate::storage::Memory;
use crate::types::Scalars;
use crate::varyings::Outputs;

/// For each lane of a variable, the part that it holds. That of an object holds none.
type Parts = std::rc::Rc<[Option<Part>]>;

/// A call that is being inlined.
struct OpenCall {
    id: InlinedAt,
    site: Span,
    mark: DebugMark,
    caller: Option<SourceFunctionId>,
}

pub(crate) struct Describer<'a> {
    cx: &'a Context<'a>,
    info: DebugInfo,
    functions: FxHashMap<FunctionId, SourceFunctionId>,
    /// By variable, and by the type that it has taken on. `None` for one that is not described.
    variables: FxHashMap<(VariableId, TypeId), Option<Parts>>,
    /// The function whose body the walk is in.
    function: Option<SourceFunctionId>,
    open_calls: Vec<OpenCall>,
}

impl<'a> Describer<'a> {
    pub fn new(cx: &'a Context<'a>) -> Self {
        Self {
            cx,
            info: DebugInfo::default(),
            functions: FxHashMap::default(),
            variables: FxHashMap::default(),
            function: None,
            open_calls: Vec::new(),
        }
    }

    pub fn finish(mut self, memory: &mut Memory) -> DebugInfo {
        self.info.memory = std::mem::take(&mut memory.described_rows);
        self.info
    }

    /// Notes that the walk enters the body of `id`.
    pub fn begin_function(&mut self, id: FunctionId) -> SourceFunctionId {
        let declared = &self.cx.module[id];
        if let Some(&known) = self.functions.get(&id) {
            self.function = Some(known);
            return known;
        }
        let function = self.info.functions.alloc(SourceFunction {
            name: declared.name.clone(),
            span: declared.span,
            result: self.numbers(declared.result),
            parameters: Vec::new(),
        });
        self.functions.insert(id, function);
        self.function = Some(function);
        for &parameter in declared.this.iter().chain(&declared.parameters) {
            let next = self.info.variables.next_id();
            if self
                .parts(parameter, self.cx.module[parameter].ty)
                .is_some()
            {
                self.info.functions[function].parameters.push(next);
            }
        }
        function
    }

    /// Notes that the walk leaves a function that is not inlined, and gives that function.
    pub fn end_function(&mut self) -> Option<SourceFunctionId> {
        self.function.take()
    }

    /// Notes that `callee` is inlined at the emitter's span.
    pub fn begin_call(&mut self, code: &Emitter<'_>, callee: FunctionId) {
        let caller = self.function;
        let site = Span {
            inlined_at: self.open_calls.last().map_or(InlinedAt::NONE, |it| it.id),
            ..code.span
        };
        let callee = self.begin_function(callee);
        self.open_calls.push(OpenCall {
            id: self.info.add_call(InlinedCall { callee, span: site }),
            site,
            mark: code.debug_mark(),
            caller,
        });
    }

    pub fn end_call(&mut self, code: &mut Emitter<'_>) {
        if let (Some(call), Some(callee)) = (self.open_calls.pop(), self.function) {
            let declared = self.info.functions[callee].span;
            code.mark_inlined(call.mark, call.id, call.site, declared);
            self.function = call.caller;
        }
    }

    /// Notes that the variable `id`, which has the type `ty`, has been given `root`.
    pub fn describe_root(
        &mut self,
        code: &mut Emitter<'_>,
        memory: &mut Memory,
        (id, ty): (VariableId, TypeId),
        root: Root,
    ) {
        let Some(parts) = self.parts(id, ty) else {
            return;
        };
        match root {
            Root::Slots(first) => {
                for (lane, part) in described_lanes(&parts) {
                    code.describe_slot(first.offset(lane), part);
                }
            }
            Root::Memory(place) => memory.describe(place, parts),
            _ => {}
        }
    }

    /// Notes that a variable which never changes has the value `lanes`.
    pub fn describe_value(
        &mut self,
        code: &mut Emitter<'_>,
        (id, ty): (VariableId, TypeId),
        lanes: &[Value],
    ) {
        let parts = self.parts(id, ty).unwrap_or_default();
        for (part, &value) in parts.iter().zip(lanes) {
            if let Some(part) = *part {
                code.bind(part, value);
            }
        }
    }

    /// Notes which outputs carry the result of the entry point `id`.
    pub fn describe_result(&mut self, code: &mut Emitter<'_>, id: FunctionId, to: &Outputs<'_>) {
        let declared = &self.cx.module[id];
        let Some(ty) = self.numbers(declared.result) else {
            return;
        };
        let variable = self.info.variables.alloc(SourceVariable {
            name: declared.name.clone(),
            kind: VariableKind::Result,
            ty,
            function: self.function,
            span: declared.span,
        });
        let parts = self.lanes_of(variable, declared.result);
        for (&part, output) in parts.iter().zip(to.lanes()) {
            if let (Some(part), Some((element, lane))) = (part, output) {
                code.bind_held(part, Held::Output { element, lane }, declared.span);
            }
        }
    }

    fn numbers(&self, ty: TypeId) -> Option<DataType> {
        let is_small = self.cx.types.lane_count(ty) <= MOST_COMPONENTS as usize;
        is_small.then(|| numbers_of(self.cx, ty))?
    }

    fn parts(&mut self, id: VariableId, ty: TypeId) -> Option<Parts> {
        if let Some(known) = self.variables.get(&(id, ty)) {
            return known.clone();
        }
        let declared = &self.cx.module[id];
        let kind = match declared.storage {
            Storage::Local => VariableKind::Local,
            Storage::Parameter => VariableKind::Parameter,
            _ => VariableKind::Global,
        };
        let parts = self.numbers(ty).map(|numbers| {
            let variable = self.info.variables.alloc(SourceVariable {
                name: declared.name.clone(),
                kind,
                ty: numbers,
                function: self.function.filter(|_| kind != VariableKind::Global),
                span: declared.span,
            });
            self.lanes_of(variable, ty)
        });
        self.variables.insert((id, ty), parts.clone());
        parts
    }

    fn lanes_of(&self, variable: SourceVariableId, ty: TypeId) -> Parts {
        let mut scalars = Scalars::new();
        self.cx.types.push_scalars(ty, &mut scalars);
        let mut components = 0..;
        let part_of = |scalar: &Option<_>| {
            Some(Part {
                variable,
                component: scalar.and_then(|_| components.next())?,
                piece: Piece::Whole,
            })
        };
        scalars.iter().map(part_of).collect()
    }
}

fn described_lanes(parts: &Parts) -> impl Iterator<Item = (usize, Part)> {
    let numbered = parts.iter().enumerate();
    numbered.filter_map(|(lane, &part)| Some((lane, part?)))
}
