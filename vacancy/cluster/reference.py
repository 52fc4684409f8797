"""How one object points to another, in the engine and in reports."""

from typing import Self


class ObjectRef(str):
    """`Kind/namespace/name`, or `Kind/name` for a cluster-wide object.

    Where two API groups share a kind's name, all but the usual one carry their group as kubectl writes it:
    `StatefulSet.apps.kruise.io/shop/cart`. It is a string so that it sorts, hashes and is stored as the text
    that reports document. The empty reference stands for the cluster as a whole.
    """

    __slots__ = ()

    @classmethod
    def of(cls, kind: str, name: str, namespace: str = "", group: str = "") -> Self:
        qualified = f"{kind}.{group}" if group else kind
        return cls(f"{qualified}/{namespace}/{name}" if namespace else f"{qualified}/{name}")

    @property
    def qualified_kind(self) -> str:
        """Its key in `KINDS`, if Vacancy reads this kind."""
        return self.partition("/")[0]

    @property
    def kind(self) -> str:
        return self.qualified_kind.partition(".")[0]

    @property
    def group(self) -> str:
        """Empty where the kind alone is unambiguous."""
        return self.qualified_kind.partition(".")[2]

    @property
    def key(self) -> str:
        """`namespace/name`, or the name alone for a cluster-wide object."""
        return self.partition("/")[2]

    @property
    def namespace(self) -> str:
        return self.key.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.rpartition("/")[2]


CLUSTER = ObjectRef("")
