# The poster's setting at a size for a CPU. benchmarks/training/domains.py writes the data.
model: sentence-transformers/all-MiniLM-L6-v2
data:
  train:
    [domains/train/squad.jsonl, domains/train/amazon.jsonl, domains/train/duorc.jsonl,
     domains/train/relations.jsonl]
  test:
    [domains/test/squad.jsonl, domains/test/duorc.jsonl, domains/test/relations.jsonl,
     domains/test/reddit.jsonl]
train:
  {steps: 1000, batch_size: 4, learning_rate: 1.0e-4, freeze_layers: 2, centroid_weight: 8,
   probe: true, eval_every: 1000, log_every: 50}
