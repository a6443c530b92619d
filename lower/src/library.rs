//! Libraries: which functions become units, and under which names.

use hlslc_common::library::{Linkage, Linking, RayStage};
use hlslc_common::{Diag, Diagnostics, Name, Profile, ShaderKind, Span};
use hlslc_hir::{Function, FunctionId, Modifiers, Module};
use hlslc_vsir::Program;

use crate::context::{Context, Host};
use crate::{Result, Settings, walk};

/// The arguments of the attribute `shader` for the stages that have profiles.
const STAGES: [(&str, ShaderKind); 8] = [
    ("vertex", ShaderKind::Vertex),
    ("hull", ShaderKind::Hull),
    ("domain", ShaderKind::Domain),
    ("geometry", ShaderKind::Geometry),
    ("pixel", ShaderKind::Pixel),
    ("compute", ShaderKind::Compute),
    ("mesh", ShaderKind::Mesh),
    ("amplification", ShaderKind::Amplification),
];

/// The first shader model with ray tracing. Earlier libraries export every function by default.
const RAY_TRACING: (u8, u8) = (6, 3);

/// The most entry points and exported functions of one library.
const MOST_UNITS: usize = 4096;

/// What a function of a library is compiled as.
#[derive(Clone, Copy)]
struct Role {
    profile: Profile,
    ray_stage: RayStage,
}

impl Role {
    fn is_shader(self) -> bool {
        self.profile.kind != ShaderKind::Library || self.ray_stage != RayStage::None
    }
}

/// Lowers the entry points and the exported functions of a source.
pub fn lower_library(
    module: &Module,
    linking: &Linking,
    settings: Settings,
    diagnostics: &mut Diagnostics,
) -> Result<Program> {
    let profile = settings.profile;
    let mut library = Program::new(profile, settings.flags);
    library.subobjects = module.subobjects.clone();
    library.files = diagnostics.files().to_vec();
    let mut candidates = Vec::new();
    for (id, function) in module.functions.iter() {
        if function.body.is_none() {
            continue;
        }
        if let Some(role) = entry_role(module, function, profile, diagnostics)? {
            candidates.push((id, role));
        } else if !linking.shaders_only && is_exported(module, function, linking, profile) {
            let ray_stage = RayStage::None;
            candidates.push((id, Role { profile, ray_stage }));
        }
    }
    // Another library may call back.
    let is_reentrant = candidates.iter().any(|(_, role)| !role.is_shader())
        && module
            .functions
            .iter()
            .any(|(_, it)| it.body.is_none() && it.this.is_none());
    for (id, role, name) in named_units(module, &candidates, linking, diagnostics)? {
        if library.units.len() == MOST_UNITS {
            let message =
                format!("a library has at most {MOST_UNITS} shaders and exported functions");
            return Err(diagnostics.error(module[id].span, Diag::LimitExceeded, message));
        }
        let settings = Settings {
            profile: role.profile,
            ..settings
        };
        let mut cx = Context::new(module, settings, Host::Library, diagnostics);
        cx.rules.ray_stage = role.ray_stage;
        cx.rules.shares_statics = is_reentrant || !role.is_shader();
        let mut unit = match role.profile.kind {
            ShaderKind::Library => walk::lower_library_function(&cx, id)?,
            _ => walk::lower_shader(&cx, id, &[])?,
        };
        unit.attributes.is_unit = true;
        if role.profile.kind == ShaderKind::Library {
            unit.attributes.symbol = crate::mangle::symbol(module, &module[id], &name);
        }
        if let Some(entry) = unit.entry {
            unit.functions[entry].name = name;
        }
        library.units.push(unit);
    }
    Ok(library)
}

/// The stage that the attribute `shader` gives a function, if it has one.
fn entry_role(
    module: &Module,
    function: &Function,
    library: Profile,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Role>> {
    let Some(attribute) = function.attribute("shader") else {
        return Ok(None);
    };
    let name = match attribute.arguments[..] {
        [argument] => module.string(argument).unwrap_or_default(),
        _ => "",
    };
    let mut role = Role {
        profile: library,
        ray_stage: name.parse().unwrap_or_default(),
    };
    let stage = STAGES.iter().find(|(known, _)| *known == name);
    let exists = match (stage, role.ray_stage) {
        (Some(&(_, kind)), _) => {
            role.profile = Profile::new(kind, library.major, library.minor);
            role.profile.exists()
        }
        (None, RayStage::None) => {
            let message = "'shader' takes the name of a stage, such as \"compute\" or \"miss\"";
            return Err(diagnostics.error(attribute.span, Diag::InvalidAttribute, message));
        }
        (None, _) => library.at_least(RAY_TRACING.0, RAY_TRACING.1),
    };
    if !exists {
        let message = format!("{library} does not have the stage '{name}'");
        return Err(diagnostics.error(attribute.span, Diag::InvalidAttribute, message));
    }
    Ok(Some(role))
}

fn is_exported(module: &Module, function: &Function, linking: &Linking, profile: Profile) -> bool {
    let is_external = match linking.default_linkage {
        Some(linkage) => linkage == Linkage::External,
        None => !profile.at_least(RAY_TRACING.0, RAY_TRACING.1),
    };
    // As in C++, nothing outside can count on a copy of these.
    let is_inline = function.modifiers.contains(Modifiers::INLINE)
        || function.owner.is_some()
        || function.name.contains('<');
    let has_linkage = !is_inline && !function.modifiers.contains(Modifiers::STATIC);
    let is_named = linking
        .exports
        .iter()
        .any(|export| export.function == function.name);
    function.modifiers.contains(Modifiers::EXPORT)
        || (has_linkage && (is_external || is_named) && !is_patch_function(module, function))
}

/// Whether a hull shader names `function`, which is then a part of that.
fn is_patch_function(module: &Module, function: &Function) -> bool {
    let functions = module.functions.iter();
    let mut attributes = functions.filter_map(|(_, hull)| hull.attribute("patchconstantfunc"));
    attributes.any(|it| {
        it.arguments
            .iter()
            .any(|&name| module.string(name) == Some(&function.name))
    })
}

/// The units to make. With a list of exports, only its functions become units, once for each name.
fn named_units(
    module: &Module,
    candidates: &[(FunctionId, Role)],
    linking: &Linking,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<(FunctionId, Role, Name)>> {
    let own_name = |&(id, role): &(FunctionId, Role)| (id, role, module[id].name.clone());
    let mut units = Vec::new();
    if linking.exports.is_empty() {
        units.extend(candidates.iter().map(own_name));
    }
    for export in &linking.exports {
        let before = units.len();
        let overloads = candidates
            .iter()
            .filter(|(id, _)| module[*id].name == export.function);
        units.extend(overloads.map(|&(id, role)| (id, role, export.name.clone())));
        if units.len() == before {
            let message = format!("there is no function '{}' to export", export.function);
            return Err(diagnostics.error(Span::default(), Diag::EntryPointNotFound, message));
        }
    }
    // The pipeline knows a shader by its name alone.
    let mut names = rustc_hash::FxHashSet::default();
    for (id, _, name) in units.iter().filter(|(_, role, _)| role.is_shader()) {
        if !names.insert(name) {
            let message = format!("two shaders are called '{name}'");
            return Err(diagnostics.error(module[*id].span, Diag::Redefinition, message));
        }
    }
    Ok(units)
}
