import pytest

from clearway import ClearwayError
from clearway.cluster.placement import Placement, place

HEAD, GPU_NODE = {"CPU": 4}, {"CPU": 8, "GPU": 1}


@pytest.mark.parametrize(
    ("nodes", "workers", "device", "expected"),
    [
        ([{"CPU": 2}], None, None, Placement(1, 1, False)),
        ([{"CPU": 2}], 2, None, Placement(2, 0.5, False)),
        ([{"CPU": 16}], 2, None, Placement(2, 6, False)),
        ([HEAD, HEAD, HEAD], 2, None, Placement(2, 4, False)),
        ([HEAD, GPU_NODE, GPU_NODE], 2, None, Placement(2, 0, True)),
        ([HEAD, GPU_NODE], None, None, Placement(1, 0, True)),  # although no GPU is up yet
        ([GPU_NODE], 1, "cpu", Placement(1, 6, False)),
    ],
)
def test_workers_get_what_is_left_beside_ray_data(nodes, workers, device, expected):
    assert place(nodes, workers, device) == expected


@pytest.mark.parametrize(
    ("nodes", "workers", "device", "message"),
    [
        ([{"CPU": 1}], 1, None, "can place 0 workers"),
        ([HEAD], 7, None, "can place 6 workers"),
        ([HEAD], 1, "cuda", "has no GPUs"),
        ([GPU_NODE], 1, "cuda:0", "cpu or cuda"),
        ([HEAD, GPU_NODE], 2, None, "has 1 GPUs"),
    ],
)
def test_a_placement_that_can_never_work_is_refused(nodes, workers, device, message):
    with pytest.raises(ClearwayError, match=message):
        place(nodes, workers, device)
