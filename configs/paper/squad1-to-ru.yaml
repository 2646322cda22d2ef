# Table 5, SQuAD to Russian. Its searched model is audited in Table 6.
preset: paper
model: baselines/squad1
data: {train: squad1-train, dev: mlqa-en-dev, test: mlqa-en-test, target: xquad-ru}
translation: {translator: auto, language: ru}
reward: {clean: 0, target: 1}
search: {hyperparameter_trials: 0}
