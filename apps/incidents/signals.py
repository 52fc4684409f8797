from django.dispatch import Signal

# Sent with `incident` and `story`, in the transaction that stores a new record.
caught_up = Signal()
