"""The picture in which people are tracked: upright, and with square pixels."""

import numpy as np

from pipeline.analysis.layout import Layout


class Upright:
    """Converts between a camera's pixels and upright ones. For most cameras they are the same."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.size = np.array(layout.orientation.upright_size(layout.size))
        self.matrix = layout.orientation.matrix(layout.size)
        self.inverse = np.linalg.inv(self.matrix)

    def from_source(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def to_source(self, points: np.ndarray) -> np.ndarray:
        return points @ self.inverse[:2, :2].T + self.inverse[:2, 2]

    def places(self, points: np.ndarray) -> np.ndarray:
        """Takes upright heads, and returns the places that zones go by."""
        return self.layout.places(self.to_source(points))

    def beyond_edge_px(self, points: np.ndarray) -> np.ndarray:
        """How far each point is outside the picture. It is negative for those inside."""
        beyond = np.maximum(-points, points - self.size)
        return np.maximum(beyond[:, 0], beyond[:, 1])
