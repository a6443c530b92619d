//! Debug data. `cargo xtask conformance --debug-data` has it validated, and runs the modules.

use std::collections::HashMap;

use hlslc::spirv::DebugInfo;

use super::*;

// Instructions of `NonSemantic.Shader.DebugInfo.100`.
const GLOBAL_VARIABLE: u32 = 18;
const FUNCTION: u32 = 20;
const SCOPE: u32 = 23;
const INLINED_AT: u32 = 25;
const VALUE: u32 = 29;
const SOURCE: u32 = 35;
const SOURCE_CONTINUED: u32 = 102;
const LINE: u32 = 103;
const ENTRY_POINT: u32 = 107;

const LIT: &str = "struct Light { float2 to; int rays; };
float shade(float2 n, Light light) {
    float k = dot(n, light.to);
    return k;
}
float4 main(float2 n : N, uint i : I) : SV_Target {
    Light sun = { 0.5, n.x, 3 };
    float2x2 m = { 1, 2, 3, n.y };
    float table[2] = { n.x, n.y };
    return shade(n, sun) * m[1][1] + table[i];
}";

fn with_debug_data(source: &str, profile: &str, kind: Option<DebugInfo>) -> Module {
    let options = options(profile).flags(Flags::DEBUG | Flags::SKIP_OPTIMISATION);
    try_compile(source, options, |it| it.debug_info = kind).unwrap()
}

/// A module, read as a debugger does.
struct Reader<'a> {
    module: &'a Module,
    /// The opcode of each id that has a type, and its operands after the id.
    definitions: HashMap<u32, (Op, &'a [u32])>,
}

impl<'a> Reader<'a> {
    fn new(module: &'a Module) -> Self {
        let has_type = |op| {
            use Op::*;
            matches!(
                op,
                ExtInst | Constant | Undef | Load | CompositeExtract | Dot
            )
        };
        let typed = module.instructions.iter().filter(|(op, _)| has_type(*op));
        let definitions = typed.map(|(op, words)| (words[1], (*op, &words[2..])));
        Self {
            module,
            definitions: definitions.collect(),
        }
    }

    /// The number and the operands of each instruction of the debugging set.
    fn described(&self) -> impl Iterator<Item = (u32, &'a [u32])> {
        let mut imports = self.module.all(Op::ExtInstImport);
        let set = imports
            .find(|it| text(&it[1..]).contains("DebugInfo"))
            .unwrap()[0];
        let of_set = self.module.all(Op::ExtInst).filter(move |it| it[2] == set);
        of_set.map(|words| (words[3], &words[4..]))
    }

    fn all(&self, wanted: u32) -> impl Iterator<Item = &'a [u32]> {
        let found = self
            .described()
            .filter(move |&(number, _)| number == wanted);
        found.map(|(_, operands)| operands)
    }

    fn string(&self, id: u32) -> String {
        text(&self.module.all(Op::String).find(|it| it[0] == id).unwrap()[1..])
    }

    fn number(&self, id: u32) -> u32 {
        self.definitions[&id].1[0]
    }

    /// That of a function or a variable.
    fn name(&self, id: u32) -> String {
        self.string(self.definitions[&id].1[2])
    }

    /// Each value that is given, as `function: variable[indices] = what`.
    fn values(&self) -> Vec<String> {
        let mut function = String::new();
        let mut values = Vec::new();
        for (number, operands) in self.described() {
            match (number, operands) {
                (SCOPE, &[scope, ..]) => function = self.name(scope),
                (VALUE, &[variable, value, _, ref indices @ ..]) => {
                    let indices: Vec<u32> = indices.iter().map(|&it| self.number(it)).collect();
                    let what = match self.definitions.get(&value) {
                        Some((Op::Constant, bits)) => format!("{:#x}", bits[0]),
                        Some((Op::CompositeExtract, from)) => format!("lane {}", from[1]),
                        other => format!("{:?}", other.map(|(op, _)| op)),
                    };
                    values.push(format!(
                        "{function}: {}{indices:?} = {what}",
                        self.name(variable)
                    ));
                }
                _ => {}
            }
        }
        values
    }
}

#[test]
fn the_source_is_embedded_and_the_code_stays_the_same() {
    let module = with_debug_data(LIT, "ps_6_0", None);
    assert_eq!(text(&module.all(Op::Source).next().unwrap()[3..]), LIT);
    assert!(module.all(Op::Line).any(|operands| operands[1] == 3));

    let options = options("ps_6_0").flags(Flags::SKIP_OPTIMISATION);
    let plain = try_compile(LIT, options, |_| {}).unwrap();
    let code = |module: &Module| {
        let opcodes = module.instructions.iter().map(|&(op, _)| op);
        Vec::from_iter(opcodes.filter(|op| !matches!(op, Op::Source | Op::String | Op::Line)))
    };
    assert_eq!(code(&module), code(&plain));
}

#[test]
fn a_long_source_is_continued() {
    let source = format!("// {}\n{LIT}", "\u{e9}".repeat(300_000));
    let plain = with_debug_data(&source, "ps_6_0", None);
    let first = text(&plain.all(Op::Source).next().unwrap()[3..]);
    assert!(first + &String::from_iter(plain.all(Op::SourceContinued).map(text)) == source);

    let module = with_debug_data(&source, "ps_6_0", Some(DebugInfo::WithSource));
    let reader = Reader::new(&module);
    let pieces = reader.all(SOURCE).chain(reader.all(SOURCE_CONTINUED));
    assert!(String::from_iter(pieces.map(|it| reader.string(it[it.len() - 1]))) == source);
}

#[test]
fn variables_have_their_values_in_their_functions() {
    for profile in ["ps_5_0", "ps_6_0"] {
        let module = with_debug_data(LIT, profile, Some(DebugInfo::WithSource));
        let values = Reader::new(&module).values();
        for wanted in [
            "main: n[1] = lane 1",
            "main: sun[0, 0] = 0x3f000000",
            "main: sun[0, 1] = lane 0",
            "main: sun[1] = 0x3",
            "main: m[1, 0] = 0x40400000",
            "main: m[1, 1] = lane 1",
            "shade: light[0, 1] = lane 0",
            "shade: k[] = Some(Dot)",
        ] {
            assert!(
                values.iter().any(|it| it == wanted),
                "{wanted}: {values:#?}"
            );
        }
    }
}

#[test]
fn calls_lines_arrays_and_options_are_described() {
    let module = with_debug_data(LIT, "ps_6_0", Some(DebugInfo::WithoutSource));
    let reader = Reader::new(&module);
    let names = |wanted| Vec::from_iter(reader.all(wanted).map(|it| reader.string(it[0])));
    assert_eq!(names(FUNCTION), ["main", "shade"]);
    assert_eq!(names(GLOBAL_VARIABLE), ["table"]);
    assert!(reader.all(SOURCE).all(|operands| operands.len() == 1));

    let call = reader.all(INLINED_AT).next().unwrap();
    assert_eq!(
        (reader.number(call[0]), reader.name(call[1])),
        (10, "main".into())
    );
    // `dot(n, light.to)`
    let place = |it: &[u32]| [it[1], it[2], it[3], it[4]].map(|id| reader.number(id));
    assert!(reader.all(LINE).any(|it| place(it) == [3, 3, 15, 30]));
    let arguments = reader.string(reader.all(ENTRY_POINT).next().unwrap()[3]);
    assert!(arguments.starts_with("-spirv -T ps_6_0 -E main") && arguments.contains("-Od"));
}

#[test]
fn scopes_need_debug_data_and_can_be_stripped() {
    let describe = |it: &mut SpirvOptions| it.debug_info = Some(DebugInfo::WithSource);
    let error = try_compile(LIT, options("ps_6_0"), describe).unwrap_err();
    assert!(error.to_string().contains("with debug data"), "{error}");
    let options = options("ps_6_0").flags(Flags::DEBUG).strip(Strip::DEBUG);
    let stripped = try_compile(LIT, options, describe).unwrap();
    assert!(!stripped.has(Op::String) && !stripped.has(Op::Extension));
}
