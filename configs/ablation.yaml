# Small crops and batches, so that `crowdwatch ablate` can compare many variants on a CPU.
preset: fast
batch: 8
crop_px: 192
final_crop_px: 192
cctv: false
data:
  - path: shanghaitech/part_A/train_data
  - path: shanghaitech/part_B/train_data
