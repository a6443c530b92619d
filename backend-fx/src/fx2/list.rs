//! Lists an `fx_2_0` effect as HLSL, with shaders and expressions as assembly. FXC has no listing
//! for this format.

use hlslc_common::reflection::{BaseType, TypeClass};
use hlslc_dxbc::Damage;

use super::states::{Indices, STATES};
use super::{Effect, Object, Owner, Parameter, Source, State, Technique, Type, Value};
use crate::expression::Code;
use crate::text::{Lines, ListShader, float, joined, printable};

/// By [`BaseType`].
const TYPE_NAMES: [&str; 17] = [
    "void",
    "bool",
    "int",
    "float",
    "string",
    "texture",
    "texture1D",
    "texture2D",
    "texture3D",
    "textureCUBE",
    "sampler",
    "sampler1D",
    "sampler2D",
    "sampler3D",
    "samplerCUBE",
    "PixelShader",
    "VertexShader",
];

struct Lister<'a> {
    effect: &'a Effect,
    list_shader: ListShader<'a>,
    out: Lines,
}

impl Effect {
    /// The listing.
    pub fn list(&self, list_shader: ListShader<'_>) -> Result<String, Damage> {
        let mut lister = Lister {
            effect: self,
            list_shader,
            out: Lines::default(),
        };
        lister.out.add("//\n// FX Version: fx_2_0\n//\n");
        for parameter in &self.parameters {
            lister.parameter(parameter)?;
        }
        for technique in &self.techniques {
            lister.technique(technique)?;
        }
        Ok(lister.out.text)
    }
}

fn declaration(ty: &Type) -> String {
    let base = TYPE_NAMES.get(usize::from(ty.base.0)).unwrap_or(&"unknown");
    let mut text = match ty.class {
        TypeClass::Vector => format!("{base}{}", ty.extent[0]),
        TypeClass::RowMajor | TypeClass::ColumnMajor => {
            format!("{base}{}x{}", ty.extent[0], ty.extent[1])
        }
        TypeClass::Struct => {
            let members = ty.members.iter().map(|member| declaration(member) + "; ");
            format!("struct {{ {}}}", members.collect::<String>())
        }
        _ => base.to_string(),
    };
    text += &format!(" {}", ty.name);
    if ty.elements != 0 {
        text += &format!("[{}]", ty.elements);
    }
    if !ty.semantic.is_empty() {
        text += &format!(" : {}", ty.semantic);
    }
    text
}

/// Takes the words of one value of `ty`, and adds the text of each to `out`.
fn push_numbers(ty: &Type, words: &mut std::slice::Iter<'_, u32>, out: &mut Vec<String>) {
    if ty.class != TypeClass::Struct {
        for &bits in words.take(ty.components() as usize) {
            out.push(match ty.base {
                BaseType::BOOL => (bits != 0).to_string(),
                BaseType::FLOAT => float(bits),
                _ => bits.cast_signed().to_string(),
            });
        }
        return;
    }
    // A damaged file may claim billions of empty elements.
    if ty.components() == 0 {
        return;
    }
    for _ in 0..ty.elements.max(1) {
        for member in &ty.members {
            push_numbers(member, words, out);
        }
    }
}

fn numbers(ty: &Type, numbers: &[u32]) -> String {
    let mut items = Vec::new();
    push_numbers(ty, &mut numbers.iter(), &mut items);
    if items.len() == 1 {
        joined(items)
    } else {
        format!("{{ {} }}", joined(items))
    }
}

impl Lister<'_> {
    fn technique(&mut self, technique: &Technique) -> Result<(), Damage> {
        self.out
            .add(format!("\ntechnique {}", technique.name).trim_end());
        self.open_block(&technique.annotations)?;
        for pass in &technique.passes {
            self.out.start(format!("pass {}", pass.name).trim_end());
            self.open_block(&pass.annotations)?;
            for state in &pass.states {
                self.state(state, Owner::Pass)?;
            }
            self.out.close("}\n");
        }
        self.out.close("}\n");
        Ok(())
    }

    fn sampler(&mut self, states: &[State]) -> Result<(), Damage> {
        self.out.add("sampler_state");
        self.open_block(&[])?;
        for state in states {
            self.state(state, Owner::Sampler)?;
        }
        self.out.close("}");
        Ok(())
    }

    fn annotations(&mut self, annotations: &[Parameter]) -> Result<(), Damage> {
        if !annotations.is_empty() {
            self.out.add('\n');
            self.out.open("<");
            for annotation in annotations {
                self.parameter(annotation)?;
            }
            self.out.close(">");
        }
        Ok(())
    }

    fn open_block(&mut self, annotations: &[Parameter]) -> Result<(), Damage> {
        self.annotations(annotations)?;
        self.out.add('\n');
        self.out.open("{");
        Ok(())
    }

    fn parameter(&mut self, parameter: &Parameter) -> Result<(), Damage> {
        let ty = &parameter.ty;
        let modifier = if parameter.shared { "shared " } else { "" };
        self.out
            .start(format_args!("{modifier}{}", declaration(ty)));
        self.annotations(&parameter.annotations)?;
        match &parameter.value {
            Value::Numbers(words) if words.iter().all(|&bits| bits == 0) => {}
            Value::Numbers(words) => self.out.add(format_args!(" = {}", numbers(ty, words))),
            Value::Objects(objects) if objects.iter().all(|object| *object == Object::Empty) => {}
            Value::Objects(objects) => self.initialiser(ty, objects, Self::object)?,
            Value::Samplers(samplers) => {
                self.initialiser(ty, samplers, |lister, states| lister.sampler(states))?
            }
        }
        self.out.add(";\n");
        Ok(())
    }

    fn initialiser<T>(
        &mut self,
        ty: &Type,
        items: &[T],
        mut list: impl FnMut(&mut Self, &T) -> Result<(), Damage>,
    ) -> Result<(), Damage> {
        if ty.elements == 0 {
            self.out.add(" = ");
            return items.iter().try_for_each(|item| list(self, item));
        }
        self.out.add(" =");
        self.open_block(&[])?;
        for item in items {
            self.out.start("");
            list(self, item)?;
            self.out.add(",\n");
        }
        self.out.close("}");
        Ok(())
    }

    fn object(&mut self, object: &Object) -> Result<(), Damage> {
        match object {
            Object::Empty => self.out.add("NULL"),
            Object::String(text) => {
                let escaped = text
                    .replace('\\', r"\\")
                    .replace('"', r#"\""#)
                    .replace('\n', r"\n")
                    .replace('\r', r"\r");
                self.out.add(format_args!("\"{}\"", printable(&escaped)));
            }
            Object::Shader(shader) => {
                let text = (self.list_shader)(&self.effect.shaders[*shader])?;
                self.out.add("asm {\n");
                self.out.nested(&text);
                self.out.start("}");
            }
        }
        Ok(())
    }

    fn expression(&mut self, code: &Code) {
        self.out
            .add(format_args!("eval({})", code.list_by_name().join("; ")));
    }

    fn state(&mut self, state: &State, owner: Owner) -> Result<(), Damage> {
        let Some(info) = STATES.get(state.operation as usize) else {
            return Err(Damage::new(0, format!("unknown state {}", state.operation)));
        };
        self.out.start(info.name);
        if owner == Owner::Pass && info.indices != Indices::None {
            self.out.add(format_args!("[{}]", state.index));
        }
        self.out.add(" = ");
        let is_object = info.takes.is_object();
        match (&state.source, &state.value) {
            (Source::Constant, Value::Numbers(values)) if !is_object => {
                match info.names.iter().find(|(_, value)| [*value] == values[..]) {
                    Some((name, _)) => self.out.add(name),
                    None => self.out.add(numbers(&state.ty, values)),
                }
            }
            (Source::Constant, _) => self.out.add("NULL"),
            (Source::Shader(shader), _) => self.object(&Object::Shader(*shader))?,
            (Source::Expression(code), _) => self.expression(code),
            (Source::Parameter(name), _) => self.out.add(format_args!("({name})")),
            (Source::Selector { array, index }, _) => {
                self.out.add(format_args!("({array}["));
                self.expression(index);
                self.out.add("])");
            }
        }
        self.out.add(";\n");
        Ok(())
    }
}
