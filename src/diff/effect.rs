//! Two effects: each shader and expression against the one at the same site.
//!
//! A *site* is where code stands in an effect, in words, as in `Render pass 0 state 146[0]`.

use hlslc_backend_fx::expression::Code;
use hlslc_backend_fx::{Effect, fx2, fx4};
use hlslc_interpreter::Trials;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Obstacle, Part, Verdict, expression, read_both, shader};

#[derive(Clone, Copy)]
enum Item<'a> {
    Shader(&'a [u8]),
    Expression(&'a Code),
}

pub(super) fn compare(binaries: [&[u8]; 2], trials: &Trials) -> Result<Vec<Part>, Obstacle> {
    let effects = read_both(binaries, |bytes| Ok(Effect::read(bytes)?))?;
    let [first, second] = effects.each_ref().map(Collector::items_of);
    let only_in_second = second.keys().filter(|&site| !first.contains_key(site));
    // Many passes may use one shader.
    let mut compared = FxHashMap::default();
    let mut parts = Vec::new();
    for site in first.keys().chain(only_in_second) {
        let different = |detail| Ok(vec![Part::new(Verdict::Different, detail)]);
        let found = match (first.get(site), second.get(site)) {
            (Some(&Item::Shader(first)), Some(&Item::Shader(second))) => compared
                .entry([first, second])
                .or_insert_with(|| shader::compare([first, second], trials))
                .clone(),
            (Some(Item::Expression(first)), Some(Item::Expression(second))) => {
                expression::compare([first, second], trials).map(|part| vec![part])
            }
            (Some(_), _) => different("only the first has such code here"),
            (None, _) => different("only the second has code here"),
        };
        for mut part in found.unwrap_or_else(|obstacle| vec![obstacle.into_part()]) {
            part.name = match part.name.as_str() {
                "" => site.clone(),
                half => format!("{site}, {half}"),
            };
            parts.push(part);
        }
    }
    if parts.is_empty() {
        parts.push(Part::new(Verdict::Same, "neither effect has any code"));
    }
    Ok(parts)
}

/// Walks an effect, and gathers its code by site.
struct Collector<'a> {
    shaders: &'a [Vec<u8>],
    items: IndexMap<String, Item<'a>>,
}

impl<'a> Collector<'a> {
    fn items_of(effect: &'a Effect) -> IndexMap<String, Item<'a>> {
        let (Effect::Direct3d9(fx2::Effect { shaders, .. })
        | Effect::Direct3d10(fx4::Effect { shaders, .. })) = effect;
        let mut collector = Self {
            shaders,
            items: IndexMap::new(),
        };
        match effect {
            Effect::Direct3d9(effect) => collector.walk_fx2(effect),
            Effect::Direct3d10(effect) => collector.walk_fx4(effect),
        }
        collector.items
    }

    fn add(&mut self, mut site: String, item: Item<'a>) {
        // Techniques need no names, and a pass may set one state twice.
        if self.items.contains_key(&site) {
            site += &format!(" (code {})", self.items.len());
        }
        self.items.insert(site, item);
    }

    fn add_shader(&mut self, site: String, number: Option<usize>) {
        if let Some(bytes) = number.and_then(|number| self.shaders.get(number)) {
            self.add(site, Item::Shader(bytes));
        }
    }

    fn walk_fx2(&mut self, effect: &'a fx2::Effect) {
        for parameter in &effect.parameters {
            let site = |element: usize| format!("{}[{element}]", parameter.ty.name);
            match &parameter.value {
                fx2::Value::Objects(objects) => {
                    for (element, object) in objects.iter().enumerate() {
                        if let fx2::Object::Shader(number) = *object {
                            self.add_shader(site(element), Some(number));
                        }
                    }
                }
                fx2::Value::Samplers(blocks) => {
                    for (element, states) in blocks.iter().enumerate() {
                        self.walk_fx2_states(&site(element), states);
                    }
                }
                fx2::Value::Numbers(_) => {}
            }
        }
        for technique in &effect.techniques {
            for (number, pass) in technique.passes.iter().enumerate() {
                self.walk_fx2_states(&format!("{} pass {number}", technique.name), &pass.states);
            }
        }
    }

    fn walk_fx2_states(&mut self, owner: &str, states: &'a [fx2::State]) {
        for state in states {
            let site = format!("{owner} state {}[{}]", state.operation, state.index);
            match &state.source {
                fx2::Source::Shader(number) => self.add_shader(site, Some(*number)),
                fx2::Source::Expression(code) | fx2::Source::Selector { index: code, .. } => {
                    self.add(site, Item::Expression(code));
                }
                fx2::Source::Constant | fx2::Source::Parameter(_) => {}
            }
        }
    }

    fn walk_fx4(&mut self, effect: &'a fx4::Effect) {
        for object in &effect.local.objects {
            let site = |element: usize| format!("{}[{element}]", object.declaration.name);
            match &object.contents {
                fx4::Contents::Shaders(shaders) => {
                    for (element, shader) in shaders.iter().enumerate() {
                        self.add_shader(site(element), shader.code);
                    }
                }
                fx4::Contents::Blocks(blocks) => {
                    for (element, states) in blocks.iter().enumerate() {
                        self.walk_fx4_states(&site(element), states);
                    }
                }
                fx4::Contents::None | fx4::Contents::Strings(_) => {}
            }
        }
        for group in &effect.groups {
            for technique in &group.techniques {
                for (number, pass) in technique.passes.iter().enumerate() {
                    let owner = format!("{} {} pass {number}", group.name, technique.name);
                    self.walk_fx4_states(owner.trim_start(), &pass.states);
                }
            }
        }
    }

    fn walk_fx4_states(&mut self, owner: &str, states: &'a [fx4::State]) {
        for state in states {
            let site = format!("{owner} state {}[{}]", state.operation, state.index);
            match &state.source {
                fx4::Source::Shader(shader) => self.add_shader(site, shader.code),
                fx4::Source::Expression(code)
                | fx4::Source::ElementByExpression { index: code, .. } => {
                    self.add(site, Item::Expression(code));
                }
                _ => {}
            }
        }
    }
}
