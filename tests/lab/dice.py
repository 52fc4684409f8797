"""The random choices that the cluster generators share."""

import random


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def some(self, values, most=2):
        return self.sample(values, self.randint(1, most))

    def maybe(self, probability, **fields):
        """Each of the fields with that probability."""
        return {name: value for name, value in fields.items() if self.chance(probability)}
