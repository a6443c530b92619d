//! Outside compilers and translators, so that our reader does not vouch for our writer.
//!
//! A translator must name each resource's variable for its register (`t0`, `s1`, `u2`, `u2_counter`, `cb0_0`), and put
//! each vertex input at its register's location. `vkd3d-compiler` does.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use hlslc::reflection::{Bank, Port};
use hlslc::spirv::{DescriptorType, Register, Varying};
use hlslc::{Flags, Profile, ShaderKind};
use hlslc_dxbc::{Container, signature};
use spirv::{Decoration, Dim, Op, StorageClass};

use super::shaders::{Descriptor, Module};

/// Runs `command` and then `options` as a filter from one file to another.
pub fn run(command: &str, options: &[String], bytes: &[u8], scratch: &Path) -> Result<Vec<u8>> {
    let (input, output) = (scratch.join("in"), scratch.join("out"));
    fs::write(&input, bytes)?;
    fs::write(&output, [])?;
    let fill = |word: &str| {
        word.replace("{in}", &input.to_string_lossy())
            .replace("{out}", &output.to_string_lossy())
    };
    let mut words = command.split_whitespace().map(fill);
    let program = words.next().context("the command is empty")?;
    let result = Command::new(&program).args(words).args(options).output();
    let result = result.with_context(|| format!("cannot run {program}"))?;
    ensure!(
        result.status.success(),
        "{program}: {}",
        String::from_utf8_lossy(&result.stderr)
    );
    Ok(fs::read(output)?)
}

/// A profile and flags as FXC spells them.
pub fn fxc_options(profile: Profile, flags: Flags) -> Vec<String> {
    const SWITCHES: [(Flags, &str); 8] = [
        (Flags::ROW_MAJOR, "-Zpr"),
        (Flags::COLUMN_MAJOR, "-Zpc"),
        (Flags::BACKWARDS_COMPATIBLE, "-Gec"),
        (
            Flags::UNBOUNDED_DESCRIPTOR_TABLES,
            "-enable_unbounded_descriptor_tables",
        ),
        (Flags::IEEE_STRICT, "-Gis"),
        (Flags::STRICT, "-Ges"),
        (Flags::SKIP_OPTIMISATION, "-Od"),
        (Flags::CHILD_EFFECT, "-Gch"),
    ];
    let switches = SWITCHES
        .iter()
        .filter(|(flag, _)| flags.contains(*flag))
        .map(|(_, switch)| switch.to_string());
    ["-T".to_owned(), profile.to_string()]
        .into_iter()
        .chain(switches)
        .collect()
}

/// Reads the interface of a valid module, and moves its descriptors to bindings that all stages agree on.
pub fn adopt(mut words: Vec<u32>, dxbc: &[u8], samples: u32) -> Result<Module> {
    let (mut names, mut definitions, mut bindings) = (HashMap::new(), HashMap::new(), Vec::new());
    let mut buffer_blocks = Vec::new();
    let mut at = 5;
    while let Some(&first) = words.get(at) {
        let end = at + (first >> 16) as usize;
        match (Op::from_u32(first & 0xffff), &mut words[at + 1..end]) {
            (Some(Op::Name), [id, text @ ..]) => {
                let bytes = text
                    .iter()
                    .flat_map(|word| word.to_le_bytes())
                    .take_while(|&byte| byte != 0);
                names.insert(*id, bytes.map(char::from).collect::<String>());
            }
            (Some(Op::Decorate), [id, decoration, operands @ ..]) => {
                match Decoration::from_u32(*decoration) {
                    Some(Decoration::Binding) => bindings.push((*id, end - 1)),
                    Some(Decoration::DescriptorSet) => operands[0] = 0,
                    Some(Decoration::BufferBlock) => buffer_blocks.push(*id),
                    _ => {}
                }
            }
            // The only value that a translator of DXBC has to leave open.
            (Some(Op::SpecConstant), [_, _, value]) => *value = samples,
            (Some(Op::Variable), &mut [ty, id, ..]) => {
                _ = definitions.insert(id, (Op::Variable, vec![ty]))
            }
            (
                Some(op @ (Op::TypePointer | Op::TypeImage | Op::TypeSampler | Op::TypeStruct)),
                [id, operands @ ..],
            ) => {
                definitions.insert(*id, (op, operands.to_vec()));
            }
            _ => {}
        }
        at = end;
    }

    let mut descriptors = Vec::new();
    for (variable, position) in bindings {
        let name = names.get(&variable).context("a resource has no name")?;
        let (register, counter) =
            register_named(name).with_context(|| format!("'{name}' names no register"))?;
        let pointer = &definitions[&definitions[&variable].1[0]].1;
        let ty = match definitions.get(&pointer[1]) {
            Some((Op::TypeSampler, _)) => DescriptorType::Sampler,
            Some((Op::TypeImage, image)) => {
                match (image[1] == Dim::DimBuffer as u32, image[5] == 2) {
                    (false, false) => DescriptorType::SampledImage,
                    (false, true) => DescriptorType::StorageImage,
                    (true, false) => DescriptorType::UniformTexelBuffer,
                    (true, true) => DescriptorType::StorageTexelBuffer,
                }
            }
            Some(_)
                if pointer[0] == StorageClass::Uniform as u32
                    && !buffer_blocks.contains(&pointer[1]) =>
            {
                DescriptorType::UniformBuffer
            }
            Some(_) => DescriptorType::StorageBuffer,
            None => bail!("'{name}' is an array of descriptors"),
        };
        let binding = 8 * register.index + 2 * register.bank as u32 + u32::from(counter);
        words[position] = binding;
        descriptors.push(Descriptor {
            binding,
            register,
            counter,
            count: 1,
            ty,
        });
    }
    let elements = signature::read(&Container::parse(dxbc)?, Port::Input, ShaderKind::Vertex)?
        .unwrap_or_default();
    let inputs = elements
        .iter()
        .filter_map(|it| Some(Varying::new(&it.semantic, it.index, it.register?)))
        .collect();
    Ok(Module {
        words: words.into(),
        inputs,
        descriptors,
    })
}

fn register_named(name: &str) -> Option<(Register, bool)> {
    let (bank, rest) = name.split_at(name.find(|character: char| character.is_ascii_digit())?);
    let bank: Bank = bank.parse().ok()?;
    let mut parts = rest.split('_');
    let mut index = parts.next()?.parse().ok()?;
    if bank == Bank::ConstantBuffer {
        // The range's number comes first.
        index = parts
            .next()
            .and_then(|register| register.parse().ok())
            .unwrap_or(index);
    }
    Some((
        Register {
            bank,
            space: 0,
            index,
        },
        name.ends_with("_counter"),
    ))
}
