//! The code that an effect's loader runs: preshaders, the expressions of states, and texture shaders.

use std::collections::BTreeSet;

use hlslc_backend_fx::expression::{Code, File, Purpose};
use hlslc_common::reflection::{Constant, RegisterClass, Resource, Shape};
use hlslc_common::signature::{ComponentType, Element, Port};
use hlslc_common::{Flags, Profile, ShaderKind, Span};
use hlslc_interpreter::{Environment, InputSite, Presets, Trials, View, compare_with_preshaders};
use hlslc_vsir::{Block, Function, Inst, Op, Program, Terminator, Type, Value, Values};

use super::Part;

/// Fails if the code cannot be run.
pub(super) fn check_runs(code: &Code) -> Result<(), String> {
    code.run(&[], &[])
        .map(drop)
        .ok_or_else(|| "it calls `noise`, whose values only Microsoft's library defines".to_owned())
}

/// The registers that `code` writes, for the parameters in `environment`.
pub(super) fn run(code: &Code, environment: &dyn Environment) -> Presets {
    // Later effects keep each parameter's type, as a constant buffer does.
    let bank = if code.purpose == Purpose::TypedState {
        RegisterClass::ConstantBuffer
    } else {
        RegisterClass::LegacyFloat
    };
    let mut parameters = Vec::new();
    for entry in &code.inputs.entries {
        let constants = vec![Constant {
            name: entry.name.clone(),
            ty: entry.ty.clone(),
            ..Constant::default()
        }];
        let resource = &Resource {
            class: bank,
            shape: Shape::Constants,
            constants,
            ..Resource::default()
        };
        let (first, count) = (usize::from(entry.register), usize::from(entry.count));
        parameters.resize(parameters.len().max(first + count), [0; 4]);
        for (lane, offset) in parameters[first..][..count]
            .as_flattened_mut()
            .iter_mut()
            .zip((0..).step_by(4))
        {
            *lane = environment
                .uniform(View::new(resource, 0), offset, Type::Float)
                .unwrap_or(0);
        }
    }
    let varying = |semantic: &str| {
        let element = Element {
            semantic: semantic.into(),
            lanes: 4,
            ..Element::default()
        };
        std::array::from_fn(|lane| environment.input(&element, lane, InputSite::default()))
    };
    let varyings = if code.purpose == Purpose::Texture {
        vec![varying("POSITION"), varying("PSIZE")]
    } else {
        Vec::new()
    };
    let written = code.run(&parameters, &varyings).into_iter().flatten();
    let presets = written.map(|lane| {
        let bank = match lane.file {
            File::BoolOutput => RegisterClass::LegacyBool,
            File::IntOutput => RegisterClass::LegacyInt,
            _ => RegisterClass::LegacyFloat,
        };
        (
            (bank, lane.register, lane.component),
            f32::from_bits(lane.bits),
        )
    });
    presets.collect()
}

/// Compares code that stands alone, as the preshader of a shader that only hands on its results.
pub(super) fn compare(pair: [&Code; 2], trials: &Trials) -> Result<Part, String> {
    pair.into_iter().try_for_each(check_runs)?;
    let [first, second] = pair.map(copier);
    let preshaders = pair.map(|code| move |environment: &dyn Environment| run(code, environment));
    Ok(Part::of(&compare_with_preshaders(
        [&first, &second],
        [&preshaders[0], &preshaders[1]],
        trials,
    )))
}

/// A shader that copies each lane that `code` writes to an output.
fn copier(code: &Code) -> Program {
    let mut program = Program::new(Profile::new(ShaderKind::Vertex, 4, 0), Flags::empty());
    let registers = Resource {
        class: RegisterClass::LegacyFloat,
        shape: Shape::Constants,
        register: Some(0),
        ..Resource::default()
    };
    let resource = program.resources.alloc(registers);
    let component_type = if code.purpose == Purpose::TypedState {
        ComponentType::Uint
    } else {
        ComponentType::Float
    };
    let written = code.run(&[], &[]).into_iter().flatten();
    let (mut function, mut insts) = (Function::default(), Vec::new());
    for (row, lane) in written
        .map(|lane| (lane.register, lane.component))
        .collect::<BTreeSet<_>>()
    {
        let result = Element {
            port: Port::Output,
            semantic: "RESULT".into(),
            index: row,
            component_type,
            lanes: 4,
            ..Element::default()
        };
        let uniform = Inst::new(
            Op::Uniform { resource, row },
            Type::Float,
            4,
            Span::default(),
        );
        let mut lanes = [Value::NONE; 4];
        lanes[lane] = function.add(uniform, &[Value::NONE; 2]).lane(lane);
        insts.push(function.add(
            Inst::new(
                Op::Output(program.elements.alloc(result)),
                Type::Int,
                0,
                Span::default(),
            ),
            &lanes,
        ));
    }
    function.blocks.alloc(Block {
        insts,
        terminator: Terminator::Return(Values::new()),
        ..Block::default()
    });
    program.entry = Some(program.functions.alloc(function));
    program
}
