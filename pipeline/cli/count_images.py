"""The part of `crowdwatch count` that deals with images."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ehnet.counter import Counter, Heads
from ehnet.images import read_image


def count_images(
    files: Iterable[str], counter: Counter, drawings: dict[str, Path]
) -> Iterator[tuple[str, Future[Heads]]]:
    """Yields each file in order, while the next few are already being counted."""

    def look(file: str) -> Heads:
        picture = read_image(file)
        heads = counter(picture)
        if file in drawings:
            from pipeline.video.drawing import save_with_points

            save_with_points(picture, heads.points, f"{heads.count} people", drawings[file])
        return heads

    with ThreadPoolExecutor(counter.concurrency) as pool:
        ahead: deque[tuple[str, Future[Heads]]] = deque()
        for file in files:
            ahead.append((file, pool.submit(look, file)))
            if len(ahead) > 2 * counter.concurrency:
                yield ahead.popleft()
        yield from ahead


def drawing_paths(files: list[str], folder: Path) -> dict[str, Path]:
    """Named like the images, but never one of them, and never the same twice."""
    taken, paths = {str(Path(file).resolve()).casefold() for file in files}, {}
    for file in files:
        path, copies = folder / f"{Path(file).stem}.jpg", 1
        while str(path.resolve()).casefold() in taken:
            copies += 1
            path = folder / f"{Path(file).stem}-{copies}.jpg"
        taken.add(str(path.resolve()).casefold())
        paths[file] = path
    return paths
