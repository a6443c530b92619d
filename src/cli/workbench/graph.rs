//! A program's control flow graphs, as Graphviz and as SVG.

use std::ops::RangeInclusive;

use hlslc_stats::page::escape;
use hlslc_vsir::text::block_lines;
use hlslc_vsir::verify::reachable_functions;
use hlslc_vsir::{FunctionId, Program, Terminator};

/// The blocks of one function, in source order.
struct Graph {
    name: String,
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    /// The block's label, instructions and terminator, as VSIR's text has them.
    lines: Vec<String>,
    instructions: usize,
    edges: Vec<Edge>,
}

struct Edge {
    target: usize,
    /// `true` or `false` for the arms of an `if`, and otherwise empty.
    label: &'static str,
}

impl Graph {
    fn all(program: &Program) -> impl Iterator<Item = Self> {
        let functions = reachable_functions(program).into_iter();
        functions.map(|id| Self::new(program, id))
    }

    fn new(program: &Program, id: FunctionId) -> Self {
        let function = &program.functions[id];
        let mut nodes = Vec::new();
        for ((_, block), lines) in function.blocks.iter().zip(block_lines(program, id)) {
            let labels: &[&str] = match block.terminator {
                Terminator::If { .. } => &["true", "false"],
                _ => &[],
            };
            let successors = block.terminator.successors().into_iter().enumerate();
            let edges = successors.map(|(arm, successor)| Edge {
                target: successor.index(),
                label: labels.get(arm).copied().unwrap_or_default(),
            });
            nodes.push(Node {
                lines,
                instructions: block.insts.len(),
                edges: edges.collect(),
            });
        }
        let name = format!("function @{}", function.name);
        Self { name, nodes }
    }
}

pub fn graphviz(program: &Program) -> String {
    let quote = |text: &str| {
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    };
    let mut out = String::from("digraph cfg {\n  node [shape=box, fontname=monospace];\n");
    for (function, graph) in Graph::all(program).enumerate() {
        let title = quote(&graph.name);
        out += &format!("  subgraph cluster_{function} {{\n    label=\"{title}\";\n");
        for (block, node) in graph.nodes.iter().enumerate() {
            let lines: Vec<String> = node.lines.iter().map(|line| quote(line)).collect();
            let name = format!("f{function}b{block}");
            out += &format!("    {name} [label=\"{}\\l\"];\n", lines.join("\\l  "));
            for &Edge { target, label } in &node.edges {
                let style = if target <= block {
                    ", style=dashed"
                } else {
                    ""
                };
                out += &format!("    {name} -> f{function}b{target} [label=\"{label}\"{style}];\n");
            }
        }
        out += "  }\n";
    }
    out + "}\n"
}

// The measures of the picture, in pixels.
const ROW_HEIGHT: usize = 36;
const BOX_WIDTH: usize = 128;
const BOX_HEIGHT: usize = 20;
const TRACK_WIDTH: usize = 10;
const TOP_MARGIN: usize = 4;
/// How far from a box's corner an edge leaves or meets its side.
const INSET: usize = 5;
const BASELINE: usize = 14;

/// One picture for each function.
pub fn svg(program: &Program) -> String {
    Graph::all(program)
        .map(|graph| Layout::new(&graph).draw())
        .collect()
}

/// Blocks stand in one column, so no edge passes behind one: edges that skip blocks run down tracks
/// on the right, and edges that go back run up tracks on the left.
struct Layout<'a> {
    graph: &'a Graph,
    /// By the block that the edges lead to.
    forward_tracks: Vec<usize>,
    back_tracks: Vec<usize>,
    left: usize,
}

impl<'a> Layout<'a> {
    fn new(graph: &'a Graph) -> Self {
        let back_tracks = tracks(&graph.nodes, |from, to| to <= from);
        Self {
            graph,
            forward_tracks: tracks(&graph.nodes, |from, to| to > from + 1),
            left: margin(&back_tracks),
            back_tracks,
        }
    }

    fn draw(&self) -> String {
        let width = self.left + BOX_WIDTH + margin(&self.forward_tracks);
        let height = ROW_HEIGHT * self.graph.nodes.len();
        let mut shapes = String::new();
        for (block, node) in self.graph.nodes.iter().enumerate() {
            shapes.extend(node.edges.iter().map(|edge| self.edge(block, edge)));
            shapes += &self.node(block, node);
        }
        format!(
            "<figure><figcaption>{}</figcaption>\
             <svg width={width} height={height}>{shapes}</svg></figure>",
            escape(&self.graph.name)
        )
    }

    fn node(&self, block: usize, node: &Node) -> String {
        let terminator = node
            .lines
            .last()
            .and_then(|line| line.split_whitespace().next());
        format!(
            "<g><title>{text}</title>\
             <rect x={left} y={top} width={BOX_WIDTH} height={BOX_HEIGHT} rx=4 />\
             <text x={centre} y={baseline}>b{block} ({count}) {terminator}</text></g>",
            text = escape(&node.lines.join("\n  ")),
            left = self.left,
            top = top_of(block),
            centre = self.left + BOX_WIDTH / 2,
            baseline = top_of(block) + BASELINE,
            count = node.instructions,
            terminator = escape(terminator.unwrap_or_default()),
        )
    }

    /// Each path ends in two strokes for its arrow.
    fn edge(&self, block: usize, &Edge { target, label }: &Edge) -> String {
        let left = self.left;
        let right = left + BOX_WIDTH;
        let bottom = top_of(block) + BOX_HEIGHT;
        let leaves = bottom - INSET;
        let arrives = top_of(target) + INSET;
        let path = if target == block + 1 {
            let centre = left + BOX_WIDTH / 2;
            format!("M{centre} {bottom}V{}m-3 -5l3 5l3 -5", top_of(target))
        } else if target > block {
            let track = right + TRACK_WIDTH * self.forward_tracks[target];
            format!("M{right} {leaves}H{track}V{arrives}H{right}m5 -3l-5 3l5 3")
        } else {
            let track = left - TRACK_WIDTH * self.back_tracks[target];
            format!("M{left} {leaves}H{track}V{arrives}H{left}m-5 -3l5 3l-5 3")
        };
        let class = if target <= block { "back" } else { label };
        format!("<path class='{class}' d='{path}'/>")
    }
}

fn top_of(block: usize) -> usize {
    TOP_MARGIN + block * ROW_HEIGHT
}

fn margin(tracks: &[usize]) -> usize {
    TRACK_WIDTH * (1 + tracks.iter().max().unwrap_or(&0))
}

/// By block: the track, from 1, that the `wanted` edges into it share. Shorter ones lie further in,
/// and each lies just outside all that it runs beside.
fn tracks(nodes: &[Node], wanted: fn(usize, usize) -> bool) -> Vec<usize> {
    // For each block, the rows that the edges into it run beside.
    let mut rows: Vec<RangeInclusive<usize>> = (0..nodes.len()).map(|row| row..=row).collect();
    let mut targets = Vec::new();
    for (from, node) in nodes.iter().enumerate() {
        for edge in node.edges.iter().filter(|edge| wanted(from, edge.target)) {
            let span = &mut rows[edge.target];
            *span = from.min(*span.start())..=from.max(*span.end());
            targets.push(edge.target);
        }
    }
    targets.sort_unstable_by_key(|&target| (rows[target].end() - rows[target].start(), target));
    targets.dedup();
    let mut tracks = vec![0; nodes.len()];
    let mut outermost_by_row = vec![0; nodes.len()];
    for target in targets {
        let beside = &mut outermost_by_row[rows[target].clone()];
        tracks[target] = 1 + beside.iter().max().unwrap_or(&0);
        beside.fill(tracks[target]);
    }
    tracks
}

#[cfg(test)]
mod tests {
    use super::{Edge, Node, tracks};

    #[test]
    fn edges_that_run_side_by_side_have_tracks_of_their_own() {
        let successors: [&[usize]; 7] = [&[1, 4], &[2, 3], &[4], &[4], &[5, 6], &[6], &[]];
        let edge = |&target: &usize| Edge { target, label: "" };
        let nodes = successors.map(|targets| Node {
            edges: targets.iter().map(edge).collect(),
            ..Node::default()
        });
        let skips_a_block = |from, to| to > from + 1;
        assert_eq!(tracks(&nodes, skips_a_block), [0, 0, 0, 1, 2, 0, 1]);
    }
}
