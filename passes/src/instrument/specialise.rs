//! Replaces reads of uniforms by constants, so that the optimiser can remove what depends on them.
//!
//! The uniforms keep their places, so the buffers' layouts do not change. A resource that only the
//! removed code read loses its register, as it would if the source held the constant.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Resource;
use hlslc_common::{Diag, Reported, Span};
use hlslc_vsir::{Builder, Inst, Op, Program, ResourceId, Type, Value};

use super::uniforms::{self, Storage};
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::replace_functions;
use crate::{Argument, Context, Outcome, Parameter, ParameterKind, Pass};

const VALUE: Parameter = Parameter::new(
    "UNIFORM",
    ParameterKind::Numbers,
    "The value of this uniform, or of a part such as `lights[1].on`. One number fills all of it.",
);

pub(super) const PASS: Pass = Pass::new("specialise", "Gives uniforms constant values.", run)
    .parameters(&[VALUE.any_name()])
    .changes_results()
    .required();

/// A word of a buffer that is to be constant.
struct Word {
    resource: ResourceId,
    row: u32,
    lane: usize,
    bits: u32,
    may_be_indexed: bool,
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut words = Vec::new();
    for (path, argument) in context.arguments.iter() {
        if let Argument::Numbers(numbers) = argument {
            words.extend(words_of(program, path, numbers, context)?);
        }
    }
    if words.is_empty() {
        return Ok(false);
    }
    Ok(replace_functions(program, |_, function| {
        let mut specialiser = Specialiser { words: &words };
        Some(rebuild(function, Folding::Exact, &mut specialiser))
    }))
}

fn words_of(
    program: &Program,
    path: &str,
    numbers: &[f64],
    context: &mut Context<'_>,
) -> Result<Vec<Word>, Reported> {
    let uniform = uniforms::find(program, path);
    let span = uniform
        .as_ref()
        .map(|it| program.resources[it.resource].span);
    let mut refuse = |why: String| {
        let message = format!("cannot specialise '{path}': {why}");
        context
            .diagnostics
            .error(span.unwrap_or_default(), Diag::InvalidOption, message)
    };
    // The Direct3D 9 half would otherwise keep the uniform, and disagree with the other half.
    let is_mapped = |resource: &Resource| resource.constants.iter().any(|it| it.name.is_empty());
    if program.profile.is_level9() && program.resources.iter().any(|(_, it)| is_mapped(it)) {
        return Err(refuse(
            "uniforms have no names after `map-level9-constants`".into(),
        ));
    }
    let Some(uniform) = uniform else {
        if uniforms::has_variable(program, path) {
            return Err(refuse("that is no member or element with numbers".into()));
        }
        // One list serves all the shaders of a batch, and most have only some of its uniforms.
        context.remark(Span::default(), format_args!("no uniform '{path}' is read"));
        return Ok(Vec::new());
    };
    let count = uniform.components.len();
    if numbers.len() != 1 && numbers.len() != count {
        let given = numbers.len();
        return Err(refuse(format!("it has {count} components, not {given}")));
    }
    let mut words = Vec::new();
    for (component, &number) in uniform.components.iter().zip(numbers.iter().cycle()) {
        let stored = encode(number, component.declared).and(encode(number, component.storage));
        let stored = stored.ok_or_else(|| refuse(format!("it cannot hold {number}")))?;
        words.extend(stored.into_iter().enumerate().map(|(half, bits)| Word {
            resource: uniform.resource,
            row: component.row,
            lane: component.lane + half,
            bits,
            may_be_indexed: uniform.may_be_indexed,
        }));
    }
    context.count("uniforms-specialised", 1);
    Ok(words)
}

/// The words that an application would store for `number`.
fn encode(number: f64, storage: Storage) -> Option<Vec<u32>> {
    let whole = (number.fract() == 0.0).then_some(number as i64);
    Some(match storage {
        Storage::Float => vec![(number as f32).to_bits()],
        Storage::Double => vec![number.to_bits() as u32, (number.to_bits() >> 32) as u32],
        Storage::Int => vec![i32::try_from(whole?).ok()?.cast_unsigned()],
        Storage::Uint => vec![u32::try_from(whole?).ok()?],
        Storage::Bool => vec![u32::from(number != 0.0)],
    })
}

struct Specialiser<'a> {
    words: &'a [Word],
}

impl Rewrite<'_> for Specialiser<'_> {
    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let Op::Uniform { resource, row } = inst.op else {
            return None;
        };
        let index = args[0];
        let mut lanes = builder.emit(inst.op, inst.ty, inst.lanes(), args);
        for word in self.words.iter().filter(|word| word.resource == resource) {
            let constant = match inst.ty {
                Type::Bool => builder.boolean(word.bits != 0),
                ty => builder.constant(ty, word.bits),
            };
            if index.is_none() && word.row == row {
                lanes[word.lane] = constant;
            } else if index.is_some() && word.may_be_indexed {
                // The optimiser may have moved a constant between the index and the first row, so
                // the first row does not tell which array is read.
                let distance = builder.int(word.row.wrapping_sub(row));
                let is_hit = builder.alu(Alu::IEq, &[index, distance]);
                lanes[word.lane] = builder.alu(Alu::Select, &[is_hit, constant, lanes[word.lane]]);
            }
        }
        Some(lanes)
    }
}
