# Every table, ablation and figure of the ODDL paper. docs/workflow.md lists targets and keys.

import sys

from snakemake.utils import min_version

from oddl.suite.session import Session

min_version("9.27")

session = Session(config, workflow)
outline = session.outline


rule all:
    """Train the missing runs, then build every table, figure and the report."""
    input:
        outline.report,


rule report:
    """The same from the stored runs alone. Trains nothing and needs no data."""
    input:
        outline.report,


rule tune:
    """The validation runs behind the defaults."""
    input:
        [outline.outputs(name) for name in sorted(session.config.tuning)],


include: "workflow/train.smk"
include: "workflow/outputs.smk"


onstart:
    session.start()


onsuccess:
    session.finish()
