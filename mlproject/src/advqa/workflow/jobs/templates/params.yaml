# Settings of `dvc repro`, and of any advqa command with `--config params.yaml`.
# What is not set here comes from the preset.
format: 1
preset: quick # quick, standard, full or paper
model: deepset/tinyroberta-squad2
teacher: null # a stronger reader to learn from
defences: [] # any of weights, repair and rank; by default all that suit the language
ranker: cross-encoder/ms-marco-MiniLM-L6-v2
rivals: false # also train a control and a uniform model, to compare with
seed: 0
training_seed: null # another seed for the training alone

# Put files in these folders with `dvc add`. While data/train is empty, the bundled sample is used.
data:
  train: [data/train]
  dev: [data/dev]
  test: [data/test]
  target: [data/target]
  adapt: [] # such as [data/adapt/articles, data/adapt/questions.txt]

generate: {}
reader: {}
adversaries: {}
attack: {}
mixture: {}
train:
  objective: plain
search: {} # such as {method: rl}; any key here asks for a search even without a target
trial: {}
reward:
  tolerance: 1.0
translation: {}
tracking:
  experiment: advqa
  name: advqa-reader
