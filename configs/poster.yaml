# The six domains of the poster's table; docs/paper.md writes poster/small.
model: distilbert/distilbert-base-uncased
data:
  train: [mrqa-squad-train, mrqa-newsqa-train, mrqa-nq-train, poster/small]
  test: [mrqa-duorc-test, mrqa-race-test, mrqa-relation-extraction-test]
