//! Debug data. DXC's disassembler gives the same lines and variables for these containers.

use hlslc::Flags;
use hlslc::internal::Invocation;
use hlslc_backend_dxil::llvm::debug::{DebugKind, Field};
use hlslc_backend_dxil::llvm::{Instruction, Metadata, MetadataId, Module, Value};
use hlslc_backend_dxil::operations::Opcode;
use hlslc_backend_dxil::{parts, pdb};
use hlslc_dxbc::{Container, Tag};

use super::{Shader, code};

const SOURCE: &str = "struct Pair { float2 uv; double weight; };
float root(float square) {
    return sqrt(square);
}
float4 main(float2 a : A, uint k : K) : SV_Target {
    Pair pair = { sin(a.x), 2, 0.5 };
    float2 table[2] = { a, a.yx };
    table[k] = 1;
    float length = root(pair.uv.x);
    return float4(length, table[0], pair.uv.y);
}";

/// The module with debug data.
struct Described(Module);

impl Described {
    fn new(text: &str) -> Self {
        let shader = Shader::with_flags("ps_6_0", Flags::DEBUG | Flags::SKIP_OPTIMISATION, text);
        let part = Container::parse(&shader.bytes).unwrap().find(Tag::ILDB);
        Self(parts::read_program(part.unwrap()).unwrap().0)
    }

    fn insts(&self) -> impl Iterator<Item = &Instruction> {
        let bodies = self.0.functions.iter().flat_map(|(_, it)| &it.body);
        bodies.flat_map(|body| body.placed().map(|(_, inst)| inst))
    }

    fn field(&self, node: MetadataId, name: &str) -> Field {
        let Metadata::Debug(node) = &self.0.metadata[node] else {
            panic!("{node:?} is no debug node");
        };
        node.described().find(|it| it.0 == name).unwrap().2
    }

    fn node(&self, node: MetadataId, name: &str) -> Option<MetadataId> {
        match self.field(node, name) {
            Field::Node(id) => id,
            Field::Number(_) => panic!("{name} is a number"),
        }
    }

    fn name(&self, node: MetadataId) -> &str {
        self.0.metadata_string(self.node(node, "name")).unwrap()
    }

    /// The function and the line of the first call of `opcode`, and of each call around that.
    fn stack(&self, opcode: Opcode) -> Vec<(&str, Field)> {
        let is_it = |inst: &&_| Opcode::of(&self.0, inst).is_some_and(|it| it.0 == opcode);
        let (_, innermost) = self.insts().find(is_it).unwrap().attachments[0];
        let locations = std::iter::successors(Some(innermost), |&it| self.node(it, "inlinedAt"));
        let frame = |it| {
            (
                self.name(self.node(it, "scope").unwrap()),
                self.field(it, "line"),
            )
        };
        locations.map(frame).collect()
    }

    /// What each call of `llvm.dbg` says of a variable: where a piece of it starts, in bits, and
    /// what holds that.
    fn pieces(&self, variable: &str) -> Vec<(u64, String)> {
        let body = self.0.functions.iter().find_map(|it| it.1.body.as_ref());
        let piece = |inst: &Instruction| {
            let [
                _,
                value,
                ..,
                Value::Metadata(described),
                Value::Metadata(expression),
            ] = inst.operands[..]
            else {
                return None;
            };
            let start = match &self.0.metadata[expression] {
                Metadata::Debug(node) if node.kind == DebugKind::Expression => node.fields.get(1),
                other => panic!("{other:?}"),
            };
            let held = match value {
                Value::Described(id) => match Opcode::of(&self.0, &body.unwrap().insts[id]) {
                    Some((opcode, _)) => format!("{opcode:?}"),
                    None => "memory".into(),
                },
                Value::Metadata(id) => {
                    format!("{:#x}", self.0.number(self.0.metadata_value(Some(id))?)?)
                }
                other => panic!("{other:?}"),
            };
            let start = if let Some(&Field::Number(bits)) = start {
                bits
            } else {
                0
            };
            (self.name(described) == variable).then_some((start, held))
        };
        self.insts().filter_map(piece).collect()
    }
}

#[test]
fn an_instruction_has_its_line_and_the_calls_around_it() {
    let module = Described::new(SOURCE);
    assert_eq!(module.stack(Opcode::Sin), [("main", 6.into())]);
    assert_eq!(
        module.stack(Opcode::Sqrt),
        [("root", 3.into()), ("main", 9.into())]
    );
}

#[test]
fn each_piece_of_a_variable_has_its_value() {
    let module = Described::new(SOURCE);
    #[rustfmt::skip]
    let expected: [(_, &[_]); 5] = [
        ("a", &[(0, "LoadInput"), (32, "LoadInput")]),
        ("pair", &[(0, "Sin"), (32, "0x40000000"), (64, "0x3fe0000000000000")]),
        ("table", &[(0, "memory"), (32, "memory")]),
        ("square", &[(0, "Sin")]),
        ("length", &[(0, "Sqrt")]),
    ];
    for (name, pieces) in expected {
        let found = module.pieces(name);
        let found: Vec<_> = found.iter().map(|(at, held)| (*at, &**held)).collect();
        assert_eq!(found, pieces, "{name}");
    }
}

#[test]
fn debug_data_does_not_change_the_code() {
    let library = "export float twice(float a) { float b = a * 2; return b; }";
    for (profile, text) in [
        ("ps_6_0", SOURCE),
        ("cs_6_6", code::LOOPS),
        ("lib_6_3", library),
    ] {
        for flags in [Flags::empty(), Flags::SKIP_OPTIMISATION] {
            let plain = Shader::with_flags(profile, flags, text);
            let described = Shader::with_flags(profile, flags | Flags::DEBUG, text);
            assert_eq!(plain.part(parts::DXIL), described.part(parts::DXIL));
            assert_eq!(plain.part(parts::HASH), described.part(parts::HASH));
            assert!(described.listing().contains("!DILocation(line: "));
        }
    }
}

/// The parts of the container and of the PDB that concern debugging.
fn debug_parts(options: &str) -> [String; 2] {
    let words: Vec<_> = options.split(' ').chain(["-T", "ps_6_0"]).collect();
    let job = Invocation::parse_embedded(&words, "a.hlsl").unwrap();
    let built = job
        .run_embedded(SOURCE.as_bytes(), None, &mut |_| None)
        .unwrap();
    let pdb = job.pdb(&built.output.bytes).unwrap().unwrap();
    let has_source = pdb.windows(12).any(|it| it == b"sqrt(square)");
    assert_eq!(
        has_source,
        options.contains("-Zs"),
        "bitcode has no plain text"
    );
    [built.edited, pdb::container(&pdb).unwrap()].map(|bytes| {
        let container = Container::parse(&bytes).unwrap();
        let wanted = ["ILDB", "ILDN", "SRCI", "PRIV"].into_iter();
        let has = |name: &&str| {
            container
                .chunks
                .iter()
                .any(|it| it.tag.0 == name.as_bytes())
        };
        wanted.filter(has).collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn options_say_where_the_debug_data_goes() {
    assert_eq!(debug_parts("-Zi"), ["ILDN", "ILDB ILDN"]);
    assert_eq!(debug_parts("-Zi -Qembed_debug"), ["ILDB ILDN", "ILDB ILDN"]);
    assert_eq!(debug_parts("-Zs"), ["ILDN", "ILDN SRCI"]);
    assert_eq!(
        debug_parts("-Zs -Qpdb_in_private"),
        ["ILDN PRIV", "ILDN SRCI"]
    );
}
