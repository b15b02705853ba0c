BUILD = "{params.python:q} -m oddl.report {params.manifest:q} {params.name:q}"


for name, experiment in outline.experiments.items():

    rule:
        name:
            name.replace("-", "_")
        input:
            lambda wildcards, name=name: session.inputs(name),
        output:
            [
                report(str(path), category=f"{experiment.kind.title()}s", subcategory=name)
                for path in outline.outputs(name)
            ],
        localrule: True
        params:
            python=sys.executable,
            manifest=session.manifest_path,
            name=name,
        message:
            f"Building {name}"
        shell:
            BUILD


rule page:
    input:
        [outline.outputs(name) for name in outline.experiments],
    output:
        report(str(outline.report), category="Report"),
    localrule: True
    params:
        python=sys.executable,
        manifest=session.manifest_path,
        name="report",
    message:
        "Building {output}"
    shell:
        BUILD


rule readme:
    """Refresh the tables in README.md and docs/ from the stored runs."""
    input:
        outline.report,
    localrule: True
    params:
        python=sys.executable,
        manifest=session.manifest_path,
        name="readme",
    shell:
        BUILD
