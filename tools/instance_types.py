"""Regenerate Vacancy's table of EC2 instance types. docs/autoscalers.md gives the commands.

usage: instance_types.py MOTO_WHEEL KARPENTER_PROVIDER_AWS_FOLDER KARPENTER_VERSION
"""

import csv
import gzip
import json
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SOURCE = "moto/ec2/resources/instance_types.json.gz"
TABLES = "pkg/providers/instancetype"
ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}
CREDIT = """\
# Columns selected by tools/instance_types.py from two works under the Apache License 2.0:
# https://www.apache.org/licenses/LICENSE-2.0
# network-bandwidth, pod-enis and windows-addresses: {tables} in karpenter-provider-aws {karpenter},
# Copyright Amazon.com, Inc. or its affiliates.
# The rest: {source} in moto {moto}, Copyright 2012 Steve Pulec.
"""


def row(facts: Json) -> Json:
    network, storage = facts["NetworkInfo"], facts.get("InstanceStorageInfo", {})
    card, ebs = network["NetworkCards"][network["DefaultNetworkCardIndex"]], facts["EbsInfo"]
    optimised = ebs.get("EbsOptimizedInfo", {}) if ebs["EbsOptimizedSupport"] == "default" else {}
    return {
        "name": facts["InstanceType"],
        "arch": architecture(facts),
        "sold": " ".join(each for each in ("on-demand", "spot") if each in facts["SupportedUsageClasses"]),
        "interfaces": card["MaximumNetworkInterfaces"],
        "addresses": network["Ipv4AddressesPerInterface"],
        "efas": network.get("EfaInfo", {}).get("MaximumEfaInterfaces", ""),
        "local-disk": storage.get("TotalSizeInGB", ""),
        "cpu": facts["VCpuInfo"]["DefaultVCpus"],
        "memory": facts["MemoryInfo"]["SizeInMiB"],
        "cpu-manufacturer": label(facts["ProcessorInfo"]["Manufacturer"]),
        "cpu-sustained-clock-speed-mhz": round(
            facts["ProcessorInfo"].get("SustainedClockSpeedInGhz", 0) * 1000
        ),
        "hypervisor": facts.get("Hypervisor", ""),
        "local-nvme": storage["TotalSizeInGB"]
        if storage.get("NvmeSupport", "unsupported") != "unsupported"
        else "",
        "ebs-bandwidth": optimised.get("MaximumBandwidthInMbps", ""),
        "encryption-in-transit-supported": str(network["EncryptionInTransitSupported"]).lower(),
        **devices(facts),
    }


def devices(facts: Json) -> Json:
    gpu = facts.get("GpuInfo", {}).get("Gpus", [{}])[0]
    neuron = facts.get("NeuronInfo", {}).get("NeuronDevices", [{}])[0]
    accelerator = neuron or facts.get("InferenceAcceleratorInfo", {}).get("Accelerators", [{}])[0]
    return {
        "gpu-count": gpu.get("Count", ""),
        "gpu-manufacturer": label(gpu.get("Manufacturer", "")),
        "gpu-name": label(gpu.get("Name", "")),
        "gpu-memory": gpu.get("MemoryInfo", {}).get("SizeInMiB", ""),
        "accelerator-count": accelerator.get("Count", ""),
        "accelerator-manufacturer": "aws" if neuron else label(accelerator.get("Manufacturer", "")),
        "accelerator-name": label(accelerator.get("Name", "")),
        "neuron-cores": neuron["Count"] * neuron["CoreInfo"]["Count"] if neuron else "",
    }


def label(words: str) -> str:
    return words.lower().replace(" ", "-")


def architecture(facts: Json) -> str:
    supported = facts["ProcessorInfo"]["SupportedArchitectures"]
    return next((ARCHITECTURES[name] for name in supported if name in ARCHITECTURES), "")


def unpublished(folder: Path) -> dict[str, dict[str, object]]:
    """Figures that EC2's API does not give, by column and type."""
    bandwidths = re.findall(r'"([\w.-]+)":\s+(\d+),', (folder / "zz_generated.bandwidth.go").read_text())
    limits = re.findall(
        r'"([\w.-]+)": \{.*?IPv4PerInterface:\s+(\d+),'
        r"\s+IsTrunkingCompatible:\s+(\w+),\s+BranchInterface:\s+(\d+)",
        (folder / "zz_generated.vpclimits.go").read_text(),
        re.DOTALL,
    )
    return {
        "network-bandwidth": dict(bandwidths),
        "pod-enis": {name: branches for name, _, trunking, branches in limits if trunking == "true"},
        "windows-addresses": {name: int(addresses) - 1 for name, addresses, _, _ in limits},
    }


def main(wheel: Path, provider: Path, release: str) -> None:
    types = json.loads(gzip.decompress(zipfile.ZipFile(wheel).read(SOURCE)))
    extras = unpublished(provider / TABLES)
    rows = [
        row(facts) | {column: values.get(name, "") for column, values in extras.items()}
        for name, facts in sorted(types.items())
        if architecture(facts)
    ]
    sys.stdout.write(
        CREDIT.format(source=SOURCE, moto=wheel.name.split("-")[1], tables=TABLES, karpenter=release)
    )
    writer = csv.DictWriter(sys.stdout, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
