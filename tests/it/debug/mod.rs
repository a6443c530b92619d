//! Debug data for DXBC and Direct3D 9: that it leaves the code alone, and what it says.

mod direct3d9;
mod source;
mod truth;

use hlslc::{Flags, NoIncludes, Options, Profile, Source};
use hlslc_dxbc::{Container, Tag};
use hlslc_pdb::Annotations;

use self::source::{Shader, Style};

fn options(profile: &str, flags: Flags) -> Options {
    Options::new(Profile::parse(profile).unwrap()).flags(flags)
}

#[track_caller]
fn compile(profile: &str, flags: Flags, text: &str) -> Vec<u8> {
    let source = Source::new("a.hlsl", text.as_bytes());
    match hlslc::compile(source, &options(profile, flags), &mut NoIncludes) {
        Ok(output) => output.bytes,
        Err(error) => panic!("{error}\n{text}"),
    }
}

fn chunk(binary: &[u8], tag: Tag) -> Option<&[u8]> {
    Some(Container::parse(binary).unwrap().find(tag)?.data)
}

fn annotations(binary: &[u8]) -> Annotations {
    hlslc_pdb::read(chunk(binary, Tag::SPDB).unwrap()).unwrap()
}

#[track_caller]
fn listing(binary: &[u8]) -> String {
    hlslc::disassemble(binary, Default::default()).unwrap()
}

/// The listing from the profile on, without what debug data adds to it.
fn bare_code(binary: &[u8]) -> Vec<String> {
    let listing = listing(binary);
    let code = listing.lines().map(|line| line.split("//").next().unwrap());
    let code = code.map(str::trim).filter(|it| !it.is_empty());
    let code = code.filter(|line| !line.starts_with("#line"));
    code.map(String::from).collect()
}

const SHADE: &str = "struct Surface { float3 normal; float rough; Texture2D unused; int2 id; };
float shade(Surface s, float3 l)
{
    float d = dot(s.normal, l);
    return max(d, 0.0) * s.rough;
}
float3 light; int count;
float4 main(float3 n : NORMAL, float2 uv : TEXCOORD) : SV_Target
{
    Surface surface;
    surface.normal = normalize(n);
    surface.rough = 0.5;
    surface.id = count;
    float weights[3] = { uv.x, uv.y, 2 };
    float lit = shade(surface, light);
    return lit * weights[surface.id.y];
}
";

#[test]
fn debug_data_never_changes_the_code() {
    let style = Style {
        branch: None,
        has_flags: true,
    };
    let mut compared = 0;
    for seed in 0..12 {
        let text = Shader::random(seed, style).text;
        for (profile, level) in [
            ("ps_5_0", Flags::empty()),
            ("ps_4_0", Flags::SKIP_OPTIMISATION),
            ("ps_3_0", Flags::empty()),
        ] {
            let [plain, described] = [level, level | Flags::DEBUG].map(|flags| {
                let source = Source::new("a.hlsl", text.as_bytes());
                let output = hlslc::compile(source, &options(profile, flags), &mut NoIncludes);
                output.ok().map(|it| bare_code(&it.bytes))
            });
            compared += usize::from(plain.is_some());
            assert_eq!(plain, described, "{profile}\n{text}");
        }
    }
    assert!(compared > 24);
}

#[test]
fn a_listing_names_the_variables_in_registers() {
    let binary = compile("ps_5_0", Flags::DEBUG | Flags::SKIP_OPTIMISATION, SHADE);
    let listing = listing(&binary);
    for expected in [
        "//   v0.x <- n.x; v0.y <- n.y; v0.z <- n.z; \n",
        "o0.w <- <main return value>.w; \n//   x0 <- weights\n",
        "<- surface.normal.z\n",
        "l(0.500000)  // r0.w <- surface.rough\n",
        "cb0[0].w  // r1.x <- surface.id.x; r1.x <- surface.id.y\n",
        "\n#line 4\ndp3 ",
    ] {
        assert!(listing.contains(expected), "{expected} in {listing}");
    }
    let mut bare = hlslc::ListingOptions::default();
    bare.without_debug_data = true;
    let bare = hlslc::disassemble(&binary, bare).unwrap();
    assert!(!bare.contains("#line") && !bare.contains("<-"), "{bare}");
}

#[test]
fn unoptimised_code_has_an_instruction_for_each_assignment_and_keeps_its_variables() {
    let text = "float4 tint; float unused;
        float main(float x : X) : SV_Target {
            float scale = 2;
            float red = tint.r;
            float sum = x + 1;
            float same = sum;
            float negated = -same;
            float never = unused * x;
            return (negated + 3) * scale * red;
        }";
    let binary = compile("ps_5_0", Flags::DEBUG | Flags::SKIP_OPTIMISATION, text);
    let pdb = annotations(&binary);
    let mut lines: Vec<u32> = pdb.lines.values().map(|it| it.line).collect();
    lines.dedup();
    assert_eq!(lines, [3, 4, 5, 6, 7, 9]);
    // The last is the `ret`, and the one before it the end of the last statement.
    let last = *pdb.lines.keys().nth_back(1).unwrap();
    let at_end = pdb.variables.iter().filter(|it| it.code.contains(&last));
    let mut names: Vec<&str> = at_end.map(|it| it.name.as_str()).collect();
    names.sort_unstable();
    let result = "<main return value>";
    assert_eq!(
        names,
        [result, "negated", "red", "same", "scale", "sum", "x"]
    );
    assert!(listing(&binary).contains("Size:     4 [unused]"));
}

/// The lines of the instructions that have the constant `value`, at `/Od`.
#[track_caller]
fn lines_with(text: &str, value: &str) -> Vec<u32> {
    let binary = compile("ps_5_0", Flags::DEBUG | Flags::SKIP_OPTIMISATION, text);
    let mut found = Vec::new();
    let pdb = annotations(&binary);
    let mut places = pdb.lines.values();
    let code = bare_code(&binary);
    let is_code = |it: &&String| !it.starts_with("dcl_") && !it.starts_with('{');
    for instruction in code[1..].iter().filter(is_code) {
        let line = places.next().unwrap().line;
        if instruction.contains(&format!("l({value}")) {
            found.push(line);
        }
    }
    found
}

#[test]
fn an_early_return_has_its_own_line() {
    let text = "float4 a[3];
        float pick(uint i) {
            if (i > 2)
                return -1;
            float x = sqrt(a[i].x);
            if (x > 9)
                return -2;
            return sin(x);
        }
        float main(uint i : I) : SV_Target { return pick(i) * 3; }";
    // The second `if` passes on the result so far, which nothing reads on that path.
    assert_eq!(lines_with(text, "-1.0"), [6, 4]);
    assert_eq!(lines_with(text, "-2.0"), [7]);
}

#[test]
fn constant_stores_to_an_array_that_becomes_a_table_have_their_lines() {
    let text = "float main(uint i : I) : SV_Target {
            float k[2];
            k[0] = 6;
            k[1] = 7;
            return k[i];
        }";
    assert_eq!(lines_with(text, "6.0"), [3]);
    assert_eq!(lines_with(text, "7.0"), [4]);
    let binary = compile("ps_5_0", Flags::DEBUG | Flags::SKIP_OPTIMISATION, text);
    let names = Vec::from_iter(annotations(&binary).variables.into_iter().map(|it| it.name));
    assert!(names.iter().any(|it| it == "k[1]"), "{names:?}");
}

#[test]
fn an_array_is_described_from_its_first_stored_byte_to_its_last() {
    // FXC's flags, offset and size.
    for (read, name, fields) in [
        ("y", "a[0].y", [5, 4, 20]),
        ("yz", "a[0].y", [5, 4, 24]),
        ("x", "a", [1, 0, 20]),
        ("xz", "a", [1, 0, 28]),
    ] {
        let text = format!(
            "float main(float3 v : V, uint n : N) : SV_Target {{
                float3 a[2] = {{ v + 1, v + 2 }};
                return dot(a[n].{read}, a[n].{read});
            }}"
        );
        let binary = compile("ps_5_0", Flags::DEBUG | Flags::SKIP_OPTIMISATION, &text);
        assert!(
            listing(&binary).contains(&format!("x0 <- {name}\n")),
            "{read}"
        );
        const RANGE_IN_INDEXABLE_TEMP: [u16; 2] = [0x1150, 3];
        let halves = RANGE_IN_INDEXABLE_TEMP.into_iter().chain(fields);
        let record: Vec<u8> = halves.flat_map(u16::to_le_bytes).collect();
        assert!(
            binary.windows(record.len()).any(|it| it == record),
            "{read}"
        );
    }
}

#[test]
fn inlined_code_has_the_callee_s_line_however_it_was_inlined() {
    let text = "float inner(float x) {
            return sin(x);
        }
        float outer(float x) {
            [branch] if (x > 1) return 0;
            return sqrt(inner(x));
        }
        float main(float x : X) : SV_Target {
            return exp2(outer(x));
        }";
    let pdb = annotations(&compile("ps_5_0", Flags::DEBUG, text));
    let places: Vec<_> = pdb.lines.values().map(|it| (it.line, it.depth)).collect();
    for place in [(2, 2), (5, 1), (6, 1), (9, 0)] {
        assert!(places.contains(&place), "{place:?} in {places:?}");
    }
}

#[test]
fn doubles_matrices_and_the_patches_of_a_hull_shader_have_their_places() {
    let flags = Flags::DEBUG | Flags::SKIP_OPTIMISATION;
    let text = "float4 u; float main(float x : X) : SV_Target {
        double2 d = u.xy * x; row_major float2x3 r = { u.xyz * x, u.yzw * x }; float2x3 c = r * x;
        return (float)(d.x + d.y) + r._m12 + c._m10; }";
    let pdb = annotations(&compile("ps_5_0", flags, text));
    let register = |name: &str| {
        let found = pdb.variables.iter().find(|it| it.name == name);
        found.unwrap_or_else(|| panic!("no {name}")).register
    };
    assert!(
        ["d.x", "d.y"]
            .map(register)
            .iter()
            .all(|it| it.component % 2 == 0)
    );
    assert_ne!(register("r._m12"), register("c._m10"));

    let text = "struct V { float3 p : P; };
        struct C { float e[3] : SV_TessFactor; float i : SV_InsideTessFactor; };
        C factors(InputPatch<V, 3> patch) { float k = patch[1].p.y * 2; return (C)k; }
        [domain(\"tri\")] [partitioning(\"integer\")] [outputtopology(\"triangle_cw\")]
        [outputcontrolpoints(3)] [patchconstantfunc(\"factors\")]
        V main(InputPatch<V, 3> patch, uint i : SV_OutputControlPointID) {
            V v; v.p = patch[i].p * 2; return v; }";
    let listing = listing(&compile("hs_5_0", flags, text));
    for expected in ["vOutputControlPointID.x <- i", "\n#line 3\n", "r0.x <- k"] {
        assert!(listing.contains(expected), "{expected} in {listing}");
    }
}

#[test]
fn the_pdb_has_the_sources_and_the_options_and_is_the_same_from_any_folder() {
    let build = |folder: &str| {
        let name = format!("{folder}/a.hlsl");
        let text = "#line 7 \"other.h\"\nfloat main() : SV_Target { return K; } // caf\u{e9}";
        let options = options("ps_5_0", Flags::DEBUG)
            .define("K", "2")
            .debug_prefix("/", "wrong/")
            .debug_prefix(folder.replace('/', "\\"), "src");
        let source = Source::new(&name, text.as_bytes());
        let output = hlslc::compile(source, &options, &mut NoIncludes);
        (output.unwrap().bytes, text)
    };
    let (binary, text) = build("/home/one");
    assert!(binary == build("/srv/checkout/two").0);
    let pdb = annotations(&binary);
    let files = pdb.files.iter().map(|it| (&*it.name, it.text.as_deref()));
    let expected = [("src/a.hlsl", Some(text.as_bytes())), ("other.h", None)];
    assert_eq!(files.collect::<Vec<_>>(), expected);
    let options = pdb
        .environment
        .iter()
        .map(|(key, value)| format!("{key}={value}"));
    assert_eq!(
        options.collect::<Vec<_>>(),
        [
            "hlslFlags=0x1",
            "hlslTarget=ps_5_0",
            "hlslEntry=main",
            "hlslDefines= /DK=2"
        ]
    );
}

#[test]
fn the_debug_name_follows_the_sources_or_the_code_and_outlives_stripping() {
    let name = |flag, text: &str| {
        let source = Source::new("a.hlsl", text.as_bytes());
        let options = options("ps_5_0", Flags::DEBUG | flag).strip(hlslc::Strip::DEBUG);
        let binary = hlslc::compile(source, &options, &mut NoIncludes)
            .unwrap()
            .bytes;
        assert_eq!(chunk(&binary, Tag::SPDB), None);
        chunk(&binary, Tag::ILDN).map(Vec::from)
    };
    let commented = format!("{SHADE}// more");
    let [source, binary] = [Flags::DEBUG_NAME_FOR_SOURCE, Flags::DEBUG_NAME_FOR_BINARY];
    assert_ne!(name(source, SHADE), name(source, &commented));
    assert_eq!(name(binary, SHADE), name(binary, &commented));
    assert_ne!(
        name(binary, SHADE),
        name(binary, &SHADE.replace("0.5", "0.25"))
    );
    assert!(name(binary, SHADE).unwrap().ends_with(b".pdb\0\0\0\0"));
    assert_eq!(name(Flags::empty(), SHADE), None);
    let both = options("ps_5_0", Flags::DEBUG | source | binary);
    let refused = hlslc::compile(
        Source::new("a.hlsl", SHADE.as_bytes()),
        &both,
        &mut NoIncludes,
    );
    assert!(refused.unwrap_err().to_string().contains("not both"));
}

#[test]
fn a_damaged_pdb_is_refused_or_read_and_never_panics() {
    let binary = compile("ps_5_0", Flags::DEBUG | Flags::SKIP_OPTIMISATION, SHADE);
    let pdb = chunk(&binary, Tag::SPDB).unwrap();
    let mut random = fastrand::Rng::with_seed(0);
    let in_use: Vec<usize> = (0..pdb.len()).filter(|&at| pdb[at] != 0).collect();
    let mut refused = 0;
    for _ in 0..1000 {
        let mut damaged = pdb.to_vec();
        for _ in 0..4 {
            let at = in_use[random.usize(..in_use.len())] | random.usize(..4);
            damaged[at] = random.u8(..);
        }
        refused += usize::from(hlslc_pdb::read(&damaged).is_err());
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn direct3d_9_code_has_the_debug_comment() {
    let text = "float3 light;
        float4 main(float3 n : TEXCOORD) : SV_Target {
            float3 scaled = n * light;
            // Two lines further need no mark.

            return dot(scaled, scaled.zxy);
        }";
    for profile in ["ps_3_0", "ps_2_0", "ps_4_0_level_9_1"] {
        let listing = listing(&compile(profile, Flags::DEBUG, text));
        for expected in [
            ".xyz  // n<0,1,2>\n",
            "#line 3 \"a.hlsl\"\n    mul r0.xyz, ",
            "  // ::scaled<0,1,2>\n\n#line 6\n",
            "  // ::main<0,1,2,3>\n",
        ] {
            assert!(listing.contains(expected), "{expected} in {listing}");
        }
    }
    // Each instruction's record has its offset, which the comment itself has moved.
    let binary = compile(
        "ps_1_4",
        Flags::DEBUG,
        "float4 main(float4 c : COLOR) : COLOR { return c * c; }",
    );
    let word = |at: usize| u32::from_le_bytes(*binary[at..].first_chunk().unwrap()) as usize;
    assert_eq!(&binary[8..12], b"DBUG");
    let [count, records] = [word(12 + 20), 12 + word(12 + 24)];
    const MUL: usize = 5;
    assert_eq!((count, word(records), word(word(records + 4))), (1, 1, MUL));
}
