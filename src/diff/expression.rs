//! The code that an effect's loader runs: preshaders, the expressions of states, and texture
//! shaders.

use std::collections::BTreeSet;

use hlslc_backend_fx::expression::{Code, File, Purpose};
use hlslc_common::reflection::{Constant, RegisterClass, Resource, Shape};
use hlslc_common::signature::{ComponentType, Element, Port};
use hlslc_common::{Flags, Profile, ShaderKind, Span};
use hlslc_interpreter::{Environment, InputSite, Presets, Trials, View, compare_with_preshaders};
use hlslc_vsir::{Block, Function, Inst, Op, Program, Terminator, Type, Value, Values};

use super::{Obstacle, Part};

/// Fails if the code cannot be run.
pub(super) fn check_runs(code: &Code) -> Result<(), Obstacle> {
    code.run(&[], &[]).ok_or(Obstacle::Noise)?;
    Ok(())
}

/// The registers that `code` writes, for the parameters in `environment`.
pub(super) fn run(code: &Code, environment: &dyn Environment) -> Presets {
    let varyings = match code.purpose {
        Purpose::Texture => vec![
            varying("POSITION", environment),
            varying("PSIZE", environment),
        ],
        _ => Vec::new(),
    };
    let written = code.run(&parameters(code, environment), &varyings);
    let presets = written.into_iter().flatten().map(|lane| {
        let class = match lane.file {
            File::BoolOutput => RegisterClass::LegacyBool,
            File::IntOutput => RegisterClass::LegacyInt,
            _ => RegisterClass::LegacyFloat,
        };
        let target = (class, lane.register, lane.component);
        (target, f32::from_bits(lane.bits))
    });
    presets.collect()
}

/// The registers that `code` reads, with the values that a shader would get for the same variables.
fn parameters(code: &Code, environment: &dyn Environment) -> Vec<[u32; 4]> {
    // From `fx_4_0` on, a parameter keeps its type, as it does in a constant buffer.
    let class = match code.purpose {
        Purpose::TypedState => RegisterClass::ConstantBuffer,
        _ => RegisterClass::LegacyFloat,
    };
    let mut registers = Vec::new();
    for entry in &code.inputs.entries {
        let variable = Constant {
            name: entry.name.clone(),
            ty: entry.ty.clone(),
            ..Constant::default()
        };
        let resource = Resource {
            class,
            shape: Shape::Constants,
            constants: vec![variable],
            ..Resource::default()
        };
        let first = usize::from(entry.register);
        let end = first + usize::from(entry.count);
        registers.resize(registers.len().max(end), [0; 4]);
        let lanes = registers[first..end].as_flattened_mut();
        for (lane, offset) in lanes.iter_mut().zip((0..).step_by(size_of::<u32>())) {
            let value = environment.uniform(View::new(&resource, 0), offset, Type::Float);
            *lane = value.unwrap_or(0);
        }
    }
    registers
}

/// An input of a texture shader.
fn varying(semantic: &str, environment: &dyn Environment) -> [u32; 4] {
    let element = Element {
        semantic: semantic.into(),
        lanes: 4,
        ..Element::default()
    };
    std::array::from_fn(|lane| environment.input(&element, lane, InputSite::default()))
}

/// Compares code that stands alone, as the preshader of a shader that only hands on its results.
pub(super) fn compare(pair: [&Code; 2], trials: &Trials) -> Result<Part, Obstacle> {
    for code in pair {
        check_runs(code)?;
    }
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
    let written: BTreeSet<_> = written
        .map(|lane| (lane.register, lane.component))
        .collect();
    let mut function = Function::default();
    let mut insts = Vec::new();
    for (row, lane) in written {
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
        let output = Op::Output(program.elements.alloc(result));
        let store = Inst::new(output, Type::Int, 0, Span::default());
        insts.push(function.add(store, &lanes));
    }
    function.blocks.alloc(Block {
        insts,
        terminator: Terminator::Return(Values::new()),
        ..Block::default()
    });
    program.entry = Some(program.functions.alloc(function));
    program
}
