# Snakemake applies this on every call in this folder.

# Workers lock each run themselves, so after any kill the same command just continues.
nolock: true
rerun-incomplete: true
# One failed run does not hold up the others.
keep-going: true
# Runs are named by what determines them, and stamps stand for all else that a table shows.
rerun-triggers: mtime
scheduler: greedy
