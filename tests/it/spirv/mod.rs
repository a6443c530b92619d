//! What a SPIR-V module declares. What it computes is checked on a device, by `xtask/shader-tests`.

mod bindings;
mod code;
mod debug;
mod interface;
mod numbering;
mod opengl;
mod stages;
mod structs;

use ::spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op};
use hlslc::reflection::Bank;
use hlslc::spirv::Options as SpirvOptions;
use hlslc::spirv::{
    Binding, Capture, DescriptorType, Interface, PushConstants, Register, Shift, Slot, Usage,
    Varying, Vulkan,
};
use hlslc::{Error, Flags, NoIncludes, Options, Output, Profile, Source, Strip};

/// A module, taken apart.
#[derive(Debug)]
struct Module {
    version: u32,
    instructions: Vec<(Op, Vec<u32>)>,
    interface: Interface,
    warnings: Vec<String>,
}

impl From<Output> for Module {
    fn from(output: Output) -> Self {
        const HEADER_WORDS: usize = 5;
        let (chunks, _) = output.bytes.as_chunks();
        let words: Vec<u32> = chunks.iter().copied().map(u32::from_le_bytes).collect();
        let mut rest = &words[HEADER_WORDS..];
        let mut instructions = Vec::new();
        while let Some(&first) = rest.first() {
            let (instruction, after) = rest.split_at(first as usize >> 16);
            instructions.push((
                Op::from_u32(first & 0xffff).unwrap(),
                instruction[1..].to_vec(),
            ));
            rest = after;
        }
        let warnings = output
            .warnings
            .iter()
            .map(|warning| warning.message.clone())
            .collect();
        Self {
            version: words[1],
            instructions,
            interface: output.spirv_interface.unwrap(),
            warnings,
        }
    }
}

/// The string that `words` start with.
fn text(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    String::from_utf8(bytes.take_while(|&byte| byte != 0).collect()).unwrap()
}

impl Module {
    /// The operands of each instruction with this opcode.
    fn all(&self, wanted: Op) -> impl Iterator<Item = &[u32]> {
        self.instructions
            .iter()
            .filter(move |(op, _)| *op == wanted)
            .map(|(_, operands)| &operands[..])
    }

    fn has(&self, op: Op) -> bool {
        self.all(op).next().is_some()
    }

    fn needs(&self, capability: Capability) -> bool {
        self.all(Op::Capability)
            .any(|operands| operands == [capability as u32])
    }

    fn names(&self) -> Vec<String> {
        self.all(Op::Name)
            .map(|operands| text(&operands[1..]))
            .collect()
    }

    /// The first id that is called `name`.
    #[track_caller]
    fn id(&self, name: &str) -> u32 {
        let mut names = self.all(Op::Name);
        names
            .find(|operands| text(&operands[1..]) == name)
            .expect(name)[0]
    }

    /// The operand of a decoration on the variable called `name`.
    fn decoration(&self, name: &str, wanted: Decoration) -> Option<u32> {
        let id = self
            .all(Op::Name)
            .find(|operands| text(&operands[1..]) == name)?[0];
        self.all(Op::Decorate)
            .find(|operands| operands[..2] == [id, wanted as u32])
            .map(|operands| operands[2])
    }

    /// Each descriptor's name, set and binding, by name. The module and its interface must agree on
    /// them.
    fn slots(&self) -> Vec<(&str, u32, u32)> {
        let mut slots = Vec::new();
        for descriptor in &self.interface.descriptors {
            let name = descriptor.name.as_str();
            let Slot { set, binding } = descriptor.slot;
            let decorated = [Decoration::DescriptorSet, Decoration::Binding]
                .map(|which| self.decoration(name, which));
            assert_eq!(decorated, [Some(set), Some(binding)], "{name}");
            slots.push((name, set, binding));
        }
        slots.sort_unstable();
        slots
    }
}

fn options(profile: &str) -> Options {
    Options::new(Profile::parse(profile).unwrap())
}

fn try_compile(
    source: &str,
    options: Options,
    set: impl FnOnce(&mut SpirvOptions),
) -> Result<Module, Error> {
    let mut target = SpirvOptions::default();
    set(&mut target);
    hlslc::compile(
        Source::new("a.hlsl", source.as_bytes()),
        &options.spirv(target),
        &mut NoIncludes,
    )
    .map(Module::from)
}

#[track_caller]
fn compile(profile: &str, source: &str, set: impl FnOnce(&mut SpirvOptions)) -> Module {
    try_compile(source, options(profile), set).unwrap()
}

#[track_caller]
fn through_bytecode(profile: &str, source: &str) -> Module {
    let bytecode = hlslc::compile(
        Source::new("a.hlsl", source.as_bytes()),
        &options(profile),
        &mut NoIncludes,
    )
    .unwrap();
    hlslc::translate(&bytecode.bytes, &Options::for_bytecode())
        .unwrap()
        .into()
}

const FLOW: &str = "uint count; RWBuffer<uint> results;
[numthreads(1, 1, 1)] void main(uint3 thread : SV_DispatchThreadID) {
    [loop] for (uint i = 0; i < count; ++i)
        [forcecase] switch (i) { case 3: results[0] = thread.x; break; default: results[i] = 1; break; }
}";

fn register(bank: Bank, index: u32) -> Register {
    Register {
        bank,
        space: 0,
        index,
    }
}

#[test]
fn variables_and_blocks_are_named_unless_stripped() {
    let names = compile("cs_5_0", FLOW, |_| {}).names();
    let wanted = "count results thread branch0_true branch0_false branch0_merge loop0_header loop0_body loop0_continue
        loop0_merge switch0_case3 switch0_default switch0_merge";
    for name in wanted.split_whitespace() {
        assert!(
            names.iter().any(|it| it == name),
            "{name} is not among {names:?}"
        );
    }
    let stripped = try_compile(
        FLOW,
        options("cs_5_0").flags(Flags::DEBUG).strip(Strip::DEBUG),
        |_| {},
    )
    .unwrap();
    assert!(!stripped.has(Op::Name) && !stripped.has(Op::Line) && !stripped.has(Op::String));
}

#[test]
fn debug_data_gives_each_instruction_its_line() {
    let module = try_compile(FLOW, options("cs_5_0").flags(Flags::DEBUG), |_| {}).unwrap();
    let store = module
        .instructions
        .iter()
        .position(|(op, _)| *op == Op::ImageWrite)
        .unwrap();
    let (_, line) = module.instructions[..store]
        .iter()
        .rfind(|(op, _)| *op == Op::Line)
        .unwrap();
    let file = module
        .all(Op::String)
        .find(|operands| operands[0] == line[0])
        .unwrap();
    assert_eq!((text(&file[1..]).as_str(), line[1]), ("a.hlsl", 4));
    assert!(!compile("cs_5_0", FLOW, |_| {}).has(Op::Line));
}

#[test]
fn each_vulkan_has_its_version_and_entry_point() {
    let versions = [
        (Vulkan::V1_0, 0x10000),
        (Vulkan::V1_1, 0x10300),
        (Vulkan::V1_2, 0x10500),
        (Vulkan::V1_3, 0x10600),
    ];
    for (vulkan, version) in versions {
        let module = compile("cs_5_0", FLOW, |it| {
            it.vulkan = vulkan;
            it.entry_point = Some("start".into());
        });
        let entry = module.all(Op::EntryPoint).next().unwrap();
        assert_eq!(
            (module.version, entry[0]),
            (version, ExecutionModel::GLCompute as u32)
        );
        assert_eq!(text(&entry[2..]), "start");
    }
}
