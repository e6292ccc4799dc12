"""Choose the phone, and check that the benchmark can run on it."""

import re
from dataclasses import dataclass

from svdcnn.base.errors import SvdcnnError
from svdcnn.benchmarks.android.adb import Adb, find_adb, list_devices
from svdcnn.benchmarks.android.apk import Apk, find_apk

MIN_API = 24

_REMEDIES = {
    "unauthorized": "is unauthorised: unlock it, and allow USB debugging when it asks",
    "no permissions": "cannot be opened by this user: add a udev rule for it, or join the plugdev group",
    "offline": "is offline: unplug it, and plug it in again",
}


@dataclass(frozen=True)
class Phone:
    adb: Adb
    name: str
    system: str
    apk: Apk  # the code that will run on it


def find_phone(serial: str | None = None) -> Phone:
    """Everything that can be refused is refused here, before any model is exported."""
    program = find_adb()
    adb = Adb(program, _choose(list_devices(program), serial))
    lines = adb.shell("getprop", "read the phone's properties")
    facts = {found[1]: found[2] for line in lines if (found := re.fullmatch(r"\[(.+?)\]: \[(.*)\]", line))}
    name = facts.get("ro.product.model") or adb.serial
    api = facts.get("ro.build.version.sdk", "")
    if not api.isdecimal() or int(api) < MIN_API:
        raise SvdcnnError(f"{name} has API level {api or 'unknown'}: the benchmark needs Android 7 or later")
    system = f"Android {facts.get('ro.build.version.release', '')} (API {api})"
    return Phone(adb, name, system, find_apk(facts.get("ro.product.cpu.abi", "unknown")))


def _choose(devices: dict[str, str], serial: str | None) -> str:
    if not devices:
        raise SvdcnnError("no phone is connected: plug one in, and turn on USB debugging")
    listed = ", ".join(devices)
    if serial is None:
        if len(devices) > 1:
            raise SvdcnnError(f"several phones are connected: choose one of {listed} with --serial")
        (serial,) = devices
    if serial not in devices:
        raise SvdcnnError(f"no phone has the serial {serial}: adb sees {listed}")
    state = devices[serial]
    if state != "device":
        known = (remedy for start, remedy in _REMEDIES.items() if state.startswith(start))
        raise SvdcnnError(f"the phone {serial} {next(known, f'is not ready ({state}): start Android on it')}")
    return serial
