//! Two shaders, with their preshaders and `level_9` halves.

use hlslc_backend_d3dbc as d3dbc;
use hlslc_backend_fx::expression::{Code, Purpose};
use hlslc_common::reflection::{Constant, Member, RegisterClass, Resource, TypeInfo};
use hlslc_common::{Diagnostics, Name, ShaderKind};
use hlslc_dxbc::{Container, Tag};
use hlslc_interpreter::{Environment, Presets, Trials, compare_with_preshaders};
use hlslc_passes::manager::{BuiltIn, Manager};
use hlslc_vsir::Program;

use super::{Obstacle, Part, Verdict, expression, library, read_both};
use crate::bytecode;

/// These passes leave the blocks as they are, so that the blocks still count the binary's
/// instructions.
static TO_VALUES: BuiltIn = BuiltIn::new("match-signatures, registers-to-ssa");

struct Shader {
    program: Program,
    /// The Direct3D 9 half of a `level_9` shader.
    level9: Option<Program>,
    preshader: Option<Code>,
}

impl Shader {
    fn read(bytes: &[u8]) -> Result<Self, Obstacle> {
        let program = bytecode::to_vsir(bytes, &Default::default())?;
        if d3dbc::is_bytecode(bytes) {
            Self::from_direct3d9(bytes, program)
        } else if hlslc_backend_dxil::is_dxil(bytes) {
            Ok(Self {
                program,
                level9: None,
                preshader: None,
            })
        } else {
            Self::from_dxbc(bytes, program)
        }
    }

    fn from_direct3d9(bytes: &[u8], mut program: Program) -> Result<Self, Obstacle> {
        if d3dbc::Shader::decode(bytes)?.constant_table()?.is_some() {
            // No loader sets a register that the table leaves out. A variable of no size says so.
            for (_, resource) in program.resources.iter_mut() {
                if resource.constants.is_empty() {
                    resource.constants.push(Constant::default());
                }
            }
        }
        let preshader = hlslc_backend_fx::preshader(bytes)?;
        if let Some(code) = &preshader {
            expression::check_runs(code)?;
        }
        Ok(Self {
            program,
            level9: None,
            preshader,
        })
    }

    fn from_dxbc(bytes: &[u8], mut program: Program) -> Result<Self, Obstacle> {
        let mut diagnostics = Diagnostics::new("");
        let pipeline = TO_VALUES.at(program.flags.level());
        if Manager::default()
            .run(pipeline, &mut program, &mut diagnostics)
            .is_err()
        {
            let messages = diagnostics.items().iter().map(|item| item.message.as_str());
            return Err(Obstacle::Refused(messages.collect()));
        }
        let level9 = match Container::parse(bytes)?.find(Tag(*b"Aon9")) {
            Some(chunk) => Some(d3dbc::read_level9(chunk.data, &program)?),
            None => None,
        };
        Ok(Self {
            program,
            level9,
            preshader: None,
        })
    }

    fn presets(&self, environment: &dyn Environment) -> Presets {
        match &self.preshader {
            Some(code) => expression::run(code, environment),
            None => Presets::default(),
        }
    }
}

pub(super) fn compare(binaries: [&[u8]; 2], trials: &Trials) -> Result<Vec<Part>, Obstacle> {
    let texture_shader_token = (Purpose::Texture as u32).to_le_bytes();
    if binaries
        .iter()
        .any(|bytes| bytes.starts_with(&texture_shader_token))
    {
        let codes = read_both(binaries, |bytes| Ok(Code::read(bytes)?))?;
        return Ok(vec![expression::compare(codes.each_ref(), trials)?]);
    }
    let shaders = read_both(binaries, Shader::read)?;
    let shaders = shaders.each_ref();
    let programs = shaders.map(|shader| &shader.program);
    if programs.iter().all(|program| program.is_library()) {
        let compare = |units: [&Program; 2]| compare_programs(units, shaders, trials);
        return Ok(library::compare(programs, compare));
    }
    let mut main = compare_programs(programs, shaders, trials);
    if shaders.iter().all(|shader| shader.level9.is_none()) {
        return Ok(vec![main]);
    }
    // A binary that has no Direct3D 9 half puts its only code against the other's.
    let halves = shaders.map(|shader| shader.level9.as_ref().unwrap_or(&shader.program));
    let mut level9 = compare_programs(halves, shaders, trials);
    main.name = "model 4 code".into();
    level9.name = "Direct3D 9 code".into();
    Ok(vec![main, level9])
}

/// `shaders` supply the preshaders.
fn compare_programs(programs: [&Program; 2], shaders: [&Shader; 2], trials: &Trials) -> Part {
    let [mut first, mut second] = programs.map(Program::clone);
    share_reflection(&mut first, &mut second);
    share_reflection(&mut second, &mut first);
    share_layouts(&first, &mut second);
    let programs = [&first, &second];
    let is_fixed_point = |program: &&Program| {
        program.profile.kind == ShaderKind::Pixel && program.profile.major == 1
    };
    let trials = Trials {
        unit_inputs: programs.iter().any(is_fixed_point),
        ..trials.clone()
    };
    let preshaders =
        shaders.map(|shader| move |environment: &dyn Environment| shader.presets(environment));
    let comparison = compare_with_preshaders(programs, [&preshaders[0], &preshaders[1]], &trials);

    let [of_first, of_second] =
        [0, 1].map(|which| Coverage::of(programs[which], &comparison.visits[which]));
    let mut part = Part::of(&comparison);
    part.executed = [of_first.executed, of_second.executed];
    if part.verdict == Verdict::Same {
        let Coverage { reached, total, .. } = of_second;
        part.detail += &format!("; {reached} of the second's {total} instructions were reached");
    }
    part
}

/// Inputs are chosen by a resource's name. So if `bare` has no reflection, this makes its resources
/// and those of `other` meet by register.
fn share_reflection(bare: &mut Program, other: &mut Program) {
    if bare.profile.is_d3d9() {
        let has_table = bare
            .resources
            .iter()
            .any(|(_, known)| !known.constants.is_empty());
        if !has_table && bare.resources.len() > 0 {
            for (_, resource) in bare.resources.iter_mut().chain(other.resources.iter_mut()) {
                resource.name = Name::default();
                resource.constants.clear();
            }
        }
        return;
    }
    let binding = |resource: &Resource| (resource.class, resource.space, resource.register);
    for (_, resource) in bare.resources.iter_mut() {
        if !resource.name.is_empty() || resource.class == RegisterClass::Shared {
            continue;
        }
        let mut candidates = other.resources.iter();
        if let Some((_, known)) = candidates.find(|(_, known)| binding(known) == binding(resource))
        {
            resource.name = known.name.clone();
            resource.constants = known.constants.clone();
            resource.components = known.components;
        }
    }
}

/// Compilers of DXIL describe some variables in different ways: an enumeration as signed or not, and
/// bit fields with or without a name. So where two buffers agree on the place of every name that they
/// share, `other` takes the reference's description, and both get the same bytes.
fn share_layouts(reference: &Program, other: &mut Program) {
    fn agree(a: &TypeInfo, b: &TypeInfo) -> bool {
        let mut pairs = (a.members.iter())
            .filter_map(|own| Some((own, b.members.iter().find(|it| it.name == own.name)?)));
        (a.class, a.elements) == (b.class, b.elements)
            && pairs
                .all(|(a, b)| a.name.is_empty() || (a.offset == b.offset && agree(&a.ty, &b.ty)))
    }
    let as_struct = |buffer: &Resource| {
        let members = buffer.constants.iter().map(|it| Member {
            name: it.name.clone(),
            offset: it.offset,
            ty: it.ty.clone(),
        });
        TypeInfo {
            members: members.collect(),
            ..TypeInfo::default()
        }
    };
    if !reference.profile.at_least(6, 0) || !other.profile.at_least(6, 0) {
        return;
    }
    for (_, buffer) in other.resources.iter_mut() {
        let is_alike = |it: &&Resource| {
            (&it.name, it.size, it.stride) == (&buffer.name, buffer.size, buffer.stride)
                && !it.constants.is_empty()
                && agree(&as_struct(it), &as_struct(buffer))
        };
        if let Some(known) = reference.resources.iter().map(|(_, it)| it).find(is_alike) {
            buffer.constants = known.constants.clone();
        }
    }
}

/// Counts of a binary's machine instructions.
#[derive(Default)]
struct Coverage {
    total: u64,
    /// Those that ran at least once.
    reached: u64,
    /// Each as often as it ran.
    executed: u64,
}

impl Coverage {
    /// `visits` says how often each block of each function ran.
    ///
    /// The readers give a block the number of its last instruction as its line. So a block stands
    /// for the instructions since the end of the block before it.
    fn of(program: &Program, visits: &[Vec<u64>]) -> Self {
        let functions = program.functions.iter();
        let blocks = functions.flat_map(|(_, function)| function.blocks.iter());
        let ends = blocks.map(|(_, block)| block.span.line);
        let mut ends: Vec<(u32, &u64)> = ends.zip(visits.iter().flatten()).collect();
        ends.sort_by_key(|&(end, _)| end);

        let mut coverage = Self::default();
        for (end, &visits) in ends {
            let length = u64::from(end) - coverage.total;
            coverage.total += length;
            coverage.executed += length * visits;
            if visits != 0 {
                coverage.reached += length;
            }
        }
        coverage
    }
}
