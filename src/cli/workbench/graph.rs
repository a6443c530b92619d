//! A program's control flow graphs, as Graphviz and as SVG.

use std::fmt::Write;

use hlslc_vsir::End;

use super::report::escape;

struct Node {
    lines: Vec<String>,
    /// Each with its label.
    edges: Vec<(usize, &'static str)>,
}

/// Each function's first line and blocks. They are taken from the text, so that they read just as it does.
fn graphs(text: &str) -> Vec<(&str, Vec<Node>)> {
    let Ok(program) = hlslc_vsir::text::parse(text) else { return Vec::new() };
    let mut functions: Vec<(&str, Vec<Node>)> = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_label =
            line.ends_with(':') && line.strip_prefix('b').is_some_and(|rest| rest.starts_with(char::is_numeric));
        match functions.last_mut() {
            _ if line.starts_with("function ") => functions.push((line, Vec::new())),
            Some((_, nodes)) if is_label => nodes.push(Node { lines: vec![line.into()], edges: Vec::new() }),
            Some((_, nodes)) => nodes.last_mut().into_iter().for_each(|node| node.lines.push(format!("  {line}"))),
            None => {}
        }
    }
    for ((_, nodes), (_, function)) in functions.iter_mut().zip(program.functions.iter()) {
        for (node, (_, block)) in nodes.iter_mut().zip(function.blocks.iter()) {
            let labels = if matches!(block.end, End::If { .. }) { ["true", "false"] } else { ["", ""] };
            let successors = block.end.successors().into_iter().enumerate();
            node.edges = successors.map(|(arm, block)| (block.index(), labels[arm.min(1)])).collect();
        }
    }
    functions
}

pub fn graphviz(text: &str) -> String {
    let quote = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let mut out = String::from("digraph cfg {\n  node [shape=box, fontname=monospace];\n");
    for (function, (title, nodes)) in graphs(text).iter().enumerate() {
        let _ = writeln!(out, "  subgraph cluster_{function} {{\n    label=\"{}\";", quote(title));
        for (block, node) in nodes.iter().enumerate() {
            let label: String = node.lines.iter().map(|line| quote(line) + "\\l").collect();
            let _ = writeln!(out, "    f{function}b{block} [label=\"{label}\"];");
            for (target, label) in &node.edges {
                let style = if *target <= block { ", style=dashed" } else { "" };
                let _ = writeln!(out, "    f{function}b{block} -> f{function}b{target} [label=\"{label}\"{style}];");
            }
        }
        out.push_str("  }\n");
    }
    out + "}\n"
}

/// One picture a function. Blocks stand in source order, so a block's row is the longest forward path to it.
pub fn svg(text: &str) -> String {
    const CELL: (usize, usize) = (104, 62);
    const BOX: (usize, usize) = (84, 34);
    const MARGIN: usize = 24;
    let mut out = String::new();
    for (title, nodes) in graphs(text) {
        let mut rows = vec![0; nodes.len()];
        let mut widths = vec![0; nodes.len()];
        let mut corners = Vec::new();
        for (block, node) in nodes.iter().enumerate() {
            let row = rows[block];
            for (target, _) in node.edges.iter().filter(|edge| (block + 1..nodes.len()).contains(&edge.0)) {
                rows[*target] = rows[*target].max(row + 1);
            }
            corners.push((MARGIN + widths[row] * CELL.0, 4 + row * CELL.1));
            widths[row] += 1;
        }
        let width = 2 * MARGIN + CELL.0 * widths.iter().max().unwrap_or(&0);
        let height = CELL.1 * (rows.iter().max().unwrap_or(&0) + 1);
        let _ = write!(out, "<figure><figcaption>{}</figcaption><svg width={width} height={height}>", escape(title));
        for (block, (node, (x, y))) in nodes.iter().zip(&corners).enumerate() {
            for (target, (to_x, to_y)) in node.edges.iter().filter_map(|edge| Some((edge.0, *corners.get(edge.0)?))) {
                let (middle, right) = (BOX.1 / 2, BOX.0);
                let _ = if target <= block {
                    write!(out, "<path class=back d='M{x} {0}C0 {0} 0 {1} {to_x} {1}'/>", y + middle, to_y + middle)
                } else if rows[target] > rows[block] + 1 {
                    // Go round the rows between.
                    let side = x.max(&to_x) + right + MARGIN;
                    write!(
                        out,
                        "<path d='M{0} {1}C{side} {1} {side} {2} {3} {2}'/>",
                        x + right,
                        y + middle,
                        to_y + middle,
                        to_x + right
                    )
                } else {
                    write!(out, "<path d='M{} {}L{} {to_y}'/>", x + right / 2, y + BOX.1, to_x + right / 2)
                };
            }
        }
        for (block, (node, (x, y))) in nodes.iter().zip(&corners).enumerate() {
            let end = node.lines.last().and_then(|line| line.split_whitespace().next()).unwrap_or("");
            let (centre, size) = (x + BOX.0 / 2, node.lines.len().saturating_sub(2));
            let _ = write!(
                out,
                "<g><title>{}</title><rect x={x} y={y} width={} height={} rx=4 /><text x={centre} y={}>b{block} ({size})</text>\
                 <text x={centre} y={}>{}</text></g>",
                escape(&node.lines.join("\n")),
                BOX.0,
                BOX.1,
                y + 14,
                y + 28,
                escape(end)
            );
        }
        out.push_str("</svg></figure>");
    }
    out
}
