# fairseq does not install beside advqa's own requirements, so it has an environment of its own.
# For a GPU, drop the build string of pytorch.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - fairseq=0.12.3
  - pytorch=*=cpu*
