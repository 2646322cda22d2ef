# Table 4, SQuAD to NewsQA. Its searched model is audited in Tables 6 and 12.
preset: paper
model: baselines/squad2
data: {train: squad2-train, dev: squad2-tune, test: squad2-test, target: "newsqa.json#dev"}
reward: {clean: 0, target: 1}
