import numpy as np

from pipeline.simulation.trial import Trial, exact_heads
from pipeline.video.privacy import protect


def test_blurring_takes_the_detail_out_of_heads_and_leaves_the_rest():
    picture = np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8)
    shown = picture.copy()
    trial = Trial(blur_heads=True)
    protect(
        shown, trial.analyzer.camera, trial.see(0, picture, exact_heads(np.array([[100, 100]])))
    )
    assert shown[88:112, 88:112].std() < 15
    assert np.array_equal(shown[200:], picture[200:])
