# The paper's recipe, on UCF_CC_50. Run it for each fold, and test with `eval --fold`.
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
  - path: ucf_cc_50
    scale: [1, 1]
    validate_every: 10
    test_fold: 1
