# The DaemonSet. tests/kernel runs its container, and tests/packages builds its image.

PACKAGES += crun python3-yaml

.PHONY: check-kubernetes

# Needs kube-apiserver and etcd on PATH; see docs/kubernetes.md.
check-kubernetes:
	$(PYTEST) tests/kubernetes $(TESTS)
