# Every table, ablation and figure of the ODDL paper. docs/workflow.md lists targets and keys.
#
#     data → one job per run, which writes its record → tables and figures → the report
#
# `snakemake --lint` asks for a log in every rule. Only `train` has one: the others have at most one
# message, which belongs on the terminal.

from snakemake.utils import min_version

from oddl.suite.config import target_of
from oddl.suite.session import Session

min_version("9.27")

session = Session(config, workflow.configfiles, workflow.resource_settings)
outline = session.outline
RESULTS, WORK = session.config.results, session.config.work


rule all:
    """Train the missing runs, then build every table, figure and the report."""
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
