//! The state of one translation, and the choice of code for each instruction.

use hlslc_common::{Diag, Diagnostics, Reported, ShaderKind, Span};
use hlslc_vsir::{Function, InstId, Op, Program, Stage, Targets, TypeSet, Value};
use rustc_hash::FxHashSet;
use spirv::RayQueryIntersection as Hit;

use crate::debug::Debug;
use crate::encoder::{Encoder, Scalar};
use crate::flow::ConstructCounts;
use crate::io::Io;
use crate::resources::Descriptors;
use crate::stage::{self, Records, StageVariables};
use crate::survey::Survey;
use crate::values::Values;
use crate::variables::LocalArray;
use crate::{Interface, Module, Options};

/// Writes a program as a module.
pub fn write(
    program: &Program,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Module, Reported> {
    let units = if program.is_library() {
        &program.units
    } else {
        std::slice::from_ref(program)
    };
    for unit in units {
        if !stage::is_known(unit) || unit.stage != Stage::Generic {
            let message = format!(
                "SPIR-V needs a shader of a pipeline stage in generic VSIR, not this {}",
                unit.profile
            );
            return Err(diagnostics.error(Span::default(), Diag::Unsupported, message));
        }
        unit.require_support(Targets::SPIRV, TypeSet::ALL, &"SPIR-V", diagnostics)?;
    }
    let Some((first, others)) = units.split_first() else {
        let message = "SPIR-V needs a shader or an exported function, and the library has none";
        return Err(diagnostics.error(Span::default(), Diag::EntryPointNotFound, message));
    };
    if let Some(option) = options
        .needing_model_6()
        .filter(|_| !program.profile.at_least(6, 0))
    {
        let message = format!("{option} needs shader model 6");
        return Err(diagnostics.error(Span::default(), Diag::InvalidOption, message));
    }
    if options.debug_info.is_some() && first.debug.is_none() {
        let message = "scopes and variables need a source that is compiled with debug data";
        return Err(diagnostics.error(Span::default(), Diag::InvalidOption, message));
    }
    let mut writer = Writer::new(first, options);
    writer.is_library = program.is_library();
    writer.units = units;
    writer.write_entry_point();
    for unit in others {
        writer.begin_unit(unit);
        writer.write_entry_point();
    }
    if writer.is_library {
        let mut listed = FxHashSet::default();
        let descriptors = &mut writer.interface.descriptors;
        descriptors.retain(|it| listed.insert(it.clone()));
    }
    for Problem { span, message } in writer.warnings.drain(..) {
        diagnostics.warning(span, Diag::Vulkan, message);
    }
    if let Some(Problem { span, message }) = writer.error {
        return Err(diagnostics.error(span, Diag::Vulkan, message));
    }
    for &span in &writer.survey.debugging_aids {
        // It is a note, because a warning would stop builds that use `/WX`.
        let note = "note: printf, errorf and abort are left out of SPIR-V: they need \
                    Direct3D's debugging device";
        diagnostics.message(span, note.into());
    }
    Ok(Module {
        words: writer.out.finish(),
        interface: writer.interface,
    })
}

fn first_function(program: &Program) -> &Function {
    let first = program.entry.or_else(|| program.roots().next());
    let first = first.expect("`write` has checked that");
    &program.functions[first]
}

pub(crate) struct Problem {
    pub span: Span,
    pub message: String,
}

/// One translation. Each module of the crate adds the methods for its part, and owns a field.
pub(crate) struct Writer<'a> {
    /// The shader, or the present unit of a library.
    pub program: &'a Program,
    is_library: bool,
    /// All units of a library, or else just the shader.
    pub units: &'a [Program],
    pub options: &'a Options,
    pub survey: Survey,
    pub out: Encoder,
    /// What the caller learns of the module.
    pub interface: Interface,
    pub io: Io,
    pub descriptors: Descriptors,
    pub stage_variables: StageVariables,
    pub records: Records,
    /// By variable, once it is declared.
    pub arrays: Vec<Option<LocalArray>>,
    pub constructs: ConstructCounts,

    /// The function that is being written.
    pub function: &'a Function,
    pub values: Values,
    /// Where in the source the code that is being written comes from.
    pub span: Span,
    pub debug: Debug<'a>,

    error: Option<Problem>,
    pub warnings: Vec<Problem>,
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program, options: &'a Options) -> Self {
        let function = first_function(program);
        let mut out = Encoder::new(options, function.insts.len());
        let debug = Debug::begin(program, options, &mut out);
        Self {
            program,
            options,
            survey: Survey::of(program),
            out,
            interface: Interface::default(),
            io: Io::new(program),
            descriptors: Descriptors::default(),
            stage_variables: StageVariables::default(),
            records: Records::default(),
            is_library: false,
            units: std::slice::from_ref(program),
            arrays: vec![None; program.variables.len()],
            constructs: ConstructCounts::default(),
            function,
            values: Values::default(),
            span: Span::default(),
            debug,
            error: None,
            warnings: Vec::new(),
        }
    }

    /// Goes on to the next unit of a library. It shares types and descriptors with the others.
    fn begin_unit(&mut self, unit: &'a Program) {
        self.out.begin_next_entry_point();
        self.forget_own_resources(unit);
        self.debug.begin_unit(unit);
        self.program = unit;
        self.function = first_function(unit);
        self.survey = Survey::of(unit);
        self.io = Io::new(unit);
        self.stage_variables = StageVariables::default();
        self.records.begin_entry_point();
        self.arrays = vec![None; unit.variables.len()];
    }

    /// Records an error, unless there is one. The rest of the module is still written, and then
    /// thrown away.
    #[cold]
    pub fn refuse(&mut self, message: impl Into<String>) {
        self.error.get_or_insert(Problem {
            span: self.span,
            message: message.into(),
        });
    }

    pub fn kind(&self) -> ShaderKind {
        self.program.profile.kind
    }

    pub fn entry_point(&self) -> &'a str {
        match &self.options.entry_point {
            Some(name) if !self.is_library => name,
            _ if self.is_library || self.is_model_6() => &first_function(self.program).name,
            _ => "main",
        }
    }

    /// Whether the module's interface is DXC's. DXIL is translated as DXBC is.
    pub fn is_model_6(&self) -> bool {
        // VSIR text names no files unless it is asked to, but only a source gives declarations.
        let has_declarations = || {
            let mut resources = self.program.resources.iter();
            !self.program.declarations.is_empty()
                || resources.any(|(_, it)| it.declaration.is_some())
        };
        self.program.profile.at_least(6, 0) && (self.is_from_source() || has_declarations())
    }

    /// Whether the program was compiled from source. One that was read from bytecode has no files.
    pub fn is_from_source(&self) -> bool {
        !self.program.files.is_empty()
    }

    /// Writes one instruction, and defines its results.
    pub fn instruction(&mut self, id: InstId) {
        let args = self.function.args(id);
        match self.function[id].op {
            // These give code where they are used.
            Op::Const(_) | Op::Undef | Op::Param | Op::Resource(_) => {}
            Op::Alu(op) => {
                let result = self.arithmetic(id, op, args);
                self.values.define(id.lane(0), result);
            }
            Op::Spirv(op) => {
                let result = self.native_arithmetic(id, op, args);
                self.values.define(id.lane(0), result);
            }
            Op::Dot => self.dot(id, args),
            Op::Derivative(kind) => self.derivative(id, kind, args[0]),
            Op::Wave(op) => self.wave(id, op, args),
            Op::Input(element) => {
                self.input(id, element, args.first().copied().unwrap_or_default())
            }
            Op::Interpolate(element, at) => self.interpolate(id, element, at, args),
            Op::Output(element) => self.output(element, Value::NONE, args),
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
            Op::IsMapped => {
                let is_mapped = self.value_as(args[0], Scalar::Bool);
                self.values.define(id.lane(0), is_mapped);
            }
            Op::LoadBuffer { .. } => self.load_buffer(id, args),
            Op::StoreBuffer => self.store_buffer(args),
            Op::LoadTexel | Op::LoadTexelSample => self.load_texel(id, args),
            Op::StoreTexel | Op::StoreTexelSample => self.store_texel(args),
            Op::Atomic(op) => self.atomic(id, op, args),
            Op::IncrementCounter => self.step_counter(id, args[0], 1),
            Op::DecrementCounter => self.step_counter(id, args[0], -1),
            Op::LoadRecord { record, component } => self.load_record(id, record, component, args),
            Op::StoreRecord { record, component } => self.store_record(record, component, args),
            Op::AtomicRecord {
                op,
                record,
                component,
            } => self.atomic_record(id, op, record, component),
            Op::Invoke(invocation, record) => self.invoke(id, invocation, record),
            Op::Mesh(op) => self.mesh(op, args),
            Op::MeshOutput(element) => self.output(element, args[0], &args[1..]),
            Op::NewQuery(_) => self.new_query(id),
            Op::Ray(op) => self.ray(id, op, args),
            Op::RayValue(value) => self.ray_value(id, value),
            Op::Candidate(value) => {
                self.query_value(id, value, Hit::RayQueryCandidateIntersectionKHR)
            }
            Op::Committed(value) => {
                self.query_value(id, value, Hit::RayQueryCommittedIntersectionKHR)
            }
            Op::Clock => self.clock(id, args[0]),
            Op::Barrier(kind) => self.barrier(kind),
            Op::Discard => self.discard(args[0]),
            Op::Emit(stream) => self.emit_vertex(stream),
            Op::Cut(stream) => self.end_primitive(stream),
            Op::Print(message) => self.print(message, args),
            // These act only under Direct3D's debugging device. `write` says that they are left
            // out.
            Op::Message(_) | Op::Abort => {}
            other => self.refuse(format!("'{}' is not supported in SPIR-V", other.name())),
        }
    }
}
