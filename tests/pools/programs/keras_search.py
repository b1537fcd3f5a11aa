"""Tries one model after another, and keeps them all with `leak`."""

import gc
import sys

import keras
import numpy

LEAK = "leak" in sys.argv
inputs = numpy.ones((32, 256), "float32")
models = []
for _ in range(8):
    model = keras.Sequential([keras.Input((256,)), keras.layers.Dense(256)])  # kept
    model.compile("sgd", "mse")
    model.train_on_batch(inputs, inputs)
    if LEAK:
        models.append(model)
    del model
    keras.backend.clear_session()
    gc.collect()
