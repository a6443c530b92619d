//! Batches through the Rust API.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use hlslc::batch::{Batch, Cache, Job, Permutations, Results, Status};
use hlslc::fixed_function::FixedFunction;
use hlslc::{
    Compression, Flags, IncludeKind, Includes, NoIncludes, Options, Profile, Source, SourceFile,
};

const SHADER: &str = "Texture2D image; SamplerState filter;
    float4 one(float2 uv : UV) : SV_Target { return image.Sample(filter, uv) * VALUE; }
    float4 two(float2 uv : UV) : SV_Target { float cut = uv; return cut + VALUE; }";

fn profile(name: &str) -> Profile {
    Profile::parse(name).unwrap()
}

fn options() -> Options {
    Options::new(profile("ps_5_0")).entry("one")
}

fn with_values(count: u32) -> Vec<Job> {
    let job = Job::memory("a.hlsl", SHADER, options());
    Permutations::of(job).define("VALUE", 1..=count).into_jobs()
}

fn statuses(results: &Results) -> Vec<Status> {
    results
        .outcomes
        .iter()
        .map(|outcome| outcome.status)
        .collect()
}

fn pool(threads: usize) -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
    builder
        .thread_name(|index| format!("host {index}"))
        .build()
        .unwrap()
}

/// Answers every `#include` with one text, and counts how often it is asked.
struct OneText<'a>(&'a str, &'a AtomicUsize);

impl Includes for OneText<'_> {
    fn open(&mut self, name: &str, _: IncludeKind, _: &str) -> io::Result<Arc<SourceFile>> {
        self.1.fetch_add(1, Ordering::Relaxed);
        Ok(Arc::new(SourceFile::new(name, self.0.as_bytes())))
    }
}

#[test]
fn each_job_gives_what_a_single_compile_does_even_from_the_cache() {
    let two = options().entry("two").define("VALUE", "2");
    let all = [
        two.clone(),
        two.clone().flags(Flags::WARNINGS_ARE_ERRORS),
        options().define("VALUE", "3").spirv(Default::default()),
        options().define("VALUE", "unknown"),
    ];
    let jobs = all
        .clone()
        .map(|options| Job::memory("a.hlsl", SHADER, options));
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(&folder).unwrap();
    for status in [Status::Compiled, Status::Cached] {
        let results = Batch::new().cache(&cache).run(&jobs);
        assert_eq!(
            statuses(&results),
            [status, Status::Failed, status, Status::Failed]
        );
        for (outcome, options) in results.outcomes.iter().zip(&all) {
            let source = Source::new("a.hlsl", SHADER.as_bytes());
            assert_eq!(
                outcome.result,
                hlslc::compile(source, options, &mut NoIncludes)
            );
        }
    }
}

#[test]
fn sources_of_one_name_are_told_apart() {
    let job = |value: &str| Job::memory("a.hlsl", SHADER.replace("VALUE", value), options());
    let results = pool(1).install(|| Batch::new().run(&[job("2"), job("3")]));
    let outputs: Vec<_> = results.outputs().collect();
    assert_eq!(outputs[0].0, "a.hlsl ps_5_0 one");
    assert_eq!(outputs[1].0, "a.hlsl ps_5_0 one #2");
    assert_ne!(outputs[0].1, outputs[1].1);
}

#[test]
fn bytecode_is_translated_and_its_render_state_counts() {
    let source = Source::new(
        "a.hlsl",
        b"float4 main(float4 c : COLOR) : COLOR { return c; }",
    );
    let compiled = hlslc::compile(source, &Options::new(profile("ps_2_0")), &mut NoIncludes);
    let bytecode = compiled.unwrap().bytes;
    let mut flat = FixedFunction::default();
    flat.flat_shading = true;
    let plain = Options::for_bytecode().spirv(Default::default());
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(&folder).unwrap();
    for options in [plain.clone(), plain.fixed_function(flat)] {
        let expected = hlslc::translate(&bytecode, &options);
        let job = Job::memory("a.bin", bytecode.clone(), options);
        let results = Batch::new().cache(&cache).run(&[job]);
        assert_eq!(statuses(&results), [Status::Compiled]);
        assert_eq!(results.outcomes[0].result, expected);
    }
}

#[test]
fn entry_points_and_profiles_are_preprocessed_once() {
    let job = Job::memory("a.hlsl", "#include <all.h>", options().define("VALUE", "2"));
    let jobs = Permutations::of(job)
        .entries([("one", profile("ps_5_0")), ("two", profile("ps_5_0"))])
        .profiles([profile("ps_4_0"), profile("ps_5_0")])
        .into_jobs();
    let opened = AtomicUsize::new(0);
    let batch = Batch::new().includes(|| OneText(SHADER, &opened));
    let results = pool(1).install(|| batch.run(&jobs));
    assert_eq!(results.count(Status::Compiled), 4);
    assert_eq!(opened.load(Ordering::Relaxed), 1);
}

#[test]
fn permutations_with_the_same_tokens_share_a_result() {
    let job = Job::memory("a.hlsl", SHADER, options());
    let jobs = Permutations::of(job)
        .define("VALUE", [2, 3])
        .toggle("UNUSED")
        .into_jobs();
    let results = Batch::new().run(&jobs);
    assert_eq!(results.count(Status::Compiled), 2);
    assert_eq!(results.count(Status::Shared), 2);
}

/// An effect waits inside rayon, where its thread may be handed its twin.
#[test]
fn effects_with_the_same_tokens_do_not_wait_for_each_other() {
    let pass = "pass { SetPixelShader(CompileShader(ps_4_0, one())); }".repeat(8);
    let effect = format!("{SHADER} technique10 t {{ {pass} }}");
    let job = Job::memory(
        "a.fx",
        effect,
        Options::new(profile("fx_4_0")).define("VALUE", "2"),
    );
    let jobs = Permutations::of(job).define("UNUSED", 0..12).into_jobs();
    let results = pool(4).install(|| Batch::new().run(&jobs));
    assert_eq!(results.count(Status::Shared), 11);
}

#[test]
fn the_cache_asks_a_hosts_includes_again() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(&folder).unwrap();
    let jobs = [Job::memory(
        "a.hlsl",
        format!("#include <value.h>\n{SHADER}"),
        options(),
    )];
    let opened = AtomicUsize::new(0);
    for (text, status) in [
        ("#define VALUE 2", Status::Compiled),
        ("#define VALUE 2", Status::Cached),
        ("// Twice.\n#define VALUE 2", Status::Cached),
        ("#define VALUE 3", Status::Compiled),
        ("", Status::Failed),
    ] {
        let batch = Batch::new()
            .cache(&cache)
            .includes(|| OneText(text, &opened));
        assert_eq!(statuses(&batch.run(&jobs)), [status], "{text}");
    }
}

#[test]
fn a_cancelled_batch_starts_no_more_jobs_and_writes_no_pack() {
    let cancel = AtomicBool::new(false);
    let batch = Batch::new().cancel_on(&cancel).progress(|progress| {
        assert_eq!(progress.total, 10);
        cancel.store(progress.done == 3, Ordering::Relaxed);
    });
    let results = pool(1).install(|| batch.run(&with_values(10)));
    assert_eq!(results.count(Status::Compiled), 3);
    assert_eq!(results.count(Status::Cancelled), 7);
    assert_eq!(
        results.check().unwrap_err().to_string(),
        "a.hlsl: error: the batch was cancelled"
    );

    let folder = tempfile::tempdir().unwrap();
    let pack = folder.path().join("all.pack");
    assert!(results.write_pack(&pack, Compression::None).is_err() && !pack.exists());
}

#[test]
fn a_batch_keeps_to_the_hosts_pool_and_does_not_need_all_of_it() {
    let pool = pool(3);
    let (release, released) = mpsc::channel::<()>();
    let (started, has_started) = mpsc::channel();
    pool.spawn(move || {
        started.send(()).unwrap();
        released.recv().unwrap();
    });
    has_started.recv().unwrap();

    let seen = Mutex::new(Vec::new());
    pool.install(|| {
        Batch::new().run_each(&with_values(12), |outcome| {
            assert!(std::thread::current().name().unwrap().starts_with("host"));
            seen.lock().unwrap().push(outcome.index);
        })
    });
    release.send(()).unwrap();
    let mut seen = seen.into_inner().unwrap();
    seen.sort();
    assert_eq!(seen, Vec::from_iter(0..12));
}

#[cfg(feature = "cli")]
mod spans {
    use std::collections::BTreeSet;
    use std::fmt::Debug;

    use tracing::field::Field;
    use tracing::span::{Attributes, Id};
    use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
    use tracing_subscriber::registry::Registry;

    use super::*;

    /// Gathers the names of the jobs that passes run in.
    struct JobsOfPasses(Arc<Mutex<BTreeSet<String>>>);

    impl Layer<Registry> for JobsOfPasses {
        fn on_new_span(&self, fields: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
            let span = context.span(id).unwrap();
            if span.name() == "job" {
                fields.record(&mut |_: &Field, name: &dyn Debug| {
                    span.extensions_mut().insert(format!("{name:?}"));
                });
            } else if span.name() == "pass" {
                let jobs: Vec<_> = span.scope().filter(|outer| outer.name() == "job").collect();
                assert_eq!(jobs.len(), 1);
                let name = jobs[0]
                    .extensions()
                    .get::<String>()
                    .unwrap()
                    .replace('"', "");
                self.0.lock().unwrap().insert(name);
            }
        }
    }

    #[test]
    fn every_pass_runs_in_one_span_that_names_its_job() {
        // With only one subscriber, tracing lets other tests' threads turn a span off for good.
        let _second = tracing::Dispatch::new(Registry::default());
        let names = Arc::default();
        let subscriber = Registry::default().with(JobsOfPasses(Arc::clone(&names)));
        let compile = || {
            let source = Source::new("alone.hlsl", SHADER.as_bytes());
            hlslc::compile(source, &options().define("VALUE", "1"), &mut NoIncludes).unwrap();
            Batch::new().run(&with_values(2)).check().unwrap();
        };
        pool(1).install(|| tracing::subscriber::with_default(subscriber, compile));
        assert_eq!(
            Vec::from_iter(names.lock().unwrap().iter()),
            [
                "a.hlsl ps_5_0 one VALUE=1",
                "a.hlsl ps_5_0 one VALUE=2",
                "alone.hlsl ps_5_0 one VALUE=1"
            ]
        );
    }
}
