# The servers that the pipeline tests start, and the libraries of collectd's writers.

PACKAGES += rrdtool influxdb graphite-carbon python3-whisper prometheus python3-yaml \
	libmicrohttpd12 libprotobuf-c1 libyajl2 util-linux mount iproute2
