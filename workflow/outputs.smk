# The manifest lists the cells of every table. Its age counts only if their content has changed.
manifest_for = lambda name: lambda _: (
    ancient(session.manifest()) if session.is_up_to_date(name) else session.manifest()
)


for name, experiment in outline.experiments.items():

    rule:
        name:
            target_of(name)
        input:
            records=lambda _, name=name: session.records(name),
            manifest=manifest_for(name),
        output:
            [
                report(str(path), category=f"{experiment.kind.title()}s", subcategory=name)
                for path in outline.outputs(name)
            ],
        localrule: True
        params:
            name=name,
        message:
            f"Building {name}"
        run:
            session.build(input.manifest, params.name)


rule page:
    input:
        exhibits=lambda _: session.tables_and_figures(),
        manifest=manifest_for("report"),
    output:
        report(str(outline.report), category="Report"),
    localrule: True
    threads: lambda _: session.every_core()  # so that it comes after other targets' runs
    message:
        "Building {output}"
    run:
        session.build(input.manifest, "report")


rule report:
    """Every table, figure and the report from the stored runs. Trains nothing and needs no data."""

    # It declares no outputs: as those of the rules above, they would need the missing runs.
    input:
        manifest=lambda _: session.manifest(),
    localrule: True
    threads: lambda _: session.every_core()
    run:
        session.build(input.manifest, "report")


rule readme:
    """Refresh the tables in README.md and docs/ from the stored runs."""
    input:
        manifest=lambda _: session.manifest(),
    localrule: True
    threads: lambda _: session.every_core()
    run:
        session.build(input.manifest, "readme")
