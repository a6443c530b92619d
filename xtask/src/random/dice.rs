//! The generators' source of choices.
//!
//! A seed names a shader only while the generators throw the same dice in the same order. So any
//! change to that order, even within one expression, gives every seed another shader.

use std::cell::RefCell;

use fastrand::Rng;

/// Choices that follow from a seed. Throwing takes `&self`, so a generator can choose among what it
/// holds.
pub struct Dice(RefCell<Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(RefCell::new(Rng::with_seed(seed)))
    }

    pub fn below(&self, bound: u32) -> u32 {
        self.0.borrow_mut().u32(..bound)
    }

    /// From `least` to `most`, both included.
    pub fn between(&self, least: u32, most: u32) -> u32 {
        least + self.below(most - least + 1)
    }

    /// True in `percent` of a hundred throws.
    pub fn chance(&self, percent: u32) -> bool {
        self.below(100) < percent
    }

    /// One of `among`. The generators list an item several times to make it likelier.
    pub fn pick<T: Clone>(&self, among: &[T]) -> T {
        among[self.below(among.len() as u32) as usize].clone()
    }

    /// `None` if there is nothing to pick.
    pub fn pick_any<T>(&self, among: impl IntoIterator<Item = T>) -> Option<T> {
        let mut among: Vec<_> = among.into_iter().collect();
        if among.is_empty() {
            return None;
        }
        let index = self.below(among.len() as u32);
        Some(among.swap_remove(index as usize))
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u32 + 1) as usize);
        }
    }
}
