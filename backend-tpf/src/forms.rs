//! The forms of instruction that a shader uses, for comparing what two compilers emit.

use std::collections::BTreeSet;

use hlslc_common::Profile;
use hlslc_dxbc::{Container, Damage};

use crate::token::{File, Instruction, Operand, Selection, codes};

/// One way of using an opcode. The file, the selection and each modifier of each operand count
/// apart, since their combinations are too many for any corpus to hold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    pub opcode: &'static str,
    /// As in `operand 2 negated`.
    pub aspect: String,
}

/// The profile of the shader in a container, and the forms of the instructions that it runs.
pub fn forms(bytes: &[u8]) -> Result<(Profile, BTreeSet<Form>), Damage> {
    let code = crate::decode_container(&Container::parse(bytes)?)?;
    let instructions = code
        .instructions
        .iter()
        .filter(|instruction| instruction.opcode.runs());
    Ok((
        code.profile,
        instructions.flat_map(of_instruction).collect(),
    ))
}

fn of_instruction(instruction: &Instruction) -> Vec<Form> {
    let form = |aspect: String| Form {
        opcode: instruction.opcode.info().name,
        aspect,
    };
    let mut forms = vec![form("at all".into())];
    // A barrier uses the same bit for something else.
    if instruction.has(codes::SATURATE) && !instruction.operands.is_empty() {
        forms.push(form("saturated".into()));
    }
    for (position, operand) in instruction.operands.iter().enumerate() {
        forms.extend(aspects(operand).map(|aspect| form(format!("operand {position} {aspect}"))));
    }
    forms
}

fn aspects(operand: &Operand) -> impl Iterator<Item = String> {
    let file = if operand.file.is_input() {
        File::Input
    } else {
        operand.file
    };
    let index = if operand.relative.is_empty() {
        ""
    } else {
        "[r]"
    };
    let selection = match operand.selection {
        Selection::None => "with no components",
        Selection::Scalar | Selection::Select(_) => "with one component",
        Selection::Mask(_) | Selection::Swizzle(_) => "as a vector",
    };
    let modifiers = [(operand.negate, "negated"), (operand.absolute, "absolute")];
    let modifiers = modifiers
        .into_iter()
        .filter(|(is_there, _)| *is_there)
        .map(|(_, name)| name.into());
    [format!("in {}{index}", file.name()), selection.into()]
        .into_iter()
        .chain(modifiers)
}
