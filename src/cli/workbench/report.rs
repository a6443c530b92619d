//! The part of `--report` that shows each pass's change to the program.

use hlslc_stats::page::escape;

use super::watch::{History, Snapshot, difference};

pub fn html(histories: &[History]) -> String {
    let mut out = String::new();
    for (title, snapshots) in histories {
        out += &format!("<h2>Passes that changed {}</h2>\n", escape(title));
        let mut previous = None;
        for (position, snapshot) in snapshots.iter().enumerate() {
            let is_last = position + 1 == snapshots.len();
            let open = if is_last { " open" } else { "" };
            out += &format!("<details{open}>{}</details>\n", step(previous, snapshot));
            previous = Some(snapshot);
        }
    }
    out
}

fn step(previous: Option<&Snapshot>, snapshot: &Snapshot) -> String {
    let mut before = String::new();
    let mut changes = String::new();
    if let Some(previous) = previous {
        before = format!("{} → ", previous.instructions);
        let lines = coloured(&difference(&previous.text, &snapshot.text));
        changes = format!("<section><h3>Changes</h3><pre>{lines}</pre></section>");
    }
    format!(
        "<summary><b>{pass}</b> {before}{after} instructions</summary><div class=step>{changes}\
         <section><h3>VSIR</h3><pre>{text}</pre></section><section class=cfg>\
         <h3>CFG: <span class=true>true</span>, <span class=false>false</span></h3>\
         <div>{picture}</div></section></div>",
        pass = escape(snapshot.pass.unwrap_or("at the start")),
        after = snapshot.instructions,
        text = escape(&snapshot.text),
        picture = snapshot.picture,
    )
}

/// The lines of a unified diff, each with its class.
fn coloured(diff: &str) -> String {
    let mut out = String::new();
    for line in diff.lines() {
        let class = match line.chars().next() {
            Some('+') => "added",
            Some('-') => "removed",
            Some('@') => "place",
            _ => "kept",
        };
        out += &format!("<span class={class}>{}</span>\n", escape(line));
    }
    out
}
