# Snakemake applies this on every call in this folder.

# Workers lock each run themselves, so after any kill the same command just continues.
nolock: true
rerun-incomplete: true
# Every file is written atomically, so one that exists is whole, even if its job was killed.
keep-incomplete: true
# One failed run does not hold up the others.
keep-going: true
# Runs are named by what determines them, and the plan tells by content which outputs are outdated.
rerun-triggers: mtime
scheduler: greedy
# Otherwise Snakemake starts itself anew for each run, which takes longer than a short run.
force-use-threads: true
