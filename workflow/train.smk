checkpoint download:
    """A data set that is absent. If this fails, its runs are left out and all else is built."""
    input:
        lambda _: session.manifest(),  # so that every call tries again
    output:
        outcome=WORK / "downloads/{dataset}",
    localrule: True
    run:
        session.download(wildcards.dataset, output.outcome)


rule train:
    """One run. Its output is its record, or a probe's extra if the record is stored."""
    input:
        data=lambda wildcards: ancient(session.data(wildcards.run)),
        # Under `hours`, the output only says how the job ended, and holds for one call.
        manifest=lambda wildcards: session.manifest_if_attempt(wildcards.run),
    output:
        update(RESULTS / "{run}.json"),  # `update`: keep it, if another call was quicker
    log:
        messages=WORK / "logs/{run}.log",
    wildcard_constraints:
        run=session.not_stored,  # A stored record is a source file, which no flag can touch.
    priority: lambda wildcards: session.priority(wildcards.run)
    threads: lambda wildcards: session.every_core() if session.job(wildcards.run).is_timed else 1
    resources:
        mem_mb=lambda wildcards: session.memory_mb(wildcards.run),
        runtime=lambda wildcards: round(10 + 3 * session.job(wildcards.run).seconds / 60),
        gpu=lambda _: session.gpus(),
        slurm_extra=lambda wildcards: "--exclusive" if session.job(wildcards.run).is_timed else "",
    run:
        session.train(wildcards.run, log.messages)


checkpoint winners:
    """A sweep is complete, so the grids that are `tuned_by` it can be planned."""
    input:
        records=lambda wildcards: session.records(wildcards.sweep),
        manifest=lambda _: session.manifest(),
    output:
        touch(WORK / "winners/{sweep}"),
    localrule: True
