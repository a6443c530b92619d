//! What a shader reads from outside.

use hlslc_common::Profile;
use hlslc_common::reflection::Resource;
use hlslc_common::signature::Element;
use hlslc_vsir::Type;

/// A resource, or one element of an array of them.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub resource: &'a Resource,
    pub index: u32,
    /// The resource whose name and register identify this one; most often itself.
    namesake: &'a Resource,
    /// The array's dimensions after the first, where the binary will name each element with a
    /// subscript for each.
    inner_dimensions: &'a [u32],
}

impl<'a> View<'a> {
    /// Element `index` of `resource`, which is 0 unless it is an array.
    pub fn new(resource: &'a Resource, index: u32) -> Self {
        Self {
            resource,
            index,
            namesake: resource,
            inner_dimensions: &[],
        }
    }

    /// The same view, with the contents of `namesake`.
    pub(super) fn named_after(self, namesake: &'a Resource) -> Self {
        Self { namesake, ..self }
    }

    /// Model 5.0 lists an element as `name[1][0]`, and the others count through the whole array.
    pub(super) fn named_for(self, profile: Profile) -> Self {
        let has_subscripts = (profile.major, profile.minor) == (5, 0);
        let inner = self.resource.dimensions.get(1..).filter(|_| has_subscripts);
        Self {
            inner_dimensions: inner.unwrap_or_default(),
            ..self
        }
    }

    /// The resource's name without a trailing subscript, and the index with that subscript added.
    /// Before shader model 5.1 reflection lists each element of an array by itself.
    pub fn name_and_index(&self) -> (&str, u32) {
        let name = self.namesake.name.as_str();
        let subscript = name
            .strip_suffix(']')
            .and_then(|name| name.rsplit_once('['));
        let parsed = subscript.and_then(|(array, index)| Some((array, index.parse::<u32>().ok()?)));
        parsed.map_or((name, self.index), |(array, first)| {
            (array, first.wrapping_add(self.index))
        })
    }

    /// What identifies the resource across programs: its name, or without reflection its register.
    pub(super) fn label(&self) -> String {
        let resource = self.namesake;
        if resource.name.is_empty() {
            let class: &str = resource.class.into();
            let register = resource.register.unwrap_or(0).wrapping_add(self.index);
            return format!("{class}{register} of space {}", resource.space);
        }
        let (name, mut index) = self.name_and_index();
        let mut subscripts = String::new();
        for &length in self.inner_dimensions.iter().rev() {
            subscripts.insert_str(0, &format!("[{}]", index % length.max(1)));
            index /= length.max(1);
        }
        let label = format!("{name}[{index}]{subscripts}");
        label.strip_suffix("[0]").unwrap_or(&label).to_owned()
    }
}

/// Which instance of an input is read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct InputSite {
    /// The vertex of a primitive, or the control point of a patch.
    pub vertex: u32,
    /// In pixels from the centre of the quad's upper left pixel.
    pub offset: [f32; 2],
}

/// The size of a texture, or in `size[0]` the length of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub size: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
}

impl Extent {
    pub(super) fn at_level(&self, level: u32) -> [u32; 3] {
        self.size
            .map(|side| side.checked_shr(level).unwrap_or(0).max(1))
    }
}

/// One texel, or one element of a typed buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TexelAddress {
    pub position: [u32; 3],
    /// A cube takes six layers.
    pub layer: u32,
    /// The level, or in a multisampled texture the sample.
    pub level: u32,
}

/// The inputs, uniforms and resources of a run. A question must always get the same answer.
///
/// Resources have no bounds unless the environment gives them some, by answering zero outside them.
pub trait Environment {
    /// A lane of an input. The interpreter itself supplies the ids that tell the invocations of a
    /// run apart.
    fn input(&self, element: &Element, lane: usize, site: InputSite) -> u32;

    /// The word `offset` bytes into a buffer of constants, which the code reads as `ty`; `None` if
    /// it is undefined.
    fn uniform(&self, view: View<'_>, offset: u32, ty: Type) -> Option<u32>;

    /// A word of a structured buffer or, with `element` zero, of a raw one.
    fn word(&self, view: View<'_>, element: u32, offset: u32) -> u32;

    /// The components of a texel. In Direct3D 9 the view is the sampler.
    fn texel(&self, view: View<'_>, address: TexelAddress) -> [u32; 4];

    /// The size of a texture or a buffer.
    fn extent(&self, view: View<'_>) -> Extent;

    /// Whether a tile of a resource has memory. Only the status of a read depends on it, and not
    /// the value.
    fn is_mapped(&self, _view: View<'_>, _tile: u32) -> bool {
        true
    }

    /// A sampler's whole state: an amount that it adds to each coordinate, by which samplers can be
    /// told apart.
    fn sampler_shift(&self, _sampler: View<'_>) -> f32 {
        0.0
    }
}
