# The paper and the poster, from a bare encoder to their tables. params.yaml has the sizes.
#
# Trainings and searches keep their folders (`persist`), so a stopped stage goes on where it was.
# After a change to their settings they refuse the old folder: delete it.
stages:
  baseline:
    foreach: ${size.baselines}
    do:
      cmd: advqa train ${size.always} ${item} --out ${size.out}/baselines/${key}
      outs:
        - ${size.out}/baselines/${key}: &resumed {cache: false, persist: true}

  # Tables 4 and 5: a column is a baseline, a reward and a test set.
  search-bayes:
    foreach: ${size.columns}
    do:
      cmd: >-
        advqa search ${size.always} ${size.tuning} ${size.bayes} ${item.data} ${item.reward}
        --model ${size.out}/baselines/${item.base} --out ${size.out}/searches/bayes-${key}
      deps: ["${size.out}/baselines/${item.base}"]
      outs:
        - ${size.out}/searches/bayes-${key}: *resumed

  search-auto:
    foreach: ${size.auto.columns}
    do:
      cmd: >-
        advqa search ${size.always} ${size.tuning} ${size.auto.flags} ${item.data} ${item.reward}
        ${item.proxy} --model ${size.out}/baselines/${item.base} --out ${size.out}/searches/auto-${key}
      deps: ["${size.out}/baselines"]
      outs:
        - ${size.out}/searches/auto-${key}: *resumed

  bayes:
    foreach: ${size.columns}
    do:
      cmd:
        - >-
          advqa train ${size.always} ${size.tuning} ${item.data} --seeds ${size.seeds}
          --policy ${size.out}/searches/bayes-${key}/policy.json
          --config ${size.out}/searches/bayes-${key}/search/tuned.yaml
          --model ${size.out}/baselines/${item.base} --out ${size.out}/models/bayes-${key}
        - >-
          sh score.sh ${size.out}/models/bayes-${key} ${size.out}/scores/${key}/bayes
          ${size.always} ${item.test}
      deps: ["${size.out}/searches/bayes-${key}/policy.json", "${size.out}/searches/bayes-${key}/search/tuned.yaml"]
      outs:
        - ${size.out}/models/bayes-${key}: *resumed
        - ${size.out}/scores/${key}/bayes: &plain {cache: false}

  auto:
    foreach: ${size.auto.columns}
    do:
      cmd:
        - >-
          advqa train ${size.always} ${size.tuning} ${item.data} --seeds ${size.seeds}
          --policy ${size.out}/searches/auto-${key}/policy.json
          --config ${size.out}/searches/auto-${key}/search/tuned.yaml
          --model ${size.out}/baselines/${item.base} --out ${size.out}/models/auto-${key}
        - >-
          sh score.sh ${size.out}/models/auto-${key} ${size.out}/scores/${key}/auto
          ${size.always} ${item.test}
      deps: ["${size.out}/searches/auto-${key}/policy.json", "${size.out}/searches/auto-${key}/search/tuned.yaml"]
      outs:
        - ${size.out}/models/auto-${key}: *resumed
        - ${size.out}/scores/${key}/auto: *plain

  # The control takes the steps of the others without adversaries; uniform is the paper's UniS.
  rivals:
    foreach: ${size.sources}
    do:
      cmd:
        - >-
          advqa train ${size.always} ${size.tuning} ${item.data} --seeds ${size.seeds}
          --model ${size.out}/baselines/${key} --out ${size.out}/models/control-${key}
        - >-
          advqa train ${size.always} ${size.tuning} ${item.data} --seeds ${size.seeds} --policy uniform
          --model ${size.out}/baselines/${key} --out ${size.out}/models/uniform-${key}
      deps: ["${size.out}/baselines/${key}"]
      outs:
        - ${size.out}/models/control-${key}: *resumed
        - ${size.out}/models/uniform-${key}: *resumed

  score-rivals:
    foreach: ${size.columns}
    do:
      cmd:
        - sh score.sh ${size.out}/baselines/${item.base} ${size.out}/scores/${key}/base ${size.always} ${item.test}
        - sh score.sh ${size.out}/models/control-${item.base} ${size.out}/scores/${key}/control ${size.always} ${item.test}
        - sh score.sh ${size.out}/models/uniform-${item.base} ${size.out}/scores/${key}/uniform ${size.always} ${item.test}
      deps: ["${size.out}/models/control-${item.base}", "${size.out}/models/uniform-${item.base}"]
      outs:
        - ${size.out}/scores/${key}/base: *plain
        - ${size.out}/scores/${key}/control: *plain
        - ${size.out}/scores/${key}/uniform: *plain

  compare:
    foreach: ${size.columns}
    do:
      cmd: >-
        mkdir -p ${size.out}/${item.table}/${key} && cd ${size.out}/scores/${key} &&
        for row in base control uniform; do
        advqa compare * --against $row --json > ../../${item.table}/${key}/$row.json || exit; done
      deps: ["${size.out}/scores/${key}"]
      outs:
        - ${size.out}/${item.table}/${key}: *plain

  # Tables 7 and 14: models that meet only some of the adversaries.
  few-adversaries:
    foreach:
      add-sent: add-sent
      three: add-sent,perturb-question,perturb-answer
    do:
      cmd: >-
        advqa train ${size.always} ${size.tuning} ${size.sources.squad.data} --policy uniform
        --set 'mixture.adversaries=[${item}]'
        --model ${size.out}/baselines/squad --out ${size.out}/models/${key}
      deps: ["${size.out}/baselines/squad"]
      outs:
        - ${size.out}/models/${key}: *resumed

  # Tables 2, 3, 6, 7 and 14.
  attack-squad:
    foreach: ${size.attacks.squad}
    do:
      cmd: >-
        advqa audit ${size.always} ${adversaries} ${size.attacks.on-squad} ${item.flags}
        --model ${size.out}/${item.model} --out ${size.out}/attacks-on-squad/${key}
      deps: ["${size.out}/${item.model}"]
      outs:
        - ${size.out}/attacks-on-squad/${key}: *plain

  # Table 12, and the NewsQA columns of Tables 2 and 3.
  attack-newsqa:
    foreach: ${size.attacks.newsqa}
    do:
      cmd: >-
        advqa audit ${size.always} ${adversaries} ${size.attacks.on-newsqa} ${item.flags}
        --model ${size.out}/${item.model} --out ${size.out}/attacks-on-newsqa/${key}
      deps: ["${size.out}/${item.model}"]
      outs:
        - ${size.out}/attacks-on-newsqa/${key}: *plain

  # Table 13: the policy for NewsQA at other total rates, each for the same number of epochs.
  ratio:
    foreach: ${size.ratio.values}
    do:
      cmd:
        - >-
          advqa augment ${size.always} ${size.ratio.data} --ratio ${item}
          --policy ${size.out}/searches/bayes-to-newsqa/policy.json --out ${size.out}/ratio-${item}.jsonl
        - >-
          advqa train ${size.always} ${size.tuning} --data ${size.out}/ratio-${item}.jsonl
          --model ${size.out}/baselines/squad --out ${size.out}/models/ratio-${item}
        - >-
          sh score.sh ${size.out}/models/ratio-${item} ${size.out}/scores/ratios/ratio-${item}
          ${size.always} ${size.columns.to-newsqa.test}
      deps: ["${size.out}/searches/bayes-to-newsqa/policy.json"]
      outs:
        - ${size.out}/ratio-${item}.jsonl: *plain
        - ${size.out}/models/ratio-${item}: *resumed
        - ${size.out}/scores/ratios/ratio-${item}: *plain

  compare-ratios:
    cmd: >-
      mkdir -p ${size.out}/table-13/to-newsqa && cd ${size.out}/scores &&
      advqa compare to-newsqa/base ratios/* --against to-newsqa/base --json
      > ../table-13/to-newsqa/base.json
    deps: ["${size.out}/scores/to-newsqa/base", "${size.out}/scores/ratios"]
    outs:
      - ${size.out}/table-13: *plain

  # The poster: large domains, and small ones of 127 questions, on which it is scored.
  small-domain:
    foreach: ${size.poster.small}
    do:
      cmd: advqa data convert --data mrqa-${item}-tune --limit 127 --out ${size.out}/small/${item}.jsonl
      outs:
        - ${size.out}/small/${item}.jsonl: *plain

  objective:
    foreach: ${size.poster.objectives}
    do:
      cmd: >-
        advqa train ${size.always} ${size.poster.flags} ${item} --data ${size.out}/small
        --set train.probe=true --seeds ${size.seeds} --out ${size.out}/objectives/${key}
      deps: ["${size.out}/small", "${size.out}/baselines/squad"]
      outs:
        - ${size.out}/objectives/${key}: *resumed

  compare-objectives:
    cmd: >-
      mkdir -p ${size.out}/poster/domains && cd ${size.out}/objectives &&
      advqa compare * --against plain --json > ../poster/domains/plain.json
    deps: ["${size.out}/objectives"]
    outs:
      - ${size.out}/poster: *plain

  table:
    foreach:
      table-4: comparisons
      table-5: comparisons
      searches: searches
      attacks-on-squad: attacks
      attacks-on-newsqa: attacks
      table-13: comparisons
      poster: comparisons
      objectives: probes
    do:
      cmd: python tables.py ${item} ${size.out}/${key} ${size.tables}/${key}.md
      deps: [tables.py, "${size.out}/${key}"]
      outs:
        - ${size.tables}/${key}.md: *plain
