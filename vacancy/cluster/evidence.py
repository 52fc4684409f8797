"""How a report supports a claim, or says that it cannot."""

from typing import Literal

import msgspec

from vacancy.cluster.reference import ObjectRef

Basis = Literal["observed", "simulated", "inferred"]


class Evidence(msgspec.Struct, frozen=True, gc=False):
    object: ObjectRef
    field: str  # for an observed fact, the path to `value` in that object
    value: str
    basis: Basis = "observed"
    check: str = ""  # a kubectl line that shows the same thing


class Gap(msgspec.Struct, frozen=True):
    """Something that the input lacks or the model omits."""

    code: str
    summary: str
    command: str = ""  # how to supply it, where that is possible
