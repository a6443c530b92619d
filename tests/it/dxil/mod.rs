//! The containers of shader model 6. Expected flags, places and words are those of DXC 1.9, whose
//! validator accepts every container that is compiled here.

mod code;
mod debug;
mod interface;
mod libraries;
mod refusals;

use hlslc::{Flags, NoIncludes, Options, Profile, Source};
use hlslc_backend_dxil::interface::Interface;
use hlslc_backend_dxil::llvm::Module;
use hlslc_backend_dxil::{bitcode, parts};
use hlslc_dxbc::{Container, Tag};

fn options(profile: &str) -> Options {
    Options::new(Profile::parse(profile).unwrap())
}

fn compile(options: &Options, text: &str) -> Result<Vec<u8>, hlslc::Error> {
    let source = Source::new("a.hlsl", text.as_bytes());
    Ok(hlslc::compile(source, options, &mut NoIncludes)?.bytes)
}

/// A container that has been read back.
struct Shader {
    bytes: Vec<u8>,
    module: Module,
    interface: Interface,
}

impl Shader {
    #[track_caller]
    fn with_options(options: &Options, text: &str) -> Self {
        let bytes = compile(options, text).unwrap();
        // Parsing checks the signature.
        let code = Container::parse(&bytes).unwrap().find(parts::DXIL).unwrap();
        let (module, interface) = parts::read_program(code).unwrap();
        Self {
            bytes,
            module,
            interface,
        }
    }

    #[track_caller]
    fn new(profile: &str, text: &str) -> Self {
        Self::with_options(&options(profile), text)
    }

    #[track_caller]
    fn with_flags(profile: &str, flags: Flags, text: &str) -> Self {
        Self::with_options(&options(profile).flags(flags), text)
    }

    fn part(&self, tag: Tag) -> Option<&[u8]> {
        Some(Container::parse(&self.bytes).unwrap().find(tag)?.data)
    }

    /// The words of a part, in hexadecimal.
    fn words(&self, tag: Tag) -> String {
        let (words, _) = self.part(tag).unwrap().as_chunks();
        let words: Vec<_> = words
            .iter()
            .map(|&it| format!("{:x}", u32::from_le_bytes(it)))
            .collect();
        words.join(" ")
    }

    fn listing(&self) -> String {
        hlslc::disassemble(&self.bytes, Default::default()).unwrap()
    }

    /// How many lines of the functions' code have `text`.
    fn count(&self, text: &str) -> usize {
        let listing = self.listing();
        listing
            .lines()
            .filter(|line| line.starts_with("  ") && line.contains(text))
            .count()
    }
}

#[test]
fn a_module_that_was_read_is_written_as_an_equal_one() {
    let shader = Shader::new("cs_6_6", code::LOOPS);
    let once = bitcode::write(&shader.module);
    let again = bitcode::read(&once, 0).unwrap();
    assert_eq!(
        Interface::read(&again).unwrap().entries,
        shader.interface.entries
    );
    let lengths = |module: &Module| {
        let bodies = module
            .functions
            .iter()
            .filter_map(|(_, it)| it.body.as_ref());
        let blocks = bodies.flat_map(|body| body.blocks.iter());
        blocks.map(|(_, it)| it.insts.len()).collect::<Vec<_>>()
    };
    assert_eq!(lengths(&again), lengths(&shader.module));
    assert_eq!(bitcode::write(&again).len(), once.len());
}

#[test]
fn every_truncation_of_bitcode_is_an_error_with_an_offset_inside_it() {
    const START: usize = 1000;
    let whole = bitcode::write(&Shader::new("cs_6_0", code::LOOPS).module);
    for length in (0..whole.len()).step_by(7) {
        let damage = bitcode::read(&whole[..length], START).unwrap_err();
        assert!(
            (START..=START + length).contains(&damage.offset),
            "{damage}"
        );
    }
}
