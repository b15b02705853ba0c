# A subclass of a baseline with a torchvision network, on digits that turn, with a plotted trace.
#   snakemake --cores 8 all --configfile examples/domains.yaml
results: results/domains
figures: figures/domains
only: [domains]
table_seeds: [0, 1, 2]
own_methods:
  Hard replay: examples/domains.py:HardReplay
own_benchmarks:
  Rotated digits: examples/domains.py:rotated_digits
experiments:
  domains:
    title: Replaying the hardest samples as digits turn
    columns: [accuracy, forgetting, parameters, "trace:loss on the memory"]
    figure: "trace:loss on the memory"
    grids:
      - methods: [reservoir, Hard replay]
        benchmarks: [Rotated digits]
        settings: {network: "examples/domains.py:resnet", memory: 200, lr: 0.01}
