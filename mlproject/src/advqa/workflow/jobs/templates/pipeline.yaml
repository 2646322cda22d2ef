# The stages of `advqa harden`. What resuming needs stays in results/.state, outside all outputs.
stages:
  data:
    cmd: advqa stage data --config params.yaml --out results
    deps: [data/train, data/dev, data/test, data/target, data/adapt]
    params: [preset, seed, data, teacher, generate]
    outs: [results/data]

  bank:
    cmd: advqa stage bank --config params.yaml --out results
    deps: [results/data]
    # The model decides whether invalidate-answer applies.
    params: [preset, seed, model, reader, adversaries, attack]
    outs: [results/bank]

  baseline:
    cmd: advqa stage baseline --config params.yaml --out results
    deps: [results/data, results/bank]
    params: [preset, model, reader, translation]
    outs: [results/baseline]

  search:
    cmd: advqa stage search --config params.yaml --out results
    deps: [results/data, results/bank]
    params:
      [preset, seed, training_seed, model, teacher, reader, adversaries, mixture, train, search,
       trial, reward, translation, defences, ranker]
    outs:
      - results/search
      - results/policy.json: {cache: false}

  train:
    cmd: advqa stage train --config params.yaml --out results
    deps: [results/data, results/bank, results/search, results/policy.json]
    params:
      [preset, seed, training_seed, model, teacher, rivals, reader, adversaries, mixture, train,
       reward, translation, defences, ranker]
    outs: [results/model, results/rivals, results/training]

  evaluate:
    cmd: advqa stage evaluate --config params.yaml --out results
    deps:
      [results/data, results/bank, results/baseline, results/search, results/model, results/rivals]
    params: [preset, rivals, reader, reward, translation]
    outs: [results/evaluation, results/metrics.json]
    metrics:
      - results/scores.json: {cache: false}

  report:
    cmd: advqa stage report --config params.yaml --out results
    deps:
      [results/data, results/bank, results/baseline, results/search, results/model,
       results/evaluation, results/metrics.json]
    params: [model, teacher]
    outs: [results/plots, results/report.html]

  register:
    cmd: advqa stage register --config params.yaml --out results
    deps:
      - results/data
      - results/bank
      - results/baseline
      - results/evaluation
      - results/search
      - results/model
      - results/training
      - results/metrics.json
      - results/plots
      - results/report.html
    params: [tracking]
    outs:
      - results/registration.json: {cache: false}
      - results/summary.md

plots:
  - results/search/rewards.json: {x: trial, y: reward, template: scatter}
  - results/plots/scores.png
