//! Manual pages and shell completions, made from the command's own definition.

use anyhow::Result;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use hlslc::cli::manual::{definition, fxc_options};

use super::Tree;

pub fn lay_out(tree: &Tree) -> Result<()> {
    pages(tree)?;
    completions(tree)
}

fn pages(tree: &Tree) -> Result<()> {
    let mut command = definition();
    command.build();
    tree.write("share/man/man1/hlslc.1", main_page(&command)?)?;

    let mut pending: Vec<_> = command.get_subcommands().collect();
    while let Some(subcommand) = pending.pop() {
        let man = Man::new(subcommand.clone());
        let mut page = Vec::new();
        man.render(&mut page)?;
        tree.write(format!("share/man/man1/{}", man.get_filename()), page)?;
        pending.extend(subcommand.get_subcommands());
    }
    for name in ["fxc", "dxc"] {
        tree.write(format!("share/man/man1/{name}.1"), ".so man1/hlslc.1\n")?;
    }
    tree.write(
        "share/man/man1/vkd3d-compiler.1",
        ".so man1/hlslc-vkd3d-compiler.1\n",
    )
}

/// clap's page, with a synopsis of our own and a section for FXC's options.
fn main_page(command: &clap::Command) -> Result<Vec<u8>> {
    let main = Man::new(command.clone());
    let mut fxc = Roff::new();
    fxc.control("SH", ["FXC OPTIONS"])
        .text([roman("These start with / or -, and a value may be joined.")]);
    for (usage, help) in fxc_options() {
        fxc.control("TP", [])
            .text([bold(usage)])
            .text([roman(help)]);
    }
    let mut page = Vec::new();
    main.render_title(&mut page)?;
    main.render_name_section(&mut page)?;
    let mut synopsis = Roff::new();
    synopsis.control("SH", ["SYNOPSIS"]).text([
        bold("hlslc"),
        roman(" -T PROFILE [-E ENTRY] [OPTIONS] FILE [-Fo BINARY]"),
    ]);
    synopsis
        .control("br", [])
        .text([bold("hlslc"), roman(" SUBCOMMAND ...")]);
    synopsis
        .control("br", [])
        .text([
            bold("fxc"),
            roman(" and "),
            bold("dxc"),
            roman(" take the first form alone."),
        ])
        .to_writer(&mut page)?;
    fxc.to_writer(&mut page)?;
    main.render_options_section(&mut page)?;
    main.render_subcommands_section(&mut page)?;
    Ok(page)
}

/// One of FXC's options, as a completion script lists it.
struct Completion {
    /// With its dash.
    name: String,
    /// Without single quotes, so that it can stand between them.
    help: String,
}

/// clap has no long options with one dash, so FXC's are added to its scripts.
fn completions(tree: &Tree) -> Result<()> {
    let mut options = Vec::new();
    for (usage, help) in fxc_options() {
        options.push(Completion {
            name: usage.split(' ').next().unwrap_or_default().to_owned(),
            help: help.replace('\'', ""),
        });
    }
    bash_completions(tree, &options)?;
    fish_completions(tree, &options)?;
    zsh_completions(tree, &options)
}

/// clap's own script for `shell`.
fn generated(shell: Shell) -> Result<String> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "hlslc", &mut script);
    Ok(String::from_utf8(script)?)
}

fn bash_completions(tree: &Tree, options: &[Completion]) -> Result<()> {
    let names: Vec<_> = options.iter().map(|option| option.name.as_str()).collect();
    let names = names.join(" ");
    let bash = format!(
        "{}\n_hlslc_with_fxc() {{\n    COMPREPLY=()\n    [[ ${{1##*/}} == fxc ]] || _hlslc \"$@\"\n    \
         if [[ $2 == -* ]]; then\n        COMPREPLY+=($(compgen -W '{names}' -- \"$2\"))\n    \
         elif ((COMP_CWORD > 1)) && [[ $3 == -[A-Z]* || -z $2 ]]; then\n        COMPREPLY=()\n    fi\n}}\n\
         complete -F _hlslc_with_fxc -o bashdefault -o default hlslc fxc\n",
        generated(Shell::Bash)?
    );
    tree.write("share/bash-completion/completions/hlslc", &bash)?;
    tree.write("share/bash-completion/completions/fxc", &bash)
}

fn fish_completions(tree: &Tree, options: &[Completion]) -> Result<()> {
    let fish = |program: &str| -> String {
        options
            .iter()
            .map(|Completion { name, help }| {
                format!("complete -c {program} -o {} -d '{help}'\n", &name[1..])
            })
            .collect()
    };
    tree.write(
        "share/fish/vendor_completions.d/hlslc.fish",
        generated(Shell::Fish)? + &fish("hlslc"),
    )?;
    tree.write("share/fish/vendor_completions.d/fxc.fish", fish("fxc"))
}

fn zsh_completions(tree: &Tree, options: &[Completion]) -> Result<()> {
    let zsh: String = options
        .iter()
        .map(|Completion { name, help }| format!("'*{name}[{help}]' \\\n"))
        .collect();
    let first_list = "_arguments \"${_arguments_options[@]}\" : \\\n";
    let script = generated(Shell::Zsh)?;
    anyhow::ensure!(
        script.contains(first_list),
        "clap's script for zsh has another form now"
    );
    tree.write(
        "share/zsh/site-functions/_hlslc",
        script.replacen(first_list, &format!("{first_list}{zsh}"), 1),
    )?;
    tree.write(
        "share/zsh/site-functions/_fxc",
        format!("#compdef fxc\n_arguments \\\n{zsh}'*:file:_files'\n"),
    )
}
