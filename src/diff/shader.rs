//! Two shaders, with their preshaders and `level_9` halves.

use hlslc_backend_d3dbc as d3dbc;
use hlslc_backend_fx::expression::{Code, Purpose};
use hlslc_common::reflection::{Constant, RegisterClass};
use hlslc_common::{Diagnostics, Name, ShaderKind};
use hlslc_dxbc::{Container, Tag};
use hlslc_interpreter::{Environment, Presets, Trials, compare_with_preshaders};
use hlslc_passes::manager::{BuiltIn, Manager};
use hlslc_vsir::Program;

use super::{Part, Verdict, expression, read_both};

/// The passes that leave the blocks as they are, so that these still count the binary's instructions.
static TO_VALUES: BuiltIn = BuiltIn::new("match-signatures, registers-to-ssa");

struct Shader {
    program: Program,
    level9: Option<Program>,
    preshader: Option<Code>,
}

impl Shader {
    fn read(bytes: &[u8]) -> Result<Self, String> {
        use crate::bytecode::text;
        let mut program = crate::bytecode::to_vsir(bytes, &Default::default())?;
        if d3dbc::is_bytecode(bytes) {
            if d3dbc::Shader::decode(bytes)
                .and_then(|shader| shader.constant_table())
                .map_err(text)?
                .is_some()
            {
                // No loader sets a register that the table leaves out, so it belongs to a variable of no size.
                let unlisted = program
                    .resources
                    .iter_mut()
                    .filter(|(_, resource)| resource.constants.is_empty());
                unlisted.for_each(|(_, resource)| resource.constants.push(Constant::default()));
            }
            let preshader = hlslc_backend_fx::preshader(bytes).map_err(text)?;
            preshader.iter().try_for_each(expression::check_runs)?;
            return Ok(Self {
                program,
                level9: None,
                preshader,
            });
        }
        let mut diagnostics = Diagnostics::new("");
        Manager::default()
            .run(
                TO_VALUES.at(program.flags.level()),
                &mut program,
                &mut diagnostics,
            )
            .map_err(|_| {
                diagnostics
                    .items()
                    .iter()
                    .map(|item| item.message.as_str())
                    .collect::<String>()
            })?;
        let chunk = Container::parse(bytes).map_err(text)?.find(Tag(*b"Aon9"));
        let level9 = chunk
            .map(|chunk| d3dbc::read_level9(chunk.data, &program))
            .transpose()
            .map_err(text)?;
        Ok(Self {
            program,
            level9,
            preshader: None,
        })
    }

    fn presets(&self, environment: &dyn Environment) -> Presets {
        self.preshader
            .as_ref()
            .map(|code| expression::run(code, environment))
            .unwrap_or_default()
    }
}

pub(super) fn compare(binaries: [&[u8]; 2], trials: &Trials) -> Result<Vec<Part>, String> {
    if binaries
        .iter()
        .any(|bytes| bytes.starts_with(&(Purpose::Texture as u32).to_le_bytes()))
    {
        let [first, second] = read_both(binaries, Code::read)?;
        return Ok(vec![expression::compare([&first, &second], trials)?]);
    }
    let [mut first, mut second] = read_both(binaries, Shader::read)?;
    if first.level9.is_none() && second.level9.is_none() {
        let halves = [first.program.clone(), second.program.clone()];
        return Ok(vec![compare_programs(halves, [&first, &second], trials)]);
    }
    // A binary with no Direct3D 9 half stands against the other's with its only code.
    let halves = [&mut first, &mut second].map(|shader| {
        shader
            .level9
            .take()
            .unwrap_or_else(|| shader.program.clone())
    });
    let pairs = [
        (
            "model 4 code",
            [first.program.clone(), second.program.clone()],
        ),
        ("Direct3D 9 code", halves),
    ];
    let part = |(name, pair): (&str, _)| Part {
        name: name.to_owned(),
        ..compare_programs(pair, [&first, &second], trials)
    };
    Ok(pairs.map(part).into())
}

fn compare_programs(
    [mut first, mut second]: [Program; 2],
    shaders: [&Shader; 2],
    trials: &Trials,
) -> Part {
    share_reflection(&mut first, &mut second);
    share_reflection(&mut second, &mut first);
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
    let stretches = [0, 1].map(|which| stretches(programs[which], &comparison.visits[which]));
    let executed = stretches
        .each_ref()
        .map(|all| all.iter().map(|(length, visits)| length * visits).sum());
    let mut part = Part {
        executed,
        ..Part::of(&comparison)
    };
    if part.verdict == Verdict::Same {
        let count = |least| {
            stretches[1]
                .iter()
                .filter(|it| it.1 >= least)
                .map(|it| it.0)
                .sum::<u64>()
        };
        part.detail += &format!(
            "; {} of the second's {} instructions were reached",
            count(1),
            count(0)
        );
    }
    part
}

/// If `bare` has no reflection, makes its resources and those of `other` meet by register.
fn share_reflection(bare: &mut Program, other: &mut Program) {
    if bare.profile.is_d3d9() {
        if bare.resources.len() > 0
            && bare
                .resources
                .iter()
                .all(|(_, resource)| resource.constants.is_empty())
        {
            for (_, resource) in bare.resources.iter_mut().chain(other.resources.iter_mut()) {
                (resource.name, resource.constants) = (Name::default(), Vec::new());
            }
        }
        return;
    }
    for (_, resource) in bare
        .resources
        .iter_mut()
        .filter(|(_, it)| it.name.is_empty() && it.class != RegisterClass::Shared)
    {
        let binding = (resource.class, resource.space, resource.register);
        if let Some((_, known)) = other
            .resources
            .iter()
            .find(|(_, it)| (it.class, it.space, it.register) == binding)
        {
            (resource.name, resource.constants) = (known.name.clone(), known.constants.clone());
            resource.components = known.components;
        }
    }
}

/// For each block, its machine instructions and how often it ran. The readers give a block's end the number of its
/// instruction as its line, so a block stands for the instructions since the end before it.
fn stretches(program: &Program, visits: &[Vec<u64>]) -> Vec<(u64, u64)> {
    let blocks = program
        .functions
        .iter()
        .flat_map(|(_, function)| function.blocks.iter().map(|(_, block)| block));
    let mut ends: Vec<_> = blocks
        .map(|block| block.span.line)
        .zip(visits.iter().flatten())
        .collect();
    ends.sort_by_key(|&(line, _)| line);
    let mut previous = 0;
    ends.iter()
        .map(|&(line, &visits)| {
            (
                u64::from(line - std::mem::replace(&mut previous, line)),
                visits,
            )
        })
        .collect()
}
