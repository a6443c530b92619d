//! A whole shader: its functions, and the interface that they refer to.

use hlslc_common::id_arena::Arena;
use hlslc_common::library::Subobject;
use hlslc_common::reflection::Resource;
use hlslc_common::signature::{Declaration, Element, Precision, StageAttributes};
use hlslc_common::{Flags, Name, Profile, ShaderKind, Span, arena_id};

use crate::debug::DebugInfo;
use crate::linkage::Linkage;
use crate::{Function, Op, Record, RecordId, Type};

arena_id! {
    /// A function of a program.
    pub struct FunctionId;
}
arena_id! {
    /// A resource of a program.
    pub struct ResourceId;
}
arena_id! {
    /// An input or output of a program.
    pub struct ElementId;
}
arena_id! {
    /// A variable of a program.
    pub struct VariableId;
}

arena_id! {
    /// A message of a program.
    pub struct MessageId;
}

/// How far a program has come; the crate's documentation gives the rules of each stage.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    #[default]
    Generic,
    Legal,
    Allocated,
}

/// Memory that belongs to one invocation: `rows` rows of `lanes` lanes, all of one type of
/// 16 or 32 bits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
    pub precision: Precision,
    pub rows: u32,
    pub lanes: u8,
    /// What the rows hold when an entry function starts. Empty if that is undefined.
    pub initial: Vec<[u32; 4]>,
    pub span: Span,
}

/// What `printf` or `errorf` says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    pub is_error: bool,
    /// The bytes of the format string. Only the debugging device interprets them.
    pub format: Vec<u8>,
}

impl Message {
    /// The most values that follow the format.
    pub const MOST_VALUES: usize = 8;
    /// The same for [`Op::Print`].
    pub const MOST_VECTORS: usize = 16;
}

/// A function that computes a hull shader's patch constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PatchPhase {
    pub function: FunctionId,
    /// A join phase, which runs after the fork phases and may read what they wrote.
    pub joins: bool,
    /// How often it runs, each time with another `PhaseInstanceId`.
    pub instances: u32,
}

/// One shader. It stands alone: nothing in it refers to the source's syntax.
///
/// Functions, variables and resources that no code refers to may remain in their arenas.
#[derive(Clone, Debug)]
pub struct Program {
    pub profile: Profile,
    pub flags: Flags,
    pub stage: Stage,
    pub functions: Arena<Function, FunctionId>,
    /// It has no parameters or results. For a hull shader it is the control point phase, and is
    /// absent if control points pass through unchanged.
    pub entry: Option<FunctionId>,
    /// In the order in which they run.
    pub patch_phases: Vec<PatchPhase>,
    pub resources: Arena<Resource, ResourceId>,
    /// Inputs, outputs and patch constants; those of one port are in the order of their signature.
    pub elements: Arena<Element, ElementId>,
    /// What the source says of the elements.
    pub declarations: Vec<Declaration>,
    pub records: Arena<Record, RecordId>,
    pub variables: Arena<Variable, VariableId>,
    pub messages: Arena<Message, MessageId>,
    pub attributes: StageAttributes,
    /// In an effect, the arithmetic on uniforms that the CPU does before the shader runs.
    pub preshader: Option<Box<Program>>,
    /// Whether this is a shader of an effect, whose loader sets only what the effect declares.
    pub is_in_effect: bool,
    /// Present if the code calls through interfaces.
    pub linkage: Option<Box<Linkage>>,
    /// A library's entry points and exported functions, each with the name of its entry function.
    /// One of a stage that has a profile has that profile. The resources of the source's globals
    /// have the same ids in all.
    pub units: Vec<Program>,
    pub subobjects: Vec<Subobject>,
    /// The names that spans refer to.
    pub files: Vec<Name>,
    pub debug: Option<Box<DebugInfo>>,
}

impl Program {
    /// A program with no code.
    pub fn new(profile: Profile, flags: Flags) -> Self {
        Self {
            profile,
            flags,
            stage: Stage::Generic,
            functions: Arena::new(),
            entry: None,
            patch_phases: Vec::new(),
            resources: Arena::new(),
            elements: Arena::new(),
            declarations: Vec::new(),
            records: Arena::new(),
            variables: Arena::new(),
            messages: Arena::new(),
            attributes: StageAttributes::default(),
            preshader: None,
            is_in_effect: false,
            linkage: None,
            units: Vec::new(),
            subobjects: Vec::new(),
            files: Vec::new(),
            debug: None,
        }
    }

    /// Whether this is a whole library, whose code is in its units.
    pub fn is_library(&self) -> bool {
        self.profile.kind == ShaderKind::Library && self.entry.is_none()
    }

    /// The functions that the pipeline starts: the entry, then the patch phases.
    pub fn roots(&self) -> impl Iterator<Item = FunctionId> + '_ {
        self.entry
            .into_iter()
            .chain(self.patch_phases.iter().map(|phase| phase.function))
    }

    /// Whether this is a pixel shader that runs once for each sample. An input that is declared
    /// and not read does not make it do so.
    pub fn runs_per_sample(&self) -> bool {
        let has_such_input = || self.elements.iter().any(|(_, it)| it.is_per_sample());
        if self.profile.kind != ShaderKind::Pixel || !has_such_input() {
            return false;
        }
        self.roots().map(|id| &self.functions[id]).any(|function| {
            function.uses().any(|value| match function.op(value) {
                Op::Input(id) | Op::Interpolate(id, _) => self.elements[id].is_per_sample(),
                _ => false,
            })
        })
    }

    /// The instructions in the blocks of all functions, without the machine operands.
    pub fn instruction_count(&self) -> usize {
        let mut count = self.units.iter().map(Self::instruction_count).sum();
        for (_, function) in self.functions.iter() {
            let ops = function.placed().map(|id| function[id].op);
            count += ops.filter(|op| !op.is_machine_operand()).count();
        }
        count
    }
}
