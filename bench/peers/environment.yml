# micromamba create -f bench/peers/environment.yml, then: npm run bench -- --python PATH_TO_ITS_PYTHON
name: tempograd-peers
channels: [conda-forge]
dependencies:
  - python=3.12
  - jax
  - jaxlib=*=cpu*
  - pytorch-cpu
  - numpy
