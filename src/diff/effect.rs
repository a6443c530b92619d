//! Two effects: each shader and expression against the one in the same place.

use hlslc_backend_fx::expression::Code;
use hlslc_backend_fx::{Effect, fx2, fx4};
use hlslc_interpreter::Trials;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Part, Verdict, expression, read_both, shader};

#[derive(Clone, Copy)]
enum Item<'a> {
    Shader(&'a [u8]),
    Expression(&'a Code),
}

/// An effect's code, by where it stands.
struct Items<'a> {
    shaders: &'a [Vec<u8>],
    found: IndexMap<String, Item<'a>>,
}

pub(super) fn compare(binaries: [&[u8]; 2], trials: &Trials) -> Result<Vec<Part>, String> {
    let effects = read_both(binaries, Effect::read)?;
    let [first, second] = effects.each_ref().map(|effect| Items::of(effect).found);
    let mut compared = FxHashMap::default();
    let mut parts = Vec::new();
    for place in first
        .keys()
        .chain(second.keys().filter(|&place| !first.contains_key(place)))
    {
        let found = match (first.get(place), second.get(place)) {
            (Some(&Item::Shader(a)), Some(&Item::Shader(b))) => compared
                .entry([a, b])
                .or_insert_with(|| shader::compare([a, b], trials))
                .clone(),
            (Some(Item::Expression(a)), Some(Item::Expression(b))) => {
                expression::compare([a, b], trials).map(|part| vec![part])
            }
            (Some(_), _) => Ok(vec![Part::new(
                Verdict::Different,
                "only the first has such code here",
            )]),
            _ => Ok(vec![Part::new(
                Verdict::Different,
                "only the second has code here",
            )]),
        };
        for part in found.unwrap_or_else(|why| vec![Part::new(Verdict::Incomparable, why)]) {
            let name = if part.name.is_empty() {
                place.clone()
            } else {
                format!("{place}, {}", part.name)
            };
            parts.push(Part { name, ..part });
        }
    }
    if parts.is_empty() {
        parts.push(Part::new(Verdict::Same, "neither effect has any code"));
    }
    Ok(parts)
}

impl<'a> Items<'a> {
    fn of(effect: &'a Effect) -> Self {
        let (Effect::Direct3d9(fx2::Effect { shaders, .. })
        | Effect::Direct3d10(fx4::Effect { shaders, .. })) = effect;
        let mut items = Self {
            shaders,
            found: IndexMap::new(),
        };
        match effect {
            Effect::Direct3d9(effect) => items.fx2(effect),
            Effect::Direct3d10(effect) => items.fx4(effect),
        }
        items
    }

    /// Passes need no names, and may set one state twice.
    fn add(&mut self, place: String, item: Item<'a>) {
        let place = if self.found.contains_key(&place) {
            format!("{place} (code {})", self.found.len())
        } else {
            place
        };
        self.found.insert(place, item);
    }

    fn add_shader(&mut self, place: String, number: Option<usize>) {
        if let Some(bytes) = number.and_then(|number| self.shaders.get(number)) {
            self.add(place, Item::Shader(bytes));
        }
    }

    fn fx2(&mut self, effect: &'a fx2::Effect) {
        for parameter in &effect.parameters {
            let place = |element: usize| format!("{}[{element}]", parameter.ty.name);
            match &parameter.value {
                fx2::Value::Objects(objects) => {
                    for (element, object) in objects.iter().enumerate() {
                        if let fx2::Object::Shader(number) = *object {
                            self.add_shader(place(element), Some(number));
                        }
                    }
                }
                fx2::Value::Samplers(blocks) => {
                    blocks
                        .iter()
                        .enumerate()
                        .for_each(|(element, states)| self.fx2_states(&place(element), states));
                }
                fx2::Value::Numbers(_) => {}
            }
        }
        for technique in &effect.techniques {
            for (number, pass) in technique.passes.iter().enumerate() {
                self.fx2_states(&format!("{} pass {number}", technique.name), &pass.states);
            }
        }
    }

    fn fx2_states(&mut self, owner: &str, states: &'a [fx2::State]) {
        for state in states {
            let place = format!("{owner} state {}[{}]", state.operation, state.index);
            match &state.source {
                fx2::Source::Shader(number) => self.add_shader(place, Some(*number)),
                fx2::Source::Expression(code) | fx2::Source::Selector { index: code, .. } => {
                    self.add(place, Item::Expression(code))
                }
                fx2::Source::Constant | fx2::Source::Parameter(_) => {}
            }
        }
    }

    fn fx4(&mut self, effect: &'a fx4::Effect) {
        for object in &effect.local.objects {
            let place = |element: usize| format!("{}[{element}]", object.declaration.name);
            match &object.contents {
                fx4::Contents::Shaders(shaders) => {
                    shaders
                        .iter()
                        .enumerate()
                        .for_each(|(element, shader)| self.add_shader(place(element), shader.code));
                }
                fx4::Contents::Blocks(blocks) => {
                    blocks
                        .iter()
                        .enumerate()
                        .for_each(|(element, states)| self.fx4_states(&place(element), states));
                }
                fx4::Contents::None | fx4::Contents::Strings(_) => {}
            }
        }
        for (group, technique) in effect
            .groups
            .iter()
            .flat_map(|group| group.techniques.iter().map(move |it| (group, it)))
        {
            for (number, pass) in technique.passes.iter().enumerate() {
                self.fx4_states(
                    format!("{} {} pass {number}", group.name, technique.name).trim_start(),
                    &pass.states,
                );
            }
        }
    }

    fn fx4_states(&mut self, owner: &str, states: &'a [fx4::State]) {
        for state in states {
            let place = format!("{owner} state {}[{}]", state.operation, state.index);
            match &state.source {
                fx4::Source::Shader(shader) => self.add_shader(place, shader.code),
                fx4::Source::Expression(code)
                | fx4::Source::ElementByExpression { index: code, .. } => {
                    self.add(place, Item::Expression(code));
                }
                _ => {}
            }
        }
    }
}
