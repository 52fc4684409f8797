from apps.notifications.models import Channel


def arguments(snapshot, owner):
    channel = Channel.objects.create(team=snapshot.cluster.team, address="ops@example.com", topics=[])
    return {"channel_id": channel.pk}
