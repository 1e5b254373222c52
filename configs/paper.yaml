# The paper's recipe, on ShanghaiTech Part A. It needs a GPU.
preset: paper
minutes: 60
optimiser: adam
learning_rate: 1e-4
encoder_learning_rate: 1e-4
weight_decay: 0
freeze_stem: false
cctv: false                      # flips and crops only
final_crop_px: 256
data:
  - path: shanghaitech/part_A/train_data
    scale: [1, 1]
