//! The debug data of one function: a location on each instruction, and calls of `llvm.dbg.value`
//! and `llvm.dbg.declare` that say where the variables are.

use hlslc_common::arithmetic::Width;
use hlslc_common::{Flags, InlinedAt, Span};
use hlslc_vsir::debug::{DebugInfo, Held, Part, SourceFunctionId, SourceVariableId, VariableKind};
use hlslc_vsir::{self as vsir, Program};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::types::{bits_of, pieces_of};
use super::{Assignment, Trace, Traced};
use crate::interface::{Node, Nodes};
use crate::llvm::debug::{self, DebugKind, DebugNode, Field, dwarf};
use crate::llvm::{
    Attribute, AttributeGroup, Body, ConstantKind, InstId, Instruction, Metadata, Module,
    Operation, Type, Value,
};
use crate::write::builder::Types;

/// Says how the elements of an allocation are spread over a variable, where others lie between them.
const LAYOUT: &str = "dx.dbg.varlayout";

/// The node of a variable, and the offset and size in bits of each of its components.
type Described = (Node, Vec<[u32; 2]>);

pub(super) struct Annotator<'a> {
    nodes: Nodes<'a>,
    program: &'a Program,
    debug: &'a DebugInfo,
    /// The function of the source that the code as a whole is.
    outermost: SourceFunctionId,
    /// Each function of the source that has code here, in the order in which they were met.
    subprograms: indexmap::IndexMap<SourceFunctionId, Node, rustc_hash::FxBuildHasher>,
    calls: FxHashMap<InlinedAt, Node>,
    variables: FxHashMap<SourceVariableId, Described>,
}

impl<'a> Annotator<'a> {
    /// Adds the debug data of a function, and gives the subprograms that it names.
    pub fn annotate(module: &'a mut Module, traced: &Traced<'a>) -> Vec<Node> {
        let program = traced.program;
        let source = program.functions[traced.source].source;
        let (Some(debug), Some(outermost)) = (program.debug.as_deref(), source) else {
            return Vec::new();
        };
        let mut body = module.functions[traced.id].body.take().unwrap_or_default();
        let mut annotator = Self {
            nodes: Nodes(module),
            program,
            debug,
            outermost,
            subprograms: Default::default(),
            calls: FxHashMap::default(),
            variables: FxHashMap::default(),
        };
        let function = annotator.nodes.value(Value::Function(traced.id));
        annotator.describe_function(outermost, function);
        annotator.add_locations(&mut body, &traced.trace);
        annotator.add_variables(&mut body, &traced.trace);
        annotator.nodes.0.functions[traced.id].body = Some(body);
        annotator.subprograms.into_values().collect()
    }

    fn file(&mut self, span: Span) -> Node {
        let name = self.program.files.get(usize::from(span.file));
        self.nodes.file(name.map_or("", |it| it))
    }

    /// `code` is LLVM's function, unless it is only inlined.
    fn describe_function(&mut self, id: SourceFunctionId, code: Node) -> Node {
        let function = &self.debug.functions[id];
        let parameters = function.parameters.iter();
        let types = [function.result.as_ref()]
            .into_iter()
            .chain(parameters.map(|&it| Some(&self.debug.variables[it].ty)));
        let types: Vec<_> = types.map(|ty| self.nodes.debug_type(ty?)).collect();
        let types = [("types", self.nodes.node(types).into())];
        let file = self.file(function.span);
        let is_optimised = !self.program.flags.contains(Flags::SKIP_OPTIMISATION);
        let fields = [
            ("scope", file.into()),
            ("name", self.nodes.string(function.name.clone()).into()),
            ("file", file.into()),
            ("line", function.span.line.into()),
            (
                "type",
                self.nodes.debug(DebugKind::SubroutineType, &types).into(),
            ),
            ("isDefinition", 1.into()),
            ("scopeLine", function.span.line.into()),
            ("isOptimized", u32::from(is_optimised).into()),
            ("function", code.into()),
        ];
        let node = self.nodes.debug(DebugKind::Subprogram, &fields);
        self.subprograms.insert(id, node);
        node
    }

    fn subprogram(&mut self, id: SourceFunctionId) -> Node {
        match self.subprograms.get(&id) {
            Some(&known) => known,
            None => self.describe_function(id, None),
        }
    }

    fn location_fields(&mut self, span: Span) -> [(&'static str, Field); 4] {
        let call = self.debug.call(span.inlined_at);
        let function = call.map_or(self.outermost, |it| it.callee);
        let mut scope = self.subprogram(function);
        // A location has no file of its own.
        if span.file != self.debug.functions[function].span.file {
            let fields = [("scope", scope.into()), ("file", self.file(span).into())];
            scope = self.nodes.debug(DebugKind::LexicalBlockFile, &fields);
        }
        let inlined_at = call.and_then(|call| match self.calls.get(&span.inlined_at) {
            Some(&known) => known,
            // Two calls at one place, as from one macro, are still two.
            None => {
                let fields = self.location_fields(call.span);
                let node = self.nodes.distinct_debug(DebugKind::Location, &fields);
                self.calls.insert(span.inlined_at, node);
                node
            }
        });
        [
            ("line", span.line.into()),
            ("column", u32::from(span.column).into()),
            ("scope", scope.into()),
            ("inlinedAt", inlined_at.into()),
        ]
    }

    fn attach(&mut self, inst: &mut Instruction, kind: &'static str, node: Node) {
        let (kind, _) = self.nodes.0.attachment_kinds.insert_full(kind.into());
        inst.attachments
            .extend(node.map(|node| (kind as u32, node)));
    }

    fn locate(&mut self, inst: &mut Instruction, span: Span) {
        let fields = self.location_fields(span);
        let location = self.nodes.debug(DebugKind::Location, &fields);
        self.attach(inst, debug::LOCATION, location);
    }

    fn add_locations(&mut self, body: &mut Body, trace: &Trace) {
        for &id in body.blocks.iter().flat_map(|(_, block)| &block.insts) {
            if let Some(&span) = trace.spans.get(id.index()).filter(|it| it.line != 0) {
                self.locate(&mut body.insts[id], span);
            }
        }
    }

    /// As in DXC, a static variable is shown as one of the outermost function.
    fn variable(&mut self, id: SourceVariableId) -> &Described {
        if !self.variables.contains_key(&id) {
            let variable = &self.debug.variables[id];
            let function = variable.function.unwrap_or(self.outermost);
            let parameters = &self.debug.functions[function].parameters;
            let (tag, position) = match (1..).zip(parameters).find(|&(_, &it)| it == id) {
                Some((position, _)) => (dwarf::ARGUMENT, position),
                None => (dwarf::LOCAL, 0),
            };
            let name = match variable.kind {
                VariableKind::Global => format!("global.{}", variable.name).into(),
                _ => variable.name.clone(),
            };
            let fields = [
                ("tag", tag.into()),
                ("scope", self.subprogram(function).into()),
                ("name", self.nodes.string(name).into()),
                ("file", self.file(variable.span).into()),
                ("line", variable.span.line.into()),
                ("type", self.nodes.debug_type(&variable.ty).into()),
                ("arg", Field::from(position)),
            ];
            let node = self.nodes.debug(DebugKind::LocalVariable, &fields);
            self.variables.insert(id, (node, pieces_of(&variable.ty)));
        }
        &self.variables[&id]
    }

    fn piece(&mut self, part: Part) -> Option<[u32; 2]> {
        let (_, pieces) = self.variable(part.variable);
        pieces.get(part.component as usize).copied()
    }

    /// A call of `llvm.dbg.NAME`, which says that `operands` are a piece of a variable at `span`.
    fn intrinsic(
        &mut self,
        name: &str,
        operands: &[Value],
        (id, [offset, size]): (SourceVariableId, [u32; 2]),
        mut span: Span,
    ) -> Option<Instruction> {
        let variable = &self.debug.variables[id];
        // LLVM wants the location in the variable's own function. A callee may assign to it.
        let function = variable.function.unwrap_or(self.outermost);
        while let Some(call) = self.debug.call(span.inlined_at)
            && call.callee != function
        {
            span = call.span;
        }
        if span.inlined_at == InlinedAt::NONE && function != self.outermost {
            return None;
        }
        // LLVM refuses a piece that is the whole.
        let piece = [dwarf::BIT_PIECE, offset, size].map(Field::from);
        let expression = DebugNode {
            fields: if size == bits_of(&variable.ty) {
                Vec::new()
            } else {
                piece.into()
            },
            ..DebugNode::new(DebugKind::Expression, &[])
        };
        let described = self.variable(id).0?;
        let module = &mut *self.nodes.0;
        let expression = module.intern_metadata(Metadata::Debug(expression));
        let operands = [operands, &[described, expression].map(Value::Metadata)].concat();

        let name = format!("llvm.dbg.{name}");
        let void = module.intern_type(Type::Void);
        let known = module.functions.iter().find(|(_, it)| it.name == name);
        let callee = known.map(|(id, _)| id).unwrap_or_else(|| {
            let types = operands
                .iter()
                .map(|&it| module.type_of(it, &Body::default()));
            let id = module.declare(name.into(), void, types.collect());
            let group = AttributeGroup {
                place: AttributeGroup::FUNCTION,
                attributes: vec![Attribute::NO_UNWIND, Attribute::READ_NONE],
            };
            module.functions[id].attributes = Some(module.intern_attributes(vec![group]));
            id
        });
        let mut call = Instruction::new(
            Operation::Call(None),
            void,
            smallvec![Value::Function(callee)],
        );
        call.operands.extend(operands);
        self.locate(&mut call, span);
        Some(call)
    }

    /// `is_placed` says whether an instruction is still in the code. A value that is not is undefined.
    fn assign(&mut self, assignment: &Assignment, is_placed: &[bool]) -> Option<Instruction> {
        let binding = assignment.binding;
        let variable = &self.debug.variables[binding.part.variable];
        if variable.kind == VariableKind::Result {
            return None;
        }
        let piece = self.piece(binding.part)?;
        let value = match assignment.value.filter(|id| is_placed[id.index()]) {
            Some(id) => Value::Described(id),
            None => {
                let ty = vsir::Type::from(variable.ty.locate(binding.part.component)?.leaf.scalar);
                let kind = match binding.held {
                    Held::Constant(bits) if ty == vsir::Type::Bool => {
                        ConstantKind::Number(bits & 1)
                    }
                    Held::Constant(bits) => ConstantKind::Number(bits),
                    _ => ConstantKind::Undef,
                };
                let ty = Types::new(self.nodes.0).of(ty);
                let constant = self.nodes.0.constant(ty, kind);
                Value::Metadata(self.nodes.value(constant)?)
            }
        };
        let operands = [value, self.nodes.0.int(Width::W64.bits(), 0)];
        self.intrinsic(
            "value",
            &operands,
            (binding.part.variable, piece),
            binding.span,
        )
    }

    /// Describes the allocation `array`, whose elements are `parts`, if those are evenly spaced in
    /// one variable.
    fn declare(&mut self, array: InstId, parts: &[Part], span: Span) -> Option<Instruction> {
        let variable = parts.first()?.variable;
        let pieces = parts
            .iter()
            .map(|&part| self.piece(part).filter(|_| part.variable == variable));
        let pieces: Vec<_> = pieces.collect::<Option<_>>()?;
        let [start, size] = pieces[0];
        let stride = pieces
            .get(1)
            .map_or(size, |[second, _]| second.wrapping_sub(start));
        let count = pieces.len() as u32;
        let expected =
            (0..count).map(|index| [start.wrapping_add(index.wrapping_mul(stride)), size]);
        if !expected.eq(pieces) {
            return None;
        }
        let piece = [start, if stride == size { size * count } else { size }];
        let mut call = self.intrinsic(
            "declare",
            &[Value::Described(array)],
            (variable, piece),
            span,
        )?;
        if stride != size {
            let layout = self.nodes.words(&[start, stride, count]);
            self.attach(&mut call, LAYOUT, layout);
        }
        Some(call)
    }

    fn add_variables(&mut self, body: &mut Body, trace: &Trace) {
        let mut is_placed = vec![false; body.insts.len()];
        body.placed()
            .for_each(|(id, _)| is_placed[id.index()] = true);
        // By block: each call, with the instruction that was made after it.
        let mut calls = vec![Vec::new(); body.blocks.len()];
        for &(variable, lane, array) in &trace.arrays {
            let rows = self.debug.memory.get(&variable).into_iter().flatten();
            let parts: Option<Vec<_>> = rows.map(|row| row[lane]).collect();
            if let Some(parts) = parts.filter(|_| is_placed[array.index()])
                && let Some(call) = self.declare(array, &parts, trace.spans[array.index()])
            {
                calls[0].push((InstId::new(array.index() + 1), call));
            }
        }
        for assignment in &trace.assignments {
            if let Some(block) = trace.blocks[assignment.node]
                && let Some(call) = self.assign(assignment, &is_placed)
            {
                calls[block.index()].push((assignment.before, call));
            }
        }
        // But for the phis, a block has its instructions in the order in which they were made.
        for ((_, block), mut calls) in body.blocks.iter_mut().zip(calls) {
            calls.sort_by_key(|&(before, _)| before);
            let mut calls = calls.into_iter().peekable();
            for id in std::mem::take(&mut block.insts) {
                let is_phi = matches!(body.insts[id].operation, Operation::Phi(_));
                while let Some((_, call)) = calls.next_if(|&(before, _)| !is_phi && before <= id) {
                    block.insts.push(body.insts.alloc(call));
                }
                block.insts.push(id);
            }
        }
    }
}
