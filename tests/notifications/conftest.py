import json

import pytest


@pytest.fixture
def heard(team, receiver):
    """Subscribe a webhook to some topics. Gives a function that lists the messages so far."""

    def subscribe(*topics, **fields):
        team.channels.create(address=f"{receiver.url}/T0/secret", topics=topics, **fields)
        return lambda: [json.loads(each.body)["text"] for each in receiver.received]

    return subscribe
