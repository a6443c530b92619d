//! `cargo xtask forms`: validates two folders of DXBC, and lists the forms of instruction that only
//! the second has.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::RangeBounds;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hlslc::internal::dxbc::{Form, forms, validate};
use hlslc_dxbc::Container;

use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// FXC's binaries, in this folder and below it. Effects count with their shaders.
    fxc: PathBuf,
    /// The binaries of hlslc.
    ours: PathBuf,
    /// Also names the first file that has each form.
    #[arg(long)]
    examples: bool,
}

/// The major and minor number of a shader model.
type Model = (u8, u8);

/// What a folder holds.
#[derive(Default)]
struct Survey {
    /// By shader model: each form, and the first file that has it.
    models: BTreeMap<Model, BTreeMap<Form, PathBuf>>,
    shaders: usize,
    invalid: usize,
}

impl Survey {
    fn of(folder: &Path) -> Result<Self> {
        let mut survey = Self::default();
        survey.add_folder(folder)?;
        println!(
            "{}: {} shaders, {} invalid",
            folder.display(),
            survey.shaders,
            survey.invalid
        );
        ensure!(survey.shaders != 0, "{} holds no DXBC", folder.display());
        Ok(survey)
    }

    /// Whether a shader of one of `models` has `form`.
    fn has(&self, form: &Form, models: impl RangeBounds<Model>) -> bool {
        self.models
            .range(models)
            .any(|(_, forms)| forms.contains_key(form))
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let entries =
            fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let paths = entries
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<BTreeSet<_>>>()?;
        for path in paths {
            if path.is_dir() {
                self.add_folder(&path)?;
                continue;
            }
            let bytes = workspace::read(&path)?;
            for shader in shaders_in(&bytes) {
                self.add_shader(&path, shader)
                    .with_context(|| format!("in {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn add_shader(&mut self, path: &Path, shader: &[u8]) -> Result<()> {
        self.shaders += 1;
        if let Some(first) = validate(shader)?.first() {
            self.invalid += 1;
            println!("{}: {first}", path.display());
        }
        let (profile, forms) = forms(shader)?;
        let known = self
            .models
            .entry((profile.major, profile.minor))
            .or_default();
        for form in forms {
            known.entry(form).or_insert_with(|| path.into());
        }
        Ok(())
    }
}

/// The containers with code in a file. An effect holds its shaders as whole containers, so a search
/// finds them.
fn shaders_in(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    const SIZE_OFFSET: usize = 24;
    let starts = (0..bytes.len())
        .map(|start| &bytes[start..])
        .filter(|rest| rest.starts_with(b"DXBC"));
    starts.filter_map(|rest| {
        let size = u32::from_le_bytes(*rest.get(SIZE_OFFSET..)?.first_chunk()?);
        rest.get(..size as usize)
            .filter(|shader| Container::parse(shader).is_ok_and(|found| found.code().is_some()))
    })
}

pub fn run(args: &Args) -> Result<()> {
    let fxc = Survey::of(&args.fxc)?;
    let ours = Survey::of(&args.ours)?;
    for (&model, forms) in &ours.models {
        let (major, minor) = model;
        let only_ours: Vec<_> = forms
            .iter()
            .filter(|(form, _)| !fxc.has(form, model..=model))
            .collect();
        // What an earlier model allows, a later one does too.
        let new: Vec<_> = only_ours
            .iter()
            .filter(|(form, _)| !fxc.has(form, ..model))
            .collect();
        println!(
            "\nmodel {major}.{minor}: {} forms, FXC lacks {} in this model, and these {} in earlier ones too",
            forms.len(),
            only_ours.len(),
            new.len()
        );
        for (Form { opcode, aspect }, path) in new {
            let example = if args.examples {
                format!("  ({})", path.display())
            } else {
                String::new()
            };
            println!("  {opcode} {aspect}{example}");
        }
    }
    ensure!(fxc.invalid + ours.invalid == 0, "some shaders are invalid");
    Ok(())
}
