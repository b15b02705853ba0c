# A whole study: tune a method, compare it with four baselines, and get a LaTeX table and a curve.
#   snakemake --cores 8 all --configfile examples/study.yaml      (needs: pip install ".[pretrained]")
results: results/study
figures: figures/study
only: [comparison]
own_methods:
  Adjusted replay: examples/study.py:AdjustedReplay
experiments:
  strength:
    view: tuning
    title: Choosing the strength of the adjustment
    columns: [anytime_area]
    grids:
      - methods: [Adjusted replay]
        benchmarks: [split-cifar10]
        seeds: [10, 11]
        settings:
          <<: &setting
            encoder: timm:resnet18.a1_in1k
            image_size: 128
            stream: si-blurry
            memory: 500
            evaluate: 1000
          score_on: validation
        sweep: {strength: [0.5, 1, 1.5]}
  comparison:
    title: Si-Blurry CIFAR10 on frozen ResNet-18 features
    columns: [accuracy, anytime_accuracy, anytime_area, worst_case_accuracy]
    figure: curve
    grids:
      - {methods: [reservoir, er-ace, der++, slda], benchmarks: [split-cifar10], settings: *setting}
      - {methods: [Adjusted replay], benchmarks: [split-cifar10], settings: *setting, tuned_by: strength}
