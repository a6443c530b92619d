//! `--report`: one HTML page that needs no other file and runs no script.

use std::fmt::Write;
use std::time::Duration;

use super::graph;
use super::timing::{Row, Totals, milliseconds};
use super::watch::{History, difference};

const STYLE: &str = include_str!("report.css");

/// Everything that comes from a shader or a path goes through this.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}

pub fn page(title: &str, totals: &Totals, histories: &[History]) -> String {
    let title = escape(title);
    let mut out = format!(
        "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>hlslc: {title}</title><style>{STYLE}</style>\n<h1>{title}</h1>\n\
         <p>{} job{}, {:.2} ms on all threads together.</p>\n",
        totals.job_count,
        if totals.job_count == 1 { "" } else { "s" },
        milliseconds(compiler_rows(totals).1)
    );
    times(&mut out, totals);
    for (title, snapshots) in histories {
        let _ = writeln!(out, "<h2>Passes that changed {}</h2>", escape(title));
        for (index, snapshot) in snapshots.iter().enumerate() {
            let previous = index.checked_sub(1).map(|index| &snapshots[index]);
            let before = previous
                .map(|previous| format!("{} → ", previous.instructions))
                .unwrap_or_default();
            let (name, count) = (
                escape(snapshot.pass.unwrap_or("at the start")),
                snapshot.instructions,
            );
            let open = if index + 1 == snapshots.len() {
                " open"
            } else {
                ""
            };
            let _ = write!(
                out,
                "<details{open}><summary><b>{name}</b> {before}{count} instructions</summary><div class=step>"
            );
            if let Some(previous) = previous {
                out.push_str("<section><h3>Changes</h3><pre>");
                for line in difference(&previous.text, &snapshot.text).lines() {
                    let class = match line.as_bytes().first() {
                        Some(b'+') => "added",
                        Some(b'-') => "removed",
                        Some(b'@') => "place",
                        _ => "kept",
                    };
                    let _ = writeln!(out, "<span class={class}>{}</span>", escape(line));
                }
                out.push_str("</pre></section>");
            }
            let _ = write!(
                out,
                "<section><h3>VSIR</h3><pre>{}</pre></section>",
                escape(&snapshot.text)
            );
            let _ = writeln!(
                out,
                "<section class=cfg><h3>CFG: <span class=true>true</span>, <span class=false>false</span></h3><div>{}</div></section></div></details>",
                graph::svg(&snapshot.text)
            );
        }
    }
    out + "</html>\n"
}

/// The rows and their sum, without the time that went on watching the passes for this page.
fn compiler_rows(totals: &Totals) -> (Vec<&Row>, Duration) {
    let rows: Vec<_> = totals
        .rows()
        .into_iter()
        .filter(|row| row.is_pass || row.name != "observe")
        .collect();
    let all = rows.iter().map(|row| row.own).sum();
    (rows, all)
}

fn bar(time: Duration, longest: Duration, class: &str) -> String {
    let share = 100.0 * time.div_duration_f64(longest.max(Duration::from_nanos(1)));
    format!(
        "<td class=bar><div class={class} style='width:{share:.1}%'></div><td>{:.3}",
        milliseconds(time)
    )
}

fn times(out: &mut String, totals: &Totals) {
    out.push_str(
        "<h2>Own time</h2><p><span class='key pass'></span> pass <span class='key stage'></span> other stage</p>\n\
         <table><tr><th>Name<th><th>ms<th>%<th>Runs<th>Changed<th>Instructions removed\n",
    );
    let (rows, all) = compiler_rows(totals);
    for row in &rows {
        let bar = bar(
            row.own,
            rows[0].own,
            if row.is_pass { "pass" } else { "stage" },
        );
        let share = 100.0 * row.own.div_duration_f64(all);
        let effect = if row.is_pass {
            format!("<td>{}<td>{}", row.changes, row.removed)
        } else {
            "<td><td>".into()
        };
        let _ = writeln!(
            out,
            "<tr><td>{}{bar}<td>{share:.1}<td>{}{effect}",
            escape(&row.name),
            row.runs
        );
    }
    out.push_str("</table>\n");
    if totals.jobs.len() > 1 {
        out.push_str("<h2>Slowest jobs</h2><table class=jobs><tr><th>Job<th><th>ms\n");
        for (time, name) in &totals.jobs {
            let _ = writeln!(
                out,
                "<tr><td>{}{}",
                escape(name),
                bar(*time, totals.jobs[0].0, "stage")
            );
        }
        out.push_str("</table>\n");
    }
}
