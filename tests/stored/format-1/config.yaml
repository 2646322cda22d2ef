format: 1
preset: standard
model: distilbert/distilbert-base-cased-distilled-squad
seed: 0
data:
  train:
  - train.json
  dev: []
  test: []
  target: []
  train_limit: 2000
  dev_limit: 200
  test_limit: 1000
  strict: false
reader: {}
adversaries:
  k: 2
  position: random
  pipeline: en_core_web_md
  antonyms: null
  vectors: null
  language_model: distilbert/distilgpt2
  paraphraser: null
  paraphraser_prompt: 'paraphrase: {question}'
  workers: 1
attack:
  adversaries:
  - add-sent
  - add-k-sent
  variants: 1
mixture:
  adversaries: []
  default:
    add-sent: 0.5
    add-k-sent: 0.3
    add-answer-position: 0.2
    invalidate-answer: 0.1
  sentences: 2
train:
  objective: plain
  learning_rate: 3.0e-05
  batch_size: 16
  epochs: 1.0
  steps: null
  warmup: 0.1
  weight_decay: 0.01
  max_grad_norm: 1.0
  batch_tokens: null
  gradient_checkpointing: false
  freeze_embeddings: false
  freeze_layers: 2
  dropout: 0.0
  attention_dropout: null
  max_empty_windows: null
  oversample: 0.0
  distill: 0.8
  temperature: 4.0
  keep: 0.6
  domain_weight: 0.01
  discriminator_learning_rate: 0.0001
  alum_weight: 1.0
  alum_epsilon: 0.001
  alum_steps: 1
  eval_every: null
  patience: null
  log_every: 10
  checkpoint_seconds: 300.0
  processes: 1
  engine: auto
search:
  method: bayes
  space: compact
  trials: 10
  initial_trials: 6
  finalists: 2
  repeats: 1
  final_budget: 2.0
  hyperparameter_trials: 0
  max_rate: 2.0
  confidence: 0.9
  time_budget_minutes: null
  workers: 1
  worker_cpus: 1
  ray_address: null
trial:
  share: 0.1
  model: null
reward:
  robust: 1.0
  clean: 0.0
  target: 1.0
  custom: 1.0
  function: null
  tolerance: 1.0
  smooth: true
translation:
  translator: null
  language: null
  attention_layer: null
  beams: 1
  batch_size: 128
  device: auto
  fairseq:
    python: null
    dictionaries: null
    tokenizer: moses
    bpe_codes: null
    sentencepiece_model: null
tracking:
  enabled: true
  experiment: advqa
  name: advqa-reader
  register: true
  upload_examples: true
