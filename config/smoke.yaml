# The smallest complete run, for CI. Its numbers mean nothing.
results: results/smoke
figures: figures/smoke
table_seeds: [0]
scale:
  note: "Smoke suite, not the paper's scale: 100 digits, token budgets, one seed."
  preset: tiny
  benchmarks: [split-mnist, fuzzy-mnist, permuted-mnist]
  settings: {dataset: mnist-5k}
  stream_samples: 100
  memory_factor: 0.01
  sweep_values: 2
