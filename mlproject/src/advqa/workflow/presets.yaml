# The lowest layer of settings for `harden` and `search`.
quick:
  data: {train_limit: 160, dev_limit: 40, test_limit: 100}
  attack: &attack {adversaries: [add-sent, add-k-sent]}
  mixture: &mixture
    default: {add-sent: 0.8, add-k-sent: 0.8, add-answer-position: 0.2, perturb-question: 0.1}
  train: {learning_rate: 5.0e-5, batch_size: 8, epochs: 0.7, freeze_embeddings: true, log_every: 4}
  search: {trials: 4, initial_trials: 3, finalists: 0, max_rate: 3}
  trial: {share: 0.2}

standard:
  data: {train_limit: 1500, dev_limit: 200, test_limit: 1000}
  attack: *attack
  mixture: *mixture
  train: {learning_rate: 3.0e-5, batch_size: 16, epochs: 0.8, freeze_embeddings: true}
  search: {trials: 12, initial_trials: 6, finalists: 2, repeats: 1, max_rate: 3}
  trial: {share: 0.12}

full:
  data: {dev_limit: 3000}
  attack: *attack
  mixture: *mixture
  train: {learning_rate: 2.0e-5, batch_size: 32, epochs: 1}
  search: {trials: 30, initial_trials: 10, finalists: 2, repeats: 1, max_rate: 3}
  trial: {share: 0.04}

# BayesAugment as published: 20 random and 100 guided trials of full length over 12 adversaries,
# rewarded by clean F1, then 32 trials for the hyperparameters.
paper:
  model: deepset/roberta-base-squad2
  mixture:
    adversaries:
      - add-sent
      - add-sent+perturb-answer
      - add-sent+perturb-question
      - add-k-sent
      - add-k-sent+perturb-answer
      - add-k-sent+perturb-question
      - add-answer-position
      - add-answer-position+perturb-answer
      - add-answer-position+perturb-question
      - invalidate-answer
      - perturb-answer
      - perturb-question
  train: {learning_rate: 1.0e-5, warmup: 0.2, epochs: 2}
  search:
    {space: bayesaugment, trials: 120, initial_trials: 20, finalists: 0, hyperparameter_trials: 32,
     confidence: 0.5}
  trial: {share: 1}
  reward: {robust: 0, clean: 1, tolerance: null, smooth: false}
