"""The autoscaler's fixes need its groups, so `remedies/autoscaler` makes them."""

from vacancy.autoscaler.causes import NewNodeOverhead
from vacancy.remedies.registry import no_fix

no_fix(NewNodeOverhead, because="It explains why no group fits: the fix is a smaller pod or a larger node.")
