//! A shader as a tree of text, which can be cut down to a small reproducer.

use std::fmt;

/// What may take a node's place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Nothing: without it the shader would be undefined.
    Fixed,
    /// Nothing at all, or a statement from inside it.
    Statement,
    /// A constant of the type with this name, or a value from inside it.
    Value(String),
}

/// Text with a `$` for each child.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    role: Role,
    text: String,
    children: Vec<Node>,
}

impl Node {
    pub fn new(role: Role, text: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self { role, text: text.into(), children: children.into() }
    }

    pub fn fixed(text: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::new(Role::Fixed, text, children)
    }

    pub fn statement(text: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::new(Role::Statement, text.into() + "\n", children)
    }

    pub fn list(children: Vec<Node>, separator: &str) -> Self {
        Self::fixed(vec!["$"; children.len()].join(separator), children)
    }

    fn write(&self, out: &mut String) {
        let mut children = self.children.iter();
        for piece in self.text.split('$') {
            out.push_str(piece);
            children.next().into_iter().for_each(|child| child.write(out));
        }
    }

    /// The node that comes `skip` after this one, parents first.
    fn nth(&mut self, skip: &mut usize) -> Option<&mut Node> {
        if *skip == 0 {
            return Some(self);
        }
        *skip -= 1;
        self.children.iter_mut().find_map(|child| child.nth(skip))
    }

    fn size(&self) -> usize {
        self.text.len() + self.children.iter().map(Node::size).sum::<usize>()
    }

    /// The outermost nodes inside this one that `is_wanted`.
    fn nearest(&self, is_wanted: &impl Fn(&Role) -> bool) -> Vec<Node> {
        let within = |child: &Node| if is_wanted(&child.role) { vec![child.clone()] } else { child.nearest(is_wanted) };
        self.children.iter().flat_map(within).collect()
    }

    fn replacements(&self) -> Vec<Node> {
        let like = |text: String, children: Vec<Node>| Node::new(self.role.clone(), text, children);
        let mut found = match &self.role {
            Role::Fixed => Vec::new(),
            Role::Statement => {
                let inner = self.nearest(&|role| *role == Role::Statement);
                vec![like(String::new(), Vec::new()), like("$".repeat(inner.len()), inner)]
            }
            Role::Value(ty) => {
                let inner = self.nearest(&|role| matches!(role, Role::Value(_))).into_iter();
                let recast = |it: Node| if it.role == self.role { it } else { like(format!("(({ty})$)"), vec![it]) };
                [like(format!("(({ty})1)"), Vec::new())].into_iter().chain(inner.map(recast)).collect()
            }
        };
        found.retain(|it| it.size() < self.size());
        found
    }

    /// Makes the tree smaller for as long as its text `still_fails`.
    pub fn shrink(&mut self, mut still_fails: impl FnMut(&str) -> bool) {
        let mut before = usize::MAX;
        while std::mem::replace(&mut before, self.size()) > self.size() {
            let mut position = 0;
            while let Some(node) = self.nth(&mut { position }) {
                let smaller = node.replacements().into_iter().find_map(|replacement| {
                    let mut copy = self.clone();
                    *copy.nth(&mut { position })? = replacement;
                    still_fails(&copy.to_string()).then_some(copy)
                });
                match smaller {
                    Some(smaller) => *self = smaller,
                    None => position += 1,
                }
            }
        }
    }
}

/// Indents by the braces.
impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut text, mut depth) = (String::new(), 0);
        self.write(&mut text);
        for line in text.lines().filter(|line| !line.is_empty()) {
            depth -= usize::from(line.starts_with('}'));
            writeln!(out, "{}{line}", "    ".repeat(depth))?;
            depth += usize::from(line.ends_with('{'));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Node, Role};

    #[test]
    fn shrinking_keeps_only_what_the_fault_needs() {
        let value = |text: &str, children: Vec<Node>| Node::new(Role::Value("int".into()), text, children);
        let sum = value("($ + $)", vec![value("harmless", vec![]), value("faulty", vec![])]);
        let body = Node::list(vec![Node::statement("a = 2;", []), Node::statement("b = $;", [sum])], "");
        let mut tree = Node::statement("if (c) {\n$}", [body]);
        assert_eq!(tree.to_string(), "if (c) {\n    a = 2;\n    b = (harmless + faulty);\n}\n");
        tree.shrink(|text| text.contains("faulty"));
        assert_eq!(tree.to_string(), "b = faulty;\n");
    }
}
