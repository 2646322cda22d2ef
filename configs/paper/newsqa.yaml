# Table 4, in-domain NewsQA. Its uniform model is Table 3's.
preset: paper
model: baselines/newsqa
data: {train: "newsqa.json#train", dev: "newsqa.json#dev", test: "newsqa.json#test"}
train: {max_empty_windows: 1}
