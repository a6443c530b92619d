//! Hierarchical delta debugging (Misherghi and Su, 2006), with hoisting.
//!
//! A sweep goes down the tree. At each node it tries what may take the node's place, then leaves out
//! ever shorter runs of its children, as `ddmin` does, and then enters the children that remain. An
//! edit stays if the shader still fails, and is undone if not, so the tree fails at all times. Sweeps
//! repeat until one changes nothing, since removing a use can free a declaration.
//!
//! It ends, because each edit either makes the tree smaller or turns a node that could be replaced
//! into one that cannot.

use std::mem;
use std::ops::Range;

use crate::{Node, Role};

impl Node {
    /// Makes the tree smaller for as long as it `still_fails`.
    pub fn shrink(&mut self, still_fails: impl FnMut(&Node) -> bool) {
        let mut shrinker = Shrinker {
            tree: self,
            still_fails,
            path: Vec::new(),
            has_changed: true,
        };
        while mem::take(&mut shrinker.has_changed) {
            shrinker.sweep();
        }
    }

    fn may_be_left_out(&self) -> bool {
        matches!(self.role, Role::Optional | Role::Statement) && self.size() > 0
    }

    fn left_out(&self) -> Node {
        Node::text("").with_role(self.role.clone())
    }

    fn is_populated(&self) -> bool {
        (self.role != Role::Populated || self.size() > 0)
            && self.children.iter().all(Node::is_populated)
    }

    /// The outermost nodes inside this one that are wanted and not empty.
    fn nearest(&self, is_wanted: &impl Fn(&Role) -> bool) -> Vec<Node> {
        let mut found = Vec::new();
        for child in &self.children {
            if !is_wanted(&child.role) {
                found.extend(child.nearest(is_wanted));
            } else if child.size() > 0 {
                found.push(child.clone());
            }
        }
        found
    }

    /// What may take this node's place, the smallest first.
    fn replacements(&self) -> Vec<Node> {
        let mut found = Vec::new();
        match &self.role {
            Role::Fixed | Role::Populated | Role::Worded => {}
            Role::Optional => found.push(self.left_out()),
            Role::Statement => {
                found.push(self.left_out());
                let inner = self.nearest(&|role| *role == Role::Statement);
                if !inner.is_empty() {
                    found.push(Node::list(inner, "").with_role(Role::Statement));
                }
            }
            Role::Value(ty) => {
                let cast = |value| Node::new(self.role.clone(), format!("(({ty})$)"), [value]);
                found.push(cast(Node::text("1")));
                for inner in self.nearest(&|role| matches!(role, Role::Value(_))) {
                    let has_type = inner.role == self.role;
                    found.push(if has_type { inner } else { cast(inner) });
                }
            }
            Role::Untyped(_) => found = self.nearest(&|role| matches!(role, Role::Untyped(_))),
        }
        found.retain(|node| node.size() < self.size());
        // A constant is worth having even where it is longer than a name, whose declaration it frees.
        if let Role::Untyped(constants) = self.role {
            found.splice(..0, constants.iter().map(|&text| Node::text(text)));
        }
        found
    }
}

struct Shrinker<'a, Test> {
    tree: &'a mut Node,
    still_fails: Test,
    /// The positions among their siblings of the current node and its ancestors.
    path: Vec<usize>,
    has_changed: bool,
}

impl<Test: FnMut(&Node) -> bool> Shrinker<'_, Test> {
    fn current(&mut self) -> &mut Node {
        let mut node = &mut *self.tree;
        for &position in &self.path {
            node = &mut node.children[position];
        }
        node
    }

    fn sweep(&mut self) {
        while self.replace_current() {}
        let node = self.current();
        // Cutting down another wording would only make it say something else.
        let printed = match node.role {
            Role::Worded => 1,
            _ => node.children.len(),
        };
        self.leave_out_runs(printed);
        // Later children go first, so that the uses of a name are gone when its declaration is tried.
        for position in (0..printed).rev() {
            self.path.push(position);
            self.sweep();
            self.path.pop();
        }
    }

    /// Keeps the first replacement of the current node that still fails, if there is one.
    fn replace_current(&mut self) -> bool {
        for replacement in self.current().replacements() {
            let original = mem::replace(self.current(), replacement);
            if self.accepts_edit() {
                return true;
            }
            *self.current() = original;
        }
        false
    }

    /// Tries to leave out halves of the first `count` children, then quarters, and so on to pairs.
    fn leave_out_runs(&mut self, count: usize) {
        let mut length = count / 2;
        while length >= 2 {
            for start in (0..count).step_by(length).rev() {
                self.leave_out(start..count.min(start + length));
            }
            length /= 2;
        }
    }

    fn leave_out(&mut self, run: Range<usize>) {
        let children = &mut self.current().children;
        let mut removed = Vec::new();
        for position in run {
            let child = &mut children[position];
            if child.may_be_left_out() {
                removed.push((position, mem::replace(child, child.left_out())));
            }
        }
        // A child on its own is tried when the sweep enters it.
        if removed.len() < 2 || !self.accepts_edit() {
            for (position, child) in removed {
                self.current().children[position] = child;
            }
        }
    }

    fn accepts_edit(&mut self) -> bool {
        let is_accepted = self.tree.is_populated() && (self.still_fails)(self.tree);
        self.has_changed |= is_accepted;
        is_accepted
    }
}

#[cfg(test)]
mod tests {
    use crate::{Node, Role};

    fn shrunk(mut tree: Node, needed: &str) -> String {
        tree.shrink(|tree| tree.to_string().contains(needed));
        tree.to_string()
    }

    #[test]
    fn only_what_the_fault_needs_remains() {
        let value =
            |text, children: Vec<Node>| Node::new(Role::Value("int".into()), text, children);
        let terms = vec![value("harmless", vec![]), value("faulty", vec![])];
        let body = vec![
            Node::statement("a = 2;", []),
            Node::statement("b = $;", [value("($ + $)", terms)]),
        ];
        let tree = Node::statement("if (c) {\n$}", [Node::list(body, "")]);
        assert_eq!(shrunk(tree, "faulty"), "b = faulty;\n");
    }

    #[test]
    fn an_item_of_a_list_goes_with_its_comma() {
        let parameters = ["int a", "int b", "int c"].map(|text| Node::optional(text, []));
        let tree = Node::fixed("f($)", [Node::list(parameters.into(), ", ")]);
        assert_eq!(shrunk(tree, "int b, int c"), "f(int b, int c)");
    }

    #[test]
    fn a_struct_keeps_a_member() {
        let members = ["int a;", "int b;"].map(|text| Node::optional(text, []));
        let tree = Node::fixed("struct S {$};", [Node::members(members.into())]);
        assert_eq!(shrunk(tree, "struct"), "struct S {int a;};");
    }

    #[test]
    fn one_statement_among_thousands_is_found_in_a_few_dozen_tests() {
        let lines = (0..4096).map(|number| Node::statement(format!("f({number});"), []));
        let mut tree = Node::list(lines.collect(), "");
        let mut tests = 0;
        tree.shrink(|tree| {
            tests += 1;
            tree.to_string().contains("f(1234);")
        });
        assert_eq!(tree.to_string(), "f(1234);\n");
        assert!(tests < 40, "{tests} tests");
    }
}
