# `snakemake --cores 8 tune`: runs on validation data, like those behind ODDL's defaults (docs/oddl.md).
# A tenth of the training data is held out, and the seeds are not those of the tables.
# What a recipe leaves out follows the defaults. Before changing one, write its old value here.
experiments:
  tuning-mnist:
    view: tuning
    title: Choosing ODDL's defaults on Split MNIST
    grids:
      - &mnist
        methods: [oddl-s]
        benchmarks: [split-mnist]
        seeds: [10, 11, 12]
        label: starting recipe
        settings: &start
          score_on: validation
          evaluate: end
          threshold: 0.2
          lr: 1.0e-3
          vae_lr: 2.0e-3
          vae_share: 1
          vae_widths: [200, 200]
          latent: 16
          final_vae_updates: 1000
          anneal_vae: false
          check_every: 200
          check_samples: 500
          generated_samples: 128
          rescore: true
          generated_term: mean
      - <<: *mnist
        label: one-layer VAE
        settings: &small {<<: *start, vae_widths: [128], latent: 24, vae_lr: 5.0e-3, vae_share: 0.25, anneal_vae: true}
        sweep: {threshold: [0.2, 0.3], rescore: [true, false]}
      - <<: *mnist
        label: one-layer VAE, trained mostly along the stream
        settings: &online {<<: *small, threshold: 0.3, vae_share: 1, vae_lr: 3.0e-3, final_vae_updates: 400, rescore: false}
        sweep: {generated_term: [mean, one-draw]}
      - <<: *mnist
        label: one-layer VAE, rarer checks
        settings: &rare {<<: *small, threshold: 0.3, check_samples: null, generated_samples: 256}
        sweep: {check_every: [500, 1000]}
      - <<: *mnist
        label: wider one-layer VAE, scores kept
        settings: &wider {<<: *small, threshold: 0.3, vae_widths: [200], latent: 32, final_vae_updates: 1200, rescore: false}
        sweep: {check_every: [100, 200]}
      - <<: *mnist
        label: starting recipe with a one-layer VAE
        settings: &one-layer {<<: *start, vae_widths: [200], latent: 24, vae_lr: 3.0e-3, final_vae_updates: 600}
      - <<: *mnist
        label: the same, with frequent cheap checks
        settings: &frequent {<<: *one-layer, check_every: 50, check_samples: 250, generated_samples: 64, rescore: false}
      - <<: *mnist
        label: frequent cheap checks, 1,000 last VAE updates
        settings: {<<: *frequent, final_vae_updates: 1000}
        sweep: {threshold: [0.25, 0.35]}
      - <<: *mnist
        label: frequent cheap checks, one draw in Eq. 19 (the default)
        settings: {<<: *frequent, threshold: 0.25, generated_term: one-draw}
      - <<: *mnist
        label: the default with 200 last VAE updates
        settings: {<<: *frequent, threshold: 0.25, generated_term: one-draw, final_vae_updates: 200}

  tuning-permuted:
    view: tuning
    title: Choosing λ on Permuted MNIST
    grids:
      - methods: [oddl, oddl-s]
        benchmarks: [permuted-mnist]
        seeds: [10]
        settings: {score_on: validation, evaluate: end}
        sweep: {threshold: [0.1, 0.25, 0.5, 1, 1.5]}

  # A task fills the memory once and every check expands, so each task gets one component.
  # With an MLP as the classifier, the rows cost seconds and differ only in their routing.
  tuning-routing:
    view: tuning
    title: Choosing the low-budget VAE, on 5,000 samples of Split CIFAR10
    grids:
      - &routing
        methods: [oddl]
        benchmarks: [split-cifar10]
        seeds: [10, 11]
        label: the VAE of the digits
        settings: &digits
          preset: low-budget
          score_on: validation
          evaluate: end
          samples_per_task: 1000
          network: mlp
          lr: 3.0e-4
          threshold: 1.0e-9
          vae_side: null
          vae_widths: [200]
          latent: 24
          likelihood: bernoulli
          reconstruction_weight: 1
          vae_lr: 3.0e-3
          final_vae_updates: 600
          anneal_vae: false
      - <<: *routing
        label: squared error, annealed
        settings: &squared {<<: *digits, likelihood: squared-error, latent: 32, vae_lr: 1.0e-3, anneal_vae: true}
      - <<: *routing
        label: the same on 8×8 thumbnails, for longer
        settings: &thumbnails {<<: *squared, vae_side: 8, reconstruction_weight: 16, vae_lr: 3.0e-3, final_vae_updates: 4000}
      - <<: *routing
        label: linear, on 8×8 thumbnails
        settings: &linear {<<: *thumbnails, vae_widths: [], likelihood: gaussian, vae_lr: 0.02}
        sweep: {reconstruction_weight: [8, 16, 32]}
      - <<: *routing
        label: linear, on 16×16 thumbnails
        settings: {<<: *linear, vae_side: 16, reconstruction_weight: 4, vae_lr: 0.01}

  tuning-vae-budget:
    view: tuning
    title: When the VAE should train, on the whole of Split CIFAR10 with an MLP
    grids:
      - &budget
        methods: [oddl]
        benchmarks: [split-cifar10]
        seeds: [10, 11, 12]
        label: mostly just before freezing
        settings: &late
          <<: *linear
          samples_per_task: null
          reconstruction_weight: 8
          threshold: 0.2
      - <<: *budget
        label: mostly along the stream
        settings: {<<: *late, vae_share: 8, vae_lr: 5.0e-3, final_vae_updates: 300}
      - <<: *budget
        label: along the stream, in smaller steps
        settings: {<<: *late, vae_share: 12, vae_lr: 1.5e-3, final_vae_updates: 200}

  tuning-cifar10:
    view: tuning
    title: Choosing λ and the checks on Split CIFAR10, at the low budget
    grids:
      - &colour
        methods: [oddl, oddl-s]
        benchmarks: [split-cifar10]
        seeds: [10]
        label: rare checks
        settings: &rare-checks {preset: low-budget, score_on: validation, evaluate: end, check_every: 250, check_samples: 128, generated_samples: 32}
        sweep: {threshold: [0.2, 0.45]}
      - <<: *colour
        label: frequent small checks
        settings: &small-checks {<<: *rare-checks, check_every: 50, check_samples: 64, generated_samples: 16}
        sweep: {threshold: [0.35]}

  tuning-cifar100:
    view: tuning
    title: Choosing λ on Split CIFAR100, at the low budget
    grids:
      - &cifar100
        methods: [oddl]
        benchmarks: [split-cifar100]
        seeds: [10]
        label: rare checks
        settings: *rare-checks
        sweep: {threshold: [0.5]}
      - {<<: *cifar100, label: frequent small checks, settings: *small-checks, sweep: {threshold: [3]}}

  # The components and their classifiers are the same in every row, so only the routing differs.
  tuning-colour-vae:
    view: tuning
    title: Choosing the VAE for colour images, with true boundaries and an MLP as the classifier
    grids:
      - &colour-vae
        methods: [oddl]
        benchmarks: [split-cifar10, split-cifar100]
        seeds: [10, 11]
        label: linear, by updates
        settings: &by-updates
          {preset: low-budget, score_on: validation, evaluate: end, at_boundaries: true, network: mlp, lr: 3.0e-4,
           updates_per_sample: 0.025, final_epochs: 5}
      - <<: *colour-vae
        label: one hidden layer
        settings: {<<: *by-updates, vae_widths: [256], latent: 48, reconstruction_weight: 24, vae_lr: 1.0e-3,
                   vae_share: 24, final_vae_updates: 400}
      - <<: *colour-vae
        label: linear, solved, 8×8
        settings: &solved {<<: *by-updates, solve_vae: true, vae_decay: 0.92, latent: 128, reconstruction_weight: 32}
      - <<: *colour-vae
        label: linear, solved, 16×16
        settings: {<<: *solved, vae_side: 16, reconstruction_weight: 16}

  tuning-colour:
    view: tuning
    title: Choosing λ for the recipe on colour images
    grids:
      - &recipe
        methods: [oddl]
        benchmarks: [split-cifar10]
        seeds: [10, 11]
        settings: {score_on: validation, evaluate: end, final_epochs: 5}
        sweep: {threshold: [0.2, 0.3]}
      - <<: *recipe
        benchmarks: [split-cifar100]
        sweep: {threshold: [0.1]}

  tuning-gate:
    view: tuning
    title: Choosing whether ODDL-GSS has GSS's gate
    grids:
      - &gate
        methods: [oddl-gss]
        benchmarks: [split-mnist]
        seeds: [10, 11]
        settings: {score_on: validation, evaluate: end}
        sweep: {gated: [false, true]}

  tuning-dynamic-ocm:
    view: tuning
    title: Choosing Dynamic-OCM's unpublished settings
    grids:
      - &ocm
        methods: [dynamic-ocm]
        benchmarks: [split-mnist]
        seeds: [10, 11]
        settings: {score_on: validation, evaluate: end}
        sweep: {similarity_threshold: [0.35], expansion_threshold: [15, 20, 30], most_promoted: [14]}
      - {<<: *ocm, seeds: [10], sweep: {similarity_threshold: [0.35], expansion_threshold: [10], most_promoted: [14, 100]}}
      - {<<: *ocm, seeds: [10], sweep: {similarity_threshold: [0.35], expansion_threshold: [30], most_promoted: [100]}}
      - {<<: *ocm, sweep: {similarity_threshold: [0], expansion_threshold: [15, 30], most_promoted: [14]}}
      - &as-released
        <<: *ocm
        seeds: [10]
        label: against the previous check
        settings: &previous {score_on: validation, evaluate: end, reference: check}
        sweep: {expansion_threshold: [2.5, 5, 10]}
      - <<: *as-released
        label: the same, settled before each check, no last updates, a quarter short-term
        settings: {<<: *previous, settling_updates: 100, final_vae_updates: 0, short_term_share: 0.25}
        sweep: {expansion_threshold: [10]}
      - {<<: *ocm, seeds: [10], label: importance-weighted, settings: {score_on: validation, evaluate: end, draws: 8}, sweep: {expansion_threshold: [30]}}
      - {<<: *ocm, seeds: [10], label: binarised, settings: {score_on: validation, evaluate: end, binarise: true}, sweep: {expansion_threshold: [30]}}
      - {<<: *ocm, seeds: [10], label: the released memories, settings: {score_on: validation, evaluate: end, memory: 3072}, sweep: {expansion_threshold: [30]}}
      - <<: *as-released
        label: those three, against the previous check
        settings: {<<: *previous, draws: 8, binarise: true, memory: 3072}
        sweep: {expansion_threshold: [10]}
      - &repaired
        <<: *ocm
        label: our expansion rule
        settings: {<<: *previous, watch: newest}
        sweep: {expansion_threshold: [10]}
      - {<<: *repaired, label: our promotion, settings: {<<: *previous, promote: random}}
      - {<<: *repaired, label: both of ours, settings: {<<: *previous, watch: newest, promote: random}}
      - &ocm-colour
        methods: [dynamic-ocm]
        benchmarks: [split-cifar10]
        seeds: [10]
        label: short stream
        settings: &ocm-short {preset: low-budget, score_on: validation, evaluate: end, samples_per_task: 2000}
        sweep: {expansion_threshold: [30, 120]}
      - {<<: *ocm-colour, label: "short stream, our promotion", settings: {<<: *ocm-short, promote: random}}

  tuning-dynamic-ocm-colour:
    view: tuning
    title: Choosing Dynamic-OCM's thresholds and promotions on colour images, with an MLP as the classifier
    grids:
      - &ocm-cifar10
        methods: [dynamic-ocm]
        benchmarks: [split-cifar10]
        seeds: [10]
        settings: {score_on: validation, evaluate: end, network: mlp, lr: 3.0e-4, updates_per_sample: 0.025}
        sweep: {similarity_threshold: [0.35], expansion_threshold: [3, 10], most_promoted: [167]}
      - {<<: *ocm-cifar10, sweep: {similarity_threshold: [0], expansion_threshold: [15, 20, 25], most_promoted: [14]}}
      - &ocm-cifar100
        <<: *ocm-cifar10
        benchmarks: [split-cifar100]
        sweep: {similarity_threshold: [0.35], expansion_threshold: [3, 10], most_promoted: [833]}
      - {<<: *ocm-cifar100, sweep: {similarity_threshold: [0], expansion_threshold: [3, 6], most_promoted: [14]}}

  # The paper names no settings for it. The release's VAE sleep would take most of a run's time.
  tuning-cn-dpm:
    view: tuning
    title: Choosing CN-DPM's settings on four tasks of Permuted MNIST
    grids:
      - &cn-dpm
        methods: [cn-dpm]
        benchmarks: [permuted-mnist]
        seeds: [10]
        label: the Split MNIST budget
        settings: &split-mnist-budget
          score_on: validation
          evaluate: end
          tasks: 4
          log_alpha: 200
          sleep_vae_steps: 8000
          latent_draws: 16
          test_draws: 16
      - <<: *cn-dpm
        label: one latent draw, a shorter sleep
        settings: {<<: *split-mnist-budget, sleep_vae_steps: 2000, latent_draws: 1, test_draws: 1}
        sweep: {log_alpha: [-400, -100, 0, 200]}

  tuning-gmed:
    view: tuning
    title: Choosing the stride of GMED's edits
    grids:
      - &gmed
        methods: [er-gmed]
        benchmarks: [split-mnist]
        seeds: [10, 11, 12]
        settings: {score_on: validation, evaluate: end, protocol: gmed}
        sweep: {edit_stride: [0, 0.1, 5]}
      - {<<: *gmed, benchmarks: [fuzzy-cifar10], seeds: [10, 11], sweep: {edit_stride: [0.05, 1, 5]}}

  tuning-er-a:
    view: tuning
    title: Choosing ER_a's augmentation on Permuted MNIST
    grids:
      - methods: [er-a]
        benchmarks: [permuted-mnist]
        seeds: [10, 11, 12]
        settings: {score_on: validation, evaluate: end}
        sweep: {crop_padding: [0, 4], rotation: [0, 10]}

  learns-cifar10:
    view: tuning
    title: Every method on 2,500 samples of Split CIFAR10 (chance is 10%; too short to rank them)
    grids:
      - &cifar10
        methods: [finetune, reservoir, er-a, mir, gss, gem, icarl, cope, cope-ce, er-gmed, er-a-gmed, mir-gmed,
                  iid-online, er-ace, der++, slda, randumb]
        benchmarks: [split-cifar10]
        seeds: [10]
        settings: &short {score_on: validation, evaluate: end, samples_per_task: 500, memory: 250}
      - {<<: *cifar10, methods: [dynamic-ocm], settings: {<<: *short, preset: low-budget}}
      - <<: *cifar10
        methods: [oddl, oddl-s, oddl-random, oddl-gss, oddl-reservoir]
        label: frequent checks
        settings: {<<: *short, preset: low-budget, threshold: 0.45, check_every: 100, check_samples: 64}
      # Their own steps are four times reservoir's, and a stream this short ends before they settle.
      - <<: *cifar10
        methods: [er-gmed, er-a-gmed, mir-gmed]
        label: smaller steps
        settings: {<<: *short, lr: 0.01}
      # These train for a fixed number of steps, however short the stream.
      - <<: *cifar10
        methods: [cn-dpm]
        label: short sleeps
        settings: {<<: *short, sleep_vae_steps: 100, sleep_classifier_steps: 50, vae_lr: 2.0e-3, latent_draws: 1, test_draws: 1}
      - {<<: *cifar10, methods: [gdumb], label: 16 epochs, settings: {<<: *short, epochs: 16}}
      - {<<: *cifar10, methods: [curl], label: 600 steps a task, settings: {<<: *short, steps_per_task: 600}}

  tuning-plus:
    view: tuning
    title: Choosing the features of oddl-plus
    grids:
      - &plus
        methods: [oddl-plus]
        benchmarks: [split-cifar10]
        seeds: [10]
        settings: &plus-start {score_on: validation, evaluate: end, filters: 128, patch_sides: [3], grid: 3,
                               flip: true, shrinkage: 0.01, threshold: 0.15}
        sweep: {patch_sides: [[3], [5], [2, 4]]}
      - {<<: *plus, sweep: {flip: [false]}}
      - {<<: *plus, sweep: {shrinkage: [0.001]}}
      - {<<: *plus, sweep: {filters: [64], grid: [4]}}
      - {<<: *plus, benchmarks: [split-cifar100, split-miniimagenet, fuzzy-cifar10], sweep: {patch_sides: [[3]]}}
      - {<<: *plus, benchmarks: [split-cifar100], sweep: {shrinkage: [0.001]}}
      - {<<: *plus, sweep: {filters: [384], patch_sides: [[3, 5]]}}
      - {<<: *plus, benchmarks: [split-mnist], settings: {<<: *plus-start, flip: false}, sweep: {patch_sides: [[3], [5]]}}
      - {<<: *plus, benchmarks: [permuted-mnist], settings: {<<: *plus-start, flip: false}, sweep: {shrinkage: [0.01, 0.3]}}

  tuning-replay-on-features:
    view: tuning
    title: Choosing the learning rate of replay on patch features
    grids:
      - methods: [reservoir]
        benchmarks: [split-cifar10]
        seeds: [10]
        settings: {score_on: validation, evaluate: end, encoder: patches}
        sweep: {lr: [0.002, 0.01, 0.05, 0.15, 0.5]}

  tuning-routers:
    view: routers
    tuning: true
    title: Whether another VAE should be the default, on validation data with an MLP as the classifier
    grids:
      - methods: [oddl]
        benchmarks: [split-cifar10]
        seeds: [13]  # no other table's, so that the record and the probe come from one training
        settings: *late
        probes: [routers]
