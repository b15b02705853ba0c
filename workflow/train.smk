rule train:
    """One job: a long run, or several short ones. It writes its records itself."""
    output:
        touch(session.jobs_folder / "{job}.done"),
    log:
        session.logs_folder / "{job}.log",
    priority: lambda wildcards: session.job(wildcards.job).priority
    threads: lambda wildcards: session.threads(wildcards.job)
    resources:
        mem_mb=lambda wildcards: session.job(wildcards.job).memory_mb,
        runtime=lambda wildcards: session.job(wildcards.job).minutes_allowed,
        slurm_extra=lambda wildcards: session.job(wildcards.job).slurm_extra,
        gpu=lambda wildcards: int(session.job(wildcards.job).device.startswith("cuda")),
    params:
        python=sys.executable,
        job=lambda wildcards: session.jobs_folder / f"{wildcards.job}.json",
    message:
        "Training {wildcards.job}"
    shell:
        "OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 "
        "{params.python:q} -m oddl.suite.supervisor {params.job:q} {log:q}"
