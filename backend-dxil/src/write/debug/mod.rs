//! The module of the part ILDB: the finished code, with LLVM's debug metadata added.
//!
//! Selection only keeps a [`Trace`] beside each function. All metadata goes into a copy of the
//! module afterwards, so the code is the same with debug data as without.

mod function;
mod types;

use hlslc_common::{Flags, Span};
use hlslc_vsir::debug::{Binding, Compilation};
use hlslc_vsir::{Program, VariableId};

use self::function::Annotator;
use crate::interface::{Node, Nodes};
use crate::llvm::debug::{DebugKind, dwarf};
use crate::llvm::{BlockId, FunctionId, InstId, Module};
use crate::pdb;

/// Where the code of one function comes from.
#[derive(Default)]
pub(super) struct Trace {
    /// By instruction. What stands apart from the statement that needs it has the default.
    pub spans: Vec<Span>,
    /// In the order of each block.
    pub assignments: Vec<Assignment>,
    /// The allocation that holds each lane of a variable.
    pub arrays: Vec<(VariableId, usize, InstId)>,
    /// By node of the graph: the block that it has become, unless it is gone.
    pub blocks: Vec<Option<BlockId>>,
}

/// A binding, and its place in LLVM's code.
pub(super) struct Assignment {
    pub binding: Binding,
    /// A node of the graph, and the instruction that was made next.
    pub node: usize,
    pub before: InstId,
    /// The instruction that gives the value, if one does.
    pub value: Option<InstId>,
}

/// A function of the module, with the one of VSIR that it was written from.
pub(super) struct Traced<'a> {
    pub id: FunctionId,
    pub program: &'a Program,
    pub source: hlslc_vsir::FunctionId,
    pub trace: Trace,
}

/// Adds the debug data of `functions`, which `program` or its units have, to `module`.
pub(super) fn annotate(
    module: &mut Module,
    program: &Program,
    compilation: &Compilation,
    functions: &[Traced<'_>],
) {
    const DWARF_VERSION: u32 = 4;
    const METADATA_VERSION: u32 = 3;
    /// What a linker does if two modules disagree on a flag: it warns.
    const WARN: u32 = 2;
    const FULL_DEBUG: u32 = 1;
    let mut subprograms = Vec::new();
    for traced in functions {
        subprograms.extend(Annotator::annotate(module, traced));
    }
    let mut seen = rustc_hash::FxHashSet::default();
    subprograms.retain(|&it| seen.insert(it));

    let mut nodes = Nodes(module);
    let main = compilation.sources.first().map_or("", |it| &it.name);
    let is_optimised = !program.flags.contains(Flags::SKIP_OPTIMISATION);
    let fields = [
        ("language", dwarf::C_PLUS_PLUS.into()),
        ("file", nodes.file(main).into()),
        ("producer", nodes.producer().into()),
        ("isOptimized", u32::from(is_optimised).into()),
        ("emissionKind", FULL_DEBUG.into()),
        ("enums", nodes.node([]).into()),
        ("subprograms", nodes.node(subprograms).into()),
    ];
    let unit = nodes.distinct_debug(DebugKind::CompileUnit, &fields);
    nodes.name("llvm.dbg.cu", &[unit]);
    let flags = [
        ("Dwarf Version", DWARF_VERSION),
        ("Debug Info Version", METADATA_VERSION),
    ]
    .map(|(name, version)| {
        let fields = [nodes.word(WARN), nodes.string(name), nodes.word(version)];
        nodes.node(fields)
    });
    nodes.name("llvm.module.flags", &flags);
    add_sources(&mut nodes, program, compilation);
}

/// Adds what a debugger needs to show the shader, and to compile it again.
fn add_sources(nodes: &mut Nodes<'_>, program: &Program, compilation: &Compilation) {
    let sources = compilation.sources.iter();
    let contents: Vec<_> = sources
        .map(|it| nodes.strings([&*it.name, &it.text]))
        .collect();
    nodes.name(pdb::CONTENTS, &contents);

    let defines: Vec<_> = (compilation.defines.iter())
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    let profile = program.profile.to_string();
    let mut words = vec!["-T", &profile];
    if !program.is_library() {
        words.extend(["-E", &compilation.entry]);
    }
    words.extend(compilation.switches.iter().map(String::as_str));
    words.extend(defines.iter().flat_map(|define| ["-D", define]));
    let main = compilation.sources.first().map(|it| it.name.as_str());
    let lists = [
        (
            "dx.source.defines",
            nodes.strings(defines.iter().map(String::as_str)),
        ),
        ("dx.source.mainFileName", nodes.strings(main)),
        (pdb::ARGUMENTS, nodes.strings(words)),
    ];
    for (name, list) in lists {
        nodes.name(name, &[list]);
    }
}

impl Nodes<'_> {
    fn strings<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>) -> Node {
        let operands: Vec<_> = texts.into_iter().map(|text| self.string(text)).collect();
        self.node(operands)
    }

    fn file(&mut self, name: &str) -> Node {
        let name = self.string(name);
        self.debug(DebugKind::File, &[("filename", name.into())])
    }
}
