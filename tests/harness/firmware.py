"""Ports whose firmware is slow, and which send at a known rate."""
import collections

BYTES_PER_SECOND = 12.5e9


def lay_out(tree, faulty, ports, milliseconds, *, one_device=False, one_queue=False):
    """Returns the ports' instances."""
    devices = ([tree.add("mlx5_0", ports=ports)] if one_device
               else [tree.add(f"mlx5_{number}") for number in range(ports)])
    faulty.flow([port.path / "counters/port_xmit_data" for device in devices
                 for port in device.ports], BYTES_PER_SECOND / 4)
    faulty.firmware(milliseconds, one_queue)
    return [f"{device.path.name}-{port.path.name}" for device in devices for port in device.ports]


class History:
    """What a run of rounds has reported."""

    def __init__(self):
        self.points = collections.defaultdict(list)  # (time, value, interval) by series
        self.rounds = 0

    def add(self, values):
        self.rounds += 1
        for series, value in values.items():
            self.points[series].append((values.times[series], value, values.intervals[series]))

    def fewest(self, instances, name):
        return min(len(self.points[f"{instance}/{name}"]) for instance in instances)

    def most(self, series):
        return max((value for _, value, _ in self.points[series]), default=0)

    def rate_errors(self, instances):
        """How far each rate between two values is from the true one, as a fraction."""
        return [abs((b[1].tx - a[1].tx) / (b[0] - a[0]) / BYTES_PER_SECOND - 1)
                for instance in instances for points in [self.points[f"{instance}/if_octets-total"]]
                for a, b in zip(points, points[1:])]
