//! Lists an `fx_2_0` effect as HLSL, with shaders and expressions as assembly. FXC has no listing for this format.

use hlslc_common::reflection::{BaseType, TypeClass};
use hlslc_dxbc::Damage;

use super::states::{Indices, STATES};
use super::{Effect, Object, Parameter, Source, State, Type, Value};
use crate::expression::Code;
use crate::text::{Lines, ListShader, float, joined, printable};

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
        self.parameters
            .iter()
            .try_for_each(|parameter| lister.parameter(parameter))?;
        for technique in &self.techniques {
            lister
                .out
                .add(format!("\ntechnique {}", technique.name).trim_end());
            lister.open_block(&technique.annotations)?;
            for pass in &technique.passes {
                lister.out.start(format!("pass {}", pass.name).trim_end());
                lister.open_block(&pass.annotations)?;
                pass.states
                    .iter()
                    .try_for_each(|state| lister.state(state, true))?;
                lister.out.close("}\n");
            }
            lister.out.close("}\n");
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
            format!(
                "struct {{ {}}}",
                ty.members
                    .iter()
                    .map(|member| declaration(member) + "; ")
                    .collect::<String>()
            )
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

fn push_numbers(ty: &Type, numbers: &mut std::slice::Iter<'_, u32>, out: &mut Vec<String>) {
    if ty.class == TypeClass::Struct {
        for _ in 0..if ty.components() == 0 {
            0
        } else {
            ty.elements.max(1)
        } {
            ty.members
                .iter()
                .for_each(|member| push_numbers(member, numbers, out));
        }
        return;
    }
    out.extend(
        numbers
            .take(ty.components() as usize)
            .map(|&bits| match ty.base {
                BaseType::BOOL => (bits != 0).to_string(),
                BaseType::FLOAT => float(bits),
                _ => (bits as i32).to_string(),
            }),
    );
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
    fn annotations(&mut self, annotations: &[Parameter]) -> Result<(), Damage> {
        if !annotations.is_empty() {
            self.out.add('\n');
            self.out.open("<");
            annotations
                .iter()
                .try_for_each(|annotation| self.parameter(annotation))?;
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
        self.out
            .start(if parameter.shared { "shared " } else { "" });
        self.out.add(declaration(&parameter.ty));
        self.annotations(&parameter.annotations)?;
        let is_array = parameter.ty.elements != 0;
        match &parameter.value {
            Value::Numbers(values) if values.iter().all(|&bits| bits == 0) => {}
            Value::Numbers(values) => self
                .out
                .add(format_args!(" = {}", numbers(&parameter.ty, values))),
            Value::Objects(objects) if objects.iter().all(|object| *object == Object::Empty) => {}
            Value::Objects(objects) => self.initialiser(objects, is_array, Self::object)?,
            Value::Samplers(samplers) => {
                self.initialiser(samplers, is_array, |lister, states| {
                    lister.out.add("sampler_state");
                    lister.open_block(&[])?;
                    states
                        .iter()
                        .try_for_each(|state| lister.state(state, false))?;
                    lister.out.close("}");
                    Ok(())
                })?
            }
        }
        self.out.add(";\n");
        Ok(())
    }

    fn initialiser<T>(
        &mut self,
        items: &[T],
        is_array: bool,
        mut list: impl FnMut(&mut Self, &T) -> Result<(), Damage>,
    ) -> Result<(), Damage> {
        if !is_array {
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

    fn state(&mut self, state: &State, in_pass: bool) -> Result<(), Damage> {
        let info = STATES.get(state.operation as usize);
        let info =
            info.ok_or_else(|| Damage::new(0, format!("unknown state {}", state.operation)))?;
        self.out.start(info.name);
        if in_pass && info.indices != Indices::None {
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
