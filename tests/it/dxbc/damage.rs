//! Seeded damage under a right checksum. The reader and the validator are called directly, since
//! the API would turn a panic into an error.

use hlslc::{Flags, Options};
use hlslc_dxbc::{Container, Damage};
use hlslc_vsir::verify::verify;

use super::compile_with;
use super::shaders::ALL;

const SEEDS: u64 = 600;

fn damaged(bytes: &[u8], seed: u64) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let container = Container::parse(bytes).unwrap();
    let mut copy = bytes.to_vec();
    let words = copy.as_chunks_mut::<4>().0;
    for _ in 0..rng.usize(1..3) {
        let chunk = if rng.u8(..4) == 0 {
            *rng.choice(&container.chunks).unwrap()
        } else {
            container.code().unwrap()
        };
        let [at, other] = [(); 2].map(|()| chunk.offset / 4 + rng.usize(..chunk.data.len() / 4));
        let word = u32::from_le_bytes(words[at]);
        let changes = [
            word ^ 1 << rng.u32(..32),
            word & !0xff | rng.u32(..256),
            u32::from_le_bytes(words[other]),
            u32::MAX,
        ];
        words[at] = changes[rng.usize(..4)].to_le_bytes();
    }
    Container::parse_unchecked(&copy).unwrap().to_bytes()
}

/// Whether the reader takes `bytes`. All that follows it must then cope.
fn survives(bytes: &[u8]) -> Result<bool, String> {
    let is_inside = |damage: Damage| {
        if damage.offset <= bytes.len() {
            Ok(false)
        } else {
            Err(damage.to_string())
        }
    };
    hlslc_backend_tpf::disassemble(bytes, Default::default(), &|_| Ok(String::new()))
        .map(|_| true)
        .or_else(is_inside)?;
    hlslc_backend_tpf::validate(bytes)
        .map(|_| true)
        .or_else(is_inside)?;
    match hlslc_backend_tpf::read(bytes) {
        Ok(program) => verify(&program).map_err(|error| error.to_string())?,
        Err(damage) => return is_inside(damage),
    }
    match hlslc::translate(bytes, &Options::for_bytecode()).map_err(|error| error.to_string()) {
        Err(message) if message.contains("internal error") => Err(message),
        _ => Ok(true),
    }
}

#[test]
fn a_damaged_shader_is_refused_or_is_a_valid_program() {
    let mut faults = Vec::new();
    for (position, (profile, text)) in ALL.into_iter().enumerate() {
        let bytes = compile_with(profile, Flags::DEBUG, text).unwrap();
        assert_eq!(survives(&bytes), Ok(true));
        let mut taken = 0;
        for seed in 0..SEEDS {
            match survives(&damaged(&bytes, seed)) {
                Ok(is_taken) => taken += u64::from(is_taken),
                Err(fault) => faults.push(format!("shader {position}, seed {seed}: {fault}")),
            }
        }
        assert!(
            (SEEDS / 10..SEEDS * 9 / 10).contains(&taken),
            "{profile}: {taken} were taken"
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_cut_file_is_refused_with_an_offset() {
    let bytes = compile_with(ALL[0].0, Flags::empty(), ALL[0].1).unwrap();
    for length in (4..bytes.len()).step_by(7) {
        let error = hlslc::translate(&bytes[..length], &Options::for_bytecode()).unwrap_err();
        assert!(error.to_string().contains(" at offset 0x"), "{error}");
    }
}
