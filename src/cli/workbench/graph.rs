//! A program's control flow graphs, as Graphviz and as SVG.

use std::fmt::Write;

use hlslc_vsir::Terminator;

use super::report::escape;

struct Node {
    lines: Vec<String>,
    /// Each with its label.
    edges: Vec<(usize, &'static str)>,
}

/// Each function's first line and blocks. They are taken from the text, so that they read just as it does.
fn graphs(text: &str) -> Vec<(&str, Vec<Node>)> {
    let Ok(program) = hlslc_vsir::text::parse(text) else {
        return Vec::new();
    };
    let mut functions: Vec<(&str, Vec<Node>)> = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_label = line.ends_with(':')
            && line
                .strip_prefix('b')
                .is_some_and(|rest| rest.starts_with(char::is_numeric));
        match functions.last_mut() {
            _ if line.starts_with("function ") => functions.push((line, Vec::new())),
            Some((_, nodes)) if is_label => nodes.push(Node {
                lines: vec![line.into()],
                edges: Vec::new(),
            }),
            Some((_, nodes)) => nodes
                .last_mut()
                .into_iter()
                .for_each(|node| node.lines.push(format!("  {line}"))),
            None => {}
        }
    }
    for ((_, nodes), (_, function)) in functions.iter_mut().zip(program.functions.iter()) {
        for (node, (_, block)) in nodes.iter_mut().zip(function.blocks.iter()) {
            let labels = if matches!(block.terminator, Terminator::If { .. }) {
                ["true", "false"]
            } else {
                ["", ""]
            };
            let successors = block.terminator.successors().into_iter().enumerate();
            node.edges = successors
                .map(|(arm, block)| (block.index(), labels[arm.min(1)]))
                .collect();
        }
    }
    functions
}

pub fn graphviz(text: &str) -> String {
    let quote = |text: &str| {
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    };
    let mut out = String::from("digraph cfg {\n  node [shape=box, fontname=monospace];\n");
    for (function, (title, nodes)) in graphs(text).iter().enumerate() {
        let _ = writeln!(
            out,
            "  subgraph cluster_{function} {{\n    label=\"{}\";",
            quote(title)
        );
        for (block, node) in nodes.iter().enumerate() {
            let label: String = node.lines.iter().map(|line| quote(line) + "\\l").collect();
            let _ = writeln!(out, "    f{function}b{block} [label=\"{label}\"];");
            for (target, label) in &node.edges {
                let style = if *target <= block {
                    ", style=dashed"
                } else {
                    ""
                };
                let _ = writeln!(
                    out,
                    "    f{function}b{block} -> f{function}b{target} [label=\"{label}\"{style}];"
                );
            }
        }
        out.push_str("  }\n");
    }
    out + "}\n"
}

/// One picture a function. Blocks stand in one column in source order, so no edge passes behind one: those that skip
/// blocks run down the right, and those that go back run up the left.
pub fn svg(text: &str) -> String {
    const ROW: usize = 36;
    const BOX: (usize, usize) = (128, 20);
    const LANE: usize = 10;
    let mut out = String::new();
    for (title, nodes) in graphs(text) {
        let (forward, back) = (
            lanes(&nodes, |from, to| to > from + 1),
            lanes(&nodes, |from, to| to <= from),
        );
        let margin = |lanes: &[usize]| LANE * (1 + lanes.iter().max().unwrap_or(&0));
        let (left, centre) = (margin(&back), margin(&back) + BOX.0 / 2);
        let right = left + BOX.0;
        let (width, height) = (right + margin(&forward), ROW * nodes.len());
        let _ = write!(
            out,
            "<figure><figcaption>{}</figcaption><svg width={width} height={height}>",
            escape(title)
        );
        for (block, node) in nodes.iter().enumerate() {
            let top = 4 + block * ROW;
            for &(target, label) in &node.edges {
                let (leaves, arrives) = (top + BOX.1 - 5, 4 + target * ROW + 5);
                // Each path ends in two strokes for its arrow.
                let (class, path) = if target == block + 1 {
                    (
                        label,
                        format!("M{centre} {}V{}m-3 -5l3 5l3 -5", top + BOX.1, top + ROW),
                    )
                } else if target > block {
                    let lane = right + LANE * forward[target];
                    (
                        label,
                        format!("M{right} {leaves}H{lane}V{arrives}H{right}m5 -3l-5 3l5 3"),
                    )
                } else {
                    let lane = left - LANE * back[target];
                    (
                        "back",
                        format!("M{left} {leaves}H{lane}V{arrives}H{left}m-5 -3l5 3l-5 3"),
                    )
                };
                let _ = write!(out, "<path class='{class}' d='{path}'/>");
            }
            let end = node
                .lines
                .last()
                .and_then(|line| line.split_whitespace().next())
                .unwrap_or("");
            let _ = write!(
                out,
                "<g><title>{}</title><rect x={left} y={top} width={} height={} rx=4 />\
                 <text x={centre} y={}>b{block} ({}) {}</text></g>",
                escape(&node.lines.join("\n")),
                BOX.0,
                BOX.1,
                top + 14,
                node.lines.len().saturating_sub(2),
                escape(end)
            );
        }
        out.push_str("</svg></figure>");
    }
    out
}

/// By block: the lane, from 1, that the `wanted` edges into it share. Shorter ones lie further in.
fn lanes(nodes: &[Node], wanted: fn(usize, usize) -> bool) -> Vec<usize> {
    let mut spans: Vec<_> = (0..nodes.len()).map(|block| (block, block)).collect();
    let mut targets = Vec::new();
    for (from, node) in nodes.iter().enumerate() {
        for &(to, _) in node.edges.iter().filter(|edge| wanted(from, edge.0)) {
            spans[to] = (spans[to].0.min(from), spans[to].1.max(from));
            targets.push(to);
        }
    }
    targets.sort_unstable_by_key(|&to| (spans[to].1 - spans[to].0, to));
    targets.dedup();
    let (mut lanes, mut outermost) = (vec![0; nodes.len()], vec![0; nodes.len()]);
    for to in targets {
        let beside = &mut outermost[spans[to].0..=spans[to].1];
        lanes[to] = 1 + beside.iter().max().unwrap_or(&0);
        beside.fill(lanes[to]);
    }
    lanes
}

#[cfg(test)]
mod tests {
    use super::{Node, lanes};

    #[test]
    fn edges_that_run_side_by_side_have_lanes_of_their_own() {
        let targets: [&[usize]; 7] = [&[1, 4], &[2, 3], &[4], &[4], &[5, 6], &[6], &[]];
        let nodes = targets.map(|to| Node {
            lines: Vec::new(),
            edges: to.iter().map(|&to| (to, "")).collect(),
        });
        assert_eq!(
            lanes(&nodes, |from, to| to > from + 1),
            [0, 0, 0, 1, 2, 0, 1]
        );
    }
}
