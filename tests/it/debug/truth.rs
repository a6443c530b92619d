//! The debug data is true. A binary gets a `printf` before each instruction, of the registers in
//! which its PDB says that variables are. The interpreter runs it, and what it prints is held against
//! a run of the source.

use std::collections::BTreeMap;

use hlslc::Flags;
use hlslc_common::signature::Element;
use hlslc_dxbc::{Container, Tag};
use hlslc_interpreter::{Environment, Extent, InputSite, Location, Settings, TexelAddress, View};
use hlslc_pdb::{Annotations, Located};
use hlslc_vsir::Type;

use super::source::{INPUT, Shader, Stop, Style, UNIFORM};
use super::{annotations, compile};

/// How many shaders to try.
pub fn seeds() -> u64 {
    std::env::var("HLSLC_DEBUG_SEEDS").map_or(30, |it| it.parse().unwrap())
}

pub struct Scene;

impl Environment for Scene {
    fn input(&self, _: &Element, lane: usize, _: InputSite) -> u32 {
        INPUT[lane % 2].to_bits()
    }

    fn uniform(&self, _: View<'_>, offset: u32, _: Type) -> Option<u32> {
        Some(UNIFORM.get(offset as usize / 4)?.to_bits())
    }

    fn word(&self, _: View<'_>, _: u32, _: u32) -> u32 {
        unreachable!("there are no buffers")
    }

    fn texel(&self, _: View<'_>, _: TexelAddress) -> [u32; 4] {
        unreachable!("there are no textures")
    }

    fn extent(&self, _: View<'_>) -> Extent {
        unreachable!("there are no resources")
    }
}

/// The variables that can be read just before the instruction at `offset`, by their indices.
fn readable(pdb: &Annotations, offset: u32) -> impl Iterator<Item = (usize, &Located)> {
    const TEMPORARY_AND_INPUT: [u16; 2] = [0, 1];
    pdb.variables.iter().enumerate().filter(move |(_, it)| {
        it.code.contains(&offset) && TEMPORARY_AND_INPUT.contains(&it.register.file)
    })
}

/// The tokens of `printf("", number, register)`, or without a register of `printf("", number)`.
fn print(number: u32, variable: Option<&Located>) -> Vec<u32> {
    const MESSAGE: u32 = 53 | 4 << 11;
    const PRINTF: u32 = 0x0020_0102;
    const LITERAL: u32 = 0x4001;
    const ONE_COMPONENT_OF_A_REGISTER: u32 = 0x0010_000a;
    let mut operands = vec![LITERAL, number];
    if let Some(Located { register, .. }) = variable {
        let fields = u32::from(register.component) << 4 | u32::from(register.file) << 12;
        operands.extend([
            ONE_COMPONENT_OF_A_REGISTER | fields,
            register.number.unwrap(),
        ]);
    }
    let words = operands.len() as u32;
    let header = [MESSAGE, words + 8, PRINTF, 1, 0, words / 2, words];
    [&header[..], &operands, &[0]].concat()
}

/// The binary, with a `printf` of its offset and one of each variable before each instruction.
fn with_probes(binary: &[u8], pdb: &Annotations) -> Vec<u8> {
    /// Nothing can run just before `case`, `default` and `endswitch`.
    const LABELS: [u32; 3] = [6, 10, 23];
    let mut container = Container::parse(binary).unwrap();
    let (tokens, _) = container.code().unwrap().data.as_chunks();
    let tokens: Vec<u32> = tokens.iter().map(|&it| u32::from_le_bytes(it)).collect();
    let mut probed = tokens[..2].to_vec();
    let mut at = 2;
    while let Some(&token) = tokens.get(at) {
        let offset = 4 * at as u32;
        if pdb.lines.contains_key(&offset) && !LABELS.contains(&(token & 0x7ff)) {
            probed.extend(print(offset, None));
            for (index, variable) in readable(pdb, offset) {
                probed.extend(print(index as u32, Some(variable)));
            }
        }
        let length = (token >> 24 & 0x7f) as usize;
        probed.extend(&tokens[at..at + length]);
        at += length;
    }
    probed[1] = probed.len() as u32;
    let code: Vec<u8> = probed.into_iter().flat_map(u32::to_le_bytes).collect();
    container.set(Tag::SHEX, &code);
    container.to_bytes()
}

/// What a debugger shows before one instruction runs.
struct Step {
    offset: u32,
    line: u32,
    variables: Vec<(String, f32)>,
}

fn steps(binary: &[u8]) -> Vec<Step> {
    let pdb = annotations(binary);
    let program = hlslc::internal::read(&with_probes(binary, &pdb)).unwrap();
    let outcome = hlslc_interpreter::run(&program, &Scene, &Settings::default()).unwrap();
    let mut messages = BTreeMap::<u32, Vec<u32>>::new();
    for (place, written) in &outcome.written {
        if let Location::Message {
            number,
            word: Some(_),
            ..
        } = place
        {
            messages.entry(*number).or_default().push(written.bits);
        }
    }
    let mut steps = Vec::<Step>::new();
    for words in messages.values() {
        match words[..] {
            [offset] => steps.push(Step {
                offset,
                line: pdb.lines[&offset].line,
                variables: Vec::new(),
            }),
            [index, bits] => {
                let name = pdb.variables[index as usize].name.clone();
                let value = match name.starts_with('i') {
                    true => bits as f32,
                    false => f32::from_bits(bits),
                };
                steps.last_mut().unwrap().variables.push((name, value));
            }
            _ => unreachable!("a probe prints one word or two"),
        }
    }
    steps
}

/// Calls `check` with the steps and the stops of many shaders. It gives the step that is wrong, if
/// one is.
fn check_shaders(
    flags: Flags,
    style: Style,
    check: impl for<'a> Fn(&'a [Step], &[Stop]) -> Option<&'a Step>,
) {
    let seeds = seeds();
    let mut values = 0;
    let mut shaders = 0;
    let mut faults = Vec::new();
    for seed in 0..seeds {
        let shader = Shader::random(seed, style);
        let Some(stops) = shader.stops() else {
            continue;
        };
        let steps = steps(&compile("ps_5_0", flags | Flags::DEBUG, &shader.text));
        shaders += 1;
        values += steps.iter().map(|it| it.variables.len()).sum::<usize>();
        if let Some(step) = check(&steps, &stops) {
            faults.push(format!(
                "seed {seed}: at offset {:#x}, line {} shows {:?}\n{}",
                step.offset, step.line, step.variables, shader.text
            ));
        }
    }
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{} faults; {}", faults.len(), faults[0]);
    println!("{values} values in {shaders} shaders");
    assert!(shaders > seeds / 2 && values as u64 > 100 * shaders);
}

/// The first step that shows no moment of the source from that of the step before it on. `fits`
/// says which moments a step may show.
fn out_of_order<'a>(
    steps: &'a [Step],
    mut stops: &[Stop],
    fits: fn(&Step, &Stop) -> bool,
) -> Option<&'a Step> {
    steps.iter().find(|step| {
        let is_shown = |stop: &Stop| {
            let is_right = |(name, value): &(_, f32)| stop.variables.get(name) == Some(value);
            fits(step, stop) && step.variables.iter().all(is_right)
        };
        // The earliest moment leaves the most for the steps to come.
        let found = stops.iter().position(is_shown);
        stops = &stops[found.unwrap_or(0)..];
        found.is_none()
    })
}

#[test]
fn unoptimised_code_shows_the_lines_in_order_and_the_values_at_each() {
    let style = Style {
        branch: None,
        has_flags: false,
    };
    check_shaders(Flags::SKIP_OPTIMISATION, style, |steps, stops| {
        out_of_order(steps, stops, |step, stop| step.line == stop.line)
    });
}

#[test]
fn the_values_stay_in_order_where_jumps_become_flags() {
    let style = Style {
        branch: None,
        has_flags: true,
    };
    check_shaders(Flags::SKIP_OPTIMISATION, style, |steps, stops| {
        out_of_order(steps, stops, |_, _| true)
    });
}

/// Optimised code mixes the statements, and a flattened arm computes what the source would not.
#[test]
fn optimised_code_shows_only_values_that_a_variable_has_at_some_time() {
    let style = Style {
        branch: Some("[branch]"),
        has_flags: false,
    };
    check_shaders(Flags::empty(), style, |steps, stops| {
        let occurs = |(name, value): &(String, f32)| {
            (stops.iter()).any(|stop| stop.variables.get(name) == Some(value))
        };
        steps.iter().find(|step| !step.variables.iter().all(occurs))
    });
}
