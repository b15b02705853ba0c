# snakemake all --profile profiles/slurm          (needs: pip install ".[slurm]")
# Each job declares its memory and run time; add `--config device=cuda` for a GPU each.
executor: slurm
jobs: 200
# A job that is preempted or runs out of time continues from its checkpoint.
retries: 3
slurm-requeue: true
latency-wait: 60
# Your site's settings:
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
