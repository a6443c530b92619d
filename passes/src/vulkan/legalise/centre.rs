//! Keeps a pixel shader's inputs at the centre of the pixel when it runs once for each sample.
//!
//! In Direct3D only the inputs that say `sample` then move to the sample's position. In Vulkan
//! `FragCoord` moves, and so may every plain input. This pass asks for the centre explicitly, which
//! changes nothing in Direct3D's terms. HLSL of shader model 6 leaves its inputs as Vulkan has
//! them, as in DXC. Translated DXIL does not.

use hlslc_common::signature::{ComponentType, Element, Interpolation, SystemValue};
use hlslc_vsir::{ElementId, InstId, InterpolateAt, Op, Program, Type, Value, formula};

use super::editor::Editor;
use crate::analysis::{Preserved, Uses};
use crate::{Context, Outcome, Pass};

pub(in crate::vulkan) const PASS: Pass = Pass::new(
    "centre-inputs",
    "Reads plain inputs at the pixel's centre in a shader that runs for each sample.",
    run,
)
.required()
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let follows_dxc = program.profile.at_least(6, 0) && !program.declarations.is_empty();
    let is_needed = program.runs_per_sample() && !follows_dxc;
    let Some(entry) = program.entry.filter(|_| is_needed) else {
        return Ok(false);
    };
    let elements = &program.elements;
    let function = &mut program.functions[entry];
    let uses = context.analyses.of(entry).uses(function);
    let inputs: Vec<_> = (function.insts.iter())
        .filter(|&(id, inst)| matches!(inst.op, Op::Input(_)) && uses.lanes(id).next().is_some())
        .map(|(id, _)| id)
        .collect();

    // An input is a leaf, which any block may read. So its replacement starts the function.
    let mut editor = Editor::new(function);
    let mut changed = false;
    for id in inputs {
        let Op::Input(element) = editor.function[id].op else {
            continue;
        };
        if is_plain_varying(&elements[element]) {
            interpolate_at_centre(&mut editor, id, element);
            changed = true;
        } else if reads_moved_position(&elements[element], id, uses) {
            let lanes = editor.function[id].lanes();
            let position = editor.emit(Op::Input(element), Type::Float, lanes, &[Value::NONE]);
            centre_position(&mut editor, id, position, uses);
            changed = true;
        }
    }
    editor.run(|editor, id| match editor.function[id].op {
        // Vulkan cannot interpolate its position, so the writer only reads it.
        op @ Op::Interpolate(element, _) if reads_moved_position(&elements[element], id, uses) => {
            let lanes = editor.function[id].lanes();
            let args = editor.function.args(id).to_vec();
            let position = editor.emit(op, Type::Float, lanes, &args);
            centre_position(editor, id, position, uses);
            changed = true;
        }
        _ => editor.keep(id),
    });
    Ok(changed)
}

/// Whether the element is interpolated, and says neither `centroid` nor `sample`.
fn is_plain_varying(element: &Element) -> bool {
    use Interpolation::{Linear, NoPerspective};
    let is_integer = matches!(
        element.component_type,
        ComponentType::Uint | ComponentType::Sint
    );
    element.system_value == SystemValue::None
        && !is_integer
        && matches!(element.interpolation, Linear | NoPerspective)
}

/// Whether `id` reads x or y of a position that should be at the centre. Drivers differ in where
/// they take z and w, and nothing tells which they do, so those stay as they are.
fn reads_moved_position(element: &Element, id: InstId, uses: &Uses) -> bool {
    element.system_value == SystemValue::Position
        && !element.is_per_sample()
        && uses.lanes(id).any(|value| value.lane() < 2)
}

fn interpolate_at_centre(editor: &mut Editor<'_>, input: InstId, element: ElementId) {
    let inst = editor.function[input];
    let op = Op::Interpolate(element, InterpolateAt::Snapped);
    let no_offset = [editor.int(0); 2];
    let centred = editor.emit(op, inst.ty, inst.lanes(), &no_offset);
    for lane in 0..inst.lanes() {
        editor.replace(input.lane(lane), centred.lane(lane));
    }
}

/// Replaces the lanes of `old` with those of `position`, which reads the same as floats.
fn centre_position(editor: &mut Editor<'_>, old: InstId, position: InstId, uses: &Uses) {
    let ty = editor.function[old].ty;
    for value in uses.lanes(old) {
        let mut coordinate = position.lane(value.lane());
        if value.lane() < 2 {
            coordinate = formula!(editor, (FAdd (Floor coordinate) [0.5]));
        }
        let coordinate = editor.bitcast(coordinate, ty);
        editor.replace(value, coordinate);
    }
}
