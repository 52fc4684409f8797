"""The autoscaler's fixes need its groups, so `remedies/autoscaler` makes them."""

from vacancy.autoscaler.causes import NewNodeOverhead
from vacancy.causes.families.fargate import FargateFailed, FargateStarting
from vacancy.remedies.registry import advise, no_fix

no_fix(NewNodeOverhead, because="It explains why no group fits: the fix is a smaller pod or a larger node.")
no_fix(FargateStarting, because="The wait is expected.")
advise(
    FargateFailed,
    "Check the pod's Fargate profile, its subnets and its role, and the account's Fargate quota.",
)
