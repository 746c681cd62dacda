# MADs: the library, and the simulated subnet that the tests start.

PACKAGES += libibumad-dev ibsim-utils libumad2sim0 opensm infiniband-diags
CORE_LIBS += -libumad
$(BUILD)/programs/watch_mads.so: EXTRA_LIBS = -libumad
# Older C libraries keep dlsym apart.
CORE_LIBS += -ldl
