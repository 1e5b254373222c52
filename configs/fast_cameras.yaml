# Teaches crowd weights to count on ordinary cameras. Give it --from, with `fast` or an earlier run.
preset: fast
sizes: true
minutes: 112
crop_px: 320
batch: 10
final_crop_px: 384
seed: 3
learning_rate: 8e-4
encoder_learning_rate: 5e-4
data:
  - path: shanghaitech/part_A/train_data
    share: 0.33
    scale: [0.55, 1.4]
  - path: shanghaitech/part_B/train_data
    share: 0.265
    scale: [0.42, 1.4]
  - path: people                 # everyday photographs, squeezed square by their publisher
    unsure: people_unsure.csv
    share: 0.22
    mosaic: true
    scale: [0.15, 2.0]
    stretch: [1, 1.45]
    validate_every: 10
  - path: workers                # people with and without helmets, squeezed in the same way
    share: 0.04
    mosaic: true
    scale: [0.15, 1.2]
    stretch: [1, 1.45]
    validate_every: 10
  - path: things                 # gravel, foliage, animals and patterns
    nobody: true
    share: 0.06
    mosaic: true
    scale: [0.4, 2.8]
    validate_every: 10
  - path: empty                  # photographs with nobody in them
    nobody: true
    first: 30
    share: 0.03
    scale: [0.4, 2.0]
    validate_every: 0
  - path: simulated              # python -m pipeline.simulation.stills data/simulated
    share: 0.055
    scale: [0.45, 1.5]
    validate_every: 0
credit: >-
  Trained on ShanghaiTech (Zhang, Zhou, Chen, Gao and Ma, CVPR 2016; BSD-2-Clause), Human Dataset v2
  (Roboflow Universe, CC BY 4.0) with model-labelled heads, Hard Hat Workers (Northeastern University,
  China; public domain), NIPS 2017 and COCO photographs of nobody (under their photographers'
  licences) and simulated crowds, from timm's ImageNet-1k encoder (Apache-2.0).
