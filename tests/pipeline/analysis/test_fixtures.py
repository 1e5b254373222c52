import numpy as np

from pipeline.analysis.fixtures import OFFER_AFTER_S, Fixtures
from pipeline.analysis.health.view import take_view
from pipeline.capture.pixels import Pixels
from pipeline.simulation.trial import exact_heads
from tests.support.figures import paint

TRIPOD, BESIDE = (100, 100, 20), (106, 100, 20)


def shown(*figures, light=1):
    view = take_view(Pixels.of((paint((320, 240), figures) * light).astype(np.uint8)))
    return exact_heads(np.reshape(figures, (-1, 3))[:, :2]), view


def watched(seconds, *scenes):
    fixtures = Fixtures(np.zeros(0))
    for n in range(seconds // 10 + 1):
        fixtures.watch(10 * n, *scenes[n // 30 % len(scenes)])
    return fixtures


def test_a_lone_point_is_offered_after_two_hours_and_stays_counted():
    assert watched(OFFER_AFTER_S - 10, shown(TRIPOD)).offered() == []
    fixtures = watched(OFFER_AFTER_S, shown(TRIPOD), shown(TRIPOD, light=0.6))
    assert [(f.place * (320, 240)).round().tolist() for f in fixtures.offered()] == [[100, 100]]
    assert fixtures.without_ignored(*shown(TRIPOD)).count == 1


def test_neither_someone_who_shifts_nor_a_seated_row_is_offered():
    assert watched(3 * OFFER_AFTER_S, shown(TRIPOD), shown((108, 104, 20))).offered() == []
    assert watched(OFFER_AFTER_S, shown(TRIPOD, (130, 100, 20))).offered() == []


def test_an_ignored_thing_hides_one_head_and_only_while_it_looks_the_same():
    fixtures = watched(OFFER_AFTER_S, shown(TRIPOD))
    (offer,) = fixtures.offered()
    assert not fixtures.set_ignored("no such", True)
    assert fixtures.set_ignored(offer.id, True)
    restarted = Fixtures(fixtures.to_array())
    heads, view = shown(TRIPOD, (250, 60, 20))
    assert restarted.without_ignored(heads, view).points.tolist() == [[250, 60]]
    assert restarted.without_ignored(shown(TRIPOD, BESIDE)[0], view).points.tolist() == [[106, 100]]
    assert restarted.without_ignored(*shown((100, 102, 34))).count == 1
    assert restarted.set_ignored(offer.id, False)
    assert restarted.without_ignored(heads, view).count == 2
