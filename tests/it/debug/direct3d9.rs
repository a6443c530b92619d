//! The debug comment is true. It names the variable that an instruction writes, so the code is run
//! with a copy of what that instruction wrote, which must be a value that the source gives the variable.

use hlslc::Flags;
use hlslc_interpreter::{Location, Settings};

use super::source::{Shader, Stop, Style};
use super::truth::{Scene, seeds};
use super::{compile, listing};

/// No variable of a random shader is so large.
const NOT_RUN: f32 = 8192.0;

/// What a listing says of an instruction, as in `add r1.yz, r1, v0  // ::g<0,1>`.
struct Claim<'a> {
    register: &'a str,
    variable: &'a str,
    /// Lanes of the register, each with a component of the variable.
    components: Vec<(usize, usize)>,
}

/// The claim of a line that writes a temporary register. A listing does not say which lanes are the
/// variable's, so all must be.
fn claim(line: &str) -> Option<Claim<'_>> {
    let (code, comment) = line.split_once("  // ")?;
    let target = code.split_whitespace().nth(1)?.trim_end_matches(',');
    let (register, mask) = target.split_once('.').unwrap_or((target, "xyzw"));
    let (name, components) = comment.trim_end_matches('>').split_once('<')?;
    let lanes = mask.chars().map(|letter| "xyzw".find(letter).unwrap());
    let components: Vec<usize> = (components.split(',').map(|it| it.parse().unwrap())).collect();
    (register.starts_with('r') && components.len() == mask.len()).then(|| Claim {
        register,
        variable: name.rsplit("::").next().unwrap(),
        components: lanes.zip(components).collect(),
    })
}

/// What `register` held after the last run of the instruction `lines[at]`.
fn probe(lines: &[&str], at: usize, register: &str) -> [f32; 4] {
    let is_declaration = |line: &&str| matches!(line.trim().get(..3), Some("ps_" | "def" | "dcl"));
    let start = lines.iter().rposition(is_declaration);
    let (declarations, rest) = lines.split_at(start.unwrap() + 1);
    let (before, after) = rest.split_at(at + 1 - declarations.len());
    let [declarations, before, after] = [declarations, before, after].map(|it| it.join("\n"));
    let text = format!(
        "{declarations}
         def c200, {NOT_RUN}, 0, 0, 0
         mov r31, c200.x
         {before}
         mov r31, {register}
         {after}
         mov oC1, r31"
    );
    let binary = hlslc_backend_d3dbc::assemble(&text).unwrap().encode();
    let program = hlslc::internal::read(&binary).unwrap();
    let outcome = hlslc_interpreter::run(&program, &Scene, &Settings::default()).unwrap();
    let mut lanes = [f32::NAN; 4];
    for (place, written) in &outcome.written {
        if let Location::Output { index: 1, lane, .. } = *place {
            lanes[usize::from(lane)] = f32::from_bits(written.bits);
        }
    }
    lanes
}

/// Whether a component ever has `value`. The names of the components sort in their order.
fn occurs(stops: &[Stop], variable: &str, component: usize, value: f32) -> bool {
    stops.iter().any(|stop| {
        let parts = stop.variables.iter();
        let mut parts = parts.filter(|(name, _)| name.split(['.', '[']).next() == Some(variable));
        parts.nth(component).is_some_and(|(_, &it)| it == value)
    })
}

#[test]
fn an_instruction_writes_a_value_that_its_variable_has_at_some_time() {
    let style = Style {
        branch: Some("[branch]"),
        has_flags: false,
    };
    let mut values = 0;
    for seed in 0..seeds() {
        let shader = Shader::random(seed, style);
        let Some(stops) = shader.stops() else {
            continue;
        };
        let flags = [Flags::empty(), Flags::SKIP_OPTIMISATION][seed as usize % 2];
        let listing = listing(&compile("ps_3_0", flags | Flags::DEBUG, &shader.text));
        let lines: Vec<_> = listing.lines().filter(|it| it.starts_with(' ')).collect();
        for (at, line) in lines.iter().enumerate() {
            if let Some(claim) = claim(line) {
                let lanes = probe(&lines, at, claim.register);
                for &(lane, component) in &claim.components {
                    let value = lanes[lane];
                    values += u64::from(value != NOT_RUN);
                    assert!(
                        value == NOT_RUN || occurs(&stops, claim.variable, component, value),
                        "seed {seed}: {line} writes {lanes:?}\n{}\n{listing}",
                        shader.text
                    );
                }
            }
        }
    }
    println!("{values} values");
    assert!(values > 5 * seeds());
}
