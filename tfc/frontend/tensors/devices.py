"""Devices. There is one: the CPU."""

from __future__ import annotations

import contextlib
import re
from typing import NamedTuple

DEVICE_NAME = "/job:localhost/replica:0/task:0/device:CPU:0"


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The CPU, unless another kind of device is asked for."""
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def device(device_name: str | None) -> contextlib.AbstractContextManager[None]:
    """A scope whose ops run on the named device, which must be the CPU."""
    if device_name and not re.search(r"(^|[/:])cpu(:[0*])?$", device_name, re.IGNORECASE):
        raise ValueError(f"tfc runs on the CPU only, so it has no device {device_name!r}.")
    return contextlib.nullcontext()
