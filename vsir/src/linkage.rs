//! Dynamic class linkage: the application chooses the object behind each interface variable when it
//! sets the shader.
//!
//! VSIR has no function pointers. A call through an interface is a switch on a row of
//! [`Linkage::selectors`], with one case for each class, which the DXBC writer turns into `fcall`.
//! A method finds its object's data in a row of [`Linkage::pointers`], and reads it through
//! resources that stand for any register. The text form leaves this out.

use std::ops::Range;

use hlslc_common::Name;

use crate::ResourceId;

/// What a program that calls through interfaces knows of them.
#[derive(Clone, Debug)]
pub struct Linkage {
    /// A buffer whose rows hold an object's constant buffer, first row, first texture and first
    /// sampler. Its constants are the reflection of [`Self::interfaces`].
    pub pointers: ResourceId,
    /// A buffer whose rows start with the position of an object's class in [`Self::classes`].
    pub selectors: ResourceId,
    pub interfaces: Vec<Interface>,
    /// All structs of the source, in order.
    pub classes: Vec<Class>,
    pub instances: Vec<Instance>,
}

/// A variable of an interface type, or an array of them.
#[derive(Clone, Debug)]
pub struct Interface {
    /// Its rows in both buffers.
    pub rows: Range<u32>,
    /// The classes that implement it, the last declared first.
    pub classes: Vec<usize>,
    /// Its first slot, once resources are bound and if the code uses it.
    pub slot: Option<u32>,
}

/// The constant rows, textures and samplers of an object, in this order.
pub type Extents = [u32; 3];

/// A struct or class.
#[derive(Clone, Debug, Default)]
pub struct Class {
    pub name: Name,
    pub base: Option<usize>,
    /// Once resources are bound, those that no method reads are 0.
    pub extents: Extents,
    /// The resources through which its own methods read their object. The index into one is a
    /// register.
    pub members: Vec<ResourceId>,
}

/// A uniform of a class type, or an array of them.
#[derive(Clone, Debug)]
pub struct Instance {
    pub name: Name,
    pub class: usize,
    pub count: u32,
    /// Its buffer, and its offset there in bytes.
    pub constants: Option<(ResourceId, u32)>,
    /// Its textures and samplers.
    pub objects: Vec<ResourceId>,
    /// Once resources are bound: the registers of its buffer, first texture and first sampler, if
    /// methods read them.
    pub registers: [Option<u32>; 3],
}

impl Linkage {
    /// Whether `resource` stands for a member of whichever object a method is called on.
    pub fn is_member(&self, resource: ResourceId) -> bool {
        self.classes
            .iter()
            .any(|class| class.members.contains(&resource))
    }

    /// The position of the interface variable that has `row`.
    pub fn interface_at(&self, row: u32) -> Option<usize> {
        self.interfaces
            .iter()
            .position(|interface| interface.rows.contains(&row))
    }

    /// The classes that can be bound to some slot, the last declared first.
    pub fn listed_classes(&self) -> Vec<usize> {
        let in_use = self.interfaces.iter().filter(|it| it.slot.is_some());
        let is_listed = |class: &usize| in_use.clone().any(|it| it.classes.contains(class));
        (0..self.classes.len()).rev().filter(is_listed).collect()
    }
}
