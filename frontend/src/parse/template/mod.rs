//! Templates of structs, functions, aliases and variables.
//!
//! A template is kept as its tokens. Its declaration is only skimmed, for its name, its extent and
//! the [`Pattern`]s from which arguments are deduced. To instantiate it, the parser goes back and
//! reads those tokens like any others, in a scope that binds the parameters to the arguments. So
//! the checker never sees a dependent type, and HIR has only plain structs and functions.
//!
//! As in C++, no more is instantiated than is used:
//! - Naming `Pair<int>` declares a struct. It gets its members when its contents are first needed.
//! - A call instantiates the signatures of its candidates. One that has an error drops out.
//! - The bodies of the functions that are called are read at the end of the source.
//!
//! | Module | Its job |
//! |---|---|
//! | `declare` | Reads the declarations that start with `template` |
//! | `skim` | Moves over types and makes patterns of them |
//! | `pattern` | Deduction, and the order of partial specialisations |
//! | `arguments` | Reads names with arguments, and binds parameters |
//! | `structs`, `functions` | Instantiation |

mod arguments;
mod declare;
mod functions;
mod pattern;
mod skim;
mod structs;

use std::collections::VecDeque;
use std::rc::Rc;

use hlslc_common::{Name, Span};
use hlslc_hir::{FunctionId, Norm, StructId, StructKind, TypeId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::arguments::Named;
use self::pattern::Pattern;
use super::function::PendingBody;
use super::{Cursor, Parsed, Parser};
use crate::check::types::Majority;
use crate::check::{ArgumentsId, Binding, Context, TemplateId};
use crate::limits;
use crate::token::Token;

/// The steps of the budget for each token that is read again.
const STEPS_PER_TOKEN: usize = 16;

/// What a template's parameter stands for in one instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Argument {
    /// A matrix is always column-major here, since majority does not tell instances apart.
    Type(TypeId, Norm),
    /// A type with `const` before it.
    Const(TypeId),
    /// The bits of an integer.
    Value(i64),
    Template(TemplateId),
}

/// One for each parameter. `None` leaves a parameter to its default.
pub(super) type Arguments = SmallVec<[Option<Argument>; 4]>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum ParameterKind {
    Type,
    /// With the position of its type.
    Value(usize),
    Template,
}

#[derive(Clone, Copy)]
struct Parameter {
    name: Option<Token>,
    kind: ParameterKind,
    /// The position of the default argument.
    default: Option<usize>,
}

/// What decides the meaning of tokens, besides the tokens.
#[derive(Clone, Copy)]
struct Surroundings {
    context: Context,
    majority: Option<Majority>,
    /// See [`Templates::known_functions`].
    known_functions: Option<usize>,
}

/// One declaration that starts with `template`.
struct Declaration {
    parameters: Vec<Parameter>,
    surroundings: Surroundings,
    /// Those of a function's parameters and then its result, of an alias's type, or of the
    /// arguments that a specialisation or a member's definition writes after the template's name.
    patterns: Vec<Pattern>,
    /// The position of those arguments, for a specialisation.
    arguments: Option<usize>,
    /// Where reading starts: after the name of a struct, at the type of an alias, and otherwise
    /// after the parameters.
    start: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TemplateKind {
    Struct(StructKind),
    Function,
    Alias,
    Variable,
}

pub(super) struct Template {
    name: Token,
    /// With its namespaces or its struct.
    full_name: Name,
    kind: TemplateKind,
    /// The one that has the default arguments.
    declaration: Rc<Declaration>,
    definition: Option<Rc<Declaration>>,
    /// The partial ones. An explicit specialisation is simply an instance.
    specialisations: Vec<Rc<Declaration>>,
    /// The definitions of members outside the braces.
    members: Vec<Rc<Declaration>>,
}

/// A struct or a function that comes from a template.
#[derive(Clone)]
struct Instance {
    template: TemplateId,
    arguments: Arguments,
}

/// The templates of a source, and their instances.
#[derive(Default)]
pub(super) struct Templates {
    all: Vec<Template>,
    /// Whether any parameter has a default. Without one, no name is an instance by itself.
    has_defaults: bool,
    /// While a template is read: how many functions the module had at its declaration. Later ones
    /// are found only through the types of arguments.
    pub known_functions: Option<usize>,
    /// By the arguments both as given and with the defaults. `None` is a function whose signature
    /// has an error.
    instances: FxHashMap<(TemplateId, Arguments), Option<Binding>>,
    structs: FxHashMap<StructId, Instance>,
    functions: FxHashMap<FunctionId, Instance>,
    /// The methods of instances, until they are called.
    bodies: FxHashMap<FunctionId, (PendingBody, Surroundings)>,
    /// The instances whose members may have definitions outside the braces, with the declaration
    /// that each was made from.
    awaiting_members: VecDeque<(StructId, Rc<Declaration>)>,
    /// Names with arguments that have been read, and their ends, by their position and scope. The
    /// parser reads one twice to see whether it is a type, which would be exponential in nesting.
    names: FxHashMap<(usize, Option<ArgumentsId>), (Named, Cursor)>,
}

impl Templates {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }
}

impl std::ops::Index<TemplateId> for Templates {
    type Output = Template;

    fn index(&self, id: TemplateId) -> &Template {
        &self.all[id.0 as usize]
    }
}

impl std::ops::IndexMut<TemplateId> for Templates {
    fn index_mut(&mut self, id: TemplateId) -> &mut Template {
        &mut self.all[id.0 as usize]
    }
}

impl Parser<'_> {
    fn surroundings(&self) -> Surroundings {
        Surroundings {
            context: self.checker.scopes.context(),
            majority: self.default_majority,
            // A function template is the next function itself.
            known_functions: (self.templates.known_functions)
                .or(Some(self.checker.builder.module.functions.len() + 1)),
        }
    }

    /// Runs `parse` at the position `start`, apart from whatever is being read now, and comes back.
    fn replay<T>(
        &mut self,
        surroundings: Surroundings,
        start: usize,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let cursor = self.cursor();
        let outer = self.surroundings();
        let scopes = &mut self.checker.scopes;
        scopes.enter(scopes.apart(surroundings.context));
        self.default_majority = surroundings.majority;
        let known = std::mem::replace(
            &mut self.templates.known_functions,
            surroundings.known_functions,
        );
        let bodies = self.inner_bodies.take();
        let body = self.builder().suspend_body();
        let initialising = self.builder().set_initialising(None);
        let buffer = self.templated_buffer.take();
        let vulkan = self.waiting_vulkan.take();

        self.seek(start);
        let result = self.nested(parse);
        (self.budget).spend(STEPS_PER_TOKEN * (self.at.abs_diff(start) + 1));

        self.waiting_vulkan = vulkan;
        self.templated_buffer = buffer;
        self.builder().set_initialising(initialising);
        self.builder().leave_body(body);
        self.default_majority = outer.majority;
        self.templates.known_functions = known;
        self.inner_bodies = bodies;
        self.checker.scopes.enter(outer.context);
        self.go_to(cursor);
        result
    }

    /// Runs `parse` to instantiate `name`, which is needed at `span`. Its errors get a note that
    /// says so, and count even during [`Self::attempt`].
    fn instantiating<T>(
        &mut self,
        name: Name,
        span: Span,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let report = &mut self.builder().report;
        if report.instances.len() >= limits::TEMPLATE_DEPTH.max {
            return Err(report.stop(span, limits::TEMPLATE_DEPTH));
        }
        report.instances.push((name, span));
        let trial = report.suspend_trial();
        let result = parse(self);
        let report = &mut self.builder().report;
        report.end_trial(trial);
        report.instances.pop();
        result
    }

    /// Runs `parse` and reports nothing. It gives `None` if there would have been an error.
    pub(super) fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        let outer = self.builder().report.begin_trial();
        let result = parse(self);
        let succeeded = self.builder().report.end_trial(outer);
        result.ok().filter(|_| succeeded)
    }

    /// Records an instance, under the arguments that are `given` and under all of its own.
    fn remember(&mut self, instance: &Instance, given: &Arguments, binding: Option<Binding>) {
        if self.templates.instances.len() >= limits::TEMPLATE_INSTANCES.max {
            self.stop(limits::TEMPLATE_INSTANCES);
        }
        for arguments in [given, &instance.arguments] {
            let key = (instance.template, arguments.clone());
            self.templates.instances.insert(key, binding);
        }
    }

    fn remembered(&self, template: TemplateId, arguments: &Arguments) -> Option<Option<Binding>> {
        let key = (template, arguments.clone());
        self.templates.instances.get(&key).copied()
    }

    /// A name such as `Pair<float, 2>`.
    fn instance_name(&self, instance: &Instance) -> Name {
        let types = self.checker.builder.types();
        let text = |argument: &Argument| match *argument {
            Argument::Type(ty, _) => types.name(ty),
            Argument::Const(ty) => format!("const {}", types.name(ty)),
            Argument::Value(value) => value.to_string(),
            Argument::Template(id) => self.templates[id].full_name.to_string(),
        };
        let arguments: Vec<String> = instance.arguments.iter().flatten().map(text).collect();
        let template = &self.templates[instance.template].full_name;
        let name = format!("{template}<{}>", arguments.join(", "));
        // Names can double in length with each level of nesting.
        self.budget.spend(STEPS_PER_TOKEN * name.len());
        name.into()
    }
}
