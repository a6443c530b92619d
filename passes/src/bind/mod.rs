//! Completes a shader's interface, once optimisation has shown what it uses. Direct3D 9 takes only `legacy_textures`.

mod classes;
mod control_points;
pub(crate) mod legacy_textures;
mod numbers;
mod signatures;
mod usage;

use hlslc_common::reflection::{Bank, Resource, ResourceFlags};
use hlslc_vsir::{Op, Program, ResourceId, Value};

use self::usage::Usage;
use crate::{Context, Outcome, Pass};

/// The passes of this folder.
pub const PASSES: &[Pass] = &[legacy_textures::PASS, PASS];

const PASS: Pass =
    Pass::new("bind-resources", "Gives the resources in use their registers, and takes the others' away.", run)
        .required()
        .keeps_cfg();

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    signatures::check_inputs(program, context.diagnostics)?;
    signatures::check_outputs(program, context.diagnostics)?;
    signatures::drop_idle_streams(program);
    control_points::pass_through(program);
    let mut usages = usage::survey(program);
    classes::reach(program, &mut usages, context.diagnostics)?;
    numbers::assign(program, &usages, context.diagnostics)?;
    classes::place_instances(program);
    locate_members(program);
    for ((_, resource), usage) in program.resources.iter_mut().zip(&usages) {
        match usage.last() {
            None => forget(resource),
            // Shader model 4 lists an array up to the last element in use.
            Some(&last) if program.profile.major < 5 => resource.count = last + 1,
            Some(_) => {}
        }
    }
    if (program.profile.major, program.profile.minor) == (5, 0) {
        split_arrays(program, &usages);
    }
    Ok(true)
}

/// Tells each struct in a buffer where its textures and samplers are.
fn locate_members(program: &mut Program) {
    let is_bound_member = |resource: &&Resource| resource.register.is_some() && resource.name.contains('.');
    let members = program.resources.iter().map(|(_, resource)| resource).filter(is_bound_member);
    let members: Vec<_> = members.map(|it| (it.name.clone(), it.bank, it.register.unwrap_or(0), it.count)).collect();
    for (name, bank, register, count) in members {
        let owner = name.trim_start_matches('$').split(['.', '[']).next();
        let constants = program.resources.iter_mut().flat_map(|(_, buffer)| &mut buffer.constants);
        for constant in constants.filter(|constant| Some(&*constant.name) == owner) {
            let range = match bank {
                Bank::View => &mut constant.textures,
                Bank::Sampler => &mut constant.samplers,
                _ => continue,
            };
            range.get_or_insert((register, 0)).1 += count;
        }
    }
}

fn forget(resource: &mut Resource) {
    resource.register = None;
    resource.flags |= ResourceFlags::UNUSED;
}

/// Shader model 5.0 lists each element in use as a resource of its own.
fn split_arrays(program: &mut Program, usages: &[Usage]) {
    // By resource: that of its first element in use.
    let mut firsts = Vec::new();
    for (id, usage) in (0..).map(ResourceId::new).zip(usages) {
        if usage.is_empty() || program.resources[id].dimensions.is_empty() {
            continue;
        }
        firsts.resize(usages.len(), None);
        firsts[id.index()] = Some(program.resources.len());
        let array = program.resources[id].clone();
        for &position in usage {
            program.resources.alloc(element_of(&array, position));
        }
        forget(&mut program.resources[id]);
    }
    for (_, function) in program.functions.iter_mut().filter(|_| !firsts.is_empty()) {
        for id in (0..function.insts.len()).map(hlslc_vsir::InstId::new) {
            let Op::Resource(array) = function[id].op else { continue };
            let position =
                function.constant(function.args(id)[0]).and_then(|at| usages[array.index()].binary_search(&at).ok());
            if let (Some(first), Some(position)) = (firsts[array.index()], position) {
                function.rewrite(id, Op::Resource(ResourceId::new(first + position)), &[Value::NONE]);
            }
        }
    }
}

fn element_of(array: &Resource, position: u32) -> Resource {
    let (mut name, mut size) = (array.name.to_string(), array.count);
    // VSIR text can give any lengths.
    for length in array.dimensions.iter().map(|&length| length.max(1)) {
        size = (size / length).max(1);
        name += &format!("[{}]", position / size % length);
    }
    let register = array.register.map(|first| first + position);
    Resource { name: name.into(), count: 1, dimensions: Vec::new(), register, ..array.clone() }
}
