# Third-party packages only. launch.py runs advqa from the checkout, since MLflow caches this
# environment and an installed copy would go stale.
python: "3.11.7"
build_dependencies:
  - pip
dependencies:
  - -c constraints.txt
  - accelerate
  - ax-platform
  - filelock
  - huggingface-hub
  - jinja2
  - joblib
  - lemminflect
  - markdown-it-py
  - matplotlib
  - mlflow
  - numpy
  - onnx
  - onnxruntime
  - pandas
  - pyarrow
  - pydantic
  - pyyaml
  - requests
  - rich
  - ruamel.yaml
  - sacremoses
  - safetensors
  - scikit-learn
  - scipy
  - selectolax
  - sentencepiece
  - spacy
  - tabulate
  - text2num
  - threadpoolctl
  - tokenizers
  - torch
  - transformers
  - typer
