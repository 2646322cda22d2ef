# Table 5, SQuAD to German. Its searched model is audited in Table 6.
preset: paper
model: baselines/squad1
data: {train: squad1-train, dev: squad1-tune, test: squad1-test, target: mlqa-de-dev}
translation: {translator: auto, language: de}
reward: {clean: 0, target: 1}
search: {hyperparameter_trials: 0}
