//! VSIR text as a tree, found from its lines and labels.
//!
//! Any line may go, and so may a whole function, or a construct with the label of its merge block.
//! An operand may become a constant, which frees the instruction that made it.

use std::iter::Peekable;
use std::str::SplitInclusive;

use crate::{DEEPEST_NESTING, Node, Role, TooDeep};

const OPERAND: Role = Role::Untyped(&["0", "0.0", "false"]);
const CONSTRUCTS: [&str; 4] = ["if", "loop", "switch", "call"];

type Lines<'a> = Peekable<SplitInclusive<'a, char>>;

pub fn parse(text: &str) -> Result<Node, TooDeep> {
    let mut lines = text.split_inclusive('\n').peekable();
    let is_in_function = |line: &str| first_word(line) != "function";
    let mut items = statements(&mut lines, &is_in_function, 0)?;
    while let Some(heading) = lines.next() {
        let mut function = vec![Node::text(heading)];
        function.extend(statements(&mut lines, &is_in_function, 0)?);
        items.push(Node::list(function, "").with_role(Role::Optional));
    }
    Ok(Node::list(items, ""))
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

/// The lines that come next and `belong`, with each construct as one node.
fn statements(
    lines: &mut Lines<'_>,
    belongs: &dyn Fn(&str) -> bool,
    depth: usize,
) -> Result<Vec<Node>, TooDeep> {
    if depth > DEEPEST_NESTING {
        return Err(TooDeep);
    }
    let mut nodes = Vec::new();
    while let Some(line) = lines.next_if(|line| belongs(line)) {
        let mut parts = pieces(line);
        if CONSTRUCTS.contains(&first_word(line))
            && let Some((_, rest)) = line.split_once(" merge ")
        {
            // The blocks of a construct stand between its first line and its merge block's label.
            let is_merge =
                |line: &str| line.trim().split([':', '(']).next() == Some(first_word(rest));
            let is_inside = |line: &str| belongs(line) && !is_merge(line);
            parts.push(Node::list(statements(lines, &is_inside, depth + 1)?, ""));
            parts.extend(lines.next_if(|line| is_merge(line)).map(Node::text));
        }
        nodes.push(Node::list(parts, "").with_role(Role::Optional));
    }
    Ok(nodes)
}

/// A line, cut around the values that it reads.
fn pieces(line: &str) -> Vec<Node> {
    let mut nodes = Vec::new();
    let mut rest = line;
    while let Some(start) = rest.find('%') {
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_.".contains(letter);
        let after = rest[start + 1..].trim_start_matches(is_in_name);
        let value = Node::text(&rest[start..rest.len() - after.len()]);
        let is_definition = after.starts_with(':');
        nodes.push(Node::text(&rest[..start]));
        nodes.push(value.with_role(if is_definition { Role::Fixed } else { OPERAND }));
        rest = after;
    }
    nodes.push(Node::text(rest));
    nodes
}

#[cfg(test)]
mod tests {
    use super::parse;

    const PROGRAM: &str = "vsir 1 ps_5_0 generic
function @main
b0:
  %1: bool = flt %0.x, 1.0
  if %1 then b1 else b2 merge b3
  b1:
    jump b3(%0.x)
  b2:
    jump b3(%0.y)
b3(%2: float):
  %3: float = sqrt %2
";

    #[test]
    fn any_text_prints_back_unchanged() {
        for end in 0..=PROGRAM.len() {
            assert_eq!(parse(&PROGRAM[..end]).unwrap().to_string(), PROGRAM[..end]);
        }
    }

    #[test]
    fn a_construct_goes_whole_once_its_result_is_a_constant() {
        let is_valid = |text: &str| {
            let defines_what_it_reads = text.contains("b3(%2") || !text.contains("sqrt %2");
            let mentions_of_merge = text.matches("b3").count();
            defines_what_it_reads && [0, 4].contains(&mentions_of_merge)
        };
        let mut tree = parse(PROGRAM).unwrap();
        tree.shrink(|tree| tree.to_string().contains("sqrt") && is_valid(&tree.to_string()));
        assert_eq!(tree.to_string(), "function @main\n  %3: float = sqrt 0\n");
    }
}
