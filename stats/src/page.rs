//! A run, or two side by side, as one HTML page that needs no other file and runs no script.
//!
//! The tables of steps and of jobs stand on the left. Each name is a link to a panel, which the
//! style sheet shows on the right while it is the page's target: a step's panel lists the jobs that
//! spend most time in it, and a job's panel lists its steps. Only jobs that something links to get a
//! panel, so the page stays small however many jobs there are.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use crate::compare::{Change, change_of, either, side_by_side};
use crate::run::total_ns;
use crate::table::share;
use crate::{Comparison, Job, Kind, Run, Step, milliseconds};

const STYLE: &str = include_str!("page.css");
const JOBS_IN_TABLE: usize = 50;
const JOBS_IN_PANEL: usize = 10;

/// Makes text safe inside an element or a quoted attribute. Every name and path goes through it.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}

/// The page for one run. `more` is HTML that follows the times.
pub fn of_run(title: &str, run: &Run, more: &str) -> String {
    let introduction = format!(
        "<p>{} job{}, {:.2} ms of CPU time on all threads together.</p>",
        run.jobs.len(),
        if run.jobs.len() == 1 { "" } else { "s" },
        milliseconds(total_ns(&run.totals()))
    );
    document(title, &(introduction + &Page::new(None, run).body() + more))
}

/// The page for two runs.
pub fn of_comparison(title: &str, before: &Run, after: &Run) -> String {
    let mut sizes = String::new();
    Comparison::new(before, after, JOBS_IN_PANEL)
        .write_sizes(&mut sizes)
        .expect("a string takes any text");
    let times = Page::new(Some(before), after).body();
    let sizes = escape(&sizes);
    document(title, &format!("<h2>Size</h2><pre>{sizes}</pre>{times}"))
}

fn document(title: &str, body: &str) -> String {
    let title = escape(title);
    format!(
        "<!doctype html><html lang=en><meta charset=utf-8>\n\
         <meta name=viewport content='width=device-width'>\n\
         <meta http-equiv=Content-Security-Policy \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>hlslc: {title}</title><style>{STYLE}</style>\n<h1>{title}</h1>\n{body}</html>\n"
    )
}

/// Something as each run has it. A page for one run has only the second.
type Pair<'a, T> = [Option<&'a T>; 2];

/// A row of a table of times.
struct Row {
    link: String,
    kind: Kind,
    time: Change,
    /// Further cells, as HTML.
    cells: String,
}

struct Page<'a> {
    has_two_runs: bool,
    totals: [Vec<Step>; 2],
    jobs: BTreeMap<&'a str, Pair<'a, Job>>,
    /// The names that links lead to. A panel's id is its position here.
    linked_jobs: IndexSet<&'a str>,
    linked_steps: IndexSet<(Kind, String)>,
}

impl<'a> Page<'a> {
    fn new(before: Option<&'a Run>, after: &'a Run) -> Self {
        let runs = [before, Some(after)];
        let mut jobs = BTreeMap::<&str, Pair<'_, Job>>::new();
        for (side, run) in runs.into_iter().enumerate() {
            for job in run.iter().flat_map(|run| &run.jobs) {
                jobs.entry(&job.name).or_default()[side] = Some(job);
            }
        }
        Self {
            has_two_runs: before.is_some(),
            totals: runs.map(|run| run.map(Run::totals).unwrap_or_default()),
            jobs,
            linked_jobs: IndexSet::new(),
            linked_steps: IndexSet::new(),
        }
    }

    fn body(mut self) -> String {
        let totals = std::mem::take(&mut self.totals);
        let steps = self.step_table(&totals[0], &totals[1]);
        let whole_jobs = self.jobs.iter();
        let whole_jobs =
            whole_jobs.map(|(&name, jobs)| (name, jobs.map(|it| it.map_or(0, Job::ns))));
        let jobs = self.job_table(whole_jobs.collect(), JOBS_IN_TABLE, Kind::Stage);
        // Steps first, since their panels link to further jobs.
        let panels = self.step_panels(&totals) + &self.job_panels();
        format!(
            "<div class=times><div><h2>Own time</h2><p><span class='key pass'></span> pass \
             <span class='key analysis'></span> analysis <span class='key stage'></span> other stage\
             </p>{steps}<h2>Slowest jobs</h2>{jobs}</div>\n<aside>{panels}\
             <p class=hint>Choose a pass to see the jobs that spend most time in it, \
             or a job to see its passes.</p></aside></div>\n"
        )
    }

    fn step_panels(&mut self, totals: &[Vec<Step>; 2]) -> String {
        let mut times = IndexMap::<(Kind, &str), BTreeMap<&'a str, [u64; 2]>>::new();
        for (&name, jobs) in &self.jobs {
            for (side, job) in jobs.iter().enumerate() {
                for step in job.iter().flat_map(|&job| &job.steps) {
                    times
                        .entry(step.key())
                        .or_default()
                        .entry(name)
                        .or_default()[side] = step.ns;
                }
            }
        }
        let mut out = String::new();
        for pair in side_by_side(&totals[0], &totals[1]) {
            let step = either(&pair);
            let by_job = times.swap_remove(&step.key()).unwrap_or_default();
            let mut body = self.job_table(by_job.into_iter().collect(), JOBS_IN_PANEL, step.kind);
            for (name, amount) in &step.counters {
                body += &format!("<p>{}: {amount}</p>", escape(name));
            }
            out += &panel(&self.step_id(step), &step.label(), &body);
        }
        out
    }

    fn job_panels(&mut self) -> String {
        let mut out = String::new();
        for (number, name) in self.linked_jobs.clone().into_iter().enumerate() {
            let jobs = self.jobs[name];
            let [before, after] = jobs.map(|job| Step::sums(job.iter().flat_map(|it| &it.steps)));
            let sizes: Vec<String> = jobs.into_iter().flatten().map(describe_size).collect();
            let table = self.step_table(&before, &after);
            let body = format!("<p>{}</p>{table}", sizes.join(" → "));
            out += &panel(&format!("job{number}"), name, &body);
        }
        out
    }

    fn step_id(&mut self, step: &Step) -> String {
        let (number, _) = self
            .linked_steps
            .insert_full((step.kind, step.name.to_string()));
        format!("step{number}")
    }

    fn step_table(&mut self, before: &[Step], after: &[Step]) -> String {
        let all = total_ns(after);
        let mut rows = Vec::new();
        for pair in side_by_side(before, after) {
            let step = either(&pair);
            let mut cells = String::new();
            if !self.has_two_runs {
                cells = format!("<td>{:.1}<td>{}", share(step.ns, all), step.runs);
                cells += &match step.kind {
                    Kind::Pass => format!("<td>{}<td>{}", step.changed, step.removed),
                    Kind::Analysis | Kind::Stage => "<td><td>".to_owned(),
                };
            }
            rows.push(Row {
                link: link(&self.step_id(step), &step.label()),
                kind: step.kind,
                time: change_of(&pair, |step| milliseconds(step.ns)),
                cells,
            });
        }
        let more = match self.has_two_runs {
            true => "",
            false => "<th>%<th>Runs<th>Changed<th>Removed",
        };
        self.table("Name", more, &rows)
    }

    /// The `count` jobs with the longest of these times. `kind` gives the bars their colour.
    fn job_table(
        &mut self,
        mut times: Vec<(&'a str, [u64; 2])>,
        count: usize,
        kind: Kind,
    ) -> String {
        times.sort_by_key(|&(_, [before, after])| Reverse(before.max(after)));
        let mut rows = Vec::new();
        for (name, ns) in times.into_iter().take(count) {
            let (number, _) = self.linked_jobs.insert_full(name);
            let [before, after] = ns.map(milliseconds);
            rows.push(Row {
                link: link(&format!("job{number}"), name),
                kind,
                time: Change { before, after },
                cells: String::new(),
            });
        }
        self.table("Job", "", &rows)
    }

    fn table(&self, subject: &str, more_headings: &str, rows: &[Row]) -> String {
        let times = rows.iter().map(|row| row.time.before.max(row.time.after));
        let longest = times.fold(f64::MIN_POSITIVE, f64::max);
        let bar = |class: &str, time: f64| {
            format!(
                "<div class={class} style='width:{:.1}%'></div>",
                100.0 * time / longest
            )
        };
        let headings = match self.has_two_runs {
            true => "<th>ms before<th>ms after<th>Change",
            false => "<th>ms",
        };
        let mut out = format!("<table><tr><th>{subject}<th>{headings}{more_headings}\n");
        for row in rows {
            let Change { before, after } = row.time;
            out += &format!("<tr><td>{}<td class=bar>", row.link);
            if self.has_two_runs {
                out += &(bar("before", before) + &bar(row.kind.name(), after));
                out += &format!("<td>{before:.3}<td>{after:.3}<td>{}", row.time.relative());
            } else {
                out += &format!("{}<td>{after:.3}", bar(row.kind.name(), after));
            }
            out += &row.cells;
            out += "\n";
        }
        out + "</table>\n"
    }
}

fn link(id: &str, text: &str) -> String {
    format!("<a href=#{id}>{}</a>", escape(text))
}

fn panel(id: &str, title: &str, body: &str) -> String {
    format!(
        "<section id={id}><h2>{}</h2>{body}</section>\n",
        escape(title)
    )
}

fn describe_size(job: &Job) -> String {
    let Some(size) = job.size else {
        return "Failed".to_owned();
    };
    let figures = size.figures().into_iter();
    let known = figures.filter_map(|(name, figure)| Some(format!("{} {name}", figure?)));
    known.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::{of_comparison, of_run};
    use crate::run::tests::{job, run};

    /// What the first link with this text leads to.
    fn follow<'a>(page: &'a str, from: &str, text: &str) -> &'a str {
        let before_link = &from[..from.find(&format!(">{text}</a>")).expect("there is a link")];
        let (_, id) = before_link.rsplit_once('#').unwrap();
        let (_, panel) = page.split_once(&format!("<section id={id}>")).unwrap();
        panel.split_once("</section>").unwrap().0
    }

    #[test]
    fn a_pass_leads_to_its_slowest_job_and_that_to_its_passes() {
        let mut jobs = Vec::from_iter((0..99).map(|at| job(&format!("big{at}"), 1, &[("dce", 9)])));
        jobs.push(job("small", 7, &[("unroll", 2), ("pack", 1)]));
        let page = of_run("", &run(jobs), "");
        let small = follow(&page, follow(&page, &page, "unroll"), "small");
        assert!(
            small.contains("7 instructions") && small.contains(">pack</a>"),
            "{small}"
        );
    }

    #[test]
    fn two_runs_stand_side_by_side() {
        let [before, after] = [4, 3].map(|ms| run([job("a", 1, &[("dce", ms)])]));
        let page = of_comparison("", &before, &after);
        assert!(follow(&page, &page, "dce").contains("<td>4.000<td>3.000<td>-25.00%"));
    }

    #[test]
    fn names_stay_text() {
        let mut before = run([job("<script>", 1, &[("<script>", 1)])]);
        before.jobs[0].steps[0]
            .counters
            .insert("<script>".into(), 1);
        let after = run([job("<script>", 2, &[])]);
        for page in [
            of_run("<script>", &before, ""),
            of_comparison("", &before, &after),
        ] {
            assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
        }
    }
}
