//! Completes a shader's interface, once optimisation has shown what it uses. Applications bind by
//! number, so every choice here is FXC's; `docs/binding.md` gives the rules.
//!
//! Direct3D 9 takes only `find-legacy-textures` from this folder.

mod arrays;
mod classes;
mod control_points;
pub(crate) mod legacy_textures;
mod limits;
mod range_order;
mod registers;
mod signatures;
mod spaces;
mod streams;
mod usage;

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_vsir::Program;
use rustc_hash::FxHashMap;

use self::usage::Usages;
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    legacy_textures::PASS,
    signatures::PASS,
    streams::PASS,
    control_points::PASS,
    PASS,
    spaces::PASS,
];

/// The pipelines of this folder.
pub const PIPELINES: &[(&str, &str)] = &[(
    "bind",
    "check-signatures, drop-idle-streams, pass-control-points, bind-resources",
)];

const PASS: Pass = Pass::new(
    "bind-resources",
    "Gives the resources in use their registers, and takes the others' away.",
    run,
)
.required()
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut usages = usage::find_usages(program, context.analyses);
    classes::assign_slots(program, &mut usages, context)?;
    registers::assign(program, &usages, context.diagnostics)?;
    classes::place_instances(program);
    locate_members(program, &usages);

    for (id, elements) in usages.iter() {
        if elements.is_empty() {
            unbind(&mut program.resources[id]);
        } else {
            context.count("resources-bound", 1);
        }
    }
    match (program.profile.major, program.profile.minor) {
        (..=4, _) => arrays::trim(program, &usages),
        (5, 0) => arrays::split(program, &usages),
        _ => {}
    }
    Ok(true)
}

fn unbind(resource: &mut Resource) {
    resource.register = None;
    resource.flags |= ResourceFlags::UNUSED;
}

/// Tells each struct in a buffer where its textures and samplers are, up to the last one in use.
fn locate_members(program: &mut Program, usages: &Usages) {
    // The first register of the latest run of each class. Comparison samplers have runs of their own.
    let mut run_starts = FxHashMap::default();
    let mut combined_starts = FxHashMap::default();
    for (id, elements) in usages.iter() {
        let member = &program.resources[id];
        let Some(register) = member.register.filter(|_| member.name.contains('.')) else {
            continue;
        };
        let class = member.class;
        let compares = member.flags.contains(ResourceFlags::COMPARISON);
        let start = run_starts.entry((class, compares)).or_insert(register);
        if !member.flags.contains(ResourceFlags::FOLLOWS) {
            *start = register;
        }
        let Some(&last) = elements.last() else {
            continue;
        };
        let end = register.saturating_add(last).saturating_add(1);
        let mut first = *start;
        if member.flags.contains(ResourceFlags::COMBINED) {
            // The textures that `tex2D` reads are counted from the first that is in use.
            let own = register.saturating_add(elements.first().copied().unwrap_or(last));
            first = *combined_starts.entry(*start).or_insert(own);
        }
        let name = member.name.clone();
        let owner = owner_of(&name);
        if class == RegisterClass::View && has_only_unused_textures(program, usages, owner) {
            first = 0;
        }
        let buffers = program.resources.iter_mut();
        let constants = buffers.flat_map(|(_, buffer)| &mut buffer.constants);
        for constant in constants.filter(|constant| Some(&*constant.name) == owner) {
            match class {
                // The textures that `tex2D` reads are a run of their own, before or after the others.
                RegisterClass::View => {
                    let (start, count) = constant.textures.unwrap_or((first, 0));
                    let first = first.min(start);
                    constant.textures = Some((first, end.max(start + count) - first));
                }
                RegisterClass::Sampler => {
                    constant.samplers = Some((first, end.saturating_sub(first)))
                }
                _ => {}
            }
        }
    }
}

/// The variable that the resource called `name` is a member of.
fn owner_of(name: &str) -> Option<&str> {
    name.trim_start_matches('$').split(['.', '[']).next()
}

/// Whether a struct declares textures, and none is in use. FXC then counts its views from `t0`.
fn has_only_unused_textures(program: &Program, usages: &Usages, owner: Option<&str>) -> bool {
    let is_own_texture = |(_, it): &(_, &Resource)| {
        it.class == RegisterClass::View
            && !matches!(it.shape, Shape::Raw | Shape::Structured | Shape::Constants)
            && !it.flags.contains(ResourceFlags::COMBINED)
            && owner_of(&it.name) == owner
    };
    let mut textures = program.resources.iter().filter(is_own_texture).peekable();
    textures.peek().is_some() && textures.all(|(id, _)| !usages.is_used(id))
}
