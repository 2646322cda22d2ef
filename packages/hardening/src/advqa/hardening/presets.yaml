# The lowest layer of settings for `harden` and `search`. docs/harden.md gives the reasons.
quick:
  data: {train_limit: 68, dev_limit: 36, test_limit: 70}
  attack: {adversaries: [add-sent, keywords+typo]}
  mixture:
    default: &default {disfluent: 0.6}
    screen: &screen [add-sent, add-k-sent, speech]
    sentences: 2
  train:
    {learning_rate: 2.0e-4, batch_size: 8, epochs: 1, freeze_layers: 2, dropout: 0, distill: 0.9,
     temperature: 4, anchor: 2, whiten: true, keep: 0.5, log_every: 4}
  search: {trials: 3, initial_trials: 2, finalists: 0}
  trial: {share: 0.1}

standard:
  data:
    {train_limit: 1000, dev_limit: 200, test_limit: 1000, target_limit: 500, keep_questions: 1000}
  attack: &attack {adversaries: [add-sent, add-k-sent, disfluent+speech, keywords+typo]}
  mixture: &mixture
    default: *default
    screen: *screen
    sentences: 3
  train: &train
    {learning_rate: 1.5e-4, batch_size: 16, epochs: 1, dropout: 0, distill: 0.9, temperature: 4,
     anchor: 2, whiten: true, keep: 0.5}
  search: &search
    {space: focused, trials: 40, initial_trials: 14, finalists: 2, repeats: 1}
  trial: {merge: true, share: 0.1}
  reward: &reward {target_alone: true, by_family: true}

full:
  data: {dev_limit: 3000, keep_questions: 3000}
  attack: *attack
  mixture: *mixture
  train: {<<: *train, learning_rate: 1.0e-4, batch_size: 32}
  search: {<<: *search, trials: 60}
  trial: {merge: true, share: 0.04}
  reward: *reward

# BayesAugment as published: 20 random and 100 guided trials of full length over 12 adversaries,
# rewarded by clean F1, then 32 trials for the hyperparameters.
paper:
  defences: [weights]
  rivals: true
  attack:
    adversaries:
      [add-sent, add-k-sent, add-answer-position, invalidate-answer, perturb-answer,
       perturb-question]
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
     confidence: null}
  trial: {share: 1}
  reward: {robust: 0, clean: 1, tolerance: null, smooth: false}
