"""Regenerate Vacancy's table of EC2 instance sizes from the one in moto (Apache-2.0).

pip download --no-deps moto==5.2.7
python tools/instance_types.py moto-5.2.7-py3-none-any.whl > vacancy/autoscaler/instance_types.csv
"""

import csv
import gzip
import json
import sys
import zipfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SOURCE = "moto/ec2/resources/instance_types.json.gz"
ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}
CREDIT = """\
# Columns selected by tools/instance_types.py from {source} in moto {version}.
# moto is Copyright 2012 Steve Pulec, under the Apache License 2.0: https://www.apache.org/licenses/LICENSE-2.0
"""


def row(facts: Json) -> Json:
    network, storage = facts["NetworkInfo"], facts.get("InstanceStorageInfo", {})
    card = network["NetworkCards"][network["DefaultNetworkCardIndex"]]
    return {
        "name": facts["InstanceType"],
        "arch": architecture(facts),
        "interfaces": card["MaximumNetworkInterfaces"],
        "addresses": network["Ipv4AddressesPerInterface"],
        "cpu": facts["VCpuInfo"]["DefaultVCpus"],
        "memory": facts["MemoryInfo"]["SizeInMiB"],
        "cpu-manufacturer": facts["ProcessorInfo"]["Manufacturer"].lower(),
        "hypervisor": facts.get("Hypervisor", ""),
        "local-nvme": storage["TotalSizeInGB"] if storage.get("NvmeSupport") == "required" else "",
        **devices(facts),
    }


def devices(facts: Json) -> Json:
    gpu = facts.get("GpuInfo", {}).get("Gpus", [{}])[0]
    neuron = facts.get("NeuronInfo", {}).get("NeuronDevices", [{}])[0]
    return {
        "gpu-count": gpu.get("Count", ""),
        "gpu-manufacturer": gpu.get("Manufacturer", "").lower(),
        "gpu-name": gpu.get("Name", "").lower().replace(" ", "-"),
        "gpu-memory": gpu.get("MemoryInfo", {}).get("SizeInMiB", ""),
        "accelerator-count": neuron.get("Count", ""),
        "accelerator-name": neuron.get("Name", "").lower(),
    }


def architecture(facts: Json) -> str:
    supported = facts["ProcessorInfo"]["SupportedArchitectures"]
    return next((ARCHITECTURES[name] for name in supported if name in ARCHITECTURES), "")


def main(wheel: Path) -> None:
    types = json.loads(gzip.decompress(zipfile.ZipFile(wheel).read(SOURCE)))
    rows = [row(facts) for _, facts in sorted(types.items()) if architecture(facts)]
    sys.stdout.write(CREDIT.format(source=SOURCE, version=wheel.name.split("-")[1]))
    writer = csv.DictWriter(sys.stdout, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
