//! DXIL to VSIR.
//!
//! The result is a program in the generic stage, as lowering gives. LLVM's code is in SSA form
//! already, so most instructions become one of VSIR. What takes work is in these modules:
//!
//! | Module | Its job |
//! |---|---|
//! | `inline` | One function from an entry point and all that it calls |
//! | `structure` | Nested constructs from a CFG |
//! | `scopes` | Which values must leave their construct, and how far |
//! | `code` | The instructions |
//! | `bindings`, `entry` | Resources; the signatures and attributes of a shader |
//! | `annotations` | The names and types of variables, from the part for reflection |
//!
//! Nothing is trusted: bitcode that is well formed may still give an instruction operands of any
//! type. So each operand is checked as it is read, and the verifier sees the result.

mod annotations;
mod bindings;
mod code;
mod entry;
mod inline;
pub mod reflection;
mod scopes;
mod structure;

use hlslc_common::{Flags, Profile};
use hlslc_dxbc::{Chunk, Container, Damage, Tag};
use hlslc_vsir::{PatchPhase, Program};
use rustc_hash::FxHashSet;

use self::bindings::Bindings;
use self::entry::Ports;
use crate::interface::{EntryPoint, Interface, ShaderFlags, Stage, unmangled};
use crate::llvm::{Linkage, Module};
use crate::parts;

/// The most instructions of VSIR that one container may become.
const MOST_INSTRUCTIONS: usize = 1 << 21;

/// Why code cannot be read.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("the code is invalid: {0}")]
    Invalid(&'static str),
    #[error("reading DXIL that has {0} is not supported")]
    Unsupported(String),
    #[error("the code is too large: {0}")]
    TooLarge(&'static str),
    #[error(transparent)]
    Unstructured(#[from] structure::Unstructured),
}

impl Fault {
    fn unsupported(what: impl ToString) -> Self {
        Self::Unsupported(what.to_string())
    }
}

type Result<T = ()> = std::result::Result<T, Fault>;

/// A container's module, with the names that its reflection gives.
struct Source<'a> {
    code: Chunk<'a>,
    module: Module,
    interface: Interface,
    /// With every resource that has a binding, and no code.
    outline: Program,
    bindings: Bindings,
}

/// What becomes of the functions that a library exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exports {
    Read,
    /// They are left out if the library has a shader.
    Skip,
}

/// Reads a shader or a library.
pub fn read(bytes: &[u8], exports: Exports) -> std::result::Result<Program, Damage> {
    let source = Source::new(bytes)?;
    let damage = |fault: &dyn std::fmt::Display| Damage::new(source.code.offset, fault.to_string());
    let program = source.program(exports).map_err(|fault| damage(&fault))?;
    hlslc_vsir::verify::verify(&program)
        .map_err(|error| damage(&format_args!("the code is invalid: {error}")))?;
    Ok(program)
}

/// Reads all but the code: the resources, and for a shader the signatures and attributes.
pub fn read_interface(bytes: &[u8]) -> std::result::Result<Program, Damage> {
    let source = Source::new(bytes)?;
    let mut program = source.outline;
    if source.interface.stage != Stage::Library {
        entry::declare(&source.interface.entries[0], &mut program);
    }
    Ok(program)
}

impl<'a> Source<'a> {
    fn new(bytes: &'a [u8]) -> std::result::Result<Self, Damage> {
        let container = Container::parse_unchecked(bytes)?;
        let code = container.find(parts::DXIL);
        let code = code.ok_or_else(|| Damage::new(0, "the container holds no DXIL"))?;
        let (module, interface) = parts::read_program(code)?;
        let minor = u8::try_from(interface.minor).unwrap_or(u8::MAX);
        let profile = Profile::new(interface.stage.kind(), 6, minor);
        let mut flags = Flags::empty();
        let shader_flags = interface.entries[0].flags;
        flags.set(
            Flags::NATIVE_16_BIT_TYPES,
            shader_flags.contains(ShaderFlags::NATIVE_LOW_PRECISION),
        );
        let mut outline = Program::new(profile, flags);
        let bindings = Bindings::new(&module, &interface, &mut outline);
        // A library keeps its names in the code's own module.
        match container
            .find(Tag::STAT)
            .map(parts::read_program)
            .transpose()?
        {
            Some((module, reflected)) => annotations::add(&module, &reflected, &mut outline),
            None => annotations::add(&module, &interface, &mut outline),
        }
        Ok(Self {
            code,
            module,
            interface,
            outline,
            bindings,
        })
    }

    fn program(&self, exports: Exports) -> Result<Program> {
        if !self.outline.profile.exists() || self.outline.profile.at_least(6, 9) {
            return Err(Fault::unsupported(format_args!(
                "the profile {}",
                self.outline.profile
            )));
        }
        let mut budget = MOST_INSTRUCTIONS;
        if self.interface.stage != Stage::Library {
            return self.shader(&self.interface.entries[0], &mut budget);
        }
        let entries = self.interface.entries.iter();
        let shaders: Vec<_> = entries.filter(|it| it.function.is_some()).collect();
        let mut exported = Vec::new();
        if exports == Exports::Read || shaders.is_empty() {
            exported = self.exported();
        }
        let mut library = self.outline.clone();
        for entry in shaders.into_iter().chain(&exported) {
            // Each unit has a copy of the resources.
            budget = budget.saturating_sub(library.resources.len());
            library.units.push(self.shader(entry, &mut budget)?);
        }
        if library.units.is_empty() {
            return Err(Fault::unsupported("a library with no function"));
        }
        Ok(library)
    }

    /// The functions of a library that others can call, and that are no part of a shader.
    fn exported(&self) -> Vec<EntryPoint> {
        let entries = self.interface.entries.iter();
        let of_shaders: FxHashSet<_> = entries
            .flat_map(|it| it.function.into_iter().chain(it.patch_function))
            .collect();
        let functions = self.module.functions.iter().filter(|(id, it)| {
            it.body.is_some() && it.linkage == Linkage::External && !of_shaders.contains(id)
        });
        let entries = functions.map(|(id, function)| EntryPoint {
            function: Some(id),
            name: function.name.clone(),
            stage: Stage::Library,
            ..EntryPoint::default()
        });
        entries.collect()
    }

    /// Reads one entry point or exported function. `budget` is what is left of [`MOST_INSTRUCTIONS`].
    fn shader(&self, entry: &EntryPoint, budget: &mut usize) -> Result<Program> {
        if entry.stage == Stage::Node {
            return Err(Fault::unsupported("work graphs"));
        }
        let mut program = self.outline.clone();
        program.profile.kind = entry.stage.kind();
        let ports: Ports = entry::declare(entry, &mut program);
        entry::check(entry)?;
        if self.interface.stage == Stage::Library && entry.stage != Stage::Hull {
            program.attributes.symbol = entry.name.clone();
        }
        let mut unit = code::Unit::new(self, entry, ports, program);
        if let Some(function) = entry.function {
            let name = unmangled(&entry.name);
            unit.program.entry = Some(unit.read_function(function, name, budget)?);
        } else if entry.stage != Stage::Hull {
            return Err(Fault::Invalid("the entry point has no function"));
        }
        if let Some(function) = entry.patch_function {
            let function = unit.read_function(function, "patch_constants", budget)?;
            unit.program.patch_phases.push(PatchPhase {
                function,
                joins: false,
                instances: 1,
            });
        }
        Ok(unit.program)
    }
}
