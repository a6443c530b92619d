//! What Direct3D 12 asks of a root signature: by itself, and for a shader.

use std::fmt;

use hlslc_common::{Diag, ShaderKind};

use super::names::{self, Names};
use super::{
    APPEND, DescriptorKind, ParameterKind, Range, Refusal, RootSignature, StaticSampler, UNBOUNDED,
    Version,
};

const FIRST_RESERVED_SPACE: u32 = 0xffff_fff0;
/// The bits of a filter that say how texels are combined, and their value for a comparison.
const REDUCTION_MASK: u32 = 0x180;
const COMPARISON_REDUCTION: u32 = 0x80;

type Result<T = ()> = std::result::Result<T, Refusal>;

fn require(holds: bool, message: impl FnOnce() -> String) -> Result {
    if holds {
        Ok(())
    } else {
        Err(Refusal {
            kind: Diag::InvalidRootSignature,
            message: message(),
        })
    }
}

/// Registers that a shader declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub kind: DescriptorKind,
    pub space: u32,
    pub first: u32,
    /// [`UNBOUNDED`] for a range with no end.
    pub last: u32,
    /// It is typed, or has a counter, so a root descriptor cannot stand for it.
    pub needs_table: bool,
}

impl fmt::Display for Binding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = self.kind.letter();
        write!(out, "{letter}{}", self.first)?;
        match self.last {
            last if last == self.first => {}
            UNBOUNDED => out.write_str(" onwards")?,
            last => write!(out, " to {letter}{last}")?,
        }
        if self.space == 0 {
            Ok(())
        } else {
            write!(out, " in space {}", self.space)
        }
    }
}

/// Registers that a root signature binds.
#[derive(Clone, Copy)]
struct Bound {
    /// Here `needs_table` says that they are in one.
    registers: Binding,
    visibility: u32,
}

impl Bound {
    fn one(kind: DescriptorKind, register: u32, space: u32, visibility: u32) -> Self {
        Self {
            registers: Binding {
                kind,
                space,
                first: register,
                last: register,
                needs_table: false,
            },
            visibility,
        }
    }

    fn range(range: &Range, visibility: u32) -> Self {
        let &Range {
            kind,
            count,
            register: first,
            space,
            ..
        } = range;
        let last = if count == UNBOUNDED {
            UNBOUNDED
        } else {
            first.saturating_add(count.saturating_sub(1))
        };
        Self {
            registers: Binding {
                kind,
                space,
                first,
                last,
                needs_table: true,
            },
            visibility,
        }
    }

    fn is_visible_to(&self, stage: u32) -> bool {
        [names::VISIBLE_TO_ALL, stage].contains(&self.visibility)
    }
}

impl RootSignature {
    /// All the registers that it binds.
    fn bound(&self) -> Vec<Bound> {
        let mut all = Vec::new();
        for parameter in &self.parameters {
            let visibility = parameter.visibility;
            match parameter.kind {
                ParameterKind::Table(ref ranges) => {
                    all.extend(ranges.iter().map(|range| Bound::range(range, visibility)));
                }
                ParameterKind::Constants {
                    register, space, ..
                } => {
                    all.push(Bound::one(DescriptorKind::Cbv, register, space, visibility));
                }
                ParameterKind::Descriptor {
                    kind,
                    register,
                    space,
                    ..
                } => {
                    all.push(Bound::one(kind, register, space, visibility));
                }
            }
        }
        for sampler in &self.static_samplers {
            let kind = DescriptorKind::Sampler;
            all.push(Bound::one(
                kind,
                sampler.register,
                sampler.space,
                sampler.visibility,
            ));
        }
        all
    }

    /// Checks the rules that Direct3D 12 checks when it serialises a root signature.
    pub fn validate(&self) -> Result {
        self.validate_for(&names::FXC)
    }

    pub(super) fn validate_for(&self, edition: &names::Edition) -> Result {
        known_flags(self.flags, &edition.flags)?;
        for parameter in &self.parameters {
            known(parameter.visibility, &edition.visibilities)?;
            match parameter.kind {
                ParameterKind::Table(ref ranges) => validate_table(ranges, self.version)?,
                ParameterKind::Constants { .. } => {}
                ParameterKind::Descriptor { kind, flags, .. } => {
                    require(kind != DescriptorKind::Sampler, || {
                        "a sampler cannot be a root descriptor".into()
                    })?;
                    validate_flags(flags, &names::DATA_FLAGS, self.version)?;
                }
            }
        }
        for sampler in &self.static_samplers {
            validate_sampler(sampler, edition)?;
        }
        validate_registers(self.bound())
    }

    /// Checks that a shader of `stage` is given `binding`.
    pub fn check_binding(&self, stage: ShaderKind, binding: &Binding) -> Result {
        let visibility = names::visibility_of(stage);
        // Only the start of an unbounded range has to be there.
        let last = if binding.last == UNBOUNDED {
            binding.first
        } else {
            binding.last
        };
        let serves = |bound: &Bound| {
            let given = &bound.registers;
            bound.is_visible_to(visibility.unwrap_or(names::VISIBLE_TO_ALL))
                && given.kind == binding.kind
                && given.space == binding.space
                && given.first <= binding.first
                && last <= given.last
        };
        let found = self.bound().into_iter().find(serves);
        require(found.is_some(), || {
            format!("no one parameter or range of the root signature gives this stage {binding}")
        })?;
        require(
            found.is_some_and(|found| found.registers.needs_table) || !binding.needs_table,
            || {
                format!(
                    "{binding} is typed or has a counter, \
                     so it must be in a descriptor table, not a root descriptor"
                )
            },
        )?;
        require(
            visibility.is_none_or(|stage| self.flags & names::denial_of(stage) == 0),
            || format!("the root signature's flags deny this stage access to {binding}"),
        )
    }
}

fn known(value: u32, names: &Names) -> Result {
    require(names.has(value), || {
        format!("{value} is not {}", names.what)
    })
}

fn known_flags(flags: u32, names: &Names) -> Result {
    let unknown = flags & !names.all();
    require(unknown == 0, || {
        format!("{unknown:#x} is not {}", names.what)
    })
}

fn validate_flags(flags: u32, allowed: &Names, version: Version) -> Result {
    known_flags(flags, allowed)?;
    let has = |bits| flags & bits == bits;
    require(flags == 0 || version != Version::V1_0, || {
        format!("{} needs version 1.1", allowed.what)
    })?;
    require((flags & names::DATA_FLAGS.all()).count_ones() <= 1, || {
        "at most one DATA flag may be given".into()
    })?;
    require(
        !has(names::DESCRIPTORS_VOLATILE | names::KEEPS_BOUNDS_CHECKS),
        || "at most one DESCRIPTORS flag may be given".into(),
    )?;
    require(
        !has(names::DESCRIPTORS_VOLATILE | names::DATA_STATIC),
        || "DATA_STATIC cannot go with DESCRIPTORS_VOLATILE".into(),
    )
}

fn validate_table(ranges: &[Range], version: Version) -> Result {
    const LIMIT: u64 = 1 << 32;
    let is_sampler = |range: &Range| range.kind == DescriptorKind::Sampler;
    // Where a range that gives no offset would start.
    let mut next = 0;
    for range in ranges {
        let name = Bound::one(range.kind, range.register, range.space, 0).registers;
        require(is_sampler(range) == is_sampler(&ranges[0]), || {
            "samplers need a descriptor table of their own".into()
        })?;
        require(range.count != 0, || {
            format!("the range at {name} has no descriptors")
        })?;
        validate_flags(range.flags, &names::RANGE_FLAGS, version)?;
        require(
            !is_sampler(range) || range.flags & !names::DESCRIPTORS_VOLATILE == 0,
            || "DESCRIPTORS_VOLATILE is the only flag that samplers can have".into(),
        )?;
        let start = if range.offset == APPEND {
            next
        } else {
            range.offset.into()
        };
        require(start < LIMIT, || {
            format!("the range at {name} follows an unbounded one, so it needs an offset")
        })?;
        next = if range.count == UNBOUNDED {
            LIMIT
        } else {
            start + u64::from(range.count)
        };
        let has_room =
            range.count == UNBOUNDED || u64::from(range.register) + u64::from(range.count) <= LIMIT;
        require(has_room && next <= LIMIT, || {
            format!("the range at {name} runs past the last register or offset")
        })?;
    }
    Ok(())
}

fn validate_sampler(sampler: &StaticSampler, edition: &names::Edition) -> Result {
    require(names::is_filter(sampler.filter), || {
        format!("{:#x} is not a filter", sampler.filter)
    })?;
    for mode in sampler.address {
        known(mode, &names::ADDRESS_MODES)?;
    }
    // A sampler that does not compare may leave its function out.
    if sampler.comparison != 0 || sampler.filter & REDUCTION_MASK == COMPARISON_REDUCTION {
        known(sampler.comparison, &names::COMPARISONS)?;
    }
    known(sampler.border_colour, &names::BORDER_COLOURS)?;
    known(sampler.visibility, &edition.visibilities)?;
    require((-16.0..=15.99).contains(&sampler.mip_lod_bias), || {
        "mipLODBias must be from -16 to 15.99".into()
    })?;
    require(sampler.max_anisotropy <= 16, || {
        "maxAnisotropy must be from 0 to 16".into()
    })?;
    require(
        !sampler.min_lod.is_nan() && !sampler.max_lod.is_nan(),
        || "minLOD and maxLOD must be numbers".into(),
    )
}

/// No stage may see one register twice. In sorted order, an overlap shows between neighbours.
fn validate_registers(mut all: Vec<Bound>) -> Result {
    all.sort_by_key(|bound| {
        (
            bound.registers.kind,
            bound.registers.space,
            bound.registers.first,
        )
    });
    for same_space in all.chunk_by(|a, b| {
        (a.registers.kind, a.registers.space) == (b.registers.kind, b.registers.space)
    }) {
        let space = same_space[0].registers.space;
        require(space < FIRST_RESERVED_SPACE, || {
            format!("space {space} is reserved for the system")
        })?;
        // By visibility: the latest registers that it sees.
        let mut latest: [Option<Binding>; names::VISIBILITIES.rows.len()] = Default::default();
        for bound in same_space {
            for (_, seen) in (0..)
                .zip(&mut latest)
                .filter(|(stage, _)| bound.is_visible_to(*stage))
            {
                if let Some(before) = seen.replace(bound.registers) {
                    require(before.last < bound.registers.first, || {
                        format!(
                            "the root signature binds {} where it has already bound {before}",
                            bound.registers
                        )
                    })?;
                }
            }
        }
    }
    Ok(())
}
