from django.dispatch import Signal

# Sent with `incident` and `story`, in the transaction that stores a new record.
caught_up = Signal()

# Sent with `incident`, in the transaction that deletes one of its snapshots.
record_withdrawn = Signal()
