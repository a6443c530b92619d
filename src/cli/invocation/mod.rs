//! One FXC command line, parsed.
//!
//! Options start with `/` or `-`. A value is joined, follows a colon or is the next word, unless that word is
//! an option. The input stands anywhere.

mod error;
pub mod table;
pub mod words;

use std::iter::Peekable;
use std::path::Path;

use hlslc_common::{Diag, Diagnostics, Span};

pub use self::error::{OptionError, Refusal};
use self::table::{Effect, OPTIONS, Row};
use crate::cli::emit::Emit;
use crate::disk::destination::{Destination, NULL};
use crate::files::Files;
use crate::{Error, Flags, ListingOptions, Options, Profile, Strip, spirv};

/// What the main output holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Action {
    #[default]
    Compile,
    Preprocess,
    Emit(Emit),
    ExtractRootSignature,
}

/// The files to write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outputs {
    pub object: Option<String>,
    pub header: Option<String>,
    pub listing: Option<String>,
    pub hex_listing: Option<String>,
    pub root_signature: Option<String>,
    pub private: Option<String>,
    pub debug: Option<String>,
    pub depfile: Option<String>,
    pub errors: Option<String>,
}

impl Outputs {
    /// Those made from the binary, the main one first.
    pub fn products(&self) -> impl Iterator<Item = &String> {
        let Self {
            object,
            header,
            listing,
            hex_listing,
            root_signature,
            private,
            debug,
            ..
        } = self;
        let debug = debug.iter().filter(|name| !name.ends_with('/'));
        [
            object,
            header,
            listing,
            hex_listing,
            root_signature,
            private,
        ]
        .into_iter()
        .flatten()
        .chain(debug)
    }

    pub fn has_product(&self) -> bool {
        self.products().next().is_some()
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.products().chain(&self.depfile).chain(&self.errors)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let Self {
            object,
            header,
            listing,
            hex_listing,
            root_signature,
            private,
            debug,
            depfile,
            errors,
        } = self;
        [
            object,
            header,
            listing,
            hex_listing,
            root_signature,
            private,
            debug,
            depfile,
            errors,
        ]
        .into_iter()
        .flatten()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub input: String,
    pub input_is_binary: bool,
    pub action: Action,
    /// As typed: an unknown one is a diagnostic about the input, with FXC's code.
    pub profile: Option<String>,
    pub entry: Option<String>,
    pub flags: Flags,
    pub strip: Strip,
    pub defines: Vec<(String, String)>,
    pub folders: Vec<String>,
    pub wants_spirv: bool,
    pub spirv: spirv::Options,
    pub listing: ListingOptions,
    pub outputs: Outputs,
    pub variable: Option<String>,
    pub default_listing: bool,
    pub default_depfile: bool,
    pub depfile_target: Option<String>,
    pub show_includes: bool,
    pub set_private: Option<String>,
    pub set_root_signature: Option<String>,
    pub verify_root_signature: Option<String>,
    /// The response and pipeline files that its options came from, for the depfile.
    pub option_files: Vec<String>,
}

impl Invocation {
    /// `files` tells a Unix path from an option with a joined value.
    pub fn parse(words: &[impl AsRef<str>], files: &Files) -> Result<Self, Refusal> {
        let mut job = Self::default();
        let mut inputs = Vec::new();
        let mut action_output = None;
        let mut first_error = None;
        let mut words = words.iter().map(AsRef::as_ref).peekable();
        let mut after_action = false;
        while let Some(word) = words.next() {
            let follows_action = std::mem::take(&mut after_action);
            let result = match classify(word, files) {
                Word::Input => {
                    if follows_action {
                        action_output = Some(inputs.len());
                    }
                    inputs.push(word);
                    Ok(())
                }
                Word::Option(row, joined) => {
                    after_action = joined.is_none() && matches!(row.effect, Effect::Action(_));
                    job.apply(row, word, joined, &mut words)
                }
                Word::Unknown => Err(OptionError::Unknown(word.into())),
            };
            first_error = first_error.or(result.err());
        }
        if let Some(index) = action_output.filter(|_| inputs.len() > 1) {
            *job.action_output() = Some(inputs.remove(index).into());
        }
        // In `/Fc a.hlsl`, the word is the input if nothing else can be.
        let misread = inputs
            .is_empty()
            .then(|| job.outputs.listing.take_if(|name| files.load(name).is_ok()))
            .flatten();
        job.default_listing |= misread.is_some();
        inputs.extend(misread.as_deref());
        let result = match (first_error, &inputs[..]) {
            (Some(message), _) => Err(message),
            (_, []) => Err(OptionError::NoInput),
            (_, [input]) => job.finish(input, files),
            (_, [first, second, ..]) => Err(OptionError::TwoInputs(
                first.to_string(),
                second.to_string(),
            )),
        };
        // The word after an unknown option may be its value, so a file that exists is the better guess.
        let input = || {
            inputs
                .iter()
                .find(|name| files.path(name).is_file())
                .or(inputs.last())
                .map(|name| (*name).into())
        };
        result.map(|()| job).map_err(|error| Refusal {
            input: input(),
            error,
        })
    }

    fn action_output(&mut self) -> &mut Option<String> {
        match self.action {
            Action::ExtractRootSignature => &mut self.outputs.root_signature,
            _ => &mut self.outputs.object,
        }
    }

    fn apply<'a>(
        &mut self,
        row: &Row,
        spelling: &str,
        mut joined: Option<&'a str>,
        words: &mut Peekable<impl Iterator<Item = &'a str>>,
    ) -> Result<(), OptionError> {
        let has_joined = joined.is_some();
        let missing = || OptionError::MissingValue(row.usage());
        let mut value = || {
            joined
                .take()
                .or_else(|| words.next_if(|next| !starts_option(next, spelling)))
                .ok_or_else(missing)
        };
        match row.effect {
            Effect::Flag(flags) => self.flags |= flags,
            Effect::Level(flags) => {
                self.flags = (self.flags - Flags::LEVEL_0 - Flags::LEVEL_3) | flags
            }
            Effect::Strip(what) => self.strip |= what,
            Effect::Switch(set) => set(self),
            Effect::Word(_, set) => set(self, value()?)?,
            Effect::Path(field) => {
                *field(self) = Some(
                    value()
                        .ok()
                        .filter(|name| !name.is_empty())
                        .ok_or_else(missing)?
                        .into(),
                )
            }
            Effect::Listing => {
                self.outputs.listing = value()
                    .ok()
                    .filter(|name| !name.is_empty())
                    .map(String::from);
                self.default_listing = self.outputs.listing.is_none();
            }
            Effect::Folder => self.folders.push(value()?.into()),
            Effect::Action(action) => {
                self.action = action;
                if has_joined {
                    *self.action_output() = Some(value()?.into());
                }
            }
            Effect::Shift(bank) => {
                let number = |text: &str| {
                    text.parse().map_err(|_| OptionError::NotANumber {
                        usage: row.usage(),
                        value: text.into(),
                    })
                };
                let (amount, space) = (number(value()?)?, value()?);
                let space = if space == "all" {
                    None
                } else {
                    Some(number(space)?)
                };
                self.spirv
                    .shifts
                    .push(spirv::Shift::new(bank, space, amount));
            }
            Effect::None => {}
            Effect::Unsupported => {
                return Err(OptionError::Unsupported(row.name));
            }
        }
        Ok(())
    }

    fn finish(&mut self, input: &str, files: &Files) -> Result<(), OptionError> {
        self.input = input.into();
        if self.default_listing {
            self.outputs.listing = Some(
                Path::new(&input.replace('\\', "/"))
                    .with_extension("cod")
                    .to_string_lossy()
                    .into(),
            );
        }
        for name in self.outputs.all_mut().filter(|name| name.contains('\\')) {
            *name = name.replace('\\', "/");
        }
        if self.action == Action::ExtractRootSignature {
            if self.outputs.root_signature.is_none() {
                self.outputs.root_signature = self.outputs.object.take();
            }
            self.outputs
                .root_signature
                .as_ref()
                .ok_or(OptionError::NoRootSignatureFile)?;
            self.action = Action::Compile;
        }
        if self.default_depfile && self.outputs.depfile.is_none() {
            self.outputs
                .products()
                .next()
                .ok_or(OptionError::NoDepfileName)?;
            let kept = self
                .outputs
                .products()
                .find(|name| Destination::of(&files.path(name)).is_file());
            self.outputs.depfile =
                Some(kept.map_or_else(|| NULL.into(), |name| format!("{name}.d")));
        }
        if self.outputs.depfile.is_some()
            && self.depfile_target.is_none()
            && self.outputs.products().next().is_none()
        {
            return Err(OptionError::NoDepfileTarget);
        }
        let Outputs {
            header,
            listing,
            hex_listing,
            root_signature,
            private,
            debug,
            ..
        } = &self.outputs;
        let needs_bytecode = [listing, hex_listing, root_signature, private, debug]
            .into_iter()
            .chain([
                &self.set_private,
                &self.set_root_signature,
                &self.verify_root_signature,
            ])
            .any(Option::is_some);
        if self.action != Action::Compile && (needs_bytecode || header.is_some()) {
            return Err(OptionError::NotForText);
        }
        if self.wants_spirv && needs_bytecode {
            return Err(OptionError::NotForSpirv);
        }
        if self
            .flags
            .contains(Flags::AVOID_FLOW_CONTROL | Flags::PREFER_FLOW_CONTROL)
        {
            return Err(OptionError::Contradiction("-Gfa", "-Gfp"));
        }
        if self
            .flags
            .contains(Flags::STRICT | Flags::BACKWARDS_COMPATIBLE)
        {
            return Err(OptionError::Contradiction("-Ges", "-Gec"));
        }
        Ok(())
    }

    /// The files besides the source that go into the binary, or that it is checked against.
    pub fn attachments(&self) -> impl Iterator<Item = &String> {
        [
            &self.set_private,
            &self.set_root_signature,
            &self.verify_root_signature,
        ]
        .into_iter()
        .flatten()
    }

    /// The inputs that are known without a compile.
    pub fn named_inputs(&self) -> impl Iterator<Item = &String> {
        [&self.input].into_iter().chain(self.attachments())
    }

    /// Every path that an option gives.
    pub fn option_paths_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let attachments = [
            &mut self.set_private,
            &mut self.set_root_signature,
            &mut self.verify_root_signature,
        ];
        self.folders
            .iter_mut()
            .chain(self.outputs.all_mut())
            .chain(attachments.into_iter().flatten())
    }

    pub fn entry(&self) -> &str {
        self.entry.as_deref().unwrap_or("main")
    }

    /// As in `a.hlsl ps_5_0 main FOG=1`.
    pub fn name(&self) -> String {
        let profile = self.profile.as_deref().unwrap_or("");
        crate::batch::describe(&self.input, profile, self.entry(), &self.defines)
    }

    /// The options of the compile. Bytecode is stripped afterwards, since `/Fd` wants it whole.
    pub fn options(&self) -> Result<Options, Error> {
        let mut options = Options::for_bytecode()
            .entry(self.entry())
            .flags(self.flags);
        options.defines = self.defines.clone();
        if let Some(name) = &self.profile {
            options.target.profile = Some(Profile::parse(name).ok_or_else(|| {
                let mut diagnostics = Diagnostics::new(&self.input);
                diagnostics.error(
                    Span::default(),
                    Diag::UnknownProfile,
                    format!("'{name}' is not a profile"),
                );
                Error {
                    diagnostics: diagnostics.into_items(),
                }
            })?);
        }
        Ok(if self.wants_spirv {
            options.spirv(self.spirv.clone()).strip(self.strip)
        } else {
            options
        })
    }
}

enum Word<'a> {
    Input,
    Option(&'static Row, Option<&'a str>),
    Unknown,
}

fn classify<'a>(word: &'a str, files: &Files) -> Word<'a> {
    let Some(name) = word.strip_prefix(['/', '-']) else {
        return Word::Input;
    };
    if let Some(row) = whole_option(name) {
        return Word::Option(row, None);
    }
    let may_be_path = word.starts_with('/');
    if may_be_path && files.path(word).is_file() {
        return Word::Input;
    }
    match joined_option(name) {
        Some((row, value)) => Word::Option(row, Some(value)),
        None if may_be_path && name.contains(['/', '.']) => Word::Input,
        None => Word::Unknown,
    }
}

/// Whether `word` is the next option, and so not the value of `option`, which stands before it.
///
/// `/Images/a.cso` may be a path or `/I` with a value. It is a path if the folder `/Images` exists, or if `option` shows
/// that this command line spells its options with `-`.
pub fn starts_option(word: &str, option: &str) -> bool {
    let Some(name) = word.strip_prefix(['/', '-']) else {
        return false;
    };
    let is_path = || {
        let first = name.split('/').next().unwrap_or(name);
        word.starts_with('/')
            && ((first != name && option.starts_with('-')) || Path::new("/").join(first).is_dir())
    };
    (whole_option(name).is_some() || joined_option(name).is_some()) && !is_path()
}

fn whole_option(name: &str) -> Option<&'static Row> {
    OPTIONS
        .iter()
        .find(|row| row.name.eq_ignore_ascii_case(name))
}

fn joined_option(name: &str) -> Option<(&'static Row, &str)> {
    OPTIONS.iter().find_map(|row| {
        let rest = name.strip_prefix(row.name)?;
        let value = rest.strip_prefix([':', '=']).unwrap_or(rest);
        let fits = match row.effect {
            // Options in the style of DXC and GNU have no joined form but `=`.
            Effect::Word(..) if row.name.contains('-') => rest.starts_with('='),
            Effect::Word(..) => !value
                .split('=')
                .next()
                .is_some_and(|start| start.contains('/')),
            Effect::Path(_) | Effect::Listing | Effect::Folder | Effect::Action(_) => true,
            Effect::Unsupported => row.name == "Fl",
            _ => false,
        };
        fits.then_some((row, value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Invocation, String> {
        Invocation::parse(&words::split_quoted(line), &Files::default())
            .map_err(|refusal| refusal.error.to_string())
    }

    #[test]
    fn values_are_joined_or_separate() {
        for line in [
            "/T ps_5_0 /E go a.hlsl /Fo o/a.cso /D A=2",
            "a.hlsl -Tps_5_0 /Ego /Foo/a.cso -DA=2",
        ] {
            let job = parse(line).unwrap();
            assert_eq!(
                (job.input.as_str(), job.profile.as_deref(), job.entry()),
                ("a.hlsl", Some("ps_5_0"), "go")
            );
            assert_eq!(job.outputs.object.as_deref(), Some("o/a.cso"));
            assert_eq!(job.defines, [("A".into(), "2".into())]);
        }
        assert_eq!(
            parse("/T:vs_4_0 /Fo:C:/a a")
                .unwrap()
                .outputs
                .object
                .as_deref(),
            Some("C:/a")
        );
    }

    #[test]
    fn an_absolute_path_is_no_option() {
        for path in [
            "/tmp/a.hlsl",
            "/Temp/a.hlsl",
            "/Data/a.hlsl",
            "/Examples/a.hlsl",
            "/a.hlsl",
        ] {
            assert_eq!(
                parse(&format!("/Tps_5_0 {path} /I/usr/include /Fo/tmp/a.cso"))
                    .unwrap()
                    .input,
                path
            );
        }
    }

    #[test]
    fn preprocessing_takes_an_output_only_beside_an_input() {
        for line in [
            "/P out.i a.hlsl",
            "a.hlsl /P out.i",
            "-P a.hlsl -Fo out.i",
            "/Pout.i a.hlsl",
        ] {
            let job = parse(line).unwrap();
            assert_eq!(
                (job.input.as_str(), job.outputs.object.as_deref()),
                ("a.hlsl", Some("out.i")),
                "{line}"
            );
        }
    }

    #[test]
    fn a_listing_without_a_name_is_named_after_the_input() {
        for line in [
            r"/Fc /Od /T fx_5_0 fx\a.fx",
            "/Od fx/a.fx /Fc",
            "/Fc /Foout/a.fxo /Od fx/a.fx",
            "-Fc -Od fx/a.fx",
        ] {
            let job = parse(line).unwrap();
            assert_eq!(
                (job.outputs.listing.as_deref(), job.flags),
                (Some("fx/a.cod"), Flags::SKIP_OPTIMISATION)
            );
        }
    }

    #[test]
    fn an_option_is_not_the_value_of_the_one_before() {
        for line in [
            "a /Fo /Od",
            "a /D /Zi",
            "a /I /Tps_5_0",
            "a -E -DX=1",
            "a -Fh \"\"",
            "a -fvk-t-shift 1 -Od",
        ] {
            assert!(
                parse(line).unwrap_err().ends_with("needs its value"),
                "{line}"
            );
        }
        assert_eq!(
            parse("a -I /Projects/none").unwrap().folders,
            ["/Projects/none"]
        );
    }

    #[test]
    fn the_last_level_wins() {
        assert_eq!(parse("-O3 -O0 a").unwrap().flags, Flags::LEVEL_0);
    }

    #[test]
    fn mistakes_are_named() {
        assert_eq!(parse("/Zq a").unwrap_err(), "unknown option '/Zq'");
        assert_eq!(parse("a -Fo").unwrap_err(), "-Fo <file> needs its value");
        assert_eq!(
            parse("a /compress").unwrap_err(),
            "the option -compress is not supported"
        );
        assert_eq!(
            parse("a /Gfa /Gfp").unwrap_err(),
            "-Gfa and -Gfp contradict each other"
        );
    }
}
