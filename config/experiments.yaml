# Every table and figure, as grids of methods × benchmarks × settings × seeds.
# docs/workflow.md lists the keys. A run that several grids need is trained once.
experiments:
  # The paper's tables
  accuracy:
    kind: table
    title: Accuracy on the split benchmarks
    quotes: [dynamic-ocm]
    grids:
      - methods: [finetune, gem, icarl, reservoir, mir, gss, cope-ce, cope]
        benchmarks: &split [split-mnist, split-cifar10, split-cifar100]
      - {methods: [er-gmed, er-a-gmed], benchmarks: *split, settings: {protocol: gmed}}
      - {methods: [curl], benchmarks: [split-mnist]}
      - {methods: [cn-dpm], benchmarks: *split, settings: {protocol: cndpm}}
      - {methods: [dynamic-ocm, oddl, oddl-s, oddl-random], benchmarks: *split}
  selection:
    kind: table
    title: Sample selection inside ODDL
    grids:
      - {methods: [oddl-gss, oddl-reservoir, oddl, oddl-s, oddl-random], benchmarks: *split}
  fuzzy:
    kind: table
    title: Fuzzy task boundaries
    grids:
      - methods: &fuzzy-baselines [finetune, reservoir, mir, er-gmed, mir-gmed]
        benchmarks: [fuzzy-mnist, fuzzy-cifar10, fuzzy-miniimagenet]
        settings: {protocol: gmed}
      - {methods: [oddl, oddl-s], benchmarks: [fuzzy-mnist, fuzzy-cifar10, fuzzy-miniimagenet]}
  time:
    kind: table
    title: Training time
    grids:
      - {methods: [oddl-s], benchmarks: *split, settings: {timed_alone: true}}
      - {methods: [cn-dpm], benchmarks: *split, settings: {timed_alone: true, protocol: cndpm}}
      # The paper timed only those two.
      - methods: [finetune, gem, icarl, reservoir, mir, gss, cope-ce, cope, dynamic-ocm, oddl, oddl-random]
        benchmarks: *split
        settings: {timed_alone: true}
        optional: true
      - {methods: [er-gmed, er-a-gmed], benchmarks: *split, settings: {timed_alone: true, protocol: gmed}, optional: true}
      - {methods: [curl], benchmarks: [split-mnist], settings: {timed_alone: true}, optional: true}
  parameters:
    kind: table
    title: Parameters
    grids:
      - {methods: [cn-dpm], benchmarks: *split, settings: {protocol: cndpm}}
      - {methods: [oddl-s], benchmarks: *split}
  large-scale:
    kind: table
    title: Split mini-ImageNet and Permuted MNIST
    grids:
      - methods: [er-a, er-gmed, mir-gmed, mir, cn-dpm, oddl, oddl-s]
        benchmarks: [split-miniimagenet, permuted-mnist]

  # Audits: what the paper does not show
  same-protocol:
    kind: table
    title: Every method under one protocol
    grids:
      - methods: [finetune, gem, icarl, reservoir, mir, gss, cope-ce, cope, er-gmed, er-a-gmed, cn-dpm,
                  dynamic-ocm, oddl, oddl-s, oddl-random, iid-online, er-ace, der++, gdumb, slda, randumb]
        benchmarks: *split
      - {methods: [curl], benchmarks: [split-mnist]}
      - {methods: [curl], benchmarks: [split-mnist], label: single pass, settings: {preset: single-pass}}
      - {methods: *fuzzy-baselines, benchmarks: [fuzzy-mnist, fuzzy-cifar10]}
      - {methods: [oddl, oddl-s], benchmarks: [fuzzy-mnist, fuzzy-cifar10]}
  dynamic-ocm:
    kind: table
    view: routing
    title: Dynamic-OCM as published, and with samples promoted at random
    grids:
      - {methods: [dynamic-ocm], benchmarks: *split}
      - {methods: [dynamic-ocm], benchmarks: *split, label: our random promotion, settings: {promote: random, evaluate: end}}
  routing:
    kind: table
    title: Routing per image, per batch and per task
    grids:
      - {methods: [oddl, oddl-s], benchmarks: *split}
  gap:
    kind: table
    figure: gap
    title: From ODDL's measured accuracy to its published one
    quotes: [training-budget]
    grids:
      - &gap {methods: [oddl], benchmarks: [split-cifar10, split-cifar100], seeds: [0, 1, 2]}
      - {<<: *gap, label: low budget, settings: {preset: low-budget}}
      - {<<: *gap, label: true boundaries, settings: {at_boundaries: true, evaluate: end}, probes: [gap]}
  training-budget:
    kind: table
    figure: training-budget
    title: Accuracy against the training budget
    grids:
      - &cifar10
        methods: [oddl]
        benchmarks: [split-cifar10]
        first_seed_only: true
        settings: {updates_per_sample: 0.05, evaluate: end}
        sweep: {final_epochs: [1.25]}
      - &default-budget {<<: *cifar10, settings: {}, sweep: {final_epochs: [5]}}
      - {<<: *cifar10, settings: {updates_per_sample: 0.8, evaluate: end}, sweep: {final_epochs: [20]}}
      - &cifar100 {<<: *cifar10, benchmarks: [split-cifar100], settings: {updates_per_sample: 0.00625, evaluate: end}}
      - {<<: *default-budget, benchmarks: [split-cifar100]}
      - {<<: *cifar100, settings: {updates_per_sample: 0.1, evaluate: end}, sweep: {final_epochs: [20]}}
      - {<<: *cifar10, methods: [reservoir], settings: {preset: oddl-budget}, sweep: {iterations: [1, 5]}}
      - {<<: *cifar100, methods: [reservoir], settings: {preset: oddl-budget}, sweep: {iterations: [1, 2, 7]}}
      - <<: *default-budget
        label: the appendix's dense VAE
        settings: {evaluate: end, vae_side: null, vae_widths: [2000, 1500, 1000, 600, 300, 200], latent: 200,
                   likelihood: squared-error, reconstruction_weight: 1, vae_lr: 1.0e-4, final_vae_updates: 1000}
      - {<<: *default-budget, label: full-width ResNet-18, settings: {network: resnet, evaluate: end}}
  routers:
    kind: table
    figure: routers
    title: The same classifiers behind other routers, at the low budget
    grids:
      - {methods: [oddl], benchmarks: [split-cifar10], seeds: [0, 1, 2], settings: {preset: low-budget}, probes: [routers]}
      - {methods: [oddl], benchmarks: [split-cifar100], first_seed_only: true, settings: {preset: low-budget}, probes: [routers]}
  paper-threshold:
    kind: table
    view: table
    title: ODDL-S at the paper's λ
    grids:
      - {methods: [oddl-s], benchmarks: [split-mnist], sweep: {threshold: [0.2]}}
      - {methods: [oddl-s], benchmarks: [split-cifar10], sweep: {threshold: [0.45]}}
      - {methods: [oddl-s], benchmarks: [split-cifar100], sweep: {threshold: [3.0]}}
      - {methods: [oddl-s], benchmarks: [split-miniimagenet], sweep: {threshold: [1.2]}}
  scripts:
    kind: table
    view: routing
    title: ODDL-S as the authors' scripts train it
    grids:
      - {methods: [oddl-s], benchmarks: *split, settings: {preset: scripts}, first_seed_only: true, optional: true}
  discrepancy-loss:
    kind: table
    title: The loss inside the discrepancy
    grids:
      - methods: [oddl-s]
        benchmarks: [split-mnist]
        sweep: {loss: [label-distance, zero-one], renumber_classes: [false, true]}
  equal-compute:
    kind: table
    title: Replay at ODDL-S's budget
    grids:
      - {methods: [reservoir], benchmarks: *split}
      - {methods: [reservoir], benchmarks: *split, label: ODDL-S's budget, settings: {preset: oddl-budget}}
      - {methods: [oddl-s], benchmarks: *split}
  departures:
    kind: table
    title: ODDL-S with each departure from the paper undone
    grids:
      - &oddl-s-mnist {methods: [oddl-s], benchmarks: [split-mnist], label: default recipe}
      - {<<: *oddl-s-mnist, label: Adam 1e-4, settings: {lr: 1.0e-4, vae_lr: 1.0e-4}}
      - {<<: *oddl-s-mnist, label: λ 0.2, settings: {threshold: 0.2}}
      - {<<: *oddl-s-mnist, label: two hidden layers in the VAE, settings: {vae_widths: [200, 200]}}
      - {<<: *oddl-s-mnist, label: latent 50, settings: {latent: 50}}
      - {<<: *oddl-s-mnist, label: squared error, settings: {likelihood: squared-error}}
      - {<<: *oddl-s-mnist, label: no extra VAE updates, settings: {final_vae_updates: 0}}
      - {<<: *oddl-s-mnist, label: a check at every batch, settings: {check_every: 1}}
      - {<<: *oddl-s-mnist, label: memory kept after the initial stage, settings: {initial_memory: keep}}
      - <<: *oddl-s-mnist
        label: the whole memory checked and rescored
        settings: {check_samples: null, rescore: true}
      # The default is the paper's single draw, so this row shows the released script's choice.
      - {<<: *oddl-s-mnist, label: a mean in Eq. 19 in place of one draw, settings: {generated_term: mean}}
      - <<: *oddl-s-mnist
        label: paper's settings, 1 update per batch
        settings: {preset: paper, epochs_per_sample: 0, updates_per_sample: 0.1}
      - <<: *oddl-s-mnist
        label: paper's settings, 4 updates per batch
        settings: {preset: paper, epochs_per_sample: 0, updates_per_sample: 0.4}
      - <<: *oddl-s-mnist
        label: paper's settings, 16 updates per batch
        settings: {preset: paper, epochs_per_sample: 0, updates_per_sample: 1.6}
      - <<: *oddl-s-mnist
        label: paper's settings, 100 epochs per batch
        settings: {preset: paper}
        optional: true

  # This project's own method. It is in none of the paper's tables or claims.
  plus:
    kind: table
    title: oddl-plus and its controls
    quotes: [accuracy, fuzzy, large-scale, same-protocol, contrastive]
    grids:
      - &plus
        methods: [oddl-plus]
        benchmarks: [split-mnist, permuted-mnist, split-cifar10, split-cifar100, split-miniimagenet,
                     fuzzy-mnist, fuzzy-cifar10, fuzzy-miniimagenet]
        settings: {evaluate: end}
      - {<<: *plus, label: no expansion, settings: {evaluate: end, threshold: null}}
      - {<<: *plus, label: large, benchmarks: [split-cifar10, split-cifar100], settings: {evaluate: end, preset: large}}
      - methods: [reservoir]
        benchmarks: [split-mnist, split-cifar10, split-cifar100, split-miniimagenet,
                     fuzzy-mnist, fuzzy-cifar10, fuzzy-miniimagenet]
        label: same features
        settings: {evaluate: end, encoder: patches, lr: 0.05}
      - {methods: [reservoir], benchmarks: [permuted-mnist], label: same features,
         settings: {evaluate: end, encoder: random, lr: 0.05}}
  plus-shifts:
    kind: table
    view: shifts
    title: The expansions of oddl-plus against the true boundaries
    grids: [*plus]

  # Other papers
  other-papers:
    kind: table
    view: replication
    title: The MNIST tables of two other papers
    caption: >-
      DER: Buzzega et al. 2020, Table 4; "code" rows take the batch sizes of their code where it differs from
      their paper, and for GSS its memory too. GSS: Aljundi et al. 2019, Table 1, quoted at second hand. Both use an MLP of width 100.
    grids:
      - &der-paper
        methods: [finetune]
        benchmarks: [split-mnist]
        label: DER
        settings: &der {mlp_width: 100, evaluate: end, lr: 0.03}
        published: [19.60, 0.04]
      - {<<: *der-paper, methods: [iid-online], published: [95.57, 0.24]}
      - {<<: *der-paper, methods: [reservoir], sweep: {memory: [200]}, settings: {<<: *der, lr: 0.01}, published: [80.43, 1.89]}
      - {<<: *der-paper, methods: [reservoir], sweep: {memory: [500]}, settings: {<<: *der, lr: 0.1}, published: [86.12, 1.89]}
      - {<<: *der-paper, methods: [reservoir], sweep: {memory: [5120]}, settings: {<<: *der, lr: 0.1}, published: [93.40, 1.29]}
      - &der-200 {<<: *der-paper, methods: [der++], sweep: {memory: [200]}, published: [85.61, 1.40],
                  settings: &small {<<: *der, logit_weight: 0.2, label_weight: 1}}
      - {<<: *der-200, label: "DER, code", settings: {<<: *small, replay_batch: 128}}
      - {<<: *der-paper, methods: [der++], sweep: {memory: [500]}, published: [91.00, 1.49],
         settings: {<<: *der, logit_weight: 1, label_weight: 0.5}}
      - &der-5120 {<<: *der-paper, methods: [der++], sweep: {memory: [5120]}, published: [95.30, 1.20],
                   settings: &large {<<: *der, lr: 0.1, logit_weight: 0.2, label_weight: 0.5}}
      - {<<: *der-5120, label: "DER, code", settings: {<<: *large, replay_batch: 64}}
      - {<<: *der-paper, methods: [gem], sweep: {memory: [200]}, settings: {<<: *der, lr: 0.01, margin: 1}, published: [80.11, 1.54]}
      - {<<: *der-paper, methods: [gem], sweep: {memory: [500]}, settings: {<<: *der, margin: 0.5}, published: [85.99, 1.35]}
      - {<<: *der-paper, methods: [gem], sweep: {memory: [5120]}, settings: {<<: *der, lr: 0.1, margin: 1}, published: [95.11, 0.87]}
      - &gss-200 {<<: *der-paper, methods: [gss], sweep: {memory: [200]}, published: [38.90, 2.49],
                  settings: &joined {<<: *der, lr: 0.1, joined: true}}
      - {<<: *gss-200, label: "DER, code's batch", settings: &wide {<<: *joined, batch_size: 128}}
      - {<<: *gss-200, label: "DER, code", settings: &their-gss {<<: *wide, scoring: buzzega}}
      - &gss-500 {<<: *gss-200, sweep: {memory: [500]}, published: [49.76, 4.73]}
      - {<<: *gss-500, label: "DER, code's batch", settings: *wide}
      - {<<: *gss-500, label: "DER, code", settings: *their-gss}
      - &gss-5120 {<<: *gss-200, sweep: {memory: [5120]}, published: [89.39, 0.75]}
      - {<<: *gss-5120, label: "DER, code", settings: {<<: *their-gss, replay_batch: 128}}
      - &gss-paper
        methods: [gss]
        benchmarks: [split-mnist]
        label: GSS
        settings: {mlp_width: 100, evaluate: end, samples_per_task: 1000, lr: 0.05, iterations: 3}
        sweep: {memory: [300]}
        published: [82.6, 2.9]
      - {<<: *gss-paper, sweep: {memory: [400]}, published: [84.6, 0.9]}
      - {<<: *gss-paper, sweep: {memory: [500]}, published: [84.8, 1.8]}
  contrastive:
    kind: table
    view: replication
    title: SCR and PCR on Split CIFAR10
    caption: >-
      Both published values are quoted at second hand, and PCR's is not confirmed. Neither has a known spread.
      SCR's comes from runs with an extra epoch after each task, which needs boundaries and is left out here.
    grids:
      - {methods: [scr], benchmarks: [split-cifar10], first_seed_only: true, settings: {evaluate: end}, published: [65.7, 0]}
      - {methods: [pcr], benchmarks: [split-cifar10], first_seed_only: true, settings: {evaluate: end}, published: [58.8, 0]}

  # Checks of this suite's own choices
  low-budget:
    view: routing
    kind: table
    title: ODDL's variants and Dynamic-OCM on colour images at the low budget
    grids:
      - &low-budget
        methods: [oddl, oddl-s, oddl-random, oddl-reservoir]
        benchmarks: [split-cifar10]
        settings: {preset: low-budget}
      - {<<: *low-budget, benchmarks: [split-cifar100], seeds: [0, 1, 2]}
      - {<<: *low-budget, methods: [oddl-gss, dynamic-ocm], benchmarks: [split-cifar10, split-cifar100], first_seed_only: true}
      - {<<: *low-budget, methods: [oddl, oddl-s], benchmarks: [fuzzy-cifar10], seeds: [0, 1, 2]}
      - {<<: *low-budget, methods: [oddl, oddl-s], benchmarks: [split-miniimagenet], first_seed_only: true}
  permuted-pool:
    view: table
    kind: table
    title: Permuted MNIST with other draws of its 1,000 images
    grids:
      - methods: [er-a]
        benchmarks: [permuted-mnist]
        settings: {evaluate: end}
        sweep: {pool_seed: [0, 1, 2, 3, 4]}
  permuted-threshold:
    view: table
    kind: table
    title: ODDL on Permuted MNIST, with the tuned λ and with the paper's
    grids:
      - {methods: [oddl, oddl-s], benchmarks: [permuted-mnist], label: tuned λ}
      - {methods: [oddl, oddl-s], benchmarks: [permuted-mnist], label: paper's λ, settings: {threshold: 1.5}}
  precision:
    view: table
    kind: table
    title: float32 against bfloat16
    grids:
      - methods: [reservoir]
        benchmarks: [split-mnist]
        settings: {protocol: gmed}
        sweep: {precision: [float32, bfloat16]}
      - methods: [reservoir]
        benchmarks: [split-cifar10]
        label: 5,000 samples
        settings: {samples_per_task: 1000, evaluate: end}
        sweep: {precision: [float32, bfloat16]}

  # Figures
  threshold:
    kind: figure
    title: Accuracy and components against the threshold λ
    grids:
      - methods: [oddl, oddl-s]
        benchmarks: [split-mnist]
        sweep: {threshold: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 2, 4]}
  memory:
    kind: figure
    title: Accuracy against memory size
    grids:
      - methods: &memory-methods [reservoir, mir, cope, oddl, oddl-s]
        benchmarks: [split-mnist]
        sweep: {memory: [100, 200, 500, 2000]}
      - {methods: *memory-methods, benchmarks: [split-cifar10], sweep: {memory: [100, 200, 500, 1000]}}
      - {methods: *memory-methods, benchmarks: [split-cifar100], sweep: {memory: [2000, 5000, 10000]}}
      - {methods: *memory-methods, benchmarks: [split-miniimagenet], sweep: {memory: [5000, 10000, 20000]}}
  batch-size:
    kind: figure
    title: Accuracy against the stream's batch size
    grids:
      - {methods: [oddl-s], benchmarks: [split-mnist], sweep: {batch_size: [5, 10, 20, 50, 100]}}
  shift:
    kind: figure
    title: Components and the true task along the stream
    grids:
      - {methods: [oddl-s], benchmarks: [split-mnist, split-cifar10]}
  shift-threshold:
    kind: figure
    title: Components along the stream for several λ
    grids:
      - {methods: [oddl-s], benchmarks: [split-mnist], sweep: {threshold: [0.1, 0.2, 0.5, 0.8]}}
  reconstructions:
    kind: figure
    title: Test images and their reconstructions
    grids:
      - {methods: [oddl-s], benchmarks: [split-mnist], probes: [images], first_seed_only: true}
  samples:
    kind: figure
    title: Images generated by each component
    grids:
      - {methods: [oddl-s], benchmarks: [split-mnist], probes: [images], first_seed_only: true}
  discrepancy:
    kind: figure
    title: The smallest discrepancy along the stream
    grids:
      - {methods: [oddl-s], benchmarks: [split-mnist, split-cifar10]}
  risk:
    kind: figure
    title: Risk on the memory, on all data seen and on the test set
    grids:
      - {methods: [oddl, oddl-s], benchmarks: [split-mnist], settings: {batch_size: 64, consolidate_midstream: true, evaluate: end},
         probes: [risk]}
      - methods: [oddl-random]
        benchmarks: [split-mnist]
        label: single model
        settings: {batch_size: 64, preset: single-model}
        probes: [risk]
  bound:
    kind: figure
    title: The terms of the bound beside the measured risk
    grids:
      - {methods: [reservoir, mir, gss, cope], benchmarks: [split-mnist], probes: [bound]}
      - {methods: [oddl-s], benchmarks: [split-mnist], settings: {consolidate_midstream: true, evaluate: end},
         probes: [bound]}
      - {methods: [curl], benchmarks: [split-mnist], label: single pass, settings: {preset: single-pass}, probes: [bound]}
      - {methods: [cn-dpm], benchmarks: [split-mnist], settings: {protocol: cndpm}, probes: [bound]}
  diversity:
    kind: figure
    title: Discrepancy between components
    grids:
      - {methods: [oddl, oddl-s], benchmarks: [split-mnist], probes: [diversity]}

  curves:
    kind: figure
    view: curve
    title: Accuracy along the stream
    grids:
      - {methods: [finetune, reservoir, cope, oddl-s], benchmarks: [split-mnist, split-cifar10]}
  streams:
    kind: figure
    view: arrivals
    title: Which classes arrive when
    grids:
      - &stream {methods: [finetune], benchmarks: [split-mnist], first_seed_only: true, label: seeded order,
                 settings: {evaluate: end, class_order: seeded}}
      - {<<: *stream, label: imbalanced, settings: {evaluate: end, task_sizes: [60, 600, 60, 60, 60]}}
      - {<<: *stream, label: Si-Blurry, settings: {evaluate: end, stream: si-blurry}}
      - {<<: *stream, label: Gaussian, settings: {evaluate: end, stream: gaussian}}

  # Summaries: they train nothing of their own, and read the runs of the experiments named.
  reproduction:
    kind: figure
    title: Measured against published accuracy
    reads: [accuracy, selection, fuzzy, large-scale]
  overview:
    kind: table
    title: ODDL-S as published and as measured, and oddl-plus
    quotes: [accuracy, large-scale, plus]
  cells:
    kind: table
    title: Every published cell
    reads: [accuracy, selection, fuzzy, large-scale, time, parameters]
  claims:
    kind: table
    title: The paper's claims
    reads: [accuracy, selection, fuzzy, large-scale, time, parameters, same-protocol, threshold,
            memory, batch-size, shift, risk, paper-threshold, training-budget]
