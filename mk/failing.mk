# The calls that tests/unit/failing_calls.h can fail.
FAILING_CALLS := malloc calloc reallocarray strdup open pthread_create
