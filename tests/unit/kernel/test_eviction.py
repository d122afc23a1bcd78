from itertools import count

from sloth.kernel_client.eviction import Usage, for_a_newcomer, for_growth, has_its_share, own_slow_trial

_pids = count()


def kernel(project, **fields):
    return Usage(next(_pids), project, **fields)


def hanging(project, for_starts=False):
    return kernel(project, for_starts=for_starts, busy_s=60)


def test_a_project_can_keep_half_of_the_kernels_at_work():
    assert not has_its_share([hanging("a"), hanging("a"), kernel("a"), hanging("b")], "a", 3072)
    assert has_its_share([hanging("a"), hanging("a"), hanging("a", True)], "a", 3072)


def test_its_start_then_displaces_only_its_own_slow_check():
    kernels = [hanging("b"), hanging("a", True), kernel("a", busy_s=1), slow := hanging("a")]
    assert (own_slow_trial(kernels, "a"), own_slow_trial(kernels[:-1], "a")) == (slow, None)


def test_the_longest_idle_goes_first_and_a_spare_last():
    kernels = [
        kernel(None, idle_s=900),
        kernel("a", idle_s=5),
        oldest := kernel("b", idle_s=50),
        hanging("c"),
    ]
    assert for_a_newcomer(kernels, "d", False, False) == oldest


def test_a_kernel_between_two_calls_is_kept_until_the_newcomer_is_overdue():
    kernels = [paused := kernel("a", idle_s=0.1), hanging("b"), hanging("b")]
    assert [for_a_newcomer(kernels, "c", True, overdue) for overdue in (False, True)] == [None, paused]


def test_a_slow_call_gives_way_only_to_a_project_with_fewer_at_work():
    kernels = [hanging("a", True), hanging("a", True), hanging("b"), hanging("c")]
    assert for_a_newcomer(kernels, "d", False, False).project == "a"
    assert for_a_newcomer(kernels, "a", True, False) is for_a_newcomer(kernels, "b", False, False) is None
    assert for_a_newcomer(kernels[2:], "d", False, False) is None
    assert for_a_newcomer(kernels[2:], "d", True, False)


def test_growth_costs_a_check_before_a_larger_start():
    check = kernel("b", busy_s=1, memory_mb=500)
    assert for_growth([kernel("a", for_starts=True, busy_s=1, memory_mb=1000), check]) == check
