//! Makes a small shader from a seed, with varied declarations and odd statements and hardly any
//! arithmetic.
//!
//! Every function has a `float4 sum`. A statement either adds part of some object to it, or writes
//! something made from it into part of an object, and in the end `sum` goes to the outputs. So a
//! wrong offset, register or order of lanes changes the result, and any statement can be removed
//! without harm to the others.
//!
//! Each shader takes up only a few [`Topic`]s (swarm testing, after Groce and others), which keeps
//! it small and keeps causes apart. Every index is in bounds and threads do not race, so a shader
//! has one right result if it compiles. A few break a rule on purpose, to see whether both
//! compilers refuse them.
//!
//! The text is built as a tree of [`Node`]s, which the reducer can cut down. In a node's template,
//! each `$` stands for the next child.

mod access;
mod bindings;
mod loops;
mod memory;
mod read;
mod signature;
mod stage;
mod structs;
mod tessellation;
mod textures;
mod types;
mod uniforms;
mod write;

use std::collections::BTreeSet;

use hlslc::{Flags, ShaderKind};
use hlslc_reduce::Node;

use self::access::Operand;
use self::bindings::Register;
use self::types::Type;
use super::Shader;
use super::build::{AVOID_FLOW_CONTROL, Build, O3, OD, OTHERS, Route, STRICT, Switch};
use super::dice::Dice;

/// In the order of what declarations they allow. The code of `Level9` has the limits of `Two`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Model {
    Two,
    Three,
    Level9,
    Four,
    FourOne,
    Five,
    FiveOne,
}

/// Something that a shader may vary. What it does not take up stays plain or absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Signatures,
    Uniforms,
    Textures,
    Buffers,
    SharedMemory,
    Variables,
    Loops,
    Namespaces,
    /// `register` and `packoffset`.
    Registers,
    /// Row-major and column-major matrices.
    MatrixOrder,
    /// The types of minimum precision.
    Precision,
    Doubles,
    Methods,
    /// Reaching a value through a local variable or a parameter.
    Copies,
    Casts,
    /// Indices that are not constant.
    Indexing,
    /// Breaking a rule of the language or of the profile.
    BrokenRules,
}

/// The percentage of shaders that take up each topic.
const TOPICS: [(Topic, u32); 17] = [
    (Topic::Signatures, 45),
    (Topic::Uniforms, 35),
    (Topic::Textures, 25),
    (Topic::Buffers, 25),
    (Topic::SharedMemory, 65),
    (Topic::Variables, 20),
    (Topic::Loops, 12),
    (Topic::Namespaces, 20),
    (Topic::Registers, 40),
    (Topic::MatrixOrder, 35),
    (Topic::Precision, 15),
    (Topic::Doubles, 8),
    (Topic::Methods, 25),
    (Topic::Copies, 30),
    (Topic::Casts, 15),
    (Topic::Indexing, 35),
    (Topic::BrokenRules, 8),
];

/// Declares something, and gives the statements that use it.
type Maker = fn(&mut Generator) -> Option<Node>;

const NAMESPACES: [&[&str]; 3] = [&["Outer"], &["Outer", "Inner"], &["Other"]];

/// The name of something at the top level of the source, or in a namespace.
struct Global {
    namespaces: &'static [&'static str],
    name: String,
}

impl Global {
    /// `name` in the same namespaces, as code outside them spells it.
    fn qualify(&self, name: &str) -> String {
        self.namespaces
            .iter()
            .chain([&name])
            .copied()
            .collect::<Vec<_>>()
            .join("::")
    }

    fn path(&self) -> String {
        self.qualify(&self.name)
    }
}

struct Generator {
    dice: Dice,
    kind: ShaderKind,
    model: Model,
    topics: BTreeSet<Topic>,
    switches: Vec<Switch>,
    /// The declarations so far.
    globals: Vec<Node>,
    /// The qualified names that are taken.
    paths: BTreeSet<String>,
    /// How many names have been made.
    names: u32,
    /// The structs that any declaration may use.
    structs: Vec<Type>,
    /// The registers that declarations have named.
    registers: BTreeSet<Register>,
    /// The entry point's `uniform` parameters.
    parameters: Vec<Node>,
    /// Whether the statement at hand can see such a parameter.
    takes_parameters: bool,
    /// Whether a signature so far has a clip or cull distance.
    has_distances: bool,
    /// What any statement of the entry point may read.
    readable: Vec<Operand>,
    /// The counter of the enclosing loop, if it can serve as an index. It stays below
    /// [`loops::MAX_BOUND`].
    counter: Option<String>,
}

pub fn shader(seed: u64) -> Shader {
    use {Model::*, ShaderKind::*};
    let dice = Dice::new(seed);
    let model = dice.pick(&[
        Two, Three, Three, Level9, Four, Four, FourOne, Five, Five, Five, Five, FiveOne, FiveOne,
    ]);
    let kind = dice.pick(match model {
        Two | Three | Level9 => &[Vertex, Pixel][..],
        Four | FourOne => &[
            Vertex, Vertex, Pixel, Pixel, Pixel, Geometry, Geometry, Compute,
        ],
        Five | FiveOne => &[
            Vertex, Pixel, Pixel, Geometry, Hull, Domain, Compute, Compute,
        ],
    });
    let version = dice.pick(match (model, kind) {
        (Two, Pixel) => &["2_0", "2_0", "2_a", "2_b"][..],
        (Two, _) => &["2_0", "2_0", "2_a"],
        (Three, _) => &["3_0"],
        (Level9, _) => &["4_0_level_9_1", "4_0_level_9_3"],
        (Four, _) => &["4_0"],
        (FourOne, _) => &["4_1"],
        (Five, _) => &["5_0"],
        (FiveOne, _) => &["5_1"],
    });
    let mut generator = Generator {
        topics: TOPICS
            .iter()
            .filter(|(_, percent)| dice.chance(*percent))
            .map(|&(topic, _)| topic)
            .collect(),
        dice,
        kind,
        model,
        switches: Vec::new(),
        globals: Vec::new(),
        paths: BTreeSet::new(),
        names: 0,
        structs: Vec::new(),
        registers: BTreeSet::new(),
        parameters: Vec::new(),
        // A hull shader has two functions with signatures.
        takes_parameters: kind != Hull,
        has_distances: false,
        readable: Vec::new(),
        counter: None,
    };
    generator.program();
    let builds = generator.builds(version);
    Shader {
        tree: Node::list(generator.globals, ""),
        builds,
    }
}

impl Generator {
    fn program(&mut self) {
        // `start` is the first value of `sum`, and indices that vary are made from `chosen`.
        self.globals.push(Node::declaration("float4 start;", []));
        self.globals.push(Node::declaration("int chosen;", []));
        if self.sometimes(Topic::MatrixOrder, 50) {
            self.require(self.dice.pick(&[
                Switch::new("-Zpr", Flags::ROW_MAJOR),
                Switch::new("-Zpr", Flags::ROW_MAJOR),
                Switch::new("-Zpc", Flags::COLUMN_MAJOR),
            ]));
        }
        self.entry_point();
    }

    /// The statements of the entry point between its inputs and its outputs, with all that they
    /// need declared.
    fn body(&mut self) -> Vec<Node> {
        // Each topic, with the most declarations that it gets.
        let subjects: [(Topic, u32, Maker); 5] = [
            (Topic::Uniforms, 3, Self::uniforms),
            (Topic::Textures, 3, Self::texture),
            (Topic::Buffers, 3, Self::buffer),
            (Topic::SharedMemory, 2, Self::shared_memory),
            (Topic::Variables, 2, Self::variable),
        ];
        let mut makers = Vec::new();
        for (topic, most, make) in subjects {
            if self.has(topic) {
                for _ in 0..self.dice.between(1, most) {
                    makers.push(make);
                }
            }
        }
        self.dice.shuffle(&mut makers);
        makers.truncate(if self.has_model_2_limits() { 3 } else { 5 });
        let mut statements: Vec<_> = makers.into_iter().filter_map(|make| make(self)).collect();
        // Use things in another order than they are declared in.
        self.dice.shuffle(&mut statements);
        if self.has(Topic::Loops) {
            statements.push(self.computed_loop());
        }
        statements
    }

    fn builds(&self, version: &str) -> Vec<Build> {
        let build = Build::new(self.kind, version, &self.switches);
        // FXC refuses `/Gis` with minimum precision, and `/Gfa` in model 5.1 unless all resources
        // are bound.
        let mut usual = match self.dice.below(10) {
            0 => build.optimised(OD),
            1 => match self.dice.pick(&OTHERS) {
                STRICT if self.has(Topic::Precision) => build.clone(),
                switch => build.optimised(switch),
            },
            2 | 3 => build.optimised(O3),
            _ => build.clone(),
        };
        let needs_bound =
            self.model == Model::FiveOne && usual.switches.contains(&AVOID_FLOW_CONTROL);
        if needs_bound {
            usual = usual.with(Switch::new(
                "-all_resources_bound",
                Flags::ALL_RESOURCES_BOUND,
            ));
        }
        let mut builds = vec![build.optimised(OD), usual];
        if self.model >= Model::Four {
            builds.extend([Route::Spirv, Route::Translated].map(|route| build.clone().by(route)));
        }
        builds
    }

    fn has(&self, topic: Topic) -> bool {
        self.topics.contains(&topic)
    }

    /// True in `percent` of all cases if the shader takes up `topic`, and otherwise never.
    fn sometimes(&self, topic: Topic, percent: u32) -> bool {
        self.has(topic) && self.dice.chance(percent)
    }

    /// Whether to break the rule at hand on purpose.
    fn breaks_rule(&self) -> bool {
        self.sometimes(Topic::BrokenRules, 12)
    }

    /// Whether to use a feature that needs `model`. A shader that breaks rules may use it anyway.
    fn allows(&self, model: Model) -> bool {
        self.model >= model || self.breaks_rule()
    }

    /// Whether the code has the limits of shader model 2.
    fn has_model_2_limits(&self) -> bool {
        matches!(self.model, Model::Two | Model::Level9)
    }

    /// Adds a switch to every build of the shader.
    fn require(&mut self, switch: Switch) {
        if !self.switches.contains(&switch) {
            self.switches.push(switch);
        }
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// A new name, perhaps in a namespace. The first with each stem in a namespace has no number,
    /// so that the same name occurs in several namespaces.
    fn global(&mut self, stem: &str) -> Global {
        let namespaces = if self.sometimes(Topic::Namespaces, 60) {
            self.dice.pick(&NAMESPACES)
        } else {
            &[]
        };
        let bare = Global {
            namespaces,
            name: stem.to_owned(),
        };
        let is_free = !namespaces.is_empty() && self.paths.insert(bare.path());
        if is_free {
            bare
        } else {
            Global {
                namespaces,
                name: self.name(stem),
            }
        }
    }

    /// Adds a declaration to the source, in the namespace of `global`.
    fn declare(&mut self, global: &Global, declaration: Node) {
        self.globals.extend(self.packing_pragma());
        let wrap =
            |inner, name: &&str| Node::declaration(format!("namespace {name} {{\n$}}"), [inner]);
        self.globals
            .push(global.namespaces.iter().rev().fold(declaration, wrap));
    }

    fn packing_pragma(&self) -> Option<Node> {
        let order = self.dice.pick(&["row_major", "row_major", "column_major"]);
        if !self.sometimes(Topic::MatrixOrder, 8) {
            return None;
        }
        Some(Node::declaration(
            format!("#pragma pack_matrix({order})"),
            [],
        ))
    }

    /// One of `words` in `percent` of all cases, and otherwise nothing. The reducer may remove it.
    fn optional_word(&self, percent: u32, words: &[&str]) -> Node {
        let word = if self.dice.chance(percent) {
            self.dice.pick(words)
        } else {
            ""
        };
        Node::optional(word, [])
    }
}
