# The paper's recipe, on UCF-QNRF. The pictures take about 10 GB of memory.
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
  - path: UCF-QNRF_ECCV18/Train
    scale: [1, 1]
max_side_px: 2048
