//! Selects LLVM's instructions for one function of generic VSIR.
//!
//! Each lane becomes one scalar. Booleans are `i1`. A leaf, which stands in no block of VSIR, is
//! emitted when it is first read, into the nearest block that dominates all its readers. An
//! instruction may look through its operands, as a subtraction does through a negation; what that
//! leaves unread is swept away when the function is finished.

mod arithmetic;
mod exits;
mod flow;
mod handles;
mod memory;
mod ports;
mod rays;
mod records;
mod textures;
mod trace;
mod waves;

use hlslc_common::{Diag, Diagnostics, Span};
use hlslc_vsir::{
    self as vsir, BlockId, Function, InstFlags, InstId, Op, Program, RecordId, VariableId,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

pub(super) use self::handles::Handles;
pub(super) use self::records::RecordMemory;
use super::builder::Builder;
use super::debug::Trace;
use super::graph::NodeId;
use super::resources::Resources;
use super::signatures::Ports;
use crate::interface::Nodes;
use crate::llvm::{Body, MetadataId, Operands, Operation, TypeId, Value};
use crate::operations::Opcode;

/// The results of an instruction, lane by lane.
type Lanes = smallvec::SmallVec<[Value; 4]>;

/// An argument of an operation, which takes the type of its parameter.
#[derive(Clone, Copy)]
enum Arg {
    /// An absent one is undefined.
    Source(vsir::Value),
    Value(Value),
    Number(u32),
}

impl Arg {
    const UNDEF: Self = Self::Source(vsir::Value::NONE);

    /// `value`, or zero if that is absent.
    fn or_zero(value: vsir::Value) -> Self {
        if value.is_some() {
            Self::Source(value)
        } else {
            Self::Number(0)
        }
    }
}

impl From<vsir::Value> for Arg {
    fn from(value: vsir::Value) -> Self {
        Self::Source(value)
    }
}

impl From<Value> for Arg {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<u32> for Arg {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

type Args = smallvec::SmallVec<[Arg; 18]>;

/// A list of arguments. `..values` stands for each of several.
macro_rules! args {
    (@push $list:ident) => {};
    (@push $list:ident .. $many:expr $(, $($rest:tt)*)?) => {
        $list.extend($many.iter().map(|&each| $crate::write::code::Arg::from(each)));
        args!(@push $list $($($rest)*)?);
    };
    (@push $list:ident $one:expr $(, $($rest:tt)*)?) => {
        $list.push($crate::write::code::Arg::from($one));
        args!(@push $list $($($rest)*)?);
    };
    ($($all:tt)+) => {{
        let mut list = $crate::write::code::Args::new();
        args!(@push list $($all)+);
        list
    }};
}
use args;

/// What the functions of one program share.
pub(super) struct Context<'a> {
    pub program: &'a Program,
    pub ports: &'a Ports,
    pub resources: &'a mut Resources,
    pub records: &'a mut FxHashMap<RecordId, RecordMemory>,
    pub diagnostics: &'a mut Diagnostics,
}

/// Gives the code of `function`, and what its handles name. The builder has begun the function.
pub(super) fn write(
    builder: &mut Builder,
    cx: Context<'_>,
    function: &Function,
) -> (Body, Handles, Option<Trace>) {
    let mut read_lanes = vec![0; function.insts.len()];
    for value in function.uses() {
        read_lanes[value.inst().index()] |= 1 << value.lane();
    }
    builder.graph.trace = cx.program.debug.is_some().then(Trace::default);
    let mut emitter = Emitter {
        b: builder,
        cx,
        function,
        values: vec![None; function.value_count()],
        nodes: vec![None; function.blocks.len()],
        homes: Vec::new(),
        read_lanes,
        span: Span::default(),
        is_precise: false,
        handles: Handles::default(),
        results: FxHashMap::default(),
        rows: FxHashMap::default(),
        variables: FxHashMap::default(),
    };
    emitter.blocks();
    emitter.find_assigned_values();
    let handles = emitter.handles;
    let graph = std::mem::take(&mut builder.graph);
    let (body, trace) = graph.finish(&builder.module, builder.types.void);
    (body, handles, trace)
}

struct Emitter<'a, 'c> {
    b: &'a mut Builder,
    cx: Context<'c>,
    function: &'a Function,
    /// By [`vsir::Value::index`].
    values: Vec<Option<Value>>,
    /// By block, once something jumps to it. Blocks in a straight line share a node.
    nodes: Vec<Option<NodeId>>,
    /// By instruction, the block that a leaf goes into.
    homes: Vec<Option<BlockId>>,
    /// By instruction, a bit for each lane that is read.
    read_lanes: Vec<u8>,
    /// Those of the present instruction.
    span: Span,
    is_precise: bool,
    handles: Handles,
    /// The struct that each read of a resource gave, which holds its status.
    results: FxHashMap<InstId, Value>,
    /// For each read of a constant buffer: its node, its handle and its row.
    rows: FxHashMap<InstId, (NodeId, Value, Value)>,
    /// The array that holds one lane of a variable.
    variables: FxHashMap<(VariableId, usize), Value>,
}

impl Emitter<'_, '_> {
    /// Reports that DXIL cannot express `what`, and gives lanes to go on with.
    fn refuse(&mut self, what: impl std::fmt::Display) -> Lanes {
        let message = format!("{} cannot express {what}", self.cx.program.profile);
        self.cx
            .diagnostics
            .error(self.span, Diag::CannotExpress, message);
        Lanes::new()
    }

    fn ty(&self, value: vsir::Value) -> TypeId {
        self.b.types.of(self.function.ty(value))
    }

    /// Runs `emit` at the end of another node.
    fn in_node<T>(&mut self, node: NodeId, emit: impl FnOnce(&mut Self) -> T) -> T {
        let present = std::mem::replace(&mut self.b.node, node);
        // A debugger would stop there for a statement that comes much later.
        let span = self.b.graph.span;
        if node != present {
            self.b.graph.span = Span::default();
        }
        let result = emit(self);
        self.b.node = present;
        self.b.graph.span = span;
        result
    }

    /// The validator refuses an undefined operand, so an undefined value is zero.
    fn value(&mut self, value: vsir::Value) -> Value {
        let id = value.inst();
        let ty = self.ty(value);
        match (self.values[value.index()], self.function[id].op) {
            (Some(known), _) => return known,
            (_, Op::Const(bits)) => {
                self.values[value.index()] = Some(self.b.number(ty, bits.get()))
            }
            _ if self.function.is_leaf(id) => {
                let home = self.homes[id.index()].and_then(|block| self.nodes[block.index()]);
                let reader = (self.span, self.is_precise);
                self.in_node(home.unwrap_or(self.b.node), |this| this.instruction(id));
                (self.span, self.is_precise) = reader;
            }
            _ => {}
        }
        self.values[value.index()].unwrap_or_else(|| self.b.number(ty, 0))
    }

    /// The bits of `value` as a `ty`.
    fn value_as(&mut self, value: vsir::Value, ty: TypeId) -> Value {
        let value = self.value(value);
        self.b.reinterpret(value, ty)
    }

    /// `base` plus an index that may be absent.
    fn indexed(&mut self, base: u32, index: vsir::Value) -> Value {
        if index.is_none() {
            return self.b.word(base);
        }
        let index = self.value(index);
        self.b.offset(index, base)
    }

    /// The operands of a call of `opcode`, and the type of its result.
    fn call_operands(
        &mut self,
        opcode: Opcode,
        overload: TypeId,
        args: &[Arg],
    ) -> (Operands, TypeId) {
        debug_assert_eq!(args.len(), opcode.class().parameters.len(), "{opcode:?}");
        let function = self.b.function_of(opcode, overload);
        let mut operands: Operands =
            smallvec![Value::Function(function), self.b.word(opcode as u32)];
        for (position, &arg) in (1..).zip(args) {
            let ty = self.b.signature(function).1[position];
            operands.push(match arg {
                Arg::Source(value) if value.is_none() => self.b.undef(ty),
                Arg::Source(value) => self.value_as(value, ty),
                Arg::Value(value) => self.b.reinterpret(value, ty),
                Arg::Number(number) => self.b.number(ty, number.into()),
            });
        }
        (operands, self.b.signature(function).0)
    }

    fn call(&mut self, opcode: Opcode, overload: TypeId, args: &[Arg]) -> Value {
        let (operands, ty) = self.call_operands(opcode, overload, args);
        let result = self.b.emit(Operation::Call(None), ty, operands);
        if let Value::Inst(id) = result
            && self.is_precise
            && self.b.module[overload].is_float()
            && ty != self.b.types.void
        {
            let node = Nodes(&mut self.b.module).words(&[1]);
            let attachment = node.map(|node| self.attachment("dx.precise", node));
            self.b.graph.body.insts[id].attachments.extend(attachment);
        }
        result
    }

    /// A call of an operation that has one function.
    fn call_plain(&mut self, opcode: Opcode, args: &[Arg]) -> Value {
        self.call(opcode, self.b.types.void, args)
    }

    fn attachment(&mut self, kind: &'static str, node: MetadataId) -> (u32, MetadataId) {
        let kinds = &mut self.b.module.attachment_kinds;
        (
            kinds.insert_full(hlslc_common::Name::new_static(kind)).0 as u32,
            node,
        )
    }

    /// The first `count` fields of a struct.
    fn fields(&mut self, whole: Value, count: usize) -> Lanes {
        (0..count)
            .map(|index| self.b.extract(whole, index))
            .collect()
    }

    fn instruction(&mut self, id: InstId) {
        let inst = self.function[id];
        if inst.span != Span::default() {
            self.span = inst.span;
        }
        if !self.function.is_leaf(id) {
            self.b.graph.span = self.span;
        }
        self.is_precise = inst.flags.contains(InstFlags::PRECISE);
        let lanes = self.select(id);
        for (lane, value) in lanes.into_iter().take(inst.lanes()).enumerate() {
            self.values[id.lane(lane).index()] = Some(value);
        }
    }

    /// Emits an instruction, and gives its results.
    fn select(&mut self, id: InstId) -> Lanes {
        let inst = self.function[id];
        let args = self.function.args(id);
        let ty = self.b.types.of(inst.ty);
        match inst.op {
            Op::Undef => Lanes::new(),
            Op::Alu(op) => self.alu(op, ty, args).into_iter().collect(),
            Op::Dot => smallvec![self.dot(ty, args)],
            Op::Derivative(mode) => smallvec![self.derivative(mode, ty, args)],
            Op::Wave(op) => self.wave(op, args),
            Op::Barrier(barrier) => self.barrier(barrier),

            Op::Input(element) => self.input(element, id),
            Op::Interpolate(element, at) => self.interpolate(element, at, id),
            Op::Output(element) => self.output(element, vsir::Value::NONE, args),
            Op::MeshOutput(element) => self.output(element, args[0], &args[1..]),
            Op::Mesh(op) => self.mesh(op, args),
            Op::Discard => smallvec![self.call_plain(Opcode::Discard, &args![args[0]])],
            Op::Emit(stream) => {
                smallvec![self.call_plain(Opcode::EmitStream, &args![u32::from(stream)])]
            }
            Op::Cut(stream) => {
                smallvec![self.call_plain(Opcode::CutStream, &args![u32::from(stream)])]
            }

            Op::Resource(resource) => self.resource(resource, args[0], inst.flags),
            Op::Uniform { resource, row } => self.uniform(resource, row, id),
            Op::Table { variable, row } | Op::Load { variable, row } => {
                self.load_variable(variable, row, id)
            }
            Op::Store { variable, row } => self.store_variable(variable, row, args),
            Op::LoadBuffer { .. }
            | Op::StoreBuffer
            | Op::Atomic(_)
            | Op::BufferSize
            | Op::IncrementCounter
            | Op::DecrementCounter => self.buffer(id),
            Op::Texture(_)
            | Op::LoadTexel
            | Op::StoreTexel
            | Op::Size
            | Op::SampleCount
            | Op::SamplePosition
            | Op::Residency
            | Op::IsMapped => self.image(id),

            Op::LoadTexelSample | Op::StoreTexelSample => self.image(id),
            Op::Feedback(op) => self.feedback(op, args),

            Op::LoadRecord { .. } | Op::StoreRecord { .. } | Op::AtomicRecord { .. } => {
                self.access_record(id)
            }
            Op::Invoke(invocation, record) => self.invoke(invocation, record, args),
            Op::NewQuery(flags) => {
                smallvec![self.call_plain(Opcode::AllocateRayQuery, &args![flags])]
            }
            Op::Ray(op) => self.ray(op, args),
            Op::RayValue(_) | Op::Candidate(_) | Op::Committed(_) => self.ray_value(id),
            other => self.refuse(format_args!("the operation '{}'", other.name())),
        }
    }
}
