//! Passes written against `hlslc::pass`. These use only the public API, and are never edited to suit a change of it.

use std::sync::{Arc, Mutex};

use hlslc::diff::{Verdict, diff};
use hlslc::pass::{Constant, Function, Instruction, Pass, Place, Type};
use hlslc::{Error, NoIncludes, Options, Output, Profile, Source, Workbench};

const TEXTURED: &str = "Texture2D picture; SamplerState filter; float4 pad; float gain;
    float4 main(float2 uv : UV) : SV_Target { return BODY; }";

fn compile(profile: &str, text: &str, workbench: Workbench) -> Result<Output, Error> {
    let options =
        Options::new(Profile::parse(profile).unwrap()).workbench(Arc::new(workbench.verify(false)));
    hlslc::compile(
        Source::new("a.hlsl", text.as_bytes()),
        &options,
        &mut NoIncludes,
    )
}

fn with(run: impl Fn(&mut Function<'_>) + Send + Sync + 'static) -> Workbench {
    Workbench::new()
        .pass(Pass::new("mine", "", run))
        .pipeline("generic, mine")
        .unwrap()
}

fn find(function: &Function<'_>, operation: &str) -> Instruction {
    function
        .instructions()
        .into_iter()
        .find(|&it| function.operation(it) == operation)
        .unwrap()
}

/// The pass makes of `before` what the compiler makes of `after`, for both kinds of bytecode.
#[track_caller]
fn assert_turns(before: &str, after: &str, run: fn(&mut Function<'_>)) {
    for profile in ["ps_5_0", "ps_3_0"] {
        let plain = |text| compile(profile, text, Workbench::new()).unwrap().bytes;
        let verdict = |binary: &[u8]| diff(&plain(after), binary, &Default::default()).verdict();
        assert_eq!(
            verdict(&compile(profile, before, with(run)).unwrap().bytes),
            Verdict::Same,
            "{profile}"
        );
        assert_eq!(verdict(&plain(before)), Verdict::Different, "{profile}");
    }
}

fn scalar(body: &str) -> String {
    format!("float4 main(float4 v : TEXCOORD) : SV_Target {{ {body} }}")
}

#[test]
fn uses_in_instructions_and_ends_are_replaced() {
    let shader = |x| {
        scalar(&format!(
            "float r = 1; [branch] if (v.w > 0) r = {x}; return r + v.z * {x};"
        ))
    };
    assert_turns(
        &shader("(v.x * v.y)"),
        &shader("saturate(v.x * v.y)"),
        |function| {
            for product in function.instructions() {
                let operands = function.operands(product);
                let lane = |it| {
                    function
                        .results(function.definition(it))
                        .iter()
                        .position(|&lane| lane == it)
                };
                let is_first_input = |it| {
                    function.operation(function.definition(it)) == "input" && lane(it) == Some(0)
                };
                if function.operation(product) == "fmul"
                    && operands.into_iter().flatten().any(is_first_input)
                {
                    let old = function.results(product)[0];
                    let uses = function.use_count(old);
                    let new =
                        function.compute(Place::After(product), "saturate", Type::Float, [old]);
                    function.replace_uses(old, new);
                    assert_eq!(
                        (function.use_count(new), function.users(old)),
                        (uses, vec![function.definition(new)])
                    );
                }
            }
        },
    );
}

#[test]
fn effects_are_inserted_and_removed() {
    let (plain, clipped) = (
        scalar("return v;"),
        scalar("if (v.w < 0.5) discard; return v;"),
    );
    assert_turns(&plain, &clipped, |function| {
        let output = find(function, "output");
        let (alpha, half) = (
            function.operands(output)[3],
            function.literal(Constant::Float(0.5)),
        );
        let is_faint = function.compute(
            Place::Before(output),
            "flt",
            Type::Bool,
            [alpha, Some(half)],
        );
        function.insert(Place::Before(output), "discard", &[], [is_faint]);
    });
    assert_turns(&clipped, &plain, |function| {
        let discard = find(function, "discard");
        let condition = function.operands(discard)[0].unwrap();
        assert!(function.has_effects(discard) && function.is_pure(function.definition(condition)));
        function.remove(discard);
        assert_eq!(
            (function.use_count(condition), function.block_of(discard)),
            (0, None)
        );
    });
}

#[test]
fn a_texture_read_takes_a_bias() {
    let shader = |body| TEXTURED.replace("BODY", body);
    let biased = with(|function| {
        let read = find(function, "texture");
        let mut operands = function.operands(read);
        assert_eq!(function.mode(read), Some("sample"));
        assert_eq!(
            function
                .symbol(function.definition(operands[0].unwrap()))
                .as_deref(),
            Some("picture")
        );
        assert_eq!(
            function
                .symbol(function.definition(operands[2].unwrap()))
                .as_deref(),
            Some("UV0")
        );
        let gain = function.definition(function.operands(find(function, "fmul"))[1].unwrap());
        assert_eq!(
            (function.operation(gain), function.row(gain)),
            ("uniform", Some(1))
        );
        operands[9] = Some(function.literal(Constant::Float(-1.0)));
        function.rewrite(read, "texture sample_bias", operands);
    });
    let ours = compile(
        "ps_5_0",
        &shader("picture.Sample(filter, uv) * gain"),
        biased,
    )
    .unwrap();
    let wanted = compile(
        "ps_5_0",
        &shader("picture.SampleBias(filter, uv, -1) * gain"),
        Workbench::new(),
    )
    .unwrap();
    assert!(
        hlslc::disassemble(&ours.bytes, Default::default())
            .unwrap()
            .contains("sample_b")
    );
    assert_eq!(
        diff(&wanted.bytes, &ours.bytes, &Default::default()).verdict(),
        Verdict::Same
    );
}

const LOOP: &str = "vsir 2 ps_5_0
    element @in semantic=\"A\" interpolation=linear lanes=2
    element @out port=output system_value=target lanes=1
    function @main
      %v: float2 = input @in
    b0:
      loop b1(0.0) merge b5
      b1(%s: float):
        %done: bool = fge %s, %v.x
        if %done then b2 else b3 merge b4
        b2:
          break b5(%s)
        b3:
          jump b4
      b4:
        %step: float = fmul %v.y, %v.y flags=precise
        %next: float = fadd %s, %step
        continue b1(%next)
    b5(%r: float):
      output @out %r
      return";

#[test]
fn control_flow_is_a_graph_and_a_tree() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let pass = Pass::new("survey", "", move |function| {
        let blocks = function.blocks();
        let names = |some: Vec<_>| -> String {
            some.iter()
                .map(|block| {
                    blocks
                        .iter()
                        .position(|it| it == block)
                        .unwrap()
                        .to_string()
                })
                .collect()
        };
        for &block in &blocks {
            let ties = [
                function.merge(block),
                function.enclosing(block),
                function.immediate_dominator(block),
            ];
            let [merge, outer, dominator] = ties.map(|it| names(it.into_iter().collect()));
            let (from, to) = (
                names(function.predecessors(block)),
                names(function.successors(block)),
            );
            let counts = (
                function.parameters(block).len(),
                function.end_operands(block).len(),
            );
            let end = function.end(block);
            log.lock().unwrap().push(format!(
                "{end} {counts:?} {from}>{to} m{merge} e{outer} d{dominator}"
            ));
        }
    });
    pass.apply(LOOP).unwrap();
    let wanted = [
        "loop (0, 1) >1 m5 e d",
        "if (1, 1) 04>23 m4 e0 d0",
        "break (0, 1) 1>5 m e1 d1",
        "jump (0, 0) 1>4 m e1 d1",
        "continue (0, 1) 3>1 m e0 d3",
        "return (1, 0) 2> m e d2",
    ];
    assert_eq!(*seen.lock().unwrap(), wanted);
}

#[test]
fn an_instruction_moves_out_of_a_loop_and_stays_precise() {
    let hoist = Pass::new("hoist", "", |function| {
        let (old, sum) = (find(function, "fmul"), find(function, "fadd"));
        let head = function.enclosing(function.block_of(old).unwrap()).unwrap();
        let new = function.copy(old, Place::EndOf(head));
        assert!(
            function.is_precise(new)
                && !function.is_precise(sum)
                && function.instructions_in(head) == [new]
        );
        function.set_operand(sum, 1, function.results(new)[0]);
        function.remove(old);
    });
    let after = String::from_utf8(hoist.apply(LOOP).unwrap().bytes).unwrap();
    assert!(
        after.contains("b0:\n  %1: float = fmul %0.y, %0.y flags=precise\n  loop"),
        "{after}"
    );
    assert!(
        after.matches("fmul").count() == 1 && after.contains("fadd %2, %1"),
        "{after}"
    );
}

#[test]
fn a_mistake_is_an_error_that_names_the_pass_though_verifying_is_off() {
    type Mistake = (fn(&mut Function<'_>), &'static str);
    let mistakes: [Mistake; 4] = [
        (
            |it| it.rewrite(find(it, "fmul"), "iadd", it.operands(find(it, "fmul"))),
            "an operand is float",
        ),
        (
            |it| it.remove(find(it, "fmul")),
            "not defined above its use",
        ),
        (
            |it| it.rewrite(find(it, "fmul"), "fmult", it.operands(find(it, "fmul"))),
            "`fmult` is no operation",
        ),
        (
            |it| it.remove(it.definition(it.operands(find(it, "fmul"))[0].unwrap())),
            "not among a block's",
        ),
    ];
    for (run, wanted) in mistakes {
        let error = compile("ps_5_0", &scalar("return v.x * v.y;"), with(run))
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("in the pass 'mine'") && error.contains(wanted),
            "{error}"
        );
    }
}

#[test]
fn a_pass_reports_at_the_source() {
    let text = scalar("\nreturn sqrt(v.x);");
    let warned = compile(
        "ps_5_0",
        &text,
        with(|it| it.warning(find(it, "sqrt"), "slow")),
    )
    .unwrap();
    assert_eq!(
        warned
            .warnings
            .iter()
            .map(|it| (it.line, &*it.message))
            .collect::<Vec<_>>(),
        [(2, "slow")]
    );
    let error = compile(
        "ps_5_0",
        &text,
        with(|it| it.error(find(it, "sqrt"), "banned")),
    )
    .unwrap_err()
    .to_string();
    assert!(
        error.starts_with("a.hlsl(2,") && error.ends_with("error: banned"),
        "{error}"
    );
}

#[test]
fn a_repeat_ends_when_the_pass_changes_nothing() {
    let runs = Arc::new(Mutex::new(0));
    let counted = runs.clone();
    let pass = Pass::new("mine", "", move |function| {
        *counted.lock().unwrap() += 1;
        let output = find(function, "output");
        function.set_operand(output, 0, function.operands(output)[1]);
    });
    let workbench = Workbench::new()
        .pass(pass)
        .pipeline("generic, repeat(mine)")
        .unwrap();
    compile("ps_5_0", &scalar("return v;"), workbench).unwrap();
    assert_eq!(*runs.lock().unwrap(), 2);
}
