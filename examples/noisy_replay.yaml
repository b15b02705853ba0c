# snakemake --cores 8 accuracy --configfile examples/noisy_replay.yaml
own_methods:
  Noisy replay:
    method: examples/noisy_replay.py:NoisyReplay
    settings: {noise: 0.2}
# Train only the new row, and only here. The other rows come from the stored runs.
methods: [Noisy replay]
benchmarks: [split-mnist]
