//! Gives uniforms and samplers their registers as FXC does, since applications depend on the
//! numbers.
//!
//! Each keeps only its registers up to the last one that is read. In each class of registers, those
//! that the source names are reserved first. The rest are placed by first fit, the longest first.

use std::cmp::Reverse;
use std::ops::Range;

use hlslc_common::abilities::Abilities;
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags};
use hlslc_common::{Diag, Diagnostics};
use hlslc_vsir::{Op, Program, ResourceId};

use super::KEEPS_CODE;
use super::uniforms::other_register;
use crate::bind::legacy_textures::array_of;
use crate::optimise::ROW_BYTES;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "bind-legacy-registers",
    "Trims uniforms to what is read, and gives them `c`, `i`, `b` and `s` registers.",
    run,
)
.required()
.preserves(KEEPS_CODE);

const CLASSES: [RegisterClass; 4] = [
    RegisterClass::LegacyFloat,
    RegisterClass::LegacyInt,
    RegisterClass::LegacyBool,
    RegisterClass::Sampler,
];

/// FXC has an error code of its own for profiles with at most this many `c` registers.
const FEW_CONSTANTS: u32 = 32;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let needs = count_needed_registers(program);
    for class in CLASSES {
        let mut binder = Binder {
            program,
            class,
            needs: &needs,
            diagnostics: context.diagnostics,
            reserved: Vec::new(),
            unnamed: Vec::new(),
        };
        binder.reserve_named();
        binder.place_unnamed();
        binder.check_limit();
    }
    trim(program, &needs);
    bind_array_elements(program);
    context.diagnostics.check()?;
    Ok(true)
}

/// By resource: the registers up to the last one that the code reads.
fn count_needed_registers(program: &Program) -> Vec<u32> {
    let mut needs = vec![0; program.resources.len()];
    for function in program.roots().map(|id| &program.functions[id]) {
        // Internal iteration is much faster over this chain of nested iterators.
        function.uses().for_each(|value| {
            let op = function.op(value);
            let (Op::Uniform { resource, .. } | Op::Resource(resource)) = op else {
                return;
            };
            let index = function.args(value.inst())[0];
            let last = match op {
                Op::Uniform { row, .. } if index.is_none() => Some(row),
                Op::Resource(_) if index.is_none() => Some(0),
                Op::Resource(_) => function.constant(index),
                _ => None,
            };
            let (owner, need) = match (array_of(program, resource), last) {
                (Some((array, position)), _) => (array, position + 1),
                (None, Some(last)) => (resource, last.saturating_add(1)),
                (None, None) => (resource, program.resources[resource].count),
            };
            needs[owner.index()] = need.max(needs[owner.index()]);
        });
    }
    needs
}

fn trim(program: &mut Program, needs: &[u32]) {
    for ((_, resource), &need) in program.resources.iter_mut().zip(needs) {
        resource.flags.set(ResourceFlags::UNUSED, need == 0);
        if need != 0 {
            resource.count = need;
            for constant in &mut resource.constants {
                constant.used = true;
            }
        }
    }
}

/// The elements of an array of samplers that read different kinds of texture are resources of their
/// own. They take their registers from the array.
fn bind_array_elements(program: &mut Program) {
    for id in (0..program.resources.len()).map(ResourceId::new) {
        if let Some((array, position)) = array_of(program, id) {
            let first = program.resources[array].register;
            let element = &mut program.resources[id];
            element.register = first.map(|first| first + position);
            element.flags.remove(ResourceFlags::UNUSED);
        }
    }
}

/// Binds the registers of one class.
struct Binder<'a> {
    program: &'a mut Program,
    class: RegisterClass,
    needs: &'a [u32],
    diagnostics: &'a mut Diagnostics,
    /// The registers that an unnamed resource must avoid. The ranges may overlap.
    reserved: Vec<Range<u32>>,
    /// The resources that are read and name no register.
    unnamed: Vec<ResourceId>,
}

impl Binder<'_> {
    fn need(&self, id: ResourceId) -> u32 {
        if self.program.resources[id].class == self.class {
            self.needs[id.index()]
        } else {
            0
        }
    }

    /// The register of this class that the source gives a resource.
    fn named_register(&self, resource: &Resource) -> Option<u32> {
        if resource.class == self.class && resource.register.is_some() {
            resource.register
        } else if resource.class == RegisterClass::LegacyFloat
            && self.class != RegisterClass::Sampler
        {
            other_register(resource, self.class)
        } else {
            None
        }
    }

    /// Whether a uniform that names no `c` register names one of another class. The buffer that a
    /// uniform of `level_9` is copied from is not the source's.
    fn names_only_others(&self, resource: &Resource) -> bool {
        let mut others = resource.other_registers.iter();
        self.class == RegisterClass::LegacyFloat
            && others.any(|&(class, _)| class != RegisterClass::ConstantBuffer)
    }

    /// A variable reserves all the registers of its type, read or not. But it is an error only if
    /// the registers that are read overlap.
    fn reserve_named(&mut self) {
        let mut read: Vec<Range<u32>> = Vec::new();
        for (id, resource) in self.program.resources.iter() {
            let need = self.need(id);
            // An unread sampler of a `level_9` shader holds the register of its model 4 half, which
            // means nothing here.
            if need == 0 && self.program.profile.is_level9() {
                continue;
            }
            if let Some(first) = self.named_register(resource) {
                let declared = match self.class {
                    RegisterClass::LegacyFloat => resource.size.div_ceil(ROW_BYTES),
                    RegisterClass::Sampler => resource.count,
                    _ => need.max(1),
                };
                self.reserved.push(first..first.saturating_add(declared));
                let own = first..first.saturating_add(need);
                if read.iter().any(|other| overlap(other, &own)) {
                    let name = &resource.name;
                    let message =
                        format!("the registers of '{name}' overlap those of another variable");
                    self.diagnostics
                        .error(resource.span, Diag::OverlappingRegisters, message);
                }
                read.push(own);
            } else if need != 0 && self.names_only_others(resource) {
                let name = &resource.name;
                let message =
                    format!("'{name}' is read as a float, so it needs a `c` register too");
                self.diagnostics
                    .error(resource.span, Diag::RegisterOutOfRange, message);
            } else if need != 0 {
                self.unnamed.push(id);
            }
        }
    }

    fn place_unnamed(&mut self) {
        let resources = &mut self.program.resources;
        // Arrays go first. Among those, and among single samplers, the ones that were combined with a
        // texture go before the plain ones, however long those are.
        self.unnamed.sort_by_key(|&id| {
            let is_plain = other_register(&resources[id], RegisterClass::View).is_none();
            let need = self.needs[id.index()];
            (need == 1, is_plain, Reverse(need))
        });
        self.reserved.sort_by_key(|range| range.start);
        for &id in &self.unnamed {
            let first = take_first_gap(&mut self.reserved, self.needs[id.index()]);
            resources[id].register = Some(first);
        }
    }

    fn check_limit(&mut self) {
        let profile = self.program.profile;
        let abilities = Abilities::of(profile);
        let (limit, kind) = match self.class {
            RegisterClass::LegacyFloat if abilities.constants <= FEW_CONSTANTS => {
                (abilities.constants, Diag::ConstantRegisterOutOfRange)
            }
            RegisterClass::LegacyFloat => (abilities.constants, Diag::TooManyConstants),
            RegisterClass::Sampler => (abilities.samplers, Diag::TooManySamplers),
            RegisterClass::LegacyInt => (Abilities::FLOW_REGISTERS, Diag::TooManyIntConstants),
            _ => (Abilities::FLOW_REGISTERS, Diag::TooManyBoolConstants),
        };
        let resources = &self.program.resources;
        let end_of = |&id: &ResourceId| {
            let first = resources[id].register.unwrap_or(0);
            first.saturating_add(self.need(id))
        };
        let ids = resources.iter().map(|(id, _)| id);
        if let Some(last) = ids.filter(|&id| self.need(id) != 0).max_by_key(end_of)
            && let end = end_of(&last)
            && end > limit
        {
            let prefix: &str = self.class.into();
            let message =
                format!("the shader needs {end} `{prefix}` registers, but {profile} has {limit}");
            self.diagnostics.error(resources[last].span, kind, message);
            let arrays = resources.iter().filter(|&(id, _)| self.need(id) > 1);
            let takers: Vec<_> = arrays.map(|(id, it)| it.taking(self.need(id))).collect();
            self.diagnostics.note_largest("registers", takers);
        }
    }
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// Adds to `reserved`, which stays sorted, the lowest `count` registers in a row that it leaves
/// free. Returns the first of them.
fn take_first_gap(reserved: &mut Vec<Range<u32>>, count: u32) -> u32 {
    let mut first = 0u32;
    let mut position = 0;
    while let Some(range) = reserved.get(position)
        && range.start < first.saturating_add(count)
    {
        first = first.max(range.end);
        position += 1;
    }
    reserved.insert(position, first..first.saturating_add(count));
    first
}
