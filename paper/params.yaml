# Three sizes of one experiment. The last line chooses among them.
#
# Data is named as in `advqa data list`, and fetched when it is first needed. A file or a link of
# that name in this folder is read in its place.
#
#   jobs        the stages that run at a time
#   always      options of every command
#   tuning      options of every search, and of every training that starts from a baseline
#   sources     by baseline, the data and steps of those, and the model in the controller's trials
#   columns     of Tables 4 and 5: a source, what rewards its searches, and the test set

squad-attacks: &squad-attacks
  table-2-baseline: {model: baselines/squad, flags: ""}
  table-2-three-distractors:
    {model: baselines/squad, flags: "--set attack.adversaries=add-k-sent --set adversaries.k=3"}
  table-2-at-start:
    {model: baselines/squad, flags: "--set attack.adversaries=add-answer-position --set adversaries.position=start"}
  table-2-at-end:
    {model: baselines/squad, flags: "--set attack.adversaries=add-answer-position --set adversaries.position=end"}
  table-3-uniform: {model: models/uniform-squad/seed-0, flags: ""}
  table-6-to-newsqa: {model: models/bayes-to-newsqa/seed-0, flags: ""}
  table-6-to-de: {model: models/bayes-to-de/seed-0, flags: ""}
  table-7-add-sent: {model: models/add-sent, flags: ""}
  table-14-three: {model: models/three, flags: ""}
newsqa-attacks: &newsqa-attacks
  table-12-baseline:
    model: baselines/squad
    flags: &table-12 --set 'attack.adversaries=[add-sent,perturb-answer,add-sent+perturb-answer]'
  table-12-to-newsqa: {model: models/bayes-to-newsqa/seed-0, flags: *table-12}
adversaries: >-
  --set 'attack.adversaries=[add-sent,add-k-sent,add-answer-position,invalidate-answer,
  perturb-question,perturb-answer,add-sent+perturb-answer,add-k-sent+perturb-question]'
objectives: &objectives
  plain: --objective plain
  grla: --objective grla --set train.centroid_weight=0
  adva: --objective adva --set train.centroid_weight=0
  grla-centroids: --objective grla --set train.centroid_weight=30
  adva-centroids: --objective adva --set train.centroid_weight=30

# As published, but that TriviaQA is MRQA's form. It needs many GPUs. Save NewsQA's combined JSON here
# as newsqa.json. The steps are about two epochs of the originals and one variant of each.
full: &full
  jobs: 1
  out: runs/full
  tables: tables/full
  always: --set tracking.experiment=paper-full --set tracking.register=false
  baselines:
    squad: --model FacebookAI/roberta-base --recipe paper-squad2 --data squad2-train --dev squad2-tune
    squad1: --model FacebookAI/roberta-base --recipe paper-squad1 --data squad1-train --dev squad1-even
    newsqa: --model FacebookAI/roberta-base --recipe paper-newsqa --data newsqa.json#train --dev newsqa.json#dev
    small-squad: --model distilbert/distilroberta-base --recipe paper-squad2 --data squad2-train --dev squad2-tune
    small-newsqa: --model distilbert/distilroberta-base --recipe paper-newsqa --data newsqa.json#train --dev newsqa.json#dev
  tuning: --set preset=paper
  seeds: 3
  sources:
    squad: &full-squad
      base: squad
      data: --set data.train=squad2-train --set train.steps=33000
      proxy: --set trial.model=runs/full/baselines/small-squad
    squad1: &full-squad1
      base: squad1
      data: --set data.train=squad1-train --set train.steps=22000 --set search.hyperparameter_trials=0
    newsqa: &full-newsqa
      base: newsqa
      data: --set data.train=newsqa.json#train --set train.steps=48000 --set train.max_empty_windows=1
      proxy: --set trial.model=runs/full/baselines/small-newsqa
  bayes: --method bayes
  auto:
    flags: --method rl --set search.space=autoaugment --trials 1000
    columns: &full-domains
      squad:
        <<: *full-squad
        table: table-4
        reward: --dev squad2-tune --test squad2-test
        test: --data squad2-test
      newsqa:
        <<: *full-newsqa
        table: table-4
        reward: --dev newsqa.json#dev --test newsqa.json#test
        test: --data newsqa.json#test
      to-newsqa:
        <<: *full-squad
        table: table-4
        reward: --dev newsqa.json#dev --test newsqa.json#test
        test: --data newsqa.json#test
      to-triviaqa:
        <<: *full-squad
        table: table-4
        reward: --dev mrqa-triviaqa-tune --test mrqa-triviaqa-test
        test: --data mrqa-triviaqa-test
  columns:
    <<: *full-domains
    to-de:
      <<: *full-squad1
      table: table-5
      reward: --dev squad1-even --test squad1-odd --target mlqa-de-dev --translator auto --language de --set reward.clean=0
      test: --data mlqa-de-test --translator auto --language de
    to-ru:
      <<: *full-squad1
      table: table-5
      reward: --dev squad1-even --test squad1-odd --target xquad-ru-even --translator auto --language ru --set reward.clean=0
      test: --data xquad-ru-odd --translator auto --language ru
    to-tr:
      <<: *full-squad1
      table: table-5
      reward: --dev squad1-even --test squad1-odd --target xquad-tr-even --translator auto --language tr --set reward.clean=0
      test: --data xquad-tr-odd --translator auto --language tr
  attacks:
    on-squad: --data squad2-tune
    on-newsqa: --data newsqa.json#dev
    squad:
      <<: *squad-attacks
      table-6-to-triviaqa: {model: models/bayes-to-triviaqa/seed-0, flags: ""}
      table-6-to-ru: {model: models/bayes-to-ru/seed-0, flags: ""}
      table-6-to-tr: {model: models/bayes-to-tr/seed-0, flags: ""}
    newsqa:
      <<: *newsqa-attacks
      table-2-baseline: {model: baselines/newsqa, flags: ""}
      table-3-uniform: {model: models/uniform-newsqa/seed-0, flags: ""}
  ratio: {data: --data squad2-train, values: [1, 2, 3]}
  poster:
    small: [duorc, race, relation-extraction]
    flags: >-
      --model distilbert/distilbert-base-uncased --data mrqa-squad-train mrqa-newsqa-train mrqa-nq-train
      --test mrqa-duorc-test mrqa-race-test mrqa-relation-extraction-test
    objectives:
      <<: *objectives
      alum: --objective alum --set train.alum_epsilon=1e-5

# Under three hours on two cores with bf16. SQuAD is version 1.1, which so small a model can learn
# in that time. The poster's objectives start from the baseline for the same reason.
miniature: &miniature
  jobs: 2
  out: runs/miniature
  tables: tables/miniature
  always: --set tracking.experiment=paper-miniature --set tracking.register=false
  baselines:
    squad: >-
      --model sentence-transformers/all-MiniLM-L6-v2 --data squad1-train --limit 16000
      --set train.epochs=1 --set train.learning_rate=1.5e-4 --set train.warmup=0.06
      --set train.dropout=0 --set train.processes=2
  # A value that is set here holds over a tuned one, so this size tunes none.
  tuning: >-
    --set preset=paper --set train.learning_rate=5e-5 --set train.epochs=1 --set trial.share=0.3125
    --set train.dropout=0 --set search.hyperparameter_trials=0
  seeds: 3
  sources:
    squad: &miniature-squad
      base: squad
      data: --set data.train=squad1-train --set data.train_limit=1000 --set train.steps=64
      proxy: ""
  bayes: --method bayes --trials 14 --set search.initial_trials=7
  auto:
    flags: --method rl --set search.space=autoaugment --trials 24
    columns: &miniature-domains
      squad:
        <<: *miniature-squad
        table: table-4
        reward: --dev squad1-even --test squad1-odd --set data.dev_limit=400
        test: --data squad1-odd --limit 1000
      to-newsqa:
        <<: *miniature-squad
        table: table-4
        reward: --dev mrqa-newsqa-tune --test mrqa-newsqa-test --set data.dev_limit=150
        test: --data mrqa-newsqa-test --limit 1064
  columns:
    <<: *miniature-domains
    to-de:
      <<: *miniature-squad
      table: table-5
      reward: >-
        --dev squad1-even --test squad1-odd --target xquad-de-even --set reward.clean=0
        --set data.dev_limit=20 --set data.target_limit=100 --translator google/flan-t5-base --language de
      test: --data xquad-de-odd --translator google/flan-t5-base --language de
  attacks:
    on-squad: --data squad1-even --limit 200
    on-newsqa: --data mrqa-newsqa-tune --limit 100
    squad: *squad-attacks
    newsqa: *newsqa-attacks
  ratio: {data: --data squad1-train --limit 300, values: [1, 2, 3]}
  poster:
    small: [duorc, relation-extraction]
    flags: >-
      --model runs/miniature/baselines/squad --data squad1-train mrqa-newsqa-tune --limit 400
      --test mrqa-duorc-test mrqa-relation-extraction-test squad1-even --set data.test_limit=400
      --set train.steps=64 --set train.batch_size=8 --set train.learning_rate=5e-5
      --set train.dropout=0 --set train.max_empty_windows=1
    objectives: *objectives

# For tests/integration/test_paper.py, which makes the models in toy/ and the data.
toy: &toy
  jobs: 2
  out: runs/toy
  tables: runs/toy/tables
  always: >-
    --set tracking.experiment=paper-toy --set tracking.register=false
    --set adversaries.language_model=toy/language-model
  baselines:
    squad: --model toy/encoder --data squad1-train --set train.steps=30 --set train.learning_rate=0.005
  tuning: --set preset=paper --set train.learning_rate=0.005 --set search.hyperparameter_trials=0
  seeds: 1
  sources:
    squad: &toy-squad
      base: squad
      data: --set data.train=squad1-train --set data.train_limit=6 --set train.steps=2
      proxy: ""
  bayes: --method bayes --trials 3
  auto:
    flags: --method rl --set search.space=autoaugment --trials 3
    columns: &toy-domains
      to-newsqa:
        <<: *toy-squad
        table: table-4
        reward: --dev mrqa-newsqa-tune --test mrqa-newsqa-test
        test: --data mrqa-newsqa-test
  columns:
    <<: *toy-domains
    to-de:
      <<: *toy-squad
      table: table-5
      reward: >-
        --dev squad1-even --test squad1-odd --target xquad-de-even --set reward.clean=0
        --translator toy/translator --language de
      test: --data xquad-de-odd --translator toy/translator --language de
  attacks:
    on-squad: --data squad1-even
    on-newsqa: --data mrqa-newsqa-tune
    squad:
      table-7-add-sent: {model: models/add-sent, flags: ""}
    newsqa:
      table-12-to-newsqa: {model: models/bayes-to-newsqa/seed-0, flags: *table-12}
  ratio: {data: --data squad1-train --limit 6, values: [2]}
  poster:
    small: [duorc]
    flags: >-
      --model toy/encoder --data squad1-train mrqa-newsqa-tune --test mrqa-duorc-test squad1-odd
      --set train.steps=2
    objectives:
      plain: --objective plain
      grla: --objective grla

size: *miniature
