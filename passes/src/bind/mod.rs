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

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags};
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
        let extent = Some((first, end.saturating_sub(first)));

        let name = member.name.clone();
        let owner = name.trim_start_matches('$').split(['.', '[']).next();
        let buffers = program.resources.iter_mut();
        let constants = buffers.flat_map(|(_, buffer)| &mut buffer.constants);
        for constant in constants.filter(|constant| Some(&*constant.name) == owner) {
            match class {
                RegisterClass::View => constant.textures = extent,
                RegisterClass::Sampler => constant.samplers = extent,
                _ => {}
            }
        }
    }
}
