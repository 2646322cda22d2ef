# GRLA and ADVA at their defaults, on two domains. benchmarks/training/domains.py writes the data.
data:
  train: [domains/train/squad.jsonl, domains/train/amazon.jsonl]
  test: [domains/test/squad.jsonl]
train: {steps: 300, probe: true, eval_every: 300}
