//! What `ps_1_x` needs beyond the later profiles: it has fewer operations, and up to `ps_1_3` a texture's stage is
//! both its sampler and its set of coordinates. Its writer selects instructions from the generic stage.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Inst, Op, Program, TextureOperands, Value};

use crate::optimise::rebuild::{Rewrite, rebuild};
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const LOWER: Pass = Pass::new(
    "lower-to-ps1",
    "Expresses minima, magnitudes and comparisons in the selects of `ps_1_x`.",
    lower,
)
.required()
.after(&["lower-to-floats"]);

pub(super) const STAGES: Pass = Pass::new(
    "bind-texture-stages",
    "Gives each sampler of `ps_1_1` to `ps_1_3` the stage of its coordinates.",
    bind,
)
.required();

fn lower(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let mut function = rebuild(
        &program.functions[entry],
        true,
        &mut Lowering {
            has_cmp: program.profile.minor == 4,
        },
    );
    remove_dead_code(&mut function);
    program.functions[entry] = function;
    Ok(true)
}

struct Lowering {
    /// `ps_1_2` and `ps_1_3` have a `cmp` too, but it takes two slots and has rules of its own.
    has_cmp: bool,
}

impl Rewrite<'_> for Lowering {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let [test, at_least, less] = match (inst.op, args) {
            (Op::Alu(Alu::Cmp), &[test, at_least, less]) => [test, at_least, less],
            (Op::Alu(Alu::FMax), &[x, y]) => [b.subtract(x, y), x, y],
            (Op::Alu(Alu::FMin), &[x, y]) => [b.subtract(x, y), y, x],
            (Op::Alu(Alu::FAbs), &[x]) => [x, x, b.alu(Alu::FNeg, &[x])],
            (Op::Dot, _) if args.len() != 6 => {
                let (left, right) = args.split_at(args.len() / 2);
                let last = left.len() - 1;
                let terms = [
                    b.dot(&left[..last], &right[..last]),
                    b.alu(Alu::FMul, &[left[last], right[last]]),
                ];
                return Some([b.alu(Alu::FAdd, &terms); 4]);
            }
            _ => return None,
        };
        if self.has_cmp {
            return Some([b.alu(Alu::Cmp, &[test, at_least, less]); 4]);
        }
        let half = b.float(0.5);
        let condition = b.subtract(half, test);
        Some([b.alu(Alu::Cnd, &[condition, less, at_least]); 4])
    }
}

fn bind(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(function) = program
        .entry
        .map(|entry| &program.functions[entry])
        .filter(|_| program.profile.minor < 4)
    else {
        return Ok(false);
    };
    let set_of = |value: Value| match function.op(value) {
        Op::Input(element) => Some(program.elements[element].index),
        _ => None,
    };
    let mut taken: Vec<u32> = function
        .uses()
        .filter_map(|value| set_of(value).filter(|_| is_coordinate(program, function.op(value))))
        .collect();
    let mut changed = false;
    for id in function
        .placed()
        .filter(|&id| matches!(function[id].op, Op::Texture(_)))
    {
        let access = TextureOperands::from_args(function.args(id));
        let (Op::Resource(sampler), Some(&last)) = (
            function.op(access.sampler),
            access.coordinates.iter().rfind(|it| it.is_some()),
        ) else {
            continue;
        };
        let stage = match function.op(last) {
            Op::Dot => function
                .args(last.inst())
                .iter()
                .find_map(|&arg| set_of(arg)),
            Op::Texture(_) => {
                let source = match function.op(function.args(last.inst())[1]) {
                    Op::Resource(source) => program.resources[source].register,
                    _ => None,
                };
                (source.unwrap_or(0) + 1..).find(|stage| !taken.contains(stage))
            }
            _ => set_of(last),
        };
        let resource = &mut program.resources[sampler];
        if resource.register.is_none() {
            let position = function
                .constant(function.args(access.sampler.inst())[0])
                .unwrap_or(0);
            (resource.register, changed) =
                (stage.and_then(|stage| stage.checked_sub(position)), true);
        }
        taken.extend(resource.register);
    }
    Ok(changed)
}

fn is_coordinate(program: &Program, op: Op) -> bool {
    matches!(op, Op::Input(element) if program.elements[element].semantic.eq_ignore_ascii_case("texcoord"))
}
