# Table 5, SQuAD to Turkish. Its searched model is audited in Table 6.
preset: paper
model: baselines/squad1
data: {train: squad1-train, dev: mlqa-en-dev, test: mlqa-en-test, target: xquad-tr}
translation: {translator: auto, language: tr}
reward: {clean: 0, target: 1}
search: {hyperparameter_trials: 0}
