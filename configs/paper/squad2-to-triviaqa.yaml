# Table 4, SQuAD to TriviaQA. Its searched model is audited in Table 6.
preset: paper
model: baselines/squad2
data: {train: squad2-train, dev: squad2-tune, test: squad2-test, target: triviaqa/qa/web-dev.json}
reward: {clean: 0, target: 1}
