//! The listing of a container: comments on its interface, then its module as LLVM's text, which an
//! assembler takes back.

mod text;

use std::fmt::{self, Write};

use hlslc_dxbc::{Container, Damage, Tag};

use self::text::quoted;
use crate::interface::{
    Binding, EntryPoint, FEATURES, Interface, ResourceClass, ResourceKind, Semantic, UNBOUNDED,
};
use crate::parts;

/// Types and constants share their parts, so a small module could have an endless text.
const MOST_BYTES_PER_BYTE: usize = 256;

/// Text that fails when it has reached its limit.
struct Bounded {
    text: String,
    limit: usize,
}

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        if self.text.len() <= self.limit {
            Ok(())
        } else {
            Err(fmt::Error)
        }
    }
}

/// The listing of a container that holds DXIL. It need not be signed. If it has debug data, the
/// module with that is listed.
pub fn disassemble(bytes: &[u8]) -> Result<String, Damage> {
    let container = Container::parse_unchecked(bytes)?;
    let code = container
        .find(Tag::ILDB)
        .or(container.find(parts::DXIL))
        .ok_or_else(|| Damage::new(0, "the container holds no DXIL"))?;
    let (module, mut interface) = parts::read_program(code)?;
    if let Some(reflection) = container.find(Tag::STAT) {
        interface.bindings = parts::read_program(reflection)?.1.bindings;
    }
    let hash = container
        .find(parts::HASH)
        .map(|part| part.bytes(4, 16))
        .transpose()?;
    let mut out = Bounded {
        text: String::new(),
        limit: bytes.len().saturating_mul(MOST_BYTES_PER_BYTE),
    };
    let written = header(&interface, hash, &mut out).and_then(|()| text::write(&module, &mut out));
    written.map_err(|_| code.damage(0, "the listing is too long"))?;
    Ok(out.text)
}

/// A name from the file, which cannot leave its comment.
fn plain(name: &str) -> String {
    let text = quoted(name).to_string();
    text[1..text.len() - 1].into()
}

fn header(interface: &Interface, hash: Option<&[u8]>, out: &mut dyn Write) -> fmt::Result {
    let first = &interface.entries[0];
    let features = first.flags.features();
    if features != 0 {
        writeln!(out, ";\n; Note: shader requires additional functionality:")?;
    }
    for (_, _, text) in FEATURES
        .iter()
        .filter(|(_, bit, _)| features >> bit & 1 != 0)
    {
        writeln!(out, ";       {text}")?;
    }
    if first.function.is_some() {
        signatures(first, out)?;
    }
    if let Some(hash) = hash {
        out.write_str(";\n; shader hash: ")?;
        hash.iter().try_for_each(|byte| write!(out, "{byte:02x}"))?;
        writeln!(out)?;
    }
    if let [x @ (1..), y, z] = first.threads {
        writeln!(out, ";\n; NumThreads=({x},{y},{z})")?;
    }
    writeln!(out, ";\n; Resource Bindings:\n;")?;
    writeln!(
        out,
        "; Name                           Kind                  Format    ID   Register       Count"
    )?;
    writeln!(
        out,
        "; ------------------------------ --------------------- --------- ---- -------------- ---------"
    )?;
    interface
        .listed_bindings()
        .try_for_each(|(id, it)| binding(id, it, out))?;
    writeln!(out, ";")
}

fn components(mask: u8) -> String {
    let letters = (0..).zip("xyzw".chars());
    letters
        .map(|(bit, letter)| if mask >> bit & 1 != 0 { letter } else { ' ' })
        .collect()
}

fn signatures(entry: &EntryPoint, out: &mut dyn Write) -> fmt::Result {
    let titles = ["Input", "Output", "Patch constant or primitive"];
    for (title, elements) in titles
        .iter()
        .zip(&entry.signatures)
        .filter(|(_, it)| !it.is_empty())
    {
        writeln!(out, ";\n; {title} signature:\n;")?;
        writeln!(
            out,
            "; Name                 Index Stream Register Mask Used Format Interpolation"
        )?;
        writeln!(
            out,
            "; -------------------- ----- ------ -------- ---- ---- ------ -------------"
        )?;
        for element in elements {
            let name = match element.semantic {
                Semantic::Arbitrary => plain(&element.name),
                semantic => format!("SV_{}", <&str>::from(semantic)),
            };
            let column = element.start.map_or(0, |(_, column)| column);
            let mask = components(((1 << element.columns) - 1) << column);
            let used = components(element.used << column);
            let format = <&str>::from(element.component).to_lowercase();
            let interpolation = <&str>::from(element.interpolation);
            for (row, index) in (0..).zip(&element.indices) {
                let register = element
                    .start
                    .map_or("own".into(), |(first, _)| (first + row).to_string());
                let stream = element.stream;
                writeln!(
                    out,
                    "; {name:20} {index:5} {stream:6} {register:>8} {mask} {used} {format:6} {interpolation}"
                )?;
            }
        }
    }
    Ok(())
}

fn binding(id: u32, binding: &Binding, out: &mut dyn Write) -> fmt::Result {
    let ty = binding.ty;
    let letter = match ty.class {
        ResourceClass::View => 't',
        ResourceClass::Unordered => 'u',
        ResourceClass::Constants => 'b',
        ResourceClass::Sampler => 's',
    };
    let format = match ty.kind {
        kind if kind.is_typed() => format!(
            "{}x{}",
            <&str>::from(ty.component).to_lowercase(),
            ty.channels
        ),
        ResourceKind::StructuredBuffer | ResourceKind::ConstantBuffer => {
            format!("{} bytes", ty.size)
        }
        _ => String::new(),
    };
    let register = match (binding.first, binding.space) {
        (UNBOUNDED, _) => "none".into(),
        (first, 0) => format!("{letter}{first}"),
        (first, space) => format!("{letter}{first},space{space}"),
    };
    let count = match binding.count {
        UNBOUNDED => "unbounded".into(),
        count => count.to_string(),
    };
    let name = plain(&binding.name);
    let kind = <&str>::from(ty.kind);
    let id = format!("{}{id}", letter.to_ascii_uppercase());
    writeln!(
        out,
        "; {name:30} {kind:21} {format:9} {id:4} {register:14} {count}"
    )
}
