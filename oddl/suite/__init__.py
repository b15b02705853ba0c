"""From experiments declared as data to the jobs that Snakemake runs."""
