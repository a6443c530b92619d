//! VSIR to a signed container.
//!
//! The program is in the generic stage and has been through the pipeline `dxil`, which has given it
//! registers and has refused what the validator would. Code is selected function by function
//! (`code`). All that describes the code is then read from the finished LLVM instructions, as the
//! validator reads it: the flags, the components in use, and the dependences of outputs on inputs.

mod builder;
mod code;
mod debug;
mod declared_types;
mod dependences;
mod entry;
mod flags;
mod graph;
mod library;
mod record_types;
mod resources;
mod signatures;

use hlslc_common::{Diag, Diagnostics, Flags, Name, Reported, Span};
use hlslc_dxbc::root_signature::RootSignature;
use hlslc_dxbc::{ContainerWriter, Tag, debug_name};
use hlslc_vsir::Program;

use self::builder::Builder;
use self::debug::Traced;
use self::declared_types::DeclaredTypes;
use self::resources::Resources;
use crate::bitcode;
use crate::interface::{Binding, INPUTS, Interface, Nodes, OUTPUTS, PATCH, ShaderFlags, Stage};
use crate::llvm::{Module, Type};
use crate::parts::{self, pipeline_state, signature};

/// The validator whose rules for flags and parts are followed.
const VALIDATOR: [u32; 2] = [1, 9];

/// What goes into a container besides the program.
#[derive(Clone, Copy, Debug)]
pub struct WriteOptions<'a> {
    /// The name of the entry point.
    pub entry: &'a str,
    pub root_signature: Option<&'a RootSignature>,
    /// Whether to write the part STAT.
    pub reflects: bool,
}

/// The parts of a container, in order.
type Parts = Vec<(Tag, Vec<u8>)>;

fn part(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes);
    bytes
}

fn new_module(program: &Program) -> Module {
    let mut module = Module::default();
    // LLVM does not need this type in the table, but vkd3d's reader does.
    module.intern_type(Type::Metadata);
    module.triple = Name::new_static("dxil-ms-dx");
    // A type of minimum precision takes 32 bits in memory.
    module.data_layout = Name::new_static(if program.flags.contains(Flags::NATIVE_16_BIT_TYPES) {
        "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64"
    } else {
        "e-m:e-p:32:32-i1:32-i8:32-i16:32-i32:32-i64:64-f16:32-f32:32-f64:64-n8:16:32:64"
    });
    module
}

/// Writes a program of shader model 6.
pub fn write(
    program: &Program,
    options: &WriteOptions<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>, Reported> {
    let Some(stage) = Stage::of(program.profile.kind).filter(|_| program.patch_phases.len() <= 1)
    else {
        let message = format!(
            "this program for {} cannot be written as DXIL",
            program.profile
        );
        return Err(diagnostics.error(Span::default(), Diag::CannotExpress, message));
    };
    let mut interface = Interface {
        stage,
        minor: program.profile.minor.into(),
        validator: VALIDATOR,
        ..Interface::default()
    };
    let mut builder = Builder::new(new_module(program));
    let resources = Resources::new(program, &mut builder.module, &mut builder.declared_types);
    let mut traced = Vec::new();
    let (mut module, mut parts) = match stage {
        Stage::Library => library::library(
            program,
            &mut traced,
            builder,
            resources,
            &mut interface,
            diagnostics,
        )?,
        _ => shader(
            program,
            &mut traced,
            options,
            builder,
            resources,
            &mut interface,
            diagnostics,
        )?,
    };
    if options.reflects {
        parts.push((Tag::STAT, reflection(program, &module, &interface)));
    }

    let debug_bitcode = program.debug.as_ref().map(|debug| {
        let mut module = module.clone();
        debug::annotate(&mut module, program, &debug.compilation, &traced);
        interface.write(&mut module);
        bitcode::write(&module)
    });
    if stage != Stage::Library {
        interface
            .bindings
            .iter_mut()
            .for_each(|it| it.name = Name::default());
    }
    interface.write(&mut module);
    let bitcode = bitcode::write(&module);
    let with_sources = debug_bitcode
        .as_ref()
        .filter(|_| program.flags.contains(Flags::DEBUG_NAME_FOR_SOURCE));
    let hash = md5::compute(with_sources.unwrap_or(&bitcode)).0;
    if let Some(bitcode) = &debug_bitcode {
        let name = debug_name::of_hash(hash);
        parts.push((
            Tag::ILDB,
            part(|out| parts::write_program(&interface, bitcode, out)),
        ));
        parts.push((Tag::ILDN, debug_name::to_bytes(name.as_bytes())));
    }
    let includes_sources = u32::from(with_sources.is_some()).to_le_bytes();
    parts.push((parts::HASH, [&includes_sources[..], &hash].concat()));

    let mut container = ContainerWriter::new(parts.len() + 1);
    for (tag, data) in &parts {
        container.add(*tag, data);
    }
    container.add_with(parts::DXIL, |out| {
        parts::write_program(&interface, &bitcode, out)
    });
    Ok(container.finish())
}

/// Gives the module of one shader, without its metadata, and the parts that describe it.
fn shader<'p>(
    program: &'p Program,
    traced: &mut Vec<Traced<'p>>,
    options: &WriteOptions<'_>,
    mut builder: Builder,
    mut resources: Resources,
    interface: &mut Interface,
    diagnostics: &mut Diagnostics,
) -> Result<(Module, Parts), Reported> {
    let mut entry = entry::declare(&mut builder, program, options.entry);
    let own_functions = builder.module.functions.len();
    let written = entry::define(
        &mut builder,
        program,
        traced,
        &mut entry,
        &mut resources,
        diagnostics,
    );
    diagnostics.check()?;
    let module = builder.finish(own_functions);

    entry.flags |= written.iter().map(|it| it.flags).collect::<ShaderFlags>();
    entry.flags |=
        flags::of_options(program) | flags::of_bindings(&resources.bindings, entry.stage);
    // Only the functions of a library state these.
    entry.flags -= ShaderFlags::DERIVATIVES | ShaderFlags::NEEDS_GROUP;
    let tables = dependences::find(&module, &entry);
    interface.dependences = dependences::serialise(&tables, entry.stage);
    interface.bindings = resources.bindings;
    if let Some(signature) = options.root_signature {
        check_bindings(program, signature, &interface.bindings, diagnostics)?;
    }

    let mut parts = vec![(Tag::SFI0, entry.flags.features().to_le_bytes().to_vec())];
    for (tag, which) in [
        (Tag::ISG1, INPUTS),
        (Tag::OSG1, OUTPUTS),
        (Tag::PSG1, PATCH),
    ] {
        if which != PATCH || !entry.signatures[which].is_empty() {
            parts.push((tag, part(|out| signature::write(&entry, which, out))));
        }
    }
    interface.entries.push(entry);
    parts.push((
        parts::PSV0,
        part(|out| pipeline_state::write(interface, &tables, resources.shared_bytes, out)),
    ));
    parts.extend(
        options
            .root_signature
            .map(|it| (Tag::RTS0, part(|out| it.write(out)))),
    );
    Ok((module, parts))
}

/// Fails unless the root signature gives the shader all that it uses.
fn check_bindings(
    program: &Program,
    signature: &RootSignature,
    bindings: &[Binding],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let span = program
        .attributes
        .root_signature
        .as_ref()
        .map_or(Span::default(), |it| it.1);
    for refusal in crate::root_signature::refusals(program.profile.kind, bindings, signature) {
        diagnostics.error(span, refusal.kind, refusal.message);
    }
    diagnostics.check()
}

/// The part STAT: a module with no code, whose resources have their names and annotated types.
fn reflection(program: &Program, code: &Module, interface: &Interface) -> Vec<u8> {
    let mut module = new_module(program);
    let mut types = DeclaredTypes::annotated();
    let symbols = Resources::new(program, &mut module, &mut types)
        .bindings
        .into_iter()
        .map(|it| it.symbol);
    let mut interface = Interface {
        validator: [0, 0],
        ..interface.clone()
    };
    for (binding, symbol) in interface.bindings.iter_mut().zip(symbols) {
        binding.symbol = symbol;
    }
    let void = module.intern_type(Type::Void);
    for entry in &mut interface.entries {
        for function in entry.function.iter_mut().chain(&mut entry.patch_function) {
            *function = module.declare(code.functions[*function].name.clone(), void, Vec::new());
        }
    }
    interface.write(&mut module);
    let annotations = types.finish(&mut module);
    Nodes(&mut module).name("dx.typeAnnotations", &[annotations]);
    part(|out| parts::write_program(&interface, &bitcode::write(&module), out))
}
