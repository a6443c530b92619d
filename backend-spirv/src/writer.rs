//! The state of one translation, the ids of VSIR's values, and the choice of code for each instruction.

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::{Bits, Function, InstId, Op, Program, Stage, Targets, Type, TypeSet, Value};
use rustc_hash::FxHashMap;

use crate::captures::Captured;
use crate::descriptors::Descriptors;
use crate::doubles::Unpacked;
use crate::encoder::{Encoder, Id, Scalar};
use crate::interface::Ports;
use crate::survey::Survey;
use crate::{Interface, Module, Options};

/// The types of the values that the writer takes.
const TYPES: TypeSet = TypeSet::WORDS.with(Type::Double);

/// Writes a program as a module.
pub fn write(
    program: &Program,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Module, Reported> {
    let first = program.roots().next().map(|id| &program.functions[id]);
    let (Some(model), Some(function), Stage::Generic) =
        (crate::stage::model(program), first, program.stage)
    else {
        let message = format!(
            "SPIR-V needs a shader of a pipeline stage in generic VSIR, not this {}",
            program.profile
        );
        return Err(diagnostics.error(Span::default(), Diag::Unsupported, message));
    };
    program.require_support(Targets::SPIRV, TYPES, &"SPIR-V", diagnostics)?;
    let mut out = Encoder::new(options.vulkan, !options.strip_debug, function.insts.len());
    let first_file = (options.source_lines && !options.strip_debug && !program.files.is_empty())
        .then(|| {
            let version =
                100 * u32::from(program.profile.major) + 10 * u32::from(program.profile.minor);
            out.source_files(version, program.files.iter().map(|file| file.as_str()))
        });
    let mut writer = Writer {
        program,
        options,
        survey: Survey::of(program),
        out,
        interface: Interface::default(),
        ports: Ports::new(program),
        captured: Vec::new(),
        descriptors: Descriptors::default(),
        variables: vec![(0, 0); program.variables.len()],
        discarded: None,
        emitted: None,
        constructs: [0; 3],
        first_file,
        function,
        ids: Vec::new(),
        used_lanes: Vec::new(),
        loaded_leaves: Vec::with_capacity(32),
        residency: FxHashMap::default(),
        unpacked: Unpacked::default(),
        span: Span::default(),
        error: None,
        warnings: Vec::new(),
    };
    writer.stage();
    for (span, message) in writer.warnings {
        diagnostics.warning(span, Diag::Vulkan, message);
    }
    if let Some((span, message)) = writer.error {
        return Err(diagnostics.error(span, Diag::Vulkan, message));
    }
    note_debugging_aids(program, diagnostics);
    let words = writer
        .out
        .finish(model, options.entry_point.as_deref().unwrap_or("main"));
    Ok(Module {
        words,
        interface: writer.interface,
    })
}

/// A note and not a warning, which would stop builds that use `/WX`.
fn note_debugging_aids(program: &Program, diagnostics: &mut Diagnostics) {
    for function in program.roots().map(|id| &program.functions[id]) {
        for inst in function
            .placed()
            .map(|id| &function[id])
            .filter(|inst| matches!(inst.op, Op::Message(_) | Op::Abort))
        {
            let note = "note: printf, errorf and abort are left out of SPIR-V: they need Direct3D's debugging device";
            diagnostics.message(inst.span, note.into());
        }
    }
}

pub(crate) struct Writer<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub survey: Survey,
    pub out: Encoder,
    pub interface: Interface,
    pub ports: Ports,
    pub captured: Vec<Captured>,
    pub descriptors: Descriptors,
    /// By variable: its id and that of its initial value, once it is declared.
    pub variables: Vec<(Id, Id)>,
    /// Where discarded pixels run on to the end: the variable that says whether this one is discarded.
    pub discarded: Option<Id>,
    /// The variable that counts a geometry shader's vertices, where they have to be limited.
    pub emitted: Option<Id>,
    /// How many branches, loops and switches have been named.
    pub constructs: [u32; 3],
    first_file: Option<Id>,

    pub function: &'a Function,
    /// By [`Value::index`].
    pub ids: Vec<Id>,
    /// By instruction, a bit a lane.
    used_lanes: Vec<u8>,
    /// A leaf is loaded where it is first used, and forgotten when the construct around that place ends.
    pub loaded_leaves: Vec<InstId>,
    /// The status of each sparse read.
    pub residency: FxHashMap<InstId, Id>,
    pub unpacked: Unpacked,
    pub span: Span,
    error: Option<(Span, String)>,
    pub warnings: Vec<(Span, String)>,
}

#[inline]
pub(crate) fn scalar_of(ty: Type) -> Scalar {
    match ty {
        Type::Bool => Scalar::Bool,
        Type::Float => Scalar::Float,
        Type::Double => Scalar::Double,
        Type::Int | Type::Handle => Scalar::Uint,
        Type::Half | Type::Int16 | Type::Int64 => unreachable!("`write` refuses {ty}"),
    }
}

impl<'a> Writer<'a> {
    /// Records an error. The rest of the module is still written, and then thrown away.
    #[cold]
    pub fn refuse(&mut self, message: impl Into<String>) {
        self.error.get_or_insert((self.span, message.into()));
    }

    /// Bytecode names no files.
    pub fn is_from_source(&self) -> bool {
        !self.program.files.is_empty()
    }

    pub fn enter(&mut self, function: &'a Function) {
        self.function = function;
        self.ids = vec![0; function.value_count()];
        self.used_lanes = vec![0; function.insts.len()];
        self.loaded_leaves.clear();
        self.residency.clear();
        let mut read = |values: &[Value]| {
            for value in values {
                // An absent operand is past the end.
                if let Some(lanes) = self.used_lanes.get_mut(value.inst().index()) {
                    *lanes |= 1 << value.lane();
                }
            }
        };
        for (_, block) in function.blocks.iter() {
            block.insts.iter().for_each(|&id| read(function.args(id)));
            read(block.terminator.args());
        }
    }

    /// Gives the code that follows the line of `span`.
    #[inline]
    pub fn locate(&mut self, span: Span) {
        if let Some(first) = self.first_file
            && span.line != 0
            && (span.line, span.file) != (self.span.line, self.span.file)
            && usize::from(span.file) < self.program.files.len()
        {
            self.out.effect(
                spirv::Op::Line,
                &[first + u32::from(span.file), span.line, span.column.into()],
            );
        }
        self.span = span;
    }

    /// The id of a value that is present.
    #[inline]
    pub fn value(&mut self, value: Value) -> Id {
        match self.ids[value.index()] {
            0 => self.leaf(value),
            id => id,
        }
    }

    fn leaf(&mut self, value: Value) -> Id {
        let (id, inst) = (value.inst(), &self.function[value.inst()]);
        match inst.op {
            Op::Const(bits) => self.ids[value.index()] = self.constant(inst.ty, bits),
            Op::Undef => self.ids[value.index()] = self.constant(inst.ty, Bits::ZERO),
            _ if self.function.is_leaf(id) => {
                self.instruction(id);
                self.loaded_leaves.push(id);
            }
            _ => {}
        }
        if self.ids[value.index()] == 0 {
            self.refuse(format!(
                "the result of '{}' is used where SPIR-V cannot have it",
                inst.op.name()
            ));
        }
        self.ids[value.index()]
    }

    fn constant(&mut self, ty: Type, bits: Bits) -> Id {
        match ty {
            Type::Double => self.out.double(f64::from_bits(bits.get())),
            _ => self.out.constant(scalar_of(ty), bits.word()),
        }
    }

    #[inline]
    pub fn optional(&mut self, value: Value) -> Option<Id> {
        value.is_some().then(|| self.value(value))
    }

    /// A value's bits as `scalar`; zero if it is absent.
    pub fn value_as(&mut self, value: Value, scalar: Scalar) -> Id {
        if value.is_none() {
            return self.out.constant(scalar, 0);
        }
        if let Some(bits) = self.function.constant(value) {
            return self.out.constant(scalar, bits);
        }
        let id = self.value(value);
        self.out
            .cast(id, scalar_of(self.function.ty(value)), scalar)
    }

    /// One to four values as a vector of `scalar`.
    pub fn vector(&mut self, values: &[Value], scalar: Scalar) -> Id {
        let mut components = [0; 4];
        for (component, &value) in components.iter_mut().zip(values) {
            *component = self.value_as(value, scalar);
        }
        self.out.construct(scalar, &components[..values.len()])
    }

    /// Defines the lanes of `id` that are read. `compute` gives each as a `scalar`, or nothing for zero.
    #[inline]
    pub fn set_lanes(
        &mut self,
        id: InstId,
        scalar: Scalar,
        mut compute: impl FnMut(&mut Self, usize) -> Option<Id>,
    ) {
        let (used, wanted) = (self.used_lanes[id.index()], scalar_of(self.function[id].ty));
        for lane in (0..4).filter(|lane| used >> lane & 1 != 0) {
            self.ids[id.lane(lane).index()] = match compute(self, lane) {
                Some(result) => self.out.cast(result, scalar, wanted),
                None => self.out.constant(wanted, 0),
            };
        }
    }

    /// Defines the lanes of `id` that are read as the components of a vector.
    pub fn split(&mut self, id: InstId, vector: Id, scalar: Scalar, components: usize) {
        self.set_lanes(id, scalar, |this, lane| {
            (lane < components).then(|| this.out.extract(scalar, vector, components, lane))
        });
    }

    /// Defines the one result of `id`.
    pub fn set(&mut self, id: InstId, result: Id, scalar: Scalar) {
        self.ids[id.lane(0).index()] =
            self.out
                .cast(result, scalar, scalar_of(self.function[id].ty));
    }

    /// Whether leaving the instruction out changes nothing.
    #[inline]
    pub fn is_needless(&self, id: InstId) -> bool {
        self.used_lanes[id.index()] == 0
            && self.function[id].op.effect() != hlslc_vsir::Effect::Writes
    }

    pub fn instruction(&mut self, id: InstId) {
        let (inst, args) = (&self.function[id], self.function.args(id));
        match inst.op {
            // These give code where they are used.
            Op::Const(_) | Op::Undef | Op::Param | Op::Resource(_) => {}
            Op::Alu(op) if self.function.involves(id, Type::Double) => {
                self.ids[id.lane(0).index()] = self.double_arithmetic(op, inst, args)
            }
            Op::Alu(op) => self.ids[id.lane(0).index()] = self.arithmetic(op, inst, args),
            Op::Dot => self.dot(id, args),
            Op::Derivative(kind) => self.derivative(id, kind, args[0]),
            Op::Input(element) => {
                self.input(id, element, args.first().copied().unwrap_or_default())
            }
            Op::Interpolate(element, at) => self.interpolate(id, element, at, args),
            Op::Output(element) => self.output(element, args),
            Op::Uniform { resource, row } => self.uniform(id, resource, row, args),
            Op::Table { variable, row } | Op::Load { variable, row } => {
                self.load_row(id, variable, row, args[0])
            }
            Op::Store { variable, row } => self.store_row(variable, row, args),
            Op::Texture(op) => self.texture(id, op, args),
            Op::Size => self.texture_size(id, args),
            Op::BufferSize => self.buffer_size(id, args[0]),
            Op::SampleCount => self.sample_count(id, args[0]),
            Op::SamplePosition => self.sample_position(id, args),
            Op::Residency => self.residency_status(id, args[0]),
            Op::IsMapped => self.ids[id.lane(0).index()] = self.value_as(args[0], Scalar::Bool),
            Op::LoadBuffer { .. } => self.load_buffer(id, args),
            Op::StoreBuffer => self.store_buffer(args),
            Op::LoadTexel => self.load_texel(id, args),
            Op::StoreTexel => self.store_texel(args),
            Op::Atomic(op) => self.atomic(id, op, args),
            Op::IncrementCounter | Op::DecrementCounter => {
                self.count(id, inst.op == Op::IncrementCounter, args[0])
            }
            Op::Barrier(kind) => self.barrier(kind),
            Op::Discard => self.discard(args[0]),
            Op::Emit(stream) => self.emit_vertex(stream),
            Op::Cut(stream) => self.end_primitive(stream),
            // These act only under Direct3D's debugging device. `write` says that they are left out.
            Op::Message(_) | Op::Abort => {}
            other => self.refuse(format!("'{}' is not supported in SPIR-V", other.name())),
        }
    }
}
