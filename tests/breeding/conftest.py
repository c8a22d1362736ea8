from tests.support.breeders import analyse, no_pages  # noqa: F401
