//! The constant table of a program.

use hlslc_common::abilities::PRESHADER_RESULT;
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags};
use hlslc_common::{Diag, Diagnostics, Flags, Reported, Span};
use hlslc_vsir::Program;

use crate::{Comment, ConstantTable, RegisterSet, TableEntry, Version};

pub(super) fn comment(
    program: &Program,
    diagnostics: &mut Diagnostics,
) -> Result<Comment, Reported> {
    let mut entries: Vec<TableEntry> = program
        .resources
        .iter()
        .filter_map(|(_, resource)| entry(resource))
        .collect();
    entries.sort_by(|a, b| (&a.name, a.set).cmp(&(&b.name, b.set)));
    // FXC records this flag for every shader that has no preshader.
    let implied = if program.preshader.is_none() {
        Flags::NO_PRESHADER
    } else {
        Flags::empty()
    };
    let table = ConstantTable {
        creator: ConstantTable::CREATOR,
        target: program.profile.to_string().into(),
        version: Version::of(program.profile).token(),
        flags: (program.flags | implied).bits() as u32,
        entries,
    };
    let comment = table.encode();
    if comment.data.len() > Comment::CAPACITY {
        let message = format!(
            "the constant table needs {} bytes, but the format holds {}",
            comment.data.len(),
            Comment::CAPACITY
        );
        return Err(diagnostics.error(Span::default(), Diag::ConstantTableTooLarge, message));
    }
    Ok(comment)
}

fn entry(resource: &Resource) -> Option<TableEntry> {
    let set = match resource.class {
        _ if resource.flags.contains(ResourceFlags::UNUSED)
            || resource.name.starts_with(PRESHADER_RESULT) =>
        {
            return None;
        }
        RegisterClass::LegacyFloat => RegisterSet::Float,
        RegisterClass::LegacyInt => RegisterSet::Int,
        RegisterClass::LegacyBool => RegisterSet::Bool,
        RegisterClass::Sampler => RegisterSet::Sampler,
        _ => return None,
    };
    let constant = resource.constants.first()?;
    let default = constant
        .default
        .as_ref()
        .map(|floats| default_in(set, resource, floats));
    Some(TableEntry {
        name: resource.name.clone(),
        set,
        register: resource.register? as u16,
        count: resource.count as u16,
        ty: constant.ty.clone(),
        default,
    })
}

/// A default value, which is given as the floats of `c` registers, as registers of `set` hold it.
fn default_in(set: RegisterSet, resource: &Resource, floats: &[u8]) -> Vec<u8> {
    if !matches!(set, RegisterSet::Bool | RegisterSet::Int) {
        return floats.to_vec();
    }
    // Each scalar has a register, so the padding of rows is left out.
    let mut words: Vec<i32> = Vec::new();
    for (position, &bytes) in floats.as_chunks().0.iter().enumerate() {
        if resource
            .scalar_at(position as u32 / 4, position % 4)
            .is_none()
        {
            continue;
        }
        let number = f32::from_le_bytes(bytes);
        match set {
            RegisterSet::Bool if number == 0.0 => words.push(0),
            RegisterSet::Bool => words.push(-1),
            // The count, and then the start and the step of `aL`.
            _ => words.extend([number as i32, 0, 1, 0]),
        }
    }
    words.into_iter().flat_map(i32::to_le_bytes).collect()
}
