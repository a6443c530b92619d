//! What a runtime puts into the resources that passes make for it. The environment knows only the
//! source's resources, so a read of such a resource is traced back to one of those.

use hlslc_common::reflection::{RegisterClass, Resource};
use hlslc_common::signature::ComponentType;
use hlslc_vsir::{ElementId, Program, ResourceId, Type};

use crate::inputs::UniformRow;
use crate::layout::{ROW_BYTES, scalar_at};
use crate::machine::Machine;
use crate::memory::is_float;
use crate::outcome::Stopped;
use crate::thread::Thread;

/// The register classes that constant buffers 0, 1 and 2 hold when Vulkan runs a Direct3D 9 shader.
const BUFFERED_CLASSES: [RegisterClass; 3] = [
    RegisterClass::LegacyFloat,
    RegisterClass::LegacyInt,
    RegisterClass::LegacyBool,
];

/// The resource and row of which `row` of `resource` is a copy, if it is one.
pub(super) fn original_row(
    program: &Program,
    resource: &Resource,
    row: u32,
) -> Option<(ResourceId, u32)> {
    let in_class = |class| {
        let resources = program.resources.iter();
        resources.filter(move |(_, it)| it.class == class)
    };
    match (resource.class, &resource.other_registers[..]) {
        // Feature level 9 copies rows of a constant buffer into `c` registers.
        (RegisterClass::LegacyFloat, &[(RegisterClass::ConstantBuffer, register)])
            if program.profile.is_level9() =>
        {
            let mut buffers = in_class(RegisterClass::ConstantBuffer);
            let (buffer, _) = buffers.find(|(_, it)| it.register == Some(register))?;
            let first = resource.constants.first()?.offset / ROW_BYTES;
            Some((buffer, first.wrapping_add(row)))
        }
        (RegisterClass::ConstantBuffer, _)
            if program.profile.is_d3d9() && !program.profile.is_level9() =>
        {
            let class = *BUFFERED_CLASSES.get(resource.register? as usize)?;
            let starts = in_class(class).filter_map(|(id, it)| Some((id, it.register?)));
            let (id, first) = starts
                .filter(|&(_, first)| first <= row)
                .max_by_key(|&(_, first)| first)?;
            Some((id, row - first))
        }
        _ => None,
    }
}

/// Whether the code reads an integer or boolean at `offset` as `ty`, a float. Feature level 9
/// converts it when it copies it into a `c` register.
pub(super) fn converts_to_float(
    program: &Program,
    buffer: &Resource,
    offset: u32,
    ty: Type,
) -> bool {
    program.profile.is_d3d9()
        && buffer.class == RegisterClass::ConstantBuffer
        && ty == Type::Float
        && scalar_at(buffer, offset).is_some_and(|scalar| !is_float(scalar.base))
}

/// The Direct3D 9 sampler that `texture` has been split from, if it has.
pub(super) fn original_sampler<'a>(
    program: &'a Program,
    texture: &Resource,
) -> Option<&'a Resource> {
    if !program.profile.is_d3d9() || texture.class != RegisterClass::View {
        return None;
    }
    let name = texture.name.strip_suffix("_texture")?;
    let mut resources = program.resources.iter().map(|(_, resource)| resource);
    resources.find(|it| {
        it.class == RegisterClass::Sampler && it.name == name && it.register == texture.register
    })
}

/// Whether a pass has moved some of the program's arithmetic into a preshader.
pub(super) fn has_preshader(program: &Program) -> bool {
    let preshader = program.preshader.as_ref();
    preshader.is_some_and(|preshader| preshader.entry.is_some())
}

impl Machine<'_> {
    /// The `lanes` of an input, for code that reads them as `ty`. Feature level 9 makes floats of
    /// integer inputs.
    pub fn converted_input(&self, element: ElementId, ty: Type, lanes: [u32; 4]) -> [u32; 4] {
        let converts = self.settings.traces_resources
            && self.program.profile.is_d3d9()
            && ty == Type::Float
            && self.program.elements[element].component_type != ComponentType::Float;
        if converts {
            lanes.map(|bits| (bits.cast_signed() as f32).to_bits())
        } else {
            lanes
        }
    }

    /// Does the work of an effect's loader: each output of the preshader becomes the uniform of the
    /// same name.
    pub fn run_preshader(&mut self) -> Result<(), Stopped> {
        let Some(preshader) = self.program.preshader.as_deref() else {
            return Ok(());
        };
        let Some(entry) = preshader.entry else {
            return Ok(());
        };
        let mut loader = Machine::new(preshader, self.environment, self.settings);
        let mut thread = Thread::default();
        loader.enter(&mut thread, entry, &[]);
        loader.advance(&mut thread)?;
        for (&(element, lane), &bits) in &thread.outputs {
            let name = &preshader.elements[element].name;
            let mut resources = self.program.resources.iter();
            if let Some((id, _)) = resources.find(|(_, resource)| resource.name == *name) {
                let row = UniformRow {
                    resource: id,
                    index: 0,
                    row: 0,
                    ty: Type::Float,
                };
                self.uniforms.entry(row).or_default()[usize::from(lane)] = bits;
            }
        }
        Ok(())
    }
}
