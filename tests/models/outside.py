"""A model from outside the package."""

import numpy as np

import ripplecast as rc


def growth_factor():
    """The class is made here, so that Spark sends it to its executors by value, as it does a notebook's."""

    class GrowthFactor(rc.Model):
        def learn(self, history, question):
            examples, final = history.examples(600, question.horizon)
            self.factor = np.median((final + 1) / (history.log.counts.by(examples) + 1))
            return self

        def forecast(self, log, cutoffs, question):
            return {"forecast": self.factor * log.counts.by(cutoffs)}

    return GrowthFactor()
