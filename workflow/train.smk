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
        data=lambda w: ancient(session.data(w.run)),
        # Under `hours`, the output only says how the job ended, and holds for one call.
        manifest=lambda w: session.manifest_if_attempt(w.run),
    output:
        update(RESULTS / "{run}.json"),  # `update`: keep it, if another call was quicker
    log:
        messages=WORK / "logs/{run}.log",
    wildcard_constraints:
        run=session.not_stored,  # A stored record is a source file, which no flag can touch.
    priority: lambda wildcards: session.priority(wildcards.run)
    threads: lambda w: session.every_core() if session.job(w.run).is_timed else 1
    resources:
        mem_mb=lambda w: session.memory_mb(w.run),
        runtime=lambda w: round(10 + 3 * session.job(w.run).seconds / 60),
        gpu=lambda _: session.gpus(),
        slurm_extra=lambda w: "--exclusive" if session.job(w.run).is_timed else "",
    run:
        if not session.train(wildcards.run, log.messages):
            raise WorkflowError(f"{session.job(wildcards.run)} did not finish.")


checkpoint winners:
    """A sweep is complete, so the grids that are `tuned_by` it can be planned."""
    input:
        records=lambda w: session.records(w.sweep),
        manifest=lambda _: session.manifest(),
    output:
        touch(WORK / "winners/{sweep}"),
    localrule: True
