# What `make` runs: every table and figure in minutes, on digits that need no download.
results: results/quick
figures: figures/quick
table_seeds: [0, 1]
scale:
  note: "Quick suite, not the paper's scale: 1,000 digits, small budgets, two seeds."
  preset: quick
  benchmarks: [split-mnist, fuzzy-mnist, permuted-mnist]
  settings: {dataset: mnist-5k}
  stream_samples: 1000
  memory_factor: 0.05
  sweep_values: 3
