//! A shader as a tree of text, which can be cut down to a small reproducer.

use std::fmt;

/// What may take a node's place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Nothing: without it the shader would be undefined.
    Fixed,
    /// Nothing, and it keeps at least one of its children.
    Populated,
    /// Nothing. It stands for its first child, or for its second once the shader is restated.
    Either,
    /// Nothing at all.
    Optional,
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
    /// In a list, which has no text: what stands between the children that are not empty.
    separator: Option<&'static str>,
    /// Text with the same meaning that takes the children in reverse, for when the shader is restated.
    reversed: Option<String>,
}

impl Node {
    pub fn new(role: Role, text: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self {
            role,
            text: text.into(),
            children: children.into(),
            separator: None,
            reversed: None,
        }
    }

    pub fn fixed(text: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::new(Role::Fixed, text, children)
    }

    pub fn statement(text: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::new(Role::Statement, text.into() + "\n", children)
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::fixed(text, [])
    }

    /// Words within a line, such as a modifier, that may be left out.
    pub fn optional(text: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::new(Role::Optional, text, children)
    }

    /// Lines that may be left out, and that mean nothing once they are taken apart.
    pub fn declaration(text: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::optional(text.into() + "\n", children)
    }

    pub fn list(children: Vec<Node>, separator: &'static str) -> Self {
        Self {
            separator: Some(separator),
            ..Self::fixed("", children)
        }
    }

    /// The members of a struct. An empty one is so odd that it would bring in faults of its own.
    pub fn members(lines: Vec<Node>) -> Self {
        Self {
            role: Role::Populated,
            ..Self::list(lines, "")
        }
    }

    /// Something that a shader says in the `usual` way, and its [restatement](Self::restated) in a `plain` one.
    pub fn either(usual: Node, plain: Node) -> Self {
        Self::new(Role::Either, "$", [usual, plain])
    }

    pub fn or_reversed(self, text: String) -> Self {
        Self {
            reversed: Some(text),
            ..self
        }
    }

    /// A shader with the same meaning, said more plainly.
    pub fn restated(&self) -> Self {
        let children = self.children.iter().map(Node::restated);
        match &self.reversed {
            _ if self.role == Role::Either => self.children[1].restated(),
            Some(text) => Self::fixed(text, children.rev().collect::<Vec<_>>()),
            None => Self {
                separator: self.separator,
                ..Self::fixed(&self.text, children.collect::<Vec<_>>())
            },
        }
    }

    fn write(&self, out: &mut String) {
        if let Some(separator) = self.separator {
            for (position, child) in self
                .children
                .iter()
                .filter(|child| child.size() > 0)
                .enumerate()
            {
                out.push_str(if position > 0 { separator } else { "" });
                child.write(out);
            }
            return;
        }
        let mut pieces = self.text.split('$');
        out.extend(pieces.next());
        for (piece, child) in pieces.zip(&self.children) {
            child.write(out);
            out.push_str(piece);
        }
    }

    /// The node that comes `skip` after this one. Parents come first, and then later children, so that the uses of a name
    /// are removed before its declaration is tried.
    fn nth(&mut self, skip: &mut usize) -> Option<&mut Node> {
        if *skip == 0 {
            return Some(self);
        }
        *skip -= 1;
        // Cutting down a restatement would change only what it says.
        let shown = if self.role == Role::Either {
            1
        } else {
            self.children.len()
        };
        self.children[..shown]
            .iter_mut()
            .rev()
            .find_map(|child| child.nth(skip))
    }

    fn size(&self) -> usize {
        self.text.len() + self.children.iter().map(Node::size).sum::<usize>()
    }

    fn is_populated(&self) -> bool {
        (self.role != Role::Populated || self.size() > 0)
            && self.children.iter().all(Node::is_populated)
    }

    /// The outermost nodes inside this one that `is_wanted`.
    fn nearest(&self, is_wanted: &impl Fn(&Role) -> bool) -> Vec<Node> {
        let within = |child: &Node| {
            if is_wanted(&child.role) {
                vec![child.clone()]
            } else {
                child.nearest(is_wanted)
            }
        };
        self.children.iter().flat_map(within).collect()
    }

    fn replacements(&self) -> Vec<Node> {
        let like = |text: String, children: Vec<Node>| Node::new(self.role.clone(), text, children);
        let mut found = match &self.role {
            Role::Fixed | Role::Populated | Role::Either => Vec::new(),
            Role::Optional => vec![like(String::new(), Vec::new())],
            Role::Statement => {
                let inner = self.nearest(&|role| *role == Role::Statement);
                let hoisted = (!inner.is_empty()).then(|| like("$".repeat(inner.len()), inner));
                [like(String::new(), Vec::new())]
                    .into_iter()
                    .chain(hoisted)
                    .collect()
            }
            Role::Value(ty) => {
                let inner = self
                    .nearest(&|role| matches!(role, Role::Value(_)))
                    .into_iter();
                let recast = |it: Node| {
                    if it.role == self.role {
                        it
                    } else {
                        like(format!("(({ty})$)"), vec![it])
                    }
                };
                [like(format!("(({ty})1)"), Vec::new())]
                    .into_iter()
                    .chain(inner.map(recast))
                    .collect()
            }
        };
        found.retain(|it| it.size() < self.size());
        found
    }

    /// Makes the tree smaller for as long as it `still_fails`.
    pub fn shrink(&mut self, mut still_fails: impl FnMut(&Node) -> bool) {
        let mut before = usize::MAX;
        while std::mem::replace(&mut before, self.size()) > self.size() {
            let mut position = 0;
            while let Some(node) = self.nth(&mut { position }) {
                let smaller = node.replacements().into_iter().find_map(|replacement| {
                    let mut copy = self.clone();
                    *copy.nth(&mut { position })? = replacement;
                    (copy.is_populated() && still_fails(&copy)).then_some(copy)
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
        let value =
            |text: &str, children: Vec<Node>| Node::new(Role::Value("int".into()), text, children);
        let sum = value(
            "($ + $)",
            vec![value("harmless", vec![]), value("faulty", vec![])],
        );
        let body = Node::list(
            vec![
                Node::statement("a = 2;", []),
                Node::statement("b = $;", [sum]),
            ],
            "",
        );
        let mut tree = Node::statement("if (c) {\n$}", [body]);
        assert_eq!(
            tree.to_string(),
            "if (c) {\n    a = 2;\n    b = (harmless + faulty);\n}\n"
        );
        tree.shrink(|tree| tree.to_string().contains("faulty"));
        assert_eq!(tree.to_string(), "b = faulty;\n");
    }

    #[test]
    fn a_restated_shader_has_the_plain_forms() {
        let read = Node::either(Node::text("b.Load(0)"), Node::text("b[0]"));
        let tree = Node::fixed("$ < $", [read, Node::text("1")]).or_reversed("$ > $".to_owned());
        assert_eq!(tree.to_string(), "b.Load(0) < 1\n");
        assert_eq!(tree.restated().to_string(), "1 > b[0]\n");
    }

    #[test]
    fn an_item_of_a_list_goes_with_its_comma() {
        let parameters = ["int a", "int b", "int c"].map(|text| Node::optional(text, []));
        let mut tree = Node::fixed("f($)", [Node::list(parameters.into(), ", ")]);
        tree.shrink(|tree| tree.to_string().contains("int b, int c"));
        assert_eq!(tree.to_string(), "f(int b, int c)\n");
    }
}
