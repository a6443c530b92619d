"""Builds an hlslc job list into one pack, as shards that any Remote Execution cluster can run."""

def _hlslc_pack_impl(ctx):
    if ctx.attr.shards < 1:
        fail("shards must be 1 or more")
    parts = []
    for shard in range(1, ctx.attr.shards + 1):
        part = ctx.actions.declare_file("{}.shards/{}.pack".format(ctx.label.name, shard))
        arguments = ctx.actions.args()

        # Bazel does the caching, and counts an action as one core.
        arguments.add_all(["batch", "--quiet", "--no-cache", "-j", "1"])
        arguments.add("--shard", "{}/{}".format(shard, ctx.attr.shards))
        arguments.add("--pack", part)
        arguments.add(ctx.file.jobs)
        ctx.actions.run(
            executable = ctx.executable.hlslc,
            arguments = [arguments],
            inputs = [ctx.file.jobs] + ctx.files.srcs,
            outputs = [part],
            mnemonic = "HlslcShard",
            progress_message = "Compiling shard {} of {} of %{{label}}".format(shard, ctx.attr.shards),
        )
        parts.append(part)

    pack = ctx.actions.declare_file(ctx.label.name + ".pack")
    ctx.actions.run(
        executable = ctx.executable.hlslc,
        arguments = [ctx.actions.args().add_all(["pack", "merge", "-o", pack]).add_all(parts)],
        inputs = parts,
        outputs = [pack],
        mnemonic = "HlslcMerge",
        progress_message = "Merging the shards of %{label}",
    )
    return [DefaultInfo(files = depset([pack]))]

hlslc_pack = rule(
    doc = "Makes NAME.pack, with each job's binary under its -Fo name. The bytes do not depend on `shards`.",
    implementation = _hlslc_pack_impl,
    attrs = {
        "jobs": attr.label(doc = "The job list. Its paths start at its folder.", allow_single_file = True, mandatory = True),
        "srcs": attr.label_list(doc = "Every source and include that a job reads.", allow_files = True),
        "shards": attr.int(doc = "How many actions share the jobs.", default = 1),
        "hlslc": attr.label(
            doc = "The hlslc program, built for the machines that run the actions.",
            allow_files = True,
            cfg = "exec",
            executable = True,
            mandatory = True,
        ),
    },
)
