"""The main job: data, bank, baseline, search, train, evaluate, report, register."""
