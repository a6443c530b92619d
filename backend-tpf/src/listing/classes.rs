//! The part of a listing that shows classes and interface slots.

use hlslc_dxbc::classes::Classes;

use super::{Escaped, put};

const RULE: &str = "// +----------+---------+---------------------------------------\n";

pub(super) fn list(out: &mut String, classes: &Classes) {
    out.push_str("//\n// Available Class Types:\n//\n");
    out.push_str("// Name                             ID CB Stride Texture Sampler\n");
    out.push_str("// ------------------------------ ---- --------- ------- -------\n");
    for (id, ty) in classes.types.iter().enumerate() {
        put!(
            out,
            "// {:30} {id:4} {:9} {:7} {:7}\n",
            Escaped(&ty.name),
            ty.stride,
            ty.textures,
            ty.samplers
        );
    }

    if !classes.instances.is_empty() {
        out.push_str("//\n// Available Class Instances:\n//\n");
        out.push_str("// Name                        Type CB CB Offset Texture Sampler\n");
        out.push_str("// --------------------------- ---- -- --------- ------- -------\n");
    }
    for instance in &classes.instances {
        let length = if instance.count > 1 {
            format!("[{}]", instance.count)
        } else {
            String::new()
        };
        let name = format!("{}{length}", Escaped(&instance.name));
        let (buffer, offset) = instance.constants.unzip();
        let [buffer, offset, texture, sampler] = [
            buffer,
            offset,
            instance.first_texture,
            instance.first_sampler,
        ]
        .map(|register| register.map_or_else(|| "-".into(), |register| register.to_string()));
        put!(
            out,
            "// {name:27} {:4} {buffer:>2} {offset:>9} {texture:>7} {sampler:>7}\n",
            instance.type_id
        );
    }

    let total: u64 = classes
        .slots
        .iter()
        .map(|range| u64::from(range.count))
        .sum();
    put!(
        out,
        "//\n// Interface slots, {total} total:\n//\n//             Slots\n{RULE}"
    );
    let mut first = 0;
    for range in &classes.slots {
        let next = first + u64::from(range.count);
        let last = if range.count > 1 {
            format!("-{}", next - 1)
        } else {
            String::new()
        };
        put!(out, "// | Type ID  | {first:3}{last:4} |");
        for (id, _) in &range.tables {
            put!(out, "{id:<4} ");
        }
        out.push_str("\n// | Table ID |         |");
        for (_, table) in &range.tables {
            put!(out, "{table:<4} ");
        }
        put!(out, "\n{RULE}");
        first = next;
    }
}
