# The first of the two runs that made the shipped weights. docs/training.md lists the keys and the data.
preset: fast
minutes: 114
learning_rate: 1.5e-3
encoder_learning_rate: 7e-4
data:
  - path: shanghaitech/part_A/train_data
    share: 0.47
    scale: [0.7, 1.4]
  - path: shanghaitech/part_B/train_data
    share: 0.45
    scale: [0.55, 1.4]
  - path: empty                  # photographs with nobody in them
    nobody: true
    first: 30
    share: 0.045
    scale: [0.4, 2.0]
    validate_every: 0
  - path: simulated              # python -m pipeline.simulation.stills data/simulated
    share: 0.035
    scale: [0.5, 1.4]
    validate_every: 0
credit: >-
  Trained on ShanghaiTech (Zhang, Zhou, Chen, Gao and Ma, CVPR 2016; BSD-2-Clause), COCO photographs
  (CC BY and CC BY-SA) and simulated crowds, from timm's ImageNet-1k encoder (Apache-2.0).
