//! Reads arrays of inputs where they are, with a computed register.
//!
//! Lowering copies an array of inputs into a variable to index it. If nothing is ever stored in row
//! `k` of a variable but input `first + k`, a load gives that input or an undefined value, so it
//! may always read the input itself. The same holds for inputs that are all evaluated at one place
//! in the pixel.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_vsir::{
    BlockId, ElementId, Function, InstId, InterpolateAt, Op, Program, Value, VariableId,
};

use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "index-inputs",
    "Reads an array of inputs with a computed register, in place of a copy of it.",
    run,
)
.after(&["bind-resources"]);

/// What a variable's rows hold.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Source {
    /// The input in row 0.
    first: ElementId,
    evaluation: Option<Evaluation>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Evaluation {
    at: InterpolateAt,
    position: [Value; 2],
    /// Where the stores are. Only later in this block is `position` sure to be what they saw.
    block: BlockId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rows {
    Unwritten,
    From(Source),
    Other,
}

impl Rows {
    /// Accounts for a store of a lane of `source`, or with `None`, of anything else.
    fn add(&mut self, source: Option<Source>) {
        *self = match source.map(Self::From) {
            Some(new) if *self == Self::Unwritten || *self == new => new,
            _ => Self::Other,
        };
    }

    fn can_be_read_in(self, block: BlockId) -> bool {
        match self {
            Self::From(source) => source.evaluation.is_none_or(|it| it.block == block),
            _ => false,
        }
    }
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let has_flat_inputs = matches!(program.profile.kind, ShaderKind::Vertex | ShaderKind::Pixel);
    let Some(entry) = program
        .entry
        .filter(|_| has_flat_inputs && program.variables.len() != 0)
    else {
        return Ok(false);
    };
    let sources = find_sources(program, &program.functions[entry]);
    if sources.iter().all(Option::is_none) {
        return Ok(false);
    }
    let function = &mut program.functions[entry];
    for block in function.block_ids() {
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&id| match function[id].op {
            Op::Store { variable, .. } => sources[variable.index()].is_none(),
            Op::Load { variable, row } => {
                let Some(source) = sources[variable.index()] else {
                    return true;
                };
                read_directly(function, id, source, row, program.variables[variable].rows);
                !function.is_leaf(id)
            }
            _ => true,
        });
        function[block].insts = insts;
    }
    remove_dead_code(function);
    context.count("arrays-read-in-place", sources.iter().flatten().count());
    Ok(true)
}

/// By variable.
fn find_sources(program: &Program, function: &Function) -> Vec<Option<Source>> {
    let mut all = vec![Rows::Unwritten; program.variables.len()];
    for (block, contents) in function.blocks.iter() {
        for &id in &contents.insts {
            let args = function.args(id);
            match function[id].op {
                Op::Store { variable, row } => {
                    for (lane, &value) in args[1..].iter().enumerate() {
                        if value.is_some() {
                            let is_in_place = args[0].is_none() && value.lane() == lane;
                            let source = source_of(function, value, row, block);
                            all[variable.index()].add(source.filter(|_| is_in_place));
                        }
                    }
                }
                Op::Load { variable, row } => {
                    // A declared range has two registers at least.
                    let reach = if args[0].is_some() { 2 } else { 1 };
                    let fits = row.saturating_add(reach) <= program.variables[variable].rows;
                    if !fits || !all[variable.index()].can_be_read_in(block) {
                        all[variable.index()] = Rows::Other;
                    }
                }
                _ => {}
            }
        }
    }
    let usable = |(index, rows)| match rows {
        Rows::From(source) if is_register_range(program, source.first, VariableId::new(index)) => {
            Some(source)
        }
        _ => None,
    };
    all.into_iter().enumerate().map(usable).collect()
}

/// The source that would put `value` into `row`.
fn source_of(function: &Function, value: Value, row: u32, block: BlockId) -> Option<Source> {
    let (element, evaluation) = match (function.op(value), function.args(value.inst())) {
        (Op::Input(element), _) => (element, None),
        (Op::Interpolate(element, at), &[a, b]) => (
            element,
            Some(Evaluation {
                at,
                position: [a, b],
                block,
            }),
        ),
        _ => return None,
    };
    Some(Source {
        first: ElementId::new(element.index().checked_sub(row as usize)?),
        evaluation,
    })
}

/// Whether `dcl_indexrange` can cover an input from `first` on for each row of `variable` (section
/// 22.3.30 of the specification). They must be alike, and have consecutive registers to themselves.
fn is_register_range(program: &Program, first: ElementId, variable: VariableId) -> bool {
    let model = &program.elements[first];
    let variable = &program.variables[variable];
    let Some(start) = model
        .register
        .filter(|_| variable.initial.is_empty() && variable.lanes <= model.lanes)
    else {
        return false;
    };
    let form = |it: &Element| {
        (
            it.first_component,
            it.lanes,
            it.component_type,
            it.precision,
            it.interpolation,
        )
    };
    let mut found = 0;
    for (id, element) in program
        .elements
        .iter()
        .filter(|(_, element)| element.port == Port::Input)
    {
        let row = element
            .register
            .and_then(|register| register.checked_sub(start));
        let Some(row) = row.filter(|&row| row < variable.rows) else {
            continue;
        };
        let is_next = id.index() == first.index() + row as usize;
        if !is_next || form(element) != form(model) || element.system_value != SystemValue::None {
            return false;
        }
        found += 1;
    }
    found == variable.rows && u8::try_from(found).is_ok()
}

/// Makes `load`, of `row` in a variable of `rows` rows, read the input itself.
fn read_directly(function: &mut Function, load: InstId, source: Source, row: u32, rows: u32) {
    let first = ElementId::new(source.first.index() + row as usize);
    let count = (rows - row) as u8;
    let index = function.args(load)[0];
    match source.evaluation {
        None if index.is_none() => function.rewrite(load, Op::Input(first), &[Value::NONE]),
        None => function.rewrite(load, Op::IndexedInput { first, count }, &[index]),
        Some(Evaluation { at, position, .. }) if index.is_none() => {
            function.rewrite(load, Op::Interpolate(first, at), &position);
        }
        Some(Evaluation {
            at,
            position: [a, b],
            ..
        }) => {
            function.rewrite(
                load,
                Op::IndexedInterpolate { first, count, at },
                &[index, a, b],
            );
        }
    }
}
