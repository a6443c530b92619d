//! The tree of text, and what it prints.

use std::fmt;

/// What may take a node's place when the tree is cut down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Nothing may.
    Fixed,
    /// Nothing may, and it keeps at least one of its children.
    Populated,
    /// Nothing may. Its children are one thing in each [`Wording`], and only the first is printed.
    Worded,
    /// It may be left out.
    Optional,
    /// It may be left out, or give way to the statements inside it.
    Statement,
    /// A value of the type with this name. It may give way to a constant or to a value inside it.
    Value(String),
    /// A value of unknown type. It may give way to one of these constants or to a value inside it.
    Untyped(&'static [&'static str]),
}

/// Ways to say one thing. A compiler that gives different results for two of them contradicts itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wording {
    Usual,
    Plain,
    Plainest,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Layout {
    /// Text, and no children.
    Verbatim(String),
    /// Text with a `$` for each child.
    Template {
        text: String,
        /// For the plain wordings: text with the same meaning that takes the children in reverse.
        reversed: Option<String>,
    },
    /// The children that are not empty, with this between them.
    List(&'static str),
}

/// A piece of a shader. It prints as the shader's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub(crate) role: Role,
    layout: Layout,
    pub(crate) children: Vec<Node>,
}

impl Node {
    /// `template` has a `$` for each child.
    pub fn new(role: Role, template: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self {
            role,
            layout: Layout::Template {
                text: template.into(),
                reversed: None,
            },
            children: children.into(),
        }
    }

    pub fn fixed(template: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::new(Role::Fixed, template, children)
    }

    /// Words within a line, such as a modifier, that may be left out.
    pub fn optional(template: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::new(Role::Optional, template, children)
    }

    /// A statement, and the line break after it.
    pub fn statement(template: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::new(Role::Statement, template.into() + "\n", children)
    }

    /// Lines that may be left out, and that mean nothing once they are taken apart.
    pub fn declaration(template: impl Into<String>, children: impl Into<Vec<Node>>) -> Self {
        Self::optional(template.into() + "\n", children)
    }

    /// Fixed text, in which `$` means nothing special.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            role: Role::Fixed,
            layout: Layout::Verbatim(text.into()),
            children: Vec::new(),
        }
    }

    /// `separator` stands between the items that remain.
    pub fn list(items: Vec<Node>, separator: &'static str) -> Self {
        Self {
            role: Role::Fixed,
            layout: Layout::List(separator),
            children: items,
        }
    }

    /// The members of a struct. An empty one is so odd that it would bring in faults of its own.
    pub fn members(lines: Vec<Node>) -> Self {
        Self::list(lines, "").with_role(Role::Populated)
    }

    /// Something that a shader says in the `usual` way, and in a `plain` one in the other wordings.
    pub fn either(usual: Node, plain: Node) -> Self {
        Self::new(Role::Worded, "$", [usual, plain])
    }

    /// One thing in each [`Wording`].
    pub fn worded(wordings: [Node; 3]) -> Self {
        Self::new(Role::Worded, "$", wordings)
    }

    /// Gives a template its plain wording, which takes the same children in reverse.
    pub fn or_reversed(mut self, template: String) -> Self {
        if let Layout::Template { reversed, .. } = &mut self.layout {
            *reversed = Some(template);
        }
        self
    }

    pub(crate) fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// A shader with the same meaning, in `wording`.
    pub fn restated(&self, wording: Wording) -> Self {
        if self.role == Role::Worded {
            let last = self.children.len() - 1;
            return self.children[last.min(wording as usize)].restated(wording);
        }
        let children = self.children.iter().map(|child| child.restated(wording));
        match &self.layout {
            Layout::Template {
                reversed: Some(template),
                ..
            } if wording != Wording::Usual => {
                Self::fixed(template, children.rev().collect::<Vec<_>>())
            }
            layout => Self {
                role: Role::Fixed,
                layout: layout.clone(),
                children: children.collect(),
            },
        }
    }

    /// The text without its empty lines, indented by its braces.
    pub fn indented(&self) -> String {
        let mut out = String::new();
        let mut depth = 0_usize;
        for line in self.to_string().lines().filter(|line| !line.is_empty()) {
            if line.starts_with('}') {
                depth = depth.saturating_sub(1);
            }
            out += &"    ".repeat(depth);
            out += line;
            out += "\n";
            if line.ends_with('{') {
                depth += 1;
            }
        }
        out
    }

    /// A measure of the text, which is zero only if there is none.
    pub(crate) fn size(&self) -> usize {
        let own = match &self.layout {
            Layout::Verbatim(text) | Layout::Template { text, .. } => text.len(),
            Layout::List(_) => 0,
        };
        own + self.children.iter().map(Node::size).sum::<usize>()
    }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.layout {
            Layout::Verbatim(text) => out.write_str(text)?,
            Layout::Template { text, .. } => {
                let mut pieces = text.split('$');
                out.write_str(pieces.next().unwrap_or_default())?;
                for (child, piece) in self.children.iter().zip(pieces) {
                    write!(out, "{child}{piece}")?;
                }
            }
            Layout::List(separator) => {
                let mut before = "";
                for child in self.children.iter().filter(|child| child.size() > 0) {
                    write!(out, "{before}{child}")?;
                    before = separator;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Node, Wording};

    #[test]
    fn a_restated_shader_has_the_plain_forms() {
        let read = Node::either(Node::text("b.Load(0)"), Node::text("b[0]"));
        let one = Node::worded(["true", "true", "1"].map(Node::text));
        let tree = Node::fixed("$ < $", [read, one]).or_reversed("$ > $".to_owned());
        assert_eq!(tree.to_string(), "b.Load(0) < true");
        assert_eq!(tree.restated(Wording::Plain).to_string(), "true > b[0]");
        assert_eq!(tree.restated(Wording::Plainest).to_string(), "1 > b[0]");
    }

    #[test]
    fn lines_are_indented_by_their_braces() {
        let tree = Node::statement("if (c) {\n$}", [Node::statement("a = 2;", [])]);
        assert_eq!(tree.indented(), "if (c) {\n    a = 2;\n}\n");
    }
}
