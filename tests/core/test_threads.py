import pytest

from geoleaf.core.threads import in_threads


@pytest.mark.parametrize(("ahead", "most"), [(0, 0), (1, 1), (None, 6)])
def test_results_come_in_order_with_few_jobs_taken_ahead(ahead, most):
    jobs = iter(range(20))
    for done, square in enumerate(in_threads(lambda n: n * n, jobs, 2, ahead=ahead)):
        assert square == done**2
        assert 19 - jobs.__length_hint__() == min(done + most, 19)
