//! Gives uniforms and samplers their registers as FXC does, since applications depend on the numbers: each keeps only
//! the registers up to the last one that is read, and the longest go first, into the lowest gap that holds them.

use std::cmp::Reverse;
use std::ops::Range;

use hlslc_common::abilities::Abilities;
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags};
use hlslc_common::{Diag, Diagnostics};
use hlslc_vsir::{Op, Program, ResourceId, Value};

use crate::bind::legacy_textures::array_of;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "bind-legacy-registers",
    "Trims uniforms to what is read, and gives them `c`, `i`, `b` and `s` registers.",
    run,
)
.required();

/// The rows of the constant that holds the start of `row`, or of the whole resource.
pub(super) fn array_rows(resource: &Resource, row: u32) -> Range<u32> {
    match resource.constant_at(row.saturating_mul(16)) {
        Some(constant) => constant.offset / 16..(constant.offset + constant.size).div_ceil(16),
        None => 0..resource.size.div_ceil(16),
    }
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let needs = needs(program);
    for bank in [
        RegisterClass::LegacyFloat,
        RegisterClass::LegacyInt,
        RegisterClass::LegacyBool,
        RegisterClass::Sampler,
    ] {
        bind(program, bank, &needs, context.diagnostics);
    }
    for ((_, resource), &need) in program.resources.iter_mut().zip(&needs) {
        resource.flags.set(ResourceFlags::UNUSED, need == 0);
        if need != 0 {
            resource.count = need;
            resource
                .constants
                .iter_mut()
                .for_each(|constant| constant.used = true);
        }
    }
    for id in (0..program.resources.len()).map(ResourceId::new) {
        if let Some((array, position)) = array_of(program, id) {
            program.resources[id].register = program.resources[array]
                .register
                .map(|first| first + position);
            program.resources[id].flags.remove(ResourceFlags::UNUSED);
        }
    }
    context.diagnostics.check().map(|()| true)
}

/// By resource, the registers up to the last one that the code reads.
fn needs(program: &Program) -> Vec<u32> {
    let mut needs = vec![0; program.resources.len()];
    for function in program.roots().map(|id| &program.functions[id]) {
        function.uses().map(Value::inst).for_each(|id| {
            let (Op::Uniform { resource, .. } | Op::Resource(resource)) = function[id].op else {
                return;
            };
            let (index, whole) = (function.args(id)[0], program.resources[resource].count);
            let need = match function[id].op {
                Op::Uniform { row, .. } if index.is_none() => row.saturating_add(1),
                Op::Resource(_) if index.is_none() => 1,
                Op::Resource(_) => function
                    .constant(index)
                    .map_or(whole, |position| position.saturating_add(1)),
                _ => whole,
            };
            let (resource, need) = match array_of(program, resource) {
                Some((array, position)) => (array, position + 1),
                None => (resource, need),
            };
            needs[resource.index()] = need.max(needs[resource.index()]);
        });
    }
    needs
}

fn bind(program: &mut Program, bank: RegisterClass, needs: &[u32], diagnostics: &mut Diagnostics) {
    let (abilities, profile, prefix): (_, _, &str) =
        (Abilities::of(program.profile), program.profile, bank.into());
    let mut reserved: Vec<Range<u32>> = Vec::new();
    let mut used: Vec<Range<u32>> = Vec::new();
    let mut waiting: Vec<ResourceId> = Vec::new();
    for (id, resource) in program.resources.iter() {
        let need = if resource.class == bank {
            needs[id.index()]
        } else {
            0
        };
        let elsewhere = resource
            .other_registers
            .iter()
            .find(|it| it.0 == bank && resource.class == RegisterClass::LegacyFloat);
        let named = resource
            .register
            .filter(|_| resource.class == bank)
            .or(elsewhere.map(|it| it.1));
        let names_other_bank = resource
            .other_registers
            .iter()
            .any(|it| matches!(it.0, RegisterClass::LegacyInt | RegisterClass::LegacyBool));
        // The registers of a `level_9` shader's samplers are those of its other half.
        match named.filter(|_| need != 0 || !profile.is_level9()) {
            Some(first) => {
                let declared = match bank {
                    RegisterClass::LegacyFloat => resource.size.div_ceil(16),
                    RegisterClass::Sampler => resource.count,
                    _ => need.max(1),
                };
                reserved.push(first..first.saturating_add(declared));
                let range = first..first.saturating_add(need);
                if used
                    .iter()
                    .any(|other| other.start.max(range.start) < other.end.min(range.end))
                {
                    diagnostics.error(
                        resource.span,
                        Diag::OverlappingRegisters,
                        format!(
                            "the registers of '{}' overlap those of another variable",
                            resource.name
                        ),
                    );
                }
                used.push(range);
            }
            None if need != 0 && names_other_bank => {
                diagnostics.error(
                    resource.span,
                    Diag::RegisterOutOfRange,
                    format!(
                        "'{}' is read as a float, so it needs a `c` register too",
                        resource.name
                    ),
                );
            }
            None if need != 0 => waiting.push(id),
            None => {}
        }
    }
    // A sampler that was combined with a texture goes before plain ones.
    let is_plain = |id: ResourceId| {
        program.resources[id]
            .other_registers
            .iter()
            .all(|it| it.0 != RegisterClass::View)
    };
    waiting.sort_by_key(|&id| (Reverse(needs[id.index()]), is_plain(id)));
    reserved.sort_by_key(|range| range.start);
    for id in waiting {
        let (need, mut first) = (needs[id.index()], 0u32);
        let mut before = 0;
        for range in &reserved {
            if range.start >= first.saturating_add(need) {
                break;
            }
            (first, before) = (first.max(range.end), before + 1);
        }
        reserved.insert(before, first..first.saturating_add(need));
        program.resources[id].register = Some(first);
    }

    let (limit, code) = match bank {
        RegisterClass::LegacyFloat => (
            abilities.constants,
            if abilities.constants <= 32 {
                Diag::ConstantRegisterOutOfRange
            } else {
                Diag::TooManyConstants
            },
        ),
        RegisterClass::Sampler => (abilities.samplers, Diag::TooManySamplers),
        RegisterClass::LegacyInt => (Abilities::FLOW_REGISTERS, Diag::TooManyIntConstants),
        _ => (Abilities::FLOW_REGISTERS, Diag::TooManyBoolConstants),
    };
    let bound = program
        .resources
        .iter()
        .filter(|(id, it)| it.class == bank && needs[id.index()] != 0);
    let last = bound
        .map(|(id, it)| {
            (
                it.register.unwrap_or(0).saturating_add(needs[id.index()]),
                it.span,
            )
        })
        .max_by_key(|it| it.0);
    if let Some((end, span)) = last.filter(|&(end, _)| end > limit) {
        diagnostics.error(
            span,
            code,
            format!("the shader needs {end} `{prefix}` registers, but {profile} has {limit}"),
        );
    }
}
