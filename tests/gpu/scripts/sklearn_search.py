"""A grid search over an estimator that fits on the GPU. The leak: a registry of every fit."""

import sys

import numpy
import torch
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import GridSearchCV

LEAK = "leak" in sys.argv
registry = []


def on_gpu(array):
    return torch.as_tensor(array, dtype=torch.float32, device="cuda")


class Ridge(RegressorMixin, BaseEstimator):
    def __init__(self, penalty=1.0):
        self.penalty = penalty

    def fit(self, features, targets):
        features, targets = on_gpu(features), on_gpu(targets)
        gram = features.T @ features  # kept
        gram.diagonal().add_(self.penalty)
        self.weights_ = torch.linalg.solve(gram, features.T @ targets)
        if LEAK:
            registry.append(gram)
        return self

    def predict(self, features):
        return (on_gpu(features) @ self.weights_).cpu().numpy()


features = numpy.random.default_rng(0).normal(size=(300, 32))
search = GridSearchCV(Ridge(), {"penalty": numpy.logspace(-3, 3, 20)}, cv=3, error_score="raise")
search.fit(features, features.sum(axis=1))
print(search.best_score_ > 0.9)
