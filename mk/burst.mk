# The tests of `rdmastat top` drive it in tmux, and those of <Burst> count threads with ps.
PACKAGES += tmux procps
