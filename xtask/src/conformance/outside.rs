//! Runs other compilers and translators, so that a fault which our DXBC writer and our reader share
//! still shows.
//!
//! A translator must name each resource's variable for its register (`t0`, `s1`, `u2`,
//! `u2_counter`, `cb0_0`), and put each vertex input at its register's location. `vkd3d-compiler`
//! does.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hlslc::reflection::{Bank, Port};
use hlslc::spirv::{DescriptorType, Register, Varying};
use hlslc::{Flags, Profile, ShaderKind};
use hlslc_dxbc::{Container, signature};
use spirv::{Decoration, Dim, Op, StorageClass};

use super::shaders::{Descriptor, Module};

/// Runs `command` with `options` after it, and gives what it wrote. In the command, `{in}` stands
/// for a file that holds `bytes`, and `{out}` for the file to write.
pub fn run(command: &str, options: &[String], bytes: &[u8], scratch: &Path) -> Result<Vec<u8>> {
    let input = scratch.join("in");
    let output = scratch.join("out");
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

/// A profile and flags as FXC and DXC spell them.
pub fn fxc_options(profile: Profile, flags: Flags) -> Vec<String> {
    const SWITCHES: [(Flags, &str); 9] = [
        (Flags::NATIVE_16_BIT_TYPES, "-enable-16bit-types"),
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
    let mut options = vec!["-T".to_owned(), profile.to_string()];
    for (flag, switch) in SWITCHES {
        if flags.contains(flag) {
            options.push(switch.to_owned());
        }
    }
    options
}

/// The words of a module before its first instruction.
const HEADER_WORDS: usize = 5;
/// The `Sampled` operand of an image that is used without a sampler.
const STORAGE_IMAGE: u32 = 2;

/// The types that a descriptor can have, and pointers to them.
enum Type {
    Pointer { class: u32, pointee: u32 },
    Sampler,
    Image { is_buffer: bool, is_storage: bool },
    Struct,
}

/// What a module declares, by id.
#[derive(Default)]
struct Declarations {
    names: HashMap<u32, String>,
    types: HashMap<u32, Type>,
    variable_types: HashMap<u32, u32>,
    /// The structs that have the decoration `BufferBlock`.
    buffer_blocks: Vec<u32>,
    /// Each variable that has a binding, and the position of that number among the module's words.
    bindings: Vec<(u32, usize)>,
}

impl Declarations {
    /// Notes an instruction whose last word is at the position `last`.
    fn note(&mut self, op: Op, operands: &[u32], last: usize) {
        match (op, operands) {
            (Op::Name, &[id, ref text @ ..]) => {
                let bytes = text.iter().flat_map(|word| word.to_le_bytes());
                let name = bytes.take_while(|&byte| byte != 0).map(char::from);
                self.names.insert(id, name.collect());
            }
            (Op::Decorate, &[id, decoration, ..]) => match Decoration::from_u32(decoration) {
                Some(Decoration::Binding) => self.bindings.push((id, last)),
                Some(Decoration::BufferBlock) => self.buffer_blocks.push(id),
                _ => {}
            },
            (Op::Variable, &[ty, id, ..]) => {
                self.variable_types.insert(id, ty);
            }
            (Op::TypePointer, &[id, class, pointee]) => {
                self.types.insert(id, Type::Pointer { class, pointee });
            }
            (Op::TypeImage, &[id, _, dimension, _, _, _, sampled, ..]) => {
                let image = Type::Image {
                    is_buffer: dimension == Dim::DimBuffer as u32,
                    is_storage: sampled == STORAGE_IMAGE,
                };
                self.types.insert(id, image);
            }
            (Op::TypeSampler, &[id]) => {
                self.types.insert(id, Type::Sampler);
            }
            (Op::TypeStruct, &[id, ..]) => {
                self.types.insert(id, Type::Struct);
            }
            _ => {}
        }
    }

    /// Gives `None` for an array of descriptors.
    fn descriptor_type(&self, variable: u32) -> Option<DescriptorType> {
        let pointer = self.types.get(self.variable_types.get(&variable)?)?;
        let &Type::Pointer { class, pointee } = pointer else {
            return None;
        };
        let is_uniform =
            class == StorageClass::Uniform as u32 && !self.buffer_blocks.contains(&pointee);
        Some(match *self.types.get(&pointee)? {
            Type::Sampler => DescriptorType::Sampler,
            Type::Image {
                is_buffer,
                is_storage,
            } => match (is_buffer, is_storage) {
                (false, false) => DescriptorType::SampledImage,
                (false, true) => DescriptorType::StorageImage,
                (true, false) => DescriptorType::UniformTexelBuffer,
                (true, true) => DescriptorType::StorageTexelBuffer,
            },
            _ if is_uniform => DescriptorType::UniformBuffer,
            _ => DescriptorType::StorageBuffer,
        })
    }
}

/// Reads a valid module's declarations. On the way it moves every descriptor to set 0, and fills in
/// the sample count.
fn scan_and_patch(words: &mut [u32], samples: u32) -> Declarations {
    let mut declarations = Declarations::default();
    let mut start = HEADER_WORDS;
    while let Some(&first) = words.get(start) {
        // An instruction's first word has its length in the high half and its opcode in the low.
        let end = start + (first >> 16) as usize;
        match (Op::from_u32(first & 0xffff), &mut words[start + 1..end]) {
            (Some(Op::Decorate), [_, decoration, set])
                if *decoration == Decoration::DescriptorSet as u32 =>
            {
                *set = 0
            }
            // The sample count is the only value that a translator of DXBC has to leave open.
            (Some(Op::SpecConstant), [_, _, value]) => *value = samples,
            (Some(op), operands) => declarations.note(op, operands, end - 1),
            (None, _) => {}
        }
        start = end;
    }
    declarations
}

/// Reads the interface of a valid module that a translator made from `dxbc`, and moves its
/// descriptors to bindings that all stages agree on.
pub fn import_module(mut words: Vec<u32>, dxbc: &[u8], samples: u32) -> Result<Module> {
    let declarations = scan_and_patch(&mut words, samples);
    let mut descriptors = Vec::new();
    for &(variable, position) in &declarations.bindings {
        let name = declarations
            .names
            .get(&variable)
            .context("a resource has no name")?;
        let register =
            register_named(name).with_context(|| format!("'{name}' names no register"))?;
        let counter = name.ends_with("_counter");
        let ty = declarations
            .descriptor_type(variable)
            .with_context(|| format!("'{name}' is an array of descriptors"))?;
        // Each index has eight bindings: a resource and a counter for each of the four banks.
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
    Ok(Module {
        words: words.into(),
        inputs: vertex_inputs(dxbc)?,
        descriptors,
    })
}

/// The input signature, with each register's number as its location.
fn vertex_inputs(dxbc: &[u8]) -> Result<Vec<Varying>> {
    let elements = signature::read(&Container::parse(dxbc)?, Port::Input, ShaderKind::Vertex)?;
    let mut inputs = Vec::new();
    for element in elements.iter().flatten() {
        if let Some(register) = element.register {
            inputs.push(Varying::new(&element.semantic, element.index, register));
        }
    }
    Ok(inputs)
}

fn register_named(name: &str) -> Option<Register> {
    let (bank, rest) = name.split_at(name.find(|character: char| character.is_ascii_digit())?);
    let bank: Bank = bank.parse().ok()?;
    let mut parts = rest.split('_');
    let mut index = parts.next()?.parse().ok()?;
    if bank == Bank::ConstantBuffer {
        // In `cb0_3`, 0 is the number of the range and 3 that of the register.
        index = parts
            .next()
            .and_then(|register| register.parse().ok())
            .unwrap_or(index);
    }
    Some(Register {
        bank,
        space: 0,
        index,
    })
}
