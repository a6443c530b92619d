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
    let ty = constant.ty.clone();
    let default = constant.default.as_ref().map(|floats| {
        let words = (0..)
            .zip(floats.as_chunks().0)
            .filter(|&(at, _)| resource.scalar_at(at / 4, at as usize % 4).is_some());
        let scalars = words.map(|(_, &bytes)| f32::from_le_bytes(bytes));
        match set {
            RegisterSet::Bool => scalars
                .flat_map(|it| (u32::from(it != 0.0) * u32::MAX).to_le_bytes())
                .collect(),
            RegisterSet::Int => scalars
                .flat_map(|it| [it as i32, 0, 1, 0])
                .flat_map(i32::to_le_bytes)
                .collect(),
            _ => floats.clone(),
        }
    });
    Some(TableEntry {
        name: resource.name.clone(),
        set,
        register: resource.register? as u16,
        count: resource.count as u16,
        ty,
        default,
    })
}
