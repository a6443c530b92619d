//! Making many jobs from one.

use std::fmt::Display;

use super::Job;
use crate::Profile;

/// Every combination of some entry points and macro values, as jobs.
///
/// Each method multiplies or thins out the jobs so far. The last set of values varies fastest.
///
/// ```
/// use hlslc::batch::{Job, Permutations};
/// use hlslc::{Options, Profile};
///
/// let job = Job::file("water.hlsl", Options::new(Profile::parse("ps_5_0").unwrap()));
/// let jobs = Permutations::of(job)
///     .define("LIGHTS", 1..=4)
///     .define("SHADOWS", [0, 1])
///     .filter(|job| job.macro_text("LIGHTS") != Some("3"))
///     .into_jobs();
/// assert_eq!(jobs.len(), 6);
/// assert_eq!(jobs[1].name(), "water.hlsl ps_5_0 main LIGHTS=1 SHADOWS=1");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Permutations(Vec<Job>);

impl Permutations {
    /// Starts with `job` alone.
    pub fn of(job: Job) -> Self {
        Self(vec![job])
    }

    /// Compiles each job for each of these entry points, with its profile, in place of its own.
    pub fn entries<'a>(self, entries: impl IntoIterator<Item = (&'a str, Profile)>) -> Self {
        self.multiply(entries, |job, &(entry, profile)| {
            job.options.target.entry = entry.into();
            job.options.target.profile = Some(profile);
        })
    }

    /// Compiles each job for each of these profiles, in place of its own.
    pub fn profiles(self, profiles: impl IntoIterator<Item = Profile>) -> Self {
        self.multiply(profiles, |job, &profile| {
            job.options.target.profile = Some(profile);
        })
    }

    /// Compiles each job with the macro `name` as each of `values`.
    pub fn define(self, name: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        self.multiply(values, |job, value| {
            job.options.defines.push((name.into(), value.to_string()));
        })
    }

    /// Compiles each job without the macro `name`, and with it as `1`. This suits `#ifdef`.
    pub fn toggle(self, name: &str) -> Self {
        self.multiply([None, Some("1")], |job, value| {
            if let Some(text) = *value {
                job.options.defines.push((name.into(), text.into()));
            }
        })
    }

    /// Keeps only the jobs for which `keep` holds.
    pub fn filter(mut self, keep: impl FnMut(&Job) -> bool) -> Self {
        self.0.retain(keep);
        self
    }

    /// Gives each job the name that `name` makes for it. Call this after the methods that multiply.
    pub fn named(self, mut name: impl FnMut(&Job) -> String) -> Self {
        let rename = |job: Job| {
            let name = name(&job);
            job.named(name)
        };
        Self(self.0.into_iter().map(rename).collect())
    }

    /// The jobs, for [`Batch::run`](super::Batch::run).
    pub fn into_jobs(self) -> Vec<Job> {
        self.0
    }

    fn multiply<T>(
        self,
        values: impl IntoIterator<Item = T>,
        apply: impl Fn(&mut Job, &T),
    ) -> Self {
        let values: Vec<T> = values.into_iter().collect();
        let mut jobs = Vec::with_capacity(self.0.len() * values.len());
        for job in &self.0 {
            for value in &values {
                let mut job = job.clone();
                apply(&mut job, value);
                jobs.push(job);
            }
        }
        Self(jobs)
    }
}
