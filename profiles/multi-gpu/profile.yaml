# snakemake all --profile profiles/multi-gpu --resources gpu=4
# Each job asks for one GPU, and takes one that no other job holds.
cores: all
resources:
  gpu: 2
set-resources:
  train:
    gpu: 1
