"""The deviceClassMappings of the Usher that most tests share: two classes for each worker."""

import os

from tests.cluster.devices import DRIVER, MEMORY

GPUS = "example.com/gpus"  # Counts devices.
GPU_MEMORY = "example.com/gpu-memory"  # Sums the counter `memory`.

MAX_WORKERS = 8  # As many as a mapping can have classes.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
WHOLE_CLASSES = [f"whole-{n}.example.com" for n in range(MAX_WORKERS)]
PARTITION_CLASSES = [f"partition-{n}.example.com" for n in range(MAX_WORKERS)]

_SELECTOR = {"cel": {"expression": f'device.driver == "{DRIVER}"'}}
MAPPINGS = [
    {"name": GPUS, "deviceClassNames": WHOLE_CLASSES},
    {
        "name": GPU_MEMORY,
        "deviceClassNames": PARTITION_CLASSES,
        "sources": [{"counter": {"name": MEMORY, "driver": DRIVER, "deviceSelector": _SELECTOR}}],
    },
]
