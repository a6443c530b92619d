//! What each fuzz target does with its input. A finding is a panic, a hang, a runaway allocation or an internal error.

use hlslc::{Error, Flags, NoIncludes, Options, Pack, PackReader, Profile, Source};
use {hlslc_dxbc as dxbc, hlslc_vsir as vsir};

const PROFILES: [&str; 19] = [
    "ps_5_0",
    "ps_6_6",
    "cs_6_6",
    "lib_6_6",
    "vs_5_0",
    "cs_5_0",
    "gs_5_0",
    "hs_5_0",
    "ds_5_0",
    "ps_5_1",
    "ps_4_0",
    "ps_4_0_level_9_1",
    "ps_3_0",
    "vs_2_0",
    "ps_1_4",
    "fx_2_0",
    "fx_5_0",
    "tx_1_0",
    "rootsig_1_1",
];

/// Any error will do but an internal one.
fn orderly<T>(result: Result<T, Error>) -> Option<T> {
    let is_internal = |error: &Error| {
        error
            .diagnostics
            .iter()
            .any(|item| item.code == 0 && item.message.starts_with("internal error:"))
    };
    result
        .inspect_err(|error| assert!(!is_internal(error), "{error}"))
        .ok()
}

pub fn preprocess(text: &[u8]) {
    orderly(hlslc::preprocess(
        Source::new("fuzz.hlsl", text),
        &[("A", "B(1)")],
        &mut NoIncludes,
    ));
}

/// The profile is the first that the text names, as in a comment, or else `ps_5_0`.
pub fn hlsl(text: &[u8]) {
    let named_at = |name: &str| {
        text.windows(name.len())
            .position(|window| window == name.as_bytes())
    };
    let named = PROFILES
        .iter()
        .filter_map(|&name| Some((named_at(name)?, std::cmp::Reverse(name))))
        .min();
    let profile =
        Profile::parse(named.map_or(PROFILES[0], |(_, name)| name.0)).expect("a known profile");
    let mut flags = Flags::empty();
    for (word, flag) in [
        ("-Gec", Flags::BACKWARDS_COMPATIBLE),
        ("-Zi", Flags::DEBUG),
        ("-Od", Flags::SKIP_OPTIMISATION),
    ] {
        flags.set(flag, named_at(word).is_some());
    }
    let mut options = Options::new(profile).flags(flags);
    if named_at("-spirv").is_some() {
        options = options.spirv(Default::default());
    }
    orderly(hlslc::compile(
        Source::new("fuzz.hlsl", text),
        &options,
        &mut NoIncludes,
    ));
}

/// What parses and verifies must print as text that parses.
pub fn vsir(text: &str) {
    if let Ok(program) = vsir::text::parse(text)
        && vsir::verify::verify(&program).is_ok()
    {
        vsir::text::parse(&program.to_string()).expect("printed VSIR parses");
    }
}

/// What parses as a whole pipeline must also parse as a list to insert.
pub fn pipeline(text: &str) {
    let whole = hlslc::Workbench::new().pipeline(text);
    let inserted = hlslc::Workbench::new().insert_after("generic", text);
    assert!(whole.is_err() || inserted.is_ok());
}

fn read(bytes: &[u8]) {
    orderly(hlslc::disassemble(bytes, Default::default()));
    orderly(hlslc::reflect(bytes));
    orderly(hlslc::translate(bytes, &Options::for_bytecode()));
}

/// The checksum is mended, or no mutation would get past it.
pub fn dxbc(bytes: &[u8]) {
    if let Ok(container) = dxbc::Container::parse_unchecked(bytes) {
        let mended = container.to_bytes();
        read(&mended);
        // Any verdict will do.
        _ = hlslc::internal::dxbc::validate(&mended);
    }
}

/// The input is a container, or bitcode alone.
pub fn dxil(bytes: &[u8]) {
    use hlslc_backend_dxil::{bitcode, interface::Interface};
    _ = hlslc_backend_dxil::reflect(bytes).map(|reflection| reflection.signatures());
    if let Ok(module) = bitcode::read(bytes, 0) {
        _ = Interface::read(&module);
        _ = bitcode::read(&bitcode::write(&module), 0);
    } else if let Ok(container) = dxbc::Container::parse_unchecked(bytes) {
        read(&container.to_bytes());
    }
}

pub fn pdb(bytes: &[u8]) {
    _ = hlslc_pdb::read(bytes);
}

pub fn d3d9(bytes: &[u8]) {
    read(bytes);
}

pub fn assembly(text: &str) {
    if let Ok(shader) = hlslc_backend_d3dbc::assemble(text)
        && shader.validate().is_ok()
    {
        hlslc::disassemble(&shader.encode(), Default::default()).expect("valid code is listed");
    }
}

pub fn effect(bytes: &[u8]) {
    let mended = dxbc::Container::parse_unchecked(bytes).map(|container| container.to_bytes());
    orderly(hlslc::disassemble(
        mended.as_deref().unwrap_or(bytes),
        Default::default(),
    ));
}

/// The input is a pack without its final checksum.
pub fn pack(body: &[u8]) {
    let bytes = [body, blake3::hash(body).as_bytes()].concat();
    let Ok(reader) = PackReader::new(&bytes) else {
        assert!(Pack::parse(&bytes).is_err());
        return;
    };
    let in_place = Pack::parse(&bytes);
    for name in reader.names() {
        // Only a compressed block can turn out to be damaged this late.
        match (reader.read(name), &in_place) {
            (Ok(binary), Ok(pack)) => assert_eq!(binary.as_deref(), pack.get(name)),
            (Ok(binary), Err(_)) => assert!(binary.is_some()),
            (Err(_), _) => return assert!(in_place.is_err()),
        }
    }
}

/// A tree prints as the text that it was made from, and cutting it down ends.
pub fn reduce(text: &str) {
    for parse in [hlslc_reduce::hlsl::parse, hlslc_reduce::vsir::parse] {
        if let Ok(mut tree) = parse(text) {
            assert_eq!(tree.to_string(), text);
            tree.shrink(|smaller| smaller.to_string().contains('x'));
        }
    }
}

/// A run that is read can be compared with itself, and shown.
pub fn stats(text: &str) {
    if let Ok(run) = hlslc_stats::Run::from_json(text) {
        let report = hlslc_stats::Comparison::new(&run, &run, 1).to_string();
        let page = hlslc_stats::page::of_comparison(&report, &run, &run);
        assert!(!page.contains("<script"));
    }
}
