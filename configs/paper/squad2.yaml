# Table 4, in-domain SQuAD. Its uniform model is Table 3's.
preset: paper
model: baselines/squad2
data: {train: squad2-train, dev: squad2-tune, test: squad2-test}
