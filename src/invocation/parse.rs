//! From the words of an FXC command line to an [`Invocation`].
//!
//! Options start with `/` or `-`. A value is joined, follows a colon or is the next word, unless
//! that word is an option. The input stands anywhere. On Unix a word that starts with `/` may also
//! be a path, which is where most of the care goes.

use std::iter::Peekable;
use std::path::Path;
use std::sync::LazyLock;

use super::table::{Effect, Row, options};
use super::{Action, Invocation, OptionError, Outputs, Refusal, dxc};
use crate::Flags;
use crate::destination::{Destination, NULL};
use crate::files::Files;

impl Invocation {
    /// `files` tells a Unix path from an option with a joined value.
    pub(crate) fn parse(words: &[impl AsRef<str>], files: &Files) -> Result<Self, Refusal> {
        Self::parse_with_input(words, None, files)
    }

    /// `default_input` stands in if no word is an input.
    pub(super) fn parse_with_input(
        words: &[impl AsRef<str>],
        default_input: Option<&str>,
        files: &Files,
    ) -> Result<Self, Refusal> {
        let mut job = Self::default();
        let mut inputs = Vec::new();
        // The position in `inputs` of the word after `/P`, which may be its output.
        let mut after_action = None;
        // An error does not end the reading, since a batch wants to know the input all the same.
        let mut first_error = None;
        let mut follows_action = false;
        let mut words = words.iter().map(AsRef::as_ref).peekable();
        while let Some(word) = words.next() {
            let class = classify(word, files);
            let result = match class {
                Word::Input => {
                    if follows_action {
                        after_action = Some(inputs.len());
                    }
                    inputs.push(word.to_owned());
                    Ok(())
                }
                Word::Option(row, joined) => {
                    let values = Values {
                        row,
                        spelling: word,
                        joined,
                        rest: &mut words,
                    };
                    job.apply(row, values)
                }
                Word::Ignored { values } => match words.by_ref().take(values).count() == values {
                    true => Ok(()),
                    false => Err(OptionError::MissingValue(word.into())),
                },
                Word::Unknown => Err(dxc::refuse(word)),
            };
            first_error = first_error.or(result.err());
            follows_action =
                matches!(class, Word::Option(row, None) if matches!(row.effect, Effect::Action(_)));
        }

        job.settle_optional_files(&mut inputs, after_action, files);
        if inputs.is_empty() {
            inputs.extend(default_input.map(String::from));
        }
        let result = match (first_error, &inputs[..]) {
            (Some(error), _) => Err(error),
            (None, []) => Err(OptionError::NoInput),
            (None, [input]) => job.finish(input, files),
            (None, [first, second, ..]) => {
                Err(OptionError::TwoInputs(first.clone(), second.clone()))
            }
        };
        if let Err(error) = result {
            // The word after an unknown option may be its value, so a file is the better guess.
            let file = inputs.iter().find(|name| files.path(name).is_file());
            let input = file.or(inputs.last()).cloned();
            return Err(Refusal { input, error });
        }
        Ok(job)
    }

    fn apply<'a>(
        &mut self,
        row: &Row,
        mut values: Values<'_, 'a, impl Iterator<Item = &'a str>>,
    ) -> Result<(), OptionError> {
        match row.effect {
            Effect::Flag(flags) => self.flags |= flags,
            Effect::Level(flags) => {
                self.flags.remove(Flags::LEVEL_0 | Flags::LEVEL_3);
                self.flags |= flags;
            }
            Effect::Strip(what) => self.strip |= what,
            Effect::Switch(set) => set(self),
            Effect::Word(_, set) => set(self, values.word()?)?,
            Effect::Path(field) => *field(self) = Some(values.path()?),
            Effect::Listing => {
                self.outputs.listing = values.path().ok();
                self.default_listing = self.outputs.listing.is_none();
            }
            Effect::Folder => self.folders.push(values.word()?.into()),
            Effect::Action(action) => {
                self.action = action;
                if let Some(name) = values.joined {
                    *self.action_output() = Some(name.into());
                }
            }
            Effect::Words(names, set) => {
                let words: Result<Vec<_>, _> = names.iter().map(|_| values.word()).collect();
                set(self, &words?)?;
            }
            Effect::None => {}
            Effect::Unsupported => return Err(OptionError::Unsupported(row.name)),
        }
        Ok(())
    }

    fn action_output(&mut self) -> &mut Option<String> {
        match self.action {
            Action::ExtractRootSignature => &mut self.outputs.root_signature,
            _ => &mut self.outputs.object,
        }
    }

    /// The word after `/P` or `/Fc` is that option's file, unless no other word can be the input.
    fn settle_optional_files(
        &mut self,
        inputs: &mut Vec<String>,
        after_action: Option<usize>,
        files: &Files,
    ) {
        if let Some(position) = after_action
            && inputs.len() > 1
        {
            *self.action_output() = Some(inputs.remove(position));
        }
        if inputs.is_empty()
            && let Some(name) = self
                .outputs
                .listing
                .take_if(|name| files.load(name).is_ok())
        {
            inputs.push(name);
            self.default_listing = true;
        }
    }

    /// Names the outputs that have defaults, and checks the options against each other.
    fn finish(&mut self, input: &str, files: &Files) -> Result<(), OptionError> {
        self.input = input.into();
        let outputs = &mut self.outputs;
        if self.lists_dependencies {
            // The target is named as a compile would name it, and nothing else is written.
            let product = outputs.products().next().unwrap_or(&self.input).clone();
            self.depfile_target.get_or_insert(product);
            *outputs = Outputs {
                depfile: outputs.depfile.take(),
                ..Outputs::default()
            };
        } else if self.action == Action::Preprocess && self.preprocessed.is_some() {
            outputs.object = self.preprocessed.take();
        }
        if self.default_listing {
            let listing = Path::new(&input.replace('\\', "/")).with_extension("cod");
            outputs.listing = Some(listing.to_string_lossy().into());
        }
        for name in outputs.all_mut().filter(|name| name.contains('\\')) {
            *name = name.replace('\\', "/");
        }
        // A PDB that goes into a folder takes its name from the binary. FXC hashes the sources too.
        let has_pdb_folder = outputs.debug.as_ref().is_some_and(|it| it.ends_with('/'));
        let profile = self.profile.as_deref().and_then(crate::Profile::parse);
        if has_pdb_folder
            && !profile.is_some_and(|it| it.at_least(6, 0))
            && self.flags.contains(Flags::DEBUG)
            && !self.flags.contains(Flags::DEBUG_NAME_FOR_BINARY)
        {
            self.flags |= Flags::DEBUG_NAME_FOR_SOURCE;
        }
        if self.action == Action::ExtractRootSignature {
            let name = outputs
                .root_signature
                .take()
                .or_else(|| outputs.object.take());
            outputs.root_signature = Some(name.ok_or(OptionError::NoRootSignatureFile)?);
            self.action = Action::Compile;
        }
        if self.default_depfile && outputs.depfile.is_none() {
            if !outputs.has_product() {
                return Err(OptionError::NoDepfileName);
            }
            // A stream or a device has no place beside it.
            let is_file = |name: &&String| Destination::of(&files.path(name)).is_file();
            let depfile = outputs
                .products()
                .find(is_file)
                .map(|name| format!("{name}.d"));
            outputs.depfile = Some(depfile.unwrap_or_else(|| NULL.into()));
        }
        self.check_combination()
    }

    fn check_combination(&self) -> Result<(), OptionError> {
        let outputs = &self.outputs;
        let not_for_spirv = self.refusal_for_spirv();
        if outputs.depfile.is_some() && self.depfile_target.is_none() && !outputs.has_product() {
            Err(OptionError::NoDepfileTarget)
        } else if self.action != Action::Compile
            && (not_for_spirv.is_some() || outputs.header.is_some() || outputs.listing.is_some())
        {
            Err(OptionError::NotForText)
        } else if self.writes_source() && outputs.listing.is_some() {
            Err(OptionError::NotForSource)
        } else if let Some(error) = not_for_spirv.filter(|_| self.wants_spirv) {
            Err(error)
        } else if self
            .flags
            .contains(Flags::AVOID_FLOW_CONTROL | Flags::PREFER_FLOW_CONTROL)
        {
            Err(OptionError::Contradiction("-Gfa", "-Gfp"))
        } else if self
            .flags
            .contains(Flags::STRICT | Flags::BACKWARDS_COMPATIBLE)
        {
            Err(OptionError::Contradiction("-Ges", "-Gec"))
        } else {
            Ok(())
        }
    }
}

/// The values of one option: the joined one, and then the words that follow.
struct Values<'w, 'a, I: Iterator<Item = &'a str>> {
    row: &'static Row,
    /// The option as it was typed.
    spelling: &'a str,
    joined: Option<&'a str>,
    rest: &'w mut Peekable<I>,
}

impl<'a, I: Iterator<Item = &'a str>> Values<'_, 'a, I> {
    fn word(&mut self) -> Result<&'a str, OptionError> {
        if let Some(joined) = self.joined.take() {
            return Ok(joined);
        }
        let next = self
            .rest
            .next_if(|next| !starts_option(next, self.spelling));
        next.ok_or_else(|| OptionError::MissingValue(self.row.usage()))
    }

    fn path(&mut self) -> Result<String, OptionError> {
        match self.word()? {
            "" => Err(OptionError::MissingValue(self.row.usage())),
            name => Ok(name.into()),
        }
    }
}

#[derive(Clone, Copy)]
enum Word<'a> {
    Input,
    /// With its joined value.
    Option(&'static Row, Option<&'a str>),
    /// An option of DXC that has no effect, with the number of words that it takes.
    Ignored {
        values: usize,
    },
    Unknown,
}

fn classify<'a>(word: &'a str, files: &Files) -> Word<'a> {
    let Some(name) = word.strip_prefix(['/', '-']) else {
        return Word::Input;
    };
    if let Some(row) = whole_option(name) {
        return Word::Option(row, None);
    }
    if let Some(values) = dxc::ignored_values(name) {
        return Word::Ignored { values };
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
/// `/Images/a.cso` may be a path or `/I` with a value. It is a path if the folder `/Images` exists,
/// or if `option` shows that this command line spells its options with `-`.
pub fn starts_option(word: &str, option: &str) -> bool {
    let Some(name) = word.strip_prefix(['/', '-']) else {
        return false;
    };
    if whole_option(name).is_none()
        && joined_option(name).is_none()
        && dxc::ignored_values(name).is_none()
    {
        return false;
    }
    if word.starts_with('-') {
        return true;
    }
    let top_folder = name.split('/').next().unwrap_or(name);
    let is_path =
        (name.contains('/') && option.starts_with('-')) || Path::new("/").join(top_folder).is_dir();
    !is_path
}

/// The options that start with the same letter as `name`, in either case. A job list has thousands of
/// words, so none is compared with the whole table.
fn options_like(name: &str) -> &'static [&'static Row] {
    fn initial(name: &str) -> Option<u8> {
        name.bytes().next().map(|it| it.to_ascii_lowercase())
    }
    static SORTED: LazyLock<Vec<&Row>> = LazyLock::new(|| {
        let mut rows: Vec<_> = options().collect();
        rows.sort_by_key(|row| initial(row.name));
        rows
    });
    let start = SORTED.partition_point(|row| initial(row.name) < initial(name));
    let end = SORTED.partition_point(|row| initial(row.name) <= initial(name));
    &SORTED[start..end]
}

/// The option that is called `name`, in any letter case. Only that tells `-w` from `-W`.
fn whole_option(name: &str) -> Option<&'static Row> {
    let alike = options_like(name)
        .iter()
        .copied()
        .filter(|row| row.name.eq_ignore_ascii_case(name));
    alike.min_by_key(|row| row.name != name)
}

/// The option that `name` starts with, and the value that is joined to it.
fn joined_option(name: &str) -> Option<(&'static Row, &str)> {
    options_like(name).iter().find_map(|&row| {
        let rest = name.strip_prefix(row.name)?;
        let value = rest.strip_prefix([':', '=']).unwrap_or(rest);
        let fits = match row.effect {
            // Options in the style of DXC and GNU have no joined form but `=`.
            Effect::Word(..) if row.name.contains('-') => rest.starts_with('='),
            // `/Data/a.hlsl` is a path, but `/DFILE=a/b` is a definition.
            Effect::Word(..) => {
                let (before_equals, _) = value.split_once('=').unwrap_or((value, ""));
                !before_equals.contains('/')
            }
            Effect::Path(_) | Effect::Listing | Effect::Folder | Effect::Action(_) => true,
            Effect::Unsupported => row.name == "Fl" || rest.starts_with('='),
            _ => false,
        };
        fits.then_some((row, value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::invocation::words;

    fn parse(line: &str) -> Invocation {
        Invocation::parse(&words::split_quoted(line), &Files::default()).unwrap()
    }

    fn error_of(line: &str) -> String {
        let parsed = Invocation::parse(&words::split_quoted(line), &Files::default());
        parsed.unwrap_err().error.to_string()
    }

    #[test]
    fn values_are_joined_or_separate() {
        for line in [
            "/T ps_5_0 /E go a.hlsl /Fo o/a.cso /D A=2",
            "a.hlsl -Tps_5_0 /Ego /Foo/a.cso -DA=2",
        ] {
            let job = parse(line);
            assert_eq!(
                (job.input.as_str(), job.profile.as_deref(), job.entry()),
                ("a.hlsl", Some("ps_5_0"), "go")
            );
            assert_eq!(job.outputs.object.as_deref(), Some("o/a.cso"));
            assert_eq!(job.defines, [("A".into(), "2".into())]);
        }
        assert_eq!(
            parse("/T:vs_4_0 /Fo:C:/a a").outputs.object.as_deref(),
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
                parse(&format!("/Tps_5_0 {path} /I/usr/include /Fo/tmp/a.cso")).input,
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
            let job = parse(line);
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
            let job = parse(line);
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
            assert!(error_of(line).ends_with("needs its value"), "{line}");
        }
        assert_eq!(parse("a -I /Projects/none").folders, ["/Projects/none"]);
    }

    #[test]
    fn the_last_level_wins() {
        assert_eq!(parse("-O3 -O0 a").flags, Flags::LEVEL_0);
    }

    #[test]
    fn mistakes_are_named() {
        assert_eq!(error_of("/Zq a"), "unknown option '/Zq'");
        assert_eq!(error_of("a -Fo"), "-Fo <file> needs its value");
        assert_eq!(
            error_of("a /compress"),
            "the option -compress is not supported"
        );
        assert_eq!(
            error_of("a /Gfa /Gfp"),
            "-Gfa and -Gfp contradict each other"
        );
    }
}
